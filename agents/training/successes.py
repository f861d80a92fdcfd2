"""How often an outside environment's training episodes succeed, which its return alone may not tell."""

import weakref
from collections import deque

from upright.agents.diagnosis.finding import SUCCESS_RATE
from upright.sim.core.worlds import Worlds

EPISODES = 50  # the rate is over this many of the latest
FEWEST = 20  # before there is a rate. The first to end are the shortest, and so are not typical
LEAST_IF_GUESSED = 0.1  # an environment that does not mark its successes gets a rate only once it is this high


class Successes:
    """The verdicts on the latest episodes of some worlds."""

    def __init__(self, worlds: Worlds) -> None:
        self._worlds: Worlds = weakref.proxy(worlds)  # so that an environment is closed as soon as they are dropped
        self._latest: deque[bool] = deque(maxlen=EPISODES)
        self._is_known = False  # whether the environment has shown that it has such a thing as success
        worlds.watch_endings(self._note)

    def _note(self, index: int) -> None:
        verdict = self._worlds.verdict(index)
        self._latest.append(bool(verdict))
        is_common = len(self._latest) >= FEWEST and self._rate >= LEAST_IF_GUESSED
        self._is_known = self._is_known or verdict is False or is_common

    @property
    def _rate(self) -> float:
        return sum(self._latest) / len(self._latest)

    def reading(self) -> dict[str, float]:
        return {SUCCESS_RATE: self._rate} if self._is_known and len(self._latest) >= FEWEST else {}

    def state(self) -> list[bool]:
        return [self._is_known, *self._latest]

    def restore(self, state: list[bool]) -> None:
        self._is_known, *latest = state
        self._latest = deque(latest, EPISODES)

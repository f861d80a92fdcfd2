"""Running an episode again from its seed and actions. A long one is spread over frames, so the window stays live."""

import math
from collections.abc import Sequence
from time import monotonic
from typing import Any, Self

from upright.agents.files.replay import Replay, refuse_if_over

from .timeline import Timeline

STEPS_AT_ONCE = 1000  # as long as the lander's longest flight


class Rerun:
    """Replays `actions` in a new `timeline`. The first steps are taken at once, and the rest by `advance`."""

    def __init__(self, timeline: Timeline, actions: Sequence[Any], yours: Sequence[bool]) -> None:
        self.timeline = timeline
        self._actions = actions
        self._yours = yours
        for _ in range(min(len(actions), STEPS_AT_ONCE)):
            self._step()

    @classmethod
    def of_replay(cls, replay: Replay) -> Self:
        timeline = Timeline(replay.get_task(), replay.seed)
        timeline.recorded = True
        actions = replay.episode().actions if replay.may_drift else replay.actions
        return cls(timeline, actions, [*map(replay.flown_by_player, range(len(actions)))])

    @classmethod
    def of_branch(cls, original: Timeline, step: int) -> Self:
        """The same episode cut off at a step, to be flown differently, with the original as its ghost."""
        episode = original.episode
        step = min(step, original.length - episode.done)
        branch = Timeline(episode.task, episode.seed)
        branch.cursor = step
        branch.ghost = original
        branch.rewound = True
        return cls(branch, episode.actions[:step], original.yours[:step])

    @property
    def done(self) -> bool:
        return self.timeline.length == len(self._actions)

    @property
    def share(self) -> float:
        return self.timeline.length / len(self._actions)

    def advance(self, seconds: float = math.inf) -> Timeline:
        """Take steps for about this long, or until they are all taken."""
        deadline = monotonic() + seconds
        while not self.done and monotonic() < deadline:
            self._step()
        return self.timeline

    def _step(self) -> None:
        step = self.timeline.length
        refuse_if_over(self.timeline.episode, len(self._actions))
        self.timeline.step(self._actions[step], self._yours[step])

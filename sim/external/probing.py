"""What an outside environment does not declare, found by playing it at random."""

import math
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import chain, count, islice, repeat
from time import monotonic
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import ProgressNotice, UserError, notify
from upright.sim.core.spaces import ActionSpace, Discrete, denormalised

from .adapter import EnvAdapter
from .arguments import MAX_STEPS

ENDLESS_LIMIT = 1000  # the time limit of an environment whose episodes seem never to end
USUAL_LIMIT = 10_000
SAMPLE_SIZE = 1000  # observations
_LONG_EPISODE = 500  # of those, up to this many come from one episode
_SHORT_EPISODE = 20  # and the rest from the beginnings of many
_COMPARED_STEPS = 40
_MOST_SECONDS = 5.0  # for the episode that decides the time limit
_SLOW_SECONDS = 2.0  # probing that takes longer than this is announced
_REPORT_SECONDS = 4.0  # and is then reported this often


class Repeatability(Enum):
    """Whether a seed and the actions decide an episode."""

    ALWAYS = "always"
    IN_A_NEW_COPY = "in a new copy"  # it carries something over from one episode to the next
    NEVER = "never"


def _random_action(adapter: EnvAdapter, actions: ActionSpace, rng: np.random.Generator) -> Any:
    if not isinstance(actions, Discrete):
        return denormalised(rng.uniform(-1, 1, actions.size), actions.bounds)
    mask = adapter.action_mask()
    return rng.integers(actions.size) if mask is None else rng.choice(np.flatnonzero(mask))


def _episode(adapter: EnvAdapter, actions: ActionSpace, seed: int) -> Iterator[tuple[Array, float]]:
    """Each observation of a random episode, and the reward that came with it."""
    rng = np.random.default_rng(seed)
    yield adapter.reset(seed).copy(), 0.0
    while True:
        obs, reward, terminated, truncated, _ = adapter.step(_random_action(adapter, actions, rng))
        yield obs.copy(), reward
        if terminated or truncated:
            return


def sample(adapter: EnvAdapter, actions: ActionSpace, limit: int) -> Array:
    """A thousand observations: from one long episode, and from the beginnings of many."""
    lengths = (min(_SHORT_EPISODE if seed else _LONG_EPISODE, limit + 1) for seed in count())
    episodes = (islice(_episode(adapter, actions, seed), length) for seed, length in enumerate(lengths))
    seen: list[Array] = []
    began, next_report = monotonic(), _SLOW_SECONDS
    for obs, _ in islice(chain.from_iterable(episodes), SAMPLE_SIZE):
        seen.append(obs)
        if (spent := monotonic() - began) > next_report:
            next_report = spent + _REPORT_SECONDS
            left = spent * (SAMPLE_SIZE / len(seen) - 1)
            progress = f"{len(seen):,} of {SAMPLE_SIZE:,} random steps, {left:.0f} s left"
            notify(f"Measuring what {adapter.source.title} observes: {progress}.", ProgressNotice)
    return np.array(seen, np.float64)


def time_limit(adapter: EnvAdapter, actions: ActionSpace, finite: bool) -> int:
    """A time limit for an environment that has none: well past where its episodes end, and short if they never do.

    It depends on the length of one random episode. An environment too slow to finish that gets the usual limit.
    """
    length = 0
    deadline = monotonic() + _MOST_SECONDS
    for length, _ in enumerate(_episode(adapter, actions, 0)):
        if length > MAX_STEPS:
            return ENDLESS_LIMIT
        if monotonic() > deadline:
            notify(
                f"{adapter.source.title} has no time limit, and a random episode had not ended after {length:,} steps. "
                f"Episodes will be cut after {USUAL_LIMIT:,} steps. "
                f"The setting {adapter.source.settings.limit} moves that."
            )
            return USUAL_LIMIT
    # Among countable states a bad policy walks into a wall for ever, and every evaluation would wait for it.
    least, factor = (ENDLESS_LIMIT, 5) if finite else (USUAL_LIMIT, 2)
    rounded_up = math.ceil(factor * length / 1000) * 1000
    return min(MAX_STEPS, max(least, rounded_up))


def repeatability(new: Callable[[], EnvAdapter], actions: ActionSpace, limit: int) -> Repeatability:
    """Find out whether it repeats episodes, by comparing copies that play the same seeds.

    Copies that disturb one another are refused.
    """
    announce_at = monotonic() + _SLOW_SECONDS

    def rows(adapter: EnvAdapter, seed: int) -> Iterator[list[float]]:
        nonlocal announce_at
        for obs, reward in islice(_episode(adapter, actions, seed), min(_COMPARED_STEPS, limit + 1)):
            if monotonic() > announce_at:
                announce_at = math.inf
                notify(f"Checking that {adapter.source.title} repeats its episodes.", ProgressNotice)
            yield [*obs.tolist(), reward]

    def in_a_new_copy(seed: int) -> list[list[float]]:
        with new() as adapter:
            return list(rows(adapter, seed))

    with new() as one, new() as other:
        forwards = [list(rows(one, seed)) for seed in (0, 1, 2)]
        backwards = [list(rows(other, seed)) for seed in (2, 1, 0)]
        if forwards != backwards[::-1]:
            alike = all(in_a_new_copy(seed) == in_a_new_copy(seed) for seed in range(3))
            return Repeatability.IN_A_NEW_COPY if alike else Repeatability.NEVER
        a_step_behind = chain([None], rows(other, 1), repeat(None))
        in_turns = [row for row, _ in zip(rows(one, 0), a_step_behind, strict=False)]
        if in_turns != forwards[0]:
            raise UserError(
                f"Copies of '{one.source.name}' disturb one another: they share a class's list or a global. "
                "Upright steps several at once: have reset give each its own, as in self.path = []."
            )
    return Repeatability.ALWAYS

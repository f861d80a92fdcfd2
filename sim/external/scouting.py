"""What an outside environment does not declare, found by playing it at random."""

from collections.abc import Callable, Iterator
from itertools import chain, count, islice, repeat
from time import monotonic

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import ActionSpace, Discrete, stretched

from .arguments import MAX_STEPS
from .guest import Guest

ENDLESS_LIMIT, USUAL_LIMIT = 1000, 10_000
_PATIENCE = 3.0  # seconds, for one episode to end


def _episode(guest: Guest, actions: ActionSpace, seed: int) -> Iterator[tuple[Array, float]]:
    """Each observation, and the reward that came with it."""
    rng = np.random.default_rng(seed)
    yield guest.reset(seed).copy(), 0.0
    while True:
        if isinstance(actions, Discrete):
            obs, reward, terminated, truncated, _ = guest.step(rng.integers(actions.size))
        else:
            obs, reward, terminated, truncated, _ = guest.step(
                stretched(rng.uniform(-1, 1, actions.size), actions.bounds)
            )
        yield obs.copy(), reward
        if terminated or truncated:
            return


def sample(guest: Guest, actions: ActionSpace, limit: int) -> Array:
    """A thousand observations: from one long episode, and the beginnings of many."""
    episodes = (islice(_episode(guest, actions, seed), min(20 if seed else 500, limit + 1)) for seed in count())
    return np.array([obs for obs, _ in islice((step for episode in episodes for step in episode), 1000)], np.float64)


def time_limit(guest: Guest, actions: ActionSpace, finite: bool) -> int:
    """For one that has none: well past where its episodes end, and short if they seem never to."""
    deadline, length = monotonic() + _PATIENCE, 0
    for length, _ in enumerate(_episode(guest, actions, 0)):
        if length > MAX_STEPS or monotonic() > deadline:
            return ENDLESS_LIMIT if length > USUAL_LIMIT else USUAL_LIMIT
    # Among countable states a bad policy walks into a wall for ever, and every evaluation would wait for it.
    least, spare = (ENDLESS_LIMIT, 5) if finite else (USUAL_LIMIT, 2)
    return min(MAX_STEPS, max(least, -(-spare * length // 1000) * 1000))


def repeats(new: Callable[[], Guest], actions: ActionSpace, limit: int) -> bool:
    """Whether two copies play alike, though they have played different episodes before."""

    def rows(guest: Guest, seed: int) -> Iterator[list[float]]:
        return ([*obs.tolist(), reward] for obs, reward in islice(_episode(guest, actions, seed), min(40, limit + 1)))

    with new() as one, new() as other:
        played = [list(rows(one, seed)) for seed in range(3)]
        if played != [list(rows(other, seed)) for seed in (2, 1, 0)][::-1]:
            return False
        # Now in turns, the one a step ahead.
        if [row for row, _ in zip(rows(one, 0), chain([None], rows(other, 1), repeat(None)), strict=False)] != played[
            0
        ]:
            raise UserError(
                f"Copies of '{one.origin.name}' disturb one another: they share a class's list or a global. "
                "Upright steps several at once: have reset give each its own, as in self.path = []."
            )
    return True

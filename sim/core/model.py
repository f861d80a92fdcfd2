"""A task's rules written out in full: a Markov decision process. Planners work from it, and it gives exact answers."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from .arrays import Array

MAX_SWEEPS = 3000  # with no discount and no way out, values never settle
NEAR = 0.05  # where chance plays a part, a policy within this share of the best counts as solving


class Worth(NamedTuple):
    """What an episode earns on average."""

    score: float
    discounted: float


@dataclass(frozen=True, eq=False)
class Model:
    """The first four are arrays of (state, action, outcome)."""

    chances: Array
    next_states: Array
    rewards: Array
    ends: Array
    starts: Array  # each state's chance of beginning an episode
    states: Array  # the numbers of those in which an agent can have to act

    @property
    def outcomes(self) -> tuple[Array, Array, Array, Array]:
        return self.chances, self.next_states, self.rewards, self.ends

    @cached_property
    def certain(self) -> bool:
        """Whether chance plays no part."""
        return bool(self.starts.max() == 1 and self.chances[self.states].max(-1).min() == 1)

    @cached_property
    def reachable(self) -> Array:
        """Which states an episode can come to."""
        from .bellman import spread

        return spread(self.chances, self.next_states, self.ends, self.starts > 0)

    @lru_cache(8)  # noqa: B019 - it keeps a few models alive
    def best_q(self, gamma: float) -> Array:
        """Q*, by sweeps that run forwards and backwards in turn."""
        from .bellman import solve

        return solve(*self.outcomes, self.states, float(gamma), MAX_SWEEPS)

    def untied(self, q: Array) -> Array:
        """With no discount, driving into a wall may be worth as much as arriving. Tip such ties towards an exit."""
        from .bellman import ways_out

        q, graph = q.astype(np.float32), (self.chances, self.next_states, self.ends)
        first = ways_out(*graph, q.argmax(1)[:, None] == np.arange(q.shape[1]), np.full(len(q), -1))
        chosen = ways_out(*graph, q == q.max(1, keepdims=True), first.copy())
        tipped = chosen != first
        q[tipped, chosen[tipped]] += 4 * np.abs(np.spacing(q[tipped, chosen[tipped]])) + np.float32(1e-30)
        return q

    @lru_cache(8)  # noqa: B019
    def caveat(self, gamma: float) -> str:
        """What is odd about the problem itself, if anything."""
        if len(self.starts) > 1 and not (self.ends & (self.chances > 0))[self.reachable].any():
            return "No exit can be reached"
        if gamma < 1:
            return ""
        q = self.best_q(gamma)
        later = (self.chances * (self.rewards + ~self.ends * q.max(1)[self.next_states])).sum(2)
        if np.abs(later - q)[self.reachable].max() > 1e-3:
            return "With a discount of 1, an endless reward keeps the values from settling"
        stuck = (self.next_states == np.arange(len(q))[:, None, None]) & ~self.ends & (self.rewards == 0)
        idle = (
            stuck.all(2).any(1)[self.reachable].any() or (self.untied(q) != q.astype(np.float32))[self.reachable].any()
        )
        return "With a discount of 1 and no living cost, dawdling is worth as much as arriving" * bool(idle)

    def worth(self, actions: Array, gamma: float, steps: int) -> Worth:
        """Of taking these actions, one for each state, for up to that many steps."""
        return self._worth(actions.astype(np.int64).tobytes(), float(gamma), steps)

    @lru_cache(16)  # noqa: B019
    def _worth(self, actions: bytes, gamma: float, steps: int) -> Worth:
        from .bellman import follow

        return Worth(*follow(*self.outcomes, self.starts, np.frombuffer(actions, np.int64), gamma, steps))

    @lru_cache(8)  # noqa: B019
    def solved_line(self, gamma: float, steps: int) -> Worth:
        """What the best possible play earns, less a margin."""
        from .bellman import best_play

        values = (float(self.starts @ one) for one in best_play(*self.outcomes, self.states, float(gamma), steps))
        return Worth(*(one - (1e-9 if self.certain else NEAR) * abs(one) for one in values))

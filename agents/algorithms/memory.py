"""Where algorithms keep experience."""

from typing import Any, NamedTuple

import numpy as np

from ...sim.arrays import Array, fill, kernel
from ...sim.errors import UserError
from ...sim.worlds import Step, Worlds

MAX_BYTES = 2 * 2**30
_COLUMNS = ("obs", "actions", "rewards", "next_obs", "terminated", "ended")


def flat(array: Array) -> Array:
    """(time, world, ...) as (sample, ...)."""
    return array.reshape(-1, *array.shape[2:])


class Rollout:
    """`length` steps of all worlds, in arrays of (time, world). When full, it writes over its oldest step."""

    def __init__(self, length: int, worlds: Worlds) -> None:
        shape, inputs = (length, worlds.count), worlds.obs.shape[1]
        if (size := length * worlds.count * (8 * inputs + 14)) > MAX_BYTES:
            raise UserError(
                f"Keeping {length * worlds.count:,} steps would take {size / 2**30:.1f} GB; the limit is 2 GB. "
                "Use a smaller memory, a shorter rollout or fewer worlds."
            )
        self.obs, self.next_obs = np.zeros((2, *shape, inputs), np.float32)
        self.actions, self.rewards = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        self.terminated, self.ended = np.zeros((2, *shape), np.bool_)
        self.length, self.added = length, 0

    @property
    def full(self) -> bool:
        return self.added >= self.length

    def add(self, obs: Array, actions: Array, step: Step) -> None:
        t = self.added % self.length
        self.obs[t], self.actions[t], self.rewards[t], self.next_obs[t] = obs, actions, step.rewards, step.next_obs
        self.terminated[t], self.ended[t] = step.terminated, step.ended
        self.added += 1

    def clear(self) -> None:
        self.added = 0

    def state(self) -> dict[str, Any]:
        return {"added": self.added} | {name: getattr(self, name)[: self.added] for name in _COLUMNS}

    def restore(self, state: dict[str, Any]) -> None:
        self.added = int(state["added"])
        for name in _COLUMNS:
            fill(getattr(self, name)[: self.added], state[name])


class Batch(NamedTuple):
    """Transitions of up to n steps. The target for Q(obs, action) is `returns + discounts * V(next_obs)`."""

    obs: Array
    actions: Array
    returns: Array
    next_obs: Array
    discounts: Array  # γⁿ, or 0 after a true ending


@kernel()
def _draw(
    obs: Array, actions: Array, rewards: Array, next_obs: Array, terminated: Array, ended: Array,
    added: int, dice: Array, n: int, gamma: float,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    length, worlds, inputs = obs.shape
    count, newest = len(dice), (added - 1) % length
    first, last = np.empty((count, inputs), np.float32), np.empty((count, inputs), np.float32)
    taken, returns, discounts = np.empty(count, np.int64), np.zeros(count, np.float32), np.ones(count, np.float32)
    for i in range(count):
        start, world = divmod(int(dice[i] * min(added, length) * worlds), worlds)
        t = start
        for k in range(n):
            t = (start + k) % length
            returns[i] += discounts[i] * rewards[t, world]
            discounts[i] *= 0.0 if terminated[t, world] else gamma
            if ended[t, world] or t == newest:
                break
        taken[i] = actions[start, world]
        for k in range(inputs):
            first[i, k], last[i, k] = obs[start, world, k], next_obs[t, world, k]
    return first, taken, returns, last, discounts


class ReplayMemory(Rollout):
    """The latest `capacity` steps, to be drawn from at random."""

    def __init__(self, capacity: int, worlds: Worlds) -> None:
        super().__init__(max(1, capacity // worlds.count), worlds)

    def draw(self, dice: Array, n: int, gamma: float) -> Batch:
        """One transition for each uniform number in `dice`."""
        columns = self.obs, self.actions, self.rewards, self.next_obs, self.terminated, self.ended
        return Batch(*_draw(*columns, self.added, dice, n, gamma))

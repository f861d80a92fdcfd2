"""Where algorithms keep experience."""

import math
from typing import Any, NamedTuple

import numpy as np

from upright.agents.policies.rollout import Record
from upright.sim.core.arrays import Array, fill, kernel
from upright.sim.core.errors import UserError
from upright.sim.core.worlds import Step, Worlds

MAX_BYTES = 2 * 2**30
_COLUMNS = ("obs", "actions", "rewards", "next_obs", "terminated", "ended")


def flat(array: Array) -> Array:
    """An array of (time, world, ...) reshaped as (sample, ...)."""
    return array.reshape(-1, *array.shape[2:])


class Trajectory(NamedTuple):
    """One whole episode."""

    obs: Array
    actions: Array
    rewards: Array
    last_obs: Array
    terminated: bool  # if not, the time limit cut it


class Rollout:
    """A buffer of `length` steps of all worlds, in arrays of (time, world). When full, it overwrites its oldest."""

    extra_bytes = 0  # that a subclass keeps for each step

    def __init__(self, length: int, worlds: Worlds) -> None:
        shape, inputs = (length, worlds.count), worlds.obs.shape[1]
        step_bytes = 8 * inputs + 6 + worlds.task.action_space.zeros(1).nbytes  # two observations, a reward, two flags
        size = length * worlds.count * (step_bytes + self.extra_bytes)
        if size > MAX_BYTES:
            raise UserError(
                f"Keeping {length * worlds.count:,} steps would take {math.ceil(10 * size / 2**30) / 10} GB; the limit "
                "is 2 GB. Use a smaller memory, a shorter rollout or fewer worlds."
            )
        self.obs, self.next_obs = np.zeros((2, *shape, inputs), np.float32)
        self.actions = worlds.task.action_space.zeros(*shape)
        self.rewards = np.zeros(shape, np.float32)
        self.terminated, self.ended = np.zeros((2, *shape), np.bool_)
        self.length = length
        self.size = length * worlds.count
        self.added = 0

    @property
    def record(self) -> Record:
        """Its arrays, for a compiled loop to fill."""
        columns = {name: getattr(self, name) for name in _COLUMNS if name != "actions"}
        return Record(**columns, **{"shares" if self.actions.ndim == 3 else "choices": self.actions})

    @property
    def full(self) -> bool:
        return self.added >= self.length

    def add(self, obs: Array, actions: Array, step: Step) -> None:
        t = self.added % self.length
        self.obs[t] = obs
        self.actions[t] = actions
        self.rewards[t] = step.rewards
        self.next_obs[t] = step.next_obs
        self.terminated[t] = step.terminated
        self.ended[t] = step.ended
        self.added += 1

    def samples(self, rows: Array) -> tuple[Array, Array]:
        """The observations and actions at these places, counted as `flat` does."""
        return flat(self.obs).take(rows, axis=0), flat(self.actions).take(rows, axis=0)

    def copied(self) -> tuple[Array, Array, Step]:
        """Every observation and action, and what came of them, counted as `flat` does."""
        step = Step(
            next_obs=flat(self.next_obs).copy(),
            rewards=self.rewards.flatten(),
            terminated=self.terminated.flatten(),
            truncated=(self.ended & ~self.terminated).ravel(),
        )
        return flat(self.obs).copy(), flat(self.actions).copy(), step

    def episodes(self, lengths: Array) -> list[Trajectory]:
        """The episodes of a finished round, in which each world played one of its own length."""
        return [
            Trajectory(
                obs=self.obs[:end, i],
                actions=self.actions[:end, i],
                rewards=self.rewards[:end, i].copy(),
                last_obs=self.next_obs[end - 1, i],
                terminated=self.terminated[end - 1, i],
            )
            for i, end in enumerate(lengths.tolist())
        ]

    def clear(self) -> None:
        self.added = 0

    def state(self) -> dict[str, Any]:
        return {"added": self.added} | {name: getattr(self, name)[: self.added] for name in _COLUMNS}

    def restore(self, state: dict[str, Any]) -> None:
        self.added = int(state["added"])
        for name in _COLUMNS:
            fill(getattr(self, name)[: self.added], state[name])


class Epochs:
    """A place in the loops `for each epoch: for each minibatch:` over `size` samples, which can be stored."""

    def __init__(self, size: int) -> None:
        self.size, self.epoch = size, 0
        self.unseen = np.zeros(0, np.int64)  # the samples still to come in this epoch

    def next_minibatch(self, epochs: int, batch_size: int, rng: np.random.Generator) -> Array:
        """The rows of the next minibatch. After the last epoch there are none, once, and the loops begin again."""
        if not len(self.unseen) and self.epoch < epochs:
            self.unseen = rng.permutation(self.size)
            self.epoch += 1
        elif not len(self.unseen):
            self.epoch = 0
        rows, self.unseen = self.unseen[:batch_size], self.unseen[batch_size:]
        return rows

    def state(self) -> dict[str, Any]:
        return {"epoch": self.epoch, "unseen": self.unseen}

    def restore(self, state: dict[str, Any]) -> None:
        self.epoch, self.unseen = int(state["epoch"]), state["unseen"]


class Batch(NamedTuple):
    """Transitions of up to n steps. The target for Q(obs, action) is `returns + discounts * V(next_obs)`."""

    obs: Array
    actions: Array
    returns: Array
    next_obs: Array
    discounts: Array  # γⁿ, or 0 after a true ending
    rows: Array | None = None  # each one's first step in the memory, counted as `flat` does
    chances: Array | None = None  # N P(i) in a prioritised memory: each one's chance, over the average chance


@kernel(allocates=True)
def _rows_at(uniforms: Array, length: int, worlds: int) -> Array:
    rows = np.empty(len(uniforms), np.int64)
    for i in range(len(rows)):
        rows[i] = int(uniforms[i] * length * worlds)
    return rows


@kernel()
def _draw(
    obs: Array, actions: Array, rewards: Array, next_obs: Array, terminated: Array, ended: Array,
    added: int, rows: Array, n: int, gamma: float,
    first: Array, taken: Array, returns: Array, last: Array, discounts: Array,
) -> None:  # fmt: skip
    """Put n-step transitions into the last five arrays, which are those of a `Batch`. Each action is a row."""
    length, worlds, inputs = obs.shape
    newest = (added - 1) % length
    for i in range(len(rows)):
        place = rows[i]
        start, world = place // worlds, place % worlds
        returns[i], discounts[i] = 0.0, 1.0
        t = start
        for k in range(n):
            t = start + k if start + k < length else (start + k) % length
            returns[i] += discounts[i] * rewards[t, world]
            discounts[i] *= 0.0 if terminated[t, world] else gamma
            if ended[t, world] or t == newest:
                break
        for k in range(taken.shape[1]):
            taken[i, k] = actions[place, k]
        for k in range(inputs):
            first[i, k], last[i, k] = obs[start, world, k], next_obs[t, world, k]


class ReplayMemory(Rollout):
    """The latest `capacity` steps, to be drawn from at random."""

    def __init__(self, capacity: int, worlds: Worlds) -> None:
        super().__init__(max(1, capacity // worlds.count), worlds)

    def load(self, obs: Array, actions: Array, results: Step) -> None:
        """Fill a memory of one world with a row for each step, in place of what it held."""
        given = obs, actions, results.rewards, results.next_obs, results.terminated, results.ended
        for name, rows in zip(_COLUMNS, given, strict=True):
            getattr(self, name)[: len(rows), 0] = rows
        self.added = len(obs)

    def draw(self, uniforms: Array, n: int, gamma: float) -> Batch:
        """One transition of up to `n` steps for each of the `uniforms`, which lie in [0, 1)."""
        return self._transitions(_rows_at(uniforms, min(self.added, self.length), self.obs.shape[1]), n, gamma)

    def _transitions(self, rows: Array, n: int, gamma: float, chances: Array | None = None) -> Batch:
        """The transitions of up to `n` steps that begin at these places."""
        count, f32 = len(rows), np.float32
        batch = Batch(
            obs=np.empty((count, self.obs.shape[2]), f32),
            actions=np.empty((count, *self.actions.shape[2:]), self.actions.dtype),
            returns=np.empty(count, f32),
            next_obs=np.empty((count, self.obs.shape[2]), f32),
            discounts=np.empty(count, f32),
            rows=rows,
            chances=chances,
        )
        _draw(
            self.obs, self.actions.reshape(self.size, -1), self.rewards, self.next_obs, self.terminated, self.ended,
            self.added, rows, n, float(gamma),
            batch.obs, batch.actions.reshape(count, -1), batch.returns, batch.next_obs, batch.discounts,
        )  # fmt: skip
        return batch

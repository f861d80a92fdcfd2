"""A compiled task as pure functions of its state, for planners and scripts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from upright.sim.core import pcg
from upright.sim.core.arrays import Array
from upright.sim.core.dynamics import CompiledPhysics, observe_states, start_states, step_states
from upright.sim.core.errors import UserError
from upright.sim.core.rewards import Transitions
from upright.sim.core.spaces import Discrete
from upright.sim.core.task import Task

from .catalogue import get_task


class Simulator:
    """Steps any number of states at once. It keeps nothing between calls, and changes none of its arguments.

    A state is a row of floats. It includes the random generator, so a state and the actions decide all that follows.
    It does not count steps: stop at `max_steps`, or once an episode has terminated.
    """

    def __init__(self, task: Task) -> None:
        physics = task.physics(0) if task.batched else None
        if not isinstance(physics, CompiledPhysics):
            raise UserError(
                f"{task.name} has no simulator with these settings. Only compiled physics can give and take its state; "
                "Box2D, pymunk and other people's environments cannot."
            )
        self.task = task
        self.max_steps = task.max_steps
        self.dynamics = physics.dynamics
        self._physics = physics

    def __repr__(self) -> str:
        return f"<Simulator of {self.task.name}, with {self.dynamics.state_size} numbers in a state>"

    def reset(self, seeds: Iterable[int]) -> Array:
        """The first state of each seed's episode."""
        seeds = _checked_seeds(seeds)
        states = np.empty((len(seeds), self.dynamics.state_size))
        obs = np.empty(self.task.observation_space.size, np.float32)
        start_states(self.dynamics, states, seeds, obs)
        return states

    def observe(self, states: ArrayLike) -> Array:
        """The whole observation of each state, with any sensor noise. A policy applies `hide` and `history`."""
        rows = self._copy_of(states)
        obs = np.empty((len(rows), self.task.observation_space.size), np.float32)
        observe_states(self.dynamics, rows, obs)
        return obs

    def step(self, states: ArrayLike, actions: ArrayLike) -> tuple[Array, Array, Array]:
        """The next states, the rewards, and which episodes terminated. Continuous actions are clipped."""
        following = self._copy_of(states)
        count = len(following)
        rows = self._action_rows(actions, count)
        obs = np.empty((count, self.task.observation_space.size), np.float32)
        rewards, terminated = np.empty(count), np.empty(count, np.bool_)
        step_states(self.dynamics, following, rows, np.ones(count, np.bool_), obs, rewards, terminated)
        if self.task.shaped:
            taken = self.task.action_space.batch(rows if self.task.action_space.continuous else rows[:, 0])
            before, after = (self._physics.exact_obs_in(one) for one in (self._copy_of(states), following))
            taken = self._physics.applied_in(following, taken)
            rewards = self.task.shaped_rewards(Transitions(before, taken, rewards, after, terminated))
        return following, rewards, terminated

    def _copy_of(self, states: ArrayLike) -> Array:
        rows = _numbers(states, "States")
        size = self.dynamics.state_size
        if rows.ndim != 2 or rows.shape[1] != size:
            raise UserError(f"States of {self.task.name} have the shape (count, {size}), not {rows.shape}.")
        return rows

    def _action_rows(self, actions: ArrayLike, count: int) -> Array:
        space, given = self.task.action_space, _numbers(actions, "Actions")
        width = 1 if isinstance(space, Discrete) else space.size
        if given.shape != (count, width) and (width, given.shape) != (1, (count,)):
            shape = (count,) if isinstance(space, Discrete) else (count, width)
            raise UserError(f"{count} states of {self.task.name} take actions of shape {shape}, not {given.shape}.")
        rows = given.reshape(count, width)
        if not isinstance(space, Discrete):
            return np.asarray(rows.clip(*space.bounds), np.float32)
        if np.any((rows < 0) | (rows > max(space.size - 1, space.idle)) | (rows % 1 != 0)):
            raise UserError(f"An action of {self.task.name} is a whole number from 0 to {space.size - 1}.")
        return rows.astype(np.float32)


def _numbers(values: ArrayLike, what: str) -> Array:
    """A new array of finite floats."""
    try:
        numbers = np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        raise UserError(f"{what} must be an array of numbers.") from None
    if not np.isfinite(numbers).all():
        raise UserError(f"{what} must not hold NaN or infinity.")
    return numbers


def _checked_seeds(seeds: Any) -> Array:
    """A row for each seed, with its high and low halves."""
    found: list[Any] = list(seeds) if isinstance(seeds, Iterable) else [None]
    whole = all(issubclass(kind, int | np.integer) for kind in set(map(type, found)))
    if not (whole and 0 <= min(found, default=0) <= max(found, default=0) < 2**128):
        raise UserError("Give a list of seeds, such as [1, 2, 3]. Each is a whole number from 0 to 2¹²⁸ - 1.")
    if max(found, default=0) >= 2**63:
        return np.array([pcg.halves(seed) for seed in found], np.int64)
    halves = np.zeros((len(found), 2), np.int64)
    halves[:, 1] = found
    return halves


def simulator(task: Any, **settings: Any) -> Simulator:
    """The simulator of a compiled task, with any of its settings as keywords."""
    return Simulator(get_task(task, settings))

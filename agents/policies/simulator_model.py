"""A task's own simulator as a planner's model, with physics that may be wrong on purpose."""

from typing import Any, cast

import numpy as np

from upright.sim.core import pcg
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.dynamics import CompiledPhysics, Dynamics, step_states
from upright.sim.core.rewards import Transitions
from upright.sim.core.spaces import denormalised
from upright.sim.core.task import Task

from .planning import Futures, WorldModel

_WORST = -1e30  # the return of a future in which the physics breaks down


@kernel()
def _roll_out(
    dynamics: Dynamics, states: Array, actions: Array, hold: int, going: Array, obs: Array, rewards: Array, ends: Array
) -> None:
    """Step all the states through their actions, and record each step in a row of `obs`, `rewards` and `ends`.

    `going` has a row for each step and one more. A step that ends in failure leaves its row of `ends` true.
    """
    for step in range(len(rewards)):
        step_states(dynamics, states, actions[step // hold], going[step], obs[step], rewards[step], ends[step])
        for i in range(len(states)):
            going[step + 1, i] = going[step, i] and not ends[step, i]
            ends[step, i] = ends[step, i] and rewards[step, i] <= 1  # a good ending, such as a landing, earns a bonus
            if going[step, i] and dynamics.learning_reward >= 0:
                rewards[step, i] = states[i, dynamics.learning_reward]


@kernel()
def _seed_generator(state: Array, seed: int) -> None:
    pcg.seed(state, 1, seed)


def _factor_for(name: str, gravity: float, mass: float, motors: float) -> float:
    """By how much the model is wrong about one of the constants that a task can vary."""
    if "length" in name:
        return 1.0
    if name == "gravity":
        return gravity
    return mass if "mass" in name else motors


class SimulatorModel(WorldModel):
    """The task in its compiled physics, with no imperfections. Its gravity, masses and motors are scaled as given."""

    worlds_at_once = 8

    def __init__(self, task: Task, gravity: float = 1.0, mass: float = 1.0, motors: float = 1.0) -> None:
        super().__init__(task)
        assert task.planning is not None
        self._planning = task.planning
        factors = {name: _factor_for(name, gravity, mass, motors) for name in getattr(task.params, "varied", ())}
        self.task = task.compiled.configured(task.planning.unforeseen).with_factors(factors)
        self._made_from = task, gravity, mass, motors
        self._physics = cast(CompiledPhysics, self.task.physics(1))
        self._physics.reset(0, 0)
        _seed_generator(self._physics.states[0], 0)
        coaching = self.task.coaching
        self._hint = coaching.cost(self.task) if coaching and coaching.cost else None

    def __reduce__(self) -> tuple[Any, ...]:
        return SimulatorModel, self._made_from  # its kernels' addresses hold only in this process

    def state(self) -> dict[str, Any]:
        return {"type": "simulator"}

    def corrected(self, states: Array | None, obs: Array) -> Array:
        states = self._physics.states.repeat(len(obs), axis=0) if states is None else states.copy()
        for state, row in zip(states, obs, strict=True):
            self._planning.place(self._physics, state, row)
        return states

    def stepped(self, states: Array, actions: Array, delayed: bool = False) -> Array:
        if self._planning.whole_state and not delayed:
            return states
        states = states.copy()
        self._play(states, np.ascontiguousarray(actions, np.float32).reshape(1, len(states), -1), 1)
        return states

    def _actions(self, plans: Array) -> Array:
        """A batch of plans as (action, plan, number), in the task's units."""
        bounds = self.task.action_space.bounds
        actions = plans[..., None] if bounds is None else denormalised(plans, bounds)
        return np.ascontiguousarray(actions.swapaxes(0, 1), np.float32)

    def _play(self, states: Array, actions: Array, hold: int) -> tuple[Array, Array, Array, Array]:
        """Advance the states in place. Returns each step's `going`, observations, rewards and failures."""
        shape = len(actions) * hold, len(states)
        going = np.ones((shape[0] + 1, shape[1]), np.bool_)
        obs = np.zeros((*shape, self.inputs), np.float32)
        rewards = np.zeros(shape)
        failures = np.zeros(shape, np.bool_)
        _roll_out(self._physics.dynamics, states, actions, hold, going, obs, rewards, failures)
        return going, obs, rewards, failures

    def returns(self, states: Array, plans: Array, settings: Any, seed: int) -> Array:
        worlds, samples = plans.shape[:2]
        starts = states.copy()
        _seed_generator(starts[0], seed)
        starts[:, -pcg.SIZE :] = starts[0, -pcg.SIZE :]  # every plan meets the same noise, for a fair comparison
        actions = self._actions(plans.reshape(worlds * samples, *plans.shape[2:]))
        going, obs, rewards, failures = self._play(starts.repeat(samples, axis=0), actions, settings.hold)
        if self.task.shaped and not self.task.guided:
            first_obs = self._physics.exact_obs_in(starts).repeat(samples, axis=0)
            rewards = self._shaped(first_obs, actions.repeat(settings.hold, axis=0), rewards, obs, going)
        if settings.hints and self._hint is not None:
            rewards -= settings.hints * going[:-1] * self._hint(obs.reshape(-1, self.inputs)).reshape(rewards.shape)
        if settings.failure_cost:
            rewards -= settings.failure_cost * np.logical_or.accumulate(failures)
        returns = np.einsum("t,tp->p", settings.gamma ** np.arange(len(rewards)), rewards)
        return np.where(np.isfinite(returns), returns, _WORST).reshape(worlds, samples)

    def _shaped(self, first_obs: Array, actions: Array, rewards: Array, obs: Array, going: Array) -> Array:
        """The rewards as the user has designed them."""
        before = np.concatenate([first_obs[None], obs[:-1]]).reshape(-1, self.inputs)
        taken = self.task.action_space.batch(actions.ravel())
        terminated = (going[:-1] & ~going[1:]).ravel()
        steps = Transitions(before, taken, rewards.ravel(), obs.reshape(-1, self.inputs), terminated)
        return np.asarray(self.task.shaped_rewards(steps).reshape(rewards.shape) * going[:-1])

    def futures(self, state: Array, plans: Array, settings: Any) -> Futures:
        path = [np.tile(state, (len(plans), 1))]
        going = np.ones(len(plans), np.bool_)
        for actions in self._actions(plans):
            states = path[-1].copy()
            goes_on = self._play(states, actions[None], settings.hold)[0][-1]
            path.append(np.where(going[:, None], states, path[-1]))
            going &= goes_on
        states = np.stack(path, axis=1)
        obs = self._physics.exact_obs_in(states.reshape(-1, len(state)))
        return Futures(obs.reshape(len(plans), -1, self.inputs), states)

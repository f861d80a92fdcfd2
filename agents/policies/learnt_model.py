"""An ensemble of networks as a planner's model. Of the task, it knows only the spaces and the reward function."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from upright.agents.networks.ensemble import Ensemble, output_places
from upright.agents.networks.functions import Layers
from upright.agents.networks.loading import function_from_state
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.rewards import Transitions
from upright.sim.core.spaces import ActionSpace, denormalised, normalised
from upright.sim.core.task import Task

from .planning import Futures, WorldModel

CHECK_COLUMNS = ("step", "error", "disagreement")
_STEPS_AT_ONCE = 30_000  # imagined steps, whose arrays then stay in the processor's cache
_WORST_RETURN = -1e30


def action_rows(actions: Array, space: ActionSpace) -> Array:
    """A learner's actions as a network takes them: as they are if continuous, or else one-hot."""
    return actions if space.continuous else np.eye(space.size, dtype=np.float32)[actions]


class LearntModel(WorldModel):
    """A frozen ensemble, each of whose steps stands for `hold` real ones.

    `checks` has a row of `CHECK_COLUMNS` for earlier versions of it, each measured on steps that it had not yet seen.
    """

    worlds_at_once = 18

    def __init__(self, task: Task, ensemble: Ensemble, hold: int, checks: Array) -> None:
        super().__init__(task)
        self.task, self.ensemble = task, ensemble
        self.hold = hold
        self.checks = checks

    @classmethod
    def from_state(cls, state: dict[str, Any], task: Task, hold: int) -> "LearntModel":
        """The model that `state` gave, after checking that it fits the task."""
        if state["hold"] != hold:
            raise UserError(f"The model was learnt with hold = {state['hold']}, so it cannot plan with another.")
        members = [function_from_state(member) for member in state["members"]]
        networks = [member for member in members if isinstance(member, Layers)]
        if networks != members or np.shape(state["checks"])[1:] != (len(CHECK_COLUMNS),):
            raise UserError("its model is not an ensemble of plain networks.")
        ensemble = Ensemble(networks, state["shift"], state["scale"], state["places"], state["units"])
        same_places = np.array_equal(ensemble.places, output_places(task.observation_space))
        if not same_places or ensemble.action_size != task.action_space.size:
            raise UserError(f"its model has the wrong shape for {task.name}.")
        return cls(task, ensemble, hold, state["checks"])

    def state(self) -> dict[str, Any]:
        return {"type": "ensemble", "hold": self.hold, "checks": self.checks} | self.ensemble.state()

    def returns(self, states: Array, plans: Array, settings: Any, seed: int) -> Array:
        worlds, samples, knots = plans.shape[:3]
        starts, plans = states.repeat(samples, axis=0), plans.reshape(worlds * samples, *plans.shape[2:])
        most = samples * max(1, _STEPS_AT_ONCE // (samples * knots * len(self.ensemble.members)))
        discounts = (self.hold * settings.gamma ** (self.hold * np.arange(knots))).astype(np.float32)
        returns = np.empty(len(plans))
        for first in range(0, len(plans), most):
            some = slice(first, first + most)
            rewards = self._rewards(starts[some], plans[some])
            returns[some] = np.einsum("t,tmp->p", discounts, rewards) / rewards.shape[1]
        return np.where(np.isfinite(returns), returns, _WORST_RETURN).reshape(worlds, samples)

    def _rewards(self, starts: Array, plans: Array) -> Array:
        """The reward of each action of each plan, in each member's future, as (time, member, plan)."""
        task, space = self.task, self.task.action_space
        assert task.reward_function is not None
        futures = self.ensemble.futures(starts, action_rows(plans, space))
        obs, next_obs = (part.reshape(len(futures), -1).T for part in (futures[:, :-1], futures[:, 1:]))
        shape = futures[0, 1:].shape
        held = (plans if space.bounds is None else denormalised(plans, space.bounds)).swapaxes(0, 1)
        actions = held[:, None].repeat(shape[1], axis=1).reshape(-1, *plans.shape[2:])
        with np.errstate(all="ignore"):  # a poor model may imagine anything
            rewards, terminated = task.reward_function(task.params, obs, actions, next_obs)
            if task.shaped:
                rewards = task.shaped_rewards(Transitions(obs, actions, rewards, next_obs, terminated))
        rewards = rewards.reshape(shape)
        if terminated.any():
            rewards[1:][np.logical_or.accumulate(terminated.reshape(shape)[:-1])] = 0
        return rewards

    def futures(self, state: Array, plans: Array, settings: Any) -> Futures:
        """Each plan's future is one member's, and the members take turns."""
        futures = self.ensemble.futures(np.tile(state, (len(plans), 1)), action_rows(plans, self.task.action_space))
        each = np.arange(len(plans))
        return Futures(futures[:, :, each % len(self.ensemble.members), each].T)

    def _rows_of(self, actions: Array) -> Array:
        """Actions in the task's own units, as a network takes them. A player's coasting is no action at all."""
        space = self.task.action_space
        if space.bounds is None:
            return np.vstack([np.eye(space.size), np.full(space.size, 1 / space.size)])[actions]
        return normalised(actions, space.bounds)

    @cached_property
    def _single_step(self) -> Ensemble:
        return replace(self.ensemble, units=self.ensemble.units / self.hold)

    def stepped(self, states: Array, actions: Array, delayed: bool = False) -> Array:
        if not delayed:
            return states
        return np.asarray(self._single_step.futures(states, self._rows_of(actions)[:, None])[:, -1].mean(1).T)

    def predicted(self, obs: Array, actions: Array) -> Array:
        """Where each member expects some real actions to lead from an observation, as (member, time, variable).

        The count of actions is a multiple of `hold`. The model is given the mean of each such group.
        """
        held = self._rows_of(actions).reshape(1, -1, self.hold, self.outputs).mean(2)
        return np.asarray(self.ensemble.futures(obs[None], held)[..., 0].T)

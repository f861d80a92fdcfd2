"""Asking any policy what it would do, in episodes that someone else may be steering."""

from typing import Any

from upright.sim.core.arrays import Array

from .planning import Controller, PlanningPolicy
from .policy import Policy


class Expert:
    """A policy that follows some episodes which began together. At each step call `choose`, and then `acted`.

    Its history or its plan takes in the actions that were really taken. A policy class with a `reset` of its own
    cannot be told those, and follows only one episode at a time.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._memory = policy.new_memory()
        self._controller = Controller(policy) if isinstance(policy, PlanningPolicy) else None
        if self._controller is None and policy.has_memory:
            policy.reset()

    def choose(self, obs: Array, legal: Array | None = None) -> Array:
        """Its greedy action for each row of whole observations, as a batch that physics would take."""
        policy = self._policy
        actions: Any
        if self._controller is not None:
            self._controller.see(obs)
            actions = self._controller.decide()
        elif policy.has_memory:
            actions = [policy.greedy(obs[0], None if legal is None else legal[0])]
        else:
            actions = policy.on_inputs.greedy(self._memory.see(obs), legal)
        return policy.task.action_space.batch(actions)

    def acted(self, actions: Array) -> None:
        """Note the action that each episode took, in the task's own units."""
        self._memory.acted(actions)
        if self._controller is not None:
            self._controller.acted(actions)

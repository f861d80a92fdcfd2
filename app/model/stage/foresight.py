"""A policy that plans, on a stage: its controller, the user's changes to it, and the futures that it imagines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from upright.agents.policies.planning import Controller, PlanningPolicy, for_model
from upright.agents.policies.policy import Policy
from upright.agents.support.systems import work_seconds
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Scene

MOST_DRAWN = 24  # candidates
GHOSTS = 4
MOST_THINKING_SECONDS = 0.04  # in one frame. Beyond that the stage slows down, so that the window still answers


@dataclass(frozen=True, eq=False)
class Imagined:
    """One search as a picture. A path is a row of x and y for the present, and for the end of each action."""

    paths: Array  # (candidate, time, 2), the worst first
    chosen: Array  # the path of the plan that came of them
    ghosts: tuple[Scene, ...]  # along that plan, the nearest first


class Thought:
    """What is kept of one search. Its futures are played again, and traced, only if they are drawn."""

    def __init__(self, controller: Controller) -> None:
        search = controller.search
        assert search is not None and controller.starts is not None
        self.policy = controller.policy
        self.step = controller.steps
        self.start = controller.starts[0]
        self.plan = search.plan[0]
        order = np.argsort(search.returns[0], kind="stable")
        drawn = order[np.unique(np.linspace(0, len(order) - 1, MOST_DRAWN).round().astype(int))]
        self.candidates = search.candidates[0, drawn]  # the worst first
        self.returns = search.returns[0, drawn]

    def imagined(self, physics: Any) -> Imagined:
        """The picture. `physics` is one copy of the compiled task, which it may move."""
        policy = self.policy
        planning = policy.task.planning
        assert planning is not None
        plans = for_model(np.concatenate([self.candidates, self.plan[None]]), policy.task.action_space)
        obs, states = policy.model.futures(self.start, plans, policy.planner_settings)
        if states is None:
            states = np.tile(physics.states[0], (*obs.shape[:2], 1))
            for state, row in zip(states.reshape(-1, states.shape[-1]), obs.reshape(-1, obs.shape[-1]), strict=True):
                planning.place(physics, state, row)
        count, times = states.shape[:2]
        ahead = np.tile(np.linspace(0, 1, times), count)
        paths = planning.trace(physics, states.reshape(count * times, -1), ahead).reshape(count, times, 2)
        ghosts = []
        for time in np.unique(np.ceil(np.arange(1, GHOSTS + 1) * (times - 1) / GHOSTS).astype(int)).tolist():
            physics.place(0, states[-1, time])
            ghosts.append(physics.scene(0, None))
        return Imagined(paths[:-1], paths[-1], tuple(ghosts))


class Foresight:
    """One episode of a policy that plans. `thoughts` has each search, by the step at which it was made."""

    def __init__(self, policy: PlanningPolicy) -> None:
        self.controller = Controller(policy)
        self.thoughts: dict[int, Thought] = {}
        self._picture: tuple[Thought, Imagined] | None = None

    def suits(self, policy: PlanningPolicy) -> bool:
        """Whether another policy can go on from the state that this one has kept."""
        mine = self.controller.policy
        return policy is mine or (policy.planner, policy.task_settings) == (mine.planner, mine.task_settings)

    def decide(self, policy: PlanningPolicy) -> Any:
        """The action for the observation that the controller has just seen."""
        controller = self.controller
        controller.policy = policy
        before = controller.search
        action = controller.decide()[0]
        if controller.search is not before:
            self.thoughts[controller.steps] = Thought(controller)
        return int(action) if policy.bounds is None else action

    def thought_at(self, step: int) -> Thought | None:
        """The search whose plan is being followed at a step, if there is one."""
        steps = range(step, step - self.controller.policy.planner_settings.hold - 1, -1)
        return next((self.thoughts[one] for one in steps if one in self.thoughts), None)

    @cached_property
    def _physics(self) -> Any:
        physics = self.controller.policy.task.compiled.perfect.physics(1)
        physics.reset(0, 0)
        return physics

    def picture_of(self, thought: Thought | None) -> Imagined | None:
        if thought is None:
            return None
        if self._picture is None or self._picture[0] is not thought:
            self._picture = thought, thought.imagined(self._physics)
        return self._picture[1]


def thinking_time(policy: Policy | None) -> Callable[[], bool]:
    """A test of whether there is time for another step in this frame. Only a policy that plans can run out."""
    deadline = work_seconds() + MOST_THINKING_SECONDS
    return lambda: not isinstance(policy, PlanningPolicy) or work_seconds() < deadline


class PlannerChanges:
    """The settings that the user has changed on the stage. They last while its policy's own stay the same."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._made_for: object = None
        self.count = 0  # of the changes so far
        self._last: tuple[Policy, PlanningPolicy] | None = None

    def set(self, name: str, value: Any) -> None:
        self.count += 1
        self._values[name] = value
        self._last = None

    def clear(self) -> None:
        self.count += bool(self._values)
        self._values = {}
        self._last = None

    def __bool__(self) -> bool:
        return bool(self._values)

    def applied(self, policy: Policy) -> Policy:
        """The policy that really flies."""
        if not isinstance(policy, PlanningPolicy):
            return policy
        if self._made_for != (made_for := (policy.task_name, policy.settings)):
            self._made_for = made_for
            self.clear()
        if not self._values:
            return policy
        if self._last is None or self._last[0] is not policy:
            self._last = policy, policy.with_settings(**self._values)
        return self._last[1]

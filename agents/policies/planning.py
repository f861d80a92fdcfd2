"""A policy that plans at every turn: its model of the world, and what it keeps during an episode.

The planner itself is an algorithm's, in `algorithms/mpc.py`. It works on plans: a row for each action of the horizon.
A row is a continuous action, normalised, or the probability of each discrete one.
"""

from abc import abstractmethod
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from upright.agents.networks.functions import Function
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.spaces import ActionSpace, Discrete, denormalised, normalised
from upright.sim.core.task import Task

from .policy import Policy

_OWN_STREAM = 0x6D7063  # keeps the planner's random numbers apart from those of any episode
NO_NETWORK = "This policy has no network of actions: it chooses each one by trying futures in a model of the world."
NOT_EXPORTED = f"{NO_NETWORK} So there is nothing to export. Use upright.load_policy, and then policy.act."


class Futures(NamedTuple):
    """Where some plans lead, as (plan, time, number). The times are the present and the end of each action."""

    obs: Array
    states: Array | None = None  # the simulator's own, if the model is one


class WorldModel(Function):
    """What a planner imagines futures with. It keeps nothing between calls. A state is an observation by default.

    Its `inputs` and `outputs` are the sizes of the task's observation and action. Plans reach it as normalised actions,
    of the shape (..., action, number), or as discrete ones, of the shape (..., action). Each lasts `hold` steps.
    """

    worlds_at_once: ClassVar[int] = 100  # in an evaluation, which can pause only between two steps of them all

    def __init__(self, task: Task) -> None:
        self.inputs, self.outputs = task.observation_space.size, task.action_space.size

    def __call__(self, x: Array) -> Array:
        raise UserError(NO_NETWORK)

    def corrected(self, states: Array | None, obs: Array) -> Array:
        """The state of each world, given its observation and what `stepped` predicted, if anything."""
        return obs

    def stepped(self, states: Array, actions: Array, delayed: bool = False) -> Array:
        """The states one real step later, given actions in the task's units.

        It may skip what the next observation will show, unless it is looking past actions that are `delayed`.
        """
        return states

    @abstractmethod
    def returns(self, states: Array, plans: Array, settings: Any, seed: int) -> Array:
        """The return of each world's plans from that world's state, as (world, plan). `seed` decides any noise."""

    @abstractmethod
    def futures(self, state: Array, plans: Array, settings: Any) -> Futures:
        """Where some plans lead from one state, to be drawn."""


class Search(NamedTuple):
    """The last round of one search for a plan. Each array's first axis is the world."""

    before: Array  # the plan that the candidates were drawn around
    candidates: Array  # (world, candidate, action, number)
    returns: Array
    weights: Array  # of the candidates in the new plan
    plan: Array

    def diagnostics(self) -> dict[str, float]:
        effective = 1 / (self.weights**2).sum(-1)
        return {"best planned return": float(self.returns.max(-1).mean()), "effective samples": float(effective.mean())}


def idle_row(space: ActionSpace) -> Array:
    """The row of a plan that does nothing. Where an agent has no such action, all are equally likely."""
    if not isinstance(space, Discrete):
        return normalised(np.array(space.idle), space.bounds)
    is_an_action = space.idle < space.size
    return (np.eye(space.size)[space.idle] if is_an_action else np.full(space.size, 1 / space.size)).astype(np.float32)


def for_model(plans: Array, space: ActionSpace) -> Array:
    """Plans as a `WorldModel` takes them."""
    return plans if space.continuous else np.asarray(plans.argmax(-1))


class Controller:
    """A planning policy at work in one or more worlds, whose episodes began together.

    At each step, call `see`, `decide` if the policy is to choose, and `acted`. It is given only observations and
    actions, so it cannot know what the real episode will draw. Its `policy` may be replaced at any step.
    """

    def __init__(self, policy: "PlanningPolicy") -> None:
        self.policy = policy
        self.reset()

    def reset(self) -> None:
        self.steps = 0
        self.states: Array | None = None
        self.plans: Array | None = None  # (world, action, number)
        self.planned_at = 0
        self.waiting: deque[Array] = deque()  # the actions that a `delay` is holding back
        self.search: Search | None = None  # the latest, which no checkpoint holds
        self.starts: Array | None = None  # the states that it began from

    def see(self, obs: Array) -> None:
        """Take in a row for each world."""
        if self.states is None:
            task = self.policy.task
            self.waiting.extend(
                [task.action_space.batch([task.action_space.idle] * len(obs))] * task.imperfections.delay
            )
        self.states = self.policy.model.corrected(self.states, obs)

    def decide(self, playing: Array | None = None) -> Array:
        """Each world's action, in the task's units. If a new plan is due, it is made for those that are `playing`."""
        if self.plans is None or self.steps - self.planned_at >= self.policy.planner_settings.hold:
            self.plan(playing)
        return self.planned_actions(0)

    def planned_actions(self, steps_ahead: int) -> Array:
        """What the present plans do so many steps from now."""
        assert self.plans is not None
        place = (self.steps + steps_ahead - self.planned_at) // self.policy.planner_settings.hold
        rows = self.plans[:, min(place, self.plans.shape[1] - 1)]
        return np.asarray(rows.argmax(-1)) if self.policy.bounds is None else denormalised(rows, self.policy.bounds)

    def plan(self, playing: Array | None = None) -> None:
        """Search for new plans, beginning from what is left of the last ones."""
        assert self.states is not None
        policy, settings = self.policy, self.policy.planner_settings
        space, model = policy.task.action_space, policy.model
        worlds = slice(None) if playing is None else playing
        self.plans = self._remaining_plans(len(self.states))
        self.planned_at = self.steps
        starts = self.states
        for actions in self.waiting:
            starts = model.stepped(starts, actions, delayed=True)
        self.starts = starts = starts[worlds]
        rng = np.random.default_rng([_OWN_STREAM, self.steps])  # the same in every world
        seed = int(rng.integers(2**62))

        def returns_of(candidates: Array) -> Array:
            return model.returns(starts, for_model(candidates, space), settings, seed)

        self.search = policy.planner.improve(settings, space, self.plans[worlds], returns_of, rng)
        self.plans[worlds] = self.search.plan

    def plan_from(self, obs: Array, step: int) -> None:
        """Plan from observations that are expected at some step, with no action waiting. It is for a coach."""
        self.steps = step
        self.states = self.policy.model.corrected(None, obs)
        self.plan()

    def _remaining_plans(self, count: int) -> Array:
        """The plans without the actions that are past. Their last action is repeated to fill the horizon."""
        settings = self.policy.planner_settings
        if self.plans is None:
            return np.tile(idle_row(self.policy.task.action_space), (count, settings.knots, 1))
        past = max(round((self.steps - self.planned_at) / settings.hold), 0)
        return self.plans.take(past + np.arange(settings.knots), axis=1, mode="clip")

    def acted(self, actions: Array) -> None:
        """Note each world's action, whoever chose it."""
        assert self.states is not None
        self.waiting.append(actions)
        self.states = self.policy.model.stepped(self.states, self.waiting.popleft())
        self.steps += 1

    def state(self) -> dict[str, Any]:
        counters = {"steps": self.steps, "planned_at": self.planned_at}
        return counters | {"states": self.states, "plans": self.plans, "waiting": list(self.waiting)}

    def restore(self, state: dict[str, Any]) -> None:
        self.reset()
        self.steps, self.planned_at = int(state["steps"]), int(state["planned_at"])
        self.states, self.plans = (None if state[key] is None else np.array(state[key]) for key in ("states", "plans"))
        self.waiting.extend(state["waiting"])


@dataclass(frozen=True, eq=False, repr=False)
class PlanningPolicy(Policy):
    """A policy whose `actor` is a `WorldModel`. It takes each call of `act` to be the next step, until `reset`.

    A batch is one step of several episodes. Code that shares the policy keeps a `Controller` of its own instead.
    """

    planner: Any = field(kw_only=True)  # the class of its algorithm

    @classmethod
    def of(cls, policy: Policy, planner: Any) -> "PlanningPolicy":
        """A plain policy whose actor is a model, joined to the algorithm that plans with it."""
        return cls(**{one.name: getattr(policy, one.name) for one in fields(Policy)}, planner=planner)

    @property
    def model(self) -> WorldModel:
        assert isinstance(self.actor, WorldModel)
        return self.actor

    @cached_property
    def planner_settings(self) -> Any:
        return self.planner.Settings.parse(self.planner.Settings.as_stored(self.settings))

    def with_settings(self, **changes: Any) -> "PlanningPolicy":
        """The same policy with other settings of its planner, such as `horizon`. It has no score yet."""
        changes = self.planner_settings.named(changes)
        if fixed := sorted(changes.keys() & self.planner.learning_settings()):
            raise UserError(f"'{fixed[0]}' plays no part in planning, so a finished policy cannot change it.")
        settings = self.planner_settings.replace(**changes)
        model = self.planner.load_model(self.model.state(), self.task, settings)
        unscored: dict[str, Any] = {"score": None, "score_episodes": 0, "judge": ""}
        return replace(self, actor=model, settings=settings.model_dump(mode="json"), **unscored)

    @cached_property
    def _controller(self) -> Controller:
        return Controller(self)

    def reset(self) -> None:
        self._controller.reset()

    def greedy(self, obs: Any, legal: Array | None = None) -> Any:
        if legal is not None:
            raise UserError("A policy that plans takes no action mask.")
        rows = np.array(obs, np.float32, ndmin=2)
        if rows.shape[1:] != (self.actor.inputs,):
            raise ValueError(f"{self.task_name} observes {self.actor.inputs} numbers, not the shape {np.shape(obs)}")
        if not np.isfinite(rows).all():
            raise ValueError("an observation must not hold NaN or infinity")
        controller = self._controller
        if controller.states is not None and len(controller.states) != len(rows):
            controller.reset()
        controller.see(rows)
        actions = controller.decide()
        controller.acted(actions)
        if np.ndim(obs) == 2:
            return actions.copy()
        return int(actions[0]) if self.bounds is None else actions[0].copy()

    def state(self) -> dict[str, Any]:
        return super().state() | {"planner": True}


def split_settings(policy: Policy, settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of some settings that belong to the policy's planner, if it has one, and the rest, which are a task's."""
    names = policy.planner.Settings.model_fields if isinstance(policy, PlanningPolicy) else ()
    own = {key: value for key, value in settings.items() if find_name(key, names)}
    return own, {key: value for key, value in settings.items() if key not in own}


def with_own_settings(policy: Policy, settings: Mapping[str, Any]) -> tuple[Policy, dict[str, Any]]:
    """The policy with those of the settings that are its planner's, and the rest of them."""
    own, rest = split_settings(policy, settings)
    return (policy.with_settings(**own) if own and isinstance(policy, PlanningPolicy) else policy), rest

"""Model-predictive control: plan ahead through a model, take the plan's first action, and plan again.

    draw n candidate plans Uᵢ around the plan U
    play each in the model, for its return Rᵢ
    U ← Σ wᵢ Uᵢ

The methods differ only in their weights:

    shooting   wᵢ is 1 for the best candidate
    cem        wᵢ is equal among the elite, whose spread then narrows the next draw
    mppi       wᵢ ∝ exp(Rᵢ / λ)   (Williams et al. 2017)

A plan holds each of its actions for `hold` steps. For discrete actions it has each one's probability, and a candidate
is one-hot, so the same mean serves. Nothing is learnt: a run only plays episodes, and its policy is the planner itself.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np

from upright.agents.algorithms.views.mpc import explain_search
from upright.agents.policies.planning import Controller, PlanningPolicy, Search, WorldModel, idle_row
from upright.agents.policies.policy import Policy
from upright.agents.policies.simulator_model import SimulatorModel
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting
from upright.sim.core.spaces import ActionSpace, Continuous, Discrete, normalised
from upright.sim.core.task import Task
from upright.sim.core.worlds import Step

from .learner import Brain, Learner, keys
from .settings import AgentSettings

FINEST_SHARE = 0.01  # of `plan_noise`: candidates range from this to all of it, to polish and to explore


class PlanningSettings(AgentSettings):
    """The settings of the planner, whatever its model."""

    method: Literal["shooting", "cem", "mppi"] = setting(
        "mppi", "Keep the best plan, the mean of the best few, or a mean weighted by return.", live=True, main=True
    )
    horizon: int = setting(40, "Higher looks further ahead.", 1, 300, log=True, live=True, main=True, unit="steps")
    samples: int = setting(32, "More candidates plan better, and slower.", 4, 512, log=True, live=True, main=True)
    hold: int = setting(2, "Higher keeps each action for longer, and plans less often.", 1, 50, unit="steps")
    iterations: int = setting(1, "More rounds of candidates refine each plan further.", 1, 20, live=True)
    plan_noise: float = setting(0.7, "Higher draws candidates further from the plan.", 0.01, 4, log=True, live=True)
    smoothing: float = setting(
        0.5, "Higher makes a candidate's neighbouring actions change together.", 0, 0.99, live=True
    )
    temperature: float = setting(
        0.1, "MPPI's λ, in units of return. Higher weighs the candidates more equally.", 1e-4, 1e3, log=True, live=True
    )
    elite_share: float = setting(0.1, "For cem: a larger elite narrows the search more gently.", 0.01, 1, live=True)
    gamma: float = setting(1.0, "Higher counts the end of the horizon more fully.", 0, 1, live=True)

    @property
    def knots(self) -> int:
        """The number of actions in a plan."""
        return -(-self.horizon // self.hold)


def _wrong(what: str, main: bool = False) -> Any:
    words = f"The planner's model has this many times the true {what}."
    return setting(1.0, words, 0.1, 10, log=True, live=True, main=main)


class MpcSettings(PlanningSettings):
    model_gravity: float = _wrong("gravity", main=True)
    model_mass: float = _wrong("masses")
    model_motors: float = _wrong("strength of motors and engines")
    failure_cost: float = setting(0.0, "Higher fears a crash or a fall more, for each step lost.", 0, 1e4, live=True)
    hints: float = setting(
        0.0, "Higher also heeds the coach's cost, on the balancing carts and the landers.", 0, 100, live=True
    )
    scale_inputs: bool = setting(True, "It has no network, so this has no effect.", states=True)
    input_gain: float = setting(1.0, "It has no network, so this has no effect.", 0.01, 100, log=True, states=True)


S = TypeVar("S", bound=PlanningSettings)


class ModelPredictive(Learner[S]):
    """Plays episodes by planning through a `WorldModel`. Its policy calls `improve`, with no learner at hand."""

    explain = explain_search
    action_spaces = (Discrete, Continuous)
    in_rounds = True
    looks_ahead = True
    checkpoint_keys = keys("controller")

    @classmethod
    def improve(
        cls, s: S, space: ActionSpace, plans: Array, returns_of: Callable[[Array], Array], rng: np.random.Generator
    ) -> Search:
        """Improve each world's plan. `returns_of` plays (world, candidate, action, number) in the model."""
        spread = np.full(plans.shape, s.plan_noise, np.float32)
        for _ in range(s.iterations):
            before = plans
            candidates = cls.draw(s, space, plans, spread, rng)
            returns = returns_of(candidates)
            weights = cls.weights(s, returns)
            plans = np.einsum("wc,wcan->wan", weights, candidates).astype(np.float32)
            if s.method == "cem" and space.continuous:
                variance = np.einsum("wc,wcan->wan", weights, (candidates - plans[:, None]) ** 2)
                spread = np.sqrt(variance).astype(np.float32)
        return Search(before, candidates, returns, weights, plans)

    @classmethod
    def draw(cls, s: S, space: ActionSpace, plans: Array, spread: Array, rng: np.random.Generator) -> Array:
        """Candidates around each plan. The first is the plan itself, and the second does nothing."""
        shape = s.samples, *plans.shape[1:]
        sizes = np.geomspace(FINEST_SHARE, 1, s.samples, dtype=np.float32)[:, None, None]
        sizes[0] = 0
        noise = smoothed(rng.standard_normal(shape, np.float32), s.smoothing)
        candidates = plans[:, None] + spread[:, None] * sizes * noise
        candidates[:, 1] = idle_row(space)
        if space.continuous:
            return np.asarray(candidates.clip(-1, 1))
        return np.asarray(np.eye(space.size, dtype=np.float32)[candidates.argmax(-1)])

    @classmethod
    def weights(cls, s: S, returns: Array) -> Array:
        """How much each candidate counts in the new plan. Each world's weights add up to 1."""
        if s.method == "mppi":
            return cls.mppi_weights(returns, s.temperature)
        elite = 1 if s.method == "shooting" else max(1, round(s.elite_share * s.samples))
        ranks = np.argsort(-returns, kind="stable").argsort()
        return np.asarray((ranks < elite) / elite)

    @classmethod
    def mppi_weights(cls, returns: Array, temperature: float) -> Array:
        """The softmax of the returns. Taking off the best changes nothing, but keeps exp from overflowing."""
        weights = np.exp((returns - returns.max(-1, keepdims=True)) / temperature)
        return np.asarray(weights / weights.sum(-1, keepdims=True))

    @classmethod
    @abstractmethod
    def load_model(cls, state: dict[str, Any], task: Task, settings: S) -> WorldModel:
        """The model that a `WorldModel.state` describes."""

    @abstractmethod
    def frozen_model(self) -> WorldModel:
        """The model as it is now. It is asked for at every step, so keep it with `derived`."""

    @classmethod
    def learning_settings(cls) -> set[str]:
        """The names of the settings that play no part in planning, so that a finished policy cannot change them."""
        return set(AgentSettings.model_fields)

    @classmethod
    def requirement_unmet(cls, task: Task) -> tuple[str, str]:
        if task.planning is None:
            return "a simulator", f"{cls.title} plans through compiled physics, and {task.name} has none."
        if task.input_layout is not None:
            return "the whole state", f"{cls.title} plans from the whole present state, so it takes no hide or history."
        return "", ""

    def setup(self) -> None:
        self.controller = Controller(self.policy())

    def tick(self) -> None:
        """Take one step, after planning again if the last action has been held for long enough."""
        controller, worlds = self.controller, self.worlds
        controller.policy = self.derived(lambda: self.policy(), self.settings, self.frozen_model())
        controller.see(worlds.arrays.raw_obs.copy())
        obs, actions = worlds.obs, self.choose()
        applied = controller.waiting[0] if controller.waiting else actions  # they differ under a `delay`
        controller.acted(actions)
        self.remember(obs, self._normalised(applied), worlds.step(self._normalised(actions)))
        if worlds.round_over:
            worlds.start_round()
            controller.reset()

    def choose(self) -> Array:
        """The next real action, in the task's units."""
        before = self.controller.search
        actions = self.controller.decide()
        if self.controller.search is not before:
            self.update_record = self.controller.search
        return actions

    def remember(self, obs: Array, actions: Array, step: Step) -> None:
        """Note a real step and the action that took effect in it, for an algorithm that learns its model."""

    def _normalised(self, actions: Array) -> Array:
        bounds = self.task.action_space.bounds
        return actions if bounds is None else normalised(actions, bounds)

    def brain(self) -> Brain:
        return Brain("direct" if self.task.action_space.continuous else "scores", self.frozen_model())

    def policy(self) -> PlanningPolicy:
        return PlanningPolicy.of(super().policy(), type(self))

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        """There is nothing to take up."""


def smoothed(noise: Array, smoothing: float) -> Array:
    """Noise of (..., action, number) with the same variance, in which neighbouring actions have this correlation."""
    times = np.arange(noise.shape[-2])
    mixing = np.tril(smoothing ** np.abs(times[:, None] - times)).astype(np.float32)
    mixing[:, 1:] *= np.sqrt(1 - smoothing**2)
    return np.asarray(mixing @ noise)


class Mpc(ModelPredictive[MpcSettings]):
    """Model-predictive control through the task's own simulator."""

    name = "mpc"
    title = "Model-predictive control"
    idea = "Imagine many futures in the simulator, take the first step of the best, and think again."
    Settings = MpcSettings

    @classmethod
    def load_model(cls, state: dict[str, Any], task: Task, settings: MpcSettings) -> WorldModel:
        return SimulatorModel(task, settings.model_gravity, settings.model_mass, settings.model_motors)

    def frozen_model(self) -> WorldModel:
        return self.derived(lambda: self.load_model({}, self.task, self.settings), self.task, self.settings)

"""PETS (Chua et al. 2018): learn a model of the task from real steps, and plan through it.

An ensemble of networks each predict the change Δ that an action makes to the observation, as a Gaussian. The agent is
told the reward as a function of observations and actions, and nothing else of the physics. It takes turns to

    act:  plan as `mpc` does. A plan's return is the mean over the futures that the members predict for it
    fit:  each member descends  J = mean(σ̄ ((Δ - μ)² / 2σ² + log σ))  on minibatches of its own

σ̄ is σ as a constant. Without it, a member would neglect whatever it predicts badly (β-NLL, Seitzer et al. 2022).
The members agree where there is experience and disagree elsewhere, so a plan cannot profit from one member's mistake.

One step of the model is `hold` real steps. Unlike the paper's, a future follows its member's mean, with no noise drawn.
"""

from typing import Any, Literal

import numpy as np

from upright.agents.algorithms.views.pets import ModelUpdate, explain_pets
from upright.agents.networks.ensemble import Ensemble, output_places
from upright.agents.networks.functions import Layers
from upright.agents.networks.network import Network, random_layers
from upright.agents.policies.learnt_model import CHECK_COLUMNS, LearntModel
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.settings import setting
from upright.sim.core.spaces import Continuous, denormalised
from upright.sim.core.task import Task
from upright.sim.core.worlds import Step

from .learner import keys
from .memory import Rollout
from .mpc import ModelPredictive, PlanningSettings
from .parts.model_data import Examples, examples_in

LEAST_VARIANCE = 1e-5  # as a share of the changes' own
LOG_DEVIATION_LIMIT = 8
FIRST_UNIT = 0.05  # the size of a change that is assumed before any is seen, as a share of its variable's range
LEAST_UNIT = 1e-4
MOST_CHECKS = 128  # that a policy keeps. Past this, every other one is dropped


class PetsSettings(PlanningSettings):
    members: int = setting(3, "More networks judge a plan more cautiously, and take longer.", 1, 16, main=True)
    hidden: tuple[int, ...] = setting((32, 32), "Units in each hidden layer. More represent more, and cost more time.")
    activation: Literal["tanh", "relu"] = setting("tanh", "The hidden units' curve: smooth tanh or hinged ReLU.")
    learning_rate: float = setting(
        0.01, "Higher learns faster, until it overshoots.", 1e-6, 10, log=True, live=True, main=True
    )
    weight_decay: float = setting(0.15, "Higher keeps the model simpler, which suits few steps.", 0, 10, live=True)
    fit_every: int = setting(50, "More real steps are taken between two fits of the model.", 1, 10**6, log=True)
    fit_updates: int = setting(
        400, "More minibatches in each fit learn more from the same steps.", 1, 10**5, log=True, main=True
    )
    batch_size: int = setting(64, "Larger minibatches are steadier and slower.", 1, 16_384, log=True, live=True)
    memory: int = setting(100_000, "A larger memory fits the model to older experience.", 1, 10**6, log=True)
    warmup_steps: int = setting(100, "More steps of random actions are gathered before the first update.", 0, 10**8)


class Pets(ModelPredictive[PetsSettings]):
    """Probabilistic ensembles with trajectory sampling."""

    name = "pets"
    title = "PETS"
    idea = "Learn how the world moves from a few tries, and plan through what you have learnt."
    Settings = PetsSettings
    explain = explain_pets
    few_episodes = True
    checkpoint_keys = keys("members", "memory", "units", "updates", "updates_left", "checks", "held_action")

    @classmethod
    def requirement_unmet(cls, task: Task) -> tuple[str, str]:
        if task.reward_function is None:
            why = f"{cls.title} must be told the reward of any step from its observations and action alone"
            return "a reward function", f"{why}, and {task.name} has no such function."
        return super().requirement_unmet(task)

    @classmethod
    def learning_settings(cls) -> set[str]:
        return super().learning_settings() | (PetsSettings.model_fields.keys() - PlanningSettings.model_fields.keys())

    def setup(self) -> None:
        if self.engine.network != "mlp":
            raise UserError(f"{self.title} plans through built-in networks, so it cannot use '{self.engine.network}'.")
        s = self.settings
        if (longest := min(s.memory, self.task.max_steps)) < s.hold:
            raise UserError(f"hold: the model cannot learn {s.hold} steps at once from at most {longest} in a row.")
        self.members = [self.engine.build(self.first_weights(), "adam", 0.0) for _ in range(s.members)]
        self.memory = Rollout(s.memory, self.worlds)
        self.units = FIRST_UNIT * self.ranges  # of the members' outputs
        self.updates = 0
        self.updates_left = 0  # in the fit under way
        self.checks: list[tuple[int, float, float]] = []
        self.held_action = self.task.action_space.zeros(1)
        super().setup()

    @property
    def places(self) -> Array:
        return output_places(self.task.observation_space)

    @property
    def ranges(self) -> Array:
        """The usual range of each quantity that the model predicts. An angle's is one radian."""
        return np.array([self.task.observation_space.variables[place].spread for place, _ in self.places], np.float32)

    def first_weights(self) -> Layers:
        """A member's. It is given an observation, an action and its trend, and gives μ and log σ for each quantity."""
        s = self.settings
        sizes = self.n_inputs + 2 * self.n_actions, *s.hidden, 2 * len(self.places)
        return random_layers(sizes, s.activation, 1.0, self.rng)

    def tick(self) -> None:
        """Make one update of the fit under way, or else take a real step."""
        if self.updates_left:
            self.update()
        else:
            super().tick()

    def choose(self) -> Array:
        """A random action during the warm-up, which is held like any other, and afterwards the plan's."""
        s, space = self.settings, self.task.action_space
        if self.updates:
            return super().choose()
        if self.controller.steps % s.hold:
            return self.held_action
        if isinstance(space, Continuous):
            self.held_action = denormalised(self.rng.uniform(-1.5, 1.5, (1, space.size)), space.bounds)
        else:
            self.held_action = self.rng.integers(space.size, size=1)
        return self.held_action

    def remember(self, obs: Array, actions: Array, step: Step) -> None:
        """Keep a real step, and begin a fit if one is due."""
        s, steps = self.settings, self.memory.added + 1
        self.memory.add(obs, actions, step)
        if steps < s.warmup_steps or (steps - s.warmup_steps) % s.fit_every or not len(self.examples.inputs):
            return
        self.check()
        spread = np.sqrt(np.mean(self.examples.changes**2, axis=0))
        self.units = np.maximum(spread, LEAST_UNIT * self.ranges)
        self.updates_left = s.fit_updates

    @property
    def examples(self) -> Examples:
        """Every `hold` steps in a row that the memory holds, as the model's input and the change that followed."""
        return self.derived(lambda: examples_in(self.memory, self.worlds, self.settings.hold), self.memory.added)

    def check(self) -> None:
        """Measure the model on the steps that it has not been fitted to, in shares of each quantity's range."""
        inputs, changes = (array[-self.settings.fit_every :] for array in self.examples[:2])
        means = np.array([member(inputs)[:, : len(self.units)] for member in self.members]) * self.units
        error = np.sqrt(np.mean(((means.mean(0) - changes) / self.ranges) ** 2))
        disagreement = np.sqrt(np.mean(means.var(0) / self.ranges**2))
        self.latest = {"model error": float(error), "disagreement": float(disagreement)}
        kept = self.checks if len(self.checks) < MOST_CHECKS else self.checks[::2]
        self.checks = [*kept, (self.worlds.steps, float(error), float(disagreement))]

    def update(self) -> None:
        """Each member descends J on a minibatch of its own. The learning rate falls to 0 over each fit."""
        s, examples = self.settings, self.examples
        rate = s.learning_rate * self.updates_left / s.fit_updates
        rows = self.rng.integers(len(examples.inputs), size=(s.members, s.batch_size))
        inputs, targets = examples.inputs[rows], examples.changes[rows] / self.units

        outputs = np.array([member.forward(batch) for member, batch in zip(self.members, inputs, strict=True)])
        means, log_deviations = outputs[..., : len(self.units)], outputs[..., len(self.units) :]
        deviations = np.sqrt(np.exp(2 * log_deviations.clip(max=LOG_DEVIATION_LIMIT)) + LEAST_VARIANCE)
        errors = (means - targets) / deviations
        mean_gradient = errors  # σ̄ (μ - Δ) / σ²
        log_deviation_gradient = (1 - errors**2) * (deviations - LEAST_VARIANCE / deviations)
        gradients = np.concatenate([mean_gradient, log_deviation_gradient], axis=-1) / s.batch_size

        for member, gradient in zip(self.members, gradients, strict=True):
            member.descend(gradient, rate)
            member.soft_update(self.blank_network, min(1.0, rate * s.weight_decay))
        self.updates += 1
        self.updates_left -= 1
        self.update_record = ModelUpdate(examples, rows[0], self.units, means[0], deviations[0], rate)

    @property
    def blank_network(self) -> Network:
        """A network whose weights are all 0. Moving towards it is weight decay."""

        def build() -> Network:
            layers: Any = self.members[0].freeze()
            layers.weights[:] = 0
            return self.engine.build(layers, "sgd", 0.0)

        return self.derived(build)

    def frozen_model(self) -> LearntModel:
        def freeze() -> LearntModel:
            members: Any = [member.freeze() for member in self.members]
            ensemble = Ensemble(members, self.worlds.shift, self.worlds.scale, self.places, self.units)
            checks = np.array(self.checks, np.float32).reshape(-1, len(CHECK_COLUMNS))
            return LearntModel(self.task, ensemble, self.settings.hold, checks)

        return self.derived(freeze, self.updates, self.units)

    @classmethod
    def load_model(cls, state: dict[str, Any], task: Task, settings: PetsSettings) -> LearntModel:
        return LearntModel.from_state(state, task, settings.hold)

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        raise UserError(f"The run's past cannot be repeated here, and {self.title} needs the steps that it had seen.")

"""The skeleton of every algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ...sim.arrays import Array
from ...sim.errors import UserError
from ...sim.task import Task
from ...sim.worlds import Worlds, first_seed
from ..networks.functions import Function
from ..networks.network import Engine, Network, random_layers
from ..policy import Kind, Policy, Population
from .attributes import objects_in, restored, stored
from .rules import linear, sample, softmax
from .settings import AgentSettings, NetworkSettings, RewardSettings

S = TypeVar("S", bound=AgentSettings)
_GIVEN = ("settings", "task", "engine", "rng", "_names_at_setup", "_objects_at_setup")


class Brain(NamedTuple):
    """What an algorithm has learnt so far, frozen."""

    kind: Kind
    actor: Function
    critic: Function | None = None
    population: Population | None = None


def input_scaling(task: Task, settings: AgentSettings) -> tuple[Array, Array]:
    """The (shift, scale) that turn a raw observation into a network's input."""
    ranges = [(v.centre, v.spread) if settings.scale_inputs else (0, 1) for v in task.variables]
    centres, spreads = np.array(ranges).T
    return centres.astype(np.float32), (settings.input_gain / spreads).astype(np.float32)


class Learner(ABC, Generic[S]):
    """An algorithm at work on one task.

    It advances only in `tick`, draws only from `rng` and reads no clock, so how a run is sliced cannot change it.
    Whatever `setup` and `tick` keep in attributes goes into checkpoints: numbers, arrays, lists, networks, memories.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    idea: ClassVar[str] = ""
    Settings: ClassVar[type[AgentSettings]]
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # for an algorithm with no file in assets/presets
    in_rounds: ClassVar[bool] = False  # finished worlds wait for `worlds.start_round()`

    def __init__(self, settings: S, task: Task, seed: int, engine: Engine) -> None:
        self.settings, self.task, self.engine = settings, task, engine
        self.n_inputs, self.n_actions = len(task.variables), len(task.actions)
        self.rng = np.random.default_rng(seed)
        self.latest: dict[str, Any] = {}  # "errors" and "probs" of the last update, and any other number to plot
        reward_scale = settings.reward_scale if isinstance(settings, RewardSettings) else 1.0
        scaling = input_scaling(task, settings)
        self.worlds = Worlds(task, self.world_count(), first_seed(seed), *scaling, reward_scale, self.in_rounds)
        self.setup()
        self._names_at_setup, self._objects_at_setup = set(self.attributes()), set(objects_in(self.attributes()))

    @abstractmethod
    def setup(self) -> None:
        """Make the networks, memories and counters."""

    @abstractmethod
    def tick(self) -> None:
        """Do one bounded piece of work: a step of all worlds, or one minibatch."""

    @abstractmethod
    def brain(self) -> Brain:
        """A frozen copy of what has been learnt."""

    def world_count(self) -> int:
        return self.settings.worlds if isinstance(self.settings, RewardSettings) else 1

    def network(self, outputs: int, output_gain: float = 1.0) -> Network:
        """A new network from observations to `outputs` numbers, on the run's engine."""
        s = self.settings
        if not isinstance(s, NetworkSettings):
            raise TypeError("to make networks, derive the algorithm's settings from NetworkSettings")
        start = random_layers((self.n_inputs, *s.hidden, outputs), s.activation, output_gain, self.rng)
        return self.engine.build(start, s.optimiser, s.max_grad_norm)

    def choose(self, logits: Array) -> tuple[Array, Array]:
        """A softmax policy's probabilities, and one action drawn from each row."""
        probs = softmax(logits)
        return probs, sample(probs, self.rng.random(len(probs)))

    @property
    def decay(self) -> float:
        """The share of the learning rate that the schedule leaves now."""
        s: Any = self.settings
        return linear(1.0, s.final_rate, self.worlds.steps / s.decay_steps) if s.decay_steps else 1.0

    @property
    def rate(self) -> float:
        s: Any = self.settings
        return float(s.learning_rate * self.decay)

    def diagnostics(self) -> dict[str, float]:
        """The numbers plotted beside the returns. They are worked out only when asked for."""
        found = {name: float(np.mean(value)) for name, value in self.latest.items() if name not in ("errors", "probs")}
        if (errors := self.latest.get("errors")) is not None:
            found["loss"] = float(np.mean(np.square(errors, dtype=np.float64)) / 2)
        if (probs := self.latest.get("probs")) is not None:
            found["entropy"] = float(-(probs * np.log(probs)).sum(-1).mean())
        return found

    def policy(self) -> Policy:
        kind, actor, critic, population = self.brain()
        settings, worlds = self.settings.model_dump(mode="json"), self.worlds
        return Policy(
            self.task.name, self.task.params.model_dump(mode="json"), self.name, kind, actor,
            worlds.shift, worlds.scale, critic, worlds.reward_scale, settings.get("gamma", 1.0), settings,
            steps=worlds.steps, population=population,
        )  # fmt: skip

    def attributes(self) -> dict[str, Any]:
        """All that a checkpoint has to hold."""
        return {name: value for name, value in vars(self).items() if name not in _GIVEN}

    def state(self) -> dict[str, Any]:
        attributes = self.attributes()
        return {
            "rng": self.rng.bit_generator.state,
            "attributes": stored(attributes, self._objects_at_setup, self.title),
            "made_later": sorted(set(attributes) - self._names_at_setup),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """A gap or a stranger is refused: the run would otherwise go on from something that it never learnt."""
        found, expected = set(state["attributes"]), self._names_at_setup | set(state["made_later"])
        if gaps := expected - found:
            raise UserError(f"it lacks '{min(gaps)}', which {self.title} needs.")
        if strangers := found - expected:
            raise UserError(f"it holds '{min(strangers)}', which {self.title} does not have.")
        vars(self).update(restored(state["attributes"], self.attributes(), self.network))
        self.rng.bit_generator.state = state["rng"]

"""The skeleton of every algorithm."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from types import CodeType, FunctionType
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

import numpy as np

from upright.agents.networks.dueling import DuelingNetwork
from upright.agents.networks.engine import Engine
from upright.agents.networks.functions import Function, Layers
from upright.agents.networks.network import Network, random_layers
from upright.agents.networks.one_hot import OneHotNetwork, bare
from upright.agents.networks.wrappers import MaskedNetwork
from upright.agents.policies.heads import Kind
from upright.agents.policies.policy import Policy, Population
from upright.agents.support.extras import require
from upright.sim.core.errors import UserError
from upright.sim.core.experience import Experience
from upright.sim.core.spaces import Discrete, States
from upright.sim.core.task import Task
from upright.sim.core.worlds import Worlds

from .explanation import Explanation
from .parts.rules import linear
from .parts.serialise import objects_in, restored, shape_of, stored
from .parts.torch_losses import LOSSES
from .settings import AgentSettings, NetworkSettings, RewardSettings

S = TypeVar("S", bound=AgentSettings)
T = TypeVar("T")

# Attributes that no checkpoint holds.
_GIVEN = ("settings", "task", "engine", "rng", "update_record", "_derived", "_shapes_at_setup", "_objects_at_setup")


def keys(*same: str, **renamed: str) -> dict[str, str]:
    """A value for `checkpoint_keys`. It stores attributes under their own names, or as in `attribute="key"`."""
    return {name: name for name in same} | renamed


def overrides(subclass: type, parent: type, *names: str) -> bool:
    """Whether a subclass replaces any of these methods or properties of its parent."""
    return any(getattr(subclass, name) is not getattr(parent, name) for name in names)


def lineage(algorithm: type) -> list[type]:
    """The classes that an algorithm derives from, nearest first. Each copy is followed by its original."""
    return [one for parent in algorithm.__mro__ for one in (parent, vars(parent).get("copy_of")) if one is not None]


def _code_of(function: FunctionType) -> tuple[Any, ...]:
    """What a function does, whichever file and line it is on."""

    def described(code: CodeType) -> tuple[Any, ...]:
        constants = [described(one) if isinstance(one, CodeType) else one for one in code.co_consts]
        return code.co_code, code.co_names, constants

    return described(function.__code__)


class Brain(NamedTuple):
    """What an algorithm has learnt so far, frozen."""

    kind: Kind
    actor: Function
    critic: Function | None = None
    population: Population | None = None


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
    explain: ClassVar[Callable[[Any, Any], Explanation] | None] = None  # a method from `update_record` to its view
    in_rounds: ClassVar[bool] = False  # finished worlds wait for `worlds.start_round()`
    action_spaces: ClassVar[tuple[type, ...]] = (Discrete,)  # the kinds that it can work in
    needs_states: ClassVar[bool] = False  # that can be counted
    plans: ClassVar[bool] = False  # from the task's model, playing no episodes
    looks_ahead: ClassVar[bool] = False  # its policy has no actor, and plans through a model as it plays
    few_episodes: ClassVar[bool] = False  # it learns much within each one, so its progress is shown in steps
    reads_masks: ClassVar[bool] = False  # on a task with action masks, each of `worlds.obs` then ends with its mask
    copy_of: ClassVar["type[Learner[Any]] | None"] = None  # the built-in algorithm whose source this began as
    own_losses: ClassVar[frozenset[str]] = frozenset()  # the loss methods that a plugin has changed; found, not set
    readings_gap: ClassVar[int] = 2**15  # enough steps that taking readings costs little beside them
    # The key of each attribute in a checkpoint. Built-in algorithms list all theirs, so a rename never touches a file.
    checkpoint_keys: ClassVar[Mapping[str, str]] = keys("n_inputs", "n_actions", "latest", "worlds")

    worlds: Worlds  # its source of experience; a planner's is a plain `Experience`

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.own_losses = frozenset(filter(cls.has_own, LOSSES))

    @classmethod
    def has_own(cls, name: str) -> bool:
        """Whether a plugin has changed a built-in method: by overriding it, or by editing it in a copy."""
        built_in = (one for one in lineage(cls) if one.__module__.startswith(f"{__package__}."))
        standard = next((vars(one)[name] for one in built_in if name in vars(one)), None)
        method = getattr(cls, name, None)
        return standard is not None and isinstance(method, FunctionType) and _code_of(method) != _code_of(standard)

    @classmethod
    def requirement_unmet(cls, task: Task) -> tuple[str, str]:
        """What the algorithm needs and a task lacks, as a phrase and as a sentence. Both are empty if nothing is."""
        title, name = cls.title, task.name
        if cls.plans and task.model is None:
            return "a model", f"{title} plans from a model, and {name} has none: {task.why_no_model}."
        if isinstance(task.action_space, cls.action_spaces):
            if cls.needs_states and not task.finite:
                return "countable states", f"{title} keeps a row for each state, and those of {name} cannot be counted."
            return "", ""
        if task.action_space.continuous:
            return "discrete actions", f"{title} chooses among a few actions, and those of {name} are continuous."
        return "continuous actions", f"{title} needs continuous actions, and {name} has a few to choose among."

    @classmethod
    def unsupported_reason(cls, task: Task) -> str:
        """A sentence on why it cannot learn a task, or nothing if it can."""
        return cls.requirement_unmet(task)[1]

    def __init__(self, settings: S, task: Task, seed: int, engine: Engine) -> None:
        if self.own_losses:
            require("torch")  # now, so that loading it does not count as training
        self.settings, self.task = settings, task
        self.engine = engine
        self.n_inputs, self.n_actions = task.input_size, task.action_space.size
        self.rng = np.random.default_rng(seed)
        self.latest: dict[str, Any] = {}  # numbers to plot
        self.update_record: Any = None  # a new one after each update, for `explain`; it is not checkpointed
        self._derived: dict[Any, tuple[tuple[Any, ...], Any]] = {}

    def begin(self, experience: Experience) -> None:
        """Take the source of experience that the run has made, and set up."""
        self.worlds = cast(Worlds, experience)
        self.setup()
        self._shapes_at_setup = shape_of(self.checkpointed())
        self._objects_at_setup = set(objects_in(self.checkpointed()))

    @abstractmethod
    def setup(self) -> None:
        """Make the networks, memories and counters."""

    @abstractmethod
    def tick(self) -> int | None:
        """Do one bounded piece of work: a step of all worlds, or one minibatch.

        A compiled loop may take as many steps as `worlds.allowance` lets it. It then returns how many ticks that was.
        """

    @abstractmethod
    def brain(self) -> Brain:
        """A frozen copy of what has been learnt."""

    def frozen_novelty(self) -> Function | None:
        """A frozen function that says how new each state seems, if the agent is curious. The window draws it."""
        return None

    def world_count(self) -> int:
        """How many copies of the task it plays at once."""
        return self.settings.worlds if isinstance(self.settings, RewardSettings) else 1

    def derived(self, make: Callable[[], T], *inputs: Any) -> T:
        """The cached result of `make()`, which no checkpoint holds. It is made again once an input changes."""
        kept = self._derived.get(make.__code__)
        if kept is None or any(map(operator.is_not, kept[0], inputs)):
            kept = self._derived[make.__code__] = inputs, make()
        return cast(T, kept[1])

    @property
    def state_sizes(self) -> tuple[int, ...]:
        """How many values each observed variable has, if they can be counted."""
        space = self.task.observation_space
        return space.sizes if isinstance(space, States) else ()

    def network(
        self, outputs: int, output_gain: float = 1.0, bias: Any = 0.0, inputs: int | None = None, dueling: bool = False
    ) -> Network:
        """A new network on the run's engine, from observations or so many plain `inputs` to `outputs` numbers."""
        s = self.settings
        if not isinstance(s, NetworkSettings):
            raise TypeError("to make networks, derive the algorithm's settings from NetworkSettings")
        if dueling and self.engine.network != "mlp":
            raise UserError(f"dueling needs the built-in network. Give '{self.engine.network}' two heads of its own.")
        sizes = (inputs or sum(self.state_sizes) or self.n_inputs, *s.hidden, outputs + 1 if dueling else outputs)
        start = random_layers(sizes, s.activation, output_gain, self.rng)
        start.weights[-outputs:] = bias
        network = self.engine.build(start, s.optimiser, s.max_grad_norm)
        if dueling:
            network = DuelingNetwork(network)
        if inputs is None and self.state_sizes:
            network = OneHotNetwork(network, self.state_sizes)
        if inputs is None and self.reads_masks and self.task.masked:
            network = MaskedNetwork(network, self.n_inputs)
        return network

    def copy_scaling(self, policy: Policy) -> None:
        """Scale observations as a policy does. An outside environment's scaling is measured, and so may differ."""
        if self.task.external and policy.shift.shape == self.worlds.shift.shape:
            self.worlds.rescale(policy.shift, policy.scale)

    def adopt_policy(self, policy: Policy) -> None:
        """Begin from another policy instead of from scratch, by loading its weights into `self.actor`."""
        self.copy_scaling(policy)
        mine, actor = self.policy(), getattr(self, "actor", None)
        if not isinstance(actor, Network):
            raise UserError(f"{self.title} cannot start from a policy: that takes an actor network, as ppo has.")
        theirs, own = bare(policy.actor), bare(mine.actor)
        same_network = (
            isinstance(theirs, Layers)
            and isinstance(own, Layers)
            and (theirs.sizes, theirs.activation) == (own.sizes, own.activation)
        )
        same_scaling = np.array_equal([policy.shift, policy.scale], [mine.shift, mine.scale])
        if not (policy.kind == mine.kind and same_network and same_scaling):
            raise UserError("To start from a policy, the run needs the same kind of actor, layers and scaling.")
        actor.load(policy.actor)

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        """Take up what a run of the same settings had learnt, for a fork whose past cannot be repeated."""
        if not isinstance(getattr(self, "actor", None), Network):
            raise UserError(f"The run's past cannot be repeated here, and {self.title} cannot load a snapshot.")
        for name, function in (("actor", snapshot.actor), ("critic", snapshot.critic)):
            if function is not None and isinstance(network := getattr(self, name, None), Network):
                network.load(function)

    def work_done(self) -> int:
        """The steps that budgets count. For a planner, they are backups."""
        return self.worlds.steps

    def nothing_left_to_learn(self) -> bool:
        """Whether it has converged, so that the run can end before its budget does."""
        return False

    @property
    def decay(self) -> float:
        """The share of the learning rate that the schedule leaves now."""
        s: Any = self.settings
        return linear(1.0, s.final_rate, self.work_done() / s.decay_steps) if s.decay_steps else 1.0

    @property
    def rate(self) -> float:
        """The learning rate, as its schedule has it now."""
        s: Any = self.settings
        return float(s.learning_rate * self.decay if s.decay_steps else s.learning_rate)

    def diagnostics(self) -> dict[str, float]:
        """The numbers plotted beside the returns. They are worked out only when asked for."""
        own = {name: value if type(value) is float else float(np.mean(value)) for name, value in self.latest.items()}
        record = self.update_record
        if not hasattr(record, "diagnostics"):
            return own
        from_record: dict[str, float] = self.derived(lambda: record.diagnostics(), record)  # it may outlast many calls
        return own | from_record

    def readings_are_due(self, this_chance: int, next_chance: int) -> bool:
        """Whether to take `readings` now. The two steps are those at which this chance and the next fall due.

        They come up to a quarter of the run so far apart, and at most `readings_gap` steps apart.
        """
        gap = min(1 << (this_chance // 8).bit_length(), self.readings_gap)
        return next_chance // gap > this_chance // gap

    def readings(self) -> dict[str, float]:
        """The costlier numbers of `readings.py`, such as the gradient's norm, from the last update's record."""
        if not hasattr(self.update_record, "readings"):
            return {}
        state = self.rng.bit_generator.state  # a plugin's network may draw noise whenever it is called
        found: dict[str, float] = self.update_record.readings(self)
        self.rng.bit_generator.state = state
        return {key: value for key, value in found.items() if key not in self.latest}

    def policy(self) -> Policy:
        """What has been learnt so far, as a frozen `Policy`."""
        brain = self.brain()
        if not isinstance(brain, tuple):
            code = type(self).brain.__code__
            raise UserError(f"{code.co_filename}, line {code.co_firstlineno}: brain() must return a Brain.")
        kind, actor, critic, population = brain
        settings = self.derived(lambda: self.settings.model_dump(mode="json"), self.settings)
        worlds = self.worlds
        return Policy.for_task(
            self.task,
            algorithm=self.name,
            kind=kind,
            actor=actor,
            shift=worlds.shift,
            scale=worlds.scale,
            critic=critic,
            reward_scale=worlds.reward_scale,
            gamma=settings.get("gamma", self.task.gamma),
            settings=settings,
            steps=self.work_done(),
            population=population,
            novelty=self.frozen_novelty(),
            visits=None if worlds.visits is None else worlds.visits.copy(),
        )

    @classmethod
    def declared_keys(cls) -> dict[str, str]:
        """The `checkpoint_keys` of this class and of those that it derives from."""
        return {name: key for one in cls.__mro__ for name, key in vars(one).get("checkpoint_keys", {}).items()}

    def checkpointed(self) -> dict[str, Any]:
        """All that a checkpoint has to hold, by key. An attribute with no declared key goes under its own name."""
        declared = self.declared_keys()
        return {declared.get(name, name): value for name, value in vars(self).items() if name not in _GIVEN}

    def _made_later(self, attributes: dict[str, Any]) -> list[str]:
        """The attributes that `setup` did not make, or made in another shape."""
        return sorted(name for name, shape in shape_of(attributes).items() if shape != self._shapes_at_setup.get(name))

    def state(self) -> dict[str, Any]:
        """Everything that it has to remember, for a checkpoint."""
        attributes = self.checkpointed()
        return {
            "rng": self.rng.bit_generator.state,
            "attributes": stored(attributes, self._objects_at_setup, self.title),
            "made_later": self._made_later(attributes),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a stored state. It fails on a missing key, an unexpected key or a shape mismatch."""
        found = set(state["attributes"])
        expected = {*self._shapes_at_setup, *state["made_later"]}
        if missing := expected - found:
            raise UserError(f"it lacks '{min(missing)}', which {self.title} needs.")
        if unexpected := found - expected:
            raise UserError(f"it holds '{min(unexpected)}', which {self.title} does not have.")
        attributes = restored(state["attributes"], self.checkpointed(), self.network)
        if mismatched := set(self._made_later(attributes)) - {"latest", *state["made_later"]}:
            raise UserError(f"its '{min(mismatched)}' has another shape than {self.title} gives it.")
        names = {key: name for name, key in self.declared_keys().items()}
        vars(self).update({names.get(key, key): value for key, value in attributes.items()})
        self.rng.bit_generator.state = state["rng"]
        self._derived.clear()

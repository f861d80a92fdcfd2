"""What every task declares, and the physics interface behind it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .coaching import Coaching
from .controls import Controls, Stick
from .gymnasium_arguments import from_gymnasium
from .imperfections import OFF, Imperfections, imperfect_names, refuse_unfitting
from .inputs import InputLayout
from .model import ExpectedReturn, Model
from .number_text import fixed, significant
from .planning import Planning
from .reader import Flattener
from .rewards import RewardFunction, RewardParts, Transitions, whole_reward
from .sandbox import Sandbox
from .scene import Mark, Scene
from .settings import Settings
from .spaces import Action, ActionSpace, States, Vector
from .wreck import Wreck

_HUGE_SCORE = 1e7
_ROUNDING_ERROR = 1e-12  # a sum of rewards that is smaller than this is taken to be 0
_PUSH_IF_NEVER_TOPPLED = 1.0
GENTLE = "gentle"  # the level that runs at full speed, with more forgiving settings
LEVELS = (GENTLE, "easy", "medium", "normal", "hard", "real")  # replays name them, so their meanings never change


class Disturbance(NamedTuple):
    """What an imperfect world has done to one copy of a task, as of its last step."""

    applied: Action  # the action that took effect
    waiting: tuple[Action, ...]  # those that have been chosen since, and are delayed
    push: float  # the shove that the step began with, to the right, in m/s
    factors: Mapping[str, float]  # by which `vary` has multiplied the episode's constants


class Physics(ABC):
    """Several copies of one task. `reset` and `step` write their results into the four arrays."""

    def __init__(self, task: "Task", count: int) -> None:
        self.obs = np.zeros((count, task.observation_space.size), np.float32)
        self.rewards = np.zeros(count, np.float64)
        self.terminated = np.zeros(count, np.bool_)
        self.truncated = np.zeros(count, np.bool_)  # only for a limit of the physics' own, not the task's max_steps
        self.masks: Array | None = None  # for a task that is `masked`: which actions are legal in each copy

    @abstractmethod
    def reset(self, index: int, seed: int) -> None:
        """Start a new episode in one copy. The seed and the actions decide everything that follows."""

    @abstractmethod
    def step(self, actions: Array, active: Array) -> None:
        """Advance the copies that `active` marks by one step."""

    @abstractmethod
    def scene(self, index: int, action: Any) -> Scene:
        """One copy as it looks now, `action` having just been taken, or None."""

    def ending(self, index: int) -> tuple[bool | None, str]:
        """Whether a copy's finished episode went well, if that is known, and why it ended."""
        return None, "The episode ended" if self.terminated[index] else "Time is up"

    @property
    def exact_obs(self) -> Array:
        """The observations without any sensor noise."""
        return self.obs

    def applied(self, actions: Array) -> Array:
        """The actions that took effect in the last step, for which `actions` were chosen. A delay makes them differ."""
        return actions

    def disturbance(self, index: int) -> Disturbance | None:
        """What an imperfect world has done to one copy. It is None in a perfect world."""
        return None

    def push(self, index: int, speed: float) -> bool:
        """For `pushes`, in physics that Python steps: shove one copy to the right. False if it cannot be shoved now."""
        raise NotImplementedError

    def poses(self, actions: Array) -> Array:
        """For a task that `has_poses`: a row for each copy, with what its art needs to draw it in a crowd."""
        raise NotImplementedError

    def take_scenery(self, index: int, scene: Scene) -> None:  # noqa: B027
        """Give a copy that has just been reset the scenery of another episode, where that depends on the seed."""

    def rebuild(self, task: "Task") -> None:
        """Take up the new values of a task's live settings, and leave every copy where it is."""
        raise NotImplementedError

    def restore_observations(self, obs: Array) -> None:  # noqa: B027
        """Put each copy back where it was observed, when a run resumes.

        Only a task with live settings needs this: a seed and the actions do not repeat an episode during which the
        settings changed.
        """

    def close(self) -> None:  # noqa: B027
        """Release whatever the copies hold."""

    def wreck(self, index: int, seed: int) -> Wreck | None:
        """The animation of what happens to a failed copy, if the task has one."""
        return None


@dataclass(frozen=True)
class Task:
    """A task together with the values of its settings. Nothing outside its own files asks which kind it is."""

    name: str
    title: str
    idea: str
    params: Any  # a `Settings` with at least `max_steps`
    observation_space: Vector
    action_space: ActionSpace
    build: Callable[["Task", int], Physics]
    goal: Callable[[Any], float | None]  # the solved line, given the params; a model gives its own
    scene_type: type[Scene]  # its art is found by this
    controls: Controls | Stick
    step_seconds: float = 0.02
    # For each level of play, the speed of the clock against real time.
    clocks: Mapping[str, float] = field(default_factory=lambda: {"easy": 0.4, "normal": 0.7, "real": 1.0})
    gentle: Mapping[str, Any] = field(default_factory=dict)  # the settings of the level `GENTLE`, if it has one
    coaching: Coaching | None = None
    planning: Planning | None = None  # lets an agent plan through its compiled physics
    return_range: Callable[[Any], tuple[float, float]] = lambda _: (-math.inf, math.inf)  # given the params
    map_axes: tuple[int, int] = (0, 1)  # of the observation's `axes`, those that the policy map opens on
    reward_parts: RewardParts = whole_reward  # the true reward when its `reward` settings are at their defaults
    reward_function: RewardFunction | None = None  # where observations and actions alone decide a step's reward
    guided: bool = False  # its physics gives a reward to learn from, which is not the score
    marks: Callable[[Any, Array], list[Mark]] = lambda scene, obs: []  # observed numbers, as drawn on the body
    scene_of: Callable[[Any, Array, Any], Scene] | None = None  # given the params, an observation and an action
    has_poses: bool = False  # its physics gives `poses`, and its art can draw a crowd
    is_race: bool = False  # its score is how far it gets, so a swarm's episodes all set off together
    score_decimals: int = 0  # of the score on a stage
    compiles_slowly: bool = False  # its kernels take many seconds, so the window prepares them after the others
    success: str = "success"  # what a good ending is called, as in "First success"
    lasts_to_the_limit: bool = False  # a good episode runs until the time limit
    episode_name: str = "episode"  # what a player would call one
    sandbox: Callable[["Task", int], Sandbox] | None = None  # makes its toy world, given a seed
    hardest_shove: float = 0.0  # in Topple it, in m/s. Above 0, its sandbox is a `ShoveSandbox`
    preset_table: str = ""  # the tables of a preset that it shares with tasks like it
    is_batched: Callable[[Any], bool] = lambda _: False  # given the params
    judge: Callable[[], str] = lambda: ""  # for a task with a choice of physics, the one that gives its scores
    rules: Callable[[Any], Model | None] = lambda _: None  # given the params
    derived_fields: Callable[[Any], Mapping[str, Any]] = lambda _: {}  # the fields that depend on the params
    discount: float | None = None  # its own, which an algorithm's gamma then starts from
    one_start: bool = False  # in a perfect world, every seed gives the same episode
    external: bool = False  # other people's code: it draws itself, and may not repeat an episode from its seed
    reader: Flattener | None = None  # where what it observes is not a row of numbers already
    factors: Mapping[str, float] = field(default_factory=dict)  # of one episode under `vary`, for its physics to apply

    def configured(self, values: Mapping[str, Any]) -> "Task":
        """The same task with its default settings overridden by `values`."""
        kind: type[Settings] = type(self.params)
        refuse_unfitting(values, kind.model_fields)
        named = kind.named(from_gymnasium(self.name, values))
        params = kind.parse({name: value for name, value in self.params if name not in named} | named)
        return replace(self, params=params, **self.derived_fields(params)).checked()

    def checked(self) -> "Task":
        """The task itself, or a `UserError` if its imperfections do not fit what it observes."""
        if self.finite and self.imperfections != OFF:
            refuse_unfitting(self.imperfections.switched_on, ())
        _ = self.input_layout
        return self

    @cached_property
    def imperfections(self) -> Imperfections:
        return Imperfections.of(self.params)

    @cached_property
    def perfect(self) -> "Task":
        """The same task with every imperfection off."""
        if self.imperfections == OFF:
            return self
        off = {name: getattr(OFF, name.rstrip("_")) for name in imperfect_names(self.params)}
        return replace(self, params=self.params.model_copy(update=off))

    def with_factors(self, factors: Mapping[str, float]) -> "Task":
        """The perfect task with the constants of one episode under `vary`. They may pass a setting's usual limits."""
        params = self.perfect.params
        scaled = {name: value * factors[name] for name, value in params if name in factors}
        return replace(self, params=params.model_copy(update=scaled), factors=factors)

    def factor(self, name: str) -> float:
        """What `vary` has multiplied a constant by, for one that is not a setting."""
        return self.factors.get(name, 1.0)

    @property
    def usual_push(self) -> float:
        """The hardest random shove when `pushes` is 1, in m/s."""
        return self.hardest_shove or _PUSH_IF_NEVER_TOPPLED

    @cached_property
    def input_layout(self) -> InputLayout | None:
        """How an agent's inputs are made under `hide` and `history`. It is None if they are just the observation."""
        wanted = self.imperfections
        return InputLayout.of(self.observation_space, self.action_space, wanted.hide, wanted.history)

    @property
    def input_size(self) -> int:
        """How many numbers an agent is given at each step."""
        return (self.input_layout or self.observation_space).size

    @property
    def deterministic(self) -> bool:
        """Whether every seed gives the same episode."""
        return self.one_start and not self.imperfections.is_random

    @property
    def repeats(self) -> bool:
        """Whether a seed and the actions decide an episode."""
        return True

    @property
    def open_ended(self) -> bool:
        """Whether its time limit is only a guard against episodes that never end."""
        return False

    @property
    def masked(self) -> bool:
        """Whether only some of its actions are legal at each step."""
        return False

    @property
    def measured_space(self) -> Vector:
        """The observation space with each variable's usual range, which may take some play to find out."""
        return self.observation_space

    @property
    def why_no_model(self) -> str:
        """Why planners cannot be used on it, for a message."""
        return "nothing lists where each action leads"

    def notices(self) -> list[str]:
        """Warnings for somebody who trains on it."""
        return []

    @property
    def finite(self) -> bool:
        """Whether its states can be counted, so that a table can hold them all."""
        return isinstance(self.observation_space, States)

    @cached_property
    def model(self) -> Model | None:
        return self.rules(self.params)

    @property
    def gamma(self) -> float:
        """The discount at which a policy is compared with the best possible."""
        return 1.0 if self.discount is None else self.discount

    @cached_property
    def judged(self) -> "Task":
        """The same task in the physics that scores it, and that people fly."""
        return self.configured({"physics": self.judge()}) if self.judge() != self.physics_name else self

    @cached_property
    def quick(self) -> "Task":
        """The same task in the physics that agents train in by default."""
        return self.configured({"physics": type(self.params)().physics}) if self.judge() else self

    @cached_property
    def compiled(self) -> "Task":
        """The same task in compiled physics, if it has a choice."""
        return self if self.batched else self.configured({"physics": type(self.params)().physics})

    @property
    def physics_name(self) -> str:
        """The name of its physics, to be stored with a score. It is empty for a task with no choice of physics."""
        return str(self.params.physics) if self.judge() else ""

    @cached_property
    def unshaped(self) -> "Task":
        """The same task with its true reward."""
        defaults = {one.name: one.default for one in self.params.declared() if one.reward}
        return self.configured(defaults) if self.shaped else self

    @cached_property
    def shaped(self) -> bool:
        """Whether agents learn from a reward of the user's design."""
        return any(one.reward and getattr(self.params, one.name) != one.default for one in self.params.declared())

    def shaped_rewards(self, steps: Transitions) -> Array:
        """The rewards that agents learn from: the sum of the weighted parts."""
        return np.asarray(sum(self.reward_parts(self.params, steps).values()), np.float64)

    @property
    def levels(self) -> list[str]:
        """Its levels of play, the easiest first. A task that waits for each key has only "real"."""
        return [level for level in LEVELS if level in self.clocks or (level == GENTLE and self.gentle)]

    def level(self, wanted: str) -> str:
        """Of the levels that change only the clock, the one nearest to the level wanted. A tie goes to the easier."""
        place = LEVELS.index(wanted)
        return min((level for level in LEVELS if level in self.clocks), key=lambda one: abs(LEVELS.index(one) - place))

    def speed_at(self, level: str) -> float:
        """Simulated seconds for each real second, at a level of play."""
        return 1.0 if level == GENTLE and self.gentle else self.clocks[self.level(level)]

    def at_level(self, level: str) -> "Task":
        """The task as it is played at a level."""
        return self.configured(self.gentle) if level == GENTLE and self.gentle else self

    def running_score(self, score: float) -> str:
        """An episode's score so far, as a stage shows it."""
        if self.external:  # its rewards may be of any size
            return score_text(score)
        return score_text(round(score, 2)) if self.finite else fixed(score, self.score_decimals, _HUGE_SCORE)

    def physics(self, count: int) -> Physics:
        return self.build(self, count)

    @property
    def max_steps(self) -> int:
        return int(self.params.max_steps)

    @property
    def scored_exactly(self) -> bool:
        """Whether a policy's score is worked out from the model, with no episodes played."""
        return self.model is not None and self.model.exact

    @property
    def solved_score(self) -> float | None:
        """The mean return that solves it. None if it has no goal, or one that cannot be reached."""
        if self.model is None or not self.scored_exactly:
            return self.goal(self.params)
        return self.solved_line.score if self.model.solvable(self.max_steps) else None

    @property
    def solved_line(self) -> ExpectedReturn:
        """The return that solves a task with a model: nearly the best possible, or its own goal if that is lower."""
        assert self.model is not None
        line = self.model.solved_line(self.gamma, self.max_steps)
        goal = self.goal(self.params)
        return line if goal is None or goal > line.score else ExpectedReturn(goal, goal)

    @property
    def batched(self) -> bool:
        """Whether kernels move it, so that a step of many copies costs little more than a step of one."""
        return self.is_batched(self.params)


EXACT = "model"  # in place of a judge, for a score that was worked out and not played


def judged_by(judge: str) -> str:
    """The words that follow a score and say which physics gave it."""
    if judge == EXACT:
        return ", worked out exactly"
    return f", judged by {judge} physics" if judge else ""


def score_text(score: float, decimals: int = 0) -> str:
    """A score as text. A small one that is not whole gets two decimals, and one too small for those gets more."""
    if _ROUNDING_ERROR < abs(score) < 0.005:
        return significant(score, 2)
    if abs(score) < 10 and round(score, 2) % 1:
        decimals = 2
    return fixed(score, decimals, _HUGE_SCORE)

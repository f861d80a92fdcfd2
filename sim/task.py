"""What every task declares, and the physics interface behind it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .scene import Scene
from .settings import Settings


class Variable(NamedTuple):
    """One number of the observation. It mostly stays within `centre ± spread`."""

    name: str
    unit: str
    spread: float
    centre: float = 0.0


class Physics(ABC):
    """Several copies of one task. `reset` and `step` write their results into the four arrays."""

    def __init__(self, task: "Task", count: int) -> None:
        self.obs = np.zeros((count, len(task.variables)), np.float32)
        self.rewards = np.zeros(count, np.float64)
        self.terminated = np.zeros(count, np.bool_)
        self.truncated = np.zeros(count, np.bool_)  # only for a limit of the physics' own, not the task's max_steps

    @abstractmethod
    def reset(self, index: int, seed: int) -> None:
        """Start a new episode in one copy. The seed and the actions decide everything that follows."""

    @abstractmethod
    def step(self, actions: Array, active: Array) -> None:
        """Advance the copies that `active` marks by one step."""

    @abstractmethod
    def scene(self, index: int, action: int | None) -> Scene:
        """One copy as it looks now, `action` having just been taken."""

    def ending(self, index: int) -> tuple[bool | None, str]:
        """For a copy whose episode is over: whether it went well, if that is known, and why it ended."""
        return None, "The episode ended" if self.terminated[index] else "Time is up"


@dataclass(frozen=True)
class Task:
    """A task together with the values of its settings."""

    name: str
    title: str
    idea: str
    family: str  # "cart", "lander" or "other"; presets and pictures go by it
    params: Any  # a `Settings` with at least `max_steps`
    variables: tuple[Variable, ...]
    actions: tuple[str, ...]
    build: Callable[["Task", int], Physics]
    goal: Callable[[Any], float | None]  # the solved line, given the params
    idle_action: int  # what a player does with no key held; on a cart, one past the agent's actions
    step_seconds: float = 0.02
    clocks: Mapping[str, float] = field(default_factory=lambda: {"easy": 0.4, "normal": 0.7, "real": 1.0})
    deterministic: bool = False  # every seed gives the same episode

    def configured(self, values: Mapping[str, Any]) -> "Task":
        """The same task with its default settings overridden by `values`."""
        kind: type[Settings] = type(self.params)
        return replace(self, params=self.params.replace(**kind.parse(values).model_dump(exclude_unset=True)))

    def physics(self, count: int) -> Physics:
        return self.build(self, count)

    @property
    def max_steps(self) -> int:
        return int(self.params.max_steps)

    @property
    def solved_score(self) -> float | None:
        return self.goal(self.params)

    @property
    def batched(self) -> bool:
        """Whether a step of many copies costs little more than a step of one."""
        return getattr(self.params, "physics", None) == "equations"

"""What an agent can observe, and what it can do."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np

from .arrays import Array
from .number_text import fixed, signed, typeset

Action = int | tuple[float, ...]  # one action as an episode and a replay keep it


class Variable(NamedTuple):
    """One number of the observation. It mostly stays within `centre ± spread`."""

    name: str
    unit: str
    spread: float
    centre: float = 0.0
    contact: bool = False  # it is 1 while something touches the ground, and sensor noise leaves it exact

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


class Angle(NamedTuple):
    """An angle that is observed as its cosine and its sine, at these places."""

    name: str
    cos: int
    sin: int


@dataclass(frozen=True)
class Vector:
    """Observations that are a row of named numbers."""

    variables: tuple[Variable, ...]
    angles: tuple[Angle, ...] = ()

    @property
    def size(self) -> int:
        return len(self.variables)

    @property
    def axes(self) -> tuple[Variable, ...]:
        """What a map can vary: the variables, and then the angles."""
        return *self.variables, *(Variable(angle.name, "rad", math.pi) for angle in self.angles)

    def along(self, obs: Array, axis: int) -> Array:
        """Where observations lie on one of the `axes`."""
        if axis < self.size:
            return obs[..., axis]
        _, cos, sin = self.angles[axis - self.size]
        return np.asarray(np.arctan2(obs[..., sin], obs[..., cos]))

    def move(self, obs: Array, axis: int, to: Array) -> None:
        """Set where observations lie on one of the `axes`, in place."""
        if axis < self.size:
            obs[..., axis] = to
        else:
            _, cos, sin = self.angles[axis - self.size]
            obs[..., cos], obs[..., sin] = np.cos(to), np.sin(to)

    def as_gymnasium(self) -> gymnasium.Space[Any]:
        bound = np.full(self.size, np.finfo(np.float32).max)
        return gymnasium.spaces.Box(-bound, bound)


@dataclass(frozen=True)
class States(Vector):
    """Observations that can be counted: each variable is a whole number, from its `centre` up, of so many `sizes`."""

    sizes: tuple[int, ...] = ()

    @classmethod
    def numbered(cls, count: int) -> "States":
        return cls((Variable("state", "", 1),), sizes=(count,))

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    @cached_property
    def every(self) -> Array:
        """The observation of each state, in the order of their numbers."""
        return (np.indices(self.sizes).reshape(self.size, -1).T + [one.centre for one in self.variables]).astype("f4")

    def as_gymnasium(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.Discrete(self.count)


def state_numbers(scaled: Array, sizes: tuple[int, ...]) -> Array:
    """The number of each state in a batch of observations whose variables count from 0."""
    try:
        return np.asarray(np.ravel_multi_index(tuple(scaled.T.astype(np.int64)), sizes))
    except ValueError:
        raise ValueError(f"a state is {len(sizes)} whole numbers within the sizes {sizes}") from None


@dataclass(frozen=True)
class Discrete:
    """Actions numbered from 0, up to 256 of them."""

    continuous: ClassVar[bool] = False
    bounds: ClassVar[None] = None

    names: tuple[str, ...]
    idle: int  # what a player does with no key held; on a cart, one past the agent's actions
    first: int = 0  # the number that an outside environment gives to action 0
    combinations: Array | None = field(default=None, compare=False)  # or, for several choices in one, each action

    @property
    def size(self) -> int:
        """The number of actions, which is the number of outputs that a policy needs."""
        return len(self.names)

    def checked(self, action: Any) -> int:
        """The action, if a player may take it. Otherwise a `ValueError`, whose message completes "TASK ..."."""
        if type(action) is not int and not isinstance(action, np.integer):
            raise ValueError(f"takes a whole number as its action, not {repr(action)[:60]}")
        if not (0 <= action < len(self.names) or action == self.idle):
            raise ValueError(f"has no action {action}")
        return int(action)

    def name(self, action: Any) -> str:
        return self.names[action] if action < len(self.names) else "none"

    def zeros(self, *shape: int, compact: bool = False) -> Array:
        """An array for actions. A `compact` one is for storage, and `batch` makes it usable again."""
        return np.zeros(shape, np.uint8 if compact else np.int64)

    def batch(self, actions: Any) -> Array:
        """One action for each world, as physics takes them."""
        return np.ascontiguousarray(actions, np.int64)

    def listed(self, actions: Array) -> list[Action]:
        return list(actions.tolist())

    def holds(self, actions: Array) -> bool:
        """Whether an agent may take all these actions."""
        return bool(actions.max(initial=0) < self.size)

    def as_gymnasium(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.Discrete(self.size)


class ActionDimension(NamedTuple):
    """One number of a continuous action."""

    name: str
    unit: str
    low: float
    high: float

    def at(self, share: Any) -> Any:
        """Its value at a share of its range, which runs from -1 to 1."""
        return (self.high + self.low) / 2 + (self.high - self.low) / 2 * share

    def figure(self, value: float) -> str:
        """A value as text, with its sign and its unit."""
        number = typeset(signed(fixed(value, 2)))
        return f"{number} {self.unit}".strip()


def denormalised(shares: Array, bounds: Array) -> Array:
    """Normalised actions, from -1 to 1, as actions between `bounds[0]` and `bounds[1]`."""
    low, high = bounds.reshape(2, -1)
    return np.asarray(((high + low) / 2 + (high - low) / 2 * shares).clip(low, high), np.float32)


def normalised(actions: Array, bounds: Array) -> Array:
    """Actions as numbers from -1 to 1: the reverse of `denormalised`."""
    low, high = bounds.reshape(2, -1)
    return np.asarray((2 * actions - high - low) / np.where(high > low, high - low, 1), np.float32)


@dataclass(frozen=True)
class Continuous:
    """Actions that are a row of bounded numbers, in the task's own units. Learners use normalised ones."""

    continuous: ClassVar[bool] = True
    first: ClassVar[int] = 0
    combinations: ClassVar[None] = None

    dimensions: tuple[ActionDimension, ...]
    idle: tuple[float, ...]
    shape: tuple[int, ...] = (-1,)  # in which the environment takes them

    @property
    def size(self) -> int:
        return len(self.dimensions)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dimension.name for dimension in self.dimensions)

    @cached_property
    def bounds(self) -> Array:
        """The lowest action and the highest."""
        lows = [dimension.low for dimension in self.dimensions]
        highs = [dimension.high for dimension in self.dimensions]
        return np.array([lows, highs], np.float32).reshape(2, *self.shape)

    def checked(self, action: Any) -> tuple[float, ...]:
        """The action, if a player may take it. Otherwise a `ValueError`, whose message completes "TASK ..."."""
        values = action.ravel().tolist() if isinstance(action, np.ndarray) else action
        if not (
            isinstance(values, list | tuple)
            and len(values) == self.size
            and all(isinstance(value, float | np.floating) or type(value) is int for value in values)
        ):
            count = "1 number" if self.size == 1 else f"{self.size} numbers"
            raise ValueError(f"takes a list of {count} as its action, not {repr(action)[:60]}")
        for value, (name, _, low, high) in zip(values, self.dimensions, strict=True):
            if not low - 1e-6 * abs(low) <= value <= high + 1e-6 * abs(high):  # a bound may have been rounded
                raise ValueError(f"takes its {name} from {low:g} to {high:g}, not {str(value)[:30]}")
        return tuple(
            float(min(max(value, one.low), one.high)) for value, one in zip(values, self.dimensions, strict=True)
        )

    def name(self, action: Any) -> str:
        figures = [dimension.figure(value) for dimension, value in zip(self.dimensions[:2], action, strict=False)]
        if self.size > 2:
            figures.append("…")
        return ", ".join(figures)

    def zeros(self, *shape: int, compact: bool = False) -> Array:
        return np.zeros((*shape, self.size), np.float32)

    def batch(self, actions: Any) -> Array:
        return np.ascontiguousarray(actions, np.float32).reshape(-1, self.size)

    def listed(self, actions: Array) -> list[Action]:
        return list(map(tuple, actions.tolist()))

    def holds(self, actions: Array) -> bool:
        """Whether all these actions are within bounds. A zero passes, as it stands for a step not yet taken."""
        low, high = self.bounds.reshape(2, -1)
        return bool(np.all((actions >= low) & (actions <= high) | (actions == 0)))

    def as_gymnasium(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.Box(*self.bounds)


ActionSpace = Discrete | Continuous

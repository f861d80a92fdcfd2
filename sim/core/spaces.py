"""What an agent can observe, and what it can do."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from .arrays import Array


class Variable(NamedTuple):
    """One number of the observation. It mostly stays within `centre ± spread`."""

    name: str
    unit: str
    spread: float
    centre: float = 0.0

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


@dataclass(frozen=True)
class Vector:
    """Observations that are a row of named numbers."""

    variables: tuple[Variable, ...]

    @property
    def size(self) -> int:
        return len(self.variables)

    def as_gymnasium(self) -> gymnasium.Space[Any]:
        bound = np.full(self.size, np.finfo(np.float32).max)
        return gymnasium.spaces.Box(-bound, bound)


@dataclass(frozen=True)
class Discrete:
    """Actions numbered from 0, up to 256 of them."""

    names: tuple[str, ...]
    idle: int  # what a player does with no key held; on a cart, one past the agent's actions

    @property
    def size(self) -> int:
        """The outputs that a policy needs."""
        return len(self.names)

    def __contains__(self, action: int) -> bool:
        """Whether a player may take it."""
        return 0 <= action < len(self.names) or action == self.idle

    def name(self, action: int) -> str:
        return self.names[action] if action < len(self.names) else "none"

    def zeros(self, *shape: int, compact: bool = False) -> Array:
        """Room for that many actions. A `compact` array is for keeping, and `batch` makes it usable again."""
        return np.zeros(shape, np.uint8 if compact else np.int64)

    def batch(self, actions: Any) -> Array:
        """One action for each world, as physics takes them."""
        return np.ascontiguousarray(actions, np.int64)

    def as_gymnasium(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.Discrete(self.size)

"""What a task gives to an agent that plans through its simulator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .arrays import Array


@dataclass(frozen=True)
class Planning:
    """How a planner finds its state, and how its futures are drawn. `physics` is a `CompiledPhysics` of the task.

    place(physics, state, obs) writes what an observation shows into the state that the planner had predicted.
    trace(physics, states, ahead) gives the point that stands for each state, as rows of x and y. `ahead` says how far
    into its future each state lies, from 0 to 1.
    """

    place: Callable[[Any, Array, Array], None]
    trace: Callable[[Any, Array, Array], Array]
    whole_state: bool = True  # an observation shows all that matters, so there is nothing to keep track of
    unforeseen: Mapping[str, Any] = field(default_factory=dict)  # the settings that switch off what only a seed decides

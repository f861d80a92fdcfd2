"""What there is to see and hear at one instant, as plain numbers. Metres and radians; y points up."""

import math
from typing import Literal, NamedTuple, Self

Point = tuple[float, float]


def between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share


class Pose(NamedTuple):
    """A body's origin, and its angle counted anticlockwise."""

    x: float
    y: float
    angle: float

    def place(self, x: float, y: float) -> Point:
        """A point of the body, in the world."""
        s, c = math.sin(self.angle), math.cos(self.angle)
        return self.x + c * x - s * y, self.y + s * x + c * y

    def towards(self, other: "Pose", share: float) -> "Pose":
        return Pose(*(between(start, end, share) for start, end in zip(self, other, strict=True)))


class Mark(NamedTuple):
    """An observed number, drawn in the world.

    A "distance" or a "speed" runs from `start` to `end`. An "angle" or a "spin" turns about `start`, by `turn` radians
    anticlockwise, from `end`. A "contact" is the point `start`.
    """

    variable: int
    kind: Literal["distance", "speed", "angle", "spin", "contact"]
    start: Point
    end: Point
    turn: float = 0.0


class Scene:
    """Each kind of task derives a frozen dataclass from this. Its art is found by that type."""

    def blended(self, before: Self, share: float) -> Self:
        """The scene `share` of the way from the step before to this one, so that a slowed clock moves smoothly."""
        return self

    @property
    def craft(self) -> Point | None:
        """Where the thing that is flown is, for words that belong beside it."""
        return None

    @property
    def steady_sound(self) -> str | None:
        """The name of a sound that loops for as long as scenes give it."""
        return None

    def sounds_since(self, before: Self) -> list[str]:
        """The names of sounds to play once."""
        return []

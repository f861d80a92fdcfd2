"""What there is to see and hear at one instant, as plain numbers. Metres and radians; y points up."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from .arrays import Array

Point = tuple[float, float]


def between(start: float, end: float, share: float) -> float:
    """The value `share` of the way from `start` to `end`."""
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

    def displaced(self, start: "Pose", end: "Pose") -> "Pose":
        """This pose, moved and turned by the difference between two others."""
        return Pose(self.x + end.x - start.x, self.y + end.y - start.y, self.angle + end.angle - start.angle)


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


@dataclass(frozen=True, eq=False)
class Notes:
    """What is known of each of a task's countable states, to be written on its scene. NaN is "nothing to say"."""

    layer: Literal["values", "q", "visits", "novelty", "error"]
    numbers: Array  # for each state; for "q", for each state and action
    best: Array  # for each state, which actions are greedy
    tries: Array | None = None  # and how often training took each
    focus: int | None = None  # the state being backed up
    reads: tuple[int, ...] = ()  # and those that it reads


class Scene:
    """What a task looks like at one instant.

    Each kind of task derives a frozen dataclass from this. Its art is found by that type.
    """

    def blended(self, before: Self, share: float) -> Self:
        """The scene `share` of the way from the step before to this one, so that a slowed clock moves smoothly."""
        return self

    def displaced(self, exact: Self, sensed: Self) -> Self:
        """This scene with its body moved by the error of the sensors, which is from `exact` to `sensed`."""
        return self

    @property
    def shoved_at(self) -> Point | None:
        """Where the random shoves of `pushes` strike."""
        return None

    def with_notes(self, notes: Notes | None) -> Self:
        return self

    def key_at(self, x: float, y: float) -> str | None:
        """The key that a player's click on this point stands for."""
        return None

    @property
    def craft(self) -> Point | None:
        """Where the thing that is flown is, for words that belong beside it."""
        return None

    @property
    def outline(self) -> list[list[Point]]:
        """Lines that trace the thing that is flown. A rival's are drawn over the player, so that it is never hidden."""
        return []

    @property
    def action_points(self) -> list[Point]:
        """Where each number of the action acts, for a task whose keys are written there."""
        return []

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        """The names of the sounds that loop for as long as scenes give them."""
        return ()

    def sounds_since(self, before: Self) -> list[str]:
        """The names of sounds to play once."""
        return []

    @property
    def in_danger(self) -> bool:
        """Whether the episode is close to failing. A player hears a warning when this turns true."""
        return False

    @property
    def failure_sound(self) -> str:
        """The name of the sound of an episode that fails in this scene."""
        return "failure"


def motor_sounds(power: float) -> tuple[str, ...]:
    """The sound of a motor at a share of its full power, in either direction."""
    if abs(power) < 0.1:
        return ()
    return ("motor",) if abs(power) > 0.6 else ("soft motor",)


def swings_past_bottom(before: float, after: float) -> bool:
    """Whether a rod has swept quickly through hanging straight down. Its two angles are from upright."""
    turns_before, turns_after = (math.floor(angle / math.tau - 0.5) for angle in (before, after))
    return turns_before != turns_after and abs(after - before) > 0.03

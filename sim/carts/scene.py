"""A cart and its poles at one instant."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from upright.sim.core.scene import Mark, Point, Pose, Scene, between, motor_sounds, swings_past_bottom

_DANGER = 0.7  # the share of the failing angle, or of the track, past which a player is warned


class Crate(NamedTuple):
    """A square crate in the sandbox."""

    pose: Pose
    side: float


@dataclass(frozen=True)
class CartScene(Scene):
    """A cart whose hinge is at (x, 0). Rod angles are absolute, from vertical, positive towards +x."""

    x: float
    angles: tuple[float, ...]
    lengths: tuple[float, ...]
    jointed: bool  # the second rod is hinged on the first one's tip
    track: float  # it ends at ±track
    fail_angle: float | None  # None where the poles swing freely
    push: float = 0  # from -1 to +1
    crates: tuple[Crate, ...] = ()
    knocks: int = 0  # how often a crate has hit something so far

    @property
    def rods(self) -> list[tuple[Point, Point]]:
        """Each rod's hinge and tip."""
        found, hinge = [], (self.x, 0.0)
        for angle, length in zip(self.angles, self.lengths, strict=True):
            tip = hinge[0] + length * math.sin(angle), hinge[1] + length * math.cos(angle)
            found.append((hinge, tip))
            hinge = tip if self.jointed else hinge
        return found

    @property
    def craft(self) -> Point:
        return self.x + 0.36, 0.2

    def marks(self, state: Sequence[float], variables: Sequence[int]) -> list[Mark]:
        """The observed numbers, as drawn on the cart.

        `variables` says where each number of the state is observed. An arrow is a quarter of a second's travel.
        """
        x, below = self.x, -RAIL_DEPTH - 0.2
        marks = [Mark(0, "distance", (0, below), (x, below)), Mark(1, "speed", (x, -0.11), (x + state[1] / 4, -0.11))]
        for index, ((hinge, tip), angle, length) in enumerate(zip(self.rods, self.angles, self.lengths, strict=True)):
            above = hinge[0], hinge[1] + 0.62 * max(length, 0.4)
            marks.append(Mark(2 + 2 * index, "angle", hinge, above, -math.remainder(angle, math.tau)))
            marks.append(Mark(3 + 2 * index, "spin", hinge, tip, -state[3 + 2 * index] / 4))
        return [mark._replace(variable=variables[mark.variable]) for mark in marks]

    def blended(self, before: Self, share: float) -> Self:
        angles = tuple(between(*pair, share) for pair in zip(before.angles, self.angles, strict=True))
        return replace(self, x=between(before.x, self.x, share), angles=angles)

    def displaced(self, exact: Self, sensed: Self) -> Self:
        errors = (seen - true for seen, true in zip(sensed.angles, exact.angles, strict=True))
        angles = tuple(angle + error for angle, error in zip(self.angles, errors, strict=True))
        return replace(self, x=self.x + sensed.x - exact.x, angles=angles)

    @property
    def shoved_at(self) -> Point:
        _, tip = self.rods[-1 if self.jointed else 0]
        return tip

    @property
    def outline(self) -> list[list[Point]]:
        left, right = self.x - CART_SIZE[0] / 2, self.x + CART_SIZE[0] / 2
        bottom = -CART_SIZE[1]
        body = [(left, 0.0), (right, 0.0), (right, bottom), (left, bottom), (left, 0.0)]
        # Only each rod's outer half, since a whole one would hide a short pole that stands in front of it.
        halves = [[((hinge[0] + tip[0]) / 2, (hinge[1] + tip[1]) / 2), tip] for hinge, tip in self.rods]
        return [body, *halves]

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        return motor_sounds(self.push)

    def sounds_since(self, before: Self) -> list[str]:
        happened = {
            "knock": self.knocks > before.knocks,
            "bump": abs(self.x) > self.track >= abs(before.x),
            "swish": swings_past_bottom(before.angles[0], self.angles[0]),
        }
        return [name for name, has_happened in happened.items() if has_happened]

    @property
    def in_danger(self) -> bool:
        if self.fail_angle is None:
            return False
        return max(map(abs, self.angles)) > _DANGER * self.fail_angle or abs(self.x) > _DANGER * self.track

    @property
    def failure_sound(self) -> str:
        return "clatter"


CART_SIZE = (0.56, 0.22)  # the body, whose top face carries the hinge
RAIL_DEPTH = 0.34  # from the hinge down to the rail's surface

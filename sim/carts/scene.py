"""A cart and its poles at one instant."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from upright.sim.core.scene import Point, Pose, Scene, between


class Crate(NamedTuple):
    pose: Pose
    side: float


@dataclass(frozen=True)
class CartScene(Scene):
    """A cart whose hinge is at (x, 0). Rod angles are absolute, from vertical, positive towards +x."""

    x: float
    angles: tuple[float, ...]
    lengths: tuple[float, ...]
    jointed: bool  # the second rod is hinged on the first one's tip
    track: float  # the episode ends past ±track
    fail_angle: float
    push: int = 0  # -1, 0 or +1
    crates: tuple[Crate, ...] = ()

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

    def blended(self, before: Self, share: float) -> Self:
        angles = tuple(between(*pair, share) for pair in zip(before.angles, self.angles, strict=True))
        return replace(self, x=between(before.x, self.x, share), angles=angles)


CART_SIZE = (0.56, 0.22)  # the body, whose top face carries the hinge
RAIL_DEPTH = 0.34  # from the hinge down to the rail's surface

"""A cart and its poles at one instant."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from upright.sim.core.scene import Pose, Scene, between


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

    def blended(self, before: Self, share: float) -> Self:
        angles = tuple(between(*pair, share) for pair in zip(before.angles, self.angles, strict=True))
        return replace(self, x=between(before.x, self.x, share), angles=angles)


CART_SIZE = (0.56, 0.22)  # the body, whose top face carries the hinge
RAIL_DEPTH = 0.34  # from the hinge down to the rail's surface

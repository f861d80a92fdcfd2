"""The lander and its moon at one instant."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from upright.sim.core.scene import Point, Pose, Scene

from .engines import OFF, Engines


class Piece(NamedTuple):
    """A fragment of a broken lander: an outline in the frame of `pose`."""

    pose: Pose
    outline: tuple[Point, ...]
    part: str  # "hull" or "leg"


@dataclass(frozen=True)
class LanderScene(Scene):
    """A world 20 m wide and 13.33 m high. `pieces` replaces the hull and legs once the lander has broken up."""

    ground: tuple[Point, ...]
    pad: tuple[float, float, float]  # left, right, height of the surface
    hull: Pose
    legs: tuple[Pose, ...]
    contacts: tuple[bool, ...]
    engines: Engines = OFF
    wind: float = 0.0  # the sideways force now, in newtons
    pieces: tuple[Piece, ...] = ()

    def blended(self, before: Self, share: float) -> Self:
        legs = tuple(old.towards(new, share) for old, new in zip(before.legs, self.legs, strict=True))
        return replace(self, hull=before.hull.towards(self.hull, share), legs=legs)

    @property
    def craft(self) -> Point:
        return self.hull.x + 1.3, self.hull.y + 0.3

    @property
    def steady_sound(self) -> str | None:
        return "rumble" if self.engines[0] else "hiss" if self.engines[1] else None

    def sounds_since(self, before: Self) -> list[str]:
        return ["touchdown"] if sum(self.contacts) > sum(before.contacts) else []


LANDER_WORLD = (20.0, 40 / 3)
HULL_OUTLINE: tuple[Point, ...] = tuple(
    (x / 30, y / 30) for x, y in [(-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17)]
)
LEG_OUTLINE: tuple[Point, ...] = tuple((x / 30, y / 30) for x, y in [(-2, 8), (-2, -8), (2, -8), (2, 8)])
SPLAY = 0.4  # the angle of a leg at rest

"""The lander and its moon at one instant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from upright.sim.core.scene import Point, Pose, Scene

from .engines import OFF, Engines

_AUDIBLE_WIND = 5.0  # newtons


class Piece(NamedTuple):
    """A fragment of a broken lander: an outline in the frame of `pose`."""

    pose: Pose
    outline: tuple[Point, ...]
    part: str  # "hull" or "leg"


@dataclass(frozen=True)
class LanderScene(Scene):
    """The lander and the ground at one instant.

    A world 20 m wide and 13.33 m high. `pieces` replaces the hull and legs once the lander has broken up.
    """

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

    def displaced(self, exact: Self, sensed: Self) -> Self:
        hull = self.hull.displaced(exact.hull, sensed.hull)
        return replace(self, hull=hull, legs=legs_of(hull))

    @property
    def shoved_at(self) -> Point:
        return self.hull.x, self.hull.y

    @property
    def craft(self) -> Point:
        return self.hull.x + 1.3, self.hull.y + 0.3

    @property
    def outline(self) -> list[list[Point]]:
        return [[self.hull.place(*corner) for corner in (*HULL_OUTLINE, HULL_OUTLINE[0])]]

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        main, side = self.engines
        sounding = {"rumble": main != 0, "hiss": side != 0, "wind": abs(self.wind) > _AUDIBLE_WIND}
        return tuple(name for name, is_sounding in sounding.items() if is_sounding)

    @property
    def failure_sound(self) -> str:
        has_flown_away = not 0 < self.hull.x < LANDER_WORLD[0]
        return "failure" if has_flown_away else "crash"

    def sounds_since(self, before: Self) -> list[str]:
        return ["touchdown"] if sum(self.contacts) > sum(before.contacts) else []


LANDER_WORLD = (20.0, 40 / 3)
_GROUND_XS = tuple(2.0 * index for index in range(11))
HULL_OUTLINE: tuple[Point, ...] = tuple(
    (x / 30, y / 30) for x, y in [(-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17)]
)
LEG_OUTLINE: tuple[Point, ...] = tuple((x / 30, y / 30) for x, y in [(-2, 8), (-2, -8), (2, -8), (2, 8)])
LEG_CENTRE = (2 / 3, -0.6)  # of the right leg, from its hinge at the hull's origin
SPLAY = 0.35  # the angle of a leg at rest
PAD = (8.0, 12.0, 10 / 3)  # its left, its right, and its height before the ground is smoothed


def legs_of(hull: Pose, right: float = SPLAY, left: float = SPLAY) -> tuple[Pose, ...]:
    """The right and left legs, splayed by these angles."""
    hinges = [(side, Pose(hull.x, hull.y, hull.angle + side * splay)) for side, splay in ((1, right), (-1, left))]
    return tuple(Pose(*hinge.place(side * LEG_CENTRE[0], LEG_CENTRE[1]), hinge.angle) for side, hinge in hinges)


def ground_of(heights: Sequence[float]) -> tuple[tuple[Point, ...], tuple[float, float, float]]:
    """A scene's ground and pad, from eleven heights."""
    return tuple(zip(_GROUND_XS, heights, strict=True)), (*PAD[:2], heights[5])

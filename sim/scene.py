"""What there is to see at one instant, as plain numbers. Metres and radians; y points up."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from .arrays import Array

Point = tuple[float, float]


class Pose(NamedTuple):
    """A body's origin, and its angle counted anticlockwise."""

    x: float
    y: float
    angle: float


class Crate(NamedTuple):
    pose: Pose
    side: float


class Piece(NamedTuple):
    """A fragment of a broken lander: an outline in the frame of `pose`."""

    pose: Pose
    outline: tuple[Point, ...]
    part: str  # "hull" or "leg"


@dataclass(frozen=True)
class CartScene:
    """A cart whose hinge is at (x, 0). Rod angles are absolute, from vertical, positive towards +x."""

    x: float
    angles: tuple[float, ...]
    lengths: tuple[float, ...]
    jointed: bool  # the second rod is hinged on the first one's tip
    track: float  # the episode ends past ±track
    fail_angle: float
    push: int = 0  # -1, 0 or +1
    crates: tuple[Crate, ...] = ()


@dataclass(frozen=True)
class LanderScene:
    """A world 20 m wide and 13.33 m high. `pieces` replaces the hull and legs once the lander has broken up."""

    ground: tuple[Point, ...]
    pad: tuple[float, float, float]  # left, right, height of the surface
    hull: Pose
    legs: tuple[Pose, ...]
    contacts: tuple[bool, ...]
    action: int = 0  # 0 nothing, 1 turn left, 2 main engine, 3 turn right
    wind: float = 0.0  # the sideways force now, in newtons
    pieces: tuple[Piece, ...] = ()


@dataclass(frozen=True)
class FrameScene:
    """A picture that a Gymnasium environment drew of itself: height x width x RGB, or None until one arrives."""

    pixels: Array | None


Scene = CartScene | LanderScene | FrameScene

CART_SIZE = (0.56, 0.22)  # the body, whose top face carries the hinge
RAIL_DEPTH = 0.34  # from the hinge down to the rail's surface
LANDER_WORLD = (20.0, 40 / 3)
HULL_OUTLINE: tuple[Point, ...] = tuple(
    (x / 30, y / 30) for x, y in [(-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17)]
)
LEG_OUTLINE: tuple[Point, ...] = tuple((x / 30, y / 30) for x, y in [(-2, 8), (-2, -8), (2, -8), (2, 8)])


def blend(before: Scene, after: Scene, share: float) -> Scene:
    """The scene `share` of the way between two steps, so that a slowed clock still moves smoothly."""

    def mix(a: float, b: float) -> float:
        return a + (b - a) * share

    def mix_pose(a: Pose, b: Pose) -> Pose:
        return Pose(*map(mix, a, b))

    if isinstance(before, CartScene) and isinstance(after, CartScene):
        return replace(after, x=mix(before.x, after.x), angles=tuple(map(mix, before.angles, after.angles)))
    if isinstance(before, LanderScene) and isinstance(after, LanderScene):
        return replace(
            after, hull=mix_pose(before.hull, after.hull), legs=tuple(map(mix_pose, before.legs, after.legs))
        )
    return after

"""What happens after a failure, in pymunk. It is only for show: nothing here is scored or learned from."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Protocol, cast

import pymunk
from pymunk import Vec2d

from .cart_pymunk import PymunkCart
from .cart_rig import Rig
from .episode import Episode
from .scene import CART_SIZE, HULL_OUTLINE, LEG_OUTLINE, RAIL_DEPTH, CartScene, LanderScene, Piece, Point, Pose, Scene

if TYPE_CHECKING:
    from .cart_physics import Carts
    from .lander_physics import Lander, Landers

BUMPER_TRAVEL = 0.1  # how far past the track's end the cart can press its bumper
ROD_RADIUS = 0.021
_TICK = 0.002
_MAX_SECONDS = 5.0  # of one call to `step`

# The rig's own parts pass through each other, and poles swing in front of the rail. Crates hit everything.
_CART, _ROD, _RAIL, _STOP, _CRATE = 1, 2, 4, 8, 16
CRATE_FILTER = pymunk.ShapeFilter(categories=_CRATE)


class Wreck(Protocol):
    def step(self, seconds: float) -> None: ...

    def scene(self) -> Scene: ...


def aftermath(episode: Episode) -> Wreck | None:
    """The wreck of an episode that failed: a dropped pole, a cart off the track or a crash. Otherwise None."""
    if not episode.done or not episode.physics.terminated[0] or episode.ending()[0]:
        return None
    scene = episode.scene()
    if isinstance(scene, CartScene):
        return CartWreck(episode.task.params, cast("Carts", episode.physics).states[0].tolist())
    if isinstance(scene, LanderScene):
        lander = cast("Landers", episode.physics).landers[0]
        return LanderWreck(scene, lander, episode.seed)
    return None


def pose_of(body: pymunk.Body) -> Pose:
    return Pose(body.position.x, body.position.y, body.angle)


class SolidCart(PymunkCart):
    """The rig with shapes, on a rail between two end stops."""

    def __init__(self, rig: Rig, state: Sequence[float]) -> None:
        limit = rig.track + BUMPER_TRAVEL
        super().__init__(rig, [min(max(state[0], -limit), limit), *state[1:]])
        self.rig = rig
        self.space.collision_slop = 0.002
        half, fixed = CART_SIZE[0] / 2, self.space.static_body
        self._solid(_box(self.cart, -half, 0.02 - RAIL_DEPTH, half, 0), _CART, _STOP | _CRATE, 0.7)
        for rod, (length, _) in zip(self.rods, rig.rods, strict=True):
            self._solid(pymunk.Segment(rod, (0, -length / 2), (0, length / 2), ROD_RADIUS), _ROD, _CRATE, 0.3)
        end = limit + half
        self._solid(_box(fixed, -end - 0.15, -RAIL_DEPTH - 0.13, end + 0.15, -RAIL_DEPTH), _RAIL, _CRATE, 0.3)
        for side in (-1, 1):
            self._solid(_box(fixed, side * end, -RAIL_DEPTH, side * (end + 0.15), -0.02), _STOP, _CART | _CRATE, 0.7)

    def _solid(self, shape: pymunk.Shape, category: int, hits: int, elasticity: float) -> None:
        shape.filter = pymunk.ShapeFilter(categories=category, mask=hits)
        shape.elasticity, shape.friction = elasticity, 0.0 if category == _STOP else 0.5
        self.space.add(shape)

    def coast(self, seconds: float) -> None:
        """Lose some speed to the air and the bearings, so that a fallen rig comes to rest."""
        self.cart.velocity *= 0.6**seconds
        for rod in self.rods:
            rod.velocity *= 0.45**seconds
            rod.angular_velocity *= 0.45**seconds


def _box(body: pymunk.Body, left: float, bottom: float, right: float, top: float) -> pymunk.Poly:
    return pymunk.Poly(body, [(left, bottom), (right, bottom), (right, top), (left, top)])


class _Clocked:
    """Runs fixed ticks, so that a wreck goes the same way at any frame rate."""

    _owed = 0.0

    def step(self, seconds: float) -> None:
        ticks, self._owed = divmod(self._owed + min(max(seconds, 0.0), _MAX_SECONDS), _TICK)
        for _ in range(int(ticks)):
            self._tick()

    def _tick(self) -> None:
        raise NotImplementedError


class CartWreck(_Clocked):
    """The poles topple and swing, and the cart rolls on."""

    def __init__(self, rig: Rig, state: Sequence[float]) -> None:
        self._cart = SolidCart(rig, state)

    def _tick(self) -> None:
        self._cart.coast(_TICK)
        self._cart.space.step(_TICK)

    def scene(self) -> CartScene:
        return self._cart.rig.scene(self._cart.state)


class LanderWreck(_Clocked):
    """A lander that hit the ground breaks up. One that flew out of range falls in one piece until it does."""

    def __init__(self, scene: LanderScene, lander: "Lander", seed: int) -> None:
        self._scene = replace(scene, action=0, wind=0.0, contacts=(False,) * len(scene.legs))
        self._random = random.Random(seed)
        self.space = pymunk.Space()
        self.space.gravity = (0, lander.world.gravity[1])
        self.space.damping, self.space.collision_slop = 0.85, 0.01
        (x0, y0), (x1, y1) = scene.ground[0], scene.ground[-1]
        for (ax, ay), (bx, by) in pairwise([(x0 - 200, y0), *scene.ground, (x1 + 200, y1)]):
            slab = pymunk.Poly(self.space.static_body, [(ax, ay), (bx, by), (bx, -20), (ax, -20)])
            slab.friction, slab.elasticity = 0.9, 0.6
            self.space.add(slab)
        self._parts: list[tuple[pymunk.Body, tuple[Point, ...], str]] = []
        self._whole: pymunk.Shape | None = None
        velocity, spin = Vec2d(*lander.lander.linearVelocity), float(lander.lander.angularVelocity)
        if lander.game_over:
            self._break_up(velocity, spin)
        else:
            self._whole = self._add(scene.hull, HULL_OUTLINE, velocity, spin)
            self._whole.sensor = True

    def _add(self, pose: Pose, outline: tuple[Point, ...], velocity: Vec2d, spin: float) -> pymunk.Shape:
        body = pymunk.Body()
        shape = pymunk.Poly(body, outline)
        shape.density, shape.friction, shape.elasticity = 5.0, 0.8, 0.5
        shape.filter = pymunk.ShapeFilter(group=1)  # the pieces start out touching
        self.space.add(body, shape)
        body.angle = pose.angle
        body.position = pose[:2]
        body.velocity, body.angular_velocity = velocity, spin
        return shape

    def _break_up(self, velocity: Vec2d, spin: float) -> None:
        """Crack the hull from a point near its middle to the middle of each side, and throw the parts outwards."""
        draw, hull = self._random.uniform, self._scene.hull
        centre = draw(-0.15, 0.15), draw(0.0, 0.2)
        corners = [Vec2d(*corner) for corner in HULL_OUTLINE]
        cracks = [a.interpolate_to(b, draw(0.3, 0.7)) for a, b in pairwise([*corners, corners[0]])]
        parts = [
            (hull, (centre, (*cracks[index - 1],), (*corner,), (*cracks[index],)), "hull")
            for index, corner in enumerate(corners)
        ]
        for pose, outline, part in [*parts, *((leg, LEG_OUTLINE, "leg") for leg in self._scene.legs)]:
            body = cast(pymunk.Body, self._add(pose, outline, velocity, spin + draw(-7, 7)).body)
            outwards = body.local_to_world(body.center_of_gravity) - hull[:2]
            body.velocity += outwards.perpendicular() * spin + outwards.normalized() * draw(1, 3) + (0, draw(1.5, 4.5))
            self._parts.append((body, outline, part))

    def _tick(self) -> None:
        self.space.step(_TICK)
        if self._whole is None:
            return
        body = cast(pymunk.Body, self._whole.body)
        old, new = self._scene.hull, pose_of(body)
        turn = new.angle - old.angle
        legs = tuple(
            Pose(*(Vec2d(leg.x - old.x, leg.y - old.y).rotated(turn) + new[:2]), leg.angle + turn)
            for leg in self._scene.legs
        )
        self._scene = replace(self._scene, hull=new, legs=legs)
        if self.space.shape_query(self._whole):
            self.space.remove(body, self._whole)
            self._whole = None
            self._break_up(body.velocity, body.angular_velocity)

    def scene(self) -> LanderScene:
        pieces = tuple(Piece(pose_of(body), outline, part) for body, outline, part in self._parts)
        return replace(self._scene, pieces=pieces)

"""A rig's face. Its eyes look where it is going, blink, widen in a drop and are crossed out after a fall."""

import math
from collections.abc import Callable
from typing import NamedTuple

from upright.app.palette import mix
from upright.app.render.drawing.shapes import WHITE, Sketch
from upright.sim.core.scene import Point, Pose, between
from upright.sim.rigs.design import Part
from upright.sim.rigs.scene import RigScene

from .anatomy import Anatomy
from .colours import INK
from .shading import shaded_capsule

_BLINK_EVERY = 3.3  # seconds
_BLINK_SECONDS = 0.13
_TURN_SECONDS = 0.15
_LEAST_RADIUS = 0.07  # as a share of the rig's size. A thinner part gets eyes that stand out from it


class Expression(NamedTuple):
    """How a face looks at one moment."""

    gaze: Point = (0.6, 0.0)  # in the world, and no longer than 1
    seconds: float = 0.0
    alarmed: bool = False

    def after(self, scene: RigScene, dt: float) -> "Expression":
        """The expression `dt` seconds later. Without time passing, it is the one that suits the scene at once."""
        design = scene.design
        vx, vy = (3 * speed / design.usual_speed for speed in scene.velocity)
        wanted = vx + (0.4 if design.goal == "run" else 0.0), vy / 2
        if design.goal == "swing-up" and design.swinging:
            tip = scene.ends(design.swinging[-1])[1]
            wanted = 3 * (tip[0] - scene.poses[0].x) / design.size, 3 * (tip[1] - scene.poses[0].y) / design.size
        length = max(math.hypot(*wanted), 1.0)
        share = 1 - math.exp(-dt / _TURN_SECONDS) if self.seconds else 1.0
        x, y = (between(old, new / length, share) for old, new in zip(self.gaze, wanted, strict=True))
        is_tipping = design.is_free and not design.is_round(0) and math.cos(scene.poses[0].angle) < 0.45
        is_dropping = scene.velocity[1] < -0.8 * design.usual_speed
        return Expression((x, y), self.seconds + dt, scene.held or is_tipping or is_dropping)


def face_place(part: Part, anatomy: Anatomy) -> tuple[Point, float]:
    """Where a face is, from the part's start at rest, and its radius. It is near the part's top or its front."""
    (x0, y0), (x1, y1) = part.ends
    design = anatomy.design
    is_upright = abs(y1 - y0) > abs(x1 - x0)
    from_front = 0.0
    if anatomy.hangs:
        from_front = 0.55
    elif design.goal == "land":
        from_front = 0.2 if is_upright else 0.5
    elif any(anatomy.is_wheel(place) for place in range(len(design.parts))) and not is_upright:
        from_front = 0.35  # clear of the front wheel
    ends_in_front = y1 > y0 if is_upright else x1 > x0
    share = 1 - from_front if ends_in_front else from_front
    least = _LEAST_RADIUS * anatomy.size if design.is_free or anatomy.hangs else 0.0
    return (share * (x1 - x0), share * (y1 - y0)), max(part.radius, least)


def paint_face(sketch: Sketch, scene: RigScene, anatomy: Anatomy, expression: Expression, skin: str) -> None:
    if anatomy.head is None:
        return
    part = scene.design.parts[anatomy.head]
    pose = scene.poses[anatomy.head]
    offset, radius = face_place(part, anatomy)
    centre = Pose(*pose.place(*offset), pose.angle)
    gaze = Pose(0, 0, -pose.angle).place(*expression.gaze)  # as the face sees it
    turn = 0.0 if scene.failed else 0.26 * gaze[0]

    def at(x: float, y: float) -> Point:
        return centre.place((x + turn) * radius, y * radius)

    if anatomy.hangs:
        shaded_capsule(sketch, skin, centre[:2], centre[:2], radius, 0.06 * radius)
    is_blinking = expression.seconds % _BLINK_EVERY > _BLINK_EVERY - _BLINK_SECONDS
    for side in (-1, 1) if turn >= 0 else (1, -1):
        x, y = 0.37 * side, 0.2
        wide = 0.44 if expression.alarmed else 0.39
        sketch.disc(mix(skin, INK, 0.7), *at(x, y), (wide + 0.06) * radius)
        sketch.disc(skin if is_blinking and not scene.failed else WHITE, *at(x, y), wide * radius)
        if scene.failed:
            for slope in (-0.19, 0.19):
                sketch.line(INK, at(x - 0.19, y - slope), at(x + 0.19, y + slope), 0.065 * radius)
        elif is_blinking:
            sketch.line(INK, at(x - 0.3, y - 0.05), at(x + 0.3, y - 0.05), 0.05 * radius)
        else:
            x, y = x + 0.16 * gaze[0], y + 0.16 * gaze[1]
            pupil = 0.15 if expression.alarmed else 0.22
            sketch.disc(INK, *at(x, y), pupil * radius)
            sketch.disc(WHITE, *at(x - 0.3 * pupil, y + 0.35 * pupil), 0.32 * pupil * radius)
    if part.radius > 0.6 * radius or anatomy.hangs:
        _mouth(sketch, at, radius, scene.failed, expression.alarmed)
    if scene.failed:
        _stars(sketch, (centre.x, centre.y + 1.7 * radius), radius, expression.seconds)


def _mouth(sketch: Sketch, at: Callable[[float, float], Point], radius: float, failed: bool, alarmed: bool) -> None:
    if alarmed and not failed:
        sketch.disc(INK, *at(0, -0.55), 0.18 * radius)
        return
    bend = -0.13 if failed else 0.16
    curve = [at(0.3 * along, -0.52 + bend * (along**2 - 0.5)) for along in (-1, -0.5, 0, 0.5, 1)]
    sketch.path(INK, curve, 0.06 * radius)


def _stars(sketch: Sketch, centre: Point, radius: float, seconds: float) -> None:
    """Draw three stars that circle a point."""
    for star in range(3):
        turn = 4 * seconds + star * math.tau / 3
        x, y = centre[0] + 1.1 * radius * math.cos(turn), centre[1] + 0.25 * radius * math.sin(turn)
        size = radius * (0.3 - 0.07 * math.sin(turn))
        corners = [(size * (0.45 if corner % 2 else 1), corner * math.tau / 10 + turn) for corner in range(10)]
        sketch.polygon("#ffd23f", *((x + out * math.sin(angle), y + out * math.cos(angle)) for out, angle in corners))

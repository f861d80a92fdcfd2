"""A crowd of one rig. A row of its poses is as `Rigs.poses` gives it."""

import math

import numpy as np
from pygame import Surface

from upright.app.model.stage.crowd import FAILED, PLAYING, Crowd
from upright.app.palette import Palette
from upright.app.render.drawing.crowds import CrowdPainter, as_number, colours_of, presence_of, scatter_of
from upright.app.render.drawing.shapes import WHITE, Camera, grid, tinted
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point
from upright.sim.rigs.design import Design
from upright.sim.rigs.scene import RigScene

from .anatomy import Anatomy, anatomy_of
from .body import flame_size
from .camera import Rival
from .colours import INK
from .face import face_place
from .ground import TRACK_BACK

_SLIM = 0.75  # of a rod's true thickness. Whole ones would merge into a smear
_TRAIL_SECONDS = 0.3


def _centres(poses: Array, design: Design) -> Array:
    """The centre of mass and its velocity, in the last axis."""
    first = 3 * len(design.parts)
    return poses[..., first : first + 4]


def rivals_in(crowd: Crowd, design: Design) -> list[Rival]:
    """The copies that the camera should keep in view: in a race the leader, and in a flight the place of the start."""
    if design.goal == "land":
        return [Rival(*anatomy_of(design).start, 0.0)]
    if design.goal != "run" or not len(crowd):
        return []
    centres = _centres(crowd.poses, design)
    leader = int(centres[:, 0].argmax())
    x, y, speed, _ = centres[leader].tolist()
    return [Rival(x, y, speed if crowd.endings[leader] == PLAYING else 0.0)]


def runners_in(crowd: Crowd, design: Design, palette: Palette) -> list[tuple[float, str]]:
    """Each copy's x and its colour."""
    xs = _centres(crowd.poses, design)[:, 0].tolist()
    return [(x, f"#{colour:06x}") for x, colour in zip(xs, colours_of(crowd, palette).tolist(), strict=True)]


def _place(poses: Array, place: int, offset: Point) -> tuple[Array, Array]:
    """Where a point of a part is in each copy. `offset` is from the part's start, at rest."""
    x, y, angle = (poses[..., 3 * place + column] for column in range(3))
    cos, sin = np.cos(angle), np.sin(angle)
    return x + cos * offset[0] - sin * offset[1], y + sin * offset[0] + cos * offset[1]


def _along(design: Design, place: int, share: float) -> Point:
    """The point a share of the way along a part, from its start at rest."""
    (x0, y0), (x1, y1) = design.parts[place].ends
    return share * (x1 - x0), share * (y1 - y0)


def paint_crowd(surface: Surface, crowd: Crowd, scene: RigScene, camera: Camera, palette: Palette) -> None:
    """Draw every copy. On the ground each keeps to a lane of its own, further back on the track."""
    design = scene.design
    anatomy = anatomy_of(design)
    painter = CrowdPainter(surface, camera)
    colours, presence = colours_of(crowd, palette), presence_of(crowd)
    poses = crowd.poses
    lanes = np.zeros(len(crowd))
    if design.is_free and design.ground:
        lanes = TRACK_BACK * anatomy.grain * (0.55 + 0.4 * scatter_of(crowd.labels, 1))
    poses[:, 1 : 3 * len(design.parts) : 3] += lanes[:, None]
    _paint_trails(painter, crowd, anatomy, colours, presence)
    _paint_flames(painter, scene, poses, presence * (crowd.endings == PLAYING), camera.scale, palette)

    opacities = presence * min(0.42 + 4 / max(len(crowd), 1), 0.9)
    for place in anatomy.order:
        _paint_part(painter, anatomy, poses, place, colours, opacities * (0.55 if anatomy.far[place] else 1.0))
    if anatomy.head is not None:
        _paint_eyes(painter, anatomy, anatomy.head, poses, 1.5 * opacities)
    if design.goal == "land":
        _paint_fireballs(painter, crowd, anatomy)


def _paint_part(
    painter: CrowdPainter, anatomy: Anatomy, poses: Array, place: int, colours: Array, opacities: Array
) -> None:
    """Draw one part of every copy, as if of glass. A wheel is a ring with one spoke."""
    design = anatomy.design
    part = design.parts[place]
    start = _place(poses, place, (0, 0))
    rim = 0.006 * anatomy.size
    if anatomy.is_wheel(place):
        painter.capsules((*start, *start), part.radius, colours, opacities, 1.6 * rim, 0.0)
        painter.capsules(
            (*start, *_place(poses, place, (0.95 * part.radius, 0))), rim / 2, colours, opacities, rim, 1.0
        )
        return
    radius = part.radius * (1.0 if place == anatomy.head or not part.end else _SLIM)
    painter.capsules((*start, *_place(poses, place, _along(design, place, 1.0))), radius, colours, opacities, rim, 0.4)


def _paint_eyes(painter: CrowdPainter, anatomy: Anatomy, head: int, poses: Array, opacities: Array) -> None:
    (x, y), radius = face_place(anatomy.design.parts[head], anatomy)
    for right in (-0.15, 0.55):
        for colour, ahead, size in ((WHITE, 0.0, 0.3), (INK, 0.1, 0.16)):
            centre = _place(poses, head, (x + (right + ahead) * radius, y + 0.2 * radius))
            painter.capsules((*centre, *centre), size * radius, as_number(colour), opacities, 0.0, 1.0)


def _paint_trails(painter: CrowdPainter, crowd: Crowd, anatomy: Anatomy, colours: Array, presence: Array) -> None:
    design = anatomy.design
    if design.goal == "swing-up":
        tip = design.swinging[-1]
        x, y = _place(crowd.trails(_TRAIL_SECONDS / 2), tip, _along(design, tip, 1.0))
    elif design.goal == "land":
        centres = _centres(crowd.trails(2 * _TRAIL_SECONDS), design)
        x, y = centres[..., 0], centres[..., 1]
    else:
        return
    painter.lines(x, y, 0.004 * anatomy.size, colours, 0.35 * presence, fade=True)


def _paint_flames(
    painter: CrowdPainter, scene: RigScene, poses: Array, opacities: Array, scale: float, palette: Palette
) -> None:
    design = scene.design
    first_action = 3 * len(design.parts) + 4
    colour = as_number("#ffb347" if palette.dark else "#ff7a1a")
    for action, (place, kind) in enumerate(design.actuators):
        part = design.parts[place]
        if kind != "thrust":
            continue
        shares = np.clip(poses[:, first_action + action], 0 if part.one_way else -1, 1)
        length, half = flame_size(scene, place)
        behind = part.radius + 0.35 * length * abs(shares)
        axis = _along(design, place, 1 / part.length)
        along = np.where(shares < 0, part.length + behind, -behind)
        x, y = _place(poses, place, (0, 0))
        angles = poses[:, 3 * place + 2] + math.atan2(axis[1], axis[0])
        x, y = x + along * np.cos(angles), y + along * np.sin(angles)
        scales = 0.7 * length * abs(shares) * scale / 64, 1.6 * half * scale / 16
        painter.sprites((_flame,), x, y, colour, 0.6 * opacities, angles + math.pi * (shares < 0), scales)


def _paint_fireballs(painter: CrowdPainter, crowd: Crowd, anatomy: Anatomy) -> None:
    x, y = _centres(crowd.poses, anatomy.design)[:, :2].T
    crashed = (crowd.endings == FAILED) & (y - anatomy.ground(x) < anatomy.size) & (crowd.since_end < 0.5)
    seconds = crowd.since_end[crashed]
    radii = anatomy.size * (0.3 + 0.7 * np.sqrt(seconds))
    painter.dots(x[crashed], y[crashed], radii, as_number("#ff8a3c"), 1.0 - 2.2 * seconds, soft=True)


def _flame() -> Surface:
    """A flame of 64 by 16 pixels that points to the left."""
    x, y = grid(32, 8)
    along = np.clip(0.5 - x / 64, 0, 1)
    girth = 8 * (0.7 + 1.5 * along) * (1 - along) + 1e-3
    return tinted(WHITE, 1.8 * np.clip(1 - (y / girth) ** 2, 0, 1) * (1 - along) ** 0.7)

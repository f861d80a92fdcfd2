"""A crowd of one rig. A row of its poses is as `Rigs.poses` gives it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pygame import Surface

from upright.app.model.stage.crowd import FAILED, PLAYING, Crowd
from upright.app.palette import Palette, rgb
from upright.app.render.drawing.crowds import CrowdPainter, as_number, colours_of, presence_of, scatter_of
from upright.app.render.drawing.shapes import WHITE, Camera, grid, tinted
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point, Pose
from upright.sim.rigs.design import Design
from upright.sim.rigs.scene import RigScene

from .anatomy import Anatomy, anatomy_of
from .body import flame_size, top_of
from .colours import meadow_of
from .face import face_place
from .ground import TRACK_BACK

_TRAIL_SECONDS = 0.3
_SPREAD = 2.2  # to each side, in sizes of the rig
_SHIFTS = np.array([16, 8, 0], np.uint32)  # of red, green and blue in a pixel


def _centres(poses: Array, design: Design) -> Array:
    """The centre of mass and its velocity, in the last axis."""
    first = 3 * len(design.parts)
    return poses[..., first : first + 4]


def rivals_in(crowd: Crowd, design: Design) -> list[Point]:
    """What the camera should keep in view: in a race the leader's centre, and in a flight the start."""
    if design.goal == "land":
        return [anatomy_of(design).start]
    if design.goal != "run" or not len(crowd):
        return []
    centres = _centres(crowd.poses, design)
    x, y = centres[centres[:, 0].argmax(), :2].tolist()
    return [(x, y)]


def top_of_leader(crowd: Crowd, scene: RigScene) -> Point:
    """The point above whichever is furthest to the right: one of the copies, or the rig in front of them."""
    design = scene.design
    poses = crowd.poses
    leader = int(_centres(poses, design)[:, 0].argmax())
    x = float(_centres(poses, design)[leader, 0])
    if x <= scene.centre[0]:
        return top_of(scene)
    lane = TRACK_BACK * anatomy_of(design).grain * float(_lanes(crowd)[leader])
    parts = tuple(Pose(*pose) for pose in poses[leader, : 3 * len(design.parts)].reshape(-1, 3).tolist())
    return top_of(RigScene(design, parts, (x, 0.0)).moved(0, lane))


def _lanes(crowd: Crowd) -> Array:
    """How far back each copy is, as a share of the track's depth."""
    return np.asarray(0.55 + 0.4 * scatter_of(crowd.labels, 1))


def runners_in(crowd: Crowd, design: Design, palette: Palette) -> list[tuple[float, str]]:
    """Each copy's x and its colour."""
    xs = _centres(crowd.poses, design)[:, 0].tolist()
    return [(x, f"#{colour:06x}") for x, colour in zip(xs, colours_of(crowd, palette).tolist(), strict=True)]


def _place(poses: Array, place: int | Array, offset: Point | Array) -> tuple[Array, Array]:
    """Where a point of a part, or of each of several, is in each copy. `offset` is from the part's start, at rest."""
    x, y, angle = (poses[..., 3 * place + column] for column in range(3))
    cos, sin = np.cos(angle), np.sin(angle)
    return x + cos * offset[0] - sin * offset[1], y + sin * offset[0] + cos * offset[1]


def _along(design: Design, place: int, share: float) -> Point:
    """The point a share of the way along a part, from its start at rest."""
    (x0, y0), (x1, y1) = design.parts[place].ends
    return share * (x1 - x0), share * (y1 - y0)


class _Stroke(NamedTuple):
    """One capsule of a copy. Its ends are measured from its part's start, at rest."""

    place: int
    start: Point
    end: Point
    radius: float
    solid: bool = True  # or else it is a ring
    lightness: float = 0.0  # from -1 for black, through the copy's colour, to 1 for white
    has_rim: bool = True


@lru_cache(32)
def _strokes(anatomy: Anatomy) -> list[_Stroke]:
    """A simple picture of the rig, from back to front. A wheel is a ring with one spoke."""
    design = anatomy.design
    slim = 0.85 if design.is_free else 0.6  # of a rod's true thickness. Rods on one mount hide each other more
    strokes = []
    for place in anatomy.order:
        part = design.parts[place]
        lightness = -0.22 if anatomy.far[place] else 0.0
        if anatomy.is_wheel(place):
            spoke = 0.9 * part.radius, 0.0
            strokes.append(_Stroke(place, (0, 0), (0, 0), part.radius, False, lightness))
            strokes.append(_Stroke(place, (0, 0), spoke, 0.05 * part.radius, True, lightness, has_rim=False))
        else:
            radius = part.radius * (1.0 if place == anatomy.head or not part.end else slim)
            strokes.append(_Stroke(place, (0, 0), _along(design, place, 1.0), radius, True, lightness))
    if anatomy.head is not None and not anatomy.hangs:
        (x, y), radius = face_place(design.parts[anatomy.head], anatomy)
        for right in (-0.1, 0.52):
            for lightness, ahead, size in ((0.5, 0.0, 0.27), (-0.75, 0.08, 0.14)):
                centre = x + (right + ahead) * radius, y + 0.2 * radius
                strokes.append(_Stroke(anatomy.head, centre, centre, size * radius, True, lightness, has_rim=False))
    return strokes


def paint_crowd(surface: Surface, crowd: Crowd, scene: RigScene, camera: Camera, palette: Palette) -> None:
    """Draw every copy. On the ground each keeps to a lane of its own, and those further back are hazier."""
    design = scene.design
    anatomy = anatomy_of(design)
    painter = CrowdPainter(surface, camera)
    colours, presence = colours_of(crowd, palette), presence_of(crowd)
    poses = crowd.poses
    depths = _lanes(crowd)
    if design.is_free and design.ground:
        poses[:, 1 : 3 * len(design.parts) : 3] += TRACK_BACK * anatomy.grain * depths[:, None]
    if design.is_free and anatomy.is_level and design.goal in ("jump", "balance"):  # or all would be on one spot
        shifts = _SPREAD * anatomy.size * scatter_of(crowd.labels, 2)
        if design.goal == "jump":  # only its height counts, so none is let out of view
            shifts += scene.centre[0] - _centres(poses, design)[:, 0]
        poses[:, 0 : 3 * len(design.parts) : 3] += shifts[:, None]
    _paint_trails(painter, crowd, anatomy, colours, presence)
    _paint_flames(painter, scene, poses, presence * (crowd.endings == PLAYING), camera.scale, palette)

    is_plain = (crowd.endings == PLAYING) & (crowd.grades is None)  # any other colour has something to say
    haze = np.where(is_plain, 0.25 + 0.45 * depths, 0.05 + 0.25 * depths)[:, None]
    channels = (1 - haze) * (colours[:, None] >> _SHIFTS & 255) + haze * np.array(rgb(meadow_of(palette).mountains))
    order = np.argsort(-depths)
    opacities = presence * (0.92 if design.is_free else 0.55)
    _paint_bodies(painter, anatomy, poses[order], channels[order], opacities[order], camera.scale)
    if design.goal == "land":
        _paint_fireballs(painter, crowd, anatomy)


def _paint_bodies(
    painter: CrowdPainter, anatomy: Anatomy, poses: Array, channels: Array, opacities: Array, scale: float
) -> None:
    """Draw one whole copy after another. `channels` has each one's red, green and blue."""
    places, starts, ends, radii, solid, lightness, has_rim = map(np.array, zip(*_strokes(anatomy), strict=True))
    rows = np.empty((len(poses), len(places), 7))
    rows[..., 0], rows[..., 1] = _place(poses, places, starts.T)
    rows[..., 2], rows[..., 3] = _place(poses, places, ends.T)
    rows[..., 4] = np.maximum(radii, 0.6 / scale)
    rows[..., 5] = has_rim * np.where(solid, max(0.005 * anatomy.size, 0.7 / scale), 0.16 * radii)
    rows[..., 6] = solid
    shares = abs(lightness)[:, None]
    shades = (1 - shares) * channels[:, None] + shares * 255 * (lightness > 0)[:, None]
    colours = (shades.astype(np.uint32) << _SHIFTS).sum(axis=-1)
    painter.capsules(rows.reshape(-1, 7), colours.ravel(), np.repeat(opacities, len(places)))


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

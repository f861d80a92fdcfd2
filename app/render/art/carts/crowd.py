"""A crowd of carts, whose dropped poles swing down."""

import math

import numpy as np
from pygame import Surface

from upright.app.model.stage.crowd import FAILED, Crowd
from upright.app.palette import Palette
from upright.app.render.drawing.crowds import CrowdPainter, colours_of, presence_of
from upright.app.render.drawing.shapes import WHITE, Camera, Sketch
from upright.sim.carts.scene import RAIL_DEPTH, CartScene
from upright.sim.core.arrays import Array

from .sprites import ROD, WHEEL

_TRAIL_SECONDS = 0.25
_FALL_SECONDS = 0.9  # a dropped pole has faded away after this long


def paint_crowd(surface: Surface, crowd: Crowd, scene: CartScene, camera: Camera, palette: Palette) -> None:
    painter = CrowdPainter(surface, camera)
    colours, presence = colours_of(crowd, palette), presence_of(crowd)
    poses = crowd.poses
    dropped = (crowd.endings == FAILED) & (scene.fail_angle is not None)
    if dropped.any():
        poses[dropped] = _fallen(poses[dropped], crowd.final_rates[dropped], crowd.since_end[dropped, None])
        least = 0.0 if crowd.grades is None else 0.6
        presence[dropped] *= np.maximum(1 - crowd.since_end[dropped] / _FALL_SECONDS, least)
    strength = min(2.0, 1 + 10 / max(len(crowd), 1))  # a few can be bolder than many

    painter.sprites(
        (_trolley, camera.scale),
        poses[:, 0],
        np.full(len(crowd), -RAIL_DEPTH / 2),
        colours,
        0.2 * strength * presence,
    )
    tip_x, tip_y = _rods(crowd.trails(_TRAIL_SECONDS), scene)[-1][1]
    painter.lines(tip_x, tip_y, 0.003, colours, 0.4 * presence * ~dropped, fade=True)
    for (hinge_x, hinge_y), (tip_x, tip_y) in _rods(poses, scene):
        painter.lines(
            np.array([hinge_x, tip_x]), np.array([hinge_y, tip_y]), 0.3 * ROD, colours, 0.3 * strength * presence
        )
        painter.dots(tip_x, tip_y, 0.017, colours, 0.8 * presence)


def _fallen(poses: Array, rates: Array, seconds: Array) -> Array:
    """Where carts roll to, and their poles fall to, so many seconds after failing. It is only for show."""
    fallen = poses + rates * (1 - np.exp(-3 * seconds)) / 3
    angles = poses[:, 1:]
    fallen[:, 1:] = np.clip(fallen[:, 1:] + np.sign(angles) * 4 * seconds**2, -0.62 * math.pi, 0.62 * math.pi)
    return np.asarray(fallen)


def _rods(poses: Array, scene: CartScene) -> list[tuple[tuple[Array, Array], tuple[Array, Array]]]:
    """Each rod's hinges and tips, as `CartScene.rods` has them for one cart."""
    found = []
    hinge = poses[..., 0], np.zeros(poses.shape[:-1])
    for rod, length in enumerate(scene.lengths, 1):
        tip = hinge[0] + length * np.sin(poses[..., rod]), hinge[1] + length * np.cos(poses[..., rod])
        found.append((hinge, tip))
        hinge = tip if scene.jointed else hinge
    return found


def _trolley(scale: float) -> Surface:
    """A post on one wheel. Whole carts would merge into a smear."""
    sketch = Sketch(0.05, RAIL_DEPTH / 2, scale)
    hub = 0, 0.6 * WHEEL - RAIL_DEPTH / 2
    sketch.line(WHITE, hub, (0, RAIL_DEPTH / 2 - 0.012), 0.012)
    sketch.disc(WHITE, *hub, 0.6 * WHEEL)
    sketch.disc("#404040", *hub, 0.3 * WHEEL)
    return sketch.sprite()

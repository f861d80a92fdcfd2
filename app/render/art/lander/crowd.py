"""A crowd of small landers, with their flames, trails and wrecks."""

import math

import numpy as np
from pygame import Surface

from upright.app.model.stage.crowd import FAILED, PLAYING, Crowd
from upright.app.palette import Palette
from upright.app.render.drawing.crowds import CrowdPainter, as_number, colours_of, presence_of, scatter_of
from upright.app.render.drawing.shapes import WHITE, Camera, Sketch, grid, tinted
from upright.sim.core.arrays import Array
from upright.sim.lander.scene import HULL_OUTLINE

from .sprites import NOZZLE, THRUSTER

_SIZE = 0.55  # of a real lander
_FEET = 0.57  # below a real hull's origin. A small lander is drawn lower, so that it stands on the same ground
_FLAME = 1.5
_SHARDS = 5
_TRAIL_SECONDS = 0.7
_EXPLOSION_SECONDS = 0.8  # by when its last spark has faded


def paint_crowd(surface: Surface, crowd: Crowd, camera: Camera, palette: Palette) -> None:
    painter = CrowdPainter(surface, camera)
    colours, presence = colours_of(crowd, palette), presence_of(crowd)
    small = camera.scale * _SIZE
    trail_x, trail_y = _centres(crowd.trails(_TRAIL_SECONDS, stride=3))
    painter.lines(trail_x, trail_y, 0.022, colours, 0.45 * presence, fade=True)

    x, y = trail_x[-1], trail_y[-1]
    _, _, tilt, main, side, crashed = crowd.poses.T
    drifting = crowd.since_end * (crowd.endings == FAILED) * (crashed < 0.5)  # those that flew out of range
    x = x + crowd.final_rates[:, 0] * drifting
    y = y + crowd.final_rates[:, 1] * drifting
    presence = presence * np.maximum(1 - 2 * drifting, 0)
    flying = presence * (crowd.endings == PLAYING)
    up_x, up_y = -np.sin(tilt) * _SIZE, np.cos(tilt) * _SIZE
    below = NOZZLE + _FLAME * main / 2
    flame_colour = as_number("#ffb347" if palette.dark else "#ff7a1a")
    painter.sprites((_flame, small), x - below * up_x, y - below * up_y, flame_colour, 0.85 * flying, tilt, (1.0, main))
    out = -np.sign(side) * (THRUSTER[0] + 0.25)  # turning left takes a push from the right
    puff_x, puff_y = x + out * up_y + THRUSTER[1] * up_x, y - out * up_x + THRUSTER[1] * up_y
    painter.dots(puff_x, puff_y, 0.22, as_number("#a9ccff"), 0.9 * abs(side) * flying, soft=True)

    wrecked = (crashed > 0.5) & (crowd.since_end > 0)
    toppling = wrecked * np.sign(tilt) * 0.9 * (1 - np.exp(-6 * crowd.since_end))
    painter.sprites((_lander, small), x, y, colours, 0.72 * presence, tilt + toppling)
    burning = np.flatnonzero(wrecked & (crowd.since_end < _EXPLOSION_SECONDS))
    if len(burning):
        _paint_explosions(painter, x[burning], y[burning], crowd.since_end[burning], crowd.labels[burning])


def _centres(poses: Array) -> tuple[Array, Array]:
    """Where the small landers' hulls are."""
    drop = (1 - _SIZE) * _FEET
    return poses[..., 0] + drop * np.sin(poses[..., 2]), poses[..., 1] - drop * np.cos(poses[..., 2])


def _paint_explosions(painter: CrowdPainter, x: Array, y: Array, seconds: Array, labels: Array) -> None:
    """Draw a fireball and flying sparks for each crash, so many seconds after it."""
    painter.dots(x, y, 0.7 + 1.6 * np.sqrt(seconds), as_number("#ff8a3c"), 1.1 - 2.4 * seconds, soft=True)
    x, y, seconds = (np.repeat(values, _SHARDS) for values in (x, y, seconds))
    shards = np.add.outer(_SHARDS * labels, np.arange(_SHARDS)).ravel()
    direction = math.pi / 2 + 1.2 * scatter_of(shards, 1)
    distance = (4.2 + 1.8 * scatter_of(shards, 2)) * seconds
    x = x + distance * np.cos(direction)
    y = y + distance * np.sin(direction) - 5 * seconds**2
    painter.dots(x, y, 0.055, as_number("#ffd27a"), 1.3 - 1.7 * seconds)


def _lander(scale: float) -> Surface:
    sketch = Sketch(1.12, 0.64, scale)
    for side in (-1, 1):
        knee, foot = (side * 0.75, -0.06), (side * 0.95, -0.52)
        sketch.line("#c8c8c8", (side * 0.5, 0.04), knee, 0.055)
        sketch.line("#c8c8c8", knee, foot, 0.06)
        sketch.line("#c8c8c8", (side * 0.82, -0.54), (side * 1.06, -0.54), 0.045)
    sketch.polygon("#505050", *((1.08 * x, 1.08 * y) for x, y in HULL_OUTLINE))
    sketch.polygon(WHITE, *((0.94 * x, 0.92 * y) for x, y in HULL_OUTLINE))
    sketch.box("#a8a8a8", -0.53, -0.3, 0.53, 0.0)
    sketch.disc("#303030", 0, 0.29, 0.17)
    return sketch.sprite()


def _flame(scale: float) -> Surface:
    """A flame at full power, pointing down."""
    x, y = grid(0.3 * scale, _FLAME * scale / 2)
    along = np.clip(0.5 - y / (_FLAME * scale), 0, 1)
    girth = 0.24 * scale * (0.7 + 1.5 * along) * (1 - along) + 1e-3
    return tinted(WHITE, 1.8 * np.clip(1 - (x / girth) ** 2, 0, 1) * (1 - along) ** 0.7)

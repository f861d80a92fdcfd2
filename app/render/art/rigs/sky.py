"""The sky and the far hills. Each layer repeats, and slides past more slowly the further away it is."""

import math

import numpy as np
from pygame import BLEND_PREMULTIPLIED, Surface

from upright.app.palette import Palette, mix
from upright.app.render.drawing.landscape import land, relief, stars
from upright.app.render.drawing.shapes import Cache, Size, blank, copy_of, glow, gradient, grid, put, tinted
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point

from .colours import meadow_of

_HORIZON = 0.66  # as a share of the stage's height
_LAP = 3.4  # the width after which a layer repeats, in heights of the stage
# For each layer: its top and its height, as shares of the stage's height, and its speed against the ground's.
_LAYERS = ((0.36, 0.36, 0.04), (0.52, 0.26, 0.12), (0.60, 0.22, 0.3), (0.78, 0.22, 0.55))
_CLOUDS = ((0.1, 0.2, 1.0), (0.33, 0.33, 0.6), (0.52, 0.14, 0.75), (0.8, 0.28, 0.9))  # across, down and size


def _sky(size: Size, palette: Palette) -> Surface:
    width, height = size
    meadow = meadow_of(palette)
    middle = mix(meadow.sky, meadow.horizon, 0.4)
    surface = gradient(size, [(0, meadow.sky), (0.6 * _HORIZON, middle), (_HORIZON, meadow.horizon)])
    unit = min(height, width)
    if palette.dark:
        stars(surface, palette.star, 0.6 * height, unit / 480, 50)
    sun = 0.85 * width, 0.29 * height
    put(surface, glow(0.5 * unit, meadow.sun, 0.24 if palette.dark else 0.8), sun)
    put(surface, glow(0.11 * unit, meadow.sun, 0.8, core=0.055 * unit), sun)
    for across, down, radius in ((-0.35, -0.25, 0.2), (0.3, 0.3, 0.27), (0.25, -0.45, 0.12)) if palette.dark else ():
        crater = glow(radius * 0.055 * unit + 1, mix(meadow.sun, meadow.horizon, 0.16), 0.0, radius * 0.055 * unit)
        put(surface, crater, (sun[0] + across * 0.055 * unit, sun[1] + down * 0.055 * unit))
    return surface


def _cloud(radius: float, palette: Palette) -> Surface:
    x, y = grid(2.6 * radius, radius)
    puffs = ((-1.6, -0.55, 0.5), (-0.75, -0.3, 0.8), (0.3, -0.1, 1.0), (1.3, -0.45, 0.65), (1.95, -0.65, 0.35))
    inside = np.max([size * radius - np.hypot(x - a * radius, y - b * radius) for a, b, size in puffs], axis=0)
    fade = np.clip(0.75 + y / radius, 0, 1) * (0.16 if palette.dark else 0.85)
    return tinted(meadow_of(palette).cloud, np.clip(inside + 0.5, 0, 1) * fade)


def _waves(turn: Array, *waves: tuple[int, float, float]) -> Array:
    """A sum of sines, each with its number of cycles in a lap, its height and its phase."""
    return np.asarray(sum(height * np.sin(cycles * turn + phase) for cycles, height, phase in waves))


def _treetops(width: int, unit: int) -> Array:
    """The height of a row of firs and round trees at each column, in pixels."""
    columns = np.arange(width)
    tops = np.zeros(width)
    for at, tall, kind in np.random.default_rng(11).random((70, 3)).tolist():
        away = abs((columns - at * width + width / 2) % width - width / 2)
        if math.sin(5 * math.tau * at) < -0.45:  # a clearing
            continue
        if kind < 0.6:
            tops = np.maximum(tops, unit * (0.04 + 0.055 * tall) - 3.0 * away)
        else:
            tops = np.maximum(tops, 1.3 * np.sqrt(np.maximum((unit * (0.018 + 0.02 * tall)) ** 2 - away**2, 0)))
    return tops


def _layer_colours(layer: int, palette: Palette) -> tuple[str, str]:
    """A layer's colour at its crest, and in the mist at its foot."""
    meadow = meadow_of(palette)
    crest = (meadow.mountains, meadow.hills, meadow.woods, meadow.near_woods)[layer]
    return crest, mix(crest, meadow.horizon, (0.6, 0.4, 0.2, 0.0)[layer])


def _layer(layer: int, unit: int, palette: Palette) -> Surface:
    """One lap of the mountains, the hills or a wood, for a stage that is `unit` pixels high."""
    surface = blank(_LAP * unit, _LAYERS[layer][1] * unit)
    turn = np.arange(surface.width) / surface.width * math.tau
    if layer == 0:
        there_and_back = abs(turn / math.pi - 1)
        skyline = unit * (0.13 + 0.075 * relief(3.1 * there_and_back, 9) + _waves(turn, (2, 0.02, 1.0)))
    elif layer == 1:
        skyline = unit * (0.06 + _waves(turn, (3, 0.03, 0.5), (7, 0.016, 2.0), (13, 0.005, 4.0)))
    elif layer == 3:
        trees = _treetops(surface.width, round(1.6 * unit))[::-1]
        skyline = unit * (0.19 + _waves(turn, (3, 0.02, 1.0), (8, 0.008, 0.0))) - trees
    else:
        skyline = unit * (0.125 + _waves(turn, (2, 0.015, 3.0), (5, 0.01, 1.0))) - _treetops(surface.width, unit)
    crest, foot = _layer_colours(layer, palette)
    land(surface, skyline, [(0, crest), (1 + (0.17, 0.14, 0.09, 0.0)[layer] * unit, foot)])
    return surface


def backdrop(size: Size, travel: Point, seconds: float, palette: Palette, layers: Cache, has_ground: bool) -> Surface:
    """A new picture of all that is far away. `travel` is how far right and up the camera is, in stage heights.

    Where there is no ground, a nearer wood takes its place.
    """
    width, height = size
    surface = copy_of(layers(_sky, size, palette))
    lap = math.ceil(_LAP * height)
    for across, down, scale in _CLOUDS:
        cloud = layers(_cloud, 0.055 * scale * height, palette)
        first = (across * lap - (0.02 * travel[0] + 0.004 * seconds) * scale * height) % lap
        for x in range(round(first) - lap, width + cloud.width, lap):
            put(surface, cloud, (x, down * height))
    tops = [
        round(height * (top + min(2.2 * speed, 0.5) * travel[1])) for top, _, speed in _LAYERS[: 3 if has_ground else 4]
    ]
    for layer, (top, next_top) in enumerate(zip(tops, [*tops[1:], height], strict=True)):
        strip = layers(_layer, layer, height, palette)
        foot = top + strip.height
        hidden_from = next_top + round(0.22 * height)
        surface.fill(_layer_colours(layer, palette)[1], (0, max(foot, 0), width, max(hidden_from - max(foot, 0), 0)))
        for x in range(-round(travel[0] * _LAYERS[layer][2] * height % lap), width, lap):
            surface.blit(strip, (x, top), special_flags=BLEND_PREMULTIPLIED)
    return surface

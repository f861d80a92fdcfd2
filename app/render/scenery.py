"""The still layers: skies, hills and the moon's ground."""

import math
import zlib

import numpy as np
import pygame
from pygame import BLEND_PREMULTIPLIED, Surface

from ...sim.arrays import Array
from ...sim.scene import LANDER_WORLD, Point
from ..palette import Palette, mix, rgb
from .shapes import (
    BLACK,
    WHITE,
    Cache,
    Size,
    Sketch,
    View,
    blank,
    from_pixels,
    glow,
    gradient,
    grid,
    pack,
    put,
    ramp,
    tinted,
)

_PHASES = 4  # steps of anti-aliasing along a skyline


def land(surface: Surface, skyline: Array, stops: list[tuple[float, str]]) -> None:
    """Fill below a skyline, one height per column, with colours that go by the depth under it in pixels."""
    width, height = surface.size
    top = min(max(0, int(skyline.min()) - 1), height)
    bottom = min(height, max(top, math.ceil(skyline.max() + stops[-1][0])))
    depth = np.arange(math.ceil(stops[-1][0] + 2) * _PHASES) / _PHASES
    shades = pack(ramp(depth - 1, stops), depth)
    lift = (_PHASES * (1 - skyline)).astype(np.int32)
    for row in range(top, bottom, 64):  # in bands, which stay in the processor's cache
        rows = np.arange(row, min(row + 64, bottom), dtype=np.int32)[:, None] * _PHASES
        surface.blit(from_pixels(shades.take(rows + lift, mode="clip")), (0, row), special_flags=BLEND_PREMULTIPLIED)
    surface.fill(stops[-1][1], (0, bottom, width, height))


def _relief(x: Array, seed: int, octaves: int = 4) -> Array:
    """A jagged line between about -1 and 1, with one peak to a unit of x."""
    rng = np.random.default_rng(seed)
    total = np.zeros(len(x))
    for octave in range(octaves):
        heights = rng.uniform(0.15, 1, 64) * np.resize([1, -1], 64)
        knots = np.arange(64) + rng.uniform(-0.3, 0.3, 64)
        total += np.interp(x * 2.0 * 2.3**octave, knots, heights, period=64) * 0.36**octave
    return total


def _stars(surface: Surface, colour: str, depth: float, unit: float, density: float) -> None:
    """Stars that fade towards `depth` pixels down."""
    rng = np.random.default_rng(7)
    sizes = np.linspace(0.25, 1, 8)
    sprites = []
    for size in sizes:
        radius = max(0.55, (0.4 + 0.8 * size**2) * unit)
        sprites.append(tinted(colour, size * np.exp(-((np.hypot(*grid(3 * radius, 3 * radius)) / radius) ** 2)) * 1.5))
    count = density * surface.width * max(depth, 0) / max(depth, 200) ** 2
    for x, y, size in rng.random((min(600, int(count)), 3)).tolist():
        put(surface, sprites[int(size**2.5 * (1 - y * y) * 7.99)], (x * surface.width, y * depth))


def valley(size: Size, horizon: int, unit: float, palette: Palette) -> Surface:
    """The misty hills behind the carts. `unit` is the height that the composition is made for."""
    width, height = size
    surface = gradient(
        size, [(max(0, horizon - 0.8 * unit) / height, palette.sky), (horizon / height, palette.horizon)]
    )
    if palette.dark:
        _stars(surface, palette.star, horizon - 0.12 * unit, unit / 560, 45)
    sun = width / 2 + min(0.52 * unit, 0.3 * width), horizon - 0.1 * unit
    put(surface, glow(0.55 * unit, palette.sun, 0.42 if palette.dark else 0.9), sun)
    put(surface, glow(0.13 * unit, palette.sun, 0.9, core=0.062 * unit), sun)
    x = (np.arange(width) - width / 2) / unit
    far = mix(palette.horizon, palette.mist if palette.dark else palette.hills, 0.5)
    for layer, (drop, rise, peaks) in enumerate([(-0.03, 0.06, 1.5), (0.06, 0.055, 1.2), (0.19, 0.05, 0.9)]):
        crest = mix(far, palette.hills, 0.36 * layer)
        foot = mix(crest, mix(palette.horizon, palette.mist, 0.4 + 0.3 * layer), 0.7)
        skyline = horizon + unit * (drop + rise * _relief(x * peaks, 21 + layer))
        land(surface, skyline, [(0, crest), (0.17 * unit, foot)])
    skyline = horizon + unit * (0.35 + 0.03 * np.sin(x * 3.1 + 1.2) + 0.015 * np.sin(x * 7.3))
    pines = np.zeros(width)
    rng = np.random.default_rng(3)
    for at, tall in rng.random((min(400, 26 * width // max(1, round(unit))), 2)).tolist():
        pines = np.maximum(pines, unit * (0.02 + 0.045 * tall) - 3.2 * abs(np.arange(width) - at * width))
    land(surface, skyline - pines, [(0, palette.hills), (2, palette.hills)])
    return surface


def _planet(radius: float, palette: Palette) -> Surface:
    """A banded giant with a ring, lit from the upper left."""
    px, py = grid(2.1 * radius, 1.2 * radius)
    x, y = (px * 0.95 + py * 0.31) / radius, (py * 0.95 - px * 0.31) / radius
    r = np.hypot(x, y)
    z = np.sqrt(np.clip(1 - r * r, 0, 1))
    light = np.clip(0.25 + 0.85 * (-0.55 * x + 0.55 * y + 0.5 * z), 0, 1)[..., None]
    latitude = y + 0.16 * z
    bands = 0.5 + 0.3 * np.sin(latitude * 9) + 0.2 * np.sin(latitude * 21 + 1)
    day = ramp(bands, [(0, palette.planet), (1, mix(palette.planet, WHITE, 0.45))])
    night = np.array(rgb(mix(mix(palette.space, palette.haze, 0.3), palette.planet, 0.14)))
    inside = np.clip((1 - r) * radius + 0.5, 0, 1)
    sprite = tinted(night + (day - night) * light, inside)
    around = np.hypot(x, y / 0.24)
    edge = radius * around / np.hypot(x, y / 0.24**2)  # pixels to a unit of `around`
    ring = sum(
        opacity * np.clip((half - abs(around - middle)) * edge + 0.5, 0, 1)
        for middle, half, opacity in [(1.5, 0.16, 0.5), (1.82, 0.1, 0.3)]
    )
    colour = mix(palette.planet, WHITE, 0.6 if palette.dark else 0.9)
    sprite.blit(tinted(colour, ring * np.where(y > 0, 1 - inside, 1)), (0, 0), special_flags=BLEND_PREMULTIPLIED)
    return sprite


def space(size: Size, view: View, palette: Palette) -> Surface:
    """Stars, a planet and distant ridges."""
    width, height = size
    horizon, unit = view.pixels(0, 4.2)[1], view.scale * 15
    middle = mix(palette.space, palette.haze, 0.3)
    low = max(horizon / height, 0.01)
    surface = gradient(size, [(0, palette.space), (0.55 * low, middle), (low, palette.haze)])
    put(surface, glow(0.7 * unit, "#8a4fc0" if palette.dark else WHITE, 0.2), (0.16 * width, horizon - 0.15 * unit))
    _stars(surface, palette.star, horizon, unit / 560, 110)
    where = min(view.pixels(19.2, 0)[0], width - 3 * view.scale), view.pixels(0, 10.2)[1]
    put(surface, glow(3.6 * view.scale, palette.planet, 0.3), where)
    put(surface, _planet(1.2 * view.scale, palette), where)
    x = (np.arange(width) - width / 2) / unit
    for layer, (level, rise) in enumerate([(5.2, 1.0), (4.0, 0.8)]):
        crest = mix(palette.haze, mix(palette.ridge, palette.soil, 0.13 if palette.dark else 0), 0.55 + 0.45 * layer)
        skyline = view.y - view.scale * (level + rise * _relief(x * (1.7 - 0.5 * layer), 5 + layer))
        land(surface, skyline, [(0, crest), (2.2 * view.scale, mix(palette.haze, palette.space, 0.15))])
    return surface


def _crater(radius: float, palette: Palette) -> Surface:
    x, y = grid(1.25 * radius, 0.5 * radius + 1)

    def oval(drop: float, grow: float) -> Array:
        inside: Array = np.clip((grow - np.hypot(x / radius, (y / radius + drop) / 0.32)) * radius * 0.45 + 0.5, 0, 1)
        return inside

    sprite = tinted(WHITE, (0.12 if palette.dark else 0.22) * oval(0.05, 1.13) * (1 - oval(0, 1)))
    shadow = oval(0, 1) * (0.42 - 0.24 * oval(0.13, 0.92))
    sprite.blit(tinted(mix(palette.bedrock, BLACK, 0.2), shadow), (0, 0), special_flags=BLEND_PREMULTIPLIED)
    return sprite


def _rock(size: float, scale: float, palette: Palette) -> Surface:
    sketch = Sketch(size, size, scale)
    outline = [(size * x, size * y) for x, y in [(-1, -0.4), (-0.7, 0.3), (-0.1, 0.65), (0.7, 0.3), (1, -0.4)]]
    sketch.polygon(mix(palette.soil, palette.bedrock, 0.72), *outline)
    sketch.polygon(mix(palette.soil, palette.bedrock, 0.15), *outline[:3], (0.15 * size, -0.4 * size))
    return sketch.sprite()


def _pad(width: float, scale: float, palette: Palette) -> Surface:
    """The landing deck, its surface across the sprite's middle."""
    half = width / 2
    sketch = Sketch(half + 0.2, 0.7, scale)
    sketch.polygon(
        mix("#1b2038", palette.bedrock, 0.35), (-half, -0.1), (half, -0.1), (half - 0.3, -0.6), (0.3 - half, -0.6)
    )
    sketch.box("#232a47", -half - 0.1, -0.34, half + 0.1, 0, 0.06)
    for left in np.arange(-half + 0.06, half - 0.3, 0.4).tolist():
        sketch.polygon("#f2c14e", (left, -0.28), (left + 0.2, -0.28), (left + 0.32, -0.12), (left + 0.12, -0.12))
    sketch.box("#dfe5f5" if palette.dark else "#59648a", -half - 0.1, -0.07, half + 0.1, 0, 0.03)
    for side in (-half, half):
        sketch.line(palette.steel, (side, 0), (side, 0.6), 0.03)
    return sketch.sprite()


def ground(
    size: Size, view: View, outline: tuple[Point, ...], pad: tuple[float, float, float], palette: Palette, cache: Cache
) -> Surface:
    """One terrain on a transparent surface that reaches the bottom of the stage. It goes on past the world's sides."""
    rng = np.random.default_rng(zlib.crc32(np.array(outline).tobytes()))
    xs, ys = np.array(outline).T
    beyond = np.arange(2.0, 120, 2)
    left, right = (np.clip(y + np.cumsum(rng.uniform(-0.8, 0.8, len(beyond))), 1, 5.5) for y in (ys[0], ys[-1]))
    xs, ys = np.r_[xs[0] - beyond[::-1], xs, xs[-1] + beyond], np.r_[left[::-1], ys, right]
    x = (np.arange(size[0]) + 0.5 - view.x) / view.scale
    heights = np.interp(x, xs, ys)
    top = min(max(0, int(view.pixels(0, heights.max() + 1.7)[1])), size[1] - 1)
    surface = blank(size[0], size[1] - top)
    view = view._replace(y=view.y - top)
    k = view.scale

    def shade(share: float) -> str:
        return mix(palette.soil, palette.bedrock, share)

    rim = mix(palette.soil, WHITE, 0.55) if palette.dark else mix(palette.bedrock, BLACK, 0.1)
    edge = max(0.6, 0.04 * k)
    stops = [(0, rim), (edge, rim), (edge + 1, shade(0.05)), (edge + 2 + 0.5 * k, shade(0.3))]
    land(surface, view.y - k * heights, [*stops, (edge + 3 + 3.2 * k, shade(0.95))])

    reach = max(x[-1] - x[0], 1.0)
    for column, (down, big, kind) in enumerate(rng.random((count := min(90, int(reach * 1.5)), 3)).tolist()):
        at = x[0] + reach * (column + 0.5 * kind) / count
        radius = 0.2 + 0.16 * int(big * big * 3.99)
        level = float(np.interp([at - radius, at, at + radius], xs, ys).min()) - 0.4 - 0.3 * radius
        if pad[0] - 1 < at < pad[1] + 1:
            level -= 0.6
        sprite = cache(_crater, radius * k, palette) if column % 2 else cache(_rock, radius / 4, k, palette)
        put(surface, sprite, view.pixels(at, level - down * max(level - 0.3, 0)))

    put(surface, cache(_pad, pad[1] - pad[0], k, palette), view.pixels((pad[0] + pad[1]) / 2, pad[2]))
    for side in (0, LANDER_WORLD[0]):
        put(surface, cache(_mast, k, palette), view.pixels(side, float(np.interp(side, xs, ys)) + 0.55))
    return surface


def _mast(scale: float, palette: Palette) -> Surface:
    """A striped post where the world ends."""
    sketch = Sketch(0.2, 0.8, scale)
    for band in range(5):
        colour = palette.bad if band % 2 == 0 else "#e6ebf7"
        sketch.box(colour, -0.04, -0.7 + 0.26 * band, 0.04, -0.44 + 0.26 * band)
    sketch.disc(palette.bad, 0, 0.64, 0.09)
    return sketch.sprite()


def calm(size: Size, palette: Palette) -> Surface:
    """An empty backdrop."""
    return gradient(size, [(0, palette.window), (1, palette.raised)])


def over(backdrop: Surface, layer: Surface) -> Surface:
    """A copy of `backdrop` with `layer` along its bottom."""
    surface = backdrop.copy()
    surface.blit(layer, (0, surface.height - layer.height), special_flags=pygame.BLEND_PREMULTIPLIED)
    return surface

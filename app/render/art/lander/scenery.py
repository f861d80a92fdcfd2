"""The sky and the moon's ground."""

import zlib

import numpy as np
import pygame
from pygame import BLEND_PREMULTIPLIED, Surface

from upright.app.palette import Palette, mix, rgb
from upright.app.render.drawing.landscape import land, relief, stars
from upright.app.render.drawing.shapes import (
    BLACK,
    WHITE,
    Cache,
    Camera,
    Size,
    Sketch,
    blank,
    glow,
    gradient,
    grid,
    put,
    ramp,
    tinted,
)
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point
from upright.sim.lander.scene import LANDER_WORLD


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


def space(size: Size, camera: Camera, palette: Palette) -> Surface:
    """Stars, a planet and distant ridges."""
    width, height = size
    horizon = camera.pixels(0, 4.2)[1]
    unit = camera.scale * 15
    middle = mix(palette.space, palette.haze, 0.3)
    low = max(horizon / height, 0.01)
    surface = gradient(size, [(0, palette.space), (0.55 * low, middle), (low, palette.haze)])
    put(surface, glow(0.7 * unit, "#8a4fc0" if palette.dark else WHITE, 0.2), (0.16 * width, horizon - 0.15 * unit))
    stars(surface, palette.star, horizon, unit / 560, 110)
    where = min(camera.pixels(19.2, 0)[0], width - 3 * camera.scale), camera.pixels(0, 10.2)[1]
    put(surface, glow(3.6 * camera.scale, palette.planet, 0.3), where)
    put(surface, _planet(1.2 * camera.scale, palette), where)
    x = (np.arange(width) - width / 2) / unit
    for layer, (level, rise) in enumerate([(5.2, 1.0), (4.0, 0.8)]):
        crest = mix(palette.haze, mix(palette.ridge, palette.soil, 0.13 if palette.dark else 0), 0.55 + 0.45 * layer)
        skyline = camera.y - camera.scale * (level + rise * relief(x * (1.7 - 0.5 * layer), 5 + layer))
        land(surface, skyline, [(0, crest), (2.2 * camera.scale, mix(palette.haze, palette.space, 0.15))])
    return surface


def _crater(radius: float, palette: Palette) -> Surface:
    x, y = grid(1.25 * radius, 0.5 * radius + 1)

    def oval(drop: float, grow: float) -> Array:
        distance = np.hypot(x / radius, (y / radius + drop) / 0.32)
        return np.asarray(np.clip((grow - distance) * radius * 0.45 + 0.5, 0, 1))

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


def landing_pad(width: float, scale: float, palette: Palette) -> Surface:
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
    size: Size,
    camera: Camera,
    outline: tuple[Point, ...],
    pad: tuple[float, float, float],
    palette: Palette,
    cache: Cache,
) -> Surface:
    """One terrain on a transparent surface that reaches the bottom of the stage. It goes on past the world's sides."""
    rng = np.random.default_rng(zlib.crc32(np.array(outline).tobytes()))
    xs, ys = np.array(outline).T
    beyond = np.arange(2.0, 120, 2)
    left, right = (np.clip(y + np.cumsum(rng.uniform(-0.8, 0.8, len(beyond))), 1, 5.5) for y in (ys[0], ys[-1]))
    xs = np.r_[xs[0] - beyond[::-1], xs, xs[-1] + beyond]
    ys = np.r_[left[::-1], ys, right]
    x = (np.arange(size[0]) + 0.5 - camera.x) / camera.scale
    heights = np.interp(x, xs, ys)
    top = min(max(0, int(camera.pixels(0, heights.max() + 1.7)[1])), size[1] - 1)
    surface = blank(size[0], size[1] - top)
    camera = camera._replace(y=camera.y - top)
    k = camera.scale

    def shade(share: float) -> str:
        return mix(palette.soil, palette.bedrock, share)

    rim = mix(palette.soil, WHITE, 0.55) if palette.dark else mix(palette.bedrock, BLACK, 0.1)
    edge = max(0.6, 0.04 * k)
    stops = [(0, rim), (edge, rim), (edge + 1, shade(0.05)), (edge + 2 + 0.5 * k, shade(0.3))]
    land(surface, camera.y - k * heights, [*stops, (edge + 3 + 3.2 * k, shade(0.95))])

    reach = max(x[-1] - x[0], 1.0)
    for column, (down, big, kind) in enumerate(rng.random((count := min(90, int(reach * 1.5)), 3)).tolist()):
        at = x[0] + reach * (column + 0.5 * kind) / count
        radius = 0.2 + 0.16 * int(big * big * 3.99)
        level = float(np.interp([at - radius, at, at + radius], xs, ys).min()) - 0.4 - 0.3 * radius
        if pad[0] - 1 < at < pad[1] + 1:
            level -= 0.6
        sprite = cache(_crater, radius * k, palette) if column % 2 else cache(_rock, radius / 4, k, palette)
        put(surface, sprite, camera.pixels(at, level - down * max(level - 0.3, 0)))

    put(surface, cache(landing_pad, pad[1] - pad[0], k, palette), camera.pixels((pad[0] + pad[1]) / 2, pad[2]))
    for side in (0, LANDER_WORLD[0]):
        put(surface, cache(_mast, k, palette), camera.pixels(side, float(np.interp(side, xs, ys)) + 0.55))
    return surface


def _mast(scale: float, palette: Palette) -> Surface:
    """A striped post where the world ends."""
    sketch = Sketch(0.2, 0.8, scale)
    for band in range(5):
        colour = palette.bad if band % 2 == 0 else "#e6ebf7"
        sketch.box(colour, -0.04, -0.7 + 0.26 * band, 0.04, -0.44 + 0.26 * band)
    sketch.disc(palette.bad, 0, 0.64, 0.09)
    return sketch.sprite()


def over(backdrop: Surface, layer: Surface) -> Surface:
    """A copy of `backdrop` with `layer` along its bottom."""
    surface = backdrop.copy()
    surface.blit(layer, (0, surface.height - layer.height), special_flags=pygame.BLEND_PREMULTIPLIED)
    return surface

"""The ground: a grassy track seen a little from above, and the soil under it in cross-section.

The ground's own line runs along the track, so a crowd has room behind the rig. Depths are shares of `Anatomy.grain`.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pygame
from pygame import Surface

from upright.app.palette import Palette, mix
from upright.app.render.drawing.crowds import scatter_of
from upright.app.render.drawing.shapes import BLACK, WHITE, Sketch, seal
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point

from .colours import meadow_of
from .scenery_painter import SceneryPainter

TRACK_BACK = 0.19
TRACK_FRONT = -0.075
_STRATA = (-0.26, -0.4, -0.62, -1.0)
_FLOWERS = ("#ffd9e8", "#fff1b8", "#d6e2ff")
# The size and the kind of each sprite that is scattered about.
_BUSHES = ((0.1, 0), (0.14, 1), (0.18, 0), (0.12, 2), (0.17, 1))
_TUFTS = ((0.05, 0), (0.06, 1), (0.05, 2), (0.04, 3), (0.06, 3), (0.05, 3))
_STONES = ((0.014, 0), (0.026, 1), (0.038, 2))
_SALTS = np.array([[0.0], [0.31], [0.67]])
_Maker = Callable[[int, int, Palette], Surface]


class _Band(NamedTuple):
    """One layer of the ground."""

    depth: float  # of its top edge, upwards from the ground's line
    colour: str
    stands_out: bool = False
    waves: tuple[tuple[float, float], ...] = ()  # along that edge: each one's radians to a grain and its height


@lru_cache(4)
def _bands(palette: Palette) -> list[_Band]:
    """The layers from the top down: the verge, the track, the turf's edge and the soil."""
    meadow = meadow_of(palette)
    strata = [
        _Band(depth, mix(meadow.soil, meadow.bedrock, number / len(_STRATA)), waves=((4.7, 0.01), (1.3 + depth, 0.02)))
        for number, depth in enumerate(_STRATA, 1)
    ]
    return [
        _Band(TRACK_BACK + 0.035, meadow.grass, stands_out=True),
        _Band(TRACK_BACK, mix(meadow.track, meadow.grass, 0.3)),
        _Band(TRACK_BACK / 2, meadow.track),
        _Band(TRACK_FRONT, meadow.grass, stands_out=True),
        _Band(TRACK_FRONT - 0.055, mix(meadow.soil, meadow.bedrock, 0.6), True, ((23, 0.007), (5.3, 0.008))),
        _Band(TRACK_FRONT - 0.085, meadow.soil, waves=((5.3, 0.008),)),
        *strata,
    ]


def _bush(pixels: int, kind: int, palette: Palette) -> Surface:
    """A bush whose foot is the sprite's middle."""
    meadow = meadow_of(palette)
    sketch = Sketch(1.3, 1.2, pixels)
    shade = mix(meadow.grass, meadow.woods, 0.55)
    puffs = [(-0.7, 0.1, 0.5), (0.75, 0.1, 0.42), (0.15 * kind - 0.1, 0.35, 0.7)]
    for x, y, radius in puffs:
        sketch.disc(shade, x, y, radius)
    for x, y, radius in puffs:
        sketch.disc(meadow.grass, x - 0.12 * radius, y + 0.14 * radius, 0.76 * radius)
    for x, y in ((-0.7, 0.3), (-0.1, 0.7), (0.3, 0.4), (0.8, 0.25)) if kind else ():
        sketch.disc(mix(_FLOWERS[kind], meadow.grass, 0.35 if palette.dark else 0), x, y, 0.07)
    return sketch.sprite()


def _tuft(pixels: int, kind: int, palette: Palette) -> Surface:
    """Blades of grass, and perhaps a flower, which grow from the sprite's middle."""
    meadow = meadow_of(palette)
    sketch = Sketch(0.8, 1.5, pixels)
    for root, tip, height in ((-0.25, -0.7, 0.7), (0.0, -0.1, 1.0), (0.25, 0.6, 0.8)):
        sketch.polygon(mix(meadow.grass, meadow.track, 0.25), (root - 0.17, 0), (tip, height), (root + 0.17, 0))
    if kind < len(_FLOWERS):
        sketch.line(meadow.grass, (0.1, 0), (0.25, 1.2), 0.05)
        sketch.disc(_FLOWERS[kind], 0.25, 1.2, 0.24)
        sketch.disc("#f5b324", 0.25, 1.2, 0.09)
    return sketch.sprite()


def _stone(pixels: int, kind: int, palette: Palette) -> Surface:
    meadow = meadow_of(palette)
    sketch = Sketch(1.3, 0.8, pixels)
    outline = [(-1.2, -0.1), (-0.7, 0.55), (0.2 * kind, 0.7), (1.1, 0.25), (0.9, -0.5), (-0.5, -0.65)]
    sketch.polygon(mix(meadow.bedrock, BLACK, 0.08), *outline)
    sketch.polygon(mix(meadow.soil, WHITE, 0.13), *((0.9 * x - 0.08, 0.8 * y + 0.13) for x, y in outline))
    return sketch.sprite()


class GroundPainter(SceneryPainter):
    """Draws the ground that one camera sees."""

    def paint(self) -> None:
        bands = _bands(self._palette)
        lines = [self._edge(band) for band in bands]
        self._scatter_bushes()
        if min(y for _, y in lines[0]) < self._surface.height:
            bottom: list[Point] = [(x, self._surface.height) for x, _ in (lines[0][0], lines[0][-1])]
            for band, line, below in zip(bands, lines, [*lines[1:], bottom], strict=True):
                self._fill(band, line, below)
        self._scatter_tufts()
        self._scatter_stones()

    def _edge(self, band: _Band) -> list[Point]:
        """The pixels along the top of a band. The points of a wave keep their places as the camera moves."""
        camera, corners = self._camera, self._anatomy.ground_x
        x = np.array([self._left, self._right])
        if band.waves:
            step = self._grain * 0.7 / band.waves[0][0]
            step *= 2 ** math.ceil(math.log2(max(3 / (step * camera.scale), 1)))
            x = step * np.arange(math.floor(self._left / step), math.ceil(self._right / step) + 1)
        if not self._anatomy.is_level:
            x = np.union1d(x, corners[(x[0] < corners) & (corners < x[-1])])
        depths = band.depth + sum(size * np.sin(rate * (x / self._grain + band.depth)) for rate, size in band.waves)
        rows = camera.y - camera.scale * (self._anatomy.ground(x) + depths * self._grain)
        limit = 4 * self._surface.height
        return list(zip((camera.x + camera.scale * x).tolist(), rows.clip(-limit, limit).tolist(), strict=True))

    def _fill(self, band: _Band, line: list[Point], below: list[Point]) -> None:
        """Fill from a band's edge down to the next. Only an edge that stands out is worth smoothing."""
        surface = self._surface
        outline = [(x, y + 1) for x, y in line] + [(x, y + 2) for x, y in reversed(below)]
        pygame.draw.polygon(surface, band.colour, outline)
        if band.stands_out and (band.waves or not self._anatomy.is_level):
            seal(surface, pygame.draw.aalines(surface, band.colour, False, line))

    def _places(self, spacing: float, salt: int) -> tuple[Array, Array, Array]:
        """The x of points in view, about `spacing` apart, and two random numbers from 0 to 1 for each."""
        spacing *= self._grain
        cells = np.arange(0)
        if spacing * self._camera.scale >= 4:
            cells = np.arange(math.floor(self._left / spacing) - 1, math.ceil(self._right / spacing) + 1)
        shift, first, second = (1 + scatter_of(cells + _SALTS, salt)) / 2.001
        return spacing * (cells + shift), first, second

    def _scatter(self, make: _Maker, looks: Sequence[tuple[float, int]], chosen: Array, x: Array, y: Array) -> None:
        """Draw a sprite at each point. `looks` has each sprite's size and kind, and `chosen` a share of that list."""
        camera = self._camera
        sprites = [
            self._sprites(make, max(round(size * self._grain * camera.scale), 1), kind, self._palette)
            for size, kind in looks
        ]
        numbers = (chosen * len(looks)).astype(int)
        halves = np.array([sprite.size for sprite in sprites])[numbers] / 2
        corners = np.column_stack([camera.x + camera.scale * x, camera.y - camera.scale * y]) - halves
        shown = (-2 * halves[:, 1] < corners[:, 1]) & (corners[:, 1] < self._surface.height)
        batch = zip(numbers[shown].tolist(), corners[shown].round().tolist(), strict=True)
        self._surface.fblits([(sprites[number], corner) for number, corner in batch], pygame.BLEND_PREMULTIPLIED)

    def _scatter_bushes(self) -> None:
        x, chosen, _ = self._places(1.25, 3)
        lowest = self._anatomy.ground(np.add.outer([-0.2 * self._grain, 0, 0.2 * self._grain], x)).min(axis=0)
        self._scatter(_bush, _BUSHES, chosen, x, lowest + TRACK_BACK * self._grain)

    def _scatter_tufts(self) -> None:
        x, chosen, _ = self._places(0.27, 7)
        self._scatter(_tuft, _TUFTS, chosen**0.6, x, self._anatomy.ground(x) + (TRACK_BACK + 0.01) * self._grain)

    def _scatter_stones(self) -> None:
        x, chosen, depth = self._places(0.13, 13)
        self._scatter(_stone, _STONES, chosen**2, x, self._anatomy.ground(x) - (0.22 + 0.9 * depth) * self._grain)

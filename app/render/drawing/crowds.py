"""The tools that each kind of art draws a `Crowd` with."""

from collections.abc import Callable, Hashable
from functools import lru_cache

import numpy as np
import pygame
from numpy.typing import ArrayLike
from pygame import Surface

from upright.app.model.stage.crowd import FAILED, SUCCEEDED, Crowd
from upright.app.palette import Palette, mix, vivid
from upright.sim.core.arrays import Array

from .shapes import WHITE, Camera, blank, glow, ramp

_APPEAR_SECONDS = 0.2
_DOT_RADIUS = 24  # pixels, in the sprites of dots and glows


def as_number(colour: str) -> int:
    return int(colour[1:], 16)


def grade_stops(palette: Palette) -> list[tuple[float, str]]:
    """The colours of a run's snapshots from its first to its last, or of a group from its worst to its best."""
    ends = (palette.bad, palette.warn, palette.agent)
    return [(share, colour if palette.dark else vivid(colour)) for share, colour in zip((0, 0.5, 1), ends, strict=True)]


@lru_cache(4)
def _colours_by_ending(palette: Palette) -> Array:
    playing = mix(palette.accent, WHITE, 0.45) if palette.dark else palette.accent
    colours = [playing] * 4
    colours[SUCCEEDED] = palette.good if palette.dark else vivid(palette.good)
    colours[FAILED] = palette.bad if palette.dark else vivid(palette.bad)
    return np.array([as_number(colour) for colour in colours], np.uint32)


def colours_of(crowd: Crowd, palette: Palette) -> Array:
    """Each episode's colour: by its grade, or else by how it has ended. An elite that is playing is gold."""
    if (grades := crowd.grades) is not None:
        channels = ramp(grades, grade_stops(palette)).astype(np.uint32)
        return np.asarray(channels @ np.array([1 << 16, 1 << 8, 1], np.uint32))
    colours = _colours_by_ending(palette)[crowd.endings]
    if crowd.elite is not None:
        colours[crowd.elite & (crowd.since_end == 0)] = as_number(vivid(palette.warn))
    return np.asarray(colours)


def presence_of(crowd: Crowd) -> Array:
    """How much of each episode is to be seen, from 0 to 1, as it fades in and out."""
    return np.asarray(np.minimum(crowd.ages / _APPEAR_SECONDS, 1 - crowd.fading**2))


def scatter_of(labels: Array, salt: float) -> Array:
    """A number from -1 to 1 for each label. They look random, and are the same at every frame."""
    return np.asarray(2 * (np.sin(labels * 12.9898 + salt * 78.233) * 43758.5453 % 1) - 1)


@lru_cache(64)
def _mask(make: Callable[..., Surface], *arguments: Hashable) -> Array:
    """A sprite as `draw_sprites` takes it, with a clear border. Its green channel gives its shading."""
    sprite = make(*arguments)
    opacity = pygame.surfarray.array_alpha(sprite).T.astype(np.uint32)
    shading = pygame.surfarray.array_green(sprite).T.astype(np.uint32)
    return np.pad(opacity | np.minimum(shading, opacity) << 16, 1).copy()


class CrowdPainter:
    """Draws on one surface, in the world's units. Each argument is a number, or an array with one for each copy."""

    def __init__(self, surface: Surface, camera: Camera) -> None:
        self._surface = surface
        self._camera = camera

    def sprites(
        self,
        sprite: tuple[Hashable, ...],
        x: Array,
        y: Array,
        colours: ArrayLike,
        opacities: ArrayLike,
        angles: ArrayLike = 0.0,
        scales: tuple[ArrayLike, ArrayLike] = (1.0, 1.0),
    ) -> None:
        """Draw copies of a white sprite, tinted. `sprite` is the function that makes it, and then its arguments."""
        from .crowd_kernels import draw_sprites  # numba loads with the first crowd

        count = len(x)
        if not count:
            return
        places = np.empty((count, 5))
        places[:, 0] = self._camera.x + self._camera.scale * x
        places[:, 1] = self._camera.y - self._camera.scale * y
        places[:, 2] = angles
        places[:, 3], places[:, 4] = scales
        draw_sprites(self._pixels(), _mask(*sprite), places, *_for_each(count, colours, opacities))

    def dots(
        self, x: Array, y: Array, radii: ArrayLike, colours: ArrayLike, opacities: ArrayLike, soft: bool = False
    ) -> None:
        """Draw discs, or with `soft` glows."""
        size = _DOT_RADIUS if soft else max(1.0, round(float(np.max(radii, initial=0)) * self._camera.scale))
        sprite = (glow, size, WHITE, 1.0) if soft else (glow, size + 1, WHITE, 0.0, size)
        scale = np.multiply(radii, self._camera.scale / size)
        self.sprites(sprite, x, y, colours, opacities, scales=(scale, scale))

    def lines(
        self, x: Array, y: Array, radius: float, colours: ArrayLike, opacities: ArrayLike, fade: bool = False
    ) -> None:
        """Draw a line through each column of `x` and `y`. With `fade`, each fades towards its first point."""
        from .crowd_kernels import draw_lines

        points = np.empty((x.shape[1], len(x), 2))
        points[..., 0] = self._camera.x + self._camera.scale * x.T
        points[..., 1] = self._camera.y - self._camera.scale * y.T
        pixel_radius = max(radius * self._camera.scale, 0.5)
        draw_lines(self._pixels(), points, *_for_each(len(points), colours, opacities), pixel_radius, fade)

    def capsules(self, rows: Array, colours: ArrayLike, opacities: ArrayLike) -> None:
        """Draw rods with round ends, in order. Each row is as `draw_capsules` takes it, but in the world's units."""
        from .crowd_kernels import draw_capsules

        x, y, scale = self._camera
        rows = rows * (scale, -scale, scale, -scale, scale, scale, 1) + (x, y, x, y, 0, 0, 0)
        draw_capsules(self._pixels(), rows, *_for_each(len(rows), colours, opacities))

    def _pixels(self) -> Array:
        return np.asarray(pygame.surfarray.pixels2d(self._surface).T)


def _for_each(count: int, colours: ArrayLike, opacities: ArrayLike) -> tuple[Array, Array]:
    return np.full(count, colours, np.uint32), np.full(count, opacities, np.float64)


def compile_crowd_kernels() -> None:
    """Compile the kernels by drawing with each, so that the first crowd does not hold up the window."""
    painter = CrowdPainter(blank(4, 4), Camera(0, 0, 1))
    painter.dots(np.zeros(1), np.zeros(1), 1.0, 0, 1.0)
    painter.lines(np.zeros((2, 1)), np.zeros((2, 1)), 1.0, 0, 1.0)


def compile_capsule_kernel() -> None:
    """Compile the kernel that only rigs draw with. It is apart from the others so that no other task waits for it."""
    CrowdPainter(blank(4, 4), Camera(0, 0, 1)).capsules(np.ones((1, 7)), 0, 1.0)

"""Draws the futures that a planner imagines."""

import numpy as np
from pygame import Surface

from upright.app.model.stage.foresight import Imagined
from upright.app.palette import Palette
from upright.sim.core.arrays import Array

from .crowds import CrowdPainter, as_number, grade_stops
from .shapes import WHITE, Camera, Tinted, ramp

_WIDTH = 1 / 520  # a candidate's radius, as a share of the picture's height
_NEAREST_GHOST, _FURTHEST_GHOST = 0.38, 0.1  # opacities


def plan_ghosts(imagined: Imagined, palette: Palette) -> list[Tinted]:
    """The chosen plan as ghosts that fade into the future."""
    opacities = np.linspace(_NEAREST_GHOST, _FURTHEST_GHOST, len(imagined.ghosts)).round(2).tolist()
    return [Tinted(scene, palette.agent, one) for scene, one in zip(imagined.ghosts, opacities, strict=True)][::-1]


def rank_colours(count: int, palette: Palette) -> Array:
    """The red, green and blue of so many candidates, from the worst to the best."""
    return ramp(np.linspace(0, 1, count), grade_stops(palette)).astype(np.uint32)


def _rounded(paths: Array) -> Array:
    """Paths of (path, time, 2) with a point between each two, on the cubic through their neighbours."""
    padded = np.pad(paths, ((0, 0), (1, 1), (0, 0)), mode="edge")
    finer = paths.repeat(2, axis=1)[:, :-1]
    finer[:, 1::2] = (9 * (padded[:, 1:-2] + padded[:, 2:-1]) - padded[:, :-3] - padded[:, 3:]) / 16
    return finer


def paint_futures(surface: Surface, camera: Camera, imagined: Imagined, palette: Palette) -> None:
    """A line for each candidate, from red for the worst to blue for the best, and a bold one for the plan."""
    painter = CrowdPainter(surface, camera)
    radius = max(_WIDTH * surface.height, 0.6) / camera.scale
    ranks = np.linspace(0, 1, len(imagined.paths))
    colours = rank_colours(len(ranks), palette) @ np.array([1 << 16, 1 << 8, 1], np.uint32)
    x, y = _rounded(imagined.paths).T
    painter.lines(x, y, radius, colours, 0.35 + 0.3 * ranks)
    painter.dots(x[-1], y[-1], 2.2 * radius, colours, 0.8)
    bold = as_number(WHITE if palette.dark else palette.text)
    x, y = _rounded(imagined.chosen[None]).T
    painter.lines(x, y, 1.8 * radius, bold, 0.95)
    painter.dots(x[-1], y[-1], 4 * radius, bold, 1.0)

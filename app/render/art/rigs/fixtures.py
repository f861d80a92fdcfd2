"""What holds a rig that is fixed to the world: a rail for a slide, and a stand for a hinge or a weld."""

import math
from itertools import pairwise

import pygame
from pygame import Surface

from upright.app.palette import Palette, mix
from upright.app.render.drawing.shapes import BLACK, WHITE, Camera, Patch, bar
from upright.sim.core.scene import Point

from .anatomy import Anatomy
from .colours import INK, meadow_of


def _floor_pixel(surface: Surface, camera: Camera, anatomy: Anatomy, x: float) -> float:
    """The row at which a post ends: on the ground, or else below the stage."""
    below = surface.height + 4.0
    return min(camera.pixels(x, anatomy.ground_at(x))[1], below) if anatomy.design.ground else below


def _post_colour(palette: Palette) -> str:
    return mix(palette.steel, meadow_of(palette).woods, 0.55 if palette.dark else 0.3)


def paint_fixture(surface: Surface, camera: Camera, anatomy: Anatomy, palette: Palette) -> None:
    joint = anatomy.design.parts[0].joint
    if joint == "slide":
        _rail(surface, camera, anatomy, palette)
    elif joint != "free":
        _stand(surface, camera, anatomy, palette)


def _stand(surface: Surface, camera: Camera, anatomy: Anatomy, palette: Palette) -> None:
    """Draw a lattice tower with a bearing on top."""
    root = anatomy.design.parts[0]
    x, top = camera.pixels(*root.start)
    floor = max(_floor_pixel(surface, camera, anatomy, root.start[0]), top + 1)
    unit = anatomy.size * camera.scale
    colour = _post_colour(palette)

    def leg(side: int, row: float) -> Point:
        return x + side * (0.015 * unit + 0.2 * (row - top)), row

    rows = [top + 0.12 * unit]
    while rows[-1] < floor and len(rows) < 12:
        rows.append(min(rows[-1] + 0.35 * (rows[-1] - top) + 0.06 * unit + 1, floor))
    for upper, lower in pairwise(rows):
        for side in (-1, 1):
            bar(surface, colour, leg(side, upper), leg(-side, lower), max(0.004 * unit, 0.6))
    for side in (-1, 1):
        bar(surface, mix(colour, palette.steel, 0.3), leg(side, top), leg(side, floor), max(0.012 * unit, 0.8))
    radius = max(1.9 * root.radius, 0.05 * anatomy.size) if root.end else 0.05 * anatomy.size
    patch = Patch(surface, camera, [root.start], radius)
    patch.disc(mix(palette.steel, INK, 0.45), *root.start, radius)
    patch.disc(palette.steel, *root.start, 0.84 * radius)
    patch.paint()


def _rail(surface: Surface, camera: Camera, anatomy: Anatomy, palette: Palette) -> None:
    """Draw a rail through the first part, with a stop at each end of its range."""
    root = anatomy.design.parts[0]
    size = anatomy.size
    (x0, y), (x1, _) = root.ends
    low, high = root.range or (-math.inf, math.inf)
    stops = min(x0, x1) - root.radius + low, max(x0, x1) + root.radius + high
    view_left, view_right = camera.world(0, 0)[0] - size, camera.world(surface.width, 0)[0] + size
    thick = min(0.4 * root.radius, 0.02 * size)

    def slab(colour: str, left: float, right: float, top: float, bottom: float) -> None:
        left, right = max(left, view_left), min(right, view_right)
        corner = camera.pixels(left, top)
        extent = max((right - left) * camera.scale, 1), max((top - bottom) * camera.scale, 1)
        if left < right:
            surface.fill(colour, pygame.Rect(*map(round, corner), *map(round, extent)).clip(surface.get_rect()))

    colour = _post_colour(palette)
    ends = stops[0] - 0.07 * size, stops[1] + 0.07 * size
    spacing = 2 * size
    regular = range(math.floor(view_left / spacing), math.ceil(view_right / spacing))
    for x in ends if root.range else [spacing * (index + 0.5) for index in regular]:
        floor = camera.world(0, _floor_pixel(surface, camera, anatomy, x))[1]
        slab(colour, x - 0.028 * size, x + 0.028 * size, y, min(floor, y))
        slab(mix(colour, palette.steel, 0.4), x - 0.028 * size, x - 0.014 * size, y, min(floor, y))
    slab(mix(palette.steel, INK, 0.45), *ends, y + thick, y - 1.4 * thick)
    slab(palette.steel, *ends, y + thick, y - 0.3 * thick)
    slab(mix(palette.steel, WHITE, 0.5), *ends, y + thick, y + 0.5 * thick)
    tick = size / 4
    if tick * camera.scale > 6:
        middle = root.centre[0]
        first, last = (max(stops[0], view_left) - middle) / tick, (min(stops[1], view_right) - middle) / tick
        for index in range(math.ceil(first), math.floor(last) + 1):
            x = middle + index * tick
            shade = mix(palette.steel, BLACK, 0.5) if index else WHITE
            slab(shade, x - 0.003 * size, x + 0.003 * size, y + thick, y - thick)
    for stop, side in zip(stops, (-1, 1), strict=True) if root.range else ():
        patch = Patch(surface, camera, [(stop, y)], 0.15 * size)
        patch.box("#f2586a", stop, y - 0.035 * size, stop + side * 0.04 * size, y + 0.035 * size, 0.01 * size)
        outer = stop + side * 0.11 * size
        patch.box("#f2c14e", stop + side * 0.03 * size, y - 0.06 * size, outer, y + 0.06 * size, 0.015 * size)
        patch.disc(INK, stop + side * 0.07 * size, y, 0.016 * size)
        patch.paint()

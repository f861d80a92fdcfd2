"""Draws a random shove: a row of chevrons that strikes the body from one side, and fades."""

import math

from pygame import Surface

from upright.sim.core.scene import Point

from .shapes import grid, put, tinted

_SIZE = 0.03  # a chevron's half height, as a share of the picture's height
_MOST_CHEVRONS = 3


def _chevron(half_height: float, direction: float, colour: str, opacity: float) -> Surface:
    """A chevron that points right or left, with smooth edges."""
    thickness = 0.2 * half_height
    x, y = grid(half_height + thickness, half_height + 2 * thickness)
    x, y = direction * x - half_height / 2, abs(y)  # from its point, on its lower arm
    along = ((y - x) / 2).clip(0, half_height)  # the nearest point of the arm, which runs back at 45°
    distance = ((x + along) ** 2 + (y - along) ** 2) ** 0.5
    return tinted(colour, opacity * (thickness + 0.5 - distance).clip(0, 1))


def paint_shove(surface: Surface, at: Point, strength: float, age: float, colour: str) -> None:
    """Draw a shove on the pixel `at`. `strength` runs from -1 to 1, positive to the right, and `age` from 0 to 1."""
    direction = math.copysign(1, strength)
    size = max(_SIZE * surface.height * (0.6 + 0.4 * abs(strength)), 3)
    gap = size * (1.6 + 2 * (1 - min(4 * age, 1)))  # it closes in on the body
    for rank in range(math.ceil(_MOST_CHEVRONS * abs(strength))):
        opacity = min(2 * (1 - age), 1) * (1 - 0.25 * rank)
        put(surface, _chevron(size, direction, colour, opacity), (at[0] - direction * (gap + size * rank), at[1]))

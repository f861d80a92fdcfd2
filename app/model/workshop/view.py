"""Which part of the world the workshop shows."""

import math
from dataclasses import dataclass

from upright.sim.core.scene import Point
from upright.sim.rigs.design import Design

_LEAST_SCALE = 2.0
_MOST_SCALE = 8000.0
_MOST_EARTH = 0.22  # as a share of the height of a fitted view
_EMPTY_BOX = -0.8, 0.0, 0.8, 1.3  # what an empty page shows: left, bottom, right and top


@dataclass
class View:
    """A window on the world. Its pixels count from the top left."""

    width: float = 800
    height: float = 500
    centre: Point = (0.0, 0.8)
    scale: float = 200.0  # pixels for each metre

    def metres(self, pixels: float) -> float:
        return pixels / self.scale

    def to_pixels(self, point: Point) -> Point:
        x, y = self.centre
        return self.width / 2 + (point[0] - x) * self.scale, self.height / 2 - (point[1] - y) * self.scale

    def to_world(self, pixel: Point) -> Point:
        x, y = self.centre
        return x + self.metres(pixel[0] - self.width / 2), y - self.metres(pixel[1] - self.height / 2)

    def pitch(self, least_pixels: float) -> float:
        """The smallest round length that covers some pixels: 1, 2 or 5 times a power of ten."""
        least = self.metres(least_pixels)
        power = 10.0 ** math.floor(math.log10(least))
        return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)

    def pan(self, right: float, down: float) -> None:
        """Drag the world by some pixels."""
        self.centre = self.to_world((self.width / 2 - right, self.height / 2 - down))

    def zoom(self, factor: float, about: Point) -> None:
        """Magnify the world, and keep the point at a pixel where it is."""
        point = self.to_world(about)
        self.scale = min(max(self.scale * factor, _LEAST_SCALE), _MOST_SCALE)
        x, y = self.to_pixels(point)
        self.pan(about[0] - x, about[1] - y)

    def shows(self, design: Design) -> bool:
        """Whether all of a design's parts are in view."""
        corners = (design.box[:2], design.box[2:]) if design.parts else ()
        return all(0 <= x <= self.width and 0 <= y <= self.height for x, y in map(self.to_pixels, corners))

    def fit(self, design: Design, room: float = 0.45, with_world: bool = False, least_width: float = 0.0) -> None:
        """Show a design, with any ground that is near it. The `room` on each side is a share of its size.

        `with_world` also shows all the ground that has been drawn, and any pad.
        """
        left, bottom, right, top = design.box if design.parts else _EMPTY_BOX
        margin = room * max(right - left, top - bottom)
        xs = [(left + right) / 2]
        if with_world:
            xs += [x for x, _ in design.ground]
            xs += design.pad if design.parts and design.goal == "land" else ()
        heights = [design.ground_height(x) for x in xs if design.ground]
        shows_ground = with_world or (bool(heights) and bottom - heights[0] < 3 * margin)
        if shows_ground:
            left, right = min(left, *xs), max(right, *xs)
            bottom, top = min([bottom, *heights]), max([top, *heights])
        width = max(right - left + 2 * margin, least_width)
        scale = min(self.width / width, self.height / (top - bottom + 1.6 * margin))
        self.scale = min(max(scale, _LEAST_SCALE), _MOST_SCALE)
        middle = (bottom + top + 0.3 * margin) / 2
        if shows_ground:  # any spare room goes above the rig, where there is something to build
            middle = max(middle, bottom + self.metres((0.5 - _MOST_EARTH) * self.height))
        self.centre = (left + right) / 2, middle

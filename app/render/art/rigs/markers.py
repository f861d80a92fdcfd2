"""What shows how well a rig is doing: distance marks, a flag, height marks, the pad and a map of a race."""

import math
from collections.abc import Sequence
from functools import cached_property

import pygame
from pygame import Surface

from upright.app.palette import Palette, mix
from upright.app.render.art.lander.scenery import landing_pad
from upright.app.render.art.tables.text import text_sprite
from upright.app.render.drawing.shapes import WHITE, Sketch, bar, glow, put
from upright.sim.core.scene import Point
from upright.sim.rigs.scene import RigScene

from .anatomy import round_step
from .colours import INK, METAL, bright, meadow_of
from .ground import TRACK_BACK, TRACK_FRONT
from .scenery_painter import SceneryPainter

_SLANT = 0.7  # of a line across the track: how far right it goes for each step back
_LEAST_HEIGHT_FOR_WORDS = 90  # pixels
_PAD_WIDTH = 4.0  # in the units of the pad's sprite, for a pad as wide as its rig


def _metres(length: float) -> str:
    return f"{length:z,.4f}".rstrip("0").rstrip(".").replace("-", "−") + " m"


def _sign(text: str, height: int, paper: str, ink: str) -> Surface:
    """A number on a rounded board."""
    words = text_sprite(text, height, ink)
    half_width, half_height = words.width / 2 + 0.3 * height, 0.52 * height
    sketch = Sketch(half_width, half_height, 1)
    sketch.box(paper, -half_width, -half_height, half_width, half_height, 0.3 * height)
    sprite = sketch.sprite()
    put(sprite, words, (sprite.width / 2, sprite.height / 2 + 0.04 * height))
    return sprite


def _flag(pixels: int) -> Surface:
    """A chequered flag whose foot is the sprite's middle."""
    sketch = Sketch(0.5, 1.05, pixels)
    for column in range(4):
        for row in range(3):
            left, top = 0.11 * column, 1 - 0.1 * row - 0.015 * (column % 3)
            sketch.box(INK if (row + column) % 2 else WHITE, left, top - 0.1, left + 0.11, top)
    sketch.line(METAL, (0, 0), (0, 1), 0.015)
    return sketch.sprite()


def _arrow(pixels: int, turn: float, colour: str) -> Surface:
    sketch = Sketch(1, 1, pixels)
    corners = ((0.0, 1.0), (2.4, 0.9), (math.pi, 0.3), (-2.4, 0.9))
    sketch.polygon(colour, *((reach * math.cos(turn + at), reach * math.sin(turn + at)) for at, reach in corners))
    return sketch.sprite()


def _crown(pixels: int) -> Surface:
    sketch = Sketch(1.2, 1.1, pixels)
    outline = (-0.8, -0.7), (-1, 0.5), (-0.45, 0), (0, 0.8), (0.45, 0), (1, 0.5), (0.8, -0.7)
    sketch.path("#a86a00", [*outline, outline[0]], 0.1)
    sketch.polygon("#ffd23f", *outline)
    return sketch.sprite()


class MarkerPainter(SceneryPainter):
    """Draws the markers that one camera sees."""

    @cached_property
    def _font(self) -> int:
        """The height of the writing, in pixels."""
        return round(max(min(self._surface.height / 19, self._surface.width / 36), 15))

    def paint(self, scene: RigScene, trim: str, seconds: float) -> None:
        """Draw the goal's markers that lie on the ground."""
        goal = scene.design.goal
        if goal == "run" and scene.design.ground:
            self._distance_marks()
        elif goal == "land":
            self._pad(scene, trim, seconds)

    def _write(self, text: str, at: Point, paper: str, ink: str) -> None:
        if self._surface.height >= _LEAST_HEIGHT_FOR_WORDS:
            put(self._surface, self._sprites(_sign, text, self._font, paper, ink), at)

    def _on_track(self, x: float, depth: float) -> Point:
        """The pixel of a point that is level with x, but `depth` further back on the track."""
        grain = self._grain
        x += _SLANT * depth * grain
        return self._camera.pixels(x, self._anatomy.ground_at(x) + depth * grain)

    def _line_across(self, x: float, colour: str, width: float) -> None:
        radius = max(width * self._grain * self._camera.scale, 0.6)
        bar(self._surface, colour, self._on_track(x, TRACK_FRONT + 0.01), self._on_track(x, TRACK_BACK), radius)

    def _distance_marks(self) -> None:
        """Draw numbered lines across the track, counted from the start, and a flag at the distance that solves it."""
        anatomy = self._anatomy
        camera = self._camera
        meadow = meadow_of(self._palette)
        step = round_step(1.1 * anatomy.size)
        origin = anatomy.start[0]
        left, right = self._left - origin, self._right - origin
        if step * camera.scale < 12:
            return
        for half in range(2 * math.floor(left / step), 2 * math.ceil(right / step) + 1):
            x = origin + half * step / 2
            if half % 2:
                self._line_across(x, mix(meadow.track, meadow.chalk, 0.22), 0.005)
                continue
            self._line_across(x, mix(meadow.track, meadow.chalk, 0.6 if half else 1.0), 0.008 if half else 0.02)
            foot = self._on_track(x, TRACK_FRONT)
            if half % 4 == 0 or step * camera.scale > 4 * self._font:
                paper = mix(meadow.bedrock, INK, 0.3)
                self._write(_metres(half * step / 2), (foot[0], foot[1] + 0.7 * self._font), paper, meadow.chalk)
        solved = anatomy.design.solved
        if solved is not None and left - step < solved < right + step:
            self._line_across(origin + solved, bright(self._palette.good, self._palette), 0.02)
            flag = self._sprites(_flag, max(round(anatomy.size * camera.scale / 2) * 2, 2))
            put(self._surface, flag, self._on_track(origin + solved, TRACK_BACK))

    def height_marks(self, scene: RigScene, trim: str) -> None:
        """Draw a line at each round height above the ground under the rig, and a bold one at the best so far."""
        surface = self._surface
        camera = self._camera
        palette = self._palette
        level = self._anatomy.ground_at(scene.centre[0])
        step = round_step(2.2 * self._font / camera.scale)
        low, high = (camera.world(0, y)[1] - level for y in (surface.height, 0))
        pole = min(camera.pixels(scene.centre[0] + 1.5 * self._anatomy.size, 0)[0], surface.width - 3.6 * self._font)
        ink = mix(meadow_of(self._palette).horizon, palette.text, 0.6)
        thin = max(surface.height / 500, 0.6)
        bar(surface, ink, (pole, min(camera.pixels(0, level)[1], surface.height)), (pole, 0), 1.6 * thin)
        for count in range(max(math.ceil(2 * low / step), 1), math.floor(2 * high / step) + 1):
            y = camera.pixels(0, level + count * step / 2)[1]
            bar(surface, ink, (pole - (0.3 if count % 2 else 0.6) * self._font, y), (pole, y), thin)
            if count % 2 == 0:
                self._write(_metres(count * step / 2), (pole + 1.7 * self._font, y), palette.panel, palette.muted)
        if scene.best_clearance > 0.02 * self._anatomy.size:
            y = camera.pixels(0, level + scene.best_clearance)[1]
            start = camera.pixels(scene.centre[0] - 1.1 * self._anatomy.size, 0)[0]
            dash = max(self._font // 2, 2)
            for x in range(round(pole), round(max(start, 0)), -2 * dash):
                bar(surface, trim, (x - dash, y), (x, y), 1.8 * thin)
            decimals = max(2 - math.floor(math.log10(2 * self._anatomy.size)), 0)
            best = f"Best {scene.best_clearance:.{decimals}f} m"
            self._write(best, (max(start - 2 * self._font, 3 * self._font), y), trim, INK)

    def _pad(self, scene: RigScene, trim: str, seconds: float) -> None:
        """Draw the pad. Its lamps turn green under a rig that has come down on it, and red after a crash."""
        anatomy = self._anatomy
        camera = self._camera
        palette = self._palette
        left, right = anatomy.pad
        levels = anatomy.ground([left + (right - left) * share / 8 for share in range(9)])
        unit = anatomy.grain / _PAD_WIDTH
        middle = camera.pixels((left + right) / 2, levels[4])
        if levels.max() - levels.min() < 0.1 * unit and (right - left) * camera.scale < 2 * self._surface.width:
            width = max(round((right - left) * camera.scale), 1)
            scale = max(round(unit * camera.scale), 1)
            put(self._surface, self._sprites(landing_pad, width / scale, scale, palette), middle)
        else:
            self._stripes(left, right, unit)
        is_down = any(scene.touching) and left <= scene.centre[0] <= right
        colour = palette.good if is_down else trim
        colour = bright(palette.bad if scene.failed else colour, palette)
        pulse = 1.0 if is_down else round(3 + 2 * math.cos(4 * seconds)) / 5
        radius = max(round(0.7 * unit * camera.scale), 2)
        for x, y in ((left, levels[0]), (right, levels[-1])):
            lamp = self._sprites(glow, radius, colour, 0.9 * pulse, radius / 6)
            put(self._surface, lamp, camera.pixels(x, y + 0.62 * unit))
        self.point_to(middle, colour)

    def _stripes(self, left: float, right: float, unit: float) -> None:
        """Mark a pad that is not level with stripes that follow the ground."""
        anatomy, camera = self._anatomy, self._camera
        count = min(max(round((right - left) / (0.4 * unit)), 1), 200) | 1
        xs = [left + (right - left) * index / count for index in range(count + 1)]
        points = [camera.pixels(x, y - 0.15 * unit) for x, y in zip(xs, anatomy.ground(xs).tolist(), strict=True)]
        view = self._surface.get_rect().inflate(self._surface.size)
        for index in range(count):
            if view.collidepoint(points[index]):
                colour = "#232a47" if index % 2 else "#f2c14e"
                bar(self._surface, colour, points[index], points[index + 1], max(0.15 * unit * camera.scale, 1))

    def crown(self, top: Point) -> None:
        """Mark the leader of a race, given the top of it."""
        size = max(round(0.07 * self._anatomy.size * self._camera.scale), 2)
        x, y = self._camera.pixels(*top)
        put(self._surface, self._sprites(_crown, size), (x, y - 1.8 * size))

    def point_to(self, pixel: Point, colour: str) -> None:
        """If a pixel is out of view, draw an arrow that points to it from the nearest edge."""
        view = self._surface.get_rect()
        if view.collidepoint(pixel):
            return
        size = max(round(0.6 * self._font), 1)
        x = min(max(pixel[0], 2 * size), view.width - 2 * size)
        y = min(max(pixel[1], 2 * size), view.height - 2 * size)
        turn = round(math.atan2(y - pixel[1], pixel[0] - x), 1)
        put(self._surface, self._sprites(_arrow, size, turn, colour), (x, y))

    def race_map(self, runners: Sequence[tuple[float, str]], chief: tuple[float, str] | None) -> None:
        """Draw the whole track in small, with a dot for each runner's x and colour, and a larger one for the chief."""
        surface = self._surface
        palette = self._palette
        anatomy = self._anatomy
        if surface.height < 200 or surface.width < 480:
            return
        unit = self._font / 21
        area = pygame.FRect(0, 0, 210 * unit, 22 * unit)
        area.bottomright = surface.width - 12 * unit, surface.height - 12 * unit
        put(surface, self._sprites(_map_frame, unit, palette), area.center)
        origin = anatomy.start[0]
        furthest = max(x for x, _ in [*runners, *filter(None, [chief])]) - origin
        length = max(furthest, anatomy.design.solved or 0.0, 6 * anatomy.size)
        for group, radius in ((runners, 3.0 if len(runners) > 8 else 5.0), ([chief] if chief else [], 5.5)):
            spots = {round(7 + 91 * max((x - origin) / length, -0.03)): colour for x, colour in group}
            for spot, colour in spots.items():
                dot = self._sprites(glow, (radius + 1) * unit, colour, 0.0, radius * unit)
                put(surface, dot, (area.left + 2 * spot * unit, area.centery))


def _map_frame(unit: float, palette: Palette) -> Surface:
    sketch = Sketch(105, 11, unit)
    sketch.box(palette.border, -105, -11, 105, 11, 11)
    sketch.box(palette.panel, -104, -10, 104, 10, 10)
    sketch.box(palette.steel, -91, -0.7, 91, 0.7)
    for end in (-91, 91):
        sketch.box(palette.steel, end - 0.8, -5, end + 0.8, 5)
    return sketch.sprite()

"""Turns a scene into pixels, with the art for its kind."""

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import pygame
from pygame import Surface

from upright.app.model.stage.crowd import Crowd
from upright.app.model.stage.frame import Frame, Racer, Who
from upright.app.palette import Palette
from upright.app.render.drawing.art import ART, Art, Lane
from upright.app.render.drawing.futures import paint_futures, plan_ghosts
from upright.app.render.drawing.shapes import Cache, Size, Tinted, blank
from upright.app.render.drawing.shoves import paint_shove
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point, Scene
from upright.sim.core.task import Task

from . import art

Caches = tuple[Cache, Cache]  # for sprites, and for backdrops
_GHOST_OPACITY = 0.45


class Pixels:
    """One opaque picture that no later paint changes. `buffer` has the layout of Qt's `Format_RGB32`."""

    def __init__(self, surface: Surface, crafts: Sequence[Point] = ()) -> None:
        self.surface = surface
        self.crafts = crafts  # in a race, the pixel just above each racer
        self.size: Size = surface.size
        self.stride = surface.get_pitch()

    @classmethod
    def blank(cls, size: Size) -> "Pixels":
        """A new picture, for Qt to draw into."""
        surface = blank(*size)
        surface.fill("black")
        return cls(surface)

    @property
    def buffer(self) -> memoryview:
        """The pixels themselves, not a copy: keep the frame for as long as an image wraps them."""
        return memoryview(cast(bytearray, self.surface.get_view("0")))

    def rgb(self) -> Array:
        """A copy, as height x width x RGB."""
        pixels = bytearray(pygame.image.tobytes(self.surface, "RGB"))
        return np.frombuffer(pixels, np.uint8).reshape(self.size[1], self.size[0], 3)


@cache
def _all_art() -> dict[type[Scene], type[Art[Any]]]:
    for module in pkgutil.walk_packages(art.__path__, f"{art.__name__}."):
        importlib.import_module(module.name)
    return ART


def new_caches() -> Caches:
    return Cache(megabytes=96), Cache(megabytes=48)


def thumbnail(task: Task, size: Size, palette: Palette, caches: Caches | None = None) -> Pixels:
    """A still picture that stands for a task."""
    art = _all_art()[task.scene_type](*(caches or new_caches()))
    return Pixels(art.thumbnail(task, _at_least_a_pixel(size), palette))


class Painter:
    """Draws one stage. It keeps that stage's caches and effects, so each stage needs a painter of its own."""

    def __init__(self, palette: Palette, *, parallax: bool = True, caches: Caches | None = None) -> None:
        self.palette = palette
        self._parallax = parallax
        self._caches = caches or new_caches()
        self._art: dict[tuple[type[Scene], int], Art[Any]] = {}

    def art_for(self, scene: Scene, lane: int = 0) -> Art[Any]:
        """The art for a kind of scene. Each lane of a race has its own, for its own smoke and trails."""
        if (key := (type(scene), lane)) not in self._art:
            self._art[key] = _all_art()[type(scene)](*self._caches, self._parallax)
        return self._art[key]

    def reset(self) -> None:
        """Clear the smoke of the last episode."""
        for one in self._art.values():
            one.reset()

    def paint(
        self,
        scene: Scene,
        size: Size,
        *,
        pilot: Who = "agent",
        ghosts: Sequence[Tinted] = (),
        crowd: Crowd | None = None,
        dt: float = 0.0,
    ) -> Pixels:
        """Draw at `size` device pixels. `dt` is the simulated time since the last paint; 0 freezes the effects."""
        size = _at_least_a_pixel(size)
        mine = self.art_for(scene)
        trim = self.palette.you if pilot == "you" else self.palette.agent
        mine.advance(scene, self.palette, max(dt, 0.0))
        mine.follow([scene], crowd, max(dt, 0.0))
        return Pixels(mine.paint(scene, size, mine.camera(scene, size), self.palette, trim, ghosts, crowd))

    def paint_frame(self, frame: Frame, size: Size, dt: float) -> Pixels:
        """Draw all that a frame holds, as `paint` does."""
        if frame.race is not None:
            return self._paint_race(frame.race.racers, _at_least_a_pixel(size), max(dt, 0.0))
        colours = {"agent": self.palette.agent, "you": self.palette.you, "belief": self.palette.good}
        colours["prediction"] = self.palette.warn
        ghosts = [Tinted(ghost.scene, colours[ghost.role], _GHOST_OPACITY) for ghost in frame.ghosts]
        if frame.imagined is not None:
            ghosts = [*plan_ghosts(frame.imagined, self.palette), *ghosts]
        pixels = self.paint(frame.scene, size, pilot=frame.pilot, ghosts=ghosts, crowd=frame.crowd, dt=dt)
        if frame.imagined is not None:
            camera = self.art_for(frame.scene).camera(frame.scene, pixels.size)
            paint_futures(pixels.surface, camera, frame.imagined, self.palette)
        for at, strength, age in frame.shoves:
            paint_shove(pixels.surface, self.to_pixels(frame.scene, size, at), strength, age, self.palette.bad)
        return pixels

    def _paint_race(self, racers: Sequence[Racer], size: Size, dt: float) -> Pixels:
        lanes = [Lane(self.art_for(one.scene, place), one.scene, one.colour) for place, one in enumerate(racers)]
        for lane in lanes:
            lane.art.advance(lane.scene, self.palette, dt)
        lanes[0].art.follow([lane.scene for lane in lanes], None, dt)
        return Pixels(*lanes[0].art.paint_race(lanes, size, self.palette))

    def to_world(self, scene: Scene, size: Size, pixel: Point) -> Point:
        return self.art_for(scene).camera(scene, _at_least_a_pixel(size)).world(*pixel)

    def to_pixels(self, scene: Scene, size: Size, point: Point) -> Point:
        return self.art_for(scene).camera(scene, _at_least_a_pixel(size)).pixels(*point)


def _at_least_a_pixel(size: Size) -> Size:
    return max(1, int(size[0])), max(1, int(size[1]))

"""A scene in, pixels out."""

from collections.abc import Sequence
from typing import Literal, cast

import numpy as np
import pygame
from pygame import Surface

from ...sim.arrays import Array
from ...sim.scene import CartScene, LanderScene, Point, Scene
from ..palette import Palette
from .cart_art import CartArt
from .lander_art import LanderArt
from .scenery import calm
from .shapes import Cache, Ghost, Size, View

__all__ = ["Frame", "Ghost", "Painter", "Pilot"]

Pilot = Literal["agent", "you"]


class Frame:
    """One opaque picture that no later paint changes. `buffer` has the layout of Qt's `Format_RGB32`."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.size: Size = surface.size
        self.stride = surface.get_pitch()

    @property
    def buffer(self) -> memoryview:
        """The pixels themselves, not a copy: keep the frame for as long as an image wraps them."""
        return memoryview(cast(bytearray, self.surface.get_view("0")))

    def rgb(self) -> Array:
        """A copy, as height x width x RGB."""
        pixels = bytearray(pygame.image.tobytes(self.surface, "RGB"))
        return np.frombuffer(pixels, np.uint8).reshape(self.size[1], self.size[0], 3)


class Painter:
    """Draws one stage. It keeps that stage's caches and effects, so each stage needs a painter of its own."""

    def __init__(self, palette: Palette, *, parallax: bool = True) -> None:
        """Without `parallax` the far scenery stands still, which keeps a film small."""
        self.palette = palette
        sprites, self._layers = Cache(megabytes=96), Cache(megabytes=48)
        self._carts, self._landers = CartArt(sprites, self._layers, parallax), LanderArt(sprites, self._layers)

    def reset(self) -> None:
        """Clear the smoke of the last episode."""
        self._carts.reset()
        self._landers.reset()

    def paint(
        self, scene: Scene, size: Size, *, pilot: Pilot = "agent", ghosts: Sequence[Ghost] = (), dt: float = 0.0
    ) -> Frame:
        """Draw at `size` device pixels. `dt` is the simulated time since the last paint; 0 freezes the effects."""
        size, dt = _at_least_a_pixel(size), max(dt, 0.0)
        trim = self.palette.you if pilot == "you" else self.palette.agent
        if isinstance(scene, CartScene):
            self._carts.advance(scene, dt)
            return Frame(self._carts.paint(scene, size, self._view(scene, size), self.palette, trim, ghosts))
        if isinstance(scene, LanderScene):
            self._landers.advance(scene, self.palette, dt)
            return Frame(self._landers.paint(scene, size, self._view(scene, size), self.palette, trim, ghosts))
        surface = self._layers(calm, size, self.palette).copy()
        if scene.pixels is not None:
            height, width = scene.pixels.shape[:2]
            picture = pygame.image.frombuffer(scene.pixels.tobytes(), (width, height), "RGB")
            area = picture.get_rect().fit(surface.get_rect())
            surface.blit(pygame.transform.smoothscale(picture, area.size), area)
        return Frame(surface)

    def to_world(self, scene: Scene, size: Size, pixel: Point) -> Point:
        return self._view(scene, _at_least_a_pixel(size)).world(*pixel)

    def to_pixels(self, scene: Scene, size: Size, point: Point) -> Point:
        return self._view(scene, _at_least_a_pixel(size)).pixels(*point)

    def _view(self, scene: Scene, size: Size) -> View:
        if isinstance(scene, CartScene):
            return self._carts.view(scene, size)
        return self._landers.view(size) if isinstance(scene, LanderScene) else View(0, size[1], 1)


def _at_least_a_pixel(size: Size) -> Size:
    return max(1, int(size[0])), max(1, int(size[1]))

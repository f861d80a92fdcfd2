"""Carts on a rail high above a valley."""

import math
from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Surface

from ...sim.scene import CART_SIZE, RAIL_DEPTH, CartScene, Point
from ..palette import Palette, mix, vivid
from .scenery import valley
from .shapes import (
    BLACK,
    WHITE,
    Cache,
    Ghost,
    Size,
    Sketch,
    View,
    bar,
    from_pixels,
    glow,
    grid,
    haunt,
    put,
    silhouette,
    stamp,
    tinted,
)

_HALF, _TALL = CART_SIZE[0] / 2, CART_SIZE[1]
_WHEEL, _AXLE = 0.078, 0.17
_ROD = 0.021
_SHORT = 0.25  # a pole under this length needs a close camera
_BUFFER = 0.15  # from a bumper's face back to its post
_INK = "#141a30"


def _reach(scene: CartScene) -> float:
    return sum(scene.lengths) if scene.jointed else max(scene.lengths)


def rods(scene: CartScene) -> list[tuple[Point, Point]]:
    """Each rod's hinge and tip."""
    found, hinge = [], (scene.x, 0.0)
    for angle, length in zip(scene.angles, scene.lengths, strict=True):
        tip = hinge[0] + length * math.sin(angle), hinge[1] + length * math.cos(angle)
        found.append((hinge, tip))
        hinge = tip if scene.jointed else hinge
    return found


class CartArt:
    def __init__(self, sprites: Cache, layers: Cache) -> None:
        self._sprites, self._layers = sprites, layers
        self.reset()

    def reset(self) -> None:
        self._lowest = 0.0  # how far below the hinge a pole has lately hung: the camera tilts down to it

    def view(self, scene: CartScene, size: Size) -> View:
        """The whole track where the poles stay large enough; otherwise a closer camera that follows the cart."""
        width, height = size
        reach = max(math.ceil(_reach(scene) * 10 - 1e-6) / 10, 0.5)
        half = scene.track + _HALF + _BUFFER + 0.17
        if not scene.jointed and min(scene.lengths) < _SHORT:
            scale, hinge = min(height / (1.2 * reach + 0.62), width / (2 * reach + 0.6)), 0.67
        else:
            scale = max(width / (2 * half), min(0.26 * height / reach, width / (2 * reach + 1)))
            scale, hinge = min(scale, 0.4 * height / reach), 0.55
        hidden = max(0.0, half - width / 2 / scale)
        centre = hidden * min(max(scene.x / scene.track, -1), 1)
        lowest = min(self._lowest, *(tip[1] for _, tip in rods(scene)))
        level = min(hinge * height, 0.96 * height + lowest * scale)
        return View(round(width / 2 - centre * scale), round(level), scale)

    def advance(self, scene: CartScene, dt: float) -> None:
        if dt == 0 and max(map(abs, scene.angles)) <= scene.fail_angle:
            self._lowest = 0.0
        self._lowest = min(self._lowest * math.exp(-0.1 * dt), *(tip[1] for _, tip in rods(scene)))

    def paint(
        self,
        scene: CartScene,
        size: Size,
        view: View,
        palette: Palette,
        trim: str,
        ghosts: Sequence[Ghost] = (),
        overview: bool = True,
    ) -> Surface:
        surface = self._backdrop(size, view, palette)
        sprite, k = self._sprites, view.scale
        view_of_cart = view._replace(x=round(view.pixels(scene.x, 0)[0]) - scene.x * k)  # the body stays crisp
        links = rods(scene)
        for index in range(len(links) if scene.jointed else 1):
            length = scene.lengths[index] if scene.jointed else max(scene.lengths)
            lean = abs(scene.angles[index]) if scene.jointed else max(map(abs, scene.angles))
            colour = palette.bad if lean > scene.fail_angle else palette.text
            wedge = sprite(_wedge, round(length * k * 1.08), scene.fail_angle, colour)
            x, y = view_of_cart.pixels(*links[index][0])
            put(surface, wedge, (x, y - wedge.height / 2))
        self._rail(surface, scene, view, palette)
        self._ghosts(surface, view, ghosts)
        for crate in scene.crates:
            stamp(surface, sprite(_crate, crate.side, k), view, *crate.pose)
        self._cart(surface, scene, view_of_cart, palette, trim)
        self._poles(surface, scene, view_of_cart, palette, trim)
        if overview and size[0] < 2 * (scene.track + _HALF) * k and size[1] >= 160:
            self._overview(surface, scene, palette, trim)
        return surface

    def _backdrop(self, size: Size, view: View, palette: Palette) -> Surface:
        """The hills slide a little against the camera, which sets them far away."""
        width, height = size
        spare_x, spare_y = width // 16, height // 8
        unit = min(height, 0.8 * width)
        wide = self._layers(valley, (width + 2 * spare_x, height + spare_y), round(0.6 * height), unit, palette)
        left = spare_x * (1 + math.tanh((width / 2 - view.x) / width * 2))
        top = min(max(0.55 * height - view.y, 0) * 0.4, spare_y)
        return wide.subsurface((int(left), int(top), width, height)).copy()

    def _rail(self, surface: Surface, scene: CartScene, view: View, palette: Palette) -> None:
        sprite, k = self._sprites, view.scale
        end = scene.track + _HALF + _BUFFER + 0.1
        top = round(view.pixels(0, -RAIL_DEPTH)[1])

        def slab(colour: str, left: float, right: float, down: float, thick: float) -> None:
            x = round(view.x + left * k)
            area = pygame.Rect(x, top + round(down * k), max(1, round((right - left) * k)), max(1, round(thick * k)))
            surface.fill(colour, area.clip(surface.get_rect()))

        bays = max(2, round(end / 0.7))
        girder = mix(palette.steel, _INK, 0.62 if palette.dark else 0.25)
        pier = mix(girder, palette.hills, 0.35)
        for index in range(bays + 1):
            x = (end - 0.25) * (2 * index / bays - 1)
            slab(pier, x - 0.035, x + 0.035, 0, surface.height / k)
            slab(mix(pier, palette.steel, 0.3), x - 0.035, x - 0.02, 0, surface.height / k)
            put(surface, sprite(_bracket, k, pier), (view.x + x * k, top + 0.24 * k))
        slab(girder, -end, end, 0, 0.125)
        slab(mix(girder, BLACK, 0.3), -end, end, 0.11, 0.02)
        slab(palette.steel, -end, end, 0, 0.032)
        slab(mix(palette.steel, WHITE, 0.5), -end, end, 0, 0.01)
        mark = mix(girder, WHITE, 0.45)
        marks = int(scene.track / 0.2 + 1e-6)
        for index in range(-marks, marks + 1):
            x = index * 0.2
            if 0 <= view.x + x * k < surface.width:
                colour = "#ff7580" if abs(x) > 0.8 * scene.track else mark if index else WHITE
                half = 0.005 if index % 5 else 0.009
                slab(colour, x - half, x + half, 0.046, 0.024 if index % 5 else 0.05)
        for side in (-1, 1):
            post = scene.track + _HALF + _BUFFER
            face = min(max(scene.track, side * scene.x) + _HALF, post - 0.03)
            slab(palette.steel, min(side * face, side * post), max(side * face, side * post), -0.24, 0.03)
            put(surface, sprite(_bumper, k), (view.x + side * (face + 0.018) * k, top - 0.225 * k))
            put(surface, sprite(_post, side, k, girder), (view.x + side * post * k, top))

    def _ghosts(self, surface: Surface, view: View, ghosts: Sequence[Ghost]) -> None:
        sprite, k = self._sprites, view.scale
        for scene, colour, opacity in ghosts:
            if isinstance(scene, CartScene):
                haunt(surface, sprite(_ghost_cart, k, colour), view.pixels(scene.x, -RAIL_DEPTH / 2), opacity * 0.7)
                for (hinge, tip), angle, length in zip(rods(scene), scene.angles, scene.lengths, strict=True):
                    rod = sprite(_ghost_rod, length, round(math.degrees(angle)) % 180, k, colour)
                    haunt(surface, rod, view.pixels((hinge[0] + tip[0]) / 2, (hinge[1] + tip[1]) / 2), opacity)

    def _cart(self, surface: Surface, scene: CartScene, view: View, palette: Palette, trim: str) -> None:
        sprite, k = self._sprites, view.scale
        if palette.dark:
            put(surface, sprite(glow, 0.6 * k, trim, 0.22), view.pixels(scene.x, -0.16))
        put(surface, sprite(_body, k, palette, trim), view.pixels(scene.x, 0))
        for side in (-_AXLE, _AXLE):
            stamp(surface, sprite(_wheel, k, trim), view, scene.x + side, _WHEEL - RAIL_DEPTH, -scene.x / _WHEEL)
        if scene.push:
            at = view.pixels(scene.x + scene.push * (_HALF + 0.17), -_TALL / 2)
            put(surface, sprite(_arrow, scene.push, k, trim), at)

    def _poles(self, surface: Surface, scene: CartScene, view: View, palette: Palette, trim: str) -> None:
        sprite, k = self._sprites, view.scale
        links = rods(scene)
        order = range(len(links)) if scene.jointed else sorted(range(len(links)), key=lambda i: -scene.lengths[i])
        for index in order:
            (hinge, tip), colour = links[index], palette.poles[index]
            start, end = view.pixels(*hinge), view.pixels(*tip)
            slim = 0.72 if scene.lengths[index] < _SHORT else 1.0
            radius = max(slim * _ROD * k, 1.2)
            if slim < 1 and abs(scene.angles[index]) <= scene.fail_angle:  # dots carry a short pole's lean outwards
                for step in range(1, 5):
                    share = 1 + (0.02 + 0.05 * step) / scene.lengths[index]
                    x, y = (a + (b - a) * share for a, b in zip(hinge, tip, strict=True))
                    stamp(surface, sprite(_dot, 0.012 - 0.0015 * step, k, colour), view, x, y)
            bar(surface, mix(colour, _INK, 0.3) if radius > 2 else colour, start, end, radius)
            if radius > 2:
                dx, dy = -0.3 * radius * math.cos(scene.angles[index]), -0.3 * radius * math.sin(scene.angles[index])
                bar(surface, colour, (start[0] + dx, start[1] + dy), (end[0] + dx, end[1] + dy), 0.62 * radius)
            stamp(surface, sprite(_ball, max(0.031 * slim, 1.8 / k), k, colour), view, *tip)
        for hinge in {link[0] for link in links}:
            stamp(surface, sprite(_hinge, k, trim), view, *hinge)

    def _overview(self, surface: Surface, scene: CartScene, palette: Palette, trim: str) -> None:
        """The whole track in small, for when its ends are out of view."""
        unit = min(surface.height, surface.width) / 400
        x, y = surface.width - 80 * unit, surface.height - 16 * unit
        put(surface, self._sprites(_small_track, unit, palette), (x, y))
        along = min(max(scene.x / scene.track, -1), 1)
        put(surface, self._sprites(glow, 9 * unit, trim, 0.7, 4 * unit), (x + 56 * unit * along, y))


def _small_track(unit: float, palette: Palette) -> Surface:
    sketch = Sketch(72, 10, unit)
    sketch.box(palette.border, -72, -10, 72, 10, 10)
    sketch.box(palette.panel, -71, -9, 71, 9, 9)
    sketch.box(palette.steel, -61, -1, 61, 1)
    sketch.box(palette.steel, -0.7, -3.5, 0.7, 3.5)
    for side in (-61, 61):
        sketch.box(palette.bad, side - 1.5, -5, side + 1.5, 5, 1.5)
    return sketch.sprite()


def _wedge(radius: int, angle: float, colour: str) -> Surface:
    """The leans that are still allowed. Its point is the middle of the bottom edge."""
    x, y = grid(radius * math.sin(angle) + 2, radius / 2 + 1)
    y = y + y.shape[0] / 2
    inside = y * math.sin(angle) - abs(x) * math.cos(angle)  # pixels from the nearer side
    r = np.hypot(x, y)
    edge = np.clip(max(0.9, radius / 260) - abs(inside), 0, 1)
    fill = np.clip(inside + 0.5, 0, 1) * (0.025 + 0.065 * r / max(radius, 1))
    return tinted(colour, (fill + 0.2 * edge) * np.clip(radius - r, 0, 1))


def _body(scale: float, palette: Palette, trim: str) -> Surface:
    sketch, paint = Sketch(_HALF, _TALL + 0.04, scale), palette.chassis
    sketch.box(_INK, -_HALF + 0.05, -_TALL - 0.035, _HALF - 0.05, -0.1, 0.02)
    sketch.box(mix(paint, "#39446e" if palette.dark else BLACK, 0.35), -_HALF, -_TALL, _HALF, 0, 0.05)
    sketch.box(paint, -_HALF, -_TALL + 0.055, _HALF, 0, 0.05)
    sketch.box(mix(paint, WHITE, 0.9 if palette.dark else 0.2), -_HALF + 0.04, -0.022, _HALF - 0.04, -0.008, 0.007)
    bright = trim if palette.dark else vivid(trim)
    sketch.box(bright, -_HALF, -0.128, _HALF, -0.078)
    for side in (-1, 1):
        sketch.disc(_INK, side * _AXLE, _WHEEL - RAIL_DEPTH, _WHEEL + 0.016)
        sketch.box(mix(trim, _INK, 0.45), side * (_HALF - 0.022), -0.128, side * _HALF, -0.078)
    sketch.box("#00000000", -_HALF, -_TALL - 0.06, _HALF, -_TALL - 0.02)
    for slot in (-0.04, 0, 0.04):
        sketch.box(mix(paint, _INK, 0.7), slot - 0.007, -0.2, slot + 0.007, -0.15, 0.007)
    sketch.polygon(mix(paint, palette.steel, 0.6), (-0.075, 0), (0.075, 0), (0.045, -0.048), (-0.045, -0.048))
    return sketch.sprite()


def _wheel(scale: float, trim: str) -> Surface:
    sketch = Sketch(_WHEEL, _WHEEL, scale)
    sketch.disc("#59648a", 0, 0, _WHEEL)
    sketch.disc("#dfe5f5", 0, 0, _WHEEL * 0.8)
    sketch.disc(_INK, 0, 0, _WHEEL * 0.68)
    for spoke in range(3):
        angle = spoke * math.tau / 3
        sketch.line("#dfe5f5", (0, 0), (0.052 * math.sin(angle), 0.052 * math.cos(angle)), 0.009)
    sketch.disc(trim, 0, 0, 0.022)
    return sketch.fine


def _ball(radius: float, scale: float, colour: str) -> Surface:
    sketch = Sketch(radius, radius, scale)
    sketch.disc(mix(colour, _INK, 0.3), 0, 0, radius)
    sketch.disc(colour, -0.1 * radius, 0.1 * radius, 0.84 * radius)
    sketch.disc(mix(colour, WHITE, 0.6), -0.32 * radius, 0.34 * radius, 0.26 * radius)
    return sketch.fine


def _dot(radius: float, scale: float, colour: str) -> Surface:
    sketch = Sketch(radius, radius, scale)
    sketch.disc(colour, 0, 0, radius)
    return sketch.fine


def _hinge(scale: float, trim: str) -> Surface:
    sketch = Sketch(0.033, 0.033, scale)
    sketch.disc(_INK, 0, 0, 0.028)
    sketch.disc(trim, 0, 0, 0.02)
    sketch.disc(WHITE, 0, 0, 0.008)
    return sketch.fine


def _arrow(side: int, scale: float, colour: str) -> Surface:
    sketch = Sketch(0.14, 0.07, scale)
    sketch.box(colour, -0.125 * side, -0.019, 0.05 * side, 0.019, 0.012)
    sketch.polygon(colour, (0.025 * side, 0.062), (0.135 * side, 0), (0.025 * side, -0.062))
    return sketch.sprite()


def _bracket(scale: float, colour: str) -> Surface:
    sketch = Sketch(0.24, 0.15, scale)
    for side in (-1, 1):
        sketch.line(colour, (0, -0.11), (0.21 * side, 0.125), 0.014)
    return sketch.sprite()


def _bumper(scale: float) -> Surface:
    sketch = Sketch(0.02, 0.07, scale)
    sketch.box("#f2586a", -0.018, -0.065, 0.018, 0.065, 0.014)
    return sketch.sprite()


def _post(side: int, scale: float, colour: str) -> Surface:
    sketch = Sketch(0.11, 0.33, scale)
    sketch.polygon(colour, (0, 0), (0, 0.26), (0.04 * side, 0.26), (0.1 * side, 0))
    sketch.box("#f2c14e", -0.03, 0, 0.035, 0.32, 0.012)
    for low in (0.03, 0.125, 0.22):
        sketch.polygon(_INK, (-0.03, low), (0.033, low + 0.04), (0.033, low + 0.08), (-0.03, low + 0.04))
    return sketch.sprite()


def _crate(side: float, scale: float) -> Surface:
    half, inner = side / 2, side * 0.36
    sketch = Sketch(half, half, scale)
    sketch.box("#e0a862", -half, -half, half, half, side * 0.06)
    sketch.box("#96622f", -inner, -inner, inner, inner)
    for gap in (-inner / 3, inner / 3):
        sketch.box("#744720", gap - side * 0.015, -inner, gap + side * 0.015, inner)
    sketch.line("#cf9550", (-inner, -inner), (inner, inner), side * 0.07)
    for x in (-0.43 * side, 0.43 * side):
        for y in (-0.43 * side, 0.43 * side):
            sketch.disc("#5a3a1c", x, y, side * 0.028)
    return sketch.fine


def _ghost_cart(scale: float, colour: str) -> Surface:
    sketch, top = Sketch(_HALF, RAIL_DEPTH / 2, scale), RAIL_DEPTH / 2
    sketch.box(WHITE, -_HALF, top - _TALL, _HALF, top, 0.05)
    for side in (-_AXLE, _AXLE):
        sketch.disc(WHITE, side, _WHEEL - top, _WHEEL)
    return silhouette(sketch.sprite(), colour)


def _ghost_rod(length: float, degrees: int, scale: float, colour: str) -> Surface:
    s, c = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    half, radius = length * scale / 2, max(0.7 * _ROD * scale, 0.7)
    x, y = grid(half * abs(s) + radius + 1, half * abs(c) + radius + 1)
    beyond = np.maximum(abs(x * s + y * c) - half, 0)
    alpha = np.clip(radius + 0.5 - np.sqrt((x * c - y * s) ** 2 + beyond**2), 0, 1)
    return from_pixels((alpha * 255).astype(np.uint32) << 24 | int(colour[1:], 16))

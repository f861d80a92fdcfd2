"""Anti-aliased drawing. Sprites hold premultiplied alpha, so that scaling and turning them leaves no dark fringe."""

import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pygame
from pygame import BLEND_PREMULTIPLIED, Surface

from upright.app.palette import rgb
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point, Scene

Size = tuple[int, int]
WHITE = "#ffffff"
BLACK = "#000000"
_PATCH_PIXELS = 400_000  # a patch is drawn less finely where it would have more than this
_DRAWN_AREAS: WeakKeyDictionary[Surface, pygame.Rect] = WeakKeyDictionary()  # of the sprites that were stamped


class Camera(NamedTuple):
    """A camera: the pixel at which the world's origin lies, and the pixels to a metre."""

    x: float
    y: float
    scale: float

    def pixels(self, x: float, y: float) -> Point:
        return self.x + x * self.scale, self.y - y * self.scale

    def world(self, px: float, py: float) -> Point:
        return (px - self.x) / self.scale, (self.y - py) / self.scale


class Tinted(NamedTuple):
    """A translucent cart or craft, drawn behind the real one."""

    scene: Scene
    colour: str
    opacity: float


class Cache:
    """Caches surfaces by the call that makes them. The least recently used are dropped beyond `megabytes`."""

    def __init__(self, megabytes: int) -> None:
        self.limit = megabytes << 20
        self.used = 0
        self._kept: OrderedDict[Hashable, Surface] = OrderedDict()

    def __call__(self, make: Callable[..., Surface], *args: Hashable) -> Surface:
        key = (make, args)
        if (surface := self._kept.get(key)) is not None:
            self._kept.move_to_end(key)
            return surface
        surface = self._kept[key] = make(*args)
        self.used += _bytes(surface)
        while self.used > self.limit and len(self._kept) > 1:
            self.used -= _bytes(self._kept.popitem(last=False)[1])
        return surface


def _bytes(surface: Surface) -> int:
    return surface.get_pitch() * surface.height + 512


def blank(width: float, height: float) -> Surface:
    """A transparent surface whose pixels are 0xAARRGGBB."""
    size = max(1, math.ceil(width)), max(1, math.ceil(height))
    return Surface(size, pygame.SRCALPHA, 32, (0xFF0000, 0xFF00, 0xFF, 0xFF000000))


def copy_of(surface: Surface) -> Surface:
    """A copy of a large surface made by `blank`. It is quicker than `Surface.copy`, and releases the GIL."""
    return pygame.image.frombuffer(np.array(surface.get_view("0")).data, surface.size, "BGRA")


def grid(half_width: float, half_height: float) -> tuple[Array, Array]:
    """The centres of a sprite's pixels, measured from its middle, with y up."""
    w, h = max(1, math.ceil(half_width)), max(1, math.ceil(half_height))
    return np.arange(0.5 - w, w, dtype=np.float32)[None, :], -np.arange(0.5 - h, h, dtype=np.float32)[:, None]


def pack(colour: Any, alpha: Array) -> Array:
    """Premultiplied pixels from a colour, or an array of RGB, and opacities from 0 to 1."""
    alpha = np.clip(alpha, 0, 1)
    channels = np.asarray(rgb(colour) if isinstance(colour, str) else colour, np.float32)
    pixels: Array = (alpha * 255 + 0.5).astype(np.uint32) << 24
    for index, shift in enumerate((16, 8, 0)):
        pixels |= (alpha * channels[..., index] + 0.5).astype(np.uint32) << shift
    return pixels


def from_pixels(pixels: Array) -> Surface:
    surface = blank(pixels.shape[1], pixels.shape[0])
    pygame.surfarray.pixels2d(surface).T[:] = pixels
    return surface


def tinted(colour: Any, alpha: Array) -> Surface:
    return from_pixels(pack(colour, alpha))


def ramp(at: Array, stops: Sequence[tuple[float, str]]) -> Array:
    """RGB along a gradient."""
    where = [stop[0] for stop in stops]
    colours = np.array([rgb(stop[1]) for stop in stops])
    return np.stack([np.interp(at, where, channel) for channel in colours.T], axis=-1)


def gradient(size: Size, stops: Sequence[tuple[float, str]]) -> Surface:
    """An opaque surface shaded from top (0) to bottom (1)."""
    surface = blank(*size)
    column = pack(ramp(np.linspace(0, 1, size[1]), stops), np.ones(size[1]))
    pygame.surfarray.pixels2d(surface).T[:] = column[:, None]
    return surface


def glow(radius: float, colour: str, opacity: float, core: float = 0.0) -> Surface:
    """A soft round light, with a solid disc of `core` pixels in its middle."""
    if radius > 96 and not core:  # nothing in it is sharp, so it is cheaper to enlarge a small one
        return pygame.transform.smoothscale(glow(96, colour, opacity), (round(2 * radius),) * 2)
    distance = np.hypot(*grid(radius, radius))
    alpha = opacity * np.clip(1 - distance / max(radius, 1), 0, 1) ** 2
    return tinted(colour, np.maximum(alpha, np.clip(core + 0.5 - distance, 0, 1)) if core else alpha)


def put(surface: Surface, sprite: Surface, at: Point) -> None:
    """Draw a sprite with its middle on the nearest pixel corner."""
    corner = round(at[0] - sprite.width / 2), round(at[1] - sprite.height / 2)
    surface.blit(sprite, corner, special_flags=BLEND_PREMULTIPLIED)


def fineness(scale: float) -> int:
    """How many times finer than the screen sprites are drawn, at `scale` pixels to a metre."""
    if scale < 32:
        return 4
    return 3 if scale < 320 else 2


def _without_margins(sprite: Surface) -> tuple[Surface, Point]:
    """The part of a sprite that is drawn on, and how far its middle is from the sprite's. It is quicker to turn."""
    if (area := _DRAWN_AREAS.get(sprite)) is None:
        area = _DRAWN_AREAS[sprite] = sprite.get_bounding_rect().inflate(2, 2).clip(sprite.get_rect())
    offset = area.x + (area.width - sprite.width) / 2, area.y + (area.height - sprite.height) / 2
    return sprite.subsurface(area), offset


def stamp(surface: Surface, fine: Surface, camera: Camera, x: float, y: float, angle: float = 0.0) -> None:
    """Draw a fine sprite at a pose in the world, to a fraction of a pixel."""
    px, py = camera.pixels(x, y)
    n = fineness(camera.scale)
    reach = (fine.width + fine.height) / n
    if not (-reach < px < surface.width + reach and -reach < py < surface.height + reach):
        return
    drawn, (right, down) = _without_margins(fine)
    turned = pygame.transform.rotate(drawn, math.degrees(angle) % 360) if angle else drawn
    cos, sin = math.cos(angle), math.sin(angle)
    left, dx = divmod(round(px * n + right * cos + down * sin - turned.width / 2), n)
    top, dy = divmod(round(py * n + down * cos - right * sin - turned.height / 2), n)
    width, height = turned.width // n + 2, turned.height // n + 2
    aligned = blank(width * n, height * n)
    aligned.blit(turned, (dx, dy), special_flags=pygame.BLEND_RGBA_ADD)
    surface.blit(pygame.transform.smoothscale(aligned, (width, height)), (left, top), special_flags=BLEND_PREMULTIPLIED)


def bar(surface: Surface, colour: str, start: Point, end: Point, radius: float) -> None:
    """A thick line with smooth sides: a polygon inside, and anti-aliased lines over its ragged edge."""
    ax, ay = start
    bx, by = end
    length = math.hypot(bx - ax, by - ay) or 1.0
    nx = (by - ay) / length
    ny = (ax - bx) / length
    # pygame counts from a pixel's middle.
    ax, ay = ax - 0.5, ay - 0.5
    bx, by = bx - 0.5, by - 0.5
    areas = []
    for inset in (0.5, 1.0, 1.5, 2.0):
        r = max(radius - inset, 0.0)
        corners = [(ax + nx * r, ay + ny * r), (bx + nx * r, by + ny * r), (bx - nx * r, by - ny * r)]
        corners.append((ax - nx * r, ay - ny * r))
        areas.append(pygame.draw.aalines(surface, colour, True, corners))
        if r == 0:
            break
    else:
        pygame.draw.polygon(surface, colour, [(round(x), round(y)) for x, y in corners])
    seal(surface, areas[0].unionall(areas))


def seal(surface: Surface, area: pygame.Rect) -> None:
    """Make an area opaque again where pygame's rounding has left an alpha of 254."""
    surface.fill((0, 0, 0, 255), area, pygame.BLEND_RGBA_MAX)


def silhouette(sprite: Surface, colour: str) -> Surface:
    """A sprite's shape in one colour, with straight alpha so that `put_ghost` can fade it."""
    flat = sprite.copy()
    flat.fill((0, 0, 0, 255), special_flags=pygame.BLEND_RGBA_MULT)
    flat.fill((*rgb(colour), 0), special_flags=pygame.BLEND_RGBA_ADD)
    return flat


def put_ghost(surface: Surface, flat: Surface, at: Point, opacity: float) -> None:
    """Draw a silhouette translucently."""
    flat.set_alpha(round(255 * min(max(opacity, 0.0), 1.0)))
    surface.blit(flat, (round(at[0] - flat.width / 2), round(at[1] - flat.height / 2)))


class Sketch:
    """A sprite being drawn in metres around its middle, y up, several times finer than the screen."""

    def __init__(self, half_width: float, half_height: float, scale: float) -> None:
        self._n = n = fineness(scale)
        w, h = math.ceil(half_width * scale) + 1, math.ceil(half_height * scale) + 1
        self.fine = blank(2 * w * n, 2 * h * n)
        self._view = Camera(w * n, h * n, scale * n)

    def polygon(self, colour: str, *points: Point) -> None:
        pygame.draw.polygon(self.fine, colour, [self._view.pixels(*point) for point in points])

    def box(self, colour: str, left: float, bottom: float, right: float, top: float, corner: float = 0.0) -> None:
        x0, y0 = map(round, self._view.pixels(min(left, right), top))
        x1, y1 = map(round, self._view.pixels(max(left, right), bottom))
        pygame.draw.rect(self.fine, colour, (x0, y0, x1 - x0, y1 - y0), border_radius=round(corner * self._view.scale))

    def disc(self, colour: str, x: float, y: float, radius: float) -> None:
        pygame.draw.circle(self.fine, colour, self._view.pixels(x, y), radius * self._view.scale)

    def line(self, colour: str, start: Point, end: Point, radius: float) -> None:
        ax, ay = start
        bx, by = end
        k = radius / (math.hypot(bx - ax, by - ay) or math.inf)
        nx = (by - ay) * k
        ny = (ax - bx) * k
        self.polygon(colour, (ax + nx, ay + ny), (bx + nx, by + ny), (bx - nx, by - ny), (ax - nx, ay - ny))
        self.disc(colour, ax, ay, radius)
        self.disc(colour, bx, by, radius)

    def path(self, colour: str, points: Sequence[Point], radius: float) -> None:
        for start, end in pairwise(points):
            self.line(colour, start, end, radius)

    def sprite(self) -> Surface:
        """The drawing at the screen's resolution."""
        return pygame.transform.smoothscale(self.fine, (self.fine.width // self._n, self.fine.height // self._n))


class Patch(Sketch):
    """A sketch in the world's own coordinates, over the part of a surface that lies within `margin` of some points.

    It suits a drawing that changes at every frame, or under a camera that zooms, since nothing is cached.
    """

    def __init__(self, surface: Surface, camera: Camera, points: Sequence[Point], margin: float) -> None:
        xs, ys = zip(*points, strict=True)
        left, top = camera.pixels(min(xs) - margin, max(ys) + margin)
        right, bottom = camera.pixels(max(xs) + margin, min(ys) - margin)
        left, top = math.floor(max(left - 1, 0)), math.floor(max(top - 1, 0))
        width = math.ceil(min(right + 1, surface.width)) - left
        height = math.ceil(min(bottom + 1, surface.height)) - top
        self.in_view = width > 0 and height > 0
        area = width * height if self.in_view else 0
        self._n = n = min(max(int(math.sqrt(_PATCH_PIXELS / max(area, 1))), 2), 4)
        self.fine = blank(width * n, height * n) if self.in_view else blank(n, n)
        self._view = Camera((camera.x - left) * n, (camera.y - top) * n, camera.scale * n)
        self._surface = surface
        self._corner = left, top

    def paint(self, opacity: float = 1.0) -> None:
        """Put the drawing on the surface."""
        if self.in_view:
            sprite = self.sprite()
            if opacity < 1:
                sprite.fill([round(255 * max(opacity, 0.0))] * 4, special_flags=pygame.BLEND_RGBA_MULT)
            self._surface.blit(sprite, self._corner, special_flags=BLEND_PREMULTIPLIED)

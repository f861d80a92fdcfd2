"""The lander over its moon, with its flames, dust and wind."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from pygame import BLEND_PREMULTIPLIED, Rect, Surface

from upright.app.model.stage.crowd import Crowd
from upright.app.palette import Palette, vivid
from upright.app.render.drawing import particles
from upright.app.render.drawing.art import Art, Lane
from upright.app.render.drawing.shapes import (
    BLACK,
    WHITE,
    Cache,
    Camera,
    Size,
    Tinted,
    copy_of,
    glow,
    grid,
    put,
    put_ghost,
    stamp,
    tinted,
)
from upright.sim.core.scene import Point, Pose
from upright.sim.core.task import Task
from upright.sim.lander.scene import LANDER_WORLD, LanderScene, legs_of

from . import scenery
from . import sprites as parts
from .crowd import paint_crowd

# The heights that are always in view.
_FLOOR = 0.2
_CEILING = LANDER_WORLD[1] + 0.8
_DUST_HEIGHT = 3.5  # the engine raises dust from this far up
_SPECKS = [(n * 0.7549 % 1, n * 0.5698 % 1, n * 0.618 % 1) for n in range(1, 19)]  # evenly scattered: x, y and phase


def _overlay(height: int) -> float:
    """The pixels left clear at the top for the score: 36 on a small stage, and as many again on a dense screen."""
    return max(37.0, 0.093 * height) if height >= 200 else 0.02 * height


def _ground_at(scene: LanderScene, x: float) -> float:
    for (x0, y0), (x1, y1) in pairwise(scene.ground):
        if x <= x1:
            return y0 + (y1 - y0) * max(0.0, x - x0) / (x1 - x0)
    return scene.ground[-1][1]


class LanderArt(Art[LanderScene]):
    """Draws the landers."""

    scene_type = LanderScene

    def __init__(self, sprites: Cache, layers: Cache, parallax: bool = True) -> None:
        self.sky_camera: Camera | None = None  # for the far scenery, when the real camera is too close for it
        self._terrain: tuple[object, Surface, Surface] | None = None
        self.particles = particles.Particles(sprites)
        super().__init__(sprites, layers, parallax)

    def reset(self) -> None:
        self.particles.reset()
        self._burn = [0.0] * 3  # main, right and left: a flame lingers for a moment, so that rapid pulses do not strobe
        self._drift = 0.0
        self._broke_at: float | None = None
        self._contacts: tuple[bool, ...] = ()

    def camera(self, scene: LanderScene, size: Size) -> Camera:
        width, height = size
        scale = min((height - _overlay(height)) / (_CEILING - _FLOOR), width / (LANDER_WORLD[0] + 0.6))
        spare = height - _overlay(height) - (_CEILING - _FLOOR) * scale
        return Camera(width / 2 - LANDER_WORLD[0] / 2 * scale, height + _FLOOR * scale - 0.3 * spare, scale)

    def advance(self, scene: LanderScene, palette: Palette, dt: float) -> None:
        fade = math.exp(-dt / 0.045) if dt else 0.0
        main, side = scene.engines
        self._burn = [max(now, burn * fade) for now, burn in zip((main, -side, side), self._burn, strict=True)]
        if not scene.pieces:
            self._broke_at = None
        if not dt:
            return
        self.particles.advance(dt)
        self._drift += scene.wind * dt
        dt = min(dt, 0.1)
        if scene.pieces:
            self._emit_smoke(scene, palette, dt)
        else:
            self._exhaust(scene, palette, dt)

    def _exhaust(self, scene: LanderScene, palette: Palette, dt: float) -> None:
        emit = self.particles.emit
        hull = scene.hull
        heading = Pose(0, 0, hull.angle)
        main, turning = scene.engines
        if main:
            emit(particles.EMBER, 45 * main * dt, hull.place(0, -1.1), heading.place(0, -6), 1.8)
            height = hull.y - _ground_at(scene, hull.x)
            if height < _DUST_HEIGHT and math.cos(hull.angle) > 0.5:
                x = hull.x + height * math.tan(hull.angle)
                for side in (-1, 1):
                    at = x + 0.3 * side, _ground_at(scene, x + 0.3 * side) + 0.1
                    emit(
                        particles.dust(palette.dust),
                        55 * main * dt * (1 - height / _DUST_HEIGHT),
                        at,
                        (4.5 * side, 0.6),
                        1.6,
                    )
        if turning:
            side = 1 if turning < 0 else -1  # turning left takes a push from the right
            at = hull.place(side * (parts.THRUSTER[0] + 0.3), parts.THRUSTER[1])
            emit(particles.vapour(palette.dust), 50 * abs(turning) * dt, at, heading.place(5 * side, 0), 1.0)
        for leg, down, was_down in zip(scene.legs, scene.contacts, self._contacts, strict=False):
            if down and not was_down:
                emit(particles.dust(palette.dust), 4, leg.place(0, -0.25), (0, 0.4), 1.8)
        self._contacts = scene.contacts

    def _emit_smoke(self, scene: LanderScene, palette: Palette, dt: float) -> None:
        emit = self.particles.emit
        time = self.particles.time
        if self._broke_at is None:
            self._broke_at = time
            at = scene.pieces[0].pose[:2]
            emit(particles.dust(palette.dust), 14, at, (0, 0.5), 7)
            emit(particles.SMOKE, 14, at, (0, 1.2), 3)
            emit(particles.FIRE, 12, at, (0, 1.5), 4.5)
            emit(particles.SPARK, 50, at, (0, 5), 9)
        piece = self.particles.random.choice(scene.pieces[:3])
        at = piece.pose.place(*np.mean(piece.outline, axis=0).tolist())
        emit(particles.SMOKE, (3 + 18 * math.exp(self._broke_at - time)) * dt, at, (0, 0.6), 0.5)

    def paint(
        self,
        scene: LanderScene,
        size: Size,
        camera: Camera,
        palette: Palette,
        trim: str,
        ghosts: Sequence[Tinted] = (),
        crowd: Crowd | None = None,
    ) -> Surface:
        surface, ground = self._scenery(scene, size, camera, palette)
        if not scene.pieces:
            self._flames(surface, ground, scene, camera, palette)
        self._lights(surface, scene, camera, palette, trim)
        if crowd:
            paint_crowd(surface, crowd, camera, palette)
        for other, colour, opacity in ghosts:
            if isinstance(other, LanderScene) and not other.pieces:
                shape = self._sprites(
                    parts.ghost, round(math.degrees(other.hull.angle) / 3) * 3 % 360, camera.scale, colour
                )
                put_ghost(surface, shape, camera.pixels(other.hull.x, other.hull.y), opacity)
        self._craft(surface, scene, camera, palette, trim)
        self.particles.paint(surface, camera)
        return surface

    def paint_race(
        self, lanes: Sequence[Lane["LanderArt", LanderScene]], size: Size, palette: Palette
    ) -> tuple[Surface, list[Point]]:
        """All share the ground, since they have the same seed. Each cabin is painted in its lane's colour."""
        camera = self.camera(lanes[0].scene, size)
        surface, ground = self._scenery(lanes[0].scene, size, camera, palette)
        self._lights(surface, replace(lanes[0].scene, contacts=(False,), pieces=()), camera, palette, palette.agent)
        for lane in lanes:
            if not lane.scene.pieces:
                lane.art._flames(surface, ground, lane.scene, camera, palette)
        for lane in lanes[::-1]:
            lane.art._craft(surface, lane.scene, camera, palette, lane.colour, cabin=lane.colour)
        for lane in lanes:
            lane.art.particles.paint(surface, camera)
        places = [lane.scene.pieces[0].pose if lane.scene.pieces else lane.scene.hull for lane in lanes]
        return surface, [camera.pixels(place.x, place.y + 0.75) for place in places]

    def _scenery(self, scene: LanderScene, size: Size, camera: Camera, palette: Palette) -> tuple[Surface, Surface]:
        """A new picture of the sky and the ground, and the ground alone."""
        key = (size, camera, scene.ground, scene.pad, palette)
        if self._terrain is None or self._terrain[0] != key:
            ground = scenery.ground(size, camera, scene.ground, scene.pad, palette, self._sprites)
            sky = self._layers(scenery.space, size, self.sky_camera or camera, palette)
            self._terrain = key, ground, scenery.over(sky, ground)
        _, ground, backdrop = self._terrain
        surface = copy_of(backdrop)
        self._weather(surface, scene, camera, palette)
        return surface, ground

    def thumbnail(self, task: Task, size: Size, palette: Palette) -> Surface:
        """The lander in flight. The deterministic lander is shown on its pad."""
        down = task.deterministic
        hull = Pose(10, 3.87, 0) if down else Pose(9.9, 5.2, -0.25)
        engines = (0.0, 0.0) if down else (1.0, 0.0)
        if task.action_space.continuous:
            hull = Pose(10.2, 4.9, 0.3)
            engines = (0.6, 1.0)
        hills = (4.6, 5.2, 4.9, 4.3, 3.3, 3.3, 3.3, 4.4, 5.0, 4.2, 3.8)
        ground = tuple((2.0 * index, height) for index, height in enumerate(hills))
        scene = LanderScene(ground, (8, 12, 3.3), hull, legs_of(hull), (down, down), engines)
        scale = size[1] / (3.0 if down else 3.6)
        camera = Camera(size[0] / 2 - 10 * scale, size[1] + (2.5 if down else 2.75) * scale, scale)
        self.sky_camera = self.camera(scene, size)
        self.advance(scene, palette, 0.0)
        return self.paint(scene, size, camera, palette, palette.agent)

    def _weather(self, surface: Surface, scene: LanderScene, camera: Camera, palette: Palette) -> None:
        """Draw twinkling stars, and streaks that travel with the wind."""
        camera = self.sky_camera or camera
        sprite = self._sprites
        k = camera.scale
        time = self.particles.time
        sky = camera.pixels(0, 7)[1]
        for x, y, phase in _SPECKS[:10]:
            bright = round(3 + 3 * math.sin(time * (1 + 2 * phase) + 40 * phase)) / 6
            put(surface, sprite(_twinkle, max(0.2 * k, 1), palette.star, bright), (0.72 * x * surface.width, y * sky))
        if strength := min(round(abs(scene.wind) / 2.5 + 0.3), 8):
            streak = sprite(_streak, strength, scene.wind > 0, k, palette.star if palette.dark else palette.steel)
            lap = surface.width + 6 * k
            for x, y, phase in _SPECKS:
                along = (x * lap + self._drift * (0.7 + 0.6 * phase) * k) % lap - 3 * k
                put(surface, streak, (along, camera.pixels(0, 5 + 8.5 * y)[1]))

    def _lights(self, surface: Surface, scene: LanderScene, camera: Camera, palette: Palette, trim: str) -> None:
        """Draw the pad's lamps. They turn green under a lander with both feet on the pad, and red after a crash."""
        left, right, level = scene.pad
        landed = all(scene.contacts) and left <= scene.hull.x <= right and not scene.pieces
        colour = palette.good if landed else trim
        if scene.pieces:
            colour = palette.bad
        colour = colour if palette.dark else vivid(colour)
        k = camera.scale
        for index in range(-3, 4):
            wave = 1 if landed else round(2 + 2 * math.cos(self.particles.time * 4 + abs(index) * 1.1)) / 4
            tall = abs(index) == 3
            lamp = self._sprites(
                glow, (0.55 if tall else 0.3) * k, colour, 0.2 + 0.7 * wave, (0.09 if tall else 0.05) * k
            )
            put(
                surface,
                lamp,
                camera.pixels((left + right) / 2 + index * (right - left) / 6, level + (0.62 if tall else -0.47)),
            )

    def _flames(self, surface: Surface, ground: Surface, scene: LanderScene, camera: Camera, palette: Palette) -> None:
        sprite = self._sprites
        k = camera.scale
        hull = scene.hull
        flicker = 0.9 + 0.1 * math.sin(self.particles.time * 83)
        if (size := round(self._burn[0] * flicker * 8) / 8) > 0.2:
            length = parts.FLAME_LENGTH * size
            middle = hull.place(0, 0.03 - parts.NOZZLE - length / 2)
            stamp(surface, sprite(parts.jet, length, 0.26, k, parts.FLAME), camera, *middle, hull.angle)
            area = Rect(0, 0, 2.2 * k + 8, 2.2 * k + 8).move_to(center=camera.pixels(*middle))
            hidden = area.move(0, ground.height - surface.height)  # the ground is in front of the flame
            surface.blit(ground, area, hidden, BLEND_PREMULTIPLIED)
            put(surface, sprite(glow, 2 * k, "#ff9a3c", 0.4 * size), camera.pixels(*hull.place(0, -0.8)))
        for burn, side in zip(self._burn[1:], (1, -1), strict=True):
            if (size := round(burn * flicker * 4) / 4) > 0.2:
                stops = ((0.0, "#4d8dff"), (0.8, WHITE if palette.dark else "#a9ccff"))
                middle = hull.place(side * (parts.THRUSTER[0] + 0.36 * size), parts.THRUSTER[1])
                jet = sprite(parts.jet, 0.75 * size, 0.11, k, stops)
                stamp(surface, jet, camera, *middle, hull.angle + side * math.pi / 2)
        floor = _ground_at(scene, hull.x)
        level = abs(_ground_at(scene, hull.x - 1) - floor) + abs(_ground_at(scene, hull.x + 1) - floor) < 0.15
        if level and (near := round(8 - 2 * (hull.y - floor))) > 0:
            put(surface, sprite(_shadow, min(near, 8), k), camera.pixels(hull.x, floor - 0.07))

    def _craft(
        self, surface: Surface, scene: LanderScene, camera: Camera, palette: Palette, trim: str, cabin: str = WHITE
    ) -> None:
        sprite = self._sprites
        k = camera.scale
        metal = "#c3cbe3" if palette.dark else "#434d72"
        trim = trim if palette.dark else vivid(trim)
        for pose, outline, part in scene.pieces:
            shape = (
                sprite(parts.shard, outline, k, trim, cabin)
                if part == "hull"
                else sprite(parts.leg, 1, k, metal, False)
            )
            stamp(surface, shape, camera, *pose)
        if scene.pieces:
            return
        for side, leg in zip((1, -1), scene.legs, strict=False):
            stamp(surface, sprite(parts.leg, side, k, metal), camera, *leg)
        stamp(surface, sprite(parts.hull, k, trim, cabin), camera, *scene.hull)
        x, y = camera.pixels(scene.hull.x, scene.hull.y)
        if y < 0:
            at = min(max(x, k), surface.width - k), _overlay(surface.height) + 0.5 * k
            put(surface, sprite(parts.pointer, k, trim), at)


def _twinkle(radius: float, colour: str, bright: float) -> Surface:
    x, y = grid(radius + 1, radius + 1)
    x, y = abs(x - 0.5) / radius, abs(y - 0.5) / radius
    return tinted(colour, (0.3 + 0.7 * bright) * np.clip(1.15 - np.sqrt(x) - np.sqrt(y), 0, 1) * 1.6)


def _streak(strength: int, rightwards: bool, scale: float, colour: str) -> Surface:
    half = (0.35 + 0.15 * strength) * scale
    thick = max(1.0, 0.035 * scale)
    x, y = grid(half, thick)
    head = np.clip(0.5 + (x if rightwards else -x) / (2 * half), 0, 1)
    return tinted(colour, (0.25 + 0.05 * strength) * head**1.5 * np.clip(12 * (1 - head), 0, 1) * (1 - abs(y) / thick))


def _shadow(near: int, scale: float) -> Surface:
    x, y = grid(1.3 * scale, 0.1 * scale)
    return tinted(BLACK, 0.07 * near * (1 - (x / (1.3 * scale)) ** 2 - (y / (0.1 * scale)) ** 2))

"""Particles. Each follows a closed-form path from its birth, so a frame only has to look up where it is."""

import math
import random
from typing import NamedTuple

from pygame import BLEND_PREMULTIPLIED, Surface

from upright.app.palette import mix
from upright.sim.core.scene import Point

from .shapes import Cache, Camera, glow

MAX_PARTICLES = 220
_STAGES = 10  # sprites over a particle's life
_ZOOM_STEP = 1.1  # sprites are made at scales that are powers of this, so that a zoom needs few new ones


class ParticleKind(NamedTuple):
    """How one sort of particle looks and moves. Pairs run from birth to death."""

    colours: tuple[str, str]
    radii: tuple[float, float]
    opacity: float
    life: float
    drag: float
    lift: float  # the vertical speed that it drifts towards
    solid: bool = False


EMBER = ParticleKind(("#ffd27a", "#ff5a2a"), (0.13, 0.06), 0.8, 0.35, 2.0, 0.0, solid=True)
SPARK = ParticleKind(("#ffe9a8", "#ff5a2a"), (0.2, 0.07), 0.8, 1.1, 1.2, -5.0, solid=True)
FIRE = ParticleKind(("#ffd98a", "#e0401f"), (0.8, 1.5), 1.3, 0.55, 4.0, 1.0)
SMOKE = ParticleKind(("#6d6f88", "#85879e"), (0.35, 1.2), 0.6, 2.2, 1.6, 1.1)


def dust(colour: str) -> ParticleKind:
    return ParticleKind((colour, colour), (0.2, 0.8), 0.55, 1.0, 2.4, 0.35)


def vapour(colour: str) -> ParticleKind:
    return ParticleKind((colour, colour), (0.14, 0.42), 0.8, 0.3, 5.0, 0.0)


def _sprite(kind: ParticleKind, stage: int, scale: float) -> Surface:
    age = stage / _STAGES
    radius = scale * (kind.radii[0] + (kind.radii[1] - kind.radii[0]) * math.sqrt(age))
    return glow(radius, mix(*kind.colours, age), kind.opacity * (1 - age), 0.28 * radius if kind.solid else 0.0)


class Particles:
    """The live particles of one stage."""

    def __init__(self, sprites: Cache) -> None:
        self._sprites = sprites
        self.reset()

    def reset(self) -> None:
        self.time = 0.0
        self.random = random.Random(0)
        self._alive: list[tuple[ParticleKind, float, float, float, float, float, float]] = []

    def __len__(self) -> int:
        return len(self._alive)

    def advance(self, dt: float) -> None:
        self.time += dt
        self._alive = [one for one in self._alive[-MAX_PARTICLES:] if self.time - one[1] < one[2]]

    def emit(self, kind: ParticleKind, count: float, at: Point, velocity: Point, scatter: float) -> None:
        """Add `count` particles on average, each with up to `scatter` of speed in a random direction."""
        draw = self.random.random
        for _ in range(int(count + draw())):
            angle = math.tau * draw()
            speed = scatter * draw()
            vx = velocity[0] + speed * math.cos(angle)
            vy = velocity[1] + speed * math.sin(angle)
            self._alive.append((kind, self.time, kind.life * (0.6 + 0.4 * draw()), *at, vx, vy))

    def paint(self, surface: Surface, camera: Camera) -> None:
        batch = []
        left, top, scale = camera
        sprite_scale = _ZOOM_STEP ** round(math.log(scale, _ZOOM_STEP))
        for kind, born, life, x, y, vx, vy in self._alive:
            age = self.time - born
            coast = (1 - math.exp(-kind.drag * age)) / kind.drag
            sprite = self._sprites(_sprite, kind, int(_STAGES * age / life), sprite_scale)
            half = sprite.width / 2
            x, y = x + vx * coast, y + vy * coast + kind.lift * (age - coast)
            batch.append((sprite, (left + x * scale - half, top - y * scale - half)))
        surface.fblits(batch, BLEND_PREMULTIPLIED)

"""What a rig leaves behind it: dust, exhaust, the fire of a crash, and the trail of a swinging tip."""

import math

from pygame import Surface

from upright.app.palette import Palette, mix
from upright.app.render.drawing import particles
from upright.app.render.drawing.particles import ParticleKind, Particles
from upright.app.render.drawing.shapes import WHITE, Cache, Camera
from upright.app.render.drawing.trail import Trail
from upright.sim.core.scene import Point, Pose
from upright.sim.rigs.scene import RigScene

from .anatomy import anatomy_of
from .body import flame_size, nozzle_of
from .colours import meadow_of, part_colour

_UNITS_TO_A_RIG = 3.0  # particles and trails have their own unit of length, so that they suit a rig of any size
_EXHAUST = ParticleKind(("#c9b8a8", "#85879e"), (0.15, 0.7), 0.3, 1.1, 2.5, 0.5)


def _dust(palette: Palette) -> ParticleKind:
    colour = mix(meadow_of(palette).track, WHITE, 0.6) if palette.dark else "#f3e6cf"
    return ParticleKind((colour, colour), (0.1, 0.42), 0.85, 0.7, 3.5, 0.35)


class Effects:
    """The particles and the trail of one rig."""

    def __init__(self, sprites: Cache) -> None:
        self.particles = Particles(sprites)
        self._sprites = sprites
        self._trail = Trail(0.035)
        self._before: RigScene | None = None
        self._unit = 1.0

    def advance(self, scene: RigScene, palette: Palette, dt: float) -> None:
        design = scene.design
        self._unit = design.size / _UNITS_TO_A_RIG
        if design.goal == "swing-up" and design.swinging:
            self._trail.advance(self._scaled(scene.ends(design.swinging[-1])[1]), dt)
        if not dt:
            return
        before, self._before = self._before, scene
        self.particles.advance(dt)
        self._emit_exhaust(scene, palette, min(dt, 0.1))
        if before is not None and before.design == design:
            self._emit_dust(scene, before, palette, min(dt, 0.1))
            if scene.failed and design.goal == "land":
                self._emit_fire(scene, not before.failed, min(dt, 0.1))

    def paint_trail(self, surface: Surface, camera: Camera, scene: RigScene, palette: Palette, livery: str) -> None:
        if swinging := scene.design.swinging:
            colour = livery or part_colour(scene.design, swinging[-1], palette)
            self._trail.paint(surface, self._camera(camera), self._sprites, colour)

    def paint_particles(self, surface: Surface, camera: Camera) -> None:
        self.particles.paint(surface, self._camera(camera))

    def _camera(self, camera: Camera) -> Camera:
        return camera._replace(scale=camera.scale * self._unit)

    def _scaled(self, point: Point) -> Point:
        return point[0] / self._unit, point[1] / self._unit

    def _emit_dust(self, scene: RigScene, before: RigScene, palette: Palette, dt: float) -> None:
        """Raise a puff where a part has just come down, and a stream behind a wheel that is driven hard."""
        anatomy = anatomy_of(scene.design)
        efforts = scene.shares("motor")
        speed = min(math.hypot(*before.velocity) / scene.design.usual_speed, 1.5)
        for place, (is_down, was_down) in enumerate(zip(scene.touching, before.touching, strict=False)):
            if not is_down:
                continue
            x, _ = min(scene.ends(place), key=lambda end: end[1])
            at = self._scaled((x, anatomy.ground_at(x) + 0.02 * anatomy.size))
            if not was_down:
                self.particles.emit(_dust(palette), 5 * speed, at, (0, 0.3), 1.7)
            if not scene.design.parts[place].end and (effort := efforts.get(place, 0.0)):
                self.particles.emit(_dust(palette), 30 * abs(effort) * dt, at, (2 * effort, 0.8), 0.9)

    def _emit_exhaust(self, scene: RigScene, palette: Palette, dt: float) -> None:
        anatomy = anatomy_of(scene.design)
        emit = self.particles.emit
        for place, share in scene.shares("thrust").items():
            mouth = nozzle_of(scene, place, share)
            heading = Pose(0, 0, mouth.angle)
            length = flame_size(scene, place)[0]
            power = abs(share)
            tip = mouth.place(0.6 * power * length, 0)
            height = (mouth.y - anatomy.ground_at(mouth.x)) / (2 * length) if scene.design.ground else math.inf
            if height > 0.4:
                emit(particles.EMBER, 30 * power * dt, self._scaled(tip), heading.place(5, 0), 1.6)
                emit(_EXHAUST, 30 * power * dt, self._scaled(tip), heading.place(4, 0), 0.8)
            if height < 1 and math.sin(mouth.angle) < -0.5:
                at = self._scaled((tip[0], anatomy.ground_at(tip[0]) + 0.03 * anatomy.size))
                for side in (-1, 1):
                    emit(_dust(palette), 50 * power * (1 - height) * dt, at, (7 * side, 0.7), 2.0)

    def _emit_fire(self, scene: RigScene, is_new: bool, dt: float) -> None:
        at = self._scaled(scene.centre)
        if is_new:
            self.particles.emit(particles.SMOKE, 12, at, (0, 1.2), 3)
            self.particles.emit(particles.FIRE, 12, at, (0, 1.5), 4.5)
            self.particles.emit(particles.SPARK, 40, at, (0, 5), 9)
        self.particles.emit(particles.SMOKE, 7 * dt, at, (0, 0.6), 0.5)

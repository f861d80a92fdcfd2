"""A pendulum to knock down."""

from typing import Any

import pymunk
from pymunk import Vec2d

from upright.sim.core.bodies import Spring
from upright.sim.core.sandbox import Sandbox
from upright.sim.core.scene import Point

from .scene import PendulumScene
from .settings import MAX_SPIN, MAX_TORQUE, STEP, observed, start

_SUBSTEPS = 25
_SPRING = Spring(8.0, 60.0, 2.0, 60.0)


class PendulumSandbox(Sandbox):
    """The mouse holds the rod by a spring. It never counts as fallen: the agent has to swing it up again."""

    sliders = ("gravity", "pole_length", "pole_mass")
    hints = (("Drag", "the pole"),)

    def _start(self) -> None:
        self._held: float | None = None  # how far along the rod, from 0 to 1
        self._torque, self.fallen = 0.0, False
        self._build(*start(self.seed))

    def _retune(self) -> None:
        self._build(self._rod.angle, self._rod.angular_velocity)

    def _build(self, angle: float, spin: float) -> None:
        s, self._space = self.params, pymunk.Space()
        self._space.gravity = (0, -s.gravity)
        self._rod = rod = pymunk.Body(s.pole_mass, s.pole_mass * s.pole_length**2 / 12)
        rod.position, rod.angle, rod.angular_velocity = Vec2d(0, s.pole_length / 2).rotated(angle), angle, spin
        rod.velocity = rod.position.perpendicular() * spin
        self._space.add(rod, pymunk.PivotJoint(self._space.static_body, rod, (0, 0)))
        self.obs = observed(angle, spin)

    def step(self, action: Any) -> None:
        rod, self._torque = self._rod, float(action[0])
        for _ in range(_SUBSTEPS):
            rod.torque = self._torque
            if self._held is not None:
                _SPRING.pull(rod, self._anchor(self._held), self.mouse)
            self._space.step(STEP / _SUBSTEPS)
            if (excess := abs(rod.angular_velocity) / MAX_SPIN) > 1:
                rod.velocity, rod.angular_velocity = rod.velocity / excess, rod.angular_velocity / excess
        self.obs = observed(rod.angle, rod.angular_velocity)

    def _anchor(self, along: float) -> Vec2d:
        return Vec2d(0, (along - 0.5) * self.params.pole_length)

    def scene(self) -> PendulumScene:
        return PendulumScene(self._rod.angle, self.params.pole_length, self._torque / MAX_TORQUE)

    def grab(self, x: float, y: float) -> bool:
        self.drag(x, y)
        across, along = Vec2d(x, y).rotated(-self._rod.angle) / self.params.pole_length
        self._held = min(max(along, 0.3), 1.0) if abs(across) < 0.2 and 0 < along < 1.2 else None
        return self._held is not None

    def release(self) -> None:
        self._held = None

    def tether(self) -> tuple[Point, Point] | None:
        if self._held is None:
            return None
        point = self._rod.local_to_world(self._anchor(self._held))
        return (point.x, point.y), self.mouse

"""The pendulum at one instant."""

from dataclasses import dataclass, replace
from typing import Self

from upright.sim.core.scene import Point, Pose, Scene, between, motor_sounds, swings_past_bottom


@dataclass(frozen=True)
class PendulumScene(Scene):
    """A rod hinged at the origin. Its angle is counted anticlockwise from upright."""

    angle: float
    length: float
    torque: float = 0.0  # as a share of the most there is

    @property
    def tip(self) -> Point:
        return Pose(0, 0, self.angle).place(0, self.length)

    @property
    def craft(self) -> Point:
        return 0.45 * self.length, 0.2 * self.length

    def blended(self, before: Self, share: float) -> Self:
        return replace(self, angle=between(before.angle, self.angle, share))

    def displaced(self, exact: Self, sensed: Self) -> Self:
        return replace(self, angle=self.angle + sensed.angle - exact.angle)

    @property
    def shoved_at(self) -> Point:
        return self.tip

    @property
    def outline(self) -> list[list[Point]]:
        return [[(0.0, 0.0), self.tip]]

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        return motor_sounds(self.torque)

    def sounds_since(self, before: Self) -> list[str]:
        return ["swish"] if swings_past_bottom(before.angle, self.angle) else []

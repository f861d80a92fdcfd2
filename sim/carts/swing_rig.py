"""The settings of the carts whose poles start hanging down."""

from typing import Any, ClassVar

from upright.sim.core.rewards import weight
from upright.sim.core.settings import setting

from .rig import CART_MASS, FORCE, GRAVITY, LENGTH, MASS, SECOND_ROD, TRACK, Rig

_RADIUS = 0.045  # of DeepMind Control's pole, which is a capsule


class SwingRig(Rig):
    """DeepMind Control's cart-pole."""

    step_seconds: ClassVar[float] = 0.01

    pole_length: float = setting(1.0, LENGTH, 0.2, 2, main=True, unit="m")
    pole_mass: float = setting(0.1, MASS, 0.02, 1, log=True, unit="kg")
    cart_mass: float = setting(1.0, CART_MASS, 0.5, 20, log=True, unit="kg")
    gravity: float = setting(9.81, GRAVITY, 0, 30, main=True, unit="m/s²")
    track: float = setting(1.8, TRACK, 0.5, 10, unit="m")
    max_steps: int = setting(1000, "A higher limit asks for a longer balance after the swing.", 1, 10_000)
    weight_height: float = weight("getting upright")
    weight_position: float = weight("staying near the centre")
    weight_effort: float = weight("pushing gently")
    weight_spin: float = weight("turning slowly")

    def inertia(self, length: float, mass: float) -> float:
        """A capsule's moment of inertia about its centre."""
        radius = _RADIUS
        caps_share = 4 * radius / (4 * radius + 3 * length)  # of the mass
        cylinder = (1 - caps_share) * (3 * radius * radius + length**2) / 12
        caps = caps_share * (0.4 * radius * radius + length**2 / 4 + 3 * length * radius / 8)
        return mass * (cylinder + caps)

    def push(self, action: Any) -> float:
        return float(action[0])


class DoubleSwingRig(SwingRig):
    """The jointed pole, of two thin rods."""

    jointed: ClassVar[bool] = True
    step_seconds: ClassVar[float] = 0.02
    varied: ClassVar[tuple[str, ...]] = (*Rig.varied, *SECOND_ROD)

    pole_length: float = setting(0.6, LENGTH, 0.2, 2, main=True, unit="m")
    force: float = setting(20.0, FORCE, 0.1, 50, main=True, unit="N")
    track: float = setting(2.4, TRACK, 0.5, 10, unit="m")
    second_length: float = setting(0.6, LENGTH, 0.2, 2, main=True, unit="m")
    second_mass: float = setting(0.1, MASS, 0.02, 1, log=True, unit="kg")

    @property
    def rods(self) -> tuple[tuple[float, float], ...]:
        return (self.pole_length, self.pole_mass), (self.second_length, self.second_mass)

    def inertia(self, length: float, mass: float) -> float:
        return Rig.inertia(self, length, mass)

"""The pendulum's settings."""

from typing import ClassVar

from upright.sim.core.imperfections import ImperfectSettings
from upright.sim.core.rewards import weight
from upright.sim.core.settings import setting

STEP = 0.05
MAX_TORQUE = 2.0
MAX_SPIN = 8.0


class PendulumSettings(ImperfectSettings):
    """The constants of Gymnasium's Pendulum-v1, and the weights of its reward."""

    varied: ClassVar[tuple[str, ...]] = ("pole_length", "pole_mass", "gravity", "motor")

    gravity: float = setting(10.0, "Stronger gravity needs more swings.", 0, 30, main=True, unit="m/s²")
    pole_length: float = setting(1.0, "A longer pole is harder for the motor to turn.", 0.2, 2, main=True, unit="m")
    pole_mass: float = setting(1.0, "A heavier pole is harder for the motor to turn.", 0.1, 5, main=True, unit="kg")
    max_steps: int = setting(200, "A higher limit asks for a longer balance after the swing.", 1, 10_000)
    weight_angle: float = weight("being upright")
    weight_spin: float = weight("turning slowly")
    weight_effort: float = weight("using little torque")

"""The settings of a cart and its poles."""

import math
from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.settings import Settings, setting

from .scene import CartScene

PUSHES = (-1, +1, 0)  # by action: left, right, and the coast that only a player has
COAST = 2

_LENGTH = "A longer pole falls more slowly, and needs more track to catch."
_MASS = "A heavier pole drags the cart about more."
_ANGLE = "A wider angle lets a pole lean further before the episode ends."


class Rig(Settings):
    """One pole on a cart."""

    jointed: ClassVar[bool] = False

    pole_length: float = setting(1.0, _LENGTH, 0.05, 2, main=True, unit="m")
    pole_mass: float = setting(0.1, _MASS, 0.005, 5, log=True, unit="kg")
    cart_mass: float = setting(1.0, "A heavier cart answers a push more slowly.", 0.1, 20, log=True, unit="kg")
    gravity: float = setting(9.8, "Stronger gravity topples poles sooner.", 0, 30, main=True, unit="m/s²")
    force: float = setting(10.0, "A harder push saves worse leans, and jolts more.", 0.1, 50, main=True, unit="N")
    track: float = setting(2.4, "A longer track gives more room on each side of the centre.", 0.5, 10, unit="m")
    fail_angle: float = setting(12.0, _ANGLE, 5, 90, unit="°")
    max_steps: int = setting(500, "A higher limit asks for a longer balance; solved is 95% of it.", 1, 10_000)
    physics: Literal["equations", "pymunk"] = setting(
        "equations", "Compiled equations are exact and fast; pymunk is a game's rigid-body engine."
    )
    cost_angle: float = setting(
        0.0, "What a step costs with a pole at its limit; half the lean costs a quarter.", 0, 10, reward=True
    )
    cost_position: float = setting(
        0.0, "What a step costs at the track's end; half way there costs a quarter.", 0, 10, reward=True
    )
    cost_effort: float = setting(0.0, "What each push costs. An agent has to push at every step.", 0, 10, reward=True)

    @property
    def rods(self) -> tuple[tuple[float, float], ...]:
        """Each rod's length and mass."""
        return ((self.pole_length, self.pole_mass),)

    def constants(self) -> Array:
        """The rig as `cart_equations` reads it. A missing second rod has no mass."""
        (length_1, mass_1), (length_2, mass_2) = (*self.rods, (1.0, 0.0))[:2]
        return np.array([self.cart_mass, self.gravity, length_1 / 2, mass_1, length_2 / 2, mass_2])

    def scene(self, state: Sequence[float], push: int = 0) -> CartScene:
        lengths = tuple(length for length, _ in self.rods)
        limit = math.radians(self.fail_angle)
        return CartScene(state[0], tuple(state[2::2]), lengths, self.jointed, self.track, limit, push)


class TwoPoleRig(Rig):
    """Two poles side by side, after Wieland."""

    fail_angle: float = setting(36.0, _ANGLE, 5, 90, unit="°")
    second_length: float = setting(
        0.1, "Poles of nearly equal length cannot be balanced side by side.", 0.05, 2, main=True, unit="m"
    )
    second_mass: float = setting(0.01, _MASS, 0.005, 5, log=True, unit="kg")

    @property
    def rods(self) -> tuple[tuple[float, float], ...]:
        return (self.pole_length, self.pole_mass), (self.second_length, self.second_mass)


class JointedRig(TwoPoleRig):
    """A second pole hinged on the first one's tip."""

    jointed: ClassVar[bool] = True

    pole_length: float = setting(0.5, _LENGTH, 0.05, 2, main=True, unit="m")
    pole_mass: float = setting(0.05, _MASS, 0.005, 5, log=True, unit="kg")
    second_length: float = setting(0.5, _LENGTH, 0.05, 2, main=True, unit="m")
    second_mass: float = setting(0.05, _MASS, 0.005, 5, log=True, unit="kg")

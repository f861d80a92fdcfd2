"""The settings of a cart and its poles."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.imperfections import ImperfectSettings
from upright.sim.core.settings import setting

from .scene import CartScene

PUSHES = (-1, +1, 0)  # by action: left, right, and the coast that only a player has
COAST = 2

LENGTH = "A longer pole falls more slowly, and needs more track to catch."
MASS = "A heavier pole drags the cart about more."
CART_MASS = "A heavier cart answers a push more slowly."
GRAVITY = "Stronger gravity topples poles sooner."
FORCE = "A harder push saves worse leans, and jolts more."
TRACK = "A longer track gives more room on each side of the centre."
SECOND_ROD = ("second_length", "second_mass")
_ANGLE = "A wider angle lets a pole lean further before the episode ends."


class Rig(ImperfectSettings):
    """The settings of any cart. Its state is [x, v], and then each rod's angle and spin."""

    jointed: ClassVar[bool] = False
    step_seconds: ClassVar[float] = 0.02
    varied: ClassVar[tuple[str, ...]] = ("pole_length", "pole_mass", "cart_mass", "gravity", "force")

    pole_length: float = setting(1.0, LENGTH, 0.05, 2, main=True, unit="m")
    pole_mass: float = setting(0.1, MASS, 0.005, 5, log=True, unit="kg")
    cart_mass: float = setting(1.0, CART_MASS, 0.1, 20, log=True, unit="kg")
    gravity: float = setting(9.8, GRAVITY, 0, 30, main=True, unit="m/s²")
    force: float = setting(10.0, FORCE, 0.1, 50, main=True, unit="N")
    track: float = setting(2.4, TRACK, 0.5, 10, unit="m")

    @property
    def rods(self) -> tuple[tuple[float, float], ...]:
        """Each rod's length and mass."""
        return ((self.pole_length, self.pole_mass),)

    @property
    def state_size(self) -> int:
        return 2 + 2 * len(self.rods)

    @property
    def lean_limit(self) -> float | None:
        """The angle at which a pole has fallen, if there is one."""
        return None

    def inertia(self, length: float, mass: float) -> float:
        """A rod's moment of inertia about its centre."""
        return mass * length**2 / 12

    def constants(self) -> Array:
        """The rig as `equations` reads it. A missing second rod has no mass."""
        (length_1, mass_1), (length_2, mass_2) = (*self.rods, (1.0, 0.0))[:2]
        bodies = self.cart_mass, self.gravity, length_1 / 2, mass_1, length_2 / 2, mass_2
        others = self.force, self.track, self.jointed, self.lean_limit or 0.0, self.inertia(length_1, mass_1)
        return np.array([*bodies, *others])

    def scene(self, state: Sequence[float], action: Any = None) -> CartScene:
        lengths = tuple(length for length, _ in self.rods)
        push = 0 if action is None else self.push(action)
        return CartScene(state[0], tuple(state[2::2]), lengths, self.jointed, self.track, self.lean_limit, push)

    @abstractmethod
    def push(self, action: Any) -> float:
        """The share of `force` that an action pushes with, to the right."""


class BalanceRig(Rig):
    """One pole, to be kept up."""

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
    def lean_limit(self) -> float:
        return math.radians(self.fail_angle)

    def push(self, action: Any) -> float:
        return PUSHES[int(action)]


class TwoPoleRig(BalanceRig):
    """Two poles side by side, after Wieland."""

    varied: ClassVar[tuple[str, ...]] = (*Rig.varied, *SECOND_ROD)

    fail_angle: float = setting(36.0, _ANGLE, 5, 90, unit="°")
    second_length: float = setting(
        0.1, "Poles of nearly equal length cannot be balanced side by side.", 0.05, 2, main=True, unit="m"
    )
    second_mass: float = setting(0.01, MASS, 0.005, 5, log=True, unit="kg")

    @property
    def rods(self) -> tuple[tuple[float, float], ...]:
        return (self.pole_length, self.pole_mass), (self.second_length, self.second_mass)


class JointedRig(TwoPoleRig):
    """A second pole hinged on the first one's tip."""

    jointed: ClassVar[bool] = True

    pole_length: float = setting(0.5, LENGTH, 0.05, 2, main=True, unit="m")
    pole_mass: float = setting(0.05, MASS, 0.005, 5, log=True, unit="kg")
    second_length: float = setting(0.5, LENGTH, 0.05, 2, main=True, unit="m")
    second_mass: float = setting(0.05, MASS, 0.005, 5, log=True, unit="kg")

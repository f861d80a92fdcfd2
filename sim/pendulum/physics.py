"""Gymnasium's Pendulum-v1, compiled. A state is the angle and the spin."""

from collections.abc import Callable
from math import cos, pi, sin
from typing import Any

import numpy as np

from upright.sim.core import pcg
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.dynamics import CompiledPhysics, Dynamics
from upright.sim.core.task import Task

from .scene import PendulumScene
from .settings import MAX_SPIN, MAX_TORQUE, STEP

TURN = 2 * pi
# The constants: angular accelerations when level and for each unit of torque, and the rod's length.
GRAVITY, MOTOR, LENGTH = range(3)


@kernel(inner=True)
def _start(constants: Array, state: Array) -> None:
    """Draw a start. It is Pendulum-v1's draw, so a seed means the same start there and here."""
    state[0] = -pi + TURN * pcg.uniform(state, 0.0, 1.0)
    state[1] = pcg.uniform(state, -1.0, 1.0)


@kernel(inner=True)
def _step(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Take one step of semi-implicit Euler.

    The cost is that of the state in which the step began. Torques stay float32, as in Gymnasium.
    """
    angle, spin = state[0], state[1]
    torque = action[0]
    lean = (angle + pi) % TURN - pi
    cost = lean**2 + 0.1 * spin**2 + np.float32(0.001) * (torque * torque)
    spin += (constants[GRAVITY] * sin(angle) + np.float32(constants[MOTOR]) * torque) * STEP
    state[1] = min(max(spin, -MAX_SPIN), MAX_SPIN)
    state[0] = angle + state[1] * STEP
    return -cost, False


@kernel(inner=True)
def _observe(constants: Array, state: Array, obs: Array) -> None:
    obs[0] = cos(state[0])
    obs[1] = sin(state[0])
    obs[2] = state[1]


@kernel(inner=True)
def _shove(constants: Array, state: Array, speed: float) -> bool:
    """Strike the rod's tip from the side."""
    state[1] -= 3 * speed * cos(state[0]) / constants[LENGTH]
    return True


class Pendulums(CompiledPhysics):
    """Copies of the pendulum."""

    def __init__(self, task: Task, count: int) -> None:
        gravity, mass = task.params.gravity, task.params.pole_mass
        self._length = length = task.params.pole_length
        constants = np.array([3 * gravity / (2 * length), 3 * task.factor("motor") / (mass * length**2), length])
        super().__init__(task, count, Dynamics.of(_start, _step, _observe, constants, state_size=2))

    def scene(self, index: int, action: Any) -> PendulumScene:
        return PendulumScene(self.states.item(index, 0), self._length, 0 if action is None else action[0] / MAX_TORQUE)

    def poses(self, actions: Array) -> Array:
        """The rod's angle."""
        return self.states[:, :1]

    def shove_kernel(self) -> Callable[[Array, Array, float], bool]:
        return _shove

    def ending(self, index: int) -> tuple[bool, str]:
        angle, spin = self.states[index, :2]
        if cos(angle) > 0.9 and abs(spin) < 2:
            return True, "Swung up and balanced"
        return False, "Out of time, and not balanced"

"""Gymnasium's Pendulum-v1, compiled and in batches."""

from math import cos, pi, sin
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.task import Physics, Task

from .scene import PendulumScene
from .settings import MAX_SPIN, MAX_TORQUE, STEP, observed, start


@kernel()
def _advance(states: Array, torques: Array, active: Array, constants: Array, obs: Array, rewards: Array) -> None:
    """Semi-implicit Euler. A step pays for the state that it began in. Torques stay float32, as in Gymnasium."""
    gravity, motor, step, limit = constants
    for i in range(len(states)):
        if active[i]:
            angle, spin, torque = states[i, 0], states[i, 1], torques[i, 0]
            lean = (angle + pi) % (2 * pi) - pi
            rewards[i] = -(lean**2 + 0.1 * spin**2 + np.float32(0.001) * (torque * torque))
            spin = min(max(spin + (gravity * sin(angle) + np.float32(motor) * torque) * step, -limit), limit)
            angle += spin * step
            states[i, 0], states[i, 1] = angle, spin
            obs[i, 0], obs[i, 1], obs[i, 2] = cos(angle), sin(angle), spin


class Pendulums(Physics):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        s, self.states = task.params, np.zeros((count, 2))
        self._length = length = s.pole_length
        self._constants = np.array([3 * s.gravity / (2 * length), 3 / (s.pole_mass * length**2), STEP, MAX_SPIN])

    def reset(self, index: int, seed: int) -> None:
        self.states[index] = state = start(seed)
        self.obs[index] = observed(*state)

    def step(self, actions: Array, active: Array) -> None:
        _advance(self.states, actions, active, self._constants, self.obs, self.rewards)

    def scene(self, index: int, action: Any) -> PendulumScene:
        return PendulumScene(self.states.item(index, 0), self._length, 0 if action is None else action[0] / MAX_TORQUE)

    def ending(self, index: int) -> tuple[bool, str]:
        angle, spin = self.states[index]
        if cos(angle) > 0.9 and abs(spin) < 2:
            return True, "Swung up and balanced"
        return False, "Out of time, and not balanced"

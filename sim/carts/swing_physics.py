"""Batches of swing-ups, moved by the compiled equations."""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.task import Physics, Task
from upright.sim.core.wreck import Wreck

from .equations import swing
from .scene import CartScene
from .swing_rig import SwingRig


class Swings(Physics):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self.rig: SwingRig = task.params
        self.states = np.zeros((count, 2 + 2 * len(self.rig.rods)))
        self._constants = self.rig.force, self.rig.constants(), self.rig.inertia(*self.rig.rods[0]), self.rig.track

    def reset(self, index: int, seed: int) -> None:
        self.place(index, self.rig.start(seed))

    def place(self, index: int, state: Array) -> None:
        """Put one cart into a chosen state."""
        self.states[index], self.obs[index] = state, self.rig.observed(state.tolist())
        self.terminated[index] = False

    def step(self, actions: Array, active: Array) -> None:
        swing(self.states, actions, active, *self._constants, self.obs, self.rewards, self.terminated)

    def scene(self, index: int, action: Any) -> CartScene:
        return self.rig.scene(self.states[index].tolist(), action)

    def wreck(self, index: int, seed: int) -> Wreck:
        from .wreck import CartWreck  # pymunk loads with the first fall

        return CartWreck(self.rig, self.states[index].tolist())

    def ending(self, index: int) -> tuple[bool, str]:
        if self.terminated[index]:
            return False, "Ran off the track"
        angles, spins = self.states[index, 2:].reshape(-1, 2).T
        if np.cos(angles).min() > 0.95 and np.abs(spins).max() < 2:
            return True, "Swung up and balanced"
        return False, "Out of time, and not balanced"

"""Batches of carts, moved by the compiled equations or by pymunk."""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.task import Physics, Task
from upright.sim.core.wreck import Wreck

from .equations import advance, observe
from .rig import PUSHES, BalanceRig
from .scene import CartScene


class Carts(Physics):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self.rig: BalanceRig = task.params
        self.states = np.zeros(self.obs.shape)
        self.forces = self.rig.force * np.array(PUSHES, np.float64)
        self.rewards[:] = 1.0
        self._constants = self.rig.constants()
        self._limits = self.rig.track, self.rig.lean_limit, self.obs, self.terminated

    def reset(self, index: int, seed: int) -> None:
        self.place(index, self.rig.start(seed))

    def place(self, index: int, state: Array) -> None:
        """Put one cart into a chosen state."""
        self.obs[index] = self.states[index] = state

    def step(self, actions: Array, active: Array) -> None:
        advance(self.states, actions, active, self.forces, self._constants, self.rig.jointed, *self._limits)

    def scene(self, index: int, action: Any) -> CartScene:
        return self.rig.scene(self.states[index].tolist(), action)

    def wreck(self, index: int, seed: int) -> Wreck:
        from .wreck import CartWreck  # pymunk loads with the first fall

        return CartWreck(self.rig, self.states[index].tolist())

    def ending(self, index: int) -> tuple[bool, str]:
        if not self.terminated[index]:
            return True, "Balanced to the end"
        state = self.states[index]
        if abs(state[0]) > self.rig.track:
            return False, "Ran off the track"
        fallen = int(np.argmax(np.abs(state[2::2])))
        if len(self.rig.rods) == 1:
            return False, "The pole leaned too far"
        if self.rig.jointed:
            return False, f"The {('lower', 'upper')[fallen]} pole leaned too far"
        longer = self.rig.rods[fallen][0] >= self.rig.rods[1 - fallen][0]
        return False, f"The {'long' if longer else 'short'} pole leaned too far"


class PymunkCarts(Carts):
    def __init__(self, task: Task, count: int) -> None:
        from .pymunk_cart import PymunkCart  # pymunk loads only for those who choose it

        super().__init__(task, count)
        self._build = PymunkCart
        self._carts: dict[int, PymunkCart] = {}

    def place(self, index: int, state: Array) -> None:
        super().place(index, state)
        self._carts[index] = self._build(self.rig, state.tolist())

    def step(self, actions: Array, active: Array) -> None:
        for index in np.flatnonzero(active).tolist():
            self._carts[index].step(self.forces[actions[index]])
            self.states[index] = self._carts[index].state
        observe(self.states, *self._limits)

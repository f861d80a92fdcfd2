"""Batches of carts, moved by the compiled equations or by pymunk."""

from collections.abc import Callable
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.dynamics import CompiledPhysics, Dynamics
from upright.sim.core.task import Task
from upright.sim.core.wreck import Wreck

from . import equations
from .rig import PUSHES, Rig
from .scene import CartScene


class Carts(CompiledPhysics):
    """What every kind of cart has in common: how it looks, and how it falls apart."""

    rig: Rig

    def state_of(self, index: int) -> Array:
        """One cart's position and speed, and each rod's angle and spin."""
        return self.states[index, : self.rig.state_size]

    def scene(self, index: int, action: Any) -> CartScene:
        return self.rig.scene(self.state_of(index).tolist(), action)

    def poses(self, actions: Array) -> Array:
        """The cart's position, and each rod's angle."""
        return self.states[:, : self.rig.state_size : 2]

    def shove_kernel(self) -> Callable[[Array, Array, float], bool]:
        return equations.shove

    def wreck(self, index: int, seed: int) -> Wreck:
        from .wreck import CartWreck  # pymunk loads with the first fall

        return CartWreck(self.rig, self.state_of(index).tolist())


class SwingUps(Carts):
    """Copies of a cart whose poles start hanging down."""

    def __init__(self, task: Task, count: int) -> None:
        self.rig = rig = task.params
        step = equations.swing_one if len(rig.rods) == 1 else equations.swing_two
        dynamics = Dynamics.of(equations.start_hanging, step, equations.observe_swing, rig.constants(), rig.state_size)
        super().__init__(task, count, dynamics)

    def ending(self, index: int) -> tuple[bool, str]:
        if self.terminated[index]:
            return False, "Ran off the track"
        angles, spins = self.state_of(index)[2:].reshape(-1, 2).T
        if np.cos(angles).min() > 0.95 and np.abs(spins).max() < 2:
            return True, "Swung up and balanced"
        return False, "Out of time, and not balanced"


class BalancingCarts(Carts):
    """Copies of a cart whose poles start upright."""

    def __init__(self, task: Task, count: int) -> None:
        self.rig = rig = task.params
        step = equations.balance_one if len(rig.rods) == 1 else equations.balance_two
        dynamics = Dynamics.of(equations.start_upright, step, equations.observe_state, rig.constants(), rig.state_size)
        super().__init__(task, count, dynamics)

    def ending(self, index: int) -> tuple[bool, str]:
        if not self.terminated[index]:
            return True, "Balanced to the end"
        state = self.state_of(index)
        if abs(state[0]) > self.rig.track:
            return False, "Ran off the track"
        fallen = int(np.argmax(np.abs(state[2::2])))
        if len(self.rig.rods) == 1:
            return False, "The pole leaned too far"
        if self.rig.jointed:
            return False, f"The {('lower', 'upper')[fallen]} pole leaned too far"
        longer = self.rig.rods[fallen][0] >= self.rig.rods[1 - fallen][0]
        return False, f"The {'long' if longer else 'short'} pole leaned too far"


class PymunkCarts(BalancingCarts):
    """Balancing carts that pymunk moves. `states` only mirrors it."""

    def __init__(self, task: Task, count: int) -> None:
        from .pymunk_cart import PymunkCart  # pymunk loads only for those who choose it

        super().__init__(task, count)
        self._build = PymunkCart
        self._carts: dict[int, PymunkCart] = {}
        self.rewards[:] = 1.0

    def reset(self, index: int, seed: int) -> None:
        super().reset(index, seed)
        self._carts[index] = self._build(self.rig, self.state_of(index).tolist())

    def place(self, index: int, state: Array) -> None:
        super().place(index, state)
        self._carts[index] = self._build(self.rig, self.state_of(index).tolist())

    def push(self, index: int, speed: float) -> bool:
        equations.shove(self.dynamics.constants, self.states[index], speed)
        self.place(index, self.state_of(index))
        return True

    def step(self, actions: Array, active: Array) -> None:
        for index in np.flatnonzero(active).tolist():
            self._carts[index].step(self.rig.force * PUSHES[actions[index]])
            self.obs[index] = self.state_of(index)[:] = self._carts[index].state
            self.terminated[index] = equations.has_failed(self.dynamics.constants, self.states[index])

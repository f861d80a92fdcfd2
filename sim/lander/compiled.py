"""Batches of compiled landers. A seed gives the same hills, push, wind and scatter as it does in Box2D."""

from collections.abc import Callable
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.dynamics import CompiledPhysics, Dynamics
from upright.sim.core.scene import Point, Pose
from upright.sim.core.task import Task

from . import mechanics
from .engines import engines_of, powers
from .mechanics import CENTRE, CRASHED, FLAGS, GROUND, REST_STEPS, SPLAYS, STATE_SIZE, STEPS_AT_REST, TILT, WIND
from .physics import FIXED_SEED, Landers, Outcome, Strengths
from .scene import LanderScene, ground_of, legs_of
from .settings import LanderSettings

_COAST = (0.0,)  # as in Gymnasium, an episode begins after one step with no engine


def _constants(settings: LanderSettings, fixed: bool, strengths: Strengths, gust: Point = (0.0, 0.0)) -> Any:
    """The constants' array, in the order that `mechanics` names them."""
    air = settings.wind * strengths.air, settings.turbulence * strengths.air
    return np.array([settings.gravity, *air, *gust, FIXED_SEED if fixed else -1, strengths.main, strengths.side])


class CompiledLanders(Landers, CompiledPhysics):
    """Copies of the lander, moved by the kernels in `mechanics`."""

    def __init__(self, task: Task, count: int) -> None:
        self._strengths = Strengths.of(task)
        constants = _constants(task.params, task.one_start, self._strengths)
        dynamics = Dynamics.of(mechanics.launch, mechanics.fly, mechanics.observe, constants, STATE_SIZE, _COAST)
        CompiledPhysics.__init__(self, task, count, dynamics)
        self.settings = task.params
        self._fixed = task.one_start

    def retune(self, settings: LanderSettings, gust: Point = (0.0, 0.0)) -> None:
        """Change the settings, even in flight. A `gust` is a force on the hull, until the next call."""
        self.settings = settings
        self.dynamics.constants[:] = _constants(settings, self._fixed, self._strengths, gust)

    def shove(self, index: int, point: Point, velocity: Point) -> None:
        """Strike a lander at a point of the world, with the impulse that adds this velocity."""
        state = self.states[index]
        x, y = point - state[[mechanics.X, mechanics.Y]]
        state[[mechanics.VX, mechanics.VY]] += velocity
        state[mechanics.SPIN] += (x * velocity[1] - y * velocity[0]) * mechanics.MASS / mechanics.INERTIA

    def shove_kernel(self) -> Callable[[Array, Array, float], bool]:
        return mechanics.shove

    def scene(self, index: int, action: Any) -> LanderScene:
        state = self.states[index].tolist()
        hull = Pose(*Pose(*state[:3]).place(0, -CENTRE), state[TILT])
        legs = legs_of(hull, *state[SPLAYS : SPLAYS + 2])
        contacts = bool(state[FLAGS]), bool(state[FLAGS + 1])
        return LanderScene(*ground_of(state[GROUND:STATE_SIZE]), hull, legs, contacts, engines_of(action), state[WIND])

    def poses(self, actions: Array) -> Array:
        """The hull's x, y and tilt, the main and side engines' powers, and 1 after a crash."""
        x, y, tilt = self.states[:, :3].T
        hull = x + CENTRE * np.sin(tilt), y - CENTRE * np.cos(tilt), tilt
        return np.column_stack([*hull, powers(actions), self.states[:, CRASHED]])

    def take_scenery(self, index: int, scene: Any) -> None:
        self.states[index, GROUND:STATE_SIZE] = [height for _, height in scene.ground]

    def outcome(self, index: int) -> Outcome:
        state = self.states[index]
        return Outcome(crashed=bool(state[CRASHED]), at_rest=bool(state[STEPS_AT_REST] >= REST_STEPS))

"""A lander to blow off course."""

from dataclasses import replace
from typing import Any

import numpy as np
from pymunk import Vec2d

from upright.sim.core.bodies import capped
from upright.sim.core.sandbox import Sandbox
from upright.sim.core.scene import Point
from upright.sim.core.task import Task

from .engines import engines_of
from .physics import Landers
from .scene import LanderScene
from .wreck import LanderWreck

MAX_GUST = 45.0  # newtons, a little under the lander's weight
_GUST_PER_METRE = 7.0


class LanderSandbox(Sandbox):
    """A drag anywhere blows a gust along it, which dies away after the release."""

    sliders = ("gravity", "wind", "turbulence")
    hints = (("Drag", "blow a gust"),)

    def __init__(self, task: Task, seed: int) -> None:
        self._task = task
        super().__init__(task.params, seed)

    def _start(self) -> None:
        self._physics = Landers(replace(self._task, params=self.params), 1)
        self._lander = lander = self._physics.landers[0]
        lander.wind_idx = lander.torque_idx = np.int64(0)  # Gymnasium draws these only for a start that has wind
        self._physics.reset(0, self.seed)
        lander.enable_wind = True
        self._wreck: LanderWreck | None = None
        self._pressed: Vec2d | None = None
        self._gust = Vec2d(0, 0)
        self._action: Any = None
        self.obs, self.fallen = self._physics.obs[0].copy(), False

    def _retune(self) -> None:
        settings, lander = self.params, self._lander
        lander.world.gravity = (0, -settings.gravity)
        lander.wind_power, lander.turbulence_power = settings.wind, settings.turbulence
        if self._wreck is not None:
            self._wreck.space.gravity = (0, -settings.gravity)

    def step(self, action: Any) -> None:
        wanted = Vec2d(0, 0) if self._pressed is None else (Vec2d(*self.mouse) - self._pressed) * _GUST_PER_METRE
        self._gust = self._gust.interpolate_to(capped(wanted, MAX_GUST), 0.15)
        if self._gust.length < 0.01:
            self._gust = Vec2d(0, 0)
        if self._wreck is not None:
            self._wreck.step(self._task.step_seconds)
            return
        lander = self._lander
        if self._gust.length:
            lander.lander.ApplyForceToCenter(tuple(self._gust), True)
        self._action = None if self.fallen else self._task.action_space.checked(action)
        state, _, over = lander.fly(engines_of(self._action))
        self.obs = np.array(state, np.float32)
        self.fallen |= over
        if lander.game_over or abs(state[0]) >= 1:
            self._wreck = self._physics.wreck(0, self.seed)

    def scene(self) -> LanderScene:
        scene = self._physics.scene(0, self._action) if self._wreck is None else self._wreck.scene()
        return replace(scene, wind=scene.wind + self._gust.x)

    def grab(self, x: float, y: float) -> bool:
        self._pressed, self.mouse = Vec2d(x, y), (x, y)
        return True

    def release(self) -> None:
        self._pressed = None

    def tether(self) -> tuple[Point, Point] | None:
        if self._pressed is None:
            return None
        return (self._pressed.x, self._pressed.y), self.mouse

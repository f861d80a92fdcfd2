"""Batches of compiled landers. A seed gives the same hills, push, wind and scatter as it does in Box2D."""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.scene import Point, Pose
from upright.sim.core.task import Task

from . import mechanics
from .engines import engines_of, powers
from .mechanics import CENTRE, CRASHED, DRAWN, FLAGS, GROUND, REST_STEPS, SPLAYS, STATE, STILL, TILT, WIND, WIND_AT
from .physics import FIXED_SEED, Fate, Landers
from .scene import PAD, LanderScene, ground_of, legs_of
from .settings import LanderSettings

_BLOCK = 256  # steps' worth of scatter, drawn at once
_COAST, _ONE = np.zeros((1, 2)), np.ones(1, np.bool_)


class CompiledLanders(Landers):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self.states, self._scatter = np.zeros((count, STATE)), np.zeros((count, _BLOCK, 2))
        self._generators: dict[int, np.random.Generator] = {}
        self.retune(self.settings)

    def retune(self, settings: LanderSettings, gust: Point = (0.0, 0.0)) -> None:
        """It may be in flight. A `gust` is a force on the hull, until the next call."""
        self.settings, self.air = settings, np.array([settings.gravity, settings.wind, settings.turbulence, *gust])

    def reset(self, index: int, seed: int) -> None:
        rng = self._generators[index] = np.random.default_rng(FIXED_SEED if self.steady else seed)
        state, one = self.states[index], slice(index, index + 1)
        *hills, push_x, push_y = rng.random(14).tolist()
        heights = [PAD[2] if 3 <= k <= 7 else 2 * PAD[2] * share for k, share in enumerate(hills)]
        state[:] = 0
        state[GROUND:] = [0.33 * (heights[k - 1] + heights[k] + heights[k + 1]) for k in range(11)]
        mechanics.launch(state, 2000 * push_x - 1000, 2000 * push_y - 1000)
        if self.settings.windy:
            state[WIND_AT : WIND_AT + 2] = rng.integers(-9999, 9999), rng.integers(-9999, 9999)
        self._draw_scatter(index)
        unscored = np.empty(1), np.empty(1, np.bool_)  # an episode begins after one step of coasting
        mechanics.fly(self.states[one], _COAST, _ONE, self._scatter[one], self.air, self.obs[one], *unscored)

    def _draw_scatter(self, index: int) -> None:
        self.states[index, DRAWN] = 0
        if not self.steady:
            self._scatter[index] = self._generators[index].uniform(-1 / 30, 1 / 30, (_BLOCK, 2))

    def step(self, actions: Array, active: Array) -> None:
        if mechanics.fly(
            self.states, powers(actions), active, self._scatter, self.air, self.obs, self.rewards, self.terminated
        ):
            for index in (self.states[:, DRAWN] == _BLOCK).nonzero()[0].tolist():
                self._draw_scatter(index)

    def scene(self, index: int, action: Any) -> LanderScene:
        state = self.states[index].tolist()
        hull = Pose(*Pose(*state[:3]).place(0, -CENTRE), state[TILT])
        legs, contacts = legs_of(hull, *state[SPLAYS : SPLAYS + 2]), (bool(state[FLAGS]), bool(state[FLAGS + 1]))
        return LanderScene(*ground_of(state[GROUND:]), hull, legs, contacts, engines_of(action), state[WIND])

    def fate(self, index: int) -> Fate:
        return Fate(bool(self.states[index, CRASHED]), bool(self.states[index, STILL] >= REST_STEPS))

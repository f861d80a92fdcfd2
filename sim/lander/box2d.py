"""Gymnasium's LunarLander-v3 on Box2D, in batches.

Gymnasium builds every episode: terrain, bodies, joints and the first push. Its `step` spends longer in Python than in
Box2D, so `Lander.fly` applies the same impulses and scoring with less ceremony. Tests hold the two equal bit for bit.
"""

import warnings
from math import copysign, cos, pi, sin, sqrt, tanh
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.scene import Pose
from upright.sim.core.task import Task

from .engines import MAIN_FUEL, OFF, SIDE_FUEL, Engines, engines_of, powers
from .physics import FIXED_SEED, Landers, Outcome, Strengths
from .scene import LanderScene, ground_of
from .settings import LanderSettings

with warnings.catch_warnings():
    # Box2D's SWIG types warn as they load, and crash the interpreter if warnings are errors.
    warnings.simplefilter("ignore", DeprecationWarning)
    from gymnasium.envs.box2d import lunar_lander as stock

_PIXELS = stock.SCALE  # to the metre
_HALF_WIDTH, _HALF_HEIGHT = stock.VIEWPORT_W / _PIXELS / 2, stock.VIEWPORT_H / _PIXELS / 2


def _wind_wave(phase: int) -> float:
    """Gymnasium's pattern for wind and turbulence, from -1 to 1."""
    return tanh(sin(0.02 * phase) + sin(pi * 0.01 * phase))


class Lander(stock.LunarLander):
    """One lander. A `steady` one has no engine scatter. It never gets a render mode: particles slow it tenfold."""

    lander: Any
    prev_shaping: Any

    def __init__(self, settings: LanderSettings, steady: bool, strengths: Strengths) -> None:
        super().__init__(
            enable_wind=settings.windy,
            wind_power=settings.wind * strengths.air,
            turbulence_power=settings.turbulence * strengths.air,
        )
        self.gravity = -settings.gravity  # Gymnasium's constructor refuses 12 or more
        self.steady = steady
        self._strengths = strengths
        self.wind_now = 0.0
        self._scatter: list[list[float]] = []

    def start(self, seed: int) -> Array:
        self._scatter = []
        obs: Array = self.reset(seed=FIXED_SEED if self.steady else seed)[0]
        return obs

    def step(self, action: Any) -> Any:
        """Coast for one step. Only Gymnasium's `reset` calls this."""
        state, reward, terminated = self.fly(OFF)
        return np.array(state, np.float32), reward, terminated, False, {}

    def fly(self, engines: Engines) -> tuple[tuple[float, ...], float, bool]:
        """Take one step. Returns the observation, the reward, and whether the flight is over."""
        hull = self.lander
        right, left = self.legs
        if self.enable_wind:
            self._apply_wind(not (right.ground_contact or left.ground_contact))
        if not self._scatter:  # two values a step, used or not, drawn in blocks
            block = np.zeros((128, 2)) if self.steady else self.np_random.uniform(-1, 1, (128, 2)) / _PIXELS
            self._scatter = block[::-1].tolist()
        along, across = self._scatter.pop()
        main, side = engines
        if main or side:
            self._fire_engines(main * self._strengths.main, side * self._strengths.side, along, across)
        self.world.Step(1 / stock.FPS, 180, 60)

        position = hull.position
        velocity = hull.linearVelocity
        tilt = hull.angle
        x = (position.x - _HALF_WIDTH) / _HALF_WIDTH
        y = (position.y - (self.helipad_y + stock.LEG_DOWN / _PIXELS)) / _HALF_HEIGHT
        vx, vy = velocity.x * _HALF_WIDTH / stock.FPS, velocity.y * _HALF_HEIGHT / stock.FPS
        on_right, on_left = right.ground_contact, left.ground_contact
        state = (x, y, vx, vy, tilt, 20.0 * hull.angularVelocity / stock.FPS, on_right, on_left)

        potential = -100 * sqrt(x * x + y * y) - 100 * sqrt(vx * vx + vy * vy) - 100 * abs(tilt)
        potential = potential + 10 * on_right + 10 * on_left
        gain = 0.0 if self.prev_shaping is None else potential - self.prev_shaping
        self.prev_shaping = potential
        if not hull.awake:
            return state, 100.0, True
        if self.game_over or abs(x) >= 1:
            return state, -100.0, True
        return state, gain - main * MAIN_FUEL - abs(side) * SIDE_FUEL, False

    def _fire_engines(self, main: float, side: float, along: float, across: float) -> None:
        """Apply the engines' impulses.

        An engine pushes against its nozzle's offset (dx, dy) from the hull's origin. `along` and `across` jitter that.
        """
        hull = self.lander
        sine, cosine = sin(hull.angle), cos(hull.angle)
        position = hull.position
        if main:
            reach = stock.MAIN_ENGINE_Y_LOCATION / _PIXELS + 2 * along
            dx = sine * reach - cosine * across
            dy = -cosine * reach - sine * across
            power = stock.MAIN_ENGINE_POWER
            hull.ApplyLinearImpulse((-dx * power * main, -dy * power * main), (position.x + dx, position.y + dy), True)
        if side:
            reach = 3 * across + copysign(stock.SIDE_ENGINE_AWAY, side) / _PIXELS
            dx = sine * along - cosine * reach
            dy = -cosine * along - sine * reach
            power = stock.SIDE_ENGINE_POWER
            point = position.x + dx - sine * 17 / _PIXELS, position.y + dy + cosine * stock.SIDE_ENGINE_HEIGHT / _PIXELS
            hull.ApplyLinearImpulse((-dx * power * abs(side), -dy * power * abs(side)), point, True)

    def _apply_wind(self, airborne: bool) -> None:
        self.wind_now = _wind_wave(int(self.wind_idx)) * self.wind_power if airborne else 0.0
        if airborne:
            self.lander.ApplyForceToCenter((self.wind_now, 0.0), True)
            self.lander.ApplyTorque(_wind_wave(int(self.torque_idx)) * self.turbulence_power, True)
            self.wind_idx += 1
            self.torque_idx += 1


def _pose(body: Any) -> Pose:
    return Pose(body.position.x, body.position.y, body.angle)


class Box2dLanders(Landers):
    """Copies of the lander, each in a Box2D world of its own."""

    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self.settings = task.params
        self.landers = [Lander(self.settings, task.one_start, Strengths.of(task)) for _ in range(count)]

    def reset(self, index: int, seed: int) -> None:
        self.obs[index] = self.landers[index].start(seed)

    def step(self, actions: Array, active: Array) -> None:
        engines = powers(actions).tolist()
        for index in active.nonzero()[0].tolist():
            self.obs[index], self.rewards[index], self.terminated[index] = self.landers[index].fly(engines[index])

    def push(self, index: int, speed: float) -> bool:
        lander = self.landers[index]
        if any(leg.ground_contact for leg in lander.legs):
            return False
        for body in (lander.lander, *lander.legs):
            body.linearVelocity = body.linearVelocity.x + speed, body.linearVelocity.y
        return True

    def scene(self, index: int, action: Any) -> LanderScene:
        lander = self.landers[index]
        heights = (lander.sky_polys[0][0][1], *(strip[1][1] for strip in lander.sky_polys))
        legs = tuple(map(_pose, lander.legs))
        contacts = tuple(leg.ground_contact for leg in lander.legs)
        moon = ground_of(tuple(map(float, heights)))
        return LanderScene(*moon, _pose(lander.lander), legs, contacts, engines_of(action), lander.wind_now)

    def outcome(self, index: int) -> Outcome:
        lander = self.landers[index]
        return Outcome(crashed=bool(lander.game_over), at_rest=not lander.lander.awake)

"""Any task's physics with sensor noise, a delay, varied constants and random pushes."""

import math
from dataclasses import replace
from typing import Any, cast

import numpy as np

from . import imperfect_kernels as kernels
from . import pcg
from .arrays import Array
from .dynamics import CompiledPhysics, Dynamics, address_of_step_many
from .imperfect_kernels import ACTIONS, PLAN, PUSH
from .imperfections import SECONDS_BETWEEN_PUSHES
from .native import address_of
from .scene import Scene
from .spaces import Action, Continuous
from .task import Disturbance, Physics, Task
from .wreck import Wreck

_NONE = np.zeros(0)


def _powers(task: Task, plain: Array) -> tuple[Array, Array]:
    """The places of the constants that `vary` changes, and for each the power of each factor that it goes with."""
    powers = np.zeros((len(plain), len(task.params.varied)))
    for column, name in enumerate(task.params.varied):
        doubled = cast(CompiledPhysics, task.with_factors({name: 2.0}).physics(0)).dynamics.constants
        changed = doubled.view(np.int64) != plain.view(np.int64)  # some are whole numbers, or NaN
        powers[changed, column] = np.log2(doubled[changed] / plain[changed]).round(9)
    places = np.flatnonzero(powers.any(axis=1))
    return places, powers[places]


def _noise_deviations(task: Task) -> Array:
    if not (share := task.imperfections.sensor_noise):
        return _NONE
    deviations = np.array([0.0 if one.contact else share * one.spread for one in task.measured_space.variables])
    deviations[task.reader.mask_columns if task.reader else []] = 0.0
    return deviations


def _constants(task: Task, physics: CompiledPhysics | None) -> Array:
    """The constants of the kernels. Given the plain task's compiled physics, they include its own."""
    wanted, space = task.imperfections, task.action_space
    idle = np.atleast_1d(space.idle)
    deviations = _noise_deviations(task)
    plain = physics.dynamics.constants if physics else _NONE
    places, powers = _powers(task, plain) if physics and wanted.vary else (_NONE, _NONE)
    assert physics is None or (len(plain) <= kernels.MAX_CONSTANTS and len(idle) <= kernels.MAX_ACTION_SIZE)

    record = np.zeros(1, PLAN)
    plan = record[0]
    plan["action_size"] = len(idle)
    plan["noise"] = ACTIONS + (1 + wanted.delay) * len(idle)
    plan["factors"] = plan["noise"] + len(deviations)
    plan["varied"] = plan["factors"] + (len(task.params.varied) if wanted.vary else 0)
    plan["generator"] = plan["varied"] + len(places)
    plan["vary"] = wanted.vary
    plan["push"] = wanted.pushes * task.usual_push
    plan["push_chance"] = 1 - math.exp(-task.step_seconds / SECONDS_BETWEEN_PUSHES)
    if physics:
        dynamics = physics.dynamics
        plan["start"] = dynamics.start
        plan["step"] = dynamics.step
        plan["observe"] = dynamics.observe
        plan["step_many"] = dynamics.step_many
        plan["plain_size"] = dynamics.state_size
        plan["shove"] = address_of(physics.shove_kernel(), _NONE, _NONE, 0.0) if wanted.pushes else 0

    first_action = physics.dynamics.first_action if physics else _NONE
    parts = {"deviations": deviations, "idle": idle, "first_action": first_action}
    parts |= {"places": places, "powers": powers.ravel(), "plain": plain}
    at = PLAN.itemsize // 8
    for name, part in parts.items():
        plan[name] = at
        at += len(part)
    return np.concatenate([record.view(np.float64), *parts.values()], dtype=np.float64)


def _plan_of(constants: Array) -> Any:
    return constants[: PLAN.itemsize // 8].view(PLAN)[0]


class Disturbances:
    """The imperfections' own numbers for some copies of a task, a row for each. A compiled state includes them."""

    def __init__(self, task: Task, count: int, constants: Array | None = None, rows: Array | None = None) -> None:
        self.task = task
        self.constants = _constants(task, None) if constants is None else constants
        self._plan = _plan_of(self.constants)
        self.rows = np.zeros((count, self._plan["generator"] + pcg.SIZE)) if rows is None else rows
        self.noise = self.rows[:, self._plan["noise"] : self._plan["factors"]]

    def begin(self, index: int, seed: int) -> None:
        kernels.begin(self.constants, self.rows[index], *pcg.halves(seed))

    def advance(self, index: int, action: Any) -> Action:
        """Queue one copy's action, and return the one that takes effect now."""
        kernels.advance(self.constants, self.rows[index], np.array(action, np.float32).reshape(-1))
        return self.queue(index)[0]

    def sensed(self, index: int, exact: Array) -> Array:
        """One copy's observation with this step's noise."""
        return np.asarray(exact + self.noise[index].astype(np.float32)) if self.noise.size else exact

    def _as_actions(self, numbers: Array) -> Array:
        space = self.task.action_space
        return space.batch(numbers if isinstance(space, Continuous) else numbers.ravel())

    def applied(self) -> Array:
        """The action that took effect in each copy's last step."""
        return self._as_actions(self.rows[:, ACTIONS : ACTIONS + self._plan["action_size"]])

    def queue(self, index: int) -> list[Action]:
        """One copy's last action to take effect, and then those that are waiting."""
        return self.task.action_space.listed(self._as_actions(self.rows[index, ACTIONS : self._plan["noise"]]))

    def factors(self, index: int) -> dict[str, float]:
        drawn = self.rows[index, self._plan["factors"] : self._plan["varied"]].tolist()
        return dict(zip(self.task.params.varied, drawn, strict=True)) if drawn else {}

    def of_copy(self, index: int) -> Disturbance:
        applied, *waiting = self.queue(index)
        return Disturbance(applied, tuple(waiting), self.rows.item(index, PUSH), self.factors(index))


def _dynamics(task: Task, plain: CompiledPhysics) -> Dynamics:
    constants = _constants(task, plain)
    plan = _plan_of(constants)
    size = int(plan["plain_size"] + plan["generator"])
    dynamics = Dynamics.of(kernels.start, kernels.step, kernels.observe, constants, size)
    is_batched = plain.dynamics.step_many and not task.imperfections.vary
    step_many = address_of_step_many(kernels.step_many) if is_batched else 0
    return replace(dynamics, learning_reward=plain.dynamics.learning_reward, step_many=step_many)


class ImperfectCompiled(CompiledPhysics):
    """Copies of a compiled task in an imperfect world. Copies of the plain task say how they look and end."""

    def __init__(self, task: Task, count: int) -> None:
        self._plain = cast(CompiledPhysics, task.perfect.physics(count))
        super().__init__(task, count, _dynamics(task, self._plain))
        self._task = task
        self._plain_size = self._plain.dynamics.state_size
        self._drawn = self.disturbances_in(self.states)
        self._lookalike: tuple[dict[str, float], CompiledPhysics] | None = None

    def disturbances_in(self, states: Array) -> Disturbances:
        return Disturbances(self._task, len(states), self.dynamics.constants, states[:, self._plain_size :])

    def exact_obs_in(self, states: Array) -> Array:
        states = states.copy()
        self.disturbances_in(states).noise[:] = 0
        return super().exact_obs_in(states)

    def applied_in(self, states: Array, actions: Array) -> Array:
        return self.disturbances_in(states).applied()

    @property
    def exact_obs(self) -> Array:
        return self.exact_obs_in(self.states) if self._drawn.noise.size else self.obs

    def applied(self, actions: Array) -> Array:
        return self._drawn.applied()

    def disturbance(self, index: int) -> Disturbance:
        return self._drawn.of_copy(index)

    def _as_plain(self, index: int, factors: dict[str, float]) -> CompiledPhysics:
        """A single copy of the plain task with these factors, in the state of one of these copies."""
        if self._lookalike is None or self._lookalike[0] != factors:
            self._lookalike = factors, cast(CompiledPhysics, self._task.with_factors(factors).physics(1))
        plain = self._lookalike[1]
        plain.place(0, self.states[index, : self._plain_size])
        plain.terminated[0] = self.terminated[index]
        return plain

    def scene(self, index: int, action: Any) -> Scene:
        applied = None if action is None else self._drawn.queue(index)[0]
        return self._as_plain(index, self._drawn.factors(index)).scene(0, applied)

    def ending(self, index: int) -> tuple[bool | None, str]:
        """Whether an episode went well. The factors matter little to that, so any that are at hand will do."""
        return self._as_plain(index, self._lookalike[0] if self._lookalike else {}).ending(0)

    def wreck(self, index: int, seed: int) -> Wreck | None:
        return self._as_plain(index, self._drawn.factors(index)).wreck(0, seed)

    def poses(self, actions: Array) -> Array:
        self._plain.states[:] = self.states[:, : self._plain_size]
        return self._plain.poses(self._drawn.applied())

    def take_scenery(self, index: int, scene: Scene) -> None:
        self._plain.states[index] = self.states[index, : self._plain_size]
        self._plain.take_scenery(index, scene)
        self.states[index, : self._plain_size] = self._plain.states[index]


class ImperfectCopies(Physics):
    """Copies of a task that Python steps, in an imperfect world. Each is a physics of its own."""

    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self._task = task
        self._copies = [task.perfect.physics(1) for _ in range(count)]
        self._drawn = Disturbances(task, count)
        self._exact = self.obs.copy()
        if task.masked:
            self.masks = np.ones((count, task.action_space.size), np.bool_)

    def reset(self, index: int, seed: int) -> None:
        self._drawn.begin(index, seed)
        if factors := self._drawn.factors(index):
            self._copies[index] = self._task.with_factors(factors).physics(1)
        self._copies[index].reset(0, seed)
        self._observe(index)

    def step(self, actions: Array, active: Array) -> None:
        only = np.ones(1, np.bool_)
        for index in np.flatnonzero(active).tolist():
            copy, own = self._copies[index], self._drawn.rows[index]
            due = self._drawn.advance(index, actions[index])
            if own[PUSH] and not copy.push(0, own.item(PUSH)):
                own[PUSH] = 0.0
            copy.step(self._task.action_space.batch([due]), only)
            self.rewards[index] = copy.rewards[0]
            self.terminated[index], self.truncated[index] = copy.terminated[0], copy.truncated[0]
            self._observe(index)

    def _observe(self, index: int) -> None:
        copy = self._copies[index]
        self._exact[index] = copy.obs[0]
        self.obs[index] = self._drawn.sensed(index, copy.obs[0])
        if self.masks is not None and copy.masks is not None:
            self.masks[index] = copy.masks[0]

    @property
    def exact_obs(self) -> Array:
        return self._exact

    def applied(self, actions: Array) -> Array:
        return self._drawn.applied()

    def disturbance(self, index: int) -> Disturbance:
        return self._drawn.of_copy(index)

    def scene(self, index: int, action: Any) -> Scene:
        return self._copies[index].scene(0, None if action is None else self._drawn.queue(index)[0])

    def ending(self, index: int) -> tuple[bool | None, str]:
        return self._copies[index].ending(0)

    def wreck(self, index: int, seed: int) -> Wreck | None:
        return self._copies[index].wreck(0, seed)

    def close(self) -> None:
        for copy in self._copies:
            copy.close()

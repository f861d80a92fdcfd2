"""Copies of a rig in the compiled solver."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.dynamics import CompiledPhysics, Dynamics, address_of_step_many
from upright.sim.core.scene import Pose
from upright.sim.core.task import Task
from upright.sim.core.wreck import TICK, Wreck

from .design import Design, Goal
from .observation import sensors_of
from .scene import RigScene
from .settings import STEP, RigSettings
from .solver import goals, records, sensors, stepping
from .solver.build import mechanics_of
from .solver.kinematics import end_of, load
from .solver.records import model_in, new_work

FALLEN_SHARE = 0.7  # a balancing rig has fallen when its top is below this share of its height at rest
_ENDINGS = {
    goals.FELL: (False, "Fell over"),
    goals.CRASHED: (False, "Crashed"),
    goals.LOST: (False, "Flew too far away"),
    goals.LANDED: (True, "Landed on the pad"),
    goals.MISSED: (False, "Landed, but missed the pad"),
}


@kernel()
def _fill_poses(constants: Array, states: Array, poses: Array) -> None:
    """A row of `poses` has each part's x, y and angle, and then the centre of mass and its velocity."""
    model, work = model_in(constants), new_work()
    for i in range(len(states)):
        world = load(model, work, states[i])
        for place in range(model.part_count):
            part = model.parts[place]
            x, y = end_of(part, world.bodies[part.link], 0)
            poses[i, 3 * place] = world.origin_x + x
            poses[i, 3 * place + 1] = world.origin_y + y
            poses[i, 3 * place + 2] = world.bodies[part.link].angle
        poses[i, -4], poses[i, -3] = world.centre_x, world.centre_y
        poses[i, -2], poses[i, -1] = world.centre_vx, world.centre_vy


@kernel(inner=True)
def _shove(constants: Array, state: Array, speed: float) -> bool:
    """Shove a free rig as a whole, or any other by its first joint. A rig that has landed is left to come to rest."""
    model, work = model_in(constants), new_work()
    joints = model.link_count - 1
    if model.goal == goals.LAND and state[2 * joints + records.HAS_TOUCHED]:
        return False
    if model.links[1].is_hinge:
        lever = load(model, work, state).centre_y - model.links[1].joint_y
        state[joints] -= speed * lever / (model.size / 2) ** 2
    else:
        state[joints] += speed
    return True


def _add_start_noise(model: Any, design: Design, noise: float) -> None:
    links = model["links"][: model["link_count"]]
    links["noise"] = noise * np.where(links["is_hinge"], 1, design.size / 2)
    links["speed_noise"] = links["noise"] / design.time_scale / 2
    if design.is_free:
        links["noise"][1:3] = 0
        links["noise"][3] /= 2
    if design.is_free and design.goal == "land" and design.box[1] > design.ground_height(model["rest_x"]) + design.size:
        links["noise"][1] = 2 * noise * model["far"]
        links["speed_noise"][1:3] = 2 * noise * math.sqrt(9.81 * model["far"])
    model["start_noise"] = noise


def _add_goal(model: Any, design: Design) -> None:
    _, y = design.centre_of_mass
    bottom = design.box[1]
    model["goal"] = get_args(Goal).index(design.goal)
    model["usual_speed"], model["crash_speed"] = design.usual_speed, design.crash_speed
    model["has_fragile"] = any(part.fragile for part in design.parts)
    model["pad_left"], model["pad_right"] = design.pad
    model["far"] = design.way_to_pad
    model["rest_height"] = y - bottom
    model["rest_bottom"] = bottom
    ends = [(y, place, end) for place, part in enumerate(design.parts) for end, (_, y) in enumerate(part.ends)]
    top, model["top_part"], model["top_end"] = max(ends)
    model["rest_top"], model["fallen_share"] = top - bottom, FALLEN_SHARE


def _scale(model: Any, mass: float, motors: float) -> None:
    model["links"]["mass"] *= mass
    model["links"]["inertia"] *= mass
    model["mass"] *= mass
    model["least_pivot"] *= mass
    model["links"]["motor"] *= motors
    model["parts"]["thrust"] *= motors


@lru_cache(32)
def dynamics_of(settings: RigSettings, mass: float = 1.0, motors: float = 1.0) -> Dynamics:
    """A rig's dynamics, with all its masses and all its motors' strengths multiplied by these factors."""
    design = settings.design
    array = mechanics_of(settings)
    model = array[0]
    _scale(model, mass, motors)
    _add_goal(model, design)
    _add_start_noise(model, design, settings.start_noise)
    model["guidance"], model["effort_cost"] = settings.guidance, settings.effort_cost
    listed = [(sensor.kind, sensor.number, sensor.offset) for sensor in sensors_of(design)]
    model["sensors"][: len(listed)], model["sensor_count"] = listed, len(listed)
    joints, parts = int(model["link_count"]) - 1, len(design.parts)
    size = 2 * joints + records.EXTRAS + parts * (1 + records.SLOTS_FOR_A_PART) + 2 * joints
    model["step_many"] = address_of_step_many(stepping.step_many)
    kernels = goals.start, stepping.step, sensors.observe
    dynamics = Dynamics.of(*kernels, array.view(np.float64), size, learning_reward=2 * joints + records.LEARNING_REWARD)
    return replace(dynamics, step_many=int(model["step_many"]))


class Rigs(CompiledPhysics):
    """Copies of a rig. `extras` is what each state holds after its joints' speeds."""

    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count, dynamics_of(task.params, task.factor("mass"), task.factor("motors")))
        self._task = task
        self.design: Design = task.params.design
        self.extras = self.states[:, self.dynamics.learning_reward - records.LEARNING_REWARD :]
        self._start_x = self.design.centre_of_mass[0]

    def poses_of(self, states: Array) -> Array:
        """The pose of each of any states, without the action."""
        poses = np.empty((len(states), 3 * len(self.design.parts) + 4))
        _fill_poses(self.dynamics.constants, states, poses)
        return poses

    def poses(self, actions: Array) -> Array:
        """Each part's x, y and angle; the centre of mass and its velocity; and the action."""
        return np.hstack([self.poses_of(self.states), actions])

    def scene(self, index: int, action: Any) -> RigScene:
        *poses, x, y, vx, vy = self.poses_of(self.states[index : index + 1])[0].tolist()
        extras = self.extras[index]
        return RigScene(
            design=self.design,
            poses=tuple(map(Pose, poses[0::3], poses[1::3], poses[2::3])),
            centre=(x, y),
            velocity=(vx, vy),
            action=() if action is None else tuple(map(float, action)),
            touching=tuple(map(bool, extras[records.EXTRAS : records.EXTRAS + len(self.design.parts)])),
            best_clearance=float(extras[records.BEST_CLEARANCE]),
            failed=extras[records.OUTCOME] in (goals.FELL, goals.CRASHED),
        )

    def ending(self, index: int) -> tuple[bool | None, str]:
        design, scene = self.design, self.scene(index, None)
        outcome = int(self.extras[index, records.OUTCOME])
        if outcome:
            return _ENDINGS[outcome]
        if design.goal == "run":
            metres = scene.centre[0] - self._start_x
            return metres > 3 * design.size, f"Went {metres:z.1f} m"
        if design.goal == "jump":
            return scene.best_clearance > design.size / 4, f"Jumped {scene.best_clearance:.2f} m"
        if design.goal == "swing-up":
            return (True, "Swung up") if scene.least_uprightness > 0.9 else (False, "Out of time, and not upright")
        return (True, "Stayed up") if design.goal == "balance" else (False, "Out of time, and not landed")

    def shove_kernel(self) -> Callable[[Array, Array, float], bool]:
        return _shove

    def wreck(self, index: int, seed: int) -> Wreck:
        return _Collapse(self._task, self.states[index])


class _Collapse(Wreck):
    """A rig that has failed goes limp."""

    def __init__(self, task: Task, state: Array) -> None:
        self._physics = Rigs(task, 1)
        self._physics.place(0, state)
        self._idle = task.action_space.zeros(1)
        self._ticks = 0
        self._before = self._after = self._physics.scene(0, None)

    def _tick(self) -> None:
        if self._ticks % round(STEP / TICK) == 0:
            self._physics.step(self._idle, np.ones(1, np.bool_))
            self._before = self._after
            self._after = replace(self._physics.scene(0, None), failed=self._before.failed)  # the first ending stands
        self._ticks += 1

    def scene(self) -> RigScene:
        ticks_a_step = round(STEP / TICK)
        return self._after.blended(self._before, ((self._ticks - 1) % ticks_a_step + 1) / ticks_a_step)

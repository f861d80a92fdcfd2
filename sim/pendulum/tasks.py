"""The pendulum as a task."""

import math
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.coaching import Attempt, Coaching
from upright.sim.core.controls import Axis, Stick
from upright.sim.core.imperfect import with_imperfections
from upright.sim.core.planning import Planning
from upright.sim.core.rewards import Transitions, weighted
from upright.sim.core.sandbox import Sandbox
from upright.sim.core.scene import Mark
from upright.sim.core.spaces import ActionDimension, Angle, Continuous, Variable, Vector
from upright.sim.core.task import Physics, Task

from .scene import PendulumScene
from .settings import MAX_SPIN, MAX_TORQUE, STEP, PendulumSettings

_SPIRAL = 0.27  # in lengths of the rod
_TORQUE = Continuous((ActionDimension("torque", "N·m", -MAX_TORQUE, MAX_TORQUE),), idle=(0.0,))


@with_imperfections
def _build(task: Task, count: int) -> Physics:
    from .physics import Pendulums  # numba loads with the first pendulum, not with the catalogue

    return Pendulums(task, count)


def _sandbox(task: Task, seed: int) -> Sandbox:
    from .sandbox import PendulumSandbox  # and pymunk with the first sandbox

    return PendulumSandbox(task, seed)


def _costs(obs: Array, actions: Array) -> dict[str, Array]:
    cos, sin, spin = obs.T
    return {"angle": np.arctan2(sin, cos) ** 2, "spin": 0.1 * spin**2, "effort": 0.001 * actions[:, 0] ** 2}


def _reward_function(_: PendulumSettings, obs: Array, actions: Array, next_obs: Array) -> tuple[Array, Array]:
    return -np.asarray(sum(_costs(obs, actions).values())), np.zeros(len(obs), np.bool_)


def _reward_parts(settings: PendulumSettings, steps: Transitions) -> dict[str, Array]:
    costs = _costs(steps.obs.astype(np.float64), steps.actions)
    return weighted(settings, {name: -cost for name, cost in costs.items()})


def _scene_of(settings: PendulumSettings, obs: Array, action: Any) -> PendulumScene:
    torque = 0 if action is None else action[0] / MAX_TORQUE
    return PendulumScene(math.atan2(obs[1], obs[0]), settings.pole_length, torque)


def _marks(scene: PendulumScene, obs: Array) -> list[Mark]:
    """The observed numbers, as drawn on the pendulum.

    The cosine and the sine place the tip. The arrow is a quarter of a second's travel.
    """
    x, y = scene.tip
    return [
        Mark(0, "distance", (x, 0), (x, y)),
        Mark(1, "distance", (0, y), (x, y)),
        Mark(2, "spin", (0, 0), (x, y), obs.item(2) / 4),
    ]


def _place(state: Array, obs: Array) -> None:
    state[:2] = math.atan2(obs[1], obs[0]), obs[2]


def _trace(physics: Any, states: Array, ahead: Array) -> Array:
    """The tip. Every future would lie on one circle, so they spiral outwards as they go."""
    radii = physics.scene(0, None).length * (1 + _SPIRAL * ahead)
    return np.column_stack([-radii * np.sin(states[:, 0]), radii * np.cos(states[:, 0])])


def _tip(attempt: Attempt) -> str:
    if attempt.observations[len(attempt.actions) // 2 :, 0].max() < 0.9:  # the cosine
        return "Turn the way that the pole is already moving, as you would push a swing."
    return "Brake before the top, so that the pole arrives slowly. Then hold it with short taps."


def _goal(_: PendulumSettings) -> float:
    return -175.0


def _return_range(settings: PendulumSettings) -> tuple[float, float]:
    return -settings.max_steps * (math.pi**2 + 0.1 * MAX_SPIN**2 + 0.001 * MAX_TORQUE**2), 0


def _is_batched(_: PendulumSettings) -> bool:
    return True


PENDULUM = Task(
    name="pendulum",
    title="Pendulum",
    idea="The motor is too weak to lift the pole. Rock it up, and hold it there.",
    params=PendulumSettings(),
    observation_space=Vector(
        (Variable("cosine", "", 1.0), Variable("sine", "", 1.0), Variable("spin", "rad/s", MAX_SPIN)),
        (Angle("angle", 0, 1),),
    ),
    action_space=_TORQUE,
    build=_build,
    goal=_goal,
    scene_type=PendulumScene,
    has_poses=True,
    success="swing-up",
    controls=Stick(_TORQUE, Axis(0), None, (("Drag", "turn gently or hard"), ("← →", "turn")), ramp=3),
    step_seconds=STEP,
    clocks={"easy": 0.35, "normal": 0.6, "real": 1.0},
    return_range=_return_range,
    map_axes=(3, 2),
    reward_parts=_reward_parts,
    reward_function=_reward_function,
    coaching=Coaching(_place, _tip),
    planning=Planning(lambda physics, state, obs: _place(state, obs), _trace),
    marks=_marks,
    scene_of=_scene_of,
    sandbox=_sandbox,
    hardest_shove=0.33,
    lasts_to_the_limit=True,
    is_batched=_is_batched,
)

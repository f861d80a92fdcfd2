"""The two carts whose poles have to be swung up."""

import math
from functools import partial
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.coaching import Attempt, Coaching
from upright.sim.core.controls import Axis, Stick
from upright.sim.core.imperfect import with_imperfections
from upright.sim.core.rewards import Transitions, weighted
from upright.sim.core.scene import Mark
from upright.sim.core.spaces import ActionDimension, Angle, Continuous, Variable, Vector
from upright.sim.core.task import Physics, Task

from .planning import planning_with
from .scene import CartScene
from .swing_rig import DoubleSwingRig, SwingRig
from .tasks import any_cart_task

_PUSH = Continuous((ActionDimension("push", "", -1, 1),), idle=(0.0,))
_HINTS = ("Drag", "push gently or hard"), ("← →", "push")


@with_imperfections
def _build(task: Task, count: int) -> Physics:
    from .physics import SwingUps  # numba loads with the first cart, not with the catalogue

    return SwingUps(task, count)


def _reward_factors(rig: SwingRig, actions: Array, after: Array) -> tuple[Array, dict[str, Array]]:
    """The height, and the other factors whose product with it is the reward."""
    rods = len(rig.rods)
    factors = {
        "position": (1 + 0.1 ** ((after[:, 0] / 2) ** 2)) / 2,
        "effort": (5 - actions[:, 0] ** 2) / 5,
        "spin": (1 + 0.1 ** np.mean((after[:, -rods:] / 5) ** 2, axis=1)) / 2,
    }
    return np.prod((1 + after[:, 1 : 2 * rods : 2]) / 2, axis=1), factors


def _reward_function(rig: SwingRig, obs: Array, actions: Array, next_obs: Array) -> tuple[Array, Array]:
    height, factors = _reward_factors(rig, actions, next_obs)
    off_the_track = np.abs(next_obs[:, 0]) > rig.track
    return math.prod(factors.values(), start=height), off_the_track & rig.jointed  # a single pole's track has stops


def _reward_parts(rig: SwingRig, steps: Transitions) -> dict[str, Array]:
    """Each part of each step's reward.

    The reward is a product. Its first part is the height, and each other part is what one more factor takes off.
    """
    product, factors = _reward_factors(rig, steps.actions, steps.next_obs.astype(np.float64))
    parts = {"height": product}
    for name, factor in factors.items():
        parts[name] = product * (factor - 1)
        product = product * factor
    return weighted(rig, parts)


def _variables(obs: Array) -> list[int]:
    """Where each number of the state is in the observation. For an angle, that is the place of its sine."""
    rods = len(obs) // 3
    return [0, 1 + 2 * rods, *(place for k in range(rods) for place in (2 + 2 * k, 2 + 2 * rods + k))]


def _state(obs: Array) -> list[float]:
    """The state that an observation shows."""
    places = _variables(obs)
    state = obs[places].astype(float)
    state[2::2] = np.arctan2(state[2::2], obs[np.array(places[2::2]) - 1])
    return list(state.tolist())


def _place(state: Array, obs: Array) -> None:
    shown = _state(obs)
    state[: len(shown)] = shown


def _tip(attempt: Attempt) -> str:
    rig, observations, actions = attempt
    if len(actions) < rig.max_steps:
        return "Follow each push with one the other way, so that the cart stays near the middle."
    if observations[:, 1].max() < 0.8:  # the first pole's cosine
        return "Rock the cart in time with the pole, as you would push a swing."
    return "Ease off on the last swing, so that the pole arrives slowly. Then move the cart under it."


def _scene_of(rig: SwingRig, obs: Array, action: Any) -> CartScene:
    return rig.scene(_state(obs), action)


def _marks(scene: CartScene, obs: Array) -> list[Mark]:
    return scene.marks(_state(obs), _variables(obs))


def _swing_goal(rig: SwingRig) -> float:
    return rig.max_steps * 17 / 20


def _double_goal(rig: SwingRig) -> float:
    return rig.max_steps * 16 / 20


def _is_batched(_: SwingRig) -> bool:
    return True


def _observation(track: float, speed: float, spin: float, *poles: str) -> Vector:
    variables = (
        Variable("cart position", "m", track),
        *(Variable(f"{pole} {part}", "", 1.0) for pole in poles for part in ("cosine", "sine")),
        Variable("cart speed", "m/s", speed),
        *(Variable(f"{pole} spin", "rad/s", spin) for pole in poles),
    )
    return Vector(variables, tuple(Angle(f"{pole} angle", 1 + 2 * k, 2 + 2 * k) for k, pole in enumerate(poles)))


_swing_task = partial(
    any_cart_task,
    success="swing-up",
    action_space=_PUSH,
    build=_build,
    reward_parts=_reward_parts,
    reward_function=_reward_function,
    coaching=Coaching(_place, _tip),
    planning=planning_with(_place),
    marks=_marks,
    scene_of=_scene_of,
    preset_table="swings",
    is_batched=_is_batched,
)

SWING_UP = _swing_task(
    name="swing-up",
    title="Swing-up",
    idea="The pole hangs down. Swing it up with the cart, and keep it there.",
    params=SwingRig(),
    observation_space=_observation(1.8, 3.0, 8.0, "pole"),
    goal=_swing_goal,
    controls=Stick(_PUSH, Axis(0), None, _HINTS, ramp=10),
    step_seconds=SwingRig.step_seconds,
    clocks={"easy": 0.3, "normal": 0.55, "real": 1.0},
    hardest_shove=0.55,
    map_axes=(5, 4),
)
DOUBLE_SWING_UP = _swing_task(
    name="double-swing-up",
    title="Double swing-up",
    idea="A jointed pole hangs down. Swing both rods up, and keep them there.",
    params=DoubleSwingRig(),
    observation_space=_observation(2.4, 4.0, 10.0, "lower pole", "upper pole"),
    goal=_double_goal,
    controls=Stick(_PUSH, Axis(0), None, _HINTS, ramp=6),
    step_seconds=DoubleSwingRig.step_seconds,
    clocks={"easy": 0.15, "normal": 0.4, "real": 1.0},
    hardest_shove=0.22,
    map_axes=(8, 9),
)

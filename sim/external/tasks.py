"""Any Gymnasium environment with a vector or a countable state, and discrete or bounded actions, as a task."""

import re
import sys
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pydantic import create_model

from upright.sim.core.controls import Axis, Controls, Stick
from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.settings import Settings, setting
from upright.sim.core.spaces import ActionSpace, Continuous, Discrete, Lever, States, Variable, Vector
from upright.sim.core.task import Task

from .imports import NeedsImport, import_user_module
from .physics import GymPhysics, make_env, model_of
from .scene import PictureScene

MAX_VARIABLES = 1024
MAX_ACTIONS = 256
MAX_TABLE = 2_000_000  # states times actions
_ACTION_NAMES = {
    "Taxi-v4": ("south", "north", "east", "west", "pick up", "drop off"),
    "Blackjack-v1": ("stick", "hit"),
    "FrozenLake8x8-v1": ("left", "down", "right", "up"),
}
DEFAULT_MAX_STEPS = 1000  # for an environment registered without a time limit


def is_gym_id(name: str) -> bool:
    return bool(":" in name or re.search(r"-v\d+$", name, re.IGNORECASE) or find_name(name, gymnasium.registry))


def gym_task(name: str, may_import: bool) -> Task:
    module, _, env_id = name.rpartition(":")
    if module and module not in sys.modules:
        if not may_import:
            raise NeedsImport(name)
        import_user_module(module)
    env_id = match_name(env_id, gymnasium.registry, "Gymnasium environment")
    return _describe(f"{module}:{env_id}" if module else env_id)


@cache
def _describe(name: str) -> Task:
    spec = gymnasium.registry[name.rpartition(":")[2]]
    with make_env(name) as env:
        seen, acts, rate = env.observation_space, env.action_space, env.metadata.get("render_fps") or 30
        model = model_of(env)
    observed, actions = _observations(name, seen), _actions(name, acts)
    finite = isinstance(observed, States)
    if isinstance(observed, States) and (actions.continuous or observed.count * actions.size > MAX_TABLE):
        raise UserError(
            f"'{name}' observes {str(seen)[:80]}, which needs discrete actions, and up to {MAX_TABLE:,} pairs."
        )
    limit = setting(spec.max_episode_steps or DEFAULT_MAX_STEPS, "A higher limit allows a longer episode.", 1, 100_000)
    return Task(
        name=name,
        title=spec.id,
        idea="A Gymnasium environment.",
        params=create_model("TimeLimit", __base__=Settings, max_steps=(int, limit))(),
        observation_space=observed,
        action_space=actions,
        build=GymPhysics,
        goal=lambda _: spec.reward_threshold,
        scene_type=PictureScene,
        controls=_stick(actions, rate) if isinstance(actions, Continuous) else _keys(actions.size, finite),
        step_seconds=1 / rate,
        map_axes=(0, min(1, observed.size - 1)),
        preset_table="tables" if finite else "others",
        rules=lambda _: model,
        external=True,
    )


def _observations(name: str, space: spaces.Space[Any]) -> Vector:
    parts: Any = space.spaces if isinstance(space, spaces.Tuple) else [space]
    if parts and all(isinstance(part, spaces.Discrete) for part in parts):
        variables = (
            Variable(f"obs[{k}]" if parts[1:] else "state", "", 1, int(one.start)) for k, one in enumerate(parts)
        )
        return States(tuple(variables), sizes=tuple(int(part.n) for part in parts))
    if not isinstance(space, spaces.Box) or len(space.shape) != 1 or not 0 < space.shape[0] <= MAX_VARIABLES:
        raise UserError(
            f"'{name}' observes {str(space)[:80]}. Upright needs a vector of up to {MAX_VARIABLES} numbers, a Discrete "
            "space, or a Tuple of those."
        )
    return Vector(tuple(map(_variable, range(space.shape[0]), space.low.tolist(), space.high.tolist())))


def _actions(name: str, space: spaces.Space[Any]) -> ActionSpace:
    refusal = f"'{name}' acts in {str(space)[:80]}."
    if isinstance(space, spaces.Discrete) and space.n <= MAX_ACTIONS:
        names = _ACTION_NAMES.get(name) or tuple(f"action {int(space.start) + k}" for k in range(space.n))
        return Discrete(names, idle=int(space.n - 1) // 2)
    if not isinstance(space, spaces.Box) or not 0 < space.low.size <= MAX_ACTIONS:
        raise UserError(f"{refusal} Upright needs up to {MAX_ACTIONS} discrete actions, or a Box of as many numbers.")
    if space.low.dtype.kind != "f":
        raise UserError(f"{refusal} Whole numbers are not continuous: make it a Discrete space, or a Box of floats.")
    given = np.array([space.low.ravel(), space.high.ravel()], np.float64)
    if len(unbounded := np.flatnonzero(np.abs(given).max(0) >= 1e30)):  # some write the largest float for infinity
        raise UserError(
            f"{refusal} Its action[{unbounded[0]}] is unbounded, so an agent has no range to explore. "
            "Give the Box finite bounds."
        )
    bounds = given.astype(np.float32)  # rounded inwards, so that every action is one that the Box contains
    bounds = np.where([bounds[0] < given[0], bounds[1] > given[1]], np.nextafter(bounds, bounds[::-1]), bounds)
    levers = tuple(Lever(f"action[{k}]", "", *ends) for k, ends in enumerate(bounds.T.tolist()))
    idle = tuple(0.0 if lever.low <= 0 <= lever.high else lever.at(0) for lever in levers)
    return Continuous(levers, idle, space.shape)


def _stick(space: Continuous, rate: float) -> Stick:
    hints = [("← →", "action[0]"), ("↑ ↓", "action[1]"), (f"1–{min(9, (space.size + 1) // 2)}", "other pairs")]
    up = Axis(1) if space.size > 1 else None
    return Stick(space, Axis(0), up, (("Drag", "steer"), *hints[: space.size]), ramp=max(2, round(rate / 5)))


def _keys(count: int, by_turns: bool) -> Controls:
    digits = {str(action + 1): action for action in range(min(9, count))}
    hints = ("← →", "first and last action"), (f"1–{len(digits)}", "any action")
    return Controls(digits | {"left": 0, "right": count - 1}, hints, by_turns)


def _variable(index: int, low: float, high: float) -> Variable:
    if 0 < high - low < 1e4:  # wider bounds stand for "unbounded"
        return Variable(f"obs[{index}]", "", (high - low) / 2, (high + low) / 2)
    return Variable(f"obs[{index}]", "", 1.0)

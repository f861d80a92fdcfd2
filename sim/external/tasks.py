"""Any Gymnasium environment with a vector observation and discrete actions, as a task."""

import re
import sys
from functools import cache

import gymnasium
from gymnasium import spaces
from pydantic import create_model

from upright.sim.core.controls import Controls
from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.settings import Settings, setting
from upright.sim.core.spaces import Discrete, Variable, Vector
from upright.sim.core.task import Task

from .imports import NeedsImport, import_user_module
from .physics import GymPhysics, make_env
from .scene import PictureScene

MAX_VARIABLES = 1024
MAX_ACTIONS = 256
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
    if not isinstance(seen, spaces.Box) or len(seen.shape) != 1 or not 0 < seen.shape[0] <= MAX_VARIABLES:
        raise UserError(f"'{name}' observes {str(seen)[:80]}. Upright needs a vector of up to {MAX_VARIABLES} numbers.")
    if not isinstance(acts, spaces.Discrete) or acts.n > MAX_ACTIONS:
        raise UserError(f"'{name}' acts in {str(acts)[:80]}. Upright needs discrete actions, up to {MAX_ACTIONS}.")
    limit = setting(spec.max_episode_steps or DEFAULT_MAX_STEPS, "A higher limit allows a longer episode.", 1, 100_000)
    variables, count = tuple(map(_variable, range(seen.shape[0]), seen.low.tolist(), seen.high.tolist())), int(acts.n)
    return Task(
        name=name,
        title=spec.id,
        idea="A Gymnasium environment.",
        params=create_model("TimeLimit", __base__=Settings, max_steps=(int, limit))(),
        observation_space=Vector(variables),
        action_space=Discrete(tuple(f"action {int(acts.start) + k}" for k in range(count)), idle=(count - 1) // 2),
        build=GymPhysics,
        goal=lambda _: spec.reward_threshold,
        scene_type=PictureScene,
        controls=_controls(count),
        step_seconds=1 / rate,
        map_axes=(0, min(1, len(variables) - 1)),
        preset_table="others",
        external=True,
    )


def _controls(count: int) -> Controls:
    digits = {str(action + 1): action for action in range(min(9, count))}
    hints = ("← →", "first and last action"), (f"1–{len(digits)}", "any action")
    return Controls(digits | {"left": 0, "right": count - 1}, hints)


def _variable(index: int, low: float, high: float) -> Variable:
    if 0 < high - low < 1e4:  # wider bounds stand for "unbounded"
        return Variable(f"obs[{index}]", "", (high - low) / 2, (high + low) / 2)
    return Variable(f"obs[{index}]", "", 1.0)

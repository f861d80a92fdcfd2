"""Any Gymnasium environment with a vector observation and discrete actions, as a task."""

import importlib
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pydantic import create_model

from .arrays import Array
from .errors import UserError, find_name, match_name
from .scene import FrameScene
from .settings import Settings, setting
from .task import Physics, Task, Variable

MAX_VARIABLES = 1024
MAX_ACTIONS = 256
DEFAULT_MAX_STEPS = 1000  # for an environment registered without a time limit
IMPORTED: list[str] = []  # the modules that the user has asked for


class NeedsImport(UserError):
    """A file's task lives in a module that the user has not asked to import."""

    def __init__(self, name: str) -> None:
        self.task_name, self.module = name, name.partition(":")[0]
        super().__init__(
            f"The task '{name}' needs the Python module '{self.module}', and importing it would run its code. "
            f"If you trust it, ask for it: upright --import {self.module} ..."
        )


def is_gym_id(name: str) -> bool:
    return bool(":" in name or re.search(r"-v\d+$", name, re.IGNORECASE) or find_name(name, gymnasium.registry))


def import_user_module(module: str) -> None:
    """Import a module that the user named, from the current folder or from the installed packages."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        importlib.import_module(module)
    except Exception as error:
        raise UserError(f"Cannot import '{module}': {type(error).__name__}: {error}") from error
    if module not in IMPORTED:
        IMPORTED.append(module)


def make_env(name: str, **options: Any) -> gymnasium.Env[Any, Any]:
    """The environment behind a task's name, without Gymnasium's time limit: the task keeps its own."""
    try:
        return gymnasium.make(name.rpartition(":")[2], max_episode_steps=-1, disable_env_checker=True, **options)
    except Exception as error:
        raise UserError(f"Cannot make the environment '{name}': {error}") from error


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
    return Task(
        name=name,
        title=spec.id,
        idea="A Gymnasium environment.",
        family="other",
        params=create_model("TimeLimit", __base__=Settings, max_steps=(int, limit))(),
        variables=tuple(map(_variable, range(seen.shape[0]), seen.low.tolist(), seen.high.tolist())),
        actions=tuple(f"action {int(acts.start) + k}" for k in range(acts.n)),
        build=GymPhysics,
        goal=lambda _: spec.reward_threshold,
        idle_action=int(acts.n - 1) // 2,
        step_seconds=1 / rate,
    )


def _variable(index: int, low: float, high: float) -> Variable:
    if 0 < high - low < 1e4:  # wider bounds stand for "unbounded"
        return Variable(f"obs[{index}]", "", (high - low) / 2, (high + low) / 2)
    return Variable(f"obs[{index}]", "", 1.0)


# Gymnasium does not say whether an ending is a goal or a failure. For its own environments we know.
_ENDINGS = {
    "AcrobotEnv": (True, "Swung above the line"),
    "MountainCarEnv": (True, "Reached the flag"),
    "CartPoleEnv": (False, "The pole fell, or the cart left the track"),
}


class GymPhysics(Physics):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self.envs = [make_env(task.name) for _ in range(count)]
        self._first_action = int(getattr(self.envs[0].action_space, "start", 0))
        self._goal, self._scores = task.solved_score, [0.0] * count
        self._infos: list[dict[str, Any]] = [{}] * count

    def reset(self, index: int, seed: int) -> None:
        self._scores[index] = 0.0
        self.obs[index] = self.envs[index].reset(seed=seed)[0]

    def step(self, actions: Array, active: Array) -> None:
        for i in np.flatnonzero(active).tolist():
            obs, reward, terminated, truncated, self._infos[i] = self.envs[i].step(int(actions[i]) + self._first_action)
            self.obs[i], self.rewards[i], self.terminated[i], self.truncated[i] = obs, reward, terminated, truncated
            self._scores[i] += self.rewards[i]

    def ending(self, index: int) -> tuple[bool | None, str]:
        """With no evidence either way, an ending is neither good nor bad."""
        info, kind, words = self._infos[index], type(self.envs[index].unwrapped), super().ending(index)[1]
        if (success := info.get("is_success", info.get("success"))) is not None:
            return bool(success), "Reached the goal" if success else words
        if self.terminated[index] and kind.__module__.startswith("gymnasium.") and kind.__name__ in _ENDINGS:
            return _ENDINGS[kind.__name__]
        if self._goal is not None and self._scores[index] >= self._goal:
            return True, "Reached the solved line"
        return None, words

    def scene(self, index: int, action: int | None) -> FrameScene:
        """No picture: an environment's own renderer may start SDL's display, so another process draws it."""
        return FrameScene(None)

"""Copies of a Gymnasium environment, stepped one after another."""

from typing import Any

import gymnasium
import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.model import Model
from upright.sim.core.task import Physics, Task

from .scene import PictureScene


def make_env(name: str, **options: Any) -> gymnasium.Env[Any, Any]:
    """The environment behind a task's name, without Gymnasium's time limit: the task keeps its own."""
    try:
        return gymnasium.make(name.rpartition(":")[2], max_episode_steps=-1, disable_env_checker=True, **options)
    except Exception as error:
        raise UserError(f"Cannot make the environment '{name}': {error}") from error


def model_of(env: Any) -> Model | None:
    """The toy-text environments give theirs as `P`: for each state and action, (chance, next state, reward, ends)."""
    table, starts = (getattr(env.unwrapped, name, None) for name in ("P", "initial_state_distrib"))
    seen, acts = env.observation_space, env.action_space
    plain = all(isinstance(one, gymnasium.spaces.Discrete) and not one.start for one in (seen, acts))
    if not plain or table is None or np.array(starts).shape != (seen.n,) or env.spec.additional_wrappers:
        return None
    try:
        listed = [list(table[state][action]) for state in range(seen.n) for action in range(acts.n)]
        width = max(map(len, listed))
        padded = np.array([one + [(0, 0, 0, True)] * (width - len(one)) for one in listed], float)
        chances, to, rewards, ends = padded.T.transpose(0, 2, 1).reshape(4, seen.n, acts.n, width).copy()
    except (LookupError, TypeError, ValueError):  # its `P` is something else
        return None
    if not (np.allclose(chances.sum(-1), 1) and np.isin(to, range(seen.n)).all()):
        return None
    return Model(chances, to.astype(np.int64), rewards, ends > 0, np.array(starts, float), np.arange(seen.n))


def as_taken(space: gymnasium.Space[Any], action: Any) -> Any:
    """One of a task's actions, as its environment's `step` takes it."""
    if isinstance(space, gymnasium.spaces.Box):
        return np.array(action, space.dtype).reshape(space.shape)
    return int(action) + int(getattr(space, "start", 0))


# Gymnasium does not say whether an ending is a goal or a failure. For its own environments we know.
_ENDINGS = {
    "AcrobotEnv": (True, "Swung above the line"),
    "MountainCarEnv": (True, "Reached the flag"),
    "Continuous_MountainCarEnv": (True, "Reached the flag"),
    "CartPoleEnv": (False, "The pole fell, or the cart left the track"),
    "TaxiEnv": (True, "Delivered the passenger"),
    "CliffWalkingEnv": (True, "Reached the goal"),
}


class GymPhysics(Physics):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self.envs = [make_env(task.name) for _ in range(count)]
        self._spaces = [env.action_space for env in self.envs]
        self._goal, self._scores = task.solved_score, [0.0] * count
        self._infos: list[dict[str, Any]] = [{}] * count

    def reset(self, index: int, seed: int) -> None:
        self._scores[index] = 0.0
        self.obs[index] = self.envs[index].reset(seed=seed)[0]

    def step(self, actions: Array, active: Array) -> None:
        for i in np.flatnonzero(active).tolist():
            action = as_taken(self._spaces[i], actions[i])
            obs, reward, terminated, truncated, self._infos[i] = self.envs[i].step(action)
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

    def scene(self, index: int, action: Any) -> PictureScene:
        """No picture: an environment's own renderer may start SDL's display, so another process draws it."""
        return PictureScene(None)

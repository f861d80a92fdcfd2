"""The built-in tasks as Gymnasium environments."""

from typing import Any

import gymnasium
import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import notify
from upright.sim.core.inputs import InputMemory

from .catalogue import GYMNASIUM_IDS, TASKS, get_task


class TaskEnv(gymnasium.Env[Array, Any]):
    """One copy of a task. Keyword arguments are the task's settings. Gymnasium's wrapper keeps the usual time limit.

    Under `hide` or `history`, its observations are the inputs that Upright's own agents learn from.
    """

    def __init__(self, task: str, render_mode: None = None, **params: Any) -> None:
        self.task = get_task(task).judged.configured(params)
        self.physics = self.task.physics(1)
        self._steps = 0
        registered = TASKS[self.task.name].max_steps
        self._own_limit = self.task.max_steps if self.task.max_steps != registered else None
        if self.task.max_steps > registered:
            notify(f"gymnasium.make also cuts episodes, after {registered:,} steps unless you give max_episode_steps.")
        observed, layout = self.task.observation_space, self.task.input_layout
        self._memory = InputMemory(layout, self.task.action_space.bounds)
        inputs = observed if layout is None else layout.space(observed, self.task.action_space)
        self.observation_space = inputs.as_gymnasium()
        self.action_space = self.task.action_space.as_gymnasium()

    def _obs(self) -> Any:
        return int(self.physics.obs[0, 0]) if self.task.finite else self._memory.see(self.physics.obs[0]).copy()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.physics.reset(0, int(self.np_random.integers(2**63)) if seed is None else seed)
        self._steps = 0
        self._memory.reset()
        return self._obs(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        space = self.action_space
        if isinstance(space, gymnasium.spaces.Box):
            is_valid = np.shape(action) == space.shape and not np.isnan(action).any()
        else:
            is_valid = space.contains(action)
        if not is_valid:
            raise ValueError(f"{action!r} is not an action of {space}")
        if isinstance(space, gymnasium.spaces.Box):
            action = np.clip(action, space.low, space.high)  # as Gymnasium's own environments do
        self.physics.step(self.task.action_space.batch([action]), np.ones(1, np.bool_))
        self._steps += 1
        self._memory.acted(action)
        truncated = self._own_limit is not None and self._steps >= self._own_limit
        return self._obs(), float(self.physics.rewards[0]), bool(self.physics.terminated[0]), truncated, {}


def register_environments() -> None:
    """Register each built-in task with Gymnasium, as upright/NAME-v0."""
    for env_id, name in GYMNASIUM_IDS.items():
        if env_id.startswith("upright/") and env_id not in gymnasium.registry:
            task = TASKS[name]
            gymnasium.register(
                env_id,
                f"{__name__}:TaskEnv",
                reward_threshold=task.goal(task.params),
                max_episode_steps=task.max_steps,
                kwargs={"task": name},
            )

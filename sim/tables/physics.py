"""Batches of rovers, and of bandits."""

from dataclasses import replace
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.bellman import move
from upright.sim.core.task import Physics, Task

from .rules import rules_of, still
from .scene import BanditScene, GridScene


class Grids(Physics):
    """A seed's first number picks the start, and each later one an outcome, as in Gymnasium's FrozenLake."""

    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self._seeds, self._clocks, self._drawn = [0] * count, np.zeros(count, np.int64), np.zeros((count, 3), np.int64)
        self.rebuild(task)

    def rebuild(self, task: Task) -> None:
        self._task, (self._model, self._landings) = task, rules_of(task.params, task.action_space.names)
        self._starts = np.flatnonzero(self._model.starts).tolist()
        self._luck = np.zeros((len(self.obs), 1 if self._model.certain else task.max_steps + 1))
        for index in range(len(self.obs)):
            self._draw(index)

    def _draw(self, index: int) -> None:
        if not self._model.certain:
            np.random.default_rng(self._seeds[index]).random(out=self._luck[index])

    def put_back(self, obs: Array) -> None:
        self.obs[:] = obs.clip(0, len(self._model.starts) - 1)

    def reset(self, index: int, seed: int) -> None:
        self._seeds[index], self._clocks[index] = seed, 0
        self._draw(index)
        self.obs[index] = self._starts[int(self._luck.item(index, 0) * len(self._starts))]

    def step(self, actions: Array, active: Array) -> None:
        results = self.obs, self.rewards, self.terminated, self._drawn
        move(*self._model.outcomes, actions, active, self._luck, self._clocks, *results)

    def _kind(self, state: int) -> str:
        cells = self._task.params.cells
        return str(cells[state // len(cells[0])][state % len(cells[0])].kind)

    def scene(self, index: int, action: Any) -> GridScene:
        state, drawn = int(self.obs[index, 0]), tuple(self._drawn[index].tolist())
        scene = still(
            self._task.action_space.names, self._task.params, self.obs[index], drawn[1] if self._clocks[index] else None
        )
        if self.terminated[index] and self._clocks[index]:
            return replace(scene, size=0.55 if self._kind(state) == "pit" else 1.0)
        fell = self._clocks[index] and self._kind(landing := int(self._landings[drawn])) == "cliff"
        return replace(scene, fell_at=scene.centre(landing)) if fell else scene

    def ending(self, index: int) -> tuple[bool, str]:
        if not self.terminated[index]:
            return False, "Out of time"
        return (True, "Reached the goal") if self._kind(int(self.obs[index, 0])) == "goal" else (False, "Fell in")


class Bandits(Physics):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self._means, self._every = task.params.means, np.arange(count)
        self._noise = np.zeros((count, task.max_steps))
        self._pulls, self._totals = np.zeros((count, 10), np.int64), np.zeros((count, 10))
        self._clocks, self._deviation = np.zeros(count, np.int64), task.params.noise

    def reset(self, index: int, seed: int) -> None:
        self._noise[index] = np.random.default_rng(seed).normal(0, self._deviation, self._noise.shape[1])
        self._pulls[index] = self._totals[index] = self._clocks[index] = 0

    def step(self, actions: Array, active: Array) -> None:
        self.rewards[:] = self._means[actions] + self._noise[self._every, self._clocks % self._noise.shape[1]]
        self._pulls[self._every, actions] += active
        self._totals[self._every, actions] += self.rewards * active
        self._clocks += active

    def scene(self, index: int, action: Any) -> BanditScene:
        means, pulls, totals = (tuple(one.tolist()) for one in (self._means, self._pulls[index], self._totals[index]))
        last = None if action is None else (action, float(self.rewards[index]))
        return BanditScene(
            means, self._deviation, pulls, totals, last, bool(self._clocks[index] >= self._noise.shape[1])
        )

    def ending(self, index: int) -> tuple[bool, str]:
        best = int(self._means.argmax())
        share = self._pulls[index, best] / max(self._clocks[index], 1)
        return bool(share > 0.5), f"The best arm, {best + 1}, had {share:.0%} of this episode's pulls"

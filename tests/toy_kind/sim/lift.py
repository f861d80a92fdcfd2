"""A kind of task that the product does not have: a lift to hold at its floor."""

from dataclasses import dataclass

import numpy as np

from upright.sim.core.controls import Controls
from upright.sim.core.scene import Scene
from upright.sim.core.settings import Settings, setting
from upright.sim.core.spaces import Discrete, Variable, Vector
from upright.sim.core.task import Physics, Task


class Shaft(Settings):
    stride: float = setting(0.1, "A longer stride moves the lift further.", 0.01, 1, main=True)
    max_steps: int = setting(30, "A higher limit allows a longer ride.", 1, 1000)


@dataclass(frozen=True)
class LiftScene(Scene):
    height: float


class Lifts(Physics):
    def __init__(self, task, count):
        super().__init__(task, count)
        self.stride = task.params.stride

    def reset(self, index, seed):
        self.obs[index] = np.random.default_rng(seed).uniform(-0.5, 0.5), 0

    def step(self, actions, active):
        self.obs[active, 1] = (actions[active] - 1) * self.stride
        self.obs[active, 0] += self.obs[active, 1]
        self.rewards[:] = np.abs(self.obs[:, 0]) < 0.2

    def scene(self, index, action):
        return LiftScene(float(self.obs[index, 0]))


LIFT = Task(
    name="lift",
    title="Lift",
    idea="Hold the lift at its floor.",
    params=Shaft(),
    observation_space=Vector((Variable("height", "m", 0.5), Variable("speed", "m/step", 1.0))),
    action_space=Discrete(("lower", "wait", "raise"), idle=1),
    build=Lifts,
    goal=lambda shaft: 0.85 * shaft.max_steps,
    scene_type=LiftScene,
    controls=Controls({"down": 0, "up": 2}, (("↑ ↓", "move"),)),
    map_axes=(1, 0),
)

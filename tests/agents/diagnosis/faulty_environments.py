"""Small environments with one planted fault each."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Lamp(gymnasium.Env):
    """A lamp shows 0, 1 or 2 for each of ten steps, and naming it pays. It has no fault."""

    observation_space = Box(0, 2, (1,), np.float32)
    action_space = Discrete(3)

    def look(self):
        self.lamp = int(self.np_random.integers(3))
        return np.array([self.lamp], np.float32)

    def pay(self, action):
        return float(action == self.lamp)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def step(self, action):
        reward = self.pay(action)
        self.steps += 1
        return self.look(), reward, self.steps >= 10, False, {}


class NeverPays(Lamp):
    def pay(self, action):
        return 0.0


class Blind(Lamp):
    def look(self):
        return 0 * super().look()


class IgnoresTheAction(Lamp):
    def pay(self, action):
        return float(self.lamp)


class StuckLever(Lamp):
    action_space = Box(1.0, 1.0, (1,), np.float32)

    def pay(self, action):
        return -abs(float(action[0]) - self.lamp)


class LooseSecondLever(StuckLever):
    action_space = Box(0.0, 2.0, (2,), np.float32)


class Road(gymnasium.Env):
    """Walk to the end of a road, which pays 1. It truncates its own episodes, as most hand-written ones do."""

    observation_space = Box(0, 1, (1,), np.float32)
    action_space = Discrete(2)

    def __init__(self, length=6, pay=1.0, onward_pay=0.0, each_step=0.0, marks=False, line=None):
        self.length, self.pay, self.onward_pay, self.each_step, self.marks = length, pay, onward_pay, each_step, marks
        if line is not None:
            self.reward_threshold = line

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place = self.place + 1 if action else max(self.place - 1, 0)
        self.steps += 1
        arrived = self.place == self.length
        reward = self.pay * arrived + self.onward_pay * action + self.each_step
        info = {"is_success": arrived} if self.marks else {}
        return np.array([self.place / self.length], np.float32), reward, arrived, self.steps >= 40, info


class Ledge(Road):
    """Each step costs 1. A third action stumbles, and the third stumble is a fall, which costs `fall`."""

    action_space = Discrete(3)

    def __init__(self, fall=0.0):
        super().__init__(length=8, pay=0.0, each_step=-1.0, marks=True)
        self.fall = fall

    def reset(self, seed=None, options=None):
        self.stumbles = 0
        return super().reset(seed)

    def step(self, action):
        self.stumbles += action == 2
        obs, reward, arrived, truncated, info = super().step(action == 1)
        fell = self.stumbles == 3
        return obs, reward - self.fall * fell, arrived or fell, truncated, info

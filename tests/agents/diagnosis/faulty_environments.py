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

"""An environment of your own: upright train corridor:Corridor-v0 ppo"""

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    """Walk to the right-hand end. Every step costs one point."""

    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-0.5, 0.5)
        return np.float32([self.x]), {}

    def step(self, action):
        self.x = np.clip(self.x + (0.1 if action else -0.1), -1, 1)
        return np.float32([self.x]), -1.0, self.x >= 1, False, {}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=50, reward_threshold=-12)

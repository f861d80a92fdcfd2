"""Exploration that lasts: each world keeps its random numbers for several steps.

Noise that is drawn afresh at every step cancels itself out, so a car that is pushed at random stays in its valley. Here
a draw is held for n steps, with P(n) ≈ 1 / n². About as much time is then spent in holds of 10 to 100 steps as in holds
of 1 to 10, so no time scale has to be chosen for the task. A hold never outlasts its episode.

With ε-greedy this is like εz-greedy (Dabney et al. 2021). With a Gaussian it is like pink noise (Eberhard et al. 2023).
"""

from typing import Any

import numpy as np

from upright.agents.policies import gaussian_kernels, head_kernels
from upright.agents.policies.heads import Distribution, Gaussian, Softmax, Squashed
from upright.sim.core.arrays import Array, fill
from upright.sim.core.worlds import Worlds

LONGEST_HOLD = 100  # steps


def hold_lengths(uniforms: Array) -> Array:
    """The lengths on which uniform numbers in [0, 1) fall, where P(length ≥ n) = 1 / n up to `LONGEST_HOLD`."""
    return np.asarray(np.minimum(1 / (1 - uniforms), LONGEST_HOLD).astype(np.int64))


class HeldNoise:
    """Each world's random numbers, and the steps for which it still keeps them. Each method is one step's draw."""

    def __init__(self, worlds: Worlds, rng: np.random.Generator) -> None:
        self._worlds, self._rng = worlds, rng
        space = worlds.task.action_space
        shape = worlds.count, space.size if space.continuous else 1
        self._uniforms = np.zeros(shape)
        self._normals = np.zeros(shape, np.float32)
        self._steps_left = np.zeros(worlds.count, np.int64)

    def _advance(self) -> None:
        """Draw again in each world whose hold or episode is over, and count a step."""
        over = (self._steps_left <= 0) | (self._worlds.lengths == 0)
        if count := np.count_nonzero(over):
            shape = count, self._uniforms.shape[1]
            self._uniforms[over] = self._rng.random(shape)
            self._normals[over] = self._rng.standard_normal(shape, np.float32)
            self._steps_left[over] = hold_lengths(self._rng.random(count))
        self._steps_left -= 1

    def uniforms(self) -> Array:
        """A row of numbers in [0, 1) for each world: one for a discrete action, or one for each number of an action."""
        self._advance()
        return self._uniforms.copy()

    def normals(self) -> Array:
        """A row of standard normal numbers for each world."""
        self._advance()
        return self._normals.copy()

    def epsilon_greedy(self, q: Array, epsilon: float) -> Array:
        """ε-greedy actions. One number decides both whether to explore and how, so a random action is repeated."""
        actions = np.empty(len(q), np.int64)
        head_kernels.epsilon_greedy(q, float(epsilon), self.uniforms()[:, 0], actions)
        return actions

    def sample(self, pi: Distribution) -> Array:
        """Actions drawn from π. A plugin's own kind of distribution makes its own draws, which are not held."""
        if type(pi) is Gaussian:
            actions = self.normals()
            gaussian_kernels.sample(pi.outputs, actions, actions)
            return actions
        if type(pi) is Softmax:
            return np.array(list(map(head_kernels.drawn_from, pi.batch_probs, self.uniforms()[:, 0].tolist())))
        return pi.sample(self._rng)

    def sample_squashed(self, pi: Squashed) -> Array:
        """Actions tanh(μ + σ ε)."""
        return gaussian_kernels.squashed_sample(pi.outputs, self.normals())[0]

    def state(self) -> dict[str, Any]:
        return {"uniforms": self._uniforms, "normals": self._normals, "steps_left": self._steps_left}

    def restore(self, state: dict[str, Any]) -> None:
        for name, array in self.state().items():
            fill(array, state[name])

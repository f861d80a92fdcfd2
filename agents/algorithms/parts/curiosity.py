"""Curiosity by random network distillation (Burda et al. 2019).

A target network f has random weights, and never learns. A predictor g learns to copy it in the states that the agent
reaches. Where the agent has often been the copy is good, and elsewhere it is not. So its error says what is new:

    novelty(S) = √mean((f(S) - g(S))²)
    reward to learn from = R + curiosity · novelty(S')

f's outputs have a size of about 1, and g's start at 0. So novelty falls from about 1 towards 0, and the bonus fades by
itself. The paper also divides it by a running deviation, and gives it a critic of its own.
"""

from typing import Any

import numpy as np

from upright.agents.networks.engine import Engine
from upright.agents.networks.functions import Function, Layers, PredictionError, root_mean_square
from upright.agents.networks.network import random_layers
from upright.agents.networks.one_hot import OneHot, one_hot
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import States
from upright.sim.core.task import Task

HIDDEN = 64
FEATURES = 16  # the outputs of each network
TARGET_GAIN = 4.0  # on the target's first layer, so that nearby states give different outputs
LEARNING_RATE = 1e-3
BATCH_SIZE = 64


class Curiosity:
    """The two networks. They are small whatever the agent's own are, and always run on the compiled engine."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        space = task.observation_space
        self._observed = task.input_size
        self._state_sizes = space.sizes if isinstance(space, States) else ()
        inputs = sum(self._state_sizes) or task.input_size
        engine = Engine()
        self._target = engine.build(self._random_target(inputs, rng), "adam", 0)
        self._predictor = engine.build(random_layers((inputs, HIDDEN, FEATURES), "relu", 0, rng), "adam", 0)

    def _random_target(self, inputs: int, rng: np.random.Generator) -> Layers:
        target = random_layers((inputs, HIDDEN, FEATURES), "tanh", 1, rng)
        matrix, bias = target.layers[0]
        active_inputs = len(self._state_sizes) or inputs  # of one-hot inputs, all but a few are 0
        matrix[:] = TARGET_GAIN * rng.standard_normal(matrix.shape) / np.sqrt(active_inputs)
        bias[:] = rng.standard_normal(bias.shape)
        return target

    def _inputs(self, obs: Array) -> Array:
        return one_hot(np.ascontiguousarray(obs[:, : self._observed]), self._state_sizes)  # without any action mask

    def novelty(self, obs: Array) -> Array:
        """How new each observation seems."""
        x = self._inputs(obs)
        return root_mean_square(self._predictor(x) - self._target(x))

    def learn(self, obs: Array) -> Array:
        """Take a step down the predictor's squared error on one minibatch. Returns the novelty from before it."""
        x = self._inputs(obs)
        errors = self._predictor.forward(x) - self._target(x)
        self._predictor.descend(errors / np.float32(len(x)), LEARNING_RATE)
        return root_mean_square(errors)

    def learn_in_minibatches(self, obs: Array, rng: np.random.Generator) -> None:
        """Learn from each observation once, in a random order."""
        order = rng.permutation(len(obs))
        for first in range(0, len(obs), BATCH_SIZE):
            self.learn(obs[order[first : first + BATCH_SIZE]])

    def freeze(self) -> Function:
        """The novelty of scaled observations, as a function that no longer changes."""
        error = PredictionError(self._target.freeze(), self._predictor.freeze())
        return OneHot(error, self._state_sizes) if self._state_sizes else error

    def state(self) -> dict[str, Any]:
        return {"target": self._target.state(), "predictor": self._predictor.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._target.restore(state["target"])
        self._predictor.restore(state["predictor"])

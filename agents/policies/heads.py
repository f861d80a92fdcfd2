"""A head says what a function's outputs mean: which action they choose, how likely each is, and how to change that.

Each wraps the outputs for one observation, or for a batch with a row for each.
"""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Discrete

# The logits of a softmax, action values, or bare scores whose largest wins.
Kind = Literal["logits", "q", "scores"]


@cache
def _kernels() -> Any:
    """Only learning needs them, so playing a policy never waits for numba."""
    from . import head_kernels

    return head_kernels


class Head(ABC):
    def __init__(self, outputs: Array) -> None:
        self.outputs = outputs

    @abstractmethod
    def greedy(self) -> Array:
        """The action to take when not exploring."""

    @abstractmethod
    def probabilities(self) -> Array:
        """How likely each action is."""


class Greedy(Head):
    """The largest output wins."""

    def greedy(self) -> Array:
        return self.outputs.argmax(-1)

    def probabilities(self) -> Array:
        return np.asarray(np.eye(self.outputs.shape[-1], dtype=np.float32)[self.greedy()])

    def sample(self, rng: np.random.Generator, epsilon: float) -> Array:
        """ε-greedy: a random action with probability ε, and otherwise the best."""
        return _kernels().epsilon_greedy(self.outputs, epsilon, rng.random(len(self.outputs)))


class Distribution(Head):
    """A stochastic policy π(·|s): all that a policy-gradient method needs to know about actions."""

    kind: ClassVar[Kind]

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def log_prob(self, actions: Array) -> Array: ...

    @abstractmethod
    def entropy(self) -> Array: ...

    @abstractmethod
    def loss_gradient(self, actions: Array, weights: Array, entropy_bonus: float) -> Array:
        """The gradient, at the outputs, of  -mean(weight · log π(a|s) + bonus · entropy)."""


class Softmax(Distribution):
    """π(a|s) = exp(output of a) / Σ exp(outputs)."""

    kind = "logits"
    _probs: Array | None = None

    def greedy(self) -> Array:
        return Greedy(self.outputs).greedy()

    def probabilities(self) -> Array:
        odds = np.exp(self.outputs - self.outputs.max(-1, keepdims=True))
        return np.asarray(odds / odds.sum(-1, keepdims=True))

    @property
    def batch_probs(self) -> Array:
        """The same for a float32 batch, compiled, kept, and never quite zero."""
        if self._probs is None:
            self._probs = _kernels().softmax(self.outputs)
        return self._probs

    def sample(self, rng: np.random.Generator) -> Array:
        return _kernels().sample(self.batch_probs, rng.random(len(self.outputs)))

    def log_prob(self, actions: Array) -> Array:
        return _kernels().log_prob(self.batch_probs, actions)

    def entropy(self) -> Array:
        return np.asarray(-(self.batch_probs * np.log(self.batch_probs)).sum(-1))

    def loss_gradient(self, actions: Array, weights: Array, entropy_bonus: float) -> Array:
        return _kernels().policy_gradient(self.batch_probs, actions, weights, entropy_bonus)


HEADS: dict[Kind, type[Head]] = {"logits": Softmax, "q": Greedy, "scores": Greedy}
DISTRIBUTIONS: dict[type, type[Distribution]] = {Discrete: Softmax}  # by the type of a task's action space

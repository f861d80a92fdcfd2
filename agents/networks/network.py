"""The interface between an algorithm and an engine."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError

from .functions import Function, Layers, layer_views, weight_count

MAX_WEIGHTS = 20_000_000
MAX_LAYERS = 16
ADAM = (0.9, 0.999, 1e-7)  # the two decay rates, and epsilon


class Diverged(ArithmeticError):
    """The error for learning that has produced NaN or infinity."""


class Network(ABC):
    """A function that learns. The algorithm gives the loss's gradient at the output; the network does the rest.

    outputs = network.forward(obs)
    network.descend(gradient_of_loss_at(outputs), learning_rate)
    """

    outputs: int

    @abstractmethod
    def __call__(self, x: Array) -> Array:
        """The outputs for a batch, leaving a pending `forward` undisturbed."""

    @abstractmethod
    def forward(self, x: Array) -> Array:
        """The outputs for a batch, remembered for the next `backward` or `descend`."""

    @abstractmethod
    def backward(self, gradient: Array) -> Array:
        """Back-propagate d loss / d outputs of the last `forward`, and return d loss / d inputs. No weight moves."""

    @abstractmethod
    def step(self, rate: float) -> None:
        """One step of the optimiser, down the gradient that the last `backward` found."""

    @abstractmethod
    def descend(self, gradient: Array, rate: float) -> None:
        """`backward` and then `step`, without the cost of the inputs' gradient."""

    def fit(self, x: Array, targets: Array, rate: float) -> Array:
        """Take a step down  mean((target - output)² / 2),  in a network with one output. Returns the errors."""
        errors: Array = targets - self.forward(x)[:, 0]
        self.descend((errors * (-1 / len(errors)))[:, None], rate)
        return errors

    @abstractmethod
    def gradient(self) -> Array:
        """d loss / d weights from the last `backward` or `descend`, flat and before clipping."""

    def gradient_norm(self) -> float | None:
        """The norm of the last step's gradient, before clipping. It is None if that is not known."""
        return None

    def hidden_outputs(self, x: Array) -> list[Array]:
        """Each hidden layer's outputs for a batch of up to 64 rows. It is empty if the layers are not known."""
        return []

    @abstractmethod
    def soft_update(self, other: Any, share: float = 1.0) -> None:
        """Make a soft update: move the weights `share` of the way to those of a network of the same build."""

    @abstractmethod
    def load(self, function: Any) -> None:
        """Take the weights of a frozen network of the same shape."""

    @abstractmethod
    def freeze(self) -> Function:
        """A copy that no longer changes."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Weights and optimiser, for a checkpoint."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...


def check_size(sizes: tuple[int, ...]) -> None:
    """Refuse layer sizes that are past the limits."""
    if min(sizes) < 1 or len(sizes) - 2 > MAX_LAYERS:
        raise UserError(f"hidden: a network has up to {MAX_LAYERS} hidden layers, each of at least one unit.")
    if weight_count(sizes) > MAX_WEIGHTS:
        raise UserError(f"hidden: that network has {weight_count(sizes):,} weights; the limit is {MAX_WEIGHTS:,}.")


def random_layers(sizes: tuple[int, ...], activation: str, output_gain: float, rng: np.random.Generator) -> Layers:
    """Starting weights that keep each layer's variance. An `output_gain` of 0 starts with no preference at all."""
    check_size(sizes)
    layers = layer_views(np.zeros(weight_count(sizes), np.float32), sizes)
    for index, (matrix, _) in enumerate(layers):
        gain = output_gain if index == len(layers) - 1 else np.sqrt(2)
        matrix[:] = rng.standard_normal(matrix.shape, np.float32) * gain / np.sqrt(len(matrix))
    return Layers(layers, activation)

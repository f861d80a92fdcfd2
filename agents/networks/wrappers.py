"""Networks that change what goes into another, or what comes out."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from upright.sim.core.arrays import Array
from upright.sim.core.masks import masked

from .functions import Function
from .network import Network


class NetworkWrapper(Network):
    """A network whose weights and learning are those of an `inner` one."""

    def __init__(self, inner: Network) -> None:
        self.inner, self.outputs = inner, inner.outputs

    @abstractmethod
    def through(self, function: Callable[[Array], Array], x: Array) -> Array:
        """The outputs for a batch, given the function of the inner network to use."""

    def __call__(self, x: Array) -> Array:
        return self.through(self.inner, x)

    def forward(self, x: Array) -> Array:
        return self.through(self.inner.forward, x)

    def backward(self, gradient: Array) -> Array:
        return self.inner.backward(gradient)

    def step(self, rate: float) -> None:
        self.inner.step(rate)

    def descend(self, gradient: Array, rate: float) -> None:
        self.inner.descend(gradient, rate)

    def gradient(self) -> Array:
        return self.inner.gradient()

    def gradient_norm(self) -> float | None:
        return self.inner.gradient_norm()

    def hidden_outputs(self, x: Array) -> list[Array]:
        layers: list[Array] = []

        def recording(inputs: Array) -> Array:
            layers.extend(self.inner.hidden_outputs(inputs))
            return self.inner(inputs)

        self.through(recording, x)
        return layers

    def soft_update(self, other: "NetworkWrapper", share: float = 1.0) -> None:
        self.inner.soft_update(other.inner, share)

    def load(self, function: Function) -> None:
        self.inner.load(function)

    def freeze(self) -> Function:
        return self.inner.freeze()

    def state(self) -> dict[str, Any]:
        return self.inner.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.inner.restore(state)


class MaskedNetwork(NetworkWrapper):
    """A network for observations that end with an action mask. If it has an output for each action, those are masked.

    The inner network never sees the mask, so its frozen copy takes plain observations.
    """

    def __init__(self, inner: Network, observed: int) -> None:
        super().__init__(inner)
        self.observed = observed

    def through(self, function: Callable[[Array], Array], x: Array) -> Array:
        outputs, legal = function(x[:, : self.observed]), x[:, self.observed :]
        return masked(outputs, legal > 0) if legal.shape == outputs.shape else outputs


def unwrapped(network: Network) -> Network:
    """The innermost network."""
    return unwrapped(network.inner) if isinstance(network, NetworkWrapper) else network


def without_masks(network: Network) -> Network:
    """The network without its `MaskedNetwork`, if it has one."""
    return network.inner if isinstance(network, MaskedNetwork) else network

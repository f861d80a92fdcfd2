"""Networks over countable states. A state's number means nothing as a quantity, so each gets an input of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.spaces import state_numbers

from .functions import Function
from .network import Network


def one_hot(x: Array, sizes: tuple[int, ...]) -> Array:
    """For each variable, a 1 among as many inputs as it has values. With no `sizes`, x as it is."""
    if not sizes:
        return x
    state_numbers(x, sizes)  # refuses one out of range
    inputs = np.zeros((len(x), sum(sizes)), np.float32)
    inputs[np.arange(len(x))[:, None], x.astype(np.int64) + np.cumsum((0, *sizes[:-1]))] = 1
    return inputs


@dataclass
class OneHot(Function):
    inner: Function
    sizes: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.inner.inputs != sum(self.sizes):
            raise ValueError("the network has no input for each state")
        self.inputs, self.outputs = len(self.sizes), self.inner.outputs

    def __call__(self, x: Array) -> Array:
        return self.inner(one_hot(x, self.sizes))

    def state(self) -> dict[str, Any]:
        return {"type": "one-hot", "sizes": list(self.sizes), "inner": self.inner.state()}


def bare(function: Function) -> Function:
    return function.inner if isinstance(function, OneHot) else function


class OneHotNetwork(Network):
    def __init__(self, inner: Network, sizes: tuple[int, ...]) -> None:
        self.inner, self.sizes, self.outputs = inner, sizes, inner.outputs

    def __call__(self, x: Array) -> Array:
        return self.inner(one_hot(x, self.sizes))

    def forward(self, x: Array) -> Array:
        return self.inner.forward(one_hot(x, self.sizes))

    def backward(self, gradient: Array) -> Array:
        return self.inner.backward(gradient)

    def step(self, rate: float) -> None:
        self.inner.step(rate)

    def descend(self, gradient: Array, rate: float) -> None:
        self.inner.descend(gradient, rate)

    def gradient(self) -> Array:
        return self.inner.gradient()

    def follow(self, other: "OneHotNetwork", share: float = 1.0) -> None:
        self.inner.follow(other.inner, share)

    def load(self, function: Function) -> None:
        self.inner.load(bare(function))

    def freeze(self) -> OneHot:
        return OneHot(self.inner.freeze(), self.sizes)

    def state(self) -> dict[str, Any]:
        return self.inner.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.inner.restore(state)

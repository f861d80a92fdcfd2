"""Frozen functions from a batch of scaled observations to one row of outputs each. A policy is made of these."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

ACTIVATIONS = ("tanh", "relu")


class Function(ABC):
    """A frozen function from a batch of inputs to a batch of outputs."""

    inputs: int
    outputs: int

    @abstractmethod
    def __call__(self, x: Array) -> Array: ...

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Its `type` and everything that defines it, as plain values and arrays."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in _arrays(self.state()))

    @property
    def fingerprint(self) -> tuple[int, ...]:
        """A checksum of its weights."""
        return tuple(zlib.crc32(np.ascontiguousarray(array).data) for array in _arrays(self.state()))


def _arrays(tree: Any) -> Iterator[Array]:
    if isinstance(tree, np.ndarray):
        yield tree
    elif isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from _arrays(item)


def layer_views(weights: Array, sizes: tuple[int, ...]) -> list[tuple[Array, Array]]:
    """Flat weights as one (inputs x outputs matrix, bias) pair per layer. Leading axes stack whole networks."""
    layers = []
    start = 0
    for inputs, outputs in pairwise(sizes):
        bias_start = start + inputs * outputs
        matrix = weights[..., start:bias_start].reshape(*weights.shape[:-1], inputs, outputs)
        start = bias_start + outputs
        layers.append((matrix, weights[..., bias_start:start]))
    return layers


def weight_count(sizes: tuple[int, ...]) -> int:
    return sum(n * m + m for n, m in pairwise(sizes))


def activate(x: Array, activation: str) -> Array:
    result: Array = np.tanh(x) if activation == "tanh" else np.maximum(x, 0)
    return result


def population_outputs(weights: Array, sizes: tuple[int, ...], x: Array) -> Array:
    """The outputs of many tanh networks at once: row i of `weights` is applied to row i of `x`."""
    for depth, (matrices, biases) in enumerate(layer_views(weights, sizes)):
        x = np.einsum("wi,wio->wo", np.tanh(x) if depth else x, matrices) + biases
    return x


class Layers(Function):
    """A multilayer perceptron. With no hidden layer it is a linear map."""

    def __init__(self, layers: list[tuple[Array, Array]], activation: str) -> None:
        if activation not in ACTIVATIONS:
            raise ValueError(f"the activation '{activation}' is neither tanh nor relu")
        self.activation = activation
        self.sizes = (len(layers[0][0]), *(len(bias) for _, bias in layers))
        self.inputs, self.outputs = self.sizes[0], self.sizes[-1]
        for (matrix, bias), shape in zip(layers, pairwise(self.sizes), strict=True):
            if matrix.shape != shape or bias.ndim != 1 or 0 in shape:
                raise ValueError(f"a layer has shape {matrix.shape} where {shape} belongs")
        self.weights = np.concatenate([part.ravel() for layer in layers for part in layer]).astype(np.float32)
        self.layers = layer_views(self.weights, self.sizes)

    def activations(self, x: Array) -> list[Array]:
        """The input, every hidden layer and the output."""
        seen = [x]
        for matrix, bias in self.layers[:-1]:
            seen.append(activate(seen[-1] @ matrix + bias, self.activation))
        matrix, bias = self.layers[-1]
        return [*seen, seen[-1] @ matrix + bias]

    def __call__(self, x: Array) -> Array:
        return self.activations(x)[-1]

    def state(self) -> dict[str, Any]:
        layers = [{"weight": matrix, "bias": bias} for matrix, bias in self.layers]
        return {"type": "layers", "activation": self.activation, "layers": layers}


@dataclass
class Average(Function):
    """The mean of several functions, such as double Q-learning's two estimators."""

    parts: list[Function]

    def __post_init__(self) -> None:
        shapes = {(part.inputs, part.outputs) for part in self.parts}
        if len(shapes) != 1:
            raise ValueError("the averaged functions differ in shape")
        self.inputs, self.outputs = shapes.pop()

    def __call__(self, x: Array) -> Array:
        return np.asarray(np.mean([part(x) for part in self.parts], axis=0))

    def state(self) -> dict[str, Any]:
        return {"type": "average", "parts": [part.state() for part in self.parts]}


@dataclass
class Clipped(Function):
    """A function whose inputs are first clipped, each to its own limit, as by Stable-Baselines3's VecNormalize."""

    inner: Function
    limits: Array

    def __post_init__(self) -> None:
        if self.limits.shape != (self.inner.inputs,):
            raise ValueError("the network has no limit for each input")
        self.inputs, self.outputs = self.inner.inputs, self.inner.outputs

    def __call__(self, x: Array) -> Array:
        return self.inner(x.clip(-self.limits, self.limits))

    def state(self) -> dict[str, Any]:
        return {"type": "clipped", "limits": self.limits, "inner": self.inner.state()}


def root_mean_square(rows: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows) / np.float32(rows.shape[1])))


@dataclass
class PredictionError(Function):
    """The root mean squared difference between two functions' outputs, which is curiosity's measure of novelty."""

    target: Function
    predictor: Function

    def __post_init__(self) -> None:
        if (self.target.inputs, self.target.outputs) != (self.predictor.inputs, self.predictor.outputs):
            raise ValueError("the predictor and its target differ in shape")
        self.inputs, self.outputs = self.target.inputs, 1

    def __call__(self, x: Array) -> Array:
        return root_mean_square(self.predictor(x) - self.target(x))[:, None]

    def state(self) -> dict[str, Any]:
        return {"type": "prediction-error", "target": self.target.state(), "predictor": self.predictor.state()}

"""The compiled engine: flat float32 weights, reused buffers, and kernels over BLAS.

`weights` holds each layer's matrix and then its bias. `work` holds the input and every layer's output, batch by batch.
"""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, fill, kernel

from .functions import Layers, layer_views
from .network import ADAM, Diverged, Network

f32 = np.float32


@kernel(fast=True)
def _activate(z: Array, relu: bool) -> None:
    if relu:
        for i in range(len(z)):
            z[i] = max(z[i], f32(0))
        return
    for i in range(len(z)):  # tanh as a ratio of polynomials: exact to float32, and it vectorises
        x = min(max(z[i], f32(-8.5)), f32(8.5))
        s = x * x
        top = f32(1.341254073e-01) + s * (f32(3.533192758e-03) + s * (f32(2.123760618e-05) + s * f32(1.425119011e-08)))
        low = f32(4.674586449e-01) + s * (f32(2.601956367e-02) + s * (f32(3.347512514e-04) + s * f32(8.137617542e-07)))
        z[i] = x * (f32(1) + s * top) / (f32(1) + s * low)


@kernel(fast=True)
def _multiply(x: Array, matrix: Array, out: Array) -> None:
    """out = x @ matrix. A single row is not worth a call to BLAS, and its zeros can be skipped."""
    if len(x) > 1:
        np.dot(x, matrix, out)
        return
    total = out[0]
    total[:] = 0
    for i in range(len(matrix)):
        value, row = x[0, i], matrix[i]
        if value != 0:
            for j in range(len(total)):
                total[j] += value * row[j]


@kernel(fast=True)
def _multiply_back(delta: Array, matrix: Array, out: Array) -> None:
    """out = delta @ matrix.T. BLAS is slow on a transposed operand of this size, so the cheaper side is copied."""
    if 4 * len(delta) > len(matrix):
        np.dot(delta, matrix.T.copy(), out)
        return
    flipped = np.dot(matrix, delta.T.copy())
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = flipped[j, i]


@kernel(fast=True)
def _forward(weights: Array, sizes: Array, relu: bool, x: Array, work: Array) -> Array:
    batch, flat = len(x), x.ravel()
    for i in range(len(flat)):
        work[i] = flat[i]
    at = here = 0
    for layer in range(len(sizes) - 1):
        n, m = sizes[layer], sizes[layer + 1]
        below = work[here : here + batch * n].reshape(batch, n)
        here += batch * n
        above = work[here : here + batch * m].reshape(batch, m)
        _multiply(below, weights[at : at + n * m].reshape(n, m), above)
        bias = weights[at + n * m : at + n * m + m]
        at += n * m + m
        for i in range(batch):
            row = above[i]
            for j in range(m):
                row[j] += bias[j]
        if layer < len(sizes) - 2:
            _activate(work[here : here + batch * m], relu)
    return work[here : here + batch * sizes[-1]].copy().reshape(batch, sizes[-1])


@kernel(fast=True)
def _backward(weights: Array, sizes: Array, relu: bool, top: Array, work: Array, deltas: Array, grad: Array) -> None:
    """`deltas` is laid out like `work`, and receives d loss / d each layer's sums."""
    batch, flat = len(top), top.ravel()
    at, here = len(weights), batch * sizes[:-1].sum()
    for i in range(len(flat)):
        deltas[here + i] = flat[i]
    for layer in range(len(sizes) - 2, -1, -1):
        n, m = sizes[layer], sizes[layer + 1]
        delta = deltas[here : here + batch * m].reshape(batch, m)
        here -= batch * n
        at -= n * m + m
        below = work[here : here + batch * n]
        np.dot(below.reshape(batch, n).T, delta, grad[at : at + n * m].reshape(n, m))
        bias = grad[at + n * m : at + n * m + m]
        bias[:] = 0
        for i in range(batch):
            row = delta[i]
            for j in range(m):
                bias[j] += row[j]
        if layer > 0:
            back = deltas[here : here + batch * n]
            _multiply_back(delta, weights[at : at + n * m].reshape(n, m), back.reshape(batch, n))
            if relu:
                for i in range(len(back)):
                    back[i] *= f32(below[i] > 0)
            else:
                for i in range(len(back)):
                    back[i] *= f32(1) - below[i] * below[i]


@kernel(fast=True)
def _update(weights: Array, grad: Array, moments: Array, step: int, rate: float, max_norm: float, adam: bool) -> bool:
    """Clip the gradient's norm and step. Returns False, changing nothing, if the gradient is not finite."""
    total = f32(0)
    for i in range(len(grad)):
        total += grad[i] * grad[i]
    if not np.isfinite(total):
        return False
    clip = f32(min(1.0, max_norm / (np.sqrt(total) + 1e-6)) if max_norm > 0 else 1.0)
    if not adam:
        for i in range(len(grad)):
            weights[i] -= f32(rate) * clip * grad[i]
        return True
    beta1, beta2, epsilon = ADAM
    size, unbias = f32(rate / (1 - beta1**step)), f32(1 / np.sqrt(1 - beta2**step))
    mean, square = moments[0], moments[1]
    for i in range(len(grad)):
        g = clip * grad[i]
        m = f32(beta1) * mean[i] + f32(1 - beta1) * g
        # A dead unit's moments would decay into denormal numbers, which slow a long run many times over.
        mean[i] = m if abs(m) > f32(1e-25) else f32(0)
        square[i] = max(f32(beta2) * square[i] + f32(1 - beta2) * g * g, f32(1e-30))
        weights[i] -= size * mean[i] / (np.sqrt(square[i]) * unbias + f32(epsilon))
    return True


@kernel(fast=True)
def _descend(
    weights: Array, sizes: Array, relu: bool, top: Array, work: Array, deltas: Array, grad: Array,
    moments: Array, step: int, rate: float, max_norm: float, adam: bool,
) -> bool:  # fmt: skip
    """Both in one call: for a small network, calling a kernel costs more than running it."""
    _backward(weights, sizes, relu, top, work, deltas, grad)
    return _update(weights, grad, moments, step, rate, max_norm, adam)


@kernel(fast=True)
def _follow(weights: Array, other: Array, share: float) -> None:
    for i in range(len(weights)):
        weights[i] = f32(1 - share) * weights[i] + f32(share) * other[i]


class CompiledNetwork(Network):
    def __init__(self, start: Layers, optimiser: str = "adam", max_norm: float = 0.0) -> None:
        self.weights, self.outputs = start.weights.copy(), start.outputs
        self._shape, self._activation = start.sizes, start.activation
        self._sizes, self._width, self._relu = np.array(start.sizes), sum(start.sizes), start.activation == "relu"
        self._adam, self._max_norm = optimiser == "adam", float(max_norm)
        self._grad = np.zeros_like(self.weights)
        self._moments = np.zeros((2, len(self.weights)), f32)
        self._updates = 0
        self._pending = (0, 0)  # the shape of the outputs that `descend` expects a gradient for
        self._work = self._deltas = self._scratch = np.zeros(0, f32)

    def _checked(self, x: Array) -> Array:
        if x.ndim != 2 or x.shape[1] != self._shape[0]:
            raise ValueError(f"expected a batch of {self._shape[0]} inputs, not the shape {x.shape}")
        return np.ascontiguousarray(x, f32)

    def __call__(self, x: Array) -> Array:
        if len(x) * self._width > len(self._scratch):
            self._scratch = np.empty(len(x) * self._width, f32)
        return _forward(self.weights, self._sizes, self._relu, self._checked(x), self._scratch)

    def forward(self, x: Array) -> Array:
        if len(x) * self._width > len(self._work):
            self._work, self._deltas = np.empty((2, len(x) * self._width), f32)
        self._pending = (len(x), self._shape[-1])
        return _forward(self.weights, self._sizes, self._relu, self._checked(x), self._work)

    def _at_outputs(self, gradient: Array) -> Array:
        if gradient.shape != self._pending:
            raise ValueError(f"the gradient has shape {gradient.shape}, but the last forward gave {self._pending}")
        return np.ascontiguousarray(gradient, f32)

    def backward(self, gradient: Array) -> Array:
        top, batch, (inputs, units) = self._at_outputs(gradient), len(gradient), self._shape[:2]
        _backward(self.weights, self._sizes, self._relu, top, self._work, self._deltas, self._grad)
        at_first_layer = self._deltas[batch * inputs : batch * (inputs + units)].reshape(batch, units)
        return at_first_layer @ self.weights[: inputs * units].reshape(inputs, units).T

    def step(self, rate: float) -> None:
        self._updates += 1
        if not _update(self.weights, self._grad, self._moments, self._updates, float(rate), self._max_norm, self._adam):
            raise Diverged

    def descend(self, gradient: Array, rate: float) -> None:
        top = self._at_outputs(gradient)
        self._updates += 1
        if not _descend(
            self.weights, self._sizes, self._relu, top, self._work, self._deltas,
            self._grad, self._moments, self._updates, float(rate), self._max_norm, self._adam,
        ):  # fmt: skip
            raise Diverged

    def gradient(self) -> Array:
        return self._grad.copy()

    def follow(self, other: "CompiledNetwork", share: float = 1.0) -> None:
        if other._shape != self._shape:
            raise ValueError("the two networks differ in shape")
        _follow(self.weights, other.weights, float(share))

    def load(self, function: Layers) -> None:
        self.weights[:] = function.weights

    def freeze(self) -> Layers:
        return Layers(layer_views(self.weights, self._shape), self._activation)

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "moments": self._moments, "updates": self._updates}

    def restore(self, state: dict[str, Any]) -> None:
        fill(self.weights, state["weights"])
        fill(self._moments, state["moments"])
        self._updates = int(state["updates"])

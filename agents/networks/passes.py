"""A multilayer perceptron's forward and backward passes, compiled.

A batch goes through a tile of rows at a time, so that the activations stay in the processor's nearest cache.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.native import call, flat
from upright.sim.core.structs import Struct

from .products import add_rows, dots, product, transpose

f32 = np.float32
u64 = np.uint64  # an unsigned index needs no check for a negative one, so its loop vectorises
NARROW = 8  # fewer columns than this are worked out one at a time
LARGE = 300 * 300  # weights in a layer, past which it no longer stays in the cache
FEW_ROWS = 3  # for fewer than this, transposing a matrix costs more than it saves


@dataclass(frozen=True, eq=False)
class Plan(Struct):
    """A network's shape, and the room that its passes work in."""

    sizes: Array
    starts: Array  # where each layer's matrix begins among the weights; its bias follows it
    places: Array  # where each layer's activations begin in a tile, and lastly the tile's length
    relu: bool
    tile: int  # rows
    blas: int  # the address of `blas_product`, if any layer is `LARGE`
    transposed: Array  # room for every matrix
    deltas: Array  # two rows of room, in which the layers' gradients take turns
    zeros: Array
    one: Array


@kernel(fast=True, inner=True)
def _copy(source: Array, at: int, target: Array, to: int, count: int) -> None:
    for i in range(count):
        target[u64(to + i)] = source[u64(at + i)]


@kernel(fast=True, inner=True)
def apply_tanh(z: Array, count: int) -> None:
    """Apply tanh in place, as a ratio of polynomials. That is exact to float32, and it vectorises."""
    for i in range(count):
        x = min(max(z[u64(i)], f32(-8.5)), f32(8.5))
        s = x * x
        numerator_terms = f32(1.341254073e-01) + s * (
            f32(3.533192758e-03) + s * (f32(2.123760618e-05) + s * f32(1.425119011e-08))
        )
        denominator_terms = f32(4.674586449e-01) + s * (
            f32(2.601956367e-02) + s * (f32(3.347512514e-04) + s * f32(8.137617542e-07))
        )
        z[u64(i)] = x * (f32(1) + s * numerator_terms) / (f32(1) + s * denominator_terms)


@kernel(fast=True, inner=True)
def _add_bias(bias: Array, out: Array, rows: int, columns: int, floor: Any) -> None:
    for i in range(rows):
        for j in range(columns):
            out[u64(i * columns + j)] = max(out[u64(i * columns + j)] + bias[u64(j)], floor)


@kernel(fast=True)
def forward(plan: Plan, weights: Array, x: Array, out: Array, work: Array, keep: bool) -> None:
    """The outputs for the rows of `x`. With `keep`, `work` is left holding every activation."""
    sizes, last = plan.sizes, len(plan.sizes) - 2
    batch = len(x)
    for first in range(0, batch, plan.tile):
        rows = min(plan.tile, batch - first)
        base = first // plan.tile * plan.places[-1] if keep else 0
        _copy(flat(x), first * sizes[0], work, base, rows * sizes[0])
        for layer in range(last + 1):
            n, m = sizes[layer], sizes[layer + 1]
            below, above = work[base + plan.places[layer] :], work[base + plan.places[layer + 1] :]
            matrix, bias = weights[plan.starts[layer] :], weights[plan.starts[layer] + n * m :]
            floor = f32(0 if plan.relu and layer < last else -np.inf)
            if n * m > LARGE:
                call(plan.blas, (below, matrix, above, rows, n, m, 0))
                _add_bias(bias, above, rows, m, floor)
            elif m < NARROW and layer == last and rows >= FEW_ROWS * m:
                transpose(matrix, plan.transposed, n, m)
                dots(below, plan.transposed, bias, plan.zeros, above, rows, n, m)
            else:
                product(below, n, 1, matrix, bias, 0, above, rows, n, m, floor)
            if layer < last and not plan.relu:
                apply_tanh(above, rows * m)
        _copy(work, base + plan.places[last + 1], flat(out), first * sizes[-1], rows * sizes[-1])


@kernel(fast=True, inner=True)
def _through_activation(delta: Array, outputs: Array, count: int, relu: bool) -> None:
    """Multiply by the activation's derivative, which its outputs give."""
    if relu:
        for i in range(count):
            delta[u64(i)] *= f32(outputs[u64(i)] > 0)
    else:
        for i in range(count):
            delta[u64(i)] *= f32(1) - outputs[u64(i)] * outputs[u64(i)]


@kernel(fast=True)
def backward(plan: Plan, weights: Array, top: Array, work: Array, grad: Array, at_inputs: Array) -> None:
    """From d loss / d outputs, work out d loss / d weights and d loss / d inputs. An empty array skips either."""
    sizes, last = plan.sizes, len(plan.sizes) - 2
    batch = len(top)
    lowest = 0 if len(at_inputs) else 1  # the lowest layer whose inputs need a gradient
    no_floor = f32(-np.inf)
    for first in range(0, batch, plan.tile):
        rows, base = min(plan.tile, batch - first), first // plan.tile * plan.places[-1]
        _copy(flat(top), first * sizes[-1], plan.deltas[last % 2], 0, rows * sizes[-1])
        for layer in range(last, -1, -1):
            n, m = sizes[layer], sizes[layer + 1]
            at, x = plan.starts[layer], work[base + plan.places[layer] :]
            delta, below = plan.deltas[layer % 2], plan.deltas[(layer + 1) % 2]

            if len(grad):  # x.T @ delta for the matrix, and the sum of delta's rows for the bias
                so_far, down = (grad[at:], m) if first else (plan.zeros, 0)  # each tile adds to those before
                if n * m > LARGE:
                    call(plan.blas, (x, delta, grad[at:], n, rows, m, 1))
                elif m < NARROW <= rows:
                    product(delta, 1, m, x, plan.zeros, 0, below, m, rows, n, no_floor)
                    for j in range(m):
                        for i in range(n):
                            grad[u64(at + i * m + j)] = so_far[u64(i * down + j)] + below[u64(j * n + i)]
                else:
                    product(x, 1, n, delta, so_far, down, grad[at:], n, rows, m, no_floor)
                add_rows(delta, plan.one, grad[at + n * m :] if first else plan.zeros, grad[at + n * m :], rows, m)

            if layer >= lowest:  # delta @ matrix.T
                if n * m > LARGE:
                    call(plan.blas, (delta, weights[at:], below, rows, m, n, 2))
                elif n < NARROW or batch < FEW_ROWS:
                    dots(delta, weights[at:], plan.zeros, plan.zeros, below, rows, m, n)
                else:
                    if first == 0:
                        transpose(weights[at:], plan.transposed[at:], n, m)
                    product(delta, m, 1, plan.transposed[at:], plan.zeros, 0, below, rows, m, n, no_floor)
                if layer > 0:
                    _through_activation(below, x, rows * n, plan.relu)
                else:
                    _copy(below, 0, flat(at_inputs), first * n, rows * n)

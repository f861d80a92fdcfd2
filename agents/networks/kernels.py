"""The compiled engine's arithmetic.

`weights` holds each layer's matrix and then its bias. `work` holds the input and every layer's output, batch by batch.
For a small network BLAS spends as long packing its operands as multiplying them, so those products are made here, a
block at a time in the processor's vector registers. Large ones go to BLAS.

Products, passes and the optimiser share this file because they call each other: see `kernel`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils

from upright.sim.core.arrays import Array, kernel

from .network import ADAM

f32 = np.float32
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16  # two registers' worth; six rows then fill twelve
NARROW = 16  # fewer columns than this are worked out one at a time
LARGE = 160 * 160  # numbers in an operand, past which it no longer stays in the cache
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    """A row of `LANES` floats, as a value in a kernel."""


_lanes = _Lanes("lanes")
# Such a function writes machine instructions, and is called without its first argument.
_intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic
extending.register_model(_Lanes)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `arguments[0][arguments[1]]`, unchecked."""
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_intrinsic
def _load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
        return builder.load(address, align=4)

    return _lanes(array, types.intp), emit


@_intrinsic
def _add_product(_: Any, array: Any, at: Any, row: Any, total: Any) -> Any:
    """total + array[at] · row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        factor = _repeated(builder, builder.load(_address(context, builder, signature, arguments)))
        return builder.call(fused, [factor, *arguments[2:]])

    return _lanes(array, types.intp, _lanes, _lanes), emit


@_intrinsic
def _store(_: Any, array: Any, at: Any, row: Any, floor: Any) -> Any:
    """array[at : at + LANES] = max(row, floor), keeping any NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row, floor = arguments[2], _repeated(builder, arguments[3])
        address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
        builder.store(builder.select(builder.fcmp_ordered(">", floor, row), floor, row), address, align=4)

    return types.void(array, types.intp, _lanes, types.float32), emit


@kernel()
def _product(
    a: Array, down: int, along: int, b: Array, out: Array, rows: int, depth: int, columns: int, bias: Array, floor: Any
) -> None:
    """out = max(A @ B + bias, floor), where A[i, k] is a[i · down + k · along]. It needs `LANES` columns or more.

    All arrays are flat. A block that would overhang an edge repeats some of the one before it.
    """
    last = rows - 1
    for i0 in range(0, rows, 6):
        i1, i2, i3, i4, i5 = (
            min(i0 + 1, last),
            min(i0 + 2, last),
            min(i0 + 3, last),
            min(i0 + 4, last),
            min(i0 + 5, last),
        )
        for first in range(0, columns, LANES):
            j = min(first, columns - LANES)
            t0 = t1 = t2 = t3 = t4 = t5 = _load(bias, j)
            for k in range(depth):
                row, at = _load(b, k * columns + j), k * along
                t0, t1 = _add_product(a, i0 * down + at, row, t0), _add_product(a, i1 * down + at, row, t1)
                t2, t3 = _add_product(a, i2 * down + at, row, t2), _add_product(a, i3 * down + at, row, t3)
                t4, t5 = _add_product(a, i4 * down + at, row, t4), _add_product(a, i5 * down + at, row, t5)
            _store(out, i0 * columns + j, t0, floor)
            _store(out, i1 * columns + j, t1, floor)
            _store(out, i2 * columns + j, t2, floor)
            _store(out, i3 * columns + j, t3, floor)
            _store(out, i4 * columns + j, t4, floor)
            _store(out, i5 * columns + j, t5, floor)


@kernel(fast=True)
def _dots(a: Array, b: Array, out: Array, rows: int, depth: int, columns: int) -> None:
    """out = A @ B.T, for a few columns."""
    for j in range(columns):
        for i in range(rows):
            total = f32(0)
            for k in range(depth):
                total += a[np.uint64(i * depth + k)] * b[np.uint64(j * depth + k)]
            out[i * columns + j] = total


@kernel()
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel()
def _flipped(matrix: Array, rows: int, columns: int) -> Array:
    flipped = np.empty(rows * columns, f32)
    for first in range(0, rows - 7, 8):  # a few rows at a time, which stay in the cache
        for j in range(columns):
            for i in range(8):
                flipped[np.uint64(j * rows + first + i)] = matrix[np.uint64((first + i) * columns + j)]
    for i in range(rows - rows % 8, rows):
        for j in range(columns):
            flipped[np.uint64(j * rows + i)] = matrix[np.uint64(i * columns + j)]
    return flipped


@kernel(fast=True)
def _add_rows(matrix: Array, factors: Array, stride: int, total: Array, rows: int) -> None:
    """total += Σ factors[i · stride] · matrix[i]. Zeros are skipped."""
    columns = len(total)
    for i in range(rows):
        factor = factors[i * stride]
        if factor != 0:
            for j in range(columns):
                total[j] += factor * matrix[np.uint64(i * columns + j)]


@kernel(fast=True)
def _tanh(z: Array) -> None:
    """As a ratio of polynomials: exact to float32, and it vectorises."""
    for i in range(len(z)):
        x = min(max(z[i], f32(-8.5)), f32(8.5))
        s = x * x
        top = f32(1.341254073e-01) + s * (f32(3.533192758e-03) + s * (f32(2.123760618e-05) + s * f32(1.425119011e-08)))
        low = f32(4.674586449e-01) + s * (f32(2.601956367e-02) + s * (f32(3.347512514e-04) + s * f32(8.137617542e-07)))
        z[i] = x * (f32(1) + s * top) / (f32(1) + s * low)


@kernel(fast=True)
def _layer(x: Array, matrix: Array, bias: Array, out: Array, batch: int, n: int, m: int, floor: Any) -> None:
    """out = max(x @ matrix + bias, floor)."""
    if m >= LANES and batch > 1 and n * m <= LARGE:
        _product(x, n, 1, matrix, out, batch, n, m, bias, floor)
        return
    if m < NARROW:
        _dots(x, _flipped(matrix, n, m), out, batch, n, m)
    elif batch == 1:
        out[:] = 0
        _add_rows(matrix, x, 1, out, n)
    else:
        np.dot(x.reshape(batch, n), matrix.reshape(n, m), out.reshape(batch, m))
    for i in range(batch):
        for j in range(m):
            at = np.uint64(i * m + j)
            out[at] = max(out[at] + bias[j], floor)


@kernel(fast=True)
def _layer_gradient(x: Array, delta: Array, grad: Array, batch: int, n: int, m: int) -> None:
    """x.T @ delta for the matrix, and then the sum of delta's rows for the bias."""
    none = f32(-np.inf)
    grad[n * m :] = 0
    if n * m > LARGE or max(n, m) < LANES or batch * min(n, m) > LARGE:
        np.dot(x.reshape(batch, n).T, delta.reshape(batch, m), grad[: n * m].reshape(n, m))
    elif m >= LANES:
        _product(x, 1, n, delta, grad, n, batch, m, grad[n * m :], none)
    else:
        flipped = np.empty(n * m, f32)
        _product(delta, 1, m, x, flipped, m, batch, n, np.zeros(n, f32), none)
        for j in range(m):
            for i in range(n):
                grad[i * m + j] = flipped[j * n + i]
    if m >= LANES and batch > 8:
        _product(np.ones(1, f32), 0, 0, delta, grad[n * m :], 1, batch, m, np.zeros(m, f32), none)
    else:
        _add_rows(delta, np.ones(1, f32), 0, grad[n * m :], batch)


@kernel(fast=True)
def _layer_back(delta: Array, matrix: Array, out: Array, batch: int, n: int, m: int) -> None:
    """out = delta @ matrix.T."""
    if n < NARROW or 16 * batch <= n:  # flipping the matrix would cost more than it saves
        _dots(delta, matrix, out, batch, m, n)
    elif LANES <= batch <= n // 4 and n * m <= LARGE:  # the batch is less to flip, there and back, than the matrix
        _product(matrix, m, 1, _flipped(delta, batch, m), out, n, m, batch, np.zeros(batch, f32), f32(-np.inf))
        _copy(_flipped(out, n, batch), out)
    elif n >= LANES and n * m <= LARGE:
        _product(delta, m, 1, _flipped(matrix, n, m), out, batch, m, n, np.zeros(n, f32), f32(-np.inf))
    else:
        np.dot(delta.reshape(batch, m), matrix.reshape(n, m).T, out.reshape(batch, n))


@kernel()
def _weight_count(sizes: Array) -> int:
    """`weights` may run on past it."""
    count = 0
    for layer in range(len(sizes) - 1):
        count += (sizes[layer] + 1) * sizes[layer + 1]
    return count


@kernel()
def _padding(count: int) -> int:
    """Before the input in `work`, so that the layers after it begin on a line of the cache."""
    return -count % 16


@kernel(fast=True)
def forward(weights: Array, sizes: Array, relu: bool, x: Array, work: Array, out: Array) -> None:
    """With an empty `work` nothing is kept, and the room is borrowed from whatever was last in the cache."""
    batch, flat = len(x), x.ravel()
    at, here = 0, _padding(len(flat))
    if not len(work):
        work = np.empty(here + batch * sizes.sum(), f32)
    _copy(flat, work[here:])
    for layer in range(len(sizes) - 1):
        n, m, hidden = sizes[layer], sizes[layer + 1], layer < len(sizes) - 2
        below, above = work[here : here + batch * n], work[here + batch * n : here + batch * (n + m)]
        matrix, bias = weights[at : at + n * m], weights[at + n * m : at + n * m + m]
        _layer(below, matrix, bias, above, batch, n, m, f32(0 if hidden and relu else -np.inf))
        if hidden and not relu:
            _tanh(above)
        here, at = here + batch * n, at + n * m + m
    _copy(work[here : here + out.size], out.reshape(-1))


@kernel(fast=True)
def _backward(weights: Array, sizes: Array, relu: bool, top: Array, rows: Array, work: Array, grad: Array) -> Array:
    """From d loss / d outputs at these `rows`, to d loss / d the first layer's sums. A `grad` needs every row."""
    count, batch = len(rows), len(top)
    half = -(-count * sizes.max() // 16) * 16
    room = np.empty(2 * half, f32)  # layers take turns in it; two blocks would be paged in afresh at every call
    delta = room[len(sizes) % 2 * half :][: count * sizes[-1]]
    for i in range(count):
        for j in range(sizes[-1]):
            delta[i * sizes[-1] + j] = top[rows[i], j]
    at, here = _weight_count(sizes), _padding(batch * sizes[0]) + batch * (sizes.sum() - sizes[-1])
    for layer in range(len(sizes) - 2, -1, -1):
        n, m = sizes[layer], sizes[layer + 1]
        here, at = here - batch * n, at - n * m - m
        below = work[here : here + batch * n]
        if len(grad):
            _layer_gradient(below, delta, grad[at : at + n * m + m], batch, n, m)
        if layer > 0:
            above, delta = delta, room[(layer + 1) % 2 * half :][: count * n]
            _layer_back(above, weights[at : at + n * m], delta, count, n, m)
            _through_units(delta, below, rows, n, relu)
    return delta


@kernel(fast=True)
def _through_units(delta: Array, outputs: Array, rows: Array, n: int, relu: bool) -> None:
    """Multiply by the activation's slope, which its outputs at these `rows` give."""
    runs, length = (min(len(rows), 1), len(delta)) if len(delta) == len(outputs) else (len(rows), n)
    for i in range(runs):
        first, start = i * n, rows[i] * n
        if relu:
            for j in range(length):
                delta[np.uint64(first + j)] *= f32(outputs[np.uint64(start + j)] > 0)
        else:
            for j in range(length):
                delta[np.uint64(first + j)] *= f32(1) - outputs[np.uint64(start + j)] ** 2


@kernel(fast=True)
def backward(weights: Array, sizes: Array, relu: bool, top: Array, work: Array, grad: Array) -> Array:
    """Returns d loss / d inputs. With an empty `grad` the weights' gradient is left out, and so are rows of zeros."""
    rows, count, n, m = np.empty(len(top), np.int64), 0, sizes[0], sizes[1]
    for i in range(len(top)):
        rows[count], wanted = i, len(grad) > 0
        for j in range(top.shape[1]):
            wanted |= top[i, j] != 0
        count += wanted
    delta = _backward(weights, sizes, relu, top, rows[:count], work, grad)
    found, at_inputs = np.empty(count * n, f32), np.zeros((len(top), n), f32)
    _layer_back(delta, weights[: n * m], found, count, n, m)
    for i in range(count):
        for j in range(n):
            at_inputs[rows[i], j] = found[i * n + j]
    return at_inputs


@kernel(fast=True)
def update(weights: Array, grad: Array, moments: Array, step: int, rate: float, max_norm: float, adam: bool) -> bool:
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
def descend(
    weights: Array, sizes: Array, relu: bool, top: Array, work: Array, grad: Array,
    moments: Array, step: int, rate: float, max_norm: float, adam: bool,
) -> bool:  # fmt: skip
    """Both in one call: for a small network, calling a kernel costs more than running it."""
    _backward(weights, sizes, relu, top, np.arange(len(top)), work, grad)
    return update(weights, grad, moments, step, rate, max_norm, adam)


@kernel(fast=True)
def follow(weights: Array, other: Array, share: float) -> None:
    for i in range(len(weights)):
        weights[i] = f32(1 - share) * weights[i] + f32(share) * other[i]


# Critics of a continuous action. Each has a row of `weights`, and its input is an observation followed by an action.


@kernel()
def _joined(obs: Array, actions: Array) -> Array:
    count, n = obs.shape
    inputs = np.empty((count, n + actions.shape[1]), f32)
    for i in range(count):
        for k in range(n):
            inputs[i, k] = obs[i, k]
        for k in range(actions.shape[1]):
            inputs[i, n + k] = actions[i, k]
    return inputs


@kernel()
def critic_values(weights: Array, sizes: Array, relu: bool, obs: Array, actions: Array, work: Array) -> Array:
    inputs, values = _joined(obs, actions), np.empty((len(weights), len(obs)), f32)
    for c in range(len(weights)):
        forward(weights[c], sizes, relu, inputs, work[c % len(work)], values[c].reshape(-1, 1))
    return values


@kernel()
def critic_slopes(
    weights: Array, sizes: Array, relu: bool, obs: Array, actions: Array, work: Array, count: int
) -> Array:
    """Of the first `count` critics, each takes back only the samples that it values lowest."""
    values, slopes = critic_values(weights[:count], sizes, relu, obs, actions, work), np.zeros_like(actions)
    top, nothing = np.empty((len(obs), 1), f32), np.empty(0, f32)
    for c in range(count):
        for i in range(len(obs)):
            top[i, 0] = c == (values[0, i] > values[-1, i])
        at_inputs = backward(weights[c], sizes, relu, top, work[c], nothing)
        for i in range(len(obs)):
            for k in range(actions.shape[1]):
                slopes[i, k] += at_inputs[i, obs.shape[1] + k]
    return slopes


@kernel()
def fit_critics(
    weights: Array, sizes: Array, relu: bool, obs: Array, actions: Array, targets: Array, work: Array, grads: Array,
    moments: Array, step: int, rate: float, max_norm: float, adam: bool, values: Array,
) -> bool:  # fmt: skip
    inputs, top = _joined(obs, actions), np.empty((len(obs), 1), f32)
    for c in range(len(weights)):
        forward(weights[c], sizes, relu, inputs, work[0], top)
        for i in range(len(obs)):
            values[c, i] = top[i, 0]
            top[i, 0] = (top[i, 0] - targets[i]) / f32(len(obs))
        if not descend(weights[c], sizes, relu, top, work[0], grads[c], moments[c], step, rate, max_norm, adam):
            return False
    return True

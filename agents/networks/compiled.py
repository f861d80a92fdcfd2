"""The compiled engine: flat float32 weights and reused buffers, over the kernels of `passes` and `optimiser`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, fill, kernel
from upright.sim.core.native import address_of, call, call_for_bool, specialised
from upright.sim.core.structs import Struct

from . import optimiser, passes, products
from .functions import Layers, layer_views, weight_count
from .network import Diverged, Network

f32 = np.float32
FLOATS = np.dtype(f32)  # NumPy takes this sooner than the type itself
TILE = 66  # rows that go through a small network together
_LINE = 16  # floats in a line of the cache
_NOTHING, _NO_ROWS = np.zeros(0, f32), np.zeros((0, 0), f32)


def padded(count: int) -> Array:
    """Zeros that begin on a line of the cache, with the slack after them that `products` needs."""
    room = np.zeros(count + products.LANES + _LINE, f32)
    return room[-room.ctypes.data // 4 % _LINE :][:count]


def _whole_lines(counts: Any) -> Any:
    return -(-counts // _LINE) * _LINE


class Scratch:
    """Room that a learner's networks share, since they take turns. It then stays in the processor's cache."""

    def __init__(self) -> None:
        self._arrays: dict[str, Array] = {}

    def take(self, name: str, count: int) -> Array:
        if name not in self._arrays or len(self._arrays[name]) < count:
            self._arrays[name] = padded(count + count // 4)  # so that networks of nearly the same size share it
        return self._arrays[name][:count]


def new_plan(sizes: tuple[int, ...], activation: str, rows: int, scratch: Scratch | None = None) -> passes.Plan:
    """For batches of up to that many rows. A network with a large layer takes a whole batch as one tile."""
    scratch = scratch or Scratch()
    large = any(n * m > passes.LARGE for n, m in pairwise(sizes))
    tile = max(rows, passes.NARROW) if large else TILE
    room = int(_whole_lines(tile * max(sizes) + products.LANES))
    return passes.Plan(
        sizes=np.array(sizes),
        starts=np.cumsum([0, *(n * m + m for n, m in pairwise(sizes))]),
        places=np.cumsum([0, *_whole_lines(tile * np.array(sizes))]),
        relu=activation == "relu",
        tile=int(tile),
        blas=address_of(products.blas_product, _NOTHING, _NOTHING, _NOTHING, 0, 0, 0, 0) if large else 0,
        transposed=scratch.take("transposed", weight_count(sizes)),
        deltas=scratch.take("deltas", 2 * room).reshape(2, room),
        zeros=padded(max(sizes)),
        one=np.ones(1, f32),
    )


@dataclass(frozen=True, eq=False)
class Learnable(Struct):
    """A network's weights, its optimiser's state, and the activations of its last `forward`."""

    plan: passes.Plan
    weights: Array
    kept: Array
    grad: Array
    moments: Array
    updates: Array  # holds their count
    max_norm: float
    adam: bool
    no_rows: Array


@dataclass(frozen=True, eq=False)
class Passes(Struct):
    """The addresses of a network's kernels."""

    forward: int
    backward: int
    descend: int


@kernel()
def _descend(by_address: Passes, net: Learnable, top: Array, kept: Array, rate: float) -> bool:
    """Back-propagate and step, in one call. Returns False if the gradient is not finite."""
    call(by_address.backward, (net.plan, net.weights, top, kept, net.grad, net.no_rows))
    net.updates[0] += 1
    return optimiser.step(net.weights, net.grad, net.moments, net.updates[0], rate, net.max_norm, net.adam)


@kernel()
def fit_values(
    by_address: Passes, net: Learnable, x: Array, targets: Array, top: Array, kept: Array, rate: float, errors: Array
) -> bool:
    """As `Network.fit`. `top` is room for the outputs, and then for their gradient."""
    call(by_address.forward, (net.plan, net.weights, x, top, kept, True))
    for i in range(len(x)):
        errors[i] = targets[i] - top[i, 0]
        top[i, 0] = errors[i] * f32(-1 / len(x))
    return bool(call_for_bool(by_address.descend, (by_address, net, top, kept, rate)))


def _example_net() -> Learnable:
    plan = new_plan((1, 1), "relu", 1)
    return Learnable(plan, _NOTHING, _NOTHING, _NOTHING, _NO_ROWS, np.zeros(1, np.int64), 0.0, True, _NO_ROWS)


@cache
def _fit_kernel() -> Callable[..., bool]:
    return specialised(
        fit_values, Passes(0, 0, 0), _example_net(), _NO_ROWS, _NOTHING, _NO_ROWS, _NOTHING, 0.0, _NOTHING
    )


def _forward_examples() -> tuple[Any, ...]:
    return new_plan((1, 1), "relu", 1), _NOTHING, _NO_ROWS, _NO_ROWS, _NOTHING, False


@cache
def forward_address() -> int:
    """The address of `passes.forward`, for compiled loops. Playing a policy needs no other."""
    return address_of(passes.forward, *_forward_examples())


@cache
def _learning_kernels() -> tuple[Passes, Callable[..., None], Callable[..., None], Callable[..., bool]]:
    net = _example_net()
    backward = passes.backward, net.plan, _NOTHING, _NO_ROWS, _NOTHING, _NOTHING, _NO_ROWS
    descend = _descend, Passes(0, 0, 0), net, _NO_ROWS, _NOTHING, 0.0
    by_address = Passes(forward_address(), address_of(*backward), address_of(*descend))
    return by_address, specialised(passes.forward, *_forward_examples()), specialised(*backward), specialised(*descend)


def passes_by_address() -> Passes:
    return _learning_kernels()[0]


class CompiledNetwork(Network):
    """A multilayer perceptron on the compiled engine. One thread at a time may use it."""

    def __init__(
        self, start: Layers, optimiser: str = "adam", max_norm: float = 0.0, scratch: Scratch | None = None
    ) -> None:
        self.scratch = scratch or Scratch()
        self.sizes, self.activation = start.sizes, start.activation
        self.outputs = start.outputs
        self.weights = padded(len(start.weights))
        self.load(start)
        self._plan_for(1)
        self._net = Learnable(
            plan=self._plan,
            weights=self.weights,
            kept=_NOTHING,
            grad=padded(len(self.weights)),
            moments=np.zeros((2, len(self.weights)), f32),
            updates=np.zeros(1, np.int64),
            max_norm=float(max_norm),
            adam=optimiser == "adam",
            no_rows=_NO_ROWS,
        )
        self._passes, self._forward, self._backward, self._descend = _learning_kernels()
        # The shapes of the last call, and of the last `forward`.
        self._called_in = self._called_out = self._kept_in = self._kept_out = (-1, -1)

    def _plan_for(self, rows: int) -> None:
        self._plan = new_plan(self.sizes, self.activation, rows, self.scratch)
        self._work = self.scratch.take("work", self._plan.places[-1])

    def _outputs_for(self, x: Array) -> tuple[int, int]:
        if x.ndim != 2 or x.shape[1] != self.sizes[0]:
            raise ValueError(f"expected a batch of {self.sizes[0]} inputs, not the shape {x.shape}")
        return len(x), self.outputs

    def __call__(self, x: Array) -> Array:
        if x.shape != self._called_in:
            self._called_out, self._called_in = self._outputs_for(x), x.shape
            if self._plan.blas and len(x) > self._plan.tile:
                self._plan_for(len(x))
        out = np.empty(self._called_out, FLOATS)
        self._forward(self._plan, self.weights, np.ascontiguousarray(x, FLOATS), out, self._work, False)
        return out

    def learnable(self, rows: int) -> Learnable:
        """Its arrays, with room to keep the activations of so many rows."""
        plan = self._net.plan
        if plan.blas and rows > plan.tile:
            plan = new_plan(self.sizes, self.activation, rows, self.scratch)
        room = -(-rows // plan.tile) * int(plan.places[-1])
        if room > len(self._net.kept) or plan is not self._net.plan:
            self._net = replace(self._net, plan=plan, kept=padded(room))
        return self._net

    def _keep_for(self, x: Array) -> None:
        self._kept_out, self._kept_in = self._outputs_for(x), x.shape
        self._top = np.empty(self._kept_out, FLOATS)
        self.learnable(len(x))

    def forward(self, x: Array) -> Array:
        if x.shape != self._kept_in:
            self._keep_for(x)
        net, out = self._net, np.empty(self._kept_out, FLOATS)
        self._forward(net.plan, self.weights, np.ascontiguousarray(x, FLOATS), out, net.kept, True)
        return out

    def _wrong_shape(self, gradient: Array) -> ValueError:
        return ValueError(f"the gradient has shape {gradient.shape}, but the last forward gave {self._kept_out}")

    def backward(self, gradient: Array) -> Array:
        if gradient.shape != self._kept_out:
            raise self._wrong_shape(gradient)
        net, at_inputs = self._net, np.empty(self._kept_in, FLOATS)
        self._backward(net.plan, self.weights, np.ascontiguousarray(gradient, FLOATS), net.kept, net.grad, at_inputs)
        return at_inputs

    def step(self, rate: float) -> None:
        net = self._net
        net.updates[0] += 1
        if not optimiser.step(
            net.weights, net.grad, net.moments, net.updates.item(), float(rate), net.max_norm, net.adam
        ):
            raise Diverged

    def descend(self, gradient: Array, rate: float) -> None:
        if gradient.shape != self._kept_out:
            raise self._wrong_shape(gradient)
        net = self._net
        if not self._descend(self._passes, net, np.ascontiguousarray(gradient, FLOATS), net.kept, rate):
            raise Diverged

    def fit(self, x: Array, targets: Array, rate: float) -> Array:
        if x.shape != self._kept_in:
            self._keep_for(x)
        if self.outputs != 1 or targets.shape != (len(x),):
            raise ValueError(f"expected one output, and a target for each of {len(x)} inputs")
        errors, net = np.empty(len(x), FLOATS), self._net
        x, targets = np.ascontiguousarray(x, FLOATS), np.ascontiguousarray(targets, FLOATS)
        if not _fit_kernel()(self._passes, net, x, targets, self._top, net.kept, rate, errors):
            raise Diverged
        return errors

    def gradient(self) -> Array:
        return self._net.grad.copy()

    def gradient_norm(self) -> float | None:
        grad = self._net.grad
        return float(grad @ grad) ** 0.5 if self._net.updates[0] else None

    def hidden_outputs(self, x: Array) -> list[Array]:
        self(x)  # the batch fits in one tile, so this leaves all its activations in `_work`
        layers = zip(self._plan.places[1:].tolist(), self.sizes[1:-1], strict=False)
        return [self._work[at : at + len(x) * units].reshape(-1, units).copy() for at, units in layers]

    def soft_update(self, other: "CompiledNetwork", share: float = 1.0) -> None:
        if other.sizes != self.sizes:
            raise ValueError("the two networks differ in shape")
        optimiser.soft_update(self.weights, other.weights, float(share))

    def load(self, function: Layers) -> None:
        self.weights[:] = function.weights

    def freeze(self) -> Layers:
        return Layers(layer_views(self.weights, self.sizes), self.activation)

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "moments": self._net.moments, "updates": self._net.updates.item()}

    def restore(self, state: dict[str, Any]) -> None:
        fill(self.weights, state["weights"])
        fill(self._net.moments, state["moments"])
        self._net.updates[0] = int(state["updates"])

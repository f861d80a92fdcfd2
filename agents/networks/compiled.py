"""The compiled engine: flat float32 weights and reused buffers, over the arithmetic in `kernels`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, fill

from . import kernels
from .critics import Critics
from .functions import Average, Layers, layer_views
from .network import Diverged, Network

f32 = np.float32
_NOTHING = np.zeros(0, f32)


def _aligned(count: int) -> Array:
    """Zeros that begin on a line of the cache, so that no load of a whole register straddles two."""
    room = np.zeros(count + 16, f32)
    return room[-room.ctypes.data // 4 % 16 :][:count]


class _Stored:
    """What a checkpoint holds of anything that this engine trains."""

    weights: Array
    _moments: Array
    _updates: int

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "moments": self._moments, "updates": self._updates}

    def restore(self, state: dict[str, Any]) -> None:
        fill(self.weights, state["weights"])
        fill(self._moments, state["moments"])
        self._updates = int(state["updates"])


class CompiledNetwork(_Stored, Network):
    def __init__(self, start: Layers, optimiser: str = "adam", max_norm: float = 0.0) -> None:
        self.weights, self.outputs = _aligned(len(start.weights)), start.outputs
        self.load(start)
        self._shape, self._activation = start.sizes, start.activation
        self._sizes, self._width, self._relu = np.array(start.sizes), sum(start.sizes), start.activation == "relu"
        self._adam, self._max_norm = optimiser == "adam", float(max_norm)
        self._grad = _aligned(len(self.weights))
        self._moments = np.zeros((2, len(self.weights)), f32)
        self._updates = 0
        self._pending = (0, 0)  # the shape of the outputs that `descend` expects a gradient for
        self._work = _NOTHING

    def __call__(self, x: Array, work: Array = _NOTHING) -> Array:
        if x.ndim != 2 or x.shape[1] != self._shape[0]:
            raise ValueError(f"expected a batch of {self._shape[0]} inputs, not the shape {x.shape}")
        out = np.empty((len(x), self.outputs), f32)
        kernels.forward(self.weights, self._sizes, self._relu, np.ascontiguousarray(x, f32), work, out)
        return out

    def forward(self, x: Array) -> Array:
        if self._pending[0] != len(x):
            self._pending = len(x), self.outputs
            if (room := len(x) * self._width + 16) > len(self._work):
                self._work = _aligned(room)
        return self.__call__(x, self._work)

    def _at_outputs(self, gradient: Array) -> Array:
        if gradient.shape != self._pending:
            raise ValueError(f"the gradient has shape {gradient.shape}, but the last forward gave {self._pending}")
        return np.ascontiguousarray(gradient, f32)

    def backward(self, gradient: Array) -> Array:
        top = self._at_outputs(gradient)
        return kernels.backward(self.weights, self._sizes, self._relu, top, self._work, self._grad)

    def step(self, rate: float) -> None:
        self._updates += 1
        if not kernels.update(
            self.weights, self._grad, self._moments, self._updates, float(rate), self._max_norm, self._adam
        ):
            raise Diverged

    def descend(self, gradient: Array, rate: float) -> None:
        top = self._at_outputs(gradient)
        self._updates += 1
        if not kernels.descend(
            self.weights, self._sizes, self._relu, top, self._work,
            self._grad, self._moments, self._updates, float(rate), self._max_norm, self._adam,
        ):  # fmt: skip
            raise Diverged

    def gradient(self) -> Array:
        return self._grad.copy()

    def follow(self, other: "CompiledNetwork", share: float = 1.0) -> None:
        if other._shape != self._shape:
            raise ValueError("the two networks differ in shape")
        kernels.follow(self.weights, other.weights, float(share))

    def load(self, function: Layers) -> None:
        self.weights[:] = function.weights

    def freeze(self) -> Layers:
        return Layers(layer_views(self.weights, self._shape), self._activation)


class CompiledCritics(_Stored, Critics):
    """Both critics in one call, since a call costs a good part of what it does."""

    def __init__(self, starts: Sequence[Layers], optimiser: str = "adam", max_norm: float = 0.0) -> None:
        self._count, size = len(starts[0].weights), -(-len(starts[0].weights) // 16) * 16  # each row is aligned
        self.weights, self._grads = _aligned(2 * len(starts) * size).reshape(2, -1, size)
        self._moments, self._updates = _aligned(2 * len(starts) * size).reshape(-1, 2, size), 0
        self.load(Average(list(starts)))
        self._shape, self._activation = starts[0].sizes, starts[0].activation
        self._built = self.weights, np.array(self._shape), self._activation == "relu"
        self._optimiser = float(max_norm), optimiser == "adam"
        self._work: Array = _NOTHING
        self._room = 0

    def _work_for(self, obs: Array, actions: Array) -> Array:
        if len(actions) != len(obs) or obs.shape[1] + actions.shape[1] != self._shape[0]:
            raise ValueError(f"expected {self._shape[0]} inputs, not the shapes {obs.shape} and {actions.shape}")
        if len(obs) > self._room:
            self._room, lines = len(obs), len(obs) * sum(self._shape) // 16 + 2
            self._work = _aligned(len(self.weights) * lines * 16).reshape(len(self.weights), -1)
        return self._work

    def __call__(self, obs: Array, actions: Array) -> Array:
        return kernels.critic_values(*self._built, obs, actions, self._work_for(obs, actions)[:1])

    def fit(self, obs: Array, actions: Array, targets: Array, rate: float) -> Array:
        values, self._updates = np.empty((len(self.weights), len(obs)), f32), self._updates + 1
        if len(targets) != len(obs):
            raise ValueError(f"expected {len(obs)} targets, not {len(targets)}")
        if not kernels.fit_critics(
            *self._built, obs, actions, targets, self._work_for(obs, actions),
            self._grads, self._moments, self._updates, float(rate), *self._optimiser, values,
        ):  # fmt: skip
            raise Diverged
        return values

    def slopes(self, obs: Array, actions: Array, first_only: bool = False) -> Array:
        count = 1 if first_only else len(self.weights)
        return kernels.critic_slopes(*self._built, obs, actions, self._work_for(obs, actions), count)

    def follow(self, other: "CompiledCritics", share: float = 1.0) -> None:
        if other.weights.shape != self.weights.shape:
            raise ValueError("the two differ in shape")
        kernels.follow(self.weights.ravel(), other.weights.ravel(), float(share))

    def load(self, frozen: Any) -> None:
        fill(self.weights[:, : self._count], np.array([part.weights for part in frozen.parts]))

    def freeze(self) -> Average:
        return Average([Layers(layer_views(weights, self._shape), self._activation) for weights in self.weights])

"""A dueling network (Wang et al. 2016), whose two heads give a state's value and each action's advantage.

    Q(s, a) = V(s) + A(s, a) - mean A(s, ·)

The heads are linear, and share the hidden layers. So a frozen copy folds the sum into its last layer, and is an
ordinary network of action values.
"""

from collections.abc import Callable

import numpy as np

from upright.sim.core.arrays import Array, kernel

from .functions import Function, Layers
from .network import Network
from .wrappers import NetworkWrapper


@kernel(allocates=True)
def joined_heads(heads: Array) -> Array:
    """Q for each row of V followed by the advantages."""
    rows, actions = len(heads), heads.shape[1] - 1
    q = np.empty((rows, actions), np.float32)
    for i in range(rows):
        total = np.float32(0)
        for a in range(actions):
            total += heads[i, 1 + a]
        for a in range(actions):
            q[i, a] = heads[i, 0] + heads[i, 1 + a] - total / np.float32(actions)
    return q


@kernel(allocates=True)
def _split(rows: Array, first_scale: float) -> Array:
    """Each row's sum times `first_scale`, followed by the row less its mean."""
    actions = rows.shape[1]
    heads = np.empty((len(rows), 1 + actions), np.float32)
    for i in range(len(rows)):
        total = np.float32(0)
        for a in range(actions):
            total += rows[i, a]
        heads[i, 0] = total * first_scale
        for a in range(actions):
            heads[i, 1 + a] = rows[i, a] - total / np.float32(actions)
    return heads


def _with_last_layer(function: Function, change: Callable[[Array], Array]) -> Layers:
    """The network whose outputs are a linear `change` of this one's."""
    assert isinstance(function, Layers)
    *hidden, (matrix, bias) = function.layers
    return Layers([*hidden, (change(matrix), change(bias[None])[0])], function.activation)


class DuelingNetwork(NetworkWrapper):
    """Action values from an inner network whose first output is V, and whose others are the advantages."""

    def __init__(self, inner: Network) -> None:
        super().__init__(inner)
        self.outputs = inner.outputs - 1
        self.heads = np.zeros((0, inner.outputs), np.float32)  # the inner outputs of the last `forward`

    def through(self, function: Callable[[Array], Array], x: Array) -> Array:
        return joined_heads(function(x))

    def forward(self, x: Array) -> Array:
        self.heads = self.inner.forward(x)
        return joined_heads(self.heads)

    def backward(self, gradient: Array) -> Array:
        return self.inner.backward(_split(gradient, 1.0))

    def descend(self, gradient: Array, rate: float) -> None:
        self.inner.descend(_split(gradient, 1.0), rate)

    def load(self, function: Function) -> None:
        self.inner.load(_with_last_layer(function, lambda q: _split(q, 1 / self.outputs)))

    def freeze(self) -> Layers:
        return _with_last_layer(self.inner.freeze(), joined_heads)


def dueling_part(network: Network) -> DuelingNetwork | None:
    """The `DuelingNetwork` among a network's wrappers, if it has one."""
    if isinstance(network, DuelingNetwork):
        return network
    return dueling_part(network.inner) if isinstance(network, NetworkWrapper) else None

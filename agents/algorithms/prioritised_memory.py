"""Prioritised experience replay, in its proportional form (Schaul et al. 2016).

A step is drawn in proportion to its priority p = (|δ| + ε)^ω, where δ is its last TD error. A new step gets the highest
priority so far, so that it is soon replayed. The paper calls the exponent α.

The priorities are the leaves of a sum tree, in which each node holds the sum of its two children. Node 1 is the root,
and the children of node i are 2i and 2i + 1. Drawing a step and changing a priority each take log₂(size) moves.
"""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, fill, kernel
from upright.sim.core.worlds import Step, Worlds

from .memory import Batch, ReplayMemory

LEAST_ERROR = 1e-4  # ε, which lets a step with no error be drawn again


@kernel(inner=True)
def _set(tree: Array, row: int, priority: float) -> None:
    """Set a leaf. Each sum above it is worked out afresh, so no rounding error builds up."""
    node = len(tree) // 2 + row
    tree[node] = priority
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel()
def _set_run(tree: Array, first: int, count: int, priority: float) -> None:
    for row in range(first, first + count):
        _set(tree, row, priority)


@kernel()
def _set_from_errors(tree: Array, rows: Array, errors: Array, exponent: float) -> float:
    """Returns the highest of the new priorities."""
    highest = 0.0
    for i in range(len(rows)):
        priority = (abs(errors[i]) + LEAST_ERROR) ** exponent
        _set(tree, rows[i], priority)
        highest = max(highest, priority)
    return highest


@kernel(allocates=True)
def _find(tree: Array, uniforms: Array, stored: int) -> tuple[Array, Array]:
    """One row from each of so many equal slices of the total priority, and its chance over the average chance."""
    count, leaves = len(uniforms), len(tree) // 2
    rows, chances = np.empty(count, np.int64), np.empty(count, np.float32)
    for i in range(count):
        node, left_to_pass = 1, (i + uniforms[i]) / count * tree[1]
        while node < leaves:
            node *= 2
            if left_to_pass >= tree[node] and tree[node + 1] > 0:  # rounding must not lead to an empty leaf
                left_to_pass -= tree[node]
                node += 1
        rows[i], chances[i] = node - leaves, stored * tree[node] / tree[1]
    return rows, chances


@kernel(allocates=True)
def importance_weights(chances: Array, beta: float) -> Array:
    """(N P(i))^-β, over the largest in the minibatch. At β = 1 they undo the bias of drawing some steps more often."""
    least = chances[0]
    for i in range(len(chances)):
        least = min(least, chances[i])
    weights = np.empty(len(chances), np.float32)
    for i in range(len(chances)):
        weights[i] = (least / chances[i]) ** beta
    return weights


class PrioritisedMemory(ReplayMemory):
    """A replay memory that draws each step in proportion to its priority."""

    extra_bytes = 32  # the tree has up to four float64 nodes for each step

    def __init__(self, capacity: int, worlds: Worlds) -> None:
        super().__init__(capacity, worlds)
        self._leaves = 1 << (self.size - 1).bit_length()
        self._tree = np.zeros(2 * self._leaves)
        self.highest = 1.0

    @property
    def priorities(self) -> Array:
        """The priority of each step that it holds, counted as `flat` does."""
        return self._tree[self._leaves : self._leaves + min(self.added, self.length) * self.obs.shape[1]]

    def add(self, obs: Array, actions: Array, step: Step) -> None:
        _set_run(self._tree, self.added % self.length * len(obs), len(obs), self.highest)
        super().add(obs, actions, step)

    def load(self, obs: Array, actions: Array, results: Step) -> None:
        self.clear()
        _set_run(self._tree, 0, len(obs), self.highest)
        super().load(obs, actions, results)

    def draw(self, uniforms: Array, n: int, gamma: float) -> Batch:
        rows, chances = _find(self._tree, uniforms, len(self.priorities))
        return self._transitions(rows, n, gamma, chances)

    def update_priorities(self, batch: Batch, errors: Array, exponent: float) -> None:
        """Give a batch's steps the priorities that their new TD errors call for."""
        assert batch.rows is not None
        self.highest = max(self.highest, _set_from_errors(self._tree, batch.rows, errors, float(exponent)))

    def clear(self) -> None:
        super().clear()
        self._tree[:] = 0

    def state(self) -> dict[str, Any]:
        return super().state() | {"priorities": self.priorities, "highest": self.highest}

    def restore(self, state: dict[str, Any]) -> None:
        self.clear()
        super().restore(state)
        fill(self.priorities, state["priorities"])
        self.highest = float(state["highest"])
        tree, first = self._tree, self._leaves // 2
        while first:  # each level of sums, from the lowest
            tree[first : 2 * first] = tree[2 * first : 4 * first : 2] + tree[2 * first + 1 : 4 * first : 2]
            first //= 2

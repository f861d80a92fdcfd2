"""Tables of action values: a plain one, and tile coding (Sutton & Barto, section 9.5.4) for states that are vectors."""

from abc import abstractmethod
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, kernel

from .functions import Function

PRIME = 2**31 - 1
_UNCOUNTED = np.zeros((0, 0), np.int64)


@kernel()
def _hash(x: Array, offsets: Array, multipliers: Array, size: int, rows: Array) -> None:
    """The table row of the tile that holds each `x`, in each grid. Tiles are one unit wide."""
    for i in range(len(x)):
        for grid in range(len(offsets)):
            total = grid * multipliers[-1]
            for k in range(x.shape[1]):
                total += int(np.floor(x[i, k] + offsets[grid, k])) * multipliers[k]
            rows[i, grid] = total % PRIME % size


@kernel()
def _number(x: Array, sizes: Array, rows: Array) -> bool:
    """As `spaces.state_numbers`. Returns False for one that is no state."""
    for i in range(len(x)):
        rows[i, 0] = 0
        for k in range(len(sizes)):
            if not 0 <= x[i, k] < sizes[k]:
                return False
            rows[i, 0] = rows[i, 0] * sizes[k] + int(x[i, k])
    return True


@kernel()
def _sum(table: Array, rows: Array, values: Array) -> None:
    for i in range(len(rows)):
        for row in rows[i]:
            for action in range(table.shape[1]):
                values[i, action] += table[row, action]


@kernel()
def _nudge(
    table: Array, counts: Array, rows: Array, actions: Array, weights: Array, targets: Array, rate: float
) -> Array:
    """`rows`, `actions` and `weights` have a first axis of steps, the latest first."""
    errors = np.empty(len(targets), np.float32)
    for i in range(len(targets)):
        errors[i] = targets[i]
        for row in rows[0, i]:
            errors[i] -= table[row, actions[0, i]]
            if len(counts):
                counts[row, actions[0, i]] += 1
        for age in range(len(rows)):
            for row in rows[age, i][: rows.shape[2] * (weights[age, i] > 0)]:
                size = max(rate, 1 / max(counts[row, actions[age, i]], 1)) if len(counts) else rate
                table[row, actions[age, i]] += min(size * weights[age, i], 1.0) / rows.shape[2] * errors[i]
    return errors


class Tabular(Function):
    """A value is the sum of some rows of a table. With `counts`, its Nth update moves it at least 1/N of the way."""

    table: Array
    counts: Array = _UNCOUNTED

    @abstractmethod
    def rows(self, x: Array) -> Array:
        """Those of each observation."""

    @abstractmethod
    def freeze(self) -> "Tabular": ...

    def __call__(self, x: Array) -> Array:
        _sum(self.table, self.rows(x), values := np.zeros((len(x), self.outputs), np.float32))
        return values

    def nudge(self, x: Array, actions: Array, targets: Array, rate: float) -> Array:
        """Move each Q(x, action) `rate` of the way to its target, one after another. Returns the errors."""
        return self.nudge_along(self.rows(x)[None], actions[None], np.ones((1, len(x))), targets, rate)

    def nudge_along(self, rows: Array, actions: Array, traces: Array, targets: Array, rate: float) -> Array:
        """The same, and each earlier step moves too, by the error times its trace. The latest step comes first.

        No value moves more than the whole way.
        """
        return _nudge(self.table, self.counts, rows, actions, traces, targets, float(rate))

    def state(self) -> dict[str, Any]:
        return {"table": self.table} | ({"counts": self.counts} if len(self.counts) else {})


class Table(Tabular):
    """One row for each state. An observation is a whole number below each of the `sizes`."""

    def __init__(self, table: Array, sizes: tuple[int, ...]) -> None:
        if table.ndim != 2 or not table.size or len(table) != np.prod(sizes):
            raise ValueError("the table has no row for each state")
        self.table, self.sizes, self.inputs, self.outputs = table.astype(np.float32), sizes, len(sizes), table.shape[1]
        self._sizes = np.array(sizes, np.int64)

    def rows(self, x: Array) -> Array:
        if x.shape[1:] != (self.inputs,) or not _number(
            np.ascontiguousarray(x, np.float32), self._sizes, rows := np.empty((len(x), 1), np.int64)
        ):
            raise ValueError(f"a state is {self.inputs} whole numbers within the sizes {self.sizes}")
        return rows

    def freeze(self) -> "Table":
        return Table(self.table, self.sizes)

    def state(self) -> dict[str, Any]:
        return {"type": "table", "sizes": list(self.sizes)} | super().state()


class Tiles(Tabular):
    """One row for each of several offset grids, found by hashing."""

    def __init__(self, table: Array, offsets: Array, multipliers: Array) -> None:
        if table.ndim != 2 or not table.size or offsets.ndim != 2 or multipliers.shape != (offsets.shape[1] + 1,):
            raise ValueError("the tile coder's arrays have the wrong shapes")
        self.table, self.offsets = table.astype(np.float32), offsets.astype(np.float32)
        self.multipliers = multipliers.astype(np.int64)
        self.inputs, self.outputs = offsets.shape[1], table.shape[1]

    @classmethod
    def blank(cls, inputs: int, outputs: int, grids: int, size: int, value: float, rng: np.random.Generator) -> "Tiles":
        """Every value starts at `value`. Grids are offset by odd multiples, which avoids diagonal artefacts."""
        offsets = np.outer(np.arange(grids), 2 * np.arange(inputs) + 1) / grids % 1
        return cls(np.full((size, outputs), value / grids), offsets, rng.integers(1, PRIME, inputs + 1))

    def rows(self, x: Array) -> Array:
        if x.shape[1:] != (self.inputs,):
            raise ValueError(f"expected a batch of {self.inputs} inputs, not the shape {x.shape}")
        rows = np.empty((len(x), len(self.offsets)), np.int64)
        _hash(np.ascontiguousarray(x, np.float32), self.offsets, self.multipliers, len(self.table), rows)
        return rows

    def freeze(self) -> "Tiles":
        return Tiles(self.table, self.offsets, self.multipliers)

    def state(self) -> dict[str, Any]:
        return {"type": "tiles"} | super().state() | {"offsets": self.offsets, "multipliers": self.multipliers}

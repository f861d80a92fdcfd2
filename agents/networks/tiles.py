"""Tile coding (Sutton & Barto, section 9.5.4): a table of action values over several offset grids."""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, kernel

from .functions import Function

PRIME = 2**31 - 1


@kernel()
def _rows(x: Array, offsets: Array, multipliers: Array, size: int, rows: Array) -> None:
    """The table row of the tile that holds `x`, in each grid. Tiles are one unit wide, and hashed."""
    for grid in range(len(offsets)):
        total = grid * multipliers[-1]
        for k in range(len(x)):
            total += int(np.floor(x[k] + offsets[grid, k])) * multipliers[k]
        rows[grid] = total % PRIME % size


@kernel()
def _look_up(table: Array, offsets: Array, multipliers: Array, x: Array) -> Array:
    values, rows = np.zeros((len(x), table.shape[1]), np.float32), np.empty(len(offsets), np.int64)
    for i in range(len(x)):
        _rows(x[i], offsets, multipliers, len(table), rows)
        for row in rows:
            for action in range(table.shape[1]):
                values[i, action] += table[row, action]
    return values


@kernel()
def _nudge(
    table: Array, offsets: Array, multipliers: Array, x: Array, actions: Array, targets: Array, rate: float
) -> Array:
    errors, rows = np.empty(len(x), np.float32), np.empty(len(offsets), np.int64)
    for i in range(len(x)):
        _rows(x[i], offsets, multipliers, len(table), rows)
        errors[i] = targets[i]
        for row in rows:
            errors[i] -= table[row, actions[i]]
        for row in rows:
            table[row, actions[i]] += rate / len(rows) * errors[i]
    return errors


class Tiles(Function):
    """A value is the sum of one table row per grid."""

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

    def __call__(self, x: Array) -> Array:
        if x.shape[1:] != (self.inputs,):
            raise ValueError(f"expected a batch of {self.inputs} inputs, not the shape {x.shape}")
        return _look_up(self.table, self.offsets, self.multipliers, np.ascontiguousarray(x, np.float32))

    def nudge(self, x: Array, actions: Array, targets: Array, rate: float) -> Array:
        """Move each Q(x, action) `rate` of the way to its target, one after another. Returns the errors."""
        return _nudge(self.table, self.offsets, self.multipliers, x, actions, targets, float(rate))

    def freeze(self) -> "Tiles":
        return Tiles(self.table, self.offsets, self.multipliers)

    def state(self) -> dict[str, Any]:
        return {"type": "tiles", "table": self.table, "offsets": self.offsets, "multipliers": self.multipliers}

"""The usual range of each of an agent's inputs, by which they are scaled for learning."""

import contextlib

import numpy as np

from .arrays import Array
from .spaces import Continuous, Vector
from .task import Task

_COPIES = 4
_STEPS = 300
_DEVIATIONS = 4.0  # a change's spread is this many times its root mean square


def _random_actions(task: Task, rng: np.random.Generator) -> Array:
    space = task.action_space
    if isinstance(space, Continuous):
        low, high = space.bounds.reshape(2, -1)
        return space.batch(rng.uniform(low, high, (_COPIES, space.size)))
    return space.batch(rng.integers(space.size, size=_COPIES))


def _change_spreads(task: Task) -> list[float]:
    """How much each observed number changes in one step of random play, with any noise."""
    rng = np.random.default_rng(0)
    lengths = np.zeros(_COPIES, np.int64)
    changes = []
    with contextlib.closing(task.physics(_COPIES)) as physics:
        for _ in range(_STEPS):
            for index in np.flatnonzero(lengths == 0).tolist():
                physics.reset(index, int(rng.integers(2**31)))
            before = physics.obs.copy()
            physics.step(_random_actions(task, rng), np.ones(_COPIES, np.bool_))
            changes.append(physics.obs - before)
            lengths += 1
            lengths[physics.terminated | physics.truncated | (lengths >= task.max_steps)] = 0
    measured = _DEVIATIONS * np.sqrt(np.mean(np.square(changes, dtype=np.float64), axis=(0, 1)))
    # Rounding lets another processor, whose play differs slightly, arrive at the same scaling.
    return [
        float(f"{spread:.1g}") if spread and not variable.contact else variable.spread
        for spread, variable in zip(measured.tolist(), task.measured_space.variables, strict=True)
    ]


def measured_inputs(task: Task) -> Vector:
    """The task's `input_space` with each variable's usual range, which may take some play to find out."""
    if (layout := task.input_layout) is None:
        return task.measured_space
    changes = _change_spreads(task.quick) if layout.history > 1 else None
    return layout.space(task.measured_space, task.action_space, changes)

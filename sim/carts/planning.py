"""Planning on the carts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.planning import Planning

_RISE = 0.6  # metres


def _trace(physics: Any, states: Array, ahead: Array) -> Array:
    """The tip of the first pole, or of a jointed one. A balanced tip hardly moves, so its futures rise as they go."""
    rig = physics.rig
    x, y = states[:, 0], np.zeros(len(states))
    for place, (length, _) in enumerate(rig.rods if rig.jointed else rig.rods[:1]):
        angles = states[:, 2 + 2 * place]
        x, y = x + length * np.sin(angles), y + length * np.cos(angles)
    return np.column_stack([x, y if rig.lean_limit is None else y + _RISE * ahead])


def planning_with(place: Callable[[Array, Array], None]) -> Planning:
    """Planning on a cart, given the function that writes an observation into a state."""
    return Planning(lambda physics, state, obs: place(state, obs), _trace)

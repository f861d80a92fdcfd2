"""Planning on the landers."""

import math
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.planning import Planning

from .observation import HOME, UNITS
from .scene import PAD

# A lander never observes the hills, so it plans as if they were as high as they can be.
_TOPS = np.array([PAD[2] if 3 <= corner <= 7 else 2 * PAD[2] for corner in range(12)])
_HIGHEST_HILLS = 0.33 * (np.roll(_TOPS, 1) + _TOPS + np.roll(_TOPS, -1))[:11]


def _place(physics: Any, state: Array, obs: Array) -> None:
    """Place the hull. The legs are not observed, so they stay as they were predicted."""
    from . import mechanics as m  # numba loads with the first lander

    x, y, vx, vy, tilt, spin = (obs[:6] * UNITS).tolist()
    sway = spin * (m.HULL_CENTRE - m.CENTRE)
    state[m.X] = HOME[0] + x - m.CENTRE * math.sin(tilt)
    state[m.Y] = HOME[1] + y + m.CENTRE * math.cos(tilt)
    state[m.VX] = vx + sway * math.cos(tilt)
    state[m.VY] = vy + sway * math.sin(tilt)
    state[m.TILT] = tilt
    state[m.SPIN] = spin
    state[m.CRASHED] = 0.0
    state[m.GROUND : m.STATE_SIZE] = _HIGHEST_HILLS
    if obs[6:].any():  # it stands on something, which may be lower than that
        state[m.GROUND : m.STATE_SIZE] = np.minimum(_HIGHEST_HILLS, 0.99 * PAD[2] + max(y, 0.0) * (abs(x) > 2))
    state[m.POTENTIAL] = -100 * (math.hypot(*obs[:2]) + math.hypot(*obs[2:4]) + abs(tilt))
    state[m.POTENTIAL] += 10 * (state[m.FLAGS] + state[m.FLAGS + 1])


def _trace(physics: Any, states: Array, ahead: Array) -> Array:
    """The centre of mass."""
    return states[:, :2]


PLANNING = Planning(_place, _trace, whole_state=False, unforeseen={"wind": 0.0, "turbulence": 0.0})

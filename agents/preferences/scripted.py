"""Scripted choosers, which stand in for a person in lessons, missions and benchmarks. They see only the clips."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

from .clips import Clip

Chooser = Callable[[Clip, Clip], int | None]
CORNERS = {"top-left": (-0.7, 1.2), "top-right": (0.7, 1.2)}  # as the lander observes its position
_TOO_CLOSE_TO_TELL = 1e-3
_LANDER = ("sideways position", "height", "sideways speed", "vertical speed", "tilt", "right leg down", "left leg down")
_FALLEN_COST = 0.2  # in radians a second


def _upright(columns: Array, ended: Array) -> Array:
    """The pole upright, the cart near the middle, and nothing fallen."""
    position, angle = columns
    return np.asarray(-abs(position) / 4 - 2 * abs(angle) - ended)


def _landing(columns: Array, ended: Array) -> Array:
    """Near the pad, slow, level and on its legs. An ending counts as good at rest, and as bad otherwise."""
    x, y, vx, vy, tilt, right_leg, left_leg = columns
    speed = np.hypot(vx, vy)
    at_rest = (speed < 0.01) & (right_leg + left_leg > 0)
    ending = np.where(at_rest, 0.5, -1.0)
    return np.asarray(-np.hypot(x, y) - speed - abs(tilt) + 0.1 * (right_leg + left_leg) + ended * ending)


def _hovering(corner: tuple[float, float], columns: Array, ended: Array) -> Array:
    """Near the corner, and still flying."""
    x, y = columns[:2]
    return np.asarray(-np.hypot(x - corner[0], y - corner[1]) - ended)


def _backflip(columns: Array, ended: Array) -> Array:
    """Turning backwards, which is anticlockwise, and not lying on the ground."""
    return np.where(ended, -_FALLEN_COST, columns[0])


class _Taste(NamedTuple):
    """What a scripted chooser likes."""

    variables: tuple[str, ...]  # those that it looks at
    liking: Callable[[Array, Array], Array]  # for each step, given those variables and whether the episode is over
    suits: str


_TASTES = {
    "upright": _Taste(("cart position", "pole angle"), _upright, "cart-pole"),
    "landing": _Taste(_LANDER, _landing, "a lander"),
    **{name: _Taste(_LANDER, partial(_hovering, corner), "a lander") for name, corner in CORNERS.items()},
    "backflip": _Taste(("body spin",), _backflip, "the hopper, or a rig with a part called body"),
}


def scripted_chooser(name: str, task: Task) -> Chooser:
    """The chooser that prefers the clip whose steps it likes more on average."""
    taste = _TASTES[name]
    names = [one.name for one in task.observation_space.variables]
    if not set(taste.variables) <= set(names):
        raise UserError(f"The chooser '{name}' is for {taste.suits}, and not for {task.name}.")
    places = [names.index(variable) for variable in taste.variables]

    def liking(clip: Clip) -> float:
        return float(taste.liking(clip.observations[:, places].T, clip.ended).mean())

    def choose(left: Clip, right: Clip) -> int | None:
        lead = liking(left) - liking(right)
        return None if abs(lead) < _TOO_CLOSE_TO_TELL else int(lead < 0)

    return choose

"""Scripted choosers, which stand in for a person in lessons, missions and benchmarks. They see only the clips."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.rewards import Transitions
from upright.sim.core.task import Task

from .clips import Clip

Chooser = Callable[[Clip, Clip], int | None]
CORNERS = {"top-left": (-0.7, 1.2), "top-right": (0.7, 1.2)}  # as the lander observes its position
_TOO_CLOSE_TO_TELL = 1e-3
_AT_REST = 0.01  # a lander's speed, in its own units


def _columns(task: Task, clip: Clip, *variables: str) -> Array:
    """Each of some observed variables over a clip."""
    names = [one.name for one in task.observation_space.variables]
    return clip.observations[:, [names.index(variable) for variable in variables]].T


def _upright(task: Task, clip: Clip) -> float:
    """The pole upright. On a cart, also the cart near the middle, and nothing fallen."""
    if task.name == "pendulum":
        cosine, sine = _columns(task, clip, "cosine", "sine")
        return float(np.mean(-abs(np.arctan2(sine, cosine))))
    position, angle = _columns(task, clip, "cart position", "pole angle")
    return float(np.mean(-abs(position) / 4 - 2 * abs(angle) - clip.ended))


def _landing(task: Task, clip: Clip) -> float:
    """What the lander's own reward would add up to, and also being near the pad and on its legs.

    That reward pays only for changes, so by itself it cannot tell hovering high from hovering low.
    """
    seen = clip.observations[: clip.steps]
    never = np.zeros(clip.steps - 1, np.bool_)
    steps = Transitions(seen[:-1], clip.actions[1 : clip.steps], np.zeros(len(never)), seen[1:], never)
    earned = sum(part.sum() for part in task.reward_parts(task.unshaped.params, steps).values())
    speed = np.hypot(*_columns(task, clip, "sideways speed", "vertical speed")[:, -1])
    x, y, right_leg, left_leg = _columns(task, clip, "sideways position", "height", "right leg down", "left leg down")
    nearness = np.mean(-50 * np.hypot(x, y) + 10 * (right_leg + left_leg))
    return float(earned + nearness + clip.ended.any() * (100 if speed < _AT_REST else -100))


def _hovering(corner: tuple[float, float], task: Task, clip: Clip) -> float:
    """Still flying, above all, and then near the corner."""
    x, y = _columns(task, clip, "sideways position", "height")
    return float(np.mean(-np.hypot(x - corner[0], y - corner[1]) - 2 * clip.ended))


def _backflip(task: Task, clip: Clip) -> float:
    """Turning backwards, which is anticlockwise. A fall costs little, or else the hopper would learn to stand still."""
    [spin] = _columns(task, clip, "body spin")
    return float(np.where(clip.ended, -0.6, spin).mean())


class _Taste(NamedTuple):
    """What a scripted chooser likes."""

    liking: Callable[[Task, Clip], float]
    tasks: tuple[str, ...]


_LANDERS = ("lander", "lander-fixed", "lander-throttle")
_TASTES = {
    "upright": _Taste(_upright, ("cartpole", "pendulum")),
    "landing": _Taste(_landing, _LANDERS),
    **{name: _Taste(partial(_hovering, corner), _LANDERS) for name, corner in CORNERS.items()},
    "backflip": _Taste(_backflip, ("hopper",)),
}


def scripted_chooser(name: str, task: Task) -> Chooser:
    """The chooser of this name, which prefers whichever clip it likes more."""
    taste = _TASTES[name]
    if task.name not in taste.tasks:
        raise UserError(f"The chooser '{name}' is for {', '.join(taste.tasks)}, and not for {task.name}.")

    def choose(left: Clip, right: Clip) -> int | None:
        lead = taste.liking(task, left) - taste.liking(task, right)
        return None if abs(lead) < _TOO_CLOSE_TO_TELL else int(lead < 0)

    return choose

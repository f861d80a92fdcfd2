"""A policy's test of robustness in the window: which settings and values to offer, and the scores as they come in."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from upright.agents.policies.policy import Policy
from upright.agents.training.evaluation import Scores
from upright.agents.training.sweep import Point, Sweep, grid_for, score_points
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.imperfections import OF_THE_AGENT
from upright.sim.core.settings import Declared

MOST_VALUES = 25  # of one setting. More would not be legible
_FACTORS = (0.25, 0.5, 0.75, 1.25, 1.5, 2, 3)  # of a value that is not zero
_SHARES = (0.05, 0.1, 0.25, 0.5, 0.75, 1)  # of the range of a setting that is off
_WHOLE_STEPS = (1, 2, 3, 5, 8, 12)  # for a count that is zero
_NOT_OFFERED = ("max_steps", "discount", *OF_THE_AGENT)  # these change the scale of the score, or the agent


def suggested_values(policy: Policy, setting: Declared) -> list[Any]:
    """Values around the one in training, and that one, less any that the task or the policy cannot take."""
    trained = getattr(policy.task.params, setting.name)
    values: list[Any] = []
    for value in dict.fromkeys([trained, *_candidates(setting, trained)]):
        with contextlib.suppress(UserError):
            values += grid_for(policy, {setting.name: [value]}, policy.task.quick).axes[0].values
    return in_order(dict.fromkeys(values))


def _candidates(setting: Declared, trained: Any) -> list[Any]:
    if isinstance(trained, bool):
        return [False, True]
    if not isinstance(trained, int | float):
        return list(setting.choices)
    if trained:
        values = [float(f"{trained * factor:.2g}") for factor in _FACTORS]
        if setting.default == 0:
            values.append(0.0)
    elif setting.kind is int:
        values = list(_WHOLE_STEPS)
    else:
        top = min(setting.high or 1, 1) if setting.imperfect else setting.high or 1  # 1 is a great deal of those
        values = [float(f"{top * share:.2g}") for share in _SHARES]
    limits = -np.inf if setting.low is None else setting.low, np.inf if setting.high is None else setting.high
    return [type(trained)(value) for value in np.clip(values, *limits)]


def in_order(values: Iterable[Any]) -> list[Any]:
    """Numbers from the least to the greatest, or any other values as they are."""
    values = list(values)
    return sorted(values) if all(isinstance(value, int | float) for value in values) else values


def offered_settings(policy: Policy) -> list[Declared]:
    """The task's settings that are worth sweeping, with gravity first."""
    left_out = [*_NOT_OFFERED, "physics"] if policy.task.judge() else _NOT_OFFERED  # the stage shows only its judge
    offered = [
        one
        for one in policy.task.params.declared()
        if not (one.reward or one.drawn or one.name in left_out) and (one.kind in (int, float, bool) or one.choices)
    ]
    return sorted(offered, key=lambda one: one.name != "gravity")


class Robustness:
    """A sweep that one thread scores while another draws it.

    It plays in the physics that agents train in, since Box2D would take minutes.
    """

    def __init__(self, policy: Policy, values: Mapping[str, list[Any]], episodes: int) -> None:
        if any(len(some) > MOST_VALUES for some in values.values()):
            raise UserError(f"The window shows up to {MOST_VALUES} values of a setting. 'upright eval' takes more.")
        task = policy.task.quick
        ordered = {axis.name: in_order(axis.values) for axis in grid_for(policy, values, task).axes}
        self.grid = grid_for(policy, ordered, task)
        self.episodes = episodes
        self.scores: list[Scores] = []  # of the first so many points
        self._policy = replace(policy)  # the stage plays the original, which may keep a memory of its episode

    def run(self, report: Callable[[float], None]) -> None:
        """Score every point. `report` gets the share that is done, and may raise to stop the work."""
        for scores in score_points(self._policy, self.grid, self.episodes, 0, report):
            self.scores.append(scores)

    @property
    def sweep(self) -> Sweep | None:
        """The whole result, once every point is scored."""
        return Sweep(self.grid, tuple(self.scores)) if len(self.scores) == len(self.grid.points) else None

    def figures(self) -> tuple[Array, Array]:
        """The mean and the deviation of the returns at each point. They are NaN until it is scored."""
        found = np.full((2, len(self.grid.points)), np.nan)
        for place, scores in enumerate(list(self.scores)):
            found[:, place] = scores.mean, scores.std
        means, deviations = found.reshape(2, *self.grid.shape)
        return means, deviations

    def point_at(self, cell: tuple[int, ...]) -> Point:
        return self.grid.points[int(np.ravel_multi_index(cell, self.grid.shape))]

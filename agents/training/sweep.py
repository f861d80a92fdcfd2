"""A test of robustness: one policy's score at every combination of the values of one or two task settings."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from upright.agents.files.library import as_policy
from upright.agents.files.policy_file import check_fit
from upright.agents.policies.planning import PlanningPolicy, split_settings, with_own_settings
from upright.agents.policies.policy import Policy
from upright.agents.support.frames import data_frame
from upright.sim.catalogue import get_task
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.imperfections import FIXED_BY_TRAINING, OF_THE_AGENT
from upright.sim.core.settings import Declared
from upright.sim.core.task import Task

from .evaluation import SOLVED_EPISODES, Scores, evaluate

MAX_POINTS = 2500


@dataclass(frozen=True)
class Axis:
    """One swept setting, with its values in the order given."""

    setting: Declared
    values: tuple[Any, ...]
    trained: Any  # the value that the policy was trained with, or None if its own task has no such setting

    @property
    def name(self) -> str:
        return self.setting.name

    @property
    def label(self) -> str:
        """The setting's name and unit, for a plot."""
        if self.setting.unit:
            return f"{self.setting.label} ({self.setting.unit})"
        return self.setting.label

    @property
    def is_numeric(self) -> bool:
        return all(type(value) in (int, float) for value in self.values)


@dataclass(frozen=True)
class Point:
    """One combination of values, and the task that has them."""

    settings: dict[str, Any]
    task: Task
    planner: dict[str, Any] = field(default_factory=dict)  # those of the settings that are the policy's own


@dataclass(frozen=True)
class Grid:
    """The points of a sweep. The last axis changes fastest."""

    axes: tuple[Axis, ...]
    points: tuple[Point, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes)


@dataclass(frozen=True)
class Sweep:
    """A policy's scores at each point of a grid."""

    grid: Grid
    scores: tuple[Scores, ...]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.grid.axes

    @property
    def means(self) -> Array:
        """The mean return at each point, with one dimension for each axis."""
        return np.reshape([scores.mean for scores in self.scores], self.grid.shape)

    @property
    def stds(self) -> Array:
        """The standard deviation of the returns at each point, in the same shape as `means`."""
        return np.reshape([scores.std for scores in self.scores], self.grid.shape)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A table with a row for each point: its settings, `mean` and `std`."""
        pairs = zip(self.grid.points, self.scores, strict=True)
        return [point.settings | {"mean": scores.mean, "std": scores.std} for point, scores in pairs]

    def to_pandas(self) -> Any:
        """Its `rows` as a data frame."""
        return data_frame([list(self.rows[0]), *(list(row.values()) for row in self.rows)])

    def __repr__(self) -> str:
        names = " and ".join(axis.name for axis in self.axes)
        return f"<Sweep of {names}: means from {self.means.min():.4g} to {self.means.max():.4g}>"


def declared_names(task: Task, policy: Policy | None, values: Mapping[str, Any]) -> dict[str, Any]:
    """The same values in the same order, under the names that the task or the policy's planner declares."""
    named: dict[str, Any] = {}
    for key, value in values.items():
        owner = task.params
        if isinstance(policy, PlanningPolicy) and split_settings(policy, {key: value})[0]:
            owner = policy.planner_settings
        (name,) = owner.named({key: value})
        if name in named:
            raise UserError(f"'{name}' is given twice.")
        named[name] = value
    return named


def make_grid(
    task: Task, values: Mapping[str, Iterable[Any]], trained_on: Task | None = None, policy: Policy | None = None
) -> Grid:
    """The grid over one or two settings, of `task` or of the policy's planner. A wrong one raises `UserError`."""
    if len(values) not in (1, 2):
        raise UserError(f"A sweep takes one or two settings, not {len(values)}.")
    named = declared_names(task, policy, values)
    listed = {name: _as_list(name, given) for name, given in named.items()}
    count = math.prod(len(given) for given in listed.values())
    if count > MAX_POINTS:
        raise UserError(f"A sweep takes up to {MAX_POINTS:,} combinations, and this one has {count:,}.")
    own = split_settings(policy, listed)[0] if policy else {}
    axes = tuple(
        _planner_axis(policy, name, given)
        if isinstance(policy, PlanningPolicy) and name in own
        else _task_axis(task, name, given, trained_on or task)
        for name, given in listed.items()
    )
    points = []
    for combination in itertools.product(*(axis.values for axis in axes)):
        settings = dict(zip(listed, combination, strict=True))
        of_task = {name: value for name, value in settings.items() if name not in own}
        points.append(Point(settings, task.configured(of_task), {name: settings[name] for name in own}))
    return Grid(axes, tuple(points))


def _as_list(name: str, given: Any) -> list[Any]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    values = [value.item() if isinstance(value, np.generic) else value for value in given] if is_list else []
    if not values:
        raise UserError(f"To sweep '{name}', give a list of its values.")
    return values


def _task_axis(task: Task, name: str, given: list[Any], trained_on: Task) -> Axis:
    declared = next(one for one in task.params.declared() if one.name == name)
    if declared.imperfect and name.rstrip("_") in OF_THE_AGENT:
        raise UserError(FIXED_BY_TRAINING)
    if declared.reward:
        raise UserError(f"'{name}' changes only what an agent learns from. A sweep of it would not change the score.")
    values = _each_once(name, (getattr(task.configured({name: typed}).params, name) for typed in given))
    return Axis(declared, values, getattr(trained_on.params, name, None))


def _planner_axis(policy: PlanningPolicy, name: str, given: list[Any]) -> Axis:
    settings = policy.planner_settings
    declared = next(one for one in settings.declared() if one.name == name)
    values = _each_once(name, (getattr(policy.with_settings(**{name: one}).planner_settings, name) for one in given))
    return Axis(declared, values, getattr(settings, name))


def _each_once(name: str, values: Iterable[Any]) -> tuple[Any, ...]:
    found = []
    for value in values:
        if value in found:
            raise UserError(f"The sweep has {name} = {value} twice.")
        found.append(value)
    return tuple(found)


def grid_for(policy: Policy, values: Mapping[str, Iterable[Any]], task: Any = None) -> Grid:
    """The grid that `sweep` scores. Raises `UserError` if the policy does not fit the task at some point."""
    base = policy.task.judged if task is None else get_task(task, may_import=True)
    check_fit(policy, base)
    grid = make_grid(base, values, policy.task, policy)
    for point in grid.points:
        try:
            check_fit(policy, point.task)
        except UserError as error:
            where = " and ".join(f"{name} = {value}" for name, value in point.settings.items())
            raise UserError(f"The policy cannot play with {where}. {error}") from None
    return grid


def sweep(
    policy: Policy | str | os.PathLike[str],
    values: Mapping[str, Iterable[Any]],
    episodes: int = SOLVED_EPISODES,
    seed: int = 0,
    task: Any = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Sweep:
    """Evaluate a policy over one or two task settings, such as `{"gravity": [5, 10], "wind": [0, 10, 20]}`.

    Every point plays the same seeds, so its score is the one that `evaluate` gives with those settings. `progress`
    is called with the share of the work that is done. Other keywords are settings to hold throughout. A policy
    that plans may be swept over its planner's settings too.
    """
    policy, of_task = with_own_settings(as_policy(policy), settings)
    if settings:
        task = policy.task.judged.configured(of_task) if task is None else get_task(task, of_task, may_import=True)
        if both := declared_names(task, policy, settings).keys() & declared_names(task, policy, values).keys():
            raise UserError(f"'{min(both)}' is swept, so it cannot also have one value.")
    grid = grid_for(policy, values, task)
    return Sweep(grid, tuple(score_points(policy, grid, episodes, seed, progress)))


def score_points(
    policy: Policy, grid: Grid, episodes: int, seed: int, progress: Callable[[float], None] | None
) -> Iterator[Scores]:
    """The policy's scores at each point of a grid, one point at a time."""
    done = 0

    def report(played: int) -> None:
        if progress:
            progress((done + played / episodes) / len(grid.points))

    for point in grid.points:
        yield evaluate(policy, episodes, seed, point.task, report, **point.planner)
        done += 1

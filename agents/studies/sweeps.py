"""A study's `[evaluate]` tables. Each scores every run's best policy over the values of one or two task settings."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from pydantic_core import to_jsonable_python

from upright.sim.catalogue import stored_task
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.imperfections import OF_THE_AGENT
from upright.sim.core.settings import Settings, setting
from upright.sim.core.task import Task

if TYPE_CHECKING:
    from upright.agents.training.sweep import Axis, Grid


class _Options(Settings):
    """The keys of an `[evaluate]` table that are not task settings."""

    episodes: int = setting(100, "", 1, 1_000_000)


@dataclass(frozen=True)
class SweptSetting:
    """One axis of a sweep, as plain values that can be stored."""

    name: str
    label: str
    values: list[Any]
    trained: Any  # its value in training

    @classmethod
    def of(cls, axis: "Axis") -> Self:
        return cls(axis.name, axis.label, to_jsonable_python(axis.values), to_jsonable_python(axis.trained))

    @property
    def is_numeric(self) -> bool:
        return all(type(value) in (int, float) for value in self.values)

    @property
    def trained_place(self) -> float | None:
        """Where the value in training lies if the values are drawn at 0, 1, 2 and so on, unless it is outside them."""
        values = sorted(self.values) if self.is_numeric else self.values
        if self.is_numeric and isinstance(self.trained, int | float) and values[0] <= self.trained <= values[-1]:
            return float(np.interp(self.trained, values, range(len(values))))
        return values.index(self.trained) if self.trained in values else None


def _in_words(settings: Mapping[str, Any]) -> str:
    return " and ".join(f"{name} = {value}" for name, value in settings.items())


class Trial(NamedTuple):
    """One evaluation of a policy: the task settings that it changes, and its number of episodes."""

    settings: dict[str, Any]
    episodes: int

    @property
    def key(self) -> str:
        """The name under which a run's file keeps the score."""
        return json.dumps(self, sort_keys=True)

    @property
    def words(self) -> str:
        return _in_words(self.settings)


@dataclass(frozen=True)
class PlannedSweep:
    """One `[evaluate]` table, checked against the task of one row."""

    axes: tuple[SweptSetting, ...]
    held: dict[str, Any]  # settings that have one value throughout
    episodes: int

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(tuple(SweptSetting(**axis) for axis in stored["axes"]), stored["held"], stored["episodes"])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes)

    @property
    def trials(self) -> list[Trial]:
        """A trial for each combination of values. The last axis changes fastest."""
        names = [axis.name for axis in self.axes]
        combinations = itertools.product(*(axis.values for axis in self.axes))
        return [Trial(self.held | dict(zip(names, values, strict=True)), self.episodes) for values in combinations]


class Table(NamedTuple):
    """An `[evaluate]` table as it was typed. A list is swept, and any other value is held."""

    swept: dict[str, list[Any]]
    held: dict[str, Any]
    episodes: int

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> Self:
        swept = {key: value for key, value in table.items() if isinstance(value, list)}
        options = {key: value for key, value in table.items() if find_name(key, _Options.model_fields)}
        held = {key: value for key, value in table.items() if key not in swept and key not in options}
        episodes = _Options.parse(options).episodes
        if len(swept) not in (1, 2):
            raise UserError(
                f"An [evaluate] table needs lists of values for one or two settings, such as gravity = [5, 10], and "
                f"this one has {len(swept)}. For more, write several tables, each headed [[evaluate]]."
            )
        return cls(swept, held, episodes)

    @property
    def size(self) -> int:
        """The number of combinations."""
        return math.prod(map(len, self.swept.values()))

    def planned_for(self, trained_on: Task) -> PlannedSweep:
        from upright.agents.training.sweep import make_grid

        kind = type(trained_on.params)
        for name in kind.named(self.held | self.swept):  # it also refuses a setting that is spelt in two ways
            if name in OF_THE_AGENT:
                raise UserError(f"'{name}' is fixed once a policy is trained. To compare its values, use [sweep].")
        task = trained_on.judged.configured(self.held)
        grid = make_grid(task, self.swept, trained_on)
        _check_same_spaces(grid, trained_on)
        held = {name: to_jsonable_python(getattr(task.params, name)) for name in kind.named(self.held)}
        return PlannedSweep(tuple(map(SweptSetting.of, grid.axes)), held, self.episodes)


def _check_same_spaces(grid: "Grid", trained_on: Task) -> None:
    """Refuse a value that changes the number of observations or actions, before any time is spent on training."""

    def sizes(task: Task) -> tuple[int, int]:
        return task.observation_space.size, task.action_space.size

    for point in grid.points:
        if sizes(point.task) != sizes(trained_on):
            raise UserError(f"With {_in_words(point.settings)}, the observations or actions are not those of training.")


def plan_sweeps(tables: Iterable[Mapping[str, Any]], config: Mapping[str, Any]) -> tuple[PlannedSweep, ...]:
    """The sweeps of the row whose runs have this config."""
    parsed = [Table.parse(table) for table in tables]
    if not parsed:
        return ()
    task = stored_task(config["task"], config["task_settings"])
    try:
        return tuple(table.planned_for(task) for table in parsed)
    except UserError as error:
        raise UserError(f"In the study's [evaluate] table, on {task.name}: {error}") from error

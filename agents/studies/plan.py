"""A study's plan: tasks x algorithms x settings x runs, as a small TOML file. docs/studies.md describes it."""

import itertools
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from upright.agents.support.disk import ASSETS, MB, check_format, exists, read_toml, reading
from upright.sim.catalogue import OWN_ENDINGS, TASK_FILE_SUFFIXES, find_task
from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.settings import Settings, setting
from upright.sim.external.imports import NeedsImport, is_file, split

from .sweeps import PlannedSweep, Table, plan_sweeps

FORMAT = 1
STUDIES = ASSETS / "studies"
MAX_ARMS = 200
MAX_RUNS = 20_000
MAX_EPISODES = 50_000_000
MAX_SWEPT_SCORES = 100_000


@dataclass(frozen=True)
class Arm:
    """One row of a study. `config` holds every resolved value of its runs but their seeds."""

    task: str
    algorithm: str
    variant: str
    config: dict[str, Any]
    sweeps: tuple[PlannedSweep, ...] = ()  # one for each of the plan's [evaluate] tables

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        sweeps = tuple(map(PlannedSweep.from_stored, stored.get("sweeps", ())))
        return cls(stored["task"], stored["algorithm"], stored["variant"], stored["config"], sweeps)

    @property
    def label(self) -> str:
        return f"{self.algorithm}: {self.variant}" if self.variant else self.algorithm


def _spell(key: str, value: Any) -> str:
    if find_name(key, ["data"]) and isinstance(value, str):
        return Path(value).name or "none"
    if isinstance(value, list):
        return "x".join(map(str, value)) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _file_in(task: str) -> str:
    """The grid's, rig's or Python file that a task's name begins with, or nothing."""
    if task.lower().endswith(TASK_FILE_SUFFIXES):
        return task
    module = split(task)[0]
    return module if is_file(module) else ""


def _found_beside(task: str, folder: Path) -> str:
    """The task, with its file's whole path if that file is found from `folder`. Otherwise it stays as typed."""
    file = _file_in(task.strip())
    if not file or folder.absolute() == Path.cwd() or not exists(folder / file):
        return task
    return os.path.normpath(folder.absolute() / file) + task.strip().removeprefix(file)


def _data_beside(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A table of settings, with the whole path of each data set that is found from `folder`."""

    def found(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _data_beside(value, folder)
        if isinstance(value, list):
            return [found(key, one) for one in value]
        is_file_here = find_name(key, ["data"]) and isinstance(value, str) and value and exists(folder / value)
        return os.path.normpath(folder.absolute() / value) if is_file_here else value

    return {key: found(key, value) for key, value in table.items()}


def _with_paths(monitors: Mapping[str, Any], place: Callable[[str], str], nested: bool = False) -> dict[str, Any]:
    """A `[monitors]` table with a list of paths under each name, each path passed through `place`."""
    found: dict[str, Any] = {}
    for name, value in monitors.items():
        paths = [value] if isinstance(value, str) else value
        if isinstance(value, dict) and not nested:
            found[name] = _with_paths(value, place, nested=True)
        elif paths and isinstance(paths, list) and all(isinstance(path, str) for path in paths):
            found[name] = [place(path) for path in paths]
        else:
            raise ValueError(f"'{name}' needs a path, or a list with a path for each run")
    return found


class Plan(Settings):
    """What a study file holds."""

    format: int = FORMAT
    title: str = Field("Study", max_length=200)
    question: str = Field("", max_length=2000)
    predict: str = Field("", max_length=500)  # asks which row the curve will favour, before any is shown
    look_for: str = Field("", max_length=2000)
    curve: Literal["return", "greedy", "overestimate", "length"] = "return"  # what to show first
    tasks: list[str] = Field(min_length=1)
    algorithms: list[str] = Field(min_length=1)
    preset: Literal["tuned", "textbook"] = "tuned"
    runs: int = setting(10, "", 1, MAX_RUNS)
    seed: int = setting(0, "", 0, 2**32 - 1)
    episodes: int = setting(0, "", 0, MAX_EPISODES)
    steps: int = setting(0, "", 0, 10**12)
    until_solved: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)  # a table inside it is for the algorithm of that name
    sweep: dict[str, list[Any]] = Field(default_factory=dict)
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    evaluate: list[dict[str, Any]] = Field(default_factory=list, max_length=20)
    monitors: dict[str, Any] = Field(default_factory=dict)  # a table inside it is for the task of that name

    @field_validator("tasks", "algorithms", "evaluate", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | dict) else value

    @field_validator("monitors")
    @classmethod
    def _lists_of_paths(cls, table: dict[str, Any]) -> dict[str, Any]:
        return _with_paths(table, str)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a study file. A task's file is looked for beside it first, and then in the current folder."""
        values = read_toml(path, "study")
        with reading(path, "study", MB):
            check_format(values.get("format", FORMAT), FORMAT)
            if not any(find_name(key, ["title"]) for key in values):
                values["title"] = path.stem
            plan = cls.parse(values)
            tasks = [_found_beside(task, path.parent) for task in plan.tasks]
            monitors = _with_paths(plan.monitors, lambda typed: str(path.parent / Path(typed).expanduser()))
            tables = {key: _data_beside(getattr(plan, key), path.parent) for key in ("settings", "sweep", "variants")}
            return plan.replace(tasks=tasks, monitors=monitors, **tables)

    def monitors_by_task(self) -> list[tuple[str, str, list[str]]]:
        """The task, the name and the paths of each entry of `[monitors]`."""
        tasks = [find_task(task).name for task in self.tasks]
        found = []
        for key, value in self.monitors.items():
            if isinstance(value, dict):
                task = find_name(key, tasks) or match_name(find_task(key).name, tasks, "task of this study")
                found += [(task, name, paths) for name, paths in value.items()]
            elif len(tasks) > 1:
                raise UserError(f"The study has several tasks, so put '{key}' under one, as in [monitors.{tasks[0]}].")
            else:
                found.append((tasks[0], key, value))
        return found

    @property
    def short_tasks(self) -> list[str]:
        """The tasks without their files' folders, which depend on where the study was started."""
        files = map(_file_in, self.tasks)
        return [Path(file).name + task.removeprefix(file) for task, file in zip(self.tasks, files, strict=True)]

    def with_episodes(self, episodes: Any) -> Self:
        """The same study with this budget for every run, in place of any that its settings give."""

        def is_budget(key: str) -> bool:
            return find_name(key.removeprefix("run."), ["steps", "episodes"]) is not None

        def unbudgeted(table: dict[str, Any]) -> dict[str, Any]:
            return {k: unbudgeted(v) if isinstance(v, dict) else v for k, v in table.items() if not is_budget(k)}

        if any(map(is_budget, self.sweep)) or any(unbudgeted(values) != values for values in self.variants.values()):
            raise UserError("This study compares budgets, so it cannot be given a single one.")
        return self.replace(episodes=episodes, steps=0, settings=unbudgeted(self.settings))

    @classmethod
    def repeating(cls, pair: Mapping[str, Mapping[str, Any]], runs: int) -> Self:
        """A study that repeats two runs of one task on fresh seeds.

        `pair` has each run's stored config under its name. They must have the same budget.
        """
        configs, tables = list(pair.values()), {}
        for name, config in pair.items():
            tables[name] = {key: config[key] for key in ("eval_every", "engine", "device", "network")}
            tables[name] |= {"run.data": config["data"]} if "data" in config else {}
            tables[name] |= {f"task.{key}": value for key, value in config["task_settings"].items()}
            tables[name] |= {f"algorithm.{key}": value for key, value in config["settings"].items()}
            if changes := config.get("changes"):  # another seed reaches the step at another tick
                tables[name]["changes"] = [{key: one[key] for key in ("step", "name", "value")} for one in changes]
        algorithms = list(dict.fromkeys(config["algorithm"] for config in configs))
        arms = (
            {"variants": tables}
            if len(algorithms) == 1
            else {"settings": dict(zip(algorithms, tables.values(), strict=True))}
        )
        head = {"title": " against ".join(pair)[:200], "tasks": configs[0]["task"], "algorithms": algorithms}
        shared = {key: configs[0][key] for key in ("preset", "steps", "episodes", "until_solved")}
        return cls.parse(head | shared | arms | {"runs": runs})

    def run_seed(self, run: int) -> int:
        """The seed of run n. It is the same in every arm, and depends only on the study's seed and n."""
        return int(np.random.SeedSequence([self.seed, run]).generate_state(1)[0])

    def arms(self) -> list[Arm]:
        """Resolve and check every combination. Nothing runs until all of them are valid."""
        from upright.agents.algorithms.catalogue import ALGORITHMS
        from upright.agents.training.config import resolve

        self.check_size()
        shared = {key: value for key, value in self.settings.items() if not isinstance(value, dict)}
        own = {match_name(k, ALGORITHMS, "algorithm"): v for k, v in self.settings.items() if isinstance(v, dict)}
        budget = {"episodes": self.episodes, "steps": self.steps} if self.episodes or self.steps else {}
        arms: dict[tuple[str, str, str], Arm] = {}
        for task, algorithm, (variant, values) in itertools.product(self.tasks, self.algorithms, self._variants()):
            algorithm = match_name(algorithm, ALGORITHMS, "algorithm")
            layers = [budget | {"until_solved": self.until_solved}, shared, own.get(algorithm, {}), *values]
            if any(find_name(key.removeprefix("run."), ["seed"]) for layer in layers for key in layer):
                raise UserError("A study gives each run its own seed. Put `seed` at the top of the file.")
            try:
                chosen = find_task(task)
                resolved = resolve(chosen, algorithm, *layers, preset=self.preset)
                resolved.load_data()  # to check it
                config = resolved.to_dict()
            except NeedsImport:
                raise
            except UserError as error:
                raise UserError(f"In the study, {algorithm} on {task}: {error}") from error
            if (chosen.name, algorithm, variant) in arms:
                hint = " Their files need different names." if chosen.name.endswith(OWN_ENDINGS) else ""
                raise UserError(f"The study lists {algorithm} {variant}".strip() + f" on {chosen.name} twice.{hint}")
            sweeps = plan_sweeps(self.evaluate, config)
            arms[chosen.name, algorithm, variant] = Arm(chosen.name, algorithm, variant, config, sweeps)
        return list(arms.values())

    def check_size(self) -> None:
        """Refuse a study that is past the limits."""
        if empty := [name for name, values in self.sweep.items() if not values]:
            raise UserError(f"The sweep of '{empty[0]}' has no values.")
        arms = (
            len(self.tasks)
            * len(self.algorithms)
            * (len(self.variants) or 1)
            * math.prod(map(len, self.sweep.values()))
        )
        runs = arms * self.runs
        tables = [Table.parse(table) for table in self.evaluate]
        limits = [
            (arms, MAX_ARMS, "combinations"),
            (runs, MAX_RUNS, "runs"),
            (runs * self.episodes, MAX_EPISODES, "episodes"),
            (runs * sum(table.size for table in tables), MAX_SWEPT_SCORES, "scores to evaluate"),
            (runs * sum(table.size * table.episodes for table in tables), MAX_EPISODES, "episodes to evaluate"),
        ]
        for size, limit, what in limits:
            if size > limit:
                raise UserError(f"The study has {size:,} {what}; the limit is {limit:,}.")

    def _variants(self) -> list[tuple[str, list[dict[str, Any]]]]:
        """Each combination of a variant and the swept values: its label, and its layers of settings."""
        found = []
        for (name, values), *picks in itertools.product((self.variants or {"": {}}).items(), *self.sweep.values()):
            swept = dict(zip(self.sweep, picks, strict=True))
            words = [name, *(f"{key}={_spell(key, value)}" for key, value in swept.items())]
            found.append((", ".join(filter(None, words)), [values, swept]))
        return found


@cache
def built_in_studies() -> dict[str, Plan]:
    """The built-in studies by name: the two papers first, and then the lessons."""
    paths = sorted(STUDIES.glob("*.toml"), key=lambda path: (path.stem.startswith("lesson"), path.stem))
    return {path.stem: Plan.read(path) for path in paths}


def find_plan(typed: str) -> Plan:
    """A built-in study by name, or a file."""
    if os.path.isfile(typed) or Path(typed).suffix or Path(typed).name != typed:  # noqa: PTH113 - it never raises
        return Plan.read(Path(typed))
    return built_in_studies()[match_name(typed, built_in_studies(), "study")]

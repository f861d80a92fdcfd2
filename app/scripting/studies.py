"""Studies for scripts and notebooks."""

import os
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from upright.agents.algorithms.by_class import algorithm_name
from upright.agents.studies.plan import Plan, find_plan
from upright.agents.studies.statistics import Statistic
from upright.agents.studies.study import Incomplete, Study
from upright.agents.studies.study_run import StudyRun, runs_of
from upright.agents.support.disk import claim, file_name, home
from upright.agents.support.frames import named_frame
from upright.agents.support.progress import script_progress
from upright.app.report import readings, tables, words
from upright.app.report.report import PAGE, write_report
from upright.app.report.rows import rows_of
from upright.app.report.score_grids import score_grids
from upright.app.report.sweep_figures import sweep_figure
from upright.sim.catalogue import find_task
from upright.sim.core.errors import UserError, find_name, match_name, notify
from upright.sim.external.source import EnvSource, has_lasting_name


class StudyRecord:
    """A study's runs, tables and figures."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.folder = study.folder
        self.results = study.results()

    @cached_property
    def runs(self) -> list[StudyRun]:
        """The finished runs, row by row."""
        return runs_of(self._study)

    def write_report(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the page, the tables and the figures, into its own folder or into `out`. Returns the page."""
        return write_report(self.results, self.folder if out is None else Path(out), self._study)

    @property
    def report(self) -> Path:
        """The page that `upright.study` wrote."""
        return self.folder / PAGE

    def to_pandas(self, table: str = "summary") -> Any:
        """One of the report's CSV tables as a data frame, such as "summary", "runs" or "robustness"."""
        small = tables.summary, tables.runs, tables.timing, tables.comparisons, tables.curves, tables.robustness
        makers = {make.__name__: partial(make, self.results) for make in small}
        makers |= {make.__name__: partial(make, self._study) for make in (tables.episodes, readings.readings)}
        return named_frame(table, makers)

    def plot_robustness(self, *settings: str, task: str | None = None, statistic: Statistic = "iqm") -> Figure:
        """The figure of the `[evaluate]` table that sweeps these settings. By default, the first task's first."""
        results = self.results
        rows = rows_of(results.on(results.tasks[0] if task is None else match_name(task, results.tasks, "task")))
        swept = [[axis.name for axis in sweep.axes] for sweep in rows[0].results.arm.sweeps]
        if not swept:
            raise UserError("The study has no [evaluate] table. Add one and run it again: it will not train again.")
        for number, names in enumerate(swept):
            if not settings or {find_name(setting, names) for setting in settings} == set(names):
                grids = score_grids(rows, number, words.statistic_named(statistic))
                return sweep_figure(grids, rows[0].results.arm.task)
        choices = "; ".join(" and ".join(names) for names in swept)
        raise UserError(f"No [evaluate] table sweeps {' and '.join(settings)}. The tables sweep: {choices}.")

    def __repr__(self) -> str:
        results = self.results
        return f"<Study '{results.plan.title}' in {self.folder}: {results.finished} of {results.total} runs>"


def _plain(value: Any) -> Any:
    """A keyword's value as a study file would hold it."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _task_name(task: Any) -> str:
    """A task as a plan names it. An environment that the script names itself may be imported."""
    found = find_task(task, may_import=True)
    if isinstance(task, str):
        return task
    if not (isinstance(found, EnvSource) and has_lasting_name(found)):
        raise UserError("A study's task is a name, or an environment's class or function that is defined at top level.")
    return found.name


def _plan_values(keywords: Mapping[str, Any]) -> dict[str, Any]:
    values = Plan.named(_plain(keywords))
    for key, name_of in (("tasks", _task_name), ("algorithms", algorithm_name)):
        if key in values:
            values[key] = [name_of(one) for one in (values[key] if isinstance(values[key], list) else [values[key]])]
    return values


def study(
    file: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    **keys: Any,
) -> StudyRecord:
    """Run a study, or carry on with the one in `out`, and write its report.

    `file` is a TOML file or a built-in study's name. Other keywords are the keys of such a file, and override it or
    take its place. `algorithms` and `tasks` may also hold classes.
    """
    if workers is not None and workers < 1:
        raise UserError(f"A study needs at least one worker, not {workers}.")
    values = _plan_values(keys)
    if file is None:
        plan = Plan.parse(values)
        runs = episodes = None
    else:
        runs, episodes = values.pop("runs", None), values.pop("episodes", None)
        plan = find_plan(os.fspath(file)).replace(**({"episodes": 0} if "steps" in values else {}) | values)
    if out is None:
        plan.arms()  # a bad plan must leave no folder
        out = claim(home("studies", file_name(plan.title).replace(".", "-") or "Study"), folder=True)
    work = Study.as_asked(Path(out), plan, runs, episodes)
    for problem in work.unreadable:
        notify(f"{problem} It will be run again.")
    try:
        with script_progress(plan.title, progress) as show:

            def report(done: int, total: int) -> None:
                show(done / total, f"{done} of {total} runs")

            work.run(workers, scheduler, report)
            report(work.results().finished, work.results().total)
    except Incomplete:
        if work.results().finished:
            StudyRecord(work).write_report()
        raise
    record = StudyRecord(work)
    record.write_report()
    return record


def load_study(folder: str | os.PathLike[str]) -> StudyRecord:
    """The study in a folder, as far as it has got. Nothing is run."""
    return StudyRecord(Study.open(Path(folder)))

"""Learning curves of runs, studies and Stable-Baselines3's logs, and the scores of sweeps, in one figure."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from upright.agents.algorithms.readings import READINGS
from upright.agents.files.run_status import STATUS
from upright.agents.studies.monitor import read_monitor
from upright.agents.studies.plan import Arm
from upright.agents.studies.results import AXES, CURVES, ArmResults, RunSummary
from upright.agents.studies.statistics import Statistic
from upright.agents.studies.study import MANIFEST
from upright.agents.support.disk import exists, matching
from upright.agents.training.history import episode_columns
from upright.agents.training.record import RunRecord
from upright.agents.training.stored_run import load_run
from upright.agents.training.sweep import Sweep
from upright.app.palette import SERIES_COLOURS, algorithm_colour
from upright.app.report.figures import rows_figure, series_figure
from upright.app.report.looks import Look, distinct_looks
from upright.app.report.readings import median_lines, reading_keys
from upright.app.report.rows import Row, differences, rows_of, with_monitors
from upright.app.report.scales import reading_scale
from upright.app.report.score_grids import grid_of_sweep
from upright.app.report.sweep_figures import sweep_figure
from upright.app.report.words import arm_title, statistic_named
from upright.sim.core.errors import UserError, find_name, match_name

from .studies import StudyRecord, load_study

_NO_TASK = ""  # a monitor file does not say which task it is of
_MOST_DIFFERENCES = 3  # in a line's name


class _Line(NamedTuple):
    """The runs that are averaged into one curve."""

    results: ArmResults
    title: str
    is_named: bool  # by the user, or by its study


def summary_of(run: RunRecord, number: int = 0) -> RunSummary:
    """A run's curves, as a study keeps those of its own runs."""
    return RunSummary.of_logs(number, run.history.state() | {"episodes": episode_columns(run.episodes)})


def _opened(thing: Any) -> list[Any]:
    """The runs, studies and monitor files that one argument stands for."""
    if isinstance(thing, RunRecord | StudyRecord):
        return [thing]
    if isinstance(thing, list | tuple):
        return [one for item in thing for one in _opened(item)]
    if not isinstance(thing, str | os.PathLike):
        raise UserError(f"Runs, studies, monitor files and sweeps can be plotted; not {repr(thing)[:60]}.")
    return [_opened_path(path) for path in matching([os.fspath(thing)])]


def _opened_path(path: Path) -> RunRecord | StudyRecord | Path:
    """A folder's run or study. Any other path is taken to be a monitor file."""
    if exists(path / STATUS):
        return load_run(path)
    return load_study(path) if exists(path / MANIFEST) else path


def _study_lines(study: StudyRecord, name: str) -> Iterator[_Line]:
    for task in study.results.tasks:
        for row in with_monitors(rows_of(study.results.on(task)), study.results, task):
            title = row.title.removeprefix(f"{row.look.number}. ")
            yield _Line(row.results, f"{name}: {title}" if name else title, True)


def _lines(thing: Any, name: str) -> Iterator[_Line]:
    found = _opened(thing)
    if not found:
        raise UserError("An empty list has no curve.")
    for study in (one for one in found if isinstance(one, StudyRecord)):
        yield from _study_lines(study, name)
    groups: dict[tuple[str, str, str], list[RunRecord]] = {}
    for run in (one for one in found if isinstance(one, RunRecord)):
        groups.setdefault((run.task_name, run.algorithm, getattr(run, "variant", "")), []).append(run)
    for key, runs in groups.items():
        summaries = tuple(summary_of(run, number) for number, run in enumerate(runs))
        results = ArmResults(Arm(*key, runs[0].config_values), summaries)
        title = f"{name}: {arm_title(results)}" if name and len(groups) > 1 else name
        yield _Line(results, title or arm_title(results), bool(name))
    if paths := [one for one in found if isinstance(one, Path)]:
        summaries = tuple(RunSummary.of_monitor(number, read_monitor(path)) for number, path in enumerate(paths))
        title = name or Path(thing if isinstance(thing, str | os.PathLike) else paths[0]).as_posix()
        yield _Line(ArmResults(Arm(_NO_TASK, title, "", {}), summaries), title, True)


def _distinct_titles(lines: Sequence[_Line]) -> list[str]:
    """The titles of one panel's lines. Runs that would share one also name the settings in which they differ."""
    titles = [line.title for line in lines]
    for shared in {title for title in titles if titles.count(title) > 1}:
        places = [place for place, line in enumerate(lines) if line.title == shared and not line.is_named]
        rows = [Row(lines[place].results, shared, Look("")) for place in places]
        for place, row, different in zip(places, rows, differences(rows), strict=True):
            seed = f"seed {row.results.arm.config['seed']}"
            titles[place] = f"{shared}: {', '.join(different.shared[:_MOST_DIFFERENCES]) or seed}"
    seen = Counter[str]()
    for place, title in enumerate(titles):
        seen[title] += 1
        titles[place] = title if seen[title] == 1 else f"{title} ({seen[title]})"
    return titles


def _rows_by_task(lines: Sequence[_Line]) -> dict[str, list[Row]]:
    """Each task's rows. A title has the same look in every panel."""
    tasks = list(dict.fromkeys(line.results.arm.task for line in lines if line.results.arm.task)) or [_NO_TASK]
    if len(tasks) > 1 and any(line.results.arm.task == _NO_TASK for line in lines):
        raise UserError("A monitor file can be drawn beside the runs of one task, and these are of several.")
    panels = {task: [line for line in lines if line.results.arm.task in (task, _NO_TASK)] for task in tasks}
    titled = {task: list(zip(_distinct_titles(some), some, strict=True)) for task, some in panels.items()}
    colours = {title: algorithm_colour(line.results.arm.algorithm) for some in titled.values() for title, line in some}
    looks = dict(zip(colours, distinct_looks(list(colours.values())), strict=True))
    return {
        task: [Row(line.results, looks[title].numbered(title), looks[title]) for title, line in some]
        for task, some in titled.items()
    }


def _sweeps_figure(named: Sequence[tuple[str, Sweep]]) -> Figure:
    if len({repr([(axis.name, axis.values) for axis in sweep.axes]) for _, sweep in named}) > 1:
        raise UserError("Sweeps can share a figure only if they have the same settings and values.")
    looks = distinct_looks([SERIES_COLOURS[0]] * len(named))
    grids = [
        grid_of_sweep(sweep, look.numbered(name or (f"Sweep {number}" if len(named) > 1 else "")), look)
        for number, ((name, sweep), look) in enumerate(zip(named, looks, strict=True), 1)
    ]
    return sweep_figure(grids, named[0][1].grid.points[0].task.name)


def _reading_figure(rows: Sequence[Row], key: str, axis: str) -> Figure:
    label = READINGS[key].label if key in READINGS else key
    if any(len(row.results.runs) > 1 for row in rows):
        label += "\nmedian, and the range of the runs"
    lines = median_lines(rows, key, axis)
    figure = series_figure(lines, axis, label, [])
    scale = reading_scale(lines, suits_log=key in READINGS and READINGS[key].log)
    if scale.kind != "linear":
        figure.axes[0].set_yscale(scale.kind, **({"linthresh": scale.unit} if scale.kind == "symlog" else {}))
        figure.axes[0].autoscale(axis="y")
    return figure


def plot(*things: Any, curve: str = "return", over: str = "steps", statistic: Statistic = "iqm") -> Figure:
    """A Matplotlib figure at print size, of runs, studies and Stable-Baselines3's monitor files, or else of sweeps.

    Each is an object or a path. The runs in a list are averaged, and a dictionary names its lines. `curve` is "return",
    "greedy", "length", "overestimate" or a reading such as "loss". `over` is "steps", "episodes" or "seconds".
    """
    named = [pair for thing in things for pair in (thing.items() if isinstance(thing, Mapping) else [("", thing)])]
    if not named:
        raise UserError("Give some runs, studies, monitor files or sweeps to plot.")
    if all(isinstance(thing, Sweep) for _, thing in named):
        return _sweeps_figure([(str(name), thing) for name, thing in named])
    if any(isinstance(thing, Sweep) for _, thing in named):
        raise UserError("A sweep cannot share a figure with learning curves.")

    axis = match_name(over, AXES, "axis")
    panels = _rows_by_task([line for name, thing in named for line in _lines(thing, str(name))])
    rows = [row for some in panels.values() for row in some]
    if (name := find_name(curve, CURVES)) is not None:
        if not any(row.results.sampled(name, axis) for row in rows):
            raise UserError(f"None of these has recorded its {CURVES[name]} over {axis}.")
        return rows_figure(panels, name, axis, statistic_named(statistic))
    key = match_name(curve, [*CURVES, *reading_keys(rows)], "curve")
    if len(panels) > 1:
        raise UserError("A reading is drawn for one task at a time, and these runs are of several.")
    return _reading_figure(rows, key, axis)

"""Write a study's tables, figures and page."""

import base64
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from upright.agents.studies.results import AXES, CURVES, StudyResults
from upright.agents.studies.statistics import Statistic
from upright.agents.studies.study import Study
from upright.agents.support.disk import ASSETS, write_atomically
from upright.app.palette import LIGHT

from . import readings, rows, tables, words
from .figures import as_bytes, curve_figure, runs_figure, spike_figure
from .score_grids import score_grids, sweep_caption, sweep_cells
from .sweep_figures import sweep_figure

PAGE = "report.html"


def rendered(template: str, **values: Any) -> str:
    """A page made from a template in the assets. Users' text in it stays text."""
    loader = jinja2.FileSystemLoader(ASSETS)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return pages.get_template(template).render(palette=LIGHT, **values)


def saved_figure(figure: Figure, folder: Path, name: str) -> str:
    """Save a figure as PDF, SVG and PNG. Returns the PNG in base 64, for the page."""
    for kind in ("pdf", "svg"):
        write_atomically(folder / "figures" / f"{name}.{kind}", as_bytes(figure, kind))
    write_atomically(folder / "figures" / f"{name}.png", png := as_bytes(figure, "png"))
    return base64.b64encode(png).decode()


def _views(results: StudyResults) -> list[tuple[str, str, Statistic]]:
    """The curve, the axis and the statistic of each figure. Some may come twice."""
    first = results.first_curve
    if results.lacks_episodes:
        return [(first, "steps", "iqm"), (first, "seconds", "iqm"), ("greedy", "steps", "iqm")]
    views: list[tuple[str, str, Statistic]] = [(first, axis, "iqm") for axis in AXES]
    views.append((first, "episodes", "mean"))
    views += [("return", "episodes", "iqm"), ("greedy", "episodes", "iqm"), ("greedy", "steps", "iqm")]
    if results.monitors:
        views.append(("return", "steps", "iqm"))
    return views


def _curve_figures(results: StudyResults) -> Iterator[tuple[str, str, Figure]]:
    """Each figure's file name, its caption and itself."""
    for name, axis, statistic in dict.fromkeys(_views(results)):
        caption = f"{CURVES[name].capitalize()} over {axis}{', as a plain mean' if statistic == 'mean' else ''}"
        yield f"{name}-by-{axis}-{statistic}", caption, curve_figure(results, name, axis, statistic)
    spiky = {
        one.arm.task: one
        for one in results.arms
        if one.arm.algorithm == "cem" and any(summary.mixed is not None for summary in one.runs)
    }
    if spiky:
        yield "cem-spikes", "Why CEM's curve has spikes", spike_figure(list(spiky.values()))


def _sweeps(results: StudyResults, folder: Path, task: str) -> Iterator[tuple[str, str, list[list[str]]]]:
    """Save the figure of each `[evaluate]` table on a task. Yields its caption, its picture and its table."""
    for number in range(len(results.plan.evaluate)):
        grids = score_grids(rows.rows_of(results.on(task)), number, "iqm")
        name = f"robustness-{number + 1}-of-task-{results.tasks.index(task) + 1}"
        yield sweep_caption(grids[0]), saved_figure(sweep_figure(grids, task), folder, name), list(sweep_cells(grids))


def write_report(results: StudyResults, folder: Path, study: Study | None = None) -> Path:
    """Write the report into a folder, and return its page. The episodes and the readings need the `study`."""
    if study is not None:
        write_atomically(folder / "episodes.csv", tables.as_csv(tables.episodes(study)))
        write_atomically(folder / "readings.csv", tables.as_csv(readings.readings(study)))
    if results.plan.evaluate:
        write_atomically(folder / "robustness.csv", tables.as_csv(tables.robustness(results)))
    for table in (tables.summary, tables.runs, tables.timing, tables.comparisons, tables.curves):
        write_atomically(folder / f"{table.__name__}.csv", tables.as_csv(table(results)))

    columns = words.columns(results)
    run_pictures = {
        task: saved_figure(runs_figure(results.on(task), columns), folder, f"runs-of-task-{number}")
        for number, task in enumerate(results.tasks, 1)
    }
    pictures = [
        (name, caption, saved_figure(figure, folder, name)) for name, caption, figure in _curve_figures(results)
    ]
    page = rendered(
        "report.html",
        results=results,
        columns=columns,
        run_pictures=run_pictures,
        pictures=pictures,
        sweeps={task: list(_sweeps(results, folder, task)) for task in results.tasks},
        rows_of=rows.rows_of,
        differences=rows.differences,
        words=words,
        pairs=itertools.combinations,
    )
    write_atomically(folder / PAGE, page)
    return folder / PAGE

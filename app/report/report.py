"""Write a study's tables, figures and page."""

import base64
import itertools
from pathlib import Path

import jinja2

from upright.agents.studies.results import AXES, CURVES, MEASURES, StudyResults
from upright.agents.studies.study import Study
from upright.agents.support.disk import ASSETS, write_atomically
from upright.app.palette import LIGHT

from . import tables, words
from .figures import as_bytes, curve_figure, spike_figure


def write_report(results: StudyResults, folder: Path, study: Study | None = None) -> Path:
    """Everything but `episodes.csv` needs only the run summaries; that one needs the `study`. Returns the page."""
    if study is not None:
        write_atomically(folder / "episodes.csv", tables.as_csv(tables.episodes(study)))
    for table in (tables.summary, tables.runs, tables.timing, tables.comparisons, tables.curves):
        write_atomically(folder / f"{table.__name__}.csv", tables.as_csv(table(results)))

    first = results.plan.curve
    views = [(first, axis, "iqm") for axis in AXES] + [(first, "episodes", "mean")]
    views += [(name, "episodes", "iqm") for name in ("return", "greedy") if name != first]
    figures = {
        f"{name}-by-{axis}-{statistic}": (
            f"{CURVES[name].capitalize()} over {axis}",
            curve_figure(results, name, axis, "iqm" if statistic == "iqm" else "mean"),
        )
        for name, axis, statistic in views
    }
    spiky = {
        one.arm.task: one
        for one in results.arms
        if one.arm.algorithm == "cem" and any(d.mixed is not None for d in one.runs)
    }
    if spiky:
        figures["cem-spikes"] = "Why CEM's curve has spikes", spike_figure(list(spiky.values()))
    pictures = []
    for name, (caption, figure) in figures.items():
        write_atomically(folder / "figures" / f"{name}.svg", as_bytes(figure, "svg"))
        write_atomically(folder / "figures" / f"{name}.png", png := as_bytes(figure, "png"))
        pictures.append((name, caption, base64.b64encode(png).decode()))

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = pages.get_template("report.html").render(
        results=results, pictures=pictures, words=words, palette=LIGHT, measures=MEASURES, pairs=itertools.combinations
    )
    write_atomically(folder / "report.html", page)
    return folder / "report.html"

"""Figures for print, drawn by Matplotlib with no display."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from upright.agents.studies.results import CURVES, ArmResults, StudyResults
from upright.agents.studies.statistics import Statistic
from upright.app.palette import LIGHT, algorithm_colour

from .fonts import drawable, families_for
from .legend import add_legend, inches, wrapped
from .looks import DASHES
from .rows import Row, curve_lines, rows_of, with_monitors
from .series import Series, axis_limits, band_opacity, number_places, scatter_offsets
from .words import STATISTIC_NAMES, Column, arm_title, band_name, task_title

# Users' names stay text: a dollar sign never starts a formula.
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
_STYLE["pdf.fonttype"] = 42  # TrueType. Many journals refuse Matplotlib's usual Type 3 fonts
PRINT_WIDTH = 6.5  # inches: the text of a Letter page, and about that of an A4 one
PRINT_DPI = 300
SCREEN_DPI = 100
TITLE_SIZE = 10
SMALL_SIZE = 8
_MOST_PIXELS = 12_000  # in the height of a picture
_NAME_INCHES = 2.0  # the most that a row's name takes beside its runs
_COLUMN_INCHES = 1.3  # the least width of a panel of runs


class PrintFigure(Figure):
    """A figure as wide as a page's text. It is saved at print quality, and a notebook shows it without pyplot."""

    @classmethod
    def of_height(cls, inches: float) -> Self:
        return cls(figsize=(PRINT_WIDTH, inches), layout="constrained")

    def savefig(self, fname: Any, **options: Any) -> None:
        options.setdefault("dpi", PRINT_DPI)
        with matplotlib.rc_context(_STYLE):
            super().savefig(fname, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(data := io.BytesIO(), format="png", dpi=2 * SCREEN_DPI)
        return data.getvalue(), {"width": round(self.get_figwidth() * SCREEN_DPI)}


def style(*texts: str) -> Any:
    """The style, with installed fonts behind Matplotlib's own for any letters of `texts` that it lacks."""
    return _STYLE | {"font.family": families_for("".join(texts))}


def new_panels(tasks: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """A figure at print size, with a panel for each task."""
    columns = 2 if len(tasks) == 4 else min(3, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    titles = [wrapped(drawable(task_title(task), "Task"), PRINT_WIDTH / columns - 0.6, TITLE_SIZE) for task in tasks]
    panel_height = (2.9 if columns == 1 else 2.4) + 0.2 * max(title.count("\n") for title in titles)
    figure = PrintFigure.of_height(panel_height * rows + 0.3)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(tasks))]
    for title, panel in zip(titles, panels, strict=True):
        panel.set_title(title, fontsize=TITLE_SIZE)
        panel.set_xlabel(x_label)
        panel.grid(color=LIGHT.grid, linewidth=0.6)
        if x_label == "steps":
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panels[0].set_ylabel(drawable(y_label, "value"))
    return figure, panels


def draw_lines(panel: Axes, series: Sequence[Series]) -> list[Line2D]:
    """Draw lines with their bands and numbers, and fit the panel's heights to them."""
    lines = []
    edges = []
    for one in series:
        if one.low is not None and one.high is not None:
            panel.fill_between(one.x, one.low, one.high, color=one.colour, alpha=band_opacity(series), linewidth=0)
            edges += [one.low, one.high]
        lines += panel.plot(
            one.x,
            one.y,
            color=one.colour,
            linewidth=one.width * 0.9,
            dashes=DASHES[one.style],
            marker="o" if one.dots else "",
            markersize=4,
            alpha=0.45 if one.name == "episodes" else 1.0,
        )
    box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none"}
    for one, x, y in number_places(series):
        panel.annotate(one.number, (x, y), color=one.colour, fontsize=SMALL_SIZE, ha="center", va="center", bbox=box)
    low, high = axis_limits([one.y for one in series], edges)
    panel.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
    return lines


def _drawable_rows(rows: Sequence[Row]) -> list[Row]:
    return [row._replace(title=drawable(row.title, f"Row {number} of the table")) for number, row in enumerate(rows, 1)]


def curve_figure(results: StudyResults, name: str, axis: str, statistic: Statistic) -> Figure:
    """Every row's curve and band, with a panel for each task."""
    rows = {task: with_monitors(rows_of(results.on(task)), results, task) for task in results.tasks}
    return rows_figure(rows, name, axis, statistic)


def rows_figure(rows: Mapping[str, Sequence[Row]], name: str, axis: str, statistic: Statistic) -> Figure:
    """The curves of each task's rows, in a panel of its own."""
    every_row = [row for some in rows.values() for row in some]
    with matplotlib.rc_context(style(*rows, *(row.title for row in every_row))):
        x_label = "CPU seconds" if axis == "seconds" else axis
        y_label = CURVES[name]
        if any(len(row.results.runs) > 1 for row in every_row):
            y_label += f"\n{STATISTIC_NAMES[statistic]}, {band_name(name, statistic)}"
        figure, panels = new_panels(list(rows), x_label, y_label)
        legend: dict[str, Line2D] = {}
        for some, panel in zip(rows.values(), panels, strict=True):
            series = curve_lines(_drawable_rows(some), name, axis, statistic)
            legend |= zip((one.name for one in series), draw_lines(panel, series), strict=True)
        add_legend(figure, list(legend.values()), list(legend))
    return figure


def runs_figure(arms: Sequence[ArmResults], columns: Sequence[Column]) -> Figure:
    """Every run of one task as a point, above its row's average and interval, with a panel for each column."""
    with matplotlib.rc_context(style(*map(arm_title, arms))):
        rows = _drawable_rows(rows_of(arms))
        names = [wrapped(row.title, _NAME_INCHES) for row in rows]
        heights = np.array([max(0.42, 0.18 * name.count("\n") + 0.26) for name in names])
        middles = heights.cumsum() - heights / 2  # in inches from the top
        down = math.ceil(len(columns) / ((PRINT_WIDTH - max(map(inches, names)) - 0.3) // _COLUMN_INCHES))
        across = math.ceil(len(columns) / down)
        figure = PrintFigure.of_height(down * (heights.sum() + 0.85))
        for place, column in enumerate(columns):
            panel = figure.add_subplot(down, across, place + 1)
            for row, middle in zip(rows, middles, strict=True):
                points = row.results.points(column.measure)
                above = middle - 0.07 + 0.06 * scatter_offsets(len(points))
                panel.plot(points, above, "o", color=row.look.colour, markersize=3.5, alpha=0.65, markeredgewidth=0)
                value, low, high = row.results.estimate(column.measure, column.statistic)
                panel.plot([low, high], [middle + 0.09] * 2, color=LIGHT.text, linewidth=1.5)
                panel.plot([value], [middle + 0.09], "D", color=LIGHT.text, markersize=4)
            panel.set_title(wrapped(column.title, _COLUMN_INCHES), fontsize=_STYLE["font.size"])
            panel.set(ylim=(heights.sum(), 0), xlabel="return")
            panel.set_yticks(*(([], []) if place % across else (middles, names)))
            panel.xaxis.set_major_locator(MaxNLocator(3))
            panel.grid(axis="x", color=LIGHT.grid, linewidth=0.6)
        samples = [
            Line2D([], [], color=LIGHT.muted, marker="o", markersize=3.5, linestyle=""),
            Line2D([], [], color=LIGHT.text, marker="D", markersize=4),
        ]
        add_legend(figure, samples, ["one run", "the row's average, and its interval"])
    return figure


def spike_figure(arms: Sequence[ArmResults]) -> Figure:
    """CEM as Xu plots it, with the episodes of the mean left among those of the candidates."""
    with matplotlib.rc_context(style(*(one.arm.task for one in arms))):
        figure, panels = new_panels([one.arm.task for one in arms], "episodes", "return, mean over runs")
        for one, panel in zip(arms, panels, strict=True):
            logs = [summary.mixed for summary in one.runs if summary.mixed is not None]
            mean = np.mean([log[: min(map(len, logs))] for log in logs], axis=0)
            settings = one.arm.config["settings"]
            numbers = np.arange(1, len(mean) + 1)
            period = settings["population"] * settings["trials"] + 1
            lines = panel.plot(numbers, mean, color=algorithm_colour("cem"), linewidth=1)
            lines += panel.plot(numbers[::period], mean[::period], "o", color=LIGHT.text, markersize=3)
        add_legend(figure, lines, ["all episodes", "episodes of the mean"])
    return figure


def series_figure(series: Sequence[Series], x_label: str, y_label: str, marks: Sequence[tuple[float, str]]) -> Figure:
    """One of the window's plots, on white."""
    with matplotlib.rc_context(style(y_label, *(one.name for one in series), *(text for _, text in marks))):
        figure, (panel,) = new_panels([""], x_label, y_label)
        legend: dict[str, Line2D] = {}  # the seeds of a mission share one name
        for number, (one, line) in enumerate(zip(series, draw_lines(panel, series), strict=True), 1):
            legend.setdefault(drawable(one.name, f"Line {number}"), line)
        for x, text in marks:
            panel.axvline(x, color=LIGHT.warn, linewidth=0.8)
            words = f" {drawable(text, 'change')}"
            panel.text(x, 0.02, words, color=LIGHT.warn, transform=panel.get_xaxis_transform(), fontsize=SMALL_SIZE)
        add_legend(figure, list(legend.values()), list(legend))
    return figure


def as_bytes(figure: Figure, kind: str, dpi: float = PRINT_DPI) -> bytes:
    """A figure as a file of this kind: png, svg or pdf."""
    with matplotlib.rc_context(_STYLE):
        figure.savefig(data := io.BytesIO(), format=kind, dpi=min(dpi, _MOST_PIXELS / figure.get_figheight()))
    figure.set_layout_engine("none")  # the layout is now worked out, and serves for every other kind
    return data.getvalue()

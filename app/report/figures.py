"""Figures for print, drawn by Matplotlib with no display."""

import io
import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from upright.agents.studies.results import CURVES, ArmResults, StudyResults
from upright.agents.studies.statistics import Statistic
from upright.app.palette import LIGHT, algorithm_colour
from upright.sim.core.arrays import Array

from .fonts import drawable, families_for
from .series import Series, axis_limits
from .words import STATISTIC_NAMES, arm_colours, arm_title, task_title

# Users' names stay text: a dollar sign never starts a formula.
_STYLE: Any = {"text.parse_math": False, "font.size": 10, "axes.spines.top": False, "axes.spines.right": False}


def _style(*texts: str) -> Any:
    """The style, with installed fonts behind Matplotlib's own for any letters of `texts` that it lacks."""
    return _STYLE | {"font.family": families_for("".join(texts))}


def _panels(tasks: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    columns = min(3, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    figure = Figure(figsize=(max(7.5, 4.0 * columns), 3.4 * rows + 0.6), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(tasks))]
    for task, panel in zip(tasks, panels, strict=True):
        panel.set(title=drawable(task_title(task), "Task"), xlabel=x_label)
        panel.grid(color=LIGHT.grid, linewidth=0.6)
        if x_label == "steps":
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panels[0].set_ylabel(drawable(y_label, "value"))
    return figure, panels


def _fit(panel: Axes, values: Sequence[Array], edges: Sequence[Array]) -> None:
    low, high = axis_limits(values, edges)
    panel.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))


def curve_figure(results: StudyResults, name: str, axis: str, statistic: Statistic) -> Figure:
    with matplotlib.rc_context(_style(*results.tasks, *map(arm_title, results.arms))):
        x_label = "CPU seconds" if axis == "seconds" else axis
        figure, panels = _panels(results.tasks, x_label, f"{CURVES[name]}\n{STATISTIC_NAMES[statistic]}, 95% band")
        legend = {}
        for task, panel in zip(results.tasks, panels, strict=True):
            values, edges = [], []
            for row, (one, colour) in enumerate(zip(results.on(task), arm_colours(results.on(task)), strict=True), 1):
                if curve := one.curve(name, axis, statistic):
                    x, (value, low, high) = curve
                    values.append(value)
                    edges += [low, high]
                    panel.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
                    legend[drawable(arm_title(one), f"Row {row} of the table")] = panel.plot(
                        x, value, color=colour, linewidth=1.8
                    )[0]
                if name == "return" and (curve := one.curve("shaped", axis, statistic)):
                    values.append(curve[1].value)
                    title = drawable(arm_title(one), f"Row {row} of the table")
                    legend[f"{title}, shaped"] = panel.plot(curve[0], values[-1], ":", color=colour, linewidth=1.8)[0]
            _fit(panel, values, edges)
        if legend:
            figure.legend(legend.values(), legend, loc="outside lower center", ncols=min(len(legend), 4), frameon=False)
    return figure


def spike_figure(arms: Sequence[ArmResults]) -> Figure:
    """CEM as Xu plots it, with the episodes of the mean left among those of the candidates."""
    with matplotlib.rc_context(_style(*(one.arm.task for one in arms))):
        figure, panels = _panels([one.arm.task for one in arms], "episodes", "return, mean over runs")
        for one, panel in zip(arms, panels, strict=True):
            logs = [summary.mixed for summary in one.runs if summary.mixed is not None]
            mean = np.mean([log[: min(map(len, logs))] for log in logs], axis=0)
            settings, numbers = one.arm.config["settings"], np.arange(1, len(mean) + 1)
            period = settings["population"] * settings["trials"] + 1
            lines = panel.plot(numbers, mean, color=algorithm_colour("cem"), linewidth=1)
            lines += panel.plot(numbers[::period], mean[::period], "o", color=LIGHT.text, markersize=3)
        figure.legend(
            lines, ["all episodes", "episodes of the mean"], loc="outside lower center", ncols=2, frameon=False
        )
    return figure


def series_figure(series: Sequence[Series], x_label: str, y_label: str, marks: Sequence[tuple[float, str]]) -> Figure:
    """One of the window's plots, on white."""
    with matplotlib.rc_context(_style(y_label, *(one.name for one in series), *(text for _, text in marks))):
        figure, (panel,) = _panels([""], x_label, y_label)
        lines = []
        for one in series:
            if one.low is not None and one.high is not None:
                panel.fill_between(one.x, one.low, one.high, color=one.colour, alpha=0.2, linewidth=0)
            faint = 0.45 if one.name == "episodes" else 1.0
            lines += panel.plot(
                one.x, one.y, color=one.colour, linewidth=one.width * 0.8, linestyle=one.style, alpha=faint
            )
        edges = [edge for one in series for edge in (one.low, one.high) if edge is not None]
        _fit(panel, [one.y for one in series], edges)
        for x, text in marks:
            panel.axvline(x, color=LIGHT.warn, linewidth=0.8)
            panel.text(
                x,
                0.02,
                f" {drawable(text, 'change')}",
                color=LIGHT.warn,
                transform=panel.get_xaxis_transform(),
                fontsize=8,
            )
        if lines:
            names = [drawable(one.name, f"Line {number}") for number, one in enumerate(series, 1)]
            figure.legend(lines, names, loc="outside lower center", ncols=4, frameon=False)
    return figure


def as_bytes(figure: Figure, kind: str) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure.savefig(data := io.BytesIO(), format=kind, dpi=110)
    return data.getvalue()

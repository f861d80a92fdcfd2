"""A search's figures for print: how well the trials did against each setting, and which settings mattered."""

import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from upright.agents.search.results import SearchResults
from upright.agents.search.trials import Goal
from upright.app.palette import LIGHT
from upright.app.report.figures import PRINT_WIDTH, SMALL_SIZE, style
from upright.app.report.fonts import drawable
from upright.app.report.legend import add_legend

from . import points
from .words import start_name

_COLUMNS = 3
_LETTERS_ACROSS = 80  # that fit under a row of panels
_MARKERS: dict[points.Role, dict[str, Any]] = {
    "trial": {"marker": "o", "color": LIGHT.accent, "markersize": 3.5, "alpha": 0.45, "markeredgewidth": 0},
    "start": {"marker": "s", "color": LIGHT.you, "markersize": 6},
    "winner": {"marker": "D", "color": LIGHT.good, "markersize": 6},
}


def settings_figure(results: SearchResults, measure: Goal) -> Figure:
    """A panel for each setting, in which each trial is a point."""
    strips = points.strips(results)
    heights = points.heights(results, measure)
    roles = np.array(points.roles(results))
    columns = min(_COLUMNS, len(strips))
    rows = math.ceil(len(strips) / columns)
    with matplotlib.rc_context(style(*(strip.label for strip in strips))):
        figure = Figure(figsize=(PRINT_WIDTH, 1.7 * rows + 0.3), layout="constrained")
        for place, strip in enumerate(strips):
            panel = figure.add_subplot(rows, columns, place + 1)
            for role, marker in _MARKERS.items():
                panel.plot(strip.places[roles == role], heights.values[roles == role], linestyle="", **marker)
            labelled = points.labelled_places(strip, _LETTERS_ACROSS // columns)
            panel.set_xticks(labelled, [drawable(strip.values[at], "?") for at in labelled], fontsize=SMALL_SIZE)
            is_first = place % columns == 0
            panel.set_yticks([at for at, _ in heights.ticks], [text * is_first for _, text in heights.ticks])
            panel.set(xlim=(-0.6, len(strip.values) - 0.4), ylim=(-0.08, 1.08))
            panel.set_xlabel(drawable(strip.label, f"Setting {place + 1}"))
            panel.set_ylabel(points.MEASURES[measure] if is_first else "")
            panel.grid(axis="y", color=LIGHT.grid, linewidth=0.6)
        add_legend(figure, list(figure.axes[0].lines), ["a trial", start_name(results.plan), "the winner"])
    return figure


def importance_figure(results: SearchResults) -> Figure:
    """A bar for each setting's importance."""
    strips = points.strips(results)
    with matplotlib.rc_context(style(*(strip.label for strip in strips))):
        figure = Figure(figsize=(PRINT_WIDTH, 0.22 * len(strips) + 0.8), layout="constrained")
        panel = figure.add_subplot()
        labels = [drawable(strip.label, f"Setting {number}") for number, strip in enumerate(strips, 1)]
        panel.barh(range(len(strips)), [strip.importance or 0 for strip in strips], color=LIGHT.accent)
        panel.set_yticks(range(len(strips)), labels)
        panel.invert_yaxis()
        panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        panel.set_xlabel("importance")
    return figure

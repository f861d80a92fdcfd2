"""Figures of a test of robustness: curves over one setting, or heat maps over two."""

import math
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from upright.agents.files.run_names import spelt
from upright.agents.studies.sweeps import SweptSetting
from upright.app.palette import LIGHT
from upright.sim.core.arrays import Array
from upright.sim.core.number_text import fixed, typeset

from .figures import PRINT_WIDTH, SMALL_SIZE, TITLE_SIZE, PrintFigure, draw_lines, new_panels, style
from .fonts import drawable
from .legend import add_legend, wrapped
from .score_grids import ScoreGrid
from .series import Series

_COLOUR_MAP = "viridis"
_MOST_TICKS = 12
_CELL_INCHES = 0.34  # the least width of a cell that has its score written in it
_MOST_WRITTEN_ROWS = 12
_NEAR_A_CELL = 0.05  # a training point that is further from a cell's middle is marked by a dot, and not an outline
_TRAINED = "as in training"


def sweep_figure(grids: Sequence[ScoreGrid], task: str = "") -> Figure:
    """Grids that share their axes: as curves in one panel, or with two axes as a heat map each."""
    texts = [f"{axis.label}{axis.values}" for axis in grids[0].axes] + [grid.title for grid in grids]
    with matplotlib.rc_context(style(task, *texts)):
        return _curves(grids, task) if len(grids[0].axes) == 1 else _heat_maps(grids)


def _name(grid: ScoreGrid, number: int) -> str:
    return drawable(grid.title, f"Row {number} of the table")


def _order(axis: SweptSetting) -> Array:
    """The indices of an axis's values in the order in which they are drawn."""
    return np.argsort(axis.values) if axis.is_numeric else np.arange(len(axis.values))


def _label_places(ruler: Axis, axis: SweptSetting) -> None:
    """Write an axis's values at the places 0, 1, 2 and so on."""
    stride = math.ceil(len(axis.values) / _MOST_TICKS)
    texts = [drawable(spelt(axis.values[index])[:20], f"value {index + 1}") for index in _order(axis)]
    ruler.set_ticks(range(0, len(texts), stride), texts[::stride])


def _curves(grids: Sequence[ScoreGrid], task: str) -> Figure:
    first = grids[0]
    (axis,) = first.axes
    order = _order(axis)
    x = np.array(axis.values, float)[order] if axis.is_numeric else order.astype(float)
    figure, (panel,) = new_panels([task], drawable(axis.label, "setting"), f"{first.measure}\n{first.interval}")
    series = []
    for number, grid in enumerate(grids, 1):
        value, low, high = (part[order] for part in grid.scores)
        colour, line_style, mark = grid.look
        series.append(Series(_name(grid, number), x, value, colour, 2, line_style, low, high, number=mark, dots=True))
    lines = draw_lines(panel, series)
    legend: dict[str, Artist] = {one.name: line for one, line in zip(series, lines, strict=True) if one.name}
    if not axis.is_numeric:
        _label_places(panel.xaxis, axis)
    elif len(x) <= _MOST_TICKS and all(isinstance(value, int) for value in axis.values):
        panel.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]

    places = {grid.axes[0].trained if axis.is_numeric else grid.axes[0].trained_place for grid in grids}
    for place in places:
        if isinstance(place, int | float):
            legend[_TRAINED] = panel.axvline(place, color=LIGHT.text, linewidth=1, dashes=(1, 2))
    low, high = panel.get_ylim()
    if first.solved_score is not None and low < first.solved_score < high:
        legend["solved"] = panel.axhline(first.solved_score, color=LIGHT.muted, linewidth=0.8, dashes=(6, 3))
    add_legend(figure, list(legend.values()), list(legend))
    return figure


def _heat_maps(grids: Sequence[ScoreGrid]) -> Figure:
    columns = min(2, len(grids))
    rows = math.ceil(len(grids) / columns)
    map_inches = (PRINT_WIDTH - 0.9) / columns - 0.6
    titles = [wrapped(_name(grid, number), map_inches, TITLE_SIZE) for number, grid in enumerate(grids, 1)]
    height = (2.7 if columns > 1 else 3.6) + 0.2 * max(title.count("\n") for title in titles)
    figure = PrintFigure.of_height(rows * height)
    values = np.array([grid.scores.value for grid in grids])
    known = values[np.isfinite(values)]
    scale = Normalize(known.min(), known.max()) if len(known) else Normalize(0, 1)
    marks: list[Artist] = []
    for number, (grid, title) in enumerate(zip(grids, titles, strict=True), 1):
        panel = figure.add_subplot(rows, columns, number)
        panel.set_title(title, fontsize=TITLE_SIZE)
        marks += _heat_map(panel, grid, scale, map_inches)
    colours = ScalarMappable(scale, _COLOUR_MAP)
    figure.colorbar(colours, ax=figure.axes[:columns], label=grids[0].measure, fraction=0.04, pad=0.02)
    add_legend(figure, marks[:1], [_TRAINED])
    return figure


def _heat_map(panel: Axes, grid: ScoreGrid, scale: Normalize, inches: float) -> list[Artist]:
    """Draw a grid with its first setting across. Returns the mark of the training point, if that is on the map."""
    across, up = grid.axes
    values = grid.scores.value[np.ix_(_order(across), _order(up))]
    edges = (np.arange(count + 1) - 0.5 for count in values.shape)
    panel.pcolormesh(*edges, values.T, cmap=_COLOUR_MAP, norm=scale)
    panel.set(xlabel=drawable(across.label, "setting"), ylabel=drawable(up.label, "setting"))
    _label_places(panel.xaxis, across)
    _label_places(panel.yaxis, up)
    if inches / len(across.values) >= _CELL_INCHES and len(up.values) <= _MOST_WRITTEN_ROWS:
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
        decimals = int(largest < 100) + int(largest < 10)  # for three digits in all
        for (x, y), value in np.ndenumerate(values):
            if np.isfinite(value):
                ink = "black" if scale(float(value)) > 0.55 else "white"
                panel.text(x, y, typeset(fixed(value, decimals)), color=ink, size=SMALL_SIZE, ha="center", va="center")

    trained_x, trained_y = across.trained_place, up.trained_place
    if trained_x is None or trained_y is None:
        return []
    if max(abs(place - round(place)) for place in (trained_x, trained_y)) > _NEAR_A_CELL:
        return [*panel.plot(trained_x, trained_y, "o", color=LIGHT.bad, markeredgecolor="white", markersize=7)]
    corner = round(trained_x) - 0.5, round(trained_y) - 0.5
    return [panel.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=LIGHT.bad, linewidth=2, clip_on=False))]

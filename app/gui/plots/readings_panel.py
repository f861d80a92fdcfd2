"""A learner's readings, as a grid of small plots."""

import contextlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QMenu, QSizePolicy

from upright.agents.algorithms.readings import Reading
from upright.agents.diagnosis.finding import Finding
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Line, button, label, tip
from upright.app.gui.widgets.layout import Panel, column, holder, row
from upright.app.gui.widgets.panes import fill_button
from upright.app.gui.widgets.theme import px
from upright.app.model.training.curves import Span
from upright.app.model.training.readings import ReadingChoice, plot_of
from upright.app.report.scales import reading_scale
from upright.app.report.series import Series
from upright.sim.core.number_text import significant, typeset

from .plot import Plot

_LEAST_WIDTH = 180  # of one plot
_LEAST_HEIGHT = 108
_BEST_SHAPE = 1.8  # a plot's width over its height
_HEADER_HEIGHT = 36


class ReadingPlot(Plot):
    """One reading's small plot, under its name and its latest value."""

    def __init__(self) -> None:
        self.title = Line("field")
        self.latest = label(role="note")
        super().__init__(self.title, self.latest, bare=True)
        self.key = ""
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_reading(self, reading: Reading, lines: Sequence[Series], axis: str, with_latest: bool) -> None:
        """Plot a reading. The latest value is that of the first line."""
        self.key = reading.key
        scale = reading_scale(lines, reading.log)
        self.title.setText(reading.label if scale.kind == "linear" else f"{reading.label} (log)")
        self.title.setToolTip(tip(f"{self.title.text()}\n{reading.tooltip}"))
        self.view.setAccessibleName(reading.label)
        self.view.setAccessibleDescription(reading.tooltip)
        has_latest = with_latest and bool(lines) and len(lines[0].y) > 0
        self.latest.setText(typeset(significant(lines[0].y[-1])) if has_latest else "")
        self.show_series(lines, axis, reading.label, (0.0, 1.0) if reading.share else None, scale)


class ReadingsPanel(Panel):
    """As many of the readings as there is room for, with a menu to choose them.

    `lines_of` gives the lines of a reading by its key, and `save_table` writes all the readings to a CSV file.
    """

    def __init__(
        self, context: AppContext, lines_of: Callable[[str], Sequence[Series]], save_table: Callable[[Path], object]
    ) -> None:
        super().__init__()
        self._context = context
        self._lines_of = lines_of
        self._save_table = save_table
        self.plots: list[ReadingPlot] = []  # those in view
        self.with_latest = True  # whether each plot's latest value is written above it
        self.evidence_only = False  # whether to show only the plot that a diagnosis points to
        self.remark = ""  # how to read the plots
        self.when_empty = "They appear here as it learns."
        self._made: list[ReadingPlot] = []
        self._offered: Mapping[str, Reading] = {}
        self._shown: list[str] = []
        self._columns = 0
        self._axis = "steps"
        self._evidence: tuple[str, Span | None] = "", None
        self._stale: list[str] = []  # the plots that are waiting to be redrawn, in turn
        self.choice = ReadingChoice()
        with contextlib.suppress(ValueError, TypeError):
            self.choice = ReadingChoice(*([str(key) for key in keys] for keys in json.loads(context.recall("plotted"))))
        self.chooser = button("Readings", None, "chevron-down", "segment", "Choose the readings to plot")
        self.chooser.setMenu(self._menu(self._list_readings))
        self.saver = button("", None, "tray-arrow-down", "quiet", "Save all the readings as CSV, or one of the plots")
        self.saver.setMenu(self._menu(self._list_saves))
        self.back = button("", None, "chart-line", "quiet", "Show the returns again")
        self.back.hide()  # it is for when the panel has taken their place
        self._note = Line("note")
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(10)
        self._grid.setVerticalSpacing(4)
        body = holder(self._grid)
        top = row(self.chooser, self._note, self.back, self.saver, fill_button(self), grow=self._note, spacing=6)
        self.setLayout(column(top, body, grow=body, margin=6, spacing=2))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._arrange()

    def _menu(self, fill: Callable[[QMenu], None]) -> QMenu:
        menu = QMenu(self, toolTipsVisible=True)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: fill(menu))
        return menu

    def _list_readings(self, menu: QMenu) -> None:
        for key, reading in self._offered.items():
            action = menu.addAction(reading.label.replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(key in self._shown)
            action.setToolTip(tip(reading.tooltip))
            action.triggered.connect(partial(self.choose, key, key not in self._shown))

    def _list_saves(self, menu: QMenu) -> None:
        menu.addAction("All the readings as CSV…", self.ask_to_save_table)
        menu.addSeparator()
        for plot in self.plots:
            menu.addAction(f"{plot.labels[1]}…".replace("&", "&&"), plot.ask_to_export)

    def ask_to_save_table(self) -> None:
        dialogs.choose_target(self.window(), "Save the readings", "readings", {".csv": "Table"}, self._save_table)

    def choose(self, key: str, wanted: bool, *_: object) -> None:
        """Show a reading, in place of another if need be, or put it away."""
        self.choice.set(key, wanted)
        self._context.remember("plotted", json.dumps([self.choice.asked_for, sorted(self.choice.put_away)]))
        self._arrange()

    def offer(self, readings: Mapping[str, Reading], axis: str) -> None:
        """Say which readings there are, and that their lines have changed. `redraw_next` then draws them in turn."""
        self._offered = readings
        self._axis = axis
        self._arrange()
        self._stale += [key for key in self._shown if key not in self._stale]

    def mark(self, finding: Finding | None) -> None:
        """If a finding's evidence is a reading, keep it in view and shade it."""
        evidence = (plot_of(finding.curve), finding.steps) if finding else ("", None)
        if evidence != self._evidence:
            self._evidence = evidence
            self._arrange()

    @property
    def has_evidence(self) -> bool:
        return self._evidence[0] in self._offered

    def redraw_next(self) -> None:
        """Redraw the plot that has waited longest, if any is out of date."""
        if self._stale:
            self._draw(self._stale.pop(0))

    def redraw(self) -> None:
        self._stale = []
        for key in self._shown:
            self._draw(key)

    def _draw(self, key: str) -> None:
        plot = self.plots[self._shown.index(key)]
        plot.show_reading(self._offered[key], self._lines_of(key), self._axis, self.with_latest)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        width = self.width() - px(12)
        height = max(self.height() - px(_HEADER_HEIGHT), 1)
        most_columns = max(1, width // px(_LEAST_WIDTH))
        most_rows = max(1, height // px(_LEAST_HEIGHT))
        marked, stretch = self._evidence
        room = 1 if self.evidence_only else most_columns * most_rows
        shown = self.choice.shown(list(self._offered), room, marked)
        columns = _best_columns(len(shown), most_columns, most_rows, max(width, 1) / height)
        if (shown, columns) != (self._shown, self._columns):
            self._place(shown, columns)
        for key, plot in zip(shown, self.plots, strict=True):
            plot.shade(stretch if key == marked else None)
        for control in (self.chooser, self.saver):
            control.setEnabled(bool(self._offered))
        counted = f"{len(shown)} of {len(self._offered)}, by {self._axis.removesuffix('s')}"
        self._note.setText(" · ".join(filter(None, [counted, self.remark])) if self._offered else self.when_empty)

    def _place(self, shown: list[str], columns: int) -> None:
        self._shown = shown
        self._columns = columns
        while len(self._made) < len(shown):
            self._made.append(ReadingPlot())
        for plot in self._made:
            self._grid.removeWidget(plot)
        self.plots = self._made[: len(shown)]
        for place, plot in enumerate(self.plots):
            self._grid.addWidget(plot, *divmod(place, columns))
        for plot in self._made:
            plot.setVisible(plot in self.plots)
        self.redraw()


def _best_columns(count: int, most_columns: int, most_rows: int, shape: float) -> int:
    """The number of columns that gives `count` plots the best shape, in a space whose own is `shape`."""

    def misshape(columns: int) -> float:
        rows = math.ceil(count / columns)
        return abs(math.log(shape * rows / columns / _BEST_SHAPE)) + (rows * columns - count) / count

    fitting = [columns for columns in range(1, min(count, most_columns) + 1) if count <= columns * most_rows]
    return min(fitting, key=misshape, default=1)

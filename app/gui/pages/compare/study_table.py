"""A study's table: a row for each combination, with every run as a point below its average."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, QRectF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTreeWidget, QTreeWidgetItem

from upright.agents.studies.results import AXES, MEASURES, ArmResults
from upright.agents.studies.statistics import Estimate, Statistic
from upright.app.gui.plots.legend import SAMPLE_HEIGHT, SAMPLE_WIDTH, line_sample
from upright.app.gui.widgets.controls import tip
from upright.app.gui.widgets.theme import colours, px, sized, zoom
from upright.app.report import words
from upright.app.report.rows import Row, differences
from upright.app.report.series import axis_limits, scatter_offsets
from upright.sim.core.arrays import Array

NAME, FINAL, GREEDY, SOLVED, EPISODES, STEPS, SECONDS, BEATS = range(8)
_MEASURES = {FINAL: "final", GREEDY: "greedy"}
_COSTS = dict(zip((EPISODES, STEPS, SECONDS), AXES, strict=True))
_POINTS = "Each dot is one run, and the bar is the interval."
_HEADINGS = {
    "": "Click to put the rows back in the study's order.",
    "Final return": f"The {MEASURES['final']}. {_POINTS}",
    "Best greedy": "",  # it depends on the study
    "Solved": f"Runs that solved the task. {words.JUDGES}",
    "Episodes to solve": f"The median. {words.TOO_FEW}",
    "Steps": "The median to solve.",
    "Seconds": "The median CPU time to solve.",
    "Beats top row": "The chance that one of its runs ends with a higher return than one of the top row's. "
    "Rows that play no training episodes are compared by their best policies.",
}
_SECOND_LINES = {SOLVED: " by ", BEATS: " ("}  # where these columns' cells break, to leave the names more room
_PADDING = 18
_MAX_HINT = 2000  # letters
Index = QModelIndex | QPersistentModelIndex


def _beats(results: ArmResults, top: ArmResults) -> Estimate:
    """The chance that a row's run beats the top row's. Where one has no training return, best policies are compared."""
    lacks_returns = any(not one.failed and np.isnan(one.values("final")).all() for one in (results, top))
    return results.beats(top, "greedy" if lacks_returns else "final")


class Strip(NamedTuple):
    """A row's runs and their interval, on a scale that the whole column shares."""

    points: Array
    estimate: Estimate
    colour: str
    scale: tuple[float, float]


class _Cells(QStyledItemDelegate):
    """Draws a cell's strip below its text."""

    def __init__(self, table: "StudyTable") -> None:
        super().__init__(table)
        self._table = table

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if index.column() in _MEASURES:
            option.displayAlignment = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
        elif gap := _SECOND_LINES.get(index.column()):
            option.text = option.text.replace(gap, f"\u2028{gap.lstrip()}", 1)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        self.initStyleOption(option, index)
        width = max(map(option.fontMetrics.horizontalAdvance, option.text.split("\u2028"))) + px(_PADDING)
        return QSize(max(width, px(120)) if index.column() in _MEASURES else width, px(34))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if (strip := self._table.strips.get((index.row(), index.column()))) is None:
            return
        box = QRectF(option.rect).adjusted(px(10), 0, -px(14), 0)

        def across(values: Array | Sequence[float]) -> list[float]:
            return [float(x) for x in np.interp(values, strip.scale, (box.left(), box.right()))]

        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(strip.colour), 3 * zoom(), c=Qt.PenCapStyle.RoundCap))
        heights = box.bottom() - px(9) + px(2) * scatter_offsets(len(strip.points))
        painter.drawPoints(list(map(QPointF, across(strip.points), heights.tolist())))
        if math.isfinite(strip.estimate.low):
            value, low, high = across(strip.estimate)
            level = box.bottom() - px(3)
            painter.setPen(QPen(QColor(colours().text), zoom()))
            painter.drawLine(QPointF(low, level), QPointF(high, level))
            painter.drawLine(QPointF(value, level - px(2)), QPointF(value, level + px(2)))
        painter.restore()


class StudyTable(QTreeWidget):
    """A study's results, a row for each combination. A click on a heading sorts by it, and another reverses that."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []  # from the top
        self.strips: dict[tuple[int, int], Strip] = {}  # by row and column
        self._given: Sequence[Row] = ()
        self._statistic: Statistic = "iqm"
        self._sorted_by = NAME
        self._reversed = False
        self._greedy_title = "Best greedy"
        self.setRootIsDecorated(False)
        self.setAccessibleName("Results")
        self.setHeaderLabels(list(_HEADINGS))
        self.setItemDelegate(_Cells(self))
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(True)
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        for column, hint in enumerate(_HEADINGS.values()):
            self.headerItem().setToolTip(column, tip(hint))
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.header().setStretchLastSection(False)
        self.header().setSectionsClickable(True)
        self.header().sectionClicked.connect(self._sort)
        sized(self, minimumHeight=60)

    @property
    def chosen(self) -> list[Row]:
        return [self.rows[self.indexOfTopLevelItem(item)] for item in self.selectedItems()]

    def reset_rows(self) -> None:
        self.clear()
        self.rows = []
        self._given = ()
        self._sorted_by = NAME
        self._reversed = False

    def explain_greedy(self, title: str, meaning: str) -> None:
        self._greedy_title = title
        self.headerItem().setToolTip(GREEDY, tip(f"{meaning[0].upper()}{meaning[1:]}. {_POINTS}"))

    def show_rows(self, rows: Sequence[Row], statistic: Statistic) -> None:
        """Show these rows, in the present order. The selection stays with its rows."""
        self._given = rows
        self._statistic = statistic
        chosen = {row.title for row in self.chosen}
        current = self.rows[self.currentIndex().row()].title if self.currentIndex().isValid() else None
        self.rows = self._ordered()
        self.strips = {}
        for column, measure in _MEASURES.items():
            self._add_strips(column, measure)
        with QSignalBlocker(self):
            for place, (row, settings) in enumerate(zip(self.rows, differences(self.rows), strict=True)):
                item = self.topLevelItem(place) or QTreeWidgetItem(self)
                self._fill(item, place)
                item.setToolTip(NAME, tip("\n".join([row.title, ", ".join(settings.shared)[:_MAX_HINT]]).strip()))
                item.setSelected(row.title in chosen)
                if row.title == current and item is not self.currentItem():
                    self.setCurrentItem(item, NAME, self.selectionModel().SelectionFlag.NoUpdate)
        self.setIconSize(QSize(px(SAMPLE_WIDTH), px(SAMPLE_HEIGHT)))
        self._label_columns()
        self._fit_columns()
        self.viewport().update()

    def _add_strips(self, column: int, measure: str) -> None:
        points = [row.results.points(measure) for row in self.rows]
        estimates = [row.results.estimate(measure, self._statistic) for row in self.rows]
        scale = axis_limits([*points, *map(np.array, estimates)], [])
        for place, row in enumerate(self.rows):
            self.strips[place, column] = Strip(points[place], estimates[place], row.look.colour, scale)

    def _fill(self, item: QTreeWidgetItem, place: int) -> None:
        results, title, look = self.rows[place]
        scores = (words.band(self.strips[place, column].estimate) for column in _MEASURES)
        chance = words.band(_beats(results, self.rows[0].results), ".0%") if place else ""
        for column, text in enumerate((title, *scores, words.solved(results), *words.to_solve(results), chance)):
            item.setText(column, text)
        item.setIcon(NAME, QIcon(QPixmap.fromImage(line_sample(look.colour, look.style))))
        errors = "\n".join(f"Run {summary.run}: {summary.error}" for summary in results.runs if summary.error)
        item.setToolTip(SOLVED, tip(errors[:_MAX_HINT]))
        item.setToolTip(EPISODES, tip(words.TOO_FEW if words.too_few_solved(results) else ""))

    def _sort(self, column: int) -> None:
        self._reversed = column == self._sorted_by != NAME and not self._reversed
        self._sorted_by = column
        self.show_rows(self._given, self._statistic)
        self.scrollToTop()

    def _merit(self, results: ArmResults, top: ArmResults) -> float:
        """A row's figure in the column that sorts, such that higher is better. It is not finite if there is none."""
        column = self._sorted_by
        if column in _MEASURES:
            return float(results.estimate(_MEASURES[column], self._statistic).value)
        if column in _COSTS:
            return -results.to_solve(_COSTS[column])
        if column == SOLVED:
            return results.solved / len(results.runs) if results.runs else math.nan
        return float(_beats(results, top).value)

    def _ordered(self) -> list[Row]:
        """The rows in order, those with no figure last. Sorting by “Beats top row” keeps that row on top."""
        rows = list(self._given)
        if self._sorted_by == NAME or not rows:
            return rows
        top = next((row for row in rows if self.rows and row.title == self.rows[0].title), rows[0])

        def key(row: Row) -> float:
            if self._sorted_by == BEATS and row is top:
                return -math.inf
            merit = self._merit(row.results, top.results)
            if not math.isfinite(merit):
                return math.inf
            return merit if self._reversed else -merit

        return sorted(rows, key=key)

    def _label_columns(self) -> None:
        titles = list(_HEADINGS)
        titles[GREEDY] = self._greedy_title
        if self._sorted_by != NAME:
            rising = (self._sorted_by in _COSTS) != self._reversed
            titles[self._sorted_by] += " ▴" if rising else " ▾"
        self.setHeaderLabels(titles)

    def _fit_columns(self) -> None:
        """Show every figure whole. The names take what they need of the room that is left, and the strips the rest."""
        for column in range(FINAL, self.columnCount()):
            heading = self.fontMetrics().horizontalAdvance(self.headerItem().text(column)) + px(6)
            self.setColumnWidth(column, max(heading, self.sizeHintForColumn(column)))
        taken = sum(map(self.columnWidth, range(FINAL, self.columnCount())))
        names = max((self.fontMetrics().horizontalAdvance(row.title) for row in self.rows), default=0)
        self.setColumnWidth(NAME, min(names + px(SAMPLE_WIDTH + 30), max(self.viewport().width() - taken, px(130))))
        spare = max(0, self.viewport().width() - taken - self.columnWidth(NAME))
        for column in _MEASURES:
            self.setColumnWidth(column, self.columnWidth(column) + spare // len(_MEASURES))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

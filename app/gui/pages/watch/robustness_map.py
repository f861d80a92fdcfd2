"""A policy's scores as a curve over one setting, or as a heat map over two. A cell or a point can be chosen."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QLinearGradient, QMouseEvent, QPainter, QPen

from upright.agents.studies.sweeps import SweptSetting
from upright.app.gui.widgets.canvas import LINE, Align, Canvas, polyline, round_ticks
from upright.app.gui.widgets.controls import TAB_ONLY
from upright.app.gui.widgets.form import spell
from upright.app.gui.widgets.theme import colours, sized
from upright.app.model.robustness import Robustness
from upright.app.palette import mix, vivid
from upright.app.report.series import axis_limits
from upright.sim.core.arrays import Array
from upright.sim.core.number_text import fixed, typeset

Cell = tuple[int, ...]
_LEFT = 58
_BOTTOM = 3 * LINE + 14  # for the values, the setting's name and the key
_LETTER = 6.2  # the width of one, roughly
_KEY_BAR = 90
_MOVES: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


def value_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else spell(value)


def _score_text(score: float, limits: tuple[float, float]) -> str:
    """A score, with about as many decimals as the largest on its scale needs."""
    largest = max(map(abs, limits))
    return typeset(fixed(score, sum(largest < size for size in (100, 10))))


class RobustnessMap(Canvas):
    """`picked` gives the cell that the user chose with the mouse or the arrow keys: an index for each setting."""

    picked = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.test: Robustness | None = None
        self.chosen: Cell | None = None
        self.problem = ""  # why there is no test
        self.setFocusPolicy(TAB_ONLY)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Scores. The arrow keys choose a world to play")
        sized(self, minimumHeight=170)

    @property
    def _frame(self) -> QRectF:
        return self.box.adjusted(_LEFT, 6, -6, -_BOTTOM)

    @property
    def _axes(self) -> list[SweptSetting]:
        return list(map(SweptSetting.of, self.test.grid.axes)) if self.test else []

    def _across(self, places: Array) -> Array:
        """The x of places along the first setting, whose values are at 0, 1, 2 and so on. A curve's are to scale."""
        frame = self._frame
        axis, *second = self._axes
        if second or not axis.is_numeric or len(axis.values) == 1:
            return frame.left() + frame.width() * (places + 0.5) / len(axis.values)
        values = np.interp(places, range(len(axis.values)), axis.values)
        return np.asarray(np.interp(values, (axis.values[0], axis.values[-1]), (frame.left() + 14, frame.right() - 14)))

    def _up(self, places: Array) -> Array:
        """The y of places along the second setting."""
        return self._frame.bottom() - self._frame.height() * (places + 0.5) / len(self._axes[1].values)

    def cell_box(self, across: float, up: float) -> QRectF:
        columns, rows = (len(axis.values) for axis in self._axes)
        box = QRectF(0, 0, self._frame.width() / columns, self._frame.height() / rows)
        box.moveCenter(QPointF(float(self._across(np.array(across))), float(self._up(np.array(up)))))
        return box.adjusted(1, 1, -1, -1)

    def draw(self, painter: QPainter) -> str:
        if self.test is None:
            return self.problem
        means, deviations = self.test.figures()
        solved = self.test.grid.points[0].task.solved_score
        if len({point.task.solved_score for point in self.test.grid.points}) > 1:  # a grid's line follows its settings
            solved = None
        line = np.array([] if solved is None else [solved])
        if means.ndim == 1:
            self._draw_curve(painter, means, deviations, line)
        else:
            self._draw_heat_map(painter, means, axis_limits([means.ravel(), line], []))
        self._label_across(painter)
        return ""

    def _label_across(self, painter: QPainter) -> None:
        frame = self._frame
        axis = self._axes[0]
        taken = -np.inf
        for x, text in zip(self._across(np.arange(len(axis.values))), map(value_text, axis.values), strict=True):
            half = _LETTER * len(text) / 2
            if x - half > taken:
                self.write(painter, QRectF(x - 50, frame.bottom() + 2, 100, LINE), text, Align.AlignHCenter)
                taken = x + half + 5
        below = QRectF(frame.left(), frame.bottom() + LINE + 3, frame.width(), LINE)
        self.write(painter, below, axis.label, Align.AlignHCenter, colours().text)

    def _label_up(self, painter: QPainter, name: str, ticks: list[tuple[float, str]]) -> None:
        self.write_upwards(painter, QRectF(0, self._frame.top(), LINE, self._frame.height()), name)
        taken = np.inf
        for y, text in ticks:
            if y < taken - 0.8 * LINE:
                self.write(painter, QRectF(LINE, y - LINE / 2, _LEFT - LINE - 5, LINE), text, Align.AlignRight)
                taken = y

    @property
    def _key_line(self) -> QRectF:
        return QRectF(_LEFT, self.box.bottom() - LINE, self._frame.width(), LINE)

    def _draw_curve(self, painter: QPainter, means: Array, deviations: Array, solved: Array) -> None:
        frame = self._frame
        (axis,) = self._axes
        low, high = axis_limits([means, solved], [means - deviations, means + deviations])

        def height(scores: Array) -> Array:
            return np.interp(scores, (low, high), (frame.bottom() - 8, frame.top() + 8))

        def level(score: float, pen: QPen) -> float:
            y = float(height(np.array(score)))
            painter.setPen(pen)
            painter.drawLine(QPointF(frame.left(), y), QPointF(frame.right(), y))
            return y

        self.rounded_box(painter, frame, mix(colours().panel, colours().raised, 0.55))
        faint = QPen(QColor(colours().grid))
        ticks = [(level(score, faint), _score_text(score, (low, high))) for score in round_ticks(low, high, 7)]
        self._label_up(painter, "Average score", ticks)
        for score in solved:
            y = level(score, QPen(QColor(colours().good), 1, Qt.PenStyle.DashLine))
            self.write(painter, QRectF(frame.left() + 5, y, frame.width(), LINE), "solved", colour=colours().good)
        if (trained := axis.trained_place) is not None:
            x = float(self._across(np.array(trained)))
            painter.setPen(QPen(QColor(colours().you), 1.5))
            painter.drawLine(QPointF(x, frame.top()), QPointF(x, frame.bottom()))
            self.write(painter, self._key_line, "│ as in training", colour=colours().you)
        self.write(painter, self._key_line, "The band is one standard deviation", Align.AlignRight)

        known = np.isfinite(means)
        xs = self._across(np.arange(len(means)))[known]
        means, deviations = means[known], deviations[known]
        shade = QColor(colours().agent)
        shade.setAlphaF(0.16)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(shade)
        painter.drawPolygon(
            polyline(np.r_[xs, xs[::-1]], height(np.r_[means + deviations, (means - deviations)[::-1]]))
        )
        curve = polyline(xs, height(means))
        painter.setPen(QPen(QColor(colours().agent), 2))
        painter.drawPolyline(curve)
        painter.setPen(QPen(QColor(colours().agent), 8, c=Qt.PenCapStyle.RoundCap))
        painter.drawPoints(curve)
        if self.chosen is not None and self.chosen[0] < len(xs):
            self._outline(painter, colours().text)
            painter.drawEllipse(curve.at(self.chosen[0]), 8, 8)

    def _draw_heat_map(self, painter: QPainter, means: Array, limits: tuple[float, float]) -> None:
        across, up = self._axes
        worst = mix(colours().panel, colours().raised, 0.7)
        for (x, y), mean in np.ndenumerate(means):
            if np.isfinite(mean):
                box = self.cell_box(x, y)
                share = float(np.interp(mean, limits, (0, 1)))
                self.rounded_box(painter, box, mix(worst, colours().agent, share))
                text = _score_text(mean, limits)
                if box.width() > _LETTER * len(text) + 2 and box.height() > 0.7 * LINE:
                    ink = colours().on_accent if share > (0.55 if colours().dark else 0.72) else colours().text
                    self.write(painter, box, text, Align.AlignHCenter, ink)
        heights = self._up(np.arange(len(up.values))).tolist()
        self._label_up(painter, up.label, list(zip(heights, map(value_text, up.values), strict=True)))
        if across.trained_place is not None and up.trained_place is not None:
            for colour, width in ((colours().panel, 6), (vivid(colours().you), 3)):  # clear on a cell of any shade
                self._outline(painter, colour, width)
                painter.drawRoundedRect(self.cell_box(across.trained_place, up.trained_place), 4, 4)
            painter.drawRoundedRect(QRectF(_LEFT + 1, self._key_line.top() + 3, 14, 10), 2, 2)
            self.write(painter, self._key_line.adjusted(22, 0, 0, 0), "as in training")
        if self.chosen is not None:
            self._outline(painter, colours().text)
            painter.drawRoundedRect(self.cell_box(*self.chosen).adjusted(3, 3, -3, -3), 3, 3)
        self._draw_scale(painter, worst, limits)

    def _draw_scale(self, painter: QPainter, worst: str, limits: tuple[float, float]) -> None:
        line = self._key_line
        low, high = (_score_text(limit, limits) for limit in limits)
        self.write(painter, line, high, Align.AlignRight)
        bar = QRectF(line.right() - _LETTER * len(high) - 6 - _KEY_BAR, line.top() + 4, _KEY_BAR, 8)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        gradient.setColorAt(0, QColor(worst))
        gradient.setColorAt(1, QColor(colours().agent))
        painter.fillRect(bar, gradient)
        line.setRight(bar.left() - 5)
        self.write(painter, line.adjusted(105, 0, 0, 0), f"Average score  {low}", Align.AlignRight)

    @staticmethod
    def _outline(painter: QPainter, colour: str, width: float = 2) -> None:
        painter.setPen(QPen(QColor(colour), width))
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position() / self.magnification
        if self.test is not None and self._frame.contains(at):
            rulers = zip(self.test.grid.shape, (self._across, self._up), (at.x(), at.y()), strict=False)
            self.picked.emit(tuple(int(np.abs(ruler(np.arange(count)) - to).argmin()) for count, ruler, to in rulers))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.test is None or event.key() not in _MOVES:
            event.ignore()
            return
        shape = np.array(self.test.grid.shape)
        cell = np.add(self.chosen, _MOVES[event.key()][: len(shape)]) if self.chosen else shape // 2
        self.picked.emit(tuple(np.clip(cell, 0, shape - 1).tolist()))

"""A small plot for each searched setting, in which each trial is a point."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from upright.agents.search.results import SearchResults
from upright.agents.search.trials import Goal
from upright.app.gui.widgets.canvas import LINE, Align, Canvas, polyline
from upright.app.gui.widgets.theme import colours, sized
from upright.app.palette import mix
from upright.app.report.search import points
from upright.sim.core.arrays import Array

_LEFT = 56  # the room for the heights' labels
_GAP = 14
_INSET = 7  # between a plot's edge and its highest or lowest point
_ASPECT = 1.9  # of a plot with its labels, for which the layout aims
_LETTER = 6  # the width of one, roughly
_BAR = 44  # the length of the bar of the most important setting
_REACH = 9  # of a click


class TrialPlots(Canvas):
    """`picked` gives the place in the ranking of the trial that the user clicked."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.chosen: int | None = None  # a place in the ranking
        self._strips: list[points.Strip] = []
        self._heights = points.Heights(np.zeros(0), [])
        self._roles = np.zeros(0, str)
        self.setAccessibleName("The trials against each setting")
        sized(self, minimumHeight=150)

    def show_results(self, results: SearchResults | None, measure: Goal) -> None:
        self._strips = []
        if results is not None and results.ranking:
            self._strips = points.strips(results)
            self._heights = points.heights(results, measure)
            self._roles = np.array(points.roles(results))
        self.update()

    def frames(self) -> list[QRectF]:
        """The area inside each plot's axes."""
        count = len(self._strips)
        room = self.box.adjusted(_LEFT, 0, 0, 0)

        def size_with(columns: int) -> float:
            return min(room.width() / columns / _ASPECT, room.height() / math.ceil(count / columns))

        columns = max(range(1, count + 1), key=size_with, default=1)
        width = room.width() / columns
        height = room.height() / max(1, math.ceil(count / columns))
        cells = (QRectF(_LEFT + at % columns * width, at // columns * height, width, height) for at in range(count))
        return [cell.adjusted(0, LINE + 4, -_GAP, -LINE - 2) for cell in cells]

    @staticmethod
    def _across(frame: QRectF, strip: points.Strip, places: Array) -> Array:
        return frame.left() + frame.width() * (places + 0.5) / len(strip.values)

    @staticmethod
    def _up(frame: QRectF, heights: Array) -> Array:
        return frame.bottom() - _INSET - (frame.height() - 2 * _INSET) * heights

    def draw(self, painter: QPainter) -> str:
        if not self._strips:
            return "Each trial appears here as a point, against the value that it had of each setting."
        for frame, strip in zip(self.frames(), self._strips, strict=True):
            self.rounded_box(painter, frame, mix(colours().panel, colours().raised, 0.55))
            self._draw_heading(painter, frame, strip)
            self._draw_axes(painter, frame, strip)
            self._draw_trials(painter, frame, strip)
        return ""

    def _draw_heading(self, painter: QPainter, frame: QRectF, strip: points.Strip) -> None:
        line = QRectF(frame.left(), frame.top() - LINE - 1, frame.width(), LINE)
        if strip.importance is not None:
            self.write(painter, line, f"{strip.importance:.0%}", Align.AlignRight)
            line.setRight(line.right() - 5 * _LETTER)
            greatest = max(one.importance or 0 for one in self._strips)
            length = max(2.0, _BAR * strip.importance / (greatest or 1))
            self.rounded_box(painter, QRectF(line.right() - length, line.center().y() - 3, length, 6), colours().accent)
            line.setRight(line.right() - length - 4)
        self.write(painter, line, strip.label, colour=colours().text)

    def _draw_axes(self, painter: QPainter, frame: QRectF, strip: points.Strip) -> None:
        written_at = math.inf
        for height, text in self._heights.ticks:
            y = float(self._up(frame, np.array(height)))
            painter.setPen(QColor(colours().grid))
            painter.drawLine(QPointF(frame.left(), y), QPointF(frame.right(), y))
            if frame.left() == _LEFT and written_at - y > 0.6 * LINE:
                self.write(painter, QRectF(0, y - LINE / 2, _LEFT - 5, LINE), text, Align.AlignRight)
                written_at = y
        for place in points.labelled_places(strip, int(frame.width() / _LETTER)):
            x = float(self._across(frame, strip, np.array(place)))
            self.write(painter, QRectF(x - 40, frame.bottom(), 80, LINE), strip.values[place], Align.AlignHCenter)

    def _draw_trials(self, painter: QPainter, frame: QRectF, strip: points.Strip) -> None:
        xs = self._across(frame, strip, strip.places)
        ys = self._up(frame, self._heights.values)
        faint = QColor(colours().accent)
        faint.setAlphaF(0.55)
        pens = {
            "trial": QPen(faint, 4, c=Qt.PenCapStyle.RoundCap),
            "start": QPen(QColor(colours().you), 7, c=Qt.PenCapStyle.SquareCap),
            "winner": QPen(QColor(colours().good), 9, c=Qt.PenCapStyle.RoundCap),
        }
        for role, pen in pens.items():
            painter.setPen(pen)
            painter.drawPoints(polyline(xs[self._roles == role], ys[self._roles == role]))
        if self.chosen is not None and self.chosen < len(xs):
            painter.setPen(QPen(QColor(colours().text), 1.2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(QPointF(xs[self.chosen], ys[self.chosen]), 7, 7)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position() / self.magnification
        for frame, strip in zip(self.frames(), self._strips, strict=True):
            xs = self._across(frame, strip, strip.places)
            distances = np.hypot(xs - at.x(), self._up(frame, self._heights.values) - at.y())
            if distances.min() < _REACH:
                self.picked.emit(int(distances.argmin()))
                return

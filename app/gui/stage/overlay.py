"""The overlay of the observation and the reward on a stage."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPen

from upright.app.model.stage.frame import Readout
from upright.app.palette import VARIABLE_COLOURS, mix
from upright.sim.core.number_text import fixed, signed, significant, typeset
from upright.sim.core.scene import Mark
from upright.sim.core.spaces import Continuous
from upright.sim.core.task import Task

from .text_painter import EDGE, LEFT, RIGHT, TextPainter

_ROW = 15
_TOP = 52
_MOST_ROWS = 12


def _hue(variable: int) -> str:
    return VARIABLE_COLOURS[variable % len(VARIABLE_COLOURS)]


def _figure(value: float, decimals: int, shows_tiny: bool = False) -> str:
    """A signed number, with as many decimals as its column has room for. A tiny one is 0, unless it `shows_tiny`."""
    decimals = max(0, min(decimals, 5 - len(f"{abs(value):.0f}")))
    is_tiny = 0 < abs(value) < 10**-decimals / 2 and shows_tiny
    return typeset(signed(significant(value, 1) if is_tiny else fixed(value, decimals, huge=1e5, digits=2)))


class OverlayPainter(TextPainter):
    """Paints a `Readout`: marks on the body, and tables of numbers."""

    def paint_marks(self, readout: Readout) -> None:
        for mark in readout.marks:
            self._mark(mark, _hue(mark.variable))

    def paint_tables(self, task: Task, readout: Readout) -> None:
        """Draw the tables of the observation and the reward. A variable's name has the colour of its mark."""
        darker = 0.15 if self.p.dark else 0.4
        inks = {mark.variable: mix(_hue(mark.variable), self.p.text, darker) for mark in readout.marks}
        self._measure("", 11)
        variables = task.observation_space.variables
        room = min(_MOST_ROWS, int((self.height - _TOP - 14) / _ROW) - 1)
        tiny = task.external  # its units are unknown, and may be very small
        figures = [fixed(value, 0) if task.finite else _figure(value, 3, tiny) for value in readout.obs.tolist()]
        rows = [
            (self.p.muted, one.name, "", "hidden")
            if index in readout.hidden
            else (inks.get(index, self.p.muted), one.name, figure, one.unit)
            for index, (one, figure) in enumerate(zip(variables, figures, strict=True))
        ]
        if len(rows) > max(room, 8):
            rows[max(room, 8) - 1 :] = [(self.p.muted, f"and {len(rows) - max(room, 8) + 1} more", "", "")]
        if isinstance(space := task.action_space, Continuous):
            tails = [dimension.unit for dimension in space.dimensions]
            if readout.action is not None:  # of many, those furthest from rest
                taken = np.ravel(readout.action)
                for k in np.sort(np.argsort(-np.abs(taken - space.idle), kind="stable")[:4]).tolist():
                    rows.append((self.p.agent, space.names[k], _figure(taken[k], 3), tails[k]))
                if space.size > 4:
                    rows.append((self.p.agent, f"and {space.size - 4} more", "", ""))
        else:
            tails = list(space.names)
            rows += [] if readout.action is None else [(self.p.agent, "action", "", space.name(readout.action))]
        self._table(rows, left=True, last=max([*tails, *(one.unit for one in variables)], key=len))
        if readout.sums:
            rows = [(self.p.muted, "", "step", "total")]
            rows += [
                (self.p.muted, name, _figure(now, 2, tiny), _figure(total, 1, tiny))
                for name, now, total in readout.reward
            ]
            tones = (self.p.you, self.p.text)[-len(readout.sums) :]
            rows += [
                (tone, name, _figure(now, 2, tiny), _figure(total, 1, tiny))
                for tone, (name, now, total) in zip(tones, readout.sums, strict=True)
            ]
            self._table(rows, left=False, last="+0000.0")

    def _table(self, rows: Sequence[tuple[str, str, str, str]], left: bool, last: str) -> None:
        """Draw rows of a coloured name, a figure, and a last column as wide as the text `last`."""
        advance = self.painter.fontMetrics().horizontalAdvance
        names = min(max(advance(row[1]) for row in rows), 130) + 4
        figures = advance("+1.9e15") + 2
        rest = min(max(advance(last), *(advance(row[3]) for row in rows)), 90) + 8
        width = names + figures + rest + 14
        x = EDGE if left else self.width - EDGE - width
        self._rounded_box(QRectF(x, _TOP, width, _ROW * len(rows) + 8), radius=7)
        for index, (tone, name, figure, tail) in enumerate(rows):
            top = _TOP + 4 + _ROW * index
            plain = self.p.text if name else self.p.muted
            self._write(name, QRectF(x + 7, top, names, _ROW), tone, LEFT)
            self._write(figure, QRectF(x + 7 + names, top, figures, _ROW), plain, RIGHT)
            ending = (self.p.muted if figure else tone, LEFT) if left else (plain, RIGHT)
            self._write(tail, QRectF(x + 13 + names + figures, top, rest - 6, _ROW), *ending)

    def _mark(self, mark: Mark, colour: str) -> None:
        start = self._at(mark.start)
        end = self._at(mark.end)
        painter = self.painter
        points = [start, end]
        if mark.kind in ("angle", "spin"):
            reach = complex((end - start).x(), (end - start).y())
            turns = reach * np.exp(-1j * np.linspace(0, min(max(mark.turn, -3), 3), 12))
            points = [start + QPointF(turn.real, turn.imag) for turn in turns.tolist()]
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if mark.kind == "angle":
            painter.setPen(QPen(QColor(colour), 1, Qt.PenStyle.DashLine))
            painter.drawPolyline([points[0], start, points[-1]])
        last = QLineF(points[-1], points[0 if len(points) == 2 else -4])
        strokes = [points]
        if mark.kind in ("speed", "spin") and last.length() > 1:
            barbs = [
                QLineF.fromPolar(min(7, 3 + last.length()), last.angle() + side).translated(points[-1])
                for side in (-30, 30)
            ]
            strokes.append([barbs[0].p2(), points[-1], barbs[1].p2()])
        elif mark.kind == "distance":
            tick = QPointF(4, 0) if mark.start[0] == mark.end[0] else QPointF(0, 4)
            strokes += [[point - tick, point + tick] for point in points]
        for ink, width in ((self.p.panel, 4.0), (colour, 2.0)):
            painter.setPen(QPen(QColor(ink), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
            if mark.kind == "contact":
                painter.drawEllipse(start, 5, 5)
            else:
                for stroke in strokes:
                    painter.drawPolyline(stroke)

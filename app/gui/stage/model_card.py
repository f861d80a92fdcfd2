"""The card of a learnt model, at a stage's bottom right: the key to its ghosts, and its record fit by fit."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from upright.app.model.stage.hud import ModelCard

from .text_painter import EDGE, LEFT, RIGHT, TextPainter

_WIDTH = 168
_ROW = 15
_CHART_HEIGHT = 36
_LEAST_SHOWN = 1e-5


def _percent(share: float) -> str:
    return f"{np.format_float_positional(100 * share, precision=2, fractional=False, trim='-')}%"


class ModelCardPainter(TextPainter):
    """Paints a `ModelCard`."""

    def paint(self, card: ModelCard) -> None:
        height = 4 * _ROW + _CHART_HEIGHT + 8 if card.steps else 2 * _ROW
        box = QRectF(0, 0, _WIDTH, height + 10)
        box.moveBottomRight(QPointF(self.width - EDGE, self.height - EDGE))
        self._keep(card, box, lambda: self._draw(card, box))

    def _draw(self, card: ModelCard, box: QRectF) -> None:
        self._rounded_box(box, radius=7)
        self._measure("", 11)
        line = QRectF(box.left() + 9, box.top() + 5, box.width() - 18, _ROW)
        self._write(card.key, line, self.p.text, LEFT)
        self._rounded_box(QRectF(line.right() - 18, line.center().y() - 3, 18, 6), self.p.warn, 3)
        line.translate(0, _ROW)
        if not card.steps:
            self._write("It has learnt nothing yet", line, self.p.muted, LEFT)
            return

        chart = QRectF(line.left() + 2, line.top() + 4, line.width() - 4, _CHART_HEIGHT)
        curves = ("Error", card.errors, self.p.muted), ("Disagreement", card.disagreements, self.p.warn)
        heights = np.log(np.maximum([values for _, values, _ in curves], _LEAST_SHOWN))
        heights = (heights - heights.min()) / max(np.ptp(heights), 1.0)
        across = np.array(card.steps) / max(card.steps[-1], 1)
        line.translate(0, _CHART_HEIGHT + 8)
        self._write("0", line, self.p.muted, LEFT)
        self._write(f"{card.steps[-1]:,.0f} real steps", line, self.p.muted, RIGHT)
        for (name, values, colour), ups in zip(curves, heights, strict=True):
            xs, ys = chart.left() + across * chart.width(), chart.bottom() - ups * chart.height()
            points = list(map(QPointF, xs.tolist(), ys.tolist()))
            self._set_pen(colour, 1.5)
            self.painter.drawPolyline(points)
            self.painter.drawEllipse(points[-1], 1, 1)
            line.translate(0, _ROW)
            self._write(name, line, colour, LEFT)
            self._write(_percent(values[-1]), line, self.p.text, RIGHT)

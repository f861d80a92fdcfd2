"""Curves over the range of one number of a continuous action."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from upright.app.palette import mix
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import ActionDimension

from .canvas import LINE, Align, Canvas, polyline
from .theme import colours


class Curve(NamedTuple):
    """One curve of a profile."""

    heights: Array  # from 0 to 1, evenly spaced over the range
    colour: str
    filled: bool = False


def chances_as_heights(chances: Array) -> Array:
    """Probabilities scaled to heights from 0 to 1. The two end bins, where clipping piles them up, may be cut off."""
    return np.asarray(np.minimum(chances / max(chances[..., 1:-1].max(), chances.max() / 16), 1))


def values_as_heights(values: Array) -> Array:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1))


def draw_profile(
    painter: QPainter, box: QRectF, dimension: ActionDimension, curves: Sequence[Curve], marked: float
) -> None:
    """Draw curves over one action dimension, with a vertical line and a figure at the `marked` action."""
    p = colours()
    area = box.adjusted(0, 0, 0, -LINE + 2)
    Canvas.rounded_box(painter, area, mix(p.panel, p.raised, 0.5))
    area.adjust(4, 4, -4, -2)
    painter.setPen(QPen(QColor(p.grid), 1))
    painter.drawLine(QLineF(area.center().x(), area.top(), area.center().x(), area.bottom()))
    for heights, colour, filled in curves:
        xs = np.linspace(area.left(), area.right(), len(heights))
        ys = area.bottom() - np.nan_to_num(heights) * area.height()
        if filled:
            wash = QColor(colour)
            wash.setAlpha(80)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(wash)
            painter.drawPolygon(polyline(np.r_[xs[0], xs, xs[-1]], np.r_[area.bottom(), ys, area.bottom()]))
        painter.setPen(QPen(QColor(colour), 1))
        painter.drawPolyline(polyline(xs, ys))
    x = area.left() + np.nan_to_num((marked - dimension.low) / ((dimension.high - dimension.low) or 1)) * area.width()
    painter.setPen(QPen(QColor(p.text), 1.5))
    painter.drawLine(QLineF(x, area.top() - 2, x, area.bottom()))
    foot = QRectF(box.left(), box.bottom() - LINE + 2, box.width(), LINE - 2)
    figure = f" {dimension.figure(marked)}"
    room = int(box.width()) - painter.fontMetrics().horizontalAdvance(figure)
    words = painter.fontMetrics().elidedText(dimension.name, Qt.TextElideMode.ElideRight, room) + figure
    Canvas.write(painter, foot, words, Align.AlignHCenter, p.text)
    if painter.fontMetrics().horizontalAdvance(words) + 56 < box.width():
        Canvas.write(painter, foot, f"{dimension.low:.3g}".replace("-", "−"))
        Canvas.write(painter, foot, f"{dimension.high:+.3g}".replace("-", "−"), Align.AlignRight)


def cells(box: QRectF, count: int) -> list[QRectF]:
    """Room for that many profiles: one over another where that leaves them tall enough, or else in two columns."""
    columns = 1 if count == 1 or box.height() / count >= 52 else 2
    width, height = (box.width() + 6) / columns, box.height() / -(-count // columns)
    corners = (divmod(index, columns) for index in range(count))
    return [QRectF(box.left() + x * width, box.top() + y * height, width - 6, height - 1) for y, x in corners]

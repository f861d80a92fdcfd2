"""The list of an imperfect world's conditions, under a stage's badge."""

from PySide6.QtCore import QPointF, QRectF

from upright.app.model.stage.hud import Conditions

from .text_painter import EDGE, LEFT, RIGHT, TextPainter

_ROW = 15
_TOP = 46
_WIDEST_VALUE = 130
_GHOST_WORDS = "What it acts on"


class ConditionsPainter(TextPainter):
    """Paints `Conditions`."""

    def paint(self, conditions: Conditions) -> None:
        rows = conditions.rows[: max(int((self.height - _TOP - 70) / _ROW), 1)]
        names = max((self._width_of(name, 11) for name, _ in rows), default=0)
        values = min(max((self._width_of(value, 11) for _, value in rows), default=0), _WIDEST_VALUE)
        width = max(names + values + 12, self._width_of(_GHOST_WORDS, 11) + 26 if conditions.has_ghost else 0) + 18
        box = QRectF(0, 0, width, _ROW * (len(rows) + conditions.has_ghost) + 10)
        box.moveTopRight(QPointF(self.width - EDGE, _TOP))

        def draw() -> None:
            self._rounded_box(box, radius=7)
            self._measure("", 11)
            line = QRectF(box.left() + 9, box.top() + 5, width - 18, _ROW)
            for name, value in rows:
                self._write(name, line, self.p.muted, LEFT)
                self._write(value, line.adjusted(names + 10, 0, 0, 0), self.p.text, RIGHT)
                line.translate(0, _ROW)
            if conditions.has_ghost:
                self._write(_GHOST_WORDS, line, self.p.muted, LEFT)
                self._rounded_box(QRectF(line.right() - 18, line.center().y() - 3, 18, 6), self.p.good, 3)

        if rows:
            self._keep(conditions, box, draw)

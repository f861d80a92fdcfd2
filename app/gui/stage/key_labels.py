"""The keys of each motor, written beside its joint."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF

from upright.app.model.stage.hud import KeyLabel

from .text_painter import TextPainter

_CAP = 17  # the side of a keycap
_GAP = 46  # from the outermost joint to the labels


class KeyLabelPainter(TextPainter):
    """Paints `KeyLabel`s. The left hand's keys go to the left of the joints, and the right hand's to the right."""

    def paint(self, labels: Sequence[KeyLabel]) -> None:
        taken: list[QRectF] = []
        joints = [self._at(label.at) for label in labels]
        xs = [joint.x() for joint in joints]
        for label, joint in zip(labels, joints, strict=True):
            widths = [max(self._measure(cap, 11, True) + 6, _CAP) for cap in label.caps]
            box = QRectF(0, 0, sum(widths) + 2 * (len(widths) - 1), _CAP)
            outermost = max(xs) if label.side > 0 else min(xs)
            box.moveCenter(QPointF(outermost + label.side * (_GAP + box.width() / 2), joint.y() - _CAP / 2))
            while any(box.intersects(other.adjusted(-2, -2, 2, 2)) for other in taken):
                box.translate(0, 2)
            taken.append(box)
            self._set_pen(self.p.you if label.push else self.p.muted, 1)
            self.painter.drawLine(
                QLineF(joint, QPointF(box.left() if label.side > 0 else box.right(), box.center().y()))
            )
            self._caps(label, box, widths)

    def _caps(self, label: KeyLabel, box: QRectF, widths: Sequence[float]) -> None:
        """Draw a label's keycaps, and light the one that is pushing."""
        lit = [label.push != 0] if len(widths) == 1 else [label.push > 0, label.push < 0]
        left = box.left()
        for cap, width, is_lit in zip(label.caps, widths, lit, strict=True):
            key = QRectF(left, box.top(), width, _CAP)
            self._rounded_box(key, self.p.you if is_lit else self.p.text, 4)
            self._write(cap, key, self.p.panel)
            left += width + 2

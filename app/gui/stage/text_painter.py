"""The base class for painting text over a stage."""

from collections.abc import Callable, Hashable
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPen

from upright.app.gui.widgets.theme import colours, zoom
from upright.sim.core.scene import Point

_ROW = Qt.AlignmentFlag.AlignVCenter.value | Qt.TextFlag.TextDontClip.value  # plain numbers, which are quicker to pass
CENTRE = Qt.AlignmentFlag.AlignHCenter.value | _ROW
LEFT = Qt.AlignmentFlag.AlignLeft.value | _ROW
RIGHT = Qt.AlignmentFlag.AlignRight.value | _ROW
EDGE = 12


@lru_cache(64)
def _font(family: str, size: int, bold: bool) -> QFont:
    """A font. Qt looks up its glyphs afresh for each new object, so these are kept."""
    font = QFont(family)
    font.setPixelSize(size)
    font.setBold(bold)
    return font


@lru_cache(4096)
def _width(text: str, family: str, size: int, bold: bool) -> float:
    return QFontMetrics(_font(family, size, bold)).horizontalAdvance(text)


@lru_cache(16)
def _canvas(_content: Hashable) -> QImage:
    """The image that is kept for some content. It is null until that has been drawn on it."""
    return QImage()


class TextPainter:
    """Writes text and its backing boxes, in units that grow with the stage."""

    def __init__(self, painter: QPainter, width: int, height: int, to_widget: Callable[[Point], QPointF]) -> None:
        """Layouts are made for a stage of about 750 x 400, and are scaled a little for larger and smaller ones."""
        roomy = max(min(width / 800, height / 480), min(zoom(), width / 620, height / 260), 0.85)
        self._scale = min(roomy, 2.4) if width > 400 else 0.8
        painter.resetTransform()
        painter.scale(self._scale, self._scale)
        self.painter = painter
        self.width = width / self._scale
        self.height = height / self._scale
        self.p = colours()
        self._family = painter.font().family()
        self._font = self._family, 12, False
        self._to_widget = to_widget

    def _at(self, point: Point) -> QPointF:
        """Where a point of the scene is."""
        return self._to_widget(point) / self._scale

    def _keep(self, content: Hashable, box: QRectF, draw: Callable[[], None]) -> None:
        """Draw something that seldom changes, from a kept image. `content` must say all that `draw` puts in `box`."""
        painter = self.painter
        ratio = painter.device().devicePixelRatioF()
        scale = self._scale * ratio
        area = QRectF(box.topLeft() * scale, box.size() * scale).toAlignedRect()
        image = _canvas((content, box.getRect(), scale, ratio, self.p, self._family))
        if image.isNull():
            image.swap(QImage(area.size(), QImage.Format.Format_ARGB32_Premultiplied))
            image.fill(0)
            with QPainter(image) as self.painter:
                self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self.painter.translate(-area.topLeft())
                self.painter.scale(scale, scale)
                draw()
            self.painter = painter
            image.setDevicePixelRatio(ratio)
        painter.setWorldMatrixEnabled(False)
        painter.drawImage(QPointF(area.topLeft()) / ratio, image)
        painter.setWorldMatrixEnabled(True)

    def _measure(self, text: str, size: int, bold: bool = False) -> float:
        """Choose a font, and return the text's width in it."""
        self._font = self._family, size, bold
        self.painter.setFont(_font(*self._font))
        return _width(text, *self._font)

    def _width_of(self, text: str, size: int, bold: bool = False) -> float:
        """A text's width, without choosing its font."""
        return _width(text, self._family, size, bold)

    def _write(self, text: str, box: QRectF, colour: str, align: int = CENTRE) -> None:
        self.painter.setPen(QColor(colour))
        if _width(text, *self._font) > box.width() + 2:
            text = self.painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()) + 2)
        self.painter.drawText(box, align, text)

    def _wrap(self, text: str, width: float) -> list[str]:
        """The lines into which a text breaks, in the font that was last chosen."""
        lines: list[str] = []
        for word in text.split():
            if lines and self.painter.fontMetrics().horizontalAdvance(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines

    def _set_pen(self, colour: str, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
        """Choose a pen for lines with round ends and corners."""
        self.painter.setPen(QPen(QColor(colour), width, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin))
        self.painter.setBrush(Qt.BrushStyle.NoBrush)

    def _pill(self, text: str, centre: QPointF, colour: str) -> None:
        """Write a short label on a coloured background, kept within the stage."""
        box = QRectF(0, 0, self._measure(text, 12, True) + 18, 20)
        box.moveCenter(centre)
        box.moveLeft(max(2, min(box.left(), self.width - box.width() - 2)))
        box.moveTop(max(2, min(box.top(), self.height - box.height() - 2)))
        self._rounded_box(box, colour, 10)
        self._write(text, box, self.p.on_accent)

    def _rounded_box(self, box: QRectF, colour: str = "", radius: float = 9) -> None:
        fill = QColor(colour or self.p.panel)
        fill.setAlpha(255 if colour else 215)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(fill)
        self.painter.drawRoundedRect(box, radius, radius)

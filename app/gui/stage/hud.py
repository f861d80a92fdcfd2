"""The words over a stage: score, pilot, banner, result card, coach and key hints."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter

from upright.app.gui.widgets.theme import colours
from upright.app.model.stage.frame import Hud
from upright.sim.core.controls import Hints

_CENTRE = Qt.AlignmentFlag.AlignCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_EDGE = 12


class HudPainter:
    def __init__(self, painter: QPainter, width: int, height: int) -> None:
        """It is laid out for a stage of about 750 x 400, and grows or shrinks a little with larger and smaller ones."""
        zoom = min(max(min(width / 800, height / 480), 1.0), 2.4) if width > 480 else 0.8
        painter.scale(zoom, zoom)
        self.painter, self.width, self.height, self.p = painter, width / zoom, height / zoom, colours()
        self._font = QFont(painter.font())

    def paint(self, hud: Hud) -> None:
        self._standing(hud)
        if hud.card:
            self._card(hud)
        elif hud.banner:
            self._banner(hud)
        if hud.coach:
            key, action = hud.coach
            self._keys(((key, action),), self.height - 2 * _EDGE - 60, "Coach")
        if hud.hints:
            self._keys(hud.hints, self.height - _EDGE - 32)

    def _measure(self, text: str, size: int, bold: bool = False) -> float:
        """Choose a font, and return the text's width in it."""
        self._font.setPixelSize(size)
        self._font.setBold(bold)
        self.painter.setFont(self._font)
        return self.painter.fontMetrics().horizontalAdvance(text)

    def _write(self, text: str, box: QRectF, colour: str, align: Qt.AlignmentFlag = _CENTRE) -> None:
        self.painter.setPen(QColor(colour))
        fitted = self.painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()) + 2)
        self.painter.drawText(box, align | Qt.TextFlag.TextDontClip, fitted)

    def _plate(self, box: QRectF, colour: str = "", radius: float = 9) -> None:
        fill = QColor(colour or self.p.panel)
        fill.setAlpha(255 if colour else 215)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(fill)
        self.painter.drawRoundedRect(box, radius, radius)

    def _standing(self, hud: Hud) -> None:
        room = self.width - 2 * _EDGE
        if hud.badge:
            width = self._measure(hud.badge, 12, True) + 24
            box, room = QRectF(self.width - _EDGE - width, _EDGE, width, 26), room - width - 8
            self._plate(box, {"YOU": self.p.you, "AGENT": self.p.agent}.get(hud.badge, self.p.muted), 13)
            self._write(hud.badge, box, self.p.on_accent)
        if hud.score or hud.detail:
            score = self._measure("0" * max(3, len(hud.score)), 22, True) + 10 if hud.score else 0
            detail = min(self._measure(hud.detail, 12) + 10, room - score - 12) if hud.detail else 0
            self._plate(QRectF(_EDGE, _EDGE, score + detail + 12, 34))
            self._write(hud.detail, QRectF(_EDGE + 11 + score, _EDGE, detail - 10, 34), self.p.muted, _LEFT)
            self._measure("", 22, True)
            self._write(hud.score, QRectF(_EDGE + 6, _EDGE, score, 34), self.p.text)

    def _tone(self, hud: Hud) -> str:
        return {"good": self.p.good, "bad": self.p.bad}.get(hud.mood, self.p.text)

    def _banner(self, hud: Hud) -> None:
        size = 19 if self._measure(hud.banner, 19, True) < self.width - 70 else 13
        width = min(self._measure(hud.banner, size, True) + 40, self.width - 2 * _EDGE)
        box = QRectF((self.width - width) / 2, max(54, self.height * 0.2), width, 44)
        self._plate(box, radius=12)
        self._write(hud.banner, box.adjusted(10, 0, -10, 0), self._tone(hud))

    def _card(self, hud: Hud) -> None:
        height = 70 + 26 * len(hud.card)
        box = QRectF(self.width / 2 - 170, max(_EDGE, (self.height - height) / 2 - 20), 340, height)
        self._plate(box, self.p.panel, 14)
        self._measure("", 19, True)
        self._write(hud.banner, QRectF(box.left(), box.top() + 12, box.width(), 36), self._tone(hud))
        for index, cells in enumerate(hud.card):
            self._measure("", 14, index in (0, len(hud.card) - 1))
            top, tones = box.top() + 54 + 26 * index, (self.p.muted, self.p.you, self.p.agent)
            for cell, left, tone in zip(cells, (28, 112, 202), tones, strict=True):
                self._write(cell, QRectF(box.left() + left, top, 110, 26), tone, _LEFT if left == 28 else _RIGHT)

    def _keys(self, hints: Hints, top: float, lead: str = "") -> None:
        """A strip of keycaps, each with what it does."""
        parts = [(lead, "lead")] * bool(lead)
        for keys, words in hints:
            caps = keys.split() if len(keys) <= 3 else [keys]
            parts += [*((cap, "cap") for cap in caps), (words, "words")]
        widths = [max(22, self._measure(text, 12, kind != "words") + 14) for text, kind in parts]
        self._plate(QRectF(_EDGE, top, sum(widths) + 3 * len(parts) + 7, 32))
        x = _EDGE + 5.0
        for (text, kind), width in zip(parts, widths, strict=True):
            box = QRectF(x, top + 5, width, 22)
            self._measure("", 12, kind != "words")
            if kind == "cap":
                self._plate(box, self.p.agent if lead else self.p.text, 5)
            self._write(text, box, {"cap": self.p.panel, "lead": self.p.agent}.get(kind, self.p.text))
            x += width + 3

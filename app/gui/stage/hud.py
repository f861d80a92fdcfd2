"""The words over a stage: score, pilot, banner, countdown, end card, race card, coach and key hints."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient

from upright.app.model.stage.hud import Arrow, Hud, NameTag
from upright.app.render.drawing.crowds import grade_stops
from upright.sim.core.controls import Hints
from upright.sim.core.scene import Point

from .text_painter import EDGE, LEFT, RIGHT, TextPainter

STICK_REACH = 0.35  # of the stage, from its middle to where the mouse holds the stick fully over
_LINE = 18  # the height of a line of small text
_CARD_ROW = 23


class HudPainter(TextPainter):
    """Paints a `Hud`."""

    def paint(self, hud: Hud, craft: Point | None) -> None:
        craft_at = self._at(craft) if craft else None
        if hud.name_tag:
            self._name_tag(hud.name_tag)
        if hud.marker:
            self._marker(self._at(hud.marker))
        self._standing(hud)
        if hud.stick:
            self._stick(*hud.stick)
        if hud.card:
            self._race_card(hud)
        elif hud.sources or hud.tip or (hud.banner and hud.mood != "plain"):
            self._end_card(hud, craft_at.y() if craft_at else self.height)
        elif hud.banner or hud.countdown:
            self._prompt(hud, craft_at)
        if hud.coach and hud.key_labels:  # those are beside the craft, so it goes at the top
            self._coach(*hud.coach, hud.coach_keys, QPointF(0.4 * self.width, 0))
        elif hud.coach:
            self._coach(*hud.coach, hud.coach_keys, craft_at or QPointF(self.width / 2, self.height / 2))
        if hud.footnote:
            self._measure("", 12)
            box = QRectF(EDGE, self.height - EDGE - 56, self.width - 2 * EDGE, 20)
            self._write(hud.footnote, box, self.p.muted, RIGHT)
        if hud.hints:
            self._hints(hud.hints)
        if hud.arrow:
            self._arrow(hud.arrow)

    def _name_tag(self, tag: NameTag) -> None:
        """Draw a rival's outline, and its name to the left of its first line."""
        lines = [[self._at(point) for point in line] for line in tag.outline]
        self._set_pen(self.p.agent, 1.6, Qt.PenStyle.DashLine)
        for line in lines:
            self.painter.drawPolyline(line)
        corner = min(lines[0], key=lambda point: point.x() + point.y())
        centre = corner - QPointF(self._measure(tag.name[:24], 12, True) / 2 + 22, 16)
        centre.setY(max(centre.y(), 68))  # under the score
        self._set_pen(self.p.agent, 1)
        self.painter.drawLine(QLineF(centre, corner))
        self._pill(tag.name[:24], centre, self.p.agent)

    def _marker(self, at: QPointF) -> None:
        self._set_pen(self.p.you, 3)
        self.painter.drawPolyline([at + QPointF(-7, 8), at, at + QPointF(7, 8)])

    def _arrow(self, arrow: Arrow) -> None:
        shaft = QLineF(self._at(arrow.end), self._at(arrow.start))
        self._set_pen(self.p.you, 2)
        self.painter.drawEllipse(shaft.p2(), 8, 8)
        self._set_pen(self.p.you, 4)
        self.painter.drawLine(shaft)
        for turn in (-28, 28):
            barb = QLineF.fromPolar(min(14, shaft.length()), shaft.angle() + turn)
            self.painter.drawLine(barb.translated(shaft.p1()))
        self._pill(arrow.label, shaft.p1() - QPointF(0, 24), self.p.you)

    def _stick(self, across: float, up: float | None) -> None:
        """Draw the stick's position on a gauge along the bottom, and on one up the right if it has that axis."""
        gauges = [(QPointF(self.width / 2, self.height - 6), QPointF(STICK_REACH * self.width, 0), across)]
        if up is not None:
            gauges.append((QPointF(self.width - 6, self.height / 2), QPointF(0, -STICK_REACH * self.height), up))
        for middle, reach, share in gauges:
            knob = middle + reach * share
            side = QPointF(2, 2)
            self._rounded_box(
                QRectF(middle - reach, middle + reach).normalized().adjusted(-2, -2, 2, 2), self.p.border, 2
            )
            self._rounded_box(QRectF(middle - side * 2, middle + side * 2), self.p.muted, 4)
            self._rounded_box(QRectF(middle, knob).normalized().adjusted(-2, -2, 2, 2), self.p.you, 2)
            self._rounded_box(QRectF(knob - side * 2.5, knob + side * 2.5), self.p.you, 5)

    def _banner_size(self, banner: str, room: float) -> int:
        return 19 if self._measure(banner, 19, True) < room else 13

    def _tip_lines(self, tip: str, width: float) -> list[str]:
        self._measure("", 13)
        return self._wrap(tip and f"Tip: {tip}", width)

    def _write_tip(self, lines: list[str], card: QRectF) -> None:
        """Write a tip at the foot of a card."""
        self._measure("", 13)
        top = card.bottom() - 10 - _LINE * len(lines)
        for index, line in enumerate(lines):
            self._write(line, QRectF(card.left(), top + _LINE * index, card.width(), _LINE), self.p.warn)

    def _end_card(self, hud: Hud, craft_y: float) -> None:
        """Draw why the episode ended, a column for each part of the score, and any tip. It keeps clear of the craft."""
        rows = tuple((row[0].replace("-", "−"), *row[1:]) for row in hud.sources)
        if self.width < 560 and len(rows) > 1:  # only the totals fit
            rows = tuple(row[:1] for row in rows[1:])
        parts = len(rows[0]) - 1 if rows else 0
        lead = max((self._measure(row[0], 13, True) for row in rows), default=0) + (14 if parts else 0)
        pitch = max((self._measure(cell, 12) for row in rows for cell in row[1:]), default=0) + 12
        table = lead + pitch * parts
        size = self._banner_size(hud.banner, self.width - 70)
        inside = max(table, self._measure(hud.banner, size, True), 300 if hud.tip else 0)
        width = min(inside + 36, self.width - 2 * EDGE)
        tip = self._tip_lines(hud.tip, width - 30)
        height = 44 + sum(_LINE * len(block) + 6 for block in (rows, tip) if block)

        box = QRectF((self.width - width) / 2, max(56, self.height * 0.13), width, height)
        if craft_y < (0.38 if hud.mood == "bad" else 0.62) * self.height:  # a fallen pole hangs below its cart
            box.moveBottom(self.height - EDGE - (40 if hud.hints else 0))
            if box.top() < craft_y + 50 and self.width > width + 260:  # beside the keys, then
                box.moveBottomRight(QPointF(self.width - EDGE, self.height - EDGE))
        self._rounded_box(box, self.p.panel, 12)
        self._measure("", size, True)
        self._write(hud.banner, QRectF(box.left(), box.top() + 5, width, 34), self._tone(hud))
        self._sources(rows, QPointF(box.center().x() - table / 2, box.top() + 40), lead, pitch)
        self._write_tip(tip, box)
        if hud.cheer:
            self._pill(hud.cheer, QPointF(box.center().x(), box.top() - 3), self.p.you)

    def _sources(self, rows: tuple[tuple[str, ...], ...], corner: QPointF, lead: float, pitch: float) -> None:
        """Write the table of the score's parts. `lead` is its first column's width, and `pitch` that of the others."""
        for index, (title, *cells) in enumerate(rows):
            top = corner.y() + _LINE * index
            self._measure("", 13, True)
            tone = self.p.you if title.startswith("Your") else self.p.text
            self._write(title, QRectF(corner.x(), top, lead, _LINE), tone, LEFT)
            self._measure("", 12)
            for place, cell in enumerate(cells):
                tone = self.p.muted
                if index > 0 and cell != "+0":
                    tone = self.p.good if cell[0] == "+" else self.p.bad
                box = QRectF(corner.x() + lead + place * pitch, top, pitch, _LINE)
                self._write(cell.replace("-", "−") if index else cell, box, tone)

    def _standing(self, hud: Hud) -> None:
        """Draw the score with its detail and its bar at the top left, and the pilot's badge at the top right."""
        room = self.width - 2 * EDGE
        if hud.badge:
            room -= self._badge(hud.badge) + 8
        if not (hud.score or hud.detail):
            return
        score = self._width_of("0" * max(3, len(hud.score)), 22, True) + 10 if hud.score else 0
        detail = min(self._width_of(hud.detail, 12) + 10, room - score - 12) if hud.detail else 0
        box = QRectF(EDGE, EDGE, score + detail + 12, 34)

        def draw() -> None:
            self._rounded_box(box)
            self._measure("", 12)
            self._write(hud.detail, QRectF(EDGE + 11 + score, EDGE, detail - 10, 34), self.p.muted, LEFT)

        self._keep(("detail", hud.detail, score), box, draw)
        self._measure("", 22, True)
        self._write(hud.score.replace("-", "−"), QRectF(EDGE + 6, EDGE, score, 34), self.p.text)
        if hud.progress is not None:
            bar = QRectF(EDGE + 2, EDGE + 37, score + detail + 8, 4)
            self._rounded_box(bar, self.p.border, 2)
            bar.setWidth(bar.width() * hud.progress)
            self._rounded_box(bar, self.p.you, 2)

    def _badge(self, words: str) -> float:
        """Draw the pilot's badge, and return its width."""
        width = self._width_of(words, 12, True) + 24
        box = QRectF(self.width - EDGE - width, EDGE, width, 26)

        def draw() -> None:
            self._rounded_box(box, {"YOU": self.p.you, "AGENT": self.p.agent}.get(words.split()[0], self.p.muted), 13)
            self._measure("", 12, True)
            self._write(words, box, self.p.on_accent)

        self._keep(("badge", words), box, draw)
        return width

    def paint_colour_key(self, ends: tuple[str, str]) -> None:
        """Say under the badge what the two ends of a crowd's scale of colours mean."""
        first, last = (self._width_of(words, 12) + 20 for words in ends)
        box = QRectF(0, 0, first + 56 + last, 26)
        box.moveTopRight(QPointF(self.width - EDGE, EDGE + 42))

        def draw() -> None:
            self._rounded_box(box)
            bar = box.adjusted(first, 9, -last, -9)
            colours = QLinearGradient(bar.topLeft(), bar.topRight())
            for share, colour in grade_stops(self.p):
                colours.setColorAt(share, QColor(colour))
            self.painter.setBrush(colours)
            self.painter.drawRoundedRect(bar, 4, 4)
            self._measure("", 12)
            for words, side in zip(ends, (LEFT, RIGHT), strict=True):
                self._write(words, box.adjusted(10, 0, -10, 0), self.p.muted, side)

        self._keep(("colour key", ends), box, draw)

    def _tone(self, hud: Hud) -> str:
        return {"good": self.p.good, "bad": self.p.bad}.get(hud.mood, self.p.text)

    def _prompt(self, hud: Hud, craft: QPointF | None) -> None:
        """Draw the banner or the countdown. A pole or a lander may be anywhere above its base, so it goes below."""
        if hud.countdown:
            box = QRectF(0, 0, 64, 64)
            self._measure("", 38, True)
        else:
            size = self._banner_size(hud.banner, self.width - 70)
            box = QRectF(0, 0, min(self._measure(hud.banner, size, True) + 40, self.width - 2 * EDGE), 44)
        centre = max(76, 0.2 * self.height + 22)
        if hud.stick is not None and hud.stick[1] is None:  # a pole that swings may hang below as well
            centre = 78 if hud.detail or self.width < box.width() + 220 else EDGE + box.height() / 2
        elif craft is not None and craft.y() < 0.3 * self.height:  # between a lander and its pad
            centre = 0.45 * self.height
        elif craft is not None:
            centre = self.height - EDGE - 74
        box.moveCenter(QPointF(self.width / 2, centre))
        self._rounded_box(box, radius=32 if hud.countdown else 12)
        if hud.countdown:
            self._write(str(hud.countdown), box, self.p.you)
        else:
            self._write(hud.banner, box.adjusted(10, 0, -10, 0), self._tone(hud))

    def _race_card(self, hud: Hud) -> None:
        """Draw a race's results, under the score."""
        width = min(310, self.width - 2 * EDGE)
        tip = self._tip_lines(hud.tip, width - 30)
        height = 58 + _CARD_ROW * len(hud.card) + (_LINE * len(tip) + 4 if tip else 0)
        box = QRectF(EDGE, max(EDGE, min(58, self.height - height - EDGE)), width, height)
        self._rounded_box(box, self.p.panel, 14)
        self._measure("", 17 if self._measure(hud.banner, 17, True) < width - 20 else 14, True)
        self._write(hud.banner, QRectF(box.left(), box.top() + 8, width, 36), self._tone(hud))
        column = (width - 48) / 3
        for index, cells in enumerate(hud.card):
            self._measure("", 14, index in (0, len(hud.card) - 1))
            top = box.top() + 46 + _CARD_ROW * index
            tones = self.p.muted, self.p.you, self.p.agent
            for place, (cell, tone) in enumerate(zip(cells, tones, strict=True)):
                cell_box = QRectF(box.left() + 24 + place * column, top, column, _CARD_ROW)
                self._write(cell.replace("-", "−"), cell_box, tone, RIGHT if place else LEFT)
        self._write_tip(tip, box)

    def _coach(self, advised: str, words: str, keys: tuple[str, ...], craft: QPointF) -> None:
        """Draw the keys beside the craft, with the advised ones lit. Each keeps its place, to be read at a glance."""
        caps = keys or tuple(advised.split())
        side = 30
        width = max(len(caps) * (side + 4) + 8, self._measure("Coach: press nothing", 11) + 16)
        if not keys:
            width = max(width, self._measure(f"Coach: {words}", 11) + 16)
        box = QRectF(0, 0, width, 28 + (side if caps else -4))
        box.moveLeft(max(EDGE, min(craft.x() + 6, self.width - EDGE - width)))
        box.moveTop(max(56, min(craft.y() - box.height() + 16, self.height - EDGE - box.height())))
        self._rounded_box(box)
        self._set_pen(self.p.agent, 1.5)
        self.painter.drawRoundedRect(box, 9, 9)
        self._write(f"Coach: {words}", QRectF(box.left(), box.bottom() - 21, width, 18), self.p.text)
        self._measure("", 17, True)
        for place, cap in enumerate(caps):
            is_lit = cap in advised.split()
            left = box.center().x() + (place - len(caps) / 2) * (side + 4) + 2
            key = QRectF(left, box.top() + 6, side, side)
            self._rounded_box(key, self.p.agent if is_lit else self.p.raised, 6)
            self._write(cap, key, self.p.on_accent if is_lit else self.p.muted)

    def _hints(self, hints: Hints) -> None:
        """Draw a strip of keycaps at the bottom left, each with what it does."""
        parts = []  # each text, and whether it is on a keycap
        for keys, words in hints:
            parts += [(cap, True) for cap in (keys.split() if len(keys) <= 3 else [keys])]
            if words:
                parts.append((words, False))
        widths = [max(22, self._width_of(text, 12, is_cap) + 14) for text, is_cap in parts]
        strip = QRectF(EDGE, self.height - EDGE - 32, sum(widths) + 3 * len(parts) + 7, 32)
        self._keep(("hints", *parts), strip, lambda: self._keycaps(strip, parts, widths))

    def _keycaps(self, strip: QRectF, parts: list[tuple[str, bool]], widths: list[float]) -> None:
        self._rounded_box(strip)
        x = strip.left() + 5
        for (text, is_cap), width in zip(parts, widths, strict=True):
            box = QRectF(x, strip.top() + 5, width, 22)
            self._measure("", 12, is_cap)
            if is_cap:
                self._rounded_box(box, self.p.text, 5)
            self._write(text, box, self.p.panel if is_cap else self.p.text)
            x += width + 3

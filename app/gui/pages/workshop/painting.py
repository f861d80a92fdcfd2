"""Paints a design at rest: the grid, the ground, the pad and the parts."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QLinearGradient, QPainter, QPen, QPolygonF

from upright.app.gui.widgets.theme import colours
from upright.app.model.workshop.geometry import direction, towards
from upright.app.model.workshop.snapping import GRID_PIXELS
from upright.app.model.workshop.view import View
from upright.app.palette import mix
from upright.app.render.art.rigs.colours import meadow_of, part_colour
from upright.sim.core.scene import Point
from upright.sim.rigs.design import Design, Part

_LABEL_PIXELS = 80  # the least distance between the grid's numbered lines
_SPOKES = 5


def faded(colour: str, opacity: float) -> QColor:
    made = QColor(colour)
    made.setAlphaF(opacity)
    return made


def round_pen(colour: str | QColor, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    return QPen(QColor(colour), width, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


class DesignPainter:
    """Paints one design in one view."""

    def __init__(self, painter: QPainter, view: View, design: Design) -> None:
        self.painter = painter
        self.view = view
        self.design = design
        self.palette = colours()

    def at(self, point: Point) -> QPointF:
        return QPointF(*self.view.to_pixels(point))

    def disc(self, centre: QPointF, radius: float, fill: str | QColor | None, pen: QPen | None = None) -> None:
        self.painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else QBrush(QColor(fill)))
        self.painter.setPen(pen or QPen(Qt.PenStyle.NoPen))
        self.painter.drawEllipse(centre, radius, radius)

    def line(self, start: QPointF, end: QPointF, pen: QPen) -> None:
        self.painter.setPen(pen)
        self.painter.drawLine(start, end)

    def polygon(self, points: list[QPointF], fill: QColor | QBrush) -> None:
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(fill)
        self.painter.drawPolygon(QPolygonF(points))

    def capsule(self, part: Part, colour: str | QColor, margin: float = 0.0) -> None:
        """Fill a part's outline, grown by some pixels."""
        radius = max(part.radius * self.view.scale, 1.5) + margin
        if part.end is None:
            self.disc(self.at(part.start), radius, colour)
        else:
            self.line(self.at(part.start), self.at(part.end), round_pen(colour, 2 * radius))

    # The scenery.

    def sky(self) -> None:
        p = self.palette
        wash = QLinearGradient(0, 0, 0, self.view.height)
        wash.setColorAt(0, QColor(mix(p.panel, p.sky, 0.55)))
        wash.setColorAt(1, QColor(mix(p.panel, p.horizon, 0.3)))
        self.painter.fillRect(QRectF(0, 0, self.view.width, self.view.height), wash)

    def _multiples(self, pitch: float) -> tuple[list[float], list[float]]:
        """The multiples of a length that are in view: across, and up."""
        left, top = self.view.to_world((0, 0))
        right, bottom = self.view.to_world((self.view.width, self.view.height))

        def between(low: float, high: float) -> list[float]:
            return [step * pitch for step in range(math.ceil(low / pitch), math.floor(high / pitch) + 1)]

        return between(left, right), between(bottom, top)

    def grid(self) -> None:
        view = self.view
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for pixels, opacity in ((GRID_PIXELS, 0.035), (_LABEL_PIXELS, 0.07)):
            xs, ys = self._multiples(view.pitch(pixels))
            columns = (view.to_pixels((x, 0))[0] for x in xs)
            rows = (view.to_pixels((0, y))[1] for y in ys)
            self.painter.setPen(QPen(faded(self.palette.text, opacity), 0))
            self.painter.drawLines([QLineF(x, 0, x, view.height) for x in columns])
            self.painter.drawLines([QLineF(0, y, view.width, y) for y in rows])
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def rulers(self) -> None:
        view = self.view
        xs, ys = self._multiples(view.pitch(_LABEL_PIXELS))
        self.painter.setPen(QColor(self.palette.muted))
        for x in xs:
            if 40 < (column := view.to_pixels((x, 0))[0]) < view.width - 44:
                self.painter.drawText(QPointF(column + 4, view.height - 7), f"{x:zg} m")
        for y in ys:
            if 18 < (line := view.to_pixels((0, y))[1]) < view.height - 24:
                self.painter.drawText(QPointF(7, line - 4), f"{y:zg} m")

    def _surface(self, left: float, right: float) -> list[QPointF]:
        corners = [x for x, _ in self.design.ground if left < x < right]
        return [self.at((x, self.design.ground_height(x))) for x in (left, *corners, right)]

    def ground(self) -> None:
        if not self.design.ground:
            return
        p = self.palette
        left, right = (self.view.to_world((x, 0))[0] for x in (-4, self.view.width + 4))
        surface = self._surface(left, right)
        floor = max(self.view.height, *(point.y() for point in surface))
        earth = faded(mix(p.panel, meadow_of(p).grass, 0.45), 0.92)
        self.polygon([*surface, QPointF(surface[-1].x(), floor), QPointF(surface[0].x(), floor)], earth)
        self.painter.setPen(round_pen(mix(meadow_of(p).grass, p.text, 0.25), 2))
        self.painter.drawPolyline(surface)
        if self.design.goal == "land" and (self.design.target or self.design.parts):
            self._pad(*(self.design.target or self.design.pad))

    def _pad(self, left: float, right: float) -> None:
        surface = self._surface(left, right)
        self.painter.setPen(round_pen(self.palette.you, 5))
        self.painter.drawPolyline(surface)
        for foot in (surface[0], surface[-1]):
            top = foot - QPointF(0, 30)
            self.line(foot, top, round_pen(self.palette.steel, 2))
            self.polygon([top, top + QPointF(16, 6), top + QPointF(0, 12)], QColor(self.palette.you))

    # The rig.

    def parts(self, lit: int | None = None, selected: int | None = None, signs: bool = True) -> None:
        """Paint the parts. The selected one and what it carries are in front, since others may hide them."""
        design = self.design
        in_front = design.carried_by(selected) if selected else []
        order = [*(place for place in range(len(design.parts)) if place not in in_front), *in_front]
        if design.parts and not design.is_free:
            self._mount(design.parts[0])
        for place in order:
            if place in (lit, selected):
                self._halo(design.parts[place], faded(self.palette.text, 0.9 if place == selected else 0.35))
            self._part(place)
            if signs and design.parts[place].fragile:
                self._warning_sign(design.parts[place])
        for place in order:
            self._joint(design.parts[place])

    def _mount(self, part: Part) -> None:
        """What fixes the first part to the world."""
        steel = self.palette.steel
        joint = self.at(part.start)
        if part.joint == "slide":
            reach = self.view.metres(self.view.width)
            low, high = part.range or (-reach, reach)
            xs = [x for x, _ in part.ends]
            ends = (self.at((x, part.start[1])) for x in (min(xs) + low, max(xs) + high))
            self.line(next(ends), next(ends), round_pen(faded(steel, 0.6), 4))
        else:
            size = min(part.radius * self.view.scale, 30) + 14
            corners = [joint, joint + QPointF(-size, 1.3 * size), joint + QPointF(size, 1.3 * size)]
            self.polygon(corners, faded(steel, 0.55))
            self.line(corners[1] - QPointF(5, 0), corners[2] + QPointF(5, 0), round_pen(steel, 3))

    def _part(self, place: int) -> None:
        part = self.design.parts[place]
        colour = part_colour(self.design, place, self.palette)
        dark = mix(colour, "#000000", 0.45)
        if self._is_spoked(part):
            self._wheel(part, colour, dark)
            return
        if part.thrust:
            self._flame(part)
        self.capsule(part, dark, 1)
        self.capsule(part, colour, -0.5)

    def _is_spoked(self, part: Part) -> bool:
        return part.end is None and part.joint == "hinge" and part.radius * self.view.scale > 6

    def _wheel(self, part: Part, colour: str, dark: str) -> None:
        """A wheel, through which the parts behind it can be seen."""
        radius = part.radius * self.view.scale
        for spoke in range(_SPOKES):
            rim = towards(part.start, math.tau * spoke / _SPOKES, 0.85 * part.radius)
            self.line(self.at(part.start), self.at(rim), round_pen(dark, max(0.05 * radius, 1)))
        self.disc(self.at(part.start), 0.9 * radius, faded(colour, 0.2), round_pen(colour, 0.2 * radius))

    def _halo(self, part: Part, colour: QColor) -> None:
        if self._is_spoked(part):
            self.disc(self.at(part.start), part.radius * self.view.scale + 1, None, round_pen(colour, 3))
        else:
            self.capsule(part, colour, 3.5)

    def _flame(self, part: Part) -> None:
        """A flame behind each end from which a thruster pushes."""
        for tail, head in (part.ends, part.ends[::-1])[: 1 if part.one_way else 2]:
            back = direction(head, tail)
            width = max(part.radius, self.view.metres(5))
            sides = [towards(tail, back + turn, width) for turn in (math.pi / 2, -math.pi / 2)]
            tip = towards(tail, back, 3 * width + self.view.metres(10))
            self.polygon([self.at(point) for point in (*sides, tip)], faded(self.palette.you, 0.75))

    def _warning_sign(self, part: Part) -> None:
        centre = self.at(part.centre) - QPointF(0, 0 if part.end else 16)  # a wheel has its joint in the middle
        self.disc(centre, 7, self.palette.bad, round_pen(self.palette.panel, 1))
        self.line(centre - QPointF(0, 3.5), centre + QPointF(0, 0.3), round_pen(self.palette.panel, 2))
        self.disc(centre + QPointF(0, 3.6), 1.1, self.palette.panel)

    def _joint(self, part: Part) -> None:
        """A hinge is round, a slide is long and a weld is square. A motor fills it, and a spring coils round it."""
        if part.joint == "free":
            return
        p = self.palette
        centre = self.at(part.start)
        size = min(max(0.6 * part.radius * self.view.scale, 2.0), 6.0)
        if part.spring:
            self._coil(centre, size)
        self.painter.setPen(round_pen(p.window, 1.5))
        self.painter.setBrush(QColor(p.agent if part.motor else p.chassis))
        if part.joint == "hinge":
            self.painter.drawEllipse(centre, size, size)
        else:
            half = QPointF(1.9 * size, 0.8 * size) if part.joint == "slide" else QPointF(0.8 * size, 0.8 * size)
            self.painter.drawRoundedRect(QRectF(centre - half, centre + half), 2, 2)

    def _coil(self, centre: QPointF, size: float) -> None:
        turns = (math.tau * step / 20 for step in range(36))
        self.painter.setPen(round_pen(self.palette.chassis, min(1.3, size / 4)))
        self.painter.drawPolyline(
            [centre + QPointF(math.cos(turn), math.sin(turn)) * size * (1.1 + 0.08 * turn) for turn in turns]
        )

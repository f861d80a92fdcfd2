"""Paints what the tools add to a design: limits, handles, the next joint and the keyboard's cursor."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor

from upright.app.model.workshop.geometry import towards
from upright.app.model.workshop.handles import arc_radius, limit_points, rest_angle
from upright.app.model.workshop.tools import Tools
from upright.sim.core.scene import Point
from upright.sim.rigs.design import Part

from .painting import DesignPainter, faded, round_pen


def paint_markings(paint: DesignPainter, tools: Tools) -> None:
    p = paint.palette
    selected = tools.shown.place_of(tools.editor.selected_name)
    handles = tools.handles()
    if selected is not None and "low" in handles:
        _limits(paint, tools.shown.parts[selected])
    under_pointer = tools.handle_at(tools.pointer) if tools.pointer else None
    for name, point in handles.items():
        size = 7.0 if name == under_pointer else 5.0
        paint.disc(paint.at(point), size, p.accent if name in ("low", "high") else p.text, round_pen(p.window, 1.5))
    ground = tools.shown.design.ground
    for corner in ground if tools.tool == "ground" and len(ground) > 1 else ():
        paint.disc(paint.at(corner), 4, p.text, round_pen(p.window, 1.5))
    if tools.pointer is not None and (joint := tools.joint_in_prospect) is not None:
        paint.line(paint.at(joint), paint.at(tools.pointer), round_pen(faded(p.text, 0.3), 1, Qt.PenStyle.DotLine))
        paint.disc(paint.at(joint), 5, faded(p.text, 0.35), round_pen(p.text, 1.5))


def _limits(paint: DesignPainter, part: Part) -> None:
    assert part.range is not None
    accent = paint.palette.accent
    joint = paint.at(part.start)
    low, high = map(paint.at, limit_points(part, paint.view))
    if part.joint == "slide":
        paint.line(low, high, round_pen(accent, 2))
        paint.line(joint, QPointF(joint.x(), low.y()), round_pen(accent, 1))
        for point, limit in zip((low, high), part.range, strict=True):
            tag(paint, point - QPointF(0, 18), f"{limit:+zg} m")
        return
    radius = arc_radius(part, paint.view)
    corner = QPointF(radius, radius) * paint.view.scale
    start = math.degrees(rest_angle(part)) + part.range[0]
    span = min(part.range[1] - part.range[0], 360)
    paint.painter.setPen(round_pen(accent, 1.5))
    paint.painter.setBrush(faded(accent, 0.16))
    paint.painter.drawPie(QRectF(joint - corner, joint + corner), round(16 * start), round(16 * span))
    for limit in part.range:
        beyond = towards(part.start, rest_angle(part) + math.radians(limit), radius + paint.view.metres(26))
        tag(paint, paint.at(beyond), f"{limit:+zg}°")


def tag(paint: DesignPainter, centre: QPointF, words: str) -> None:
    """A few words on a plate."""
    painter = paint.painter
    box = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(words) + 10, 17)
    box.moveCenter(centre)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(faded(paint.palette.raised, 0.85))
    painter.drawRoundedRect(box, 5, 5)
    painter.setPen(QColor(paint.palette.text))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, words)


def paint_cursor(paint: DesignPainter, point: Point) -> None:
    centre = paint.at(point)
    for arm in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
        paint.line(centre + arm * 5, centre + arm * 14, round_pen(paint.palette.you, 2))


def paint_invitation(paint: DesignPainter) -> None:
    """On an empty page, the outline of a first rod and what to do."""
    p = paint.palette
    middle = QPointF(paint.view.width / 2, paint.view.height * 0.45)
    half = QPointF(90, 0)
    paint.line(middle - half, middle + half, round_pen(faded(p.text, 0.09), 36))
    paint.line(middle - half, middle + half, round_pen(faded(p.text, 0.5), 2, Qt.PenStyle.DashLine))
    paint.disc(middle - half, 5, p.muted)
    for side in (-7, 7):
        paint.line(middle + half, middle + half + QPointF(-9, side), round_pen(p.muted, 2))
    painter = paint.painter
    painter.save()
    font = painter.font()
    font.setPixelSize(17)
    painter.setFont(font)
    painter.setPen(QColor(p.text))
    box = QRectF(0, middle.y() - 70, paint.view.width, 36)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, "Drag here to draw a body")
    painter.restore()

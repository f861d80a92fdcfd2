"""Draws a `Shot` on a widget or an image: pygame's picture, with the words on top."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPicture
from PySide6.QtWidgets import QWidget

from upright.app.gui.widgets.theme import colours
from upright.app.model.stage.frame import Readout
from upright.app.model.stage.hud import Hud
from upright.app.model.stage.recent import Shot
from upright.app.render.drawing.shapes import Size
from upright.app.render.painter import Painter, Pixels
from upright.sim.core.scene import Point
from upright.sim.core.task import Task

from .conditions import ConditionsPainter
from .hud import HudPainter
from .key_labels import KeyLabelPainter
from .model_card import ModelCardPainter
from .overlay import OverlayPainter
from .race_painter import RacePainter

_Layout = tuple[int, int, Callable[[Point], QPointF]]  # a width, a height, and where each point of the world is


def as_image(pixels: Pixels, ratio: float) -> QImage:
    """A QImage that shares these pixels, which must outlive it."""
    image = QImage(pixels.buffer, *pixels.size, pixels.stride, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    return image


def device_size(widget: QWidget) -> Size:
    ratio = widget.devicePixelRatioF()
    return round(widget.width() * ratio), round(widget.height() * ratio)


@lru_cache(16)
def _corners(width: int, height: int, radius: int) -> list[QPainterPath]:
    """The four corners that rounding cuts off. One path for all four would be rasterised over the whole stage."""
    side = 2 * radius
    paths = []
    for x, y, start in ((width - side, 0, 0), (0, 0, 90), (0, height - side, 180), (width - side, height - side, 270)):
        paths.append(path := QPainterPath(QPointF(width * bool(x), height * bool(y))))
        path.arcTo(QRectF(x, y, side, side), start, 90)
    return paths


def round_corners(painter: QPainter, width: int, height: int, radius: int, colour: str) -> None:
    """Cover a picture's corners with the colour around it."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for corner in _corners(width, height, radius):
        painter.fillPath(corner, QColor(colour))


def _compact(hud: Hud) -> Hud:
    """A display that keeps clear of the overlay's tables and of a crowd. It puts an episode's ending by the score."""
    if hud.card or not (hud.sources or hud.mood != "plain"):
        return hud
    return replace(hud, detail=" · ".join(filter(None, [hud.banner, hud.cheer])), banner="", sources=(), tip="")


class StagePainter:
    """Draws one stage's shots, in order. `pictures` keeps the smoke and trails from one to the next."""

    def __init__(self, parallax: bool = True) -> None:
        self._parallax = parallax
        self.pictures = Painter(colours(), parallax=parallax)
        self._tables: QPicture | None = None  # the overlay's
        self.tables_age = 0  # in frames

    def reset(self) -> None:
        """Forget the effects and the numbers of the last episode."""
        self.pictures.reset()
        self._tables = None

    def paint(self, painter: QPainter, width: int, height: int, ratio: float, shot: Shot) -> None:
        """Fill an area that has `ratio` device pixels to each of its units."""
        if self.pictures.palette is not colours():
            self.pictures = Painter(colours(), parallax=self._parallax)
        size = round(width * ratio), round(height * ratio)
        scene = shot.frame.scene

        def to_widget(point: Point) -> QPointF:
            return QPointF(*self.pictures.to_pixels(scene, size, point)) / ratio

        layout = width, height, to_widget
        pixels = self.pictures.paint_frame(shot.frame, size, min(shot.seconds, 0.25))
        painter.drawImage(0, 0, as_image(pixels, ratio))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if shot.tether:
            _draw_tether(painter, *map(to_widget, shot.tether))
        hud = shot.hud
        if shot.task and shot.readout:
            self._paint_overlay(painter, layout, shot.task, shot.readout, moving=shot.seconds > 0)
            hud = _compact(hud)
        if shot.frame.race:
            crafts = [QPointF(*craft) / ratio for craft in pixels.crafts]
            RacePainter(painter, *layout).paint(shot.frame.race, crafts)
            hud = replace(hud, banner="")  # the verdict, which heads the table of results
        elif shot.frame.crowd:
            hud = _compact(hud)
        KeyLabelPainter(painter, *layout).paint(hud.key_labels)
        hud_painter = HudPainter(painter, *layout)
        if shot.frame.crowd and shot.frame.crowd.grades is not None and not shot.readout:
            is_group = shot.frame.crowd.advantages is not None
            hud_painter.paint_colour_key(("Worse than its group", "Better") if is_group else ("First", "Latest"))
        elif hud.conditions and not (shot.readout or hud.card):  # those take its place
            ConditionsPainter(painter, *layout).paint(hud.conditions)
        if hud.model and not (shot.frame.race or hud.card or hud.sources):
            ModelCardPainter(painter, *layout).paint(hud.model)
        hud_painter.paint(hud, scene.craft)
        painter.resetTransform()

    def _paint_overlay(self, painter: QPainter, layout: _Layout, task: Task, readout: Readout, moving: bool) -> None:
        """Paint the overlay. Its tables are redrawn only every fifth moving frame.

        They take many calls to Qt, and each call may wait for a busy training thread.
        """
        self.tables_age = self.tables_age + 1 if moving and self.tables_age < 4 and self._tables is not None else 0
        if self._tables is None or not self.tables_age:
            self._tables = QPicture()
            with QPainter(self._tables) as recorder:
                recorder.setFont(painter.font())
                recorder.setRenderHint(QPainter.RenderHint.Antialiasing)
                OverlayPainter(recorder, *layout).paint_tables(task, readout)
        OverlayPainter(painter, *layout).paint_marks(readout)
        painter.resetTransform()
        painter.drawPicture(0, 0, self._tables)


def _draw_tether(painter: QPainter, held: QPointF, mouse: QPointF) -> None:
    painter.setPen(QPen(QColor(colours().you), 2.5, Qt.PenStyle.DotLine, Qt.PenCapStyle.RoundCap))
    painter.drawLine(held, mouse)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colours().you))
    painter.drawEllipse(held, 4, 4)
    painter.drawEllipse(mouse, 6, 6)

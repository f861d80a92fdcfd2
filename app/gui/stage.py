"""The stage: pygame's picture, wrapped by Qt, with the words on top."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...sim.scene import FrameScene, Point
from ..model.playground import Playground
from ..model.show import Extra, Hud, Picture, Show
from ..render.frames import FrameSource
from ..render.painter import Frame, Ghost, Painter
from .hud import HudPainter
from .theme import colours

_RADIUS = 10


def as_image(frame: Frame, ratio: float) -> QImage:
    """It shares the frame's pixels, so the frame must outlive it."""
    image = QImage(frame.buffer, *frame.size, frame.stride, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    return image


def _ghost(extra: Extra) -> Ghost:
    p = colours()
    looks = {"agent": (p.agent, 0.45), "you": (p.you, 0.45), "candidate": (p.muted, 0.14), "elite": (p.good, 0.4)}
    return Ghost(extra.scene, *looks[extra.role])


class Stage(QWidget):
    lost_keyboard = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 110)
        self.setAccessibleName("Stage")
        self.paints = 0
        self._painter = Painter(colours())
        self._show: Show | None = None
        self._picture: Picture | None = None
        self._hud, self._cuts, self._seconds = Hud(), 0, 0.0
        self._source: FrameSource | None = None

    def present(self, show: Show | None, seconds: float = 0.0, idle: str = "") -> None:
        """Let `seconds` pass in the show, and repaint if anything has changed."""
        passed = show.advance(seconds) if show else 0.0
        picture, hud = (show.picture(), show.hud()) if show else (None, Hud(banner=idle))
        if show is not self._show or (show and show.cuts != self._cuts):
            self._painter.reset()
        self._show, self._cuts = show, show.cuts if show else 0
        if self._source is not None and (show is None or show.task.name != self._source.task.name):
            self.release()
        if show and picture and picture.moment:
            self._source = self._source or FrameSource(show.task)
            self._source.request(*picture.moment)
            picture = picture._replace(scene=self._source.latest())
            if isinstance(picture.scene, FrameScene) and picture.scene.pixels is None:
                hud = replace(hud, banner=self._source.problem or "Waiting for the environment's picture…")
        if passed or self._source or (picture, hud) != (self._picture, self._hud):
            self.update()
        self._picture, self._hud, self._seconds = picture, hud, self._seconds + passed

    def release(self) -> None:
        """End the process that draws an outside environment, if there is one."""
        if self._source is not None:
            self._source.close()
            self._source = self._picture = None

    @property
    def _pixels(self) -> tuple[int, int]:
        ratio = self.devicePixelRatioF()
        return round(self.width() * ratio), round(self.height() * ratio)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._painter.palette is not colours():
            self._painter = Painter(colours())
        scene, pilot, extras, _ = self._picture or Picture(FrameScene(None), "agent")
        ghosts = [_ghost(extra) for extra in extras]
        frame = self._painter.paint(scene, self._pixels, pilot=pilot, ghosts=ghosts, dt=min(self._seconds, 0.25))
        self._seconds, self.paints = 0.0, self.paints + 1
        with QPainter(self) as painter:
            painter.drawImage(0, 0, as_image(frame, self.devicePixelRatioF()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            corners = QPainterPath()
            corners.addRect(QRectF(self.rect()).adjusted(-1, -1, 1, 1))
            corners.addRoundedRect(QRectF(self.rect()), _RADIUS, _RADIUS)
            painter.fillPath(corners, QColor(colours().window))
            if isinstance(self._show, Playground) and (tether := self._show.world.tether()):
                self._draw_tether(painter, *map(self._to_widget, tether))
            HudPainter(painter, self.width(), self.height()).paint(self._hud)

    def _draw_tether(self, painter: QPainter, held: QPointF, mouse: QPointF) -> None:
        painter.setPen(QPen(QColor(colours().you), 2.5, Qt.PenStyle.DotLine, Qt.PenCapStyle.RoundCap))
        painter.drawLine(held, mouse)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours().you))
        painter.drawEllipse(held, 4, 4)
        painter.drawEllipse(mouse, 6, 6)

    def _to_widget(self, point: Point) -> QPointF:
        assert self._picture is not None
        return QPointF(*self._painter.to_pixels(self._picture.scene, self._pixels, point)) / self.devicePixelRatioF()

    def _to_world(self, event: QMouseEvent) -> Point:
        assert self._picture is not None
        at = event.position() * self.devicePixelRatioF()
        return self._painter.to_world(self._picture.scene, self._pixels, (at.x(), at.y()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if isinstance(self._show, Playground):
            world = self._show.world
            (world.drop_crate if event.button() == Qt.MouseButton.RightButton else world.grab)(*self._to_world(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if isinstance(self._show, Playground):
            self._show.world.drag(*self._to_world(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if isinstance(self._show, Playground) and event.button() != Qt.MouseButton.RightButton:
            self._show.world.release()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.lost_keyboard.emit()

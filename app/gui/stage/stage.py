"""The stage: the widget that shows an episode, a sandbox or a race."""

from dataclasses import replace

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QMouseEvent, QPainter, QPaintEvent, QRegion
from PySide6.QtWidgets import QSizePolicy, QWidget

from upright.app.gui.widgets.theme import colours
from upright.app.model.stage.frame import Frame, FrameSource
from upright.app.model.stage.hud import Hud
from upright.app.model.stage.recent import RecentShots, Shot
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.app.render.external_pictures import ExternalPictures
from upright.sim.core.scene import Point
from upright.sim.external.scene import PictureScene

from .mouse import pass_mouse_on
from .screen_reader import ScreenReader
from .stage_painter import StagePainter, device_size, round_corners
from .stage_painter import as_image as as_image

_RADIUS = 10
_UNDER_CARD_EVERY = 15  # paints
_EMPTY = Frame(PictureScene(None), "agent")


class Stage(QWidget):
    """The widget that draws a `FrameSource`. `recent` has the last seconds of that source."""

    lost_keyboard = Signal()
    dragged = Signal(object, object)  # the point of the world under the mouse, and the buttons that are down

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 110)
        self.setAccessibleName("Stage")
        self._screen_reader = ScreenReader(self)
        self.paints = 0
        self.overlay = False
        self.recent = RecentShots()
        self.card: QWidget | None = None  # an opaque child, which hides the stage but for its rounded corners
        self._overlaid = False  # whether the last frame had the overlay
        self._painter = StagePainter()
        self._source: FrameSource | None = None
        self._frame: Frame | None = None
        self._hud = Hud()
        self._cuts = 0
        self._seconds = 0.0  # simulated, since the last paint
        self._external = ExternalPictures()

    def present(self, source: FrameSource | None, seconds: float = 0.0, idle: str = "") -> None:
        """Let `seconds` pass in the source, and repaint if anything has changed."""
        passed = source.advance(seconds) if source else 0.0
        plain_frame, hud = (source.frame(), source.hud()) if source else (None, Hud(banner=idle))
        cut = self._follow(source)
        frame = plain_frame
        if source and frame and frame.moments:
            frame = self._external.fill(source.task, frame)
            hud = self._with_picture_status(frame, hud)
        changed = bool(passed or cut or (frame, hud, self.overlay) != (self._frame, self._hud, self._overlaid))
        if changed or (self.overlay and self._painter.tables_age):
            self.update(self._area_to_repaint(cut))
        self._overlaid = self.overlay
        self._frame = frame
        self._hud = hud
        self._screen_reader.describe(hud)
        self._seconds += passed
        if plain_frame is not None:  # an outside environment's pictures are too large to keep, and are drawn again
            self.recent.watch(seconds, passed, changed, cut, lambda: self._shot(plain_frame))

    def _area_to_repaint(self, cut: bool) -> QRegion:
        """Usually all but what lies under the card. Repainting that repaints the card and its buttons too."""
        area = QRegion(self.rect())
        if self.card is not None and self.card.isVisible() and not cut and self.paints % _UNDER_CARD_EVERY:
            return area.subtracted(QRegion(self.card.geometry()))
        return area

    def _follow(self, source: FrameSource | None) -> bool:
        """Take up a source, and return whether it is a new one or its time has jumped."""
        cuts = source.cuts if source else 0
        cut = source is not self._source or cuts != self._cuts
        if cut:
            self._painter.reset()
        if source is not self._source:
            self.recent = RecentShots()
        if self._external.task and (source is None or source.task != self._external.task):
            self.release()
        self._source = source
        self._cuts = cuts
        return cut

    def _with_picture_status(self, frame: Frame, hud: Hud) -> Hud:
        """Add to a display why an outside environment has no picture, if it has none."""
        if self._external.problem:  # its numbers are all that there is to see
            self.overlay = True
            return replace(hud, footnote=self._external.problem)
        if isinstance(frame.scene, PictureScene) and frame.scene.pixels is None:
            return replace(hud, banner="Waiting for the environment's picture…")
        return hud

    def release(self) -> None:
        """End the processes that draw an outside environment, if there are any."""
        if self._external.task:
            self._external.close()
            self._frame = None

    def _shot(self, frame: Frame | None) -> Shot:
        source = self._source
        if source is None or frame is None:
            return Shot(None, _EMPTY, self._hud)
        readout = source.readout() if self.overlay else None
        tether = source.world.tether() if isinstance(source, SandboxModel) else None
        return Shot(source.task, frame, self._hud, readout, tether, self._seconds)

    def paintEvent(self, event: QPaintEvent) -> None:
        shot = self._shot(self._frame)
        self._seconds = 0.0
        self.paints += 1
        with QPainter(self) as painter:
            self._painter.paint(painter, self.width(), self.height(), self.devicePixelRatioF(), shot)
            round_corners(painter, self.width(), self.height(), _RADIUS, colours().window)

    def to_widget(self, point: Point) -> QPointF:
        assert self._frame is not None
        pixel = self._painter.pictures.to_pixels(self._frame.scene, device_size(self), point)
        return QPointF(*pixel) / self.devicePixelRatioF()

    def _to_world(self, event: QMouseEvent) -> Point:
        assert self._frame is not None
        at = event.position() * self.devicePixelRatioF()
        return self._painter.pictures.to_world(self._frame.scene, device_size(self), (at.x(), at.y()))

    def _mouse(self, event: QMouseEvent) -> None:
        if self._frame is not None and self._source is not None:
            at = self._to_world(event)
            pass_mouse_on(event, at, self.size(), self._source, self._frame.scene, self._hud)
            self.dragged.emit(at, event.buttons())

    mousePressEvent = mouseMoveEvent = mouseReleaseEvent = _mouse

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.lost_keyboard.emit()

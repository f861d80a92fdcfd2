"""The sheet on which a design is drawn, with the mouse or with the keyboard's cursor."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QSinglePointEvent, QWheelEvent

from upright.app.gui.stage.stage_painter import round_corners
from upright.app.gui.widgets.canvas import Canvas
from upright.app.gui.widgets.theme import colours
from upright.app.model.workshop.tools import Tools
from upright.sim.core.scene import Point

from .markings import paint_cursor, paint_invitation, paint_markings, tag
from .painting import DesignPainter

Key = Qt.Key
_ARROWS: dict[int, Point] = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}
_ZOOM_KEYS: dict[int, float] = {Key.Key_Plus: 1.25, Key.Key_Equal: 1.25, Key.Key_Minus: 0.8}
_STEP_PIXELS = 8
_LONG_STEP_PIXELS = 40
_EDGE_PIXELS = 24  # the view follows a cursor that comes this near its edge


class DesignCanvas(Canvas):
    """Shows the tools' draft, and passes the pointer to them."""

    pointed = Signal()  # the pointer has moved, or been pressed or released

    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self.tools = tools
        self.view = tools.view
        self._by_keyboard = False
        self._fits_on_resize = True  # until the user has worked in the view
        self._panning_from: Point | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(240, 160)
        self.setAccessibleName("Design")
        self.pointed.connect(self.update)

    def fit(self, with_world: bool = False) -> None:
        self.view.width, self.view.height = self.box.width(), self.box.height()
        editor = self.tools.editor
        largest = editor.rules.mission.max_size if editor.rules else 0.0
        self.view.fit(editor.draft.design, with_world=with_world, least_width=1.4 * largest)
        self._fits_on_resize = not with_world
        self.update()

    def fit_next(self) -> None:
        """Show the rig from close by, or if it is shown so already, show its whole world."""
        before = replace(self.view)
        self.fit()
        if self.view == before:
            self.fit(with_world=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.view.width, self.view.height = self.box.width(), self.box.height()
        if self._fits_on_resize:
            self.fit()

    def draw(self, painter: QPainter) -> str:
        tools = self.tools
        self.view.width, self.view.height = self.box.width(), self.box.height()
        paint = DesignPainter(painter, self.view, tools.shown.design)
        paint.sky()
        paint.grid()
        paint.ground()
        paint.rulers()
        is_choosing = tools.tool == "move" and not tools.is_pressed
        under = tools.parts_at(tools.pointer) if tools.pointer and is_choosing else []
        paint.parts(next(iter(under), None), tools.shown.place_of(tools.editor.selected_name))
        paint_markings(paint, tools)
        if not tools.shown.parts and tools.tool == "rod":
            paint_invitation(paint)
        if tools.pointer is not None and self._by_keyboard:
            paint_cursor(paint, tools.pointer)
        if tools.problem:
            tag(paint, QPointF(self.view.width / 2, 22), tools.problem)
        painter.resetTransform()
        round_corners(painter, self.width(), self.height(), 10, colours().window)
        return ""

    # The mouse.

    def _pixel(self, event: QSinglePointEvent) -> Point:
        at = event.position() / self.magnification
        return at.x(), at.y()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The left button uses the tool. Any other drags the view, as does the left with nothing to drag."""
        self._by_keyboard = self._fits_on_resize = False
        self.tools.cancel()
        is_left = event.button() == Qt.MouseButton.LeftButton
        if not (is_left and self.tools.press(self.view.to_world(self._pixel(event)))):
            self._panning_from = self._pixel(event)
        self.pointed.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, y = pixel = self._pixel(event)
        if self._by_keyboard and self.tools.is_pressed:
            return
        self._by_keyboard = False
        self.tools.move(self.view.to_world(pixel))
        if self._panning_from is not None:
            self.view.pan(x - self._panning_from[0], y - self._panning_from[1])
            self._panning_from = pixel
        self._show_what_a_press_would_do()
        self.pointed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._panning_from = None
        self.tools.release()
        self.pointed.emit()

    def _show_what_a_press_would_do(self) -> None:
        tools = self.tools
        point = tools.pointer
        assert point is not None
        if tools.handle_at(point) or (tools.tool == "ground" and tools.corner_at(point) is not None):
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        elif tools.tool != "move":
            self.setCursor(Qt.CursorShape.CrossCursor)
        else:
            self.setCursor(Qt.CursorShape.SizeAllCursor if tools.parts_at(point) else Qt.CursorShape.OpenHandCursor)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(1.0015 ** event.angleDelta().y(), self._pixel(event))

    def _zoom(self, factor: float, about: Point) -> None:
        self._fits_on_resize = False
        self.view.zoom(factor, about)
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        if not (self._by_keyboard or self.tools.is_pressed):
            self.tools.pointer = None
            self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.tools.cancel()
        self._panning_from = None
        self.update()

    # The keyboard.

    @property
    def _cursor(self) -> Point:
        """Where the keyboard's cursor is, in pixels."""
        pointer = self.tools.pointer
        return self.view.to_pixels(pointer) if pointer else (self.view.width / 2, self.view.height / 2)

    def move_cursor_to(self, point: Point) -> None:
        """Move the keyboard's cursor to a point of the world, and keep it in view."""
        self._by_keyboard = True
        self._fits_on_resize = False
        self.tools.move(point)
        x, y = self._cursor
        inside_x = min(max(x, _EDGE_PIXELS), self.view.width - _EDGE_PIXELS)
        inside_y = min(max(y, _EDGE_PIXELS), self.view.height - _EDGE_PIXELS)
        self.view.pan(inside_x - x, inside_y - y)
        self.pointed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        tools = self.tools
        x, y = self._cursor
        if event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier):
            event.ignore()
        elif key in _ARROWS:
            step = _LONG_STEP_PIXELS if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else _STEP_PIXELS
            right, down = _ARROWS[key]
            self.move_cursor_to(self.view.to_world((x + step * right, y + step * down)))
        elif key in (Key.Key_Return, Key.Key_Enter):
            if not event.isAutoRepeat():
                self._press_or_release()
        elif key in _ZOOM_KEYS:
            self._zoom(_ZOOM_KEYS[key], (x, y))
        elif key == Key.Key_Escape and tools.is_pressed:
            tools.cancel()
            self.pointed.emit()
        elif key == Key.Key_Escape and tools.editor.selected is not None:
            tools.editor.select(None)
        else:
            event.ignore()

    def _press_or_release(self) -> None:
        point = self.view.to_world(self._cursor)
        if self.tools.is_pressed or not self.tools.press(point):
            self.tools.release()
        self.move_cursor_to(point)

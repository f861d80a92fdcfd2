"""Painting a grid by keyboard."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame

from upright.app.gui.stage.stage import Stage

from .grid_editor import GridEditor

_MOVES = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_BUTTONS = {
    Qt.Key.Key_Return: Qt.MouseButton.LeftButton,
    Qt.Key.Key_Enter: Qt.MouseButton.LeftButton,
    Qt.Key.Key_Delete: Qt.MouseButton.RightButton,
}


class CellCursor(QFrame):
    """An outline around one cell of the stage. The arrows move it, Return paints that cell, and Delete erases it."""

    def __init__(self, stage: Stage, editor: GridEditor, driving: Callable[[], bool]) -> None:
        super().__init__(stage)
        self._stage = stage
        self._editor = editor
        self._driving = driving
        self._cell = 0, 0  # from the left, and from the bottom
        self.setProperty("role", "cursor")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        stage.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.Resize, QEvent.Type.FocusOut):
            self.hide()
        return event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and self._use_key(event)

    def _use_key(self, event: QKeyEvent) -> bool:
        key = Qt.Key(event.key())
        if not self._editor.isVisible() or self._driving() or event.matches(QKeySequence.StandardKey.Undo):
            return False
        if key not in _MOVES and key not in _BUTTONS:
            self.hide()
            return False
        if not self.isVisible():  # the first key only shows where it is
            self._move(0, 0)
        elif key in _MOVES:
            self._move(*_MOVES[key])
        else:
            centre = self._cell[0] + 0.5, self._cell[1] + 0.5
            self._editor.stroke(centre, _BUTTONS[key])
            self._editor.stroke(centre, Qt.MouseButton.NoButton)
        return True

    def _move(self, right: int, up: int) -> None:
        size = self._editor.size_form.values
        x = min(max(self._cell[0] + right, 0), size.columns - 1)
        y = min(max(self._cell[1] + up, 0), size.rows - 1)
        self._cell = x, y
        self.setGeometry(QRectF(self._stage.to_widget((x, y + 1)), self._stage.to_widget((x + 1, y))).toRect())
        self.show()

"""What the window asks of each of its four modes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from upright.agents.policies.policy import Policy
from upright.agents.training.history import Snapshot
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.layout import row

if TYPE_CHECKING:
    from upright.app.gui.plots.plot import Plot


class Page(QWidget):
    player: PlayerPanel | None = None
    inspector: QWidget | None = None

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.context = context

    def arrange(self, side: QWidget, centre: QWidget, right: QWidget | None = None) -> None:
        """The side panels grow a little on a large screen, and the centre takes the rest."""
        layout = row(spacing=8)
        layout.setContentsMargins(8, 0, 8, 8)
        for widget, least, share in ((side, 276, 2), (centre, 0, 9), (right, 244, 2)):
            if widget is not None:
                layout.addWidget(widget, share)
                if least:
                    widget.setMinimumWidth(least)
                    widget.setMaximumWidth(round(least * 1.7))
        self.setLayout(layout)

    def enter(self) -> None:
        """The page has come into view."""

    def leave(self) -> None:
        if self.player is not None:
            self.player.rest()

    def tick(self, seconds: float, frame: int) -> None:
        """One frame, while in view. Costly panels take turns, by the frame's number."""

    def poll(self) -> None:
        """One frame, in view or not."""

    def main_action(self) -> None:
        """What the page's main button does."""

    def list_algorithms(self) -> None:
        """A plugin has been loaded."""

    def shut_down(self) -> None:
        """The window is closing."""
        self.leave()
        if self.player is not None:
            self.player.playback.record()

    # What the File menu works on.

    def policy(self) -> Policy | None:
        return None

    def snapshots(self) -> Sequence[Snapshot]:
        return ()

    def plot(self) -> "Plot | None":
        return None

    def focus_stage(self) -> None:
        if self.player is not None:
            self.player.stage.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Keys that no control had a use for."""
        chord = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier)
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.focus_stage()
        elif chord or self.player is None or not self.player.isVisible() or not self.player.key_down(event):
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self.context.keys.release(event.key())

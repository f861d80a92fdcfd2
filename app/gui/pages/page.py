"""The base class of the window's pages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from upright.agents.policies.policy import Policy
from upright.agents.training.history import Snapshot
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.layout import column
from upright.app.gui.widgets.panes import Pane, Panes, Split
from upright.app.gui.widgets.theme import sized

if TYPE_CHECKING:
    from upright.app.gui.plots.plot import Plot


# The names of panes.
STAGE = "Stage"
INSIDE = "Inside the agent"
PLOTS = "Plots"
MICROSCOPE = "Microscope"


class Page(QWidget):
    """One page of the window. The window calls these methods, and a page overrides those that it needs."""

    tab = ""  # the mode that it belongs to, if it has no tab of its own
    player: PlayerPanel | None = None
    panes: Panes

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.context = context

    def arrange(
        self, name: str, side: tuple[str, QWidget], centre: Pane | Split, inspector: QWidget | None = None
    ) -> None:
        """Lay out a side panel, a centre and perhaps an inspector.

        On a large screen the centre takes most of the room.
        """
        items = [Pane(side[0], sized(side[1], minimumWidth=276), 22, rank=2, most=400), centre]
        if inspector is not None:
            items.append(Pane(INSIDE, sized(inspector, minimumWidth=244), 20, rank=1, most=420))
        self.lay_out(name, items)

    def lay_out(self, name: str, items: Sequence[Pane | Split], bar: QWidget | None = None) -> None:
        """Lay out panes in a row, under a `bar` if there is one."""
        self.setObjectName(name)
        key = f"panes/{name}"
        context = self.context
        self.panes = Panes(Split("page", False, items), context.recall(key), lambda text: context.remember(key, text))
        self.setLayout(layout := column(*filter(None, [bar]), self.panes, grow=self.panes, spacing=8))
        layout.setContentsMargins(8, 0, 8, 8)

    def lecture_panels(self) -> list[str]:
        """The names of the panels that can stand beside the stage in lecture mode."""
        return [name for name in self.panes.panes if name != STAGE][::-1]

    def panel_in_use(self) -> str:
        """A panel that the user has switched on, and that lecture mode should therefore open with."""
        return ""

    def present(self, panel: str | None) -> None:
        """Show the stage and this panel alone, or with None go back to the user's own arrangement."""
        self.panes.lecture([] if panel is None else [STAGE, panel])

    def enter(self) -> None:
        """Called when the page comes into view."""

    def leave(self) -> None:
        """Called when the page goes out of view."""
        if self.player is not None:
            self.player.rest()

    def tick(self, seconds: float, frame: int) -> None:
        """Called at each frame while the page is in view. Costly panels take turns, by the frame's number."""

    def poll(self) -> None:
        """Called at each frame, whether or not the page is in view."""

    def main_action(self) -> None:
        """What the page's main button does."""

    def list_algorithms(self) -> None:
        """Called when a plugin has been loaded."""

    def stop(self) -> None:
        """Stop any run that the page is training, and keep it."""

    @property
    def is_saving(self) -> bool:
        """Whether a run's folder is still being written, so that a closing window has to wait."""
        return False

    def shut_down(self) -> None:
        """Called when the window closes."""
        self.leave()
        if self.player is not None:
            self.player.playback.record()

    # What the File menu works on.

    def save_own_work(self) -> bool:
        """Offer to save what the user has made on this page. Returns False if it has only a policy to save."""
        return False

    def policy(self) -> Policy | None:
        return None

    def snapshots(self) -> Sequence[Snapshot]:
        return ()

    def plot(self) -> "Plot | None":
        return None

    def focus_stage(self) -> None:
        (self.player.stage if self.player is not None and self.player.isVisibleTo(self) else self).setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Handle a key that no control has used."""
        chord = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier)
        if event.key() == Qt.Key.Key_Escape and self.panes.filling:
            self.panes.fill("")
        elif event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.focus_stage()
        elif chord or not self.key_down(event):
            event.ignore()

    def key_down(self, event: QKeyEvent) -> bool:
        """Handle a key, and return whether it was one of this page's."""
        return self.player is not None and self.player.isVisible() and self.player.key_down(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self.context.keys.release(event.key())

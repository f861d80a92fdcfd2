"""The row above the Train page's stage: what to train, the main button, the pace, the status, and the panels."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from upright.app.gui.widgets.controls import Line, Segments, button, label, progress_bar, tip
from upright.app.gui.widgets.layout import column, row
from upright.app.gui.widgets.theme import px, set_glyph, sized
from upright.app.model.training.status import status_line
from upright.app.model.training.trainer import Progress

_PACES = {"step": "Step", "watch": "Slow", "full": "Full"}
_PACE_HINTS = {
    "step": "The real training episodes, in real time.",
    "watch": "Learning unfolds over about half a minute, and stops once the task is solved.",
    "full": "As fast as the computer can, for all of its steps.",
}
_MAIN_GLYPHS = {"Pause": "pause", "Save…": "content-save"}
_WIDTH_FOR_WORDS = 1150  # in a narrower bar, the panels' buttons have only their icons


class _Status(Line):
    """A line of facts. Those at its end that do not fit are left out whole."""

    def shown_text(self) -> str:
        metrics = self.fontMetrics()
        text = self.text()
        while " · " in text and metrics.horizontalAdvance(text) > self.width():
            text = text.rpartition(" · ")[0]
        return metrics.elidedText(text, Qt.TextElideMode.ElideRight, self.width())


class RunBar(QWidget):
    """The bar's controls. The page connects them."""

    def __init__(self, task_picker: QWidget, algorithms: QWidget) -> None:
        super().__init__()
        self.go = sized(button("Train", None, "play", "main", "Start, pause or resume (Ctrl+Return)"), width=108)
        self.halt = button("", None, "stop", hint="Stop the run and keep it (Ctrl+.)")
        self.more = button("", None, "fast-forward", hint="Continue training the last run")
        for small in (self.halt, self.more):
            sized(small, width=38, height=36)
        self.paces = Segments(_PACES, _PACE_HINTS)
        self.bar = progress_bar()
        self.bar.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.status = _Status("note")
        self.settings = button("Settings", None, "tune", "segment", "The algorithm's and the task's settings")
        self.inside = button("Inside", None, "brain", "segment", "Look inside the agent (Ctrl+I)")
        self.microscope = button(
            "Microscope", None, "microscope", "segment", "See one update with its numbers (Ctrl+K)"
        )
        self._panels = {one: one.text() for one in (self.settings, self.inside, self.microscope)}
        for one in self._panels:
            one.setCheckable(True)
            sized(one, minimumWidth=36)
        sized(task_picker, maximumWidth=196)
        sized(algorithms, minimumWidth=96, maximumWidth=176, height=36)
        standing = column(None, self.status, self.bar, None, spacing=2)
        choices = task_picker, algorithms, self.go, self.halt, self.more
        layout = row(*choices, label("Pace", "note"), self.paces, standing, *self._panels, spacing=6)
        for place, share in ((0, 30), (1, 24), (7, 40)):
            layout.setStretch(place, share)
        self.setLayout(layout)

    def show_edits(self, count: int) -> None:
        """Say on the Settings button how many settings are not at their defaults."""
        self._panels[self.settings] = f"Settings ({count})" if count else "Settings"
        self._label_panels()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._label_panels()

    def _label_panels(self) -> None:
        for one, words in self._panels.items():
            one.setText(words if self.width() >= px(_WIDTH_FOR_WORDS) else "")

    def show_action(self, words: str) -> None:
        """Say what the main button would do."""
        self.go.setText(words)
        set_glyph(self.go, _MAIN_GLYPHS.get(words, "play"))

    def show_progress(self, progress: Progress | None, otherwise: str) -> None:
        self.bar.setVisible(progress is not None and progress.state != "finished")
        self.bar.setValue(round(progress.share * self.bar.maximum()) if progress else 0)
        self.status.setText(status_line(progress) if progress else otherwise)
        self.status.setToolTip(tip(self.status.text()))

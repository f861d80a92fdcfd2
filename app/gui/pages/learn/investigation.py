"""The readings and the diagnosis in a mission about finding a fault."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtWidgets import QWidget

from upright.agents.diagnosis.finding import GREEDY, RETURN, Finding
from upright.agents.support.disk import write_atomically
from upright.agents.training.readings_table import readings_csv
from upright.app.gui.plots.readings_panel import ReadingsPanel
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import button, label
from upright.app.gui.widgets.layout import column, row
from upright.app.gui.widgets.theme import colours, zoom
from upright.app.model.training.curves import Curves
from upright.app.model.training.diagnosis import fix_words
from upright.app.model.training.readings import ReadingChoice, plotted_readings, run_lines
from upright.app.report.series import Series

from .training_view import TrainingView


class Investigation(QWidget):
    """The button that asks for the diagnosis, and its answer. The page places `readings`, and connects `ask`.

    Both are of the seed that is on the stage.
    """

    def __init__(self, context: AppContext, view: TrainingView) -> None:
        super().__init__()
        self._view = view
        self._curves: Curves | None = None
        self._keys: set[str] = set()  # every reading so far, so that the plots keep their places between seeds
        self._look = colours().name, zoom()
        self.readings = ReadingsPanel(context, self._lines_of, self._save_readings)
        self.readings.choice = ReadingChoice()  # a reading that was put away in Train may hold the clue
        hint = "What Upright makes of the latest run. It costs no stars."
        self.ask = button("Ask for the diagnosis", None, "stethoscope", "segment", hint)
        self.title = label(role="finding", wrap=True)
        self.message = label(role="field", wrap=True)
        self.setLayout(column(row(self.ask, None), self.title, self.message, spacing=4))
        self._show(None, "", "")

    def diagnose(self, controls: Collection[str]) -> None:
        """Give the likeliest finding, and as much of its fix as the player's `controls` can make."""
        if (run := self._view.typical_run) is None:
            return
        if (finding := next(iter(run.findings), None)) is None:
            self._show(None, "No fault was found", "The readings of this run look healthy.")
            return
        fix = {name: value for name, value in finding.settings.items() if name in controls}
        self._show(finding, finding.title, f"{finding.message} Try {fix_words(fix)}." if fix else finding.message)

    def _show(self, finding: Finding | None, title: str, message: str) -> None:
        self.ask.setVisible(not title)
        for widget, text in ((self.title, title), (self.message, message)):
            widget.setText(text)
            widget.setVisible(bool(text))
        self.readings.mark(finding)
        stretch = None
        if finding is not None and finding.curve in (RETURN, GREEDY) and self._curves is not None:
            stretch = self._curves.stretch(finding.steps, self._view.plot.labels[0])
        self._view.plot.shade(stretch)

    def clear(self) -> None:
        """Make ready for another mission."""
        self._keys = set()
        self.readings.offer({}, "steps")
        self._show(None, "", "")

    def tick(self, frame: int) -> None:
        self.ask.setEnabled(self._view.typical_run is not None)
        if self._view.typical_run is None and self.title.text():  # another try has begun
            self._show(None, "", "")
        curves = self._view.curves_on_stage
        look = colours().name, zoom()
        if frame % 12 == 6 and (curves is not self._curves or look != self._look):
            self._curves = curves
            self._look = look
            self._keys.update(curves.diagnostics if curves else ())
            self.readings.offer(plotted_readings(self._keys), "steps")
        elif frame % 2 == 1:
            self.readings.redraw_next()

    def _lines_of(self, key: str) -> list[Series]:
        return run_lines(self._curves, key, self._curves.colour, colours()) if self._curves else []

    def _save_readings(self, path: Path) -> None:
        write_atomically(path, readings_csv(self._curves.diagnostics if self._curves else {}))

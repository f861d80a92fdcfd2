"""A run's returns, with its readings beside them. Dragging along the returns picks an earlier snapshot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QSplitter

from upright.agents.diagnosis.finding import Finding
from upright.agents.support.disk import write_atomically
from upright.agents.training.history import Snapshot
from upright.agents.training.readings_table import readings_csv
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Choice, button
from upright.app.gui.widgets.form import spell
from upright.app.gui.widgets.panes import GAP
from upright.app.gui.widgets.theme import colours, px, sized, zoom
from upright.app.model.training.comparison import REPEATS, Comparison, study_of
from upright.app.model.training.curves import EVERYTHING, POINTS, Curves
from upright.app.model.training.readings import plotted_readings, run_lines
from upright.app.model.training.story import Milestone
from upright.app.report.series import Series

from .fork_dialog import ForkDialog
from .plot import Marker, Plot
from .readings_panel import ReadingsPanel

MAX_MARKS = 12
_LEAST_READABLE_WIDTH = 170  # of the readings' panel


class ReturnsPlot(Plot):
    """The returns of the present run and of earlier ones, with the buttons that fork and repeat them."""

    snapshot_chosen = Signal(object)  # a snapshot, or None for the present

    def __init__(self, context: AppContext) -> None:
        self.context = context
        self.runs = Comparison()
        self.milestones: Sequence[Milestone] = ()  # those that the present run has reached
        self.moment: Snapshot | None = None
        self.picked: int | None = None  # the step that the user picked; `moment` is the snapshot nearest to it
        self.evidence: tuple[int, int] | None = None  # the steps that a diagnosis points to
        self._last_algorithm: type | None = None
        self.axis = Choice(
            {"episodes": "Return by episode", "steps": "Return by step"}, "What the plot runs over", fitted=True
        )
        self._now = button("Now", lambda: self.choose_snapshot(None), role="segment", hint="Back to the present agent")
        hint = "Drag along the plot to pick a moment. Then change a setting there, and train that future too."
        self.fork = button("Fork…", self._ask_to_fork, role="segment", hint=hint)
        hint = (
            f"One pair of runs proves little. Repeat this run on {REPEATS} seeds as a study, with its parent or the "
            "latest other run in view."
        )
        self.repeat = button(f"Repeat ×{REPEATS}", self._repeat, role="segment", hint=hint)
        self._clear = button("", self._forget, "eraser", "quiet", "Take the earlier runs off the plot")
        self.readings = button("", None, "chart-multiple", "quiet", "Show the learner's readings, such as its loss")
        self.readings.setCheckable(True)
        controls = self.axis, self.fork, self.repeat, self._now, self._clear, self.readings
        super().__init__(*controls, placeholder="Returns appear here as it learns.", on_pick=self._pick)
        self.axis.chosen.connect(self.redraw)
        self.view.setAccessibleName("Returns")
        self.redraw()

    @property
    def curves(self) -> Curves | None:
        return self.runs.present

    def set_aside(self) -> None:
        """Keep the present run on the plot as an earlier one."""
        self.runs.set_aside()
        self.moment = self.picked = None
        self.milestones = ()
        self.hidden -= {"present", "shaped"}
        self.view.forget_zoom()

    def show_alone(self, curves: Curves | None) -> None:
        """Show one run, with only those that it was forked from."""
        self.set_aside()
        self.hidden = set()
        self.runs.show_alone(curves)
        self.redraw()

    def _forget(self) -> None:
        self.hidden -= self.runs.earlier.keys()
        self.runs.earlier = {}
        self.redraw()

    def choose_snapshot(self, moment: Snapshot | None, step: int | None = None) -> None:
        """Choose an earlier snapshot, or with None the present policy."""
        self.picked = step if step is not None or moment is None else moment.step
        if moment is not self.moment:
            self.moment = moment
            self.snapshot_chosen.emit(moment)
        self.redraw()

    def _pick(self, x: float) -> None:
        if self.curves is not None:
            self.choose_snapshot(
                self.curves.nearest_snapshot(x, self.axis.value), self.curves.step_at(x, self.axis.value)
            )

    def _ask_to_fork(self) -> None:
        if self.curves is not None:
            ForkDialog(self.context, self.curves, self.curves.last_step if self.picked is None else self.picked)

    def _repeat(self) -> None:
        self.context.run_study.emit(study_of(self.runs.pair(self.hidden)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}.get(event.key())
        if step is None or self.curves is None or not (snapshots := self.curves.snapshots):
            event.ignore()
            return
        at = sum(self.moment is None or one.step < self.moment.step for one in snapshots) + step
        self.choose_snapshot(snapshots[max(at, 0)] if at < len(snapshots) else None)

    def table(self) -> Sequence[Series]:
        return self.runs.lines(self.axis.value, colours(), None, EVERYTHING)

    def redraw(self) -> None:
        algorithm = None if self.curves is None else self.curves.config.algorithm
        plays = self.curves is None or self.curves.config.plays
        if algorithm and (not plays or (algorithm.few_episodes and algorithm is not self._last_algorithm)):
            self.axis.set("steps")  # with no episodes, the user has no choice
        self._last_algorithm = algorithm
        axis = self.axis.value
        p = colours()
        lines = self.runs.lines(axis, p, POINTS, (axis == self.labels[0] and self.view.x_span) or EVERYTHING)
        self.show_series(lines, axis, "return", steady_range(lines))
        self._now.setVisible(self.picked is not None)
        self._clear.setVisible(len(self.runs.shown()) > 1)
        self.repeat.setVisible(bool(self.runs.pair(self.hidden)))
        self.fork.setVisible(self.curves is not None and self.curves.folder is not None)
        self.shade(self.curves.stretch(self.evidence, axis) if self.curves and self.evidence else None)
        marks = []
        if (curves := self.curves) is not None:
            tones = {"success": p.accent, "player": p.you, "solved": p.good}
            marks += [Marker(curves.place(one.step or 0, axis), one.title, tones[one.kind]) for one in self.milestones]
            for change in curves.config.changes[-MAX_MARKS:]:
                words = (
                    "edited"
                    if isinstance(change.value, str)
                    else f"{change.name.replace('_', ' ')} {spell(change.value)}"
                )
                marks.append(Marker(curves.place(change.step, axis), words, p.warn))
            if (origin := curves.config.fork) is not None:
                marks.append(
                    Marker(curves.place(origin.step, axis), "fork" if origin.exact else "fork from a snapshot", p.warn)
                )
            if self.picked is not None:
                marks.append(Marker(curves.place(self.picked, axis), "", p.text))
        self.show_marks(marks)


def steady_range(lines: Sequence[Series]) -> tuple[float, float] | None:
    """A y range without the lowest outliers. An untrained lander can score thousands below the rest."""
    values = [one.y for one in lines if len(one.y) and not one.dots]
    if len(values) < 2:
        return None
    low = min(np.percentile(y, 2) for y in values)
    high = max(one.y.max() for one in lines if len(one.y))
    return (float(low), float(high)) if not np.isclose(low, high) else None


class RunPlots(QSplitter):
    """The returns, and on request the readings beside or below them. Without room for both, they take turns."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(handleWidth=GAP)
        self._context = context
        self.returns = ReturnsPlot(context)
        self.readings = ReadingsPanel(context, self._lines_of, self._save_readings)
        self._finding: Finding | None = None
        self._drawn: list[Sequence[object]] = [[], []]
        self.addWidget(self.returns)
        self.addWidget(self.readings)
        self.setSizes([3000, 3000])
        self.restoreState(QByteArray.fromBase64(context.recall("plots").encode()))
        self.splitterMoved.connect(
            lambda: context.remember("plots", bytes(self.saveState().toBase64().data()).decode())
        )
        sized(self, minimumHeight=170)
        self.returns.readings.setChecked(context.recall("readings") == "yes")
        self.returns.readings.toggled.connect(self._switch_readings)
        self.readings.back.clicked.connect(self.returns.readings.toggle)
        self._offer_readings()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setOrientation(
            Qt.Orientation.Horizontal if self.width() > 1.5 * self.height() else Qt.Orientation.Vertical
        )
        super().resizeEvent(event)
        self._show_what_fits()

    def mark(self, finding: Finding | None) -> None:
        """Shade a finding's evidence. If that is a reading, its plot is shown even while the others are not."""
        if finding != self._finding:
            self._finding = finding
            self._offer_readings()

    def _shade_returns(self) -> None:
        """Shade the evidence's steps on the returns, unless a reading's plot is in view to show them."""
        finding = self._finding
        is_readable = not self.readings.isHidden() and self.readings.width() >= px(_LEAST_READABLE_WIDTH)
        shown_already = self.readings.has_evidence and is_readable
        evidence = None if finding is None or shown_already else finding.steps
        if evidence != self.returns.evidence:
            self.returns.evidence = evidence
            self.returns.redraw()

    def _switch_readings(self, on: bool) -> None:
        self._context.remember("readings", "yes" if on else "no")
        self._offer_readings()

    def tick(self, frame: int) -> None:
        """Redraw the returns five times a second, and the readings in turn. No frame redraws two plots."""
        turn = frame // 6 % 2
        if frame % 6 == 0 and (self.returns, self.readings)[turn].isVisible():
            now = [self.returns.curves, colours(), zoom(), *self.returns.runs.earlier.values()]
            if list(map(id, now)) != list(map(id, self._drawn[turn])):
                self._drawn[turn] = now
                if turn == 0:
                    self.returns.redraw()
                else:
                    self._offer_readings()
        if frame % 6 == 3 and self.readings.isVisible():
            self.readings.redraw_next()
            self._shade_returns()  # the readings may have been resized

    def _offer_readings(self) -> None:
        curves = self.returns.curves
        asked_for = self.returns.readings.isChecked()
        self.readings.evidence_only = not asked_for
        self.readings.offer(plotted_readings(curves.diagnostics if curves else ()), "steps")
        self.readings.mark(self._finding)
        self._show_what_fits()

    def _show_what_fits(self) -> None:
        asked_for = self.returns.readings.isChecked()
        room = self.width() - self.returns.minimumSizeHint().width() - self.handleWidth()
        is_cramped = self.orientation() == Qt.Orientation.Horizontal and room < px(_LEAST_READABLE_WIDTH)
        self.returns.setVisible(not (asked_for and is_cramped))
        self.readings.back.setVisible(self.returns.isHidden())
        self.readings.setVisible(asked_for or (self.readings.has_evidence and not is_cramped))
        self._shade_returns()

    def _lines_of(self, key: str) -> list[Series]:
        if (curves := self.returns.curves) is None:
            return []
        return run_lines(curves, key, self.returns.runs.look_of(curves).colour, colours())

    def _save_readings(self, path: Path) -> None:
        curves = self.returns.curves
        write_atomically(path, readings_csv(curves.diagnostics if curves else {}))

"""A run's returns, with its diagnostics beside them. Dragging along the returns travels in time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from upright.agents.training.history import Snapshot
from upright.app.gui.widgets.controls import Choice, button, tip
from upright.app.gui.widgets.form import spell
from upright.app.gui.widgets.layout import row
from upright.app.gui.widgets.theme import colours
from upright.app.model.training.curves import POINTS, Curves
from upright.app.palette import mix
from upright.app.report.series import Series

from .plot import Mark, Plot

MAX_EARLIER = 5
MAX_MARKS = 12


class ReturnsPlot(Plot):
    travelled = Signal(object)  # a snapshot, or None for the present

    def __init__(self) -> None:
        self.axis = Choice({"episodes": "episodes", "steps": "steps"}, "What the plot runs over", fitted=True)
        self._now = button("Now", lambda: self.travel(None), role="segment", hint="Back to the present agent")
        self._clear = button("", self._forget, "eraser", "quiet", "Take the earlier runs off the plot")
        super().__init__(self._now, self.axis, self._clear, promise="Returns appear here as it learns.")
        self.curves: Curves | None = None
        self.earlier: list[Curves] = []
        self.moment: Snapshot | None = None
        self.axis.chosen.connect(self.redraw)
        self.view.setCursor(Qt.CursorShape.SplitHCursor)
        self.view.setToolTip(tip("Drag along the plot, or use the arrow keys on it, to see the agent of that moment."))
        self.view.mousePressEvent = self.view.mouseMoveEvent = self._drag
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName("Returns")
        self.redraw()

    def shelve(self) -> None:
        """Keep the present run on the plot as an earlier one."""
        if self.curves is not None and len(self.curves.episodes):
            self.earlier = [*self.earlier, self.curves][-MAX_EARLIER:]
        self.curves = self.moment = None

    def _forget(self) -> None:
        self.earlier = []
        self.redraw()

    def travel(self, moment: Snapshot | None) -> None:
        if moment is not self.moment:
            self.moment = moment
            self.travelled.emit(moment)
            self.redraw()

    def _drag(self, event: Any) -> None:
        if self.curves is not None and event.buttons() & Qt.MouseButton.LeftButton:
            x = self.view.getViewBox().mapSceneToView(self.view.mapToScene(event.position().toPoint())).x()
            self.travel(self.curves.nearest_snapshot(x, self.axis.value))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}.get(event.key())
        if step is None or self.curves is None or not (snapshots := self.curves.snapshots):
            event.ignore()
            return
        at = sum(self.moment is None or one.step < self.moment.step for one in snapshots) + step
        self.travel(snapshots[max(at, 0)] if at < len(snapshots) else None)

    def _lines(self, points: int | None) -> list[Series]:
        if (curves := self.curves) is None:
            return []
        axis, p, task = self.axis.value, colours(), curves.config.task
        lines = [
            Series(f"{n}. {one.title}", *one.moving_mean(axis, points), mix(p.panel, one.colour, 0.85), style="dashed")
            for n, one in enumerate((one for one in self.earlier if one.config.task.name == task.name), 1)
        ]
        lines += curves.returns(axis, p, points)
        if (goal := task.solved_score) is not None:
            end = max([1.0, *(one.x[-1] for one in lines if len(one.x))])
            lines.append(Series("solved", np.array([0, end]), np.array([goal, goal]), p.good, style="dashed"))
        return lines

    def table(self) -> Sequence[Series]:
        return self._lines(None)

    def redraw(self) -> None:
        lines, axis, p = self._lines(POINTS), self.axis.value, colours()
        self.show_series(lines, axis, "return", _steady_range(lines))
        self._now.setVisible(self.moment is not None)
        self._clear.setVisible(bool(self.earlier))
        marks = []
        if (curves := self.curves) is not None:
            for change in curves.config.changes[-MAX_MARKS:]:
                words = f"{change.name.replace('_', ' ')} {spell(change.value)}"
                marks.append(Mark(curves.place(change.step, axis), words, p.warn))
        if self.moment is not None:
            marks.append(Mark(self.moment.step if axis == "steps" else self.moment.episode, "", p.text))
        self.show_marks(marks)


def _steady_range(lines: Sequence[Series]) -> tuple[float, float] | None:
    """An untrained lander can score thousands below the rest, which would flatten all that follows."""
    values = [one.y for one in lines if len(one.y) and one.name != "greedy"]
    if len(values) < 2:
        return None
    low, high = min(np.percentile(y, 2) for y in values), max(one.y.max() for one in lines if len(one.y))
    return (float(low), float(high)) if high > low else None


class RunPlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.returns = ReturnsPlot()
        self.diagnostic = Choice(hint="What the learner reports about itself", fitted=True)
        self.diagnostics = Plot(self.diagnostic)
        self.diagnostic.chosen.connect(self.redraw_diagnostics)
        self.returns.axis.chosen.connect(self.redraw_diagnostics)
        self.setLayout(layout := row(self.returns, self.diagnostics, spacing=8))
        layout.setStretch(0, 5)
        layout.setStretch(1, 2)
        self.setMinimumHeight(150)
        self._drawn: list[object] = [None, None]

    def tick(self, frame: int) -> None:
        """Five redraws a second, and never both plots in one frame."""
        if frame % 6 == 0:
            turn, now = frame // 6 % 2, (self.returns.curves, colours())
            before: Any = self._drawn[turn]
            if before is None or before[0] is not now[0] or before[1] is not now[1]:
                self._drawn[turn] = now
                (self.returns.redraw, self.redraw_diagnostics)[turn]()

    def redraw_diagnostics(self) -> None:
        curves, axis = self.returns.curves, self.returns.axis.value
        names = sorted(curves.diagnostics, key=lambda name: name not in ("entropy", "epsilon")) if curves else []
        if names != [self.diagnostic.itemData(index) for index in range(self.diagnostic.count())]:
            self.diagnostic.fill({name: name for name in names})
        self.diagnostic.setVisible(bool(names))
        lines = [curves.diagnostic(self.diagnostic.value, axis)] if curves and names else []
        self.diagnostics.show_series(lines, axis, self.diagnostic.value)

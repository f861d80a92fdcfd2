"""The microscope: the buttons that step a run, its last update's rule, and its charts."""

from functools import partial

from PySide6.QtCore import Signal

from upright.agents.algorithms.explanation import Bars, Explanation
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import button, label, tip
from upright.app.gui.widgets.layout import Panel, column, row
from upright.app.gui.widgets.panes import fill_button
from upright.app.gui.widgets.theme import set_glyph, sized
from upright.app.model.training.stops import STOPS, Examined

from .charts import ChartView
from .rule import RuleView
from .source import show_source

_STOP_HINTS = {
    "update": "Run to the next update, and stop (.)",
    "epoch": "Run to the last minibatch of an epoch, and stop",
    "episode": "Run until a training episode ends, and show it",
    "failure": "Run until a training episode fails, and show it",
}
_SWEEP_STOPS = {"update": "Next backup", "epoch": "Sweep's end"}
_SWEEP_HINTS = {"update": "Back up one more state (.)", "epoch": "Back up all the states that are left"}
MAX_CHARTS = 3
_WIDTH_SHARES = ((46, 0, 0), (46, 32, 0), (46, 32, 28), (46, 22, 32))  # of the three columns, by the number of charts


class Microscope(Panel):
    """The microscope's panel."""

    run_until = Signal(str)
    picked = Signal()  # the user chose another sample

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.examined: Examined | None = None
        self.sample = 0
        self._by_backups = False
        self._sweeps = False
        self._plays = True
        self.stops = {
            kind: button(title, partial(self.step, kind), role="segment", hint=_STOP_HINTS[kind])
            for kind, title in STOPS.items()
        }
        set_glyph(sized(self.stops["update"], iconSize=14), "skip-next")
        self.summary = label(role="field", wrap=True)
        self._which = label(role="note")
        self.rule = RuleView(context)
        self.charts = [ChartView() for _ in range(MAX_CHARTS)]
        self.rule.clicked.connect(lambda equation: show_source(self.window(), equation))
        for chart in self.charts:
            chart.picked.connect(self._pick)
        self._small = column(*self.charts[1:], spacing=4)
        self._body = row(self.rule, self.charts[0], self._small, spacing=14)
        top = row(label("Run until", "note"), *self.stops.values(), None, self._which, fill_button(self), spacing=4)
        self.setLayout(layout := column(top, self.summary, self._body, grow=self._body, spacing=4))
        layout.setContentsMargins(10, 5, 8, 8)
        self.show_examined(None)

    @property
    def explanation(self) -> Explanation | None:
        return self.examined and self.examined.explanation

    def show_examined(self, examined: Examined | None) -> None:
        self.examined = examined
        found = examined and examined.explanation
        summary = "Step a run one update at a time, and see its rule with the numbers that it used."
        if examined:
            summary = found.summary if found else examined.problem
        self.summary.setText(summary[:400])
        sweeps = found is not None and found.backups is not None
        self.name_stops(self._sweeps, self._plays)
        charts = found.charts if found else ()
        for place, view in enumerate(self.charts):
            view.setVisible(place < len(charts))
        for place, share in enumerate(_WIDTH_SHARES[min(len(charts), MAX_CHARTS)]):
            self._body.setStretch(place, share)
        for place, chart in enumerate(charts[1:MAX_CHARTS]):
            self._small.setStretch(place, len(chart.names) + 2 if isinstance(chart, Bars) else 6)
        if found is not None and sweeps:
            self._choose(0 if self._by_backups else found.samples - 1)
        else:
            self._choose(self.sample if found is None or found.focus is None else found.focus)

    def name_stops(self, sweeps: bool, plays: bool) -> None:
        """Label the buttons, and offer those that the run can reach.

        With `sweeps` they are a planner's, which stops at backups and sweeps. Only a run that `plays` ends episodes.
        """
        self._sweeps = sweeps
        self._plays = plays
        found = self.explanation
        reachable = {"update": True, "epoch": sweeps or bool(found and found.in_epochs)}
        for kind, one in self.stops.items():
            one.setText(_SWEEP_STOPS.get(kind, "") if sweeps else STOPS[kind])
            one.setToolTip(tip(_SWEEP_HINTS.get(kind, "") if sweeps else _STOP_HINTS[kind]))
            one.setVisible(reachable.get(kind, plays))

    def step(self, kind: str) -> None:
        """Go to the next stop. A planner's update is a whole sweep, so its backups are shown one by one first."""
        found = self.explanation
        self._by_backups = kind == "update"
        if found is not None and found.backups is not None and self.sample < found.samples - 1:
            self._pick(self.sample + 1 if self._by_backups else found.samples - 1)
        else:
            self.run_until.emit(kind)

    def _pick(self, sample: int) -> None:
        self._choose(sample)
        self.picked.emit()

    def _choose(self, sample: int) -> None:
        found = self.explanation
        self.sample = min(max(sample, 0), found.samples - 1) if found else 0
        self._which.setText(f"{found.noun} {self.sample + 1:,} of {found.samples:,}" if found else "")
        self.rule.show_rule(found.rule if found else (), self.sample)
        for view, chart in zip(self.charts, found.charts if found else (), strict=False):
            view.show_chart(chart, self.sample, found.samples if found else 0)

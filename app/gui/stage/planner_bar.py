"""The controls over a stage that change a planner while it flies."""

import math
from typing import Any

from PySide6.QtWidgets import QWidget

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.app.gui.widgets.controls import Choice, Line, Slider, button, label, tip
from upright.app.gui.widgets.layout import row
from upright.app.gui.widgets.theme import sized
from upright.app.model.stage.foresight import PlannerChanges

_METHODS = {"shooting": "Shooting", "cem": "CEM", "mppi": "MPPI"}
_LEGEND = "Red futures score least, blue most", "Each line is a future that it tried. The bold one is its plan."
_CHANGED = "Changed on this stage only", "A run, a mission's score and the policy's file keep their own settings."


class _Count(QWidget):
    """A logarithmic slider for one of the planner's whole numbers, with its value in words."""

    def __init__(self, bar: "PlannerBar", name: str, title: str) -> None:
        super().__init__()
        self._name = name
        self._range = 1.0, 2.0
        self.slider = sized(Slider(title), minimumWidth=40)
        self.slider.setSingleStep(50)
        self.slider.moved.connect(lambda place: bar.change(name, self._value_at(place)))
        self.words = sized(label(role="field"), width=42)
        self.setLayout(row(label(title, "note"), self.slider, self.words, grow=self.slider, spacing=4))

    def _value_at(self, place: int) -> int:
        low, high = self._range
        return round(low * math.pow(high / low, place / self.slider.maximum()))

    def show_setting(self, settings: Any, words: str) -> None:
        declared = next(one for one in settings.declared() if one.name == self._name)
        low, high = self._range = declared.low, declared.high
        self.setToolTip(tip(declared.help))
        self.words.setText(words)
        value = getattr(settings, self._name)
        if self._value_at(self.slider.value()) != value and not self.slider.isSliderDown():
            self.slider.setValue(round(self.slider.maximum() * math.log(value / low) / math.log(high / low)))


class PlannerBar(QWidget):
    """It shows only while a policy that plans is flying. Its changes are the stage's alone, and are never saved."""

    def __init__(self) -> None:
        super().__init__()
        self.changes = PlannerChanges()
        self.method = Choice(_METHODS, "How the futures that it tried become its plan", fitted=True)
        self.method.chosen.connect(lambda method: self.change("method", method))
        self.horizon = _Count(self, "horizon", "Horizon")
        self.samples = _Count(self, "samples", "Samples")
        self.undo = button("", self.changes.clear, "restore", "quiet", "Back to the policy's own settings")
        self.note = Line("note")
        layout = row(self.method, self.horizon, self.samples, self.undo, self.note, spacing=8)
        for widget, share in ((self.horizon, 5), (self.samples, 5), (self.note, 5)):
            layout.setStretchFactor(widget, share)
        self.setLayout(layout)
        self.hide()

    def change(self, name: str, value: Any) -> None:
        self.changes.set(name, value)

    def show_policy(self, policy: Policy | None) -> None:
        self.setVisible(isinstance(policy, PlanningPolicy))
        flying = None if policy is None else self.changes.applied(policy)
        if isinstance(flying, PlanningPolicy):
            settings = flying.planner_settings
            self.method.set(settings.method)
            self.horizon.show_setting(settings, f"{settings.knots * settings.hold * flying.task.step_seconds:.3g} s")
            self.samples.show_setting(settings, str(settings.samples))
            self.undo.setEnabled(bool(self.changes))
            words, more = _CHANGED if self.changes else _LEGEND
            self.note.setText(words)
            self.note.setToolTip(tip(more))

"""The panel that shows what the agent on stage is thinking."""

from ...sim.task import Task
from ..model.insight import Subject, default_axes
from .inside_views import Bars, NetworkView, StateMap, ValueTrace
from .theatre import Theatre
from .widgets import Choice, Panel, Segments, checkbox, column, heading, label, row, tip


class Inside(Panel):
    def __init__(self, theatre: Theatre) -> None:
        super().__init__()
        self._theatre = theatre
        self.views = (
            Bars(92, "When an agent flies, this shows what it wants to do,"),
            ValueTrace(70, "what reward it expects,"),
            StateMap(120, "what it would do elsewhere,"),
            NetworkView(90, "and its network at work."),
        )
        bars, trace, self.map, network = self.views
        trace.setToolTip(
            tip(
                "The discounted return that the agent expected at each step, and the one that came. "
                "Until an episode ends, its estimate stands in for what is still to come."
            )
        )
        self.map.setToolTip(
            tip("What the agent would do, or expect, if only these two variables were different. The dot is now.")
        )
        network.setToolTip(
            tip("A sample of each layer's units, and the links that carry most. Blue is positive and orange negative.")
        )
        self.layer = Segments({"action": "Action", "value": "Value"})
        self.across, self.up = Choice(hint="The variable across the map"), Choice(hint="The variable up the map")
        for control in (self.layer, self.across, self.up):
            control.chosen.connect(self._aim)
        self.crowd = checkbox("Show the population", hint="The last generation flies too, its elite in green.")
        self.crowd.setChecked(True)
        self.crowd.hide()
        self._list_variables(theatre.cockpit.task)
        axes = [
            row(label(arrow, "note"), choice, grow=choice) for arrow, choice in (("→", self.across), ("↑", self.up))
        ]
        layout = column(
            heading("Inside the agent"), bars, self.crowd, trace, row(label("Map", "note"), None, self.layer), self.map,
            *axes, network, margin=10, spacing=5,
        )  # fmt: skip
        for view, share in zip(self.views, (2, 3, 7, 4), strict=True):
            layout.setStretchFactor(view, share)
        self.setLayout(layout)

    def _list_variables(self, task: Task) -> None:
        self._variables = task.variables
        for choice, index in zip((self.across, self.up), default_axes(task), strict=True):
            choice.fill({str(n): variable.name for n, variable in enumerate(task.variables)})
            choice.setCurrentIndex(index)
        self.map.subject = None
        self._aim()

    def _aim(self) -> None:
        self.map.across, self.map.up = max(0, self.across.currentIndex()), max(0, self.up.currentIndex())
        self.map.values = self.layer.value == "value"
        self.map.update()

    def _subject(self) -> Subject | None:
        if (playground := self._theatre.playground) is not None:
            return Subject(playground.policy, playground.task, list(playground.trail))
        return Subject.flying(self._theatre.cockpit.policy, self._theatre.cockpit.flight)

    def tick(self, frame: int) -> None:
        """Each view is redrawn ten times a second, in frames that the plots leave free."""
        if not self.isVisible() or frame % 6 < 2:
            return
        subject = self._subject()
        if (task := self._theatre.cockpit.task).variables != self._variables:
            self._list_variables(task)
        self._theatre.cockpit.show_crowd = self.crowd.isChecked()
        self.crowd.setVisible(
            subject is not None and subject.policy.population is not None and subject.task.family != "other"
        )
        view = self.views[frame % 6 - 2]
        if subject is not None or view.subject is not None:
            view.subject = subject
            view.update()

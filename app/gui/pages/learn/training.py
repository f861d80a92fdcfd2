"""Missions in which the player sets a few controls, and an agent trains with them."""

from typing import Any

from pydantic import create_model

from upright.agents.algorithms.catalogue import algorithm_title, get_algorithm
from upright.agents.training.config import RunConfig
from upright.app.course.mission_file import controls_of
from upright.app.gui.inspector.panel import Inspector
from upright.app.gui.pages.page import INSIDE, PLOTS
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Choice
from upright.app.gui.widgets.form import SettingsForm
from upright.app.gui.widgets.layout import column, holder
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.theme import sized
from upright.sim.core.settings import Settings

from .investigation import Investigation
from .runs_page import RunsPage

READINGS = "Readings"


class TrainingPage(RunsPage):
    """The page of a mission of the kind train."""

    def __init__(self, context: AppContext) -> None:
        algorithms = Choice(hint="The algorithm")
        form = SettingsForm(explained=True)
        super().__init__(context, holder(controls := column(algorithms, form)))
        self.algorithms = algorithms
        self.form = form
        self.inspector = Inspector(self.training_view.player)
        form.unfold(True)
        self.investigation = Investigation(context, self.training_view)
        self.investigation.ask.clicked.connect(self._diagnose)
        controls.addWidget(self.investigation)
        inside = Pane(INSIDE, sized(self.inspector, minimumWidth=244), 20, rank=1)
        readings = Pane(READINGS, sized(self.investigation.readings, minimumWidth=244), 58)
        self.beside_guide("training", self.training_view.panes, inside, readings)

    def prepare(self) -> None:
        mission = self.mission
        config = self.mission.config()
        super().prepare()
        self.panes.offer(PLOTS, not config.algorithm.plans)
        self.panes.offer(INSIDE, mission.show == "inside")
        self.panes.offer(READINGS, mission.diagnose)
        self.investigation.setVisible(mission.diagnose)
        self.investigation.clear()
        self.algorithms.clear()
        self.algorithms.fill({name: algorithm_title(get_algorithm(name).name) for name in mission.algorithms})
        self.algorithms.setVisible(len(mission.algorithms) > 1)
        groups = {name: group for group in config.groups for name, _ in group}
        declared = {name: type(groups[name]).model_fields[name] for name in controls_of(mission)}
        fields: dict[str, Any] = {name: (one.annotation, one) for name, one in declared.items()}
        kind = create_model("Controls", __base__=Settings, **fields)
        self.form.load(kind(**{name: getattr(groups[name], name) for name in fields}))
        count = len(fields) + (len(mission.algorithms) > 1)
        self.guide.pointer = f"Set {'these' if count > 1 else 'this'}, and press Train" if count else "Press Train"
        if mission.diagnose:  # this run is there to be read, and is not one of the player's tries
            self.guide.pointer = "Change what is at fault, and press Train"
            self.player.playback.idle_words = ""
            self.training_view.start(lambda: config, mission.seeds, lambda _: None)

    def _diagnose(self) -> None:
        self.investigation.diagnose(controls_of(self.mission))
        self.attempt.diagnosed = True
        self.guide.refresh(self.guide.verdict)

    def config(self) -> RunConfig:
        return self.mission.config(self.form.checked().model_dump() | {"algorithm": self.algorithms.value})

    def to_lab(self) -> None:
        self.context.train_like.emit(self.config())

    def tick(self, seconds: float, frame: int) -> None:
        super().tick(seconds, frame)
        if self.inspector.isVisible():
            self.inspector.tick(frame)
        if self.mission.diagnose:
            self.investigation.tick(frame)

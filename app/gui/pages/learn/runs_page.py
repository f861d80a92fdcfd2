"""The base class of the missions in which an agent trains."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QWidget

from upright.agents.training.config import RunConfig
from upright.agents.training.run import Run
from upright.app.course.mission import Results
from upright.app.course.trial import measured
from upright.app.gui.plots.plot import Plot
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.theme import set_glyph
from upright.sim.core.errors import UserError

from .mission_page import MissionPage
from .training_view import TrainingView


def _plotted(measures: list[str]) -> str:
    """The curve from which these measures can be read."""
    if {"score", "worst", "solved", "steps"} & set(measures):
        return "greedy"
    return "length" if "spent" in measures else "return"


class RunsPage(MissionPage):
    """Trains the player's run, awards stars for it, and trains the runs that test the prediction."""

    player: PlayerPanel

    def __init__(self, context: AppContext, controls: QWidget) -> None:
        super().__init__(context, controls)
        self.training_view = TrainingView(context)
        self.player = self.training_view.player

    def config(self) -> RunConfig:
        """The run that the player has set up."""
        raise NotImplementedError

    def evidence_config(self, values: Mapping[str, Any]) -> RunConfig:
        return self.mission.config(values)

    def results_of(self, runs: list[Run]) -> Results:
        return measured(runs)

    def prepare(self) -> None:
        self.training_view.clear()
        self.training_view.plots = _plotted(self.mission.measures)
        self._show_state()

    def act(self) -> None:
        if self.training_view.worker is not None:
            self.training_view.stop()
        else:
            config = self.config()
            self.training_view.start(lambda: config, self.mission.seeds, self._trained)
        self._show_state()

    def _trained(self, runs: list[Run] | UserError) -> None:
        if isinstance(runs, UserError):
            raise runs
        if any(run.outcome == "diverged" for run in runs):
            self.context.said.emit("Learning diverged: its numbers grew past all bounds.")
        self.judge(self.results_of(runs))

    def _test_prediction(self) -> None:
        """Run the settings that the prediction is about, which the player may never have tried."""
        configs = {name: self.evidence_config(values) for name, values in self.mission.predict.evidence.items()}

        def tested(name: str, results: Results) -> None:
            self.attempt.evidence[name] = results
            self.guide.refresh()

        self.training_view.start_evidence(configs, self.mission.seeds, tested)

    def _show_state(self) -> None:
        running = self.training_view.worker is not None
        self.guide.go.setText("Stop" if running else "Train")
        set_glyph(self.guide.go, "stop" if running else "play")

    def tick(self, seconds: float, frame: int) -> None:
        super().tick(seconds, frame)
        self.follow_training(frame)

    def follow_training(self, frame: int) -> None:
        self.training_view.tick(frame)
        if self.attempt.verdict and self.mission.predict.evidence and self.training_view.evidence_worker is None:
            self._test_prediction()
        self._show_state()

    def plot(self) -> Plot:
        return self.training_view.plot

"""Missions in which the player changes a rig, and an agent trains on it."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtGui import QKeyEvent

from upright.agents.support.disk import file_name
from upright.agents.training.config import RunConfig
from upright.agents.training.run import Run
from upright.app.course.mission import Results
from upright.app.gui.pages.page import PLOTS, STAGE
from upright.app.gui.pages.workshop.workbench import Workbench
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import button, label
from upright.app.gui.widgets.layout import column, holder, row
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.theme import sized
from upright.app.model.workshop.design_folder import designs_folder, saved_designs
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.rules import Rules, counts

from .runs_page import RunsPage

DESIGN = "Design"
PART = "Part"


class BuildingPage(RunsPage):
    """The page of a mission of the kind build. It shows either the workbench or the training."""

    rules: Rules

    def __init__(self, context: AppContext) -> None:
        bench = Workbench(context)
        limits = label(role="field", wrap=True)
        edit = button("Change design", self._edit, "hammer-wrench")
        again = button("Start again", self._start_again, "restore", hint="Go back to the mission's own design")
        super().__init__(context, holder(column(limits, row(bench.flip, edit, again))))
        self.bench = bench
        self.edit = edit
        self.again = again
        self._limits = limits
        side = Pane(PART, sized(bench.side_panel, minimumWidth=262), 20, rank=1, most=340)
        self.beside_guide("building", Pane(DESIGN, bench, 51), side, self.training_view.panes)

    def prepare(self) -> None:
        super().prepare()
        self.rules = rules = Rules.of(self.mission)
        folder = designs_folder() / "missions" / file_name(self.attempt.key)
        path, draft = next(iter(saved_designs(folder, 1).items()), (None, rules.given))
        self.bench.editor.open(rules.within(draft), folder, path, rules)
        self.bench.opened()
        self._limits.setText(rules.in_words)
        self.guide.pointer = "Change the design, and press Train"
        self._set_editable(False)
        self._show_design(True)

    def begin(self) -> None:
        self._set_editable(True)
        self.focus_stage()

    def _set_editable(self, editable: bool) -> None:
        for widget in (self.bench, self.bench.side_panel):
            widget.setEnabled(editable)

    def _show_design(self, shown: bool) -> None:
        """Show the workbench, or else the stage and the plot."""
        self.bench.stop_trying()
        for name in (DESIGN, PART, STAGE, PLOTS):
            self.panes.offer(name, shown == (name in (DESIGN, PART)))
        self.bench.flip.setVisible(shown)
        self.edit.setVisible(not shown)
        self.player.rest()

    @property
    def _is_editing(self) -> bool:
        return DESIGN in self.panes.offered

    def _edit(self) -> None:
        self.training_view.stop()
        self._show_design(True)
        self.focus_stage()

    def _start_again(self) -> None:
        self._edit()
        self.bench.editor.apply(lambda _: self.rules.given)
        self.bench.canvas.fit()

    def config(self) -> RunConfig:
        return self.rules.config(self.bench.editor.draft)

    def evidence_config(self, values: Mapping[str, Any]) -> RunConfig:
        return self.rules.config(Draft.from_task(self.mission.config(values).task), values)

    def results_of(self, runs: list[Run]) -> Results:
        return {**super().results_of(runs), **counts(runs[0].config)}

    def act(self) -> None:
        self.focus_stage()
        self.bench.tools.cancel()
        super().act()
        if self.training_view.worker is not None:
            self._show_design(False)
            self.focus_stage()

    def to_lab(self) -> None:
        self.context.edit_rig.emit(self.bench.editor.draft)

    def present(self, panel: str | None) -> None:
        self.panes.lecture([] if panel is None else [DESIGN, STAGE, panel])

    def lecture_panels(self) -> list[str]:
        return [name for name in super().lecture_panels() if name != DESIGN]

    def leave(self) -> None:
        super().leave()
        self.bench.stop_trying()
        self.bench.editor.save()

    def tick(self, seconds: float, frame: int) -> None:
        if self._is_editing:
            self.bench.tick(seconds, frame)
            self.follow_training(frame)
        else:
            super().tick(seconds, frame)

    def focus_stage(self) -> None:
        if self._is_editing and self.attempt.prediction is not None:
            self.bench.commit()
        else:
            super().focus_stage()

    def key_down(self, event: QKeyEvent) -> bool:
        if self._is_editing and self.attempt.prediction is not None:
            return self.bench.key_down(event)
        return super().key_down(event)

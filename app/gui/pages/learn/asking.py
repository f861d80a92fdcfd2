"""Missions that ask questions: sums about a real run, and readings of a real study."""

import math
import secrets

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from upright.agents.studies.plan import Plan
from upright.agents.studies.results import CURVES
from upright.app.course.questions import Sum, stored_study, study_question, sums_of
from upright.app.gui.pages.compare.study_view import READINGS, StudyView
from upright.app.gui.pages.page import STAGE
from upright.app.gui.plots.plot import Plot
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.form import read
from upright.app.gui.widgets.layout import column, holder
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.prose import Answers, Prose
from upright.app.model.stage.frozen_frame import FrozenFrame
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.value_overlay import marked, notes_of, policy_notes
from upright.app.report import words
from upright.sim.core.errors import UserError
from upright.sim.core.task import score_text

from .mission_page import MissionPage


class _Asking(MissionPage):
    """A page that asks one question at a time. Each takes one answer, and then shows the working."""

    typed = True  # whether answers are typed, rather than chosen from a list

    def __init__(self, context: AppContext, answering: QWidget) -> None:
        asked = Prose()
        working = Prose()
        super().__init__(context, holder(column(asked, answering, working)))
        self.asked = asked
        self.answering = answering
        self.working = working
        self.rights: list[bool] = []
        self.count = 0
        self.waiting = False

    def prepare(self) -> None:
        self.guide.go.setText("Check")

    def begin(self) -> None:
        self.rights = []
        self._ask_next()

    def ask(self, number: int) -> str:
        """Set the stage for a question, and return its text."""
        raise NotImplementedError

    def check(self) -> None:
        """Check the typed answer. The main button calls this while a question waits."""

    def _ask_next(self) -> None:
        self.waiting = True
        self.guide.pointer = f"Question {len(self.rights) + 1} of {self.count}"
        self.working.say("")
        self.answering.setVisible(True)
        self.guide.go.setText("Check" if self.typed else "Choose above")
        self.guide.can_go = self.typed
        self.guide.refresh(self.guide.doing)
        self.asked.say(self.ask(len(self.rights)))

    def answered(self, given: str, right: bool, working: str) -> None:
        self.waiting = False
        self.guide.can_go = True
        self.rights.append(right)
        self.answering.setVisible(False)
        verdict = f"✓ Your answer, {given}, is right." if right else f"✗ Your answer, {given}, is not right."
        self.working.say(f"{verdict}\n{working}")
        self.guide.go.setText("Go on" if len(self.rights) < self.count else "Try again")
        self.guide.go.setFocus()
        self.judge({"right": sum(self.rights)}, final=len(self.rights) == self.count)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.guide.go.click()
        else:
            super().keyPressEvent(event)

    def act(self) -> None:
        if self.waiting:
            self.check()
        elif len(self.rights) < self.count:
            self._ask_next()
        else:
            self.begin()


class SumsPage(_Asking):
    """A mission in which the player works out returns or updates by hand."""

    player: PlayerPanel

    def __init__(self, context: AppContext) -> None:
        field = QLineEdit(placeholderText="Your answer, to two decimals", maxLength=30)
        super().__init__(context, field)
        self.field = field
        self.sums = list[Sum]()
        field.setAccessibleName("Your answer")
        self.player = PlayerPanel(context, Playback(context.task, context.keys))
        self.beside_guide("sums", Pane(STAGE, self.player, 71))

    def begin(self) -> None:
        self.sums = sums_of(self.mission, secrets.randbits(31))
        self.count = len(self.sums)
        super().begin()

    def ask(self, number: int) -> str:
        one = self.sums[number]
        task = self.player.playback.task
        assert task.model is not None
        if one.policy:
            notes = policy_notes(one.policy, task, "q")
        else:
            no_arrows = np.zeros(task.model.chances.shape[:2], np.bool_)
            notes = notes_of(task, "values", v=None, q=None, best=no_arrows, gamma=1)
        caption = "Bold frame: where it was. Thin: where it went"
        self.player.frozen_frames = [
            FrozenFrame(
                task, caption, np.array([one.state], "f4"), one.action, notes=marked(notes, one.state, one.reads)
            )
        ]
        self.field.clear()
        self.field.setFocus()
        return one.question

    def check(self) -> None:
        try:
            given = float(read(self.field.text(), float).replace("−", "-").replace(",", "."))
        except ValueError:
            given = math.nan
        if not math.isfinite(given):
            raise UserError("Type a number, such as -1.25.")
        one = self.sums[len(self.rights)]
        self.answered(self.field.text().strip(), one.accepts(given), one.working)


class StudyPage(_Asking):
    """A mission in which the player reads answers from a stored study."""

    typed = False

    def __init__(self, context: AppContext) -> None:
        answers = Answers()
        super().__init__(context, answers)
        self.answers = answers
        self.view = StudyView(context, lambda _: None)
        self.view.show_readings.hide()  # a shipped study keeps none
        answers.chosen.connect(self._pick)
        self.beside_guide("study", self.view.panes)
        for name in ("Question", STAGE, READINGS):
            self.panes.offer(name, False)

    def prepare(self) -> None:
        super().prepare()
        self.count = len(self.mission.ask)
        self.view.switch_to(self.plan)

    @property
    def plan(self) -> Plan:
        return stored_study(self.mission.study).plan

    def ask(self, number: int) -> str:
        ask = self.mission.ask[number]
        results = stored_study(self.mission.study)
        arms = study_question(results, ask)[0]
        self.view.update_results(results)
        self.view.curve.set(ask.measure if ask.measure in CURVES else "return")
        self.view.show_task(arms[0].arm.task)
        self.answers.offer([words.arm_title(one) for one in arms])
        return ask.question

    def key_down(self, event: QKeyEvent) -> bool:
        return self.answers.key_down(event.key()) or super().key_down(event)

    def _pick(self, place: int) -> None:
        ask = self.mission.ask[len(self.rights)]
        arms, figures, right = study_question(stored_study(self.mission.study), ask)
        spelt = [
            words.to_solve(arm)[0] if math.isinf(figure) else score_text(figure)
            for arm, figure in zip(arms, figures, strict=True)
        ]
        working = "\n".join(f"{words.arm_title(arm)}: {one}" for arm, one in zip(arms, spelt, strict=True))
        self.answered(words.arm_title(arms[place]), place == right, working)

    def to_lab(self) -> None:
        self.context.show_study.emit(self.mission.study)

    def plot(self) -> Plot:
        return self.view.plot

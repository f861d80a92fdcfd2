"""Teach an agent by choosing between clips of it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.agents.policies.policy import Policy
from upright.agents.preferences.feedback import Feedback
from upright.agents.preferences.settings import why_no_preferences
from upright.agents.training.config import RunConfig, resolve
from upright.agents.training.history import Snapshot
from upright.app.gui.pages.page import MICROSCOPE, STAGE
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Choice, Segments, button, heading, label, progress_bar
from upright.app.gui.widgets.layout import column, holder
from upright.app.gui.widgets.panes import Pane, Split
from upright.app.gui.widgets.theme import set_glyph
from upright.app.model.stage.clip_player import AgentPlayer
from upright.app.model.training.choosing import Choosing
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

from .choice_panels import ClipsPanel, RewardMap, UpdateView, plain_stage
from .page import TeachPage

AGENT = "The agent now"
MAP = "Learnt reward"
_COUNTS = ("50", "150", "300", "450")
_ANSWERS = {Qt.Key.Key_Left: 0, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: None}
_MAP_EVERY = 10  # frames


class ChoicesPage(TeachPage):
    """Two clips to choose between, over the agent and the reward that it is learning.

    While there is nothing to choose, the agent takes the clips' place.
    """

    way = "teach by choices"

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.choosing: Choosing | None = None  # the present run, or else the last one
        self._agent: AgentPlayer | None = None
        self.algorithms = Choice(hint="The algorithm that learns from your choices")
        self.counts = Segments({count: count for count in _COUNTS})
        self.counts.set("150")
        self.standing = label(role="field", wrap=True)
        self.details = label(role="note", wrap=True)
        self.bar = progress_bar()
        hint = "See one update of the reward, with its numbers (Ctrl+K)"
        self.microscope = button("Microscope", self._show_state, "microscope", "segment", hint)
        self.microscope.setCheckable(True)
        self.finish = button("That is enough", self._finish, "check", hint="Stop asking, and train on to the end")
        self.more = button("Choose some more", self._choose_more, "fast-forward")
        hint = "Train the algorithm above from the start, on the choices that you have made"
        self.reuse = button("Teach another agent", self._reuse, "content-copy", hint=hint)
        self.clips = ClipsPanel(self.answer, self.undo)
        self.stage = plain_stage(AGENT)
        self.map = RewardMap()
        self.update_view = UpdateView(context)
        self._form = holder(column(self.algorithms, heading("Choices to make"), self.counts, spacing=9))
        below = Split("below", False, [Pane(AGENT, self.stage, 55), Pane(MAP, self.map, 45)], 36)
        centre = Split("centre", True, [Pane(STAGE, self.clips, 64), below, Pane(MICROSCOPE, self.update_view, 40)], 78)
        progress = self.standing, self.bar, self.details
        buttons = self.microscope, self.finish, self.more, self.reuse
        self.arrange_way(self._form, None, *progress, *buttons, centre=centre)
        self.algorithms.chosen.connect(self._show_state)
        self.list_algorithms()
        self.algorithms.set("ppo")
        self.set_task(self.task)

    @property
    def is_working(self) -> bool:
        return self.choosing is not None and not self.choosing.trainer.done

    @property
    def is_saving(self) -> bool:
        return self.is_working and self._feedback is not None

    @property
    def _feedback(self) -> Feedback | None:
        return self.choosing.feedback if self.choosing else None

    def list_algorithms(self) -> None:
        self.algorithms.fill({name: algorithm.title for name, algorithm in ALGORITHMS.items()})
        self.algorithms.disable({name: why_no_preferences(self.task, one) for name, one in ALGORITHMS.items()})

    def set_task(self, task: Task) -> None:
        self.choosing = None
        self._show_task(task)

    def _show_task(self, task: Task) -> None:
        super().set_task(task)
        self._agent = None
        self.map.set_task(task)
        self.list_algorithms()
        if self._obstacle:
            self.algorithms.set("ppo")
        self._show_state()

    @property
    def _obstacle(self) -> str:
        """Why the chosen algorithm cannot learn this task from choices, if it cannot."""
        return why_no_preferences(self.task, ALGORITHMS[self.algorithms.value])

    # Starting and stopping.

    def main_action(self) -> None:
        if self.is_working:
            self.stop()
        else:
            values = {"comparisons": self.counts.value, "seed": int(np.random.default_rng().integers(2**32))}
            self.begin(Choosing.new(resolve(self.task.quick, self.algorithms.value, values)))

    def stop(self) -> None:
        if self.choosing is not None:
            self.choosing.trainer.stop()

    def train_like(self, config: RunConfig) -> None:
        """Set the form to a run's task and algorithm."""
        self._check_idle()
        self.set_task(config.task)
        self.algorithms.set(config.algorithm.name)

    def resume(self, folder: Path) -> None:
        self.begin(Choosing.resumed(folder))

    def _check_idle(self) -> None:
        if self.is_working:
            raise UserError("An agent is learning from your choices. Stop it first.")

    def begin(self, choosing: Choosing) -> None:
        self._check_idle()
        self.choosing = choosing
        self._agent = None
        self.context.start(lambda _: choosing.trainer.work(), lambda _: self.context.library.refresh())
        self.setFocus()
        self._show_state()

    def _finish(self) -> None:
        if self._feedback is not None:
            self._feedback.stop_asking()

    @property
    def _folder(self) -> Path | None:
        """The folder of a run that has ended, and that has choices."""
        return self.choosing.trainer.path if self.choosing and self.choosing.count and not self.is_working else None

    def _choose_more(self) -> None:
        if self._folder is not None:
            self.resume(self._folder)

    def _reuse(self) -> None:
        if self._folder is not None:
            self.begin(Choosing.reusing(self._folder, self.task.quick, self.algorithms.value))

    def shut_down(self) -> None:
        super().shut_down()
        if self.choosing is not None:
            self.choosing.trainer.leave()

    def leave(self) -> None:
        for stage in (self.stage, *self.clips.stages):
            stage.release()

    # Choosing.

    def answer(self, answer: int | None) -> None:
        """Give the answer for the pair on screen. A key that comes before the next pair has been drawn does nothing."""
        feedback = self._feedback
        if feedback is not None and self.is_working and self.clips.pair is feedback.pair:
            feedback.answer(answer)

    def undo(self) -> None:
        if self._feedback is not None and self.is_working:
            self._feedback.undo()

    def key_down(self, event: QKeyEvent) -> bool:
        key = Qt.Key(event.key())
        if key not in (*_ANSWERS, Qt.Key.Key_Backspace):
            return False
        if not event.isAutoRepeat():
            self.undo() if key == Qt.Key.Key_Backspace else self.answer(_ANSWERS[key])
        return True

    # Showing.

    def poll(self) -> None:
        trainer = self.choosing.trainer if self.choosing else None
        while trainer and trainer.notices:
            dialogs.tell(self.window(), *trainer.notices.popleft())
            trainer.pause(False)
        while trainer and trainer.errors:
            self.context.report(trainer.errors.popleft())
            trainer.stop()

    def tick(self, seconds: float, frame: int) -> None:
        self._follow_agent()
        feedback = self._feedback
        if self._agent is not None and feedback is not None:
            self.clips.show_pair(self._agent.task, feedback.pair if self.is_working else None, feedback.frozen)
            self.update_view.show_update(feedback.explanation)
            if frame % _MAP_EVERY == 0 and self.map.isVisible():
                self.map.show_reward(feedback.frozen, self._agent)
        if self.clips.isVisible():
            self.clips.tick(seconds)
        if self.stage.isVisible():
            self.play(self._agent, seconds)
        if frame % 4 == 0:
            self._show_state()

    def _follow_agent(self) -> None:
        """Put the run's latest policy on the stage. A resumed run brings its own task."""
        if self.choosing is None or (progress := self.choosing.trainer.progress) is None:
            return
        if self._agent is None:
            config = progress.curves.config
            if config.task != self.task.quick:
                self._show_task(config.task)
            self.algorithms.set(config.algorithm.name)
            self._agent = AgentPlayer(config.task, progress.policy)
        self._agent.policy = progress.policy

    def _show_state(self) -> None:
        choosing, feedback = self.choosing, self._feedback
        working = self.is_working
        asking = choosing is not None and choosing.is_asking
        can_undo = working and feedback is not None and feedback.can_undo
        has_reward = feedback is not None and feedback.frozen is not None
        examining = has_reward and self.microscope.isChecked()
        start = "Start again" if self._folder else "Start"
        self.go.setText("Stop and keep it" if working else start)
        set_glyph(self.go, "stop" if working else "play")
        self.go.setEnabled(working or not self._obstacle)
        self.tiles.setEnabled(not working)
        self._form.setVisible(not working)
        self.standing.setText(choosing.standing if choosing else self._obstacle)
        self.details.setText(choosing.details if choosing else "")
        self.bar.setVisible(working)
        self.bar.setValue(round(choosing.share * self.bar.maximum()) if choosing else 0)
        self.microscope.setVisible(has_reward)
        self.finish.setVisible(asking and choosing is not None and choosing.count > 0)
        self.more.setVisible(self._folder is not None)
        self.reuse.setVisible(self._folder is not None)
        self.clips.undo.setEnabled(can_undo)
        self.clips.standing.setText("Which do you like more?" if self.clips.pair else "The next pair is on its way…")
        self.panes.offer(STAGE, asking)
        self.panes.offer(AGENT, not (examining and asking))
        self.panes.offer(MAP, (has_reward or asking) and not (examining and asking))
        self.panes.offer(MICROSCOPE, examining)

    def lecture_panels(self) -> list[str]:
        return [AGENT, MAP, MICROSCOPE]

    def policy(self) -> Policy | None:
        return self._agent.policy if self._agent else None

    def snapshots(self) -> Sequence[Snapshot]:
        progress = self.choosing.trainer.progress if self.choosing else None
        return progress.curves.snapshots if progress else ()

"""Train: a run on a QThread, its agent on the stage and its returns on the plot."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from upright.agents.policies.policy import Policy
from upright.agents.support.disk import home
from upright.agents.training.config import resolve
from upright.agents.training.history import Snapshot
from upright.agents.training.teach import settings_to_continue
from upright.app.gui.inspector.panel import Inspector
from upright.app.gui.pages.page import Page
from upright.app.gui.plots.plot import Plot
from upright.app.gui.plots.run_plots import RunPlots
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Line, Segments, button, label, progress_bar
from upright.app.gui.widgets.layout import Panel, column, holder, row
from upright.app.gui.widgets.theme import set_glyph
from upright.app.model.launch import PACES
from upright.app.model.stage.playback import Playback
from upright.app.model.training.curves import moment_caption
from upright.app.model.training.trainer import Progress, Trainer
from upright.sim.core.errors import UserError

from .setup import TrainSetup

_PACE_HINTS = {
    "step": "The real training episodes, in real time.",
    "watch": "Learning unfolds over about half a minute.",
    "full": "As fast as the computer can.",
}


def _time_left(seconds: float) -> str:
    if not math.isfinite(seconds):
        return ""
    unit, size = ("h", 3600) if seconds > 5400 else ("min", 60) if seconds > 90 else ("s", 1)
    return f" · {seconds / size:,.0f} {unit} left"


class TrainPage(Page):
    player: PlayerPanel
    inspector: Inspector

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.trainer: Trainer | None = None  # while a run is in hand
        self.progress: Progress | None = None  # the latest word from it, or from the last one
        self.folder: Path | None = None
        self._start: Policy | None = None
        self._asked_about: Progress | None = None
        self._paused_for_player = False
        self.setup = TrainSetup(context)
        self.player = PlayerPanel(context, Playback(self.setup.task, context.keys))
        self.player.on_pause_key = self._pause_key
        self.inspector, self.plots = Inspector(self.player), RunPlots()
        self.go = button("Train", self.main_action, "play", "main", "Start, pause or resume (Ctrl+Return)")
        self.halt = button("", self.stop, "stop", hint="Stop the run and keep it (Ctrl+.)")
        self.more = button("", self._train_more, "fast-forward", hint="Go on with the last run")
        for small in (self.halt, self.more):
            small.setFixedSize(40, 36)
        self.paces = Segments({pace: pace.capitalize() for pace in PACES}, _PACE_HINTS)
        self.paces.set("watch")
        self.paces.set(context.recall("pace"))
        self.bar, self.status = progress_bar(), Line("note")
        self.bar.setFixedWidth(90)

        self.paces.chosen.connect(self.set_pace)
        self.setup.task_changed.connect(self._clear_stage)
        self.setup.live_change.connect(lambda name, value: self.trainer and self.trainer.change(name, value))
        self.player.pilot_changed.connect(self._pilot_changed)
        self.plots.returns.travelled.connect(self._travel)
        context.faulted.connect(lambda: self.trainer and self.trainer.save())

        pace_row = row(label("Pace", "note"), self.paces, self.bar, self.status, grow=self.status, spacing=10)
        pace_row.setContentsMargins(10, 0, 4, 0)
        centre = column(self.player, pace_row, self.plots, spacing=6)
        centre.setStretch(0, 13)
        centre.setStretch(2, 5)
        buttons = row(self.go, self.halt, self.more, grow=self.go)
        self.arrange(Panel(column(self.setup, buttons, margin=10, grow=self.setup)), holder(centre), self.inspector)
        self._clear_stage()
        self._show_state()

    def enter(self) -> None:
        if self.trainer is None and self.context.task != self.setup.task:
            self.setup.set_task(self.context.task)

    def list_algorithms(self) -> None:
        self.setup.list_algorithms()

    # Starting and stopping.

    def main_action(self) -> None:
        if self.trainer is None:
            start, self._start = self._start, None
            config = self.setup.config() if start else self.setup.next_config()
            self._begin(Trainer.new(config, self.paces.value, start, self.setup.tensorboard.isChecked()))
        elif self.trainer.unsaved:
            self._ask_where_to_save(self.trainer)
        else:
            if self.trainer.paused and self.player.playback.pilot.you:
                self.player.toggle_pilot()
                self.trainer.pause(False)
            else:
                self.trainer.pause(not self.trainer.paused)
            self._paused_for_player = False
        self.focus_stage()
        self._show_state()

    def stop(self) -> None:
        if self.trainer is not None:
            self.trainer.stop()

    def resume(self, folder: Path) -> None:
        self._check_idle()
        trainer = Trainer.resumed(folder, self.paces.value)
        if folder == self.folder and self.progress is not None:  # the form is this run's, so its edits are meant for it
            form, last = self.setup.settings.checked(), self.progress.settings
            for one in form.declared() if type(form) is type(last) else ():
                if one.live and getattr(form, one.name) != getattr(last, one.name):
                    trainer.change(one.name, getattr(form, one.name))
        self._begin(trainer, same_run=folder == self.folder)
        self.setup.setEnabled(False)  # until the run has said what its settings are

    def train_from(self, policy: Policy) -> None:
        self._check_idle()
        self.setup.display(resolve(policy.task, "ppo", settings_to_continue(policy, "ppo")))
        self.context.task, self._start = policy.task, policy
        self.main_action()

    def set_pace(self, pace: str) -> None:
        self.paces.set(pace)
        self.context.remember("pace", pace)
        if self.trainer is not None:
            self.trainer.pace = pace

    def _check_idle(self) -> None:
        if self.trainer is not None:
            raise UserError("A run is in progress. Stop it first.")

    def _train_more(self) -> None:
        if self.folder is not None:
            self.resume(self.folder)

    def _begin(self, trainer: Trainer, same_run: bool = False) -> None:
        if same_run:
            self.plots.returns.moment = None
        else:
            self.plots.returns.shelve()
        self.trainer, self._paused_for_player = trainer, False
        self._clear_stage()
        self.setup.lock(True)
        self.context.start(lambda _: trainer.work(), self._ended)
        self._show_state()

    def _ended(self, _: Worker) -> None:
        self.poll()
        trainer = self.trainer
        assert trainer is not None
        self.folder, self.trainer = trainer.path, None
        self.setup.lock(False)
        self.setup.setEnabled(True)
        self.player.playback.idle_words = "Press Train"
        self.player.playback.follow(None)
        if self.progress is not None:
            if trainer.saved and trainer.path is not None:
                place = "the library" if trainer.path.parent == home("runs") else trainer.path
                self.context.said.emit(f"{self.progress.verdict}. The run is in {place}.")
            self.setup.note_speed(self.progress.curves.config, trainer.solving_speed)
            self.player.playback.scorebook.agent_scores.clear()
        self.context.library.refresh()
        self._show_state()

    def shut_down(self) -> None:
        super().shut_down()
        if self.trainer is not None:
            self.trainer.leave()

    def _ask_where_to_save(self, trainer: Trainer) -> None:
        dialog = dialogs.Dialog(self.window(), "The run is not saved")
        elsewhere = partial(dialogs.choose_folder, self.window(), "Save the run into", trainer.save_again)
        dialog.present(
            label(f"{trainer.unsaved} Make room and try again, or choose another folder.", wrap=True),
            row(
                dialog.answer("Discard it", trainer.discard),
                None,
                dialog.answer("Save elsewhere…", elsewhere),
                dialog.answer("Try again", trainer.save_again, main=True),
            ),
        )

    @property
    def saving(self) -> bool:
        """Whether a run's folder is still being written. A run that is still compiling has nothing to lose."""
        return self.trainer is not None and self.trainer.path is not None and not self.trainer.done

    # The stage.

    def _clear_stage(self) -> None:
        self.progress = self.folder = None
        self.player.set_playback(playback := Playback(self.setup.task, self.context.keys))
        playback.idle_words = "Press Train" if self.trainer is None else "Preparing…"
        if self.trainer is None:
            self.plots.returns.shelve()
        self._show_state()

    def _pause_key(self) -> None:
        if self.trainer is None or self.player.playback.pilot.you:
            self.player.toggle_pause()
        else:
            self.main_action()

    def _pilot_changed(self, you: bool) -> None:
        if self.trainer is not None:
            if you and not self.trainer.paused:
                self.trainer.pause()
                self._paused_for_player = True
            elif not you and self._paused_for_player:
                self.trainer.pause(False)
                self._paused_for_player = False
        self._show_state()

    def _travel(self, _: Snapshot | None) -> None:
        self._choose_pilot()
        self.player.playback.start_again()

    def _choose_pilot(self) -> None:
        """Decide who flies: the agent of a past moment, the present one, or after the run its best."""
        playback, moment, progress = self.player.playback, self.plots.returns.moment, self.progress
        if progress is not None:
            finished = progress.state in ("finished", "unsaved")
            playback.pilot.policy = moment.policy if moment else progress.best if finished else progress.policy
            best = f"best agent of the run: {progress.best.score or 0:z.0f}"
            learning = (
                "a real training episode" if progress.live else f"after {len(progress.curves.episodes):,} episodes"
            )
            playback.caption = moment_caption(moment) if moment else best if finished else learning
            playback.follow(None if moment or finished else progress.live)

    def poll(self) -> None:
        if (trainer := self.trainer) is None:
            return
        unsaved = trainer.unsaved  # read first: its progress is published before it
        if (progress := trainer.progress) is not self.progress and progress is not None:
            if not self.setup.isEnabled():  # a resumed run brings its own task and settings
                self.setup.setEnabled(True)
                self.setup.display(progress.curves.config, progress.settings)
                self.context.task = task = progress.curves.config.task
                if task != self.player.playback.task:
                    self.player.set_playback(Playback(task, self.context.keys))
            self.progress, self.plots.returns.curves = progress, progress.curves
            self._choose_pilot()
        if unsaved and progress is not self._asked_about:
            self._asked_about = progress
            self._ask_where_to_save(trainer)
        while trainer.notices:
            dialogs.tell(
                self.window(),
                "Back to the checkpoint",
                f"{trainer.notices.popleft()} It is paused, for you to change its settings.",
            )
        while trainer.errors:
            self.context.report(trainer.errors.popleft())

    def tick(self, seconds: float, frame: int) -> None:
        self.player.tick(seconds, frame)
        self.inspector.tick(frame)
        self.plots.tick(frame)
        if frame % 12 == 1:
            self._show_state()

    def _show_state(self) -> None:
        trainer, progress = self.trainer, self.progress
        text = "Train" if trainer is None else "Save…" if trainer.unsaved else "Resume" if trainer.paused else "Pause"
        self.go.setText(text)
        set_glyph(self.go, {"Pause": "pause", "Save…": "content-save"}.get(text, "play"))
        self.halt.setVisible(trainer is not None and not trainer.unsaved)
        self.more.setVisible(trainer is None and self.folder is not None)
        self.bar.setValue(round(progress.share * self.bar.maximum()) if progress else 0)
        if progress is None:
            self.status.setText("Preparing… The very first run compiles for some seconds." if trainer else "")
            return
        standing = f"{progress.verdict} · " if progress.solved or progress.state == "finished" else ""
        speed = f" · {progress.steps_per_second:,.0f}/s{_time_left(progress.seconds_left)}"
        tail = {"running": speed, "paused": " · paused", "unsaved": " · not saved", "finished": ""}[progress.state]
        self.status.setText(f"{standing}{progress.steps:,} steps{tail}")

    def policy(self) -> Policy | None:
        return self.player.playback.pilot.policy

    def snapshots(self) -> Sequence[Snapshot]:
        return self.progress.curves.snapshots if self.progress else ()

    def plot(self) -> Plot:
        return self.plots.returns

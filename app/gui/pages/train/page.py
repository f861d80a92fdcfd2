"""Train: a run on a QThread, its agent on the stage and its returns on the plot."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from upright.agents.policies.policy import Policy
from upright.agents.support.disk import home
from upright.agents.training.config import RunConfig, resolve
from upright.agents.training.history import Snapshot
from upright.agents.training.teach import settings_to_continue
from upright.app.gui.inspector.panel import Inspector
from upright.app.gui.microscope.panel import Microscope
from upright.app.gui.pages.page import INSIDE, MICROSCOPE, PLOTS, Page
from upright.app.gui.pages.workshop.edit_button import add_edit_button
from upright.app.gui.plots.diagnosed_plots import DiagnosedPlots
from upright.app.gui.plots.plot import Plot
from upright.app.gui.plots.run_plots import RunPlots
from upright.app.gui.services.context import FIRST_TASK, AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.stage.crowd_control import CrowdControl
from upright.app.gui.stage.player_panel import REFRESH_FRAMES, PlayerPanel
from upright.app.gui.widgets import dialogs
from upright.app.model.stage.playback import Playback
from upright.app.model.training.active_runs import ActiveRuns
from upright.app.model.training.on_stage import put_on_stage
from upright.app.model.training.stops import STOPS
from upright.app.model.training.trainer import ForkOrder, Progress, Trainer
from upright.sim.core.task import Task

from .editing import Editing
from .form_runs import FormRuns
from .narrator import Narrator
from .panels import SETTINGS, TrainPanels
from .run_bar import RunBar
from .sample_stage import SampleStage
from .setup import TrainSetup
from .unsaved import ask_where_to_save


class TrainPage(Page):
    """The Train page."""

    player: PlayerPanel
    inspector: Inspector

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.runs = ActiveRuns(lambda trainer: context.start(lambda _: trainer.work(), self._ended))
        self.progress: Progress | None = None  # of the present run, or else of the last one
        self.folder: Path | None = None
        self._start: Policy | None = None
        self._learning = False  # whether the agent on the stage is the one being trained
        self._asked_about: Progress | None = None
        self._when_ended: Callable[[], None] | None = None  # what to do once the present run has ended
        self._paused_for_player = False
        self.setup = TrainSetup(context)
        self._form_runs = FormRuns(self.setup)
        self.player = PlayerPanel(context, Playback(self.setup.task, context.keys))
        self.player.on_pause_key = self._pause_key
        self.player.on_step = self._step_key
        self.inspector = Inspector(self.player)
        self.plots = RunPlots(context)
        hint = "Train again from the start, with this change. This run stays on the plot."
        self.diagnosed = DiagnosedPlots(context, self.plots, self._use_fix, "Use it", hint)
        self.microscope = Microscope(context)
        self.editing = Editing(self.inspector, self.setup, self.player)
        self.narrator = Narrator(context, self.player, self.plots.returns, self._keep_training)
        self.crowd = CrowdControl(context, "crowd/train", "swarm")
        self.player.beside_speed.addWidget(self.crowd)
        self.change_design = add_edit_button(self.player)

        self.run_bar = bar = RunBar(self.setup.tiles, self.setup.algorithms)
        self.go, self.paces = bar.go, bar.paces
        bar.go.clicked.connect(lambda: self.main_action())
        bar.halt.clicked.connect(lambda: self.stop())
        bar.more.clicked.connect(lambda: self._keep_training())
        self.paces.set("watch")
        self.paces.set(context.recall("pace"))

        self.paces.chosen.connect(self.set_pace)
        self.setup.task_changed.connect(self._clear_stage)
        self.setup.live_change.connect(lambda name, value: self.trainer.change(name, value) if self.trainer else None)
        self.player.pilot_changed.connect(self._pilot_changed)
        self.plots.returns.snapshot_chosen.connect(self._fly_snapshot)
        context.faulted.connect(lambda: self.trainer and self.trainer.save())

        self.microscope.run_until.connect(self.run_until)
        self._samples = SampleStage(self.microscope, self.player, self.runs)

        story = self.narrator.list
        self.panels = TrainPanels(self, bar, self.setup, self.microscope, self.editing, self.diagnosed, story)
        self._clear_stage()
        self._show_state()

    def enter(self) -> None:
        if self.trainer is None and self.context.task != self.setup.task:
            self.setup.set_task(self.context.task)
        self.context.library.refresh()  # for the player's best scores

    def list_algorithms(self) -> None:
        self.setup.list_algorithms()

    # Starting and stopping.

    def learn_at_once(self, task: Task) -> None:
        """Put on a show of a task. A run that is under way is stopped and kept first."""
        self._stop_and_then(partial(self.put_on_a_show, task))

    def _use_fix(self, settings: Mapping[str, Any]) -> None:
        """Train the present run again from the start, with the settings that its diagnosis suggests."""
        assert self.progress is not None
        config = self._form_runs.fixed(self.progress, settings)

        def train_again() -> None:
            self.setup.adopt(config)
            self.main_action()

        self._stop_and_then(train_again)

    def _stop_and_then(self, act: Callable[[], None]) -> None:
        """Stop any run, and call `act` once it has been saved."""
        self.stop()
        if self.trainer is None:
            act()
        else:
            self._when_ended = act

    def put_on_a_show(self, task: Task | str = FIRST_TASK) -> None:
        """Train PPO at the Slow pace, with its swarm. A run that is under way is left to go on."""
        if self.trainer is None:
            self.setup.display(resolve(task, "ppo"))
            self.context.task = self.setup.task
            self.crowd.set("swarm")
            self.set_pace("watch")
            self.main_action()

    def main_action(self) -> None:
        if self.trainer is None:
            self._train()
        elif self.trainer.save_error:
            ask_where_to_save(self.window(), self.trainer)
        else:
            if self.runs.paused and self.player.playback.pilot.you:
                self.player.toggle_pilot()
                self._pause(False)
            else:
                self._pause(not self.runs.paused)
            self._paused_for_player = False
        self.focus_stage()
        self._show_state()

    def _train(self, first_stop: str = "") -> None:
        start = self._start
        self._start = None
        self._begin(self._form_runs.new_trainer(self.paces.value, start), first_stop=first_stop)

    @property
    def trainer(self) -> Trainer | None:
        return self.runs.trainer

    def _pause(self, paused: bool) -> None:
        """Pause the run, and the agent on the stage with it."""
        self.runs.pause(paused)
        self.player.frozen_frames = ()
        self.player.playback.clock.paused = paused and not self.player.playback.pilot.you

    def stop(self) -> None:
        self.runs.stop()
        self.player.playback.clock.paused = False

    def fork(self, order: ForkOrder) -> None:
        parent = self.plots.returns.curves
        self._begin(self.runs.fork(order, self.paces.value))
        if parent is not None and parent.folder == order.parent:  # it stays in view until the fork has caught up
            self.plots.returns.runs.present = parent
        self.setup.setEnabled(False)  # until the run has said what its settings are

    def train_like(self, config: RunConfig) -> None:
        self.runs.check_idle()
        self.setup.adopt(config)
        self.context.said.emit("Ready. Press Train.")
        self._form_runs.mention_changes(config)

    def resume(self, folder: Path, first_stop: str = "") -> None:
        self.runs.check_idle()
        trainer = Trainer.resumed(folder, self.paces.value)
        if folder == self.folder and self.progress is not None:  # the form is this run's, so its edits are meant for it
            trainer.earlier_success = self.progress.success
            self._form_runs.pass_on_edits(trainer, self.progress)
        self._begin(trainer, folder == self.folder, first_stop)
        self.setup.setEnabled(False)  # until the run has said what its settings are

    def train_from(self, policy: Policy) -> None:
        self.runs.check_idle()
        self.setup.display(resolve(policy.task, "ppo", settings_to_continue(policy, "ppo")))
        self.context.task = policy.task.quick
        self._start = policy
        self.main_action()

    def set_pace(self, pace: str) -> None:
        self.paces.set(pace)
        self.context.remember("pace", pace)
        for trainer in self.runs:
            trainer.pace = pace

    def _keep_training(self) -> None:
        """Go on with the last run. If it is still being saved, do so once it has been."""
        if self.trainer is not None:
            self._when_ended = self._keep_training if self.trainer.stopping else None
        elif self.folder is not None:
            self.resume(self.folder)

    def _begin(self, trainer: Trainer, same_run: bool = False, first_stop: str = "") -> None:
        if first_stop:
            trainer.run_until(first_stop)
        if same_run:
            self.plots.returns.moment = self.plots.returns.picked = None
        else:
            self.plots.returns.set_aside()
        self.runs.begin(trainer)
        self._paused_for_player = False
        self.setup.lock(True)
        self._clear_stage()
        self._show_state()

    def _ended(self, _: Worker) -> None:
        if (trainer := self.trainer) is None or not all(one.done for one in self.runs):
            return
        self.poll()
        self.folder = trainer.path
        self.runs.trainer = None
        self.runs.parents = []
        self.setup.lock(False)
        self.setup.setEnabled(True)
        self.editing.refresh()
        self.player.playback.idle_words = ""
        self.player.playback.follow(None)
        if self.progress is not None:
            if trainer.saved and trainer.path is not None:
                place = "the library" if trainer.path.parent == home("runs") else trainer.path
                unmet = f"It ended before the {STOPS[kind].lower()}. " if (kind := self.progress.seeking) else ""
                said_already = self.narrator.card.isVisible() and place == "the library"
                if not said_already:
                    self.context.said.emit(f"{unmet}{self.progress.verdict}. The run is in {place}.")
            self.setup.note_speed(self.progress.curves.config, trainer.solving_speed)
            self.player.playback.scorebook.agent_scores.clear()
            if self.progress.solved and self.setup.task.finite and not self.player.playback.pilot.you:
                self.player.playback.start_again()  # an earlier policy may have strayed to where the best one is lost
        self.context.library.refresh()
        self._show_state()
        if (act := self._when_ended) is not None:
            self._when_ended = None
            act()

    @property
    def is_saving(self) -> bool:
        return self.runs.saving

    def shut_down(self) -> None:
        super().shut_down()
        for trainer in self.runs:
            trainer.leave()

    # The microscope.

    @property
    def examining(self) -> bool:
        return self.panels.examining

    def switch_microscope(self, on: bool) -> None:
        self.panels.switch_microscope(on)

    def set_microscope(self, on: bool) -> None:
        self.panels.set_microscope(on)

    def lecture_panels(self) -> list[str]:
        return [PLOTS, MICROSCOPE, INSIDE, SETTINGS]

    def panel_in_use(self) -> str:
        if self.examining:
            return MICROSCOPE
        return INSIDE if self.editing.currentWidget() is self.editing.editor else ""

    def present(self, panel: str | None) -> None:
        if panel is not None:
            self.set_microscope(panel == MICROSCOPE)
        super().present(panel)

    def run_until(self, kind: str) -> None:
        """Run to one of the microscope's stops. If no run is going, resume the last one or start the form's."""
        if not self.examining:
            self.switch_microscope(True)
        if self.trainer is not None:
            self.runs.run_until(kind)
        elif self.folder and self.progress and self._form_runs.shows(self.progress):
            self.resume(self.folder, first_stop=kind)
        else:
            self._train(first_stop=kind)
        if kind in ("episode", "failure"):
            self.player.frozen_frames = ()
            self.player.playback.clock.paused = False
        if self.player.playback.pilot.you:
            self._paused_for_player = False
            self.player.toggle_pilot()
        self.plots.returns.choose_snapshot(None)

    def _step_key(self) -> None:
        """Step a paused run by one update, or else the episode on stage by one step."""
        if self.trainer is not None and not self.player.playback.pilot.you and (self.trainer.paused or self.examining):
            self.microscope.step("update")
        else:
            self.player.single_step()

    # The stage.

    def _clear_stage(self) -> None:
        self.progress = self.folder = None
        self.microscope.show_examined(None)
        self.player.set_playback(playback := Playback(self.setup.task, self.context.keys))
        if not self.setup.task.finite:  # words would cover a grid
            playback.idle_words = "" if self.trainer is None else "Preparing…"
        self.editing.refresh()
        self.narrator.clear()
        self.diagnosed.clear()
        if self.trainer is None:
            self.plots.returns.set_aside()
        self._show_state()

    def _pause_key(self) -> None:
        if self.trainer is None or self.player.playback.pilot.you:
            self.player.toggle_pause()
        else:
            self.main_action()

    def _pilot_changed(self, you: bool) -> None:
        """Pause the run while the player has the controls."""
        if self.trainer is not None:
            if you and not self.runs.paused:
                self._pause(True)
                self._paused_for_player = True
            elif not you and self._paused_for_player:
                self._pause(False)
                self._paused_for_player = False
        self._show_state()

    def _fly_snapshot(self, _: Snapshot | None) -> None:
        self._choose_pilot()
        self.player.frozen_frames = ()
        self.player.playback.start_again()

    def _choose_pilot(self) -> None:
        if self.progress is not None:
            self._learning = put_on_stage(self.player.playback, self.progress, self.plots.returns.moment)

    @property
    def _stops_when_solved(self) -> bool:
        """At the Slow pace, solving ends the show, unless the user is at work on the run."""
        at_work = self.examining or self.editing.switch.isChecked() or bool(self.runs.parents)
        return self.paces.value == "watch" and not (at_work or self.setup.plans)

    def poll(self) -> None:
        if (trainer := self.trainer) is None:
            return
        trainer.examine(self.microscope.isVisible())
        plotted = self.plots.returns.runs
        unsaved = trainer.save_error  # read first: its progress is published before it
        if (progress := trainer.progress) is not self.progress and progress is not None:
            if not self.setup.isEnabled():  # a resumed run brings its own task and settings
                self._form_runs.display(progress)
                self.context.task = task = progress.policy.task
                if task != self.player.playback.task:
                    self.player.set_playback(Playback(task, self.context.keys))
                self.editing.refresh()
            first = self.progress is None
            self.progress = progress
            plotted.present = progress.curves
            if first and not any(map(progress.curves.forked_from, plotted.earlier.values())):
                plotted.add_ancestors(progress.curves)
            self._choose_pilot()
            self._samples.follow(progress)
            self.diagnosed.follow(progress.evidence, at_rest=progress.state != "running")
            if self.narrator.follow(progress) and self._stops_when_solved:
                self.runs.stop()
        for parent in self.runs.parents:
            if parent.progress is not None:
                plotted.keep(parent.progress.curves)
        if unsaved and progress is not self._asked_about:
            self._asked_about = progress
            ask_where_to_save(self.window(), trainer)
        for one in self.runs:
            while one.notices:
                dialogs.tell(self.window(), *one.notices.popleft())
            while one.errors:
                self.context.report(one.errors.popleft())

    def tick(self, seconds: float, frame: int) -> None:
        trainer = self.trainer  # at full pace, the time that the panels take is the run's loss
        slower = 4 if trainer and trainer.pace == "full" and not trainer.paused else 1
        if frame % slower == 0:
            self.crowd.apply(self.player.playback, self.snapshots(), self._learning)
        self.player.refresh_frames = REFRESH_FRAMES * min(slower, 2)
        self.player.tick(seconds, frame)
        if frame % slower == 0:
            self.inspector.tick(frame // slower)
            self.diagnosed.tick(frame // slower)
        if frame % (30 if slower > 1 else 12) == 1:
            self._show_state()

    def _show_state(self) -> None:
        trainer = self.trainer
        progress = self.progress
        if trainer is None:
            text = "Train"
        elif trainer.save_error:
            text = "Save…"
        else:
            text = "Resume" if self.runs.paused else "Pause"
        self.run_bar.show_action(text)
        self.run_bar.show_edits(self.setup.edit_count)
        self.run_bar.halt.setVisible(trainer is not None and not trainer.save_error)
        self.run_bar.more.setVisible(trainer is None and self.folder is not None)
        self.player.pause_button.setVisible(trainer is None)  # the main button pauses a run and its stage together
        self.microscope.name_stops(self.setup.plans, self.setup.plays)
        self.run_bar.show_progress(progress, trainer.preparing if trainer else self.setup.forecast.text())
        self.narrator.list.idea.setText(self.setup.idea.text())
        if progress is None:
            self.narrator.show_goals(self.setup.task, self.setup.plans)

    def policy(self) -> Policy | None:
        return self.player.playback.pilot.policy

    def snapshots(self) -> Sequence[Snapshot]:
        return self.progress.curves.snapshots if self.progress else ()

    def plot(self) -> Plot:
        return self.plots.returns

"""Train: a run on a QThread, its agent on the stage and its returns on the plot."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from upright.agents.policies.policy import Policy
from upright.agents.support.disk import home
from upright.agents.training.config import RunConfig, resolve
from upright.agents.training.history import Snapshot
from upright.agents.training.teach import settings_to_continue
from upright.app.gui.inspector.panel import Inspector
from upright.app.gui.microscope.panel import Microscope
from upright.app.gui.pages.page import INSIDE, MICROSCOPE, PLOTS, STAGE, Page
from upright.app.gui.pages.workshop.edit_button import add_edit_button
from upright.app.gui.plots.plot import Plot
from upright.app.gui.plots.run_plots import RunPlots
from upright.app.gui.services.context import FIRST_TASK, AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.stage.crowd_control import CrowdControl
from upright.app.gui.stage.player_panel import REFRESH_FRAMES, PlayerPanel
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.layout import Panel, column, holder
from upright.app.gui.widgets.panes import GAP, Pane, Split
from upright.app.gui.widgets.theme import sized
from upright.app.model.stage.playback import Playback
from upright.app.model.training.active_runs import ActiveRuns
from upright.app.model.training.on_stage import put_on_stage
from upright.app.model.training.pace import with_enough_evaluations
from upright.app.model.training.stops import STOPS
from upright.app.model.training.trainer import ForkOrder, Progress, Trainer
from upright.sim.core.task import Task

from .editing import Editing
from .narrator import Narrator
from .run_bar import RunBar
from .sample_stage import SampleStage
from .setup import TrainSetup
from .unsaved import ask_where_to_save

SETTINGS = "Settings"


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
        self._go_on_when_ended = False
        self._next_show: Task | None = None  # it begins once the present run has ended
        self._inspected_before_editing = False
        self._paused_for_player = False
        self._forms_eval_every: int | None = None  # of the last run that was begun from the form
        self.setup = TrainSetup(context)
        self.player = PlayerPanel(context, Playback(self.setup.task, context.keys))
        self.player.on_pause_key = self._pause_key
        self.player.on_step = self._step_key
        self.inspector = Inspector(self.player)
        self.plots = RunPlots(context)
        self.microscope = Microscope(context)
        self.editing = Editing(self.inspector, self.setup, self.player)
        self.editing.switch.clicked.connect(self._make_room_to_edit)
        self.narrator = Narrator(context, self.player, self.plots.returns, self._keep_training)
        self.crowd = CrowdControl(context, "crowd/train", "swarm")
        self.player.beside_speed.addWidget(self.crowd)
        self.change_design = add_edit_button(self.player)

        self.run_bar = bar = RunBar(self.setup.tiles, self.setup.algorithms)
        self.go, self.paces = bar.go, bar.paces
        bar.go.clicked.connect(lambda: self.main_action())
        bar.halt.clicked.connect(lambda: self.stop())
        bar.more.clicked.connect(lambda: self._keep_training())
        bar.settings.clicked.connect(lambda: self._toggle(SETTINGS))
        bar.inside.clicked.connect(lambda: self._toggle(INSIDE))
        self.paces.set("watch")
        self.paces.set(context.recall("pace"))

        self.paces.chosen.connect(self.set_pace)
        self.setup.task_changed.connect(self._clear_stage)
        self.setup.live_change.connect(lambda name, value: self.trainer.change(name, value) if self.trainer else None)
        self.player.pilot_changed.connect(self._pilot_changed)
        self.plots.returns.snapshot_chosen.connect(self._fly_snapshot)
        context.faulted.connect(lambda: self.trainer and self.trainer.save())

        self.run_bar.microscope.clicked.connect(self.switch_microscope)
        self.microscope.run_until.connect(self.run_until)
        self._samples = SampleStage(self.microscope, self.player, self.runs)

        self._lay_out_panes()
        self.set_microscope(context.recall("microscope") == "yes")
        self._clear_stage()
        self._show_state()

    def _lay_out_panes(self) -> None:
        """At first there are only the stage and the plots, side by side. Any other panel sends the plots below."""
        settings = sized(Panel(column(self.setup, margin=10)), minimumWidth=276)
        plots = holder(column(self.plots, self.narrator.list, grow=self.plots, spacing=GAP))
        centre = [
            Pane(STAGE, self.player, 13.6, wants=(0, 240)),
            Pane(MICROSCOPE, self.microscope, 11.5, wants=(880, 350)),
            Pane(PLOTS, plots, 6.4, rank=1),
        ]
        self._centre = Split("centre", True, centre, 58, row_for=(STAGE, PLOTS))
        panes: list[Pane | Split] = [
            Pane(SETTINGS, settings, 22, rank=2, most=400, closed=True),
            self._centre,
            Pane(INSIDE, sized(self.editing, minimumWidth=244), 20, rank=1, most=420, closed=True),
        ]
        self.lay_out("train", panes, self.run_bar)
        self.panes.arranged.connect(self._show_arrangement)

    def _show_arrangement(self) -> None:
        self.run_bar.settings.setChecked(self.panes.showing(SETTINGS))
        self.run_bar.inside.setChecked(self.panes.showing(INSIDE))
        self.narrator.list.setVisible(not self._centre.vertical and self.panes.showing(STAGE))

    def _toggle(self, name: str) -> None:
        self.context.toggle_panel.emit(name)
        self._show_arrangement()

    def enter(self) -> None:
        if self.trainer is None and self.context.task != self.setup.task:
            self.setup.set_task(self.context.task)
        self.context.library.refresh()  # for the player's best scores

    def list_algorithms(self) -> None:
        self.setup.list_algorithms()

    # Starting and stopping.

    def learn_at_once(self, task: Task) -> None:
        """Put on a show of a task. A run that is under way is stopped and kept first."""
        self._next_show = task if self.trainer is not None else None
        self.stop()
        self.put_on_a_show(task)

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
        config = self.setup.config() if start else self.setup.next_config()
        self._forms_eval_every = config.options.eval_every
        if self.paces.value == "watch":
            config = with_enough_evaluations(config)
        trainer = Trainer.new(config, self.paces.value, start, self.setup.tensorboard.isChecked())
        self._begin(trainer, first_stop=first_stop)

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
        if config.changes:
            words = ", ".join(
                f"{one.name.replace('_', ' ')} to {one.value} at step {one.step:,}" for one in config.changes[-5:]
            )
            dialogs.tell(
                self.window(),
                "The settings that it began with",
                f"That row then set {words}. Fork the run to do the same.",
            )

    def resume(self, folder: Path, first_stop: str = "") -> None:
        self.runs.check_idle()
        trainer = Trainer.resumed(folder, self.paces.value)
        if folder == self.folder and self.progress is not None:  # the form is this run's, so its edits are meant for it
            trainer.earlier_success = self.progress.success
            form = self.setup.settings.checked()
            last = self.progress.settings
            for one in form.declared() if type(form) is type(last) else ():
                if one.live and getattr(form, one.name) != getattr(last, one.name):
                    trainer.change(one.name, getattr(form, one.name))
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
            self._go_on_when_ended = self.trainer.stopping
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
        if self._go_on_when_ended:
            self._go_on_when_ended = False
            self._keep_training()
        elif self._next_show is not None:
            self.learn_at_once(self._next_show)

    def shut_down(self) -> None:
        super().shut_down()
        for trainer in self.runs:
            trainer.leave()

    # The microscope.

    @property
    def examining(self) -> bool:
        return self.run_bar.microscope.isChecked()

    def switch_microscope(self, on: bool) -> None:
        """Open or close the microscope for the user. In lecture mode it changes places with the plots."""
        self.set_microscope(on)
        self.context.panel_needed.emit(MICROSCOPE if on else PLOTS)

    def set_microscope(self, on: bool) -> None:
        self.run_bar.microscope.setChecked(on)
        self.context.remember("microscope", "yes" if on else "no")
        self.panes.offer(MICROSCOPE, on)
        if on and not self.panes.wanted(MICROSCOPE):
            self.panes.want(MICROSCOPE, True)
        self.player.frozen_frames = ()

    def _make_room_to_edit(self, editing: bool) -> None:
        """The editor takes the inspector's pane, which afterwards goes back to how it was."""
        if editing:
            self._inspected_before_editing = self.panes.wanted(INSIDE)
        self.panes.want(INSIDE, editing or self._inspected_before_editing)
        if editing and not self.panes.showing(INSIDE):
            self.set_microscope(False)
        if editing:
            self.context.panel_needed.emit(INSIDE)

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
        elif self.folder and self.progress and self._form_shows(self.progress):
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

    def _form_shows(self, progress: Progress) -> bool:
        """Whether the form has the task, the settings and the seed of this run."""
        form = self.setup.config()
        config = progress.curves.config
        same_seed = form.options.seed == config.options.seed
        return same_seed and form.task == progress.policy.task and form.settings == progress.settings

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

    def _as_chosen(self, config: RunConfig) -> RunConfig:
        """A resumed run's config, without the extra evaluations that the Slow pace gave it."""
        if self._forms_eval_every is None:
            return config
        chosen = replace(config, options=config.options.replace(eval_every=self._forms_eval_every))
        return chosen if with_enough_evaluations(chosen) == config else config

    def poll(self) -> None:
        if (trainer := self.trainer) is None:
            return
        trainer.examine(self.microscope.isVisible())
        plotted = self.plots.returns.runs
        unsaved = trainer.save_error  # read first: its progress is published before it
        if (progress := trainer.progress) is not self.progress and progress is not None:
            if not self.setup.isEnabled():  # a resumed run brings its own task and settings
                self.setup.setEnabled(True)
                self.context.task = task = progress.policy.task
                self.setup.display(replace(self._as_chosen(progress.curves.config), task=task), progress.settings)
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
            self.plots.tick(frame // slower)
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
        self.microscope.name_stops(self.setup.plans)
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

"""Watch: a gallery of the library, and any item of it on the stage, in the sandbox or in a race."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.files import library
from upright.agents.files.library import Entry
from upright.agents.files.policy_file import check_fit, load_policy
from upright.agents.files.replay import load_replay
from upright.agents.policies.policy import Policy
from upright.agents.training.history import Snapshot
from upright.app.gui.inspector.panel import Inspector
from upright.app.gui.pages.page import INSIDE, PLOTS, STAGE, Page
from upright.app.gui.pages.workshop.edit_button import add_edit_button
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.crowd_control import CrowdControl
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.stage.race_panel import RacePanel
from upright.app.gui.widgets.controls import heading, tip
from upright.app.gui.widgets.form import SettingsForm
from upright.app.gui.widgets.layout import Panel, column, holder
from upright.app.gui.widgets.panes import Pane, Split
from upright.app.gui.widgets.theme import set_glyph, sized
from upright.app.model.gallery import best_sights, favourites_in
from upright.app.model.launch import kind_of
from upright.app.model.library_names import card_words, display_name
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.race import STARTS, Race
from upright.app.model.stage.rerun import Rerun
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.app.model.training.curves import moment_caption
from upright.app.model.warm_up import ready
from upright.app.report.words import task_title
from upright.sim.core.errors import UserError
from upright.sim.core.task import score_text

from .demo import Demo
from .gallery import Gallery
from .item_actions import ItemActions
from .line_up import LineUp
from .previews import Previews
from .robustness_panel import RobustnessPanel
from .run_history import RunHistory
from .shelf_model import score_words
from .title_bar import TitleBar

if TYPE_CHECKING:
    from upright.app.gui.plots.plot import Plot

GALLERY = "Gallery"
SANDBOX = "Sandbox settings"
ROBUSTNESS = "Robustness"


class WatchPage(Page):
    """The Watch page. It shows either the gallery, or the stage with its panels."""

    player: PlayerPanel
    inspector: Inspector

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.path: Path | None = None  # of what is on the stage
        self.in_gallery = True
        self.demo: Demo | None = None
        self._entry: Entry | None = None  # at that path, if it is in the library
        self._name = ""
        self._policy: Policy | None = None  # the last one watched, which a replay leaves in place to be corrected
        self._previews = Previews(context)
        self.item_actions = ItemActions(context)
        self.gallery = Gallery(context, self._previews, self.item_actions)
        self.bar = TitleBar()
        self.player = PlayerPanel(context, Playback(context.task, context.keys))
        self.crowd = CrowdControl(context, "crowd/watch", "none")
        self.player.beside_speed.addWidget(self.crowd)
        self.change_design = add_edit_button(self.player)
        self.inspector = Inspector(self.player)
        self.race_panel = RacePanel(context)
        self.line_up = LineUp(context, self._show_race)
        self.history = RunHistory(context, self._fly_snapshot)
        self.robustness = RobustnessPanel(context, self.player)
        self.sliders = SettingsForm()
        self.sliders.unfold(True)

        settings = sized(Panel(column(heading("Sandbox"), self.sliders, None, margin=10)), minimumWidth=250)
        centre = [Pane(STAGE, holder(column(self.player, self.race_panel)), 15), Pane(PLOTS, self.history, 7, rank=1)]
        self._centre = Split("centre", True, centre, 78)
        panes: list[Pane | Split] = [
            Pane(GALLERY, self.gallery, 100),
            Pane(SANDBOX, settings, 20, rank=2, most=320),
            self._centre,
            Pane(ROBUSTNESS, self.robustness, 48, rank=2),
            Pane(INSIDE, sized(self.inspector, minimumWidth=244), 22, rank=1, most=400, closed=True),
        ]
        self.lay_out("watch", panes, self.bar)
        self._connect()
        self._show_what_applies()

    def _connect(self) -> None:
        context = self.context
        bar = self.bar
        gallery = self.gallery
        gallery.opened.connect(lambda entry: context.with_import_consent(lambda: self.open(entry.path)))
        gallery.race_wanted.connect(self.line_up.race)
        gallery.teaching_wanted.connect(self._teach_from_gallery)
        gallery.demo_wanted.connect(self.start_demo)
        bar.back.clicked.connect(self.show_gallery)
        bar.star.clicked.connect(self._toggle_favourite)
        bar.race.clicked.connect(self._race)
        bar.racers.clicked.connect(self.line_up.ask)
        bar.race_yourself.clicked.connect(lambda: context.race_policy.emit(self.policy(), self._racer_name()))
        bar.topple.clicked.connect(lambda: context.topple_policy.emit(self.policy(), self._racer_name()))
        bar.sandbox.clicked.connect(self._toggle_sandbox)
        bar.robustness.clicked.connect(lambda: self._set_robustness(not self.robustness.is_on))
        bar.teach.clicked.connect(self._teach_from_stage)
        bar.inside.clicked.connect(lambda: context.toggle_panel.emit(INSIDE))
        self.panes.arranged.connect(lambda: bar.inside.setChecked(self.panes.showing(INSIDE)))
        bar.menu.aboutToShow.connect(self._fill_menu)
        self.sliders.moved.connect(self._slid)
        self.item_actions.moved.connect(self._moved)
        for change in (context.library.changed, self.item_actions.favourites_changed, self._previews.found):
            change.connect(self._describe)
        QShortcut(QKeySequence.StandardKey.Find, self, self.start_search)

    def enter(self) -> None:
        self.show_gallery()

    def leave(self) -> None:
        super().leave()
        self.race_panel.rest()
        self.robustness.switch_off()
        if self.demo is not None:
            self.demo.close()

    # What is in view.

    def show_gallery(self) -> None:
        self.player.playback.record()
        self.player.rest()
        self.race_panel.show_race(None)
        self.robustness.switch_off()
        self.in_gallery = True
        self._show_what_applies()
        self.gallery.show_listing()
        self.context.library.refresh()
        self.focus_stage()

    def start_search(self) -> None:
        if not self.in_gallery:
            self.show_gallery()
        self.gallery.search.setFocus()
        self.gallery.search.selectAll()

    def _show_what_applies(self) -> None:
        """Show the panels and the buttons that suit what is on the stage, and hide the rest."""
        bar = self.bar
        racing = self.race_panel.race is not None
        has_agent = self.policy() is not None
        in_sandbox = has_agent and self.player.sandbox_model is not None
        self.player.setVisible(not racing)
        self.race_panel.setVisible(racing)
        bar.setVisible(not self.in_gallery)
        bar.sandbox.setChecked(in_sandbox)
        bar.robustness.setChecked(self.robustness.is_on)
        if racing:
            bar.offer(bar.racers)
        elif has_agent:
            task = self.player.playback.task
            pushing = [one for one, fits in ((bar.sandbox, task.sandbox), (bar.topple, task.hardest_shove)) if fits]
            bar.offer(bar.race, bar.race_yourself, *pushing, bar.robustness, bar.inside, bar.more)
        else:
            bar.offer(bar.teach, bar.more)
        offered = {
            STAGE: not self.in_gallery,
            GALLERY: self.in_gallery,
            SANDBOX: in_sandbox,
            ROBUSTNESS: self.robustness.is_on,
            PLOTS: has_agent and not (in_sandbox or self.robustness.is_on) and self.history.curves is not None,
            INSIDE: has_agent,
        }
        for name, present in offered.items():
            self.panes.offer(name, present)
        self._centre.widget.refresh()  # a splitter whose panes were all hidden keeps a greatest size of nothing
        self.panes.refit()
        self._describe()

    def _describe(self) -> None:
        """Write in the bar what is on the stage."""
        if self.in_gallery:
            return
        listing = self.context.library.listing
        self._entry = entry = listing.entry_at(self.path) if self.path else None
        self.bar.star.setVisible(entry is not None)
        self.bar.about.setToolTip("")
        if race := self.race_panel.race:
            self.bar.title.setText(f"{race.task.title} · Race")
            self.bar.about.setText(f"All play the same {STARTS} starts, and the highest total wins.")
            return
        policy = self._policy if self.policy() else None
        facts = [task_title(self.player.playback.task.name), algorithm_title(policy.algorithm) if policy else "Replay"]
        about = []
        if policy and policy.score is not None:
            about.append(f"Average score {score_text(policy.score)}.")
            self.bar.about.setToolTip(tip(score_words(policy.score, policy.judge)))
        if entry:
            set_glyph(self.bar.star, "star" if self.item_actions.is_favourite(entry) else "star-outline")
            about += [found.words] if (found := self._previews.of(entry)) else []
        words = [*(fact for fact in facts if f" {fact} " not in f" {self._name} "), self._name]
        self.bar.title.setText(" · ".join(filter(None, card_words(entry, listing) if entry else words)))
        self.bar.about.setText(" ".join(about))

    def _fill_menu(self) -> None:
        menu = self.bar.menu
        menu.clear()
        if self.history.curves is not None:
            menu.addAction("Continue training", self.history.resume.click)
            menu.addAction("Export a learning video…", self.context.film_run.emit)
        menu.addAction("Teach an agent from your replays…", self._teach_from_stage)
        self.item_actions.add_to_menu(menu, [self._entry] if self._entry else [])

    # What is on the stage.

    def open_something(self, task: str | None = None) -> None:
        """Open a task's best shipped policy, if a task is named and has one. Otherwise the gallery stays."""
        if task is not None and (best := library.best_shipped(task)):
            self.open(best.path)

    def open(self, path: Path) -> None:
        """Put a policy, a run or a replay on the stage."""
        kind = kind_of(path)
        name = path.name if path.is_dir() else path.stem
        if kind == "replay":
            replay = load_replay(path)
            rerun = Rerun.of_replay(replay)
            if replay.may_drift and abs(rerun.advance().episode.score - replay.score) > 0.05:
                self.context.said.emit(f"This replay has drifted. It scored {replay.score:.1f} when it was recorded.")
            playback = Playback(rerun.timeline.episode.task, self.context.keys)
            playback.show_replay(rerun)
            self._put_on_stage(playback, name)
        else:
            self.show_policy(load_policy(path), name)
        self.path = path.absolute()
        if kind == "run":
            self.history.show_run(self.path)
        self._show_what_applies()

    def show_policy(self, policy: Policy, name: str) -> None:
        check_fit(policy)
        self._policy = policy
        self._put_on_stage(Playback(policy.task, self.context.keys, policy), name)

    def poke(self, policy: Policy, name: str) -> None:
        """Open a policy in its sandbox, if its task has one."""
        self.show_policy(policy, name)
        self._set_sandbox(policy.task.sandbox is not None)

    def _show_race(self, race: Race) -> None:
        self._put_on_stage(Playback(race.task, self.context.keys), "", race)

    def _put_on_stage(self, playback: Playback, name: str, race: Race | None = None) -> None:
        self.path = None
        self.in_gallery = False
        self._name = name
        self.robustness.switch_off()
        self.player.rest()
        self.player.set_playback(playback)
        self.race_panel.show_race(race)
        self.history.clear()
        self._show_what_applies()
        self.focus_stage()

    def _fly_snapshot(self, moment: Snapshot | None) -> None:
        playback = self.player.playback
        playback.pilot.policy = moment.policy if moment else self._policy
        playback.caption = moment_caption(moment) if moment else ""
        playback.start_again()

    def _moved(self, old: Path, new: Path | None) -> None:
        if self.in_gallery or old.absolute() != self.path:
            return
        if new is None:
            self.show_gallery()
        else:
            self.open(new)

    # What can be done with it.

    def _toggle_favourite(self) -> None:
        if self._entry is not None:
            self.item_actions.toggle_favourite([self._entry])

    def _racer_name(self) -> str:
        if self.player.playback.pilot.policy is not self._policy:
            return "An earlier snapshot"
        return display_name(self._entry, self.context.library.listing) if self._entry else self._name

    def _race(self) -> None:
        policy = self.policy()
        if self._entry is not None and policy is self._policy:
            self.line_up.race([self._entry])
        elif policy is not None:
            self.line_up.race_unlisted(self._racer_name(), policy)

    def _toggle_sandbox(self) -> None:
        self.bar.sandbox.setChecked(in_sandbox := self.player.sandbox_model is not None)
        self._set_sandbox(not in_sandbox)

    def _set_sandbox(self, on: bool) -> None:
        playback = self.player.playback
        policy = playback.pilot.policy
        if on and not ready(playback.task.quick, policy):
            raise UserError("The physics is still being compiled. Try again in a few seconds.")
        self.robustness.switch_off()
        self.player.sandbox_model = model = SandboxModel(policy) if on and policy else None
        if model is not None:
            playback.let_go()
            self.sliders.load(model.task.params, model.world.sliders)
        self._show_what_applies()
        self.focus_stage()

    def _set_robustness(self, on: bool) -> None:
        self._set_sandbox(False)  # which also switches this off
        if on and (policy := self.policy()) is not None:
            self.robustness.switch_on(policy)
            self._show_what_applies()
            self.panes.want(ROBUSTNESS, True)

    def _slid(self, name: str) -> None:
        if self.player.sandbox_model is not None:
            self.player.sandbox_model.world.set(name, getattr(self.sliders.values, name))

    def _teach_from_stage(self) -> None:
        self.player.playback.record()
        on_stage = {self._entry.path} if self._entry and self._entry.section == "replay" else set()
        self.context.teach_from.emit(self.player.playback.task.quick, on_stage, self._policy)

    def _teach_from_gallery(self, entries: list[Entry]) -> None:
        task = load_replay(entries[0].path).get_task().quick
        self.context.teach_from.emit(task, {one.path for one in entries}, self._policy)

    def start_demo(self) -> None:
        """Cycle through the favourites in full screen, or through the best sights if there are none."""
        if self.demo is not None:
            return
        listing = self.context.library.listing
        entries = favourites_in(listing, self.item_actions.favourites) or best_sights(listing)
        self.demo = demo = Demo(self.context, self._previews, entries)
        demo.closed.connect(self._end_demo)
        demo.begin()

    def _end_demo(self) -> None:
        if self.demo is not None:
            self.demo.deleteLater()
            self.demo = None
            self.context.window.activateWindow()

    # What the window asks of a page.

    def lecture_panels(self) -> list[str]:
        return [name for name in super().lecture_panels() if name != GALLERY]

    def focus_stage(self) -> None:
        if self.in_gallery:
            (self.gallery.search if self.gallery.view.isHidden() else self.gallery.view).setFocus()
        else:
            (self.race_panel if self.race_panel.race else self.player).stage.setFocus()

    def main_action(self) -> None:
        if self.in_gallery:
            self.start_demo()
        elif self.race_panel.race:
            self.race_panel.toggle_pause()
        else:
            self.player.toggle_pilot()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        on_stage = self.player.stage.hasFocus() or self.race_panel.stage.hasFocus()
        if event.key() == Qt.Key.Key_Escape and on_stage and not self.panes.filling:
            self.show_gallery()
        else:
            super().keyPressEvent(event)

    def key_down(self, event: QKeyEvent) -> bool:
        if self.race_panel.race:
            return self.race_panel.key_down(event)
        if event.key() == Qt.Key.Key_F and not (self.in_gallery or event.isAutoRepeat()):
            self._toggle_favourite()
            return True
        return super().key_down(event)

    def tick(self, seconds: float, frame: int) -> None:
        if self.demo is not None:
            self.demo.tick(seconds)
        elif self.in_gallery:
            self.gallery.view.tick(seconds)
        elif self.race_panel.race is not None:
            self.race_panel.tick(seconds)
        else:
            self._tick_player(seconds, frame)

    def _tick_player(self, seconds: float, frame: int) -> None:
        if self.policy() is not None and self.player.sandbox_model is None:
            self.crowd.apply(self.player.playback, self.snapshots())
        else:
            self.crowd.hide()
        self.player.tick(seconds, frame)
        self.inspector.tick(frame)
        self.history.tick(frame)
        self.robustness.tick(frame)
        self._previews.look_into([self._entry] if self._entry else [])

    def policy(self) -> Policy | None:
        return None if self.in_gallery else self.player.playback.pilot.policy

    def snapshots(self) -> Sequence[Snapshot]:
        curves = None if self.in_gallery else self.history.curves
        return curves.snapshots if curves else ()

    def plot(self) -> "Plot | None":
        plots = self.history.plots
        return plots.returns if plots and self.history.curves and not self.in_gallery else None

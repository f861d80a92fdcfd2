"""Watch: anything from the library on the stage, in the sandbox, or in a race."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...agents.algorithms.catalogue import algorithm_title
from ...agents.files import library
from ...agents.files.disk import SAVED_MODELS
from ...agents.files.policy_file import check_fit, load_policy
from ...agents.files.replay import load_replay
from ...agents.policy import Policy
from ...agents.training.history import Snapshot
from ...agents.training.run_record import PastRun
from ...sim.errors import UserError
from ..model.cockpit import Cockpit
from ..model.curves import Curves, moment_caption
from ..model.flight import Flight
from ..model.launch import kind_of
from ..model.playground import Playground
from ..model.race import MAX_LANES, Race
from ..model.readiness import ready
from ..report.words import task_title
from .arena import Arena
from .desk import Desk
from .form import SettingsForm
from .inside import Inside
from .library_panel import LibraryPanel
from .page import Page
from .teach_dialog import TeachDialog
from .theatre import Theatre
from .widgets import Line, Panel, button, column, heading, holder, label, row

if TYPE_CHECKING:
    from .plot import Plot
    from .run_plots import RunPlots


class WatchPage(Page):
    theatre: Theatre
    inside: Inside

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.path: Path | None = None
        self._policy: Policy | None = None  # the last one watched, which a replay leaves in place as a pupil
        self.plots: RunPlots | None = None  # made when first needed: pyqtgraph is slow to load
        self.theatre = Theatre(desk, Cockpit(desk.task, desk.keys))
        self.theatre.cockpit.idle_words = "Choose something from the library"
        self.inside, self.arena, self.library = Inside(self.theatre), Arena(), LibraryPanel(desk)
        self.title, self.sliders = Line("title"), SettingsForm()
        self.sliders.unfold(True)
        self.sandbox = button(
            "Sandbox", self._toggle_sandbox, "hand-back-right", hint="Shove it about while it fights back"
        )
        self.sandbox.setCheckable(True)
        self.resume = button(
            "Train on", lambda: desk.resume_run.emit(self.path), "fast-forward", hint="Go on with this run"
        )
        self.teach = button("Teach…", self._teach, "school", hint="Clone a policy from your replays or corrections")
        self._toys = holder(column(heading("Sandbox"), self.sliders))
        for hidden in (self.arena, self._toys, self.resume):
            hidden.hide()

        self.library.picked.connect(self._picked)
        self.library.moved.connect(self._moved)
        self.sliders.moved.connect(self._slid)
        top = row(self.title, self.resume, self.teach, self.sandbox, grow=self.title)
        top.setContentsMargins(4, 0, 0, 0)
        self._centre = column(top, self.theatre, self.arena)
        self._centre.setStretch(1, 13)
        self._centre.setStretch(2, 13)
        advice = label(f"Ctrl-click up to {MAX_LANES} to race them. Drop a file here to open it.", "note", wrap=True)
        side = Panel(column(self.library, advice, self._toys, margin=10, grow=self.library))
        self.arrange(side, holder(self._centre), self.inside)

    def enter(self) -> None:
        self.library.show_listing()
        self.desk.library.refresh()

    def leave(self) -> None:
        super().leave()
        self.arena.rest()

    # What is on the stage.

    def open_something(self, task: str | None = None) -> None:
        """What was watched last time, or else the best shipped policy."""
        if task is None and (last := self.desk.recall("watched")):
            try:
                return self.open(Path(last))
            except UserError:
                pass
        if best := library.best_shipped(task or self.desk.task.name) or library.best_shipped("lander"):
            self.open(best.path)
        return None

    def open(self, path: Path, reveal: bool = True) -> None:
        kind, name = kind_of(path), path.name if path.is_dir() else path.stem
        if kind == "replay":
            self._show_replay(Flight.of_replay(load_replay(path)), name)
        else:
            self.show_policy(load_policy(path), "" if path.parent == SAVED_MODELS else name)
        self.path = path = path.absolute()
        self.desk.remember("watched", str(path))
        if reveal:
            self.library.reveal(path, self.theatre.cockpit.task.name)
        if kind == "run":
            self._show_history(path)

    def show_policy(self, policy: Policy, name: str) -> None:
        check_fit(policy)
        in_sandbox = self.theatre.playground is not None and policy.task.family != "other"
        self._policy = policy
        score = "" if policy.score is None else f"scores {policy.score:z.0f}"
        self._seat(Cockpit(policy.task, self.desk.keys, policy), name, algorithm_title(policy.algorithm), score)
        self._set_sandbox(in_sandbox)

    def _show_replay(self, flight: Flight, name: str) -> None:
        self._seat(cockpit := Cockpit(flight.episode.task, self.desk.keys), name, "replay")
        cockpit.new_start(flight.episode.seed)
        cockpit.show(flight)
        self._set_sandbox(False)

    def _seat(self, cockpit: Cockpit, name: str, *facts: str) -> None:
        self.path = None
        self.theatre.seat(cockpit)
        self.title.setText(" · ".join(filter(None, [task_title(cockpit.task.name), *facts, name])))
        self._set_race(None)
        self.resume.hide()
        if self.plots is not None:
            self.plots.returns.curves = self.plots.returns.moment = None
            self.plots.hide()

    def _show_history(self, folder: Path) -> None:
        from .run_plots import RunPlots

        try:
            curves = Curves.of(PastRun.read(folder))
        except UserError as error:  # its policy can still be watched
            self.desk.said.emit(str(error))
            return
        if self.plots is None:
            self.plots = RunPlots()
            self.plots.returns.travelled.connect(self._travel)
            self._centre.addWidget(self.plots, 5)
        self.plots.returns.curves = curves
        self.plots.returns.redraw()
        self.plots.show()
        self.resume.show()

    def _travel(self, moment: Snapshot | None) -> None:
        cockpit = self.theatre.cockpit
        cockpit.policy, cockpit.caption = (moment.policy, moment_caption(moment)) if moment else (self._policy, "")
        cockpit.start_again()
        if self.theatre.playground is not None and cockpit.policy is not None:
            self.theatre.playground.policy = cockpit.policy

    def _picked(self) -> None:
        chosen = self.library.selection
        if len(chosen) == 1:
            self.desk.trusting(lambda: self.open(chosen[0].path, reveal=False))
        elif len(chosen) > 1 and all(entry.shelf != "replay" for entry in chosen):
            try:  # several may be picked only to be deleted, which needs no dialog
                names = (algorithm_title(e.algorithm) if e.shelf == "shipped" else e.name for e in chosen)
                race = Race(
                    [(name, load_policy(e.path)) for name, e in zip(names, chosen[: MAX_LANES + 1], strict=False)]
                )
            except UserError as error:
                self.desk.said.emit(str(error))
                return
            self._seat(Cockpit(race.lanes[0].task, self.desk.keys), "", "a race from the same start", race.terms)
            self._set_sandbox(False)
            self._set_race(race)

    def _set_race(self, race: Race | None) -> None:
        self.theatre.setVisible(race is None)
        self.arena.setVisible(race is not None)
        self.arena.hold(race)
        self.theatre.rest()

    def _moved(self, old: Path, new: Path | None) -> None:
        if old == self.path and new is not None:
            self.open(new, reveal=False)
        elif old == self.path:
            self.resume.hide()

    # The sandbox, and teaching.

    def _toggle_sandbox(self) -> None:
        wanted = self.sandbox.isChecked()
        self.sandbox.setChecked(False)
        self._set_sandbox(wanted)
        self.focus_stage()

    def _set_sandbox(self, on: bool) -> None:
        cockpit = self.theatre.cockpit
        self.sandbox.setEnabled(cockpit.policy is not None)
        if on and not ready(cockpit.task, cockpit.policy):
            raise UserError("The physics is still being compiled. Try again in a few seconds.")
        self.theatre.playground = playground = Playground(cockpit.policy) if on and cockpit.policy else None
        self.sandbox.setChecked(playground is not None)
        self._toys.setVisible(playground is not None)
        if playground is not None:
            cockpit.let_go()
            self.sliders.load(playground.task.params, playground.world.sliders)

    def _slid(self, name: str) -> None:
        if self.theatre.playground is not None:
            self.theatre.playground.world.set(name, getattr(self.sliders.values, name))

    def _teach(self) -> None:
        self.theatre.cockpit.book()
        picked = [entry for entry in self.library.selection if entry.shelf == "replay" and entry.task]
        task = picked[0].task if picked else self.theatre.cockpit.task.name
        self.desk.library.refresh(lambda: TeachDialog(self.desk, task, {entry.path for entry in picked}, self._policy))

    def main_action(self) -> None:
        self.theatre.toggle_pilot()

    def tick(self, seconds: float, frame: int) -> None:
        if self.arena.race is not None:
            self.arena.tick(seconds)
        else:
            self.theatre.tick(seconds, frame)
        self.inside.tick(frame)
        if self.plots is not None and self.plots.isVisible():
            self.plots.tick(frame)

    def policy(self) -> Policy | None:
        return self.theatre.cockpit.policy

    def snapshots(self) -> Sequence[Snapshot]:
        return self.plots.returns.curves.snapshots if self.plots and self.plots.returns.curves else ()

    def plot(self) -> "Plot | None":
        return self.plots.returns if self.plots and self.plots.isVisible() else None

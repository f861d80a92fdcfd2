"""The Compare page, which builds or opens a study, runs it, and shows its results as they come in."""

from pathlib import Path
from time import monotonic

from PySide6.QtGui import QKeyEvent

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.policies.policy import Policy
from upright.agents.studies.plan import STUDIES, Plan, built_in_studies
from upright.agents.studies.results import StudyResults
from upright.agents.studies.study import MANIFEST, Study
from upright.agents.support.disk import claim, exists, file_name, home, listed, write_atomically
from upright.app.gui.pages.page import PLOTS, STAGE, Page
from upright.app.gui.plots.plot import Plot
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Choice, button, heading, label, progress_bar
from upright.app.gui.widgets.form import read
from upright.app.gui.widgets.layout import Panel, column, row, scrolling
from upright.app.gui.widgets.theme import set_glyph
from upright.app.report import words
from upright.app.report.readings import readings
from upright.app.report.tables import as_csv
from upright.app.report.words import task_title
from upright.sim.core.errors import UserError

from .study_builder import StudyBuilder
from .study_view import READINGS, StudyView
from .switch import compare_switch

_NEW = ""


def _budget(plan: Plan) -> str:
    if plan.episodes:
        return f"{plan.episodes:,} episodes"
    return f"{plan.steps:,} steps" if plan.steps else "the preset's budget"


def _describe(plan: Plan) -> str:
    tasks = ", ".join(map(task_title, plan.short_tasks))
    lines = [f"Tasks: {tasks}", f"Algorithms: {', '.join(map(algorithm_title, plan.algorithms))}"]
    if varied := [*plan.variants, *(f"a sweep of {name}" for name in plan.sweep)]:
        lines.append(f"Varied: {'; '.join(varied)}")
    return "\n\n".join([*lines, f"{plan.runs} runs each, of {_budget(plan)}, on the {plan.preset} presets."])


def write_report(results: StudyResults, folder: Path, study: Study | None) -> Path:
    from upright.app.report import report  # Matplotlib takes half a second to load

    return report.write_report(results, folder, study)


class ComparePage(Page):
    """The list of studies and the study builder, beside a study's results."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.plan: Plan | None = None  # None while a new study is being built
        self.study: Study | None = None
        self.worker: Worker | None = None
        self._latest: StudyResults | None = None  # written by the worker
        self._began = 0.0, 0  # when the study was started, and how many runs had finished by then
        self.studies = Choice(hint="The study to show")
        self.builder = StudyBuilder()
        self.view = StudyView(context, self._save_readings)
        self.about = label(role="field", wrap=True)
        self.status = label(role="note", wrap=True)
        self.bar = progress_bar()
        self.go = button("Run the study", self.main_action, "play", "main")
        self.browse = button("Open…", self._ask_to_open, "folder-open", hint="Open any study folder")
        self.export = button(
            "Export…", self._ask_to_export, "tray-arrow-down", hint="Write the report, tables and figures"
        )
        self._predicted: set[str] = set()
        self.studies.chosen.connect(self.choose)
        self.view.guesses.chosen.connect(self._reveal)
        self.view.show_readings.toggled.connect(self._switch_readings)
        sections = scrolling(column(self.builder, self.about, None))
        buttons = row(self.browse, self.export)
        top = compare_switch(context, "compare"), heading("Study"), self.studies
        side = column(*top, sections, self.status, self.bar, buttons, self.go, margin=10, grow=sections)
        self.arrange("compare", ("Study", Panel(side)), self.view.panes)
        self._list_studies()
        self.choose("cart-poles")

    def enter(self) -> None:
        self.list_algorithms()
        self._list_studies()

    def list_algorithms(self) -> None:
        self.builder.offer_all(self.context.task)

    def leave(self) -> None:
        self.view.race_panel.rest()

    def _list_studies(self) -> None:
        titles = {_NEW: "New study…"} | {name: plan.title for name, plan in built_in_studies().items()}
        folders = [path for path in sorted(listed(home("studies"))) if exists(path / MANIFEST)]
        folders += [self.study.folder] if self.study else []
        self.studies.fill(titles | {str(folder): f"Yours: {folder.name}" for folder in folders})

    def choose(self, key: str, predicted: bool = False) -> None:
        if self.worker is not None:
            return
        if key != _NEW and key not in built_in_studies():
            self.open(Path(key))
            return
        self._switch_to(built_in_studies().get(key), None, key)
        if (summary := STUDIES / f"{key}.safetensors").exists():
            self.view.update_results(results := StudyResults.load_summary(summary))
            if results.plan.predict and not (predicted or key in self._predicted):
                self._ask_to_predict(results)
        self._show_state()

    def _ask_to_predict(self, results: StudyResults | None) -> None:
        """Hide a lesson's results and ask for a prediction. With None, show the results again."""
        self.view.predicting.setVisible(results is not None)
        self._offer_panes()
        if results is not None:
            self.panes.want("Question", True)
            self.view.question.setText(results.plan.question)
            self.view.asked.setText(results.plan.predict)
            self.view.guesses.offer([*map(words.arm_title, results.on(results.tasks[0])), "Just show me"])

    def _offer_panes(self) -> None:
        """The readings take the table's place, and nothing shows the results while a prediction is asked for."""
        revealed = self.view.predicting.isHidden()
        with_readings = self.view.show_readings.isChecked()
        offers = {PLOTS: True, STAGE: True, "Table": not with_readings, READINGS: with_readings}
        for name, offered in offers.items():
            self.panes.offer(name, offered and revealed)

    def _switch_readings(self, on: bool) -> None:
        self._offer_panes()
        if on:
            self.panes.want(READINGS, True)

    def _save_readings(self, path: Path) -> None:
        if (study := self.study) is None:
            raise UserError("These results keep only an outline of each run. Run the study yourself for its readings.")
        self.context.wait_for(
            "Writing the readings…",
            lambda _: write_atomically(path, as_csv(readings(study))),
            lambda _: self.context.said.emit(f"Saved {path.name}"),
        )

    def _reveal(self, guess: int) -> None:
        assert self.view.results is not None
        results = self.view.results
        arms = results.on(results.tasks[0])
        best = results.favourites()
        answer = " or ".join(map(words.arm_title, best))
        if len(best) > 1:
            answer += ": too close to call"
        if guess < len(arms):
            right = any(arms[guess] is one for one in best)
            answer = f"✓ As you predicted: {answer}" if right else f"✗ Not {words.arm_title(arms[guess])}, but {answer}"
        self.view.title.setText(answer)
        self.view.question.setText(f"{results.plan.predict} {results.plan.look_for}")
        self._predicted.add(self.studies.value)
        self._ask_to_predict(None)

    def open(self, folder: Path) -> None:
        if self.worker is not None:
            self.context.said.emit("A study is running. Cancel it first; it can be carried on later.")
            return
        study = Study.open(folder.absolute())
        self._switch_to(study.plan, study, str(study.folder))
        self.view.update_results(study.results())
        if study.unreadable:
            self.context.said.emit(f"{study.unreadable[0]} Carrying on will run it again.")
        self._show_state()

    def _switch_to(self, plan: Plan | None, study: Study | None, key: str) -> None:
        """Switch to a study, without its results yet. With no plan, show the builder."""
        self.plan = plan
        self.study = study
        self._list_studies()
        self.studies.set(key)
        self.builder.setVisible(plan is None)
        self.about.setText(_describe(plan) if plan else "")
        self.view.switch_to(plan)
        self._ask_to_predict(None)

    def main_action(self) -> None:
        if self.worker is not None:
            self.worker.cancel()
            return
        if self.study is None:
            self.begin(self.plan or self.builder.plan())
        elif self.study.to_do:
            self.context.with_import_consent(self._run)
        else:
            text = f"Each combination has {self.study.plan.runs} runs. Bring that up to:"
            runs = 2 * self.study.plan.runs
            dialogs.ask_text(self.window(), "Add runs", text, [str(runs)], "Run them", self.extend)

    def begin(self, plan: Plan) -> None:
        if self.worker is not None:
            raise UserError("A study is running. Cancel it first; it can be carried on later.")
        plan.arms()  # refuse a bad plan before it has a folder
        folder = claim(home("studies", file_name(plan.title).replace(".", "-")), folder=True)
        self.open(Study.at(folder, plan).folder)
        self.context.with_import_consent(self._run)

    def extend(self, typed: str) -> None:
        assert self.study is not None
        study = self.study
        runs = self.study.plan.replace(runs=read(typed, int)).runs

        def run_more() -> None:
            self.open(study.extended(runs).folder)
            self._run()

        self.context.with_import_consent(run_more)

    def key_down(self, event: QKeyEvent) -> bool:
        return self.view.guesses.key_down(event.key()) or self.view.race_panel.key_down(event)

    def lecture_panels(self) -> list[str]:
        return [PLOTS, "Table", "Question", "Study"]

    def _run(self) -> None:
        study = self.study
        assert study is not None
        study.check_runnable()

        def work(worker: Worker) -> None:
            published = None

            def publish(finished: int, _: int) -> None:
                nonlocal published
                if finished != published:
                    self._latest = study.results()
                    published = finished

            study.run(on_progress=publish, cancelled=lambda: worker.cancelled)
            if not worker.cancelled:
                write_report(study.results(), study.folder, study)

        self._latest = None
        self._began = (monotonic(), study.results().finished)
        self.worker = self.context.start(work, self._ended)
        self._show_state()

    def _ended(self, _: Worker) -> None:
        assert self.study is not None
        self.worker = self._latest = None
        self.view.update_results(self.study.results())
        self._show_state()

    def tick(self, seconds: float, frame: int) -> None:
        if self.view.race_panel.isVisible():
            self.view.race_panel.tick(seconds)
        if frame % 3 == 0 and self.view.readings.isVisible():
            self.view.readings.redraw_next()
        if frame % 30 == 0 and self.worker is not None:
            if (latest := self._latest) is not None and latest is not self.view.results:
                self.view.update_results(latest)
            self._show_state()

    def _main_button_text(self) -> str:
        results = self.view.results
        if self.worker is not None:
            return "Cancel"
        if self.study is None:
            return "Run the study" if results is None else "Run it yourself"
        if results is None or results.finished < results.total:
            return "Carry on"
        if self.study.to_train:
            return "Redo the failed runs"
        if self.study.to_sweep:
            return "Evaluate the policies"
        return "Retest on fresh starts" if self.study.outdated else "Add runs…"

    def _show_state(self) -> None:
        results = self.view.results
        running = self.worker is not None
        done, total = (results.finished, results.total) if results else (0, 1)
        self.go.setText(self._main_button_text())
        set_glyph(self.go, "stop" if running else "play")
        for control in (self.studies, self.browse):
            control.setEnabled(not running)
        self.export.setEnabled(done > 0)
        self.bar.setVisible(self.study is not None)
        self.bar.setValue(round(done / total * self.bar.maximum()))
        text = ""
        if results is not None:
            text = f"Shipped results of {done} runs." if self.study is None else f"{done} of {total} runs"
        began, before = self._began
        if running and before < done < total:
            left = (monotonic() - began) / (done - before) * (total - done)
            text += f", about {left / 60:.0f} min left" if left > 90 else f", about {left:.0f} s left"
        if failed := sum(one.failed for one in (results.arms if results else ())):
            text += f" ({failed} failed)"
        self.status.setText(text)

    def _ask_to_open(self) -> None:
        dialogs.choose_folder(self.window(), "Open a study", self.open, home("studies"))

    def _ask_to_export(self) -> None:
        dialogs.choose_folder(self.window(), "Export into", self.export_into)

    def export_into(self, parent: Path) -> None:
        results = self.view.results
        assert results is not None
        folder = claim(parent / file_name(results.plan.title).replace(".", "-"), folder=True)
        study = self.study
        self.context.wait_for(
            "Writing the report…",
            lambda _: write_report(results, folder, study),
            lambda page: dialogs.tell(
                self.window(), "Exported", f"The report is {page}, with its tables and figures beside it."
            ),
        )

    def policy(self) -> Policy | None:
        return self.view.playing[0][1] if self.view.playing else None

    def plot(self) -> Plot:
        return self.view.plot

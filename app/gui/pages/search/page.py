"""The page that builds or opens a search for settings, runs it, and shows its results as they come in."""

from pathlib import Path
from time import monotonic
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from upright.agents.search.record import MANIFEST
from upright.agents.search.results import SearchResults
from upright.agents.search.search import Search
from upright.agents.support.disk import exists, listed
from upright.agents.training.config import RunConfig, stored_config
from upright.app.gui.pages.compare.switch import compare_switch
from upright.app.gui.pages.page import PLOTS, Page
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Choice, button, heading, label, progress_bar
from upright.app.gui.widgets.form import read
from upright.app.gui.widgets.layout import Panel, column, row, scrolling
from upright.app.gui.widgets.theme import set_glyph
from upright.app.model.tuning import new_folder, run_search, searches_folder
from upright.app.report.search import words
from upright.sim.core.errors import UserError

from .builder import SearchBuilder
from .view import RANKING, VERDICT, SearchView

_NEW = ""
_PUBLISH_SECONDS = 0.7
_PUBLISH_SHARE = 0.05  # of the search's time, at most, goes on working out results for the window


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"


def _describe(search: Search) -> str:
    plan = search.record.plan
    aim = f"{words.title(plan)}. {words.GOALS[plan.goal]}, starting from the {plan.config['preset']} preset"
    return aim + ("." if plan.starts_from_preset else " with your changes.")


class SearchPage(Page):
    """The list of searches and the form for a new one, beside a search's results."""

    tab = "compare"

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.search: Search | None = None  # None while a new one is being built
        self.worker: Worker | None = None
        self._latest: SearchResults | None = None  # written by the worker
        self.searches = Choice(hint="The search to show")
        self.builder = SearchBuilder(context.task)
        self.view = SearchView(context)
        self.about = label(role="field", wrap=True)
        self.status = label(role="note", wrap=True)
        self.bar = progress_bar()
        self.go = button("Search", self.main_action, "magnify", "main")
        self.longer = button("More time…", self._ask_for_more_time, "timer-plus-outline", hint="Search further")
        self.report = button("Report", self._show_report, "file-chart-outline", hint="Open it in your browser")
        self.searches.chosen.connect(lambda key: self.open(Path(key)) if key else self._switch_to(None))
        self.view.to_train.clicked.connect(self._send_chosen)
        sections = scrolling(column(self.builder, self.about, self.view.details, None))
        top = compare_switch(context, "search"), heading("Search"), self.searches
        bottom = self.status, self.bar, row(self.longer, self.report), self.go
        side = column(*top, sections, *bottom, margin=10, grow=sections)
        self.arrange("search", ("Search", Panel(side)), self.view.panes)
        self._switch_to(None)

    def enter(self) -> None:
        self.list_algorithms()
        self._list_searches()

    def list_algorithms(self) -> None:
        self.builder.list_algorithms()

    def lecture_panels(self) -> list[str]:
        return [PLOTS, RANKING, VERDICT, "Search"]

    def _list_searches(self) -> None:
        folders = [path for path in sorted(listed(searches_folder())) if exists(path / MANIFEST)]
        folders += [self.search.folder] if self.search else []
        self.searches.fill({_NEW: "New search…"} | {str(folder): folder.name for folder in folders})
        self.searches.set(str(self.search.folder) if self.search else _NEW)

    def _check_idle(self) -> None:
        if self.worker is not None:
            raise UserError("A search is running. Pause it first; it can be carried on later.")

    def start_from(self, config: RunConfig) -> None:
        """Fill in the form for a search that starts from this run's settings."""
        self._check_idle()
        self.builder.load(config)
        self._switch_to(None)

    def open(self, folder: Path) -> None:
        self._check_idle()
        self._list_searches()  # if the folder cannot be read, the list goes on naming the search that is shown
        self._switch_to(Search.open(folder.absolute()))

    def _switch_to(self, search: Search | None) -> None:
        self.search = search
        self._list_searches()
        self.builder.setVisible(search is None)
        self.about.setText(_describe(search) if search else "")
        self.about.setVisible(search is not None)
        self.view.switch_to(search.record.plan if search else None)
        if search is not None:
            self.view.update_results(search.results())
        self._show_state()

    def main_action(self) -> None:
        if self.worker is not None:
            self.worker.cancel()
        elif self.search is None:
            plan = self.builder.plan()
            self._switch_to(Search.at(new_folder(plan), plan, self.builder.options()))
            self.context.with_import_consent(self._run)
        elif not self.search.record.finished:
            self.context.with_import_consent(self._run)
        elif self.view.results is not None:
            self._send_to_train(self.view.results.best)

    def _run(self) -> None:
        search = self.search
        assert search is not None
        search.check_runnable()

        def work(worker: Worker) -> None:
            due = 0.0

            def publish() -> None:
                nonlocal due
                if (began := monotonic()) > due:
                    self._latest = search.results()
                    due = began + max(_PUBLISH_SECONDS, (monotonic() - began) / _PUBLISH_SHARE)

            self._latest = run_search(search, on_progress=publish, cancelled=lambda: worker.cancelled).results

        self._latest = None
        self.worker = self.context.start(work, self._ended)
        self._show_state()

    def _ended(self, worker: Worker) -> None:
        assert self.search is not None
        self.worker = None
        results = self._latest if worker.error is None and self._latest else self.search.results()
        self.view.update_results(results)
        self._show_state()
        if results.verdict and not self.isVisible():
            self.context.said.emit(f"The search has finished. {words.headline(results)}.")

    def tick(self, seconds: float, frame: int) -> None:
        if frame % 10 == 0 and self.worker is not None:
            if (latest := self._latest) is not None and latest is not self.view.results:
                self.view.update_results(latest)
            self._show_state()

    def _main_button(self) -> tuple[str, str]:
        """Its text and its icon."""
        if self.worker is not None:
            return "Pause", "pause"
        if self.search is None or self.view.results is None:
            return "Search", "magnify"
        if not self.search.record.finished:
            return "Carry on", "play"
        if self.view.results.verdict == "better":
            return "Send the winner to Train", "arrow-right"
        return f"Send {'the preset' if self.search.record.plan.starts_from_preset else 'yours'} to Train", "arrow-right"

    def _show_state(self) -> None:
        search = self.search
        running = self.worker is not None
        finished = search is not None and search.record.finished and not running
        text, glyph = self._main_button()
        self.go.setText(text)
        set_glyph(self.go, glyph)
        self.searches.setEnabled(not running)
        for control in (self.longer, self.report):
            control.setVisible(finished)
        for control_of_time in (self.status, self.bar):
            control_of_time.setVisible(search is not None and not finished)
        if search is not None:
            left = _duration(max(0, search.record.seconds - search.record.spent))
            self.status.setText(f"Up to {left} left" if running else f"Paused, with up to {left} left")
            self.bar.setValue(round(search.progress * self.bar.maximum()))

    def _ask_for_more_time(self) -> None:
        assert self.search is not None
        seconds = self.search.record.seconds
        text = f"It has had {seconds:g} seconds. It will try more settings, and test its winner afresh. Seconds in all:"
        dialogs.ask_text(self.window(), "Search further", text, [f"{3 * seconds:.0f}"], "Search", self.extend)

    def extend(self, typed: str) -> None:
        """Give the finished search a larger budget, and go on with it."""
        assert self.search is not None
        self.search.extend(read(typed, int))
        self.view.update_results(self.search.results())
        self._show_state()
        self.context.with_import_consent(self._run)

    def _show_report(self) -> None:
        search = self.search
        assert search is not None

        def show(page: Path) -> None:
            if not QDesktopServices.openUrl(QUrl.fromLocalFile(page)):
                dialogs.tell(self.window(), "The report", f"No browser opened it. It is {page}")

        self.context.wait_for("Writing the report…", lambda _: run_search(search).report, show)

    def _send_chosen(self) -> None:
        if (trial := self.view.chosen) is not None:
            self._send_to_train(trial.settings)

    def _send_to_train(self, settings: dict[str, Any]) -> None:
        assert self.search is not None
        config = self.search.record.plan.config_with(settings)
        self.context.with_import_consent(lambda: self.context.train_like.emit(stored_config(config)))

"""A search's results: the verdict, the trials against each setting, and the ranking."""

import html

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QLabel, QTreeWidget, QTreeWidgetItem

from upright.agents.search.plan import SearchPlan
from upright.agents.search.results import SearchResults
from upright.agents.search.space import spell
from upright.agents.search.trials import Goal, Trial
from upright.app.gui.pages.page import PLOTS
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Choice, Line, button, label, tip
from upright.app.gui.widgets.layout import Panel, column, row, scrolling
from upright.app.gui.widgets.panes import Pane, Split, fill_button
from upright.app.gui.widgets.theme import colours, dot, px, sized
from upright.app.report.search import points, words

from .trial_plots import TrialPlots

VERDICT = "Verdict"
RANKING = "Ranking"
_INVITATION = (
    "Upright trains with many settings on every core, stops the poor ones early, and learns where to look next. "
    "It then tests the winner on fresh seeds, to see whether it is really better."
)
_MOST_ROWS = 300


class SearchView:
    """The panes that show a search."""

    def __init__(self, context: AppContext) -> None:
        self.results: SearchResults | None = None
        self._picked: int | None = None  # the number of the trial that the user chose
        self._measure_chosen = False
        self.title = Line("title")
        self.evidence = label(role="field", wrap=True)
        self.measure = Choice(hint="What the heights show. Higher is better", fitted=True)
        self.key = QLabel(textFormat=Qt.TextFormat.RichText)
        self.key.setProperty("role", "note")
        self.key.setToolTip(tip(words.IMPORTANCE_NOTE))
        self.details = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)  # the page puts it in its side panel
        self.details.setProperty("role", "field")
        self.plots = TrialPlots()
        self.table = table = sized(QTreeWidget(), minimumHeight=60)
        table.setRootIsDecorated(False)
        table.setUniformRowHeights(True)
        table.setAccessibleName(RANKING)
        self.foot = Line("note")
        self.foot.setToolTip(tip(words.RANKING_NOTE))
        self.to_train = button("Send this row to Train", role="segment", hint="Put its settings on the Train page")
        self.measure.chosen.connect(self._choose_measure)
        self.plots.picked.connect(self._pick)
        table.currentItemChanged.connect(lambda item, _: self._pick(table.indexOfTopLevelItem(item)) if item else None)
        context.themed.connect(self.redraw)

        verdict = sized(scrolling(column(self.title, self.evidence, None, spacing=4)), minimumHeight=24)
        top = row(self.measure, self.key, None, fill_button(self.plots), spacing=12)
        plots = Panel(column(top, self.plots, grow=self.plots, margin=8, spacing=2))
        foot = row(self.foot, self.to_train, fill_button(table), grow=self.foot)
        ranking = Panel(column(table, foot, margin=8, grow=table))
        panes = [Pane(VERDICT, verdict, 10, rank=1), Pane(PLOTS, plots, 58), Pane(RANKING, ranking, 32, rank=1)]
        self.panes = Split("centre", True, panes, 78)

    def switch_to(self, plan: SearchPlan | None) -> None:
        """Switch to another search, with no results yet."""
        self.results = self._picked = None
        self._measure_chosen = False
        goal: Goal = plan.goal if plan else "seconds"
        self.measure.fill({one: points.MEASURES[one] for one in (goal, "score")})
        self.table.clear()
        self.table.setColumnCount(len(words.headings(goal)))
        self.table.setHeaderLabels(words.headings(goal))
        self.redraw()

    def update_results(self, results: SearchResults) -> None:
        self.results = results
        if not self._measure_chosen:
            self.measure.set(points.usual_measure(results))
        self.redraw()

    def _choose_measure(self) -> None:
        self._measure_chosen = True
        self.redraw()

    @property
    def chosen(self) -> Trial | None:
        """The trial that the user picked, or until then the winner."""
        if self.results is None:
            return None
        return next((trial for trial in self.results.ranking if trial.number == self._picked), self.results.winner)

    def _pick(self, place: int) -> None:
        if self.results is not None:
            self._picked = self.results.ranking[place].number
            self._show_chosen()
            self.table.scrollTo(self.table.currentIndex())

    def _show_chosen(self) -> None:
        chosen = self.chosen
        self.plots.chosen = place = self.results.ranking.index(chosen) if self.results and chosen else None
        self.plots.update()
        self.details.setText(_details(self.results, chosen) if self.results else "")
        self.to_train.setEnabled(chosen is not None)
        with QSignalBlocker(self.table):
            self.table.setAutoScroll(False)  # new results must not scroll the table from under the user
            self.table.setCurrentItem(self.table.topLevelItem(-1 if place is None else place))  # type: ignore[arg-type]
            self.table.setAutoScroll(True)

    def redraw(self) -> None:
        results = self.results
        has_trials = bool(results and results.ranking)
        self.title.setText(words.headline(results) if results else "Which settings learn best?")
        self.evidence.setText(f"{words.evidence(results)} {words.caution(results)}" if results else _INVITATION)
        self.foot.setText(words.effort(results) if results and has_trials else "")
        self.key.setText(_key(results) if results and has_trials else "")
        self.measure.setEnabled(has_trials)
        measure = next(one for one in points.MEASURES if one == self.measure.value)
        self.plots.show_results(results, measure)
        if results is not None:
            self._fill_table(results)
        self._show_chosen()

    def _fill_table(self, results: SearchResults) -> None:
        table = self.table
        last = table.columnCount() - 1
        icons = {"winner": dot(colours().good), "start": dot(colours().you), "trial": dot("transparent")}
        with QSignalBlocker(table):
            for place, role in enumerate(points.roles(results)[:_MOST_ROWS]):
                item = table.topLevelItem(place) or QTreeWidgetItem(table)
                for index, text in enumerate(words.cells(results, place + 1)):
                    item.setText(index, text)
                item.setIcon(last, icons[role])
                item.setToolTip(last, tip(item.text(last)))
        for index in range(last):
            heading = table.fontMetrics().horizontalAdvance(table.headerItem().text(index)) + px(18)
            table.setColumnWidth(index, max(heading, table.sizeHintForColumn(index)))


def _key(results: SearchResults) -> str:
    """The meaning of the plots' marks, as rich text."""
    marks = [("•", colours().accent, "a trial"), ("■", colours().you, words.start_name(results.plan))]
    marks.append(("●", colours().good, "the winner" if results.comparison else "the leader"))
    if results.importance:
        marks.append(("▬", colours().accent, "how much the setting mattered"))
    entries = (f'<span style="color: {colour}">{mark}</span> {html.escape(text)}' for mark, colour, text in marks)
    return ("&nbsp;" * 4).join(entries)


def _details(results: SearchResults, trial: Trial | None) -> str:
    """Each searched setting at the start and in one trial, as rich text. Those that the trial keeps are faint."""

    def line(cells: list[str], colour: str) -> str:
        name, *values = map(html.escape, cells)
        right = "".join(f'<td align="right">{value}</td>' for value in values)
        return f'<tr style="color: {colour}"><td>{name}</td>{right}</tr>'

    plan = results.plan
    headings = ["", "Preset" if plan.starts_from_preset else "Yours", f"Trial {trial.number}" if trial else ""]
    lines = [line(headings, colours().muted)]
    for one in plan.space:
        start = spell(plan.start[one.name])
        tried = spell(trial.settings[one.name]) if trial else ""
        lines.append(line([one.label, start, tried], colours().muted if tried == start else colours().text))
    return f'<table width="100%" cellpadding="2">{"".join(lines)}</table>'

"""A study's results: curves with their bands, a table, and the chosen rows' policies at play."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from upright.agents.policies.policy import Policy
from upright.agents.studies.plan import Plan
from upright.agents.studies.results import AXES, CURVES, MEASURES, ArmResults, StudyResults
from upright.agents.studies.statistics import Statistic
from upright.agents.support.systems import with_own_keys
from upright.app.gui.pages.page import PLOTS, STAGE
from upright.app.gui.plots.plot import Plot
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.race_grid import RaceGrid
from upright.app.gui.widgets.controls import Choice, Line, button, label, tip
from upright.app.gui.widgets.layout import Panel, column, holder, row, scrolling
from upright.app.gui.widgets.panes import Pane, Split, fill_button
from upright.app.gui.widgets.prose import Answers
from upright.app.gui.widgets.theme import dot, sized
from upright.app.model.stage.race import MAX_LANES, Race
from upright.app.report import words
from upright.app.report.series import Series, past_the_fumbles
from upright.sim.catalogue import TASKS

_COLUMNS = {
    "": "",
    "Final return": f"The {MEASURES['final']}, with its 95% interval.",
    "Best greedy": MEASURES["greedy"].capitalize() + ".",
    "Solved": "Runs that solved the task.",
    "Episodes to solve": "The median. It has none if too few runs solve, since the rest count as endless.",
    "Steps": "The median to solve.",
    "Seconds": "The median CPU time to solve.",
    "Beats top row": "The chance that one of its runs ends with a higher return than one of the first row's.",
}


class StudyView:
    def __init__(self, context: AppContext) -> None:
        self.context = context
        self.results: StudyResults | None = None
        self.playing: list[tuple[str, Policy]] = []
        self.title, self.question = Line("title"), label(role="field", wrap=True)
        self.task = Choice(hint="The task", fitted=True)
        self.curve = Choice(CURVES, "What to plot", fitted=True)
        self.axis = Choice({axis: f"over {axis}" for axis in AXES}, "What the curves run over", fitted=True)
        self.statistic = Choice({"iqm": "interquartile mean", "mean": "mean"}, "How runs are averaged", fitted=True)
        self.plot = Plot(self.task, self.curve, self.axis, self.statistic, promise="Curves appear here as runs finish.")
        self.race_grid = RaceGrid("Click a row to see it play")
        self.to_train = button(
            "Send to Train", self._send_to_train, role="segment", hint="Put the chosen row's settings on the Train page"
        )
        self.table = table = QTreeWidget()
        table.setRootIsDecorated(False)
        table.setAccessibleName("Results")
        table.setHeaderLabels(list(_COLUMNS))
        for index, hint in enumerate(_COLUMNS.values()):
            table.headerItem().setToolTip(index, tip(hint))
        table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        sized(table, minimumHeight=60)
        table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        table.itemSelectionChanged.connect(self._play)
        table.itemActivated.connect(self._watch)
        for choice in (self.curve, self.axis, self.statistic):
            choice.chosen.connect(self.redraw)
        self.task.chosen.connect(self._change_task)
        context.themed.connect(self.redraw)

        foot = label(
            f"Bands are 95% intervals over runs. {with_own_keys('Ctrl')}-click up to {MAX_LANES} rows "
            "to race their best "
            "policies; double-click to watch one closely.",
            "note",
            wrap=True,
        )
        self.asked, self.guesses = label(role="large", wrap=True), sized(Answers(), width=420)
        self.predicting = holder(column(None, self.asked, row(None, self.guesses, None), None, None, spacing=16))
        self.asked.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.predicting.hide()
        top = column(self.title, self.question, self.predicting, None, spacing=4)
        top.setStretch(2, 100)
        question = sized(scrolling(top), minimumHeight=24)
        pictures = Split("pictures", False, [Pane(PLOTS, self.plot, 62), Pane(STAGE, self.race_grid, 38, rank=2)], 58)
        results = Panel(column(table, row(foot, self.to_train, fill_button(table), grow=foot), margin=8, grow=table))
        self.panes = Split(
            "centre", True, [Pane("Question", question, 11, rank=1), pictures, Pane("Table", results, 31, rank=1)], 78
        )

    def introduce(self, plan: Plan | None) -> None:
        """Begin on another study, with no results yet."""
        self.title.setText(plan.title if plan else "Which is better?")
        blank = "One run proves little. Tick what to compare, and each combination is run many times, on every core."
        self.question.setText(f"{plan.question}\n{plan.look_for}".strip() if plan else blank)
        self.question.setVisible(bool(self.question.text()))
        self.curve.set(plan.curve if plan else "return")
        self.axis.set("steps" if plan and not plan.episodes else "episodes")
        self.results, self.plot.hidden = None, set()
        self.task.fill({})
        self._change_task()

    def update_results(self, results: StudyResults) -> None:
        if self.results is None:
            self.task.fill({name: words.task_title(name) for name in results.tasks})
        self.results = results
        self.redraw()
        self._play_something()

    @property
    def _arms(self) -> list[ArmResults]:
        return self.results.on(self.task.value) if self.results else []

    def show_task(self, name: str) -> None:
        self.task.set(name)
        self._change_task()

    def _change_task(self) -> None:
        self.plot.view.forget_zoom()
        self.table.clear()
        self._play()
        self.redraw()
        self._play_something()

    def _play_something(self) -> None:
        first = self.table.topLevelItem(0)
        if first and not self.table.selectedItems() and self._arms[0].best_run is not None and self.task.value in TASKS:
            self.table.setCurrentItem(first)

    def redraw(self) -> None:
        arms, lines = self._arms, []
        statistic: Statistic = "iqm" if self.statistic.value == "iqm" else "mean"
        for choice in (self.task, self.curve, self.axis, self.statistic):
            choice.setEnabled(bool(arms))
        for index, (one, colour) in enumerate(zip(arms, words.arm_colours(arms), strict=True)):
            if curve := one.curve(self.curve.value, self.axis.value, statistic):
                x, (value, low, high) = curve
                lines.append(Series(words.arm_title(one), x, value, colour, 2, low=low, high=high, keyed=index < 12))
            if self.curve.value == "return" and (curve := one.curve("shaped", self.axis.value, statistic)):
                x, (value, low, high) = curve
                lines.append(
                    Series(f"{words.arm_title(one)}, shaped", x, value, colour, 2, "dotted", low, high, index < 12)
                )
            item = self.table.topLevelItem(index) or QTreeWidgetItem(self.table)
            scores = (words.band(one.estimate(measure, statistic)) for measure in ("final", "greedy"))
            odds = words.band(one.beats(arms[0]), ".0%") if index else ""
            for place, text in enumerate(
                (words.arm_title(one), *scores, words.solved(one), *words.to_solve(one), odds)
            ):
                item.setText(place, text)
            item.setIcon(0, dot(colour))
            item.setToolTip(3, tip("\n".join(f"Run {d.run}: {d.error}" for d in one.runs if d.error)[:2000]))
        self.plot.show_series(lines, self.axis.value, CURVES[self.curve.value], past_the_fumbles(lines))

    @property
    def _chosen(self) -> list[ArmResults]:
        arms = self._arms
        return [arms[self.table.indexOfTopLevelItem(item)] for item in self.table.selectedItems() if arms][:MAX_LANES]

    def _send_to_train(self) -> None:
        from upright.agents.training.config import stored_config

        self.context.trusting(lambda: self.context.train_like.emit(stored_config(self._chosen[0].arm.config)))

    def _play(self) -> None:
        chosen, results = self._chosen, self.results
        self.to_train.setEnabled(len(chosen) == 1)

        def start() -> None:
            found = [(words.arm_title(one), results.best_policy(one)) for one in chosen if results]
            self.playing = [(name, policy) for name, policy in found if policy is not None]
            self.race_grid.hold(Race(self.playing) if self.playing else None)

        self.context.trusting(start)

    def _watch(self) -> None:
        if self.playing:
            self.context.watch_policy.emit(self.playing[0][1], "from a study")

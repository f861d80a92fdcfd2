"""A study's results: curves with their bands, a table, and the chosen rows' policies at play."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt

from upright.agents.files.run_names import spelt
from upright.agents.policies.policy import Policy
from upright.agents.studies.plan import Plan
from upright.agents.studies.results import AXES, CURVES, StudyResults
from upright.agents.studies.statistics import Statistic
from upright.agents.support.systems import with_own_keys
from upright.app.gui.pages.page import PLOTS, STAGE
from upright.app.gui.plots.plot import Marker, Plot
from upright.app.gui.plots.readings_panel import ReadingsPanel
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.race_panel import RacePanel
from upright.app.gui.widgets.controls import Choice, Line, button, label
from upright.app.gui.widgets.layout import Panel, column, holder, row, scrolling
from upright.app.gui.widgets.panes import Pane, Split, fill_button
from upright.app.gui.widgets.prose import Answers
from upright.app.gui.widgets.theme import colours, sized
from upright.app.model.stage.race import MAX_LANES, Race
from upright.app.model.training.readings import plotted_readings, study_lines
from upright.app.report import words
from upright.app.report.readings import reading_keys
from upright.app.report.rows import Row, curve_lines, rows_of, with_monitors
from upright.app.report.score_grids import cross_section, score_grids, sweep_lines
from upright.app.report.series import Series, range_without_early_lows
from upright.sim.catalogue import TASKS

from .study_table import StudyTable

READINGS = "Readings"


class StudyView:
    """The panes that show one task of a study at a time. `save_readings` writes all its readings to a CSV file."""

    def __init__(self, context: AppContext, save_readings: Callable[[Path], None]) -> None:
        self.context = context
        self.results: StudyResults | None = None
        self.playing: list[tuple[str, Policy]] = []
        self._sweeps: dict[str, tuple[int, int]] = {}  # by choice of curve: an [evaluate] table and its axis
        self.title = Line("title")
        self.question = label(role="field", wrap=True)
        self.task = Choice(hint="The task", fitted=True)
        self.curve = Choice(CURVES, "What to plot", fitted=True)
        self.axis = Choice({axis: f"over {axis}" for axis in AXES}, "What the curves run over", fitted=True)
        self.held = Choice(hint="The value of the test's other setting", fitted=True)  # in the axis's place
        self.statistic = Choice({"iqm": "interquartile mean", "mean": "mean"}, "How runs are averaged", fitted=True)
        self.show_readings = button("", None, "chart-multiple", "quiet", "Show the readings in the table's place")
        self.show_readings.setCheckable(True)
        controls = self.task, self.curve, self.axis, self.held, self.statistic, self.show_readings
        self.plot = Plot(*controls, placeholder="Curves appear here as runs finish.")
        self.readings = ReadingsPanel(context, self._reading_lines, save_readings)
        self.plot.legend.picked.connect(self.redraw)
        self.readings.with_latest = False
        self.readings.remark = "each line is the median of a row's runs, and its band holds them all"
        self.readings.when_empty = "Only studies that you run have any."
        self.race_panel = RacePanel(context, "Click a row to see it play")
        self.to_train = button(
            "Send to Train", self._send_to_train, role="segment", hint="Put the chosen row's settings on the Train page"
        )
        self.table = table = StudyTable()
        table.itemSelectionChanged.connect(self._play)
        table.itemActivated.connect(self._watch)
        self.curve.chosen.connect(self._offer_held_values)
        for choice in (self.curve, self.axis, self.held, self.statistic):
            choice.chosen.connect(self.redraw)
        self.task.chosen.connect(self._change_task)
        context.themed.connect(self.redraw)

        self.foot = foot = label(role="note", wrap=True)
        self.asked = label(role="large", wrap=True)
        self.guesses = sized(Answers(), width=420)
        self.predicting = holder(column(None, self.asked, row(None, self.guesses, None), None, None, spacing=16))
        self.asked.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.predicting.hide()
        top = column(self.title, self.question, self.predicting, None, spacing=4)
        top.setStretch(2, 100)
        question = sized(scrolling(top), minimumHeight=24)
        pictures = Split("pictures", False, [Pane(PLOTS, self.plot, 62), Pane(STAGE, self.race_panel, 38, rank=2)], 50)
        results = Panel(column(table, row(foot, self.to_train, fill_button(table), grow=foot), margin=8, grow=table))
        below = Pane("Table", results, 39, rank=1), Pane(READINGS, sized(self.readings, minimumHeight=150), 46, rank=1)
        self.panes = Split("centre", True, [Pane("Question", question, 11, rank=1), pictures, *below], 78)

    def switch_to(self, plan: Plan | None) -> None:
        """Switch to another study, with no results yet."""
        self.title.setText(plan.title if plan else "Which is better?")
        blank = "One run proves little. Tick what to compare, and each combination is run many times, on every core."
        self.question.setText(f"{plan.question}\n{plan.look_for}".strip() if plan else blank)
        self.question.setVisible(bool(self.question.text()))
        self._sweeps = {}
        self.curve.fill(CURVES)
        self.curve.set(plan.curve if plan else "return")
        self.axis.set("steps" if plan and not plan.episodes else "episodes")
        self.results = None
        self.plot.hidden = set()
        self.task.fill({})
        self._change_task()

    def update_results(self, results: StudyResults) -> None:
        lacked_episodes = self.results is not None and self.results.lacks_episodes
        if results.lacks_episodes and not lacked_episodes and self.curve.value == results.plan.curve:
            self.curve.set(results.first_curve)
        if self.results is None:
            self.task.fill({name: words.task_title(name) for name in results.tasks})
            self.results = results
            self._offer_sweeps(results)
        self.results = results
        self.redraw()
        self._play_something()

    def _offer_sweeps(self, results: StudyResults) -> None:
        """Add a curve for each numeric setting of each `[evaluate]` table, and open on the first."""
        titles: dict[str, str] = {}
        for number, sweep in enumerate(results.arms[0].arm.sweeps if results.arms else ()):
            for along, axis in enumerate(sweep.axes):
                if axis.is_numeric:
                    title = f"test: {axis.label}"
                    key = f"sweep {number} {along}"
                    self._sweeps[key] = number, along
                    titles[key] = f"test {number + 1}: {axis.label}" if title in titles.values() else title
        if titles:
            self.curve.fill(CURVES | titles)
            self.curve.set(next(iter(titles)))
            self._offer_held_values()

    def _offer_held_values(self) -> None:
        """For a test over two settings, list the values of the one that is not drawn, starting as in training."""
        if self.results is None or self.curve.value not in self._sweeps:
            return
        number, along = self._sweeps[self.curve.value]
        axes = self.results.arms[0].arm.sweeps[number].axes
        if len(axes) == 2:
            other = axes[1 - along]
            self.held.fill({str(at): f"{other.name} {spelt(value)}" for at, value in enumerate(other.values)})
            self.held.set(str(other.values.index(other.trained) if other.trained in other.values else 0))

    def _draw_sweep(self, rows: list[Row], statistic: Statistic) -> None:
        number, along = self._sweeps[self.curve.value]
        grids = score_grids(rows, number, statistic)
        self.held.setVisible(len(grids[0].axes) == 2)
        if len(grids[0].axes) == 2:
            grids = [cross_section(grid, along, int(self.held.value)) for grid in grids]
        self.plot.show_series(sweep_lines(grids), grids[0].axes[0].label, CURVES["greedy"])
        trained = {grid.axes[0].trained for grid in grids if isinstance(grid.axes[0].trained, int | float)}
        self.plot.show_marks([Marker(value, "as in training", colours().muted) for value in sorted(trained)])

    @property
    def _rows(self) -> list[Row]:
        return rows_of(self.results.on(self.task.value)) if self.results else []

    def _reading_lines(self, key: str) -> list[Series]:
        """The readings have no legend of their own, so they leave out the rows that the plot's legend hides."""
        return study_lines([row for row in self._rows if row.title not in self.plot.hidden], key, self.axis.value)

    def show_task(self, name: str) -> None:
        self.task.set(name)
        self._change_task()

    def _change_task(self) -> None:
        self.plot.view.forget_zoom()
        self.table.reset_rows()
        self._play()
        self.redraw()
        self._play_something()

    def _play_something(self) -> None:
        first = self.table.topLevelItem(0)
        playable = first and self.table.rows[0].results.best_run is not None and self.task.value in TASKS
        if first and playable and not self.table.selectedItems():
            self.table.setCurrentItem(first)

    def redraw(self) -> None:
        rows = self._rows
        statistic: Statistic = "iqm" if self.statistic.value == "iqm" else "mean"
        for choice in (self.task, self.curve, self.axis, self.statistic):
            choice.setEnabled(bool(rows))
        if self.results is not None:
            self.table.explain_greedy(words.greedy_title(self.results), self.results.meaning("greedy"))
        self.table.show_rows(rows, statistic)
        plotted = with_monitors(rows, self.results, self.task.value) if self.results else rows
        curve = self.curve.value
        is_sweep = bool(rows) and curve in self._sweeps
        self.axis.setVisible(not is_sweep)
        if is_sweep:
            self._draw_sweep(rows, statistic)
            curve = "greedy"
        else:
            self.held.hide()
            self.plot.show_marks([])
            lines = curve_lines(plotted, curve, self.axis.value, statistic)
            self.plot.show_series(lines, self.axis.value, CURVES.get(curve, ""), range_without_early_lows(lines))
        has_room = self.axis.isHidden() and self.held.isHidden()
        sized(self.curve, maximumWidth=300 if has_room else 176)
        self.readings.offer(plotted_readings(reading_keys(rows)), self.axis.value)
        bands = "as are the bands" if words.band_holds(curve, statistic) else "but these bands are rough"
        notes = [
            f"Each dot is a run. Bars are {words.LEVEL} intervals, {bands}.",
            f"{with_own_keys('Ctrl')}-click up to {MAX_LANES} rows to race them; double-click to watch one.",
        ]
        if any(words.too_few_solved(row.results) for row in rows):
            notes.insert(1, words.TOO_FEW)
        self.foot.setText(" ".join(notes))

    @property
    def _chosen(self) -> list[Row]:
        return self.table.chosen[:MAX_LANES]

    def _send_to_train(self) -> None:
        from upright.agents.training.config import stored_config

        self.context.with_import_consent(
            lambda: self.context.train_like.emit(stored_config(self._chosen[0].results.arm.config))
        )

    def _play(self) -> None:
        """Race the best policies of the selected rows."""
        chosen = self._chosen
        results = self.results
        self.to_train.setEnabled(len(chosen) == 1)

        def start() -> None:
            found = [(row.title, results.best_policy(row.results)) for row in chosen if results]
            self.playing = [(name, policy) for name, policy in found if policy is not None]
            self.race_panel.show_race(Race(self.playing) if self.playing else None)

        self.context.with_import_consent(start)

    def _watch(self) -> None:
        if self.playing:
            self.context.watch_policy.emit(self.playing[0][1], "from a study")

"""The Compare page."""

import time
from dataclasses import replace

import pytest
from driver import opened, pixels_like
from PySide6.QtCore import QPoint, Qt

import upright
from upright.agents.studies import study as studies
from upright.agents.studies.job import run_job
from upright.agents.studies.plan import Plan
from upright.agents.studies.workers import on_this_machine
from upright.app.gui.pages.compare import study_table


def first_then_wait(jobs, count):
    yield from on_this_machine(jobs[:1], count)
    while True:
        yield time.sleep(0.02)


@pytest.mark.slow
def test_compare_opens_on_a_shipped_study_and_runs_one_of_your_own(qtbot, tmp_path, monkeypatch):
    with opened(qtbot, mode="compare") as ui:
        page, view = ui.page, ui.page.view
        ui.frames()
        assert view.results.finished == 600 and pixels_like(view.plot.view, view.table.rows[3].look.colour) > 100
        assert view.race_panel.race.lanes[0].policy.algorithm == "cem"
        assert "Cart-pole, Two poles" in page.about.text() and "Cross-entropy method" in page.about.text()

        page.choose("")
        for name in ("a2c", "reinforce"):
            ui.click(page.builder.algorithms.boxes[name], pos=QPoint(6, 8))
        page.builder.sweeps[0].name.set("clip"), page.builder.sweeps[0].name.chosen.emit("clip")
        page.builder.sweeps[0].values.setText("0.1, 0.3")
        ui.type(page.builder.size_form.fields["steps"], "2e4")
        with monkeypatch.context() as patch:  # the study waits after its first run, so that Cancel is never too late
            patch.setattr("upright.agents.studies.study.on_this_machine", first_then_wait)
            ui.click(page.go)
            ui.until(lambda: view.results.finished)
            ui.click(page.go)
            ui.until(lambda: page.worker is None)
        assert view.results.finished == 1 and page.go.text() == "Carry on"
        ui.click(page.go)
        ui.until(lambda: page.worker is None)
        assert view.results.finished == 20 and [line.name for line in view.plot.series] == [
            "PPO: clip=0.1",
            "PPO: clip=0.3",
        ]
        page.export_into(tmp_path)
        assert "report.html" in ui.answer("OK") and list(tmp_path.glob("*/episodes.csv"))


@pytest.mark.slow
def test_sweep_two_settings_extend_the_study_and_send_a_row_to_train(qtbot):
    with opened(qtbot, mode="compare") as ui:
        page, builder = ui.page, ui.page.builder
        page.choose(""), ui.frames(2)
        for name in ("ppo", "reinforce"):
            builder.algorithms.boxes[name].click()
        for sweep, name, values in zip(builder.sweeps, ("gamma", "gravity"), ("0.9 0.8", "5 7"), strict=False):
            assert sweep.isVisible()
            sweep.name.set(name), sweep.name.activated.emit(0), sweep.values.setText(values)
        ui.type(builder.size_form.fields["runs"], "1"), ui.type(builder.size_form.fields["steps"], "600")
        ui.click(page.go)
        ui.until(lambda: page.worker is None)
        ui.click(page.go), ui.answer("Run them")
        ui.until(lambda: page.worker is None)
        assert [len(one.runs) for one in page.view.results.arms] == [2] * 4

        page.view.table.setCurrentItem(page.view.table.topLevelItem(2))
        ui.click(page.view.to_train)
        config = ui.page.setup.config()
        assert config.to_dict() == page.study.arms[2].config and (
            config.settings.gamma,
            config.task.params.gravity,
        ) == (0.8, 5)


def test_a_race_pauses_speeds_up_and_starts_again(qtbot):
    with opened(qtbot, mode="compare") as ui:
        grid = ui.page.view.race_panel
        (lane,) = grid.race.lanes
        ui.until(lambda: lane.timeline and lane.timeline.now > 3)
        ui.click(grid.pause), ui.frames(2)
        cursor, seed = lane.timeline.cursor, lane.timeline.episode.seed
        ui.frames()
        assert lane.timeline.cursor == cursor
        grid.speed.set("8"), ui.key(Qt.Key.Key_N), ui.frames(10)
        assert lane.timeline.episode.seed != seed and lane.timeline.cursor > 30


def click_heading(ui, table, column):
    header = table.header()
    ui.click(header.viewport(), pos=QPoint(header.sectionViewportPosition(column) + 12, 8))


def column_of(table, column):
    return [table.topLevelItem(row).text(column) for row in range(table.topLevelItemCount())]


def test_a_heading_sorts_the_table_and_the_chosen_row_stays_chosen(qtbot):
    with opened(qtbot, mode="compare") as ui:
        ui.page.choose("landers"), ui.frames(2)
        view, table = ui.page.view, ui.page.view.table
        assert table.header().length() <= table.viewport().width()
        given = column_of(table, study_table.NAME)
        click_heading(ui, table, study_table.FINAL)
        finals = [float(text.split()[0]) for text in column_of(table, study_table.FINAL)]
        assert finals == sorted(finals, reverse=True) and column_of(table, study_table.NAME)[0] == "PPO"
        assert [row.title for row in table.chosen] == [name for name, _ in view.playing] == ["DQN"]
        chances = column_of(table, study_table.BEATS)
        assert chances[0] == "" and chances[-1].startswith("0%")  # they are now against PPO
        click_heading(ui, table, study_table.FINAL)
        assert [float(text.split()[0]) for text in column_of(table, study_table.FINAL)] == finals[::-1]
        click_heading(ui, table, study_table.EPISODES)
        costs = column_of(table, study_table.EPISODES)
        numbers = [float(text.replace(",", "")) for text in costs if text[0].isdigit()]
        assert numbers == sorted(numbers) and costs[-1].endswith("solved")
        table.setCurrentItem(table.topLevelItem(0))
        assert view.playing[0][1].algorithm == "ppo"
        click_heading(ui, table, study_table.NAME)
        assert column_of(table, study_table.NAME) == given


def test_many_long_names_leave_every_column_and_the_whole_key_in_reach(qtbot):
    with opened(qtbot, mode="compare") as ui:
        view, table = ui.page.view, ui.page.view.table
        first = view.results.arms[0]
        unsolved = tuple(replace(run, to_solve=(float("nan"),) * 3) for run in first.runs[1:4])
        variants = [f"{'a very long name ' * 6}{number}" for number in range(30)]
        arms = [replace(first, arm=replace(first.arm, variant=v), runs=first.runs[:1] + unsolved) for v in variants]
        results = replace(view.results, arms=tuple(arms), policy_of=lambda *_: view.playing[0][1])
        view.update_results(results), ui.frames(3)
        assert table.header().length() <= table.viewport().width()
        assert table.columnWidth(study_table.BEATS) >= table.sizeHintForColumn(study_table.BEATS)
        assert table.strips[29, study_table.FINAL].points.tolist() == [run.measures["final"] for run in first.runs[:4]]
        assert pixels_like(table, table.rows[0].look.colour) > 10
        assert column_of(table, study_table.EPISODES)[0] == "too few solved" and "half or more" in view.foot.text()
        key = view.plot.legend
        assert key.toPlainText().count("Cross-entropy") == 30
        assert key.document().size().width() <= key.viewport().width()
        assert key.verticalScrollBar().maximum() > 0 and view.plot.view.height() > view.plot.height() / 2


def test_a_sweep_is_proposed_around_the_presets_own_value(qtbot):
    with opened(qtbot, mode="compare") as ui:
        builder = ui.page.builder
        ui.page.choose(""), ui.frames(2)
        for name in ("a2c", "ppo", "reinforce", "dqn"):
            builder.algorithms.boxes[name].click()
        for name in ("jointed-pole", "cartpole"):
            builder.tasks.boxes[name].click()
        sweep = builder.sweeps[0]
        sweep.name.set("learning_rate"), sweep.name.activated.emit(0)
        assert builder.plan().sweep == {"learning_rate": ["0.00167", "0.005", "0.015"]}
        ui.click(builder.presets.buttons["textbook"])
        assert [float(text) for text in sweep.values.text().split()] == pytest.approx([1.67e-4, 5e-4, 1.5e-3])
        sweep.values.setText("0.1 0.2"), ui.click(builder.presets.buttons["tuned"])
        assert sweep.values.text() == "0.1 0.2"
        for index in range(1, sweep.name.count()):  # whatever is proposed can be run
            sweep.name.setCurrentIndex(index), sweep.name.activated.emit(index)
            assert len(builder.plan().arms()) > 1, sweep.name.value


def test_a_test_over_two_settings_is_drawn_along_each_with_the_other_held(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "on_this_machine", lambda jobs, _: ((one, run_job(one)) for one in jobs))
    table = {"gravity": [5.0, 25.0], "delay": [6, 0, 3], "episodes": 3}
    study = studies.Study.at(
        tmp_path / "study",
        Plan.parse({"tasks": "cartpole", "algorithms": "ppo", "runs": 1, "steps": 3000, "evaluate": table}),
    )
    study.run()

    def scores(name, values, **held):
        return pytest.approx([upright.evaluate(study.policy(0, 0), 3, **held, **{name: one}).mean for one in values])

    with opened(qtbot, mode="compare") as ui:
        view = ui.page.view
        ui.page.open(study.folder), ui.frames()
        assert view.held.currentText() == "delay 0" and list(view.plot.series[0].y) == scores("gravity", (5, 25))
        view.curve.set("sweep 0 1"), view.curve.chosen.emit("sweep 0 1")
        view.held.set("1"), view.held.chosen.emit("1")
        assert list(view.plot.series[0].y) == scores("delay", (0, 3, 6), gravity=25)

"""The Compare page."""

import time

from driver import opened, pixels_like
from PySide6.QtCore import QPoint, Qt

from upright.agents.studies.workers import on_this_machine
from upright.app.palette import algorithm_colour


def first_then_wait(jobs, count):
    yield from on_this_machine(jobs[:1], count)
    while True:
        yield time.sleep(0.02)


def test_compare_opens_on_a_shipped_study_and_runs_one_of_your_own(qtbot, tmp_path, monkeypatch):
    with opened(qtbot, mode="compare") as ui:
        page, view = ui.page, ui.page.view
        ui.frames()
        assert view.results.finished == 600 and pixels_like(view.plot.view, algorithm_colour("dqn")) > 100
        assert view.race_grid.race.lanes[0].pilot.policy.algorithm == "cem"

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
        grid = ui.page.view.race_grid
        (lane,) = grid.race.lanes
        ui.until(lambda: lane.timeline and lane.timeline.now > 3)
        ui.click(grid.pause), ui.frames(2)
        cursor, seed = lane.timeline.cursor, lane.timeline.episode.seed
        ui.frames()
        assert lane.timeline.cursor == cursor
        grid.speed.set("8"), ui.key(Qt.Key.Key_N), ui.frames(10)
        assert lane.timeline.episode.seed != seed and lane.timeline.cursor > 30

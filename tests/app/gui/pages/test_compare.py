"""The Compare page."""

import time

from driver import opened, pixels_like
from PySide6.QtCore import QPoint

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
        page.builder.sweep.set("clip"), page.builder.sweep.chosen.emit("clip")
        page.builder.values.setText("0.1, 0.3")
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

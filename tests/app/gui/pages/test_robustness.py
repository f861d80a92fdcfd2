"""Watch's test of robustness."""

import pytest
from driver import opened, pixels_like
from helpers import shipped
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import upright
from upright.agents.files import library
from upright.app.model.robustness import Robustness, offered_settings, suggested_values
from upright.app.palette import DARK
from upright.sim.catalogue import TASKS


def enter(axis, text):
    axis.values.selectAll()
    QTest.keyClicks(axis.values, text)
    QTest.keyClick(axis.values, Qt.Key.Key_Return)


def test_a_curve_becomes_a_heat_map_whose_cells_play(qtbot, tmp_path):
    with opened(qtbot, task=TASKS["cartpole"]) as ui:
        page, panel = ui.page, ui.page.robustness
        ui.click(page.bar.robustness)
        ui.until(lambda: panel.worker is None)
        (axis,) = panel.map.test.grid.axes
        assert axis.name == "gravity" and 9.8 in axis.values and pixels_like(panel.map, DARK.you) > 100

        enter(panel.first, "30 heavy")
        assert panel.map.test is None and "heavy" in panel.map.problem
        enter(panel.first, "30, 9.8")
        panel.second.name.set("force"), panel.second.name.chosen.emit("force")
        enter(panel.second, "10 0.5")
        ui.until(lambda: panel.worker is None)
        means, _ = panel.map.test.figures()
        assert means[1, 0] == upright.evaluate(page.policy(), gravity=30, force=0.5).mean < 475 < means[0, 1]

        ui.click(panel.map, pos=panel.map.cell_box(1, 0).center().toPoint())
        ui.until(lambda: ui.playback.timeline)
        world = ui.playback.timeline.episode.task.params
        assert (world.gravity, world.force) == (30, 0.5) and ui.playback.caption == "Gravity 30, force 0.5"
        QTest.keyClick(panel.map, Qt.Key.Key_Up)
        assert (ui.playback.task.params.gravity, ui.playback.task.params.force) == (30, 10)
        panel.export(tmp_path / "scores.csv")
        assert (tmp_path / "scores.csv").read_text().startswith("gravity,force,mean,std\n9.8,0.5,")

        ui.click(page.bar.robustness)
        assert not panel.isVisible() and ui.playback.task == page.policy().task and not ui.playback.caption


@pytest.mark.parametrize("task", TASKS)
def test_every_offered_setting_has_values_that_include_the_one_in_training(task):
    policy = shipped(library.best_shipped(task).path.stem)
    settings = offered_settings(policy)
    assert settings
    for setting in settings:
        values = suggested_values(policy, setting)
        (axis,) = Robustness(policy, {setting.name: values}, 1).grid.axes
        assert axis.trained in axis.values and len(values) > 1, setting.name

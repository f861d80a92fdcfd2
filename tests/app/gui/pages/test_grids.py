"""Grids and the bandit in the window: by hand, on the board, under the microscope and in the editor."""

import json

import numpy as np
import pytest
from driver import choose, opened, pixels_like, show_panels, train
from helpers import finished, shipped
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import upright
from upright.app.model.stage.value_overlay import policy_notes
from upright.app.palette import DARK
from upright.sim.catalogue import TASKS, get_task

Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton


def notes(ui):
    ui.frames(10)
    return ui.page.player.stage._frame.scene.notes


def place_of(ui, state):
    stage = ui.page.player.stage
    return stage.to_widget(stage._frame.scene.centre(state)).toPoint()


def paint(ui, first, last=None, button=LEFT):
    ui.frames()
    stage, ends = ui.page.player.stage, [place_of(ui, first), place_of(ui, first if last is None else last)]
    (
        QTest.mousePress(stage, button, pos=ends[0]),
        QTest.mouseMove(stage, ends[1]),
        QTest.mouseRelease(stage, button, pos=ends[1]),
    )


@pytest.mark.slow
def test_each_key_drives_one_cell_and_the_walk_ranks(qtbot):
    with opened(qtbot, mode="play", task=TASKS["cliff"]) as ui:
        ui.frames(20)
        assert ui.playback.timeline.length == 0 and notes(ui) is None
        for key in (Key.Key_Up, *[Key.Key_Right] * 11, Key.Key_Down):
            ui.key(key)
        ui.until(lambda: ui.page.bests["real"].text() == "-13")
        assert ui.playback.hud().banner == "Reached the goal" and not ui.page.levels.isVisible()


def test_a_click_or_a_digit_pulls_an_arm_and_the_means_stay_hidden(qtbot):
    with opened(qtbot, mode="play", task=TASKS["bandit"]) as ui:
        ui.frames()
        stage = ui.page.player.stage
        ui.click(stage, pos=stage.to_widget((3.5, 0)).toPoint()), ui.key(Key.Key_0), ui.key(Key.Key_1)
        ui.until(lambda: ui.playback.timeline.now == 3)
        assert ui.playback.timeline.episode.actions == [3, 9, 0] and not stage._frame.scene.revealed and not notes(ui)


def test_a_curious_agent_shows_what_still_seems_new_on_a_grid_and_on_the_map(qtbot):
    policy = finished("maze", "dqn", curiosity=0.01, max_steps=3, steps=3000).policy()
    with opened(qtbot, mode="watch", task=TASKS["maze"]) as ui:
        ui.page.show_policy(policy, "it")
        button = ui.page.player.layers.buttons["novelty"]
        ui.until(button.isVisible)
        ui.click(button)
        start, out_of_reach = notes(ui).numbers[[18, 53]]
        assert start < 0.1 and out_of_reach > 0.4 and start == pytest.approx(policy.novelties(18), abs=1e-5)

        ui.page.show_policy(finished("pendulum", "ppo", curiosity=0.01, steps=16).policy(), "it")
        ui.click(ui.page.bar.inside)
        inspector = ui.page.inspector
        ui.until(inspector.layer.buttons["novelty"].isVisible)
        ui.click(inspector.layer.buttons["novelty"])
        ui.frames(12)
        assert inspector.map.layer == "novelty" and pixels_like(inspector.map, "#c2722b") > 300


def test_each_layer_shows_the_agents_own_numbers(qtbot):
    with opened(qtbot, mode="watch", task=TASKS["rover"]) as ui:
        ui.page.show_policy(policy := shipped("rover-q-learning"), "it")
        ui.frames()
        found, pictures = {}, set()
        buttons = dict(ui.page.player.layers.buttons)
        ui.frames(10)
        assert not buttons.pop("novelty").isVisible()
        for layer, button in buttons.items():
            ui.click(button)
            found[layer] = notes(ui)
            pictures.add(pixels_like(ui.page.player.stage, "#1f7fc4") > 300)
    assert found[""] is None and pictures == {True, False}
    assert found["values"].numbers[8] == pytest.approx(policy.values(8)) and np.isnan(found["values"].numbers[5])
    assert (
        found["q"].numbers[8] == pytest.approx(policy.action_values(8))
        and np.nansum(found["visits"].numbers) == policy.steps
    )
    assert found["error"].numbers[8] == pytest.approx(policy.values(8) - 0.4907, abs=1e-3)
    assert found["values"].best[8].argmax() == policy.act(8)
    assert np.isnan(policy_notes(shipped("rover-cem"), TASKS["rover"], "values").numbers).all()


def test_the_microscope_steps_a_backup_and_a_sweep(qtbot):
    with opened(qtbot, task=TASKS["rover"], algorithm="value-iteration") as ui:
        page = ui.page
        page.set_microscope(True)
        ui.click(page.microscope.stops["update"])
        ui.until(lambda: page.player.frozen_frames)
        assert notes(ui).focus == 0 and page.microscope.stops["update"].text() == "Next backup"
        ui.click(page.microscope.stops["epoch"])
        assert notes(ui).focus == 11 and page.progress.steps == 11
        ui.click(page.microscope.stops["update"])
        ui.until(lambda: page.progress.steps == 22 and notes(ui).focus == 0)
        ui.key(Key.Key_Period), ui.key(Key.Key_Period)
        shown = notes(ui)
        assert (shown.focus, shown.reads, shown.numbers[2]) == (2, (1, 2, 3, 6), pytest.approx(0.72))
        assert pixels_like(page.player.stage, DARK.you) > 200


def test_painting_solves_at_once_and_the_file_is_a_task_that_travels(qtbot, cli, tmp_path):
    with opened(qtbot, task=TASKS["cliff"], algorithm="q-learning") as ui:
        editing = ui.page.editing
        ui.frames(), ui.click(editing.switch)
        assert notes(ui).numbers[36] == -13
        paint(ui, 17, 29)
        assert notes(ui).numbers[36] == -17
        paint(ui, 17, button=Qt.MouseButton.RightButton)
        assert notes(ui).numbers[36] == -15
        ui.click(editing.editor.undo)
        (
            ui.type(editing.editor.world.fields["living_cost"], "2"),
            ui.type(editing.editor.world.fields["discount"], "0.5"),
        )
        assert notes(ui).numbers[35] == -2 and ui.page.setup.config().settings.gamma == 0.5
        ui.type(editing.editor.world.fields["discount"], "1")
        editing.editor._save()
        choose(ui, tmp_path / "mine.grid")
        ui.until((tmp_path / "mine.grid").exists)
        edited = ui.page.setup.task
        show_panels(ui.page, "Settings"), ui.click(ui.page.setup.reset)
        assert edited.name == "cliff" and ui.page.setup.task == TASKS["cliff"]
        ui.click(editing.editor.undo)
        assert ui.page.setup.task == edited
    result = json.loads(cli("train", tmp_path / "mine.grid", "value-iteration", "--json")[1])
    (tmp_path / "mine.grid").unlink()
    upright.sim.tables.tasks._opened.clear()
    assert result["score"] == json.loads(cli("eval", result["policy"], "--json")[1])["mean"] == -34 and result["solved"]


def test_a_grid_is_painted_erased_and_undone_by_keyboard(qtbot):
    with opened(qtbot, task=TASKS["cliff"], algorithm="q-learning") as ui:
        ui.frames(), ui.click(ui.page.editing.switch), ui.frames(), ui.page.focus_stage()

        def kind():
            return ui.page.setup.task.params.cells[2][3].kind

        for key in (Key.Key_Up, Key.Key_Up, *[Key.Key_Right] * 3, Key.Key_Return):
            ui.key(key)
        assert kind() == "wall" and ui.page.editing.cell_cursor.geometry().contains(place_of(ui, 27))
        ui.key(Key.Key_Delete)
        assert kind() == "ground"
        ui.key(Key.Key_Z, lambda window, key: QTest.keyClick(window, key, Qt.KeyboardModifier.ControlModifier))
        ui.until(lambda: kind() == "wall")


def test_a_wall_painted_during_a_run_is_a_recorded_change(qtbot):
    with opened(qtbot, task=TASKS["cliff"], algorithm="q-learning") as ui:
        page = train(ui, "watch", "cliff", "q-learning", steps=60_000)
        ui.frames(), ui.click(page.editing.switch)
        paint(ui, 29)
        ui.until(lambda: page.progress.curves.config.changes)
        ui.click(page.paces.buttons["full"])
        ui.until(lambda: page.trainer is None)
        (change,) = page.progress.curves.config.changes
        assert change.name == "layout" and page.progress.solved and page.progress.best.score == -15
        assert page.progress.best.task == page.setup.task == get_task("cliff", {"layout": change.value})


def test_a_file_that_is_opened_again_shows_itself_and_the_edits_can_be_had_back(qtbot, tmp_path):
    (path := tmp_path / "again.grid").write_text("S...\n...G")
    with opened(qtbot, task=get_task(str(path)), algorithm="value-iteration") as ui:
        page, as_saved = ui.page, ui.page.setup.task
        ui.frames(14)
        assert page.microscope.stops["update"].text() == "Next backup"
        ui.click(page.editing.switch), paint(ui, 1)
        edited = page.setup.task
        page.setup.tiles.chosen.emit(TASKS["cliff"]), page.setup.tiles.chosen.emit(get_task(str(path)))
        assert page.setup.task == as_saved != edited
        ui.click(page.editing.editor.undo)
        assert page.setup.task == edited


def test_a_painted_grid_outlasts_the_window_until_it_is_reset(qtbot):
    with opened(qtbot, task=TASKS["maze"], algorithm="q-learning") as ui:
        ui.frames(), ui.click(ui.page.editing.switch), ui.frames(), paint(ui, 0, 3)
        painted = ui.page.setup.task
    with opened(qtbot) as ui:
        assert ui.page.setup.task == painted != TASKS["maze"]
        ui.page.setup.tiles.chosen.emit(TASKS["cliff"])
    with opened(qtbot) as ui:
        ui.page.setup.tiles.chosen.emit(TASKS["maze"])
        assert ui.page.setup.task == painted
        show_panels(ui.page, "Settings"), ui.click(ui.page.setup.reset)
    with opened(qtbot) as ui:
        assert ui.page.setup.task == TASKS["maze"]


def test_unsaved_paint_on_a_grid_from_a_file_outlasts_the_window(qtbot, tmp_path):
    (path := tmp_path / "unsaved.grid").write_text("S...\n...G")
    with opened(qtbot, task=get_task(str(path)), algorithm="value-iteration") as ui:
        ui.frames(), ui.click(ui.page.editing.switch), ui.frames(), paint(ui, 1)
        painted = ui.page.setup.task.params
    with opened(qtbot) as ui:
        assert ui.page.setup.task.params == painted != get_task(str(path)).params


def test_a_walled_off_goal_is_said_to_be_so_during_and_after_a_run(qtbot):
    with opened(qtbot, task=(task := get_task("maze", {"layout": "S . # G"})), algorithm="q-learning") as ui:
        page = train(ui, "watch", task, "q-learning", steps=5000)
        for pace in ("watch", "full"):
            ui.click(page.paces.buttons[pace])
            ui.until(lambda pace=pace: pace == "watch" or page.trainer is None), ui.frames()
            assert "No exit can be reached" in page.player._about_layer.text()
        assert page.run_bar.status.text().startswith("Not solved. No exit can be reached")

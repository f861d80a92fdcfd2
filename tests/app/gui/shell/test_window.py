"""The window as a whole: starting, files, errors and layout."""

import sys

import pytest
from driver import opened, pick_task, pixels_like, show_panels, train
from helpers import EXAMPLES, finished, new_run, same_weights
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit

import upright
from upright.agents.files import library
from upright.agents.files.run_status import read_status
from upright.agents.training.run_folder import RunFolder
from upright.app.model.launch import MODES
from upright.app.palette import DARK, LIGHT, algorithm_colour
from upright.sim.catalogue import TASKS, get_task

Key, CART = Qt.Key, TASKS["cartpole"]


def test_the_course_shows_an_agent_landing_and_invites_a_take_over(qtbot):
    with opened(qtbot, mode="learn") as ui:
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.now > 5)
        assert ui.window.mode == "learn" and ui.playback.pilot.policy.score >= 280
        assert ("Space", "take over") in ui.playback.hud().hints and pixels_like(ui.page.player.stage, DARK.agent) > 500
        ui.key(Key.Key_Space), ui.frames()
        assert ui.playback.pilot.you and pixels_like(ui.page.player.stage, DARK.you) > 500


@pytest.mark.slow
def test_fly_train_take_over_save_restart_and_replay(qtbot):
    with opened(qtbot, mode="play", task=CART) as ui:
        ui.click(ui.page.levels.buttons["real"])
        pick_task(ui, ui.page.tiles, "two-poles"), pick_task(ui, ui.page.tiles, "cartpole")
        ui.key(Key.Key_Right, QTest.keyPress)
        ui.until(lambda: library.entries("replay"))
        ui.key(Key.Key_Right, QTest.keyRelease)
        assert set(ui.playback.timeline.episode.actions) == {1} and ui.page.levels.value == "real"
        ui.until(lambda: ui.page.bests["real"].text() == f"{ui.playback.timeline.episode.score:.0f}")

        page = train(ui, steps=10**8)
        ui.until(lambda: page.progress.solved and ui.playback.timeline)
        ui.key(Key.Key_Space)
        ui.until(lambda: page.progress.state == "paused")
        steps = page.progress.steps
        ui.key(Key.Key_A)
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.touched)
        assert page.progress.steps == steps
        ui.key(Key.Key_Space)
        ui.until(lambda: page.progress.steps > steps)
        ui.until(lambda: pixels_like(page.plots.returns.view, algorithm_colour("ppo")) > 100)
        ui.window.files.keep_policy(), ui.answer("Save")
        ui.until(lambda: "Saved" in ui.window.notice.text())
        ui.window.toggle_theme(), ui.window.sound.toggle()
    assert read_status(library.run_folders()[0]).state == "stopped"

    with opened(qtbot) as ui:
        assert (ui.window.mode, ui.page.setup.task.name, ui.page.paces.value) == ("train", "cartpole", "full")
        assert ui.context.sounds.muted and pixels_like(ui.window, LIGHT.window) > 10_000 and not ui.dialogs()
        ui.window.open_path(library.entries("policy")[0].path)
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.now > 20)
        assert ui.playback.pilot.policy.score_episodes == 100
        ui.window.open_path(library.entries("replay")[-1].path)
        ui.until(lambda: ui.playback.timeline.over)
        assert ui.playback.hud().badge == "REPLAY"


def test_a_bad_setting_or_file_gets_a_message_and_the_window_lives_on(qtbot, tmp_path):
    (tmp_path / "empty.safetensors").touch()
    with opened(qtbot, algorithm="dqn", task=CART) as ui:
        ui.type(ui.page.setup.settings.fields["gamma"], "7"), ui.click(ui.page.go)
        assert "gamma" in ui.answer("OK") and ui.page.trainer is None
        (
            ui.type(ui.page.setup.settings.fields["gamma"], "0.9"),
            ui.type(ui.page.setup.settings.fields["hidden"], "9999x9999"),
        )
        ui.click(ui.page.go)
        assert "the limit is" in ui.answer("OK")
        ui.until(lambda: ui.page.trainer is None)
        train(ui, algorithm="dqn", optimiser="sgd", learning_rate=10, reward_scale=1000)
        assert "diverged" in ui.answer("OK")
        ui.context.open_path.emit(tmp_path / "empty.safetensors")
        assert "empty" in ui.answer("OK")
        ui.frames()


def test_an_unexpected_error_is_shown_and_logged_and_the_run_is_saved(qtbot, home, monkeypatch):
    monkeypatch.setattr("upright.agents.training.run_folder.FIRST_SAVE_SECONDS", 1e9)  # no routine save can pass for it
    with opened(qtbot) as ui:
        page = train(ui, "step", steps=10**8)
        ui.until(lambda: page.progress.steps)
        steps = page.progress.steps
        assert read_status(page.trainer.path).steps == 0
        sys.excepthook(None, ZeroDivisionError("<b>oops"), None)
        assert "<b>oops" in ui.answer("OK") and "ZeroDivisionError" in (home / "errors.log").read_text()
        ui.until(lambda: read_status(page.trainer.path).steps >= steps)
        ui.faults.clear()


def test_after_a_crash_the_window_offers_to_resume(qtbot):
    folder = RunFolder.create(new_run("two-poles", "a2c", steps=6000))
    folder.run.advance(steps=2000), folder.save(), folder.close()
    with opened(qtbot, pace="full") as ui:
        ui.answer("Resume")
        ui.until(lambda: ui.page.progress and ui.page.trainer is None)
        assert ui.page.setup.algorithms.value == "a2c" and ui.playback.task.name == "two-poles"
    assert same_weights(
        finished("two-poles", "a2c", steps=6000).last(), upright.load_policy(folder.path / "last.safetensors")
    )


def test_opening_a_stable_baselines_model_asks_for_its_task(qtbot, tmp_path):
    import stable_baselines3

    stable_baselines3.A2C("MlpPolicy", "CartPole-v1", device="cpu").save(tmp_path / "theirs.zip")
    with opened(qtbot, mode="play", task=CART) as ui:
        ui.window.open_path(tmp_path / "theirs.zip"), ui.answer("Import")
        ui.until(lambda: ui.window.mode == "watch")
        assert ui.playback.pilot.policy.algorithm == "a2c" and library.entries("policy")[0].name == "theirs"


def test_plugins_and_other_environments_appear_in_the_window(qtbot, plugins_undone):
    with opened(qtbot, algorithm="ppo") as ui:
        ui.window.load_plugin(EXAMPLES / "hill_climbing.py")
        show_panels(ui.page)
        setup = ui.page.setup
        setup.algorithms.set("hill-climbing"), setup.algorithms.chosen.emit("hill-climbing")
        pick_task(ui, setup.tiles, ""), ui.dialogs()[0].findChild(QLineEdit).setText("Acrobot-v1"), ui.answer("Use it")
        assert setup.task == get_task("Acrobot-v1") and setup.settings.fields["noise"].isVisible()
        ui.click(ui.page.go)
        ui.until(lambda: pixels_like(ui.page.player.stage, "#00cccc") > 200)  # Acrobot's own links
        assert not sys.modules["pygame"].display.get_init()


@pytest.mark.parametrize("mode", MODES)
def test_nothing_is_clipped_at_1280_by_720(qtbot, mode):
    with opened(qtbot, mode=mode) as ui:
        ui.frames()
        assert ui.window.size().toTuple() == (1280, 720) and ui.window.minimumSizeHint().height() <= 560
        for widget in (*ui.window.findChildren(QAbstractButton), *ui.window.findChildren(QLabel)):
            if widget.isVisible() and widget.text() and type(widget).__name__ not in ("Line", "_Tile"):
                assert widget.width() >= widget.minimumSizeHint().width(), widget.text()
                assert (
                    widget.visibleRegion().isEmpty() or widget.visibleRegion().boundingRect().width() == widget.width()
                ), widget.text()

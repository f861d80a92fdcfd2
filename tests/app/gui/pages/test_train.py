"""The Train page."""

import csv
import errno
import os

import pytest
from driver import choose, opened, pixels_like, train
from helpers import finished, same_weights
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import upright
from upright.agents.files import library
from upright.agents.files.run_status import read_status
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.app.palette import DARK
from upright.sim.catalogue import TASKS

Key, CART = Qt.Key, TASKS["cartpole"]


def test_pace_pauses_and_panels_leave_the_weights_as_the_command_line_has_them(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, "step", "lander", steps=7000)
        ui.until(lambda: page.progress.live and ui.playback.timeline and ui.playback.timeline.length > 8)
        seed, actions = page.progress.live
        assert ui.playback.timeline.episode.seed == seed and ui.playback.timeline.episode.actions[:8] == actions[:8]
        ui.click(page.go), ui.type(page.setup.settings.fields["learning_rate"], "5e-4"), ui.click(page.go)
        ui.click(page.paces.buttons["watch"]), ui.frames(), ui.click(page.paces.buttons["full"])
        ui.until(lambda: page.trainer is None)
        ui.frames()
        assert pixels_like(page.plots.returns.view, DARK.warn) > 30  # the change is marked
        alone = Run(page.progress.curves.config)
        alone.advance()
        assert alone.config.changes[0].value == 5e-4
        assert same_weights(alone.last(), upright.load_policy(page.folder / "last.safetensors"))


def test_time_travel_survives_a_restart_and_plots_export(qtbot, tmp_path):
    with opened(qtbot) as ui:
        page = train(ui, steps=12_000)
        ui.until(lambda: page.trainer is None)
        ui.click(page.go)
        ui.until(lambda: page.trainer is None)
        ui.frames()
        assert "seed 0" in [line.name for line in page.plots.returns.series]
    with opened(qtbot, path=library.run_folders()[0]) as ui:
        ui.frames()
        returns = ui.page.plots.returns
        ui.click(returns.view.viewport(), pos=QPoint(45, 30))
        assert ui.playback.pilot.policy.steps == 0 and "before training" in ui.playback.caption
        QTest.keyClick(returns, Key.Key_Right)
        assert ui.playback.pilot.policy is returns.curves.snapshots[1].policy
        for name in ("a.png", "a.svg", "a.csv"):
            ui.window.files.export_plot(), choose(ui, tmp_path / name)
    assert (tmp_path / "a.png").read_bytes()[1:4] == b"PNG" and b"<svg" in (tmp_path / "a.svg").read_bytes()
    rows = [row for row in csv.reader((tmp_path / "a.csv").read_text().splitlines()) if row[0] == "episodes"]
    assert [float(row[2]) for row in rows] == finished(steps=12_000, seed=1).episodes["return"].tolist()


def test_training_again_takes_a_new_seed_unless_the_user_typed_one(qtbot):
    with opened(qtbot) as ui:
        page, seeds = train(ui, steps=500), []
        for typed in (None, None, "0"):
            ui.until(lambda: page.trainer is None)
            if typed:
                ui.type(page.setup.options.fields["seed"], typed)
            ui.click(page.go)
            assert ("the same run" if typed else "a new seed") in ui.window.notice.text()
            ui.until(lambda: page.progress)
            seeds.append(page.progress.curves.config.options.seed)
        assert seeds == [1, 2, 0]


def test_edits_outlast_a_look_at_another_task_algorithm_or_preset(qtbot):
    with opened(qtbot, algorithm="ppo", task=CART) as ui:
        setup = ui.page.setup
        ui.type(setup.settings.fields["gamma"], "0.5"), ui.type(setup.options.fields["steps"], "777")
        ui.type(setup.params.fields["gravity"], "3")
        edited = setup.config()
        ui.type(gamma := setup.settings.fields["gamma"], "0.7")
        gamma.edit.selectAll(), gamma.edit.insert("0.5")  # and no Return
        ui.click(setup.tiles.tiles["lander"])
        assert setup.config() == resolve("lander", "ppo", {"gamma": 0.5, "steps": 777})
        ui.click(setup.tiles.tiles["cartpole"]), ui.click(setup.presets.buttons["textbook"])
        assert setup.config().settings == resolve("cartpole", "ppo", preset="textbook").settings
        for name in ("dqn", "ppo"):
            setup.algorithms.set(name), setup.algorithms.chosen.emit(name)
        ui.click(setup.presets.buttons["tuned"])
        assert setup.config() == edited and setup.edits.text() == "Changed: gamma, steps, gravity"
        ui.click(setup.reset)
        assert setup.config() == resolve("cartpole", "ppo") and not setup.reset.isVisible()


def test_a_change_made_while_preparing_stays_in_the_form(qtbot):
    with opened(qtbot, algorithm="ppo", task=CART, pace="step") as ui:
        page = ui.page
        ui.click(page.go)
        assert page.progress is None
        ui.type(page.setup.settings.fields["learning_rate"], "0.003")
        ui.until(lambda: page.progress and page.progress.settings.learning_rate == 0.003)
        assert page.setup.settings.fields["learning_rate"].edit.text() == "0.003"


def test_a_time_is_forecast_only_from_this_computers_clock(qtbot):
    with opened(qtbot, algorithm="ppo", task=CART) as ui:
        assert ui.page.setup.forecast.text().endswith(" steps.")
        page = train(ui, until_solved=True)
        ui.until(lambda: page.trainer is None)
        run = page.progress.curves.evaluations[-1]
        assert "on this computer" in page.setup.forecast.text()
        assert (
            0 < int(ui.context.recall("speed/cartpole ppo")) < run["step"] / run["seconds"]
        )  # CPU time alone flatters


@pytest.mark.parametrize("way_out", ["Try again", "Save elsewhere…", "Discard it"])
def test_a_run_that_cannot_be_saved_at_its_end_waits_for_the_user(qtbot, home, tmp_path, monkeypatch, way_out):
    replace, full = os.replace, [home]

    def refuse(draft, target):
        if any(folder in target.parents for folder in full):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(draft, target)

    (tmp_path / "stick").mkdir()
    with opened(qtbot) as ui:
        page = train(ui, "step", steps=3000)
        monkeypatch.setattr(os, "replace", refuse)
        page.set_pace("full")
        ui.until(lambda: page.trainer.unsaved)
        assert "No space" in ui.answer("Try again")
        ui.until(lambda: page.trainer.unsaved)
        if way_out == "Try again":
            full.clear()
        ui.answer(way_out)
        if way_out == "Save elsewhere…":
            choose(ui, tmp_path / "stick")
        ui.until(lambda: page.trainer is None)
        assert ("The run is in" in ui.window.notice.text()) == (way_out != "Discard it")
        assert ("library" in ui.window.notice.text()) == (way_out == "Try again")
        assert read_status(page.folder).steps == (0 if way_out == "Discard it" else page.progress.steps)


def test_going_on_after_a_divergence_takes_the_lower_rate_and_waits(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, algorithm="dqn", optimiser="sgd", learning_rate=10, reward_scale=1000, steps=3000)
        assert "diverged" in ui.answer("OK")
        ui.until(lambda: page.trainer is None)
        ui.type(page.setup.settings.fields["learning_rate"], "1e-6"), ui.click(page.more)
        assert "paused" in ui.answer("OK")
        ui.until(lambda: page.progress)
        assert page.progress.state == "paused" and page.setup.settings.values.learning_rate == 1e-6
        ui.click(page.go)
        ui.until(lambda: page.trainer is None)
        assert read_status(page.folder).state == "budget"

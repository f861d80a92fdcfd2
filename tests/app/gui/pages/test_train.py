"""The Train page."""

import csv
import errno
import os
import re

import pytest
from driver import choose, opened, pick_task, pixels_like, show_panels, train
from helpers import finished, same_weights
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import upright
from upright.agents.files import library
from upright.agents.files.run_status import read_status
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.app.model.training.status import status_line
from upright.app.model.training.trainer import Trainer
from upright.app.palette import DARK
from upright.sim.catalogue import TASKS

Key, CART = Qt.Key, TASKS["cartpole"]


@pytest.mark.slow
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
        returns = ui.page.history.plots.returns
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
        show_panels(ui.page)
        setup = ui.page.setup
        ui.type(setup.settings.fields["gamma"], "0.5"), ui.type(setup.options.fields["steps"], "777")
        ui.type(setup.params.fields["gravity"], "3")
        edited = setup.config()
        ui.type(gamma := setup.settings.fields["gamma"], "0.7")
        gamma.edit.selectAll(), gamma.edit.insert("0.5")  # and no Return
        pick_task(ui, setup.tiles, "lander")
        assert setup.config() == resolve("lander", "ppo", {"gamma": 0.5, "steps": 777})
        pick_task(ui, setup.tiles, "cartpole"), ui.click(setup.presets.buttons["textbook"])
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
        ui.until(lambda: page.trainer.save_error)
        assert "No space" in ui.answer("Try again")
        ui.until(lambda: page.trainer.save_error)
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
        ui.type(page.setup.settings.fields["learning_rate"], "1e-6"), ui.click(page.run_bar.more)
        assert "paused" in ui.answer("OK")
        ui.until(lambda: page.progress)
        assert page.progress.state == "paused" and page.setup.settings.values.learning_rate == 1e-6
        ui.click(page.go)
        ui.until(lambda: page.trainer is None)
        assert read_status(page.folder).state == "budget"


def test_only_a_good_forecast_is_green(qtbot):
    with opened(qtbot, task=TASKS["maze"], algorithm="cem") as ui:
        setup = ui.page.setup
        for algorithm, words, green in (("cem", "Rarely solves", False), ("q-learning", "Usually solves", True)):
            setup.display(resolve("maze", algorithm)), ui.frames(2)
            assert words in setup.forecast.text() and (pixels_like(setup.forecast, DARK.good) > 10) == green


def test_the_reward_is_designed_in_train_and_not_in_play(qtbot):
    with opened(qtbot, mode="play", task=TASKS["lander"]) as ui:
        assert "gravity" in ui.page.form.fields and "weight_fuel" not in ui.page.form.fields
        assert "weight_fuel" in ui.window.set_mode("train").setup.params.fields


def test_the_status_line_gives_the_solving_step_and_counts_a_final_test(monkeypatch):
    monkeypatch.setattr("upright.app.model.training.trainer.PUBLISH_SECONDS", 0)
    monkeypatch.setattr("upright.app.model.training.trainer.NOTICEABLE_SECONDS", 0)
    monkeypatch.setattr("upright.app.model.training.trainer.FRAME_SECONDS", 0)  # one piece of work in each slice
    lines = []

    class Watched(Trainer):
        def _publish(self, run, state=None):
            super()._publish(run, state)
            lines.append(status_line(self.progress))

    trainer = Watched.new(resolve("cartpole", "ppo", {"steps": 30_000}), "full")
    trainer.work()
    with (trainer.path / "evaluations.csv").open(encoding="utf-8") as file:
        solving = next(row for row in csv.DictReader(file) if float(row["score"]) >= 475 and row["episodes"] == "100")
    assert lines[-1] == f"Solved at step {int(solving['step']):,} · {trainer.progress.steps:,} steps in all"
    testing = [line for line in lines if line.startswith("Final test: ")]
    counting = r"Final test: (0 of 100 episodes \([\d,]+ steps? played\)|[1-9]\d* of 100 episodes) · [\d,]+ steps"
    assert testing and all(re.fullmatch(counting, line) for line in testing)
    assert not [line for line in lines if " 0 a second" in line]

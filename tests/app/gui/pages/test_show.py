"""The first screen, the show that it leads to, and the task picker."""

from dataclasses import replace

import numpy as np
import pytest
from driver import opened, pixels_like, task_dialog, train
from helpers import finished, new_run, same_weights
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

import upright
from upright.agents.files.run_status import read_status
from upright.agents.training.config import resolve
from upright.app.gui.plots.plot import Marker, Plot
from upright.app.model.training.curves import Curves
from upright.app.model.training.pace import with_enough_evaluations
from upright.app.model.training.story import FirstSuccess, milestones
from upright.app.palette import DARK
from upright.app.report.series import Series
from upright.sim.catalogue import TASKS, get_task

Key = Qt.Key


@pytest.fixture
def short_show(monkeypatch):
    monkeypatch.setattr("upright.app.model.training.pace.WATCH_SECONDS", 2.0)
    monkeypatch.setattr("upright.app.model.training.pace.AFTER_SOLVING_SECONDS", 1.0)


def test_the_first_screen_has_five_moving_pictures_that_lead_to_their_pages(qtbot):
    with opened(qtbot) as ui:
        ui.frames()
        cards = {card.text(): card for card in ui.page.cards}
        before = [card.grab().toImage() for card in cards.values()]
        ui.frames(40)
        assert all(card.grab().toImage() != image for card, image in zip(cards.values(), before, strict=True))
        for title, mode in (("Play", "play"), ("See trained agents", "watch"), ("Take the course", "learn")):
            ui.window.set_mode("home"), ui.click(cards[title])
            assert ui.window.mode == mode


def test_one_click_starts_a_show_whose_stage_has_half_of_the_window(qtbot):
    with opened(qtbot) as ui:
        ui.click(next(card for card in ui.page.cards if card.text() == "Watch it learn"))
        page = ui.page
        ui.until(lambda: page.progress and ui.playback.frame() and ui.playback.frame().crowd)
        ui.frames()
        assert len(ui.playback.frame().crowd) >= 50
        assert page.progress.curves.config.task.name == "lander"
        stage = page.player.stage
        assert stage.width() * stage.height() >= ui.window.width() * ui.window.height() / 2
        assert {name for name in page.panes.panes if page.panes.showing(name)} == {"Stage", "Plots"}
        pauses = [one for one in page.findChildren(QPushButton) if one.isVisible() and one.property("glyph") == "pause"]
        assert pauses == [page.go]

        ui.click(page.go), ui.until(lambda: page.progress.state == "paused")
        before = ui.playback.frame().crowd.poses
        ui.frames()
        assert np.array_equal(ui.playback.frame().crowd.poses, before)


def test_a_panel_that_was_opened_is_remembered(qtbot):
    with opened(qtbot, algorithm="ppo") as ui:
        ui.click(ui.page.run_bar.settings)
    with opened(qtbot) as ui:
        ui.frames()
        assert ui.page.setup.isVisible() and ui.page.run_bar.settings.isChecked()
        assert not ui.page.inspector.isVisible()


@pytest.mark.usefixtures("short_show")
def test_solving_ends_the_show_with_a_card_and_going_on_learns_what_the_command_line_does(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, "watch", steps=40_000)
        ui.until(lambda: page.trainer is None)
        card, progress = page.narrator.card, page.progress
        assert card.isVisible() and f"{progress.solved_step:,} steps" in card.words.text()
        assert read_status(page.folder).solved and progress.steps < 40_000
        assert np.count_nonzero(progress.curves.evaluations["step"] <= progress.solved_step) >= 6
        ui.frames(20)
        assert "Solved" in [one.title for one in page.plots.returns.milestones]
        assert pixels_like(page.narrator.list, DARK.good) > 20

        ui.click(card.keep_training)
        ui.until(lambda: page.trainer is None and page.progress.steps >= 40_000)
        assert page.progress.success.first == progress.success.first or progress.success.first is None
        assert page.plots.returns.milestones[0].title == "First full balance"
        assert not card.isVisible() and page.setup.edits.text() == "Changed: steps"
        assert same_weights(upright.load_policy(page.folder / "last.safetensors"), finished(steps=40_000).last())


@pytest.mark.parametrize(("action", "mode"), [("race", "play"), ("poke", "watch")])
def test_the_card_leads_to_a_race_and_to_the_sandbox(qtbot, action, mode):
    with opened(qtbot) as ui:
        page = train(ui, until_solved=True)
        ui.until(lambda: page.trainer is None)
        ui.click(getattr(page.narrator.card, action)), ui.frames()
        assert ui.window.mode == mode
        agent = ui.playback.rival if action == "race" else ui.page.player.sandbox_model.policy
        assert same_weights(agent, page.progress.best)
        if action == "poke":
            assert ui.page.bar.title.text() == "Cart-pole · Your PPO"


def test_all_generations_plays_every_snapshot(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, steps=8000, eval_every=1000)
        ui.until(lambda: page.trainer is None)
        page.crowd.set("generations"), ui.frames()
        assert len(ui.playback.frame().crowd.generations) == len(page.snapshots()) > 4
        stage = page.player.stage
        key = stage.grab().toImage().copy(stage.width() - 200, 50, 200, 50)
        colours = {
            key.pixelColor(x, y).hue() // 20
            for x in range(200)
            for y in range(50)
            if key.pixelColor(x, y).value() > 200
        }
        assert {QColor(colour).hue() // 20 for colour in (DARK.bad, DARK.warn, DARK.agent)} <= colours


def test_the_first_success_is_the_first_training_episode_that_ends_well():
    run = new_run("cartpole", "ppo", steps=30_000, max_steps=100)
    watcher = FirstSuccess(run)
    while run.outcome is None:
        run.advance(steps=500), watcher.stop_when_done()
    full_length = run.episodes[run.episodes["length"] == 100]
    assert watcher.step == full_length["step"][0] > 0
    assert same_weights(run.last(), finished("cartpole", "ppo", steps=30_000, max_steps=100).last())


def test_a_resumed_run_knows_its_first_success_only_if_all_of_it_was_watched():
    run = new_run("cartpole", "ppo", steps=30_000, max_steps=100)
    watcher = FirstSuccess(run)
    run.advance(steps=100)
    early = watcher.so_far
    resumed, stranger = FirstSuccess(run, early), FirstSuccess(run)
    while run.outcome is None:
        run.advance(steps=500)
    assert early.first is None and resumed.step == watcher.step > 0
    assert FirstSuccess(run, resumed.so_far).step == watcher.step
    for unknown in (stranger, FirstSuccess(run, early)):
        assert [one.kind for one in milestones(run.task, False, None, success=unknown.so_far)] == ["solved"]


def test_a_goal_is_a_score_only_where_the_score_decides():
    goals = {name: milestones(TASKS[name], False, None)[-1].detail for name in ("lander", "maze")}
    assert goals == {"lander": "needs an average of 200", "maze": "needs nearly the best route"}


def test_the_status_leaves_out_whole_facts_when_it_is_too_long(qtbot):
    with opened(qtbot, algorithm="ppo") as ui:
        status = ui.page.run_bar.status
        status.setText("Solved · 5 steps · " + "a very long remark " * 20)
        assert status.shown_text() == "Solved · 5 steps"


@pytest.mark.parametrize(("before", "after"), [("maze", "cartpole"), ("lander", "lander")])
def test_the_play_card_opens_a_pole_or_a_lander(qtbot, before, after):
    with opened(qtbot) as ui:
        ui.window.context.task = TASKS[before]
        ui.click(next(card for card in ui.page.cards if card.text() == "Play"))
        assert ui.page.task.name == after


def test_the_card_is_seldom_repainted_with_the_stage(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, until_solved=True)
        ui.until(lambda: page.trainer is None), ui.frames()
        stage, words = page.player.stage, page.narrator.card.words
        painted = []
        words.shown_text = lambda: painted.append(stage.paints) or ""
        before = stage.paints
        ui.until(lambda: stage.paints > before + 60)
        assert 0 < len(painted) < (stage.paints - before) / 4


def test_milestones_that_come_out_of_order_are_written_at_different_heights(qtbot):
    plot = Plot()
    qtbot.addWidget(plot)
    landing, beaten = Marker(141, "First landing", DARK.accent), Marker(116, "Beat your best", DARK.you)
    plot.show_marks([beaten]), plot.show_marks([landing, beaten])
    assert len({line.label.orthoPos for _, line in plot._marks}) == 2


def test_a_plot_keeps_its_range_of_heights_when_it_is_redrawn(qtbot):
    plot = Plot()
    qtbot.addWidget(plot)
    line = Series("return", np.arange(3.0), np.array([-500.0, -40, -20]), DARK.accent)
    plot.show_series([line], "episodes", "return", (-60, -20)), plot.redraw()
    assert plot.view.viewRange()[1] == pytest.approx([-60, -20], abs=2)


def test_a_grid_that_is_solved_is_shown_from_its_start(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, "watch", "cliff", "q-learning", steps=20_000)
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.length > 1)
        page.set_pace("full")
        ui.until(lambda: page.trainer is None)
        timeline = ui.playback.timeline
        ui.until(lambda: timeline.over)
        assert timeline.episode.score == -13


def test_the_players_best_is_beaten_at_the_first_evaluation_above_it():
    run = finished(steps=8000, eval_every=500)
    scores, steps = (run.history.evaluations.rows[name] for name in ("score", "step"))
    beaten, unbeaten = (milestones(run.task, False, best, Curves.of(run))[1] for best in (100.5, 501))
    assert beaten.title.startswith("Beat your best") and beaten.step == steps[1:][scores[1:] > 100.5][0]
    assert unbeaten.step is None


def test_a_show_never_evaluates_less_often_than_the_user_asked():
    config = resolve("lander", "ppo", {"eval_every": 100})
    assert with_enough_evaluations(config) == config


def test_the_picker_takes_thirty_tasks_and_the_users_own_by_keyboard(qtbot, monkeypatch, tmp_path):
    for number in range(30 - len(TASKS)):
        monkeypatch.setitem(TASKS, f"pole-{number}", replace(TASKS["cartpole"], name=f"pole-{number}"))
    (tmp_path / "moat.grid").write_text("S.G")
    with opened(qtbot, algorithm="ppo", task=get_task(str(tmp_path / "moat.grid"))) as ui:
        setup = ui.page.setup
        setup.tiles.chosen.emit(TASKS["cartpole"])
        dialog = task_dialog(ui, setup.tiles)
        ui.until(lambda: dialog.tiles["cartpole"].hasFocus())
        assert len(dialog.tiles) == 31 and dialog.height() <= 720
        for key in (Key.Key_Right, Key.Key_Down, Key.Key_Return):
            QTest.keyClick(dialog.focusWidget(), key)
        assert setup.task.name == "lander"

        dialog = task_dialog(ui, setup.tiles)
        QTest.keyClicks(dialog.search, "MOAT")
        assert [tile.task.title for tile in dialog.tiles.values() if not tile.isHidden()] == ["moat"]
        QTest.keyClick(dialog.search, Key.Key_Return)
        assert setup.task.params.layout == "S . G"

"""The microscope in the window."""

import numpy as np
import pytest
from driver import opened, pixels_like, train
from helpers import EXAMPLES, finished, pairs, same_weights
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

import upright
from upright.agents.training.config import resolve
from upright.app.palette import DARK


def step(ui, kind="update"):
    """Press one of the microscope's buttons, and wait for what it leads to."""
    page = ui.page
    before = page.microscope.examined
    ui.click(page.microscope.stops[kind])
    ui.until(lambda: page.microscope.examined is not before and not page.progress.seeking)
    ui.frames(2)
    return page.microscope.explanation


@pytest.mark.parametrize(("task", "algorithm"), pairs("cartpole"))
def test_every_algorithm_is_stepped_and_drawn_and_learns_what_it_would_have(qtbot, task, algorithm):
    budget = {"cem": 170_000, "grpo": 20_000}.get(algorithm, 8000)
    with opened(qtbot, mode="play") as ui:
        page = ui.window.set_mode("train")
        page.setup.display(resolve(task, algorithm, {"steps": budget}))
        page.set_pace("full"), ui.click(page.run_bar.microscope), ui.frames(2)
        found = [step(ui) for _ in range(2)][-1]
        microscope = page.microscope
        ui.until(lambda: microscope.rule.places)
        assert page.trainer.paused
        assert pixels_like(microscope.rule, DARK.agent) > 30 and pixels_like(microscope.rule, DARK.text) > 200
        chart = microscope.charts[0]
        xs, ys = chart.spots
        wanted = found.samples // 2
        ui.click(chart, pos=QPoint(round(xs[wanted] * chart.magnification), round(ys[wanted] * chart.magnification)))
        assert abs(xs[microscope.sample] - xs[wanted]) < 2 and abs(ys[microscope.sample] - ys[wanted]) < 2
        if algorithm != "cem":
            assert np.array_equal(page.player.frozen_frames[0].obs, found.moments.obs[microscope.sample])
        ui.click(page.go)
        ui.until(lambda: page.trainer is None)
        assert same_weights(page.progress.policy, finished(task, algorithm, steps=budget).last())


def test_one_step_of_a_paused_run_is_one_update_and_a_symbol_leads_to_its_source(qtbot):
    with opened(qtbot, mode="play") as ui:
        page = train(ui, "step", algorithm="q-learning", worlds=1)
        ui.click(page.go)
        ui.until(lambda: page.progress.state == "paused")
        steps, rule = page.progress.steps, page.microscope.rule
        assert page.progress.examined is None
        for _ in range(3):
            ui.key(Qt.Key.Key_Period)
        ui.until(lambda: page.progress.steps == steps + 3 and not page.progress.seeking and rule.places)
        ui.frames()
        assert page.progress.steps == steps + 3 and page.player.second_stage.paints

        box = next(box for box, _, term in rule.places if term and term.tex == r"\gamma")
        QTest.mouseMove(rule, box.center().toPoint())
        ui.until(lambda: "discount" in rule.meaning.text() and rule.meaning.isVisible())
        ui.click(rule, pos=box.center().toPoint())
        source = ui.dialogs()[0].findChild(QPlainTextEdit)
        assert "td_target" in source.extraSelections()[-1].cursor.block().text()
        ui.answer("OK")

        step(ui, "failure")
        assert ui.playback.timeline.over and ui.playback.timeline.episode.failed and not page.player.frozen_frames
        assert rule.value_of(page.microscope.explanation.rule[0].parts[4]) == "0"  # nothing follows a failure
        assert not ui.playback.scorebook.agent_scores


def test_running_until_a_failure_that_never_comes_can_be_paused(qtbot):
    with opened(qtbot, mode="play") as ui:
        page = train(ui, "step", max_steps=3, steps=10**9)
        page.run_until("failure")
        ui.until(lambda: page.progress.steps > 2000 and page.go.text() == "Pause")
        ui.click(page.go)
        ui.until(lambda: not page.progress.seeking and page.go.text() == "Resume")
        steps = page.progress.steps
        ui.frames()
        assert page.progress.steps == steps


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("", ""), "The best try"),
        ((", scores.max())", ", scores[:3])"), "view failed"),
        (("def explain", "def other"), "no view"),
    ],
)
def test_a_plugins_view_and_its_lack(qtbot, plugins_undone, tmp_path, edit, words):
    text = (EXAMPLES / "hill_climbing.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(text.replace(*edit), encoding="utf-8")
    upright.load_plugin(tmp_path / "mine.py")
    with opened(qtbot, mode="play") as ui:
        page = ui.window.set_mode("train")
        page.setup.display(resolve("cartpole", "hill-climbing"))
        page.set_microscope(True), ui.frames(2)
        found = step(ui)
        assert words in page.microscope.summary.text() and page.progress.steps > 0 and page.trainer is not None
        assert found is None or "self.weights =" in found.rule[0].source().lines[found.rule[0].source().marked[0]]


def test_a_finished_run_flies_its_best_and_the_next_update_is_its_own(qtbot):
    with opened(qtbot, mode="play") as ui:
        ui.window.set_mode("train").set_microscope(True)
        page = train(ui, algorithm="a2c", steps=2000)
        ui.until(lambda: page.trainer is None)
        assert not page.player.frozen_frames
        folder = page.folder
        page.run_until("update")
        ui.until(lambda: page.progress and page.progress.examined and not page.progress.seeking)
        assert page.trainer.path == folder and 2000 < page.progress.steps < 2400

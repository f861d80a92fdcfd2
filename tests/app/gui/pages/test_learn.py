"""Missions, rivals, lessons and homework, played in the window."""

import csv
import itertools
from dataclasses import replace

import numpy as np
import pytest
from driver import choose, opened, pixels_like
from helpers import EXAMPLES
from PySide6.QtCore import QRect, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit, QTextBrowser

from upright.agents.support.disk import home
from upright.app.course.homework.exercises import EXERCISES
from upright.app.course.mission_file import built_in_missions
from upright.app.course.progress import Progress
from upright.app.course.questions import stored_study
from upright.app.model.stage.ghost_race import GhostRace
from upright.app.palette import algorithm_colour
from upright.sim.catalogue import TASKS

Key, MISSIONS = Qt.Key, built_in_missions()
ALONG_THE_CLIFF = [Key.Key_Up, *[Key.Key_Right] * 11, Key.Key_Down]


def begin(ui, key, choice=0):
    ui.window.set_mode("learn")
    ui.click(ui.page.cards[key])
    assert not ui.page.guide.go.isEnabled() and not ui.page.guide.why.isVisible()
    ui.click(ui.page.guide.answers.buttons[choice])
    return ui.page


def drive(ui, keys):
    for key in keys:
        before = ui.playback.timeline.length
        ui.key(key)
        ui.until(lambda before=before: ui.playback.timeline.length > before)
    ui.until(lambda: ui.playback.timeline.over)


def test_every_mission_opens_on_its_task_and_fits_a_small_screen(qtbot):
    with opened(qtbot) as ui:
        for key, mission in MISSIONS.items():
            page = begin(ui, key)
            ui.frames(2)
            assert ui.window.size().toTuple() == (1280, 720) and page.guide.doing.isVisible(), key
            assert mission.kind == "study" or ui.playback.task.name == mission.task
            assert mission.kind != "train" or list(page.form.fields) == mission.controls


@pytest.mark.slow
def test_a_walk_by_hand_earns_stars_that_outlast_the_window(qtbot):
    with opened(qtbot, mode="learn") as ui:
        ui.click(ui.page.cards["cliff-walk"])
        ui.key(Key.Key_Space), ui.key(Key.Key_Up), ui.frames()
        assert not ui.playback.timeline.length  # nothing moves before the prediction
        ui.key(Key.Key_1)
        drive(ui, [Key.Key_Up, *ALONG_THE_CLIFF, Key.Key_Down])
        ui.until(lambda: ui.page.attempt.stars == 2)
        assert ui.page.guide.verdict.words.startswith(f"{ui.page.mission.predict.question}\n✓ You predicted it")
        assert ui.page.guide.why.isVisible()
        ui.click(ui.page.guide.go), drive(ui, ALONG_THE_CLIFF)
        ui.until(lambda: ui.page.attempt.stars == 3)
        ui.click(ui.page.guide.next)
        assert ui.page.mission is MISSIONS["return"]
    with opened(qtbot) as ui:
        assert "3 of 3 stars" in ui.page.cards["cliff-walk"].accessibleName()


@pytest.mark.slow
def test_a_fault_is_named_from_the_readings_before_the_diagnosis_can_be_asked_for(qtbot, monkeypatch):
    monkeypatch.setattr("upright.app.model.course.paced_runs.SECONDS", 0.2)
    with opened(qtbot, mode="learn") as ui:
        ui.click(ui.page.cards["runaway"])
        page, investigation = ui.page, ui.page.investigation
        ui.until(lambda: page.training_view.typical_run), ui.frames(30)
        predicted, real = investigation.readings.plots[0].series
        assert np.abs(predicted.y).max() > 100 * np.abs(real.y).max()
        assert not investigation.ask.isVisible() and page.attempt.tries == 0

        ui.click(page.guide.answers.buttons[0]), ui.frames(2)
        assert not page.guide.verdict.words
        ui.click(investigation.ask)
        assert investigation.title.text() == "The values exploded" and "gamma = 0.95" in investigation.message.text()
        assert any(plot.shaded for plot in investigation.readings.plots)
        assert "✗ You said: It explores too little" in page.guide.verdict.words

        ui.type(page.form.fields["gamma"], "0.95"), ui.click(page.guide.go)
        ui.until(lambda: page.attempt.stars), ui.frames()
        assert investigation.ask.isEnabled() and not any(plot.shaded for plot in investigation.readings.plots)


@pytest.mark.slow
def test_training_is_judged_and_goes_on_in_the_lab(qtbot, monkeypatch):
    monkeypatch.setattr("upright.app.model.course.paced_runs.SECONDS", 0.2)
    with opened(qtbot) as ui:
        page = begin(ui, "learning-rate")
        ui.focus(), page.guide.hint.setFocus()
        QTest.keyClick(page.guide.hint, Key.Key_Backtab)
        assert page.form.isAncestorOf(ui.window.focusWidget())
        for rate, stars in (("1", 0), ("0.015", 3)):
            ui.type(page.form.fields["learning_rate"], rate), ui.click(page.guide.go)
            ui.until(lambda: page.training_view.worker is None)
            assert page.attempt.stars == stars
        ui.frames()
        assert (
            pixels_like(page.training_view.plot, algorithm_colour("dqn")) > 100
            and ui.playback.pilot.policy.score >= 400
        )
        page.to_lab()
        assert ui.window.mode == "train" and ui.page.setup.settings.values.learning_rate == 0.015
        ui.click(ui.window.tabs.buttons["learn"])
        assert ui.page is page


def test_a_prediction_is_answered_with_the_run_that_it_is_about(qtbot, monkeypatch):
    monkeypatch.setattr("upright.app.model.course.paced_runs.SECONDS", 0.2)
    with opened(qtbot) as ui:
        page = begin(ui, "safe-path")
        assert any("Higher moves each value" in one.text() for one in page.form.findChildren(QLabel) if one.isVisible())
        page.algorithms.set("sarsa"), ui.frames(2)
        assert page.training_view.evidence_worker is None
        ui.click(page.guide.go)
        ui.until(lambda: len(page.attempt.evidence) == 2), ui.frames()
        assert "Does it earn the most" in page.guide.verdict.words
        assert "Q-learning: return at the end -" in page.guide.evidence.text() and page.guide.evidence.isVisible()
        ends = {one.name: one.y[-100:].mean() for one in page.training_view.plot.series}
        assert ends["Q-learning"] < ends["SARSA"] == ends["return over episodes, mean of the seeds"]


def test_a_mission_with_its_own_grid_shows_that_grid(qtbot):
    with opened(qtbot, mode="learn") as ui:
        ui.frames(2)
        cards = [ui.page.cards[key] for key in ("return", "near-exit", "q-update", "planning", "teach")]
        corners = [one.grab(QRect(one.width() - 45, one.height() - 22, 35, 14)).toImage() for one in cards]
        assert all(first != second for first, second in itertools.combinations(corners, 2))


def test_questions_take_one_answer_each(qtbot):
    with opened(qtbot) as ui:
        page = begin(ui, "q-update")
        for one, slip in zip(page.sums, (0, 0.5, 0), strict=True):
            page.field.setText(f"{one.answer + slip:.2f}".replace(".", ","))
            ui.key(Key.Key_Return)
            assert page.working.words.startswith("✗" if slip else "✓") and page.attempt.stars
            assert f"Your answer, {page.field.text()}, " in page.working.words
            assert page.guide.why.isVisible() == (len(page.rights) == 3)
            ui.key(Key.Key_Return)
        assert page.attempt.stars == 2
        page = begin(ui, "xu")
        for name in ("Cross-entropy method", "REINFORCE", "Cross-entropy method"):
            ui.frames(2)
            assert not page.guide.go.isEnabled()
            ui.click(next(one for one in page.answers.buttons if one.accessibleName() == name))
            ui.click(page.guide.go)
        assert page.attempt.stars == 3


@pytest.mark.slow
def test_a_clone_is_taught_from_what_was_driven(qtbot):
    with opened(qtbot) as ui:
        page = begin(ui, "teach")
        assert not page.guide.go.isEnabled()
        model = ui.playback.task.model
        best = model.with_ties_broken(model.best_q(0.97)).argmax(1)
        keys = {action: getattr(Key, f"Key_{way.title()}") for way, action in ui.playback.task.controls.keys.items()}
        while not (episode := ui.playback.timeline.episode).done:
            before = len(episode.actions)
            ui.key(keys[best[int(episode.obs[0])]])
            ui.until(lambda before=before: ui.playback.timeline.length > before)
        ui.until(lambda: page.shown), ui.click(page.guide.go)
        ui.until(lambda: page.attempt.results)
        assert ui.playback.pilot.policy.algorithm == "taught" and page.attempt.results["episodes"] == 1


def test_a_teachers_mission_is_dropped_played_handed_in_and_gathered(qtbot, tmp_path):
    text = (EXAMPLES / "living_cost.toml").read_text(encoding="utf-8").replace("A hard life", "<b>Hard</b>")
    (tmp_path / "bad.toml").write_text(text.replace("maze", "mase"), encoding="utf-8")
    (tmp_path / "m.toml").write_text(text, encoding="utf-8")
    with opened(qtbot) as ui:
        ui.context.open_path.emit(tmp_path / "bad.toml")
        assert "line 3" in ui.answer("OK")
        ui.context.open_path.emit(tmp_path / "m.toml")
        titles = [one for one in ui.page.findChildren(QLabel) if one.text() == "<b>Hard</b>"]
        assert [one.textFormat() for one in titles] == [Qt.TextFormat.PlainText]
        ui.click(ui.page.guide.answers.buttons[1])
        ui.type(ui.page.form.fields["living_cost"], "0.7"), ui.click(ui.page.guide.go)
        ui.until(lambda: ui.page.attempt.stars == 2)
        (tmp_path / "class").mkdir()
        ui.window.set_mode("learn").hand_in()
        ui.dialogs()[0].findChild(QLineEdit).setText("Zoë")
        ui.answer("Export…"), choose(ui, tmp_path / "class" / "z.json")
        ui.page.hand_in(), ui.answer("Gather a class's…"), choose(ui, tmp_path / "class")
        choose(ui, tmp_path / "g.csv")
        ui.until(lambda: "g.csv" in ui.window.notice.text())
    [row] = csv.DictReader((tmp_path / "g.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["student"], row["<b>Hard</b>"]) == ("Zoë", "2")


@pytest.mark.slow
def test_beating_a_rung_brings_the_next(qtbot):
    with opened(qtbot, mode="play", task=TASKS["cliff"]) as ui:
        assert "Clumsy" in ui.page.rivals.currentText()
        ui.click(ui.page.games.buttons["race"])
        for _ in range(5):
            drive(ui, ALONG_THE_CLIFF), ui.frames(3)
            if not ui.playback.race.over:
                ui.key(Key.Key_Space)
                ui.until(lambda: not ui.playback.timeline.length)
        ui.until(lambda: Progress.mine().beaten == {"cliff": ["Clumsy"]})
        assert "Perfect" in ui.page.rivals.currentText() and "Next is Perfect" in ui.playback.hud().banner


@pytest.mark.parametrize(("guess", "words"), [("SARSA", "As you predicted"), ("Q-learning", "Not Q-learning")])
def test_a_lesson_hides_its_stored_result_until_the_prediction(qtbot, guess, words):
    with opened(qtbot, mode="compare") as ui:
        ui.page.choose("lesson-cliff"), ui.frames(2)
        view = ui.page.view
        assert not view.plot.isVisible() and ui.page.plan.look_for not in view.question.text()
        ui.click(next(one for one in view.guesses.buttons if one.accessibleName() == guess)), ui.frames()
        assert words in view.title.text() and pixels_like(view.plot, algorithm_colour("sarsa")) > 100
        assert view.race_panel.width() > 200


def test_a_lesson_with_a_test_of_robustness_opens_on_it(qtbot):
    with opened(qtbot, mode="compare") as ui:
        ui.page.choose("lesson-vary"), ui.frames(2)
        view = ui.page.view
        ui.click(view.guesses.buttons[0]), ui.frames()
        assert (
            "but PPO: vary 0.5" in view.title.text() and view.curve.value == "sweep 0 0" and not view.axis.isVisible()
        )
        one_cart, _, varied = (np.interp(0.25, line.x, line.y) for line in view.plot.series)
        assert one_cart < 100 and varied > 450
        ui.page.choose("lesson-cliff"), ui.frames(2)
        assert view.curve.value == "return" and not view.axis.isHidden()


@pytest.mark.slow
def test_homework_is_marked_on_every_save_and_drives_the_stage(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr("upright.app.model.course.paced_runs.SECONDS", 0.2)
    path, starter = tmp_path / "mine.py", EXERCISES["q-learning"].starter
    path.write_text(starter)
    with opened(qtbot) as ui:
        ui.context.open_path.emit(path)
        assert "runs its code" in ui.answer("Mark it")
        ui.until(lambda: "not written yet" in ui.page.message.text())
        body = "q[state, action] += alpha * (reward + gamma * max(q[next_state]) {} - q[state, action])"
        path.write_text(starter.replace("raise NotImplementedError", body.format("")))
        ui.until(lambda: "past the end" in ui.page.message.text())
        path.write_text(starter.replace("raise NotImplementedError", body.format("* (not terminated)")))
        ui.until(lambda: ui.page.mark and ui.page.mark.passed and "ends on -13" in ui.page.trained.text())
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.now > 2)


def test_a_term_leads_to_the_glossary_and_is_in_its_settings_tooltip(qtbot):
    with opened(qtbot) as ui:
        page = begin(ui, "near-exit")
        assert "Sutton and Barto" in page.form.fields["discount"].toolTip()
        page.guide.question.linkActivated.emit("Discount")
        assert ui.dialogs()[0].findChild(QTextBrowser).toPlainText().startswith("Discount")
        ui.answer("Close")


def test_a_race_that_cannot_be_recorded_says_so_and_goes_on(qtbot):
    home().mkdir(parents=True, exist_ok=True)
    home("progress.json").write_text('{"format": 99, "content": "mission results"}')
    with opened(qtbot, mode="play", task=TASKS["cliff"]) as ui:
        race = GhostRace()
        race.results = [(-13.0, -99.0, False)] * 5
        ui.page.hand_play.on_race(race)
        assert ui.window.notice.text().startswith("Your progress was not saved. A newer Upright")
        assert race.prize.startswith("You beat Clumsy")


def test_a_row_with_no_median_cost_is_not_said_never_to_have_solved(qtbot, monkeypatch):
    results = stored_study("landers")
    solver = max(results.on("lander"), key=lambda arm: arm.solved)
    lucky = next(run for run in solver.runs if run.solved)
    unsolved = replace(lucky, to_solve=(float("nan"),) * 3)
    arms = [solver, replace(solver, runs=(lucky, unsolved, unsolved)), replace(solver, runs=(unsolved,))]
    question = arms, [arm.to_solve("episodes") for arm in arms], 0
    with opened(qtbot, mode="learn") as ui:
        ui.context.open_mission.emit(built_in_missions()["landers"])
        ui.click(ui.page.guide.answers.buttons[0])
        monkeypatch.setattr("upright.app.gui.pages.learn.asking.study_question", lambda *_: question)
        ui.page.answers.chosen.emit(0)
        assert [line.rpartition(": ")[2] for line in ui.page.working.words.splitlines()[2:]] == [
            "too few solved",
            "none solved",
        ]

"""The diagnosis in the window: its card, its mark on the plot, and the trial of its fix."""

from dataclasses import replace

import pytest
from driver import opened, train
from helpers import finished

import upright
from upright.agents.studies.fix_trial import FIXED, ORIGINAL, SEEDS
from upright.app.model.training.diagnosis import CHECK_SECONDS, REWORD_SECONDS, ShownDiagnosis

# Q-learning that expects the worst of all that it has not tried, and never explores.
TIMID = {"steps": 8000, "epsilon_start": 0, "epsilon_end": 0, "start_value": -1}


def diagnosed_run(ui, **settings):
    page = train(ui, task="maze", algorithm="q-learning", **settings)
    ui.until(lambda: page.trainer is None)
    ui.frames()
    return page, page.diagnosed


def test_a_healthy_run_gets_no_card_and_a_broken_one_gets_its_fix_in_one_click(qtbot):
    with opened(qtbot, mode="play") as ui:
        page, diagnosed = diagnosed_run(ui, steps=8000)
        assert page.progress.solved and not diagnosed.card.isVisible() and page.plots.returns.shaded is None

        diagnosed_run(ui, **TIMID)
        finding, card = diagnosed.diagnosis.finding, diagnosed.card
        assert card.isVisible() and not page.narrator.list.isVisible()
        assert card.message.text() == finding.message and "epsilon" in card.advice.text()
        (evidence,) = page.plots.readings.plots  # it is shown, although the readings were not asked for
        assert evidence.isVisible() and (evidence.key, evidence.shaded) == (finding.curve, finding.steps)
        while (finding := diagnosed.diagnosis.finding).kind != "reward-never-found":
            ui.click(card.next)
        assert page.plots.returns.shaded == (0, len(page.progress.curves.episodes)) and not evidence.isVisible()

        broken = page.folder
        ui.click(card.adopt)
        ui.until(lambda: page.trainer is None)
        assert page.progress.solved and not card.isVisible() and page.narrator.list.isVisible()
        assert all(getattr(page.progress.settings, name) == value for name, value in finding.settings.items())
        assert str(broken) in page.plots.returns.runs.earlier


def test_the_returns_and_the_evidence_take_turns_where_there_is_no_room_for_both(qtbot):
    with opened(qtbot, mode="play") as ui:
        page, diagnosed = diagnosed_run(ui, **TIMID)
        ui.click(page.run_bar.settings), ui.click(page.run_bar.inside), ui.frames()
        returns, readings = page.plots.returns, page.plots.readings
        assert returns.isVisible() and returns.shaded and not readings.isVisible()
        ui.click(returns.readings), ui.frames()
        assert not returns.isVisible() and readings.width() > 300
        assert diagnosed.diagnosis.finding.curve in [plot.key for plot in readings.plots if plot.shaded]
        ui.click(readings.back), ui.frames()
        assert returns.isVisible() and not readings.isVisible()


def test_a_finding_comes_while_the_run_goes_on_and_its_fix_replaces_that_run(qtbot):
    with opened(qtbot, mode="play") as ui:
        page = train(ui, task="maze", algorithm="q-learning", **TIMID | {"steps": 10**9})
        ui.until(page.diagnosed.card.isVisible)
        broken = page.trainer
        assert page.progress.state == "running"
        ui.click(page.diagnosed.card.adopt)
        ui.until(lambda: page.trainer is not broken and page.progress and page.progress.solved)
        assert broken.saved


@pytest.mark.slow
def test_the_fix_is_tried_beside_the_original_while_the_window_goes_on(qtbot):
    with opened(qtbot, mode="play") as ui:
        page, diagnosed = diagnosed_run(ui, **TIMID)
        card = diagnosed.card
        ui.click(card.try_it), ui.click(card.back)  # cancelled
        assert page.plots.isVisible() and card.try_it.isVisible()

        ui.click(card.try_it), ui.frames(2)
        assert diagnosed.trial_plot.isVisible() and card.title.text() == "Trying the fix…"
        ui.until(card.adopt.isVisible)
        assert card.title.text() == "The fix clearly helped"
        ends = {one.name: one.y[-1] for one in diagnosed.trial_plot.series}
        assert ends[ORIGINAL] == 0 and ends[FIXED] > 0.9 and len(ends) == 2 * SEEDS + 3

        ui.click(card.back), ui.click(card.try_it)
        assert card.title.text() == "The fix clearly helped"  # it is not run again


def test_a_saved_run_is_diagnosed_in_watch_and_its_fix_goes_to_train(qtbot, tmp_path):
    upright.train("maze", "q-learning", out=tmp_path / "run", **TIMID)
    with opened(qtbot, path=tmp_path / "run") as ui:
        ui.frames()
        diagnosed = ui.page.history.diagnosed
        settings = diagnosed.diagnosis.finding.settings
        ui.click(diagnosed.card.adopt)
        assert settings and all(getattr(ui.page.setup.config().settings, key) == settings[key] for key in settings)


def test_a_findings_numbers_hold_still_to_be_read_and_a_dismissed_one_stays_away():
    late = finished("maze", "q-learning", **TIMID).evidence()
    early = replace(late, episodes=late.episodes[:-1])
    shown = ShownDiagnosis()
    assert shown.follow(early, 0, at_rest=False)
    assert not shown.follow(late, 2 * CHECK_SECONDS, at_rest=False)
    assert shown.follow(late, 2 * REWORD_SECONDS, at_rest=False)
    assert shown.follow(early, 2 * REWORD_SECONDS, at_rest=True)
    shown.dismiss()
    assert not shown.follow(late, 100, at_rest=True) and shown.finding is None


def test_values_that_explode_are_drawn_and_marked_whatever_their_size(qtbot):
    with opened(qtbot, mode="play") as ui:
        page = train(ui, task="lander", algorithm="dqn", steps=12_000, learning_rate=0.2, target_network=False)
        ui.click(page.plots.returns.readings)
        ui.until(lambda: page.trainer is None), ui.frames(40)
        assert page.diagnosed.card.title.text() == "The values exploded"
        (marked,) = (plot for plot in page.plots.readings.plots if plot.shaded)
        assert marked.scale.kind != "linear" and float(marked.latest.text().replace("−", "-")) > 1e6
        assert len(marked.latest.text()) <= 8

"""Choosing between clips in the window."""

from driver import opened
from PySide6.QtCore import Qt

from upright.agents.preferences.choices import Choices
from upright.agents.training.config import resolve
from upright.app.model.training.choosing import Choosing
from upright.sim.catalogue import TASKS

SMALL = {"steps": 2000, "comparisons": 6, "round_choices": 2, "clip_seconds": 0.2, "max_steps": 40}


def choose(ui, key):
    """Press a key once a pair is on screen, and return that pair."""
    feedback = ui.page.choosing.feedback
    ui.until(lambda: ui.page.clips.pair is feedback.pair is not None)
    pair = feedback.pair
    ui.key(key)
    return pair


def test_choose_undo_stop_resume_and_teach_another_agent(qtbot):
    with opened(qtbot, mode="teach", task=TASKS["cartpole"]) as ui:
        ui.click(ui.page.ways.buttons["teach by choices"])
        page = ui.page
        page.begin(Choosing.new(resolve("cartpole", "ppo", SMALL)))
        ui.until(lambda: page.clips.left.isVisible())
        pairs = [choose(ui, key) for key in (Qt.Key.Key_Left, Qt.Key.Key_Down, Qt.Key.Key_Left)]
        folder = page.choosing.trainer.path
        assert [one.answer for one in Choices.read(folder, page.task).made] == [0, None, 0]  # stored at once

        ui.key(Qt.Key.Key_Backspace)
        assert choose(ui, Qt.Key.Key_Right) is pairs[-1]
        ui.until(lambda: page.clips.strips[0].rewards is not None and page.map.map.reward)
        ui.click(page.microscope)
        ui.until(lambda: page.update_view.isVisible() and page.update_view.explanation)
        ui.click(page.go)
        ui.until(page.more.isVisible)

        ui.window.set_mode("home")
        ui.context.resume_run.emit(folder)
        ui.until(lambda: ui.page is page and page.standing.text() == "Choice 4 of 6")
        assert page.bar.value() == page.bar.maximum() // 2
        choose(ui, Qt.Key.Key_Right)
        ui.click(page.finish)
        ui.until(page.reuse.isVisible)
        assert page.choosing.trainer.progress.steps >= 2000
        assert [one.answer for one in Choices.read(folder, page.task).standing] == [0, None, 1, 1]

        page.algorithms.set("a2c")
        ui.click(page.reuse)
        ui.until(lambda: page.policy() and page.policy().algorithm == "a2c" and page.choosing.feedback.frozen)
        assert page.choosing.count == 4 and not page.clips.isVisible()


def test_a_grid_is_refused_with_the_reason(qtbot):
    with opened(qtbot, mode="teach", task=TASKS["maze"]) as ui:
        page = ui.window.show_choices()
        assert not page.go.isEnabled() and "can be counted" in page.standing.text()

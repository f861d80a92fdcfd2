"""The window's controls for a policy that plans."""

from driver import opened
from PySide6.QtCore import QPoint

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.training.planner import planner
from upright.app.model.workshop.feasibility import Feasibility
from upright.sim.catalogue import TASKS


def test_the_bar_changes_a_planner_in_flight_and_the_inspector_shows_its_plan(qtbot):
    with opened(qtbot, mode="watch") as ui:
        page = ui.page
        page.show_policy(planner("pendulum"), "planner")
        bar = page.player.planner_bar
        ui.click(page.bar.inside)
        ui.until(lambda: bar.isVisible() and page.inspector.plan.thought is not None)
        assert bar.horizon.words.text() == "1 s" and not page.crowd.isVisible()
        ui.click(bar.samples.slider, pos=QPoint(1, 5))
        ui.until(lambda: len(page.inspector.plan.thought.returns) == 4)
        ui.until(lambda: "this stage only" in bar.note.text())
        ui.click(page.bar.sandbox)
        ui.until(lambda: page.player.sandbox_model.thought is not None and bar.undo.isEnabled())
        ui.click(bar.undo)
        ui.until(lambda: len(page.player.sandbox_model.thought.returns) == 24)


def test_the_workshop_asks_a_planner(qtbot):
    with opened(qtbot, mode="workshop") as ui:
        ui.page.open_task(TASKS["rocket"])
        bench = ui.page.bench
        ui.click(bench.ask)
        ui.until(lambda: "best try" in bench.verdict.text())
        assert isinstance(bench.player.playback, Feasibility) and bench.verdict.isVisible()
        ui.click(bench.flip)
        assert not bench.trying and not bench.verdict.isVisible()


def test_the_coach_can_be_a_planner(qtbot):
    with opened(qtbot, mode="play") as ui:
        page = ui.page
        page.set_task(TASKS["hopper"])
        ui.click(page.coach, pos=QPoint(8, 8))
        assert not isinstance(page.hand_play.coach, PlanningPolicy)
        ui.click(page.coaches.buttons["planner"])
        ui.until(lambda: page.hand_play.hud().coach is not None)
        assert page.hand_play.frame().imagined is not None

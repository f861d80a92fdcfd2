"""The state and the reward over the stage, and the end card."""

import numpy as np
import pytest
from driver import opened, pixels_like
from helpers import scripted_landing
from PySide6.QtCore import QRect

from upright.app.model.stage.clock import Clock
from upright.app.model.stage.frame_builder import hud_of, readout_of
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.pilot import Pilot
from upright.app.model.stage.timeline import Timeline
from upright.app.palette import DARK, VARIABLE_COLOURS
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode


def test_the_parts_and_totals_are_the_episodes_own():
    replay, task = scripted_landing(1), get_task("lander", {"weight_fuel": 2}).judged
    timeline = Timeline(task, 1, replay.actions)
    for step in (0, 1, 60, timeline.length):
        timeline.seek(step)
        shown, episode = readout_of(timeline), Episode(task, 1, replay.actions[:step])
        (_, own, own_total), true = shown.sums
        fuel = {name: (now, total) for name, now, total in shown.reward}["fuel"]
        assert np.array_equal(shown.obs, episode.obs) and true[1:] == pytest.approx(
            (sum(episode.rewards[-1:]), episode.score)
        )
        assert (own - fuel[0] / 2, own_total - fuel[1] / 2) == pytest.approx(true[1:], abs=0.01)
        assert shown.action == (episode.actions[-1] if step else None)
    names, score, yours = hud_of(timeline, Pilot(Keyboard()), Clock(), "").sources
    assert score[0] == f"Score {replay.score:.0f}" and sum(map(int, score[1:])) == pytest.approx(replay.score, abs=3)
    assert dict(zip(names, yours, strict=True))["ending"] == "+100"


@pytest.mark.parametrize("name", ["lander", "jointed-pole"])
def test_a_state_is_drawn_where_the_physics_had_it(name):
    episode = Episode(task := TASKS[name], 3, [1, 1, 0] * (10 if name == "lander" else 2))
    rebuilt, real = task.scene_of(task.params, episode.obs, None), episode.scene()
    assert rebuilt.craft == pytest.approx(real.craft, abs=1e-4)
    arrows = [mark for mark in task.marks(real, episode.obs) if mark.kind == "speed"]
    episode.step(0)
    moved = np.subtract(episode.scene().craft, real.craft) / task.step_seconds * (0.4 if name == "lander" else 0.25)
    assert sum(np.subtract(mark.end, mark.start) for mark in arrows) == pytest.approx(moved, abs=0.2)


def test_the_overlay_is_drawn_and_remembered_and_the_coach_is_beside_the_craft(qtbot):
    with opened(qtbot, mode="play", task=TASKS["cartpole"]) as ui:
        ui.frames()
        stage = ui.page.player.stage
        assert pixels_like(stage, VARIABLE_COLOURS[2]) == 0
        ui.click(ui.page.player.numbers), ui.frames(2)
        assert pixels_like(stage, VARIABLE_COLOURS[2]) > 20
    with opened(qtbot, mode="play", task=TASKS["lander"]) as ui:
        assert ui.context.overlay
        ui.click(ui.page.player.numbers), ui.click(ui.page.coach), ui.frames()
        stage = ui.page.player.stage
        beside = stage.to_widget(ui.playback.frame().scene.craft).toPoint()
        patch = stage.grab(QRect(beside.x(), 50, 180, 60)).toImage()
        assert sum(patch.pixelColor(x, y).name() == DARK.agent for x in range(180) for y in range(60)) > 60

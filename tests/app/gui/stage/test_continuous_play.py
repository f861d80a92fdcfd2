"""Continuous actions by hand, and what the window shows of them."""

import numpy as np
import pytest
from driver import opened, pick_task, pixels_like
from helpers import SMOOTH, played, scripted_pilot, shipped
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from upright.agents.files.library import best_shipped
from upright.agents.files.replay import Replay, load_replay, save_replay
from upright.agents.training.teach import settings_to_continue, teach
from upright.agents.training.train import train
from upright.app.model.inspection import AgentState, profiles, state_map
from upright.app.model.stage.keyboard import Keyboard
from upright.app.palette import ACTION_COLOURS, DARK
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.controls import Axis, Stick
from upright.sim.core.spaces import ActionDimension, Continuous

LEFT = Qt.MouseButton.LeftButton


def test_a_held_key_ramps_and_springs_back():
    keys, task = Keyboard(), TASKS["swing-up"]
    keys.press(1, "right")
    assert [keys.action(task, 0)[0] for _ in range(12)] == pytest.approx([*np.arange(1, 11) / 10, 1, 1])
    keys.press(2, "left")
    assert keys.action(task, 0) == pytest.approx((-0.1,))
    keys.release(1), keys.release(2)
    assert keys.action(task, 0) == (0,)


def test_the_stick_skips_the_parts_of_a_throttle_that_do_nothing():
    keys, task = Keyboard(), TASKS["lander-throttle"]
    assert keys.action(task, 0) == (-1, 0)
    keys.press(1, "up"), keys.press(2, "left")
    assert keys.action(task, 0) == pytest.approx((0.1, -0.55))
    keys.point((3.0, -0.5))
    assert keys.action(task, 0) == (-1, 1)
    assert [task.controls.key_for(one) for one in ((0.3, -0.7), (-0.1, 0.4), (-1, 1))] == ["↑ ←", "", "→"]


def test_a_lever_that_rests_at_its_lowest_rises_smoothly_from_there():
    stick = Stick(Continuous((ActionDimension("heat", "", 0, 10),), idle=(0.0,)), Axis(0), None, (), ramp=5)
    assert [stick.action(x, 0)[0] for x in (-1, -0.01, 0, 0.01, 1)] == pytest.approx([0, 0, 0, 0.1, 10])
    assert [stick.key_for([heat]) for heat in (0, 2)] == ["", "→"]


def test_digits_choose_which_of_many_levers_the_stick_works():
    keys, task = Keyboard(), get_task("BipedalWalker-v3")
    keys.point((1.0, -1.0))
    assert keys.action(task, 0) == (1, -1, 0, 0)
    keys.press(1, "2"), keys.release(1)
    assert keys.action(task, 0) == keys.action(task, 1) == (0, 0, 1, -1)


def test_the_mouse_pushes_by_where_it_is_and_the_flight_is_a_replay(qtbot):
    with opened(qtbot, mode="play", task=TASKS["swing-up"]) as ui:
        stage, playback = ui.page.player.stage, ui.playback
        ui.until(lambda: playback.timeline), ui.focus(), ui.frames()
        for share, act in ((0.6, QTest.mousePress), (0.05, QTest.mousePress), (0.05, QTest.mouseRelease)):
            act(stage, LEFT, pos=QPoint(round(share * stage.width()), stage.height() // 2))
            ui.until(lambda steps=playback.timeline.length: playback.timeline.length > steps + 3)
        episode = playback.timeline.episode
        assert sorted({round(push, 1) for (push,) in episode.actions}) == [-1, 0, 0.2]
        again = load_replay(save_replay(playback.timeline.replay("easy"))).episode()
        assert again.score == episode.score and np.array_equal(again.obs, episode.obs)


@pytest.mark.parametrize("name", SMOOTH)
def test_an_agent_is_inspected_taken_over_and_rewound(qtbot, name):
    best = best_shipped(name).path
    by_sac = best.with_stem(f"{name}-sac")  # the rigs ship only PPO's
    with opened(qtbot, path=by_sac if by_sac.exists() else best) as ui:
        ui.context.toggle_overlay(), ui.click(ui.page.bar.inside), ui.frames()
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.now > 20)
        bars, _, state_map_view, _ = ui.page.inspector.views
        assert pixels_like(bars, DARK.agent) > 5
        assert (pixels_like(bars, DARK.you) > 20) == by_sac.exists()  # the curve of an action's value
        assert all(pixels_like(state_map_view, colour) > 20 for colour in ACTION_COLOURS[:2])
        ui.key(Qt.Key.Key_Space), ui.key(Qt.Key.Key_Backspace), ui.key(Qt.Key.Key_Left, QTest.keyPress)
        ui.until(lambda: sum(ui.playback.timeline.yours) > 3)
        hud = ui.playback.hud()
        assert ui.playback.timeline.ghost
        assert hud.key_labels if name in ("hopper", "walker", "crawler") else hud.stick[0] < 0


def test_the_map_turns_an_angle_and_the_profile_is_q_in_the_tasks_units():
    policy, obs = shipped("pendulum-sac"), np.float32([1, 0, 0])
    agent = AgentState(policy, policy.task, [obs])
    found, angle = state_map(agent, 3, 2, values=False), np.linspace(-np.pi, np.pi, 44)[24]
    assert 2 * found[0, 24] == pytest.approx(policy.act([np.cos(angle), np.sin(angle), 8]), abs=1e-4)
    assert found[21, 24, 0] < 0 < found[22, 19, 0]  # near the top it pushes back against the lean
    assert profiles(agent)[2][0, -1] == pytest.approx(policy.action_values(obs, [2.0]), abs=1e-3)


def test_algorithms_that_cannot_learn_the_task_are_greyed_out_with_the_reason(qtbot):
    with opened(qtbot, mode="play", task=TASKS["cartpole"], algorithm="dqn") as ui:
        setup = ui.window.set_mode("train").setup

        def item(name):
            return setup.algorithms.model().item(setup.algorithms.findData(name))

        assert not item("sac").isEnabled() and "action_deviation" not in setup.settings.fields
        pick_task(ui, setup.tiles, "pendulum")
        assert setup.config().algorithm.name == "ppo" and "action_deviation" in setup.settings.fields
        assert item("sac").isEnabled() and not item("dqn").isEnabled() and "continuous" in item("dqn").toolTip()
        builder = ui.window.set_mode("compare").builder
        builder.algorithms.boxes["dqn"].click(), builder.tasks.boxes["pendulum"].click()
        assert not builder.algorithms.boxes["dqn"].isEnabled() and len(builder.plan().arms()) == 6


def test_a_scripted_pilots_throttles_are_cloned_and_trained_further():
    taught = teach(
        [Replay.of(played("lander-throttle", seed, lambda obs: scripted_pilot(obs, True))) for seed in range(12)]
    )
    assert taught.before < 0 and taught.after > 200
    settings = settings_to_continue(taught.policy, "ppo") | {"steps": 20_000}
    assert train(settings.pop("task"), "ppo", start=taught.policy, **settings).best.score > 200

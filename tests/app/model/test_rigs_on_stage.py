"""Rigs on a stage, without the window: their keys, their swarm and their value estimates."""

import numpy as np
import pytest
from helpers import new_run

from upright.app.model import inspection, opponents, warm_up
from upright.app.model.behaviour import behaviour_of
from upright.app.model.stage.crowd import PLAYING
from upright.app.model.stage.keyboard import Keyboard, PadState
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.timeline import Timeline
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.rigs.tasks import opened_rig, settings_in


@pytest.fixture(autouse=True)
def _prepared():
    warm_up.prepare()


def largest_rig():
    """A chain of 24 parts on a hinge, each with a motor and a thruster."""
    parts = [
        f"[[part]]\nname = 'p{n}'\nfrom = [{n / 10}, 3]\nto = [{(n + 1) / 10}, 3]\nmass = 1\nmotor = 1\nthrust = 1\n"
        + (f"parent = 'p{n - 1}'\n" if n else "joint = 'hinge'\n")
        for n in range(24)
    ]
    return opened_rig("chain", settings_in("".join(parts)))


def action_with(task, *held, keys=None):
    keys = keys or Keyboard()
    for code, key in enumerate(held):
        keys.press(code, key)
    return [keys.action(task, step) for step in range(6)][-1]


def test_every_one_of_48_actions_has_a_key_for_each_way():
    task = largest_rig()
    reached = set()
    for digit in "12345678":
        for letter in task.controls.letters:
            action = np.array(action_with(task, digit, letter))
            (index,) = np.flatnonzero(action)
            reached.add((index, action[index]))
    assert reached == {(index, sign) for index in range(48) for sign in (-1, 1)}


def test_keys_work_together_and_none_is_a_command():
    walker = TASKS["walker"]
    assert action_with(walker, "Q", "S", "L") == (1, -1, 0, 0, 0, -1)
    assert not set(walker.controls.letters) & set("PNF")
    hinted = {key for keys, _ in walker.controls.hints for key in keys.split()}
    assert hinted == set(walker.controls.letters)


def test_a_gamepad_works_six_motors_at_once_and_goes_on_to_the_next_six():
    task = largest_rig()
    keys = Keyboard()
    pushed = PadState((1, -1), 1.0, frozenset({"left bumper"}), right_stick=(-1, 1))
    keys.take_pad(pushed)
    assert action_with(task, keys=keys)[:7] == (1, -1, -1, 1, 1, -1, 0)
    keys.take_pad(pushed._replace(buttons=frozenset({"left bumper", "next set"})))
    assert action_with(task, keys=keys)[5:13] == (0, 1, -1, -1, 1, 1, -1, 0)


@pytest.mark.parametrize("name", ["buggy", "rocket", "triple-swing-up"])
@pytest.mark.parametrize(("key", "sign"), [("left", -1), ("right", 1)])
def test_an_arrow_moves_a_vehicle_its_own_way(name, key, sign):
    task = TASKS[name].configured({"start_noise": 0})
    action = action_with(task, key, "up")
    scene = Episode(task, 0, [action] * 25).scene()
    assert sign * scene.velocity[0] > 0.3 if scene.design.is_free else sign * scene.poses[0].x > 1


def test_each_motor_is_labelled_at_its_joint_and_lights_up():
    keys = Keyboard()
    playback = Playback(TASKS["walker"], keys)
    playback.pilot.you = True
    playback.advance(0)
    keys.press(1, "S")
    playback.advance(0.2)
    labels = playback.hud().key_labels
    assert ["".join(label.caps) for label in labels] == ["QA", "WS", "ED", "UJ", "IK", "OL"]
    assert [label.push for label in labels] == [0, -1, 0, 0, 0, 0]
    assert labels[1].at == playback.frame().scene.ends(2)[0]


def test_a_runners_swarm_sets_off_together_with_each_episode_on_stage():
    task = TASKS["hopper"].configured({"max_steps": 60})  # from some starts it would kneel for a whole episode
    playback = Playback(task, Keyboard(), new_run("hopper", "ppo").policy())
    playback.advance(0.2)
    playback.crowd.kind = "swarm"
    playback.crowd.learning = True
    heats = set()
    for _ in range(400):
        playback.advance(0.02)
        crowd = playback.frame().crowd
        if crowd and 0 < playback.timeline.cursor < 20 and not playback.timeline.over:
            heats.add(playback.timeline.episode.seed)
            assert crowd.ages == pytest.approx(0.02 * playback.timeline.cursor, abs=0.03)
            assert playback.timeline.cursor > 5 or np.count_nonzero(crowd.endings == PLAYING) >= 50
    assert len(heats) >= 2


def test_a_predicted_value_is_compared_with_the_reward_that_was_learnt_from():
    """A hopper that goes limp scores about nothing. Its learning reward adds 0.3 for each step that it stays up."""
    task = TASKS["hopper"].configured({"start_noise": 0, "effort_cost": 0})
    timeline = Timeline(task, 0, [(0, 0, 0)] * 500)
    timeline.seek(timeline.length)
    policy = new_run("hopper", "ppo").policy()
    rewards = np.array(timeline.episode.rewards) / (0.02 * task.params.design.usual_speed)
    rewards[:-1] += 0.3
    _, _, followed, completed = inspection.value_trace(policy, timeline)
    assert completed is None and followed[0] == pytest.approx(rewards @ policy.gamma ** np.arange(len(rewards)))


def test_runs_of_different_lengths_count_as_one_behaviour():
    task = opened_rig("wheel", settings_in("[[part]]\nfrom = [0, 0.5]\nto = [1, 0.5]\nmass = 1\nthrust = 90\n"))
    policy = new_run(task.name, "cem").policy()
    assert "1 time out of" not in behaviour_of(policy).words


def test_a_rig_is_compiled_after_the_other_tasks_can_be_played(monkeypatch):
    from upright.agents.training import warm_up as kernels

    for name in ("_stage_ready", "_slow_tasks_wanted", "_slow_tasks_ready"):
        monkeypatch.setattr(warm_up, name, warm_up.threading.Event())
    order = []

    def compile_rigs():
        order.append("rigs")
        assert warm_up.ready(TASKS["cartpole"])

    def compile_algorithm(*_):
        order.append(warm_up.ready(TASKS["hopper"]))

    monkeypatch.setattr(kernels, "warm_up_slow_tasks", compile_rigs)
    monkeypatch.setattr(kernels, "warm_up", compile_algorithm)
    warm_up.prepare()
    assert order[:3] == [False, "rigs", True]


def test_an_opponent_that_learnt_a_design_with_other_joints_is_refused():
    opponent = opponents.sent_opponent(new_run("hopper", "ppo").policy(), "Hoppy")
    assert opponents.loaded_for(opponent, TASKS["hopper"].configured({"gravity": 5})).task_name == "hopper"
    with pytest.raises(UserError, match="Hoppy learnt another design"):
        opponents.loaded_for(opponent, TASKS["hopper"].configured({"rig": TASKS["walker"].params.rig}))

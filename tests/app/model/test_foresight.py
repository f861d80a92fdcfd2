"""A policy that plans, on a stage: its futures, the user's changes, the coach, and the workshop's question."""

import numpy as np
import pytest

import upright
from upright.agents.training.planner import planner
from upright.app.model.stage import foresight
from upright.app.model.stage.coach import Coach
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.race import Race
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.app.model.stage.timeline import Timeline
from upright.app.model.workshop.feasibility import Feasibility
from upright.app.palette import DARK
from upright.app.render.film.clips import clip_of, takes_of
from upright.app.render.painter import Painter
from upright.sim.catalogue import TASKS


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(foresight, "MOST_THINKING_SECONDS", 1e9)
    for module in ("playback", "race"):
        monkeypatch.setattr(f"upright.app.model.stage.{module}.ready", lambda *_: True)


def flying(policy, seconds):
    playback = Playback(policy.task, Keyboard(), policy)
    playback.new_start(3)
    for _ in range(round(seconds * 10)):
        playback.advance(0.1)
        playback.frame()
    return playback


def test_watching_changes_nothing_and_the_bold_line_comes_true():
    policy = planner("swing-up", max_steps=60)
    playback = flying(policy, 1)
    timeline = playback.timeline
    assert timeline.episode.score == pytest.approx(upright.evaluate(policy, 1, seed=3).mean)
    playback.scrub(20)
    imagined = playback.frame().imagined
    tips = [timeline.scenes[step].rods[0][1] for step in (20, 25)]
    assert imagined.chosen[:2] == pytest.approx(np.array(tips), abs=1e-5)
    assert imagined.paths.shape == (20, 26, 2) and len(imagined.ghosts) == 4
    assert (np.diff(timeline.thought.returns) >= 0).all()


@pytest.mark.parametrize("name", ["cartpole", "pendulum", "lander", "hopper", "acrobot"])
def test_futures_are_painted_on_the_stage_and_in_a_film(name):
    policy = planner(name, max_steps=12, samples=8, iterations=1)
    timeline = Timeline(policy.task.judged, 0).finish_with(policy)
    frame = list(takes_of(clip_of(timeline, "")))[2].frame
    with_them, without = (
        Painter(DARK).paint_frame(one, (320, 200), 0).rgb() for one in (frame, frame._replace(imagined=None))
    )
    assert (with_them != without).any(axis=2).sum() > 30


def test_its_settings_change_in_flight_and_the_policy_keeps_its_own():
    policy = planner("pendulum")
    playback = flying(policy, 0.5)
    for name, value in (("horizon", 7), ("samples", 5), ("method", "cem")):
        playback.pilot.planner_changes.set(name, value)
    playback.advance(0.2)
    assert playback.timeline.length > 10 and playback.frame().imagined.paths.shape == (5, 8, 2)
    assert playback.timeline.thought.policy.settings["method"] == "cem" and policy.settings["horizon"] == 20


def test_it_thinks_again_after_a_shove():
    sandbox = SandboxModel(planner("pendulum"), seed=1)
    sandbox.advance(4)
    calm = sandbox.thought.returns[-1]
    assert sandbox.world.steady and calm > -2
    sandbox.world.shove(3, 0)
    sandbox.advance(0.15)
    assert sandbox.thought.returns[-1] < calm - 10 and sandbox.frame().imagined is not None
    sandbox.advance(6)
    assert sandbox.world.steady


def test_one_policy_races_itself_to_a_draw():
    policy = planner("pendulum", max_steps=20)
    race = Race([("one", policy), ("other", policy)])
    for _ in range(12):
        race.advance(0.1)
    one, other = (lane.timeline.episode.actions for lane in race.lanes)
    assert len(one) == 20 and one == other


def test_a_scripted_player_who_follows_the_planners_coaching_swings_up():
    task = TASKS["pendulum"]
    timeline = Timeline(task, 2)
    coach = Coach(timeline, task.coaching, planner("pendulum"), task.speed_at("easy"))
    keys, stick = ["", ""], (0.0, 0.0)  # it reacts two steps late, which is 0.29 s
    while not timeline.episode.done:
        stick = task.controls.moved_by_keys(stick, [keys.pop(0)])
        action = task.controls.action(*stick)
        coach.update(action, stick)
        keys.append(coach.key)
        timeline.step(action, yours=True)
    assert timeline.episode.score > -500


@pytest.mark.parametrize(("gravity", "answer"), [(9.81, "Yes"), (90, "Not so far")])
def test_the_workshop_is_told_whether_a_design_can_do_it(gravity, answer):
    check = Feasibility(TASKS["rocket"].configured({"gravity": gravity}), Keyboard())
    check.new_start(0)
    assert "trying" in check.verdict
    check.advance(0.02)
    assert check.verdict.startswith(answer) and check.timeline.now <= 1


def taken_over(policy):
    """A stage on which the player has gone back to step 4 of a planner's unfinished episode, and flies on."""
    playback = flying(policy, 0.5)
    playback.scrub(4)
    playback.toggle_pilot()
    playback.hold(False)
    return playback


def test_a_planners_ghost_is_played_only_as_far_as_it_is_seen():
    policy = planner("pendulum", max_steps=40)
    playback = taken_over(policy)
    ghost = playback.timeline.ghost
    assert ghost.length == 10
    while not playback.timeline.over:
        playback.advance(0.1)
        assert 0 <= ghost.length - playback.timeline.cursor <= 6
    assert ghost.episode.score == pytest.approx(upright.evaluate(policy, 1, seed=3).mean)


def test_a_ghost_that_thinks_too_slowly_leaves_the_player_alone(monkeypatch):
    playback = taken_over(planner("pendulum"))
    monkeypatch.setattr("upright.app.model.stage.timeline.thinking_time", lambda _: lambda: False)
    while playback.timeline.length <= 12:
        playback.advance(0.1)
    assert playback.timeline.ghost is None


def test_the_stages_average_is_of_one_choice_of_settings():
    policy = planner("pendulum", max_steps=10)
    playback = flying(policy, 0.6)
    assert len(playback.scorebook.agent_scores) == 1
    playback.new_start(4)
    playback.advance(0.2)
    playback.pilot.planner_changes.set("horizon", 2)
    playback.advance(0.5)
    assert playback.timeline.over and not playback.scorebook.agent_scores
    playback.new_start(5)
    playback.advance(0.6)
    expected = upright.evaluate(policy.with_settings(horizon=2), 1, seed=5).returns
    assert list(playback.scorebook.agent_scores) == pytest.approx(expected)

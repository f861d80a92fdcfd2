"""What the window does, without the window: keys, clocks, take-overs, rewinds and races."""

import itertools
from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from helpers import new_run, played, shipped

from upright.agents.files import library
from upright.agents.files.replay import Replay, save_replay
from upright.agents.networks.functions import Layers
from upright.agents.policies.policy import Policy
from upright.app.model import inspection
from upright.app.model.stage.coach import agents_choice
from upright.app.model.stage.hand_play import HandPlay
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.race import Race
from upright.app.model.stage.rerun import Rerun
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.app.model.stage.timeline import Timeline
from upright.app.model.training.curves import moment_caption
from upright.app.model.warm_up import prepare
from upright.sim.carts.rig import COAST
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError

FRAME = 1 / 60
CART, LANDER = TASKS["cartpole"], TASKS["lander"]


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    prepare()


def seated(playback, seed=0):
    playback.replays = []
    playback.scorebook.on_replay = playback.replays.append
    playback.new_start(seed)
    return playback


def tap(playback, meaning="down"):
    playback.pilot.keys.press(0, meaning)
    playback.pilot.keys.release(0)


def count_down(hand_play):
    while hand_play.clock.stopped:
        hand_play.advance(FRAME)


def play_out(playback):
    while not playback.timeline.over:
        playback.advance(0.1)
    return playback.timeline


def test_keys():
    keys = Keyboard()
    assert keys.action(CART, 0) == COAST
    keys.press(1, "left"), keys.press(2, "right"), keys.press(1, "left")  # the last is key repeat
    assert keys.action(CART, 0) == 1
    keys.release(2)
    assert keys.action(CART, 0) == 0
    keys.press(3, "up")
    assert {keys.action(LANDER, step) for step in range(2)} == {1, 2}
    keys.release_all(), keys.press(2, "right"), keys.release(2)
    assert [keys.action(CART, 0), keys.action(CART, 1)] == [1, COAST]


def test_an_episode_waits_for_the_first_key_and_again_when_focus_is_lost():
    hand_play = seated(HandPlay(CART, Keyboard()))
    hand_play.advance(5)
    assert hand_play.timeline.length == 0 and "Press Space" in hand_play.hud().banner
    hand_play.pilot.keys.press(1, "left"), count_down(hand_play), hand_play.advance(0.2), hand_play.let_go()
    before = hand_play.timeline.cursor
    hand_play.advance(5)
    assert hand_play.timeline.cursor == before > 0 and hand_play.pilot.keys.action(CART, 0) == COAST


def test_a_level_slows_the_clock_smoothly_and_leaves_the_physics_alone():
    flights = {}
    for level in CART.clocks:
        hand_play = seated(HandPlay(CART, Keyboard()))
        hand_play.clock.level, places, frames = level, set(), 0
        hand_play.pilot.keys.press(1, "right"), count_down(hand_play)
        while not hand_play.timeline.over:
            hand_play.advance(FRAME)
            places.add(hand_play.frame().scene.x)
            frames += 1
        assert (
            len(places) == frames == pytest.approx(hand_play.timeline.length * 0.02 / CART.clocks[level] / FRAME, abs=1)
        )
        flights[level] = hand_play.timeline.episode.obs.tolist()
    assert flights["easy"] == flights["normal"] == flights["real"]


def delayed_player(name, level, seed):
    """How long a scripted player lasts who sees the screen 250 ms late, judging speeds by eye. Stops at 20 s."""
    hand_play, controller = seated(HandPlay(TASKS[name], Keyboard()), seed), shipped(f"{name}-lqr")
    hand_play.clock.level, seen = level, deque(maxlen=round(0.25 / FRAME) + 2)
    hand_play.hold(False), count_down(hand_play)
    for frame in range(round(20 / FRAME)):
        scene = hand_play.frame().scene
        seen.append(np.array([scene.x, *scene.angles]))
        hand_play.pilot.keys.release_all()
        if len(seen) == seen.maxlen:
            speeds = (seen[1] - seen[0]) / (FRAME * hand_play.task.clocks[level])
            urge = controller.outputs(np.column_stack([seen[1], speeds]).ravel())[1]
            if abs(urge) > 5:
                hand_play.pilot.keys.press(1, "right" if urge > 0 else "left")
        hand_play.advance(FRAME)
        if hand_play.timeline.over:
            return frame * FRAME
    return 20


@pytest.mark.parametrize(("name", "of_five"), [("cartpole", 5), ("two-poles", 4), ("jointed-pole", 5)])
def test_a_player_250_ms_late_lasts_20_s_on_easy_but_not_in_real_time(name, of_five):
    assert [delayed_player(name, "easy", seed) for seed in range(5)].count(20) >= of_five
    assert max(delayed_player(name, "real", seed) for seed in range(5)) < 5


def test_an_attempt_is_saved_once_with_its_reason_and_then_pymunk_topples_the_pole():
    hand_play = seated(HandPlay(CART, Keyboard()))
    hand_play.pilot.keys.press(1, "left")
    timeline = play_out(hand_play)
    for _ in range(90):
        hand_play.advance(FRAME)
    assert hand_play.hud().banner == "The pole leaned too far" and abs(hand_play.frame().scene.angles[0]) > 1
    hand_play.new_start()
    (replay,) = hand_play.replays
    assert replay.ranks and replay.episode().score == timeline.episode.score == replay.score


def test_a_take_over_during_an_episodes_last_step_goes_back_so_that_the_player_has_a_move():
    playback = seated(Playback(LANDER, Keyboard(), shipped("lander-ppo")))
    while not playback.timeline.episode.done:
        playback.advance(LANDER.step_seconds / 3)
    assert not playback.timeline.over
    playback.toggle_pilot(), playback.pilot.keys.press(1, "up"), playback.advance(0.25)
    assert playback.timeline.touched


def test_a_take_over_is_in_the_same_episode_and_stays_out_of_the_agents_scores():
    playback = seated(Playback(LANDER, Keyboard(), shipped("lander-ppo")))
    playback.advance(0.5)
    timeline, steps = playback.timeline, playback.timeline.length
    playback.toggle_pilot(), playback.advance(1)
    assert playback.timeline is timeline and timeline.length == steps and playback.hud().badge == "YOU"
    playback.pilot.keys.press(1, "up"), playback.advance(0.25), playback.toggle_pilot()
    assert play_out(playback) is timeline and not playback.scorebook.agent_scores
    (replay,) = playback.replays
    assert replay.yours == [(steps, steps + 5)] and not replay.ranks
    playback.new_start(1)
    assert [play_out(playback).episode.score] == list(playback.scorebook.agent_scores)


def test_rewinding_a_crash_keeps_the_original_as_a_ghost_and_does_not_rank():
    hand_play = seated(HandPlay(LANDER, Keyboard()))
    tap(hand_play)
    crash = play_out(hand_play)
    hand_play.scrub(crash.length - 2)
    tap(hand_play), hand_play.advance(FRAME)
    assert hand_play.timeline is not crash and hand_play.frame().ghosts[0].role == "you"
    assert np.array_equal(play_out(hand_play).observations, crash.observations)
    assert [replay.ranks for replay in hand_play.replays] == [True, False] and hand_play.replays[1].rewound


def test_only_fair_attempts_are_personal_bests():
    for level, coached, task in (
        ("easy", False, CART),
        ("real", True, CART),
        ("normal", False, get_task("cartpole", {"gravity": 1})),
    ):
        hand_play = seated(HandPlay(task, Keyboard()))
        hand_play.scorebook.on_replay, hand_play.clock.level = save_replay, level
        hand_play.coach = shipped("cartpole-ppo") if coached else None
        assert (hand_play.hud().coach is not None) == coached
        hand_play.pilot.keys.press(1, "left"), play_out(hand_play)
    assert (
        list(library.Scanner().scan().personal_bests) == [("cartpole", "easy")] and len(library.entries("replay")) == 3
    )


def test_a_race_is_five_equal_starts_and_a_card():
    hand_play = seated(HandPlay(CART, Keyboard()))
    hand_play.rival = shipped("cartpole-lqr")
    hand_play.start_race()
    for start in range(5):
        assert np.array_equal(hand_play.timeline.observations[0], hand_play.timeline.ghost.observations[0])
        tap(hand_play), play_out(hand_play)
        if start < 4:
            hand_play.toggle_pilot()
    hud = hand_play.hud()
    assert hud.banner == "Agent wins" and len(hud.card) == 7
    assert hud.card[-1] == ("Total", f"{sum(replay.score for replay in hand_play.replays):.0f}", "2500")


def test_policies_race_from_one_start_on_one_task():
    race = Race([(name, shipped(f"lander-{name}")) for name in ("ppo", "dqn", "cem")])
    assert len({lane.timeline.episode.seed for lane in race.lanes}) == 1
    with pytest.raises(UserError, match="same task"):
        Race([("a", shipped("lander-ppo")), ("b", shipped("cartpole-ppo"))])


def test_the_value_is_set_against_the_return_that_followed():
    policy = shipped("lander-ppo")
    timeline = Timeline(LANDER, 0).finish_with(policy)
    timeline.seek(timeline.length)
    _, expected, followed, completed = inspection.value_trace(policy, timeline)
    assert completed is None and expected[0] == pytest.approx(policy.values(timeline.observations[0]), abs=1e-3)
    assert followed[0] == pytest.approx(sum(r * policy.gamma**t for t, r in enumerate(timeline.episode.rewards)))


def test_what_followed_so_far_has_none_of_the_agents_own_estimate():
    policy = shipped("lander-ppo")
    timeline = Timeline(LANDER, 0).finish_with(policy)
    timeline.seek(40)
    trace = inspection.value_trace(policy, timeline)
    received = sum(r * policy.gamma**t for t, r in enumerate(timeline.episode.rewards[:40]))
    assert trace.received[0] == pytest.approx(received) and trace.received[-1] == 0
    assert trace.completed[0] == pytest.approx(received + policy.gamma**40 * trace.predicted[-1])


def test_the_map_shows_what_the_agent_would_do():
    agent = inspection.AgentState(shipped("cartpole-lqr"), CART, [np.zeros(4, np.float32)])
    chosen = inspection.state_map(agent, 2, 3, values=False).argmax(-1)
    assert (chosen[0, -1], chosen[-1, 0]) == (1, 0)  # leaning and falling to the right is at the top right
    assert inspection.state_map(agent, 2, 3, values=True) is None


def test_a_race_is_the_same_in_either_order():
    usual = shipped("cartpole-ppo")
    brief = replace(usual, task_settings={"max_steps": 100, "gravity": 5})
    for policies in ((brief, usual), (usual, brief)):
        race = Race([("a", policy) for policy in policies])
        assert race.task == usual.task and "max steps 500" in race.hud().footnote
    assert Race([("a", brief), ("b", brief)]).task.max_steps == 100


@pytest.mark.parametrize(
    ("values", "zero", "ends", "figures"),
    [
        ([50.41, 50.44], 0, [0.9994, 1], ["50.41", "50.44"]),
        ([25, 100], 0, [0.25, 1], ["25.0", "100.0"]),
        ([-30, 10], 0.75, [0, 1], ["-30.0", "10.0"]),
    ],
)
def test_value_bars_are_in_proportion(values, zero, ends, figures):
    actor = Layers([(np.zeros((4, 2)), np.array(values))], "tanh")
    policy = replace(shipped("cartpole-dqn"), actor=actor, reward_scale=1.0)
    bars = inspection.bars(inspection.AgentState(policy, policy.task, [np.zeros(4)]))
    assert (bars.zero, bars.figures) == (zero, figures) and bars.ends == pytest.approx(ends, abs=1e-4)


def test_another_environments_goal_is_no_crash():
    car = played("MountainCar-v0", 0, lambda obs: 2 * int(obs[1] >= 0))
    playback = Playback(car.task, Keyboard())
    playback.show(Timeline(car.task, 0, car.actions))
    while not playback.timeline.over:
        playback.advance(0.5)
    assert (playback.hud().mood, list(playback.sounds), playback.hud().hints) == (
        "good",
        ["success"],
        (("Space", "take over"),),
    )
    assert played("MountainCar-v0", 0, lambda _: 1).ending() == (None, "Time is up")
    assert played("CartPole-v0", 0, lambda _: 1).ending()[0] is False


def test_a_key_tapped_after_one_attempt_does_not_start_the_next_task():
    keys = Keyboard()
    keys.press(1, "left"), keys.release(1)
    play = HandPlay(LANDER, keys)
    for _ in range(30):
        play.advance(FRAME)
    assert play.timeline.length == 0
    keys.press(1, "left"), count_down(play), play.advance(1.0)
    assert play.timeline.length > 0


def prepared(playback):
    """Let frames pass until an episode is on the stage, and return how many that took."""
    frames = 0
    while playback.timeline is None:
        assert "Preparing a long episode" in playback.hud().banner
        playback.advance(FRAME)
        frames += 1
    return frames


def test_a_long_replay_is_opened_and_taken_over_a_little_in_each_frame(monkeypatch):
    monkeypatch.setattr("upright.app.model.stage.rerun.monotonic", itertools.count(step=1e-4).__next__)
    episode = played(get_task("pendulum", {"max_steps": 3000}), 3, lambda obs: [1.0 if obs[2] > 0 else -0.5])
    playback = Playback(episode.task, Keyboard())
    playback.show_replay(Rerun.of_replay(Replay.of(episode)))
    assert prepared(playback) > 10 and playback.timeline.scores[-1] == episode.score
    playback.scrub(2500), playback.toggle_pilot()
    assert prepared(playback) > 10 and playback.clock.waiting
    assert playback.timeline.now == 2500 and playback.timeline.episode.rewards == episode.rewards[:2500]


def test_a_long_replay_that_outlasts_its_episode_is_refused():
    task = get_task("maze", {"layout": "S G", "max_steps": 5000})
    left, right = (task.action_space.names.index(way) for way in ("left", "right"))
    replay = Replay.of(Episode(task, 0, [left] * 1500 + [right]))
    rerun = Rerun.of_replay(replay.model_copy(update={"actions": [*replay.actions, left]}))
    with pytest.raises(UserError, match="has 1502 actions, but its episode ends after 1501"):
        rerun.advance()


class Seats(gymnasium.Env):
    """Fill four seats. A taken seat is masked."""

    observation_space = gymnasium.spaces.Box(0, 1, (4,))
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.taken = np.zeros(4, np.float32)
        return self.taken.copy(), {"action_mask": self.taken == 0}

    def step(self, action):
        self.taken[action] = 1
        return self.taken.copy(), 1.0, bool(self.taken.all()), False, {"action_mask": self.taken == 0}


def prefers_the_last_seat(kind="q"):
    policy = new_run(Seats, "dqn").last()
    actor = Layers([(np.zeros((4, 4)), np.array([-4.0, -3, -2, -1]))], "relu")
    return replace(policy, kind=kind, actor=actor)


def test_every_pilot_takes_the_best_legal_action():
    policy = prefers_the_last_seat()
    assert play_out(seated(Playback(policy.task, Keyboard(), policy))).episode.actions == [3, 2, 1, 0]
    assert Timeline(policy.task, 0).finish_with(policy).episode.actions == [3, 2, 1, 0]  # as ghosts and films are made
    coached = Timeline(policy.task, 0, [3, 2])
    coached.seek(2)
    assert agents_choice(policy, coached)[1] == policy.task.action_space.name(1)


@pytest.mark.parametrize(("kind", "figures"), [("q", ["–", "–"]), ("logits", ["0%", "0%"])])
def test_the_inspector_never_favours_a_masked_action(kind, figures):
    policy = prefers_the_last_seat(kind)
    timeline = Timeline(policy.task, 0, [3, 2])
    timeline.seek(2)
    bars = inspection.bars(inspection.AgentState.flying(policy, timeline))
    assert bars.best == 1
    assert bars.figures[2:] == figures


def test_a_policy_is_reset_once_for_each_episode(monkeypatch):
    resets = []
    monkeypatch.setattr(Policy, "reset", lambda policy: resets.append(policy))
    policy = shipped("cartpole-ppo")
    playback = seated(Playback(policy.task, Keyboard(), policy))
    playback.advance(0.2)
    assert len(resets) == 1
    playback.new_start(1)
    playback.advance(0.2)
    assert len(resets) == 2
    SandboxModel(policy).restart()
    assert len(resets) == 4


def test_an_outside_environments_map_has_the_policys_ranges_and_plays_nothing(monkeypatch):
    policy = prefers_the_last_seat()
    monkeypatch.setattr(type(policy.task), "measured_space", None)
    shift = np.full(4, 50, np.float32)
    scaled = replace(policy, shift=shift, scale=np.full(4, 0.25, np.float32), settings={"input_gain": 2})
    assert inspection.axis_range(inspection.AgentState(scaled, policy.task, []), 0) == (42, 58)
    imported = replace(policy, shift=0 * shift, scale=np.ones(4, np.float32), settings={})
    assert inspection.axis_range(inspection.AgentState(imported, policy.task, []), 0) == (0, 1)


def test_one_episode_is_captioned_in_the_singular():
    assert "after 1 episode," in moment_caption(SimpleNamespace(episode=1, step=9, policy=shipped("cartpole-ppo")))

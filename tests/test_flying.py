"""What the window does, without the window: keys, clocks, take-overs, rewinds and races."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from helpers import played, shipped

from upright.agents.files import library
from upright.agents.files.replay import save_replay
from upright.agents.networks.functions import Layers
from upright.app.model import insight
from upright.app.model.cockpit import LEVELS, Cockpit
from upright.app.model.flight import Flight
from upright.app.model.keys import Keys
from upright.app.model.play import Game
from upright.app.model.race import Race
from upright.app.model.readiness import prepare
from upright.sim.cart_rig import COAST
from upright.sim.catalogue import TASKS, get_task
from upright.sim.errors import UserError

FRAME = 1 / 60
CART, LANDER = TASKS["cartpole"], TASKS["lander"]


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    prepare()


def seated(cockpit, seed=0):
    cockpit.replays = []
    cockpit.on_replay = cockpit.replays.append
    cockpit.new_start(seed)
    return cockpit


def tap(cockpit, meaning="down"):
    cockpit.keys.press(0, meaning)
    cockpit.keys.release(0)


def play_out(cockpit):
    while not cockpit.flight.over:
        cockpit.advance(0.1)
    return cockpit.flight


def test_keys():
    keys = Keys()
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
    game = seated(Game(CART, Keys()))
    game.advance(5)
    assert game.flight.length == 0 and "Press a key" in game.hud().banner
    game.keys.press(1, "left"), game.advance(0.2), game.let_go()
    before = game.flight.cursor
    game.advance(5)
    assert game.flight.cursor == before > 0 and game.keys.action(CART, 0) == COAST


def test_a_level_slows_the_clock_smoothly_and_leaves_the_physics_alone():
    flights = {}
    for level in LEVELS:
        game = seated(Game(CART, Keys()))
        game.level, places, frames = level, set(), 0
        game.keys.press(1, "right")
        while not game.flight.over:
            game.advance(FRAME)
            places.add(game.picture().scene.x)
            frames += 1
        assert len(places) == frames == pytest.approx(game.flight.length * 0.02 / CART.clocks[level] / FRAME, abs=1)
        flights[level] = game.flight.episode.obs.tolist()
    assert flights["easy"] == flights["normal"] == flights["real"]


def delayed_player(name, level, seed):
    """How long a scripted player lasts who sees the screen 250 ms late, judging speeds by eye. Stops at 20 s."""
    game, controller = seated(Game(TASKS[name], Keys()), seed), shipped(f"{name}-lqr")
    game.level, seen = level, deque(maxlen=round(0.25 / FRAME) + 2)
    game.hold(False)
    for frame in range(round(20 / FRAME)):
        scene = game.picture().scene
        seen.append(np.array([scene.x, *scene.angles]))
        game.keys.release_all()
        if len(seen) == seen.maxlen:
            speeds = (seen[1] - seen[0]) / (FRAME * game.task.clocks[level])
            urge = controller.scores(np.column_stack([seen[1], speeds]).ravel())[1]
            if abs(urge) > 5:
                game.keys.press(1, "right" if urge > 0 else "left")
        game.advance(FRAME)
        if game.flight.over:
            return frame * FRAME
    return 20


@pytest.mark.parametrize(("name", "of_five"), [("cartpole", 5), ("two-poles", 4), ("jointed-pole", 5)])
def test_a_player_250_ms_late_lasts_20_s_on_easy_but_not_in_real_time(name, of_five):
    assert [delayed_player(name, "easy", seed) for seed in range(5)].count(20) >= of_five
    assert max(delayed_player(name, "real", seed) for seed in range(5)) < 5


def test_an_attempt_is_saved_once_with_its_reason_and_then_pymunk_topples_the_pole():
    game = seated(Game(CART, Keys()))
    game.keys.press(1, "left")
    flight = play_out(game)
    for _ in range(90):
        game.advance(FRAME)
    assert game.hud().banner == "The pole leaned too far" and abs(game.picture().scene.angles[0]) > 1
    game.new_start()
    (replay,) = game.replays
    assert replay.ranks and replay.episode().score == flight.episode.score == replay.score


def test_a_take_over_is_in_the_same_episode_and_stays_out_of_the_agents_scores():
    cockpit = seated(Cockpit(LANDER, Keys(), shipped("lander-ppo")))
    cockpit.advance(0.5)
    flight, steps = cockpit.flight, cockpit.flight.length
    cockpit.toggle_pilot(), cockpit.advance(1)
    assert cockpit.flight is flight and flight.length == steps and cockpit.hud().badge == "YOU"
    cockpit.keys.press(1, "up"), cockpit.advance(0.25), cockpit.toggle_pilot()
    assert play_out(cockpit) is flight and not cockpit.agent_scores
    (replay,) = cockpit.replays
    assert replay.yours == [(steps, steps + 5)] and not replay.ranks
    cockpit.new_start(1)
    assert [play_out(cockpit).episode.score] == list(cockpit.agent_scores)


def test_rewinding_a_crash_keeps_the_original_as_a_ghost_and_does_not_rank():
    game = seated(Game(LANDER, Keys()))
    tap(game)
    crash = play_out(game)
    game.scrub(crash.length - 2)
    tap(game), game.advance(FRAME)
    assert game.flight is not crash and game.picture().extras[0].role == "you"
    assert np.array_equal(play_out(game).observations, crash.observations)
    assert [replay.ranks for replay in game.replays] == [True, False] and game.replays[1].rewound


def test_only_fair_attempts_are_personal_bests():
    for level, coached, task in (
        ("easy", False, CART),
        ("real", True, CART),
        ("normal", False, get_task("cartpole", {"gravity": 1})),
    ):
        game = seated(Game(task, Keys()))
        game.on_replay, game.level, game.coaching, game.rival = save_replay, level, coached, shipped("cartpole-ppo")
        assert (game.hud().coach is not None) == coached
        game.keys.press(1, "left"), play_out(game)
    assert (
        list(library.Scanner().scan().personal_bests) == [("cartpole", "easy")] and len(library.entries("replay")) == 3
    )


def test_a_race_is_five_equal_starts_and_a_card():
    game = seated(Game(CART, Keys()))
    game.rival = shipped("cartpole-lqr")
    game.start_race()
    for start in range(5):
        assert np.array_equal(game.flight.observations[0], game.flight.ghost.observations[0])
        tap(game), play_out(game)
        if start < 4:
            game.toggle_pilot()
    hud = game.hud()
    assert hud.banner == "The agent wins" and len(hud.card) == 7
    assert hud.card[-1] == ("Total", f"{sum(replay.score for replay in game.replays):.0f}", "2500")


def test_policies_race_from_one_start_on_one_task():
    race = Race([(name, shipped(f"lander-{name}")) for name in ("ppo", "dqn", "cem")])
    assert len({lane.flight.episode.seed for lane in race.lanes}) == 1
    with pytest.raises(UserError, match="same task"):
        Race([("a", shipped("lander-ppo")), ("b", shipped("cartpole-ppo"))])


def test_cems_population_flies_with_its_elite_picked_out():
    policy = shipped("cartpole-cem")
    roles = [extra.role for extra in seated(Cockpit(CART, Keys(), policy)).picture().extras]
    assert len(roles) == policy.settings["population"] and roles.count("elite") == policy.population.elite


def test_the_value_is_set_against_the_return_that_followed():
    policy = shipped("lander-ppo")
    flight = Flight(LANDER, 0).finish_with(policy)
    flight.seek(flight.length)
    _, expected, followed, final = insight.value_trace(policy, flight)
    assert final and expected[0] == pytest.approx(policy.values(flight.observations[0]), abs=1e-3)
    assert followed[0] == pytest.approx(sum(r * policy.gamma**t for t, r in enumerate(flight.episode.rewards)))


def test_the_map_shows_what_the_agent_would_do():
    subject = insight.Subject(shipped("cartpole-lqr"), CART, [np.zeros(4, np.float32)])
    chosen = insight.state_map(subject, 2, 3, values=False).argmax(-1)
    assert (chosen[0, -1], chosen[-1, 0]) == (1, 0)  # leaning and falling to the right is at the top right
    assert insight.state_map(subject, 2, 3, values=True) is None


def test_a_race_is_the_same_in_either_order():
    usual = shipped("cartpole-ppo")
    brief = replace(usual, task_settings={"max_steps": 100, "gravity": 5})
    for policies in ((brief, usual), (usual, brief)):
        race = Race([("a", policy) for policy in policies])
        assert [lane.task for lane in race.lanes] == [usual.task] * 2 and "max steps 500" in race.lanes[0].caption
    assert Race([("a", brief), ("b", brief)]).lanes[1].task.max_steps == 100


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
    bars = insight.bars(insight.Subject(policy, policy.task, [np.zeros(4)]))
    assert (bars.zero, bars.figures) == (zero, figures) and bars.ends == pytest.approx(ends, abs=1e-4)


def test_another_environments_goal_is_no_crash():
    car = played("MountainCar-v0", 0, lambda obs: 2 * int(obs[1] >= 0))
    cockpit = Cockpit(car.task, Keys())
    cockpit.show(Flight(car.task, 0, car.actions))
    while not cockpit.flight.over:
        cockpit.advance(0.5)
    assert (cockpit.hud().mood, list(cockpit.sounds), cockpit.hud().hints) == (
        "good",
        ["success"],
        (("Space", "take over"),),
    )
    assert played("MountainCar-v0", 0, lambda _: 1).ending() == (None, "Time is up")
    assert played("CartPole-v0", 0, lambda _: 1).ending()[0] is False

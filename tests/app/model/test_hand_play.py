"""Playing by hand, without the window: levels, the countdown, the mouse, tips, sounds and a race's standings."""

import json
import runpy

import numpy as np
import pytest
from helpers import FORMAT_1, ROOT, played, shipped

from upright.agents.files import library
from upright.agents.files.replay import Replay, load_replay, save_replay
from upright.app.model.stage.hand_play import HandPlay
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.app.model.warm_up import prepare
from upright.app.render.waves import LOOPS, WAVES
from upright.sim.carts.rig import COAST
from upright.sim.catalogue import TASKS
from upright.sim.core.coaching import Attempt
from upright.sim.core.episode import Episode

FRAME = 1 / 60
CART = TASKS["cartpole"]
GENTLE = CART.at_level("gentle")


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    prepare()


def seated(task, level="real", seed=0):
    play = HandPlay(task, Keyboard())
    play.clock.level = level
    play.new_start(seed)
    return play


def heard_until_over(source, each_frame=lambda: None):
    """The names of all the sounds of an episode."""
    heard = set()
    while not source.timeline.over:
        each_frame()
        source.advance(0.04)
        heard |= {*source.sounds, *source.steady_sounds}
    return heard


# Levels.


def test_the_levels_that_stored_replays_name_keep_their_speeds():
    released = {
        "cartpole": (0.15, 0.4),
        "two-poles": (0.04, 0.12),
        "jointed-pole": (0.05, 0.15),
        "pendulum": (0.35, 0.6),
        "swing-up": (0.3, 0.55),
        "double-swing-up": (0.15, 0.4),
        "lander": (0.4, 0.65),
    }
    for name, speeds in released.items():
        assert [TASKS[name].speed_at(level) for level in ("easy", "normal", "real")] == [*speeds, 1]
    replay = load_replay(FORMAT_1 / "replay.json")
    unaided = replay.model_copy(update={"yours": None, "assisted": False})
    assert replay.level == "easy" and unaided.ranks


def test_a_task_without_a_level_takes_the_nearest_easier_one():
    assert [TASKS["pendulum"].level(level) for level in ("gentle", "medium", "hard")] == ["easy", "easy", "normal"]
    assert CART.level("gentle") == "easy" and TASKS["cliff"].level("easy") == "real"


def test_the_gentle_level_has_scores_of_its_own():
    for task, level in ((GENTLE, "gentle"), (CART, "gentle"), (GENTLE, "real"), (CART, "easy")):
        save_replay(Replay.of(played(task, 0, lambda _: COAST), level=level))
    bests = library.Scanner().scan().personal_bests
    assert set(bests) == {("cartpole", "gentle"), ("cartpole", "easy")}
    assert bests["cartpole", "gentle"] == played(GENTLE, 0, lambda _: COAST).score > 2 * bests["cartpole", "easy"]
    assert sorted(entry.marks for entry in library.entries("replay")) == ["", "", "practice", "practice"]


def test_the_published_levels_rise_evenly():
    """Each level loses some of the scripted crowd, and Medium and Hard lie about midway between their neighbours."""
    table = json.loads((ROOT / "benchmarks" / "figures.json").read_text(encoding="utf-8"))["levels"]
    for name in ("cartpole", "two-poles", "jointed-pole", "lander"):
        levels = list(TASKS[name].clocks)
        drops = -np.diff([int(table[TASKS[name].title][level.capitalize()].rstrip("%")) for level in levels])
        assert min(drops) > 0
        for level, before, after in zip(levels[1:], drops, drops[1:], strict=False):
            assert level == "normal" or abs(before - after) < 15, (name, level)


def test_nearly_all_of_the_scripted_crowd_balance_the_gentle_pole_at_full_speed_and_none_the_real_one(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    level_scores = runpy.run_path(str(ROOT / "benchmarks" / "levels.py"))["level_scores"]
    gentle, real = (np.mean(level_scores(task, 1.0, np.arange(100)) >= task.solved_score) for task in (GENTLE, CART))
    assert gentle > 0.8 and real < 0.05


# The countdown.


def test_the_key_that_starts_the_countdown_is_no_push():
    play = seated(CART)
    play.pilot.keys.tap("left")
    counts = []
    while play.clock.stopped:
        play.advance(FRAME)
        counts.append(play.hud().countdown)
    play.advance(0.1)
    assert list(dict.fromkeys(counts)) == [3, 2, 1, 0] and len(counts) * FRAME == pytest.approx(1.2, abs=0.04)
    assert list(play.sounds) == ["count"] * 3 + ["go"] and set(play.timeline.episode.actions) == {COAST}


@pytest.mark.parametrize("stop", [HandPlay.toggle_pilot, HandPlay.let_go, HandPlay.new_start])
def test_a_countdown_can_be_called_off(stop):
    play = seated(CART)
    play.toggle_pilot(), play.advance(0.5)
    assert play.count == 2
    stop(play), play.advance(5), play.advance(5)
    assert play.timeline.length == 0 and play.hud().banner == "Press Space to start"


def test_one_key_tries_again_and_a_better_score_is_cheered():
    play = seated(GENTLE, "gentle")
    play.best = 20
    play.toggle_pilot(), heard_until_over(play)
    assert play.hud().cheer == "New best!" and play.hud().sources == ((f"Lasted {play.best:.0f} steps",),)
    play.toggle_pilot()
    assert play.count == 3
    play.pilot.keys.press(1, "left"), heard_until_over(play)
    assert not play.hud().cheer


# The mouse.


@pytest.mark.parametrize("task", [CART, GENTLE])
def test_the_cart_moves_as_far_as_the_mouse_and_stops_there(task):
    episode, keys = Episode(task.configured({"gravity": 0, "fail_angle": 90}), 0), Keyboard()
    start = episode.obs[0]
    for step in range(60):
        keys.drag_to(0.3 + 0.02 * min(step / 20, 1))  # it is pressed far from the cart
        episode.step(keys.action(task, step, episode.obs))
    assert episode.obs[0] - start == pytest.approx(0.02 * 2 * (task.params.track + 0.6), abs=0.025)
    assert abs(episode.obs[1]) < 0.25


def test_a_mouse_that_follows_the_tip_250_ms_late_balances_the_gentle_pole():
    play = seated(GENTLE, "gentle")
    play.pilot.keys.drag_to(0.0)
    while play.clock.stopped:
        play.advance(FRAME)
    seen, pointer = [], 0.0
    while not play.timeline.over:
        seen.append(play.timeline.observations[play.timeline.now])
        x, speed, angle, spin = seen[max(len(seen) - 16, 0)]
        tip_soon = x + 0.35 * speed + 2 * (angle + 0.35 * spin)
        pointer += 0.3 * (tip_soon + 0.03 * (x + 2 * speed) - pointer)
        play.pilot.keys.drag_to(round(pointer / 8, 3))
        play.advance(FRAME)
    assert play.timeline.episode.score == 1000 and play.timeline.replay("gentle").ranks


# Tips.


def tip_for(task, seed, pilot):
    episode = played(task, seed, pilot)
    observations = [Episode(episode.task, seed).obs]
    again = Episode(episode.task, seed)
    for action in episode.actions:
        again.step(action), observations.append(again.obs)
    return task.coaching.tip(Attempt(task.params, np.array(observations), task.action_space.batch(episode.actions)))


@pytest.mark.parametrize(
    ("name", "pilot", "words"),
    [
        ("cartpole", lambda obs: COAST, "Push the cart the way"),
        ("cartpole", lambda obs: int(obs[2] < 0), "not away from it"),
        ("cartpole", lambda obs: int(obs[2] > 0) if abs(obs[2]) > 0.19 else COAST, "Push sooner"),
        ("cartpole", lambda obs: 0, "shorter taps"),
        ("two-poles", lambda obs: 0, "short pole first"),
        ("lander", lambda obs: 0, "Tap ↑"),
        ("lander-throttle", lambda obs: (0.01, 1.0), "stop the spin"),
        ("pendulum", lambda obs: (0.0,), "push a swing"),
        ("swing-up", lambda obs: (0.0,), "push a swing"),
    ],
)
def test_a_tip_names_the_mistake(name, pilot, words):
    assert words in tip_for(TASKS[name], 0 if name != "pendulum" else 4, pilot)


def test_only_a_quick_fall_gets_a_tip():
    play = seated(CART)
    play.hold(False), heard_until_over(play)
    assert play.hud().tip.startswith("Push the cart") and play.hud().tip[:-1] in play.hud().in_words
    late = seated(CART.configured({"max_steps": play.timeline.length + 5}))
    late.hold(False), heard_until_over(late)
    assert late.timeline.episode.failed and not late.hud().tip


# Sounds.


@pytest.mark.parametrize("name", TASKS)
def test_every_task_is_heard_before_its_episode_ends(name):
    policy = shipped(library.best_shipped(name).path.stem)
    playback = Playback(policy.task, Keyboard(), policy)
    playback.new_start(4)
    heard = heard_until_over(playback)
    assert heard - {"success"} and heard <= set(WAVES) and "warning" not in heard


def test_a_falling_pole_warns_and_clatters_and_does_not_explode():
    play = seated(CART)
    play.pilot.keys.press(1, "left")
    assert heard_until_over(play) == {"count", "go", "motor", "warning", "clatter"}


def test_the_sandbox_has_engines_wind_and_knocks():
    lander, cart = SandboxModel(shipped("lander-ppo"), 0), SandboxModel(shipped("cartpole-ppo"), 0)
    lander.press((10, 10)), lander.move((12, 10)), cart.right_click((1.5, 1.0))
    loops, knocks = set(), []
    for _ in range(150):
        lander.advance(0.02), cart.advance(0.02)
        loops |= set(lander.steady_sounds)
        knocks.append(cart.sounds.count("knock")), cart.sounds.clear()
    assert loops == {"rumble", "hiss", "wind"} <= set(LOOPS)
    assert knocks.index(1) * 0.02 == pytest.approx((2 * 1.24 / 9.8) ** 0.5, abs=0.04) and not any(knocks[100:])


# A race.


def test_a_race_names_its_ghost_outlines_it_and_shows_the_totals_after_each_start():
    play = HandPlay(CART, Keyboard())
    play.rival, play.rival_name = shipped("cartpole-lqr"), "Steady"
    play.start_race()
    tag = play.hud().name_tag
    assert tag.name == "Steady" and tag.outline[-1][1] == play.frame().scene.rods[0][1] and not play.hud().card
    total = 0
    for start in (1, 2):
        play.toggle_pilot(), heard_until_over(play)
        total += play.timeline.length
        card = play.hud().card
        assert len(card) == start + 2 and card[0][2] == "Steady" and card[-1] == ("Total", f"{total}", f"{500 * start}")


def test_a_grid_shows_its_keys_until_the_first_move():
    prepare()
    play = HandPlay(TASKS["maze"], Keyboard())
    play.advance(0.1), play.toggle_pilot()
    assert not play.clock.stopped and play.hud().hints == TASKS["maze"].controls.hints

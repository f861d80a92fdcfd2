"""The coach, followed late by a script that plays through the keys, frame by frame."""

import itertools
import runpy

import numpy as np
import pytest
from helpers import ROOT, played, shipped

from upright.app.model.stage.coach import Reaction
from upright.app.model.stage.hand_play import HandPlay
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.warm_up import prepare
from upright.sim.catalogue import TASKS, get_task

FRAME = 1 / 60
COACHED_LEVELS = [(name, level) for name, task in TASKS.items() if task.coaching for level in task.levels[:-1]]


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    prepare()


@pytest.fixture
def followed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return runpy.run_path(str(ROOT / "benchmarks" / "coach.py"))["followed"]


@pytest.mark.parametrize(("name", "level"), COACHED_LEVELS)
def test_following_it_250_ms_late_beats_pressing_nothing(followed, name, level):
    task = TASKS[name]
    coached, idle = [], []
    for seed in range(2 if task.judge() else 1):
        idle.append(played(task.at_level(level), seed, lambda _: task.action_space.idle).score)
        is_balancing = task.action_space.idle == 2  # its score only grows, so part of an episode is proof enough
        coached.append(followed(task, level, seed, steps=idle[-1] + 100 if is_balancing else 10_000)[0].score)
    assert np.mean(coached) > np.mean(idle) + 50


@pytest.mark.parametrize("name", ["lander", "lander-throttle"])
def test_following_it_250_ms_late_lands_four_times_in_five_on_easy(followed, name):
    assert sum(followed(TASKS[name], "easy", seed)[0].ending()[0] for seed in range(100, 110)) >= 8


@pytest.mark.parametrize("delay", [0.18, 0.25, 0.35])
def test_its_advice_is_slow_enough_to_follow_and_is_mostly_to_press_nothing(followed, delay):
    episode, shown = followed(TASKS["cartpole"], "medium", 0, delay)
    changes = np.flatnonzero([before != after for before, after in itertools.pairwise(shown[:-1])])
    assert episode.score == 500 and np.diff(changes).min() * FRAME > 0.1
    assert shown.count(("", "press nothing")) > len(shown) / 2 and ("←", "left") in shown


def test_it_allows_for_a_delay_and_for_varied_physics(followed):
    task = get_task("cartpole", {"delay": 3, "vary": 0.3, "sensor_noise": 0.05})
    assert followed(task, "easy", 0, steps=200)[0].score == 200


def test_it_learns_how_late_a_player_is():
    reaction, advice = Reaction(steps_a_second=20), (["left"] * 3 + [""] * 9) * 4
    assert reaction.steps == 5
    for step, key in enumerate(advice):
        reaction.note_press(advice[step - 8] if step >= 8 else "")
        reaction.note_advice(key)
    assert reaction.steps == 8 and reaction.pending() == advice[-7:]


@pytest.mark.parametrize("settings", [{"pole_length": 2, "force": 4}, {"physics": "pymunk"}, {"gravity": 0}])
def test_it_coaches_a_cart_with_changed_settings(followed, settings):
    assert followed(get_task("cartpole", settings | {"max_steps": 150}), "normal", 1)[0].score == 150


def test_poles_that_nothing_can_balance_still_get_advice(followed):
    task = get_task("two-poles", {"second_length": 1.0, "second_mass": 0.1})
    assert followed(task, "normal", 0)[0].failed


def test_after_a_rewind_it_advises_on_the_moment_on_screen():
    play = HandPlay(TASKS["cartpole"], Keyboard())
    play.coach = shipped("cartpole-ppo")
    play.new_start(0)
    play.pilot.keys.press(1, "left")
    while not play.timeline.over:
        play.advance(0.1)
    play.pilot.keys.release(1)
    play.scrub(4)
    assert play.hud().coach == ("→", "right")

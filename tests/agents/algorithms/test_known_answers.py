"""Every algorithm, on every one of its presets, against tasks whose answers are worked out on paper."""

import numpy as np
import pytest
from helpers import DISCRETE, finished, new_run
from probes import END, START, delayed, endless, forgetful, gamble, long_way, probe, short_corridor

from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.agents.training.config import PRESETS, preset_values
from upright.sim.catalogue import get_task

SOFTMAX = ["reinforce", "actor-critic", "q-actor-critic", "a2c", "ppo"]
CRITICS = [name for name in DISCRETE if name not in ("cem", "grpo")]
TABLES = [("tuned", "CartPole-v0"), *((preset, like) for preset in PRESETS for like in ("two-poles", "lander"))]
EVERY_PRESET = pytest.mark.parametrize(("preset", "like"), TABLES)


def on_preset(task, algorithm, preset, like, steps=12_000, **changes):
    """A run on a probe, with the values that the preset has for the task `like`."""
    if algorithm in ("a2c", "actor-critic", "q-learning") and preset == "tuned":
        steps *= 4  # each step is used once, in a large batch
    values = preset_values(get_task(like), ALGORITHMS[algorithm], preset) | changes
    return new_run(task, algorithm, preset, **values | {"steps": steps, "episodes": 0, "eval_every": 10**9})


def settled(run, measure):
    """The mean of a measure over a run's second half, since no preset's rate has fallen to nothing by then."""
    steps, found = run.config.options.steps, []
    run.advance(steps=steps / 2)
    while run.outcome is None:
        run.advance(steps=steps / 40)
        found.append(measure(run.policy()))
    return np.mean(found, axis=0)


def chance_of_1(run):
    return settled(run, lambda policy: policy.probabilities(START)[1])


@EVERY_PRESET
@pytest.mark.parametrize("algorithm", DISCRETE)
def test_the_length_of_an_episode_is_no_part_of_its_worth(algorithm, preset, like):
    assert chance_of_1(on_preset(long_way(3, quick=1), algorithm, preset, like, 24_000)) > 0.6
    assert chance_of_1(on_preset(long_way(1, quick=3), algorithm, preset, like)) < 0.4


@EVERY_PRESET
@pytest.mark.parametrize("algorithm", DISCRETE)
def test_a_delayed_reward_is_worth_waiting_for_until_the_discount_eats_it(algorithm, preset, like):
    assert chance_of_1(on_preset(delayed(now=1), algorithm, preset, like)) > 0.7
    if algorithm != "cem":  # it has no discount
        assert chance_of_1(on_preset(delayed(now=2), algorithm, preset, like, gamma=0.5)) < 0.4  # against 0.75


@EVERY_PRESET
@pytest.mark.parametrize("algorithm", DISCRETE)
def test_a_time_limit_does_not_hide_the_better_action(algorithm, preset, like):
    discount = {} if algorithm == "cem" else {"gamma": 0.8}
    assert chance_of_1(on_preset(endless(), algorithm, preset, like, **discount)) > 0.7


@EVERY_PRESET
@pytest.mark.parametrize("algorithm", CRITICS)
def test_a_gamble_is_worth_its_mean(algorithm, preset, like):
    assert chance_of_1(on_preset(gamble(sure=1, prize=4, chance=0.6), algorithm, preset, like)) > 0.6
    assert chance_of_1(on_preset(gamble(sure=2, prize=4, chance=0.2), algorithm, preset, like)) < 0.4


def test_cem_backs_a_long_shot_unless_each_candidate_has_several_trials():
    """A prize won by 30% of its takers fills an elite of 20%. In eight trials, under 6% of them beat the sure thing."""
    task = gamble(sure=2, prize=4, chance=0.3)
    assert finished(task, "cem", "textbook").last().act(START) == 1
    assert finished(task, "cem", steps=12_000).last().act(START) == 0


@EVERY_PRESET
@pytest.mark.parametrize("algorithm", SOFTMAX)
def test_a_softmax_policy_finds_a_stochastic_optimum(algorithm, preset, like):
    assert chance_of_1(on_preset(forgetful(), algorithm, preset, like, 40_000)) == pytest.approx(2 / 3, abs=0.07)


@pytest.mark.parametrize("baseline", ["none", "average", "value"])
def test_reinforce_finds_the_textbooks_optimum_of_the_short_corridor(baseline):
    """Sutton and Barto give 0.59; it is 2 - √2."""
    settings = {"gamma": 1, "worlds": 32, "hidden": (), "learning_rate": 0.005, "baseline": baseline}
    run = new_run(short_corridor(), "reinforce", "textbook", steps=300_000, eval_every=10**9, **settings)
    assert chance_of_1(run) == pytest.approx(2 - np.sqrt(2), abs=0.03)


@pytest.mark.parametrize("baseline", ["none", "average", "value"])
def test_the_mean_of_reinforces_steps_is_the_gradient_of_the_return(baseline):
    """J = p·3 + (1 - p)·1, so at even odds dJ / d(the logit of action 1) = 2 p (1 - p) = 0.5."""
    plain = {"optimiser": "sgd", "learning_rate": 1e-6, "reward_scale": 1, "hidden": (), "worlds": 4}
    run = new_run(long_way(3), "reinforce", "textbook", steps=80_000, baseline=baseline, **plain)
    run.advance()
    updates, (_, bias) = len(run.episodes) / 4, run.last().actor.layers[-1]
    assert bias[1] / updates / 1e-6 == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("preset", PRESETS)
def test_no_baseline_means_none(preset):
    """Every episode pays 1. Any baseline would cancel that, and with none the actions that were taken gain."""
    task = probe(lambda *_: (1.0, END), [START])
    learner = new_run(task, "reinforce", preset, baseline="none", worlds=5, entropy_bonus=0).learner
    learner.tick()
    more_taken = np.bincount(learner.rollout.actions[0]).argmax()
    assert learner.policy().probabilities(START)[more_taken] > 0.501


def converged(task, algorithm):
    settings = {"steps": 24_000, "eval_every": 10**6}
    if algorithm != "cem":
        rate = 0.2 if algorithm == "q-learning" else 0.003
        settings |= {"gamma": 0.8, "worlds": 8, "learning_rate": rate, "decay_steps": 24_000, "reward_scale": 0.5}
    if algorithm == "ppo":
        settings["rollout_steps"] = 16
    if "dqn" in algorithm or algorithm == "q-learning":
        settings["explore_steps"] = 10_000
    return finished(task, algorithm, **settings)


@pytest.mark.parametrize("algorithm", CRITICS)
def test_a_time_limit_is_not_an_ending(algorithm):
    """Endless reward, cut off every five steps, is worth 1 / (1 - gamma), and to expect that is no overestimate."""
    run = converged(probe(lambda *_: (1.0, 0), [[1.0]], max_steps=5), algorithm)
    assert run.last().values([1.0]) == pytest.approx(5, abs=0.15)
    assert run.history.evaluations.rows[-1][["estimate", "discounted"]].tolist() == pytest.approx((5, 5), abs=0.15)


@pytest.mark.parametrize("algorithm", CRITICS)
def test_a_later_reward_is_discounted_and_an_ending_ends_it(algorithm):
    run = converged(probe(lambda state, *_: (1.0, END) if state else (0.0, 1), [[1.0], [-1.0]]), algorithm)
    np.testing.assert_allclose(run.last().values([[1.0], [-1.0]]), [0.8, 1], atol=0.05)
    assert run.history.evaluations.rows["discounted"][-1] == pytest.approx(0.8)


@pytest.mark.parametrize("algorithm", DISCRETE)
def test_the_right_action_depends_on_what_is_seen(algorithm):
    task = probe(lambda state, action, _: (float(action == state), 1 - state), [[-1.0], [1.0]], 5, starts=(0, 1))
    assert converged(task, algorithm).last().act([[-1.0], [1.0]]).tolist() == [0, 1]

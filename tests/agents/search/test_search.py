"""The search's own logic, on made-up runs whose true quality is known."""

import math
from pathlib import Path

import numpy as np
import pytest

from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.search.plan import SearchPlan
from upright.agents.search.record import Confirmation, Record
from upright.agents.search.results import SearchResults
from upright.agents.search.schedule import Schedule
from upright.agents.search.trial_job import Limits, train_within
from upright.agents.search.trials import RunResult, Trial, percentiles, ranked
from upright.agents.training.config import PRESETS, resolve, stored_config
from upright.app.report.search import points
from upright.sim.catalogue import TASKS


def new_record(wanted, seconds=150, goal="score"):
    plan = SearchPlan.of(resolve("cartpole", "ppo", {"learning_rate": 0.001}), wanted, goal)
    return Record(plan, seconds, seconds, 1.0, [Trial(0, plan.start)])


def searched(record, quality, seed):
    """Search with runs that take a second each, and that score their settings' quality plus standard noise."""
    rng = np.random.default_rng(seed)
    schedule = Schedule(record, 1)
    while record.spent < record.deadline and (order := schedule.next_order([])):
        score = quality(record.trials[order.trial].settings) + rng.normal()
        schedule.add(order.trial, RunResult(order.seed, "finished", score, wall_seconds=1.0))
        record.spent += 1
    record.finished = True
    return SearchResults.of(record)


def scored(*scores):
    return [RunResult(seed, "finished", score) for seed, score in enumerate(scores)]


def test_it_finds_a_known_peak_and_names_the_setting_that_makes_it():
    record = new_record({"learning_rate": "1e-5:1", "gamma": None, "clip": None, "epochs": None})
    results = searched(record, lambda settings: -8 * abs(math.log10(settings["learning_rate"] / 0.05)), seed=0)
    assert results.verdict == "better" and 0.02 <= results.best["learning_rate"] <= 0.1
    assert results.names[0] == "learning_rate" and sum(results.importance.values()) == pytest.approx(1)
    seeds = [run.seed for trial in record.trials for run in trial.runs]
    fresh = [run.seed for run in results.comparison.winner.runs]
    assert fresh == [run.seed for run in results.comparison.start.runs] and len(set(fresh)) >= 20
    assert not set(fresh) & set(seeds) and len(set(seeds)) == len(seeds)


def test_a_winner_that_was_only_lucky_is_seldom_called_better():
    """With no real differences, the winner leads in the search, and a 5% test should pass about 2 of 40."""
    found = [searched(new_record({"clip": [0.1, 0.3, 0.4, 0.5]}, 40), lambda _: 0, seed) for seed in range(40)]
    assert np.mean([results.winner.score for results in found]) > 0.25
    unproven = [results for results in found if results.verdict == "no better"]
    assert len(unproven) >= 35 and all(results.best == results.plan.start for results in unproven)


@pytest.mark.parametrize(
    ("winner", "start", "verdict", "chance"),
    [
        ((4, 5, 6), (1, 2, 3), "better", 1),  # 1 of the 20 orders is as extreme: p = 0.05
        ((3, 5, 6), (1, 2, 4), "no better", 8 / 9),  # 2 of them are
        ((7, 7, 7), (7, 7, 7), "no better", 0.5),
        ((8, 9), (1, 2), "unconfirmed", None),
        ((4, 5, 6), (None, None, None), "better", 1),  # runs that failed
    ],
)
def test_the_verdict_is_that_of_the_rank_test_worked_by_hand(winner, start, verdict, chance):
    record = new_record({"clip": [0.1, 0.3]})
    record.trials = [Trial(0, record.plan.start, scored(0)), Trial(1, {"clip": 0.3}, scored(99))]
    record.confirmation = Confirmation(1, [0, 1, 2, 3], scored(*winner), scored(*start))
    record.finished = True
    results = SearchResults.of(record)
    assert (results.verdict, results.chance) == (verdict, pytest.approx(chance))


def test_solving_sooner_beats_solving_later_which_beats_any_other_score():
    runs = [
        RunResult(0, "failed"),
        RunResult(1, "finished", 499.0),
        RunResult(2, "finished", 500.0, solved=True, steps=9000, seconds=1.0),
        RunResult(3, "finished", 480.0, solved=True, steps=2000, seconds=2.0),
    ]
    assert percentiles(runs, "steps").tolist() == [1 / 8, 3 / 8, 5 / 8, 7 / 8]
    assert percentiles(runs, "seconds").tolist() == [1 / 8, 3 / 8, 7 / 8, 5 / 8]
    assert percentiles(runs, "score").tolist() == [1 / 8, 5 / 8, 7 / 8, 3 / 8]


def test_one_lucky_seed_does_not_outrank_several_good_ones():
    trials = [Trial(0, {}, scored(*range(20))), Trial(1, {}, scored(100)), Trial(2, {}, scored(50, 51, 52, 53))]
    assert [trial.number for trial in ranked(trials, "score")] == [2, 1, 0]


def test_a_run_is_stopped_for_a_poor_score_or_for_being_late():
    config = resolve("cartpole", "ppo", {"learning_rate": 1e-6, "steps": 400_000, "until_solved": True})
    poor = train_within(config, Limits(1000, "steps", least_scores=(400, 400)))
    late = train_within(config, Limits(1000, "steps", cost=10_000))
    assert (poor.ending, late.ending) == ("stopped early", "stopped early")
    assert 120_000 <= poor.steps < 400_000 and 10_000 < late.steps < 400_000


@pytest.mark.parametrize("algorithm", BUILT_IN, ids=lambda one: one.name)
def test_every_usual_value_of_every_algorithm_is_a_valid_setting(algorithm):
    tasks = [name for name in ("cartpole", "pendulum", "cliff") if not algorithm.unsupported_reason(TASKS[name])]
    for task in tasks:
        for preset in PRESETS:
            plan = SearchPlan.of(resolve(task, algorithm.name, preset=preset), None, "seconds")
            assert plan.starts_from_preset
            for one in plan.space:
                assert plan.start[one.name] in one.values
                for value in (one.values[0], one.values[-1]):
                    config = stored_config(plan.config_with({one.name: value}))
                    assert config.settings.model_dump(mode="json")[one.name] == value


@pytest.mark.parametrize(("each_step", "ends"), [(-1.0, (0.01, 1)), (-2e6, (1e-8, 1e-6)), (3e-6, (1e4, 1e6))])
def test_the_reward_scales_to_try_suit_the_environments_rewards(each_step, ends):
    road = f"{Path(__file__).parents[1] / 'diagnosis' / 'faulty_environments.py'}:Road"
    plan = SearchPlan.of(resolve(road, "ppo", {"pay": 0, "each_step": each_step, "reward_scale": 0.1}), None, "score")
    (values,) = (one.values for one in plan.space if one.name == "reward_scale")
    assert (values[0], values[-1]) == ends


@pytest.mark.parametrize("prioritised", [False, True])
def test_a_setting_is_not_searched_while_its_switch_is_off(prioritised):
    plan = SearchPlan.of(resolve("cartpole", "dqn", {"prioritised": prioritised}), None, "score")
    assert ("priority_exponent" in plan.start) == prioritised


@pytest.mark.parametrize("start", [1e-6, 1.0])
def test_a_start_outside_the_searched_values_is_labelled_on_its_axis(start):
    plan = SearchPlan.of(resolve("cartpole", "ppo", {"learning_rate": start}), {"learning_rate": "1e-4:1e-2"}, "score")
    record = Record(plan, 20, 20, 1.0, [Trial(0, plan.start, [RunResult(0, "finished", 1.0)])])
    (strip,) = points.strips(SearchResults.of(record))
    for room in (20, 30, 40):
        assert start in [float(strip.values[place]) for place in points.labelled_places(strip, room)]

"""Luck is not learning, and a proven best is replaced only by one that is proven better."""

from dataclasses import fields, replace

import numpy as np
import pytest
from helpers import DISCRETE, finished, new_run, played, same_weights, shipped
from probes import END, START, probe

import upright
from upright.agents.networks.functions import Layers
from upright.agents.training.best_policy import BestPolicy
from upright.agents.training.config import PRESETS, resolve
from upright.agents.training.run import Run
from upright.agents.training.run_folder import RunFolder
from upright.agents.training.teach import settings_to_continue
from upright.agents.training.train import train_to_end
from upright.sim.core.seeds import first_test_seed

FIRST_IS_BEST = probe(lambda state, action, _: (1.0 - action, END), [START], goal=0.9)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("algorithm", DISCRETE)
def test_an_untrained_agent_prefers_nothing(algorithm, preset):
    obs = np.random.default_rng(0).normal(size=(20, 4))
    for seed in range(3):
        assert not np.ptp(new_run("cartpole", algorithm, preset, seed=seed).policy().outputs(obs), axis=1).any()


@pytest.mark.parametrize("algorithm", DISCRETE)
def test_initial_weights_that_happen_to_be_right_solve_nothing(algorithm):
    run = finished(FIRST_IS_BEST, algorithm, until_solved=True, eval_every=100, steps=20_000)
    evaluations = run.history.evaluations.rows
    assert evaluations["score"][0] == 1 and run.solved and evaluations["episode"][run.solved_at] > 0
    assert not same_weights(run.best, run.history.snapshots[0].policy)


def test_a_run_that_ends_before_its_first_update_is_not_solved():
    run = finished(FIRST_IS_BEST, "dqn", steps=500, warmup_steps=1000)
    assert run.best.score == 1 and not run.solved


def test_a_chosen_starting_policy_is_not_luck_and_is_not_lost():
    start = shipped("cartpole-ppo")
    wrecking = {"critic_first": 0, "learning_rate": 10, "steps": 3000}
    run = Run(resolve("cartpole", "ppo", settings_to_continue(start, "ppo"), wrecking), start)
    run.advance()
    assert run.last().score < 400 and run.best.score > 475 and "started from" in run.verdict


@pytest.mark.parametrize("seed", range(8, 14))
def test_a_proven_best_gives_way_only_to_a_higher_proven_score(seed):
    run, before = new_run(seed=seed, steps=40_000, eval_every=500), None
    while run.outcome is None:
        run.advance(steps=200)
        chosen = run.evaluator.selection.policy
        if before and before.score_episodes == 100 and chosen is not before:
            assert chosen.score_episodes == 100 and chosen.score > before.score
        before = chosen
    assert run.best.score_episodes == 100


def test_a_best_chosen_on_few_episodes_gets_a_full_score_before_it_gives_way():
    good = replace(shipped("cartpole-ppo"), score=500.0, score_episodes=10)
    blank = replace(
        good, actor=Layers([(np.zeros((4, 2)), np.zeros(2))], "tanh"), steps=0, score=None, score_episodes=0
    )
    best = BestPolicy(good.task, blank, given_initial=False)
    for candidate in (good, replace(shipped("cartpole-dqn"), score=300.0, score_episodes=100)):
        list(best.consider(candidate, seed=0))
    assert best.policy.actor is good.actor and best.policy.score_episodes == 100


def test_a_task_with_one_start_counts_one_episode():
    run = finished("lander-fixed", steps=2100)
    assert run.best.score_episodes == 1 and set(run.history.evaluations.rows["episodes"]) == {1}


def test_no_run_is_solved_before_it_has_finished_an_episode():
    runs = [finished("cartpole", "actor-critic", steps=100, seed=seed) for seed in range(8, 16)]
    assert any(run.best.score >= 475 for run in runs) and not any(run.solved or len(run.episodes) for run in runs)


def test_a_stop_before_the_first_evaluation_keeps_what_was_learnt(cli, tmp_path):
    folder = RunFolder.create(new_run(seed=1, steps=9000), tmp_path / "run")
    train_to_end(folder, last_step=2400)
    assert upright.load_policy(folder.path).steps == 2400 and upright.load_policy(folder.path).score > 20
    cli("resume", folder.path)
    assert same_weights(upright.load_policy(folder.path), finished(seed=1, steps=9000).best)


def test_the_reported_score_is_on_starts_that_did_not_choose_the_policy():
    runs = [finished("pendulum", algorithm, seed=3, steps=12_000, eval_every=500) for algorithm in ("ppo", "cem")]
    for run in runs:
        assert run.best.score == pytest.approx(upright.evaluate(run.best, 100, first_test_seed(3)).mean)
        assert run.best.score not in run.history.evaluations.rows["score"]
    assert first_test_seed(3) > runs[0].evaluator.seed + 10**9


def unit_noise(state, action, luck):
    return np.sqrt(12) * (luck - 0.5), END


def test_choosing_among_equal_policies_does_not_flatter_the_score():
    """Every policy earns 0 on average here, so the best of many evaluations is well above that."""
    noise = probe(unit_noise, [START], goal=None)
    runs = [finished(noise, "ppo", seed=seed, steps=4000, eval_every=100) for seed in range(12)]
    chosen_on = np.mean([run.history.evaluations.rows["score"].max() for run in runs])
    standard_error = 0.1 / np.sqrt(len(runs))
    assert chosen_on > 10 * standard_error
    assert abs(np.mean([run.best.score for run in runs])) < 3 * standard_error


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("until_solved", [True, False])
def test_a_run_is_solved_exactly_if_its_reported_score_reaches_the_line(seed, until_solved):
    borderline = probe(unit_noise, [START], goal=0.12)
    run = finished(borderline, "ppo", seed=seed, steps=4000, eval_every=100, until_solved=until_solved)
    assert run.solved == (run.best.score >= 0.12) == run.verdict.startswith("Solved")


def test_the_verdict_gives_the_step_that_solved_it_and_an_evaluation_its_progress():
    run, seen = new_run(steps=30_000), set()
    while run.outcome is None:
        run.advance(seconds=0)
        seen.add(run.evaluation_progress)
    step = run.history.evaluations.rows["step"][run.solved_at]
    assert step < run.steps and run.verdict.startswith(f"Solved at step {step:,}, after ")
    assert {None, ("Evaluating", 10, 100), ("Final test", 10, 100)} <= {one and one[:3] for one in seen}


def test_an_evaluation_counts_its_steps_before_any_episode_ends():
    run, seen = new_run("MountainCar-v0"), []
    while len(seen) < 3:
        run.advance(seconds=0)
        seen += [one for one in [run.evaluation_progress] if one]
    assert [(one.done, one.steps) for one in seen] == [(0, 4), (0, 8), (0, 12)]


def test_a_few_hard_starts_at_the_head_of_its_test_do_not_keep_a_run_from_solving():
    """Even the best shipped policy is under the solved line on the first ten test starts of this seed."""
    assert upright.evaluate(shipped("pendulum-td3"), 10, first_test_seed(19)).mean < -175
    run = finished("pendulum", "sac", seed=19, until_solved=True)
    assert run.outcome == "solved"


@pytest.mark.parametrize("name", ["jointed-pole-ppo", "pendulum-sac"])
def test_a_policy_with_a_memory_is_reset_for_each_episode_and_asked_for_each_action(name):
    class OneStepLate(upright.Policy):
        def reset(self):
            vars(self)["seen"] = []

        def greedy(self, obs, legal=None):
            self.seen.append(obs)
            return super().greedy(self.seen[max(0, len(self.seen) - 2)], legal)

    plain = shipped(name)
    late = OneStepLate(**{one.name: getattr(plain, one.name) for one in fields(plain)})
    by_hand = []
    for seed in range(3):
        late.reset()
        by_hand.append(played(plain.task, seed, late.act).score)
    assert upright.evaluate(late, 3).returns == pytest.approx(by_hand, abs=0.1)
    assert by_hand != pytest.approx(upright.evaluate(plain, 3).returns, abs=0.1)

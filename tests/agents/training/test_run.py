"""Real learning, and the promise that slicing never changes a run."""

import gymnasium
import numpy as np
import pytest
from helpers import CONTINUOUS, DISCRETE, finished, new_run, pairs, same_weights

from upright.agents.algorithms.catalogue import able_to_learn
from upright.agents.files.run_status import MAX_SNAPSHOTS
from upright.agents.training.config import PRESETS, resolve
from upright.agents.training.evaluation import evaluate
from upright.agents.training.history import Snapshot, thinned
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.errors import UserError


@pytest.mark.parametrize("algorithm", DISCRETE)
def test_it_really_learns_cartpole(algorithm):
    run = finished("cartpole", algorithm, seed=1, until_solved=True)
    assert run.outcome == "solved" and run.best.score >= 475 and run.best.score_episodes == 100
    assert run.history.evaluations.rows["score"][0] < 200
    assert evaluate(run.best, seed=12345).mean > 450


@pytest.mark.parametrize("algorithm", ["ppo", "td3", "sac"])
def test_it_really_learns_gymnasiums_pendulum(algorithm):
    run, env = finished("pendulum", algorithm, seed=1, until_solved=True), gymnasium.make("Pendulum-v1")
    assert run.outcome == "solved" and run.history.evaluations.rows["score"][0] < -800
    total = 0.0
    for seed in range(30):
        obs = env.reset(seed=seed)[0]
        for _ in range(200):
            action = run.best.act(obs)
            assert env.action_space.contains(action)
            obs, reward, *_ = env.step(action)
            total += reward / 30
    assert total > -230


@pytest.mark.parametrize("algorithm", ["td3", "sac"])
def test_the_torch_engine_learns_the_pendulum(algorithm):
    assert finished("pendulum", algorithm, seed=1, until_solved=True, engine="torch").solved


@pytest.mark.parametrize("algorithm", ["a2c", "ppo"])
def test_the_torch_engine_learns_cartpole(algorithm):
    assert finished("cartpole", algorithm, seed=1, until_solved=True, engine="torch").solved


def test_it_learns_in_pymunk():
    assert finished(seed=1, until_solved=True, physics="pymunk", max_steps=100).solved


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("algorithm", list(dict.fromkeys([*DISCRETE, *CONTINUOUS])))
def test_every_preset_learns_the_same_first_lesson_on_both_engines(algorithm, preset):
    """On every task, the first update changes the policy, and by the same amount whichever engine works it out."""
    for task in [
        *(name for name in TASKS if not TASKS[name].finite),
        "cliff",
        "Acrobot-v1",
        "MountainCarContinuous-v0",
    ]:
        if algorithm not in able_to_learn(get_task(task)):
            continue
        if (algorithm, task) == ("grpo", "Acrobot-v1"):  # such short episodes all tie, which teaches it nothing
            continue
        changes = []
        for engine in ("compiled", "torch"):
            learner = new_run(task, algorithm, preset, engine=engine, max_steps=12).learner
            obs = learner.worlds.raw(learner.worlds.obs)
            before = learner.policy().outputs(obs)
            while np.array_equal(learner.policy().outputs(obs), before) and learner.worlds.steps < 100_000:
                learner.tick()
            changes.append(learner.policy().outputs(obs) - before)
        assert np.isfinite(changes).all() and np.abs(changes[0]).max() > 0, task
        np.testing.assert_allclose(*changes, atol=0.02 * np.abs(changes[0]).max(), err_msg=task)


@pytest.mark.parametrize(("task", "algorithm"), [*pairs("two-poles"), ("lander", "ppo")])
def test_slicing_and_watching_change_nothing(task, algorithm):
    whole, sliced = (
        finished(task, algorithm, steps=6000, max_steps=60),
        new_run(task, algorithm, steps=6000, max_steps=60, eval_every=900),
    )
    rng = np.random.default_rng(0)
    while sliced.outcome is None:
        sliced.advance(seconds=rng.choice([0, 1e-4, 1]), steps=rng.integers(1, 200))
        sliced.policy(), sliced.learner.diagnostics()
    assert same_weights(whole.last(), sliced.last())
    assert np.array_equal(whole.episodes[["step", "return"]], sliced.episodes[["step", "return"]])
    assert not same_weights(whole.last(), finished(task, algorithm, steps=6000, max_steps=60, seed=1).last())


def test_a_change_during_a_run_is_recorded_and_repeats():
    run = new_run(steps=8000)
    run.advance(steps=3000)
    run.change("learning_rate", "1e-4")
    with pytest.raises(UserError, match="cannot change during a run"):
        run.change("worlds", 2)
    run.advance()
    again = Run(resolve(None, None, run.config.to_dict()))
    again.advance()
    assert [(change.name, change.value) for change in run.config.changes] == [("learning_rate", 1e-4)]
    assert same_weights(run.last(), again.last()) and not same_weights(run.last(), finished(steps=8000).last())


@pytest.mark.parametrize("engine", ["compiled", "torch"])
def test_a_run_that_diverges_keeps_its_last_good_policy(engine):
    run = finished("cartpole", "dqn", optimiser="sgd", learning_rate=10, reward_scale=1000, engine=engine)
    assert run.outcome == "diverged"
    assert np.isfinite(run.last().outputs(np.zeros(4))).all() and np.isfinite(run.best.score)


def test_an_episode_budget_is_exact():
    assert len(finished(episodes=37).episodes) == 37


def test_snapshots_stay_bounded_and_crowd_where_the_score_moved():
    kept = ()
    for step in range(400):
        policy = type("Scored", (), {"nbytes": 1000, "score": 500 / (1 + np.exp((100 - step) / 6))})
        kept = thinned((*kept, Snapshot(step, step, policy)))
    steps = [snapshot.step for snapshot in kept]
    assert len(steps) == MAX_SNAPSHOTS and (steps[0], steps[-1]) == (0, 399)
    assert sum(80 <= step <= 120 for step in steps) >= 15  # a tenth of the run

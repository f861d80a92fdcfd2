"""Model-predictive control: its update, its model, its policy and its runs."""

import copy
import itertools
import json

import gymnasium
import numpy as np
import pytest
from helpers import finished, new_run
from scipy.special import softmax

import upright
from upright.agents.algorithms.mpc import Mpc, MpcSettings, smoothed
from upright.agents.files.policy_file import policy_from_state
from upright.agents.policies.planning import Controller
from upright.agents.support.tensor_tree import pack, unpack
from upright.agents.training.planner import planner
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError

QUICK = {"horizon": 8, "samples": 8, "iterations": 1, "hold": 2}
COMPILED = [name for name, task in TASKS.items() if task.batched and not task.finite]


def played(policy, task, seed, steps=10**6):
    episode = Episode(task, seed)
    policy.reset()
    while not episode.done and len(episode.actions) < steps:
        episode.step(policy.act(episode.obs))
    return episode


def test_each_methods_weights():
    returns = np.array([[1.0, 4.0, -2.0, 3.0], [5000.0, 5001.0, 0.0, 5001.0]])
    weights = {
        method: Mpc.weights(MpcSettings(method=method, samples=4, elite_share=0.5, temperature=2), returns)
        for method in ("shooting", "cem", "mppi")
    }
    assert weights["shooting"].tolist() == [[0, 1, 0, 0], [0, 1, 0, 0]]
    assert weights["cem"].tolist() == [[0, 0.5, 0, 0.5], [0, 0.5, 0, 0.5]]
    assert weights["mppi"] == pytest.approx(softmax(returns / 2, axis=1))


def test_smoothed_noise_is_an_ar1_process():
    noise = smoothed(np.random.default_rng(0).standard_normal((40_000, 4, 1)), 0.6)[..., 0]
    assert np.cov(noise.T) == pytest.approx(0.6 ** abs(np.arange(4) - np.arange(4)[:, None]), abs=0.03)


@pytest.mark.parametrize("method", ["shooting", "cem", "mppi"])
def test_each_method_finds_the_top_of_a_bowl(method):
    top = np.array([[0.5], [-0.3], [0.9]])
    s = MpcSettings(method=method, samples=256, iterations=12, temperature=1e-3, plan_noise=2, elite_share=0.02)
    space, start = TASKS["swing-up"].action_space, np.zeros((1, 3, 1), np.float32)
    plans = start
    for seed in range(3):
        rng = np.random.default_rng(seed)
        plans = Mpc.improve(s, space, plans, lambda tried: -((tried - top) ** 2).sum((2, 3)), rng).plan
    assert plans[0] == pytest.approx(top, abs=0.05)


def test_imagined_returns_are_gymnasiums_in_the_models_physics():
    policy = planner("pendulum", horizon=6, hold=2, gamma=0.9, model_gravity=0.5)
    env = gymnasium.make("Pendulum-v1", g=5.0)
    plans = np.random.default_rng(0).uniform(-1, 1, (1, 5, 3, 1)).astype(np.float32)
    expected = []
    for plan in plans[0]:
        obs, _ = env.reset(seed=3)
        expected.append(sum(0.9**t * env.step(2 * action)[1] for t, action in enumerate(plan.repeat(2, axis=0))))
    states = policy.model.corrected(None, obs[None])
    assert policy.model.returns(states, plans, policy.planner_settings, 0)[0] == pytest.approx(expected, rel=1e-5)


def test_discrete_plans_earn_what_cartpole_pays_less_the_cost_of_failing():
    policy = planner("cartpole", horizon=15, hold=5, hints=0, failure_cost=2)
    env = gymnasium.make("CartPole-v1")
    plans = np.array(list(itertools.product((0, 1), repeat=3)))
    expected = []
    for plan in plans:
        obs, _ = env.reset(seed=1)
        lasted = next((t + 1 for t, action in enumerate(plan.repeat(5)) if env.step(action)[2]), None)
        expected.append(15 if lasted is None else lasted - 2 * (16 - lasted))
    states = policy.model.corrected(None, obs[None])
    assert policy.model.returns(states, plans[None], policy.planner_settings, 0)[0].tolist() == expected
    assert len(set(expected)) > 1


def test_it_plans_for_the_reward_that_the_user_designed():
    policy = planner("pendulum", weight_angle=0)  # all that is left is to keep still
    assert np.cos(played(policy, policy.task, 0).physics.states[0, 0]) < -0.9


@pytest.mark.parametrize("name", COMPILED)
def test_observations_alone_keep_it_in_the_true_state(name):
    policy = planner(name, **QUICK)
    episode, controller = Episode(policy.task, 1), Controller(policy)
    rounds = name == "buggy"  # a wheel's angle is not observed, and does not matter
    while not episode.done and len(episode.actions) < 30:
        controller.see(episode.obs[None])
        physics = episode.physics
        assert physics.exact_obs_in(controller.states)[0] == pytest.approx(episode.obs, abs=0.01)
        if policy.task.guided and not rounds:
            joints = physics.dynamics.learning_reward
            assert controller.states[0, :joints] == pytest.approx(physics.states[0, :joints], abs=0.01)
        actions = controller.decide()
        controller.acted(actions)
        episode.step(actions[0])


def test_it_does_not_know_the_noise_that_an_episode_will_draw():
    policy = planner("lander", **QUICK)
    episode, controller = Episode(policy.task, 0), Controller(policy)
    controller.see(episode.obs[None])
    assert not np.array_equal(controller.states[0, -8:], episode.physics.states[0, -8:])
    controller.acted(np.array([2]))
    episode.step(2)
    error = abs(policy.task.physics(0).exact_obs_in(controller.states)[0] - episode.obs).max()
    assert 1e-5 < error < 0.05  # the engine's scatter, and nothing more


def test_it_swings_up_gymnasiums_pendulum_from_a_saved_file(tmp_path):
    planner("pendulum", horizon=20).save(tmp_path / "planner.safetensors")
    policy = upright.load_policy(tmp_path / "planner.safetensors")
    assert policy.settings["horizon"] == 20
    env = gymnasium.make("Pendulum-v1")
    obs, _ = env.reset(seed=4)
    policy.reset()
    score = 0.0
    for _ in range(200):
        obs, reward, *_ = env.step(policy.act(obs))
        score += reward
    assert obs[0] > 0.99 and score > -300
    assert upright.evaluate(policy, 3, seed=3).returns[1] == pytest.approx(score, abs=15)


def test_an_episode_is_the_same_alone_in_a_batch_and_from_a_copy():
    policy = planner("lander-throttle", **QUICK, max_steps=90)
    together = upright.evaluate(policy, 3, task=policy.task).returns
    for same in (policy, copy.deepcopy(policy), policy_from_state(policy.state())):
        assert [played(same, policy.task, seed).score for seed in range(3)] == pytest.approx(together, abs=1e-3)


def test_it_plans_past_a_delay_that_it_knows_of():
    knowing, unknowing = planner("cartpole", delay=6, max_steps=150), planner("cartpole")
    assert upright.evaluate(knowing, 2).mean == 150
    assert upright.evaluate(unknowing, 2, delay=6, max_steps=150).mean < 100


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("swing-up", 860), ("lander", 200), ("lander-throttle", 200)])
def test_the_presets_reach_their_marks(name, least):
    assert upright.evaluate(planner(name), 4, seed=5000).mean >= least


def test_a_run_resumes_exactly_after_a_change_of_horizon(tmp_path):
    run = new_run("lander", "mpc", **QUICK, max_steps=40, delay=1)
    run.advance(steps=15)
    run.change("horizon", 14)
    run.advance(steps=10)
    (tmp_path / "state").write_bytes(pack(run.learner.state(), "state", 1))
    again = Run(run.config)
    again.restore(run.state() | {"learner": unpack(tmp_path / "state", "state", 1)})
    for one in (run, again):
        one.advance(steps=40)
    assert again.learner.controller.plans.shape == (1, 7, 4)
    assert np.array_equal(again.learner.worlds.obs, run.learner.worlds.obs)


def test_a_run_is_solved_by_its_test_and_explains_its_search():
    run = finished("cartpole", "mpc", max_steps=30, horizon=10, samples=8)
    assert run.solved and (run.best.score, run.best.score_episodes) == (30, 100)
    assert run.history.evaluations.rows["episodes"].max() < 10  # there is no choice for validation to make

    run = new_run("pendulum", "mpc", temperature=2)
    run.advance(steps=3)
    view = run.learner.explain(run.learner.update_record)
    view.check()
    values = {part.tex: part.value for line in view.rule for part in line.parts if not isinstance(part, str)}
    assert values["w_i"] == pytest.approx(softmax(values["R_i"] / 2))
    assert values["u"] == pytest.approx(values["w_i"] @ values["u_i"], abs=1e-6)
    assert all(line.source().marked for line in view.rule)


def test_a_wrong_model_is_diagnosed_and_more_steps_are_not_advised():
    run = finished("cartpole", "mpc", max_steps=60, model_motors=10, hints=0, **QUICK)
    assert [(one.kind, one.settings) for one in run.findings] == [("planner-falls-short", {"model_motors": 1.0})]


def test_what_cannot_be_done_says_why(cli, tmp_path):
    policy = planner("pendulum")
    policy.save(path := tmp_path / "planner.safetensors")
    for arguments, words in (
        (("export", path, "--out", tmp_path / "out.onnx"), "nothing to export"),
        (("train", "cliff", "mpc"), "compiled physics"),
        (("train", "pendulum", "mpc", "--set", "hide=speeds"), "whole present state"),
    ):
        code, _, message = cli(*arguments)
        assert code == 2 and words in message
    with pytest.raises(upright.UserError, match="no network"):
        policy.probabilities([1, 0, 0])
    with pytest.raises(ValueError, match="observes 3 numbers"):
        policy.act([1, 0])
    with pytest.raises(upright.UserError, match="samples"):
        policy_from_state(policy.state() | {"settings": {"samples": 10**9}})
    with pytest.raises(upright.UserError, match="does not plan"):
        policy_from_state(policy.state() | {"algorithm": "ppo"})


def test_an_evaluation_or_a_sweep_can_change_the_planners_own_settings(cli, tmp_path):
    def made_with(gravity=10, **settings):
        policy = planner("pendulum", max_steps=30, **QUICK | settings)
        return upright.evaluate(policy, 2, gravity=gravity).mean

    policy = planner("pendulum", max_steps=30, **QUICK)
    assert upright.evaluate(policy, 2, horizon=2, gravity=5).mean == made_with(5, horizon=2) != made_with(5)
    found = upright.sweep(policy, {"Model-Mass": [0.3, 1], "gravity": [5, 10]}, 2, samples=4)
    expected = [[made_with(gravity, model_mass=mass, samples=4) for gravity in (5, 10)] for mass in (0.3, 1)]
    assert found.means.tolist() == expected and [axis.trained for axis in found.axes] == [1, 10]

    policy.save(path := tmp_path / "planner.safetensors")
    _, out, _ = cli("eval", path, "--episodes", 2, "--set", "samples=4", "--sweep", "model_mass=0.3,1", "--json")
    assert [one["mean"] for one in json.loads(out)["sweep"]] == [row[1] for row in expected]
    with pytest.raises(UserError, match="cannot also have one value"):
        upright.sweep(policy, {"horizon": [2, 4]}, horizon=3)
    with pytest.raises(UserError, match="no part in planning"):
        upright.evaluate(policy, input_gain=2)

"""A policy that sees only part of each observation, and remembers its latest steps."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from helpers import NEEDS_BOX2D, finished, pairs

import upright
from upright.agents.files.export import export_policy
from upright.agents.files.replay import Replay
from upright.agents.training.teach import teach
from upright.sim.catalogue import get_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.core.worlds import Worlds

BLIND = {"hide": "speeds", "history": 4}
BRIEF = {"steps": 300, "max_steps": 20}


@pytest.fixture(scope="module")
def balancer():
    return finished("cartpole", "ppo", **BLIND).best


def play(env, policy, seed):
    policy.reset()
    obs, _ = env.reset(seed=seed)
    total, done = 0.0, False
    while not done:
        obs, reward, terminated, truncated, _ = env.step(policy.act(obs))
        total += reward
        done = terminated or truncated
    return total


def test_the_inputs_are_the_visible_numbers_and_then_each_steps_change_and_action():
    settings = {"hide": "speeds", "history": 3}
    plain, env = gymnasium.make("CartPole-v1"), gymnasium.make("upright/CartPole-v0", **settings)
    task = get_task("cartpole", settings)
    worlds = Worlds(task, 1, 3, np.zeros(10), np.ones(10), 1.0, layout=task.input_layout)
    seen = [plain.reset(seed=3)[0][::2]]
    assert env.reset(seed=3)[0].tolist() == worlds.obs[0].tolist() == [*seen[0], *[0] * 8]
    for action in (1, 1, 0):
        seen.append(plain.step(action)[0][::2])
        inputs = env.step(action)[0]
        worlds.step(np.array([action]))
    wanted = [*seen[3], *(seen[3] - seen[2]), 1, 0, *(seen[2] - seen[1]), 0, 1]
    assert env.observation_space.contains(inputs)
    np.testing.assert_allclose([inputs, worlds.obs[0]], [wanted, wanted], atol=1e-7)


def test_ppo_balances_gymnasiums_pole_without_its_speeds(balancer, tmp_path):
    balancer.save(tmp_path / "p.safetensors")
    policy = upright.load_policy(tmp_path / "p.safetensors")
    spoilt = gymnasium.wrappers.TransformObservation(
        gymnasium.make("CartPole-v1"), lambda obs: obs * [1, 0, 1, 0] + [0, 9, 0, -9], None
    )
    assert [play(spoilt, policy, seed) for seed in range(2)] == [500, 500]
    assert play(gymnasium.make("upright/CartPole-v0", **BLIND), policy, 0) == 500
    assert upright.evaluate(policy, 20, task="cartpole").mean > 475
    with pytest.raises(UserError, match="as they were in its training"):
        upright.evaluate(policy, hide="", history=1)
    with pytest.raises(UserError, match="as they were in its training"):
        upright.sweep(policy, {"history": [4]})


@NEEDS_BOX2D
def test_the_windy_lander_lands_in_gymnasiums_wind():
    env, policy = gymnasium.make("LunarLander-v3", enable_wind=True), upright.load_policy("lander-ppo-windy")
    assert np.mean([play(env, policy, seed) for seed in range(20)]) > 255  # 270, less three standard errors


def test_only_acting_adds_to_the_history_and_reset_clears_it(balancer):
    first, second = np.array([[0, 0, 0.01, 0], [0.02, 0, 0.05, 0]], np.float32)
    balancer.reset()
    fresh = balancer.outputs(second)
    balancer.act(first)
    remembering = balancer.outputs(second)
    balancer.values(first + 1)
    balancer.act(second)
    assert np.array_equal(balancer.outputs(second), remembering) and not np.array_equal(remembering, fresh)
    balancer.reset()
    assert np.array_equal(balancer.outputs(second), fresh)


@pytest.mark.parametrize(("task", "algorithm"), [pair for pair in pairs("cartpole") if pair[0] != "lake"])
def test_every_algorithms_policy_acts_as_it_is_evaluated(task, algorithm):
    run = finished(task, algorithm, hide="speeds", history=2, **BRIEF)
    policy = run.last()
    env = gymnasium.make({"cartpole": "CartPole-v1", "pendulum": "Pendulum-v1"}[task], max_episode_steps=20)
    assert play(env, policy, 5) == pytest.approx(upright.evaluate(policy, 1, 5).mean, rel=1e-4)


@pytest.mark.parametrize("task", ["cartpole", "pendulum"])
def test_an_export_is_handed_its_memory_and_acts_as_the_policy(task, tmp_path):
    policy = finished(task, "ppo", **BLIND | BRIEF).last()
    export_policy(policy, tmp_path / "p.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "p.onnx")
    memory = np.zeros((1, session.get_inputs()[1].shape[1]), np.float32)
    episode = Episode(policy.task, 0)
    for _ in range(7):
        outputs, memory = session.run(None, {"obs": episode.obs[None], "memory": memory})
        action = policy.act(episode.obs)
        wanted = action if policy.head.continuous else policy.outputs(episode.obs)
        np.testing.assert_allclose(outputs[0], wanted, atol=1e-4)
        episode.step(action)


def test_an_export_without_a_history_takes_just_the_whole_observation(tmp_path):
    policy = finished("cartpole", "ppo", hide="cart position", **BRIEF).last()
    export_policy(policy, tmp_path / "p.pt2")
    obs = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)
    found = torch.export.load(tmp_path / "p.pt2").module()(torch.tensor(obs))
    np.testing.assert_allclose(found, policy.outputs(obs * [0, 1, 1, 1]), atol=1e-5)


@pytest.mark.slow
def test_a_clone_learns_from_the_history_too(balancer):
    replays = []
    for seed in range(4):
        episode = Episode(balancer.task, seed)
        balancer.reset()
        while not episode.done:
            episode.step(balancer.act(episode.obs))
        replays.append(Replay.of(episode))
    assert teach(replays).after > 300

"""Held noise, a spread on a schedule, and curiosity."""

import numpy as np
import pytest
from helpers import finished, new_run
from scipy import stats

import upright
from upright.agents.algorithms.parts.curiosity import LEARNING_RATE, Curiosity
from upright.agents.algorithms.parts.held_noise import LONGEST_HOLD, HeldNoise, hold_lengths
from upright.agents.files.policy_file import load_policy, policy_from_state
from upright.agents.policies.heads import Gaussian, Softmax
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError
from upright.sim.core.masks import MASKED


def noise_in(task, worlds):
    """Held noise in worlds whose episodes are under way."""
    playing = new_run(task, "ppo", worlds=worlds).worlds
    playing.lengths[:] = 1
    return HeldNoise(playing, np.random.default_rng(0)), playing


def test_a_hold_lasts_at_least_n_steps_one_time_in_n():
    lengths = hold_lengths((np.arange(100_000) + 0.5) / 100_000)
    assert [np.mean(lengths >= n) for n in (1, 2, 10, 100)] == pytest.approx([1, 1 / 2, 1 / 10, 1 / 100])
    assert lengths.max() == LONGEST_HOLD


def test_held_noise_is_normal_at_each_step_and_alike_from_one_step_to_the_next():
    noise, worlds = noise_in("pendulum", 1000)
    outputs = np.tile(np.float32([0.5, np.log(0.2)]), (1000, 1))
    actions = np.array([noise.sample(Gaussian(outputs))[:, 0] for _ in range(400)])
    assert stats.kstest(actions[-1], stats.norm(0.5, 0.2).cdf).pvalue > 0.01
    mean_hold = sum(1 / n for n in range(1, LONGEST_HOLD + 1))
    assert np.mean(actions[200:] != actions[199:-1]) == pytest.approx(1 / mean_hold, abs=0.01)
    worlds.lengths[:] = 0
    assert (noise.sample(Gaussian(outputs))[:, 0] != actions[-1]).all()


def test_held_choices_keep_their_chances_and_obey_masks():
    noise, _ = noise_in("cartpole", 1000)
    outputs = np.tile(np.float32([np.log(0.2), MASKED, np.log(0.8)]), (1000, 1))
    drawn = np.concatenate([noise.sample(Softmax(outputs)) for _ in range(20)])
    explored = np.concatenate([noise.epsilon_greedy(outputs, 0.5) for _ in range(20)])
    assert np.bincount(drawn) / len(drawn) == pytest.approx([0.2, 0, 0.8], abs=0.03)
    assert np.bincount(explored) / len(explored) == pytest.approx([0.25, 0, 0.75], abs=0.03)
    assert 1 not in drawn and 1 not in explored


@pytest.mark.parametrize(
    ("task", "algorithm", "steps"),
    [("MountainCar-v0", "dqn", 60_000), ("MountainCarContinuous-v0", "sac", 5000)],
)
def test_the_default_settings_find_the_mountain_cars_flag_and_fresh_noise_does_not(task, algorithm, steps):
    def flags_reached(**settings):
        """By its random actions alone, with no update and no evaluation after the first."""
        random_only = {"epsilon_end": 1} if algorithm == "dqn" else {}
        count = 0
        for seed in range(1 if algorithm == "dqn" else 3):
            run = new_run(task, algorithm, seed=seed, warmup_steps=steps, **random_only, **settings)
            while run.steps < steps:
                run.learner.tick()
            count += run.learner.memory.terminated.sum()
        return count

    assert flags_reached() >= 2 and flags_reached(hold_steps=0) == 0


@pytest.mark.parametrize(
    ("steps", "span", "expected"), [(20_000, 40_000, 0.4), (50_000, 40_000, 0.2), (20_000, 0, 0.2)]
)
def test_a_scheduled_spread_falls_by_a_steady_factor_in_every_state_despite_an_entropy_bonus(steps, span, expected):
    schedule = {"action_deviation": 0.8, "final_deviation": 0.2, "decay_steps": span, "final_rate": 1}
    small = {"worlds": 4, "epochs": 8, "learning_rate": 0.001, "eval_every": 10**6}
    run = finished("pendulum", "ppo", steps=steps, entropy_bonus=0.5, **schedule, **small)
    learner = run.learner
    deviations = np.exp(learner.head(learner.actor(learner.rollout.obs[0])).log_deviation)
    assert deviations == pytest.approx(expected, rel=0.15)


def test_a_run_from_a_policy_does_not_begin_the_schedule_again():
    def train(**options):
        return upright.train("MountainCarContinuous-v0", "ppo", steps=10, **options)

    first = train()
    assert first.learner.settings.final_deviation > 0
    assert train(start=first.last()).learner.settings.final_deviation == 0


def test_the_predictor_learns_as_torch_does():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    curiosity = Curiosity(TASKS["cartpole"], rng)
    obs = rng.standard_normal((32, 4), np.float32)
    start = curiosity.freeze()
    x, targets = torch.tensor(obs), torch.tensor(start.target(obs))
    weights = [torch.tensor(part, requires_grad=True) for layer in start.predictor.layers for part in layer]
    optimiser = torch.optim.Adam(weights, LEARNING_RATE, eps=1e-7)
    for _ in range(20):
        errors = (x @ weights[0] + weights[1]).relu() @ weights[2] + weights[3] - targets
        assert curiosity.learn(obs) == pytest.approx(errors.square().mean(1).sqrt().detach().numpy(), abs=1e-3)
        optimiser.zero_grad()
        (errors.square().sum(1) / 2).mean().backward()
        optimiser.step()
    assert np.array_equal(curiosity.freeze().target.weights, start.target.weights)
    assert curiosity.freeze()(obs)[:, 0] == pytest.approx(curiosity.novelty(obs), abs=1e-5)


@pytest.mark.parametrize("task", ["maze", "pendulum"])
def test_states_stop_seeming_new_only_where_it_has_been(task):
    rng = np.random.default_rng(0)
    curiosity = Curiosity(TASKS[task], rng)
    if task == "maze":
        seen, unseen = np.arange(40, dtype=np.float32).reshape(2, 20, 1)
    else:
        seen, unseen = (rng.normal(centre, 0.1, (50, 3)).astype(np.float32) for centre in (-0.5, 0.5))
    assert 0.5 < curiosity.novelty(seen).mean() < 2
    for _ in range(500):
        curiosity.learn(seen)
    assert 5 * curiosity.novelty(seen).max() < curiosity.novelty(unseen).min()


def test_ppo_learns_from_the_bonus_and_reports_the_true_return():
    run = new_run("cliff", "ppo", curiosity=2, max_steps=10, reward_scale=0.5, layout="S" + "." * 20 + "G")
    learner = run.learner
    before = learner.policy()
    while not learner.rollout.full:
        learner.tick()
    novelty = before.novelties(learner.rollout.next_obs.reshape(-1, 1))
    assert learner.rollout.rewards.ravel() == pytest.approx(0.5 * (-1 + 2 * novelty), abs=1e-5)
    assert set(run.episodes["return"]) == set(run.episodes["shaped_return"]) == {-10}


def test_dqn_adds_the_bonus_as_it_is_now_and_remembers_the_true_reward():
    settings = {"curiosity": 2, "reward_scale": 0.5, "lookahead": 1, "warmup_steps": 100, "train_every": 1}
    learner = new_run("cliff", "dqn", max_steps=10, layout="S" + "." * 20 + "G", **settings).learner
    while learner.updates < 50 or not learner.update_is_due():
        learner.tick()
    before = learner.policy()
    learner.tick()
    batch = learner.update_record.batch
    assert batch.returns == pytest.approx(0.5 * (-1 + 2 * before.novelties(batch.next_obs)), abs=1e-5)
    assert set(learner.memory.rewards[: learner.memory.added].ravel()) == {-0.5}


def test_a_policy_file_keeps_what_seemed_new(tmp_path):
    policy = finished("cartpole", "ppo", curiosity=0.1, steps=1500).policy()
    policy.save(tmp_path / "curious.safetensors")
    obs = np.random.default_rng(0).normal(0, 0.1, (5, 4))
    assert np.array_equal(load_policy(tmp_path / "curious.safetensors").novelties(obs), policy.novelties(obs))
    assert new_run("cartpole", "ppo").policy().novelties(obs) is None
    with pytest.raises(UserError, match="novelty does not match"):
        policy_from_state(policy.state() | {"novelty": policy.actor.state()})

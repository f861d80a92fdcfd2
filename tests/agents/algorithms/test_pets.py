"""PETS: its ensemble against plain NumPy and torch, the reward functions against the physics, and whole runs."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from helpers import finished, new_run, same_weights

import upright
from upright.agents.algorithms.explanation import Term
from upright.agents.algorithms.parts.model_data import examples_in
from upright.agents.algorithms.pets import LEAST_VARIANCE, Pets
from upright.agents.files.policy_file import policy_from_state
from upright.agents.networks.ensemble import Ensemble, output_places
from upright.agents.networks.functions import Layers
from upright.agents.networks.network import random_layers
from upright.agents.networks.torch_engine import sequential
from upright.agents.training.run_folder import RunFolder
from upright.app.model.training.stops import Stop, examine
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError

QUICK = {"samples": 8, "horizon": 6, "iterations": 1, "fit_updates": 5, "warmup_steps": 12, "fit_every": 9}
QUICK |= {"max_steps": 20, "steps": 60, "eval_every": 25}


def learner_after(count, task="pendulum", **settings):
    """A learner that has taken so many steps and finished its fits, with no evaluations."""
    learner = new_run(task, "pets", **settings).learner
    while learner.worlds.steps < count or learner.updates_left:
        learner.tick()
    return learner


@pytest.fixture(scope="module")
def trained():
    return learner_after(200, seed=3).policy()


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if task.reward_function])
def test_a_reward_function_gives_what_the_physics_does(name):
    task, simulator, rng = TASKS[name], upright.simulator(name), np.random.default_rng(0)
    space, states = task.action_space, simulator.reset(range(20))
    ever_terminated = False
    for _ in range(20):
        actions = rng.uniform(*space.bounds, (20, 1)) if space.continuous else rng.integers(2, size=20)
        for _ in range(10):
            before = simulator.observe(states)
            states, rewards, terminated = simulator.step(states, actions)
            told = task.reward_function(task.params, before, actions, simulator.observe(states))
            np.testing.assert_allclose(told[0], rewards, atol=2e-5)
            assert told[1].tolist() == terminated.tolist()
            ever_terminated |= terminated.any()
            states[terminated] = simulator.reset(range(20))[terminated]
    assert ever_terminated == (name not in ("pendulum", "swing-up"))


@pytest.mark.parametrize(("hidden", "activation"), [((33, 7), "tanh"), ((5,), "relu"), ((), "tanh")])
def test_the_compiled_rollout_is_each_network_applied_again_and_again(hidden, activation):
    rng = np.random.default_rng(0)
    members = [random_layers((7, *hidden, 8), activation, 0.5, rng) for _ in range(2)]
    for member in members:
        member.weights += rng.normal(0, 0.05, member.weights.shape)  # so that the biases are not 0
    shift, scale, units = rng.normal(size=5), rng.uniform(0.2, 1, 5), np.array([0.1, 0.2, 0.3, 0.4])
    ensemble = Ensemble(members, shift, scale, output_places(TASKS["swing-up"].observation_space), units)
    starts, actions = rng.normal(size=(4, 37)), rng.uniform(-1, 1, (37, 6, 1))

    def observed(x, angle, speed, spin):
        return np.stack([x, np.cos(angle), np.sin(angle), speed, spin], axis=1)

    futures = ensemble.futures(observed(*starts), actions)
    for number, member in enumerate(members):
        states = starts
        for time in range(6):
            inputs = np.hstack([(observed(*states) - shift) * scale, actions[:, time], np.zeros((37, 1))])
            states = states + (member(inputs)[:, :4] * units).T
            np.testing.assert_allclose(futures[:, time + 1, number].T, observed(*states), atol=2e-3)


def test_a_plans_return_stops_at_a_fall():
    """A model that tilts the pole by 0.05 rad at every step passes 12° in its fifth."""
    policy = new_run("cartpole", "pets", horizon=9, hold=1).policy()
    matrix, bias = np.zeros((8, 8)), np.eye(8)[2] * 0.05
    state = policy.model.state() | {"members": [Layers([(matrix, bias)], "tanh").state()], "units": np.ones(4)}
    model = Pets.load_model(state, policy.task, policy.planner_settings)
    starts = np.array([[0, 0, 0, 0], [0, 0, 0.2, 0], [0, 0, -0.25, 0]], np.float32)
    returns = model.returns(starts, np.zeros((3, 2, 9), int), policy.planner_settings, 0)
    assert returns.tolist() == [
        [5, 5],
        [1, 1],
        [9, 9],
    ]


def test_an_update_descends_the_loss_in_the_files_heading():
    learner = learner_after(40, **QUICK)
    twin = sequential(learner.members[0].freeze()).double()
    learner.updates_left = 1
    learner.update()
    inputs, changes, _ = (torch.tensor(array[learner.update_record.rows]).double() for array in learner.examples)
    means, logs = twin(inputs).chunk(2, dim=1)
    deviations = (torch.exp(2 * logs) + LEAST_VARIANCE).sqrt()
    log_likelihoods = torch.distributions.Normal(means, deviations).log_prob(changes / torch.tensor(learner.units))
    loss = -(deviations.detach() * log_likelihoods).sum(1).mean()
    expected = torch.cat([one.t().ravel() for one in torch.autograd.grad(loss, list(twin.parameters()))])
    np.testing.assert_allclose(learner.members[0].gradient(), expected, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("delay", [0, 2])
def test_examples_are_real_stretches_of_one_episode_with_the_actions_that_took_effect(delay):
    learner = learner_after(50, **QUICK | {"hold": 3, "memory": 25, "delay": delay})
    inputs, changes, _ = examples_in(learner.memory, learner.worlds, 3)
    assert len(inputs) == 13 + 8  # the memory holds the last 15 steps of one episode, and 10 of the next

    inputs, changes, _ = examples_in(learner.memory, learner.worlds, 1)
    _, sines, spins = learner.worlds.raw(inputs).T
    pulls = (15 * sines + 3 * 2 * inputs[:, 3]) * 0.05  # Pendulum-v1's equation
    new_spins = np.clip(spins + pulls, -8, 8)
    np.testing.assert_allclose(changes, np.stack([new_spins * 0.05, new_spins - spins], axis=1), atol=1e-4)


def test_one_episode_is_enough_to_swing_up_gymnasiums_pendulum(trained, tmp_path):
    trained.save(tmp_path / "pets.safetensors")
    policy, env = upright.load_policy(tmp_path / "pets.safetensors"), gymnasium.make("Pendulum-v1")
    assert policy.steps == 200
    for seed in range(3):
        obs, _ = env.reset(seed=seed)
        policy.reset()
        for _ in range(120):
            obs, *_ = env.step(policy.act(obs))
        assert obs[0] > 0.9


def test_a_copy_of_a_policy_goes_on_as_the_policy_does(trained):
    obs = np.array([0.6, 0.8, 1.0])
    trained.reset()
    trained.act(obs)
    assert copy.deepcopy(trained).act(obs) == trained.act(obs)


def test_the_error_and_the_disagreement_shrink(trained):
    first, *_, last = trained.model.checks
    assert (first[0], last[0]) == (40, 200)
    assert last[1] < first[1] / 10 and last[2] < first[2] / 10


def test_it_plans_for_a_designed_reward(trained):
    def last_cosine(policy):
        simulator = upright.simulator("pendulum")
        states = simulator.reset([4])
        policy.reset()
        for _ in range(100):
            states, *_ = simulator.step(states, policy.act(simulator.observe(states)))
        return simulator.observe(states)[0, 0]

    hanging = policy_from_state(trained.state() | {"task_settings": trained.task_settings | {"weight_angle": -1}})
    assert last_cosine(hanging) < -0.9 and last_cosine(trained) > 0.9


@pytest.mark.parametrize(
    ("task", "settings"), [("swing-up", {"hold": 3, "delay": 1}), ("cartpole", {"hold": 2, "engine": "torch"})]
)
def test_a_run_resumes_exactly_even_within_a_fit(tmp_path, task, settings):
    whole = finished(task, "pets", **QUICK | settings)
    folder = RunFolder.create(new_run(task, "pets", **QUICK | settings), tmp_path / "run")
    for stop in (lambda learner: learner.worlds.steps == 7, lambda learner: learner.updates == 7):
        folder.run.advance(until=lambda run=folder.run, stop=stop: stop(run.learner))
        folder.save()
        folder.close()
        folder = RunFolder.resume(tmp_path / "run")
    folder.run.advance()
    folder.close()
    assert folder.run.learner.memory.added == folder.run.steps == 60
    assert same_weights(whole.last(), folder.run.last())
    assert {"model error", "disagreement"} <= set(whole.history.diagnostics)


@pytest.mark.parametrize("task", ["swing-up", "cartpole"])
def test_the_microscope_shows_fits_and_searches_and_its_equations_hold(task):
    run, views = new_run(task, "pets", **QUICK | {"hold": 2}), {}
    for _ in range(7):
        run.advance(until=Stop(run, "update"))
        examined = examine(run.learner, None)
        assert not examined.problem
        views[examined.explanation.noun] = examined.explanation
    assert set(views) == {"example", "candidate"}
    error, loss, _ = ([part.value for part in one.parts if isinstance(part, Term)] for one in views["example"].rule)
    np.testing.assert_allclose(error[0], (error[1] - error[2]) / error[3], rtol=1e-5)
    np.testing.assert_allclose(loss[0], loss[1] * (loss[2] + loss[3]), rtol=1e-5)
    assert all(one.source().marked for one in views["example"].rule)


@pytest.mark.parametrize(
    ("task", "settings", "words"),
    [
        ("lander", {}, "lander has no such function"),
        ("maze", {}, "maze has no such function"),
        ("pendulum", {"hide": "speeds"}, "takes no hide"),
        ("pendulum", {"hold": 5, "memory": 4}, "cannot learn 5 steps at once"),
    ],
)
def test_what_it_cannot_learn_is_refused_with_the_reason(task, settings, words):
    with pytest.raises(UserError, match=words):
        new_run(task, "pets", **settings)


def test_a_model_is_refused_another_hold(trained):
    assert trained.with_settings(horizon=5).planner_settings.horizon == 5
    with pytest.raises(UserError, match="learnt with hold = 1"):
        trained.with_settings(hold=2)


@pytest.mark.parametrize(
    "damage", [{"places": np.array([[0, 1], [9, -1]])}, {"members": []}, {"units": np.ones(7)}, {"checks": np.ones(3)}]
)
def test_a_damaged_model_is_refused(trained, damage):
    state = trained.state()
    with pytest.raises((UserError, ValueError)):
        policy_from_state(state | {"actor": state["actor"] | damage})

"""The readings, against torch and by hand."""

import math

import numpy as np
import pytest

import upright
from upright.agents.algorithms.dqn import Dqn
from upright.agents.algorithms.parts import measures
from upright.agents.algorithms.readings import READINGS, reading
from upright.agents.networks.engine import Engine
from upright.agents.networks.functions import Layers
from upright.agents.networks.wrappers import NetworkWrapper
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.tests.helpers import CONTINUOUS, DISCRETE, new_run, same_weights

VALUES = {"predicted value", "largest value"}
NETWORK = VALUES | {"explained variance", "gradient norm", "action spread"}
POLICY = NETWORK | {"critic gradient norm", "kl", "entropy"}
EXPECTED = {
    "ppo": POLICY | {"clipped share"},
    **dict.fromkeys(["a2c", "reinforce", "actor-critic", "q-actor-critic"], POLICY),
    **dict.fromkeys(["dqn", "double-dqn"], NETWORK),
    **dict.fromkeys(["sac", "td3"], NETWORK | {"critic gradient norm"}),
    **dict.fromkeys(["q-learning", "sarsa", "monte-carlo"], VALUES),
}


def updated(task, algorithm, **settings):
    run = new_run(task, algorithm, **settings)
    run.advance(steps=2500)
    return run.learner


@pytest.mark.parametrize(
    ("task", "algorithm"), [*(("cartpole", one) for one in DISCRETE), *(("pendulum", one) for one in CONTINUOUS)]
)
def test_each_learner_has_its_readings_and_they_change_nothing(task, algorithm):
    config = resolve(task, algorithm, {"max_steps": 40})
    if hasattr(config.settings, "warmup_steps"):
        config = resolve(task, algorithm, {"max_steps": 40, "warmup_steps": 500, "train_every": 40})
    read, unread = Run(config, diagnostics=False).learner, Run(config, diagnostics=False).learner
    found = {}
    for _ in range(150):
        read.tick(), unread.tick()
        found |= read.diagnostics() | read.readings()
    assert EXPECTED.get(algorithm, set()) <= found.keys() <= READINGS.keys()
    assert np.isfinite(list(found.values())).all()
    assert same_weights(read, unread)
    assert read.rng.bit_generator.state == unread.rng.bit_generator.state


def test_a_plugins_noisy_network_and_own_readings_are_left_alone():
    learner = updated("cartpole", "dqn")

    class Noisy(NetworkWrapper):
        def through(self, function, x):
            return function(x) + learner.rng.random()

    learner.update_record = learner.update_record._replace(online=Noisy(learner.online))
    learner.latest["action spread"] = 7
    before = learner.rng.bit_generator.state
    assert (learner.diagnostics() | learner.readings())["action spread"] == 7
    assert learner.rng.bit_generator.state == before
    assert reading("my own").label == "my own"


@pytest.mark.parametrize("engine", ["compiled", "torch"])
def test_dqns_gradient_norm_is_torchs_from_before_clipping(engine):
    torch = pytest.importorskip("torch")
    from upright.agents.networks.torch_engine import sequential

    learner = updated("cartpole", "dqn", engine=engine, max_grad_norm=1e-4, huber=0, train_every=200)
    twin = sequential(learner.online.freeze())
    Dqn.update(learner)
    u = learner.update_record
    q = twin(torch.tensor(u.batch.obs))[range(len(u.targets)), u.batch.actions]
    ((torch.tensor(u.targets) - q) ** 2 / 2).mean().backward()
    found, scale = learner.readings(), learner.settings.reward_scale
    norm = torch.nn.utils.clip_grad_norm_(twin.parameters(), 1.0).item()
    assert found["gradient norm"] == pytest.approx(norm, rel=1e-3)
    assert norm > 1e-3
    assert found["predicted value"] == pytest.approx(q.mean().item() / scale, rel=1e-3)
    assert found["largest value"] == pytest.approx(q.abs().max().item() / scale, rel=1e-3)


@pytest.mark.parametrize("engine", ["compiled", "torch"])
@pytest.mark.parametrize(
    ("activation", "expected"), [("relu", {"dead units": 0.5}), ("tanh", {"saturated units": 0.75})]
)
def test_idle_units_are_counted_in_the_worst_layer(engine, activation, expected):
    first = np.array([[0.1, -0.1]]), np.zeros(2)  # each of these is alive on one side
    second = np.zeros((2, 4)), np.array([-9.0, -9.0, 9.0, 0.5])
    network = Engine(engine).build(Layers([first, second, (np.ones((4, 1)), np.zeros(1))], activation), "sgd", 0)
    inputs = np.linspace(-1, 1, 500, dtype=np.float32)[:, None]
    assert measures.idle_units([(network, inputs)], activation) == expected
    assert network.gradient_norm() is None


def test_ppos_kl_and_clipped_share_are_those_of_its_last_epoch():
    learner = updated("cartpole", "ppo", learning_rate=0.05)
    last = [one for one in learner.update_record.minibatches if one.epoch == learner.settings.epochs]
    ratios = np.concatenate([one.ratios for one in last]).astype(float)
    found = learner.readings()
    assert len(ratios) == learner.rollout.size
    assert found["clipped share"] == pytest.approx(np.mean((ratios < 0.8) | (ratios > 1.2)))
    assert found["kl"] == pytest.approx(np.mean(ratios - 1 - np.log(ratios)), rel=1e-3)


def test_the_estimate_of_kl_is_exact_when_each_action_comes_as_often_as_it_should():
    old, new = np.array([0.75, 0.25]), np.array([0.5, 0.5])
    expected = 0.75 * math.log(1.5) + 0.25 * math.log(0.5)
    assert measures.kl_divergence(np.log(new / old)[[0, 0, 0, 1]]) == pytest.approx(expected)


def test_explained_variance_by_hand():
    targets = np.array([0.0, 4.0] * 4)  # of variance 4
    assert measures.value_fit(targets, np.array([-1.0, 1.0] * 4), 0.5) == {
        "predicted value": 4,
        "largest value": 6,
        "explained variance": 0.75,
    }
    assert measures.value_fit(targets, 100 * targets, 1)["explained variance"] == -1
    assert "explained variance" not in measures.value_fit(np.ones(8), targets, 1)


@pytest.mark.parametrize(
    ("actions", "spread"),
    [([2] * 8, 0), ([0, 1, 2, 3] * 2, 1), ([0, 3] * 4, 0.5), ([[-5.0, 0.3], [5.0, 0.3]] * 4, 0.5)],
)
def test_the_spread_of_actions_by_hand(actions, spread):
    assert measures.action_spread(np.array(actions), 4)["action spread"] == pytest.approx(spread)


def test_a_run_records_a_plugins_own_readings_and_learns_the_same(plugins_undone):
    @upright.register_algorithm
    class Mine(Dqn):
        name = "mine"

        def readings(self):
            return super().readings() | {"memory used": self.memory.added}

    config = resolve("cartpole", "mine", {"steps": 4000, "eval_every": 1000})
    read, unread = Run(config), Run(config, diagnostics=False)
    for run in (read, unread):
        run.advance()
    assert {"memory used", "gradient norm"} <= read.history.diagnostics.keys()
    assert same_weights(read.learner, unread.learner)

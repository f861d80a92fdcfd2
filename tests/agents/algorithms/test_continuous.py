"""Continuous actions: each loss stated in torch against the step really taken, and probes worked out on paper."""

import copy
import math

import numpy as np
import pytest
import torch
from helpers import CONTINUOUS, finished, new_run
from matplotlib.mathtext import MathTextParser
from probes import START, aim, endless_dial, invest
from scipy.stats import norm
from torch.distributions import Independent, Normal, TanhTransform, TransformedDistribution

from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.agents.algorithms.explanation import Term
from upright.agents.networks.torch_engine import sequential
from upright.agents.policies.heads import BINS, Gaussian, Squashed
from upright.agents.training.config import preset_values
from upright.app.model.training.stops import Stop, examine
from upright.sim.catalogue import get_task
from upright.sim.core.errors import UserError

WITH_A_DISCOUNT = [name for name in CONTINUOUS if "gamma" in ALGORITHMS[name].Settings.model_fields]
ENGINES = pytest.mark.parametrize("engine", ["compiled", "torch"])
SGD = {"optimiser": "sgd", "hidden": (20, 17), "learning_rate": 0.05, "critic_speed": 2, "worlds": 4, "gamma": 0.9}
REPLAY = SGD | {"warmup_steps": 1200, "batch_size": 50, "lookahead": 1, "target_blend": 0.3, "decay_steps": 0}


def tensor(array):
    return torch.as_tensor(np.array(array, float))


def twin(function):
    return sequential(function).double()


def normal(outputs):
    mean, log_deviation = outputs.chunk(2, -1)
    return Normal(mean, log_deviation.clamp(-5, 2).exp())


def assert_stepped(function, before, loss, rate):
    """Plain SGD has taken the weights of the module `before` to those of `function`."""
    gradients = torch.autograd.grad(loss, list(before.parameters()), retain_graph=True)
    step, start = (torch.cat([one.t().ravel() for one in part]).detach() for part in (gradients, before.parameters()))
    assert step.abs().max() > 1e-5
    np.testing.assert_allclose(
        start - tensor(function.weights), rate * step, atol=3e-7 + 1e-3 * rate * step.abs().max()
    )


def test_a_gaussians_density_entropy_and_gradient_are_torchs():
    rng = np.random.default_rng(0)
    outputs, weights = rng.normal(0, 3, (200, 6)).astype(np.float32), rng.normal(size=200).astype(np.float32)
    head, exact = Gaussian(outputs), tensor(outputs).requires_grad_()
    actions, pi = head.sample(rng), Independent(normal(exact), 1)
    np.testing.assert_allclose(head.log_prob(actions), pi.log_prob(tensor(actions)).detach(), atol=1e-3)
    np.testing.assert_allclose(head.entropy(), pi.entropy().detach(), atol=1e-5)
    (-(tensor(weights) * pi.log_prob(tensor(actions)) + 0.3 * pi.entropy()).mean()).backward()
    np.testing.assert_allclose(head.loss_gradient(actions, weights, 0.3), exact.grad, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("kind", [Gaussian, Squashed])
def test_the_chances_that_are_drawn_are_those_of_the_actions_that_are_taken(kind):
    head, rng = kind(np.tile(np.float32([0.6, -0.5]), (200_000, 1))), np.random.default_rng(0)
    actions = head.sample(rng).clip(-1, 1) if kind is Gaussian else head.draw(rng).actions
    chances = kind(head.outputs[0]).probabilities()[0]
    np.testing.assert_allclose(np.histogram(actions, BINS, (-1, 1))[0] / len(actions), chances, atol=0.003)
    top = 1 - 2 / BINS
    assert chances[-1] == pytest.approx(norm.sf(top if kind is Gaussian else math.atanh(top), 0.6, math.exp(-0.5)))


def test_a_squashed_action_keeps_a_finite_density_where_it_saturates():
    drawn = Squashed(np.float32([[60, 0], [-60, 0]])).draw(np.random.default_rng(0))
    u = np.abs([60, -60] + drawn.noise[:, 0])
    np.testing.assert_allclose(drawn.log_probs, norm.logpdf(drawn.noise[:, 0]) + 2 * u - math.log(4), rtol=1e-5)


def about_to_update(algorithm, engine, **settings):
    """On the lander, whose action has two numbers and whose episodes both end and run out of time."""
    learner = new_run("lander-throttle", algorithm, engine=engine, max_steps=100, **REPLAY | settings).learner
    while learner.worlds.steps < 1300:
        learner.tick()
    batch = learner.memory.draw(np.linspace(0, 0.999, 1300), 1, 0.9)
    assert 0 < (batch.discounts == 0).sum() < learner.memory.ended.sum()
    critics, targets = ([*map(twin, one.freeze().parts)] for one in (learner.critics, learner.target_critics))
    rng = copy.deepcopy(learner.rng)
    return learner, batch, critics, targets, lambda: tensor(rng.standard_normal(batch.actions.shape, np.float32))


def lowest(critics, obs, actions):
    return torch.stack([critic(torch.cat([tensor(obs), actions], 1))[:, 0] for critic in critics]).min(0).values


def assert_critics_fitted(learner, batch, critics, targets, future, moved=0.3):
    wanted, after = tensor(batch.returns) + tensor(batch.discounts) * future.detach(), learner.critics.freeze().parts
    for critic, now, target, lagging in zip(
        critics, after, targets, learner.target_critics.freeze().parts, strict=True
    ):
        assert_stepped(
            now, critic, ((wanted - lowest([critic], batch.obs, tensor(batch.actions))) ** 2).mean() / 2, 0.1
        )
        old = torch.cat([one.t().ravel() for one in target.parameters()]).detach().numpy()
        np.testing.assert_allclose(lagging.weights, old + moved * (now.weights - old), atol=1e-6)
    return [*map(twin, after)]


@ENGINES
@pytest.mark.parametrize("twins", [True, False])
def test_sac_takes_the_steps_of_its_three_losses(engine, twins):
    learner, batch, critics, targets, noise = about_to_update(
        "sac", engine, twin_critics=twins, temperature=0.2, target_entropy=-1
    )
    actor, log_alpha = twin(learner.actor.freeze()), learner.log_alpha
    learner.update(batch)

    def draw(obs):
        pi = normal(actor(tensor(obs)))
        actions = torch.tanh(pi.mean + pi.stddev * noise())
        return actions, math.exp(log_alpha), TransformedDistribution(pi, TanhTransform()).log_prob(actions).sum(1)

    actions, temperature, log_probs = draw(batch.next_obs)
    future = lowest(targets, batch.next_obs, actions) - temperature * log_probs
    critics = assert_critics_fitted(learner, batch, critics, targets, future)
    actions, temperature, log_probs = draw(batch.obs)
    loss = (temperature * log_probs - lowest(critics, batch.obs, actions)).mean()
    assert_stepped(learner.actor.freeze(), actor, loss, 0.05)
    assert learner.log_alpha - log_alpha == pytest.approx(1e-3 * (log_probs.mean().item() - 2), rel=1e-3)


@ENGINES
@pytest.mark.parametrize(
    ("settings", "moves"), [({}, False), ({}, True), ({"twin_critics": False, "policy_delay": 1}, True)]
)
def test_td3_takes_the_steps_of_its_two_losses_and_delays_the_actors(engine, settings, moves):
    learner, batch, critics, targets, noise = about_to_update("td3", engine, target_noise=0.4, **settings)
    before, target_actor, learner.updates = learner.actor.freeze(), twin(learner.target_actor.freeze()), int(moves)
    learner.update(batch)
    actions = (target_actor(tensor(batch.next_obs)).tanh() + (0.4 * noise()).clamp(-0.5, 0.5)).clamp(-1, 1)
    future = lowest(targets, batch.next_obs, actions)
    critics = assert_critics_fitted(learner, batch, critics, targets, future, 0.3 * moves)
    if moves:
        loss = -lowest(critics[:1], batch.obs, (actor := twin(before))(tensor(batch.obs)).tanh()).mean()
        assert_stepped(learner.actor.freeze(), actor, loss, 0.05)
    else:
        assert learner.actor.freeze().fingerprint == before.fingerprint


def explained(algorithm, **settings):
    """The networks before an update, the numbers under each of its equations, and its explanation."""
    run = new_run("lander-throttle", algorithm, max_steps=40, **SGD | {"decay_steps": 0} | settings)
    run.advance(steps=1400)
    for _ in range(4):
        before = run.policy()
        run.advance(until=Stop(run, "update"))
        found, problem, *_ = examine(run.learner, None)
        assert not problem
        for equation in found.rule:
            lines = [equation.source().lines[place] for place in equation.source().marked]
            assert all(any(phrase in line for line in lines) for phrase in equation.phrases), equation.label
            for part in equation.parts:
                MathTextParser("path").parse(f"${part if isinstance(part, str) else part.tex}$")
        numbers = {
            one.label: [part.value for part in one.parts if isinstance(part, Term) and part.value is not None]
            for one in found.rule
        }
        yield before, run.policy(), numbers, found


@pytest.mark.parametrize("algorithm", ["reinforce", "actor-critic", "a2c", "ppo"])
def test_the_policy_gradient_methods_move_a_gaussian_by_the_weights_that_they_show(algorithm):
    for before, after, numbers, found in explained(
        algorithm, entropy_bonus=0.05, action_deviation=0.1, learning_rate=1e-4
    ):
        (rate, weights, _, bonus), actor = numbers["Actor"], twin(before.actor)
        pi = Independent(normal(actor(tensor(before.scaled(found.moments.obs)))), 1)
        pushes = tensor(weights) * pi.log_prob(tensor(found.moments.actions)) + bonus * pi.entropy()
        assert_stepped(after.actor, actor, -pushes.sum() / (4 if algorithm == "reinforce" else found.samples), rate)
        chart = next(chart for chart in found.charts if getattr(chart, "filled", False))
        np.testing.assert_allclose(chart.series["after"](3), after.probabilities(found.moments.obs[3]), atol=1e-4)


@pytest.mark.parametrize("algorithm", ["td3", "sac"])
def test_the_critics_view_holds_as_it_is_written(algorithm):
    for before, after, numbers, found in explained(algorithm, **REPLAY):
        (target, reward, gamma, future), (_, first, second, *soft) = numbers["Target"], numbers["Future"]
        np.testing.assert_allclose(target, reward + gamma * future, atol=1e-5)
        bonus = soft[0] * soft[1] if soft else 0
        np.testing.assert_allclose(future, np.minimum(first, second) - bonus, atol=1e-5)
        (rate, target, shown), critic = numbers["Critics"], twin(before.critic.parts[0])
        values = lowest([critic], before.scaled(found.moments.obs), tensor(found.moments.actions))
        assert_stepped(after.critic.parts[0], critic, -(tensor(target - shown) * values).mean(), rate)
        ends = np.mean([profile(5) for profile in found.charts[1].series.values()], 0)[1, [0, -1]]
        tried = [[found.moments.actions[5, 0], side] for side in (-1, 1)]
        wanted = after.action_values(found.moments.obs[[5, 5]], tried) * after.reward_scale
        np.testing.assert_allclose(ends, wanted, atol=1e-4)
        if soft:
            new, old, rate, target_entropy, entropy = numbers["Entropy"]
            assert new == pytest.approx(old + rate * (target_entropy - entropy))


def on_probe(task, algorithm, **changes):
    """The pendulum's preset, but gentle enough to settle, and with too little entropy bonus to move the answer."""
    steps = 30_000 if algorithm in ("td3", "sac") else 100_000
    values = preset_values(get_task("pendulum"), ALGORITHMS[algorithm], "tuned") | {"steps": steps, "eval_every": 10**9}
    settling = {"fade_generations": 20} if algorithm == "cem" else {"decay_steps": steps, "final_rate": 0}
    settling |= {"entropy_bonus": 0.001, "action_deviation": 0.5} if "entropy_bonus" in values else {}
    settling |= {
        "td3": {"activation": "tanh"},
        "actor-critic": {"activation": "tanh", "learning_rate": 0.0003, "critic_speed": 20},
        "ppo": {"learning_rate": 0.002},
        "reinforce": {"activation": "tanh", "learning_rate": 0.002, "worlds": 32},
    }.get(algorithm, {})
    return finished(task, algorithm, **values | settling | changes).last()


@pytest.mark.parametrize("algorithm", CONTINUOUS)
@pytest.mark.parametrize(("best", "reachable"), [(1.2, 1.2), (5.0, 4.0)])
def test_it_finds_the_best_action_in_the_tasks_own_units_or_the_bound_nearest_it(algorithm, best, reachable):
    assert on_probe(aim(best), algorithm).act(START) == pytest.approx([reachable], abs=0.2)


@pytest.mark.parametrize("algorithm", WITH_A_DISCOUNT)
@pytest.mark.parametrize("gamma", [0.3, 0.7])
def test_it_invests_as_much_as_the_discount_makes_worthwhile(algorithm, gamma):
    policy = on_probe(invest(), algorithm, gamma=gamma)
    assert policy.act(START) == pytest.approx([4 * gamma], abs=0.35)
    assert algorithm == "grpo" or policy.values(START) == pytest.approx(8 * gamma**2, abs=0.5)


@pytest.mark.parametrize("algorithm", [name for name in WITH_A_DISCOUNT if name != "grpo"])  # it has no critic
def test_a_time_limit_is_not_an_ending(algorithm):
    assert on_probe(endless_dial(), algorithm, gamma=0.9).values(START) == pytest.approx(10, abs=1)


def test_at_a_fixed_temperature_sac_finds_the_boltzmann_policy():
    """π(a) ∝ exp(Q(a) / τ). For Q = -(a - 2)² and τ = 0.18 that is a Gaussian about 2, of deviation √(τ / 2) = 0.3."""
    policy = on_probe(aim(2.0), "sac", temperature=0.18, temperature_rate=0, reward_scale=1)
    chances, actions = policy.probabilities(START)[0], (np.arange(BINS) + 0.5) * 4 / BINS
    assert chances @ actions == pytest.approx(2, abs=0.05)
    assert math.sqrt(chances @ (actions - 2) ** 2) == pytest.approx(0.3, abs=0.03)


def test_a_learnt_temperature_brings_the_entropy_to_its_target():
    chances = on_probe(aim(2.0), "sac", target_entropy=-0.5, temperature_rate=0.01).probabilities(START)[0]
    assert -chances @ np.log(chances * BINS / 2 + 1e-30) == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize("algorithm", ["ppo", "td3", "sac"])
def test_a_run_that_blows_up_stops_with_its_last_good_policy(algorithm):
    run = finished(
        "pendulum", algorithm, optimiser="sgd", learning_rate=10, reward_scale=1000, activation="relu", max_grad_norm=0
    )
    assert run.outcome == "diverged" and np.isfinite(run.best.act([1, 0, 0])).all()


def test_q_is_given_for_many_actions_at_once_and_only_for_real_ones():
    policy, obs = finished("pendulum", "sac", steps=5000).last(), [1, 0, 0]
    wanted = [policy.action_values(obs, [torque]) for torque in (1, -2)]
    np.testing.assert_allclose(policy.action_values(obs, [[1], [-2]]), wanted, rtol=1e-5)
    for seen, actions in ([obs, obs], [[1]] * 3), (obs, [9]), (obs, [math.nan]), (obs, [[1, 1]]):
        with pytest.raises(UserError):
            policy.action_values(seen, actions)


def test_a_brain_for_discrete_actions_is_refused_before_it_trains(monkeypatch):
    monkeypatch.setattr(ALGORITHMS["cem"], "kind", "scores")
    with pytest.raises(UserError, match="needs one of: gaussian, squashed, direct"):
        new_run("pendulum", "cem")

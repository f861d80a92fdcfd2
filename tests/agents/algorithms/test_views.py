"""The microscope's numbers. Each rule must hold as it is written, and must give the update that really happened."""

import itertools

import numpy as np
import pytest
import torch
from helpers import new_run, same_weights
from matplotlib.mathtext import MathTextParser

from upright.agents.algorithms.explanation import Term
from upright.agents.networks.network import Network
from upright.agents.networks.torch_engine import sequential
from upright.app.model.stage.frozen_frame import frozen_frames_of
from upright.app.model.training.stops import STOPS, Stop, examine
from upright.sim.core.episode import Episode

SGD = {"optimiser": "sgd", "max_grad_norm": 0, "hidden": (8,), "learning_rate": 0.05, "worlds": 5, "gamma": 0.9}
REPLAY = SGD | {"warmup_steps": 100, "batch_size": 40}
ACTOR = SGD | {"entropy_bonus": 0.05, "critic_speed": 2}
CASES = [
    ("q-learning", {"worlds": 1}),
    ("q-learning", {"worlds": 9}),
    ("dqn", REPLAY | {"lookahead": 1}),
    ("dqn", REPLAY | {"lookahead": 3, "huber": 0.05, "target_network": False}),
    ("double-dqn", REPLAY),
    ("double-dqn", REPLAY | {"two_estimators": True}),
    ("reinforce", ACTOR),
    ("reinforce", ACTOR | {"baseline": "average", "standardise": False, "discount_updates": True}),
    ("reinforce", ACTOR | {"baseline": "none", "standardise": False}),
    ("actor-critic", ACTOR),
    ("q-actor-critic", ACTOR),
    ("q-actor-critic", ACTOR | {"subtract_value": False, "expected_sarsa": False}),
    ("a2c", ACTOR | {"gae_lambda": 0.8, "standardise": True}),
    ("grpo", SGD | {"group_size": 3, "batch_size": 32, "clip": 0.01, "kl_penalty": 0.5, "entropy_bonus": 0.05}),
    ("ppo", ACTOR | {"rollout_steps": 16, "batch_size": 32, "clip": 0.01, "learning_rate": 0.3}),
    ("cem", {"population": 12, "elite_share": 0.3}),
    ("cem", {"population": 12, "elite_share": 0.3, "full_covariance": True}),
]
EVERY_CASE = pytest.mark.parametrize(("algorithm", "settings"), CASES)


def next_update(run):
    run.advance(until=Stop(run, "update"))
    examined = examine(run.learner, None)
    assert not examined.problem
    return examined.explanation


def under_way(algorithm, settings, **more):
    """In worlds whose episodes both fail and run out of time, with a reward of the user's own."""
    run = new_run("cartpole", algorithm, max_steps=14, cost_angle=0.5, steps=10**6, **settings, **more)
    run.advance(steps=600)
    return run


def numbers(explanation):
    """The values under each equation's symbols, from left to right."""
    return {
        one.label: [part.value for part in one.parts if isinstance(part, Term) and part.value is not None]
        for one in explanation.rule
    }


def as_printed(parts, **values):
    """The right-hand side of an equation, worked out as a reader would: brackets first, then products, then sums.

    A symbol without a number is 0. So is a gradient, unless its TeX holds the name of one of `values`.
    """
    start = next(place for place, part in enumerate(parts) if isinstance(part, str)) + 1
    names, code = {"min": np.minimum}, ""
    for place, part in enumerate(parts[start:]):
        if isinstance(part, str):
            word = part.replace(r"\mathrm{min}", "min")
        else:
            word = f"x{place}"
            given = [value for name, value in values.items() if name in part.tex and r"\nabla" in part.tex]
            has_number = part.value is not None and np.asarray(part.value).dtype.kind in "fiu"
            names[word] = np.nan_to_num(part.value) if has_number else sum(given)
        if code and code[-1] not in "(+-/," and word[0] not in ")+-/,":
            code += "*"
        code += word
    return eval(code, names)


ARITHMETIC = {
    *("Target", "Return", "Error", "TD error", "Advantage", "Weight"),
    *("Ratio", "Objective", "Draw", "Mean", "Variance"),
}


@EVERY_CASE
def test_each_equation_holds_as_it_is_written(algorithm, settings):
    run = under_way(algorithm, settings)
    for _ in range(16):
        equations = [one for one in next_update(run).rule if one.label in ARITHMETIC]
        assert equations
        for label, parts, *_ in equations:
            np.testing.assert_allclose(parts[0].value, as_printed(parts), atol=2e-5, err_msg=label)


@pytest.mark.parametrize("algorithm", ["monte-carlo", "q-learning", "sarsa"])
def test_only_a_bootstrapped_error_is_called_a_td_error(algorithm):
    run = new_run("cliff", algorithm)
    symbols = [part for one in next_update(run).rule for part in one.parts if isinstance(part, Term)]
    called_td = any(one.tex == r"\delta" or "TD error" in one.meaning for one in symbols)
    called_monte_carlo = any("Monte Carlo error" in one.meaning for one in symbols)
    assert called_monte_carlo == (algorithm == "monte-carlo") != called_td


def test_ppo_without_clipping_shows_no_clip():
    found = next_update(under_way(*CASES[-3], clipping=False))
    objective = next(one.parts for one in found.rule if one.label == "Objective")
    assert [part.tex for part in objective[2:]] == [r"\rho", r"\hat{A}"] and "Clipping is off" in found.summary


@pytest.mark.parametrize(("task", "algorithm"), [("lander", "dqn"), ("pendulum", "td3")])
@pytest.mark.parametrize(("lookahead", "scale"), [(1, 1), (5, 0.05)])
def test_a_lookahead_and_a_reward_scale_are_in_plain_view(task, algorithm, lookahead, scale):
    run = new_run(task, algorithm, lookahead=lookahead, reward_scale=scale, warmup_steps=100)
    found = next_update(run)
    _, after = frozen_frames_of(run.task, found, 0, lookahead=examine(run.learner, None).lookahead)
    shown = ["n = 5 steps" in found.summary, "5 steps later" in after.caption, "multiplied by 0.05" in found.summary]
    assert shown == [lookahead == 5] * 3


def twin_of(network):
    return sequential(network.freeze()).double()


def assert_moved_by(network, twin, objective):
    """The weights are now the twin's, plus the objective's gradient."""
    step = torch.cat([grad.t().ravel() for grad in torch.autograd.grad(objective, list(twin.parameters()))]).numpy()
    before = torch.cat([one.t().ravel() for one in twin.parameters()]).detach().numpy()
    assert np.abs(step).max() > 1e-6
    np.testing.assert_allclose(
        network.freeze().weights - before, step, rtol=0.01, atol=5e-7 + 1e-3 * np.abs(step).max()
    )


def tensor(values):
    return torch.as_tensor(np.array(values, float))


@pytest.mark.parametrize("engine", ["compiled", "torch"])
@pytest.mark.parametrize(("algorithm", "settings"), CASES[2:-2])
def test_the_numbers_and_states_shown_give_the_weights_that_followed(algorithm, settings, engine):
    run = under_way(algorithm, settings, engine=engine)
    learner, names = run.learner, run.task.action_space.names
    for _ in range(7):
        networks = {name: one for name, one in vars(learner).items() if isinstance(one, Network)}
        twins = {name: twin_of(one) for name, one in networks.items()}
        found = next_update(run)
        shown, obs = numbers(found), tensor(run.policy().scaled(found.moments.obs))
        rows = np.arange(found.samples), found.moments.actions
        if "Update" in shown:
            name = "target" if "Q_B" in found.rule[-1].parts[-1].tex else "online"
            (rate, errors, actions), values = shown["Update"], twins[name](obs)[rows]
            np.testing.assert_allclose(shown["Error"][2], values.detach(), atol=1e-5)
            assert_moved_by(networks[name], twins[name], rate * (tensor(errors) * values).mean())
            assert_chose_and_valued(found, twins, name, tensor(run.policy().scaled(found.moments.next_obs)), settings)
        else:
            actions = shown["Actor"][2]
            rule = next(one.parts for one in found.rule if one.label == "Actor")
            pi = torch.distributions.Categorical(logits=twins["actor"](obs))
            pushes = tensor(as_printed(rule, log=1)) * pi.logits[rows] + tensor(as_printed(rule, H=1)) * pi.entropy()
            count = settings["worlds"] if algorithm == "reinforce" else found.samples
            assert_moved_by(learner.actor, twins["actor"], pushes.sum() / count)
            chances = next(chart for chart in found.charts if getattr(chart, "percent", False)).series
            np.testing.assert_allclose(chances["before"], pi.probs.detach(), atol=1e-5)
            np.testing.assert_allclose(chances["after"], run.policy().probabilities(found.moments.obs), atol=1e-5)
        if "Critic" in shown:
            rate, first, *second = shown["Critic"]
            values = twins["critic"](obs)
            values = values[rows] if algorithm == "q-actor-critic" else values[:, 0]
            assert_moved_by(learner.critic, twins["critic"], rate * (tensor(first - sum(second)) * values).mean())
        assert actions.tolist() == [names[action] for action in found.moments.actions]


def assert_chose_and_valued(found, twins, learning, next_obs, settings):
    valuing = learning if settings.get("target_network") is False else ({"online", "target"} - {learning}).pop()
    double = len(found.charts[2].series) == 2
    chosen = twins[learning if double else valuing](next_obs).argmax(1)
    assert numbers(found)["Choice"][0].tolist() == [("left", "right")[action] for action in chosen]
    wanted = twins[valuing](next_obs)[np.arange(found.samples), chosen].detach()
    np.testing.assert_allclose(numbers(found)["Target"][3], wanted, atol=1e-5)


def test_the_table_moves_as_shown():
    run = under_way(*CASES[0])
    for _ in range(30):
        before = run.policy()
        found = next_update(run)
        (after, value, rate, error), (obs, actions, next_obs) = numbers(found)["Update"], found.moments
        assert before.outputs(obs)[0, actions] == pytest.approx(value, abs=1e-5)
        assert before.outputs(next_obs).max() == pytest.approx(numbers(found)["Target"][3], abs=1e-5)
        assert run.policy().outputs(obs)[0, actions] == pytest.approx(value + rate * error, abs=1e-5) == after


def test_cem_shows_the_scores_that_were_logged_and_the_mean_that_followed():
    run = under_way(*CASES[-2])
    found = next_update(run)
    shown, logged = numbers(found), run.episodes[-12:]["shaped_return"]
    elite, scores, _ = shown["Select"]
    assert scores.tolist() == sorted(logged, reverse=True) and elite.tolist() == ["yes"] * 4 + ["no"] * 8
    weight = int(found.charts[1].x_label.split()[1]) - 1
    assert run.policy().actor.weights[weight] == pytest.approx(shown["Draw"][0][:4].mean(), abs=1e-6)


def test_ppo_greys_just_the_samples_outside_the_clip_epoch_by_epoch():
    run = under_way(*CASES[-3], epochs=3)
    counts = []
    for _ in range(7):
        run.advance(until=Stop(run, "epoch"))
        counts.append(len(clouds := examine(run.learner, None).explanation.charts[0].clouds))
        for _, advantages, ratios, faint in clouds:
            assert len(ratios) == 80
            assert np.array_equal(faint, np.where(advantages > 0, ratios > 1.01, ratios < 0.99))
    assert counts == [1, 2, 3, 1, 2, 3, 1] and any(clouds[0].faint)


@pytest.mark.parametrize(("algorithm", "settings"), CASES[1:15:2])
def test_stopping_and_looking_change_nothing(algorithm, settings):
    watched, alone = (new_run("cartpole", algorithm, steps=1500, **settings) for _ in range(2))
    for kind in itertools.cycle(STOPS):
        watched.advance(until=(stop := Stop(watched, kind)))
        examine(watched.learner, stop.ended)
        if watched.outcome:
            break
    alone.advance()
    assert same_weights(watched.last(), alone.last())
    assert np.array_equal(watched.episodes["return"], alone.episodes["return"])


@EVERY_CASE
def test_a_view_stands_until_the_next_update_and_names_its_source_in_valid_tex(algorithm, settings):
    run = under_way(algorithm, settings)
    first, record = next_update(run), run.learner.update_record
    run.change("elite_share" if algorithm == "cem" else "gamma", 0.5)
    for _ in range(40):
        later = examine(run.learner, None).explanation
        np.testing.assert_equal((numbers(later), later.moments), (numbers(first), first.moments))
        run.learner.tick()
        if run.learner.update_record is not record:
            break
    for equation in first.rule:
        lines = [equation.source().lines[place] for place in equation.source().marked]
        assert all(any(phrase in line for line in lines) for phrase in equation.phrases) and lines, equation.label
        for part in equation.parts:
            assert isinstance(part, str) or part.meaning
            MathTextParser("path").parse(f"${part if isinstance(part, str) else part.tex}$")


@pytest.mark.parametrize("algorithm", ["q-learning", "reinforce", "ppo"])
def test_a_run_stops_at_the_very_step_that_ends_or_fails_an_episode(algorithm):
    run, endings = new_run("cartpole", algorithm, max_steps=12, worlds=3, learning_rate=1e-4), set()
    for kind in ["episode", "failure"] * 12:
        run.advance(until=(stop := Stop(run, kind)))
        episode = Episode(run.task, stop.ended.seed, stop.ended.actions)
        assert episode.done and np.allclose(episode.obs, stop.ended.last_obs, atol=1e-5)
        endings.add((kind, episode.failed))
        if algorithm == "q-learning":
            found = examine(run.learner, stop.ended).explanation
            assert np.allclose(found.moments.next_obs[found.focus], episode.obs, atol=1e-5)
            assert run.episodes["step"][-1] == run.steps
    assert ("episode", False) in endings and ("failure", False) not in endings


def test_running_out_of_time_short_of_a_goal_is_a_failure():
    run = new_run("MountainCar-v0", "q-learning")
    run.advance(until=(stop := Stop(run, "failure")))
    assert len(stop.ended.actions) == 200 and run.steps == 200 * run.learner.worlds.count

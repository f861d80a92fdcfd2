"""GRPO: its groups, its advantages, its gradient and its group on the stage."""

import numpy as np
import pytest
import scipy.stats
import torch
from helpers import finished, new_run

from upright.agents.networks.torch_engine import sequential
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.app.model.stage.crowd_choice import CrowdChoice
from upright.app.model.training.stops import Stop
from upright.app.model.warm_up import prepare


def test_a_group_shares_its_start_and_is_standardised_by_itself():
    run = new_run("lander", "grpo", worlds=10, group_size=4)
    run.advance(until=Stop(run, "update"))
    learner = run.learner
    starts = learner.rollout.obs[0].reshape(3, 4, -1)
    assert (starts == starts[:, :1]).all() and len(np.unique(starts[:, 0], axis=0)) == 3
    wanted = scipy.stats.zscore(run.episodes["return"].reshape(3, 4), axis=1)
    assert learner.advantages == pytest.approx(wanted.ravel(), abs=1e-4)
    assert learner.critic is None and len(learner.played_rows()) == run.steps


def test_it_ascends_the_papers_objective_with_the_starting_policy_as_its_reference():
    start = finished("cartpole", "grpo", steps=1500).policy()
    run = Run(resolve("cartpole", "grpo", {"kl_penalty": 0.3, "clip": 0.02, "entropy_bonus": 0, "epochs": 4}), start)
    for _ in range(4):
        twin = sequential(run.learner.actor.freeze())
        run.advance(until=Stop(run, "update"))
    record = run.learner.update_record
    obs, actions = torch.tensor(record.obs), torch.tensor(record.actions)
    now, reference = (
        torch.distributions.Categorical(logits=one(obs)).log_prob(actions) for one in (twin, sequential(start.actor))
    )
    ratios, advantages = (
        (now - torch.tensor(record.old_log_probs)).exp(),
        torch.tensor(record.minibatches[-1].advantages),
    )
    kl = (reference - now).exp() - (reference - now) - 1
    loss = -(torch.minimum(ratios * advantages, ratios.clamp(0.98, 1.02) * advantages) - 0.3 * kl).mean()
    wanted = torch.cat([one.t().ravel() for one in torch.autograd.grad(loss, list(twin.parameters()))])
    assert (ratios - 1).abs().max() > 0.02
    np.testing.assert_allclose(run.learner.actor.gradient(), wanted, rtol=2e-3, atol=2e-4 * float(wanted.abs().max()))


def test_it_solves_cartpole():
    assert finished("cartpole", "grpo", until_solved=True).solved


def test_its_swarm_is_a_group_from_one_start_and_the_longest_episode_looks_best():
    run, choice = new_run("cartpole", "grpo", group_size=12), CrowdChoice()
    prepare()
    choice.kind, choice.learning = "swarm", True
    choice.advance(run.task, 5, run.policy(), 0.001)
    crowd = choice.crowd()
    assert len(crowd) == 12 and (crowd.past[0] == crowd.past[0, 0]).all() and (crowd.grades == 0.5).all()
    while choice.holds_up(0):
        choice.advance(run.task, 5, run.policy(), 0.1)
    choice.advance(run.task, 5, run.policy(), 0.1)
    crowd = choice.crowd()
    assert crowd.advantages == pytest.approx(scipy.stats.zscore(crowd.ages - crowd.since_end), abs=1e-5)

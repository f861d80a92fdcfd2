"""Prioritised replay and the dueling network, against their papers' formulas and torch's autograd."""

import numpy as np
import pytest
import torch
from helpers import finished, new_run, same_weights
from matplotlib.mathtext import MathTextParser

from upright.agents.algorithms.explanation import Term
from upright.agents.algorithms.prioritised_memory import PrioritisedMemory, importance_weights
from upright.agents.networks.dueling import dueling_part
from upright.agents.networks.torch_engine import sequential
from upright.agents.training.run import Run
from upright.app.model.training.stops import Stop, examine
from upright.sim.core.worlds import Step

QUICK = {"hidden": (8, 7), "worlds": 3, "warmup_steps": 60, "batch_size": 32, "train_every": 8, "memory": 300}


def memory_of(capacity, steps):
    """A memory of one world, whose observations are the steps' numbers."""
    memory = PrioritisedMemory(capacity, new_run(worlds=1).learner.worlds)
    for t in range(steps):
        add(memory, t)
    return memory


def add(memory, number):
    obs = np.full((1, 4), number, np.float32)
    memory.add(obs, np.array([0]), Step(obs, np.float32([0]), np.array([False]), np.array([False])))


def give_errors(memory, errors, exponent):
    every_step = memory.draw((np.zeros(len(errors)) + 0.5), 1, 0.9)._replace(rows=np.arange(len(errors)))
    memory.update_priorities(every_step, np.float32(errors), exponent)


@pytest.mark.parametrize("exponent", [0.5, 0, 1])
def test_each_step_is_drawn_in_proportion_to_its_priority(exponent):
    memory, errors = memory_of(7, 5), np.array([1, -4, 0, 9, 0.25])
    give_errors(memory, errors, exponent)
    priorities = (np.abs(errors) + 1e-4) ** exponent
    wanted = priorities / priorities.sum()
    batch = memory.draw(np.random.default_rng(0).random(10_000), 1, 0.9)
    drawn = batch.obs[:, 0].astype(int)
    np.testing.assert_allclose(np.bincount(drawn) / 10_000, wanted, atol=3e-4)
    np.testing.assert_allclose(batch.chances, 5 * wanted[drawn], rtol=1e-5)


def test_a_new_step_replaces_the_oldest_and_gets_the_highest_priority_so_far():
    memory = memory_of(3, 3)
    give_errors(memory, [0.5, 9, 2], 1)
    give_errors(memory, [0.5, 1, 2], 1)
    add(memory, 3)
    np.testing.assert_allclose(memory.priorities, [9, 1, 2], atol=2e-4)


def test_the_last_slice_never_reaches_past_the_stored_steps():
    assert memory_of(8, 3).draw(np.full(4, np.nextafter(1, 0)), 1, 0.9).rows.max() == 2


def test_importance_weights_by_hand():
    assert importance_weights(np.float32([0.25, 1, 4]), 0.5).tolist() == [1, 0.5, 0.25]


def test_the_correction_rises_to_one():
    run = new_run("cartpole", "dqn", prioritised=True, priority_correction=0.5, correction_steps=600, **QUICK)
    run.advance(steps=300)
    assert run.learner.correction == pytest.approx(0.75)
    run.advance(steps=400)
    assert run.learner.correction == 1


@pytest.mark.parametrize("engine", ["compiled", "torch"])
@pytest.mark.parametrize("algorithm", ["dqn", "double-dqn"])
def test_an_update_descends_the_weighted_loss_of_both_heads(algorithm, engine):
    run = new_run("cartpole", algorithm, prioritised=True, dueling=True, engine=engine, huber=0, **QUICK)
    run.advance(steps=600)
    learner = run.learner
    inner = dueling_part(learner.online).inner
    twin, priorities = sequential(inner.freeze()), learner.memory.priorities.copy()
    learner.update()

    record = learner.update_record
    rows = record.batch.rows
    heads = twin(torch.tensor(record.batch.obs))
    q = heads[:, :1] + heads[:, 1:] - heads[:, 1:].mean(1, keepdim=True)
    errors = torch.tensor(record.targets) - q[range(32), record.batch.actions]
    weights = (len(priorities) * priorities[rows] / priorities.sum()) ** -learner.correction
    assert weights.max() > 1.2 * weights.min()
    loss = (torch.tensor(weights / weights.max()) * errors**2 / 2).mean()
    wanted = torch.cat([one.t().ravel() for one in torch.autograd.grad(loss, list(twin.parameters()))])
    np.testing.assert_allclose(inner.gradient(), wanted, rtol=2e-3, atol=2e-4 * float(wanted.abs().max()))
    np.testing.assert_allclose(learner.memory.priorities[rows], (np.abs(record.errors) + 1e-4) ** 0.6, rtol=1e-5)


@pytest.mark.parametrize("task", ["cartpole", "lake", "Taxi-v4"])
def test_a_dueling_networks_policy_has_its_values_and_loads_back(task):
    learner = finished(task, "dqn", dueling=True, steps=600, **QUICK).learner
    obs = learner.update_record.batch.obs
    q = learner.online(obs)
    assert np.ptp(q[q > -1e6]) > 0
    np.testing.assert_allclose(learner.online.freeze()(obs), q, atol=1e-5)
    learner.target.load(learner.online.freeze())
    np.testing.assert_allclose(learner.target(obs), q, atol=1e-5)


def test_a_run_with_both_resumes_exactly():
    settings = QUICK | {"prioritised": True, "dueling": True, "steps": 1200}
    whole, first_half = finished("cartpole", "double-dqn", **settings), new_run("cartpole", "double-dqn", **settings)
    first_half.advance(steps=500)
    second_half = Run(first_half.config)
    second_half.restore(first_half.state())
    second_half.advance()
    assert same_weights(second_half.learner, whole.learner)


def test_the_microscope_shows_both_and_each_equation_holds():
    run = new_run("cartpole", "dqn", prioritised=True, dueling=True, **QUICK)
    run.advance(steps=600)
    run.advance(until=Stop(run, "update"))
    rule = examine(run.learner, None).explanation.rule
    shown = {one.label: [part.value for part in one.parts if isinstance(part, Term)] for one in rule}

    q, value, advantage, mean_advantage = shown["Dueling"]
    np.testing.assert_allclose(q, value + advantage - mean_advantage, atol=1e-6)
    weight, least, chance, beta = shown["Weight"]
    np.testing.assert_allclose(weight, (least / chance) ** beta, rtol=1e-5)
    assert any(part is weight for part in shown["Update"])
    rows = run.learner.update_record.batch.rows
    np.testing.assert_allclose(shown["Priority"][0], run.learner.memory.priorities[rows], rtol=1e-5)
    for equation in rule:
        assert equation.source().marked, equation.label
        for part in equation.parts:
            MathTextParser("path").parse(f"${getattr(part, 'tex', part)}$")

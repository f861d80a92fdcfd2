"""A plugin's loss in torch, against the compiled gradients and against autograd through whole networks."""

import numpy as np
import pytest
import torch
from helpers import EXAMPLES, arrays, new_run

import upright
from upright.agents.algorithms.catalogue import BUILT_IN, get_algorithm
from upright.agents.algorithms.dqn import Dqn
from upright.agents.algorithms.overrides import NEVER_CALLED
from upright.agents.algorithms.parts.torch_losses import LOSSES
from upright.agents.algorithms.ppo import Ppo
from upright.agents.algorithms.sac import Sac
from upright.agents.networks.torch_engine import sequential
from upright.app.model.training.stops import Stop, examine
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError

pytestmark = pytest.mark.usefixtures("plugins_undone")

SMALL = {"hidden": (8, 7), "worlds": 4, "max_steps": 14, "optimiser": "sgd", "learning_rate": 0.02}
REPLAY = {"warmup_steps": 60, "batch_size": 16, "train_every": 4}
WITH_LOSSES = [one for one in BUILT_IN if any(hasattr(one, name) for name in LOSSES)]
CASES = [
    ("cartpole", "dqn", {"huber": 0.02, "prioritised": True, "dueling": True}),
    ("cartpole", "dqn", {"conservative": 0.5}),
    ("pendulum", "td3", {"cloning": 0.4}),
    ("cartpole", "grpo", {"kl_penalty": 0.5}),
    ("Taxi-v4", "dqn", {}),
    ("Taxi-v4", "ppo", {}),
    ("cartpole", "ppo", {"clipping": False}),
    *(
        (task, one.name, {})
        for one in WITH_LOSSES
        for task in ("cartpole", "pendulum")
        if not one.unsupported_reason(TASKS[task])
    ),
]


def plugin(parent, **methods):
    return upright.register_algorithm(type("Mine", (parent,), {"name": "mine", **methods})).name


def small_run(task, algorithm, **settings):
    fields = get_algorithm(algorithm).Settings.model_fields
    rollout = {"rollout_steps": 10, "batch_size": 16, "clip": 0.01, "entropy_bonus": 0.05}
    extra = {name: value for name, value in (rollout | REPLAY).items() if name in fields}
    return new_run(task, algorithm, **SMALL | extra | settings)


def assert_gradient(network, twin, loss):
    wanted = torch.cat([one.t().ravel() for one in torch.autograd.grad(loss, list(twin.parameters()))])
    np.testing.assert_allclose(network.gradient(), wanted, rtol=2e-3, atol=2e-4 * float(wanted.abs().max()))


@pytest.mark.parametrize(("task", "algorithm", "settings"), CASES)
def test_the_standard_losses_in_torch_learn_what_the_compiled_gradients_do(task, algorithm, settings):
    parent = get_algorithm(algorithm)
    called, unused = set(), NEVER_CALLED.get(parent, {})

    def through_torch(name):
        return lambda self, *given: (called.add(name), getattr(parent, name)(self, *given))[1]

    methods = {name: through_torch(name) for name in LOSSES if hasattr(parent, name) and name not in unused}
    runs = [small_run(task, one, **settings) for one in (algorithm, plugin(parent, **methods))]
    start = arrays(runs[0].policy().state())
    for run in runs:
        run.advance(steps=200)
    compiled, in_torch = (arrays(run.policy().state()) for run in runs)
    moved = max(np.abs(after - before).max() for before, after in zip(start, compiled, strict=True) if after.ndim == 2)
    assert called == methods.keys()
    assert moved > 1e-5
    for one, other in zip(compiled, in_torch, strict=True):
        np.testing.assert_allclose(one, other, atol=moved / 200, rtol=1e-5)
    assert not examine(runs[1].learner, None).problem


def test_the_examples_loss_is_descended_plotted_and_shown():
    upright.load_plugin(EXAMPLES / "cautious_dqn.py")
    run = small_run("cartpole", "cautious-dqn")
    run.advance(steps=400)
    learner, twin = run.learner, sequential(run.learner.online.freeze())
    run.advance(until=Stop(run, "update"))
    record = learner.update_record
    q = twin(torch.tensor(record.batch.obs))[range(16), record.batch.actions]
    loss = torch.nn.functional.mse_loss(q, torch.tensor(record.targets)) / 2 + 0.001 * q.square().mean()
    assert_gradient(learner.online, twin, loss)
    assert learner.diagnostics()["own loss"] == pytest.approx(loss.item(), rel=1e-4)
    update = next(one for one in examine(learner, None).explanation.rule if one.label == "Update")
    assert update.parts[-1].value == pytest.approx(loss.item(), rel=1e-4)
    assert update.source().path.endswith("cautious_dqn.py")


def test_a_loss_of_sacs_is_differentiated_through_the_critics():
    def actor_loss(self, chosen, batch):
        return (batch.alpha * chosen.log_probs - chosen.q.exp() + (chosen.actions - batch.actions)[:, 0] ** 2).mean()

    run = small_run("pendulum", plugin(Sac, actor_loss=actor_loss))
    run.advance(steps=200)
    learner, twin = run.learner, sequential(run.learner.actor.freeze())
    learner.update(learner.minibatch())
    record = learner.update_record
    obs = torch.tensor(record.batch.obs)
    mean, log_deviation = twin(obs).chunk(2, 1)
    before_tanh = mean + log_deviation.exp() * torch.tensor(record.soft.drawn.noise)
    actions = before_tanh.tanh()
    log_probs = torch.distributions.Normal(mean, log_deviation.exp()).log_prob(before_tanh) - (1 - actions**2).log()
    q = torch.minimum(*(sequential(one)(torch.hstack([obs, actions])) for one in learner.critics.freeze().parts))
    loss = record.soft.temperature * log_probs - q.exp() + (actions - torch.tensor(record.batch.actions)) ** 2
    assert_gradient(learner.actor, twin, loss.mean())


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda self, q, batch: q[:, 0], r"line \d+: loss\(\) must return one number, not the shape \(16,\)"),
        (lambda self, q, batch: None, "must return a torch tensor, and it returned NoneType"),
        (lambda self, q, batch: q.detach().mean(), "has no gradient"),
        (lambda self, q, batch: q.exp().add_(1).mean(), "cannot be differentiated"),
    ],
)
def test_a_mistake_in_a_loss_is_named(loss, message):
    with pytest.raises(UserError, match=message):
        small_run("cartpole", plugin(Dqn, loss=loss)).advance(steps=200)


@pytest.mark.parametrize(("parent", "wrong", "right"), [(Ppo, "loss", "actor_loss"), (Dqn, "critic_loss", "loss")])
def test_a_loss_under_the_wrong_name_is_refused(parent, wrong, right):
    with pytest.raises(UserError, match=f"Override `{right}` instead"):
        plugin(parent, **{wrong: lambda self, outputs, batch: outputs.mean()})


def test_no_built_in_algorithm_needs_torch():
    assert {one.own_losses for one in BUILT_IN} == {frozenset()}

"""DAgger: who drives, who labels, its loss, and teaching by an expert."""

import json

import numpy as np
import pytest
import torch
from helpers import finished, new_run, same_weights, shipped

import upright
from upright.agents.networks.torch_engine import sequential
from upright.app.model.training.stops import examine
from upright.sim.core.errors import UserError


@pytest.mark.parametrize("share", [0, 1])
def test_the_expert_labels_every_step_and_drives_only_its_share(share):
    run = new_run("lander", "dagger", expert_share=share)
    run.advance(steps=40)
    learner = run.learner
    labels = learner.memory.actions[:40, 0]
    assert np.array_equal(labels, shipped("lander-ppo").greedy(learner.seen[:40, 0]))
    assert np.array_equal(labels, learner.taken[:40, 0]) == bool(share)


def test_the_reward_plays_no_part():
    plain, shaped = (finished("cartpole", "dagger", steps=150, **more).last() for more in ({}, {"cost_angle": 5}))
    assert np.array_equal(plain.actor.weights, shaped.actor.weights)


@pytest.mark.parametrize("task", ["cartpole", "pendulum"])
def test_it_descends_the_supervised_loss_that_its_view_shows(task):
    learner = finished(task, "dagger", steps=60).learner
    twin = sequential(learner.actor.freeze())
    learner.update()
    outputs, labels = twin(torch.tensor(learner.update_record.obs)), torch.tensor(learner.update_record.labels)
    if task == "cartpole":
        losses, rest = torch.nn.functional.cross_entropy(outputs, labels, reduction="none"), 0
    else:
        losses, rest = (outputs[:, 0] - labels[:, 0]) ** 2 / 2, (outputs[:, 1] - np.log(0.3)) ** 2 / 2
    gradients = torch.autograd.grad((losses + rest).mean(), list(twin.parameters()))
    wanted = torch.cat([one.t().ravel() for one in gradients])
    np.testing.assert_allclose(learner.actor.gradient(), wanted, rtol=2e-3, atol=2e-4 * float(wanted.abs().max()))
    shown = examine(learner, None).explanation.rule[1].parts[0].value
    np.testing.assert_allclose(shown, losses.detach(), atol=1e-5)


def test_a_run_resumes_exactly_in_the_middle_of_a_planners_episode(tmp_path):
    settings = {"expert": "mpc", "steps": 50, "eval_every": 12, "max_steps": 40}
    upright.train("pendulum", "dagger", out=tmp_path / "run", callback=lambda run: run.steps < 12, **settings)
    assert same_weights(upright.resume(tmp_path / "run").learner, finished("pendulum", "dagger", **settings).learner)


def test_an_expert_that_sees_everything_teaches_a_learner_that_does_not():
    taught = upright.teach(expert="cartpole-ppo", hide="speeds", history=2, steps=2500)
    assert taught.layout.history == 2 and taught.score > 300


def test_the_command_teaches_a_policy_that_ppo_goes_on_from(cli, tmp_path):
    out = tmp_path / "taught.safetensors"
    result = json.loads(cli("teach", "--expert", "cartpole-dqn", "--out", out, "--steps", "1e3", "--json")[1])
    assert result["examples"] == 1000 and result["before"] < 20 and result["after"] > 400
    assert upright.train("cartpole", "ppo", start=out, steps=1).best.score > 400


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "either some replays or --expert"),
        (("--expert", "mpc"), "--task"),
        (("--expert", "mpc", "--task", "maze"), "compiled physics"),
        (("--expert", "lander-ppo", "--task", "cartpole"), "wrong shape"),
        (("--expert", "cartpole-ppo", "--steps", "0"), "steps"),
        (("--expert", "nobody"), "no such file"),
        (("one.json", "--steps", "5"), "go with --expert"),
    ],
)
def test_a_mistake_in_the_command_is_named(cli, tmp_path, arguments, message):
    code, _, error = cli("teach", *arguments, "--out", tmp_path / "out.safetensors")
    assert code == 2 and message in error


def test_a_task_with_no_shipped_expert_is_pointed_to_teach_which_obeys_its_masks():
    with pytest.raises(UserError, match="teach --expert"):
        new_run("Taxi-v4", "dagger")
    expert = finished("Taxi-v4", "q-learning", steps=200, max_steps=20, fickle_passenger=True).last()
    assert upright.teach(expert=expert, steps=100).mask_size == 6

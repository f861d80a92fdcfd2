"""Scoring a policy over task settings."""

import numpy as np
import pytest

from upright.agents.files import library
from upright.agents.files.policy_file import load_policy
from upright.agents.training.evaluation import evaluate
from upright.agents.training.sweep import sweep
from upright.sim.core.errors import UserError


@pytest.fixture(scope="module")
def policy():
    return load_policy(library.find_file("cartpole-lqr"))


def test_each_point_scores_as_an_evaluation_with_its_settings(policy):
    result = sweep(policy, {"Force": ["0.1", 10], "max-steps": np.array([200, 300, 400])}, episodes=3, seed=5)
    assert [axis.name for axis in result.axes] == ["force", "max_steps"]
    assert [axis.trained for axis in result.axes] == [10, 500]
    assert result.means[1].tolist() == [200, 300, 400]  # a balanced pole earns 1 for each step
    weak = evaluate(policy, 3, 5, policy.task.configured({"force": 0.1, "max_steps": 300}))
    assert weak.mean < 200
    assert result.rows[1] == {"force": 0.1, "max_steps": 300, "mean": weak.mean, "std": weak.std}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "one or two"),
        ({"gravity": [1], "force": [1], "track": [1]}, "one or two"),
        ({"gravty": [1]}, "gravity"),
        ({"gravity": []}, "list of its values"),
        ({"gravity": 5}, "list of its values"),
        ({"gravity": [5, -1]}, "gravity = -1"),
        ({"gravity": [5, "5.0"]}, "twice"),
        ({"cost_effort": [0, 1]}, "would not change the score"),
        ({"gravity": range(100), "force": range(100)}, "up to 2,500"),
    ],
)
def test_a_bad_sweep_is_refused(policy, values, words):
    with pytest.raises(UserError, match=words):
        sweep(policy, values)

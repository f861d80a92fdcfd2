"""The methods by which a plugin changes a tabular update, which is otherwise compiled."""

import numpy as np
import pytest
from helpers import finished

import upright
from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.sim.core.errors import UserError

pytestmark = pytest.mark.usefixtures("plugins_undone")

HOOKS = {
    "q-learning": "td_update",
    "dyna-q": "td_update",
    "sarsa": "td_update",
    "monte-carlo": "episode_returns",
    "value-iteration": "backup",
}


def with_hook(parent, method):
    members = {"name": "mine", HOOKS[parent]: method}
    return upright.register_algorithm(type("Mine", (ALGORITHMS[parent],), members)).name


@pytest.mark.parametrize("parent", HOOKS)
def test_a_hook_that_calls_its_parents_learns_what_the_kernel_does(parent):
    calls = []

    def hook(self, *arguments):
        calls.append(arguments)
        return getattr(ALGORITHMS[parent], HOOKS[parent])(self, *arguments)

    budget = {} if parent == "value-iteration" else {"steps": 500, "max_steps": 40}
    mine, theirs = (finished("cliff", name, "textbook", **budget).last() for name in (with_hook(parent, hook), parent))
    states = mine.task.model.states[:, None]
    assert calls and np.ptp(theirs.outputs(states)) > 1
    assert mine.outputs(states) == pytest.approx(theirs.outputs(states), rel=1e-4)


@pytest.mark.parametrize(
    ("parent", "hook"),
    [
        ("q-learning", lambda self, step: None),
        ("sarsa", lambda self, step, next_action: None),
        ("monte-carlo", lambda self, rewards, bootstrap_value: np.zeros(len(rewards))),
    ],
)
def test_a_hook_replaces_the_kernels_update(parent, hook):
    run = finished("cliff", with_hook(parent, hook), "textbook", steps=300, max_steps=40)
    assert len(run.episodes) and not run.learner.q.table.any()


def test_a_backup_gives_each_state_its_value():
    learner = finished("cliff", with_hook("value-iteration", lambda self, state: -state), "textbook").learner
    states = learner.model.states
    assert learner.v[states] == pytest.approx(-states) and learner.q[states].max(1) == pytest.approx(-states)


def test_sarsas_hook_refuses_settings_that_it_would_ignore():
    with pytest.raises(UserError, match="cannot use `expected` or `lambda`"):
        finished("cliff", with_hook("sarsa", lambda *_: None), "textbook", steps=10, expected=True)

"""What a subclass of a built-in algorithm overrides either takes effect, or is refused when it is registered."""

import inspect

import numpy as np
import pytest
from helpers import TABULAR, finished, new_run, same_weights

import upright
from upright.agents.algorithms.catalogue import ALGORITHMS, BUILT_IN
from upright.agents.algorithms.overrides import NEVER_CALLED
from upright.agents.algorithms.parts.torch_losses import LOSSES
from upright.agents.networks.wrappers import NetworkWrapper
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError

pytestmark = pytest.mark.usefixtures("plugins_undone")


def derived(parent, **members):
    return upright.register_algorithm(type("Mine", (ALGORITHMS[parent],), {"name": "mine", **members})).name


def watched(algorithm, name, calls):
    """An override that notes each call, and does what its parent does."""
    original = inspect.getattr_static(algorithm, name)

    def override(owner, *arguments, **keywords):
        calls.append(name)
        if isinstance(original, property):
            return original.fget(owner)
        return getattr(original, "__func__", original)(owner, *arguments, **keywords)

    return type(original)(override) if isinstance(original, property | classmethod) else override


@pytest.mark.parametrize("parent", TABULAR)
def test_an_epsilon_of_1_takes_every_action_equally_often(parent):
    name = derived(parent, epsilon=property(lambda _: 1.0))
    taken = finished("maze", name, steps=8000, epsilon_start=0, epsilon_end=0).worlds.visits.sum(0)
    assert taken / taken.sum() == pytest.approx([0.25] * 4, abs=0.02)


@pytest.mark.parametrize("name", ["rate", "decay"])
@pytest.mark.parametrize("parent", TABULAR)
def test_a_rate_of_0_learns_nothing(parent, name):
    mine = derived(parent, **{name: property(lambda _: 0.0)})
    run = finished("cliff", mine, "textbook", steps=3000, max_steps=50, averaging=False, decay_steps=1000)
    assert len(run.episodes) and not run.learner.q.table.any()


@pytest.mark.parametrize("task", ["cliff", "cartpole"])
@pytest.mark.parametrize("parent", ["sarsa", "q-learning", "monte-carlo"])
def test_a_schedule_in_a_plugin_gives_the_same_run_as_in_the_settings(parent, task):
    epsilon = property(lambda self: max(1 - self.worlds.steps / 1024, 0))
    rate = property(lambda self: 0.5 - 0.25 * min(self.worlds.steps / 1024, 1))
    schedules = {"epsilon_start": 1, "epsilon_end": 0, "explore_steps": 1024}
    schedules |= {"learning_rate": 0.5, "final_rate": 0.5, "decay_steps": 1024}
    mine = finished(task, derived(parent, epsilon=epsilon, rate=rate), steps=1500)
    assert same_weights(mine.last(), finished(task, parent, steps=1500, **schedules).last())


def test_an_error_in_a_plugins_epsilon_is_raised():
    with pytest.raises(ZeroDivisionError):
        finished("cliff", derived("q-learning", epsilon=property(lambda self: 1 / self.worlds.steps)), steps=100)


@pytest.mark.parametrize(("parent", "method"), [("ppo", "collect"), ("ppo", "act"), ("a2c", "act"), ("cem", "tick")])
def test_an_override_that_returns_no_count_sees_every_step(parent, method):
    taken = []

    def override(self, *arguments):
        before = self.worlds.steps
        getattr(ALGORITHMS[parent], method)(self, *arguments)
        taken.append(self.worlds.steps - before)

    run = finished("cartpole", derived(parent, **{method: override}), steps=3000)
    assert max(taken) == run.worlds.count and sum(taken) == run.steps
    assert same_weights(run.last(), finished("cartpole", parent, steps=3000).last())


def test_a_compiled_learner_stops_at_the_very_step_at_which_its_plugin_says():
    name = derived("q-learning", nothing_left_to_learn=lambda self: self.worlds.steps >= 777)
    assert finished("cliff", name, steps=5000, worlds=1).steps == 777


@pytest.mark.parametrize("parent", ["sac", "td3"])
def test_explore_chooses_the_actions(parent):
    name = derived(parent, explore=lambda _, obs: np.full((len(obs), 1), 0.25))
    memory = finished("pendulum", name, steps=64, warmup_steps=0, hidden=(4,)).learner.memory
    assert np.unique(memory.actions[: memory.added]).tolist() == [0.25]


def test_the_rollout_plays_a_plugins_own_network():
    class AlwaysLeft(NetworkWrapper):
        def through(self, function, x):
            return function(x) + np.float32([50, 0])

    name = derived("ppo", new_actor=lambda self: AlwaysLeft(self.network(2)))
    assert not finished("cartpole", name, steps=300).learner.rollout.actions.any()


@pytest.mark.parametrize(
    ("parent", "name", "instead"),
    [
        ("dqn", "ranking", "selection_values"),
        ("double-dqn", "ranking", "selection_values"),
        ("sarsa", "mark", "tick"),
        ("monte-carlo", "update", "tick"),
        ("reinforce", "future_of", "bootstrap_value"),
        ("ppo", "learn", "update"),
        ("sac", "go_on_from", "load_snapshot"),
        ("cem", "see_as", "copy_scaling"),
        ("td3", "lacks", "requirement_unmet"),
        ("a2c", "unfit_for", "unsupported_reason"),
        ("q-learning", "state_sizes", "setup"),
    ],
)
def test_an_override_that_would_never_run_is_refused_with_the_name_to_use(parent, name, instead):
    with pytest.raises(UserError, match=f"Mine overrides `{name}`.* Override `{instead}` instead"):
        derived(parent, **{name: lambda *_: None})
    assert "mine" not in ALGORITHMS and hasattr(ALGORITHMS[parent], instead)


def test_a_mixins_override_is_refused_although_it_calls_its_parents():
    class Ranks:
        def ranking(self, *arguments):
            return super().ranking(*arguments)

    with pytest.raises(UserError, match="selection_values"):
        upright.register_algorithm(type("Mine", (Ranks, ALGORITHMS["dqn"]), {"name": "mine"}))


def test_a_plugin_may_use_such_a_name_for_a_method_that_it_calls_itself():
    def tick(self):
        self.latest["marks"] = sum(self.mark() for _ in range(2))
        ALGORITHMS["sarsa"].tick(self)

    assert finished("cliff", derived("sarsa", tick=tick, mark=lambda _: 1), steps=10).learner.latest["marks"] == 2


# What a run from scratch has no use for. Checkpoints, forks, `--start` and the microscope call these.
OUTSIDE_A_RUN = {"state", "restore", "load_snapshot", "skip_updates", "adopt_policy", "copy_scaling", "explain"}
OUTSIDE_A_RUN |= {"load_model", "learning_settings"}  # a stored policy calls them
SMALL = {"warmup_steps": 64, "decay_steps": 100, "rollout_steps": 4, "hidden": (4,), "population": 4, "trials": 1}
SMALL |= {"lambda": 0, "expected": False}  # SARSA has neither with a `td_update` of its own
SMALL |= {"worlds": 8, "group_size": 4}
SMALL |= {"prioritised": True, "fit_updates": 2, "samples": 4, "horizon": 4}


@pytest.mark.parametrize("algorithm", BUILT_IN, ids=lambda one: one.name)
def test_every_method_of_a_built_in_algorithm_is_called_or_cannot_be_overridden(algorithm):
    refused = {name for parent in algorithm.__mro__ for name in NEVER_CALLED.get(parent, ())} | {"state_sizes"}
    names = {
        name
        for name, member in inspect.getmembers_static(algorithm)
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property | classmethod))
    }
    names -= refused | OUTSIDE_A_RUN
    calls = []
    task = next(name for name in ("cartpole", "pendulum", "rover") if not algorithm.unsupported_reason(TASKS[name]))
    settings = {name: value for name, value in SMALL.items() if name in algorithm.Settings.model_fields}
    for overridden in {frozenset(names), frozenset(names - set(LOSSES))}:  # a loss takes the place of its gradient
        mine = derived(algorithm.name, **{name: watched(algorithm, name, calls) for name in overridden})
        new_run(task, mine, steps=20_000 if algorithm.plans else 800, **settings).advance()
    assert names - set(calls) == set()

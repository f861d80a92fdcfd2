"""A copy of a built-in algorithm equals it until it is edited, and then the edit takes effect."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, TABULAR, arrays, finished, new_run

import upright
from upright.agents import plugins
from upright.agents.algorithms.catalogue import ALGORITHMS, BUILT_IN
from upright.agents.training.config import PRESETS, resolve
from upright.agents.training.run import Run
from upright.app.model.training.stops import examine
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError

pytestmark = pytest.mark.usefixtures("plugins_undone")
SMALL = {"warmup_steps": 64, "rollout_steps": 8, "hidden": (4,), "population": 4, "trials": 1}
SMALL |= {"fit_updates": 2, "samples": 4}


def short_run(algorithm):
    kind = ALGORITHMS[algorithm]
    task = next(name for name in ("rover", "pendulum") if not kind.unsupported_reason(TASKS[name]))
    settings = {name: value for name, value in SMALL.items() if name in kind.Settings.model_fields}
    return finished(task, algorithm, steps=1000, max_steps=30, **settings)


def learnt_the_same(one, other):
    return all(map(np.array_equal, arrays(one.learner.state()), arrays(other.learner.state())))


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), encoding="utf-8")
    upright.load_plugin(path)


@pytest.mark.parametrize(
    "original",  # a copy of a tabular method has kernels of its own to compile
    [pytest.param(one, id=one.name, marks=[pytest.mark.slow] * (one.name in TABULAR)) for one in BUILT_IN],
)
def test_a_copy_equals_its_original(original, home):
    path = upright.copy_algorithm(original.name)
    copy = ALGORITHMS[f"my-{original.name}"]
    assert path.parent == home / "plugins"
    assert not issubclass(copy, BUILT_IN)  # all of the algorithm is in the file
    assert not copy.own_losses
    for task in TASKS.values():
        for preset in PRESETS if not original.unsupported_reason(task) else ():
            theirs, mine = (resolve(task, one.name, preset=preset).to_dict() for one in (original, copy))
            assert mine == theirs | {"algorithm": copy.name}

    theirs, mine = short_run(original.name), short_run(copy.name)
    assert len(arrays(mine.learner.state())) == len(arrays(theirs.learner.state())) > 0
    assert learnt_the_same(mine, theirs)
    assert np.array_equal(mine.episodes["return"], theirs.episodes["return"])
    assert examine(mine.learner, None).explanation.summary == examine(theirs.learner, None).explanation.summary
    Run(mine.config).restore(mine.state())


def test_the_copies_pass_the_linter_that_the_originals_do(tmp_path):
    paths = [upright.copy_algorithm(one.name, out=tmp_path / f"my_{one.__name__.lower()}.py") for one in BUILT_IN]
    check = [sys.executable, "-m", "ruff", "check", "--no-cache", "--config", ROOT / "pyproject.toml", "--select=E,F"]
    found = subprocess.run([*check, *paths], capture_output=True, text=True)
    assert found.returncode == 0, found.stdout


@pytest.mark.parametrize(
    ("original", "old", "new"),
    [
        ("double-dqn", "= batch.returns + batch.disc", "= 2 * batch.returns + batch.disc"),
        ("double-dqn", "(errors - limited / 2)", "(errors - limited / 4 + 1)"),
        ("ppo", "return -(objective + ", "return (objective + "),
        ("sac", "- chosen.q).mean()", "+ chosen.q).mean()"),
        ("q-learning", "self.q(step.next_obs[None]).max()", "self.q(step.next_obs[None]).min()"),
        ("q-learning", "max_value(agent.next.q[i])", "max_value(agent.next.q[i]) / 2"),
        ("value-iteration", "self._action_values(state).max()", "self._action_values(state).mean()"),
    ],
)
def test_an_edit_takes_effect(original, old, new):
    edit(upright.copy_algorithm(original, "mine"), old, new)
    assert not learnt_the_same(short_run("mine"), short_run(original))


def test_an_edited_default_wins_over_the_preset():
    edit(upright.copy_algorithm("double-dqn", "mine"), "lookahead: int = setting(3,", "lookahead: int = setting(7,")
    expected = resolve("lander", "double-dqn").settings.replace(lookahead=7)
    assert dict(resolve("lander", "mine").settings) == dict(expected)


@pytest.mark.parametrize("name", ["2x", "none", "batch", "dqn-copy", "con", "double-dqn-settings"])
def test_any_allowed_name_gives_a_working_copy(name):
    upright.copy_algorithm("double-dqn", name)
    assert new_run("cartpole", name).learner.title == name


def test_a_copy_never_replaces_anything(tmp_path):
    first = upright.copy_algorithm("cem")
    assert upright.copy_algorithm("cem").name == "my_cem_2.py"
    for arguments, message in [
        (("cem", "my-cem"), "taken by one in"),
        (("cem", "ppo"), "is taken"),
        (("cem", 'a"b'), "lower-case letters"),
        (("cem", "x" * 300), "up to 40"),
        (("cem", "other", first), "already exists"),
        (("cem", "other", tmp_path / "other.txt"), "must end in .py"),
        (("my-cem",), "a plugin already"),
    ]:
        with pytest.raises(UserError, match=message):
            upright.copy_algorithm(*arguments)
    assert len(list(first.parent.iterdir())) == 2


def test_the_command_says_how_to_train_the_copy(cli, tmp_path):
    code, out, _ = cli("copy", "SAC", "--name", "soft", "--out", tmp_path / "soft.py")
    assert code == 0
    assert f'upright --plugin "{tmp_path / "soft.py"}" train pendulum soft' in out
    assert "upright train cartpole my-cem" in cli("copy", "cem")[1]
    assert cli("copy", "dqm")[0] == 2


def test_the_watcher_reports_each_save_once_it_has_rested(tmp_path):
    path = upright.copy_algorithm("cem", out=tmp_path / "mine.py")
    watcher = plugins.PluginWatcher()
    assert [watcher.saved() for _ in range(3)] == [[], [path], []]
    os.utime(path, (1, 1))
    assert [watcher.saved() for _ in range(3)] == [[], [path], []]
    path.unlink()
    assert watcher.saved() == []

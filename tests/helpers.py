"""What several test files need."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from upright.agents.algorithms.bases.table_learner import TableLearner
from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.algorithms.dagger import Dagger
from upright.agents.files.policy_file import load_policy
from upright.agents.files.replay import Replay
from upright.agents.support.disk import SAVED_MODELS
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "docs" / "examples"
FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
GRIDS = ["cliff", "windy", "maze", "lake", "rover"]


def able_to_learn(task):
    """The algorithms that train an actor or a table on a task's rewards."""
    return [
        one.name for one in BUILT_IN if not (one.unsupported_reason(TASKS[task]) or one.looks_ahead or one is Dagger)
    ]


DISCRETE = able_to_learn("cartpole")
CONTINUOUS = able_to_learn("pendulum")
PLANNERS = [algorithm.name for algorithm in BUILT_IN if algorithm.plans]
TABULAR = [algorithm.name for algorithm in BUILT_IN if issubclass(algorithm, TableLearner)]
SMOOTH = [name for name, task in TASKS.items() if task.action_space.continuous]
NEEDS_BOX2D = pytest.mark.skipif(TASKS["lander"].judge() != "box2d", reason="Box2D has no wheel here")
UPRIGHT = [sys.executable, "-P", "-m", "upright"]


def shipped(name):
    return load_policy(SAVED_MODELS / f"{name}.safetensors")


def new_run(task="cartpole", algorithm="ppo", preset=None, **settings):
    return Run(resolve(task, algorithm, settings, preset=preset))


def finished(task="cartpole", algorithm="ppo", preset=None, **settings):
    run = new_run(task, algorithm, preset, **settings)
    run.advance()
    return run


def arrays(tree):
    if isinstance(tree, dict):
        return [array for key in sorted(tree) for array in arrays(tree[key])]
    if isinstance(tree, list | tuple):
        return [array for item in tree for array in arrays(item)]
    return [tree] if isinstance(tree, np.ndarray) else []


def same_weights(one, other):
    mine, theirs = arrays(one.state()), arrays(other.state())
    return len(mine) == len(theirs) > 2 and all(map(np.array_equal, mine, theirs))


def pairs(task):
    """Every algorithm for discrete actions on this task, some on the lake, and the continuous ones on the pendulum."""
    own = [(task, name) for name in DISCRETE]
    on_the_lake = [("lake", name) for name in (*TABULAR, "dqn", "cem")]
    return [*own, *on_the_lake, *(("pendulum", name) for name in CONTINUOUS)]


def played(task, seed, pilot):
    episode = Episode((get_task(task) if isinstance(task, str) else task).judged, seed)
    while not episode.done:
        episode.step(pilot(episode.obs))
    return episode


def scripted_pilot(obs, throttled=False):
    """The rule of Gymnasium's scripted pilot, whose own module cannot load without Box2D."""
    x, y, vx, vy, tilt, spin, *legs = map(float, obs)
    lift = (0 if any(legs) else 0.55 * abs(x) - y) / 2 - vy / 2
    turn = 0 if any(legs) else (min(max(x / 2 + vx, -0.4), 0.4) - tilt) / 2 - spin
    if throttled:
        return np.clip([20 * lift - 1, -20 * turn], -1, 1)
    return 2 if lift > max(abs(turn), 0.05) else 3 if turn < -0.05 else 1 if turn > 0.05 else 0


def scripted_landing(seed):
    return Replay.of(played("lander", seed, scripted_pilot))


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    if os.name != "nt":  # tests that run as a shell's background job inherit an ignored Ctrl-C
        pipes["preexec_fn"] = lambda: [
            signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)
        ]
    return subprocess.Popen([*UPRIGHT, *map(str, arguments)], **pipes | options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found

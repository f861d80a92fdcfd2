"""Load, or on the first ever start compile, the kernels: a first call must not count as learning or block a pause.

Each algorithm's kernels are found by running a tiny learner of its class, so a new one needs nothing here.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from upright.agents.algorithms.catalogue import BUILT_IN, Algorithm
from upright.agents.algorithms.learner import lineage
from upright.agents.algorithms.settings import AgentSettings
from upright.agents.networks.engine import Engine
from upright.agents.networks.tiles import Table, Tiles
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.task import Task

from .config import preset_values
from .evaluation import Scores, evaluate_against
from .experience import new_learner

_TINY = {
    "worlds": 2,
    "rollout_steps": 2,
    "epochs": 1,
    "batch_size": 4,
    "memory": 16,
    "warmup_steps": 0,
    "train_every": 1,
    "policy_delay": 1,
    "population": 2,
    "trials": 1,
    "hidden": (2,),
    "table_size": 16,
    "samples": 4,
    "horizon": 2,
    "hold": 1,
    "fit_updates": 1,
}
_SWITCHES = ("prioritised", "dueling")  # settings that bring kernels of their own
_TICKS = 6
_STEPS = 2  # in an episode


@cache
def warm_up_playing() -> None:
    """The kernels that it takes to play a policy on the stage, except in the tasks that compile slowly."""
    for task in (TASKS["lander"], *TASKS.values()):  # the window opens on the lander
        if not task.compiles_slowly:
            Episode(task, 0, [task.action_space.idle])
    Tiles.blank(4, 2, 1, 16, 0.0, np.random.default_rng(0))(np.zeros((1, 4)))
    Table(np.zeros((1, 1)), (1,))(np.zeros((1, 1)))
    rover = TASKS["rover"]
    assert rover.model is not None and rover.solved_score
    rover.model.with_ties_broken(rover.model.best_q(rover.gamma))


@cache
def warm_up_slow_tasks() -> None:
    """The kernels of the tasks that compile slowly, and of an imperfect world. A user's own task shares them."""
    for name in ("cartpole", "pendulum", "lander", "hopper"):
        task = TASKS[name].configured({"pushes": 1})
        Episode(task, 0, [task.action_space.idle])
    Episode(TASKS["lander"].judged.configured({"pushes": 1}), 0, [0])
    for task in TASKS.values():
        if task.compiles_slowly:
            Episode(task, 0, [task.action_space.idle]).scene()


def warm_up_all(before_each: Callable[[], None] = lambda: None) -> None:
    """The kernels of every built-in algorithm, the most used first. `before_each` can put in more urgent work."""
    for algorithm in sorted(BUILT_IN, key=lambda one: one.name != "ppo"):
        for task in (TASKS["lander"], TASKS["pendulum"], TASKS["rover"]):
            if not algorithm.unsupported_reason(task):
                before_each()
                warm_up(algorithm, task)


def warm_up(algorithm: Algorithm, task: Task, settings: AgentSettings | None = None) -> None:
    """The kernels that an algorithm needs on a task. For a plugin, those of the built-in one that it derives from."""
    built_in = next((one for one in lineage(algorithm) if one in BUILT_IN), None)
    name = task.name if task.name in TASKS else _stand_in(task)
    if built_in is not None and not built_in.unsupported_reason(TASKS[name]):
        _run_tiny(built_in, name, tuple(one for one in _SWITCHES if getattr(settings, one, False)))


def _stand_in(task: Task) -> str:
    """A built-in task with the same kind of spaces."""
    if task.action_space.continuous:
        return "pendulum"
    return "rover" if task.finite else "cartpole"


@cache
def _run_tiny(algorithm: Algorithm, task_name: str, switches: tuple[str, ...]) -> None:
    task = TASKS[task_name].configured({"max_steps": _STEPS})
    values = preset_values(task, algorithm, "tuned") | _TINY | dict.fromkeys(switches, True)
    settings = algorithm.Settings.parse(
        {name: values[name] for name in values.keys() & algorithm.Settings.model_fields}
    )
    learner = new_learner(algorithm, settings, task, 0, Engine())
    for _ in range(_TICKS):
        learner.tick()
    learner.diagnostics()
    learner.readings()
    for _ in evaluate_against(learner.policy(), task, 0, np.inf, Scores()):
        pass

"""The built-in tasks. A new task needs one line in `TASKS`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import gymnasium

from upright.sim.carts.swing_tasks import DOUBLE_SWING_UP, SWING_UP
from upright.sim.carts.tasks import CARTPOLE, JOINTED_POLE, TWO_POLES
from upright.sim.core.errors import find_name, match_name
from upright.sim.core.gymnasium_arguments import is_on
from upright.sim.core.task import Task
from upright.sim.external.source import EnvSource, find_source, is_outside, source_of
from upright.sim.external.tasks import OutsideTask, outside_task
from upright.sim.lander.tasks import LANDER, LANDER_FIXED, LANDER_THROTTLE
from upright.sim.pendulum.tasks import PENDULUM
from upright.sim.rigs.tasks import OWN_RIG, RIG_SUFFIX, RIGS, own_rig, read_rig
from upright.sim.tables.bandit import BANDIT
from upright.sim.tables.grid_file import GRID_SUFFIXES, read_grid
from upright.sim.tables.tasks import CLIFF, LAKE, MAZE, OWN, ROVER, SUFFIX, WINDY, own_grid

__all__ = [
    "GRID_SUFFIXES",
    "GYMNASIUM_IDS",
    "OWN",
    "OWN_ENDINGS",
    "OWN_RIG",
    "RIG_SUFFIX",
    "SUFFIX",
    "TASKS",
    "TASK_FILE_SUFFIXES",
    "find_task",
    "get_task",
    "is_standard",
    "read_grid",
    "read_rig",
    "standard",
    "stored_task",
]

TASK_FILE_SUFFIXES = (*GRID_SUFFIXES, RIG_SUFFIX)
OWN_ENDINGS = (OWN, OWN_RIG)  # of the names of tasks that come from such files, and are stored whole in their settings

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        *(CARTPOLE, TWO_POLES, JOINTED_POLE),
        *(PENDULUM, SWING_UP, DOUBLE_SWING_UP),
        *(LANDER, LANDER_FIXED, LANDER_THROTTLE),
        *RIGS,
        *(CLIFF, WINDY, MAZE, LAKE, ROVER, BANDIT),
    )
}

GYMNASIUM_IDS = {
    "CartPole-v1": "cartpole",
    "CliffWalking-v1": "cliff",
    "FrozenLake-v1": "lake",
    "LunarLander-v3": "lander",
    "LunarLanderContinuous-v3": "lander-throttle",
    "Pendulum-v1": "pendulum",
    "upright/CartPole-v0": "cartpole",
    "upright/TwoPoles-v0": "two-poles",
    "upright/JointedPole-v0": "jointed-pole",
    "upright/Pendulum-v0": "pendulum",
    "upright/SwingUp-v0": "swing-up",
    "upright/DoubleSwingUp-v0": "double-swing-up",
    "upright/Lander-v0": "lander",
    "upright/LanderFixed-v0": "lander-fixed",
    "upright/LanderThrottle-v0": "lander-throttle",
    **{f"upright/{rig.name.title().replace('-', '')}-v0": rig.name for rig in RIGS},
    **{f"upright/{name.capitalize()}-v0": name for name in ("cliff", "windy", "maze", "lake", "rover", "bandit")},
}


def find_task(name: Any, may_import: bool = False) -> Task | EnvSource:
    """The task that a name stands for, or the source of an outside environment.

    An outside environment is not made yet, since making it may take some of its settings.
    """
    if not isinstance(name, str | Path):
        return name if isinstance(name, Task | EnvSource) else source_of(name)
    name = str(name).strip()
    if name.lower().endswith(GRID_SUFFIXES):
        return read_grid(Path(name).expanduser())
    if name.lower().endswith(RIG_SUFFIX):
        return read_rig(Path(name).expanduser())
    if name.endswith(OWN_RIG):
        return own_rig(name)
    if name.endswith(OWN):
        return own_grid(name)
    if name in gymnasium.registry and name not in GYMNASIUM_IDS and name not in TASKS:
        return find_source(name, may_import)
    if alias := find_name(name, GYMNASIUM_IDS):
        return TASKS[GYMNASIUM_IDS[alias]]
    if find_name(name, TASKS) is None and is_outside(name):
        return find_source(name, may_import)
    return TASKS[match_name(name, TASKS, "task")]


def get_task(name: Any, params: Mapping[str, Any] | None = None, *, may_import: bool = False) -> Task:
    """A built-in task, a `.grid` or `.rig` file, or an environment: its id, `FILE.py:Class`, or the object itself.

    Code is imported only if `may_import`: pass it for a name the user typed, never for one from a file.
    """
    if isinstance(found := find_task(name, may_import), EnvSource):
        return outside_task(found, params or {})
    return gymnasium_variant(found, [params]).configured(params) if params else found


def gymnasium_variant(task: Task, layers: Iterable[Mapping[str, Any]]) -> Task:
    """The task, or the one that Gymnasium's argument `continuous` makes of it."""
    if task is LANDER and any(is_on(layer, "continuous") for layer in layers):
        return LANDER_THROTTLE
    return task


def stored_task(name: str, params: Mapping[str, Any]) -> Task:
    """The task that a policy or a replay names, as it was when the file was written."""
    found = find_task(name)
    settings = found.settings if isinstance(found, EnvSource) else found.params
    return get_task(found, settings.as_stored(params))


def standard(task: Task) -> Task:
    """The same task with none of its settings changed."""
    return task.standard if isinstance(task, OutsideTask) else get_task(task.name)


def is_standard(task: Task, level: str = "") -> bool:
    """Whether a task has its standard settings, or a level's, apart from reward shaping and the choice of physics."""
    return bool(task.unshaped.judged.params == standard(task).at_level(level).judged.params)

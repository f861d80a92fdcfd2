"""The built-in tasks. A new task needs one line in `TASKS`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from upright.sim.carts.swing_tasks import DOUBLE_SWING_UP, SWING_UP
from upright.sim.carts.tasks import CARTPOLE, JOINTED_POLE, TWO_POLES
from upright.sim.core.errors import find_name, match_name
from upright.sim.core.task import Task
from upright.sim.external.tasks import gym_task, is_gym_id
from upright.sim.lander.tasks import LANDER, LANDER_FIXED, LANDER_THROTTLE
from upright.sim.pendulum.tasks import PENDULUM
from upright.sim.tables.bandit import BANDIT
from upright.sim.tables.tasks import CLIFF, LAKE, MAZE, OWN, ROVER, SUFFIX, WINDY, own_grid, read_grid

__all__ = ["GYMNASIUM_IDS", "OWN", "SUFFIX", "TASKS", "get_task", "read_grid", "stored_task"]

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        *(CARTPOLE, TWO_POLES, JOINTED_POLE),
        *(PENDULUM, SWING_UP, DOUBLE_SWING_UP),
        *(LANDER, LANDER_FIXED, LANDER_THROTTLE),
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
    **{f"upright/{name.capitalize()}-v0": name for name in ("cliff", "windy", "maze", "lake", "rover", "bandit")},
}


def get_task(name: str, params: Mapping[str, Any] | None = None, *, may_import: bool = False) -> Task:
    """A built-in task, a Gymnasium environment or a `.grid` file.

    `module:Id` imports the module only if `may_import`: pass it for a name the user typed, never for one from a file.
    """
    name = name.strip()
    if name.lower().endswith(SUFFIX):
        task = read_grid(Path(name).expanduser())
    elif name.endswith(OWN):
        task = own_grid(name)
    elif alias := find_name(name, GYMNASIUM_IDS):
        task = TASKS[GYMNASIUM_IDS[alias]]
    elif find_name(name, TASKS) is None and is_gym_id(name):
        task = gym_task(name, may_import)
    else:
        task = TASKS[match_name(name, TASKS, "task")]
    return task.configured(params) if params else task


def stored_task(name: str, params: Mapping[str, Any]) -> Task:
    """The task that a policy or a replay names, as it was when the file was written."""
    task = get_task(name)
    return task.configured(task.params.as_stored(params))

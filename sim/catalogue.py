"""The built-in tasks. A new task needs one line in `TASKS`."""

from collections.abc import Mapping
from typing import Any

from upright.sim.carts.swing_tasks import DOUBLE_SWING_UP, SWING_UP
from upright.sim.carts.tasks import CARTPOLE, JOINTED_POLE, TWO_POLES
from upright.sim.core.errors import find_name, match_name
from upright.sim.core.task import Task
from upright.sim.external.tasks import gym_task, is_gym_id
from upright.sim.lander.tasks import LANDER, LANDER_FIXED, LANDER_THROTTLE
from upright.sim.pendulum.tasks import PENDULUM

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        *(CARTPOLE, TWO_POLES, JOINTED_POLE),
        *(PENDULUM, SWING_UP, DOUBLE_SWING_UP),
        *(LANDER, LANDER_FIXED, LANDER_THROTTLE),
    )
}

GYMNASIUM_IDS = {
    "CartPole-v1": "cartpole",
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
}


def get_task(name: str, params: Mapping[str, Any] | None = None, *, may_import: bool = False) -> Task:
    """A built-in task or a Gymnasium environment, by name.

    `module:Id` imports the module only if `may_import`: pass it for a name the user typed, never for one from a file.
    """
    name = name.strip()
    if alias := find_name(name, GYMNASIUM_IDS):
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

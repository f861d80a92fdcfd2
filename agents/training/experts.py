"""Finding the expert that DAgger asks."""

import numpy as np

from upright.agents.algorithms.mpc import Mpc
from upright.agents.files.library import load_policy
from upright.agents.files.policy_file import SUFFIX, check_fit
from upright.agents.networks.engine import Engine
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import SAVED_MODELS, exists
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.experience import Experience
from upright.sim.core.task import Task

from .config import resolve


def in_full_view(task: Task) -> Task:
    """The task without `hide` and `history`. An expert may see more than its pupil does."""
    return task if task.input_layout is None else task.configured({"hide": "", "history": 1})


def names_the_planner(expert: object) -> bool:
    return isinstance(expert, str) and find_name(expert, [Mpc.name]) is not None


def find_expert(name: str, task: Task) -> Policy:
    """The policy of this name or file, `mpc` on its tuned preset, or with no name the task's shipped PPO."""
    if names_the_planner(name):
        return _planner(in_full_view(task))
    shipped = (SAVED_MODELS / f"{task.name}-{algorithm}{SUFFIX}" for algorithm in ("ppo", "value-iteration"))
    if not (found := name or next(filter(exists, shipped), None)):
        raise UserError(f"No expert ships for {task.name}. Name a policy of your own, or mpc.")
    expert = load_policy(found)
    check_fit(expert, in_full_view(task))
    return expert


def _planner(task: Task) -> Policy:
    planner = Mpc(resolve(task, Mpc.name).settings, task, 0, Engine())  # type: ignore[arg-type]
    size = task.observation_space.size
    planner.begin(Experience(task, np.zeros(size, np.float32), np.ones(size, np.float32)))
    return planner.policy()

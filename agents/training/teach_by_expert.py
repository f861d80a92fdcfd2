"""Teaching by an expert in one call: DAgger on any task, with no run folder."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from upright.agents.algorithms.dagger import Dagger, DaggerSettings
from upright.agents.files.library import as_policy
from upright.agents.files.policy_file import check_fit
from upright.agents.networks.engine import Engine
from upright.agents.networks.network import Diverged
from upright.agents.policies.policy import Policy
from upright.agents.support.tensor_tree import all_finite
from upright.sim.catalogue import get_task
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.settings import Settings, setting
from upright.sim.core.task import Task

from .config import preset_values
from .experience import experience_for
from .experts import find_expert, in_full_view, names_the_planner
from .teach import Taught, compared

_TICKS_BETWEEN_REPORTS = 200


class Labels(Settings):
    """How much an expert is asked."""

    steps: int = setting(10_000, "More steps give the learner more labels.", 1, 10**8, log=True, main=True)


def usual_labels(task: Task) -> int:
    return int(preset_values(task, Dagger, "tuned")["steps"])


def _task_and_expert(expert: Any, task: Any, task_values: Mapping[str, Any]) -> tuple[Task, Policy]:
    if names_the_planner(expert):
        if task is None:
            raise UserError("mpc needs to be told which task to teach, as in: --expert mpc --task pendulum.")
        task = get_task(task, task_values, may_import=True).quick
        return task, find_expert(expert, task)
    named = None if task is None else get_task(task, task_values, may_import=True)  # the expert may need its code
    policy = as_policy(expert)
    task = (named or policy.task.configured(task_values)).quick
    check_fit(policy, in_full_view(task))
    return task, policy


def teach_by_expert(
    expert: Any,
    task: Any = None,
    values: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda _: None,
) -> Taught:
    """Train a network by DAgger. `expert` is a policy, its name or file, or "mpc", which needs a `task`.

    `values` may hold `steps`, which is the number of labels, and settings of DAgger or of the task.
    """
    own_names = ["steps", *DaggerSettings.model_fields]
    given = {find_name(key, own_names) or key: value for key, value in (values or {}).items()}
    own = {name: value for name, value in given.items() if name in own_names}
    task, policy = _task_and_expert(expert, task, {key: value for key, value in given.items() if key not in own})
    steps = Labels.parse({"steps": own.pop("steps", usual_labels(task))}).steps
    preset = {name: value for name, value in preset_values(task, Dagger, "tuned").items() if name in own_names[1:]}
    settings = DaggerSettings.parse(preset | {"decay_steps": steps, "memory": steps} | own)

    learner = Dagger(settings, task, seed, Engine())
    with contextlib.closing(worlds := experience_for(learner, seed, expert=policy)), threadpool_limits(1):
        learner.begin(worlds)
        untrained = learner.policy()
        with contextlib.suppress(Diverged, FloatingPointError), np.errstate(all="ignore"):
            while worlds.steps < steps:
                learner.tick()
                if learner.updates % _TICKS_BETWEEN_REPORTS == 0:
                    progress(0.5 * worlds.steps / steps)
        taught = replace(learner.policy(), seed=seed)
        if worlds.steps < steps or not all_finite(taught.state()):
            raise UserError("Learning diverged to NaN. Try a lower learning rate.")
        return replace(compared(untrained, taught, task, steps, progress), source="the expert's labels")

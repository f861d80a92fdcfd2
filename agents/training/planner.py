"""A policy that plans, made at once: model-predictive control needs no training."""

from typing import Any, cast

from upright.agents.algorithms.mpc import Mpc
from upright.agents.policies.planning import PlanningPolicy

from .config import resolve
from .experience import new_learner


def planner(task: Any, **settings: Any) -> PlanningPolicy:
    """The `mpc` policy of a task, with no score yet. Keywords change its settings, or those of the task."""
    config = resolve(task, Mpc.name, settings)
    learner = new_learner(config.algorithm, config.settings, config.task, 0, config.engine)
    return cast(PlanningPolicy, learner.policy())

"""Making a learner, and the source of experience that it is given."""

from typing import Any

import numpy as np

from upright.agents.algorithms.catalogue import Algorithm
from upright.agents.algorithms.learner import Learner
from upright.agents.algorithms.settings import AgentSettings, RewardSettings
from upright.agents.networks.engine import Engine
from upright.sim.core.arrays import Array
from upright.sim.core.experience import Experience
from upright.sim.core.input_ranges import measured_inputs
from upright.sim.core.seeds import first_seed
from upright.sim.core.task import Task
from upright.sim.core.worlds import Worlds


def input_scaling(task: Task, settings: AgentSettings) -> tuple[Array, Array]:
    """The (shift, scale) that turn an agent's raw inputs into a network's."""
    if task.finite:  # each variable then counts from 0
        firsts = np.array([one.centre for one in task.observation_space.variables], np.float32)
        return firsts, np.ones_like(firsts)
    centres, spreads = np.zeros(task.input_size), np.ones(task.input_size)
    if settings.scale_inputs:
        centres, spreads = np.array([(one.centre, one.spread) for one in measured_inputs(task).variables]).T
    return centres.astype(np.float32), (settings.input_gain / spreads).astype(np.float32)


def experience_for(learner: Learner[Any], seed: int) -> Experience:
    """Live worlds, or for a planner the task's model."""
    task, settings = learner.task, learner.settings
    shift, scale = input_scaling(task, settings)
    if learner.plans:
        return Experience(task, shift, scale)
    reward_scale = settings.reward_scale if isinstance(settings, RewardSettings) else 1.0
    count = learner.world_count()
    scaling = shift, scale, reward_scale
    return Worlds(task, count, first_seed(seed), *scaling, learner.in_rounds, learner.reads_masks, task.input_layout)


def new_learner(algorithm: Algorithm, settings: AgentSettings, task: Task, seed: int, engine: Engine) -> Learner[Any]:
    """A learner that is set up, and ready for its first tick."""
    learner = algorithm(settings, task, seed, engine)
    learner.begin(experience_for(learner, seed))
    return learner

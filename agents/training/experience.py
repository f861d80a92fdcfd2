"""Making a learner, and the source of experience that it is given."""

from typing import Any

import numpy as np

from upright.agents.algorithms.catalogue import Algorithm
from upright.agents.algorithms.dagger import Dagger
from upright.agents.algorithms.labelled import Labelled
from upright.agents.algorithms.learner import Learner, lineage
from upright.agents.algorithms.recorded import Recorded
from upright.agents.algorithms.settings import AgentSettings, RewardSettings
from upright.agents.files.data_set import DataSet
from upright.agents.networks.engine import Engine
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.experience import Experience
from upright.sim.core.input_ranges import measured_inputs
from upright.sim.core.seeds import first_seed
from upright.sim.core.spaces import normalised
from upright.sim.core.task import Task
from upright.sim.core.worlds import OwnReward, Step, Worlds

from .experts import find_expert
from .offline import inputs_of

_DEVIATIONS = 3.0  # an input's usual range is this many of its deviations in a data set
_LEAST_DEVIATION = 1e-6


def input_scaling(task: Task, settings: AgentSettings) -> tuple[Array, Array]:
    """The (shift, scale) that turn an agent's raw inputs into a network's."""
    if task.finite:  # each variable then counts from 0
        firsts = np.array([one.centre for one in task.observation_space.variables], np.float32)
        return firsts, np.ones_like(firsts)
    centres, spreads = np.zeros(task.input_size), np.ones(task.input_size)
    if settings.scale_inputs:
        centres, spreads = np.array([(one.centre, one.spread) for one in measured_inputs(task).variables]).T
    return centres.astype(np.float32), (settings.input_gain / spreads).astype(np.float32)


def _recorded(task: Task, settings: AgentSettings, data: DataSet) -> Recorded:
    """A data set as a learner sees it. Inputs whose range would take play to find out are scaled by the data's."""
    assert isinstance(settings, RewardSettings)
    inputs, next_inputs = inputs_of(data, task)
    if settings.scale_inputs and not task.finite and (task.external or task.input_layout):
        deviations = inputs.std(0, dtype=np.float64)
        spreads = np.where(deviations > _LEAST_DEVIATION, _DEVIATIONS * deviations, 1)
        shift, scale = inputs.mean(0, dtype=np.float64).astype("f4"), (settings.input_gain / spreads).astype("f4")
    else:
        shift, scale = input_scaling(task, settings)
    bounds = task.action_space.bounds
    actions = data.actions if bounds is None else normalised(data.actions, bounds)
    rewards = data.rewards * np.float32(settings.reward_scale)
    results = Step((next_inputs - shift) * scale, rewards, data.terminals, data.breaks & ~data.terminals)
    return Recorded(task, shift, scale, settings.reward_scale, (inputs - shift) * scale, actions, results)


def experience_for(
    learner: Learner[Any],
    seed: int,
    data: DataSet | None = None,
    own_reward: OwnReward | None = None,
    expert: Policy | None = None,
) -> Experience:
    """Live worlds, a data set if one is given, or for a planner the task's model.

    `own_reward` is for `Worlds`. `expert` is for DAgger, in place of the one that its settings name.
    """
    task, settings = learner.task, learner.settings
    if data is not None:
        return _recorded(task, settings, data)
    shift, scale = input_scaling(task, settings)
    if learner.plans:
        return Experience(task, shift, scale)
    reward_scale = settings.reward_scale if isinstance(settings, RewardSettings) else 1.0
    count = learner.world_count()
    scaling = shift, scale, reward_scale
    arguments = task, count, first_seed(seed), *scaling, learner.in_rounds, learner.reads_masks, task.input_layout
    if Dagger not in lineage(type(learner)):
        return Worlds(*arguments, own_reward)
    expert = expert or find_expert(learner.settings.expert, task)
    worlds = Labelled(*arguments)
    worlds.expert = expert
    return worlds


def new_learner(algorithm: Algorithm, settings: AgentSettings, task: Task, seed: int, engine: Engine) -> Learner[Any]:
    """A learner that is set up, and ready for its first tick."""
    learner = algorithm(settings, task, seed, engine)
    learner.begin(experience_for(learner, seed))
    return learner

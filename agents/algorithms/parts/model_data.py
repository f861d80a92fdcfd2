"""Real steps as the examples that a model of the task is fitted to."""

from typing import NamedTuple

import numpy as np

from upright.agents.algorithms.memory import Rollout
from upright.agents.networks.ensemble import changes_between, output_places
from upright.agents.policies.learnt_model import action_rows
from upright.sim.core.arrays import Array
from upright.sim.core.experience import Experience


class Examples(NamedTuple):
    """Stretches of real steps, oldest first."""

    inputs: Array  # the scaled observation at its start, the mean of its actions, and their trend
    changes: Array  # from its start to its end, in the task's units
    next_obs: Array  # scaled, at its end


def examples_in(memory: Rollout, experience: Experience, length: int) -> Examples:
    """Every stretch of so many steps within one episode, from the memory of one world.

    The stretches overlap, so most of them hold a change of action. The trend tells the model when the change came, and
    is 0 for an action that was held throughout.
    """
    oldest = max(0, memory.added - memory.length)
    times = (np.arange(oldest, memory.added - length + 1)[:, None] + np.arange(length)) % memory.length
    times = times[~memory.ended[times[:, :-1], 0].any(axis=1)]
    obs, next_obs = memory.obs[times[:, 0], 0], memory.next_obs[times[:, -1], 0]
    task = experience.task
    actions = action_rows(memory.actions[times, 0], task.action_space)
    ramp = (2 * np.arange(length) - (length - 1)) / length
    trends = (actions * ramp[:, None]).mean(axis=1)
    changes = changes_between(experience.raw(obs), experience.raw(next_obs), output_places(task.observation_space))
    return Examples(np.hstack([obs, actions.mean(axis=1), trends], dtype=np.float32), changes, next_obs)

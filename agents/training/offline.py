"""What a run from data needs of its task and its algorithm, and the inputs that its data stands for."""

import numpy as np

from upright.agents.algorithms.bases.replay_learner import ReplayLearner
from upright.agents.algorithms.catalogue import ALGORITHMS, Algorithm
from upright.agents.files.data_set import DataSet
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task, score_text


def step_name(plans: bool, from_data: bool) -> str:
    """What a run's steps are, in the singular."""
    if plans:
        return "backup"
    return "update" if from_data else "step"


def offline_note(last: Policy) -> str:
    """What a run from data adds to its result: its best policy was not found from the data alone."""
    note = "Learning used only the data, but choosing the best policy used evaluations in the task."
    if last.score is None:
        return note
    return f"{note} The last policy, which needs no such choice, scores {score_text(last.score, 1)}."


def why_no_data(task: Task) -> str:
    """A sentence on why a task cannot be learnt from a data set, or nothing if it can."""
    if task.masked:
        return f"A data set holds no action masks, and {task.name} needs them."
    return ""


def offline_algorithms(task: Task) -> list[str]:
    """The names of the algorithms that can learn a task from data: those that have a replay memory."""
    able = (one for one in ALGORITHMS.values() if issubclass(one, ReplayLearner) and not one.unsupported_reason(task))
    return [one.name for one in able]


def usual_algorithm(task: Task) -> str:
    """The algorithm to suggest for learning a task from data."""
    return "td3" if task.action_space.continuous else "dqn"


def check_offline(task: Task, algorithm: Algorithm, episodes: int) -> None:
    """Refuse a run from data that cannot work. `episodes` is its budget of them."""
    if reason := why_no_data(task):
        raise UserError(reason)
    if not issubclass(algorithm, ReplayLearner):
        raise UserError(
            f"{algorithm.title} cannot learn from data, since it has no replay memory to hold it. "
            f"Choose from: {', '.join(offline_algorithms(task))}."
        )
    if episodes:
        raise UserError("A run from data plays no episodes, so give its budget in steps. Each is one update.")
    if task.shaped:
        raise UserError("A run from data learns from the data's own rewards, so it cannot take a reward's settings.")


def inputs_of(data: DataSet, task: Task) -> tuple[Array, Array]:
    """An agent's inputs before and after each step, under the task's `hide` and `history`."""
    if (layout := task.input_layout) is None:
        return data.observations, data.next_observations
    inputs, goes_on = layout.first(data.observations), np.flatnonzero(~data.breaks)
    for _ in range(layout.history):  # each pass carries the past one step further
        next_inputs = layout.following(inputs, data.actions, data.next_observations, task.action_space.bounds)
        inputs[goes_on + 1] = next_inputs[goes_on]
    return inputs, next_inputs

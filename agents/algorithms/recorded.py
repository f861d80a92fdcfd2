"""A data set as a learner's source of experience, for offline reinforcement learning."""

from typing import NoReturn

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.experience import Experience
from upright.sim.core.task import Task
from upright.sim.core.worlds import Step


class Recorded(Experience):
    """Steps that were taken before the run, scaled for learning. They are laid out as if one world had taken them."""

    count = 1

    def __init__(
        self, task: Task, shift: Array, scale: Array, reward_scale: float, obs: Array, actions: Array, results: Step
    ) -> None:
        super().__init__(task, shift, scale, reward_scale)
        self.obs = obs
        self.actions = actions
        self.results = results

    def step(self, actions: Array) -> NoReturn:
        raise UserError(
            "A run from data takes no step in its task. Let the algorithm's tick update while update_is_due() is true."
        )

"""What the methods that sweep through a model have in common. They play no episodes: a step is one backup."""

from typing import Any, TypeVar

import numpy as np

from upright.agents.algorithms.learner import Learner, keys
from upright.agents.algorithms.settings import PlannerSettings
from upright.agents.algorithms.views.sweeps import Sweep, explain_sweep
from upright.agents.networks.tiles import Table
from upright.agents.policies.policy import Policy
from upright.sim.core import bellman
from upright.sim.core.arrays import Array
from upright.sim.core.model import Model

S = TypeVar("S", bound=PlannerSettings)
GREEDY = np.zeros((0, 0))  # in place of a policy: take the best action's value


class Planner(Learner[S]):
    """A dynamic programming method. It keeps the tables `v` and `q`."""

    plans = True
    explain = explain_sweep
    checkpoint_keys = keys("v", "q", "settled", "sweeps", "problem")

    @property
    def model(self) -> Model:
        assert self.task.model is not None
        return self.task.model

    def setup(self) -> None:
        self.v = np.zeros(len(self.model.starts))
        self.q = np.zeros(self.model.chances.shape[:2])
        self.settled = False
        self.sweeps = 0
        self.problem = self._problem()

    def _problem(self) -> list[Any]:
        """All that the values depend on. When it changes, they have to settle again."""
        s, task = self.settings, self.task
        return self.derived(lambda: [*task.params.model_dump(mode="json").values(), s.gamma, s.tolerance], s, task)

    def sweep(self, policy: Array = GREEDY) -> float:
        """Back up every state once, in reading order. Returns the largest change."""
        model = self.model
        before = self.v.copy(), self.q.copy()
        if self._problem_changed:  # the world or the discount has changed, so the count starts again
            self.sweeps = 0
            self.problem = self._problem()
        change = self._back_up_states(policy)
        self.sweeps += 1
        self.worlds.steps += len(model.states)
        self.latest["largest change"] = change
        self.update_record = Sweep(self.settings.gamma, model, self.sweeps, policy, *before, change)
        return change

    def _back_up_states(self, policy: Array) -> float:
        model = self.model
        return bellman.sweep(*model.outcomes, model.states, self.settings.gamma, policy, self.v, self.q)

    def has_settled(self, before: Array, after: Array) -> bool:
        """Whether two estimates of the values agree to within the tolerance."""
        furthest_reward = self.settings.gamma ** len(self.model.states)  # what 1 is worth from across every state
        return bellman.settled(before, after, self.settings.tolerance, furthest_reward)

    def greedy_actions(self) -> Array:
        """The best action in each state. Once the values have settled, ties are broken towards a goal."""
        if not self.settled:
            return np.asarray(self.q.argmax(1))
        return self.model.greedy_actions(self.q, self.settings.gamma, self.task.max_steps)

    @property
    def _problem_changed(self) -> bool:
        return self.problem != self._problem()

    def nothing_left_to_learn(self) -> bool:
        return (self.settled or self.sweeps >= self.settings.max_sweeps) and not self._problem_changed

    def table(self, values: Array) -> Table:
        return Table(values, self.state_sizes)

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        every = np.arange(len(self.v))[:, None]
        self.v[:], self.q[:] = snapshot.values(every), snapshot.action_values(every)

"""Value iteration (Sutton & Barto, section 4.4): turn Bellman's optimality equation into an update, and repeat it.

    V(s) ← max over a of  Σ p(s', r | s, a) (r + γ V(s'))       for every state in turn

News of a reward spreads outwards, at least a cell with each sweep. It needs a model, and no experience at all.
"""

import numpy as np

from upright.sim.core import bellman
from upright.sim.core.arrays import Array
from upright.sim.core.model import with_greedy_actions

from .bases.planner import GREEDY, Planner
from .learner import Brain
from .settings import PlannerSettings


class ValueIteration(Planner[PlannerSettings]):
    """Value iteration."""

    name = "value-iteration"
    title = "Value iteration"
    idea = "Knowing the rules, give each state the worth of its best move, until nothing changes."
    Settings = PlannerSettings

    def tick(self) -> None:
        before = self.v.copy()
        self.sweep()
        self.settled = self.has_settled(before, self.v)

    def backup(self, state: int) -> float:
        """One state's new value. The compiled sweep does the same itself, unless a plugin changes this."""
        return float(self._action_values(state).max())

    def _action_values(self, state: int) -> Array:
        """Q(s, ·), by looking one step ahead at the present values."""
        q = np.zeros_like(self.q)
        bellman.sweep(*self.model.outcomes, np.array([state]), self.settings.gamma, GREEDY, self.v.copy(), q)
        return np.asarray(q[state])

    def _back_up_states(self, policy: Array) -> float:
        if not self.derived(lambda: self.has_own("backup")):
            return super()._back_up_states(policy)
        before = self.v.copy()
        for state in self.model.states.tolist():
            ahead = self._action_values(state)
            self.v[state] = self.backup(state)
            self.q[state] = ahead - ahead.max() + self.v[state]  # shifted, so that its maximum is the new V
        return float(np.abs(self.v - before).max())

    def brain(self) -> Brain:
        return Brain("q", self.table(with_greedy_actions(self.q, self.greedy_actions())))

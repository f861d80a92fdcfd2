"""Policy iteration (Sutton & Barto, section 4.3): find out what a policy is worth, make it greedy, and begin again.

    evaluate:  V(s) ← Σ π(a|s) Σ p(s', r | s, a) (r + γ V(s'))       until the values settle
    improve:   π(·|s) ← even odds among the actions with the highest Q(s, a)

It starts from the random policy, and ends when improving changes nothing. That takes few rounds, each of many sweeps.
"""

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .learner import Brain
from .planner import Planner
from .settings import PlannerSettings


class PolicyIterationSettings(PlannerSettings):
    evaluation_sweeps: int = setting(
        100, "More sweeps value a policy more exactly before it is improved.", 1, 10**6, log=True, live=True, main=True
    )


class PolicyIteration(Planner[PolicyIterationSettings]):
    name = "policy-iteration"
    title = "Policy iteration"
    idea = "Knowing the rules, value a policy in full, make it greedy, and repeat."
    Settings = PolicyIterationSettings

    def setup(self) -> None:
        super().setup()
        self.pi = np.full(self.q.shape, 1 / self.n_actions)
        self.evaluated, self.valued = 0, False

    def tick(self) -> None:
        s = self.settings
        if self.valued or self.evaluated >= s.evaluation_sweeps:
            self.pi, self.evaluated = self.improved(), 0
        change = self.sweep(self.pi)
        self.evaluated, self.valued = self.evaluated + 1, change < s.tolerance
        self.settled = self.valued and bool((self.q.max(1) - self.v)[self.model.states].max() < s.tolerance)

    def improved(self) -> Array:
        greedy = np.isclose(self.q, self.q.max(1, keepdims=True), rtol=1e-12, atol=0)
        return np.asarray(greedy / greedy.sum(1, keepdims=True))

    def brain(self) -> Brain:
        return Brain("logits", self.table(np.log(self.pi.clip(1e-30))), self.table(self.q))

"""SARSA (Sutton & Barto, sections 6.4, 6.6 and 12.7): Q-learning's twin, which values what it will really do next.

    δ = R + γ Q(S', A') - Q(S, A)
    Q(S, A) ← Q(S, A) + α δ

So its values include the cost of exploring, and it keeps away from a cliff that Q-learning walks beside.
Expected SARSA puts Σ π(a|S') Q(S', a) in place of Q(S', A').
With λ above 0, the pair of k steps ago moves too, by α δ (γλ)ᵏ.
"""

import numpy as np
from pydantic import create_model

from upright.agents.algorithms.views.tables import TableUpdate, explain_table
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .rules import one_step_target, pick
from .table_learner import TableLearner, TableSettings, epsilon_greedy_chances

TRACE_STEPS = 200  # older steps are forgotten, and so are those whose trace has faded below:
FAINTEST = 1e-3


class SarsaSettings(TableSettings):
    expected: bool = setting(False, "Average the next value over what it may do, for less noise.", live=True)


_LAMBDA = setting(0.0, "Higher passes each error further back along the episode.", 0, 1, live=True)


class Sarsa(TableLearner[SarsaSettings]):
    name = "sarsa"
    title = "SARSA"
    idea = "Learn the worth of what you really do next, exploring included."
    Settings = create_model("SarsaSettings", __base__=SarsaSettings, **{"lambda": (float, _LAMBDA)})  # type: ignore[call-overload]
    explain = explain_table

    def setup(self) -> None:
        super().setup()
        obs = self.worlds.obs
        self.actions = self.choose(obs, self.q(obs))
        self.rows, self.taken, self.traces = self.q.rows(obs)[None], self.actions[None], np.zeros((1, len(obs)))

    def tick(self) -> None:
        s, obs, actions, rate = self.settings, self.worlds.obs, self.actions, self.rate
        step = self.worlds.step(actions)
        q, next_q = self.q(obs), self.q(step.next_obs)
        next_actions = self.choose(step.next_obs, next_q)

        future = (
            np.vecdot(epsilon_greedy_chances(next_q, self.epsilon), next_q)
            if s.expected
            else pick(next_q, next_actions)
        )
        targets = one_step_target(step.rewards, future, step.terminated, s.gamma)
        self.mark(obs, actions, s.gamma * getattr(s, "lambda"))
        errors = self.q.nudge_along(self.rows, self.taken, self.traces, targets, rate)
        self.update_record = TableUpdate(
            s, rate, obs, actions, step, q, next_q, targets, errors, future, next_actions.copy()
        )

        self.actions = next_actions
        if np.count_nonzero(ended := step.ended):  # a new episode has no past, and a first action of its own
            starts, self.traces[:, ended] = self.worlds.obs[ended], 0
            self.actions[ended] = self.choose(starts, self.q(starts))

    def mark(self, obs: Array, actions: Array, fading: float) -> None:
        """Put this step at the head of the traces, and let the earlier ones fade."""
        rows, taken, traces = self.q.rows(obs)[None], actions[None], np.ones((1, len(obs)))
        if fading and (kept := min(np.count_nonzero(self.traces.max(1) * fading > FAINTEST), TRACE_STEPS - 1)):
            rows, taken = np.concatenate([rows, self.rows[:kept]]), np.concatenate([taken, self.taken[:kept]])
            traces = np.concatenate([traces, self.traces[:kept] * fading])
        self.rows, self.taken, self.traces = rows, taken, traces

"""Dyna-Q (Sutton & Barto, section 8.2): Q-learning that also learns a model, and practises on it between real steps.

    Q(S, A) ← Q(S, A) + α (R + γ max Q(S', ·) - Q(S, A))
    Model(S, A) ← R, S'
    n times: pick a pair that has been tried, and make the same update with what the model remembers

The model keeps only the last outcome of each pair. That is right for a world without chance, and noisy in any other.
"""

import numpy as np

from upright.agents.algorithms.views.tables import Planned, explain_planning
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.settings import setting

from .q_learning import QLearning
from .table_learner import TableSettings


class DynaSettings(TableSettings):
    planning_steps: int = setting(10, "More remembered steps follow each real one.", 0, 1000, live=True, main=True)


@kernel()
def plan(q: Array, model: Array, pairs: Array, rate: float, gamma: float) -> Array:
    """Update each of the `pairs` in turn. Returns each one's value before, and the best value of what follows it."""
    used = np.empty((len(pairs), 2))
    for k in range(len(pairs)):
        state, action = divmod(pairs[k], q.shape[1])
        reward, next_state, ended = model[pairs[k], 0], int(model[pairs[k], 1]), model[pairs[k], 2]
        used[k, 0], used[k, 1] = q[state, action], q[next_state].max()
        q[state, action] += rate * (reward + gamma * (1 - ended) * used[k, 1] - q[state, action])
    return used


class DynaQ(QLearning):
    name = "dyna-q"
    title = "Dyna-Q"
    idea = "Q-learning that replays what it remembers, between real steps."
    Settings = DynaSettings
    settings: DynaSettings
    explain = explain_planning  # type: ignore[assignment]
    needs_states = True

    def setup(self) -> None:
        super().setup()
        self.model = np.full((self.q.table.size, 3), -1.0)  # for each pair: the reward, the next state, and if it ended
        self.tried = np.zeros(0, np.int64)

    def tick(self) -> None:
        super().tick()
        s, real, step = self.settings, self.update_record, self.update_record.step
        pairs = self.q.rows(real.obs)[:, 0] * self.n_actions + real.actions
        if np.count_nonzero(new := self.model[pairs, 1] < 0):
            self.tried = np.union1d(self.tried, pairs[new])
        self.model[pairs] = np.column_stack([step.rewards, self.q.rows(step.next_obs)[:, 0], step.terminated])

        remembered = self.tried[(self.rng.random(s.planning_steps * len(pairs)) * len(self.tried)).astype(np.int64)]
        used = plan(self.q.table, self.model, remembered, real.rate, s.gamma)
        self.update_record = Planned(real, remembered, self.model[remembered], used)

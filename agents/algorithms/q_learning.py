"""Q-learning (Watkins 1989; Sutton & Barto, section 6.5): a table, and no network.

    Q(S, A) ← Q(S, A) + α (R + γ max Q(S', ·) - Q(S, A))

It learns the values of the greedy policy, whatever it does to explore. Where a state is a vector, the table is
tile-coded. It then learns only about the tiles it has visited, whose number grows exponentially with the observation.
Four numbers are easy and eight are hard, which is why DQN exists.
"""

from upright.agents.algorithms.views.tables import TableUpdate, explain_table

from .rules import best, one_step_target
from .table_learner import TableLearner, TableSettings


class QLearning(TableLearner[TableSettings]):
    name = "q-learning"
    title = "Q-learning"
    idea = "Keep a table of how good each action is in each place, and pick the best."
    Settings = TableSettings
    explain = explain_table

    def tick(self) -> None:
        s, obs = self.settings, self.worlds.obs
        actions = self.choose(obs, q := self.q(obs))
        step = self.worlds.step(actions)

        next_q = self.q(step.next_obs)
        targets = one_step_target(step.rewards, best(next_q), step.terminated, s.gamma)
        errors = self.q.nudge(obs, actions, targets, rate := self.rate)
        self.update_record = TableUpdate(s, rate, obs, actions, step, q, next_q, targets, errors)

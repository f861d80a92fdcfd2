"""Monte Carlo control (Sutton & Barto, sections 5.4 and 5.7): play a whole episode, and learn from what followed.

    Gₜ = Rₜ₊₁ + γ Gₜ₊₁
    Q(Sₜ, Aₜ) ← Q(Sₜ, Aₜ) + α (Gₜ - Q(Sₜ, Aₜ))       at the first visit to each pair

No guess stands on another guess, so there is no bias, but every later slip of luck is in the return. With `averaging`,
a value is the plain mean of its returns. Only an episode that the time limit cuts needs a guess, for the rest of it.

Off-policy, it values the greedy policy π from episodes of the exploring one, b. Each update is then weighted by
ρ = Π π(A|S) / b(A|S) over the steps after it, which is zero unless all of them were greedy.
"""

import numpy as np

from upright.agents.algorithms.views.tables import ReturnsUpdate, explain_returns
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.settings import setting

from .memory import Rollout
from .rules import pick, returns_of
from .table_learner import TableLearner, TableSettings, epsilon_greedy_chances


class MonteCarloSettings(TableSettings):
    first_visit: bool = setting(True, "Learn only from an episode's first visit to each state and action.", live=True)
    off_policy: bool = setting(False, "Value the greedy policy, by learning only from the greedy ends of episodes.")


@kernel()
def first_visits(rows: Array, actions: Array) -> Array:
    """The steps at which an action is first taken in a state. Under tile coding, a state is its first grid's tile."""
    seen, first = {-1}, np.zeros(len(actions), np.bool_)
    for t in range(len(actions)):
        first[t] = rows[t, 0] * 256 + actions[t] not in seen
        seen.add(rows[t, 0] * 256 + actions[t])
    return np.flatnonzero(first)


class MonteCarlo(TableLearner[MonteCarloSettings]):
    name = "monte-carlo"
    title = "Monte Carlo"
    idea = "Play to the end, and move each value towards the return that followed."
    Settings = MonteCarloSettings
    explain = explain_returns

    def setup(self) -> None:
        super().setup()
        self.memory = Rollout(self.task.max_steps, self.worlds)
        self.odds = np.ones(self.memory.rewards.shape, np.float32)  # b(A|S)

    def tick(self) -> None:
        m, obs, lengths = self.memory, self.worlds.obs, self.worlds.lengths + 1
        actions = self.choose(obs, q := self.q(obs))
        if self.settings.off_policy:
            self.odds[m.added % m.length] = pick(epsilon_greedy_chances(q, self.epsilon), actions)
        m.add(obs, actions, step := self.worlds.step(actions))
        for world in step.ended.nonzero()[0].tolist():
            future = 0.0 if step.terminated[world] else float(self.q(step.next_obs[[world]]).max())
            times = np.arange(m.added - lengths[world], m.added) % m.length
            self.update(
                m.obs[times, world], m.actions[times, world], m.rewards[times, world], self.odds[times, world], future
            )

    def update(self, obs: Array, actions: Array, rewards: Array, odds: Array, future: float) -> None:
        s, rate, rows = self.settings, self.rate, self.q.rows(obs)
        returns = returns_of(rewards, s.gamma, future)
        steps = first_visits(rows, actions) if s.first_visit else np.arange(len(obs))
        weights = np.ones(len(obs))
        if s.off_policy:
            ratios = pick(epsilon_greedy_chances(self.q(obs), 0.0), actions) / odds
            weights[:-1] = np.nan_to_num(np.cumprod(ratios[:0:-1], dtype=float)[::-1])
            steps = steps[weights[steps] > 0]
        errors = self.q.nudge_along(rows[None, steps], actions[None, steps], weights[None, steps], returns[steps], rate)
        if len(steps):
            self.update_record = ReturnsUpdate(s, rate, obs, actions, rewards, returns, future, steps, weights, errors)

"""Q-learning (Watkins 1989) over tile coding: a table, and no network.

    Q(S, A) ← Q(S, A) + α (R + γ max Q(S', ·) - Q(S, A))

A table learns only about the tiles it has visited, and their number grows exponentially with the observation.
Four numbers are easy and eight are hard, which is why DQN exists.
"""

from upright.agents.algorithms.views.q_values import TableUpdate, explain_table
from upright.agents.networks.network import MAX_WEIGHTS
from upright.agents.networks.tiles import Tiles
from upright.agents.policies.heads import Greedy
from upright.agents.policies.policy import Policy
from upright.sim.core.errors import UserError
from upright.sim.core.settings import setting

from .learner import Brain, Learner
from .rules import best, linear, one_step_target
from .settings import ExplorationSettings, RewardSettings


class QLearningSettings(ExplorationSettings, RewardSettings):
    learning_rate: float = setting(
        0.2, "Higher moves each value further towards its target.", 1e-4, 1, log=True, live=True, main=True
    )
    input_gain: float = setting(
        2.0, "Higher makes tiles smaller: finer, but slower to fill.", 0.01, 100, log=True, main=True
    )
    tilings: int = setting(16, "More offset grids give smoother values, and cost more time.", 1, 256)
    table_size: int = setting(2**16, "A larger table makes fewer tiles share a row.", 16, 2**22, log=True)
    start_value: float = setting(0.0, "An optimistic start draws the agent to what it has not tried.", -1e4, 1e4)


class QLearning(Learner[QLearningSettings]):
    name = "q-learning"
    title = "Q-learning"
    idea = "Keep a table of how good each action is in each region, and pick the best."
    Settings = QLearningSettings
    explain = explain_table

    def setup(self) -> None:
        s = self.settings
        if s.table_size * self.n_actions > MAX_WEIGHTS:
            raise UserError(f"table_size × actions is past the limit of {MAX_WEIGHTS:,} values.")
        start = s.start_value * s.reward_scale
        self.q = Tiles.blank(self.n_inputs, self.n_actions, s.tilings, s.table_size, start, self.rng)

    def tick(self) -> None:
        s, obs = self.settings, self.worlds.obs
        epsilon = linear(s.epsilon_start, s.epsilon_end, self.worlds.steps / s.explore_steps)
        actions = Greedy(q := self.q(obs)).sample(self.rng, epsilon)
        step = self.worlds.step(actions)

        next_q = self.q(step.next_obs)
        targets = one_step_target(step.rewards, best(next_q), step.terminated, s.gamma)
        errors = self.q.nudge(obs, actions, targets, rate := self.rate)
        self.latest["epsilon"] = epsilon
        self.update_record = TableUpdate(s, rate, obs, actions, step, q, next_q, targets, errors)

    def brain(self) -> Brain:
        return Brain("q", self.q.freeze())

    def go_on_from(self, snapshot: Policy, episodes: int) -> None:
        assert isinstance(snapshot.actor, Tiles)
        self.q = snapshot.actor.freeze()

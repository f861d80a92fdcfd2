"""What the methods that learn a table of action values have in common: the table, and how they explore."""

from typing import TypeVar

import numpy as np

from upright.agents.networks.network import MAX_WEIGHTS
from upright.agents.networks.tiles import Table, Tabular, Tiles
from upright.agents.policies.heads import Greedy
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.errors import UserError
from upright.sim.core.settings import setting

from .learner import Brain, Learner
from .rules import linear
from .settings import ExplorationSettings, RewardSettings


class TableSettings(ExplorationSettings, RewardSettings):
    learning_rate: float = setting(
        0.2, "Higher moves each value further towards its target.", 1e-4, 1, log=True, live=True, main=True
    )
    start_value: float = setting(0.0, "An optimistic start draws the agent to what it has not tried.", -1e4, 1e4)
    averaging: bool = setting(False, "Move a value 1/N of the way at its Nth update, until that is under the rate.")
    ucb: float = setting(
        0.0, "Higher favours actions that it has seldom taken in a state.", 0, 1000, live=True, states=True
    )
    input_gain: float = setting(
        2.0, "Higher makes tiles smaller: finer, but slower to fill.", 0.01, 100, log=True, main=True, states=False
    )
    tilings: int = setting(16, "More offset grids give smoother values, and cost more time.", 1, 256, states=False)
    table_size: int = setting(2**16, "A larger table makes fewer tiles share a row.", 16, 2**22, log=True, states=False)


S = TypeVar("S", bound=TableSettings)


@kernel()
def epsilon_greedy_chances(q: Array, epsilon: float) -> Array:
    """π(a|s): ε shared among all actions, and the rest among the best."""
    chances = np.empty_like(q)
    for i in range(len(q)):
        top, ties = q[i].max(), 0
        for a in range(q.shape[1]):
            ties += q[i, a] == top
        for a in range(q.shape[1]):
            chances[i, a] = epsilon / q.shape[1] + (1 - epsilon) * (q[i, a] == top) / ties
    return chances


@kernel()
def _drawn(q: Array, epsilon: float, uniforms: Array) -> Array:
    chances, actions = epsilon_greedy_chances(q, epsilon), np.zeros(len(q), np.int64)
    for i in range(len(q)):
        reached = chances[i, 0]
        while reached <= uniforms[i] and actions[i] < q.shape[1] - 1:
            actions[i] += 1
            reached += chances[i, actions[i]]
    return actions


class TableLearner(Learner[S]):
    """`q` has a row for each state where they can be counted, and is tile-coded where they cannot."""

    q: Tabular

    def setup(self) -> None:
        s, start = self.settings, self.settings.start_value * self.settings.reward_scale
        if sizes := self.state_sizes:
            self.q = Table(np.full((np.prod(sizes), self.n_actions), start), sizes)
        elif s.table_size * self.n_actions > MAX_WEIGHTS:
            raise UserError(f"table_size × actions is past the limit of {MAX_WEIGHTS:,} values.")
        elif s.ucb:
            raise UserError(f"ucb counts the visits to each state, and those of {self.task.name} cannot be counted.")
        else:
            self.q = Tiles.blank(self.n_inputs, self.n_actions, s.tilings, s.table_size, start, self.rng)
        if s.averaging:
            self.q.counts = np.zeros(self.q.table.shape, np.int64)

    @property
    def epsilon(self) -> float:
        s = self.settings
        return linear(s.epsilon_start, s.epsilon_end, self.worlds.steps / s.explore_steps)

    def choose(self, obs: Array, q: Array) -> Array:
        """ε-greedy. In a table, equal values share the choice, and UCB first adds c √(ln t / N(s, a)) to each."""
        self.latest["epsilon"] = epsilon = self.epsilon
        if (visits := self.worlds.visits) is None:
            return Greedy(q).sample(self.rng, epsilon)
        if c := self.settings.ucb * self.settings.reward_scale:
            taken = visits[self.q.rows(obs)[:, 0]]
            bonus = c * np.sqrt(np.log(taken.sum(1, keepdims=True) + 1) / taken.clip(1))
            q = np.where(taken, q + bonus, np.inf).astype(np.float32)
        return _drawn(q, epsilon, self.rng.random(len(q)))

    def brain(self) -> Brain:
        return Brain("q", self.q.freeze())

    def go_on_from(self, snapshot: Policy, episodes: int) -> None:
        assert isinstance(snapshot.actor, Tabular)
        self.q, counts = snapshot.actor.freeze(), self.q.counts
        self.q.counts = counts if snapshot.visits is None or not len(counts) else snapshot.visits.copy()

"""Monte Carlo control (Sutton & Barto, sections 5.4 and 5.7): play a whole episode, and learn from what followed.

    Gₜ = Rₜ₊₁ + γ Gₜ₊₁
    Q(Sₜ, Aₜ) ← Q(Sₜ, Aₜ) + α (Gₜ - Q(Sₜ, Aₜ))       at the first visit to each pair

It does not bootstrap, so there is no bias, but the variance is high: all later luck is in the return. With `averaging`,
a value is the plain mean of its returns. Only an episode that the time limit cuts is bootstrapped, for the rest of it.

Off-policy, it values the greedy policy π from episodes of the exploring one, b, by weighted importance sampling:

    W = Π π(A|S) / b(A|S)       over the later steps, which is zero unless all of them were greedy
    C(Sₜ, Aₜ) ← (1 - α) C(Sₜ, Aₜ) + W
    Q(Sₜ, Aₜ) ← Q(Sₜ, Aₜ) + W / C(Sₜ, Aₜ) (Gₜ - Q(Sₜ, Aₜ))

The book's C forgets nothing, which is α = 0. This learns only from the greedy ends of episodes, so it is slow, and a
greedy action that never leads to an ending is never corrected.
"""

from dataclasses import dataclass

import numpy as np

from upright.agents.algorithms.views.tables import ReturnsUpdate, explain_returns
from upright.agents.networks.tiles import error_of, find_rows, update_value
from upright.agents.policies.rollout import Record, record_after, record_before
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.native import call_for_int
from upright.sim.core.settings import setting
from upright.sim.core.structs import Struct
from upright.sim.core.world_kernels import WorldArrays, within_allowance

from .bases.table_learner import TableLearner, TableSettings
from .learner import keys
from .memory import Rollout
from .parts.rules import returns_of
from .parts.table_kernels import (
    AgentArrays,
    choose,
    epsilon_greedy_chances,
    look_up,
    max_value,
    set_actions,
    step_size,
    update_by_plugin,
)

LENGTH, BOOTSTRAP_VALUE = range(2)  # the entries of `Episodes.last`
MAX_WEIGHT = 1e100  # a long run of greedy steps must not overflow W


class MonteCarloSettings(TableSettings):
    first_visit: bool = setting(True, "Learn only from an episode's first visit to each state and action.", live=True)
    off_policy: bool = setting(False, "Value the greedy policy, by learning only from the greedy ends of episodes.")


@dataclass(frozen=True, eq=False)
class Episodes(Struct):
    """The episodes under way, and room to learn from one that has ended."""

    steps: Record  # a ring of (time, world)
    behaviour: Array  # b(A|S) for each of those
    weight_sums: Array  # C, or empty on-policy
    first_visit: bool
    lengths: Array  # of each world's episode, counting the step being taken
    first_visits: Array  # for each entry of the table, the step of the episode that first visited it
    # The last episode to be learnt from: its length and its bootstrap value, and then arrays with a row for each step.
    last: Array
    obs: Array
    actions: Array
    rewards: Array
    rows: Array
    returns: Array
    weights: Array  # W, or 0 for a step that is not learnt from
    step_sizes: Array
    errors: Array


@kernel(inline=True, inner=True)
def greedy_chance(agent: AgentArrays, obs: Array, action: int, share_ties: bool) -> float:
    """π(A|S) for the greedy policy. `obs` is a batch of one. `agent.restarted` serves as scratch room."""
    look_up(agent.table, obs, agent.restarted)
    epsilon_greedy_chances(agent.restarted.q[0], 0.0, share_ties, agent.restarted.chances[0])
    return float(agent.restarted.chances[0, action])


@kernel(inline=True, inner=True)
def learn_from_episode(worlds: WorldArrays, agent: AgentArrays, episodes: Episodes, world: int, now: int) -> None:
    """Update the table from the episode that one world has just ended. `now` is its last place in the ring."""
    length = episodes.lengths[world]
    ring_length = len(episodes.behaviour)
    off_policy = len(episodes.weight_sums) > 0
    bootstrap_value = 0.0 if worlds.terminated[world] else max_value(agent.next.q[world])
    episodes.last[LENGTH] = length
    episodes.last[BOOTSTRAP_VALUE] = bootstrap_value

    discounted_return = bootstrap_value
    weight = 1.0
    for k in range(length - 1, -1, -1):  # backwards, for the returns and the importance weights
        time = (now - length + 1 + k) % ring_length
        action = episodes.steps.choices[time, world]
        episodes.actions[k] = action
        episodes.rewards[k] = episodes.steps.rewards[time, world]
        for n in range(episodes.obs.shape[1]):
            episodes.obs[k, n] = episodes.steps.obs[time, world, n]
        find_rows(agent.table, episodes.obs[k], episodes.rows[k])
        discounted_return = episodes.rewards[k] + agent.gamma * discounted_return
        episodes.returns[k] = discounted_return
        episodes.weights[k] = weight
        if off_policy and weight > 0:
            share_ties = len(worlds.state_sizes) > 0  # a plain table breaks ties at random, and tile coding does not
            chance = greedy_chance(agent, episodes.obs[k : k + 1], action, share_ties)
            weight = min(weight * chance / episodes.behaviour[time, world], MAX_WEIGHT)
        # The earliest visit is written last. Under tile coding, a state is known by its first tiling.
        episodes.first_visits[episodes.rows[k, 0], action] = k
    if agent.own_update:
        update_by_plugin(agent, worlds, world)

    alpha = step_size(agent, worlds)
    for k in range(length):
        action = episodes.actions[k]
        if episodes.first_visit and episodes.first_visits[episodes.rows[k, 0], action] != k:
            episodes.weights[k] = 0.0
        if episodes.weights[k] == 0:
            continue
        episodes.errors[k] = error_of(agent.table, episodes.rows[k], action, episodes.returns[k])
        if not off_policy:
            update_value(agent.table, episodes.rows[k], action, episodes.errors[k], alpha, 1.0)
            continue
        episodes.step_sizes[k] = 0.0
        for row in episodes.rows[k]:
            episodes.weight_sums[row, action] = (1 - alpha) * episodes.weight_sums[row, action] + episodes.weights[k]
            share = episodes.weights[k] / episodes.weight_sums[row, action] / episodes.rows.shape[1]
            agent.table.values[row, action] += share * episodes.errors[k]
            episodes.step_sizes[k] += share


@kernel()
def monte_carlo(worlds: WorldArrays, step_worlds: int, agent: AgentArrays, episodes: Episodes, time: int) -> None:
    """Act for as long as the worlds' allowance lasts, and learn from each episode that ends."""
    while within_allowance(worlds):
        now = time % len(episodes.behaviour)
        look_up(agent.table, worlds.obs, agent.current)
        choose(agent, worlds, agent.current, only_restarted=False)
        set_actions(worlds, agent.current.actions)
        for i in range(len(worlds.obs)):
            episodes.lengths[i] = worlds.lengths[i] + 1
            episodes.behaviour[now, i] = agent.current.chances[i, agent.current.actions[i]]
        record_before(episodes.steps, now, worlds)
        if not call_for_int(step_worlds, (worlds,)):
            return
        record_after(episodes.steps, now, worlds)
        for i in range(len(worlds.obs)):
            if worlds.truncated[i]:
                look_up(agent.table, worlds.next_obs, agent.next)
            if worlds.terminated[i] or worlds.truncated[i]:
                learn_from_episode(worlds, agent, episodes, i, now)
        time += 1


class MonteCarlo(TableLearner[MonteCarloSettings]):
    """Monte Carlo control, with a plain or a tile-coded table."""

    name = "monte-carlo"
    title = "Monte Carlo"
    idea = "Play to the end, and move each value towards the return that followed."
    Settings = MonteCarloSettings
    explain = explain_returns
    learns_in = staticmethod(learn_from_episode)
    update_hook = "episode_returns"
    checkpoint_keys = keys("memory", "weight_sums", behaviour="odds")  # "odds" is its name in the file

    def setup(self) -> None:
        super().setup()
        self.memory = Rollout(self.task.max_steps, self.worlds)
        self.behaviour = np.ones(self.memory.rewards.shape, np.float32)
        self.weight_sums = np.zeros(self.q.table.shape if self.settings.off_policy else (0, 0))

    def tick(self) -> int:
        episodes = self.derived(self._new_episodes, self.settings.first_visit)
        episodes.last[LENGTH] = 0
        ticks = self.run_compiled(monte_carlo, episodes, self.memory.added)
        self.memory.added += ticks
        if episodes.last[LENGTH]:
            self.update_record = self._last_episode(episodes)
        return ticks

    def episode_returns(self, rewards: Array, bootstrap_value: float) -> Array:
        """The return from each step of an episode. The kernel does the same itself, unless a plugin changes this.

        `bootstrap_value` stands for what follows the last step. It is 0 unless the time limit cut the episode.
        """
        return returns_of(rewards, self.settings.gamma, bootstrap_value)

    def _call_update_hook(self, world: int) -> None:
        episodes = self.derived(self._new_episodes, self.settings.first_visit)
        length = int(episodes.last[LENGTH])
        rewards = episodes.rewards[:length].copy()
        episodes.returns[:length] = self.episode_returns(rewards, float(episodes.last[BOOTSTRAP_VALUE]))

    def _new_episodes(self) -> Episodes:
        longest = self.task.max_steps
        return Episodes(
            steps=self.memory.record,
            behaviour=self.behaviour,
            weight_sums=self.weight_sums,
            first_visit=self.settings.first_visit,
            lengths=np.zeros(self.worlds.count, np.int64),
            first_visits=np.zeros(self.q.table.shape, np.int32),
            last=np.zeros(2),
            obs=np.zeros((longest, self.worlds.obs.shape[1]), np.float32),
            actions=np.zeros(longest, np.int64),
            rewards=np.zeros(longest, np.float32),
            rows=np.zeros((longest, self.q.rows_per_state), np.int64),
            returns=np.zeros(longest, np.float32),
            weights=np.zeros(longest),
            step_sizes=np.zeros(longest),
            errors=np.zeros(longest, np.float32),
        )

    def _last_episode(self, episodes: Episodes) -> ReturnsUpdate:
        """A record of the last update, for the window's view of it."""
        length = int(episodes.last[LENGTH])
        steps = np.flatnonzero(episodes.weights[:length])
        return ReturnsUpdate(
            settings=self.settings,
            rate=self.rate,
            obs=episodes.obs[:length].copy(),
            actions=episodes.actions[:length].copy(),
            rewards=episodes.rewards[:length].copy(),
            returns=episodes.returns[:length].copy(),
            future=float(episodes.last[BOOTSTRAP_VALUE]),
            steps=steps,
            step_sizes=episodes.step_sizes[steps] if self.settings.off_policy else None,
            errors=episodes.errors[steps],
        )

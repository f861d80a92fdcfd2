"""REINFORCE with a baseline (Williams 1992; Xu, section 3.3.1).

Play whole episodes, then make each action more likely in proportion to the return that followed it:

    θ ← θ + α mean over episodes of  Σₜ γᵗ (Gₜ - b(Sₜ)) ∇ log π(Aₜ|Sₜ)

It is a sum over each episode's steps. A mean would make an episode count for less the longer it lasts.
The baseline b changes no expectation, only the noise, as long as it knows nothing of the episodes that it judges.
A learnt value has a second use: where the time limit cuts an episode, it stands in for the rewards still to come.
"""

from typing import Literal

import numpy as np

from upright.agents.algorithms.views.reinforce import EpisodesUpdate, explain_episodes
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting
from upright.sim.core.spaces import Continuous, Discrete

from .bases.on_policy import OnPolicyLearner
from .learner import keys
from .memory import Rollout, Trajectory
from .parts.rules import returns_of
from .settings import ActorCriticSettings


class ReinforceSettings(ActorCriticSettings):
    baseline: Literal["none", "average", "value"] = setting(
        "value", "What a return is compared with: nothing, the average return, or a learnt value.", main=True
    )
    discount_updates: bool = setting(False, "Weigh step t by γᵗ, as the theory says. Late steps then teach little.")
    standardise: bool = setting(True, "Divide the advantages by their usual size, so that the steps stay even.")
    critic_batches: int = setting(8, "More minibatches fit a learnt baseline more closely.", 1, 256)


class Reinforce(OnPolicyLearner[ReinforceSettings]):
    """REINFORCE with a baseline."""

    name = "reinforce"
    title = "REINFORCE"
    idea = "Play an episode; if it went better than usual, do more of what you did."
    Settings = ReinforceSettings
    explain = explain_episodes
    action_spaces = (Discrete, Continuous)
    in_rounds = True
    readings_gap = 2**16  # its steps are the cheapest, and its batches the largest
    checkpoint_keys = keys("rollout", "average", "spread")

    def setup(self) -> None:
        self.actor = self.new_actor()
        self.critic = self.network(1) if self.settings.baseline == "value" else None
        self.rollout = Rollout(self.task.max_steps, self.worlds)
        self.average = 0.0  # of the returns in earlier rounds
        self.spread = 0.0  # the usual size of their advantages

    def tick(self) -> int:
        """Play until every world has finished its episode; update; and begin again."""
        ticks = self.act(self.rollout)
        if self.worlds.round_over:
            self.update(self.rollout.episodes(self.worlds.lengths))
            self.rollout.clear()
            self.worlds.start_round()
        return ticks

    def update(self, episodes: list[Trajectory]) -> None:
        """Take one step up the policy gradient of a round's episodes, and then fit the baseline."""
        s = self.settings
        obs = np.concatenate([episode.obs for episode in episodes])
        actions = np.concatenate([episode.actions for episode in episodes])
        futures = [self.bootstrap_value(e) for e in episodes]
        returns = np.concatenate([returns_of(e.rewards, s.gamma, f) for e, f in zip(episodes, futures, strict=True)])
        baseline = self.baseline(obs)
        advantages = returns - baseline

        weights = self.standardised(advantages) if s.standardise else advantages
        if s.discount_updates:
            weights = weights * np.concatenate([s.gamma ** np.arange(len(e.rewards), dtype="f4") for e in episodes])

        pi = self.head(self.actor.forward(obs))
        mean_over_steps = self.actor_gradient(pi, obs, actions, weights)
        self.actor.descend(mean_over_steps * (len(obs) / len(episodes)), self.rate)

        self.fit_baseline(obs, returns)
        self.update_record = EpisodesUpdate(
            settings=s,
            rate=self.rate,
            obs=obs,
            actions=actions,
            pi=pi,
            episodes=episodes,
            futures=futures,
            returns=returns,
            baseline=baseline,
            advantages=advantages,
            weights=weights,
        )

    def baseline(self, obs: Array) -> Array | float:
        return self.average if self.critic is None else self.critic(obs)[:, 0]

    def bootstrap_value(self, episode: Trajectory) -> float:
        """The value of what follows an episode's last step: 0, unless the time limit cut it and there is a critic."""
        if episode.terminated or self.critic is None:
            return 0.0
        return float(self.critic(episode.last_obs[None])[0, 0])

    def fit_baseline(self, obs: Array, returns: Array) -> None:
        s = self.settings
        if self.critic is not None:
            for rows in np.array_split(self.rng.permutation(len(obs)), min(s.critic_batches, len(obs))):
                self.fit_critic(self.critic, obs[rows], returns[rows], self.rate * s.critic_speed)
        elif s.baseline == "average":  # over the last ten rounds or so
            self.average += 0.1 * (float(returns.mean()) - self.average)

    def standardised(self, advantages: Array) -> Array:
        """The advantages divided by their size in earlier rounds.

        This round's own size, or its mean, would bias the gradient.
        """
        size = float(np.sqrt(np.mean(advantages**2)))
        before = self.spread or size
        self.spread = before + 0.1 * (size - before)
        return advantages / max(before, 1e-6)  # it fades to nothing once every episode goes alike

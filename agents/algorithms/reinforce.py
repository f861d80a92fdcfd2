"""REINFORCE with a baseline (Williams 1992; Xu, section 3.3.1).

Play whole episodes, then make each action more likely in proportion to the return that followed it:

    θ ← θ + α mean over episodes of  Σₜ γᵗ (Gₜ - b(Sₜ)) ∇ log π(Aₜ|Sₜ)

It is a sum over each episode's steps. A mean would make an episode count for less the longer it lasts.
The baseline b changes no expectation, only the noise, as long as it knows nothing of the episodes that it judges.
A learnt value has a second use: where the time limit cuts an episode, it stands in for the rewards still to come.
"""

from typing import Literal

import numpy as np

from ...sim.arrays import Array
from ...sim.settings import setting
from .learner import Brain, Learner
from .memory import Rollout
from .rules import discounted_sums, policy_gradient, softmax, value_gradient
from .settings import ActorCriticSettings


class ReinforceSettings(ActorCriticSettings):
    baseline: Literal["none", "average", "value"] = setting(
        "value", "What a return is compared with: nothing, the average return, or a learnt value.", main=True
    )
    discount_updates: bool = setting(False, "Weigh step t by γᵗ, as the theory says. Late steps then teach little.")
    standardise: bool = setting(True, "Divide the advantages by their usual size, so that the steps stay even.")
    critic_batches: int = setting(8, "More minibatches fit a learnt baseline more closely.", 1, 256)


class Reinforce(Learner[ReinforceSettings]):
    name = "reinforce"
    title = "REINFORCE"
    idea = "Play an episode; if it went better than usual, do more of what you did."
    Settings = ReinforceSettings
    in_rounds = True

    def setup(self) -> None:
        self.actor = self.network(self.n_actions, output_gain=0)
        self.critic = self.network(1) if self.settings.baseline == "value" else None
        self.average = 0.0  # of the returns in earlier rounds
        self.spread = 0.0  # the usual size of their advantages
        self.rollout = Rollout(self.task.max_steps, self.worlds)

    def tick(self) -> None:
        obs = self.worlds.obs
        _, actions = self.choose(self.actor(obs))
        self.rollout.add(obs, actions, self.worlds.step(actions))
        if self.worlds.round_over:
            self.learn()
            self.rollout.clear()
            self.worlds.start_round()

    def baseline(self, obs: Array) -> Array:
        return np.full(len(obs), self.average, np.float32) if self.critic is None else self.critic(obs)[:, 0]

    def learn(self) -> None:
        s, seen, lengths = self.settings, self.rollout, self.worlds.lengths
        last = lengths - 1, np.arange(len(lengths))
        rewards = seen.rewards[: seen.added].copy()
        if self.critic is not None:
            rewards[last] += s.gamma * self.baseline(seen.next_obs[last]) * ~seen.terminated[last]

        t, world = np.nonzero(np.arange(seen.added)[:, None] < lengths)  # the steps that were really played
        obs, actions = seen.obs[t, world], seen.actions[t, world]
        returns = discounted_sums(rewards, seen.ended[: seen.added], s.gamma)[t, world]
        errors = returns - self.baseline(obs)
        size = float(np.sqrt(np.mean(errors**2)))
        weights = errors / (self.spread or size or 1.0) if s.standardise else errors
        self.spread += (0.1 if self.spread else 1.0) * (size - self.spread)
        if s.discount_updates:
            weights = weights * np.power(s.gamma, t, dtype=np.float32)

        probs = softmax(self.actor.forward(obs))
        per_step = policy_gradient(probs, actions, weights, s.entropy_bonus)
        self.actor.descend(per_step * (len(t) / len(lengths)), self.rate)
        self.fit_baseline(obs, returns)
        self.latest = {"errors": errors, "probs": probs}

    def fit_baseline(self, obs: Array, returns: Array) -> None:
        s = self.settings
        if self.critic is not None:
            for rows in np.array_split(self.rng.permutation(len(obs)), min(s.critic_batches, len(obs))):
                errors = returns[rows] - self.critic.forward(obs[rows])[:, 0]
                self.critic.descend(value_gradient(errors), self.rate * s.critic_speed)
        elif s.baseline == "average":  # over the last ten rounds or so
            self.average += 0.1 * (float(returns.mean()) - self.average)

    def brain(self) -> Brain:
        return Brain("logits", self.actor.freeze(), None if self.critic is None else self.critic.freeze())

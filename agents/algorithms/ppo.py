"""Proximal policy optimisation (Schulman et al. 2017; Bhat & Sridhar, algorithm 5).

Collect a rollout as A2C does, then reuse it for K epochs of minibatches. With ρ = π(A|S) / π_old(A|S), ascend

    mean(min(ρ Â, clip(ρ, 1 - ε, 1 + ε) Â))

Once an action's probability has moved by ε in the helpful direction, that sample stops pulling. This is what makes
it safe to learn from the same experience again and again.
"""

import numpy as np

from ...sim.settings import setting
from .a2c import estimate_advantages
from .learner import Brain, Learner
from .memory import Rollout, flat
from .rules import clipped_weights, pick, policy_gradient, softmax, standardised, value_gradient
from .settings import MAX_STEPS, ActorCriticSettings


class PpoSettings(ActorCriticSettings):
    clip: float = setting(0.2, "Higher lets the policy change more on each rollout.", 0.01, 10, live=True, main=True)
    clipping: bool = setting(True, "Switch it off to see why the clip is there.", live=True)
    decay_clip: bool = setting(False, "Let the clip fall with the learning rate.")
    rollout_steps: int = setting(64, "More steps in each world give a larger, steadier batch.", 1, 10_000, log=True)
    epochs: int = setting(4, "More passes learn more from each rollout, at some risk.", 1, 1000, live=True, main=True)
    batch_size: int = setting(256, "Larger minibatches are steadier, and there are fewer.", 1, 16_384, log=True)
    gae_lambda: float = setting(0.95, "Higher trusts real rewards more and the critic less.", 0, 1, live=True)
    standardise: bool = setting(True, "Rescale each minibatch's advantages to mean 0 and deviation 1.")
    critic_first: int = setting(0, "Steps in which only the critic learns, to protect a taught policy.", 0, MAX_STEPS)


class Ppo(Learner[PpoSettings]):
    name = "ppo"
    title = "PPO"
    idea = "Learn from each batch several times, but never change too much at once."
    Settings = PpoSettings

    def setup(self) -> None:
        self.actor = self.network(self.n_actions, output_gain=0)
        self.critic = self.network(1)
        self.rollout = Rollout(self.settings.rollout_steps, self.worlds)
        self.old_probs = np.zeros(self.rollout.actions.shape, np.float32)
        self.epoch = 0
        self.unseen = np.zeros(0, np.int64)  # the samples still to come in this epoch

    def tick(self) -> None:
        if not self.rollout.full:
            self.collect()
        elif len(self.unseen):
            self.learn()
        elif self.epoch < self.settings.epochs:
            self.unseen = self.rng.permutation(self.old_probs.size)
            self.epoch += 1
        else:
            self.rollout.clear()
            self.epoch = 0

    def collect(self) -> None:
        s, obs = self.settings, self.worlds.obs
        probs, actions = self.choose(self.actor(obs))
        self.old_probs[self.rollout.added] = pick(probs, actions)
        self.rollout.add(obs, actions, self.worlds.step(actions))
        if self.rollout.full:
            values = self.critic(flat(self.rollout.obs))[:, 0]
            self.advantages = estimate_advantages(self.rollout, values, self.critic, s.gamma, s.gae_lambda)
            self.returns = values + self.advantages

    def learn(self) -> None:
        s = self.settings
        rows, self.unseen = self.unseen[: s.batch_size], self.unseen[s.batch_size :]
        obs, actions = flat(self.rollout.obs).take(rows, axis=0), self.rollout.actions.take(rows)

        errors = self.returns[rows] - self.critic.forward(obs)[:, 0]
        self.critic.descend(value_gradient(errors), self.rate * s.critic_speed)

        probs = softmax(self.actor.forward(obs))
        ratios = pick(probs, actions) / self.old_probs.take(rows)
        advantages = standardised(self.advantages[rows]) if s.standardise else self.advantages[rows]
        clip = s.clip * self.decay if s.decay_clip else s.clip
        weights = clipped_weights(ratios, advantages, clip if s.clipping else np.inf)
        if self.worlds.steps > s.critic_first:
            self.actor.descend(policy_gradient(probs, actions, weights, s.entropy_bonus), self.rate)
        self.latest = {"errors": errors, "probs": probs}

    def brain(self) -> Brain:
        return Brain("logits", self.actor.freeze(), self.critic.freeze())

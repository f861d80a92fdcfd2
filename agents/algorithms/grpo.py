"""Group relative policy optimisation, GRPO (Shao et al. 2024).

PPO without a critic. Play a group of episodes from one start, and compare each one's return G with the others':

    Â = (G - mean of the group's G) / deviation of the group's G

Every step of an episode gets that episode's Â. With ρ = π(A|S) / π_old(A|S), ascend for K epochs of minibatches

    mean(min(ρ Â, clip(ρ, 1 - ε, 1 + ε) Â) - β KL(π ‖ π_ref))

π_ref is the policy that the run started from, and the KL divergence is estimated as r - log r - 1, with r = π_ref / π.
The mean is over steps. The paper first averages within each episode, which makes a long episode count for less.
"""

from typing import Any

import numpy as np

from upright.agents.algorithms.views.grpo import GroupUpdate, explain_groups
from upright.agents.algorithms.views.ppo import Minibatch, rollout_minibatches
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting
from upright.sim.core.spaces import Continuous, Discrete

from .bases.on_policy import OnPolicyLearner
from .learner import keys
from .memory import Epochs, Rollout
from .parts import torch_losses
from .parts.rules import standardised
from .parts.torch_losses import Tensor, Tensors
from .ppo import clipped_weights
from .settings import MAX_WORLDS, PolicySettings


class GrpoSettings(PolicySettings):
    group_size: int = setting(
        8, "More episodes from each start compare better. Worlds are rounded up to groups.", 2, MAX_WORLDS, main=True
    )
    clip: float = setting(0.2, "Higher lets the policy change more on each round.", 0.01, 10, live=True, main=True)
    epochs: int = setting(2, "More passes learn more from each round, at some risk.", 1, 1000, live=True)
    batch_size: int = setting(512, "Larger minibatches are steadier, and there are fewer.", 1, 16_384, log=True)
    kl_penalty: float = setting(0.0, "Higher keeps the policy closer to the one that it started from.", 0, 100)


class Grpo(OnPolicyLearner[GrpoSettings]):
    """Group relative policy optimisation."""

    name = "grpo"
    title = "GRPO"
    idea = "Try several times from one start, and do more of what the better tries did."
    Settings = GrpoSettings
    explain = explain_groups
    action_spaces = (Discrete, Continuous)
    in_rounds = True
    checkpoint_keys = keys("reference", "rollout", "epochs", "old_log_probs", "returns", "advantages")

    def world_count(self) -> int:
        size = self.settings.group_size
        return size * -(-self.settings.worlds // size)

    def setup(self) -> None:
        self.actor = self.new_actor()
        self.critic = None
        self.reference = self.new_actor() if self.settings.kl_penalty else None  # like the actor, it has no preference
        self.rollout = Rollout(self.task.max_steps, self.worlds)
        self.epochs = Epochs(0)
        self.old_log_probs = np.zeros(self.rollout.size, np.float32)
        self.returns, self.advantages = np.zeros((2, self.worlds.count), np.float32)  # of each world's episode
        self.start_groups()

    def start_groups(self) -> None:
        """Begin a round, in which the worlds of a group share one start."""
        self.rollout.clear()
        self.worlds.start_round([world // self.settings.group_size for world in range(self.worlds.count)])

    def tick(self) -> int:
        """Play until every episode is over; for each epoch, for each minibatch, update; and begin again."""
        if not self.worlds.round_over:
            ticks = self.act(self.rollout)
            if self.worlds.round_over:
                self.prepare_updates()
            return ticks
        played = self.played_rows()
        self.epochs.size = len(played)
        places = self.epochs.next_minibatch(self.settings.epochs, self.settings.batch_size, self.rng)
        if len(places):
            self.update(played[places])
        else:
            self.start_groups()
        return 1

    def played_rows(self) -> Array:
        """The places in the rollout, counted as `flat` does, at which a world's episode was not yet over."""
        times = np.arange(self.rollout.added)[:, None]
        return self.derived(lambda: np.flatnonzero(times < self.worlds.lengths), self.returns)

    def prepare_updates(self) -> None:
        """Work out each episode's return and advantage, and log π_old of every step."""
        s = self.settings
        rewards = self.rollout.rewards[: self.rollout.added]
        self.returns = (s.gamma ** np.arange(len(rewards))[:, None] * rewards).sum(0).astype(np.float32)
        self.advantages = self.group_advantages(self.returns.reshape(-1, s.group_size)).ravel()
        rows = self.played_rows()
        obs, actions = self.rollout.samples(rows)
        self.old_log_probs[rows] = self.head(self.actor(obs)).log_prob(actions)

    def group_advantages(self, returns: Array) -> Array:
        """Â of every episode. `returns` has a row for each group, and so does the result."""
        return np.stack([standardised(group) for group in returns])

    def update(self, rows: Array) -> None:
        """Learn from one minibatch of the round's steps."""
        s, rate = self.settings, self.rate
        obs, actions = self.rollout.samples(rows)
        episodes = rows % self.worlds.count
        advantages = self.advantages[episodes]

        pi = self.head(self.actor.forward(obs))
        log_probs, old_log_probs = pi.log_prob(actions), self.old_log_probs[rows]
        ratios = np.exp(log_probs - old_log_probs)
        weights = clipped_weights(ratios, advantages, s.clip)
        reference = log_probs if self.reference is None else self.head(self.reference(obs)).log_prob(actions)
        pulls = s.kl_penalty * np.expm1(reference - log_probs)  # -β ∂KL / ∂ log π
        if "actor_loss" in self.own_losses:
            batch = {"obs": obs, "actions": actions, "advantages": advantages, "old_log_probs": old_log_probs}
            self.actor.descend(torch_losses.policy_gradient(self, pi, reference_log_probs=reference, **batch), rate)
        else:
            self.actor.descend(self.actor_gradient(pi, obs, actions, weights + pulls), rate)

        minibatch = Minibatch(self.epochs.epoch, ratios, advantages, weights)
        self.update_record = GroupUpdate(
            settings=s,
            rate=rate,
            obs=obs,
            actions=actions,
            pi=pi,
            old_log_probs=old_log_probs,
            reference_log_probs=reference,
            episodes=episodes,
            returns=self.returns.reshape(-1, s.group_size),
            advantages=self.advantages.reshape(-1, s.group_size),
            minibatches=rollout_minibatches(self.update_record, minibatch),
            epoch_ends=not len(self.epochs.unseen),
        )

    def actor_loss(self, pi: Any, batch: Tensors) -> Tensor:
        """The loss, in torch. It runs only if a plugin changes it, since this one's gradient is compiled.

        `pi` is a torch distribution. The batch has `obs`, `actions`, `advantages`, `old_log_probs` and
        `reference_log_probs`.
        """
        s = self.settings
        log_probs = pi.log_prob(batch.actions)
        ratios = (log_probs - batch.old_log_probs).exp()
        objective = (ratios * batch.advantages).minimum(ratios.clamp(1 - s.clip, 1 + s.clip) * batch.advantages)
        log_r = batch.reference_log_probs - log_probs
        return -(objective - s.kl_penalty * (log_r.exp() - log_r - 1) + s.entropy_bonus * pi.entropy()).mean()

    def adopt_policy(self, policy: Policy) -> None:
        super().adopt_policy(policy)
        if self.reference is not None:
            self.reference.soft_update(self.actor)

"""Proximal policy optimisation (Schulman et al. 2017). It is algorithm 5 of Bhat and Sridhar, in docs/papers.md.

Collect a rollout as A2C does, then reuse it for K epochs of minibatches. With ρ = π(A|S) / π_old(A|S), ascend

    mean(min(ρ Â, clip(ρ, 1 - ε, 1 + ε) Â))

Once an action's probability has moved by ε in the helpful direction, that sample stops pulling. This is what makes
it safe to learn from the same experience again and again.

Two settings help it to find a rare reward. `hold_steps` keeps each random draw for several steps. An action's chance is
then only roughly π_old, so that is for the start of a run. `curiosity` adds a bonus for reaching new states.

A Gaussian's σ is learnt like its mean, unless `final_deviation` puts it on a schedule. A learnt σ can collapse before a
gait is found. With an entropy bonus it can stay so wide that the gait needs the noise, and the greedy policy stalls.
"""

import math
from typing import Any

import numpy as np

from upright.agents.algorithms.views.ppo import ClippedUpdate, Minibatch, explain_clipping, rollout_minibatches
from upright.agents.networks.functions import Function
from upright.agents.policies.heads import Distribution
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.settings import setting
from upright.sim.core.spaces import Continuous, Discrete

from .bases.on_policy import OnPolicyLearner
from .learner import keys
from .memory import Epochs, Rollout, flat
from .parts import torch_losses
from .parts.curiosity import Curiosity
from .parts.held_noise import HeldNoise
from .parts.rules import gae, standardised
from .parts.torch_losses import Tensor, Tensors
from .settings import MAX_STEPS, ActorCriticSettings, curiosity_setting, hold_steps_setting


class PpoSettings(ActorCriticSettings):
    clip: float = setting(0.2, "Higher lets the policy change more on each rollout.", 0.01, 10, live=True, main=True)
    clipping: bool = setting(True, "Switch it off to see why the clip is there.", live=True)
    decay_clip: bool = setting(False, "Let the clip fall with the learning rate.")
    rollout_steps: int = setting(64, "More steps in each world give a larger, steadier batch.", 1, 10_000, log=True)
    epochs: int = setting(4, "More passes learn more from each rollout, at some risk.", 1, 1000, live=True, main=True)
    batch_size: int = setting(256, "Larger minibatches are steadier, and there are fewer.", 1, 16_384, log=True)
    gae_lambda: float = setting(0.95, "Higher trusts real rewards more and the critic less.", 0, 1, live=True)
    standardise: bool = setting(True, "Rescale each minibatch's advantages to mean 0 and deviation 1.")
    critic_first: int = setting(0, "For this many first steps only the critic learns.", 0, MAX_STEPS)
    final_deviation: float = setting(
        0.0,
        "Above 0, the actions' spread is not learnt, but moves to this over decay_steps. Higher explores for longer.",
        0,
        5,
        continuous=True,
    )
    hold_steps: int = hold_steps_setting()
    curiosity: float = curiosity_setting()


@kernel(allocates=True)
def clipped_weights(ratios: Array, advantages: Array, clip: float) -> Array:
    """Each sample's weight on ∇ log π in the clipped objective's gradient.

    It is ρÂ where the min takes the first term, and 0 elsewhere.
    """
    weights = np.empty(len(ratios), np.float32)
    for i in range(len(ratios)):
        unclipped = ratios[i] * advantages[i]
        clipped = np.float32(min(max(ratios[i], 1 - clip), 1 + clip)) * advantages[i]
        weights[i] = 0 if unclipped > clipped else unclipped
    return weights


class Ppo(OnPolicyLearner[PpoSettings]):
    """Proximal policy optimisation, with the clipped objective."""

    name = "ppo"
    title = "PPO"
    idea = "Learn from each batch several times, but never change too much at once."
    Settings = PpoSettings
    explain = explain_clipping
    action_spaces = (Discrete, Continuous)
    checkpoint_keys = keys("rollout", "epochs", "old_log_probs", "advantages", "returns", "held_noise", "distillation")
    held_noise: HeldNoise | None = None
    distillation: Curiosity | None = None

    def setup(self) -> None:
        self.actor = self.new_actor()
        self.critic = self.network(1)
        self.rollout = Rollout(self.settings.rollout_steps, self.worlds)
        self.epochs = Epochs(self.rollout.size)
        self.old_log_probs = np.zeros(self.rollout.rewards.shape, np.float32)
        self.advantages, self.returns = np.zeros((2, self.rollout.size), np.float32)
        if self.settings.hold_steps:
            self.held_noise = HeldNoise(self.worlds, self.rng)
        if self.settings.curiosity:
            self.distillation = Curiosity(self.task, self.rng)

    def tick(self) -> int:
        """Collect until the rollout is full; for each epoch, for each minibatch, update; and begin again.

        Returns how many ticks that was: steps of all worlds, or 1 for a minibatch.
        """
        if not self.rollout.full:
            return self.collect()
        rows = self.epochs.next_minibatch(self.settings.epochs, self.settings.batch_size, self.rng)
        if len(rows):
            self.update(rows)
        else:
            self.rollout.clear()
        return 1

    def collect(self) -> int:
        """Add steps to the rollout, and prepare the updates once it is full. Returns the ticks taken."""
        ticks = self.act(self.rollout)
        if self.rollout.full:
            self.add_curiosity_bonus()
            self.prepare_updates()
        return ticks

    def act(self, rollout: Rollout) -> int:
        """Draw actions from π and step. The first `hold_steps` use held noise, and the rest the compiled rollout."""
        if self.held_noise is None or self.worlds.steps >= self.settings.hold_steps:
            return super().act(rollout)
        obs = self.worlds.obs
        actions = self.held_noise.sample(self.head(self.actor(obs)))
        rollout.add(obs, actions, self.worlds.step(actions))
        return 1

    def add_curiosity_bonus(self) -> None:
        """Pay each step of the rollout for the novelty of the state that it reached, and then learn those states."""
        if self.distillation is None:
            return
        reached = flat(self.rollout.next_obs)
        novelty = self.distillation.novelty(reached)
        flat(self.rollout.rewards)[:] += self.settings.curiosity * self.worlds.reward_scale * novelty
        self.distillation.learn_in_minibatches(reached, self.rng)
        self.latest["novelty"] = float(novelty.mean())

    def prepare_updates(self) -> None:
        """Work out log π_old, the advantages and the critic's targets, for the whole rollout."""
        obs, actions = flat(self.rollout.obs), flat(self.rollout.actions)
        self.old_log_probs = self.head(self.actor(obs)).log_prob(actions).reshape(self.old_log_probs.shape)
        values = self.critic(obs)[:, 0]
        self.advantages = self.estimate_advantages(values)
        self.returns = values + self.advantages

    def estimate_advantages(self, values: Array) -> Array:
        """The advantage Â of every step in the rollout, by GAE. `values` holds V of each, in the order of `flat`."""
        s = self.settings
        return gae(self.rollout, values, self.critic, s.gamma, s.gae_lambda).advantages

    def sample_weights(self, ratios: Array, advantages: Array) -> Array:
        """Each sample's weight on ∇ log π: ρÂ, or 0 where the clip has stopped it."""
        return clipped_weights(ratios, advantages, self.clip)

    def update(self, rows: Array) -> None:
        """Learn from one minibatch of the rollout."""
        s, rate = self.settings, self.rate
        obs, actions = self.rollout.samples(rows)
        advantages = standardised(self.advantages[rows]) if s.standardise else self.advantages[rows]

        pi = self.head(self.actor.forward(obs))
        old_log_probs = self.old_log_probs.take(rows)
        ratios = np.exp(pi.log_prob(actions) - old_log_probs)
        weights = self.sample_weights(ratios, advantages)
        actor_moves = self.worlds.steps > s.critic_first
        if actor_moves and "actor_loss" in self.own_losses:
            batch = {"obs": obs, "actions": actions, "advantages": advantages, "old_log_probs": old_log_probs}
            self.actor.descend(self.on_schedule(pi, torch_losses.policy_gradient(self, pi, **batch)), rate)
        elif actor_moves:
            self.actor.descend(self.on_schedule(pi, self.actor_gradient(pi, obs, actions, weights)), rate)

        returns = self.returns[rows]
        errors = self.fit_critic(self.critic, obs, returns, rate * s.critic_speed)

        minibatch = Minibatch(self.epochs.epoch, ratios, advantages, weights)
        self.update_record = ClippedUpdate(
            settings=s,
            rate=rate,
            clip=self.clip,
            obs=obs,
            actions=actions,
            pi=pi,
            old_log_probs=old_log_probs,
            returns=returns,
            errors=errors,
            minibatches=rollout_minibatches(self.update_record, minibatch),
            epoch_ends=not len(self.epochs.unseen),
            actor_moved=actor_moves,
        )

    def on_schedule(self, pi: Distribution, gradient: Array) -> Array:
        """The actor's gradient, with the part for log σ replaced if σ has a schedule.

        That part is then the gradient of  mean((log σ - log scheduled)² / 2),  which pulls σ to its scheduled value.
        """
        if scheduled := self.scheduled_deviation:
            log_deviations = np.s_[:, self.n_actions :]
            gradient[log_deviations] = (pi.outputs[log_deviations] - math.log(scheduled)) / len(gradient)
        return gradient

    def actor_loss(self, pi: Any, batch: Tensors) -> Tensor:
        """The actor's loss, in torch. It runs only if a plugin changes it, since this one's gradient is compiled.

        `pi` is a torch distribution, π(·|S). The batch has `obs`, `actions`, `advantages` and `old_log_probs`.
        """
        ratios = (pi.log_prob(batch.actions) - batch.old_log_probs).exp()
        clipped = ratios.clamp(1 - self.clip, 1 + self.clip)
        objective = (ratios * batch.advantages).minimum(clipped * batch.advantages)
        return -(objective + self.settings.entropy_bonus * pi.entropy()).mean()

    def frozen_novelty(self) -> Function | None:
        return None if self.distillation is None else self.distillation.freeze()

    @property
    def scheduled_deviation(self) -> float | None:
        """The σ that the schedule has now, or None if σ is learnt. It changes by the same factor in every step."""
        s = self.settings
        if not (s.final_deviation and self.task.action_space.continuous):
            return None
        progress = min(self.worlds.steps / s.decay_steps, 1) if s.decay_steps else 1
        return float(s.action_deviation * (s.final_deviation / s.action_deviation) ** progress)

    @property
    def clip(self) -> float:
        """The clip range ε, as it is now."""
        s = self.settings
        if not s.clipping:
            return np.inf
        return s.clip * self.decay if s.decay_clip else s.clip

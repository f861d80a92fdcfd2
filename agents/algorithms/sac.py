"""Soft actor-critic, SAC (Haarnoja et al. 2018, "Soft Actor-Critic Algorithms and Applications").

The agent is paid for being unpredictable too: it maximises the reward plus α times its entropy. It acts, remembers, and
descends three losses on minibatches from its replay memory. Q̄ is a target network. A' and Ã are drawn from π.

    y = R + γ (min(Q̄₁(S', A'), Q̄₂(S', A')) - α log π(A'|S'))
    critics:      J_Q = mean((Qᵢ(S, A) - y)² / 2)
    actor:        J_π = mean(α log π(Ã|S) - min(Q₁(S, Ã), Q₂(S, Ã))),  through Ã = tanh(μ + σ ε)
    temperature:  J_α = log α · (entropy - target entropy)
    Q̄ᵢ ← τ Qᵢ + (1 - τ) Q̄ᵢ

The setting `temperature` is the first α, and `target_blend` is τ.
"""

import math

import numpy as np

from upright.agents.algorithms.views.critics import EntropyTerms, OffPolicyUpdate, explain_sac
from upright.agents.policies.heads import Squashed
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .bases.off_policy_actor_critic import OffPolicyActorCritic
from .learner import keys
from .memory import Batch
from .parts import torch_losses
from .parts.torch_losses import Chosen, Tensor, Tensors
from .settings import CriticSettings

LOG_ALPHA_LIMIT = 30  # a target entropy that is out of reach must not overflow α


class SacSettings(CriticSettings):
    temperature: float = setting(
        0.1, "The paper's α. Higher pays more for random actions at first.", 1e-6, 100, log=True
    )
    temperature_rate: float = setting(1e-3, "Higher adapts the temperature faster; 0 keeps it.", 0, 0.1, live=True)
    target_entropy: float = setting(
        -1.0,
        "For each dimension of the action, not for all together. Higher keeps the actions more random.",
        -4,
        0.6,
        live=True,
        main=True,
    )


class Sac(OffPolicyActorCritic[SacSettings]):
    """Soft actor-critic."""

    name = "sac"
    title = "SAC"
    idea = "Climb a critic's slope, while staying as random as you can afford."
    Settings = SacSettings
    explain = explain_sac
    kind = "squashed"
    checkpoint_keys = keys(log_alpha="log_temperature")

    def setup(self) -> None:
        super().setup()
        self.log_alpha = math.log(self.settings.temperature)

    def tick(self) -> None:
        """Take a step in every world, or make one of the updates that the steps so far have earned."""
        if self.update_is_due():
            self.update(self.minibatch())
            self.updates += 1
        elif self.warming_up:
            self.step_and_remember(self.random_actions())
        else:
            self.step_and_remember(self.explore(self.worlds.obs))

    def explore(self, obs: Array) -> Array:
        """The actions to take while learning, which are drawn from π."""
        pi = Squashed(self.actor(obs))
        noise = self.noise_to_hold
        return noise.sample_squashed(pi) if noise else pi.draw(self.rng).actions

    def update(self, batch: Batch) -> None:
        s, rate = self.settings, self.rate
        alpha, tau = math.exp(self.log_alpha), s.target_blend

        # The critics descend J_Q.
        next_draw = Squashed(self.actor(batch.next_obs)).draw(self.rng)
        next_q = self.target_critics(batch.next_obs, next_draw.actions)
        min_q = np.minimum(next_q[0], next_q[-1])  # with a single critic, the two are the same
        # `returns` is R, summed over `lookahead` steps. `discounts` is γ to that power, or 0 after a termination.
        targets = batch.returns + batch.discounts * (min_q - alpha * next_draw.log_probs)
        errors = self.fit_critics(batch, targets, rate * s.critic_speed)

        # The actor descends J_π. The chain rule takes it back through the critics to Ã, and then to μ and log σ.
        pi = Squashed(self.actor.forward(batch.obs))
        drawn = pi.draw(self.rng)
        dq_da = self.critics.action_gradient(batch.obs, drawn.actions)
        if "actor_loss" in self.own_losses:
            q = self.critics(batch.obs, drawn.actions).min(0)
            gradient = torch_losses.chosen_gradient(self, pi.outputs, drawn.noise, q, dq_da, batch, alpha=alpha)
        else:
            gradient = pi.loss_gradient(drawn, dq_da, alpha)
        self.actor.descend(gradient, rate)

        # The temperature descends J_α.
        self.log_alpha -= s.temperature_rate * (drawn.entropy - s.target_entropy * self.n_actions)
        self.log_alpha = min(max(self.log_alpha, -LOG_ALPHA_LIMIT), LOG_ALPHA_LIMIT)

        self.target_critics.soft_update(self.critics, tau)
        self.update_record = OffPolicyUpdate(
            settings=s,
            rate=rate,
            batch=batch,
            next_actions=next_draw.actions,
            next_q=next_q,
            targets=targets,
            errors=errors,
            actor=pi,
            action_gradient=dq_da,
            soft=EntropyTerms(alpha, next_draw.log_probs, drawn),
        )

    def actor_loss(self, chosen: Chosen, batch: Tensors) -> Tensor:
        """J_π, in torch. It runs only if a plugin changes it, since this one's gradient is compiled.

        `chosen` has Ã as `actions`, with its `log_probs`, `q`, `mean` and `deviation`. The batch has `obs`, the
        replayed `actions`, `returns`, `next_obs`, `discounts` and the temperature `alpha`.
        """
        return (batch.alpha * chosen.log_probs - chosen.q).mean()

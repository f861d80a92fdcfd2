"""Advantage actor-critic (Mnih et al. 2016), in its synchronous form.

Step many worlds n times, then learn once from all of it. With δ the one-step TD error,

    Aₜ = δₜ + (γλ) δₜ₊₁ + (γλ)² δₜ₊₂ + ...      at λ = 1, the n-step return minus V(Sₜ)
    θ ← θ + α_θ mean(Aₜ ∇ log π(Aₜ|Sₜ) + β ∇ entropy)
    w ← w + α_w mean(Aₜ ∇ V(Sₜ))
"""

from upright.agents.algorithms.views.actor_critic import CriticUpdate, explain_rollout
from upright.sim.core.settings import setting
from upright.sim.core.spaces import Continuous, Discrete

from .bases.on_policy import OnPolicyLearner
from .learner import keys
from .memory import Rollout
from .parts import torch_losses
from .parts.rules import gae, standardised, value_gradient
from .settings import ActorCriticSettings


class A2cSettings(ActorCriticSettings):
    rollout_steps: int = setting(8, "More steps between updates trust real rewards further.", 1, 10_000, main=True)
    gae_lambda: float = setting(1.0, "Higher trusts real rewards more and the critic less.", 0, 1, live=True)
    standardise: bool = setting(False, "Rescale each batch's advantages to mean 0 and deviation 1.")


class A2c(OnPolicyLearner[A2cSettings]):
    """Advantage actor-critic."""

    name = "a2c"
    title = "A2C"
    idea = "Actor-critic in many worlds at once, looking several steps ahead."
    Settings = A2cSettings
    explain = explain_rollout
    action_spaces = (Discrete, Continuous)
    checkpoint_keys = keys("rollout")

    def setup(self) -> None:
        self.actor = self.new_actor()
        self.critic = self.network(1)
        self.rollout = Rollout(self.settings.rollout_steps, self.worlds)

    def tick(self) -> int:
        """Collect experience until the rollout is full, and then learn from it once."""
        ticks = self.act(self.rollout)
        if self.rollout.full:
            self.update()
            self.rollout.clear()
        return ticks

    def update(self) -> None:
        s, rate = self.settings, self.rate
        obs, actions, step = self.rollout.copied()
        outputs = self.critic.forward(obs)
        values = outputs[:, 0]
        advantages, errors, next_values = gae(self.rollout, values, self.critic, s.gamma, s.gae_lambda)
        if "critic_loss" in self.own_losses:
            gradient = torch_losses.critic_gradient(self, outputs, obs=obs, targets=values + advantages)
        else:
            gradient = value_gradient(advantages)
        self.critic.descend(gradient, rate * s.critic_speed)

        pi = self.head(self.actor.forward(obs))
        weights = standardised(advantages) if s.standardise else advantages
        self.actor.descend(self.actor_gradient(pi, obs, actions, weights), rate)
        self.update_record = CriticUpdate(
            settings=s,
            rate=rate,
            obs=obs,
            actions=actions,
            pi=pi,
            step=step,
            values=values,
            next_values=next_values,
            errors=errors,
            advantages=advantages,
            weights=weights,
        )

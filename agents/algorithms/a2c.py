"""Advantage actor-critic (Mnih et al. 2016), in its synchronous form.

Step many worlds n times, then learn once from all of it. With δ the one-step TD error,

    Aₜ = δₜ + (γλ) δₜ₊₁ + (γλ)² δₜ₊₂ + ...      at λ = 1, the n-step return minus V(Sₜ)
    θ ← θ + α_θ mean(Aₜ ∇ log π(Aₜ|Sₜ) + β ∇ entropy)
    w ← w + α_w mean(Aₜ ∇ V(Sₜ))
"""

from ...sim.arrays import Array
from ...sim.settings import setting
from ..networks.network import Network
from .learner import Brain, Learner
from .memory import Rollout, flat
from .rules import discounted_sums, one_step_target, policy_gradient, softmax, standardised, value_gradient
from .settings import ActorCriticSettings


class A2cSettings(ActorCriticSettings):
    rollout_steps: int = setting(8, "More steps between updates trust real rewards further.", 1, 10_000, main=True)
    gae_lambda: float = setting(1.0, "Higher trusts real rewards more and the critic less.", 0, 1, live=True)
    standardise: bool = setting(False, "Rescale each batch's advantages to mean 0 and deviation 1.")


def estimate_advantages(seen: Rollout, values: Array, critic: Network, gamma: float, gae_lambda: float) -> Array:
    """The advantage of every step in a rollout, given V of each, in the order of `flat`."""
    next_values = critic(flat(seen.next_obs))[:, 0]
    errors = one_step_target(flat(seen.rewards), next_values, flat(seen.terminated), gamma) - values
    return flat(discounted_sums(errors.reshape(seen.ended.shape), seen.ended, gamma * gae_lambda))


class A2c(Learner[A2cSettings]):
    name = "a2c"
    title = "A2C"
    idea = "Actor-critic in many worlds at once, looking several steps ahead."
    Settings = A2cSettings

    def setup(self) -> None:
        self.actor = self.network(self.n_actions, output_gain=0)
        self.critic = self.network(1)
        self.rollout = Rollout(self.settings.rollout_steps, self.worlds)

    def tick(self) -> None:
        obs = self.worlds.obs
        _, actions = self.choose(self.actor(obs))
        self.rollout.add(obs, actions, self.worlds.step(actions))
        if self.rollout.full:
            self.learn()
            self.rollout.clear()

    def learn(self) -> None:
        s, obs, actions = self.settings, flat(self.rollout.obs), flat(self.rollout.actions)
        values = self.critic.forward(obs)[:, 0]
        advantages = estimate_advantages(self.rollout, values, self.critic, s.gamma, s.gae_lambda)
        self.critic.descend(value_gradient(advantages), self.rate * s.critic_speed)

        probs = softmax(self.actor.forward(obs))
        weights = standardised(advantages) if s.standardise else advantages
        self.actor.descend(policy_gradient(probs, actions, weights, s.entropy_bonus), self.rate)
        self.latest = {"errors": advantages, "probs": probs}

    def brain(self) -> Brain:
        return Brain("logits", self.actor.freeze(), self.critic.freeze())

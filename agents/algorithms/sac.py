"""Soft actor-critic, SAC (Haarnoja et al. 2018, "Soft Actor-Critic Algorithms and Applications").

The agent is paid for being unpredictable too: it maximises the reward plus τ times its entropy. On minibatches from a
replay memory, with ⁻ marking a lagging copy and the actions A' and Ã drawn afresh from π:

    y = R + γ (min(Q₁⁻(S', A'), Q₂⁻(S', A')) - τ log π(A'|S'))
    each critic descends  mean((y - Qᵢ(S, A))² / 2)
    the actor ascends  mean(min(Q₁(S, Ã), Q₂(S, Ã)) - τ log π(Ã|S)),  through Ã = tanh(μ + σ ε)
    log τ rises while the entropy is under its target, and falls while it is over

The paper calls the temperature α, which here is the learning rate.
"""

import math

from upright.agents.algorithms.views.critics import CriticsUpdate, Softness, explain_sac
from upright.agents.policies.heads import Squashed
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .critic_learner import CriticLearner, lower
from .memory import Batch
from .settings import CriticSettings


class SacSettings(CriticSettings):
    temperature: float = setting(0.1, "Higher pays more for random actions at first.", 1e-6, 100, log=True)
    temperature_rate: float = setting(1e-3, "Higher adapts the temperature faster; 0 keeps it.", 0, 0.1, live=True)
    target_entropy: float = setting(
        -1.0, "Higher keeps each number of the action more random; 0.69 is uniform.", -4, 0.6, live=True, main=True
    )


class Sac(CriticLearner[SacSettings]):
    name = "sac"
    title = "SAC"
    idea = "Climb a critic's slope, while staying as random as you can afford."
    Settings = SacSettings
    explain = explain_sac
    kind = "squashed"

    def setup(self) -> None:
        super().setup()
        self.log_temperature = math.log(self.settings.temperature)

    def explore(self, obs: Array) -> Array:
        return Squashed(self.actor(obs)).draw(self.rng).actions

    def update(self, batch: Batch) -> None:
        s, rate, temperature = self.settings, self.rate, math.exp(self.log_temperature)
        following = Squashed(self.actor(batch.next_obs)).draw(self.rng)
        next_q = self.target_critics(batch.next_obs, following.actions)
        targets = batch.returns + batch.discounts * (lower(next_q) - temperature * following.log_probs)
        q = self.critics.fit(batch.obs, batch.actions, targets, rate * s.critic_speed)

        pi = Squashed(self.actor.forward(batch.obs))
        drawn = pi.draw(self.rng)
        slopes = self.critics.slopes(batch.obs, drawn.actions)
        self.actor.descend(pi.loss_gradient(drawn, slopes, temperature), rate)

        self.log_temperature += s.temperature_rate * (s.target_entropy * self.n_actions - drawn.entropy)
        self.log_temperature = min(max(self.log_temperature, -30), 30)  # a target out of reach must not overflow it
        self.target_critics.follow(self.critics, s.target_blend)

        softness = Softness(temperature, following.log_probs, drawn)
        self.update_record = CriticsUpdate(s, rate, batch, following.actions, next_q, targets, q, pi, slopes, softness)

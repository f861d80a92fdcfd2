"""Twin delayed deep deterministic policy gradient, TD3 (Fujimoto et al. 2018).

DQN needs the best of all actions, which cannot be listed when they are continuous. So an actor μ learns to give it, by
climbing the critic's slope. On minibatches from a replay memory, with ⁻ marking a lagging copy:

    A' = μ⁻(S') + clipped noise
    y  = R + γ min(Q₁⁻(S', A'), Q₂⁻(S', A'))
    each critic descends  mean((y - Qᵢ(S, A))² / 2)
    every d-th time, the actor ascends  mean(Q₁(S, μ(S))),  and the copies follow

An actor finds and exploits every action that its critic overrates. The lower of twin critics, the delay and the noise
on A' each make that harder. Without the three this is DDPG (Lillicrap et al. 2016).
"""

import numpy as np

from upright.agents.algorithms.views.critics import CriticsUpdate, explain_td3
from upright.agents.policies.heads import Direct
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .critic_learner import CriticLearner, lower
from .memory import Batch
from .settings import CriticSettings


class Td3Settings(CriticSettings):
    exploration: float = setting(0.1, "More noise on the actions taken explores more.", 0, 2, live=True, main=True)
    policy_delay: int = setting(2, "More updates for each of the actor's let the critics settle.", 1, 100)
    target_noise: float = setting(0.2, "More noise on a target's action smooths narrow peaks.", 0, 2)
    noise_clip: float = setting(0.5, "Higher lets that noise reach further.", 0, 2, live=True)


class Td3(CriticLearner[Td3Settings]):
    name = "td3"
    title = "TD3"
    idea = "A critic scores continuous actions, and the actor climbs its slope."
    Settings = Td3Settings
    explain = explain_td3
    kind = "direct"

    def setup(self) -> None:
        super().setup()
        self.target_actor = self.network(self.n_actions)
        self.target_actor.follow(self.actor)

    def explore(self, obs: Array) -> Array:
        return self.noisy(Direct(self.actor(obs)).greedy(), self.settings.exploration, np.inf)

    def noisy(self, actions: Array, deviation: float, limit: float) -> Array:
        noise = np.minimum(np.maximum(deviation * self.rng.standard_normal(actions.shape, np.float32), -limit), limit)
        return np.asarray(np.minimum(np.maximum(actions + noise, -1), 1))

    def update(self, batch: Batch) -> None:
        s, rate = self.settings, self.rate
        next_actions = self.noisy(Direct(self.target_actor(batch.next_obs)).greedy(), s.target_noise, s.noise_clip)
        next_q = self.target_critics(batch.next_obs, next_actions)
        targets = batch.returns + batch.discounts * lower(next_q)
        q = self.critics.fit(batch.obs, batch.actions, targets, rate * s.critic_speed)

        mu = slopes = None
        if (self.updates + 1) % s.policy_delay == 0:
            mu = Direct(self.actor.forward(batch.obs))
            slopes = self.critics.slopes(batch.obs, mu.greedy(), first_only=True)
            self.actor.descend(mu.loss_gradient(slopes), rate)
            self.target_actor.follow(self.actor, s.target_blend)
            self.target_critics.follow(self.critics, s.target_blend)
        self.update_record = CriticsUpdate(s, rate, batch, next_actions, next_q, targets, q, mu, slopes)

    def go_on_from(self, snapshot: Policy, episodes: int) -> None:
        super().go_on_from(snapshot, episodes)
        self.target_actor.follow(self.actor)

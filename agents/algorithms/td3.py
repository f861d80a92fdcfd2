"""Twin delayed deep deterministic policy gradient, TD3 (Fujimoto et al. 2018).

DQN needs the best of all actions, which cannot be listed when they are continuous. So an actor μ learns to give it, by
climbing the critic's gradient. It acts with noise, remembers, and descends two losses on minibatches from its replay
memory. A bar marks a target network.

    A' = μ̄(S') + clip(ε, -c, c),  with ε ~ N(0, σ²)
    y  = R + γ min(Q̄₁(S', A'), Q̄₂(S', A'))
    critics:  J_Q = mean((Qᵢ(S, A) - y)² / 2)
    actor:    J_μ = -mean(Q₁(S, μ(S))),  at every d-th update
    and then each target network moves τ of the way to its network

An actor finds and exploits every action that its critic overrates. The lower of twin critics, the delay and the noise
on A' each make that harder. Without the three this is DDPG (Lillicrap et al. 2016).

From a data set alone, no try ever exposes an overrated action. `cloning` keeps the actor near the data's actions, as
TD3+BC does (Fujimoto and Gu 2021, whose α is 1 / cloning):

    J_μ = -mean(Q₁(S, μ(S))) / mean |Q₁| + cloning · mean((μ(S) - A)²)
"""

import numpy as np

from upright.agents.algorithms.views.critics import OffPolicyUpdate, explain_td3
from upright.agents.policies.heads import Direct
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .bases.off_policy_actor_critic import OffPolicyActorCritic
from .learner import keys
from .memory import Batch
from .parts import torch_losses
from .parts.torch_losses import Chosen, Tensor, Tensors
from .settings import CriticSettings

LEAST_Q_SIZE = 1e-6  # so that a critic that says 0 is not divided by


class Td3Settings(CriticSettings):
    exploration: float = setting(0.1, "More noise on the actions taken explores more.", 0, 2, live=True, main=True)
    policy_delay: int = setting(2, "More updates for each of the actor's let the critics settle.", 1, 100)
    target_noise: float = setting(0.2, "More noise on a target's action smooths narrow peaks.", 0, 2)
    noise_clip: float = setting(0.5, "Higher lets that noise reach further.", 0, 2, live=True)
    cloning: float = setting(
        0.0, "For learning from data: higher keeps the actor closer to the data's actions.", 0, 1000, live=True
    )


class Td3(OffPolicyActorCritic[Td3Settings]):
    """Twin delayed deep deterministic policy gradient."""

    name = "td3"
    title = "TD3"
    idea = "A critic scores continuous actions, and the actor climbs its slope."
    Settings = Td3Settings
    explain = explain_td3
    kind = "direct"
    checkpoint_keys = keys("target_actor")

    def setup(self) -> None:
        super().setup()
        self.target_actor = self.network(self.n_actions)
        self.target_actor.soft_update(self.actor)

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
        """The actions to take while learning: μ(S) plus noise."""
        actions, sigma = Direct(self.actor(obs)).greedy(), self.settings.exploration
        if noise := self.noise_to_hold:
            return (actions + sigma * noise.normals()).clip(-1, 1)
        return self.noisy(actions, sigma, np.inf)

    def noisy(self, actions: Array, sigma: float, c: float) -> Array:
        """The actions plus clip(ε, -c, c), kept within their range."""
        noise = np.minimum(np.maximum(sigma * self.rng.standard_normal(actions.shape, np.float32), -c), c)
        return np.asarray(np.minimum(np.maximum(actions + noise, -1), 1))

    def update(self, batch: Batch) -> None:
        s, rate = self.settings, self.rate
        d, tau = s.policy_delay, s.target_blend

        # The critics descend J_Q.
        next_actions = self.noisy(Direct(self.target_actor(batch.next_obs)).greedy(), s.target_noise, s.noise_clip)
        next_q = self.target_critics(batch.next_obs, next_actions)
        min_q = np.minimum(next_q[0], next_q[-1])
        targets = batch.returns + batch.discounts * min_q
        errors = self.fit_critics(batch, targets, rate * s.critic_speed)

        # The actor descends J_μ. The chain rule takes it back through the first critic to the action.
        mu = dq_da = q_size = None
        if (self.updates + 1) % d == 0:
            mu = Direct(self.actor.forward(batch.obs))
            dq_da = self.critics.action_gradient(batch.obs, mu.greedy(), first_only=True)
            if "actor_loss" in self.own_losses:
                q = self.critics(batch.obs, mu.greedy())[0]
                gradient = torch_losses.chosen_gradient(self, mu.outputs, None, q, dq_da, batch)
            elif s.cloning:
                q_size = float(np.abs(self.critics(batch.obs, mu.greedy())[0]).mean()) + LEAST_Q_SIZE
                to_the_data = 2 * (batch.actions - mu.greedy()) / self.n_actions
                gradient = mu.loss_gradient(dq_da / q_size + s.cloning * to_the_data)
            else:
                gradient = mu.loss_gradient(dq_da)
            self.actor.descend(gradient, rate)
            self.target_actor.soft_update(self.actor, tau)
            self.target_critics.soft_update(self.critics, tau)

        self.update_record = OffPolicyUpdate(
            settings=s,
            rate=rate,
            batch=batch,
            next_actions=next_actions,
            next_q=next_q,
            targets=targets,
            errors=errors,
            actor=mu,
            action_gradient=dq_da,
            q_size=q_size,
        )

    def actor_loss(self, chosen: Chosen, batch: Tensors) -> Tensor:
        """J_μ, in torch. It runs only if a plugin changes it, since this one's gradient is compiled.

        `chosen` has μ(S) as `actions`, with its `q`. The batch has `obs`, the replayed `actions`, `returns`, `next_obs`
        and `discounts`.
        """
        if not (cloning := self.settings.cloning):
            return -chosen.q.mean()
        q_size = chosen.q.detach().abs().mean() + LEAST_Q_SIZE
        return -chosen.q.mean() / q_size + cloning * ((chosen.actions - batch.actions) ** 2).mean()

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        super().load_snapshot(snapshot, episodes)
        self.target_actor.soft_update(self.actor)

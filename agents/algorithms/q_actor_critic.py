"""Q actor-critic (Bhat & Sridhar, algorithm 1): the critic values actions, and learns by SARSA.

    θ ← θ + α_θ Q(S, A) ∇ log π(A|S)
    δ = R + γ Q(S', A') - Q(S, A),  with A' ~ π(·|S')
    w ← w + α_w δ ∇ Q(S, A)

Every Q is large and the differences between actions are small, so this is very noisy. Two standard remedies are
settings: subtract V(S) = Σ π(a|S) Q(S, a) from the actor's weight, and average over A' instead of drawing it.
"""

from typing import cast

import numpy as np

from upright.agents.algorithms.views.actor_critic import CriticUpdate, explain_action_values
from upright.agents.policies.heads import Distribution, Softmax
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .bases.on_policy import OnPolicyLearner
from .learner import keys
from .parts import torch_losses
from .parts.rules import action_value_gradient, one_step_target, pick
from .settings import ActorCriticSettings


class QActorCriticSettings(ActorCriticSettings):
    subtract_value: bool = setting(True, "Weigh an action by Q(s, a) - V(s), not by Q(s, a) alone.", main=True)
    expected_sarsa: bool = setting(True, "Average the next value over the policy's actions, for less noise.")


def expectation(pi: Distribution, q: Array) -> Array:
    """V(s) = Σ π(a|s) Q(s, a)."""
    return np.asarray(np.vecdot(cast(Softmax, pi).batch_probs, q))


class QActorCritic(OnPolicyLearner[QActorCriticSettings]):
    """Q actor-critic."""

    name = "q-actor-critic"
    title = "Q actor-critic"
    idea = "The critic scores each action, and the actor leans towards high scores."
    Settings = QActorCriticSettings
    explain = explain_action_values
    checkpoint_keys = keys("actions")

    def setup(self) -> None:
        self.actor = self.new_actor()
        self.critic = self.network(self.n_actions, output_gain=0)
        self.actions = self.head(self.actor(self.worlds.obs)).sample(self.rng)

    def tick(self) -> None:
        s, rate = self.settings, self.rate
        obs, actions = self.worlds.obs, self.actions
        step = self.worlds.step(actions)
        next_policy = self.head(self.actor(step.next_obs))
        next_actions = next_policy.sample(self.rng)

        q = self.critic.forward(obs)
        pi = self.head(self.actor.forward(obs))
        taken = pick(q, actions)
        weights = taken - expectation(pi, q) if s.subtract_value else taken
        self.actor.descend(self.actor_gradient(pi, obs, actions, weights), rate)

        next_q = self.critic(step.next_obs)
        next_values = expectation(next_policy, next_q) if s.expected_sarsa else pick(next_q, next_actions)
        errors = one_step_target(step.rewards, next_values, step.terminated, s.gamma) - taken
        if "critic_loss" in self.own_losses:
            gradient = torch_losses.critic_gradient(self, q, actions, obs=obs, targets=taken + errors)
        else:
            gradient = action_value_gradient(errors, actions, self.n_actions, 0.0)
        self.critic.descend(gradient, rate * s.critic_speed)

        self.actions = next_actions
        ended = step.ended
        if np.count_nonzero(ended):  # a new episode's first action belongs to its own first state
            self.actions[ended] = self.head(self.actor(self.worlds.obs[ended])).sample(self.rng)
        self.update_record = CriticUpdate(
            settings=s,
            rate=rate,
            obs=obs,
            actions=actions,
            pi=pi,
            step=step,
            values=q,
            next_values=next_values,
            errors=errors,
            advantages=errors,
            weights=weights,
        )

"""Q actor-critic (Bhat & Sridhar, algorithm 1): the critic values actions, and learns by SARSA.

    θ ← θ + α_θ Q(S, A) ∇ log π(A|S)
    δ = R + γ Q(S', A') - Q(S, A),  with A' ~ π(·|S')
    w ← w + α_w δ ∇ Q(S, A)

Every Q is large and the differences between actions are small, so this is very noisy. Two standard remedies are
settings: subtract V(S) = Σ π(a|S) Q(S, a) from the actor's weight, and average over A' instead of drawing it.
"""

import numpy as np

from ...sim.arrays import Array
from ...sim.settings import setting
from .learner import Brain, Learner
from .rules import action_value_gradient, one_step_target, pick, policy_gradient, softmax
from .settings import ActorCriticSettings


class QActorCriticSettings(ActorCriticSettings):
    subtract_value: bool = setting(True, "Weigh an action by Q(s, a) - V(s), not by Q(s, a) alone.", main=True)
    expected_sarsa: bool = setting(True, "Average the next value over the policy's actions, for less noise.")


def expectation(probs: Array, q: Array) -> Array:
    """V(s) = Σ π(a|s) Q(s, a)."""
    return np.asarray(np.vecdot(probs, q))


class QActorCritic(Learner[QActorCriticSettings]):
    name = "q-actor-critic"
    title = "Q actor-critic"
    idea = "The critic scores each action, and the actor leans towards high scores."
    Settings = QActorCriticSettings

    def setup(self) -> None:
        self.actor = self.network(self.n_actions, output_gain=0)
        self.critic = self.network(self.n_actions, output_gain=0)
        _, self.actions = self.choose(self.actor(self.worlds.obs))

    def tick(self) -> None:
        s, obs, actions, rate = self.settings, self.worlds.obs, self.actions, self.rate
        step = self.worlds.step(actions)
        next_probs, next_actions = self.choose(self.actor(step.next_obs))

        q, probs = self.critic.forward(obs), softmax(self.actor.forward(obs))
        taken = pick(q, actions)
        weights = taken - expectation(probs, q) if s.subtract_value else taken
        self.actor.descend(policy_gradient(probs, actions, weights, s.entropy_bonus), rate)

        next_q = self.critic(step.next_obs)
        next_values = expectation(next_probs, next_q) if s.expected_sarsa else pick(next_q, next_actions)
        errors = one_step_target(step.rewards, next_values, step.terminated, s.gamma) - taken
        self.critic.descend(action_value_gradient(errors, actions, self.n_actions, 0.0), rate * s.critic_speed)

        self.actions = next_actions
        if np.count_nonzero(ended := step.ended):  # a new episode's first action belongs to its own first state
            _, self.actions[ended] = self.choose(self.actor(self.worlds.obs[ended]))
        self.latest = {"errors": errors, "probs": probs}

    def brain(self) -> Brain:
        return Brain("logits", self.actor.freeze(), self.critic.freeze())

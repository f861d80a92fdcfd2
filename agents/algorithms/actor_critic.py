"""One-step actor-critic (Sutton & Barto, section 13.5; Xu, section 3.3.2).

REINFORCE waits for the return. Here a critic guesses it, so both networks learn at every step:

    δ = R + γ V(S') - V(S)
    w ← w + α_w δ ∇ V(S)
    θ ← θ + α_θ δ ∇ log π(A|S)

The book's actor also has the factor I = γᵗ. Like most implementations this leaves it out, so that the late steps of a
long episode still teach. Xu prints the return Gₜ where the one-step reward R belongs.
"""

from upright.agents.algorithms.views.actor_critic import OneStepUpdate, explain_one_step
from upright.sim.core.spaces import Continuous, Discrete

from .bases.on_policy import OnPolicyLearner
from .parts.rules import one_step_target
from .settings import ActorCriticSettings


class ActorCritic(OnPolicyLearner[ActorCriticSettings]):
    name = "actor-critic"
    title = "Actor-critic"
    idea = "A critic judges every step at once, and the actor follows its verdict."
    Settings = ActorCriticSettings
    explain = explain_one_step
    action_spaces = (Discrete, Continuous)

    def setup(self) -> None:
        self.actor = self.new_actor()
        self.critic = self.network(1)

    def tick(self) -> None:
        s, rate = self.settings, self.rate
        obs = self.worlds.obs
        pi = self.head(self.actor.forward(obs))
        actions = pi.sample(self.rng)
        step = self.worlds.step(actions)

        next_values = self.critic(step.next_obs)[:, 0]
        targets = one_step_target(step.rewards, next_values, step.terminated, s.gamma)
        errors = self.fit_critic(self.critic, obs, targets, rate * s.critic_speed)  # δ = target - V(S)
        self.actor.descend(self.actor_gradient(pi, obs, actions, errors), rate)
        self.update_record = OneStepUpdate(s, rate, obs, actions, pi, step, next_values, targets, errors)

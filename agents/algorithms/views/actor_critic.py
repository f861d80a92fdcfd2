"""The actor-critics and A2C: a TD error, and the push that it gives to each network."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Bars, Chart, Equation, Explanation, Ranking, Term
from upright.agents.algorithms.parts import measures
from upright.agents.algorithms.parts.rules import gae, pick
from upright.agents.policies.heads import Distribution
from upright.sim.core.arrays import Array
from upright.sim.core.worlds import Step

from . import terms
from .own_losses import with_own_losses


class CriticUpdate(NamedTuple):
    """The record of an update of an actor and its critic, as A2C and the actor-critics make."""

    settings: Any
    rate: float
    obs: Array
    actions: Array
    pi: Distribution  # before the update
    step: Step
    values: Array  # the critic's outputs before the update: V(S), or Q(S, ·)
    next_values: Array
    errors: Array  # the TD errors
    advantages: Array  # what the critic was moved by
    weights: Array  # and the actor

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.advantages), "entropy": float(self.pi.entropy().mean())}

    def readings(self, learner: Any) -> dict[str, float]:
        predictions = self.values if self.values.ndim == 1 else pick(self.values, self.actions)
        return (
            measures.value_fit(predictions + self.advantages, self.advantages, learner.worlds.reward_scale)
            | measures.actor_and_critic(learner, self.obs, self.actions)
            | measures.policy_step(learner, self.obs, self.actions, self.pi)
        )


class OneStepUpdate(NamedTuple):
    """The record of the one-step actor-critic's update, whose TD error is also its advantage."""

    settings: Any
    rate: float
    obs: Array
    actions: Array
    pi: Distribution
    step: Step
    next_values: Array
    targets: Array
    errors: Array

    def in_full(self) -> CriticUpdate:
        values = self.targets - self.errors
        return CriticUpdate(*self[:6], values, self.next_values, self.errors, self.errors, self.errors)

    def diagnostics(self) -> dict[str, float]:
        return self.in_full().diagnostics()

    def readings(self, learner: Any) -> dict[str, float]:
        return self.in_full().readings(learner)


def _td_error(learner: Any, u: CriticUpdate, value: Term, future: Term) -> tuple[Term, list[Term | str]]:
    error = Term(r"\delta", "The TD error: how much better this step went than the critic expected.", u.errors)
    discount = terms.discount(u.settings.gamma, u.step.terminated)
    return error, [error, "=", terms.reward(learner, u.step.rewards), "+", discount, future, "-", value]


def _state_values(learner: Any, u: CriticUpdate) -> tuple[Term, list[Term | str]]:
    value = Term("V(S)", "The return that the critic expected from this state.", u.values)
    return _td_error(learner, u, value, Term("V(S')", "The return that it expects from the next state.", u.next_values))


def _explanation(learner: Any, u: CriticUpdate, summary: str, noun: str, rule: list[Equation]) -> Explanation:
    count, after = len(u.errors), learner.critic(u.obs)
    series = {"before": u.values.reshape(after.shape), "after": after}
    if u.values.ndim == 1:
        critic = Bars("Critic", ["V(S)"], series)
    else:
        critic = Bars("Critic: Q(S, ·)", learner.task.action_space.names, series, u.actions)
    charts: list[Chart] = [
        Ranking(f"TD error of each {noun}", u.errors),
        terms.chances(learner, u.obs, u.actions, u.pi),
        critic,
    ]
    view = Explanation(
        summary + terms.scale_note(learner) + terms.momentum(u.settings),
        rule,
        charts,
        count,
        noun,
        terms.moments(learner, u.obs, u.actions, u.step.next_obs),
    )
    return with_own_losses(learner, view)


def _one_step(u: CriticUpdate) -> str:
    worlds = len(u.errors)
    return "One step." if worlds == 1 else f"One step in {worlds:,} worlds, whose pushes are averaged."


def explain_one_step(learner: Any, record: OneStepUpdate) -> Explanation:
    """The view of the one-step actor-critic's update."""
    u = record.in_full()
    s = u.settings
    tick = type(learner).tick
    error, td_error = _state_values(learner, u)
    rule = [
        Equation("TD error", td_error, tick, ["values =", "targets =", "errors ="]),
        Equation("Critic", terms.critic_step(s, u.rate, [error], "V(S)"), tick, ["fit_critic"]),
        Equation("Actor", terms.actor_step(learner, s, u.rate, error, u.actions), tick, ["actor.descend"]),
    ]
    return _explanation(learner, u, _one_step(u), "world", rule)


def explain_action_values(learner: Any, u: CriticUpdate) -> Explanation:
    """The view of Q actor-critic's update."""
    s, tick = u.settings, type(learner).tick
    weight = value = Term(
        "Q(S,A)", "The return that the critic expected of this action here.", pick(u.values, u.actions)
    )
    if s.expected_sarsa:
        future = Term(
            r"\Sigma_a\,\pi(a|S')\,Q(S',a)", "The next state's values, averaged over the policy.", u.next_values
        )
    else:
        future = Term("Q(S',A')", "The value of the action that was drawn next.", u.next_values)
    error, td_error = _td_error(learner, u, value, future)
    rule = [
        Equation("TD error", td_error, tick, ["next_values =", "errors ="]),
        Equation("Critic", terms.critic_step(s, u.rate, [error], "Q(S,A)"), tick, ["critic.descend"]),
    ]
    if s.subtract_value:
        weight = Term(
            r"\hat{A}", "The advantage: how much better this action is than the policy's usual one.", u.weights
        )
        usual = Term("V(S)", "This state's values, averaged over the policy.", value.value - u.weights)
        rule.append(Equation("Advantage", [weight, "=", value, "-", usual], tick, ["weights ="]))
    rule.append(Equation("Actor", terms.actor_step(learner, s, u.rate, weight, u.actions), tick, ["actor.descend"]))
    return _explanation(learner, u, _one_step(u), "world", rule)


def explain_rollout(learner: Any, u: CriticUpdate) -> Explanation:
    """The view of A2C's update."""
    s = u.settings
    update = type(learner).update
    error, td_error = _state_values(learner, u)
    worlds = learner.worlds.count
    weight = advantage = Term(
        r"\hat{A}_t", "The advantage: this TD error, plus a fading sum of those that followed.", u.advantages
    )
    fading = Term(
        r"\gamma\lambda",
        "How much the later TD errors count; 0 where the episode ended.",
        s.gamma * s.gae_lambda * ~u.step.ended,
    )
    later = np.r_[u.advantages[worlds:], np.zeros(worlds)]
    rest = Term(r"\hat{A}_{t+1}", "The next step's advantage; 0 at the end of the rollout.", later)
    if s.standardise:
        weight = Term(r"\tilde{A}_t", "The advantage, rescaled over the batch to mean 0 and deviation 1.", u.weights)
    rule = [
        Equation("TD error", td_error, gae, ["next_values =", "errors ="]),
        Equation("Advantage", [advantage, "=", error, "+", fading, rest], gae, ["discounted_sums"]),
        Equation("Critic", terms.critic_step(s, u.rate, [advantage], "V(S)"), update, ["critic.descend"]),
        Equation(
            "Actor", terms.actor_step(learner, s, u.rate, weight, u.actions), update, ["weights =", "actor.descend"]
        ),
    ]
    summary = f"{terms.counted(s.rollout_steps, 'step')} in {terms.counted(worlds, 'world')}, learnt from at once."
    return _explanation(learner, u, summary, "step", rule)

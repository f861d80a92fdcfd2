"""The symbols and charts that several algorithms' views share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from upright.agents.algorithms.actor_learner import ActorLearner
from upright.agents.algorithms.explanation import Bars, Moments, Profiles, Term
from upright.agents.algorithms.learner import Learner
from upright.agents.algorithms.memory import Batch
from upright.agents.policies.heads import Distribution, Head
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Continuous, Lever


def half_mean_square(errors: Array) -> float:
    return float(np.mean(np.square(errors, dtype=np.float64)) / 2)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def action_names(learner: Learner[Any], actions: Array) -> Array:
    space = learner.task.action_space
    if space.continuous:
        return np.array([space.name(action) for action in learner.worlds.raw_actions(actions).tolist()])
    return np.asarray(np.array(space.names)[actions])


def at_actions(learner: Learner[Any], actions: Array) -> Array:
    """For under a gradient, where a bare number would read as its value. A draw is given before it is clipped."""
    if not isinstance(space := learner.task.action_space, Continuous):
        return action_names(learner, actions)
    return np.array([f"at {space.name([*map(Lever.at, space.levers, row)])}" for row in actions.tolist()])


def moments(learner: Learner[Any], obs: Array, actions: Array, next_obs: Array | None = None) -> Moments:
    raw = learner.worlds.raw
    return Moments(raw(obs), learner.worlds.raw_actions(actions), None if next_obs is None else raw(next_obs))


def reward(learner: Learner[Any], values: Array, tex: str = "R", what: str = "The reward for this step") -> Term:
    scale, own = learner.worlds.reward_scale, ", as you shaped it" * learner.task.shaped
    return Term(tex, f"{what}{own}{f', times the reward scale of {scale:g}' * (scale != 1)}.", values)


def target(values: Array) -> Term:
    return Term("y", "The target: a better guess at Q(S, A), since part of it really happened.", values)


def td_error(target: Term, value: Term, errors: Array) -> tuple[Term, list[Term | str]]:
    error = Term(r"\delta", "The TD error: how much better things went than the value said.", errors)
    return error, [error, "=", target, "-", value]


def discount(gamma: float, terminated: Array) -> Term:
    meaning = (
        "The discount (gamma): how much the future counts. It is 0 where the episode ended, since nothing follows."
    )
    return Term(r"\gamma", meaning, gamma * ~terminated)


def rate(settings: Any, value: float | Array, tex: str = r"\alpha", whose: str = "The") -> Term:
    adam = " Adam then sizes each weight's step, and adds momentum from earlier ones." * (
        getattr(settings, "optimiser", "") == "adam"
    )
    return Term(tex, f"{whose} learning rate, as its schedule had it.{adam}", value)


def momentum(settings: Any) -> str:
    """For a summary, since the charts would otherwise seem to contradict the rule."""
    return " Adam carries earlier pushes over, so the result can go against this one." * bool(
        settings.optimiser == "adam"
    )


def critic_step(settings: Any, actor_rate: float, error: Sequence[Term | str], of: str) -> list[Term | str]:
    weights = Term("w", "The critic's weights.")
    slope = Term(rf"\nabla {of}", "The way to move the weights that raises this value fastest.")
    speed = rate(settings, actor_rate * settings.critic_speed, r"\alpha_w", "The critic's")
    return [weights, r"\leftarrow", weights, "+", speed, *error, slope]


def actor_step(
    learner: Learner[Any], settings: Any, actor_rate: float, weight: Term, actions: Array
) -> list[Term | str]:
    weights = Term(r"\theta", "The actor's weights.")
    meaning = "The way to move the weights that makes the action taken more likely. A negative weight turns it round."
    slope = Term(r"\nabla \log \pi(A|S)", meaning, at_actions(learner, actions))
    step: list[Term | str] = [
        weights,
        r"\leftarrow",
        weights,
        "+",
        rate(settings, actor_rate, r"\alpha_\theta", "The actor's"),
        weight,
        slope,
    ]
    bonus = Term(r"\beta", "The entropy bonus, which keeps every action possible.", settings.entropy_bonus)
    entropy = Term(r"\nabla H", "The way to move the weights that makes the policy more random.")
    return [*step, "+", bonus, entropy] if settings.entropy_bonus else step


def chances(learner: ActorLearner[Any], obs: Array, actions: Array, before: Distribution) -> Bars | Profiles:
    heads = {"before": before, "after": learner.head(learner.actor(obs))}
    if isinstance(space := learner.task.action_space, Continuous):
        return spreads(space, heads, learner.worlds.raw_actions(actions))
    series = {name: head.probabilities() for name, head in heads.items()}
    return Bars("Actor: chances", space.names, series, actions, percent=True)


def spreads(space: Continuous, heads: Mapping[str, Head], marked: Array) -> Profiles:
    def chances_in(head: Head) -> Callable[[int], Array]:
        return lambda sample: type(head)(head.outputs[sample]).probabilities()

    return Profiles(
        "Actor: chances", space.levers, {name: chances_in(one) for name, one in heads.items()}, marked, True
    )


def replayed(learner: Learner[Any], settings: Any, batch: Batch) -> list[Term | str]:
    """The part of a target that really happened, and the discount on the rest."""
    several = settings.lookahead > 1
    what = f"The discounted sum of up to {settings.lookahead} rewards, between S and S′"
    earned = reward(learner, batch.returns, r"\Sigma\,\gamma^k R", what) if several else reward(learner, batch.returns)
    rest = discount(settings.gamma, batch.discounts == 0)
    return [earned, "+", rest._replace(tex=r"\gamma^n" if several else r"\gamma", value=batch.discounts)]

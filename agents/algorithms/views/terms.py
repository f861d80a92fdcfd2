"""The symbols and charts that several algorithms' views share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from upright.agents.algorithms.explanation import Bars, Moments, Profiles, Term
from upright.agents.algorithms.learner import Learner
from upright.agents.algorithms.memory import Batch
from upright.agents.policies.heads import Distribution, Head
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import ActionDimension, Continuous


def half_mean_square(errors: Array) -> float:
    flat = errors.astype(np.float64).ravel()
    return float(flat @ flat) / flat.size / 2


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 step" or "20 steps"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def action_names(learner: Learner[Any], actions: Array) -> Array:
    space = learner.task.action_space
    if space.continuous:
        return np.array([space.name(action) for action in learner.worlds.raw_actions(actions).tolist()])
    return np.asarray(np.array(space.names)[actions])


def at_actions(learner: Learner[Any], actions: Array) -> Array:
    """Each action in words, to be written under a gradient. A continuous action is given before it is clipped."""
    if not isinstance(space := learner.task.action_space, Continuous):
        return action_names(learner, actions)
    return np.array([f"at {space.name([*map(ActionDimension.at, space.dimensions, row)])}" for row in actions.tolist()])


def moments(learner: Learner[Any], obs: Array, actions: Array, next_obs: Array | None = None) -> Moments:
    """The samples' states and actions in the task's own units."""
    raw = learner.worlds.raw
    return Moments(raw(obs), learner.worlds.raw_actions(actions), None if next_obs is None else raw(next_obs))


def reward(learner: Learner[Any], values: Array, tex: str = "R", what: str = "The reward for this step") -> Term:
    if learner.task.shaped:
        what += ", as you shaped it"
    if learner.worlds.reward_scale != 1:
        what += f", times the reward scale of {learner.worlds.reward_scale:g}"
    return Term(tex, f"{what}.", values)


def scale_note(learner: Learner[Any]) -> str:
    """A sentence for a summary, if the rewards shown are not the task's own."""
    scale = learner.worlds.reward_scale
    bonus = " Rewards include curiosity's bonus." if getattr(learner, "distillation", None) else ""
    return bonus if scale == 1 else f"{bonus} Rewards are multiplied by {scale:g}."


def replay_summary(settings: Any, count: int) -> str:
    """A summary's first sentence, for a minibatch drawn from a replay memory."""
    replayed = f"{counted(count, 'transition')} replayed"
    if settings.lookahead == 1:
        return f"{replayed}."
    return f"{replayed}, each up to n = {settings.lookahead} steps long."


def target(values: Array) -> Term:
    return Term("y", "The target: a better guess at Q(S, A), since part of it really happened.", values)


def td_error(target: Term, value: Term, errors: Array) -> tuple[Term, list[Term | str]]:
    """The term δ, and the equation δ = target - value."""
    error = Term(r"\delta", "The TD error: how much better things went than the value said.", errors)
    return error, [error, "=", target, "-", value]


def discount(gamma: float, terminated: Array) -> Term:
    meaning = (
        "The discount (gamma): how much the future counts. It is 0 where the task ended the episode, since nothing "
        "follows. A time limit leaves it as it is."
    )
    return Term(r"\gamma", meaning, gamma * ~terminated)


def rate(settings: Any, value: float | Array, tex: str = r"\alpha", whose: str = "The") -> Term:
    meaning = f"{whose} learning rate at this update."
    if getattr(settings, "optimiser", "") == "adam":
        meaning += " Adam then sizes each weight's step, and adds momentum from earlier ones."
    return Term(tex, meaning, value)


def momentum(settings: Any) -> str:
    """A sentence for a summary, where Adam's momentum can make the charts seem to contradict the rule."""
    if settings.optimiser != "adam":
        return ""
    return " Adam carries earlier pushes over, so the result can go against this one."


def critic_step(
    settings: Any, actor_rate: float, error: Sequence[Term | str], of: str, tex: str = r"\alpha_w"
) -> list[Term | str]:
    """The equation of the critic's gradient step."""
    weights = Term("w", "The critic's weights.")
    slope = Term(rf"\nabla {of}", "The way to move the weights that raises this value fastest.")
    speed = rate(settings, actor_rate * settings.critic_speed, tex, "The critic's")
    return [weights, r"\leftarrow", weights, "+", speed, *error, slope]


def actor_step(
    learner: Learner[Any], settings: Any, actor_rate: float, weight: Term, actions: Array
) -> list[Term | str]:
    """The equation of the actor's step up the policy gradient."""
    weights = Term(r"\theta", "The actor's weights.")
    meaning = "The way to move the weights that makes the action taken more likely. A negative weight turns it round."
    slope = Term(r"\nabla \log \pi(A|S)", meaning, at_actions(learner, actions))
    learning_rate = rate(settings, actor_rate, r"\alpha_\theta", "The actor's")
    opening: list[Term | str] = [weights, r"\leftarrow", weights, "+", learning_rate]
    if not settings.entropy_bonus:
        return [*opening, weight, slope]
    bonus = Term(r"\beta", "The entropy bonus, which keeps every action possible.", settings.entropy_bonus)
    entropy = Term(r"\nabla H", "The way to move the weights that makes the policy more random.")
    return [*opening, "(", weight, slope, "+", bonus, entropy, ")"]


def chances(learner: Any, obs: Array, actions: Array, before: Distribution) -> Bars | Profiles:
    """A chart of the policy's probabilities before and after the update."""
    heads = {"before": before, "after": learner.head(learner.actor(obs))}
    if isinstance(space := learner.task.action_space, Continuous):
        return spreads(space, heads, learner.worlds.raw_actions(actions))
    series = {name: head.probabilities() for name, head in heads.items()}
    return Bars("Actor: chances", space.names, series, actions, percent=True)


def spreads(space: Continuous, heads: Mapping[str, Head], marked: Array) -> Profiles:
    """A chart of each head's distribution over a continuous action."""

    def chances_in(head: Head) -> Callable[[int], Array]:
        return lambda sample: type(head)(head.outputs[sample]).probabilities()

    return Profiles(
        "Actor: chances", space.dimensions, {name: chances_in(one) for name, one in heads.items()}, marked, True
    )


def replayed(learner: Learner[Any], settings: Any, batch: Batch) -> list[Term | str]:
    """The start of a replayed target: the real rewards, and the discount on the value that follows them."""
    n = settings.lookahead
    if n == 1:
        return [reward(learner, batch.returns), "+", discount(settings.gamma, batch.discounts == 0)]
    what = f"The discounted sum of the n rewards between S and S′, where n is up to {n}"
    meaning = (
        f"The discount over n steps. n is the lookahead of {n}, or less at the end of an episode or of the memory. "
        "It is 0 where the task ended the episode."
    )
    earned = reward(learner, batch.returns, r"\Sigma_{k<n}\,\gamma^k R_{k+1}", what)
    return [earned, "+", Term(r"\gamma^n", meaning, batch.discounts)]

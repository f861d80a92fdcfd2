"""A built-in view, made true of a plugin that has its own loss."""

from dataclasses import replace
from typing import Any

from upright.agents.algorithms.explanation import Equation, Explanation, Term

# The loss behind each equation that is a gradient step. Each of those begins:  weights ← weights + rate
_LOSSES = {"Update": "loss", "Actor": "actor_loss", "Critic": "critic_loss", "Critics": "critic_loss"}


def _down_own_loss(learner: Any, equation: Equation, name: str) -> Equation:
    weights, arrow, _, _, rate, *_ = equation.parts
    value = learner.latest.get(f"own {name.replace('_', ' ')}")
    loss = Term("L", f"The plugin's own {name}(), over the whole batch. torch works out its gradient.", value)
    parts = [weights, arrow, weights, "-", rate, r"\nabla", loss]
    return Equation(equation.label, parts, getattr(type(learner), name), ["return"])


def with_own_losses(learner: Any, view: Explanation) -> Explanation:
    """The view, with each step that a plugin's loss now decides written as a step down that loss."""
    rule = []
    for equation in view.rule:
        if (name := _LOSSES.get(equation.label, "")) in learner.own_losses:
            rule.append(_down_own_loss(learner, equation, name))
        elif not (equation.label == "Objective" and "actor_loss" in learner.own_losses):  # PPO's, which it replaces
            rule.append(equation)
    return replace(view, rule=rule)

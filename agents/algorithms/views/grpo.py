"""GRPO: how an episode did beside the others of its group, and what that does to its steps."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Bars, Equation, Explanation, Ranking, Term
from upright.agents.algorithms.parts import measures
from upright.agents.policies.heads import Distribution
from upright.sim.core.arrays import Array

from . import terms
from .own_losses import with_own_losses
from .ppo import Minibatch, clipped_objective, epoch_readings, probability_ratio

MOST_BARS = 12


class GroupUpdate(NamedTuple):
    """The record of one of GRPO's minibatches."""

    settings: Any
    rate: float
    obs: Array
    actions: Array
    pi: Distribution  # before the update
    old_log_probs: Array
    reference_log_probs: Array
    episodes: Array  # the episode that each step is from, counted through the groups
    returns: Array  # of (group, episode), as are the advantages
    advantages: Array
    minibatches: deque[Minibatch]  # of this round so far, ending with this one
    epoch_ends: bool

    def diagnostics(self) -> dict[str, float]:
        tied = np.ptp(self.returns, axis=1) == 0
        return {"entropy": float(self.pi.entropy().mean()), "tied groups": float(tied.mean())}

    def readings(self, learner: Any) -> dict[str, float]:
        found = epoch_readings(self.minibatches, self.settings.clip)
        if self.settings.kl_penalty:
            log_ratios = self.reference_log_probs - self.pi.log_prob(self.actions)
            found["kl from start"] = measures.kl_divergence(log_ratios)
        return found | measures.actor_and_critic(learner, self.obs, self.actions)


def _standardising(learner: Any, u: GroupUpdate, advantage: Term) -> Equation:
    group = u.returns[u.episodes // u.settings.group_size].astype(np.float64)
    whole = terms.reward(learner, u.returns.ravel()[u.episodes], "G", "The return of this step's whole episode")
    mean = Term(r"\mu", "The mean return of its group. It takes the place of a critic.", group.mean(1))
    deviation = Term(r"\sigma", "The deviation of the group's returns. If all tie, Â is 0.", group.std(1) + 1e-8)
    parts: list[Term | str] = [advantage, "=", "(", whole, "-", mean, ")", "/", deviation]
    return Equation("Advantage", parts, type(learner).group_advantages, ["return np"])


def _with_penalty(u: GroupUpdate, push: Term) -> tuple[Term, list[Term | str]]:
    """The push once the KL penalty is added, and its equation."""
    r = np.exp(u.reference_log_probs - u.pi.log_prob(u.actions))
    beta = Term(r"\beta_\mathrm{KL}", "The weight of the KL penalty.", u.settings.kl_penalty)
    pull = Term("(r-1)", "r is the action's chance under the starting policy, over its chance now.", r - 1)
    total = Term(r"\psi'", "The push, with a pull back to the starting policy.", push.value + beta.value * pull.value)
    return total, [total, "=", push, "+", beta, pull]


def _group_chart(u: GroupUpdate) -> list[Bars]:
    """A bar for each episode of a sample's group, unless there are too many to read."""
    if (size := u.settings.group_size) > MOST_BARS:
        return []
    groups, places = np.divmod(u.episodes, size)
    names = [f"episode {place + 1}" for place in range(size)]
    return [Bars("Its group", names, {"advantage": u.advantages[groups]}, places)]


def explain_groups(learner: Any, u: GroupUpdate) -> Explanation:
    """The view of one of GRPO's minibatches."""
    s = u.settings
    update = type(learner).update
    epoch, ratios, advantages, weights = u.minibatches[-1]
    advantage = Term(r"\hat{A}", "The advantage: how much better the episode went than its group.", advantages)
    ratio, ratio_rule = probability_ratio(u.pi, u.actions, u.old_log_probs, ratios)
    objective, push = clipped_objective(s.clip, ratio, advantage, weights)
    rule = [
        _standardising(learner, u, advantage),
        Equation("Ratio", ratio_rule, update, ["ratios ="]),
        Equation("Objective", objective, update, ["weights ="]),
    ]
    if s.kl_penalty and "actor_loss" not in learner.own_losses:
        push, penalty_rule = _with_penalty(u, push)
        rule.append(Equation("Weight", penalty_rule, update, ["reference =", "pulls ="]))
    rule.append(Equation("Actor", terms.actor_step(learner, s, u.rate, push, u.actions), update, ["actor.descend"]))
    view = Explanation(
        f"Epoch {epoch} of {s.epochs}, on {terms.counted(len(u.returns), 'group')} of {s.group_size} episodes. "
        f"Every step of an episode has the same advantage.{terms.scale_note(learner)}",
        rule,
        [
            Ranking("The minibatch, by advantage", advantages),
            *_group_chart(u),
            terms.chances(learner, u.obs, u.actions, u.pi),
        ],
        len(ratios),
        "step",
        terms.moments(learner, u.obs, u.actions),
        int(np.abs(advantages).argmax()),
        in_epochs=True,
    )
    return with_own_losses(learner, view)

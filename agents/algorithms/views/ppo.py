"""PPO: how far each action's chance has moved, and which samples the clip has stopped."""

import itertools
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Cloud, Equation, Explanation, Scatter, Term
from upright.agents.algorithms.parts import measures
from upright.agents.policies.heads import Distribution
from upright.sim.core.arrays import Array

from . import terms
from .own_losses import with_own_losses

EPOCHS_SHOWN = 12
_TINY = np.finfo(np.float32).tiny  # stands in for a ratio that has underflowed to 0


class Minibatch(NamedTuple):
    """What the chart of epochs keeps of each minibatch."""

    epoch: int
    ratios: Array
    advantages: Array
    weights: Array


class ClippedUpdate(NamedTuple):
    """The record of one of PPO's minibatches."""

    settings: Any
    rate: float
    clip: float
    obs: Array
    actions: Array
    pi: Distribution  # before the update
    old_log_probs: Array
    returns: Array
    errors: Array
    minibatches: deque[Minibatch]  # of this rollout so far, ending with this one
    epoch_ends: bool
    actor_moved: bool

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.errors), "entropy": float(self.pi.entropy().mean())}

    def readings(self, learner: Any) -> dict[str, float]:
        found = epoch_readings(self.minibatches, self.clip)
        # Unlike the minibatch's errors, the advantages are from before the critic had seen this rollout.
        fit = measures.value_fit(learner.returns, learner.advantages, learner.worlds.reward_scale)
        return found | fit | measures.actor_and_critic(learner, self.obs, self.actions)


def epoch_readings(minibatches: deque[Minibatch], clip: float) -> dict[str, float]:
    """The KL divergence over the latest epoch so far, and the share of it outside a finite clip range."""
    epoch = minibatches[-1].epoch
    in_epoch = itertools.takewhile(lambda one: one.epoch == epoch, reversed(minibatches))
    ratios = np.concatenate([one.ratios for one in in_epoch])
    found = {"kl": measures.kl_divergence(np.log(np.maximum(ratios, _TINY)))}
    if clip < np.inf:
        found["clipped share"] = np.count_nonzero(np.abs(ratios - 1) > clip) / len(ratios)
    return found


def rollout_minibatches(last: Any, minibatch: Minibatch) -> deque[Minibatch]:
    """The last update's minibatches with this one added, or this one alone if it begins a rollout."""
    same = last is not None and minibatch.epoch == last.minibatches[-1].epoch + last.epoch_ends
    minibatches = last.minibatches if last and same else deque(maxlen=2048)
    minibatches.append(minibatch)
    return minibatches


def _epochs(minibatches: Iterable[Minibatch]) -> list[Cloud]:
    clouds = []
    for epoch, group in itertools.groupby(minibatches, lambda one: one.epoch):
        ratios, advantages, weights = map(np.concatenate, zip(*(one[1:] for one in group), strict=True))
        clipped = (weights == 0) & (advantages != 0)
        clouds.append(Cloud(f"{epoch}: {clipped.mean():.0%}", advantages, ratios, clipped))
    return [clouds[place] for place in np.unique(np.linspace(0, len(clouds) - 1, EPOCHS_SHOWN).round().astype(int))]


def probability_ratio(
    pi: Distribution, actions: Array, old_log_probs: Array, ratios: Array
) -> tuple[Term, list[Term | str]]:
    """The term ρ, and its equation."""
    chance = "probability density" if pi.continuous else "chance"
    ratio = Term(r"\rho", "The ratio: how much likelier this action is than when it was taken.", ratios)
    new = Term(r"\pi(A|S)", f"The action's {chance} just before this update.", np.exp(pi.log_prob(actions)))
    old = Term(r"\pi_\mathrm{old}(A|S)", f"Its {chance} when it was taken.", np.exp(old_log_probs))
    return ratio, [ratio, "=", new, "/", old]


def clipped_objective(clip: float, ratio: Term, advantage: Term, weights: Array) -> tuple[list[Term | str], Term]:
    """The objective's equation, and the factor ψ that it puts on ∇ log π."""
    unclipped = ratio.value * advantage.value
    if clip == np.inf:
        objective = Term("L", "The objective. Clipping is off, so nothing limits it.", unclipped)
        return [objective, "=", ratio, advantage], Term(r"\psi", "The push: ρÂ.", weights)
    held = ratio.value.clip(1 - clip, 1 + clip)
    limited = Term(r"\mathrm{clip}(\rho,1\pm\epsilon)", f"The ratio, kept within {clip:.3g} of 1.", held)
    objective = Term("L", "The objective: the smaller of the two terms.", np.minimum(unclipped, held * advantage.value))
    push = Term(r"\psi", "The push: ρÂ, or 0 where the clipped term is the smaller, since that has no slope.", weights)
    return [objective, "=", r"\mathrm{min}(", ratio, advantage, ",", limited, advantage, ")"], push


def explain_clipping(learner: Any, u: ClippedUpdate) -> Explanation:
    """The view of one of PPO's minibatches."""
    s = u.settings
    update = type(learner).update
    epoch, ratios, advantages, weights = u.minibatches[-1]
    ratio, ratio_rule = probability_ratio(u.pi, u.actions, u.old_log_probs, ratios)
    rescaled = ", rescaled over the minibatch" if s.standardise else ""
    advantage = Term(
        r"\hat{A}", f"The advantage (GAE): how much better things went than the critic expected{rescaled}.", advantages
    )
    objective, push = clipped_objective(u.clip, ratio, advantage, weights)
    expected = Term("V(S)", "The return that the critic expected.", u.returns - u.errors)
    miss: list[Term | str] = ["(", Term("G", "The return, as the rollout estimated it.", u.returns), "-", expected, ")"]
    count = sum(one.epoch == epoch for one in u.minibatches)
    stopped = ((weights == 0) & (advantages != 0)).sum()
    waiting = "" if u.actor_moved else " The actor waits while the critic catches up."
    schedule = " The spread σ is not learnt, but follows its schedule." if learner.scheduled_deviation else ""
    clipping = f"The clip stopped {stopped:,} of its {terms.counted(len(ratios), 'sample')}."
    levels = (1 - u.clip, 1 + u.clip) if s.clipping else ()
    view = Explanation(
        f"Epoch {epoch} of {s.epochs}, minibatch {count}. {clipping if s.clipping else 'Clipping is off.'}"
        f"{waiting}{schedule}{terms.scale_note(learner)}",
        [
            Equation("Ratio", ratio_rule, update, ["ratios ="]),
            Equation("Objective", objective, update, ["weights ="]),
            Equation(
                "Actor",
                terms.actor_step(learner, s, u.rate * u.actor_moved, push, u.actions),
                update,
                ["actor.descend"],
            ),
            Equation("Critic", terms.critic_step(s, u.rate, miss, "V(S)"), update, ["fit_critic"]),
        ],
        [
            Scatter("Epoch: share clipped (grey)", "advantage", "ratio", _epochs(u.minibatches), levels),
            terms.chances(learner, u.obs, u.actions, u.pi),
        ],
        len(ratios),
        "sample",
        terms.moments(learner, u.obs, u.actions),
        int(np.abs(ratios - 1).argmax()),
        in_epochs=True,
    )
    return with_own_losses(learner, view)

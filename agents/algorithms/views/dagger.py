"""DAgger: the policy moved towards an expert's labels."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Equation, Explanation, Ranking, Term
from upright.agents.algorithms.parts import measures
from upright.agents.policies.heads import Distribution, Normal
from upright.sim.core.arrays import Array

from . import terms


class LabelsUpdate(NamedTuple):
    """The record of one of DAgger's minibatches."""

    settings: Any
    rate: float
    obs: Array
    labels: Array
    pi: Distribution  # before the update

    @property
    def losses(self) -> Array:
        """Each sample's loss."""
        if isinstance(self.pi, Normal):
            return np.asarray(np.square(self.pi.mean - self.labels).sum(1) / 2)
        return -self.pi.log_prob(self.labels)

    def diagnostics(self) -> dict[str, float]:
        return {"cloning loss": float(self.losses.mean())}

    def readings(self, learner: Any) -> dict[str, float]:
        return (
            measures.gradient_norms(learner.actor)
            | measures.idle_units([(learner.actor, self.obs)], self.settings.activation)
            | measures.action_spread(self.pi.greedy(), learner.n_actions)
        )


def explain_labels(learner: Any, u: LabelsUpdate) -> Explanation:
    """The view of one of DAgger's minibatches."""
    losses, kind = u.losses, type(learner)
    label = Term(r"A^{\!\!*}", "What the expert would have done here.", terms.action_names(learner, u.labels))
    loss = Term("L", "How far the policy was from the label, before the update.", losses)
    if u.pi.continuous:
        own = Term(r"\mu(S)", "The policy's own action.", terms.action_names(learner, u.pi.greedy()))
        measure: list[Term | str] = [r"\frac{1}{2}\,(", own, "-", label, ")^2"]
    else:
        measure = [r"-\log", Term(r"\pi(A^{\!\!*}|S)", "The chance that the policy gave the label.", np.exp(-losses))]
    weights = Term(r"\theta", "The actor's weights. They move by the mean of this over the minibatch.")
    slope = Term(r"\nabla L", "The way to move the weights that raises the loss fastest.")
    step: list[Term | str] = [weights, r"\leftarrow", weights, "-", terms.rate(u.settings, u.rate), slope]
    return Explanation(
        f"{terms.counted(len(losses), 'label')} replayed, of {learner.worlds.steps:,} so far. No reward is used.",
        [
            Equation("Label", [label, "=", Term(r"\pi^{\!*}(S)", "The expert's policy.")], kind.act, ["label ="]),
            Equation("Loss", [loss, "=", *measure], kind.update, ["errors ="]),
            Equation("Step", step, kind.update, ["descend"]),
        ],
        [Ranking("The minibatch, by loss", losses), terms.chances(learner, u.obs, u.labels, u.pi)],
        len(losses),
        "label",
        terms.moments(learner, u.obs, u.labels),
        int(losses.argmax()),
    )

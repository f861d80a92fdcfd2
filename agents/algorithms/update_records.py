"""What a learner can say about its last update. These only point at arrays that the update made anyway."""

from typing import NamedTuple, Protocol

import numpy as np

from upright.agents.policies.heads import Distribution
from upright.sim.core.arrays import Array


class Update(Protocol):
    def diagnostics(self) -> dict[str, float]:
        """The numbers to plot beside the returns."""


def _loss(errors: Array) -> float:
    return float(np.mean(np.square(errors, dtype=np.float64)) / 2)


class ValueUpdate(NamedTuple):
    """Each Q(obs, action) was moved towards its target."""

    obs: Array
    actions: Array
    targets: Array
    errors: Array  # the target minus the value before the update

    def diagnostics(self) -> dict[str, float]:
        return {"loss": _loss(self.errors)}


class PolicyUpdate(NamedTuple):
    """Each log π(action|obs) was raised in proportion to its weight."""

    obs: Array
    actions: Array
    policy: Distribution  # before the update
    weights: Array
    errors: Array  # of the critic or the baseline

    def diagnostics(self) -> dict[str, float]:
        return {"loss": _loss(self.errors), "entropy": float(self.policy.entropy().mean())}


class Generation(NamedTuple):
    """Candidates were ranked, best first, and the search was fitted to the elite among them."""

    candidates: Array
    scores: Array
    elite: int
    added_variance: float

    def diagnostics(self) -> dict[str, float]:
        spread = np.sqrt(self.candidates[: self.elite].var(0).mean() + self.added_variance)
        return {"spread": float(spread), "elite score": float(self.scores[: self.elite].mean())}

"""The supervised loss by which an actor copies actions, whether they are a player's or an expert's."""

import numpy as np

from upright.agents.policies.heads import Softmax
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import ActionSpace

DEVIATION = 0.3  # of a taught Gaussian: small enough for a run to go on from


def imitation_targets(space: ActionSpace, actions: Array) -> Array:
    """The actor's targets: the probabilities that discrete actions stand for, or each μ and then each log σ.

    Continuous actions are normalised. A cart's coast, which is one past its actions, stands for even odds.
    """
    if space.continuous:
        return np.hstack([actions, np.full_like(actions, np.log(DEVIATION))])
    targets = np.vstack([np.eye(space.size), np.full(space.size, 1 / space.size)])
    return np.asarray(targets[actions], np.float32)


def imitation_errors(space: ActionSpace, outputs: Array, targets: Array) -> Array:
    """Each sample's gradient at the outputs: that of the cross-entropy, or of half the squared error."""
    predictions = outputs if space.continuous else Softmax(outputs).batch_probs
    return np.asarray(predictions - targets)

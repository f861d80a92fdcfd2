"""The arithmetic of the readings that `readings.py` lists. Nothing here changes a network."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from upright.agents.networks.network import Network
from upright.agents.policies.heads import Distribution, Gaussian, Softmax
from upright.sim.core.arrays import Array

SAMPLE = 64  # the most rows that a reading sends through a network
FEWEST = 8  # a share or a variance of fewer samples than this says nothing
SATURATED = 0.99


def sample_of(rows: Array) -> Array:
    """Up to `SAMPLE` rows, evenly spaced. The stride is odd, so that it visits each of 2ⁿ worlds."""
    return rows[:: -(-len(rows) // SAMPLE) | 1]


def values(predictions: Array, reward_scale: float) -> dict[str, float]:
    """The mean and the largest of some predicted values, in the task's own reward."""
    mean = float(predictions.sum(dtype=np.float64)) / predictions.size
    return {"predicted value": mean / reward_scale, "largest value": float(np.abs(predictions).max()) / reward_scale}


def _variance(x: Array) -> float:
    centred = x - x.sum(dtype=np.float64) / len(x)
    return float(centred @ centred) / len(x)


def value_fit(targets: Array, errors: Array, reward_scale: float) -> dict[str, float]:
    """The `values` of the predictions, which are the targets less the errors, and the variance that they explain."""
    found = values(targets - errors, reward_scale)
    if len(targets) >= FEWEST and (variance := _variance(targets)) > 0:
        found["explained variance"] = max(1 - _variance(errors) / variance, -1.0)
    return found


def kl_divergence(log_ratios: Array) -> float:
    """KL(π_old ‖ π), estimated as mean(ρ - 1 - log ρ) over actions drawn from π_old (Schulman 2020)."""
    logs = log_ratios.astype(np.float64)
    return float((np.expm1(logs) - logs).sum()) / len(logs)


def action_spread(actions: Array, choices: int) -> dict[str, float]:
    """How varied some actions are, from 0 to 1.

    For discrete actions it is the entropy of their frequencies, over the most that it could be. For continuous ones it
    is the deviation within the range -1 to 1, averaged over the dimensions.
    """
    if len(actions) < FEWEST:
        return {}
    if actions.ndim == 2:
        return {"action spread": float(actions.clip(-1, 1).std(0).mean())}
    shares = [count / len(actions) for count in np.bincount(actions).tolist() if count]
    entropy = sum(share * math.log(1 / share) for share in shares)
    return {"action spread": entropy / math.log(min(choices, len(actions)))} if choices > 1 else {}


def idle_units(fed: Sequence[tuple[Network, Array]], activation: str) -> dict[str, float]:
    """The share of dead or saturated units in the worst hidden layer of some networks, each given its own inputs."""
    shares = []
    for network, inputs in fed:
        if len(inputs) < FEWEST:
            continue
        for layer in network.hidden_outputs(sample_of(inputs)):
            idle = layer.max(0) <= 0 if activation == "relu" else np.abs(layer) > SATURATED
            shares.append(np.count_nonzero(idle) / idle.size)
    return {"dead units" if activation == "relu" else "saturated units": max(shares)} if shares else {}


def gradient_norms(actor: Network, critics: Sequence[Network] = ()) -> dict[str, float]:
    """The norms of the last gradients, before clipping. A network that has taken no step has none."""
    norms = {"gradient norm": [actor.gradient_norm()], "critic gradient norm": [c.gradient_norm() for c in critics]}
    return {key: max(filter(None, found), default=0.0) for key, found in norms.items() if set(found) - {None}}


def actor_and_critic(learner: Any, obs: Array, actions: Array) -> dict[str, float]:
    """The readings that every policy-gradient method has: its gradients, its units and its actions."""
    critics = [] if learner.critic is None else [learner.critic]
    fed = [(network, obs) for network in (learner.actor, *critics)]
    return (
        gradient_norms(learner.actor, critics)
        | idle_units(fed, learner.settings.activation)
        | action_spread(actions, learner.n_actions)
    )


def policy_step(learner: Any, obs: Array, actions: Array, before: Distribution) -> dict[str, float]:
    """The KL divergence that a policy-gradient method's one update made."""
    taken = np.ascontiguousarray(sample_of(actions))
    after = learner.head(learner.actor(sample_of(obs)))
    if type(before) in (Softmax, Gaussian):  # these can be made again for the sample alone, which is quicker
        old_log_probs = type(before)(np.ascontiguousarray(sample_of(before.outputs))).log_prob(taken)
    else:
        old_log_probs = sample_of(before.log_prob(actions))
    return {"kl": kl_divergence(after.log_prob(taken) - old_log_probs)}

"""How a frozen policy acts when it explores as its algorithm does in training."""

import numpy as np

from upright.sim.core.arrays import Array

from .heads import Direct, Distribution, Squashed
from .policy import Policy


def epsilon_of(policy: Policy) -> float:
    """The share of random actions that its schedule gave at the step when it was frozen."""
    settings = policy.settings
    if not {"epsilon_start", "epsilon_end", "explore_steps"} <= settings.keys():
        return 0.0
    return float(
        np.interp(policy.steps, [0, settings["explore_steps"]], [settings["epsilon_start"], settings["epsilon_end"]])
    )


def exploring_actions(policy: Policy, obs: Array, rng: np.random.Generator) -> Array:
    """An action for each row of `obs`. Continuous ones are normalised. UCB and held noise are left out."""
    outputs = np.ascontiguousarray(policy.outputs(obs), np.float32)
    head = policy.head(outputs)
    if isinstance(head, Distribution):
        return head.sample(rng)
    if head.continuous and policy.steps < policy.settings.get("warmup_steps", 0):
        return rng.uniform(-1, 1, (len(obs), outputs.shape[1] // head.width))
    if isinstance(head, Squashed):
        return head.draw(rng).actions
    if isinstance(head, Direct):
        return np.asarray(head.greedy() + rng.normal(0, policy.settings.get("exploration", 0.0), outputs.shape))
    best = outputs == outputs.max(1, keepdims=True)
    allowed = best | (rng.random((len(obs), 1)) < epsilon_of(policy))
    return np.asarray((allowed * (1 + rng.random(outputs.shape))).argmax(1))  # any allowed action, with equal chances

"""The heads' arithmetic, compiled. Each kernel's docstring gives its formula. Rows are samples."""

import numpy as np

from upright.sim.core.arrays import Array, kernel


@kernel(fast=True)
def softmax(logits: Array, probs: Array) -> None:
    """π(a) = exp(logit of a) / Σ exp(logits)."""
    for i in range(len(logits)):
        top, total = logits[i, 0], np.float32(0)
        for a in range(1, logits.shape[1]):
            top = max(top, logits[i, a])
        for a in range(logits.shape[1]):
            probs[i, a] = np.exp(max(logits[i, a] - top, np.float32(-40)))  # never zero, so log and ratio stay finite
            total += probs[i, a]
        for a in range(logits.shape[1]):
            probs[i, a] /= total


@kernel()
def sample(logits: Array, uniforms: Array, probs: Array, actions: Array) -> None:
    """The softmax, and one action per row, given a uniform number in [0, 1) for each."""
    softmax(logits, probs)
    for i in range(len(probs)):
        actions[i], reached = 0, probs[i, 0]
        while reached <= uniforms[i] and actions[i] < probs.shape[1] - 1:
            actions[i] += 1
            reached += probs[i, actions[i]]


@kernel()
def log_prob(probs: Array, actions: Array) -> Array:
    """log π(a)."""
    logs = np.empty(len(probs), probs.dtype)
    for i in range(len(probs)):
        logs[i] = np.log(probs[i, actions[i]])
    return logs


@kernel()
def epsilon_greedy(q: Array, epsilon: float, uniforms: Array) -> Array:
    """A random action with probability epsilon, and otherwise the best one."""
    actions = np.empty(len(q), np.int64)
    for i in range(len(q)):
        actions[i] = int(uniforms[i] / epsilon * q.shape[1]) if uniforms[i] < epsilon else q[i].argmax()
    return actions


@kernel(fast=True)
def policy_gradient(probs: Array, actions: Array, weights: Array, entropy_bonus: float) -> Array:
    """The gradient, at the logits, of the loss  -mean(weight · log π(a|s) + bonus · entropy).

    For a softmax, d log π(a|s) / d logits = one_hot(a) - π, and d entropy / d logits = -π (log π + entropy).
    """
    count, choices = probs.shape
    gradient, logs = np.empty_like(probs), np.zeros(choices, probs.dtype)
    for i in range(count):
        entropy = 0.0
        if entropy_bonus:
            for a in range(choices):
                logs[a] = np.log(probs[i, a])
                entropy -= probs[i, a] * logs[a]
        for a in range(choices):
            score = (a == actions[i]) - probs[i, a]
            gradient[i, a] = (entropy_bonus * probs[i, a] * (logs[a] + entropy) - weights[i] * score) / count
    return gradient

"""The arithmetic that algorithms share, as small pure functions. Rows are samples; time runs down the first axis."""

import numpy as np

from ...sim.arrays import Array, kernel


@kernel(fast=True)
def softmax(logits: Array) -> Array:
    probs = np.empty_like(logits)
    for i in range(len(logits)):
        top, total = logits[i, 0], np.float32(0)
        for a in range(1, logits.shape[1]):
            top = max(top, logits[i, a])
        for a in range(logits.shape[1]):
            probs[i, a] = np.exp(max(logits[i, a] - top, np.float32(-40)))  # never zero, so log and ratio stay finite
            total += probs[i, a]
        for a in range(logits.shape[1]):
            probs[i, a] /= total
    return probs


@kernel()
def sample(probs: Array, dice: Array) -> Array:
    """One action per row, given a uniform number in [0, 1) for each."""
    actions = np.zeros(len(probs), np.int64)
    for i in range(len(probs)):
        reached = probs[i, 0]
        while reached <= dice[i] and actions[i] < probs.shape[1] - 1:
            actions[i] += 1
            reached += probs[i, actions[i]]
    return actions


@kernel()
def epsilon_greedy(q: Array, epsilon: float, dice: Array) -> Array:
    """A random action with probability epsilon, and otherwise the best one."""
    actions = np.empty(len(q), np.int64)
    for i in range(len(q)):
        actions[i] = int(dice[i] / epsilon * q.shape[1]) if dice[i] < epsilon else q[i].argmax()
    return actions


@kernel()
def pick(table: Array, actions: Array) -> Array:
    """Each row's entry for its action: π(a|s) or Q(s, a)."""
    picked = np.empty(len(table), table.dtype)
    for i in range(len(table)):
        picked[i] = table[i, actions[i]]
    return picked


@kernel()
def best(q: Array) -> Array:
    """Each row's largest entry: max over a of Q(s, a)."""
    top = q[:, 0].copy()
    for i in range(len(q)):
        for a in range(1, q.shape[1]):
            top[i] = max(top[i], q[i, a])
    return top


@kernel()
def one_step_target(rewards: Array, next_values: Array, terminated: Array, gamma: float) -> Array:
    """r + γ V(s'). Only a true ending drops the future; a time limit does not (Pardo et al. 2018)."""
    targets = rewards.copy()
    for i in range(len(targets)):
        if not terminated[i]:
            targets[i] += gamma * next_values[i]
    return targets


@kernel()
def discounted_sums(values: Array, ended: Array, discount: float) -> Array:
    """x_t + d x_(t+1) + d² x_(t+2) + ... to the end of each episode, for arrays of (time, world).

    Over rewards with d = γ these are returns. Over TD errors with d = γλ they are GAE (Schulman et al. 2016).
    """
    sums = values.copy()
    for t in range(len(sums) - 2, -1, -1):
        for i in range(sums.shape[1]):
            if not ended[t, i]:
                sums[t, i] += discount * sums[t + 1, i]
    return sums


@kernel(fast=True)
def standardised(x: Array) -> Array:
    """Mean 0 and standard deviation 1. A single value is left as it is."""
    if len(x) < 2:
        return x
    return (x - np.float32(x.mean())) / np.float32(x.std() + 1e-8)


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


@kernel()
def clipped_weights(ratios: Array, advantages: Array, clip: float) -> Array:
    """PPO's objective min(ρA, clip(ρ)A) as weights for `policy_gradient`: ρA, or 0 where the clip bites."""
    weights = ratios * advantages
    for i in range(len(weights)):
        if ratios[i] > 1 + clip if advantages[i] > 0 else ratios[i] < 1 - clip:
            weights[i] = 0
    return weights


@kernel()
def value_gradient(errors: Array) -> Array:
    """The gradient, at V(s), of the loss  mean(error² / 2), where error = target - V(s)."""
    return (errors * np.float32(-1 / len(errors))).reshape(-1, 1)


@kernel()
def action_value_gradient(errors: Array, actions: Array, choices: int, huber: float) -> Array:
    """The same at Q(s, ·), where only the action taken has an error. Past `huber`, if set, the loss grows linearly."""
    gradient = np.zeros((len(errors), choices), np.float32)
    for i in range(len(errors)):
        error = errors[i]
        if 0 < huber < abs(error) < np.inf:
            error = huber * np.sign(error)
        gradient[i, actions[i]] = -error / len(errors)
    return gradient


def linear(start: float, end: float, progress: float) -> float:
    """A schedule that reaches `end` when progress is 1, and stays there."""
    return start + (end - start) * min(progress, 1.0)

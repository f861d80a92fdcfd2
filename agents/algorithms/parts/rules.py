"""The arithmetic that algorithms share, as small pure functions. Rows are samples; time runs down the first axis."""

import math
from typing import NamedTuple

import numpy as np

from upright.agents.algorithms.memory import Rollout, flat
from upright.agents.networks.network import Network
from upright.agents.policies.head_kernels import argmax
from upright.agents.policies.heads import Softmax
from upright.sim.core.arrays import Array, kernel


@kernel(allocates=True)
def pick(table: Array, actions: Array) -> Array:
    """Each row's entry for its action: π(a|s) or Q(s, a)."""
    picked = np.empty(len(table), table.dtype)
    for i in range(len(table)):
        picked[i] = table[i, actions[i]]
    return picked


@kernel(allocates=True)
def value_of_best(q: Array, selection_values: Array) -> Array:
    """Each row's Q(s, a) for the action a with the highest selection value."""
    values = np.empty(len(q), q.dtype)
    for i in range(len(q)):
        values[i] = q[i, argmax(selection_values[i])]
    return values


@kernel(inner=True)
def td_target(reward: float, next_value: float, terminated: bool, gamma: float) -> float:
    """The TD target, R + γ V(S'). Termination drops the future, but a time limit does not (Pardo et al. 2018)."""
    return reward if terminated else reward + gamma * next_value


@kernel()
def _td_targets(rewards: Array, next_values: Array, terminated: Array, gamma: float, targets: Array) -> None:
    for i in range(len(targets)):
        targets[i] = td_target(rewards[i], next_values[i], terminated[i], gamma)


def one_step_target(rewards: Array, next_values: Array, terminated: Array, gamma: float) -> Array:
    """`td_target` for each sample."""
    targets = rewards.copy()
    _td_targets(rewards, next_values, terminated, gamma, targets)
    return targets


@kernel(allocates=True)
def returns_of(rewards: Array, gamma: float, future: float) -> Array:
    """An episode's returns, Gₜ = Rₜ₊₁ + γ Gₜ₊₁. `future` is the value of what follows the last step."""
    returns = np.empty(len(rewards), rewards.dtype)
    for t in range(len(rewards) - 1, -1, -1):
        future = rewards[t] + gamma * future
        returns[t] = future
    return returns


@kernel(allocates=True)
def discounted_sums(values: Array, ended: Array, discount: float) -> Array:
    """x_t + d x_(t+1) + d² x_(t+2) + ... to the end of each episode, for arrays of (time, world).

    Over rewards with d = γ these are returns. Over TD errors with d = γλ they are GAE (Schulman et al. 2016).
    """
    sums = np.empty(values.shape, values.dtype)
    for t in range(len(sums) - 1, -1, -1):
        for i in range(values.shape[1]):
            sums[t, i] = values[t, i]
            if t + 1 < len(sums) and not ended[t, i]:
                sums[t, i] += discount * sums[t + 1, i]
    return sums


class Advantages(NamedTuple):
    """What `gae` works out for each step."""

    advantages: Array
    errors: Array  # the TD errors that they sum
    next_values: Array


def gae(rollout: Rollout, values: Array, critic: Network, gamma: float, gae_lambda: float) -> Advantages:
    """Generalised advantage estimation: Aₜ = δₜ + (γλ) δₜ₊₁ + ... for every step in a rollout.

    `values` holds V of each step, in the order of `flat`.
    """
    next_values = critic(flat(rollout.next_obs))[:, 0]
    errors = one_step_target(flat(rollout.rewards), next_values, flat(rollout.terminated), gamma) - values
    sums = discounted_sums(errors.reshape(rollout.ended.shape), rollout.ended, gamma * gae_lambda)
    return Advantages(flat(sums), errors, next_values)


@kernel(fast=True, allocates=True)
def standardised(x: Array) -> Array:
    """(x - mean) / deviation. A single value is left as it is."""
    if len(x) < 2:
        return x
    total = squares = 0.0
    for i in range(len(x)):
        total += x[i]
    mean = total / len(x)
    for i in range(len(x)):
        squares += (x[i] - mean) ** 2
    deviation = math.sqrt(squares / len(x)) + 1e-8
    result = np.empty(len(x), x.dtype)
    for i in range(len(x)):
        result[i] = (x[i] - mean) / deviation
    return result


@kernel(allocates=True)
def value_gradient(errors: Array) -> Array:
    """The gradient, at V(s), of the loss  mean(error² / 2), where error = target - V(s)."""
    gradient = np.empty((len(errors), 1), np.float32)
    for i in range(len(errors)):
        gradient[i, 0] = errors[i] * np.float32(-1 / len(errors))
    return gradient


@kernel(allocates=True)
def action_value_gradient(errors: Array, actions: Array, choices: int, huber: float) -> Array:
    """The gradient, at Q(s, ·), of the loss  mean(error² / 2).  Only the action taken has an error.

    If `huber` is set, the loss grows linearly past it.
    """
    gradient = np.zeros((len(errors), choices), np.float32)
    for i in range(len(errors)):
        error = errors[i]
        if 0 < huber < abs(error) < np.inf:
            error = math.copysign(huber, error)
        gradient[i, actions[i]] = -error / len(errors)
    return gradient


def conservative_gradient(q: Array, actions: Array) -> Array:
    """The gradient, at Q(s, ·), of CQL's penalty  mean(log Σₐ exp Q(s, a) - Q(s, A)).

    The penalty is the cross-entropy between softmax(Q) and the action taken, so this is that of a policy gradient.
    """
    return Softmax(q).loss_gradient(actions, np.ones(len(q), np.float32), 0.0)


def linear(start: float, end: float, progress: float) -> float:
    """A schedule that reaches `end` when progress is 1, and stays there."""
    return start + (end - start) * min(progress, 1.0)

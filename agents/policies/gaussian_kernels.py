"""The continuous heads' arithmetic, compiled. A row of outputs holds the means μ, and then each log σ.

`limits` is the range to which log σ is clamped. Outside it, log σ has no gradient.
"""

import numpy as np

from upright.sim.core.arrays import Array, kernel

f32 = np.float32
_HALF_LOG_TAU = f32(0.5 * np.log(2 * np.pi))
Limits = tuple[float, float]


@kernel()
def _clamped(value: float, limits: Limits) -> np.float32:
    return f32(min(max(value, limits[0]), limits[1]))


@kernel(fast=True)
def sample(outputs: Array, limits: Limits, noise: Array) -> Array:
    """a = μ + σ ε."""
    count, n = noise.shape
    actions = np.empty((count, n), f32)
    for i in range(count):
        for k in range(n):
            actions[i, k] = outputs[i, k] + np.exp(_clamped(outputs[i, n + k], limits)) * noise[i, k]
    return actions


@kernel(fast=True)
def log_prob(outputs: Array, limits: Limits, actions: Array) -> Array:
    """log π(a) = Σ -z² / 2 - log σ - log √(2π), where z = (a - μ) / σ."""
    count, n = actions.shape
    logs = np.zeros(count, f32)
    for i in range(count):
        for k in range(n):
            log_sigma = _clamped(outputs[i, n + k], limits)
            z = (actions[i, k] - outputs[i, k]) * np.exp(-log_sigma)
            logs[i] -= f32(0.5) * z * z + log_sigma + _HALF_LOG_TAU
    return logs


@kernel(fast=True)
def policy_gradient(outputs: Array, limits: Limits, actions: Array, weights: Array, entropy_bonus: float) -> Array:
    """The gradient of  -mean(weight · log π(a|s) + bonus · entropy).

    d log π / dμ = z / σ,  d log π / d log σ = z² - 1,  and d entropy / d log σ = 1.
    """
    count, n = actions.shape
    gradient = np.empty_like(outputs)
    for i in range(count):
        for k in range(n):
            log_sigma = _clamped(outputs[i, n + k], limits)
            precision = np.exp(-log_sigma)
            z = (actions[i, k] - outputs[i, k]) * precision
            gradient[i, k] = -weights[i] * z * precision / count
            gradient[i, n + k] = -(weights[i] * (z * z - 1) + entropy_bonus) / count * (log_sigma == outputs[i, n + k])
    return gradient


@kernel(fast=True)
def squashed_sample(outputs: Array, limits: Limits, noise: Array) -> tuple[Array, Array, float]:
    """a = tanh(u) for u = μ + σ ε, and log π(a) = log N(u) - Σ log(1 - a²), and the mean of -log π.

    With e = exp(-2|u|), 1 - a² is 4e / (1 + e)², whose logarithm stays exact where a rounds to ±1.
    """
    count, n = noise.shape
    actions, logs = np.empty((count, n), f32), np.zeros(count, f32)
    for i in range(count):
        for k in range(n):
            log_sigma = _clamped(outputs[i, n + k], limits)
            u = outputs[i, k] + np.exp(log_sigma) * noise[i, k]
            e = np.exp(f32(-2) * abs(u))
            actions[i, k] = np.copysign((f32(1) - e) / (f32(1) + e), u)
            log_slope = f32(2) * (np.log(f32(2) / (f32(1) + e)) - abs(u))
            logs[i] -= f32(0.5) * noise[i, k] ** 2 + log_sigma + _HALF_LOG_TAU + log_slope
    return actions, logs, -logs.mean()


@kernel(fast=True)
def squashed_gradient(
    outputs: Array, limits: Limits, noise: Array, actions: Array, slopes: Array, temperature: float
) -> Array:
    """The gradient of  mean(temperature · log π(a|s) - Q(s, a)),  with ε held fixed and dQ / da given as `slopes`.

    d loss / du = 2 a temperature - (1 - a²) dQ / da,  and log σ also lowers log π directly.
    """
    count, n = noise.shape
    gradient = np.empty_like(outputs)
    for i in range(count):
        for k in range(n):
            a, log_sigma = actions[i, k], _clamped(outputs[i, n + k], limits)
            at_u = 2 * a * temperature - (1 - a * a) * slopes[i, k]
            gradient[i, k] = at_u / count
            at_log_sigma = at_u * np.exp(log_sigma) * noise[i, k] - temperature
            gradient[i, n + k] = at_log_sigma / count * (log_sigma == outputs[i, n + k])
    return gradient

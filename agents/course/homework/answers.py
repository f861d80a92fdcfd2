"""Each exercise's right answer. Given the names of some classic `slips`, each makes those instead."""

from collections.abc import Collection
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

Slips = Collection[str]


def returns(rewards: Array, gamma: float, slips: Slips = ()) -> Array:
    t, gamma = np.arange(len(rewards)), 1.0 if "undiscounted" in slips else gamma
    later = t - t[:, None]  # how far each reward lies ahead of each step
    weights = np.where(later >= ("skips" in slips), gamma ** np.abs(later), 0.0)
    if "forwards" in slips:
        weights = weights.T
    if "from the start" in slips:
        weights = (later >= 0) * gamma**t
    found = (weights @ rewards) * (gamma if "first" in slips else 1)
    found = np.full(len(t), found[0]) if "one for all" in slips else found
    return np.asarray(found[::-1] if "reversed" in slips else found)


def choose(q_values: Array, epsilon: float, slips: Slips = ()) -> Array:
    """The chance of each action. With no exploring, equally good ones count as the first of them."""
    count, best = len(q_values), int(q_values.argmin() if "lowest" in slips else q_values.argmax())
    best = 0 if "floor" in slips and q_values.max() <= 0 else best
    explores = 1 - epsilon if "inverted" in slips else 0 if "never" in slips else epsilon
    tried = (np.arange(count) != best) if "others" in slips else np.arange(count) < count - ("short" in slips)
    chances = explores * tried / tried.sum() + (1 - explores) * (np.arange(count) == best)
    return np.bincount(np.arange(count) if epsilon else (q_values == q_values[:, None]).argmax(1), chances, count)


def _future(value: Any, terminated: Any, gamma: float, slips: Slips) -> Any:
    goes_on = 1 if "past the end" in slips else terminated if "flipped" in slips else 1 - terminated
    goes_on = -1 - terminated if "tilde" in slips else goes_on
    return (1 if "undiscounted" in slips else gamma) * value * goes_on


def backup(values: Array, outcomes: list[list[tuple[Any, ...]]], gamma: float, slips: Slips = ()) -> float:
    def worth(chance: float, state: int, reward: float, terminated: bool) -> float:
        reward *= gamma if "first" in slips else 1
        chance = 1 if "unweighted" in slips else chance
        future = _future(values[state], terminated, gamma, slips) * (1 if "brackets" in slips else chance)
        paid = reward * (1 if "bare reward" in slips else chance)
        return 0 if "skips endings" in slips and terminated else float(paid + future)

    q = [sum(worth(*outcome) for outcome in action) for action in outcomes]
    q = np.cumsum(q).tolist() if "not reset" in slips else q
    return float(
        np.mean(q) if "mean" in slips else np.argmax(q) if "argmax" in slips else max(*q, *[0] * ("floor" in slips))
    )


def _nudged(
    q: Array, state: int, action: int, reward: float, value: float, terminated: bool, alpha: float, gamma: float,
    slips: Slips,
) -> Array:  # fmt: skip
    if "unchanged" in slips or ("skips endings" in slips and terminated):
        return q
    q, old, target = q.copy(), q[state, action], reward + _future(value, terminated, gamma, slips)
    alpha = 1 if "no alpha" in slips or ("jumps at endings" in slips and terminated) else alpha
    error = target if "no error" in slips else old - target if "backwards" in slips else target - old
    q[state, action] = old * ("replaces" not in slips) + alpha * error
    return q


def q_learning(
    q: Array, state: int, action: int, reward: float, next_state: int, terminated: bool, alpha: float, gamma: float,
    slips: Slips = (),
) -> Array:  # fmt: skip
    row = q[state if "same state" in slips else next_state]
    value = row[action] if "same action" in slips else row.argmax() if "argmax" in slips else row.max()
    value = row.mean() if "mean" in slips else max(value, 0) if "floor" in slips else value
    value = q.max() if "whole table" in slips else value
    return _nudged(q, state, action, reward, value, terminated, alpha, gamma, slips)


def sarsa(
    q: Array, state: int, action: int, reward: float, next_state: int, next_action: int, terminated: bool,
    alpha: float, gamma: float, slips: Slips = (),
) -> Array:  # fmt: skip
    value = q[next_state].max() if "max" in slips else q[next_state, action if "same action" in slips else next_action]
    return _nudged(q, state, action, reward, value, terminated, alpha, gamma, slips)


def _ended(terminated: Array, truncated: Array, slips: Slips) -> Array:
    return np.asarray(terminated & ~(truncated & ("both" in slips)) | (truncated & ("time limit" in slips)))


def targets(
    rewards: Array, next_q: Array, terminated: Array, truncated: Array, gamma: float, slips: Slips = ()
) -> Array:
    value = next_q.max() if "whole batch" in slips else next_q.argmax(1) if "argmax" in slips else next_q.max(1)
    value, ended = next_q.mean(1) if "mean" in slips else value, _ended(terminated, truncated, slips)
    return np.asarray(rewards * (~ended if "last reward" in slips else 1) + _future(value, ended, gamma, slips))


def gradient(logits: Array, actions: Array, returns: Array, slips: Slips = ()) -> Array:
    chances = np.exp(logits) / np.exp(logits).sum(None if "whole batch" in slips else 1, keepdims=True)
    taken = np.eye(logits.shape[1])[actions]
    score = taken - (0 if "no others" in slips else logits if "no softmax" in slips else chances)
    score = (
        score
        * (taken if "taken only" in slips else 1)
        * ((taken * chances).sum(1)[:, None] if "no log" in slips else 1)
    )
    found = score * (1 if "no returns" in slips else returns[:, None]) / (len(logits) if "averaged" in slips else 1)
    return np.asarray(-found if "descends" in slips else found)


def advantages(
    rewards: Array, values: Array, next_values: Array, terminated: Array, truncated: Array, gamma: float, lam: float,
    slips: Slips = (),
) -> Array:  # fmt: skip
    ended = _ended(terminated, truncated, slips)
    errors = rewards + _future(next_values, ended, gamma, slips) - values * ("no value" not in slips)
    fade = (1 if "only lambda" in slips else gamma) * (
        0 if "one step" in slips else 1 if "only gamma" in slips else lam
    )
    stops = np.zeros_like(ended) if "leaks" in slips else terminated | (truncated & ("leaks at limit" not in slips))
    found, running = np.zeros(len(rewards)), 0.0
    for t in range(len(rewards))[:: 1 if "forwards" in slips else -1]:
        found[t] = running = errors[t] + fade * running * (not stops[t])
    return np.asarray(found + values * ("returns" in slips))


def objective(ratios: Array, advantages: Array, clip: float, slips: Slips = ()) -> Array:
    held = ratios.clip(-clip, clip) if "round zero" in slips else ratios.clip(1 - clip, 1 + clip)
    plain, clipped = ratios * advantages, held * advantages
    found = np.minimum(ratios, held) * advantages if "min first" in slips else np.minimum(plain, clipped)
    found = np.maximum(plain, clipped) if "larger" in slips else clipped if "no min" in slips else found
    return np.asarray((plain if "no clip" in slips else found) * (-1 if "descends" in slips else 1))

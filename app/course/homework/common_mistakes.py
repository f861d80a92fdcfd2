"""Mistakes that several exercises share: their messages, and parts of an answer that can make them on request."""

from collections.abc import Collection
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

Mistakes = Collection[str]

ENDINGS = {
    "past the end": "You bootstrap past the end of the episode: once it has terminated, the future is worth 0.",
    "flipped": "You count the future only when the episode has terminated, which is the wrong way round.",
    "undiscounted": "You never use gamma on the next value.",
}
LIMIT = {
    "time limit": "You treat a time limit as an ending. A truncated episode's future still counts.",
    "both": "A step can terminate just as time runs out. You count its future, but nothing follows it.",
}
ARGMAX = {"argmax": "You use argmax, the number of the best action, where its value belongs."}
MEAN = {"mean": "You average over the actions, where the best of them belongs."}
FLOOR = {"floor": "Your search for the best value starts from 0, but every value may be negative."}
STANDARDISED = dict.fromkeys(
    ("standardised", "standardised by torch"),
    "Your results are standardised to a mean of 0 and a deviation of 1. Give them as they are.",
)
TABLE = {
    "tilde": "You use ~ on a plain boolean, which gives −1 or −2. Use 'not'.",
    "jumps at endings": "At an ending you set the value to the reward. Move it only alpha of the way, as at any step.",
    "unchanged": "You leave q as it was. Change it in place, as in q[state, action] = ...",
    "skips endings": "You skip the step that ends an episode, but its reward has to be learnt too.",
    "same action": "You look up the same action in the next state.",
    "no error": "You add the target itself. Add the error: the target minus the present value.",
    "backwards": "You move away from the target. The error is the target minus the present value.",
    "replaces": "You replace the value with the step, where you should add the step to it.",
    "no alpha": "You never use alpha, so the value jumps all the way to its target.",
}


def perhaps_standardised(found: Array, mistakes: Mistakes) -> Array:
    """The result, standardised if that is among the mistakes. NumPy's deviation divides by n, and torch's by n − 1.

    It is NaN wherever hand-ins that standardise would not agree with each other.
    """
    if "standardised" not in mistakes and "standardised by torch" not in mistakes:
        return found
    if found.std() < 0.01:
        return np.full(len(found), np.nan)
    return np.asarray((found - found.mean()) / found.std(ddof=int("standardised by torch" in mistakes)))


def discounted_future(value: Any, terminated: Any, gamma: float, mistakes: Mistakes) -> Any:
    """What the next state adds to a target."""
    goes_on = 1 - terminated
    if "flipped" in mistakes:
        goes_on = terminated
    if "past the end" in mistakes:
        goes_on = 1
    if "tilde" in mistakes:
        goes_on = -1 - terminated
    if "undiscounted" in mistakes:
        gamma = 1
    return gamma * value * goes_on


def best_value(values: Array, mistakes: Mistakes) -> Any:
    """The largest value along the last axis."""
    if "mean" in mistakes:
        return values.mean(-1)
    if "argmax" in mistakes:
        return values.argmax(-1)
    if "floor" in mistakes:
        return np.maximum(values.max(-1), 0)
    return values.max(-1)


def td_update(
    q: Array,
    state: int,
    action: int,
    *,
    reward: float,
    next_value: float,
    terminated: bool,
    alpha: float,
    gamma: float,
    mistakes: Mistakes,
) -> None:
    """Move one value of the table towards its target, in place."""
    if "unchanged" in mistakes or ("skips endings" in mistakes and terminated):
        return
    if "no alpha" in mistakes or ("jumps at endings" in mistakes and terminated):
        alpha = 1
    target = reward + discounted_future(next_value, terminated, gamma, mistakes)
    error = target if "no error" in mistakes else target - q[state, action]
    if "backwards" in mistakes:
        error = -error
    if "replaces" in mistakes:
        q[state, action] = 0
    q[state, action] += alpha * error


def has_no_future(terminated: Array, truncated: Array, mistakes: Mistakes) -> Array:
    if "time limit" in mistakes:
        return np.asarray(terminated | truncated)
    if "both" in mistakes:
        return np.asarray(terminated & ~truncated)
    return terminated

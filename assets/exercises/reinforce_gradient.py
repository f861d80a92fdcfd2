"""REINFORCE makes each action more likely in proportion to the return that followed it. It climbs

    J = sum over t of  returns[t] * log pi(actions[t]),    where pi = softmax(logits[t])

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "reinforce-gradient"


def gradient(logits, actions, returns):
    """Give the gradient of J with respect to the logits, in an array of the same shape as theirs.

    logits: the policy's outputs, with a row for each step and a column for each action
    actions: the action taken at each step
    returns: the return that followed each step
    """
    # Hint: log softmax(z)[a] = z[a] - log(sum(exp(z))). Differentiate that by each z[k].
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from itertools import product

from upright.app.course.homework.cases import BATCH_SIZES, floats, one_of, random_values
from upright.app.course.homework.results import result_of

ABOUT = "The policy gradient of a softmax"
ORDER = 70
RUN = {"task": "cartpole", "algorithm": "reinforce", "steps": 100_000}
MISTAKES = {
    "descends": "Your sign is flipped: that is the gradient of a loss, and this objective is climbed.",
    "averaged": "You average over the steps. It is a sum, or a long episode would count for less.",
    "no returns": "You never use the returns, so every action taken is made more likely.",
    "no others": "You leave out the softmax: raising one action's chance has to lower the others'.",
    "taken only": "You move only the action taken, but the other logits change its chance too.",
    "whole batch": "You take one softmax over the whole array. Each row has its own: use axis=1.",
    "no softmax": "You use the logits as if they were chances. Take their softmax first.",
    "no log": "You take the gradient of π, where that of log π belongs.",
}


def answer(logits, actions, returns, mistakes=()):
    chances = np.exp(logits) / np.exp(logits).sum(None if "whole batch" in mistakes else 1, keepdims=True)
    if "no softmax" in mistakes:
        chances = logits
    taken = np.eye(logits.shape[1])[actions]
    found = taken if "no others" in mistakes else taken - chances
    if "taken only" in mistakes:
        found = found * taken
    if "no log" in mistakes:
        found = found * (taken * chances).sum(1, keepdims=True)
    if "no returns" not in mistakes:
        found = found * returns[:, None]
    if "averaged" in mistakes:
        found = found / len(logits)
    return np.asarray(-found if "descends" in mistakes else found)


def cases(rng):
    yield floats([0, 0], [0, 0]), np.array([0, 1]), floats(2, -4)
    yield floats([1, 0], [0, 2]), np.array([1, 1]), floats(4, 1)
    yield floats([0, 1, -1]), np.array([2]), floats(5)
    yield floats([1, 0], [0, 1], [2, 2]), np.array([0, 0, 1]), floats(-1, 0, 2)
    for count, actions in product(BATCH_SIZES, (2, 3, 6)):
        logits = rng.normal(0, one_of(rng, 0.1, 1, 3), (count, actions)).round(3)
        yield logits, rng.integers(actions, size=count), random_values(rng, count)


def agent(function):
    from upright.agents.algorithms.reinforce import Reinforce

    class Agent(Reinforce):
        """REINFORCE, with the student's policy gradient."""

        def actor_gradient(self, pi, obs, actions, advantages):
            logits = pi.outputs
            entropy_part = super().actor_gradient(pi, obs, actions, np.zeros_like(advantages))
            return entropy_part - result_of(function, logits.shape, logits, actions, advantages) / len(logits)

    return Agent

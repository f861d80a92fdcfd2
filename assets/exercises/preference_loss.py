"""A reward can be learnt from choices between two clips. Each clip has a worth, and the Bradley-Terry model says that

    p = 1 / (1 + exp(-(left worth - right worth)))    is the chance that the left clip is chosen
    loss = -y * log(p) - (1 - y) * log(1 - p)         where y is 1 for left, 0 for right and 0.5 for "cannot tell"

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "preference-loss"


def losses(left, right, y):
    """Give the loss of each of n choices, as a list or a 1-D array. Do not average them.

    left, right: n numbers each, the worths of the two clips
    y: n numbers, each 1, 0 or 0.5
    """
    # Hint: two clips of equal worth cost log(2), whatever the choice.
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from upright.app.course.homework.cases import BATCH_SIZES, floats, one_of
from upright.app.course.homework.results import result_of

ABOUT = "The Bradley-Terry loss on choices between clips"
ORDER = 110
RUN = {"task": "cartpole", "algorithm": "ppo", "steps": 40_000, "chooser": "upright", "comparisons": 60}
MISTAKES = {
    "swapped": "You have the clips the wrong way round: y is 1 when the left one is chosen.",
    "one term": "You leave out the term for the right clip, so choosing it costs nothing.",
    "no ties": "You treat 'cannot tell' as a choice. With y = 0.5, each of the two terms counts half.",
    "no log": "You use the chances themselves, where their logarithms belong.",
    "ascends": "Your sign is flipped: that is the log-likelihood, and the loss is its negative.",
}


def answer(left, right, y, mistakes=()):
    lead = right - left if "swapped" in mistakes else left - right
    log_left, log_right = -np.logaddexp(0, -lead), -np.logaddexp(0, lead)
    if "no log" in mistakes:
        log_left, log_right = np.exp(log_left), np.exp(log_right)
    if "one term" in mistakes:
        log_right = 0
    if "no ties" in mistakes:
        y = np.ceil(y)
    found = -y * log_left - (1 - y) * log_right
    return np.asarray(-found if "ascends" in mistakes else found)


def cases(rng):
    yield floats(2, 2), floats(0, 0), floats(1, 0)
    yield floats(1, 1, -1), floats(1, 3, 0.5), floats(1, 0.5, 0)
    for count in BATCH_SIZES * 3:
        left = rng.normal(one_of(rng, 0, 0, -30, 30), 3, count).round(3)
        right = (left + rng.normal(0, one_of(rng, 0.3, 2, 4), count).clip(-9, 9)).round(3)
        yield left, right, rng.choice([0, 0, 0.5, 1, 1], count)


def agent(function):
    from upright.agents.algorithms.ppo import Ppo

    class Agent(Ppo):
        """PPO, on a reward that is fitted by the student's loss."""

        def preference_gradient(self, left, right, targets):
            """The derivative of the student's loss in the left clip's worth, by central differences."""
            step = 1e-3
            leads = (left - right).astype(float).clip(-20, 20)  # so that a plain log(1 - p) stays finite
            above, below = (
                result_of(function, left.shape, leads + change, np.zeros(len(left)), targets.astype(float))
                for change in (step, -step)
            )
            return (above - below) / (2 * step)

    return Agent

"""GRPO has no critic. It plays a group of episodes from one start, and compares each with the others of its group.

    A = (G - mean of the group's G) / (standard deviation of the group's G + 1e-8)

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "group-advantage"


def advantages(returns):
    """Give each episode's advantage, in the shape of `returns`.

    returns: a 2-D array, with a row for each group and a column for each of its episodes
    The deviation is NumPy's usual one, which divides by the size of the group.
    """
    # Hint: a group with an easy start must not make its episodes look good. A group that ties gets all zeros.
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from upright.app.course.homework.cases import floats, kinds_of_values
from upright.app.course.homework.results import result_of

ABOUT = "GRPO's group advantage"
ORDER = 95
RUN = {"task": "cartpole", "algorithm": "grpo", "steps": 100_000}
MISTAKES = {
    "all at once": "You standardise all the episodes together. Compare each only with its own group.",
    "columns": "You standardise each column. A group is a row.",
    "no mean": "You never subtract the group's mean, so every episode with a positive return is pushed up.",
    "no deviation": "You never divide by the group's deviation.",
    "variance": "You divide by the variance. Use its square root, the standard deviation.",
    "sample": "Your deviation divides by one less than the size of the group. Divide by the size itself.",
    "sign": "You subtract each return from the mean, which favours the worse episodes.",
}


def answer(returns, mistakes=()):
    axis = 1
    if "columns" in mistakes:
        axis = 0
    if "all at once" in mistakes:
        axis = None
    centred = returns if "no mean" in mistakes else returns - returns.mean(axis, keepdims=True)
    deviation = returns.std(axis, keepdims=True)
    if "sample" in mistakes:
        deviation = deviation * np.sqrt(returns.shape[1] / (returns.shape[1] - 1))
    if "variance" in mistakes:
        deviation = deviation**2
    found = centred if "no deviation" in mistakes else centred / (deviation + 1e-8)
    return -found if "sign" in mistakes else found


def cases(rng):
    yield (floats([2, 6], [10, 30]),)
    yield (floats([1, 2, 6], [9, 5, 4]),)
    yield (floats([500, 500, 500], [10, 20, 60]),)
    yield (floats([0, 0, 0, 8]),)
    for shape in ((1, 2), (2, 5), (4, 4), (5, 3), (3, 16)):
        for returns in kinds_of_values(rng, *shape):
            yield (returns,)


def agent(function):
    from upright.agents.algorithms.grpo import Grpo

    class Agent(Grpo):
        """GRPO, with the student's advantages."""

        def group_advantages(self, returns):
            return result_of(function, returns.shape, returns)

    return Agent

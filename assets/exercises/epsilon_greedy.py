"""An agent that only does what looks best never finds out that something else is better.

With chance epsilon take any action, all equally likely. Otherwise take one with the highest value.

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "epsilon-greedy"


def choose(q_values, epsilon, rng):
    """Give the number of the action to take, counting from 0.

    q_values: a 1-D NumPy array, with a value for each action
    epsilon: the chance of exploring, from 0 to 1
    rng: a NumPy generator, with rng.random() and rng.integers(n)
    """
    # Hint: the random action may happen to be the best one.
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from upright.app.course.homework.cases import floats, kinds_of_values
from upright.app.course.homework.common_mistakes import FLOOR
from upright.app.course.homework.comparing import draws_for, share_margin
from upright.app.course.homework.results import action_of

ABOUT = "Choosing an action, mostly the best"
ORDER = 20
GIVES = "draws"
RUN = {"task": "cliff", "algorithm": "q-learning", "preset": "textbook"}
MISTAKES = FLOOR | {
    "inverted": "You explore with chance 1 − epsilon, which is the wrong way round.",
    "never": "You never explore.",
    "others": "You explore only the other actions. A random action may be the best one too.",
    "short": "You never try the last action at random: the upper end of rng.integers is already left out.",
    "previous": "You compare each value with the one before it. Compare it with the best so far.",
    "lowest": "You take the action with the lowest value.",
}


def answer(q_values, epsilon, mistakes=()):
    """The chance of each action, if the first of the best actions is the greedy one."""
    count = len(q_values)
    best = int(q_values.argmin() if "lowest" in mistakes else q_values.argmax())
    if "floor" in mistakes and q_values.max() <= 0:
        best = 0
    if "previous" in mistakes:
        best = max([0, *(np.flatnonzero(np.diff(q_values) > 0) + 1)])
    if "inverted" in mistakes:
        epsilon = 1 - epsilon
    if "never" in mistakes:
        epsilon = 0
    explored = np.ones(count)
    if "others" in mistakes:
        explored[best] = 0
    elif "short" in mistakes:
        explored[-1] = 0
    chances = epsilon * explored / explored.sum()
    chances[best] += 1 - epsilon
    return np.asarray(chances)


def cases(rng):
    """One that explores takes thousands of calls, so most have an epsilon of 0."""
    yield floats(1, 3, 2), 0.3
    yield floats(5, 1, 2), 0.0
    yield floats(-3, -1), 0.0
    yield floats(0.12, 0.14, 0.13), 0.0
    yield floats(-1, 2, 2), 0.0
    yield floats(4, 1, 3, 2), 1.0
    yield floats(2, 2, 0, 2, -1), 0.5
    yield floats(0, 0, 0, 0), 0.4
    yield floats(-2, -1), 0.9
    for count in (2, 3, 4, 6, 18):
        for q_values in kinds_of_values(rng, count):
            yield q_values, 0.0
    for count, epsilon in ((4, 0.05), (6, 0.11), (9, 0.65)):
        yield rng.normal(0, 1, count).round(3), epsilon


def accepts(got, wanted, case):
    """Equally good actions may split the greedy choices in any way, but each must get its part of the exploring."""
    draws = draws_for(answer(**case))
    for value in np.unique(case["q_values"]):
        equals = case["q_values"] == value
        total = wanted[equals].sum()
        least = wanted[equals].min()
        if abs(got[equals].sum() - total) > share_margin(total, draws):
            return False
        if got[equals].min() < least - share_margin(least, draws):
            return False
    return True


def agent(function):
    from upright.agents.algorithms.q_learning import QLearning

    class Agent(QLearning):
        """Q-learning, with the student's choice of action."""

        def choose(self, obs, q):
            return np.array([action_of(function(row.astype(float), self.epsilon, self.rng), len(row)) for row in q])

    return Agent

"""MPPI tries many plans in a model, and takes their mean as its new plan. A plan with a higher return counts for more.

    weights[i] = exp(returns[i] / temperature), divided by the sum of all of those
    new plan   = weights[0] * plans[0] + weights[1] * plans[1] + ...

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "mppi"


def update(plans, returns, temperature):
    """Give the new plan: a list or a 1-D array, with one action for each step of the horizon.

    plans: a 2-D NumPy array, in which plans[i, t] is what candidate i does at step t
    returns: a 1-D array with each candidate's return, which may be in the thousands, and may be negative
    temperature: a number above 0
    """
    # Hint: np.exp(1000) overflows. What can you take from every return without changing the weights?
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from itertools import product

from upright.app.course.homework.cases import floats, one_of
from upright.app.course.homework.results import result_of

ABOUT = "MPPI's update of a plan"
ORDER = 100
RUN = {"task": "pendulum", "algorithm": "mpc", "method": "mppi", "hold": 2, "samples": 32, "episodes": 5}
MISTAKES = {
    "costs": "You give the most weight to the lowest return. The paper has costs, but these are returns.",
    "no temperature": "You never use the temperature.",
    "times": "You multiply by the temperature, where you should divide.",
    "not normalised": "Your weights do not add up to 1. Divide them by their sum.",
    "averaged": "You divide by the number of plans, but the weights add up to 1 already.",
    "best": "You return only the best plan, which is random shooting.",
    "equal": "You weigh every plan equally.",
}


def answer(plans, returns, temperature, mistakes=()):
    gains = -returns if "costs" in mistakes else returns
    if "no temperature" in mistakes:
        temperature = 1.0
    if "times" in mistakes:
        temperature = 1 / temperature
    weights = np.exp((gains - gains.max()) / temperature)
    if "best" in mistakes:
        weights = np.eye(len(gains))[gains.argmax()]
    if "equal" in mistakes:
        weights = np.ones(len(gains))
    if "not normalised" not in mistakes:
        weights = weights / weights.sum()
    return weights @ plans / (len(plans) if "averaged" in mistakes else 1)


def cases(rng):
    yield floats([1, 0], [0, 1]), floats(0, 1), 0.5
    yield floats([1, -1, 0], [0, 1, 1]), floats(3, 3), 2.0
    yield floats([0.5, -0.5]), floats(-7), 0.1
    for count, level, temperature in product((2, 3, 5, 16), (0, 30, -40), (0.05, 0.3, 1.0, 4.0)):
        plans = rng.uniform(-1, 1, (count, rng.integers(1, 7))).round(2)
        yield plans, (level + rng.normal(0, one_of(rng, 0.5, 1, 3) * temperature, count)).round(3), temperature
    for level in (2000, -2000):  # exp overflows, or gives only zeros
        yield floats([1, 0], [0, 1], [-1, -1]), level + floats(0, 1, -1), 0.5
    yield floats([1, 0], [0, 1], [-1, -1]), floats(-3000, 1, 0), 0.5  # taking off the mean or the least is not enough


def agent(function):
    from upright.agents.algorithms.mpc import Mpc

    class Agent(Mpc):
        """MPPI, with the student's update."""

        @classmethod
        def mppi_weights(cls, returns, temperature):
            """The update is linear in the plans, so it turns the rows of an identity matrix into the weights."""
            plans = np.eye(returns.shape[1])
            return np.array([result_of(function, row.shape, plans, row, temperature) for row in returns])

    return Agent

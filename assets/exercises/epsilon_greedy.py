"""An agent that only does what looks best never finds out that something else is better.

With chance epsilon take any action, all equally likely. Otherwise take one with the highest value.

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np  # noqa: F401

EXERCISE = "epsilon-greedy"


def choose(q_values, epsilon, rng):
    """Give the number of the action to take, counting from 0.

    q_values: a 1-D NumPy array, with a value for each action
    epsilon: the chance of exploring, from 0 to 1
    rng: a NumPy generator, with rng.random() and rng.integers(n)
    """
    # Hint: the random action may happen to be the best one.
    raise NotImplementedError

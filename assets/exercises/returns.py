"""The return is what an agent is after: all the reward that follows a step, with later rewards counting for less.

    G[t] = rewards[t] + gamma * rewards[t + 1] + gamma ** 2 * rewards[t + 2] + ...

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np  # noqa: F401

EXERCISE = "returns"


def returns(rewards, gamma):
    """Give G for every step of one episode, the first step's first, as a list or an array.

    rewards: a 1-D NumPy array, in which rewards[t] was paid for the action at step t
    gamma: the discount, from 0 to 1
    """
    # Hint: each return is one reward plus gamma times the next return.
    raise NotImplementedError

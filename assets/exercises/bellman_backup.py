"""Value iteration gives each state the worth of its best action, over and over, until nothing changes.

    V(s) = max over actions of the sum over outcomes of  chance * (reward + gamma * V(next state))

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np  # noqa: F401

EXERCISE = "bellman-backup"


def backup(values, outcomes, gamma):
    """Give one state's new value, as a number.

    values: a 1-D NumPy array, with every state's present value
    outcomes: for each action, a list of (chance, next_state, reward, terminated)
    gamma: the discount
    """
    # Hint: nothing follows an outcome that has terminated, whatever its next state's value.
    raise NotImplementedError

"""SARSA learns the worth of what it really does next, exploration included.

    Q(S, A) <- Q(S, A) + alpha * (R + gamma * Q(S', A') - Q(S, A))

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np  # noqa: F401

EXERCISE = "sarsa"


def update(q, state, action, reward, next_state, next_action, terminated, alpha, gamma):
    """Change q in place. Nothing need be returned.

    q: a 2-D NumPy array, with a row for each state and a column for each action
    state, action, reward, next_state: what happened in one step
    next_action: the action chosen in the next state
    terminated: whether that step ended the episode
    alpha, gamma: the learning rate and the discount
    """
    # Hint: there is no max in it.
    raise NotImplementedError

"""Q-learning moves the value of what it just did part of the way towards a better guess.

    Q(S, A) <- Q(S, A) + alpha * (R + gamma * max Q(S', .) - Q(S, A))

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np  # noqa: F401

EXERCISE = "q-learning"


def update(q, state, action, reward, next_state, terminated, alpha, gamma):
    """Change q in place. Nothing need be returned.

    q: a 2-D NumPy array, with a row for each state and a column for each action
    state, action, reward, next_state: what happened in one step
    terminated: whether that step ended the episode
    alpha, gamma: the learning rate and the discount
    """
    # Hint: what is the next state worth if the episode has just ended?
    raise NotImplementedError

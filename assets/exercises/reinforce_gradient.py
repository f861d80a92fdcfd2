"""REINFORCE makes each action more likely in proportion to the return that followed it. It climbs

    J = sum over t of  returns[t] * log pi(actions[t]),    where pi = softmax(logits[t])

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np  # noqa: F401

EXERCISE = "reinforce-gradient"


def gradient(logits, actions, returns):
    """Give the gradient of J with respect to the logits, in an array of the same shape as theirs.

    logits: the policy's outputs, with a row for each step and a column for each action
    actions: the action taken at each step
    returns: the return that followed each step
    """
    # Hint: log softmax(z)[a] = z[a] - log(sum(exp(z))). Differentiate that by each z[k].
    raise NotImplementedError

"""Q-learning moves the value of what it just did part of the way towards a better guess.

    Q(S, A) <- Q(S, A) + alpha * (R + gamma * max Q(S', .) - Q(S, A))

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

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


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402, F401

from upright.app.course.homework.cases import sarsa_steps
from upright.app.course.homework.common_mistakes import ARGMAX, ENDINGS, FLOOR, MEAN, TABLE, best_value, td_update
from upright.app.course.homework.comparing import tables_agree

ABOUT = "One update of a Q-table"
ORDER = 40
GIVES = "first argument"
RUN = {"task": "cliff", "algorithm": "q-learning", "preset": "textbook"}
MISTAKES = (
    ENDINGS
    | TABLE
    | ARGMAX
    | MEAN
    | FLOOR
    | {
        "same state": "You take the best value of this state, where the next state's belongs.",
        "whole table": "You take the largest value of the whole table, where that of the next state's row belongs.",
    }
)


def answer(q, state, action, reward, next_state, terminated, alpha, gamma, mistakes=()):
    row = q[state if "same state" in mistakes else next_state]
    if "whole table" in mistakes:
        row = q.ravel()
    next_value = row[action] if "same action" in mistakes else best_value(row, mistakes)
    td_update(
        q,
        state,
        action,
        reward=reward,
        next_value=next_value,
        terminated=terminated,
        alpha=alpha,
        gamma=gamma,
        mistakes=mistakes,
    )


def cases(rng):
    """SARSA's without the next action."""
    for *step, _, terminated, alpha, gamma in sarsa_steps(rng):
        yield *step, terminated, alpha, gamma


def accepts(got, wanted, case):
    return tables_agree(got, wanted, before=case["q"], next_state=case["next_state"], terminated=case["terminated"])


def agent(function):
    from upright.agents.algorithms.q_learning import QLearning

    class Agent(QLearning):
        """Q-learning, with the student's update."""

        def td_update(self, step):
            seen = int(step.obs[0]), step.action, step.reward, int(step.next_obs[0])
            function(self.q.table, *seen, step.terminated, self.rate, self.settings.gamma)

    return Agent

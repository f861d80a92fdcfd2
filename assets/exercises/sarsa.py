"""SARSA learns the worth of what it really does next, exploration included.

    Q(S, A) <- Q(S, A) + alpha * (R + gamma * Q(S', A') - Q(S, A))

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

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


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402, F401

from upright.app.course.homework.cases import sarsa_steps
from upright.app.course.homework.common_mistakes import ENDINGS, TABLE, td_update
from upright.app.course.homework.comparing import tables_agree

ABOUT = "One update by the action that comes next"
ORDER = 50
GIVES = "first argument"
RUN = {"task": "cliff", "algorithm": "sarsa", "preset": "textbook", "learning_rate": 0.2, "episodes": 1000}
MISTAKES = ENDINGS | TABLE | {"max": "You take the best next action, which is Q-learning. SARSA uses next_action."}


def answer(q, state, action, reward, next_state, next_action, terminated, alpha, gamma, mistakes=()):
    if "same action" in mistakes:
        next_action = action
    next_value = q[next_state].max() if "max" in mistakes else q[next_state, next_action]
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
    return sarsa_steps(rng)


def accepts(got, wanted, case):
    return tables_agree(got, wanted, before=case["q"], next_state=case["next_state"], terminated=case["terminated"])


def agent(function):
    from upright.agents.algorithms.sarsa import Sarsa

    class Agent(Sarsa):
        """SARSA, with the student's update."""

        def td_update(self, step, next_action):
            seen = int(step.obs[0]), step.action, step.reward, int(step.next_obs[0]), next_action
            function(self.q.table, *seen, step.terminated, self.rate, self.settings.gamma)

    return Agent

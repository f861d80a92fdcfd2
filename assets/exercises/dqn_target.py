"""DQN pulls each replayed Q(S, A) towards a target, which its target network helps to make.

    target = R + gamma * max Q(S', .)

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "dqn-target"


def targets(rewards, next_q, terminated, truncated, gamma):
    """Give a target for each of n steps, as a list or a 1-D array.

    rewards: n numbers
    next_q: an array of n rows, with the target network's value of each action in the next state
    terminated: n booleans, true where the task ended the episode
    truncated: n booleans, true where the time limit was reached. A step may be both
    gamma: the discount
    """
    # Hint: only one of the two kinds of ending means that nothing would have followed.
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from itertools import product

from upright.app.course.homework.cases import (
    BATCH_SIZES,
    GAMMAS,
    flags,
    floats,
    one_of,
    random_endings,
    random_rewards,
    random_values,
)
from upright.app.course.homework.common_mistakes import (
    ARGMAX,
    ENDINGS,
    LIMIT,
    MEAN,
    best_value,
    discounted_future,
    has_no_future,
)
from upright.app.course.homework.results import result_of

ABOUT = "What DQN pulls its Q-values towards"
ORDER = 60
RUN = {"task": "cartpole", "algorithm": "dqn", "steps": 60_000, "train_every": 4, "lookahead": 1}
MISTAKES = (
    ENDINGS
    | LIMIT
    | ARGMAX
    | MEAN
    | {
        "whole batch": "You take the largest value of the whole batch. Each row has its own: use axis=1.",
        "last reward": "You drop the reward of the step that ends an episode. Only its future is worth 0.",
    }
)


def answer(rewards, next_q, terminated, truncated, gamma, mistakes=()):
    next_values = best_value(next_q.ravel() if "whole batch" in mistakes else next_q, mistakes)
    ended = has_no_future(terminated, truncated, mistakes)
    if "last reward" in mistakes:
        rewards = np.where(ended, 0, rewards)
    return np.asarray(rewards + discounted_future(next_values, ended, gamma, mistakes))


def cases(rng):
    next_q = floats([2, 8, 4], [-4, -2, -8])
    yield floats(1, 2), next_q, flags(0, 0), flags(0, 0), 0.5
    yield floats(1, 2), next_q, flags(1, 0), flags(0, 0), 0.5
    yield floats(0, -1), next_q, flags(0, 0), flags(0, 1), 0.5
    yield floats(1, 2), next_q, flags(1, 1), flags(1, 0), 0.9
    for count, actions in product(BATCH_SIZES, (2, 4, 6)):
        yield (
            random_rewards(rng, count),
            random_values(rng, count, actions),
            *random_endings(rng, count),
            one_of(rng, *GAMMAS),
        )


def agent(function):
    from upright.agents.algorithms.dqn import Dqn
    from upright.agents.algorithms.memory import flat

    class Agent(Dqn):
        """DQN, with the student's targets. They are one-step targets, so its `lookahead` has to be 1."""

        def td_targets(self, batch, next_q, selection_values):
            terminated = flat(self.memory.terminated)[batch.rows]
            truncated = flat(self.memory.ended)[batch.rows] & ~terminated
            rewards = batch.returns
            return result_of(function, rewards.shape, rewards, next_q, terminated, truncated, self.settings.gamma)

    return Agent

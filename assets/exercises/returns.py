"""The return is what an agent is after: all the reward that follows a step, with later rewards counting for less.

    G[t] = rewards[t] + gamma * rewards[t + 1] + gamma ** 2 * rewards[t + 2] + ...

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "returns"


def returns(rewards, gamma):
    """Give G for every step of one episode, the first step's first, as a list or an array.

    rewards: a 1-D NumPy array, in which rewards[t] was paid for the action at step t
    gamma: the discount, from 0 to 1
    """
    # Hint: each return is one reward plus gamma times the next return.
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from upright.app.course.homework.cases import GAMMAS, floats, kinds_of_rewards, one_of
from upright.app.course.homework.common_mistakes import STANDARDISED, perhaps_standardised
from upright.app.course.homework.results import result_of

ABOUT = "The discounted return from each step of an episode"
ORDER = 10
RUN = {"task": "rover", "algorithm": "monte-carlo", "steps": 40_000}
MISTAKES = STANDARDISED | {
    "undiscounted": "You never use gamma.",
    "reversed": "Your returns are right, but backwards: the first step's should come first.",
    "forwards": "You add up the rewards before each step. A return is what comes after it.",
    "from the start": "You discount from the episode's start. Each step's return starts again from gamma ** 0.",
    "first": "You discount a step's own reward, which should count in full.",
    "skips": "You leave out a step's own reward.",
    "one for all": "You give every step the whole episode's return, but earlier rewards are not its doing.",
}


def answer(rewards, gamma, mistakes=()):
    if "undiscounted" in mistakes:
        gamma = 1.0
    t = np.arange(len(rewards))
    ahead = t - t[:, None]  # how far each reward lies ahead of each step
    nearest = 1 if "skips" in mistakes else 0
    weights = np.where(ahead >= nearest, gamma ** np.abs(ahead), 0.0)
    if "forwards" in mistakes:
        weights = weights.T
    if "from the start" in mistakes:
        weights = np.where(ahead >= 0, gamma**t, 0.0)
    found = weights @ rewards
    if "first" in mistakes:
        found = gamma * found
    if "one for all" in mistakes:
        found = np.full(len(t), found[0])
    if "reversed" in mistakes:
        found = found[::-1]
    return perhaps_standardised(found, mistakes)


def cases(rng):
    yield floats(1, 2), 0.5
    yield floats(4, -2, 8), 0.5
    yield floats(0, 0, 1), 0.9
    yield floats(2, 0, 4, 0), 0.5
    yield floats(5), 0.9
    yield floats(0, 0), 0.9
    yield floats(1, 1, 1), 1.0
    yield floats(3, 1, 2), 0.0
    yield floats(1, -2, 4, -8), 0.5  # a return of 0 on the way
    for count in (2, 3, 5, 8, 21):
        for rewards in kinds_of_rewards(rng, count):
            yield rewards, one_of(rng, *GAMMAS)
    for rewards, gamma in zip(kinds_of_rewards(rng, 250), (0.9, 0.95, 1.0, 0.99), strict=True):
        yield rewards, gamma


def agent(function):
    from upright.agents.algorithms.monte_carlo import MonteCarlo

    class Agent(MonteCarlo):
        """Monte Carlo control, with the student's returns."""

        def episode_returns(self, rewards, bootstrap_value):
            gamma = self.settings.gamma
            rewards = rewards.astype(float)
            rewards[-1] += gamma * bootstrap_value
            return result_of(function, rewards.shape, rewards, gamma)

    return Agent

"""An advantage says how much better an action was than usual. GAE sums the surprises that followed it.

    delta[t] = rewards[t] + gamma * next_values[t] - values[t]
    A[t] = delta[t] + gamma * lam * A[t + 1]

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "gae"


def advantages(rewards, values, next_values, terminated, truncated, gamma, lam):
    """Give A for each of n steps, as a list or a 1-D array. The steps are in order, and may span several episodes.

    rewards, values: n numbers each
    next_values: the value of the state that each step led to, even where that was its episode's last
    terminated: n booleans, true where the task ended the episode
    truncated: n booleans, true where the time limit was reached. A step may be both
    gamma, lam: the discount, and GAE's lambda. After the last step, A is 0
    """
    # Hint: both kinds of ending stop the sum, but only one makes the next value 0.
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
    ENDINGS,
    LIMIT,
    STANDARDISED,
    discounted_future,
    has_no_future,
    perhaps_standardised,
)
from upright.app.course.homework.results import result_of

ABOUT = "Generalised advantage estimation"
ORDER = 80
RUN = {"task": "cartpole", "algorithm": "ppo", "steps": 40_000}
MISTAKES = (
    ENDINGS
    | LIMIT
    | STANDARDISED
    | {
        "next row": "You use the next row's value across a time limit, where that row is another episode's. "
        "Use next_values.",
        "last step": "You give the last step no future, though its episode may go on. Use next_values.",
        "pair": "You give the returns beside the advantages. Give the advantages alone.",
        "leaks": "You carry the sum across the end of an episode, into the one before.",
        "leaks at limit": "You carry the sum across a time limit, though the next step is another episode's.",
        "only lambda": "You discount the sum by lam alone. Use gamma × lam.",
        "only gamma": "You discount the sum by gamma alone. Use gamma × lam.",
        "one step": "You give the TD errors themselves, without the later ones.",
        "forwards": "You sum forwards in time. An advantage is made of the errors that come after it.",
        "no value": "You never subtract the state's own value.",
        "returns": "You add the values back, which gives returns and not advantages.",
    }
)


def answer(rewards, values, next_values, terminated, truncated, gamma, lam, mistakes=()):
    if "next row" in mistakes:
        next_values = np.append(values[1:], next_values[-1])
    if "last step" in mistakes:
        next_values = np.append(next_values[:-1], 0)
    errors = rewards + discounted_future(next_values, has_no_future(terminated, truncated, mistakes), gamma, mistakes)
    if "no value" not in mistakes:
        errors = errors - values

    decay = gamma * lam
    if "only lambda" in mistakes:
        decay = lam
    if "only gamma" in mistakes:
        decay = gamma
    if "one step" in mistakes:
        decay = 0
    stops = terminated if "leaks at limit" in mistakes else terminated | truncated
    if "leaks" in mistakes:
        stops = np.zeros_like(stops)

    found = np.zeros(len(rewards))
    running = 0.0
    steps = range(len(rewards))
    for t in steps if "forwards" in mistakes else reversed(steps):
        running = errors[t] if stops[t] else errors[t] + decay * running
        found[t] = running
    found = perhaps_standardised(found, mistakes)
    if "pair" in mistakes:
        return np.stack([found, found + values])
    return np.asarray(found + values if "returns" in mistakes else found)


def _rollout(rewards, values, final_values, terminated, truncated):
    """One case of `gae`. `final_values` are the next values of steps that end an episode or the rollout."""
    next_values = final_values.copy()
    goes_on = ~(terminated | truncated)[:-1]
    next_values[:-1][goes_on] = values[1:][goes_on]
    return rewards, values, next_values, terminated, truncated


def cases(rng):
    steps = floats(1, 2), floats(4, 2), floats(8, 6)
    for terminated, truncated in product((flags(0, 0), flags(1, 0), flags(0, 1)), (flags(0, 0), flags(1, 0))):
        yield *_rollout(*steps, terminated, truncated), 0.5, 0.8
    for count, lam in product(BATCH_SIZES, (0.95, 0.6, 1.0, 0.0)):
        values, final_values = random_values(rng, 2, count)
        gamma = one_of(rng, 0.99, *GAMMAS[: 2 if count > 16 else None])
        yield *_rollout(random_rewards(rng, count), values, final_values, *random_endings(rng, count)), gamma, lam


def agent(function):
    from upright.agents.algorithms.memory import flat
    from upright.agents.algorithms.ppo import Ppo

    class Agent(Ppo):
        """PPO, with the student's advantages."""

        def estimate_advantages(self, values):
            s = self.settings
            seen = self.rollout
            shape = seen.rewards.shape
            next_values = self.critic(flat(seen.next_obs)).reshape(shape)
            columns = seen.rewards, values.reshape(shape), next_values, seen.terminated, seen.ended & ~seen.terminated
            worlds = zip(*(column.T for column in columns), strict=True)
            found = [result_of(function, shape[:1], *world, s.gamma, s.gae_lambda) for world in worlds]
            return np.stack(found, 1).ravel()

    return Agent

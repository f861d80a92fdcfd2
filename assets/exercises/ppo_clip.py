"""PPO learns from the same experience many times, but stops being paid for moving an action's chance too far.

    objective = min(ratio * A, clipped ratio * A),    where the ratio is clipped to 1 - clip ... 1 + clip

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "ppo-clip"


def objective(ratios, advantages, clip):
    """Give the objective of each of n samples, as a list or a 1-D array. It is climbed, so do not negate or average it.

    ratios: n numbers, each an action's chance now over its chance when it was taken
    advantages: n numbers
    clip: such as 0.2
    """
    # Hint: try a negative advantage on paper.
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from itertools import product

from upright.app.course.homework.cases import BATCH_SIZES, floats, one_of
from upright.app.course.homework.results import result_of

ABOUT = "PPO's clipped objective"
ORDER = 90
RUN = {"task": "cartpole", "algorithm": "ppo", "steps": 40_000}
MISTAKES = {
    "no min": "You always clip. A move that made things worse has to count in full, so take the smaller term.",
    "larger": "You take the larger term, where the smaller belongs.",
    "min first": "You take the smaller ratio and then multiply, which is wrong for a negative advantage.",
    "round zero": "You clip the ratio to ±clip, where 1 ± clip belongs.",
    "no clip": "You never clip.",
    "descends": "Your sign is flipped: that is a loss, and this objective is climbed.",
}


def answer(ratios, advantages, clip, mistakes=()):
    centre = 0 if "round zero" in mistakes else 1
    clipped_ratios = ratios.clip(centre - clip, centre + clip)
    plain = ratios * advantages
    clipped = clipped_ratios * advantages
    found = np.minimum(plain, clipped)
    if "min first" in mistakes:
        found = np.minimum(ratios, clipped_ratios) * advantages
    if "no min" in mistakes:
        found = clipped
    if "larger" in mistakes:
        found = np.maximum(plain, clipped)
    if "no clip" in mistakes:
        found = plain
    return np.asarray(-found if "descends" in mistakes else found)


def cases(rng):
    yield floats(1.5, 0.5), floats(2, 2), 0.2
    yield floats(1.5, 0.5), floats(-2, -2), 0.2
    yield floats(1, 1.1, 0.9), floats(4, -1, 0), 0.2
    yield floats(1.25, 0.75), floats(1, -1), 0.25
    for count, clip in product(BATCH_SIZES, (0.1, 0.2, 0.35)):
        found = np.exp(rng.normal(0, one_of(rng, 0.15, 0.4, 1.2), count)).round(3)
        yield found, rng.normal(0, one_of(rng, 1, 1, 20), count).round(3), clip


def agent(function):
    from upright.agents.algorithms.ppo import Ppo

    class Agent(Ppo):
        """PPO, with the student's clipped objective."""

        def sample_weights(self, ratios, advantages):
            """The derivative of the student's objective in log π, by central differences."""
            step = 1e-3
            above, below = (
                result_of(function, ratios.shape, ratios.astype(float) * factor, advantages.astype(float), self.clip)
                for factor in (1 + step, 1 - step)
            )
            return (above - below) / np.float32(2 * step)

    return Agent

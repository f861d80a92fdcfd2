"""Parts from which an exercise can make its cases: rewards, values and endings with the scales of real tasks."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

Case = tuple[Any, ...]
Rng = np.random.Generator
GAMMAS = (0.9, 0.99, 0.5, 1.0, 0.95, 0.37, 0.0)
BATCH_SIZES = (1, 2, 3, 3, 4, 4, 5, 6, 8, 16, 32, 64, 128)


def floats(*values: Any) -> Array:
    return np.array(values, float)


def flags(*values: int) -> Array:
    return np.array(values, bool)


def one_of(rng: Rng, *choices: float) -> float:
    return float(rng.choice(choices))


def kinds_of_rewards(rng: Rng, count: int) -> list[Array]:
    """Rewards as several kinds of task give them."""
    return [
        rng.normal(0, 3, count).round(3),  # shaped
        rng.choice([0.0, 0.0, 0.0, 1.0, -1.0], count),  # sparse
        rng.choice([-1.0, -1.0, -1.0, -100.0], count),  # a cost for each step, and a cliff
        rng.choice([1.0, 1.0, 1.0, 100.0], count),  # a reward for surviving, and a bonus
    ]


def random_rewards(rng: Rng, count: int) -> Array:
    kinds = kinds_of_rewards(rng, count)
    return kinds[rng.integers(len(kinds))]


def kinds_of_values(rng: Rng, *shape: int) -> list[Array]:
    """Values as they are on several kinds of task."""
    return [
        rng.normal(0, 5, shape).round(3),
        rng.uniform(0, 1, shape).round(4),  # chances of reaching a goal
        rng.uniform(-0.05, 0.05, shape).round(4),  # a new network's outputs
        rng.uniform(-120, -15, shape).round(2),
        rng.uniform(-2500, -2000, shape).round(1),
        rng.uniform(120, 300, shape).round(2),
        rng.choice([0.0, 0.0, -1.0, 1.0], shape),  # a table that has hardly been updated, with many ties
    ]


def random_values(rng: Rng, *shape: int) -> Array:
    kinds = kinds_of_values(rng, *shape)
    return kinds[rng.integers(len(kinds))]


def random_endings(rng: Rng, count: int) -> tuple[Array, Array]:
    """Which steps terminated, and which were truncated. Some did both."""
    chance = 0.25 if count <= 16 else 0.03
    return rng.random(count) < chance, rng.random(count) < chance


def sarsa_steps(rng: Rng) -> Iterator[Case]:
    """Tables, each with a step, the next action, alpha and gamma. A terminal state is never left."""
    yield floats([1, 2], [4, 8]), 0, 0, 2.0, 1, 1, False, 0.5, 0.5
    yield floats([1, 2], [4, 8]), 0, 1, 5.0, 1, 0, True, 0.25, 0.5
    yield floats([-8, -4], [2, 5]), 1, 1, -1.0, 0, 0, False, 0.5, 0.5
    yield floats([8, 4], [2, 1]), 0, 1, 0.0, 1, 1, False, 0.1, 0.9
    yield floats([2, 4], [8, 1]), 0, 1, -1.0, 0, 1, False, 0.5, 0.5  # it walked into a wall
    yield floats([0, 0], [0, 0]), 1, 0, -1.0, 0, 1, False, 1.0, 1.0
    yield floats([2, 4], [1, 8]), 1, 0, 0.0, 0, 1, True, 0.5, 0.9
    for (states, actions), terminated in product(((3, 2), (3, 4), (5, 3), (8, 6)), (False, False, True)):
        for q in kinds_of_values(rng, states, actions):
            state, next_state = rng.choice(states, 2, replace=not terminated).tolist()
            action, next_action = rng.integers(actions, size=2).tolist()
            reward = random_rewards(rng, 1).item()
            alpha = one_of(rng, 0.05, 0.1, 0.25, 0.5, 1.0)
            yield q, state, action, reward, next_state, next_action, terminated, alpha, one_of(rng, *GAMMAS)

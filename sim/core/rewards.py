"""A reward in named parts: the task's true one, and the one that a user designs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .arrays import Array
from .settings import setting


class Transitions(NamedTuple):
    """A batch of transitions, one to a row, in the task's own units."""

    obs: Array
    actions: Array
    rewards: Array
    next_obs: Array
    terminated: Array


# Given the task's settings, each part of each step's reward. The parts add up to the whole.
RewardParts = Callable[[Any, Transitions], dict[str, Array]]
# Given the task's settings, and a batch of observations, actions and next observations: the true rewards, and whether
# each step terminated. It holds nothing of how the task moves.
RewardFunction = Callable[[Any, Array, Array, Array], tuple[Array, Array]]


def whole_reward(params: Any, steps: Transitions) -> dict[str, Array]:
    """The reward as a single part, for a task that does not divide it."""
    return {"reward": steps.rewards}


def weight(what: str) -> Any:
    """Declare the setting `weight_NAME`, which multiplies the part called NAME."""
    return setting(1.0, f"Higher makes the agent care more about {what}.", -10, 10, reward=True)


def weighted(params: Any, parts: dict[str, Array]) -> dict[str, Array]:
    """Each part times its weight in the task's settings."""
    return {name: getattr(params, f"weight_{name}") * part for name, part in parts.items()}

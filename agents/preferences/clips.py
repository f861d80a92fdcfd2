"""Clips: short stretches of an agent's episodes, all of one length."""

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from upright.agents.policies.exploring import exploring_actions
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task
from upright.sim.core.worlds import Worlds

MOST_CLIP_STEPS = 1000
MOST_PLAYED_STEPS = 600  # of each episode that clips are cut from
EPISODES = 16
EPISODES_IF_SLOW = 4
LEAST_REAL_SHARE = 0.25  # of a clip that runs past its episode's end


class Origin(NamedTuple):
    """Where a clip was cut from, so that a stage can play it."""

    seed: int
    actions: list[Action]  # from the episode's start to the clip's end
    first_step: int


@dataclass(frozen=True, eq=False)
class Clip:
    """A stretch of an episode, in the task's own units. It holds no reward.

    `observations[t]` is what followed `actions[t]`. If the episode ends after `steps` of them, the rest of the clip
    holds its last observation, with the idle action.
    """

    observations: Array
    actions: Array
    steps: int
    origin: Origin | None = None  # a clip that was read from a file has none

    @property
    def ended(self) -> Array:
        """For each row, whether the episode was already over."""
        return np.arange(len(self.observations)) >= self.steps


class Pair(NamedTuple):
    """Two clips to choose between."""

    left: Clip
    right: Clip


def clip_length(task: Task, seconds: float) -> int:
    """The steps in a clip."""
    return max(1, min(round(seconds / task.step_seconds), task.max_steps, MOST_CLIP_STEPS))


class _Played(NamedTuple):
    """One episode, or its beginning."""

    seed: int
    observations: Array
    actions: Array
    terminated: bool


def _play(policy: Policy, task: Task, most_steps: int, rng: np.random.Generator) -> list[_Played]:
    """Some episodes in which the policy explores as it does in training."""
    count = EPISODES if task.batched else EPISODES_IF_SLOW
    scaling = policy.shift, policy.scale, 1.0
    worlds = Worlds(task, count, int(rng.integers(2**62, 2**63)), *scaling, in_rounds=True, layout=policy.layout)
    observations = np.zeros((most_steps, count, task.observation_space.size), np.float32)
    actions = task.action_space.zeros(most_steps, count)
    terminated = np.zeros(count, np.bool_)
    with contextlib.closing(worlds):
        for t in range(most_steps):
            chosen = exploring_actions(policy.on_inputs, worlds.arrays.inputs, rng)
            terminated |= worlds.step(chosen).terminated
            observations[t] = worlds.exact_obs
            actions[t] = worlds.arrays.raw_actions if task.action_space.continuous else chosen
            if worlds.round_over:
                break
        ends = zip(worlds.seeds, worlds.lengths.tolist(), terminated.tolist(), strict=True)
        return [_Played(seed, observations[:n, i], actions[:n, i], ended) for i, (seed, n, ended) in enumerate(ends)]


def _cut(episode: _Played, task: Task, length: int, rng: np.random.Generator) -> Clip:
    """A clip from a random place. It may run past an ending, since how an episode ends often matters most."""
    played = len(episode.actions)
    least = max(1, round(LEAST_REAL_SHARE * length)) if episode.terminated else length
    first = int(rng.integers(max(played - least, 0) + 1))
    steps = min(length, played - first)
    rows = np.minimum(np.arange(first, first + length), played - 1)
    space = task.action_space
    actions = episode.actions[rows]
    actions[steps:] = space.idle if space.continuous or space.idle < space.size else 0
    origin = Origin(episode.seed, space.listed(episode.actions[: first + steps]), first)
    return Clip(episode.observations[rows], actions, steps, origin)


def new_pairs(policy: Policy, task: Task, count: int, length: int, rng: np.random.Generator) -> list[Pair]:
    """Pairs of clips from new episodes of a policy. The two clips of a pair are from different episodes."""
    episodes = _play(policy, task, min(task.max_steps, max(MOST_PLAYED_STEPS, length)), rng)
    pairs = []
    for _ in range(count):
        left, right = rng.choice(len(episodes), 2, replace=False).tolist()
        pairs.append(Pair(_cut(episodes[left], task, length, rng), _cut(episodes[right], task, length, rng)))
    return pairs

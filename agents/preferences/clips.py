"""Clips: short stretches of an agent's episodes, all of one length."""

import contextlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from upright.agents.policies.exploring import exploring_actions
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Action, normalised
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


def _idle_action(task: Task) -> Any:
    """The action that does nothing. A cart has none, so there it is the first."""
    space = task.action_space
    return space.idle if space.continuous or space.holds(space.batch([space.idle])) else 0


def _play(policy: Policy, task: Task, most_steps: int, lets_go_at: int, rng: np.random.Generator) -> list[_Played]:
    """Some episodes in which the policy explores as it does in training. The first is idle from `lets_go_at` on."""
    count = EPISODES if task.batched else EPISODES_IF_SLOW
    scaling = policy.shift, policy.scale, 1.0
    worlds = Worlds(task, count, int(rng.integers(2**62, 2**63)), *scaling, in_rounds=True, layout=policy.layout)
    observations = np.zeros((most_steps, count, task.observation_space.size), np.float32)
    actions = task.action_space.zeros(most_steps, count)
    terminated = np.zeros(count, np.bool_)
    space = task.action_space
    idle = _idle_action(task) if space.bounds is None else normalised(space.batch([space.idle]), space.bounds)[0]
    with contextlib.closing(worlds):
        for t in range(most_steps):
            chosen = exploring_actions(policy.on_inputs, worlds.arrays.inputs, rng)
            if t >= lets_go_at:
                chosen[0] = idle
            terminated |= worlds.step(chosen).terminated
            observations[t] = worlds.exact_obs
            actions[t] = worlds.arrays.raw_actions if task.action_space.continuous else chosen
            if worlds.round_over:
                break
        ends = zip(worlds.seeds, worlds.lengths.tolist(), terminated.tolist(), strict=True)
        return [_Played(seed, observations[:n, i], actions[:n, i], ended) for i, (seed, n, ended) in enumerate(ends)]


def _last_start(episode: _Played, length: int) -> int:
    """The last step that a clip may begin at. It may run past an ending, since that often matters most."""
    least = max(1, round(LEAST_REAL_SHARE * length)) if episode.terminated else length
    return max(len(episode.actions) - least, 0)


def _cut(episode: _Played, task: Task, first: int, length: int) -> Clip:
    played = len(episode.actions)
    steps = min(length, played - first)
    rows = np.minimum(np.arange(first, first + length), played - 1)
    actions = episode.actions[rows]
    actions[steps:] = _idle_action(task)
    origin = Origin(episode.seed, task.action_space.listed(episode.actions[: first + steps]), first)
    return Clip(episode.observations[rows], actions, steps, origin)


def new_pairs(
    policy: Policy, task: Task, count: int, length: int, rng: np.random.Generator
) -> tuple[list[Pair], Pair | None]:
    """Pairs of clips from new episodes of a policy, and perhaps one more pair, in which a clip lets go of the controls.

    The two clips of a pair begin at the same step of different episodes. Otherwise a choice would often say only which
    was cut nearer to the start.

    An agent avoids whatever the reward wrongly fears, such as touching the ground, so its own clips would never put
    that right. Letting go shows the chooser what lies just off its path. That pair begins with the agent's own last
    action, or else the reward would credit the difference to how its clips begin.
    """
    most_steps = min(task.max_steps, max(MOST_PLAYED_STEPS, length))
    lets_go_at = int(rng.integers(most_steps - length + 1))
    letting_go, *episodes = _play(policy, task, most_steps, lets_go_at, rng)

    def pair_of(two: list[_Played], first: int) -> Pair:
        return Pair(*(_cut(two[side], task, first, length) for side in rng.permutation(2)))

    pairs = []
    for _ in range(count):
        two = [episodes[place] for place in rng.choice(len(episodes), 2, replace=False)]
        pairs.append(pair_of(two, int(rng.integers(min(_last_start(one, length) for one in two) + 1))))
    two = [letting_go, max(episodes, key=lambda one: len(one.actions))]
    if min(_last_start(one, length) for one in two) < lets_go_at:
        return pairs, None
    return pairs, pair_of(two, max(lets_go_at - 1, 0))

"""A short random play of a task, which shows what a learner has to work with.

It has copies of the task and a random generator of its own, so it changes nothing that a run learns.
"""

import contextlib
import math
from collections.abc import Generator
from dataclasses import dataclass, field
from time import monotonic

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Continuous, States
from upright.sim.core.task import Task
from upright.sim.core.worlds import Worlds

WORLDS_IF_COMPILED = 16
ENOUGH_EPISODES = 12
MOST_TICKS_IF_COMPILED = 2000
MOST_TICKS = 500  # each is a step of two copies
COMPARED_TICKS = 200  # in which an action has to show an effect
GLANCE_TICKS = 50  # for the size of a reward
MOST_SECONDS = 2.0  # a slow environment gets a shorter survey


@dataclass
class Survey:
    """What a task declares, and what random actions showed of it. It is plain data, which a run stores."""

    max_steps: int
    solved_score: float | None = None
    has_goal: bool | None = None  # whether its model has a goal or a reward within reach. None without a model
    has_one_state: bool = False  # as a bandit declares
    true_reward: dict[str, float] = field(default_factory=dict)  # the defaults of the reward settings that were changed
    without_range: list[str] = field(default_factory=list)  # the numbers of an action whose bounds are equal
    without_effect: list[str] = field(default_factory=list)  # and those that changed nothing
    continuous: bool = False  # whether its actions are
    action_size: int = 1  # how many numbers an action has
    steps: int = 0  # of random play
    returns: list[float] = field(default_factory=list)  # of the random episodes that ended
    lowest_reward: float = math.inf  # of one step, in the reward that is learnt from
    highest_reward: float = -math.inf
    paid_steps: int | None = None  # those whose reward was not 0
    changes: int = 0  # the steps that changed the observation
    cut_at: int = 0  # the length of the longest episode that ran out of time, or 0
    marks_success: bool = False  # whether an outside environment says which episodes succeeded

    @property
    def time_limit(self) -> int:
        """An environment that truncates its own episodes has a shorter limit than `max_steps`."""
        return self.cut_at or self.max_steps


def survey(task: Task) -> Generator[None, None, Survey]:
    """Survey a task. It yields between steps, so that a run can pause."""
    found = _declared(task)
    deadline = monotonic() + (math.inf if task.batched else MOST_SECONDS)
    rng = np.random.default_rng(0)
    with contextlib.suppress(UserError):  # if the environment fails for the learner too, training will say so
        worlds = _plain_worlds(task)
        with contextlib.closing(worlds):
            yield from _play(worlds, rng, found, deadline)
            names = task.action_space.names if task.action_space.continuous else ("action",)
            for index, name in enumerate(names):
                if name not in found.without_range and (yield from _has_no_effect(worlds, rng, index, deadline)):
                    found.without_effect.append(name)
    return found


def typical_reward(task: Task) -> float:
    """The mean size of those rewards that are not 0, in a few random steps. Their number never depends on the clock."""
    rng = np.random.default_rng(0)
    rewards = []
    with contextlib.closing(_plain_worlds(task)) as worlds:
        for _ in range(GLANCE_TICKS):
            rewards.append(worlds.step(_random_actions(worlds, rng)).rewards)
            if worlds.round_over:
                worlds.start_round()
    sizes = np.abs(rewards)
    return float(sizes[sizes > 0].mean()) if sizes.any() else 0.0


def _plain_worlds(task: Task) -> Worlds:
    """Copies of a task that play in rounds, with nothing scaled."""
    size = task.observation_space.size
    count = WORLDS_IF_COMPILED if task.batched else 2
    return Worlds(task, count, 0, np.zeros(size), np.ones(size), 1.0, in_rounds=True, with_masks=True)


def _declared(task: Task) -> Survey:
    actions, states = task.action_space, task.observation_space
    found = Survey(task.max_steps, None if task.solved_score is None else float(task.solved_score))
    found.has_goal = None if task.model is None else task.model.solvable(task.max_steps)
    found.has_one_state = isinstance(states, States) and states.count == 1
    weights = [one for one in task.params.declared() if one.reward]
    found.true_reward = {one.name: one.default for one in weights if getattr(task.params, one.name) != one.default}
    if isinstance(actions, Continuous):
        found.continuous = True
        found.action_size = actions.size
        found.without_range = [one.name for one in actions.dimensions if one.low == one.high]
    elif actions.size == 1:
        found.without_range = ["action"]
    return found


def _random_actions(worlds: Worlds, rng: np.random.Generator) -> Array:
    space = worlds.task.action_space
    draws = rng.random((worlds.count, space.size))
    if space.continuous:
        return 2 * draws - 1
    legal = worlds.obs[:, len(worlds.shift) :]
    return np.asarray((draws + legal if legal.size else draws).argmax(1))


def _play(worlds: Worlds, rng: np.random.Generator, found: Survey, deadline: float) -> Generator[None, None, None]:
    """Play rounds at random, and note their returns, their rewards and how often the observation changed."""
    rewards = []
    for _ in range(MOST_TICKS_IF_COMPILED if worlds.task.batched else MOST_TICKS):
        before, active = worlds.obs, worlds.active.copy()
        step = worlds.step(_random_actions(worlds, rng))
        rewards.append(step.rewards[active])
        found.changes += int((step.next_obs != before).any(1).sum())
        found.cut_at = int(worlds.lengths[step.truncated & active].max(initial=found.cut_at))
        if worlds.round_over:
            found.returns += worlds.true_scores.tolist()
            if worlds.task.external:
                found.marks_success |= False in map(worlds.verdict, range(worlds.count))
            if len(found.returns) >= ENOUGH_EPISODES:
                break
            worlds.start_round()
        if monotonic() > deadline:
            break
        yield
    every = np.concatenate(rewards)
    found.steps = len(every)
    found.paid_steps = int(np.count_nonzero(every))
    found.lowest_reward, found.highest_reward = float(every.min()), float(every.max())


def _has_no_effect(
    worlds: Worlds, rng: np.random.Generator, index: int, deadline: float
) -> Generator[None, None, bool]:
    """Whether copies with the same seed stay exactly alike, while one number of their actions differs."""
    same_seed = [0] * worlds.count
    worlds.start_round(same_seed)
    for _ in range(COMPARED_TICKS):
        if monotonic() > deadline:
            return False
        actions = _random_actions(worlds, rng)
        if worlds.task.action_space.continuous:
            others = np.arange(actions.shape[1]) != index
            actions[:, others] = actions[0, others]
        step = worlds.step(actions)
        if any((column != column[0]).any() for column in step):
            return False
        if worlds.round_over:
            worlds.start_round(same_seed)
        yield
    return True

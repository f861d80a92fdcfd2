"""One sentence on how a policy behaves, found by playing it, and an episode that shows it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from upright.agents.algorithms.views.terms import counted
from upright.agents.files.library import Entry
from upright.agents.files.policy_file import load_policy
from upright.agents.files.replay import load_replay
from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.sim.catalogue import OWN_ENDINGS, TASKS
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task

from .stage.frame import Who

TRIES = 10
TRIES_OF_A_PLANNER = 3  # each of its steps is a search
MOST_STEPS = 2000  # of each try
_STEADY_SECONDS = 1.5
_SETTLED = 0.1  # the reward has settled once it stays within this share of its range
_NUMBER = re.compile(r"-?\d[\d.,]*")


class Behaviour(NamedTuple):
    """A sentence, and the episode that it describes."""

    words: str
    task: Task
    seed: int
    actions: Sequence[Action]
    pilot: Who = "agent"


class _Try(NamedTuple):
    """One episode that a policy played. `first_variable` has the first number of each observation."""

    seed: int
    actions: Array
    rewards: Array
    first_variable: Array
    terminated: bool
    ending: tuple[bool | None, str]


def _play(policy: Policy, task: Task, count: int, pause: Callable[[], object]) -> list[_Try]:
    """Play the greedy episodes of the seeds from 0, all at once."""
    physics = task.physics(count)
    for seed in range(count):
        physics.reset(seed, seed)
    playing = np.ones(count, np.bool_)
    lengths = np.zeros(count, int)
    terminated = np.zeros(count, np.bool_)
    steps: list[tuple[Array, Array, Array]] = []
    memory = policy.new_memory()
    policy.on_inputs.reset()
    while playing.any() and len(steps) < min(task.max_steps, MOST_STEPS):
        pause()
        actions = task.action_space.batch(list(policy.on_inputs.greedy(memory.see(physics.obs))))
        memory.acted(actions)
        physics.step(actions, playing)
        steps.append((actions, physics.rewards.copy(), physics.exact_obs[:, 0].copy()))
        lengths += playing
        terminated |= playing & physics.terminated
        playing &= ~terminated
    columns = [np.array(column) for column in zip(*steps, strict=True)]
    tries = []
    for seed, length in enumerate(lengths.tolist()):
        is_over = terminated[seed] or length == task.max_steps
        ending = physics.ending(seed) if is_over else (None, f"Still going after {counted(length, 'step')}")
        actions, rewards, first_variable = (column[:length, seed] for column in columns)
        tries.append(_Try(seed, actions, rewards, first_variable, bool(terminated[seed]), ending))
    physics.close()
    return tries


def _duration(task: Task, steps: Sequence[int]) -> str:
    """The median of some lengths: in steps where the task is a grid, or else in seconds."""
    median = float(np.median(steps))
    about = "about " if len(set(steps)) > 1 else ""
    return about + (counted(round(median), "step") if task.finite else f"{median * task.step_seconds:.1f}\u00a0s")


def _steps_to_settle(rewards: Array) -> int:
    unsettled = np.flatnonzero(abs(rewards - rewards[-1]) > _SETTLED * np.ptp(rewards))
    return int(unsettled.max(initial=-1)) + 1


def _detail(task: Task, tries: Sequence[_Try]) -> str:
    """The end of the sentence, about tries that all ended alike."""
    if tries[0].terminated:
        return f", after {_duration(task, [len(one.actions) for one in tries])}."
    if task.finite or not tries[0].ending[0] or _NUMBER.search(tries[0].ending[1]):
        return "."
    if any(np.ptp(one.rewards) for one in tries):
        settling = [_steps_to_settle(one.rewards) for one in tries]
        if np.median(settling) > 0.75 * task.max_steps:
            return ", but it is not steady for long."
        return f". Steady after {_duration(task, settling)}."
    if task.observation_space.variables[0].unit == "m":
        furthest = max(float(abs(one.first_variable).max()) for one in tries)
        return f". Stays within {math.ceil(10 * furthest) / 10:g}\u00a0m of the centre."
    return "."


def _steps_worth_seeing(task: Task, played: _Try) -> int:
    """All of an episode, unless it holds still for long after a swing-up or the like."""
    if played.terminated or not played.ending[0] or not np.ptp(played.rewards):
        return len(played.actions)
    return _steps_to_settle(played.rewards) + round(_STEADY_SECONDS / task.step_seconds)


def _kind_of_ending(played: _Try) -> tuple[bool | None, str]:
    """An ending without its figure, so that "Went 12 m" and "Went 13 m" count as alike."""
    went_well, why = played.ending
    return went_well, _NUMBER.sub("", why)


def behaviour_of(policy: Policy, pause: Callable[[], object] = lambda: None) -> Behaviour:
    """How a policy's episodes most often end, in the physics that a stage plays. `pause` is called at each step."""
    task = policy.task.judged
    most = TRIES_OF_A_PLANNER if isinstance(policy, PlanningPolicy) else TRIES
    tries = _play(policy, task, 1 if task.deterministic else most, pause)
    kind, count = Counter(map(_kind_of_ending, tries)).most_common(1)[0]
    alike = [one for one in tries if _kind_of_ending(one) == kind]
    how_often = f" {counted(count, 'time')} out of {len(tries)}" if len(tries) > 1 else ""
    if len({one.ending for one in alike}) > 1:  # they differ in a distance or a height
        typical = sorted(alike, key=lambda one: one.rewards.sum())[count // 2]
        words = _NUMBER.sub(r"about \g<0>", typical.ending[1], count=1) + f",{how_often}."
    else:
        typical = sorted(alike, key=lambda one: len(one.actions))[count // 2]
        words = f"{typical.ending[1]}{how_often}{_detail(task, alike)}"
    return Behaviour(
        words, task, typical.seed, task.action_space.listed(typical.actions[: _steps_worth_seeing(task, typical)])
    )


def _behaviour_in_replay(path: Path) -> Behaviour:
    replay = load_replay(path)
    task = replay.get_task()
    words = f"{replay.ending or 'Ended'}, after {_duration(task, [len(replay.actions)])}."
    return Behaviour(words, task, replay.seed, replay.actions[:MOST_STEPS], "you")


def is_previewed(entry: Entry) -> bool:
    """Whether an item is played without being opened. Other people's code is run only when the user asks."""
    return not entry.problem and (entry.task in TASKS or entry.task.endswith(OWN_ENDINGS))


def behaviour_in(entry: Entry, pause: Callable[[], object]) -> Behaviour | None:
    """The behaviour of a library's item, or None if its file cannot be played. Opening it will say why."""
    try:
        if entry.section == "replay":
            return _behaviour_in_replay(entry.path)
        return behaviour_of(load_policy(entry.path), pause)
    except UserError:
        return None

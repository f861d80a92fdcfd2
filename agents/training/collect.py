"""Collecting a data set: a policy plays, and its steps are recorded."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from upright.agents.files.data_set import MAX_BYTES, DataSet
from upright.agents.files.library import as_policy
from upright.agents.files.policy_file import task_with
from upright.agents.policies.expert import Expert
from upright.agents.policies.exploring import exploring_actions
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import size_over_limit
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.seeds import first_seed
from upright.sim.core.settings import Settings, setting
from upright.sim.core.spaces import normalised
from upright.sim.core.task import Task
from upright.sim.core.worlds import Worlds

from .offline import why_no_data

_MOST_WORLDS = 32
_DATA_STREAM = 2**100  # keeps its episodes apart from those that train and evaluate a run


class CollectOptions(Settings):
    """How a data set is collected."""

    steps: int = setting(100_000, "More steps give a larger data set.", 1, 10**8, log=True)
    epsilon: float = setting(0.0, "The share of actions that are replaced by random ones.", 0, 1)
    greedy: bool = setting(False, "Take the policy's best actions, without the exploration that it trained with.")
    seed: int = setting(0, "The same seed gives the same data set.", 0, 2**32 - 1)


def _play_round(policy: Policy, worlds: Worlds, options: CollectOptions, rng: np.random.Generator) -> DataSet:
    """One episode in each world, one after another."""
    arrays, count = worlds.arrays, worlds.count
    space = worlds.task.action_space
    expert = Expert(policy)
    steps = []
    while not worlds.round_over:
        obs = arrays.raw_obs.copy()
        if options.greedy or policy.has_memory:
            actions = expert.choose(obs)
            actions = normalised(actions, space.bounds) if space.bounds is not None else actions
        else:
            actions = exploring_actions(policy.on_inputs, arrays.inputs, rng)
        random = rng.uniform(-1, 1, actions.shape) if space.continuous else rng.integers(space.size, size=count)
        replaced = rng.random(count) < options.epsilon
        actions[replaced] = random[replaced]
        step = worlds.step(actions)
        expert.acted(taken := worlds.raw_actions(actions))
        rewards = arrays.true_rewards.astype(np.float32)
        steps.append((obs, taken, rewards, arrays.raw_obs.copy(), step.terminated, step.truncated))
    played: Array = np.arange(len(steps)) < worlds.lengths[:, None]
    return DataSet(*(np.stack(column, axis=1)[played] for column in zip(*steps, strict=True)))


def collect_data(
    policy: Policy, task: Task, options: CollectOptions, progress: Callable[[float], None] = lambda _: None
) -> DataSet:
    """Exactly `options.steps` steps of a policy's play. The last episode is cut short, and marked as a timeout."""
    if reason := why_no_data(task):
        raise UserError(reason)
    size = options.steps * (8 * task.observation_space.size + task.action_space.zeros(1).nbytes + 6)
    if size > MAX_BYTES:
        raise UserError(f"A data set of {options.steps:,} steps would be {size_over_limit(size, MAX_BYTES)}.")
    is_quick = task.batched and not policy.has_memory
    count = min(1 + options.steps // task.max_steps, _MOST_WORLDS) if is_quick else 1
    seed, rng = first_seed(options.seed) + _DATA_STREAM, np.random.default_rng(options.seed)
    worlds = Worlds(task, count, seed, policy.shift, policy.scale, 1.0, in_rounds=True, layout=policy.layout)
    with contextlib.closing(worlds), threadpool_limits(1):
        rounds = [_play_round(policy, worlds, options, rng)]
        while worlds.steps < options.steps:
            progress(worlds.steps / options.steps)
            worlds.start_round()
            rounds.append(_play_round(policy, worlds, options, rng))
    data = DataSet(*(np.concatenate(column)[: options.steps] for column in zip(*rounds, strict=True)))
    data.timeouts[-1] = not data.terminals[-1]
    return data


def collect(
    policy: Policy | str | os.PathLike[str],
    steps: int = 100_000,
    *,
    out: str | os.PathLike[str] | None = None,
    epsilon: float = 0.0,
    greedy: bool = False,
    seed: int = 0,
    **settings: Any,
) -> dict[str, Array]:
    """Record a policy's steps as arrays under D4RL's keys, and write them to any `.npz` file named by `out`.

    It explores as it did in training, unless `greedy`. Other keywords change its task's settings.
    """
    options = CollectOptions.parse({"steps": steps, "epsilon": epsilon, "greedy": greedy, "seed": seed})
    policy = as_policy(policy)
    task = task_to_collect_in(policy, settings)
    data = collect_data(policy, task, options)
    if out is not None:
        data.save(Path(out), task.name)
    return data._asdict()


def task_to_collect_in(policy: Policy, settings: dict[str, Any]) -> Task:
    """The policy's task with some settings changed. It has the physics that runs train in, unless they name another."""
    task = task_with(policy, settings)
    return task if "physics" in map(str.lower, settings) else task.quick

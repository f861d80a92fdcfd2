"""Whether a Stable-Baselines3 model was trained under VecNormalize, and where its statistics are."""

import base64
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

from .normaliser import Statistics
from .option_text import OptionText, as_flag
from .pickles import fields, parse_pickle
from .raw_observations import classify_observations
from .vec_normalize import read_last_observations, read_statistics, statistics_named_for, statistics_near

ON_POLICY = ("ppo", "a2c", "trpo")
NOT_NORMALISED = Statistics(reward_scale=1.0)


class NeedsStatistics(UserError):
    """The error for a model that was trained under VecNormalize, when its statistics were not found."""

    def __init__(self, cause: str, option: OptionText = as_flag) -> None:
        self.cause = cause
        super().__init__(
            f"{cause} Add {option('statistics', 'FILE')}, with the pickle that env.save wrote, which is read without "
            f"running it. If observations were not normalised (norm_obs=False), add {option('rewards_only', True)}."
        )


def find_statistics(
    path: Path, data: dict[str, Any], raw: Policy, task: Task, tell: Callable[[str], None]
) -> Statistics:
    """The statistics that a model needs, given its `data` member and the policy that it would be with none."""
    if named := statistics_named_for(path):
        tell(f"Using the statistics in {named}")
        return read_statistics(named, task)
    if data.get("_last_original_obs") is None:  # VecNormalize would have set it
        return NOT_NORMALISED
    original = _rows(_unpickled(data["_last_original_obs"]), task)
    last = _rows(_unpickled(data.get("_last_obs")), task)

    nearby: list[Path] = []
    for candidate in statistics_near(path):
        with contextlib.suppress(UserError):  # it is some other file, or is for another task
            statistics = read_statistics(candidate, task)
            if _gives(statistics, last, original, _rows(read_last_observations(candidate), task)):
                tell(f"Using the statistics in {candidate}, which give the model's last observation.")
                return statistics
            nearby.append(candidate)
    hint = f" {nearby[0]} may hold them, but was not saved together with it." if nearby else ""

    if raw.algorithm in ON_POLICY:  # these keep an original observation only under VecNormalize
        raise NeedsStatistics(f"{path.name} was trained with VecNormalize, and does not hold its statistics.{hint}")
    if task.finite:  # VecNormalize leaves countable observations alone
        return NOT_NORMALISED
    verdict = "unknown"
    if original is not None and last is not None and original.shape == last.shape:
        if np.array_equal(original, last):  # VecNormalize changed only the rewards
            return Statistics()
        verdict = classify_observations(original, last, _bounds(data, task), raw)
    if verdict == "normalised":
        raise NeedsStatistics(
            f"{path.name} was trained on normalised observations, as with VecNormalize: the last one that it saw is "
            f"not one that {task.name} gives. It does not hold the statistics.{hint}"
        )
    if verdict == "unknown":
        tell(
            f"{path.name} does not show whether it was trained with VecNormalize. If so, it needs its statistics.{hint}"
        )
    return NOT_NORMALISED


def _gives(statistics: Statistics, last: Array | None, *originals: Array | None) -> bool:
    """Whether the statistics turn one of the raw observations into the model's last one."""
    return last is not None and any(
        original.shape == last.shape and np.allclose(statistics.normalised(original), last, rtol=1e-4, atol=1e-4)
        for original in originals
        if original is not None
    )


def _unpickled(entry: Any) -> Any:
    """A value of `data` that JSON could not hold. None if it cannot be read."""
    try:
        return parse_pickle(base64.b64decode(entry[":serialized:"]))
    except (ValueError, TypeError, KeyError):
        return None


def _rows(batch: Any, task: Task) -> Array | None:
    """A vectorised environment's observations, as one row for each. None if they are not the task's."""
    try:
        if isinstance(batch, dict) and task.reader:
            each = [dict(zip(batch, parts, strict=True)) for parts in zip(*batch.values(), strict=True)]
            batch = [task.reader.row(obs) for obs in each]
        rows = np.asarray(batch, float).reshape(len(batch), task.observation_space.size)
    except (ValueError, TypeError):
        return None
    return rows if rows.size else None


def _bounds(data: dict[str, Any], task: Task) -> Array | None:
    """The lowest and the highest observation, if the space is a Box."""
    space = fields(_unpickled(data["observation_space"])) or {}
    return _rows([space["low"], space["high"]], task) if {"low", "high"} <= space.keys() else None

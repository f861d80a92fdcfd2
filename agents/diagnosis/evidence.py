"""All that a diagnosis reads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

from .survey import Survey

LAST_SHARE = 0.25  # a run is judged by its evaluations in this last share of its steps


def late_score(steps: Array, scores: Array) -> float:
    """Where a run ended: its mean greedy score near its end. Its best score may be luck that it then forgot."""
    return float(scores[steps >= (1 - LAST_SHARE) * steps[-1]].mean())


@dataclass(frozen=True, eq=False)
class Evidence:
    """A run at one moment, as plain data that never changes. Any thread may read it, and it needs no user's code."""

    settings: Mapping[str, Any]  # the algorithm's, as they are now
    steps: int
    progress: float  # the share of the budget spent
    outcome: str | None  # as a `Run` has it
    solved: bool
    episodes: Array  # the rows of the run's `History`
    evaluations: Array
    readings: Mapping[str, Array]
    survey: Survey | None = None
    tuned: Mapping[str, Any] = field(default_factory=dict)  # the tuned preset's settings for this task
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of each setting that is a number
    task_changed_at: int = 0  # the step of the last edit to the task. What came before is of another task
    settings_changed_at: int = 0
    unit: str = "step"  # what `steps` counts. A planner's are backups
    from_choices: bool = False  # it learns from choices between clips, and not from the task's reward

    @property
    def whole_span(self) -> tuple[int, int]:
        """The steps that were taken in the task as it is now."""
        return self.task_changed_at, self.steps

    @property
    def share_of_usual_budget(self) -> float:
        """The share spent of its budget, or of the tuned preset's if that is smaller."""
        usual = self.tuned.get("steps")
        return max(self.progress, self.steps / usual if usual else 0.0)

    @cached_property
    def recent_episodes(self) -> Array:
        """The episodes since the task last changed."""
        return self.episodes[np.searchsorted(self.episodes["step"], self.task_changed_at, "right") :]

    @cached_property
    def recent_evaluations(self) -> Array:
        """The evaluations since the task last changed."""
        return self.evaluations[self.evaluations["step"] >= self.task_changed_at]

    @property
    def changed_at(self) -> int:
        """The step of the last change to the task or to a setting."""
        return max(self.task_changed_at, self.settings_changed_at)

    def step_at(self, share: float) -> int:
        """The step that is this share of the way through `whole_span`."""
        return round(self.task_changed_at + share * (self.steps - self.task_changed_at))

    @property
    def late_span(self) -> tuple[int, int]:
        """The second half of the steps that were taken with the task and the settings as they are now."""
        return (self.changed_at + self.steps) // 2, self.steps

    def late_reading(self, key: str) -> float:
        """A reading's median over `late_span`. Without two values there it is NaN, which fails every comparison."""
        if key not in self.readings:
            return math.nan
        rows = self.readings[key]
        values = rows["value"][rows["step"] >= self.late_span[0]]
        return float(np.median(values)) if len(values) >= 2 else math.nan

"""All that a diagnosis reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

from .survey import Survey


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

"""A run's history as lines to plot. The work is the same for a thousand episodes as for a million."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.algorithms.views.terms import counted
from upright.agents.support.disk import exists
from upright.agents.training.config import RunConfig
from upright.agents.training.history import Snapshot
from upright.agents.training.past_run import START, PastRun
from upright.agents.training.run import Run
from upright.app.palette import Palette, algorithm_colour, mix
from upright.app.report.series import Series
from upright.sim.core.arrays import Array
from upright.sim.core.experience import KINDS
from upright.sim.core.task import score_text

POINTS = 256
WINDOW = 50  # episodes in the moving mean
Span = tuple[float, float]
EVERYTHING = (-math.inf, math.inf)
_MEAN = KINDS.index("mean")


def _spaced(count: int, points: int | None, first: int = 0) -> Array:
    """The indices of about `points` rows, from `first` on and with both ends.

    They are every 2ⁿ-th row, so that the rows shown stay the same from frame to frame.
    """
    if count <= first:
        return np.zeros(0, int)
    stride = 1 << ((count - first - 1) // points).bit_length() if points else 1
    return np.unique(np.r_[first, np.arange(-(-first // stride) * stride, count, stride), count - 1])


def moment_caption(moment: Snapshot) -> str:
    spent = counted(moment.episode, "episode") if moment.episode else counted(moment.step, "step")
    when = f"after {spent}" if moment.step else "before training"
    return f"as it was {when}, scoring {score_text(moment.policy.score or 0)}"


@dataclass(frozen=True)
class Curves:
    """A run's history at one moment, safe to read from any thread. An axis is "steps" or "episodes"."""

    config: RunConfig
    episodes: Array
    evaluations: Array
    diagnostics: dict[str, Array]
    snapshots: tuple[Snapshot, ...]
    folder: Path | None = None
    solved_at: int | None = None  # the row of the evaluations at which the task was solved, if that is known

    @classmethod
    def of(cls, run: Run | PastRun, folder: Path | None = None) -> "Curves":
        history = run.history
        diagnostics = {name: log.rows for name, log in history.diagnostics.items()}
        rows = history.episodes.rows, history.evaluations.rows
        return cls(run.config, *rows, diagnostics, history.snapshots, folder, run.solved_at)

    @property
    def colour(self) -> str:
        return algorithm_colour(self.config.algorithm.name)

    @property
    def title(self) -> str:
        return algorithm_title(self.config.algorithm.name)

    @property
    def last_step(self) -> int:
        return max(int(log["step"][-1]) if len(log) else 0 for log in (self.episodes, self.evaluations))

    @property
    def began_from_a_policy(self) -> bool:
        return self.folder is not None and exists(self.folder / START)

    def forked_from(self, other: "Curves") -> bool:
        return bool(self.config.fork and other.folder and self.config.fork.parent == other.folder.name)

    def place(self, step: int, axis: str) -> float:
        """Where a step lies along an axis."""
        return step if axis == "steps" else float(self._episodes_at(step, bisect_right(self.episodes["step"], step)))

    def stretch(self, steps: tuple[int, int], axis: str) -> Span:
        """Where the first and the last of some steps lie along an axis."""
        return self.place(steps[0], axis), self.place(steps[1], axis)

    def _episodes_at(self, steps: Any, episodes: Any) -> Any:
        """A position on the episodes axis. Steps count too, since worlds that all reach the time limit end together."""
        return np.maximum(episodes, steps // self.config.task.max_steps)

    def _places(self, rows: Array, axis: str) -> Array:
        return np.asarray(rows["step"] if axis == "steps" else self._episodes_at(rows["step"], rows["episode"]), float)

    def step_at(self, x: float, axis: str) -> int:
        if axis == "episodes" and x >= 0.5:
            ended = self.episodes["step"][round(x) - 1] if round(x) <= len(self.episodes) else math.inf
            x = min(ended, round(x) * self.config.task.max_steps)
        return min(max(round(x), 0), self.last_step)

    def nearest_snapshot(self, x: float, axis: str) -> Snapshot | None:
        return min(
            self.snapshots,
            key=lambda one: abs((one.step if axis == "steps" else self._episodes_at(one.step, one.episode)) - x),
            default=None,
        )

    def _rows(self, axis: str, points: int | None, span: Span) -> tuple[Array, Array]:
        """The indices of the episodes to plot, and their positions. CEM's episodes of its mean policy are left out."""
        places = self.episodes["step"] if axis == "steps" else range(1, len(self.episodes) + 1)
        first, last = (bisect_right(places, edge) for edge in span)
        rows = _spaced(min(last + 1, len(places)), points, max(first - 1, 0))
        rows = rows[self.episodes["kind"][rows] != _MEAN]
        return rows, (self.episodes["step"][rows] if axis == "steps" else rows + 1).astype(float)

    def moving_mean(self, axis: str, points: int | None, span: Span, column: str = "return") -> tuple[Array, Array]:
        rows, x = self._rows(axis, points, span)
        totals, counts = np.zeros((2, len(rows)))
        for start in range(0, len(rows), 4096):
            part = slice(start, start + 4096)
            window = rows[part, None] - np.arange(WINDOW)
            counted = (window >= 0) & (self.episodes["kind"][window.clip(0)] != _MEAN)
            totals[part] = (self.episodes[column][window.clip(0)] * counted).sum(1)
            counts[part] = counted.sum(1)
        return x, totals / counts

    def returns(self, axis: str, palette: Palette, points: int | None, span: Span, colour: str = "") -> list[Series]:
        """Its episodes, in a faint shade of `colour` or of its algorithm's, and its greedy evaluations."""
        rows, x = self._rows(axis, points, span)
        evaluations = self.evaluations[_spaced(len(self.evaluations), points)]
        return [
            Series("episodes", x, self.episodes["return"][rows], mix(palette.panel, colour or self.colour, 0.38)),
            Series(
                "greedy (no exploring)",
                self._places(evaluations, axis),
                evaluations["score"],
                palette.agent,
                2,
                dots=True,
            ),
        ]

    def diagnostic(self, name: str, colour: str) -> Series:
        """A reading by step. A long, jagged line is thin, which is much quicker to draw."""
        rows = self.diagnostics[name]
        width = 1.5 if len(rows) <= POINTS else 1.0
        return Series(name, rows["step"].astype(float), rows["value"], colour, width, keyed=False)

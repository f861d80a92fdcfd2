"""A run's history as lines to plot. The work is the same for a thousand episodes as for a million."""

from dataclasses import dataclass

import numpy as np

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.training.config import RunConfig
from upright.agents.training.history import KINDS, Snapshot
from upright.agents.training.past_run import PastRun
from upright.agents.training.run import Run
from upright.app.palette import Palette, algorithm_colour, mix
from upright.app.report.series import Series
from upright.sim.core.arrays import Array

POINTS = 256
WINDOW = 50  # episodes in the moving mean
_MEAN = KINDS.index("mean")


def _spaced(count: int, points: int | None) -> Array:
    """Every 2ⁿ-th row and the last, so that the rows shown stay the same from one frame to the next."""
    stride = 1 << ((count - 1) // points).bit_length() if points and count else 1
    return np.unique(np.r_[np.arange(0, count, stride), count - 1]) if count else np.zeros(0, int)


def moment_caption(moment: Snapshot) -> str:
    when = f"after {moment.episode:,} episodes" if moment.step else "before training"
    return f"as it was {when}, scoring {moment.policy.score or 0:z.0f}"


@dataclass(frozen=True)
class Curves:
    """A run's history at one moment, safe to read from any thread. An axis is "steps" or "episodes"."""

    config: RunConfig
    episodes: Array
    evaluations: Array
    diagnostics: dict[str, Array]
    snapshots: tuple[Snapshot, ...]

    @classmethod
    def of(cls, run: Run | PastRun) -> "Curves":
        history = run.history
        diagnostics = {name: log.rows for name, log in history.diagnostics.items()}
        return cls(run.config, history.episodes.rows, history.evaluations.rows, diagnostics, history.snapshots)

    @property
    def colour(self) -> str:
        return algorithm_colour(self.config.algorithm.name)

    @property
    def title(self) -> str:
        return algorithm_title(self.config.algorithm.name)

    def place(self, step: int, axis: str) -> float:
        """Where a step lies along an axis."""
        if axis == "steps" or not len(self.episodes):
            return step * (axis == "steps")
        rows = _spaced(len(self.episodes), POINTS)
        return float(np.interp(step, self.episodes["step"][rows], rows + 1))

    def nearest_snapshot(self, x: float, axis: str) -> Snapshot | None:
        return min(
            self.snapshots, key=lambda one: abs((one.step if axis == "steps" else one.episode) - x), default=None
        )

    def _rows(self, axis: str, points: int | None) -> tuple[Array, Array]:
        """CEM's episodes of the mean are left out: among the candidates they would be spikes."""
        rows = _spaced(len(self.episodes), points)
        rows = rows[self.episodes["kind"][rows] != _MEAN]
        return rows, (self.episodes["step"][rows] if axis == "steps" else rows + 1).astype(float)

    def moving_mean(self, axis: str, points: int | None = POINTS) -> tuple[Array, Array]:
        rows, x = self._rows(axis, points)
        totals, counts = np.zeros((2, len(rows)))
        for start in range(0, len(rows), 4096):
            part = slice(start, start + 4096)
            window = rows[part, None] - np.arange(WINDOW)
            seen = self.episodes[window.clip(0)]
            counted = (window >= 0) & (seen["kind"] != _MEAN)
            totals[part], counts[part] = (seen["return"] * counted).sum(1), counted.sum(1)
        return x, totals / counts

    def returns(self, axis: str, palette: Palette, points: int | None = POINTS) -> list[Series]:
        rows, x = self._rows(axis, points)
        evaluations = self.evaluations[_spaced(len(self.evaluations), points)]
        return [
            Series("episodes", x, self.episodes["return"][rows], mix(palette.panel, self.colour, 0.38)),
            Series(f"mean of {WINDOW}", *self.moving_mean(axis, points), self.colour, 2),
            Series("greedy", evaluations[axis[:-1]].astype(float), evaluations["score"], palette.agent, 2),
        ]

    def diagnostic(self, name: str, axis: str) -> Series:
        rows = self.diagnostics[name]
        return Series(name, rows[axis[:-1]].astype(float), rows["value"], self.colour, keyed=False)

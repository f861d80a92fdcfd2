"""What a study found: each run boiled down to a digest, and the curves and tables that follow from those."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from ....sim.arrays import Array
from ...files.disk import MB, reading, write_atomically
from ...files.policy_file import policy_from_state, policy_state
from ...files.tensor_tree import pack, unpack
from ...policy import Policy
from ..history import KINDS
from .plan import FORMAT, Arm, Plan
from .statistics import Estimate, Statistic, estimate, largest_fall, median_to_solve, probability_of_improvement

AXES = ("episodes", "steps", "seconds")
CURVES = {"return": "training return", "greedy": "greedy evaluation", "overestimate": "expected minus real return"}
MEASURES = {
    "final": "training return over the last tenth of the episodes",
    "overall": "training return over all episodes",
    "greedy": "the best policy's greedy mean over 100 episodes",
    "fall": "the largest fall from a peak, over twentieths of the run",
    "overestimate": "expected minus real discounted return, over all evaluations",
}
POINTS = 100


def _binned(rows: Array, count: int) -> Array:
    """The means of up to `count` consecutive groups of rows."""
    starts = np.unique(np.linspace(0, len(rows), count, endpoint=False).astype(int))
    return np.asarray(np.add.reduceat(rows, starts).T / np.diff(starts, append=len(rows))).T


@dataclass(frozen=True)
class Digest:
    """One run. A curve's columns are the three `AXES` and then the value. NaN stands for "never" or "none"."""

    run: int
    error: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    to_solve: tuple[float, ...] = (math.nan,) * 3
    spent: tuple[float, ...] = (0, 0, 0)
    curves: dict[str, Array] = field(default_factory=dict)
    mixed: Array | None = None  # CEM only: its first episodes as the paper plots them, candidates and mean together

    @classmethod
    def of(cls, run: int, result: dict[str, Any]) -> Self:
        if "episodes" not in result:
            return cls(run, result["error"])
        log, exams = result["episodes"], result["evaluations"]
        moments = np.column_stack([exams["episode"], exams["step"], exams["seconds"]])
        gaps = exams["estimate"] - exams["discounted"]
        tables = {"greedy": np.column_stack([moments, exams["score"]])}
        measures = {"greedy": float(result["policy"]["score"])}
        if np.isfinite(gaps).all():
            tables["overestimate"], measures["overestimate"] = np.column_stack([moments, gaps]), float(gaps.mean())
        learning = log["kind"] != KINDS.index("mean")
        if learning.any():
            numbers = np.arange(1, len(learning) + 1)
            tables["return"] = np.column_stack([numbers, log["step"], log["seconds"], log["return"]])[learning]
            returns = log["return"][learning]
            measures["final"] = float(returns[-math.ceil(len(returns) / 10) :].mean())
            measures |= {"overall": float(returns.mean()), "fall": largest_fall(_binned(returns, 20))}
        return cls(
            run,
            result["error"],
            measures,
            (math.nan,) * 3 if result["solved_at"] is None else tuple(moments[result["solved_at"]].tolist()),
            (len(learning), result["steps"], result["seconds"]),
            {name: _binned(table, POINTS).astype(np.float32) for name, table in tables.items()},
            None if learning.all() else log["return"][:1000].astype(np.float32),
        )

    @property
    def solved(self) -> bool:
        return not math.isnan(self.to_solve[0])


@dataclass(frozen=True)
class ArmResults:
    arm: Arm
    runs: tuple[Digest, ...]  # those that have finished, in order

    @property
    def solved(self) -> int:
        return sum(digest.solved for digest in self.runs)

    @property
    def failed(self) -> int:
        return sum(bool(digest.error) for digest in self.runs)

    def values(self, measure: str) -> Array:
        return np.array([digest.measures.get(measure, math.nan) for digest in self.runs])

    def estimate(self, measure: str, statistic: Statistic) -> Estimate:
        values = self.values(measure)
        return estimate(values[~np.isnan(values)], statistic)

    def to_solve(self, axis: str) -> float:
        return median_to_solve([digest.to_solve[AXES.index(axis)] for digest in self.runs])

    def spent(self, axis: str) -> float:
        """What a run took in all, on average."""
        return float(np.mean([digest.spent[AXES.index(axis)] for digest in self.runs])) if self.runs else math.nan

    def curve(self, name: str, axis: str, statistic: Statistic) -> tuple[Array, Estimate] | None:
        """It ends where the median run does. A shorter run holds its last value, so that none drops out of the band."""
        tables, column = [digest.curves[name] for digest in self.runs if name in digest.curves], AXES.index(axis)
        if not tables:
            return None
        start, end = np.median([table[[0, -1], column] for table in tables], axis=0)
        grid = np.linspace(start, end, POINTS)
        return grid, estimate([np.interp(grid, table[:, column], table[:, -1]) for table in tables], statistic)

    def beats(self, other: "ArmResults", measure: str = "final") -> Estimate:
        if not (self.runs and other.runs):
            return Estimate(math.nan, math.nan, math.nan)
        return probability_of_improvement(self.values(measure), other.values(measure))

    @property
    def best_run(self) -> int | None:
        scored = [digest for digest in self.runs if digest.measures]
        return max(scored, key=lambda digest: digest.measures["greedy"]).run if scored else None


@dataclass(frozen=True)
class Results:
    plan: Plan
    arms: tuple[ArmResults, ...]
    policy_of: Callable[[int, int], Policy]  # by arm and run

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(one.arm.task for one in self.arms))

    @property
    def finished(self) -> int:
        return sum(len(one.runs) for one in self.arms)

    @property
    def total(self) -> int:
        return len(self.arms) * self.plan.runs

    def on(self, task: str) -> list[ArmResults]:
        return [one for one in self.arms if one.arm.task == task]

    def best_policy(self, chosen: ArmResults) -> Policy | None:
        index = next(index for index, one in enumerate(self.arms) if one is chosen)
        return None if chosen.best_run is None else self.policy_of(index, chosen.best_run)

    def save_summary(self, path: Path) -> None:
        """All digests and each arm's best policy, in one file small enough to ship."""
        policies = [None if (best := self.best_policy(one)) is None else policy_state(best) for one in self.arms]
        tree = {"plan": self.plan.model_dump(), "arms": [asdict(one) for one in self.arms], "policies": policies}
        write_atomically(path, pack(tree, "study summary", FORMAT))

    @classmethod
    def load_summary(cls, path: Path) -> Self:
        with reading(path, "study summary", 512 * MB):
            tree = unpack(path, "study summary", FORMAT)
            arms = (ArmResults(Arm(**one["arm"]), tuple(Digest(**run) for run in one["runs"])) for one in tree["arms"])
            return cls(Plan.parse(tree["plan"]), tuple(arms), lambda arm, _: policy_from_state(tree["policies"][arm]))

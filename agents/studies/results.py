"""What a study found: each run boiled down to a summary, and the curves and tables that follow from those."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from upright.agents.files.policy_file import policy_from_state
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import MB, reading, write_atomically
from upright.agents.support.tensor_tree import pack, unpack
from upright.agents.training.history import KINDS
from upright.sim.catalogue import TASKS, stored_task
from upright.sim.core.arrays import Array

from .plan import FORMAT, Arm, Plan
from .statistics import Estimate, Statistic, estimate, largest_fall, median_to_solve, probability_of_improvement

AXES = ("episodes", "steps", "seconds")
CURVES = {
    "return": "training return",
    "greedy": "greedy evaluation",
    "overestimate": "expected minus real return",
    "shaped": "shaped return",
    "length": "steps in an episode",
}
MEASURES = {
    "final": "training return over the last tenth of the episodes",
    "overall": "training return over all episodes",
    "greedy": "the best policy's greedy mean over 100 episodes",
    "fall": "the largest fall from a peak, over twentieths of the run",
    "overestimate": "expected minus real discounted return, over all evaluations",
}
POINTS = 100
LUCKY = "Release 0.1 took its initial weights for a solution. Carrying on runs it again."


def _binned(rows: Array, count: int) -> Array:
    """The means of up to `count` consecutive groups of rows."""
    starts = np.unique(np.linspace(0, len(rows), count, endpoint=False).astype(int))
    return np.asarray(np.add.reduceat(rows, starts).T / np.diff(starts, append=len(rows))).T


@dataclass(frozen=True)
class RunSummary:
    """One run. A curve's columns are the three `AXES` and then the value. NaN stands for "never" or "none"."""

    run: int
    error: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    to_solve: tuple[float, ...] = (math.nan,) * 3
    spent: tuple[float, ...] = (0, 0, 0)
    curves: dict[str, Array] = field(default_factory=dict)
    mixed: Array | None = None  # CEM only: its first episodes as the paper plots them, candidates and mean together
    judge: str = ""  # the physics that gave its greedy scores, where there is a choice

    @classmethod
    def of(cls, run: int, result: dict[str, Any]) -> Self:
        if "episodes" not in result:
            return cls(run, result["error"])
        log, evaluations = result["episodes"], result["evaluations"]
        moments = np.column_stack([evaluations["episode"], evaluations["step"], evaluations["seconds"]])
        gaps = evaluations["estimate"] - evaluations["discounted"]
        tables = {"greedy": np.column_stack([moments, evaluations["score"]])}
        measures = {"greedy": float(result["policy"]["score"])}
        if np.isfinite(gaps).all():
            tables["overestimate"], measures["overestimate"] = np.column_stack([moments, gaps]), float(gaps.mean())
        learning = log["kind"] != KINDS.index("mean")
        if learning.any():
            numbers = np.arange(1, len(learning) + 1)
            tables["return"] = np.column_stack([numbers, log["step"], log["seconds"], log["return"]])[learning]
            for name, column in (("shaped", "shaped_return"), ("length", "length")):
                if column in log:
                    tables[name] = np.column_stack([tables["return"][:, :-1], log[column][learning]])
            returns = log["return"][learning]
            measures["final"] = float(returns[-math.ceil(len(returns) / 10) :].mean())
            measures |= {"overall": float(returns.mean()), "fall": largest_fall(_binned(returns, 20))}
        lucky = result["solved_at"] == 0  # only format 1 allowed it
        return cls(
            run,
            LUCKY if lucky else result["error"],
            measures,
            (math.nan,) * 3 if lucky or result["solved_at"] is None else tuple(moments[result["solved_at"]].tolist()),
            (len(learning), result["steps"], result["seconds"]),
            {name: _binned(table, POINTS).astype(np.float32) for name, table in tables.items()},
            None if learning.all() else log["return"][:1000].astype(np.float32),
            result["policy"].get("judge", ""),
        )

    @property
    def solved(self) -> bool:
        return not math.isnan(self.to_solve[0])


@dataclass(frozen=True)
class ArmResults:
    arm: Arm
    runs: tuple[RunSummary, ...]  # those that have finished, in order

    @property
    def solved(self) -> int:
        return sum(summary.solved for summary in self.runs)

    @property
    def failed(self) -> int:
        return sum(bool(summary.error) for summary in self.runs)

    @property
    def judges(self) -> list[str]:
        """For each run, where the task has a choice. One that names none was judged by Box2D."""
        choice = self.arm.task in TASKS and TASKS[self.arm.task].judge()
        return [(summary.judge or "box2d") if choice and summary.measures else "" for summary in self.runs]

    def values(self, measure: str) -> Array:
        return np.array([summary.measures.get(measure, math.nan) for summary in self.runs])

    def estimate(self, measure: str, statistic: Statistic) -> Estimate:
        values = self.values(measure)
        return self._possible(estimate(values[~np.isnan(values)], statistic), measure)

    def to_solve(self, axis: str) -> float:
        return median_to_solve([summary.to_solve[AXES.index(axis)] for summary in self.runs])

    def spent(self, axis: str) -> float:
        """What a run took in all, on average."""
        return float(np.mean([summary.spent[AXES.index(axis)] for summary in self.runs])) if self.runs else math.nan

    def curve(self, name: str, axis: str, statistic: Statistic) -> tuple[Array, Estimate] | None:
        """It ends where the median run does. A shorter run holds its last value, so that none drops out of the band."""
        tables, column = [summary.curves[name] for summary in self.runs if name in summary.curves], AXES.index(axis)
        if not tables:
            return None
        start, end = np.median([table[[0, -1], column] for table in tables], axis=0)
        grid = np.linspace(start, end, POINTS)
        values = [np.interp(grid, table[:, column], table[:, -1]) for table in tables]
        return grid, self._possible(estimate(values, statistic), name)

    def _possible(self, found: Estimate, measure: str) -> Estimate:
        """A few runs give a wide interval, but it need not reach past what the task can pay."""
        low, high = -math.inf, math.inf
        if self.arm.task in TASKS and measure not in ("overestimate", "shaped", "length"):
            task = stored_task(self.arm.task, self.arm.config["task_settings"])
            low, high = task.return_range(task.params)
        if measure == "fall":
            low, high = 0, high - low
        return Estimate(found.value, np.clip(found.low, low, high), np.clip(found.high, low, high))

    def beats(self, other: "ArmResults", measure: str = "final") -> Estimate:
        """A failed run loses. A budget too short for any episode to end gives nothing to compare."""
        if not all(one.failed or np.isfinite(one.values(measure)).any() for one in (self, other)):
            return Estimate(math.nan, math.nan, math.nan)
        return probability_of_improvement(self.values(measure), other.values(measure))

    @property
    def best_run(self) -> int | None:
        scored = [summary for summary in self.runs if summary.measures]
        return max(scored, key=lambda summary: summary.measures["greedy"]).run if scored else None


@dataclass(frozen=True)
class StudyResults:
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

    def favourites(self) -> list[ArmResults]:
        """The row of its first task that the plan's `predict` asks for: the highest curve, or the shortest episodes.

        After it come any that lie within its interval.
        """
        arms, curve = self.on(self.tasks[0]), self.plan.curve
        if curve == "length":
            return [min(arms, key=lambda one: one.spent("steps") / (one.spent("episodes") or 1))]
        found = [(one.estimate({"return": "final"}.get(curve, curve), "iqm"), one) for one in arms]
        (top, best), *rest = sorted(found, key=lambda pair: -np.nan_to_num(pair[0].value, nan=-np.inf))
        return [best, *(one for figure, one in rest if figure.value >= top.low)]

    def best_policy(self, chosen: ArmResults) -> Policy | None:
        index = next(index for index, one in enumerate(self.arms) if one is chosen)
        return None if chosen.best_run is None else self.policy_of(index, chosen.best_run)

    def save_summary(self, path: Path) -> None:
        """All run summaries and each arm's best policy, in one file small enough to ship."""
        policies = [None if (best := self.best_policy(one)) is None else best.state() for one in self.arms]
        tree = {"plan": self.plan.model_dump(), "arms": [asdict(one) for one in self.arms], "policies": policies}
        write_atomically(path, pack(tree, "study summary", FORMAT))

    @classmethod
    def load_summary(cls, path: Path) -> Self:
        with reading(path, "study summary", 512 * MB):
            tree = unpack(path, "study summary", FORMAT)
            arms = (
                ArmResults(Arm(**one["arm"]), tuple(RunSummary(**run) for run in one["runs"])) for one in tree["arms"]
            )
            return cls(Plan.parse(tree["plan"]), tuple(arms), lambda arm, _: policy_from_state(tree["policies"][arm]))

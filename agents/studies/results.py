"""A study's results: a summary of each run, and the curves and estimates that follow from those."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from upright.agents.files.policy_file import policy_from_state
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import MB, reading, write_atomically
from upright.agents.support.tensor_tree import pack, unpack
from upright.sim.catalogue import TASKS, stored_task
from upright.sim.core.arrays import Array
from upright.sim.core.experience import KINDS
from upright.sim.core.task import Task

from .monitor import Episodes
from .plan import FORMAT, Arm, Plan
from .readings import reading_curves
from .statistics import (
    Estimate,
    Limits,
    Statistic,
    estimate,
    largest_fall,
    levels_soon,
    median_to_solve,
    probability_of_improvement,
)
from .sweeps import Trial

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
    "greedy": "the best policy's greedy mean on fresh starts, which are the same for every row",
    "fall": "the largest fall from a peak, over twentieths of the run",
    "overestimate": "expected minus real discounted return, over all evaluations",
}
UNTESTED_GREEDY = (
    "the greedy mean that chose the best policy, as an earlier release stored it. It is the highest of many noisy "
    "scores, and so tends to be too high"
)
CURVE_OF = {"final": "return", "overall": "return", "fall": "return"}  # any other measure has a curve of its own name
POINTS = 100
LUCKY = "Release 0.1 took its initial weights for a solution. Carrying on runs it again."


def _binned(rows: Array, count: int) -> Array:
    """The means of up to `count` consecutive groups of rows."""
    starts = np.unique(np.linspace(0, len(rows), count, endpoint=False).astype(int))
    return np.asarray(np.add.reduceat(rows, starts).T / np.diff(starts, append=len(rows))).T


def _curve_tables(logs: dict[str, Any]) -> dict[str, Array]:
    """Every point of each of a run's curves, from its stored episodes, evaluations and readings."""
    log, evaluations = logs["episodes"], logs["evaluations"]
    moments = np.column_stack([evaluations["episode"], evaluations["step"], evaluations["seconds"]])
    tables = {"greedy": np.column_stack([moments, evaluations["score"]])} | reading_curves(logs)
    gaps = evaluations["estimate"] - evaluations["discounted"]
    if np.isfinite(gaps).all():
        tables["overestimate"] = np.column_stack([moments, gaps])
    learning = log["kind"] != KINDS.index("mean")
    ends = np.column_stack([np.arange(1, len(learning) + 1), log["step"], log["seconds"]])
    for name, column in (("return", "return"), ("shaped", "shaped_return"), ("length", "length")):
        if column in log:
            tables[name] = np.column_stack([ends, log[column]])[learning]
    return tables


def _as_curves(tables: dict[str, Array]) -> dict[str, Array]:
    return {name: _binned(table, POINTS).astype(np.float32) for name, table in tables.items() if len(table)}


@dataclass(frozen=True)
class RunSummary:
    """The summary of one run. A curve's columns are the three `AXES` and then the value. NaN is "never" or "none"."""

    run: int
    error: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    to_solve: tuple[float, ...] = (math.nan,) * 3
    spent: tuple[float, ...] = (0, 0, 0)
    curves: dict[str, Array] = field(default_factory=dict)
    mixed: Array | None = None  # CEM only: its first episodes as the paper plots them, candidates and mean together
    judge: str = ""  # the physics that gave its greedy scores, where there is a choice
    tested: bool = False  # whether its "greedy" measure is from fresh starts. Release 0.1 stored the choosing score
    solved_score: float | None = None  # its task's solved line
    lacks_solved_line: bool = False  # an older file does not say
    swept: dict[str, float] = field(default_factory=dict)  # its best policy's mean in each trial, by the trial's key
    sweep_error: str = ""  # why some trial has no score

    @classmethod
    def of(cls, run: int, result: dict[str, Any]) -> Self:
        """The summary of a run's stored result."""
        if "episodes" not in result:
            return cls(run, result["error"])
        log, tables = result["episodes"], _curve_tables(result)
        moments = tables["greedy"][:, :-1]
        measures = {"greedy": float(result["policy"]["score"])}
        if "overestimate" in tables:
            measures["overestimate"] = float(tables["overestimate"][:, -1].mean())
        learning = log["kind"] != KINDS.index("mean")
        if learning.any():
            returns = log["return"][learning]
            measures["final"] = float(returns[-math.ceil(len(returns) / 10) :].mean())
            measures |= {"overall": float(returns.mean()), "fall": largest_fall(_binned(returns, 20))}
        lucky = result["solved_at"] == 0  # only format 1 allowed it
        solved = not lucky and result["solved_at"] is not None
        return cls(
            run=run,
            error=LUCKY if lucky else result["error"],
            measures=measures,
            to_solve=tuple(moments[result["solved_at"]].tolist()) if solved else (math.nan,) * 3,
            spent=(len(learning), result["steps"], result["seconds"]),
            curves=_as_curves(tables),
            mixed=None if learning.all() else log["return"][:1000].astype(np.float32),
            judge=result["policy"].get("judge", ""),
            tested=result.get("tested", False),
            solved_score=result.get("solved_score"),
            lacks_solved_line="solved_score" in result and result["solved_score"] is None,
            swept=result.get("swept", {}),
            sweep_error=result.get("sweep_error", ""),
        )

    @classmethod
    def of_logs(cls, run: int, logs: dict[str, Any]) -> Self:
        """The curves alone, from the state of a run's `History`."""
        return cls(run, curves=_as_curves(_curve_tables(logs)))

    @classmethod
    def of_monitor(cls, run: int, episodes: Episodes) -> Self:
        """The summary of a run of Stable-Baselines3. Its times are not CPU times, so they are left out."""
        count = len(episodes.returns)
        moments = np.column_stack([np.arange(1, count + 1), episodes.lengths.cumsum(), np.full(count, np.nan)])
        tables = {"return": episodes.returns, "length": episodes.lengths}
        curves = _as_curves({name: np.column_stack([moments, values]) for name, values in tables.items()})
        return cls(run, spent=tuple(moments[-1].tolist()), curves=curves)

    def without_untested_score(self) -> Self:
        """The summary as it may stand beside runs that were scored on fresh starts."""
        if self.tested:
            return self
        return replace(self, measures={name: value for name, value in self.measures.items() if name != "greedy"})

    @property
    def solved(self) -> bool:
        return not math.isnan(self.to_solve[0])


@dataclass(frozen=True)
class ArmResults:
    """One row of a study."""

    arm: Arm
    runs: tuple[RunSummary, ...]  # those that have finished, in order

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(Arm.from_stored(stored["arm"]), tuple(RunSummary(**run) for run in stored["runs"]))

    @property
    def solved(self) -> int:
        return sum(summary.solved for summary in self.runs)

    @property
    def lacks_solved_line(self) -> bool:
        """Whether its task is known to have no score that counts as solving it."""
        if self.arm.task in TASKS:
            return not self.solved and self.solved_score is None
        return any(summary.lacks_solved_line for summary in self.runs)

    @property
    def failed(self) -> int:
        return sum(bool(summary.error) for summary in self.runs)

    @property
    def judges(self) -> list[str]:
        """The physics that scored each run, where the task has a choice.

        A run that names none is from before there was a choice, and was scored in the physics that the task had then.
        """
        original = stored_task(self.arm.task, {}).physics_name if self.arm.task in TASKS else ""
        return [(run.judge or original) if original and "greedy" in run.measures else "" for run in self.runs]

    def values(self, measure: str) -> Array:
        return np.array([summary.measures.get(measure, math.nan) for summary in self.runs])

    def points(self, measure: str) -> Array:
        """The value of each run that has one."""
        values = self.values(measure)
        return np.asarray(values[~np.isnan(values)])

    def estimate(self, measure: str, statistic: Statistic) -> Estimate:
        return estimate(self.points(measure), statistic, self.limits(measure))

    def to_solve(self, axis: str) -> float:
        """The median cost of solving the task, along an axis."""
        return median_to_solve([summary.to_solve[AXES.index(axis)] for summary in self.runs])

    def spent(self, axis: str) -> float:
        """What a run took in all, on average."""
        return float(np.mean([summary.spent[AXES.index(axis)] for summary in self.runs])) if self.runs else math.nan

    def curve(self, name: str, axis: str, statistic: Statistic) -> tuple[Array, Estimate] | None:
        """The places along an axis, and the runs' average at each with its band."""
        if (sampled := self.sampled(name, axis)) is None:
            return None
        grid, values = sampled
        limits = self.limits(name)
        if name == "return":  # it rises step by step, where a greedy score can leap
            limits = limits._replace(elapsed=np.linspace(0, 1, POINTS), highest_soon=levels_soon(values).max(0))
        return grid, estimate(values, statistic, limits)

    def _tables(self, curve: str) -> list[Array]:
        return [summary.curves[curve] for summary in self.runs if curve in summary.curves]

    def sampled(self, name: str, axis: str) -> tuple[Array, Array] | None:
        """Every run's curve at the same places, up to the median run's end. A shorter run holds its last value."""
        tables, column = self._tables(name), AXES.index(axis)
        if not tables or np.isnan(tables[0][0, column]):
            return None
        start, end = np.median([table[[0, -1], column] for table in tables], axis=0)
        grid = np.linspace(start, end, POINTS)
        return grid, np.array([np.interp(grid, table[:, column], table[:, -1]) for table in tables])

    @cached_property
    def _task(self) -> Task | None:
        """Its task, if that is built in. An outside environment is never made just to show results."""
        return stored_task(self.arm.task, self.arm.config["task_settings"]) if self.arm.task in TASKS else None

    @cached_property
    def _task_scores(self) -> tuple[tuple[float, float], float | None]:
        """The range of the task's returns, and its solved line."""
        if (task := self._task) is not None:
            return task.return_range(task.params), task.solved_score
        lines = (summary.solved_score for summary in self.runs if summary.solved_score is not None)
        return (-math.inf, math.inf), next(lines, None)

    @property
    def solved_score(self) -> float | None:
        return self._task_scores[1]

    def training_ranges(self, measure: str) -> Array:
        """The lowest and highest level of each run's curve for a measure. A return may also reach the solved line."""
        curve = CURVE_OF.get(measure, measure)
        ranges = np.array([(table[:, -1].min(), table[:, -1].max()) for table in self._tables(curve)], float)
        ranges = ranges.reshape(-1, 2)
        if curve in ("return", "greedy") and self.solved_score is not None:
            ranges[:, 1] = ranges[:, 1].clip(self.solved_score)
        return ranges - ranges[:, :1] if measure == "fall" else ranges

    def limits(self, measure: str) -> Limits:
        """What another run could give, for a measure or a curve."""
        low, high = self._task_scores[0]
        possible = {
            "fall": (0, high - low),
            "length": (0, math.inf),
            "overestimate": (-math.inf, math.inf),
            "shaped": (-math.inf, math.inf),
        }.get(measure, (low, high))
        ranges = self.training_ranges(measure)
        return Limits(*possible, ranges.min(initial=math.inf), ranges.max(initial=-math.inf))

    def sweep_estimate(self, sweep: int, statistic: Statistic) -> Estimate:
        """The runs' average score at each point of a sweep, with its interval. Each array has the sweep's shape."""
        planned = self.arm.sweeps[sweep]
        usual = self.limits("greedy")
        estimates = []
        for trial in planned.trials:
            limits = usual
            if self._task is not None:  # a setting such as the time limit changes which scores are possible
                low, high = self._task.return_range(self._task.configured(trial.settings).params)
                limits = usual._replace(lowest_possible=low, highest_possible=high)
            estimates.append(estimate(self.swept_scores(trial), statistic, limits))
        return Estimate(*(np.reshape(part, planned.shape) for part in zip(*estimates, strict=True)))

    def mean_over_sweep(self, sweep: int) -> Estimate:
        """The interquartile mean, over runs, of each run's mean score at all the points of a sweep."""
        keys = [trial.key for trial in self.arm.sweeps[sweep].trials]
        complete = [summary.swept for summary in self.runs if summary.swept.keys() >= set(keys)]
        return estimate(
            [float(np.mean([swept[key] for key in keys])) for swept in complete], "iqm", self.limits("greedy")
        )

    def swept_scores(self, trial: Trial) -> list[float]:
        """The score of each run that has been through a trial."""
        key = trial.key
        return [summary.swept[key] for summary in self.runs if key in summary.swept]

    def _contest_scores(self, measure: str) -> Array:
        """The scores that `beats` compares.

        A failed run with no value has NaN. Any other run with none, such as one that ended no episode, is left out.
        """
        values = self.values(measure)
        failed = np.array([bool(summary.error) for summary in self.runs], bool)
        return np.asarray(values[failed | ~np.isnan(values)])

    def beats(self, other: "ArmResults", measure: str = "final") -> Estimate:
        """The chance that one of its runs beats one of the other row's. A failed run with no value loses."""
        mine, theirs = self._contest_scores(measure), other._contest_scores(measure)
        if not (len(mine) and len(theirs)):
            return Estimate(math.nan, math.nan, math.nan)
        return probability_of_improvement(mine, theirs)

    @property
    def best_run(self) -> int | None:
        scored = [summary for summary in self.runs if summary.curves]
        return max(scored, key=lambda summary: summary.measures.get("greedy", -math.inf)).run if scored else None


@dataclass(frozen=True)
class StudyResults:
    """All the rows of a study, as far as it has got."""

    plan: Plan
    arms: tuple[ArmResults, ...]
    policy_of: Callable[[int, int], Policy]  # by arm and run
    monitors: tuple[ArmResults, ...] = ()  # runs of Stable-Baselines3, to be drawn beside the rows

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(one.arm.task for one in self.arms))

    @property
    def finished(self) -> int:
        return sum(len(one.runs) for one in self.arms)

    @property
    def total(self) -> int:
        return len(self.arms) * self.plan.runs

    @property
    def tested(self) -> bool:
        """Whether its greedy scores are from fresh starts. If not, all are the scores that chose the policies."""
        return all(summary.tested for one in self.arms for summary in one.runs if "greedy" in summary.measures)

    @property
    def lacks_episodes(self) -> bool:
        """Whether its runs were evaluated but played no training episode, as when all learn from data."""
        curves = {name for one in (*self.arms, *self.monitors) for summary in one.runs for name in summary.curves}
        return bool(curves) and "return" not in curves

    @property
    def first_curve(self) -> str:
        """The curve to show first: the plan's, unless that needs training episodes and there are none."""
        return "greedy" if self.lacks_episodes and self.plan.curve in ("return", "length") else self.plan.curve

    def meaning(self, measure: str) -> str:
        """What a measure means, in words."""
        return UNTESTED_GREEDY if measure == "greedy" and not self.tested else MEASURES[measure]

    def on(self, task: str) -> list[ArmResults]:
        """The rows of one task."""
        return [one for one in self.arms if one.arm.task == task]

    def favourites(self) -> list[ArmResults]:
        """The row of its first task that the plan's `predict` asks for: the highest curve, or the shortest episodes.

        After it come any that lie within its interval. With an `[evaluate]` table, it is the highest over that.
        """
        arms, curve = self.on(self.tasks[0]), self.first_curve
        if curve == "length":
            return [min(arms, key=lambda one: one.spent("steps") / (one.spent("episodes") or 1))]
        measure = {"return": "final"}.get(curve, curve)
        found = [(one.mean_over_sweep(0) if one.arm.sweeps else one.estimate(measure, "iqm"), one) for one in arms]
        (top, best), *rest = sorted(found, key=lambda pair: -np.nan_to_num(pair[0].value, nan=-np.inf))
        return [best, *(one for figure, one in rest if figure.value >= top.low)]

    def best_policy(self, chosen: ArmResults) -> Policy | None:
        index = next(index for index, one in enumerate(self.arms) if one is chosen)
        return None if chosen.best_run is None else self.policy_of(index, chosen.best_run)

    def save_summary(self, path: Path) -> None:
        """Write all run summaries and each arm's best policy, in one file small enough to ship."""
        policies = [None if (best := self.best_policy(one)) is None else best.state() for one in self.arms]
        tree = {"plan": self.plan.model_dump(), "arms": [asdict(one) for one in self.arms], "policies": policies}
        write_atomically(path, pack(tree, "study summary", FORMAT))

    @classmethod
    def load_summary(cls, path: Path) -> Self:
        with reading(path, "study summary", 512 * MB):
            tree = unpack(path, "study summary", FORMAT)
            arms = map(ArmResults.from_stored, tree["arms"])
            return cls(Plan.parse(tree["plan"]), tuple(arms), lambda arm, _: policy_from_state(tree["policies"][arm]))

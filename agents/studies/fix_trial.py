"""Trying a fix: a small study of a run's settings beside a suggested change, and whether the change helped."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from upright.agents.diagnosis.evidence import late_score
from upright.agents.training.config import RunConfig, resolve
from upright.sim.core.errors import UserError
from upright.sim.core.number_text import significant

from .plan import Plan
from .results import StudyResults
from .statistics import probability_of_improvement
from .study import Study

SEEDS = 5  # the fewest with which one row can clearly beat the other, and still lose a pair
ORIGINAL, FIXED = "as it was", "with the fix"
LEAST_GAIN = 0.1  # a gain that matters, as a share of the way to the solved line, or else of the score

Verdict = Literal["helped", "unclear", "hurt"]


@dataclass(frozen=True)
class FixTrial:
    """How each seed ended with the original settings and with the fix. A run that failed has NaN."""

    original: tuple[float, ...]
    fixed: tuple[float, ...]
    solved_score: float | None = None

    @classmethod
    def of(cls, results: StudyResults) -> "FixTrial":
        """The trial that a study of `fix_plan` made."""
        runs = [summary for arm in results.arms for summary in arm.runs]
        if runs and not any("greedy" in summary.curves for summary in runs):
            raise UserError(f"Every run of the trial failed: {runs[0].error}")
        original, fixed = (
            tuple(
                late_score(*one.curves["greedy"][:, [1, -1]].T) if "greedy" in one.curves else math.nan
                for one in arm.runs
            )
            for arm in results.arms
        )
        return cls(original, fixed, next((one.solved_score for one in runs if one.solved_score is not None), None))

    @property
    def verdict(self) -> Verdict:
        """It is clear only if the interval of the chance of improvement leaves out a half, and the change matters."""
        chance = probability_of_improvement(self.fixed, self.original)
        before, after = _median(self.original), _median(self.fixed)
        worse = min(before, after)
        room = abs(worse) if self.solved_score is None else max(self.solved_score - worse, 0)
        if math.isfinite(worse) and abs(after - before) <= LEAST_GAIN * room:
            return "unclear"
        if chance.low > 0.5:
            return "helped"
        return "hurt" if chance.high < 0.5 else "unclear"

    @property
    def message(self) -> str:
        """The verdict in words, with its numbers."""
        opening = {
            "helped": "The fix clearly helped",
            "hurt": "The fix clearly made it worse",
            "unclear": "The fix made no clear difference",
        }[self.verdict]
        return (
            f"{opening}. Over {len(self.fixed)} new seeds, runs ended at a median score of {_summary(self.fixed)} "
            f"with it, and {_summary(self.original)} without."
        )

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, Any]:
        scores = {"original": self.original, "fixed": self.fixed}
        plain = {name: [None if math.isnan(one) else one for one in row] for name, row in scores.items()}
        return {"verdict": self.verdict, "message": self.message} | plain


def _median(scores: Sequence[float]) -> float:
    return float(np.median(np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf)))


def _summary(scores: Sequence[float]) -> str:
    """The median and the range of the runs that have a score, and how many failed."""
    found = [score for score in scores if not math.isnan(score)]
    if not found:
        return "nothing (all failed)"
    failed = f"; {len(scores) - len(found)} failed" if len(found) < len(scores) else ""
    return f"{significant(_median(found))} (from {significant(min(found))} to {significant(max(found))}{failed})"


def with_fix(config: RunConfig, settings: Mapping[str, Any]) -> RunConfig:
    """A run's config with a finding's settings, which also replace any changes of them during the run."""
    values = config.to_dict()
    values["changes"] = [change for change in values.get("changes", []) if change["name"] not in settings]
    return resolve(config.task, None, values, settings)


def fix_plan(config: RunConfig, settings: Mapping[str, Any], seeds: int = SEEDS) -> Plan:
    """A study of two rows on new seeds: the run as it was, and then with these settings."""
    fixed = with_fix(config, settings)
    if fixed.options.seed != config.options.seed:
        raise UserError("A trial chooses new seeds itself, so the seed cannot be its fix.")
    pair = {ORIGINAL: config.to_dict(), FIXED: fixed.to_dict()}
    if pair[ORIGINAL] == pair[FIXED]:
        raise UserError("The run already has those settings, so there is nothing to compare.")
    plan = Plan.repeating(pair, seeds)
    variants = {name: plan.variants[name] | {key: pair[name][key] for key in ("steps", "episodes")} for name in pair}
    return plan.replace(title="Trying a fix", curve="greedy", variants=variants, until_solved=False)


def try_fix(
    config: RunConfig,
    settings: Mapping[str, Any],
    on_progress: Callable[[int, int], None] = lambda *_: None,
    cancelled: Callable[[], bool] = lambda: False,
    workers: int | None = None,
    on_results: Callable[[StudyResults], None] = lambda _: None,
) -> FixTrial | None:
    """Run `fix_plan` in other processes, and keep no files. It returns None if it was cancelled.

    `on_results` gets the results so far, at the start and whenever a run has finished.
    """
    published = -1

    def report(finished: int, total: int) -> None:
        nonlocal published
        on_progress(finished, total)
        if finished != published:
            published = finished
            on_results(study.results())

    with tempfile.TemporaryDirectory() as folder:
        study = Study.at(Path(folder), fix_plan(config, settings))
        study.run(workers, None, report, cancelled)
        results = study.results()
    return FixTrial.of(results) if results.finished == results.total else None

"""One run of a trial, as a worker does it."""

import contextlib
import math
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from upright.agents.studies.job import CodeEdited, Job, MachineFailure, is_the_machines, reason_for, with_users_code

from .trials import Ending, Goal, RunResult

if TYPE_CHECKING:
    from upright.agents.training.config import RunConfig
    from upright.agents.training.run import Run

CHECKPOINTS = (0.3, 0.6)  # the shares of a run at which it may be stopped for a poor score
_SLICE_SECONDS = 0.02


@dataclass(frozen=True)
class Limits:
    """When a run is stopped before the end of its budget."""

    seconds: float  # of CPU time, which is the same for every run of a search
    goal: Goal
    cost: float = math.inf  # the steps or seconds after which solving the task would be too late to matter
    least_scores: tuple[float, ...] = ()  # that it must have at each checkpoint


@dataclass(frozen=True, kw_only=True)
class TrialJob(Job):
    """A job whose `arm` is a trial's number, and whose `run` is the seed."""

    limits: Limits


def run_trial_job(job: TrialJob) -> RunResult | MachineFailure | CodeEdited:
    """Do a job in a worker. An error of the algorithm's own is a result, since the settings may have caused it."""

    def train(config: "RunConfig") -> RunResult:
        try:
            return train_within(config, job.limits)
        except Exception as error:
            if is_the_machines(error):
                raise
            return RunResult(config.options.seed, "failed", error=reason_for(error))

    return with_users_code(job, train)


def train_within(config: "RunConfig", limits: Limits) -> RunResult:
    """Train until the run is over, or has reached one of the limits."""
    from upright.agents.training.run import Run

    run = Run(config, diagnostics=False)
    threadpool_limits(1)
    began = time.monotonic()
    scores: list[float] = []
    ending: Ending | None = None
    uncounted = 0.0  # the evaluation of the untrained policy, whose episodes may be long enough to use up the limit
    with contextlib.closing(run):
        while run.outcome is None and ending is None:
            run.advance(_SLICE_SECONDS)
            if not run.steps:
                uncounted = run.eval_seconds
            if run.outcome is None and run.evaluation_progress is None and run.progress < 1:
                share_of_time = (run.train_seconds + run.eval_seconds - uncounted) / limits.seconds
                ending = _reason_to_stop(run, limits, share_of_time, scores)
        if ending == "out of time":
            run.score_at_a_stop()
    result = RunResult(
        seed=config.options.seed,
        ending=ending or "finished",
        score=run.best.score,
        solved=run.solved,
        steps=int(run.steps),
        seconds=run.train_seconds,
        wall_seconds=time.monotonic() - began,
        progress=run.progress,
        scores_so_far=scores,
    )
    if run.solved_at is not None:
        row = run.history.evaluations.rows[run.solved_at]
        result = replace(result, steps=int(row["step"]), seconds=float(row["seconds"]))
    if run.outcome == "diverged":
        result = replace(result, ending="failed", error="Diverged to NaN.")
    return result


def _reason_to_stop(run: "Run", limits: Limits, share_of_time: float, scores: list[float]) -> Ending | None:
    """Why a run should stop now, if it should. Its best score is added to `scores` at each checkpoint."""
    if run.best.score is None or not run.steps:
        return None
    if share_of_time >= 1:
        return "out of time"
    if (run.steps if limits.goal == "steps" else run.train_seconds) > limits.cost:
        return "stopped early"
    passed = len(scores)
    if passed < len(CHECKPOINTS) and max(run.progress, share_of_time) >= CHECKPOINTS[passed]:
        scores.append(run.best.score)
        has_been_evaluated = run.best.steps > 0  # until then, the score is that of the random initial weights
        if has_been_evaluated and passed < len(limits.least_scores) and run.best.score < limits.least_scores[passed]:
            return "stopped early"
    return None

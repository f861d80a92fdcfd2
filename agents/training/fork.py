"""A new run that shares another's past, and then goes its own way."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.algorithms.settings import MAX_STEPS
from upright.agents.files.policy_file import load_policy
from upright.agents.files.run_status import read_status
from upright.agents.support.disk import exists
from upright.sim.core.errors import UserError
from upright.sim.core.sb3_names import match_setting

from .choosing import choices_of
from .config import FREE_OPTIONS, Fork, RunConfig, RunOptions, changed, check_budget
from .history import History
from .past_run import START, PastRun
from .run import Run

_COMPARED = ["step", "return", "length"]


def _split_values(config: RunConfig, values: Mapping[str, Any]) -> tuple[dict[str, Any], RunOptions]:
    """The live settings among `values`, checked, and the run's options with the rest."""
    live = [*config.settings.live(), *config.task.params.live()]
    known = [*type(config.settings).model_fields, *RunOptions.model_fields, *type(config.task.params).model_fields]
    named = {match_setting(key.rpartition(".")[2], known, values): one for key, one in values.items()}
    if fixed := [name for name in named if name not in (*live, *FREE_OPTIONS)]:
        raise UserError(
            f"'{fixed[0]}' cannot change in the middle of a run, so it needs a new run rather than a fork. "
            f"These can: {', '.join([*live, *FREE_OPTIONS])}."
        )
    for name in named.keys() & live:
        changed(config.settings, config.task, name, named[name])
    free = {name: value for name, value in named.items() if name not in live}
    unbudgeted = {"steps": 0, "episodes": 0} if free.keys() & {"steps", "episodes"} else {}
    options = config.options.replace(**unbudgeted | free)
    check_budget(options)
    return {name: named[name] for name in named if name in live}, options


def _matches_parent(run: Run, past: History, since: int) -> bool:
    """Whether its episodes from number `since` on, and the snapshots that both have kept, are the parent's."""
    mine, theirs = run.history.episodes.rows, past.episodes.rows
    shared = slice(since, min(len(mine), len(theirs)))
    weights = {one.step: one.policy.actor for one in past.snapshots}
    if 0 in weights and not run.steps:
        return run.policy().actor.fingerprint == weights[0].fingerprint
    return np.array_equal(mine[shared][_COMPARED], theirs[shared][_COMPARED]) and all(
        one.policy.actor.fingerprint == weights[one.step].fingerprint
        for one in run.history.snapshots[-1:]
        if one.step in weights
    )


def _catch_up(run: Run, past: History, step: float, progress: Callable[[Run], None]) -> bool:
    """Train as far as `step`, or to the end of the budget. Returns whether it is still the parent's run."""
    checked = 0
    while _matches_parent(run, past, checked):
        if run.outcome == "diverged" or (run.steps >= step and not run.is_finite):
            raise UserError(
                f"The run diverged at step {run.steps:,}, so there is nothing to go on from. Fork it earlier."
            )
        if run.steps >= step or run.outcome:
            return True
        checked = run.history.episodes.count
        progress(run)
        run.advance(0.01, step - run.steps)
    return False


def _repeated(
    past: PastRun, new_run: Callable[[RunConfig], Run], step: int, progress: Callable[[float], None]
) -> Run | None:
    """The parent trained again as far as `step`, unless it turns out differently."""
    endless = past.config.options.replace(steps=MAX_STEPS, episodes=0, until_solved=False)
    run = new_run(replace(past.config, options=endless))
    catch_up = partial(_catch_up, run, past.history, progress=lambda run: progress(run.steps / step))
    for moment, count in Counter(past.history.evaluations.rows["step"][1:-1].tolist()).items():
        if moment > step or not catch_up(moment):
            break
        scheduled = 1 if run.steps > run.evaluator.next_step else 0
        if count > scheduled:  # an evaluation out of turn: a budget ended here, and was extended
            run.replan(endless.replace(steps=run.steps), run.pending_changes)
            catch_up(math.inf)
            run.replan(endless, run.pending_changes)
    return run if catch_up(step) else None


def _from_snapshot(past: PastRun, new_run: Callable[[RunConfig], Run], step: int, options: RunOptions) -> Run:
    """A run with the weights and curves of the nearest snapshot, but neither its optimiser nor its memory."""
    usable = [
        one
        for one in past.history.snapshots
        if one.step <= step or (one.step < (options.steps or math.inf) and one.episode < (options.episodes or math.inf))
    ]
    snapshot = min(usable, key=lambda one: abs(one.step - step), default=None)
    if snapshot is None:
        raise UserError("This release or processor does not repeat the run, and it has no snapshot to go on from.")
    changes = (one._replace(tick=0 if one.step <= snapshot.step else None) for one in past.config.changes)
    run = new_run(replace(past.config, changes=tuple(changes)))
    run.load_snapshot(snapshot.policy, past.history.until(snapshot))
    return run


def fork(
    folder: Path,
    step: int,
    values: Mapping[str, Any],
    progress: Callable[[float], None] = lambda _: None,
    later_changes: bool = True,
) -> Run:
    """The run in `folder` as it was at `step`, with these settings from then on.

    Its past is trained again, and held against the record. Another release or processor may not repeat it; the fork
    then starts from the nearest snapshot, and its `config.fork` says so. With `later_changes` it makes those that the
    parent made, except to the settings given here.
    """
    past = PastRun.read(folder)
    reached = read_status(folder).steps
    settings, options = _split_values(past.config, values)
    if not 0 <= step <= reached:
        raise UserError(f"The run has steps from 0 to {reached:,}, so it cannot be forked at {step:,}.")
    played = int((past.history.episodes.rows["step"] < step).sum())
    if options != past.config.options and (0 < options.steps < step or 0 < options.episodes < played):
        raise UserError(f"That budget ends before the fork, which comes after {step:,} steps and {played:,} episodes.")
    start = load_policy(folder / START) if exists(folder / START) else None

    def new_run(config: RunConfig) -> Run:
        return Run(config, start, choices=choices_of(config, folder))

    repeated = _repeated(past, new_run, step, progress)
    run = repeated or _from_snapshot(past, new_run, step, options)
    run.config = replace(run.config, fork=Fork(folder.resolve().name, run.steps, exact=run is repeated))
    run.replan(options, tuple(one for one in run.pending_changes if later_changes and one.name not in settings))
    for name, value in settings.items():
        run.change(name, value)
    return run


def fork_notice(origin: Fork) -> str:
    """A message that says where a fork began, and whether it repeats its parent exactly."""
    if origin.exact:
        return f"Forked from {origin.parent} at step {origin.step:,}."
    return (
        f"The past of {origin.parent} cannot be repeated here: another release or processor made it, or a snapshot "
        f"began it. So the fork goes on from its nearest snapshot, at step {origin.step:,}, with a fresh optimiser and "
        "memory."
    )

"""A run as one file, and the checks that the file belongs in the folder where it is found."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.files.policy_file import load_policy
from upright.agents.files.run_status import CHECKPOINT, FORMAT
from upright.agents.support.disk import exists, reading
from upright.agents.support.tensor_tree import pack, unpack
from upright.sim.core.errors import UserError

from .choosing import choices_of
from .config import FREE_OPTIONS, RunConfig, stored_config
from .migrations import from_format_1, from_format_2, keep_step_size
from .past_run import (
    BEST,
    CONFIG,
    DATA,
    MAX_BYTES,
    START,
    history_from_state,
    history_state,
    read_config,
    read_history_state,
)
from .run import Run


def pack_checkpoint(run: Run) -> bytes:
    tree = {"config": run.config.to_dict(), "run": run.state(), "history": history_state(run.history)}
    return pack(tree, "checkpoint", FORMAT)


def load_checkpoint(folder: Path) -> Run:
    """The run as its checkpoint left it, with what the folder has gained since: edits, and a better best."""
    with reading(folder / CHECKPOINT, "checkpoint", MAX_BYTES):
        state = unpack(folder / CHECKPOINT, "checkpoint", FORMAT)
        config = replace(stored_config(state["config"]), data_copy=folder / DATA)
        run = Run(config, choices=choices_of(config, folder))
        format_1 = int(state["format"]) == 1
        if format_1:
            from_format_1(state["run"], run.learner, given_initial=exists(folder / START))
        if int(state["format"]) <= 2:
            from_format_2(state["run"], run.learner)
        run.restore(state["run"])
        run.history = history_from_state(folder, state["history"])
    _check_same_past(run, folder)
    if exists(folder / CONFIG):
        _apply_config_edits(run, read_config(folder), folder)
    if format_1:
        keep_step_size(run)
    with contextlib.suppress(UserError):
        run.start = load_policy(folder / START)
    with contextlib.suppress(UserError):
        best = load_policy(folder / BEST)
        if (best.task, best.algorithm, best.seed) == (run.task, run.config.algorithm.name, run.config.options.seed):
            run.evaluator.keep_best(best)
    return run


def _check_same_past(run: Run, folder: Path) -> None:
    """Refuse a checkpoint that comes from another run than the folder's history.

    A crash can leave either file ahead of the other, but the episodes that both hold must be the same.
    """
    try:
        theirs = read_history_state(folder)["episodes"]
    except UserError:  # the checkpoint has a copy
        return
    mine = run.history.episodes.rows[: len(theirs["step"])]
    if not all(np.array_equal(mine[key], theirs[key][: len(mine)], equal_nan=True) for key in ("step", "return")):
        raise UserError(f"Cannot resume {folder}: its checkpoint comes from another run than the rest of the folder.")


def _fixed(config: RunConfig) -> dict[str, Any]:
    """What cannot change once a run has begun."""
    settings = {one.name: getattr(config.settings, one.name) for one in config.settings.declared() if not one.live}
    params = config.task.params
    return (
        {"task": config.task.name, "algorithm": config.algorithm.name, "preset": config.preset}
        | config.options.model_dump(exclude=set(FREE_OPTIONS))
        | {f"task.{name}": value for name, value in params.model_dump(exclude=set(params.live())).items()}
        | {f"algorithm.{name}": value for name, value in settings.items()}
        | ({} if config.preferences is None else config.preferences.model_dump(exclude={"comparisons"}))
    )


def _apply_config_edits(run: Run, written: RunConfig, folder: Path) -> None:
    """Take up the edits to config.toml. An edit to a live setting becomes a change at the present step."""
    mine, theirs = _fixed(run.config), _fixed(written)
    made = len(run.config.changes) - len(run.pending_changes)
    conflicts = [
        f"{name.rpartition('.')[2]} is {theirs.get(name)} in {CONFIG}, but {value} in the checkpoint"
        for name in mine | theirs
        if theirs.get(name) != (value := mine.get(name))
    ]
    missed = any(c.step < run.steps if c.tick is None else c.tick < run.ticks for c in written.changes[made:])
    if missed or written.changes[:made] != run.config.changes[:made]:
        conflicts.append(f"the [[changes]] in {CONFIG} are not those that the checkpoint has been through")
    if conflicts:
        raise UserError(
            f"Cannot resume {folder}: {conflicts[0]}. That cannot change during a run. Undo the edit, or use the file "
            "for a new run with --config. If you made no edit, the checkpoint comes from another run."
        )
    run.config = replace(run.config, fork=written.fork)  # its parent may have been renamed
    if written.preferences:
        run.ask_for(written.preferences.comparisons)
    run.replan(written.options, written.changes[made:])
    for edited, stored in ((written.task.params, run.config.task.params), (written.settings, run.config.settings)):
        for name, value in edited:
            if value != getattr(stored, name):
                run.change(name, value)

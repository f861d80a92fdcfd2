"""Train to the end in the calling thread: for the command line, scripts and notebooks."""

import contextlib
import math
import os
import threading
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.algorithms.by_class import algorithm_name
from upright.agents.algorithms.catalogue import Algorithm, get_algorithm
from upright.agents.files.data_set import checked_data, keep_data
from upright.agents.files.library import as_policy, find_file
from upright.agents.policies.policy import Policy
from upright.agents.preferences.scripted import Chooser
from upright.agents.support.disk import CannotWrite
from upright.agents.support.interrupts import on_interrupt
from upright.agents.support.progress import script_progress
from upright.sim.catalogue import find_task
from upright.sim.core.errors import UserError, notify
from upright.sim.core.task import Task, score_text

from . import fork as forking
from .choosing import Prefer, Unanswered, ask_again, new_run, unused_choices_notice
from .config import RunOptions, resolve
from .past_run import read_settings
from .record import RunRecord
from .run import Run
from .run_folder import RunFolder, check_empty
from .teach import settings_to_continue

Callback = Callable[[Run], Any]
FileName = str | os.PathLike[str]


class _Calls:
    """Calls a script's callback after each evaluation, until it returns False or raises an error."""

    def __init__(self, run: Run, callback: Callback | None) -> None:
        self._run = run
        self._callback = callback
        self._evaluations = run.history.evaluations.count
        self.stopped = False
        self.error: Exception | None = None
        run.pauses_after_evaluations = callback is not None

    def call_if_due(self) -> None:
        run = self._run
        if self._callback is None or run.is_evaluating or run.history.evaluations.count == self._evaluations:
            return
        self._evaluations = run.history.evaluations.count
        try:
            answer = self._callback(run)
            self.stopped = isinstance(answer, bool | np.bool_) and not answer
        except Exception as error:  # the learner is sound, so the run is saved as after any other stop
            self.stopped = True
            self.error = error


def train_to_end(
    folder: RunFolder,
    on_slice: Callable[[Run], None] = lambda _: None,
    last_step: float = math.inf,
    warn: Callable[[str], None] = warnings.warn,
    callback: Callback | None = None,
) -> None:
    """Train until the run is over or has reached `last_step`, and save it.

    An interrupt never lands in a tick or a save: the run is saved, and then KeyboardInterrupt is raised.
    """
    run = folder.run
    interrupted = threading.Event()
    calls = _Calls(run, callback)
    warned = False
    with contextlib.closing(run), contextlib.closing(folder), on_interrupt(interrupted.set):
        try:
            while run.outcome is None and run.steps < last_step and not (interrupted.is_set() or calls.stopped):
                try:
                    folder.advance(0.1, last_step - run.steps)
                except Unanswered:
                    interrupted.set()
                except CannotWrite as error:
                    if not warned:
                        warn(f"{error} Training goes on, and saving will be tried again.")
                    warned = True
                with contextlib.suppress(OSError):  # a closed terminal takes no progress bar
                    on_slice(run)
                calls.call_if_due()
            folder.save(active=False)
        except CannotWrite as error:
            if folder.rescue():
                raise UserError(f"{error} The run was saved in {folder.path} instead.") from error
            raise
        except BaseException as error:
            with contextlib.suppress(Exception):  # the first error is the one to report
                folder.save(error=error)
            raise
    if calls.error:
        raise calls.error
    if run.outcome is None and interrupted.is_set():
        raise KeyboardInterrupt
    if notice := unused_choices_notice(run):
        notify(notice)


def last_step_after(run: Run, more: int | None) -> float:
    """The step at which to stop a resumed run that is to take `more` steps. Its budget grows if it must."""
    if not more:
        return math.inf
    if run.outcome or 0 < run.config.options.steps <= run.steps + more:
        run.extend(more)
        return math.inf
    return run.steps + more


def _finish(folder: RunFolder, callback: Callback | None, progress: bool | None, last_step: float = math.inf) -> Run:
    """Train for a script, and show the progress."""
    run = folder.run
    with script_progress(f"{run.config.algorithm.title} on {run.task.name}", progress) as show:

        def report(run: Run) -> None:
            best = "" if run.best.score is None else f", best {score_text(run.best.score)}"
            show(1.0 if run.outcome == "solved" else run.progress, f"{run.steps:,} steps{best}")

        try:
            train_to_end(folder, report, last_step, callback=callback)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"Stopped and saved. Go on with upright.resume({str(folder.path)!r}).") from None
    return run


def _check_callback(callback: Any) -> None:
    if callback is not None and not callable(callback):
        raise UserError(f"A callback is a function that takes the run; not {repr(callback)[:60]}.")


def _with_data_file(task: Any, algorithm: str, from_file: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with `data` as the name of a file. Arrays are written to one in the user's data folder."""
    data = settings.get("data")
    own_settings = type(task.params) if isinstance(task, Task) else task.settings
    if isinstance(data, str) or "data" in own_settings.model_fields | get_algorithm(algorithm).Settings.model_fields:
        return settings
    others = {key: value for key, value in settings.items() if key != "data"}
    if data is None:
        return others
    if not isinstance(data, Mapping | os.PathLike):
        raise UserError(f"data is a file, a folder of replays, or a dictionary of arrays; not {repr(data)[:60]}.")
    if isinstance(data, Mapping):
        world = resolve(task, algorithm, from_file, others).task
        try:
            checked = checked_data(data, world)
        except ValueError as error:  # NumPy refuses a pickle with one too
            raise UserError(f"Cannot use the data: {error}") from None
        data = keep_data(checked, world.name)
    return others | {"data": os.fspath(data)}


def train(
    task: Any,
    algorithm: str | Algorithm,
    *,
    preset: str | None = None,
    config: FileName | None = None,
    out: FileName | None = None,
    start: Policy | FileName | None = None,
    prefer: Prefer = None,
    tensorboard: bool = False,
    callback: Callback | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Run:
    """Train, keeping the run in `out` or in the user's data folder. Keywords are any settings that `--set` takes.

    `task` is a name, or an environment's class, factory or instance. `algorithm` is a name or a class. `config` is a
    TOML file of settings. `callback(run)` is called after each evaluation, and stops the run by returning False.
    With `data` it learns from that alone: a data set's file, a folder of replays, or arrays under D4RL's keys.

    With `prefer` it learns from choices between clips. That is a function which takes two clips and returns 0, 1 or
    None, or else a run whose stored choices to use.
    """
    _check_callback(callback)
    name = algorithm_name(algorithm)
    found = find_task(task, may_import=True)  # a policy to start from may need its code
    names = [*RunOptions.model_fields, *get_algorithm(name).Settings.model_fields]
    from_file, origin = ({}, None) if config is None else read_settings(Path(config), names)
    start = origin if start is None else start
    policy = None if start is None else as_policy(start)
    from_policy: dict[str, Any] = {}
    if policy is not None and policy.task_name == found.name:
        with contextlib.suppress(UserError):  # a plugin may adopt any policy, and the learner refuses what it cannot
            from_policy = settings_to_continue(policy, name)
    settings = _with_data_file(found, name, from_file, settings)
    run = new_run(found, name, [from_policy, from_file, settings], preset, policy, prefer, config)
    return _finish(RunFolder.create(run, None if out is None else Path(out), tensorboard), callback, progress)


def _folder_of(run: RunRecord | FileName) -> Path:
    if not isinstance(run, RunRecord):
        return find_file(os.fspath(run))
    if run.folder is None:
        raise UserError("A study keeps no checkpoints of its runs. Train one with the same settings and seed instead.")
    return run.folder


def resume(
    run: RunRecord | FileName,
    steps: int | None = None,
    *,
    prefer: Chooser | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> Run:
    """Go on with a run exactly where it stopped: to the end of its budget, or for this many more steps.

    A run that learns from choices asks `prefer` for any that it still lacks.
    """
    _check_callback(callback)
    more = None if steps is None else RunOptions.parse({"steps": steps}).steps
    folder = RunFolder.resume(_folder_of(run))
    with contextlib.ExitStack() as undo:
        undo.callback(folder.close)
        ask_again(folder.run, prefer)
        undo.pop_all()
    if folder.notice:
        notify(folder.notice)
    return _finish(folder, callback, progress, last_step_after(folder.run, more))


def fork(
    run: RunRecord | FileName,
    at: int,
    *,
    out: FileName | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Run:
    """Repeat a run as far as step `at`, change some settings there, and train on as a new run."""
    _check_callback(callback)
    step = RunOptions.parse({"steps": at}).steps
    path = None if out is None else Path(out)
    if path is not None:
        check_empty(path)
    with script_progress("repeating its past", progress) as show:
        branch = forking.fork(_folder_of(run), step, settings, show)
        show(1.0)
    if branch.config.fork and not branch.config.fork.exact:
        notify(forking.fork_notice(branch.config.fork))
    return _finish(RunFolder.create(branch, path), callback, progress)

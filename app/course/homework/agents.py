"""An exercise's run, with a student's function, algorithm or settings in it."""

import contextlib
import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from threading import Lock
from time import monotonic
from typing import Any

from upright.agents.algorithms.catalogue import ALGORITHMS, get_algorithm
from upright.agents.algorithms.learner import Learner
from upright.agents.algorithms.overrides import check_overrides
from upright.agents.training.config import RunConfig, resolve
from upright.sim.catalogue import get_task
from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.task import Task

from .exercise import Exercise
from .hand_in import MODULE, Prints, fault, load, traced
from .results import HandInError
from .student_code import Code

CALL_SECONDS = 5
_LOAD_SECONDS = 6 * CALL_SECONDS  # a hand-in may import torch
_HAND_IN = "hand-in"  # the name of a student's algorithm
_EVALUATIONS = 20  # in a run that has to reach a score, for choosing its best policy
_REDIRECTING = Lock()  # two threads that both replaced sys.stdout could restore it wrongly


def plain_config(exercise: Exercise) -> RunConfig:
    """The exercise's run, with nothing of the student's in it. Its RUN must name an algorithm."""
    with exercise.teachers_code():
        return resolve(None, None, exercise.definition.RUN)


def task_of(exercise: Exercise) -> Task:
    """The task that the exercise trains on, with the settings that its RUN gives it."""
    run = exercise.definition.RUN
    with exercise.teachers_code():
        task = get_task(run["task"])
        names = type(task.params).model_fields
        return task.configured({key: value for key, value in run.items() if find_name(key, names)})


def _with_settings(exercise: Exercise, given: Mapping[str, Any]) -> RunConfig:
    """The run with a student's settings. They may set only the algorithm's, and none that the exercise fixes."""
    run = exercise.definition.RUN
    algorithm = run.get("algorithm") or given.get(find_name("algorithm", given) or "")
    if algorithm is None:
        raise HandInError('The settings name no algorithm. Add one, such as "algorithm": "ppo".')
    names = ["algorithm", "preset", *get_algorithm(str(algorithm)).Settings.model_fields]
    fixed = {*run, "seed", "steps", "episodes", *type(task_of(exercise).params).model_fields}
    for key in given:
        if find_name(key, fixed):
            raise HandInError(f"This exercise fixes '{key}'. Leave it out.")
    return resolve(None, None, {match_name(key, names, "setting"): value for key, value in given.items()}, run)


def _with_algorithm(exercise: Exercise, algorithm: type) -> RunConfig:
    """The run with a student's class, which stays out of the list of algorithms."""
    if not (issubclass(algorithm, Learner) and hasattr(algorithm, "Settings")):
        raise HandInError(f"{algorithm.__name__} should derive from an algorithm, or from Learner with `Settings`.")
    check_overrides(algorithm)
    ALGORITHMS[_HAND_IN] = type(algorithm.__name__, (algorithm,), {"name": _HAND_IN, "title": algorithm.__name__})
    try:
        return resolve(None, None, exercise.definition.RUN | {"algorithm": _HAND_IN})
    finally:
        del ALGORITHMS[_HAND_IN]


def config_for(exercise: Exercise, handed_in: Any, steps: int | None = None) -> RunConfig:
    """The exercise's run, with what a student has handed in. `steps` replaces its budget."""
    if exercise.kind == "settings":
        config = _with_settings(exercise, handed_in)
    elif exercise.kind == "algorithm":
        config = _with_algorithm(exercise, handed_in)
    else:
        assert exercise.definition.agent is not None
        config = replace(plain_config(exercise), algorithm=exercise.definition.agent(handed_in))
    if steps is None:
        return config
    options = config.options.replace(steps=steps, episodes=0, eval_every=max(1, steps // _EVALUATIONS))
    return replace(config, options=options)


def _print_to_files_only(*values: Any, **options: Any) -> None:
    """A student's `print` in training. Turning an array into text takes far longer than an update does."""
    if options.get("file") not in (None, sys.stdout, sys.stderr):
        print(*values, **options)


def driven_config(code: Code, exercise: Exercise) -> RunConfig:
    """The run that the window shows for a hand-in. What the student's function prints in it is dropped.

    This runs the student's code in this process, so mark it first. Only a loop in their own function can be stopped.
    """
    source = code.source
    dropped = Prints(lambda _: None)

    def guarded(call: Callable[..., Any], *arguments: Any) -> Any:
        def check_time(_: int) -> None:
            if monotonic() > deadline:
                raise HandInError(f"One call ran for over {CALL_SECONDS} s. Is there an endless loop?")

        try:
            with _REDIRECTING, contextlib.redirect_stdout(dropped), traced(source.path, check_time):
                deadline = monotonic() + (_LOAD_SECONDS if call is load else CALL_SECONDS)
                return call(*arguments)
        except (Exception, SystemExit) as error:
            words, line = fault(error, source.path)
            raise UserError(f"{code.place(line)[0] or 'Your code'}, in training: {words}") from error

    if "matplotlib" in source.text:  # a figure of theirs must not open from this thread
        importlib.import_module("matplotlib").use("agg")
    handed_in = guarded(load, source, exercise.wanted)
    vars(sys.modules[MODULE]).setdefault("print", _print_to_files_only)
    steps = max((part.steps for part in exercise.parts.values() if part.steps), default=None)
    if exercise.kind == "function":
        config = config_for(exercise, lambda *arguments: guarded(handed_in, *arguments), steps)
    else:
        config = config_for(exercise, handed_in, steps)
    return replace(config, options=config.options.replace(seed=exercise.definition.SEEDS[0]))

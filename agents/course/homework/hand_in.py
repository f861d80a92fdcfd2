"""A student's file, loaded and called. As a program, this is the process in which one is marked.

It is given a folder with `request`, and leaves `reply` there. `line` outlasts a kill: it has the line being run, and
then whether the time being spent is the student's own.
"""

import builtins
import contextlib
import copy
import importlib
import inspect
import json
import mmap
import os
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.own_code import Source, place_of, run_source, what_went_wrong

from .exercises import DRAWS, EXERCISES, Case, Exercise

THEIRS = 4  # the place of that byte


class Unfit(UserError):
    """What is wrong with a hand-in, in words for its author."""


@contextlib.contextmanager
def traced(path: str, on_line: Callable[[int], None]) -> Iterator[None]:
    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_code.co_filename != path:
            return None
        if event == "line":
            on_line(frame.f_lineno)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


def fault(error: BaseException, path: str) -> tuple[str, int]:
    """The words, and the last line of the hand-in that was running, or 0."""
    line, step = 0, error.__traceback__
    while step is not None:
        line, step = step.tb_lineno if step.tb_frame.f_code.co_filename == path else line, step.tb_next
    if isinstance(error, NotImplementedError):
        return "The function is not written yet, or still has the starter's 'raise NotImplementedError'.", line
    words = str(error) if isinstance(error, Unfit) else f"{what_went_wrong(error)}."
    if (place := place_of(error)) and place[0] != path and Path(place[0]).is_relative_to(Path(path).parent):
        words = f"{words[:-1]} (in {Path(place[0]).name}, line {place[1]})."
    return words[0].upper() + words[1:], line


class _Beside(str):
    """The latest hand-in's folder, on the import path."""


def _run_afresh(source: Source) -> ModuleType:
    """With the modules beside it, which are then forgotten, so that an edit to one is never missed."""
    beside, before = Path(source.path).parent, set(sys.modules)
    sys.path[:] = [*(one for one in sys.path if not isinstance(one, _Beside)), _Beside(beside)]
    importlib.invalidate_caches()
    try:
        return run_source(source, "hand_in")
    finally:
        for name in sys.modules.keys() - before:
            if _lies_in(beside, name):
                del sys.modules[name]


def _lies_in(folder: Path, module: str) -> bool:
    return (top := folder / module.partition(".")[0]).with_suffix(".py").exists() or (top / "__init__.py").exists()


def load(source: Source, exercise: Exercise) -> Callable[..., Any]:
    arguments, name = exercise.arguments + ["rng"] * (exercise.gives == "draws"), exercise.function
    wanted = f"def {name}({', '.join(arguments)})"
    function: Callable[..., Any] | None = getattr(_run_afresh(source), name, None)
    if function is None:
        raise Unfit(f"It has no function '{name}'. Keep the line: {wanted}")
    if not callable(function):
        raise Unfit(f"A variable called '{name}' takes the function's place. Give it another name.")
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise Unfit(f"The function takes other arguments than it is given. Keep the line: {wanted}") from None
    return function


def numbers(result: Any) -> Array:
    """Of a list, an array, a generator or a tensor."""
    if result is None:
        raise Unfit("The function returns nothing.")
    try:
        result = result.detach().numpy() if hasattr(result, "detach") else result
        found = np.asarray(list(result) if isinstance(result, Iterator) else result, float)
    except (TypeError, ValueError):
        raise Unfit(f"The function returns {repr(result)[:80]}, where numbers belong.") from None
    if found.size > 10**6:
        raise Unfit(f"The function returns {found.size:,} numbers.")
    return found


def action_of(result: Any, count: int) -> int:
    if (found := numbers(result)).size != 1 or found.item() not in range(count):
        raise Unfit(f"The function returns {result!s:.60}, where an action's number belongs: 0 to {count - 1}.")
    return int(found.item())


def _outcome(function: Callable[..., Any], exercise: Exercise, case: Case) -> Array:
    if exercise.gives == "draws":
        rng, count = np.random.default_rng(0), len(case[0])
        draws = [action_of(function(case[0].copy(), case[1], rng), count) for _ in range(DRAWS)]
        if not case[1]:  # of equally good actions, any is right
            draws = [case[0].tolist().index(case[0][one]) for one in draws]
        return np.asarray(np.bincount(draws, minlength=count) / DRAWS)
    result = function(*(case := copy.deepcopy(case)))
    return numbers(case[0] if exercise.gives == "first argument" else result)


def _spare_imports(line: mmap.mmap, beside: Path) -> None:
    """Loading torch can take longer than the whole time limit, so an installed package's import is off the clock."""
    real = builtins.__import__

    def importing(name: str, *arguments: Any, **named: Any) -> ModuleType:
        if not line[THEIRS] or name in sys.modules or not name or _lies_in(beside, name):
            return real(name, *arguments, **named)
        line[THEIRS] = sys.dont_write_bytecode = False
        try:
            return real(name, *arguments, **named)
        finally:
            line[THEIRS] = sys.dont_write_bytecode = True

    builtins.__import__ = importing
    line[THEIRS] = sys.dont_write_bytecode = True


def _serve(folder: Path) -> None:
    name, *given = json.loads((folder / "request").read_bytes())
    source, exercise, outcomes, reply, function = Source(*given), EXERCISES[name], [], {}, None
    random.seed(0)
    np.random.seed(0)
    sys.argv = [source.path]
    with (folder / "line").open("r+b") as file:
        _spare_imports(line := mmap.mmap(file.fileno(), 0), Path(source.path).parent)
    try:
        with traced(source.path, lambda number: line.__setitem__(slice(THEIRS), number.to_bytes(THEIRS))):
            function = load(source, exercise)
            for case in exercise.cases:
                outcomes.append(_outcome(function, exercise, case).tolist())
    except BaseException as error:
        words, number = fault(error, source.path)
        if function is None and isinstance(error, SystemExit | EOFError | OSError | AssertionError):
            words += ' That ran as the file was loaded: put your own trials under if __name__ == "__main__".'
        reply["fault"] = words, number
    (folder / "reply").write_text(json.dumps(reply | {"outcomes": outcomes}))
    os._exit(0)  # a thread of theirs may still be running


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))

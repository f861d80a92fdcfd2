"""A student's file, loaded and called. As a program, this is the process in which one is marked.

It is given a folder with `request`, and leaves `reply` there. The line being run is in `line`, which outlasts a kill.
"""

import contextlib
import copy
import inspect
import json
import mmap
import os
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.own_code import Source, run_source, what_went_wrong

from .exercises import DRAWS, EXERCISES, Case, Exercise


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
        return "The function is not written yet.", line
    words = str(error) if isinstance(error, Unfit) else f"{what_went_wrong(error)}."
    return words[0].upper() + words[1:], line


def load(source: Source, exercise: Exercise) -> Callable[..., Any]:
    if (beside := str(Path(source.path).parent)) not in sys.path:
        sys.path.append(beside)
    arguments = exercise.arguments + ["rng"] * (exercise.gives == "draws")
    wanted = f"def {exercise.function}({', '.join(arguments)})"
    function: Callable[..., Any] | None = getattr(run_source(source, "hand_in"), exercise.function, None)
    if not callable(function):
        raise Unfit(f"It has no function '{exercise.function}'. Keep the line: {wanted}")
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
        return np.asarray(np.bincount(draws, minlength=count) / DRAWS)
    result = function(*(case := copy.deepcopy(case)))
    return numbers(case[0] if exercise.gives == "first argument" else result)


def _serve(folder: Path) -> None:
    name, *given = json.loads((folder / "request").read_bytes())
    source, exercise, outcomes, reply = Source(*given), EXERCISES[name], [], {}
    random.seed(0)
    np.random.seed(0)
    sys.dont_write_bytecode = True
    with (folder / "line").open("r+b") as file, mmap.mmap(file.fileno(), 0) as line:
        try:
            with traced(source.path, lambda number: line.__setitem__(slice(4), number.to_bytes(4))):
                function = load(source, exercise)
                for case in exercise.cases:
                    outcomes.append(_outcome(function, exercise, case).tolist())
        except BaseException as error:
            reply["fault"] = fault(error, source.path)
    (folder / "reply").write_text(json.dumps(reply | {"outcomes": outcomes}))
    os._exit(0)  # a thread of theirs may still be running


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))

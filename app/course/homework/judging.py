"""Comparing what a student's function gave with the right answer, and naming the mistake that explains a difference."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

from .cases import Case
from .comparing import close, same_shape, shares_agree
from .exercise import Exercise, Mark

_MOST_SHOWN = 12  # items of a list in a message


def _as_text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        items = [_as_text(item) for item in value[:_MOST_SHOWN]]
        if len(value) > _MOST_SHOWN:
            items.append(f"and {len(value) - _MOST_SHOWN} more")
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(items))
    return f"{value:z.6g}" if isinstance(value, float) else str(value)


def arguments_text(exercise: Exercise, case: Case) -> str:
    pairs = zip(exercise.arguments, case, strict=True)
    return "With " + ", ".join(f"{name}={_as_text(value)}" for name, value in pairs)


def agrees(exercise: Exercise, case: Case, got: Array, mistakes: Sequence[str] = ()) -> bool:
    """Whether the right answer, or one that makes those mistakes, would have given `got`."""
    wanted = exercise.expected(case, mistakes)
    if not same_shape(got, wanted):
        return False
    if exercise.definition.accepts is not None:
        with exercise.teachers_code():
            return bool(exercise.definition.accepts(got, wanted, dict(zip(exercise.arguments, case, strict=True))))
    if exercise.gives == "draws":
        return shares_agree(got, wanted, exercise.call_for(case).draws)
    return bool(close(got, wanted).all())


def _example(exercise: Exercise, case: Case, got: Array, wanted: Array) -> str:
    what = {"result": "", "draws": "each action's share to be "}.get(exercise.gives)
    if what is None:
        what = f"{exercise.arguments[0]} = "
    is_long = got.shape == wanted.shape and wanted.size > _MOST_SHOWN and exercise.gives != "draws"
    if is_long and not close(got, wanted).all():
        place = np.argwhere(~close(got, wanted))[0]
        what = f"the number at {place.tolist()} to be "
        got = got[tuple(place)]
        wanted = wanted[tuple(place)]
    return f"{arguments_text(exercise, case)}: expected {what}{_as_text(wanted)}, got {_as_text(got)}."


def _shape_text(array: Array) -> str:
    return f"the shape {array.shape}" if array.ndim else "one number"


def judge(exercise: Exercise, cases: Sequence[Case], outcomes: Sequence[Any]) -> Mark:
    """Mark a function's outcomes. A mistake is named only if it gives just what the student got in every case."""
    pairs = [(case, np.array(outcome, float)) for case, outcome in zip(cases, outcomes, strict=True)]

    def wrong(mistakes: Sequence[str] = ()) -> Iterator[tuple[Case, Array]]:
        return ((case, got) for case, got in pairs if not agrees(exercise, case, got, mistakes))

    if (first := next(wrong(), None)) is None:
        return Mark(True, f"Right in all {len(pairs)} cases.", exercise.name, runs=True)

    def explains(mistakes: Sequence[str]) -> bool:
        is_ever_defined = any(np.isfinite(exercise.expected(case, mistakes)).all() for case in cases)
        return is_ever_defined and not any(wrong(mistakes))

    suspects = (mistakes for count in (1, 2) for mistakes in combinations(exercise.mistakes, count))
    named = next(filter(explains, suspects), ())

    def shows_each_mistake(case: Case) -> bool:
        right = exercise.expected(case)
        return not any(agrees(exercise, case, right, [mistake]) for mistake in named)

    case, got = next((pair for pair in wrong() if shows_each_mistake(pair[0])), first)
    wanted = exercise.expected(case)
    if named:
        words = " ".join(exercise.mistakes[mistake] for mistake in named)
    elif same_shape(got, wanted):
        words = "That is not right yet."
    else:
        words = f"You give {_shape_text(got)}, where {_shape_text(wanted)} belongs."
    message = f"{words} {_example(exercise, case, got, wanted)}"
    return Mark(False, message, exercise.name, runs=same_shape(got, wanted))

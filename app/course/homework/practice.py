"""An exercise's practice file, with which students mark their own work. It has a few cases' results, and no answer."""

import ast
import math
from typing import Any

import numpy as np

from upright.agents.support.disk import MB
from upright.sim.core.errors import UserError
from upright.sim.core.user_code import Source

from .exercise import Exercise, Part
from .exercise_file import DIVIDER, exercise_from, name_of
from .judging import agrees
from .notebook import Cell, lines_for
from .self_check import check_markable

_COPIED_VALUES = ("ABOUT", "ORDER", "HAND_IN", "GIVES", "RUN", "SEEDS", "SECONDS")
_COPIED_FUNCTIONS = ("accepts", "agent")
_OPENING = """\
# This file only marks your work. Do not edit it, and do not hand it in. Drop it on Upright's window, or run:
#     upright check {starter} --exercise {practice}

import numpy as np

PRACTICE = True"""
_LOOK_UP = """
def answer({arguments}):
    with np.printoptions(threshold=10**9, floatmode="unique"):
        results = {{repr(case): result for part in EXAMPLES.values() for case, result in part}}
        {gives} results[repr(({arguments},))]
"""
_NO_ANSWER = {"settings": "answer = {}", "algorithm": "class answer: ..."}


def practice_file_name(exercise: Exercise) -> str:
    return exercise.file_name.removesuffix(".py") + "_practice.py"


def _literal(value: Any) -> str:
    """Python's text for a value, which gives it back with the same types."""
    match value:
        case np.ndarray():
            return f"np.array({_literal(value.ravel().tolist())}, '{value.dtype}').reshape({value.shape})"
        case np.generic():
            return f"np.{type(value).__name__}({_literal(value.item())})"
        case float() if not math.isfinite(value):
            return f"float('{value}')"
        case None | bool() | int() | float() | str():
            return repr(value)
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case tuple():
            return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"
        case dict():
            return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    raise UserError(f"A practice file can hold numbers, text, arrays and lists, but no {type(value).__name__}.")


def _examples(exercise: Exercise, count: int) -> list[str]:
    """The lines that define the first cases of each part, and an `answer` that looks up their results."""
    lines = ["EXAMPLES = {"]
    for title, cases in exercise.cases_by_part.items():
        pairs = ((tuple(case), exercise.expected(case).tolist()) for case in cases[:count])
        lines += [f"    {title!r}: [", *(f"        {_literal(pair)}," for pair in pairs), "    ],"]
    gives = f"{exercise.arguments[0]}[:] =" if exercise.gives == "first argument" else "return"
    return [*lines, "}", "", _LOOK_UP.format(arguments=", ".join(exercise.arguments), gives=gives)]


def _part_text(title: str, part: Part) -> str:
    test = f"'score': {part.score!r}, 'steps': {part.steps}"
    if part.cases:
        test = f"'cases': lambda rng: [case for case, _ in EXAMPLES[{title!r}]]"
    return f"    {title!r}: {{'points': {part.points!r}, {test}}},"


def _copied_code(exercise: Exercise) -> list[str]:
    """The teacher's `accepts` and `agent`, with the imports and helpers that they use, and without comments."""
    teachers_part = ast.parse(exercise.source.text).body[len(ast.parse(exercise.starter).body) :]
    cell = Cell("", "\n".join(ast.unparse(node) for node in teachers_part if name_of(node) != "answer"))
    needed = [
        line
        for name in _COPIED_FUNCTIONS
        if getattr(exercise.definition, name)
        for line in lines_for([cell], "", exercise.wanted._replace(name=name))[0]
    ]
    lines = [line.text for line in sorted(dict.fromkeys(needed), key=lambda line: line.number)]
    own_name = getattr(exercise.definition.answer, "__name__", "answer")
    if own_name in map(name_of, ast.parse("\n".join(lines)).body):
        raise UserError(f"Its 'accepts' or 'agent' uses {own_name}, so a practice file would give the answer away.")
    return lines


def practice_text(exercise: Exercise, count: int) -> str:
    """A whole exercise, whose parts have only their first `count` cases. Parts that ask for a score are unchanged."""
    check_markable(exercise)
    given = [name for name in _COPIED_VALUES if name in exercise.definition.model_fields_set]
    lines = [
        f"{exercise.starter}\n\n{DIVIDER}",
        _OPENING.format(starter=exercise.file_name, practice=practice_file_name(exercise)),
        *(f"{name} = {_literal(getattr(exercise.definition, name))}" for name in given),
        *("PARTS = {", *(_part_text(*one) for one in exercise.parts.items()), "}"),
        *(_examples(exercise, count) if exercise.kind == "function" else [_NO_ANSWER[exercise.kind]]),
        *_copied_code(exercise),
    ]
    text = "\n".join(lines).rstrip() + "\n"
    if len(text.encode()) > MB:
        raise UserError("The practice file would be over the limit of 1 MB. Give it fewer cases.")
    practice = exercise_from(Source(practice_file_name(exercise), text))
    for case in practice.cases:  # `accepts` may ask the answer for a result that is not among the examples
        agrees(practice, case, practice.expected(case))
    return text

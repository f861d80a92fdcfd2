"""Trying out a teacher's exercise: its answer has to earn every point, and its cases have to show every mistake."""

import pickle

import numpy as np

from upright.sim.core.errors import UserError
from upright.sim.core.user_code import Source

from .exercise import Exercise
from .judging import agrees, arguments_text
from .marking import Marking
from .student_code import Code


def check_markable(exercise: Exercise) -> None:
    """Raise a `UserError` if the exercise's own code fails, so that no student is blamed for it. Nothing trains."""
    for case in exercise.cases:
        exercise.expected(case)
    try:
        is_plain = b"upright_exercise" not in pickle.dumps(exercise.cases)
    except (pickle.PicklingError, TypeError, AttributeError):
        is_plain = False
    if not is_plain:
        raise UserError(f"The cases of '{exercise.name}' may hold numbers, arrays and lists, but no function or class.")
    if "task" in exercise.definition.RUN and not exercise.definition.PRACTICE:
        from .agents import config_for, task_of

        task_of(exercise)
        with exercise.teachers_code():
            config_for(exercise, exercise.definition.answer)


def problems_of(exercise: Exercise) -> list[str]:
    """What is wrong with an exercise, in a sentence for each problem. For a score, this trains the answer."""
    check_markable(exercise)
    if exercise.definition.PRACTICE:
        return [f"It is a practice file. To mark your work with it: upright check {exercise.file_name} --exercise FILE"]
    problems = []
    right = [(case, exercise.expected(case)) for case in exercise.cases]
    if undefined := [case for case, result in right if np.isnan(result).any()]:
        problems.append(f"{arguments_text(exercise, undefined[0])}: the answer gives NaN, so any number would pass.")
    if not all(agrees(exercise, case, result) for case, result in right):
        problems.append("Its 'accepts' refuses the answer's own results.")
    for mistake in exercise.mistakes:
        if all(agrees(exercise, case, result, [mistake]) for case, result in right):
            problems.append(f"No case tells the mistake '{mistake}' from the right answer.")
    path, text = exercise.source
    answer = Marking(Code(Source(path, f"{text}\n{exercise.wanted.name} = answer\n")), exercise)
    starter = Marking(Code(Source(path, exercise.starter)), exercise)
    for title, part in exercise.parts.items():
        if not part.steps:
            continue
        if exercise.gives != "draws" and not (found := answer.mark_part(title)).passed:  # chances cannot drive a run
            problems.append(f"The answer fails the part '{title}'. {found.message}")
        elif starter.mark_part(title).passed:
            problems.append(f"The starter already earns the part '{title}'.")
    return problems

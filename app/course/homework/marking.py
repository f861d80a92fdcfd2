"""Marking one hand-in. Its code runs in other processes, and what it gave is judged in this one."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from threading import Event

import numpy as np

from upright.app.course.download import is_notebook
from upright.sim.core.errors import UserError, match_name

from . import hand_in
from .cases import Case
from .exercise import Exercise, Mark, Part
from .exercise_file import is_exercise_file
from .exercises import EXERCISES, Exercises
from .judging import arguments_text, judge
from .notebook import read_cells
from .processes import MEMORY, Limits, Reply, reply_of
from .source_text import NOT_UTF_8, read_source
from .student_code import Code, exercises_in, names_in, read_code

SECONDS = 10  # of processor time
TRAINING_MEMORY = 2 * MEMORY
_UNREADABLE = (SyntaxError, OSError, ValueError, RecursionError, MemoryError)


def _failed(code: Code, words: str, line: int = 0) -> Mark:
    place, number = code.place(line)
    return Mark(False, f"{place}: {words}" if place else words, line=number)


def _compares_flags_by_identity(code: Code, cases: Sequence[Case]) -> bool:
    has_flags = any(isinstance(one, np.ndarray) and one.dtype == bool for one in cases[0])
    return has_flags and bool(re.search(r"\bis (not )?(True|False)", code.source.text))


@dataclass
class Marking:
    """The marking of one student's code for one exercise. A fault in one part leaves the others their points."""

    code: Code
    exercise: Exercise
    seconds: float = SECONDS
    stop: Event = field(default_factory=Event)
    modules: Mapping[PurePath, Path] = field(default_factory=dict)
    _trained: dict[int | None, tuple[Reply, list[float]]] = field(default_factory=dict, init=False)  # by their steps

    def mark(self) -> Mark:
        """The marks of all the parts, as one."""
        exercise = self.exercise
        marks = {title: self.mark_part(title) for title in exercise.parts}
        points = sum(exercise.parts[title].points for title, one in marks.items() if one.passed)
        failed = [one for one in marks.values() if not one.passed]
        first = (failed or list(marks.values()))[0]
        message = first.message
        if len(marks) > 1:
            is_one_fault = len(failed) == len(marks) and len({one.message for one in failed}) == 1
            each = [f"{'✓' if one.passed else '✗'} {title}: {one.message}" for title, one in marks.items()]
            message = " ".join([f"{points:g} of {exercise.points:g} points.", *([message] if is_one_fault else each)])
        if exercise.definition.PRACTICE and exercise.cases:
            message = f"These are only practice cases. {message}"
        runs = all(one.runs for one in marks.values())
        return Mark(not failed, message, exercise.name, first.line, runs, points, first.printed)

    def mark_part(self, title: str) -> Mark:
        if title in self.exercise.cases_by_part:
            return self._mark_cases(self.exercise.cases_by_part[title])
        return self._mark_score(self.exercise.parts[title])

    def _call(self, cases: Sequence[Case]) -> Reply:
        """Load the hand-in in a process of its own, and call its function in each case."""
        request = self.code.source, self.exercise.wanted, [self.exercise.call_for(case) for case in cases]
        with reply_of(hand_in.__name__, request, self.modules, Limits(self.seconds, self.stop)) as reply:
            return reply

    def _fault(self, reply: Reply, cases: Sequence[Case] = ()) -> Mark:
        words, line = reply.values["fault"]
        cases_done = len(reply.values.get("outcomes", []))
        if cases_done < len(cases) and (cases_done or words.startswith("The function returns")):
            words += f" {arguments_text(self.exercise, cases[cases_done])}."
        if "'get_ipython'" in words:
            words += " That line is a notebook's. Remove it."
        return _failed(self.code, words, line)._replace(printed=reply.printed)

    def _mark_cases(self, cases: Sequence[Case]) -> Mark:
        reply = self._call(cases)
        if "fault" in reply.values:
            return self._fault(reply, cases)
        found = judge(self.exercise, cases, reply.values["outcomes"])._replace(printed=reply.printed)
        if found.passed:
            return found
        words = found.message
        if _compares_flags_by_identity(self.code, cases):
            words = f"A NumPy boolean never 'is' True or False: test it with 'if' alone. {words}"
        return found._replace(message=_failed(self.code, words).message)

    def _train(self, steps: int | None) -> tuple[Reply, list[float]]:
        """Train with the hand-in. Returns the reply, and the score of each seed unless there was a fault."""
        from . import scoring  # it loads numba, which marking by cases does not need

        definition = self.exercise.definition
        loaded = Reply({}, "", Path())
        if self.exercise.kind != "algorithm" and "fault" in (loaded := self._call([])).values:
            return loaded, []
        request = self.code.source, self.exercise.source, steps, loaded.values.get("settings")
        limits = Limits(definition.SECONDS * len(definition.SEEDS), self.stop, TRAINING_MEMORY)
        with reply_of(scoring.__name__, request, self.modules, limits) as reply:
            scores = [] if "fault" in reply.values else scoring.scores_in(reply.folder, self.exercise)
        return reply._replace(printed=reply.printed or loaded.printed), scores

    def _mark_score(self, part: Part) -> Mark:
        from .scoring import judge_scores

        if part.steps not in self._trained:
            self._trained[part.steps] = self._train(part.steps)
        reply, scores = self._trained[part.steps]
        if "fault" in reply.values:
            return self._fault(reply)
        return judge_scores(part, scores)._replace(printed=reply.printed)


def _exercise_for(path: Path, name: str, exercises: Exercises) -> Exercise:
    """The exercise of that name, or else the file's first. It raises what is wrong with the file as a whole."""
    if is_notebook(path):
        read_cells(path)
    else:
        ast.parse(read_source(path).text)
    if is_exercise_file(path):
        raise UserError("It is a teacher's file, with the answer in it. To mark with it, give it as --exercise.")
    names = names_in(path, exercises)
    if not names:
        raise UserError('It names no exercise. Keep the starter\'s line, such as EXERCISE = "q-learning".')
    if len(names) > 1 and not is_notebook(path):
        raise UserError("It names several exercises. Hand in a file for each.")
    try:
        return exercises[match_name(name or names[0], exercises, "exercise")]
    except UserError as error:
        advice = "To mark a teacher's own exercise, give its file or its practice file as --exercise."
        raise UserError(f"{error} {advice}") from None


def _unreadable(error: Exception, code: Code | None) -> Mark:
    if isinstance(error, SyntaxError) and error.lineno:
        place, line = code.place(error.lineno) if code else (f"Line {error.lineno}", error.lineno)
        return Mark(False, f"{place}: {type(error).__name__}: {error.msg}.", line=line)
    if isinstance(error, SyntaxError | UnicodeError):
        return Mark(False, NOT_UTF_8)
    if isinstance(error, UserError):
        return Mark(False, str(error))
    return Mark(False, f"It cannot be read: {getattr(error, 'strerror', None) or error}.")


def mark(
    path: Path,
    seconds: float = SECONDS,
    stop: Event | None = None,
    modules: Mapping[PurePath, Path] | None = None,
    *,
    exercises: Exercises = EXERCISES,
    name: str = "",
) -> Mark:
    """Mark a file for the exercise `name`, or else for the first that it names.

    `modules` are the student's files that do not lie beside the hand-in, by the paths at which it expects them.
    """
    code = None
    try:
        exercise = _exercise_for(path, name, exercises)
        code = read_code(path, exercise)
        ast.parse(code.source.text)
    except _UNREADABLE as error:
        name = name or next(iter(exercises_in(path, exercises)), "")
        return _unreadable(error, code)._replace(exercise=name if name in exercises else "")
    return Marking(code, exercise, seconds, stop or Event(), modules or {}).mark()

"""The exercises that are known: the built-in ones, those that the user has added, and any that a command names."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from upright.agents.support.disk import ASSETS, exists, home, listed, write_atomically
from upright.sim.core.errors import UserError, find_name, match_name, notify

from .exercise import Exercise
from .exercise_file import read_exercise

Exercises = Mapping[str, Exercise]


def _by_name(exercises: Iterable[Exercise]) -> dict[str, Exercise]:
    return {one.name: one for one in sorted(exercises, key=lambda one: (one.definition.ORDER, one.name))}


EXERCISES = _by_name(map(read_exercise, (ASSETS / "exercises").glob("*.py")))


def known_exercises() -> dict[str, Exercise]:
    """The built-in exercises, and then those in the user's `exercises` folder."""
    own = []
    for path in sorted(listed(home("exercises"))):
        try:
            own += [read_exercise(path)] if path.suffix == ".py" else []
        except UserError as error:
            notify(str(error))
    return EXERCISES | _by_name(own)


def chosen_exercises(typed: Iterable[str], known: Exercises) -> dict[str, Exercise]:
    """The exercises that the user has named, each by its name or by its file."""
    found: dict[str, Exercise] = {}
    for one in dict.fromkeys(typed):
        is_file = one.lower().endswith(".py") or (not find_name(one, known) and exists(Path(one)))
        exercise = read_exercise(Path(one)) if is_file else known[match_name(one, known, "exercise")]
        if find_name(exercise.name, found):
            raise UserError(f"The exercise '{exercise.name}' is given twice.")
        found[exercise.name] = exercise
    return found


def keep_exercise(path: Path) -> Exercise:
    """Add a teacher's file to the user's own exercises, in place of any of the same name."""
    exercise = read_exercise(path)
    if (built_in := find_name(exercise.name, EXERCISES)) is None:
        write_atomically(home("exercises", exercise.file_name.lower()), exercise.source.text)
    elif EXERCISES[built_in].source.text != exercise.source.text:
        raise UserError(f"A built-in exercise is called '{built_in}'. Give yours another name on its EXERCISE line.")
    return exercise


def own_hand_in(exercise: Exercise) -> Path:
    """The user's own file for an exercise, which begins as its starter."""
    if not exists(path := home("homework", exercise.file_name)):
        write_atomically(path, exercise.starter)
    return path

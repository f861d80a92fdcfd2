"""Reading an exercise's file: a starter, a dividing line, and then the teacher's part. Reading one runs it."""

import ast
import inspect
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from upright.agents.support.disk import reading
from upright.app.course.download import opening_of
from upright.sim.core.errors import UserError
from upright.sim.core.settings import explain
from upright.sim.core.user_code import Source, blame, run_source

from .exercise import Definition, Exercise
from .hand_in import Kind, Wanted
from .source_text import exercises_named, read_source

DIVIDER = "# ---- Teacher only: the starter ends here ----"
_DIVIDER = re.compile(r"(?im)^#[^\w\n]*teacher only(?::[^\n]*|[^\w\n]*)$")
_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,59}", re.ASCII)
_DEFINED_BY = {"function": ast.FunctionDef, "algorithm": ast.ClassDef, "settings": ast.Assign | ast.AnnAssign}


def is_exercise_file(path: Path) -> bool:
    """Whether a file is a teacher's whole exercise, and not a starter or a hand-in. This does not run it."""
    text = opening_of(path).decode("utf-8-sig", "replace").replace("\r", "\n")
    return path.suffix.lower() == ".py" and bool(_DIVIDER.search(text))


def is_practice_file(path: Path) -> bool:
    """Whether a file is one with which students mark their own work. This does not run it."""
    return is_exercise_file(path) and b"PRACTICE = True" in opening_of(path).splitlines()


def _kind_of(answer: Any) -> Kind:
    if isinstance(answer, Mapping):
        return "settings"
    if not callable(answer):
        raise UserError("'answer' should be a function, an algorithm's class or a dict of settings.")
    return "algorithm" if isinstance(answer, type) else "function"


def name_of(statement: ast.stmt) -> str:
    """The name that a statement defines, if it defines one."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


def _wanted(starter: ast.Module, definition: Definition) -> Wanted:
    """What the student hands in: the starter's one thing of the answer's kind, or the one that is left unwritten."""
    kind = _kind_of(definition.answer)
    found = {name_of(one): one for one in starter.body if isinstance(one, _DEFINED_BY[kind])}
    names = [name for name in found if name not in ("", "EXERCISE") and definition.HAND_IN in ("", name)]
    names = [name for name in names if "NotImplementedError" in ast.dump(found[name])] or names
    if not names:
        raise UserError(f"the starter has no {kind} {definition.HAND_IN or 'for the student to fill in'}.")
    if len(names) > 1:
        raise UserError(f'the student could hand in any of {", ".join(names)}. Say which: HAND_IN = "{names[-1]}"')
    statement = found[names[0]]
    arguments = [one.arg for one in statement.args.args] if isinstance(statement, ast.FunctionDef) else []
    return Wanted(kind, names[0], tuple(arguments), definition.GIVES)


def _check(exercise: Exercise) -> None:
    """Refuse a definition whose names do not fit together."""
    definition = exercise.definition
    parts = exercise.parts.values()
    if exercise.kind != "function" and any(part.cases for part in parts):
        raise UserError("only a function has cases. Give PARTS, each with a 'score' and 'steps'.")
    if any(part.steps for part in parts) or definition.agent:
        needed = ["task", "algorithm"] if exercise.kind == "function" else ["task"]
        if not definition.RUN.keys() >= set(needed):
            raise UserError(f"to train, it needs a RUN with {' and '.join(map(repr, needed))}.")
        if exercise.kind == "function" and definition.agent is None:
            raise UserError("to train with the student's function, it needs 'def agent(function)'.")
    if exercise.mistakes and (
        exercise.kind != "function" or "mistakes" not in inspect.signature(definition.answer).parameters
    ):
        raise UserError("with MISTAKES, 'answer' should be a function whose last argument is mistakes=().")


def _definition(source: Source, starter: ast.Module) -> Definition:
    """Run the file, and take the names that its teacher's part defines."""
    starters_names = set(map(name_of, starter.body))
    if "answer" in starters_names:
        raise UserError("'answer' is above the dividing line, where students would see it.")
    try:
        names = vars(run_source(source, "upright_exercise"))
    except (Exception, SystemExit) as error:
        raise UserError(blame(error)) from error
    own_names = (names.keys() & Definition.model_fields.keys()) - starters_names
    try:
        definition = Definition(**{name: names[name] for name in own_names})
    except ValidationError as error:
        raise UserError(explain(error)) from None
    if not (definition.cases or definition.PARTS):
        raise UserError("it needs 'def cases(rng)', or PARTS.")
    return definition


def exercise_from(source: Source) -> Exercise:
    """The exercise that a file's text defines."""
    if not (divider := _DIVIDER.search(source.text)):
        raise UserError(f"it has no line between the starter and the answer. Add: {DIVIDER}")
    starter = source.text[: divider.start()].rstrip() + "\n"
    try:
        tree = ast.parse(starter)
    except SyntaxError as error:
        raise UserError(f"line {error.lineno}: {error.msg}.") from None
    names = exercises_named(starter.encode())
    if len(names) != 1 or not _NAME.fullmatch(names[0]):
        raise UserError('the starter needs one line such as EXERCISE = "td-error", of letters, digits and dashes.')
    definition = _definition(source, tree)
    purpose = (ast.get_docstring(tree) or names[0]).partition("\n")[0]
    exercise = Exercise(names[0], source, starter, purpose, _wanted(tree, definition), definition)
    _check(exercise)
    return exercise


def read_exercise(path: Path) -> Exercise:
    """Run a teacher's file, and return its exercise."""
    with reading(path, "exercise"):
        try:
            return exercise_from(read_source(path))
        except (SyntaxError, UnicodeError):
            raise UserError("it is not UTF-8 text.") from None

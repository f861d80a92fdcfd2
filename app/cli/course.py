"""`exercise`, `check` and `gradebook`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from upright.agents.course.class_folder import NOTHING, empty_handed, student_of, unwrapped
from upright.agents.support.disk import exists, write_atomically
from upright.sim.core.errors import UserError, match_name

from .common import Json, check_new, progress_bar, report, say

if TYPE_CHECKING:
    from upright.agents.course.homework.marking import Mark


def exercise(
    name: Annotated[str | None, typer.Argument(help="An exercise, or 'all'. With none, they are listed.")] = None,
    out: Annotated[Path, typer.Option(help="The folder for the starter file.")] = Path(),
) -> None:
    """Write a starter file, with the heart of an algorithm left out."""
    from upright.agents.course.homework.exercises import EXERCISES

    if name is None:
        print(*(f"{one.name:20}{one.about}" for one in EXERCISES.values()), sep="\n")
        return
    name = match_name(name, [*EXERCISES, "all"], "exercise")
    files = {out / one.file_name: one.starter for one in EXERCISES.values() if name in ("all", one.name)}
    for path in files:
        check_new(path, ".py")
    for path, text in files.items():
        write_atomically(path, text)
        print(f"Saved: {path}")
    print(f'Fill it in, and then: upright check "{out if name == "all" else path}"')


def _write_table(path: Path, rows: list[list[Any]]) -> None:
    from upright.app.report.tables import for_a_spreadsheet

    write_atomically(path, for_a_spreadsheet(rows))
    say(f"Saved: {path}")


def _marks_table(target: Path, marks: "dict[Path, Mark]") -> list[list[Any]]:
    """A student with nothing to mark has a row too."""
    folder = target.parent if target in marks else target
    exercises = [one.exercise for one in marks.values()]
    if len(set(exercises)) < len(exercises):  # or else it may all be one student's
        folder = unwrapped(folder, marks)
    rows = [
        [student_of(path, folder), path.relative_to(folder).as_posix(), one.exercise, int(one.passed), one.message]
        for path, one in marks.items()
    ]
    absent = {} if target in marks else empty_handed(folder, marks)
    return rows + [[student_of(path, folder), path.name, "", 0, words] for path, words in absent.items()]


def check(
    targets: Annotated[list[Path], typer.Argument(metavar="FILE_OR_FOLDER...", help="Hand-ins, or a folder of them.")],
    csv: Annotated[Path | None, typer.Option("--csv", "--out", help="Also write the marks to F.csv.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="The time limit for each file.")] = 10,
    as_json: Json = False,
) -> None:
    """Mark homework. This RUNS the students' code, with your rights: time and memory are limited, but nothing else.

    Exits 1 if any file fails.
    """
    from upright.agents.course.homework.marking import RUNS_CODE, hand_ins, mark_all

    if csv is not None:
        check_new(csv, ".csv")
    found = {}
    for target in targets:
        if not exists(target):
            raise UserError(f"There is no file or folder {target}.")
        found[target] = hand_ins(target) if target.is_dir() else [target]
    if not (paths := list(dict.fromkeys(path for some in found.values() for path in some))):
        raise UserError(f"{targets[0]} holds no .py file.")
    say(RUNS_CODE)
    with progress_bar("marking") as show:
        marks = dict(zip(paths, mark_all(paths, seconds, show), strict=True))
    rows = [row for target, some in found.items() for row in _marks_table(target, {one: marks[one] for one in some})]
    for _, name, _, _, words in rows:
        if words.startswith(NOTHING):
            say(f"{name}: {words}")
    if csv is not None:
        _write_table(csv, [["student", "file", "exercise", "passed", "message"], *rows])
    results = [
        {"file": str(path), "passed": one.passed, "message": one.message, "exercise": one.exercise, "line": one.line}
        for path, one in marks.items()
    ]
    lines = [f"{'pass' if one.passed else 'FAIL'}  {path}: {one.message}" for path, one in marks.items()]
    passed = sum(one.passed for one in marks.values())
    words = "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
    report(as_json, {"results": results}, words + f"\n{passed} of {len(marks)} passed." * (len(marks) > 1))
    raise typer.Exit(int(passed < len(marks)))


def gradebook(
    folder: Annotated[Path, typer.Argument(help="A folder of the results that students have exported.")],
    out: Annotated[Path, typer.Option(help="F.csv.")],
) -> None:
    """Gather a class's mission results into one table."""
    from upright.agents.course import progress

    check_new(out, ".csv")
    rows = progress.gradebook(folder)
    for row in rows[1:]:
        if row[-1]:
            say(f"{row[1]}: {row[-1]}")
    _write_table(out, rows)

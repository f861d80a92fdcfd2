"""The commands for a course: `exercise`, `check` and `gradebook`."""

from pathlib import Path
from typing import Annotated

import typer

from upright.agents.support.disk import exists, write_atomically
from upright.sim.core.errors import UserError, find_name

from .common import Json, check_new, report, say


def exercise(
    name: Annotated[
        str | None,
        typer.Argument(help="An exercise, the .py file of one of your own, or 'all'. With none, they are listed."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the starter file.")] = Path(),
    practice: Annotated[
        int, typer.Option(min=0, metavar="N", help="Also write a file that marks by the first N cases of each part.")
    ] = 0,
) -> None:
    """Write an exercise's starter: the file to hand out, without its answer."""
    from upright.app.course.homework.exercises import EXERCISES, chosen_exercises, known_exercises
    from upright.app.course.homework.practice import practice_file_name, practice_text

    from .marks import printable

    known = known_exercises()
    if name is None:
        print(*(printable(f"{one.name:19} {one.about}") for one in known.values()), sep="\n")
        return
    wants_all = bool(find_name(name, ["all"]))
    chosen = list((known if wants_all else chosen_exercises([name], known)).values())
    for one in chosen:
        if exists(path := out / one.file_name) and path.samefile(one.source.path):
            raise UserError(f"The starter would replace {path}, which has the answer. Give --out another folder.")
    own = [one for one in chosen if one is not EXERCISES.get(one.name)]
    if practice and not own:
        raise UserError("Every student can mark a built-in exercise already, so it needs no practice file.")
    files = {out / one.file_name: one.starter for one in chosen}
    if practice:
        files |= {out / practice_file_name(one): practice_text(one, practice) for one in own}
    for path in files:
        check_new(path, ".py")
    for path, text in files.items():
        write_atomically(path, text)
        print(f"Saved: {path}")
    if wants_all or chosen[0] is known.get(chosen[0].name):
        print(f'Fill it in, and then: upright check "{out if wants_all else out / chosen[0].file_name}"')
        return
    handing_out = "Hand both out." if practice else "Hand that out. To let students check their work, add --practice 5."
    print(f'{handing_out}\nTo mark the hand-ins: upright check FOLDER --exercise "{name}"')


def _verdict_on_mission(path: Path) -> tuple[bool, str]:
    from upright.app.course.mission_file import read_mission
    from upright.app.model.course.mission_check import try_out

    mission = read_mission(path)
    passed, findings = try_out(mission, say)
    opening = f"It is a valid mission: {mission.title}." if passed else ""
    return passed, f"{opening} {findings}".strip()


def _verdict_on_exercise(path: Path) -> tuple[bool, str]:
    from upright.app.course.homework.exercise_file import read_exercise
    from upright.app.course.homework.self_check import problems_of

    found = read_exercise(path)
    if any(part.steps for part in found.parts.values()):
        say(f"Training the answer and the starter of '{found.name}'…")
    problems = problems_of(found)
    worth = "1 point" if found.points == 1 else f"{found.points:g} points"
    return not problems, " ".join(problems) or f"It is a valid exercise: {found.name}, for {worth}."


def _check_teachers_files(paths: list[Path], as_json: bool) -> bool:
    """Report whether each mission or exercise is valid, and return whether all are."""
    from .marks import verdict_line

    results = []
    lines = []
    for path in paths:
        kind = "mission" if _is_mission(path) else "exercise"
        try:
            passed, message = _verdict_on_mission(path) if kind == "mission" else _verdict_on_exercise(path)
        except UserError as error:
            passed = False
            message = f"It is not a valid {kind}: {str(error).rpartition(f'{path}: ')[2]}"
        results.append({"file": str(path), "passed": passed, "message": message, "exercise": "", "line": 0})
        lines.append(verdict_line(passed, path, message))
    report(as_json, {"results": results}, "\n".join(lines))
    return all(result["passed"] for result in results)


def _is_mission(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def check(
    targets: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE_OR_FOLDER...", help="Hand-ins, a folder or zip of them, or your own missions and exercises."
        ),
    ],
    exercises: Annotated[
        list[str] | None,
        typer.Option("--exercise", metavar="NAME_OR_FILE", help="An exercise that was assigned. Repeat it for each."),
    ] = None,
    csv: Annotated[Path | None, typer.Option("--csv", "--out", help="Also write the marks to F.csv.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="The time limit for a function's cases.")] = 10,
    as_json: Json = False,
) -> None:
    """Mark homework. This RUNS the students' code, with your rights: time and memory are limited, but nothing else.

    After a stop, the same command carries on. A mission or an exercise of your own is tried out. Exits 1 if any fails.
    """
    from upright.app.course.homework.exercise_file import is_exercise_file

    from .marks import mark_class

    for target in targets:
        if not exists(target):
            raise UserError(f"There is no file or folder {target}.")
    if all(_is_mission(target) or (is_exercise_file(target) and not exercises) for target in targets):
        if csv is not None:
            raise UserError("A mission or an exercise gets no marks, so there is no table to write. Leave out --csv.")
        all_passed = _check_teachers_files(targets, as_json)
    else:
        all_passed = mark_class(targets, exercises or [], csv, seconds, as_json)
    raise typer.Exit(0 if all_passed else 1)


def gradebook(
    folder: Annotated[Path, typer.Argument(help="A folder or zip of the results that students have exported.")],
    out: Annotated[Path, typer.Option(help="F.csv.")],
) -> None:
    """Gather a class's mission results into one table."""
    from upright.app.course import progress
    from upright.app.report.tables import for_a_spreadsheet

    from .marks import printable

    check_new(out, ".csv")
    rows = progress.gradebook(folder, lambda words: say(printable(words)))
    write_atomically(out, for_a_spreadsheet(rows))
    say(f"Saved: {out}")

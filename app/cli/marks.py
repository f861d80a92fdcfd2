"""Marking a class for `check`: each mark is printed and saved as soon as it is made."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from upright.agents.support.disk import CannotWrite, claim, exists, home, write_atomically
from upright.app.course.class_folder import reasons_text
from upright.app.course.download import is_notebook
from upright.app.course.homework.class_marking import Journal, mark_rows
from upright.app.course.homework.class_work import ClassWork, Row, class_work
from upright.app.course.homework.exercise import Mark
from upright.app.course.homework.exercises import EXERCISES, chosen_exercises, known_exercises
from upright.app.course.homework.self_check import check_markable
from upright.app.course.homework.totals import most_points, totals
from upright.app.report.tables import for_a_spreadsheet
from upright.sim.core.errors import UserError, find_name

from .common import check_new, report, say

RUNS_CODE = "Marking runs each file's code with your own rights. It limits time and memory, but is no sandbox."
_HEADING = ["student", "file", "exercise", "passed", "message", "id", "late", "submitted", "latest", "other files"]
_HEADING += ["points", "out of", "total", "total out of"]
_PRINTED_LINES = 20


def printable(line: str) -> str:
    """The line without control characters, so that a student's text cannot move the cursor or begin a new line."""
    return "".join(character if character.isprintable() else " " for character in line)


def verdict_line(passed: bool, path: Path | str, message: str) -> str:
    return printable(f"{'pass' if passed else 'FAIL'}  {path}: {message}")


def _lines(row: Row, mark: Mark, with_prints: bool = False) -> str:
    place = str(row.shown)
    if row.is_missing and row.file.student:
        place = row.file.student.name
    elif is_notebook(row.file.name) and row.exercise:
        place += f" ({row.exercise})"
    lines = [verdict_line(mark.passed, place, mark.message)]
    if with_prints and (printed := mark.printed.splitlines()):
        lines.append("      It printed, to begin with:" if len(printed) > _PRINTED_LINES else "      It printed:")
        lines += [printable(f"        {line}") for line in printed[:_PRINTED_LINES]]
    if row.latest is False:
        lines.append("      The student handed in a later one.")
    if row.is_hand_in and row.other_files:
        lines.append(printable(f"      Not marked: {reasons_text(row.other_files)}"))
    return "\n".join(lines)


def _number(points: float | None) -> float | None:
    """Points as a table shows them: a whole number has no decimal point."""
    if points is None:
        return None
    return int(points) if points == int(points) else round(points, 6)


def _result(work: ClassWork, row: Row, mark: Mark | None) -> dict[str, Any]:
    """A row as `--json` gives it."""
    student = row.file.student
    return {
        "file": "" if row.is_missing else str(row.shown),
        "passed": mark.passed if mark else None,
        "message": mark.message if mark else "Not marked yet.",
        "exercise": row.exercise,
        "line": mark.line if mark else 0,
        "student": student.name if student else "",
        "id": student.id if student else "",
        "late": row.file.late,
        "submitted": row.file.submitted,
        "latest": row.latest,
        "other_files": row.other_files,
        "points": _number(mark.points if mark else None),
        "out_of": _number(work.exercises[row.exercise].points if row.exercise in work.exercises else None),
        "printed": mark.printed if mark else "",
    }


def _table(work: ClassWork, marks: Mapping[Row, Mark], with_totals: bool = True) -> bytes:
    cells = []
    each_total = totals(work, marks) if with_totals else {}
    for row in work.rows:
        result = _result(work, row, marks.get(row))
        result |= {
            "file": "" if row.is_missing else str(row.file.name),
            "other files": reasons_text(row.other_files),
            "out of": result["out_of"],
            "total": _number(each_total.get(row.file.student)),
            "total out of": _number(most_points(work)),
        }
        cells.append([int(result[name]) if isinstance(result[name], bool) else result[name] for name in _HEADING])
    return for_a_spreadsheet([_HEADING, *cells])


def _check_replaceable(csv: Path, work: ClassWork, known: Mapping[Row, Mark]) -> None:
    """Refuse to replace an existing table, unless a stopped marking left it and nobody has edited it."""
    if exists(csv) and csv.suffix.lower() == ".csv" and csv.is_file() and (lines := csv.read_bytes().splitlines()):
        ours = _table(work, {}) + _table(work, known, with_totals=False) + _table(work, known)
        if set(lines) <= set(ours.splitlines()):
            return
    check_new(csv, ".csv")


class _MarkSheet:
    """The marks so far. It prints them in the rows' order, and keeps the table on disk up to date."""

    def __init__(self, work: ClassWork, csv: Path | None) -> None:
        self.marks: dict[Row, Mark] = {}
        self._work = work
        self._rows = work.rows
        self._csv = csv
        self._printed = 0
        self._shows_prints = len({row.file for row in work.rows if row.is_hand_in}) == 1  # a student is checking it
        self._failure: CannotWrite | None = None

    def _as_table(self) -> bytes:
        return _table(self._work, self.marks)

    def add(self, marks: Mapping[Row, Mark]) -> None:
        self.marks.update(marks)
        if self._csv is not None:
            try:
                write_atomically(self._csv, self._as_table())
                self._failure = None
            except CannotWrite as error:  # the marking goes on, and the next mark brings another try
                self._failure = error
        while self._printed < len(self._rows) and (row := self._rows[self._printed]) in self.marks:
            self._printed += 1
            print(_lines(row, self.marks[row], self._shows_prints), flush=True)

    def print_the_rest(self) -> None:
        """Print the marks that were still waiting for an earlier row when the marking was stopped."""
        for row in self._rows[self._printed :]:
            if row in self.marks:
                say(_lines(row, self.marks[row]))

    def check_saved(self) -> None:
        """If the table could not be written, put it among the user's files and raise."""
        if self._csv is None:
            return
        if self._failure is None:
            say(f"Saved: {self._csv}")
            return
        words = f"{self._failure} The marks are printed above."
        with contextlib.suppress(CannotWrite):
            elsewhere = claim(home("marking", self._csv.name))
            write_atomically(elsewhere, self._as_table())
            words = f"{self._failure} The marks are in {elsewhere} instead."
        raise CannotWrite(words)


def _summarise(work: ClassWork, marks: Mapping[Row, Mark], as_json: bool) -> None:
    lines = [printable(f"Not marked: {name} ({reason})") for name, reason in work.other_files.items()]
    most = _number(most_points(work))
    each_total: list[dict[str, Any]] = [
        {"student": student.name, "id": student.id, "total": _number(total), "out_of": most}
        for student, total in totals(work, marks).items()
        if student is not None
    ]
    if len(work.rows) > 1:
        if most != 1 and work.assigned:  # otherwise a total says no more than "pass" does
            lines += [printable(f"Total for {one['student']}: {one['total']} of {most}") for one in each_total]
        lines.append(f"{sum(mark.passed for mark in marks.values())} of {len(work.rows)} passed.")
    if as_json or lines:
        results = [_result(work, row, marks[row]) for row in work.rows]
        report(as_json, {"results": results, "totals": each_total, "other_files": work.other_files}, "\n".join(lines))


def _check_not_empty(work: ClassWork, targets: Sequence[Path]) -> None:
    """Refuse a folder with no hand-in and no name from a learning platform, which is probably the wrong one."""
    if not any(row.is_hand_in or row.file.platform or row.shown in targets for row in work.rows):
        reasons = work.other_files | {name: why for row in work.rows for name, why in row.other_files.items()}
        some = reasons_text(dict(list(reasons.items())[:5]))
        raise UserError(
            printable(f"There is no .py file or notebook to mark in {targets[0]}, but only such files as: {some}.")
        )


def _mark_of_nothing(row: Row) -> Mark:
    if row.is_missing:
        return Mark(False, f"Nothing was handed in for '{row.exercise}'.")
    return Mark(False, f"Nothing was handed in that can be marked: {reasons_text(row.other_files)}.")


def mark_class(targets: Sequence[Path], typed: Sequence[str], csv: Path | None, seconds: float, as_json: bool) -> bool:
    """Mark the targets, print the marks and write any table. Returns whether every row passed.

    `typed` has the names or files of the exercises that were assigned, if the user gave any.
    """
    known = known_exercises()
    assigned = chosen_exercises(typed, known)
    exercises = assigned | {name: one for name, one in known.items() if not find_name(name, assigned)}
    with class_work(targets, exercises, list(assigned)) as work:
        hand_ins = [row for row in work.rows if row.is_hand_in]
        _check_not_empty(work, targets)
        for name in {row.exercise for row in hand_ins} & exercises.keys():
            if exercises[name] is not EXERCISES.get(name):
                check_markable(exercises[name])
        journal = Journal(targets, exercises)
        earlier = {row: mark for row in hand_ins if (mark := journal.mark_of(row))}
        nothing = {row: _mark_of_nothing(row) for row in work.rows if not row.is_hand_in}
        if csv is not None:
            _check_replaceable(csv, work, earlier | nothing)
        # An error may have come from a missing package or a busy computer, so such a hand-in is run again.
        kept = {row: mark for row, mark in earlier.items() if mark.runs}
        say(RUNS_CODE)
        if kept:
            say(f"Carrying on: {len(kept)} of {len(hand_ins)} were marked before.")

        sheet = _MarkSheet(work, csv)
        try:
            sheet.add(nothing | kept)
            waiting = [row for row in hand_ins if row not in kept]
            with contextlib.closing(mark_rows(waiting, seconds, exercises)) as marking:
                for row, mark in marking:
                    journal.add(row, mark)
                    sheet.add({row: mark})
        except KeyboardInterrupt:
            sheet.add({})  # the stop may have interrupted the last save
            sheet.print_the_rest()
            say(f"Stopped after {len(sheet.marks)} of {len(work.rows)}. The same command carries on from there.")
            raise
    _summarise(work, sheet.marks, as_json)
    sheet.check_saved()
    journal.discard()
    return all(mark.passed for mark in sheet.marks.values())

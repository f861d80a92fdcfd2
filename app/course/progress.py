"""What a student has done so far, the file in which they hand it in, and a class's files as a table."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import filelock
from pydantic import BaseModel, ConfigDict, Field

from upright.agents.support.disk import (
    MB,
    CannotWrite,
    check_format,
    claim,
    exists,
    home,
    reading,
    write_atomically,
    writing,
)
from upright.sim.core.errors import UserError, notify

from .class_folder import ClassFile, by_student, listed_with, reasons_text, with_students
from .download import Listed, is_archive, listing, opening_of
from .mission_file import built_in_missions

FORMAT = 1
CONTENT = "mission results"
LOCK_SECONDS = 10
_MARKER = re.compile(rf'"content":\s*"{CONTENT}"'.encode())


class Record(BaseModel):
    """What a student has done in one mission."""

    model_config = ConfigDict(defer_build=True, extra="allow")

    title: str = ""
    stars: int = Field(default=0, ge=0, le=3)
    tries: int = Field(default=0, ge=0)
    hints: int = Field(default=0, ge=0)
    predicted: bool | None = None  # whether the first prediction was right


class HomeworkRecord(BaseModel):
    """A student's best mark for one exercise, as the window gave it."""

    model_config = ConfigDict(defer_build=True, extra="allow")

    points: float = Field(default=0, ge=0, allow_inf_nan=False)
    out_of: float = Field(default=1, gt=0, allow_inf_nan=False)


class Progress(BaseModel):
    """A student's results. Keys that a later release adds to this format are kept."""

    model_config = ConfigDict(defer_build=True, extra="allow")

    format: int = FORMAT
    content: str = CONTENT
    student: str = ""
    exported: str = ""
    missions: dict[str, Record] = {}
    homework: dict[str, HomeworkRecord] = {}
    beaten: dict[str, list[str]] = {}  # each task's rivals, by name
    toppled: dict[str, dict[str, int]] = {}  # each task's best scores in Topple it, by the opponent's fingerprint

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path, "results", MB):
            found = json.loads(path.read_bytes())
            if not isinstance(found, dict) or found.get("content") != CONTENT:
                raise UserError("it is not a file of mission results.")
            check_format(found["format"], FORMAT)
            return cls(**found)

    @classmethod
    def mine(cls) -> Self:
        """The user's own progress. If it cannot be read, they get a notice and it counts as none."""
        path = home("progress.json")
        try:
            return cls.read(path) if exists(path) else cls()
        except UserError as error:
            notify(_reason_to_keep(path) or f"Your stars cannot be shown. {error}")
            return cls()

    def stars(self, key: str) -> int:
        return self.missions[key].stars if key in self.missions else 0

    def total(self, what: str) -> int:
        """The sum of one of a record's fields over all missions."""
        return sum(getattr(record, what) or 0 for record in self.missions.values())


def _reason_to_keep(path: Path) -> str:
    """Why an unreadable progress file must not be replaced, or an empty string if it is simply damaged."""
    try:
        found = json.loads(path.read_bytes())
    except OSError as error:
        return f"Your progress in {path} cannot be opened: {error.strerror}."
    except (ValueError, RecursionError):
        return ""
    if isinstance(found, dict) and type(found.get("format")) is int and found["format"] > FORMAT:
        return (
            f"A newer Upright saved your progress, so this one cannot show it or add to it. It is safe in {path}. "
            "Use the newer Upright to go on with it."
        )
    return ""


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = filelock.FileLock(path.with_suffix(".lock"))
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=LOCK_SECONDS, poll_interval=0.005)
        except filelock.Timeout:
            raise CannotWrite(f"Another copy of Upright is holding {path}.") from None
    try:
        yield
    finally:
        lock.release()


def _read_or_set_aside(path: Path) -> Progress:
    try:
        return Progress.read(path) if exists(path) else Progress()
    except UserError as error:
        if reason := _reason_to_keep(path):
            raise UserError(reason) from error
    aside = claim(path.with_stem("progress unreadable"))
    path.replace(aside)
    notify(f"Your progress file was damaged, so a new one was begun. The old one is {aside}.")
    return Progress()


@contextlib.contextmanager
def changing() -> Iterator[Progress]:
    """The user's progress, read and then saved under a lock, since another window may be adding to it.

    A damaged file is set aside. A newer release's file is left as it is, and raises a `UserError`.
    """
    path = home("progress.json")
    with _locked(path):
        progress = _read_or_set_aside(path)
        yield progress
        write_atomically(path, progress.model_dump_json(indent=1))


def export_results(student: str, path: Path) -> None:
    with changing() as progress:
        progress.student = student
    exported = progress.model_copy(update={"exported": f"{datetime.now():%Y-%m-%d %H:%M:%S}"})
    write_atomically(path, exported.model_dump_json(indent=1))


@dataclass
class _Entry:
    """One row of a gradebook: a file of results, or a student who has none."""

    file: ClassFile
    name: str  # of the file, or of the student's folder
    results: Progress | None = None
    problem: str = ""
    other_files: dict[str, str] = field(default_factory=dict)  # each with the reason why it is not read

    @property
    def student(self) -> str:
        """The student's name: the platform's if there is one, or else the name typed into the file."""
        if self.file.platform is None and self.results is not None and self.results.student:
            return self.results.student
        return self.file.student.name if self.file.student else ""


def _looks_like_results(file: Listed) -> bool:
    return not file.reason and (file.name.suffix.lower() == ".json" or bool(_MARKER.search(opening_of(file.path))))


def _read_entry(file: ClassFile) -> _Entry:
    try:
        return _Entry(file, str(file.name), Progress.read(file.path))
    except UserError as error:
        return _Entry(file, str(file.name), problem=str(error).rpartition(f"{file.path}: ")[2])


def _entries(files: Sequence[ClassFile], results: set[Path]) -> list[_Entry]:
    """An entry for each file at the paths of `results`, and then one for each student without any."""
    with_results: list[_Entry] = []
    without = []
    for theirs in by_student(files).values():
        entries = {file: _read_entry(file) for file in theirs if file.path in results and not file.reason}
        others = {file: file.reason or "not a file of results" for file in theirs if file not in entries}
        if entries:
            with_results += entries.values()
            for file, reason in others.items():
                entries[listed_with(file, list(entries))].other_files[str(file.name)] = reason
        else:
            reasons = reasons_text({str(file.name): reason for file, reason in others.items()})
            without.append(_Entry(theirs[0], str(theirs[0].top), problem=f"No results were handed in: {reasons}."))
    return with_results + without


def _note_replaced_exports(entries: Sequence[_Entry]) -> None:
    """Flag each export that a later one by the same student replaces.

    Old exports are stamped only to the minute. Progress only grows, so within a minute the later has more of it.
    """

    def recency(entry: _Entry) -> tuple[Any, ...]:
        results = entry.results or Progress()
        growth = [results.total(what) for what in ("stars", "tries", "hints")]
        return results.exported, growth, len(results.missions), entry.file.order or (0, 0)

    read = sorted((entry for entry in entries if entry.results is not None), key=recency)
    latest = {entry.student: entry for entry in read}
    for entry in read:
        if latest[entry.student] is not entry:
            entry.problem = "There is a later export under this name."


def _mission_titles(entries: Sequence[_Entry]) -> dict[str, str]:
    """A column's heading for each built-in mission, and for each other that a student has played."""
    titles = {key: mission.title for key, mission in built_in_missions().items()}
    for entry in entries:
        for key, record in entry.results.missions.items() if entry.results else ():
            titles.setdefault(key, f"{record.title} (own)" if record.title in titles.values() else record.title)
    return titles


def _cells(entry: _Entry, titles: Mapping[str, str], exercises: Sequence[str]) -> list[Any]:
    file = entry.file
    results = entry.results
    scores: list[Any] = [""] * (4 + len(titles) + len(exercises))
    if results is not None:
        totals = [results.total(what) for what in ("stars", "predicted", "hints")]
        scores = [results.exported, *totals, *(results.stars(key) if key in results.missions else "" for key in titles)]
        scores += [f"{results.homework[name].points:g}" if name in results.homework else "" for name in exercises]
    about = [results.student if results else "", file.student.id if file.student else "", int(file.late)]
    return [entry.student, entry.name, *scores, *about, reasons_text(entry.other_files), entry.problem]


def gradebook(download: Path, tell: Callable[[str], object] = lambda _: None) -> list[list[Any]]:
    """A heading, and a row for each file of results or student without one. The last column has any problem.

    `tell` is given each problem, and each file that is no student's.
    """
    refusal = UserError(f"{download} is not a folder with results in it. Students export theirs from the Learn page.")
    if not (exists(download) and (download.is_dir() or is_archive(download))):
        raise refusal
    with listing(download) as listed:
        topics = dict.fromkeys(filter(_looks_like_results, listed), CONTENT)
        files = with_students(listed, topics)
        if not topics and not any(file.platform for file in files):
            raise refusal
        entries = _entries(files, {file.path for file in topics})
    _note_replaced_exports(entries)
    for entry in entries:
        if entry.problem:
            tell(f"{entry.name}: {entry.problem}")
    for file in files:
        if file.student is None:
            tell(f"Not read: {file.name} ({file.reason})")
    titles = _mission_titles(entries)
    heading = ["student", "file", "exported", "stars", "right predictions", "hints", *titles.values()]
    exercises = sorted({name for entry in entries if entry.results for name in entry.results.homework})
    heading += [f"homework: {name}" for name in exercises]
    heading += ["name typed", "id", "late", "other files", "problem"]
    return [heading, *(_cells(entry, titles, exercises) for entry in entries)]

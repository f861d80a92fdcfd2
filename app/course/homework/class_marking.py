"""Marking many hand-ins at once, with a journal from which a stopped marking carries on."""

import contextlib
import hashlib
import json
import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event

from upright import __version__
from upright.agents.studies.workers import cores
from upright.agents.support.disk import home

from .class_work import Row
from .exercise import Mark
from .exercises import EXERCISES, Exercises
from .marking import mark
from .student_code import code_in


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]


class Journal:
    """A file of the marks made so far, a line of JSON for each. It is deleted once all are made."""

    def __init__(self, targets: Sequence[Path], exercises: Exercises = EXERCISES) -> None:
        self._exercises = exercises
        name = _digest(*(os.fsencode(target.resolve()) for target in targets))
        self._path = home("marking", f"{name}.jsonl")
        self._marks: dict[str, Mark] = {}
        with contextlib.suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with contextlib.suppress(ValueError, TypeError):  # a kill may have cut a line short
                    key, *fields = json.loads(line)
                    self._marks[key] = Mark(*fields)

    def _key(self, row: Row) -> str:
        """A digest that changes if the hand-in, one of its modules, its exercise or Upright's version does."""
        exercise = self._exercises[row.exercise].source.text if row.exercise in self._exercises else row.exercise
        files = [row.file, *row.modules.values()]
        names = (os.fsencode(file.name) for file in files)
        return _digest(__version__.encode(), exercise.encode(), *names, *(code_in(file.path) for file in files))

    def mark_of(self, row: Row) -> Mark | None:
        return self._marks.get(self._key(row)) if self._marks else None

    def add(self, row: Row, found: Mark) -> None:
        """Append a mark. A failure to write is ignored, since it only means marking that file again after a stop."""
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([self._key(row), *found]))

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()


def mark_rows(
    rows: Sequence[Row], seconds: float, exercises: Exercises = EXERCISES
) -> Generator[tuple[Row, Mark], None, None]:
    """Yields each mark as soon as it is made, with one hand-in on each core. Closing the iterator stops them all."""
    pool = ThreadPoolExecutor(cores())
    stop = Event()

    def mark_row(row: Row) -> Mark:
        return mark(row.file.path, seconds, stop, row.moved_modules, exercises=exercises, name=row.exercise)

    try:
        jobs = {pool.submit(mark_row, row): row for row in rows}
        for job in as_completed(jobs):
            yield jobs[job], job.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)

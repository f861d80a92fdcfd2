"""What a student has done so far, the file in which they hand it in, and a class's files as a table."""

import contextlib
import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from upright.agents.support.disk import MB, check_format, claim, exists, home, reading, write_atomically
from upright.sim.core.errors import UserError

from .class_folder import empty_handed, files_in, opening_of, unwrapped
from .mission_file import built_in_missions

FORMAT, CONTENT = 1, "mission results"
_MARKER = re.compile(rf'"content":\s*"{CONTENT}"'.encode())


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    title: str = ""
    stars: int = Field(default=0, ge=0, le=3)
    tries: int = Field(default=0, ge=0)
    hints: int = Field(default=0, ge=0)
    predicted: bool | None = None  # whether the first prediction was right


class Progress(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT
    content: str = CONTENT
    student: str = ""
    exported: str = ""
    missions: dict[str, Record] = {}
    beaten: dict[str, list[str]] = {}  # each task's rivals, by name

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
        with contextlib.suppress(UserError):
            return cls.read(home("progress.json"))
        return cls()

    def stars(self, key: str) -> int:
        return self.missions[key].stars if key in self.missions else 0


@contextlib.contextmanager
def changing() -> Iterator[Progress]:
    """It is read afresh, since another window may have added to it. One that cannot be read is set aside."""
    path = home("progress.json")
    try:
        progress = Progress.read(path) if exists(path) else Progress()
    except UserError:
        path.replace(claim(path.with_stem("progress unreadable")))
        progress = Progress()
    yield progress
    write_atomically(path, progress.model_dump_json(indent=1))


def export_results(student: str, path: Path) -> None:
    with changing() as progress:
        progress.student = student
    write_atomically(
        path, progress.model_copy(update={"exported": f"{datetime.now():%Y-%m-%d %H:%M}"}).model_dump_json(indent=1)
    )


def gradebook(folder: Path) -> list[list[Any]]:
    """A heading, and a row for each file. One that cannot be read gets its problem in place of stars."""
    files = files_in(folder) if folder.is_dir() else []
    if not (paths := [one for one in files if one.suffix.lower() == ".json" or _MARKER.search(opening_of(one))]):
        raise UserError(f"{folder} is not a folder with results in it. Students export theirs from the Learn page.")
    found: dict[Path, Progress | str] = {}
    for path in paths:
        try:
            found[path] = Progress.read(path)
        except UserError as error:
            found[path] = str(error).rpartition(f"{path}: ")[2]
    found |= empty_handed(unwrapped(folder, paths), paths)
    read = [one for one in found.values() if isinstance(one, Progress)]
    latest = {one.student: one for one in sorted(read, key=lambda one: one.exported)}
    titles = {key: mission.title for key, mission in built_in_missions().items()}
    for key, record in (pair for one in read for pair in one.missions.items()):
        titles.setdefault(key, record.title + " (own)" * (record.title in titles.values()))
    rows: list[list[Any]] = [
        ["student", "file", "exported", "stars", "right predictions", "hints", *titles.values(), "problem"]
    ]
    for path, one in found.items():
        name = path.relative_to(folder).as_posix()
        if isinstance(one, str):
            rows.append(["", name, *[""] * (4 + len(titles)), one])
            continue
        totals = (
            sum(getattr(record, what) or 0 for record in one.missions.values())
            for what in ("stars", "predicted", "hints")
        )
        stars = (one.stars(key) if key in one.missions else "" for key in titles)
        problem = "" if latest[one.student] is one else "There is a later export under this name."
        rows.append([one.student, name, one.exported, *totals, *stars, problem])
    return rows

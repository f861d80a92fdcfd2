"""What a student has done so far, the file in which they hand it in, and a class's files as a table."""

import contextlib
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from upright.agents.support.disk import MB, check_format, claim, exists, home, reading, write_atomically
from upright.sim.core.errors import UserError

from .mission_file import built_in_missions

FORMAT, CONTENT = 1, "mission results"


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


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """At any depth, leaving out what a system, an editor or an archiver adds."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes and path.is_file())
    litter = (".", "__MACOSX", "__pycache__", "venv", "site-packages")
    return sorted(path for path in found if not any(part.startswith(litter) for part in path.relative_to(folder).parts))


def gradebook(folder: Path) -> list[list[Any]]:
    """A heading, and a row for each file. One that cannot be read gets its problem in place of stars."""
    if not (paths := files_in(folder, ".json") if folder.is_dir() else []):
        raise UserError(f"{folder} is not a folder with results in it. Students export theirs from the Learn page.")
    found: dict[Path, Progress | str] = {}
    for path in paths:
        try:
            found[path] = Progress.read(path)
        except UserError as error:
            found[path] = str(error).rpartition(f"{path}: ")[2]
    titles = {key: mission.title for key, mission in built_in_missions().items()}
    for one in found.values():
        theirs = one.missions.items() if isinstance(one, Progress) else ()
        titles |= {
            key: record.title + " (own)" * (record.title in titles.values())
            for key, record in theirs
            if key not in titles
        }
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
        rows.append([one.student, name, one.exported, *totals, *stars, ""])
    return rows

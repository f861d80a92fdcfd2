"""A folder of a class's work, as a learning platform or a teacher lays it out."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from upright.agents.support.disk import MB

NOTHING = "Nothing was handed in."
_LITTER = (".", "__MACOSX", "__pycache__", "venv", "site-packages")  # what a system, an editor or an archiver adds
_PLATFORMS = re.compile(r"_\d+_assignsubmission_.*|(_LATE)?_\d+_\d+_.*", re.IGNORECASE)  # Moodle's tail, and Canvas's


def files_in(folder: Path) -> list[Path]:
    """At any depth."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(one for one in found if not any(part.startswith(_LITTER) for part in one.relative_to(folder).parts))


def opening_of(path: Path) -> bytes:
    """Enough to tell what it is. Nothing, if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(MB)
    except OSError:
        return b""


def student_of(path: Path, folder: Path) -> str:
    within = path.relative_to(folder)
    return _PLATFORMS.sub("", within.parts[0] if within.parts[1:] else within.name.partition(".py")[0])


def empty_handed(folder: Path, taken: Iterable[Path]) -> dict[Path, str]:
    """The students' folders in which nothing could be used, and what each holds instead."""
    used: Collection[str] = {path.relative_to(folder).parts[0] for path in taken}
    theirs = (one for one in sorted(folder.iterdir()) if one.is_dir() and not one.name.startswith(_LITTER))
    return {
        one: f"{NOTHING} It holds: {', '.join(file.name for file in files_in(one)[:5]) or 'nothing'}."
        for one in theirs
        if one.name not in used
    }


def unwrapped(folder: Path, paths: Collection[Path]) -> Path:
    """The folder that has the students in it, where unpacking an archive has left another around it."""
    while len(tops := {path.relative_to(folder).parts[0] for path in paths}) == 1 and len(paths) > 1:
        if not (inner := folder / tops.pop()).is_dir():
            break
        folder = inner
    return folder

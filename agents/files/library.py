"""Everything there is to watch: shipped policies, and the user's own policies, runs and replays."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from ...sim.errors import UserError, find_name
from ..policy import Policy
from .disk import SAVED_MODELS, claim, file_name, home, writing
from .policy_file import SUFFIX, read_info
from .replay import load_replay
from .run_status import CHECKPOINT, in_use, lock_of, read_status

Shelf = Literal["shipped", "policy", "run", "replay"]


@dataclass(frozen=True)
class Entry:
    """One item. If its file cannot be read, `problem` says why and the rest is blank."""

    shelf: Shelf
    path: Path  # a run's is its folder
    task: str = ""
    algorithm: str = ""
    score: float | None = None
    level: str = ""
    marks: str = ""  # why a replay does not rank
    problem: str = ""

    @property
    def name(self) -> str:
        return self.path.name if self.shelf == "run" else self.path.stem


@lru_cache(maxsize=8192)
def _read(shelf: Shelf, path: Path, file: Path, _version: tuple[int, int]) -> Entry:
    if shelf != "replay":
        info = read_info(file)
        return Entry(shelf, path, info.task, info.algorithm, info.score)
    replay = load_replay(file)
    marks = "rewound" if replay.rewound else "assisted" if replay.assisted or replay.yours is not None else "practice"
    return Entry(shelf, path, replay.task, score=replay.score, level=replay.level, marks="" if replay.ranks else marks)


def _entry(shelf: Shelf, path: Path) -> Entry:
    file = path / f"best{SUFFIX}" if shelf == "run" else path
    try:
        stat = file.stat()
        return _read(shelf, path, file, (stat.st_mtime_ns, stat.st_size))
    except (UserError, OSError) as error:
        return Entry(shelf, path, problem=str(error))


def _newest_first(folder: Path, keep: Callable[[Path], bool]) -> list[Path]:
    times = {}
    for path in filter(keep, folder.glob("*")):
        with contextlib.suppress(OSError):  # another copy of the app may have just removed it
            times[path] = path.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)


def run_folders() -> list[Path]:
    return _newest_first(home("runs"), Path.is_dir)


def entries(shelf: Shelf) -> list[Entry]:
    if shelf == "shipped":
        paths = sorted(SAVED_MODELS.glob(f"*{SUFFIX}"))
    elif shelf == "run":
        paths = run_folders()
    else:
        folder, suffix = ("replays", ".json") if shelf == "replay" else ("policies", SUFFIX)
        paths = _newest_first(home(folder), lambda path: path.suffix.lower() == suffix)
    return [_entry(shelf, path) for path in paths]


def best_shipped(task: str) -> Entry | None:
    """The highest-scoring learnt policy that ships for a task."""
    mine = [entry for entry in entries("shipped") if entry.task == task and entry.algorithm != "lqr"]
    return max(mine, key=lambda entry: (entry.score or 0, entry.algorithm == "ppo"), default=None)


def personal_bests() -> dict[tuple[str, str], float]:
    """The best score that ranks, by task and level."""
    bests: dict[tuple[str, str], float] = {}
    for entry in entries("replay"):
        if entry.score is not None and not entry.marks:
            bests[entry.task, entry.level] = max(entry.score, bests.get((entry.task, entry.level), entry.score))
    return bests


def find_file(typed: str) -> Path:
    """A path as typed or, if nothing is there, the library item of that name."""
    if (path := Path(typed)).exists():
        return path
    shelves: tuple[Shelf, ...] = ("policy", "run", "replay", "shipped")
    named = {entry.name: entry.path for shelf in reversed(shelves) for entry in entries(shelf)}
    return named.get(typed) or named.get(find_name(typed, named) or "", path)


def _checked_name(name: str) -> str:
    if not (safe := file_name(name)):
        raise UserError("A name needs at least one letter or digit.")
    return safe


def keep_policy(policy: Policy, name: str) -> Path:
    """Add a policy to the user's own. A name that is taken gets a number."""
    path = claim(home("policies", _checked_name(name) + SUFFIX))
    try:
        policy.save(path)
    except UserError:
        path.unlink()
        raise
    return path


def check_changeable(entry: Entry) -> None:
    if entry.shelf == "shipped":
        raise UserError("The policies that ship with Upright cannot be renamed or deleted.")
    if entry.shelf == "run" and in_use(entry.path):
        raise UserError("That run is still training. Stop it first.")


def rename(entry: Entry, name: str) -> Path:
    check_changeable(entry)
    target = entry.path.with_name(_checked_name(name) + ("" if entry.shelf == "run" else entry.path.suffix))
    if target.exists() and not target.samefile(entry.path):
        raise UserError(f"Something is already called '{name}'.")
    with writing(target):
        return entry.path.rename(target)


def disk_use() -> tuple[int, int]:
    """The bytes that runs take, and how many of those are checkpoints."""
    sizes = {}
    for path in home("runs").rglob("*"):
        with contextlib.suppress(OSError):
            sizes[path] = path.stat().st_size if path.is_file() else 0
    return sum(sizes.values()), sum(size for path, size in sizes.items() if path.name == CHECKPOINT)


def clear_checkpoints() -> int:
    """Remove the checkpoints of runs that have finished, and return the bytes freed. Policies and curves stay."""
    freed = 0
    for folder in run_folders():
        with contextlib.suppress(UserError, OSError), lock_of(folder).acquire(timeout=0):
            if read_status(folder).state in ("budget", "solved", "diverged"):
                size = (folder / CHECKPOINT).stat().st_size
                (folder / CHECKPOINT).unlink()
                freed += size
    return freed


def crashed_run() -> Path | None:
    """The latest run whose program died while it was training."""
    for folder in run_folders():
        with contextlib.suppress(UserError):
            if read_status(folder).state == "crashed" and (folder / CHECKPOINT).exists():
                return folder
    return None

"""Where a run folder stands, read without loading any of the learning code."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import filelock

from .disk import MB, check_format, reading

FORMAT = 1
STATUS = "status.json"
CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class Status:
    state: str  # running, stopped, budget, solved or diverged; `read_status` adds crashed
    steps: int
    episodes: int
    solved: bool


def lock_of(folder: Path) -> filelock.BaseFileLock:
    """The system releases it when its holder dies, however that happens."""
    return filelock.FileLock(folder / ".lock", thread_local=False)


def in_use(folder: Path) -> bool:
    try:
        with lock_of(folder).acquire(timeout=0):
            return False
    except filelock.Timeout:
        return True
    except OSError:  # a read-only folder, in which nobody can be training
        return False


def read_status(folder: Path) -> Status:
    with reading(folder / STATUS, "run status", MB):
        found = json.loads((folder / STATUS).read_bytes())
        check_format(found["format"], FORMAT)
        status = Status(str(found["state"]), int(found["steps"]), int(found["episodes"]), bool(found["solved"]))
    return replace(status, state="crashed") if status.state == "running" and not in_use(folder) else status

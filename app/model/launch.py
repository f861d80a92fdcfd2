"""What the command line asked the window to open on."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from upright.agents.files.importing.data_files import MAX_DATA_BYTES
from upright.agents.files.importing.models import SUFFIXES as MODEL_SUFFIXES
from upright.agents.files.policy_file import SUFFIX as POLICY_SUFFIX
from upright.agents.files.policy_file import load_policy
from upright.agents.files.replay import load_replay
from upright.agents.support.disk import exists, reading
from upright.app.course.mission_file import read_mission
from upright.app.model.workshop.design_folder import read_draft
from upright.app.model.workshop.draft import Draft
from upright.sim.catalogue import GRID_SUFFIXES, RIG_SUFFIX, SUFFIX, read_grid, read_rig
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task
from upright.sim.external.imports import NeedsImport

MODES = ("home", "learn", "play", "train", "watch", "compare", "workshop", "teach")
PACES = ("step", "watch", "full")
_ENDS_ON_NUMBERS = re.compile(rb"\d\W+\d[\d.,eE+-]*\W*$")


Kind = Literal["study", "search", "run", "replay", "model", "grid", "rig", "mission", "code", "policy"]
_KINDS: dict[str, Kind] = {
    ".json": "replay",
    ".toml": "mission",
    ".py": "code",
    ".ipynb": "code",
    SUFFIX: "grid",
    RIG_SUFFIX: "rig",
    **dict.fromkeys(MODEL_SUFFIXES, "model"),
}
OPENABLE_SUFFIXES = tuple(dict.fromkeys([POLICY_SUFFIX, *_KINDS, *GRID_SUFFIXES]))


def kind_of(path: Path) -> Kind:
    """What a path that the user opened is meant to be."""
    if exists(path) and path.is_dir():
        if exists(path / "search.json"):
            return "search"
        return "study" if exists(path / "study.json") else "run"
    suffix = path.suffix.lower()
    if suffix in GRID_SUFFIXES and suffix != SUFFIX:
        return "model" if _is_q_table(path) else "grid"
    return _KINDS.get(suffix, "policy")


def _is_q_table(path: Path) -> bool:
    """Whether a text file holds a Q-table and not a map. A table ends on a row of numbers, and is no valid map."""
    with contextlib.suppress(UserError):
        read_grid(path)
        return False
    try:
        with reading(path, "model", MAX_DATA_BYTES):
            last_row = path.read_bytes().rstrip(b",; \t\r\n").splitlines()[-1:]
    except UserError:  # opening it says what is wrong
        return False
    return any(map(_ENDS_ON_NUMBERS.search, last_row))


@dataclass(frozen=True)
class Launch:
    """What the window should open on. A field that is None is left as the window remembers it."""

    path: Path | None = None
    task: Task | None = None
    algorithm: str | None = None
    mode: str | None = None
    pace: str | None = None

    @property
    def opens_a_design(self) -> bool:
        """Whether the path is for the workshop: a rig with no other page or algorithm named, or anything if asked."""
        if self.path is None:
            return False
        return self.mode == "workshop" or (kind_of(self.path) == "rig" and not (self.mode or self.algorithm))

    def check(self) -> None:
        """Refuse a bad file in the terminal where it was typed, before any window opens."""
        if self.mode == "workshop" and self.task is not None:
            Draft.from_task(self.task)
        if self.path is not None and (self.opens_a_design or kind_of(self.path) == "rig"):
            (read_draft if self.opens_a_design else read_rig)(self.path)
            return
        if self.path is None or kind_of(self.path) in ("study", "search", "model", "code"):
            return
        if kind_of(self.path) in ("grid", "mission"):
            (read_grid if kind_of(self.path) == "grid" else read_mission)(self.path)
            return
        try:
            found = load_replay(self.path).task if kind_of(self.path) == "replay" else load_policy(self.path).task.name
        except NeedsImport:  # the window will ask
            return
        if self.task is not None and self.task.name != found:
            raise UserError(f"{self.path} is for the task {found}, not {self.task.name}.")

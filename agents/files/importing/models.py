"""Any model's file, opened as what it is."""

import zipfile
import zlib
from pathlib import Path

from upright.agents.policies.policy import Policy
from upright.agents.support.disk import reading
from upright.agents.support.file_kinds import SB3, TORCH, file_kind
from upright.agents.support.tensor_tree import all_finite
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

from .sb3 import read_sb3
from .state_dict import StateDict
from .vec_normalize import Statistics
from .weights import MAX_BYTES, load_weights

SUFFIXES = (".zip", ".pth", ".pt")


def check_model(path: Path) -> bool:
    """Refuse any kind of file that cannot be imported. Returns whether it is Stable-Baselines3's."""
    with reading(path, "model", MAX_BYTES):
        if (kind := file_kind(path)) not in (SB3, TORCH):
            raise UserError(str(kind or "it is not a whole zip archive or torch file."))
        return kind is SB3


def open_model(path: Path, task: Task, statistics: Statistics | None = None) -> Policy | StateDict:
    """A state_dict has yet to be told its activation."""
    is_sb3 = check_model(path)
    with reading(path, "model"):
        try:
            if is_sb3:
                return read_sb3(path, task, statistics)
            if not all_finite(weights := load_weights(path.read_bytes())):
                raise UserError("its weights hold NaN or infinity.")
            return StateDict(weights, task)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise UserError(f"it is not a whole zip archive or torch file ({str(error)[:100]}).") from None

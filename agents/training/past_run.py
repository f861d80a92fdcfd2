"""The part of a run's folder that needs no learner: its settings, curves and snapshots."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from upright.agents.files.policy_file import SUFFIX, load_policy
from upright.agents.files.run_status import CHECKPOINT, FORMAT, SNAPSHOTS, STATUS
from upright.agents.support.disk import MB, exists, read_toml, reading
from upright.agents.support.tensor_tree import pack, unpack
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.experience import KINDS

from .config import RunConfig, stored_config
from .history import History, Snapshot

CONFIG = "config.toml"
DATA = "data.npz"
HISTORY, START, BEST, LAST = (f"{name}{SUFFIX}" for name in ("history", "start", "best", "last"))
HISTORY_FORMAT = 1
MAX_BYTES = 4096 * MB  # of a history or a checkpoint


def episodes_csv(episodes: Array, shaped: bool) -> str:
    """A run's episodes as CSV. It holds no times, so the same run gives the same file however it was interrupted."""
    lines = ["episode,step,return,length,kind" + (",shaped_return" if shaped else "")]
    rows = episodes[["step", "return", "length", "kind", "shaped_return"]].tolist()
    for number, (step, score, length, kind, shaped_return) in enumerate(rows, 1):
        line = f"{number},{step},{score!r},{length},{KINDS[kind]}"
        lines.append(f"{line},{shaped_return!r}" if shaped else line)
    return "\n".join(lines) + "\n"


def evaluations_csv(evaluations: Array) -> str:
    rows = evaluations[["step", "episode", "score", "episodes"]].tolist()
    return "step,episode,score,episodes\n" + "".join(",".join(map(repr, row)) + "\n" for row in rows)


def snapshot_path(folder: Path, step: int) -> Path:
    return folder / SNAPSHOTS / f"{int(step)}{SUFFIX}"


def history_state(history: History) -> dict[str, Any]:
    return history.state() | {"snapshots": [[one.step, one.episode] for one in history.snapshots]}


def pack_history(history: History) -> bytes:
    return pack(history_state(history), "history", HISTORY_FORMAT)


def read_history_state(folder: Path) -> dict[str, Any]:
    with reading(folder / HISTORY, "run history", MAX_BYTES):
        return unpack(folder / HISTORY, "history", HISTORY_FORMAT)


def history_from_state(folder: Path, state: dict[str, Any]) -> History:
    """A history with its snapshots. One that is missing or damaged is left out, as nothing depends on it."""
    history = History()
    history.restore(state)
    for step, episode in state["snapshots"]:
        with contextlib.suppress(UserError):
            history.snapshots += (Snapshot(step, episode, load_policy(snapshot_path(folder, step))),)
    return history


def read_history(folder: Path) -> History:
    state = read_history_state(folder)
    with reading(folder / HISTORY, "run history", MAX_BYTES):
        return history_from_state(folder, state)


def read_settings(path: Path, names: Collection[str] | None = None) -> tuple[dict[str, Any], Path | None]:
    """A settings file's values, and the policy that it starts from, which it names relative to itself."""
    values = read_toml(path, "settings file", names)
    unnamed = path.name == CONFIG and exists(path.with_name(STATUS)) and exists(path.with_name(START))  # format 1
    start = next((values.pop(key) for key in list(values) if key.lower() == "start"), START if unnamed else "")
    return values, path.parent / str(start) if start else None


def read_config(folder: Path) -> RunConfig:
    values, _ = read_settings(folder / CONFIG)
    with reading(folder / CONFIG, "settings file"):
        return replace(stored_config(values), data_copy=folder / DATA)


def read_solved_at(folder: Path) -> int | None:
    """The row of the evaluations at which a run solved its task, if its checkpoint's header says."""
    with contextlib.suppress(UserError), reading(folder / CHECKPOINT, "checkpoint", MAX_BYTES):
        row = unpack(folder / CHECKPOINT, "checkpoint", FORMAT, with_arrays=False)["run"]["evaluator"]["solved_at"]
        return None if row is None else int(row)
    return None


@dataclass(frozen=True)
class PastRun:
    """What a folder remembers of its run, with no learner built and no checkpoint needed."""

    config: RunConfig
    history: History
    solved_at: int | None = None  # as a `Run` has it. It is None once the checkpoint has been cleared

    @classmethod
    def read(cls, folder: Path) -> "PastRun":
        history = read_history(folder)
        return cls(read_config(folder), history, read_solved_at(folder))

"""A run and the folder that keeps it. docs/formats.md lists the files."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Any, Self

import filelock
import tomli_w

from ...sim.arrays import Array
from ...sim.errors import UserError
from ..policy import Policy
from ..training.config import RunConfig, resolve
from ..training.history import KINDS, History, Snapshot
from ..training.run import Run
from .disk import MB, claim, file_name, home, read_toml, reading, write_atomically, writing
from .policy_file import SUFFIX, load_policy
from .run_status import CHECKPOINT, FORMAT, STATUS, Status, lock_of
from .tensor_tree import all_finite, pack, unpack
from .tensorboard_log import TensorBoardLog

HISTORY = f"history{SUFFIX}"
MAX_CHECKPOINT_BYTES = 4096 * MB
FIRST_SAVE_SECONDS, LONGEST_SAVE_SECONDS = 2.0, 20.0


def episodes_csv(episodes: Array) -> str:
    """No clock appears here: the same run gives the same file, however it was interrupted."""
    rows = enumerate(episodes[["step", "return", "length", "kind"]].tolist(), 1)
    lines = (f"{number},{step},{score!r},{length},{KINDS[kind]}\n" for number, (step, score, length, kind) in rows)
    return "episode,step,return,length,kind\n" + "".join(lines)


def _evaluations_csv(evaluations: Array) -> str:
    rows = evaluations[["step", "episode", "score", "episodes"]].tolist()
    return "step,episode,score,episodes\n" + "".join(",".join(map(repr, row)) + "\n" for row in rows)


def _snapshot_path(folder: Path, step: int) -> Path:
    return folder / "snapshots" / f"{int(step)}{SUFFIX}"


def _load_history(folder: Path, state: dict[str, Any]) -> History:
    history = History()
    history.restore(state)
    places = [(step, episode, _snapshot_path(folder, step)) for step, episode in state["snapshots"]]
    history.snapshots = tuple(Snapshot(step, n, load_policy(path)) for step, n, path in places if path.exists())
    return history


@dataclass(frozen=True)
class PastRun:
    """What a folder remembers of its run, with no learner built and no checkpoint needed."""

    config: RunConfig
    history: History

    @classmethod
    def read(cls, folder: Path) -> "PastRun":
        with reading(folder / HISTORY, "run history", MAX_CHECKPOINT_BYTES):
            state = unpack(folder / HISTORY, "history", FORMAT)
            return cls(resolve(None, None, read_toml(folder / "config.toml", "settings")), _load_history(folder, state))


class RunFolder:
    """Holds the folder's lock from `create` or `resume` until `close`, so that two programs never write one run."""

    def __init__(self, path: Path, run: Run, lock: filelock.BaseFileLock, tensorboard: bool) -> None:
        self.path, self.run, self._lock = path, run, lock
        self._board = TensorBoardLog(path / "tensorboard", run) if tensorboard else None
        self._interval, self._saved_at = FIRST_SAVE_SECONDS, monotonic()
        self._written: dict[Path, Policy] = {_snapshot_path(path, s.step): s.policy for s in run.history.snapshots}

    @staticmethod
    def _acquire(path: Path) -> filelock.BaseFileLock:
        lock = lock_of(path)
        with writing(path):
            try:
                lock.acquire(timeout=0.2)  # a library that is listing runs holds each lock for an instant
            except filelock.Timeout:
                raise UserError(f"Another copy of Upright is training in {path}.") from None
        return lock

    @classmethod
    def create(cls, run: Run, path: Path | None = None, tensorboard: bool = False) -> Self:
        """Keep a new run at `path`, which must be new or empty, or else in the user's data folder."""
        if tensorboard:
            TensorBoardLog.require()
        if path is None:
            name = f"{run.task.name} {run.config.algorithm.name} {datetime.now():%Y-%m-%d %H-%M-%S}"
            path = claim(home("runs", file_name(name).replace(".", "-")), folder=True)
        with writing(path):
            if path.exists() and (not path.is_dir() or any(path.iterdir())):
                raise UserError(f"{path} already exists. Choose a new folder, or go on with: upright resume")
            path.mkdir(parents=True, exist_ok=True)
            (path / "snapshots").mkdir()  # of two programs that race for an empty folder, only one gets past this
        folder = cls(path, run, cls._acquire(path), tensorboard)
        if run.start is not None:
            run.start.save(path / f"start{SUFFIX}")
        folder.save()
        return folder

    @classmethod
    def resume(cls, path: Path) -> Self:
        """The run exactly as its last checkpoint left it."""
        if not (path / CHECKPOINT).exists():
            cause = "its checkpoint has been cleared" if (path / STATUS).exists() else "it is not a run folder"
            raise UserError(f"Cannot resume {path}: {cause}.")
        lock = cls._acquire(path)
        try:
            with reading(path / CHECKPOINT, "checkpoint", MAX_CHECKPOINT_BYTES):
                state = unpack(path / CHECKPOINT, "checkpoint", FORMAT)
                run = Run(resolve(None, None, state["config"]))
                run.restore(state["run"])
                run.history = _load_history(path, state["history"])
            for draft in path.rglob(".*.part"):  # left by a crash
                draft.unlink()
            return cls(path, run, lock, (path / "tensorboard").exists())
        except BaseException:
            lock.release()
            raise

    @property
    def best_path(self) -> Path:
        return self.path / f"best{SUFFIX}"

    def advance(self, seconds: float, steps: float = float("inf")) -> None:
        """One slice of the run, and a save if one is due: soon at first, then every 20 s, and at the end."""
        self.run.advance(seconds, steps)
        if self.run.outcome or monotonic() - self._saved_at > self._interval:
            self._interval = min(2 * self._interval, LONGEST_SAVE_SECONDS)
            self.save()

    def save_policies(self) -> None:
        """All that is safe to write after an error, which may have left the learner halfway through a tick."""
        self._write_policy(self.best_path, self.run.best)
        self._write_policy(self.path / f"last{SUFFIX}", self.run.last())

    def save(self, active: bool = True) -> None:
        """Write everything. Snapshots go first and stale ones last, so a checkpoint never names a missing file."""
        run, path = self.run, self.path
        self._saved_at = monotonic()
        snapshots = {_snapshot_path(path, snapshot.step): snapshot.policy for snapshot in run.history.snapshots}
        for place, policy in snapshots.items():
            self._write_policy(place, policy)
        self.save_policies()
        history = run.history.state() | {"snapshots": [[s.step, s.episode] for s in run.history.snapshots]}
        if run.outcome != "diverged" and all_finite(run.learner.policy().actor.state()):
            tree = {"config": run.config.to_dict(), "run": run.state(), "history": history}
            write_atomically(path / CHECKPOINT, pack(tree, "checkpoint", FORMAT))
        write_atomically(path / HISTORY, pack(history, "history", FORMAT))
        write_atomically(path / "config.toml", tomli_w.dumps(run.config.to_dict()))
        write_atomically(path / "episodes.csv", episodes_csv(run.episodes))
        write_atomically(path / "evaluations.csv", _evaluations_csv(run.history.evaluations.rows))
        status = Status(run.outcome or ("running" if active else "stopped"), run.steps, len(run.episodes), run.solved)
        write_atomically(path / STATUS, json.dumps({"format": FORMAT} | asdict(status)))
        with writing(path):
            for stale in set((path / "snapshots").glob(f"*{SUFFIX}")) - set(snapshots):
                stale.unlink()
                self._written.pop(stale, None)
            if self._board:
                self._board.update()

    def _write_policy(self, place: Path, policy: Policy) -> None:
        if self._written.get(place) is not policy:
            policy.save(place)
            self._written[place] = policy

    def close(self) -> None:
        if self._board:
            self._board.close()
        self._lock.release()

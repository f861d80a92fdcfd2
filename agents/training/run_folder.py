"""A run and the folder that keeps it. docs/formats.md lists the files."""

import contextlib
import json
import shutil
import tempfile
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Self

import filelock
import tomli_w

from upright.agents.files.run_status import CHECKPOINT, FORMAT, LOCK, STATUS, Status, lock_of, read_status
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import (
    CannotWrite,
    claim,
    exists,
    file_name,
    home,
    listed,
    write_atomically,
    write_table,
    writing,
)
from upright.sim.core.errors import UserError

from . import past_run
from .checkpoint import load_checkpoint, pack_checkpoint
from .past_run import BEST, CONFIG, DATA, HISTORY, LAST, START, snapshot_path
from .readings_table import readings_csv
from .run import Run, Until
from .tensorboard_log import TensorBoardLog

FIRST_SAVE_SECONDS, LONGEST_SAVE_SECONDS = 2.0, 20.0
_TENSORBOARD = "tensorboard"


def _acquire(path: Path) -> filelock.BaseFileLock:
    lock = lock_of(path)
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0.2)  # a library that is listing runs holds each lock for an instant
        except filelock.Timeout:
            raise CannotWrite(f"Another copy of Upright is training in {path}.") from None
    return lock


def check_empty(path: Path) -> None:
    """What a program leaves that is killed before its first save does not count."""
    with writing(path):
        if path.exists() and (
            not path.is_dir() or any(p.name != LOCK and not p.match(".*.part") for p in path.iterdir())
        ):
            advice = f', or go on with: upright resume "{path}"' if exists(path / CHECKPOINT) else "."
            raise UserError(f"{path} already exists. Choose a new folder{advice}")


def new_folder(run: Run, parent: Path) -> Path:
    name = f"{run.task.name[:40]} {run.config.algorithm.name[:18]} {datetime.now():%Y-%m-%d %H-%M-%S}"
    return claim(parent / file_name(name).replace(".", "-"), folder=True)


class RunFolder:
    """Holds the folder's lock from `create` or `resume` until `close`, so that two programs never write one run."""

    def __init__(self, path: Path, run: Run, lock: filelock.BaseFileLock, tensorboard: bool) -> None:
        self.path = path
        self.run = run
        run.folder = path
        self._lock = lock
        self._tensorboard = tensorboard
        self.notice = ""  # what the user should know about how it was resumed
        self._board: TensorBoardLog | None = None
        self._interval, self._saved_at = FIRST_SAVE_SECONDS, monotonic()
        self._written: dict[Path, object] = {}  # what each file holds, for those that seldom change
        self._status = self._status_on_disk()

    @classmethod
    def create(cls, run: Run, path: Path | None = None, tensorboard: bool = False, active: bool = True) -> Self:
        """Keep a run at `path`, which must be new or empty, or else in the user's data folder.

        If that fails, nothing is left behind.
        """
        if tensorboard:
            TensorBoardLog.require()
        theirs = path is not None and exists(path)
        path = path or new_folder(run, home("runs"))
        check_empty(path)
        folder = cls(path, run, _acquire(path), tensorboard)
        with contextlib.ExitStack() as undo:
            undo.callback(folder.close)
            check_empty(path)  # another program may have been quicker
            undo.callback(folder._remove, keep_folder=theirs)
            folder._keep_choices()
            if run.is_finite:  # first, so that a folder with anything in it can be resumed
                write_atomically(path / CHECKPOINT, pack_checkpoint(run))
            folder.save(active)
            undo.pop_all()
        return folder

    def _remove(self, keep_folder: bool) -> None:
        self.close()
        with contextlib.suppress(OSError):
            for item in listed(self.path):
                shutil.rmtree(item) if item.is_dir() else item.unlink()
            if not keep_folder:
                self.path.rmdir()

    @classmethod
    def resume(cls, path: Path) -> Self:
        """The run exactly as its last checkpoint left it."""
        try:
            (path / CHECKPOINT).stat()
        except (FileNotFoundError, NotADirectoryError):
            cause = "its checkpoint has been cleared" if exists(path / STATUS) else "it is not a run folder"
            raise UserError(f"Cannot resume {path}: {cause}.") from None
        with contextlib.ExitStack() as undo:
            undo.callback((lock := _acquire(path)).release)
            folder = cls(path, run := load_checkpoint(path), lock, exists(path / _TENSORBOARD))
            folder._written = {snapshot_path(path, one.step): one.policy for one in run.history.snapshots}
            with writing(path):
                for draft in path.rglob(".*.part"):  # left by a crash
                    draft.unlink()
                folder._keep_choices()
                if folder._tensorboard:
                    folder._board = TensorBoardLog(path / _TENSORBOARD, run)
            folder._note_resuming()
            undo.pop_all()
        return folder

    def _note_resuming(self) -> None:
        """A learner that diverged or failed goes on from an earlier checkpoint. The record of what followed is kept."""
        try:
            status = read_status(self.path)
        except UserError:
            return
        if status.state not in ("diverged", "failed"):
            return
        kept = claim(self.path / status.state, folder=True)
        with writing(kept):
            left_out = shutil.ignore_patterns(CHECKPOINT, LOCK, _TENSORBOARD, "diverged*", "failed*")
            shutil.copytree(self.path, kept, ignore=left_out, dirs_exist_ok=True)
        advice = ""
        if status.state == "diverged":
            dropped = ", without the changes of settings that followed" * bool(self.run.pending_changes)
            advice = f"{dropped}. It may need a lower learning rate"
            self.run.replan(self.run.config.options, ())
        self.notice = (
            f"It {status.state} at step {status.steps:,}, so it goes on from its checkpoint at step {self.run.steps:,}"
            f"{advice}. Its best policy stands, and its curves so far are kept in {kept}."
        )

    @property
    def best_path(self) -> Path:
        return self.path / BEST

    def advance(self, seconds: float, steps: float = float("inf"), until: Until | None = None) -> None:
        """One slice of the run, and a save if one is due: soon at first, then every 20 s. The last is the caller's."""
        self.run.advance(seconds, steps, until)
        if not self.run.outcome and monotonic() - self._saved_at > self._interval:
            self._interval = min(2 * self._interval, LONGEST_SAVE_SECONDS)
            self.save()

    def save(self, active: bool = True, error: BaseException | None = None) -> None:
        """Write everything, in an order that a crash may cut anywhere.

        An `error` may have left the learner halfway through a tick, so its last checkpoint then stays.
        """
        run, path = self.run, self.path
        self._saved_at = monotonic()
        self._check_still_ours()
        self._keep_choices()
        if not (active or error):
            run.score_at_a_stop()
        snapshots = {snapshot_path(path, one.step): one.policy for one in run.history.snapshots}
        policies = {path / BEST: run.best, path / LAST: run.last_good if error else run.last()}
        policies |= {path / START: run.start} if run.start else {}
        if run.data is not None and not exists(path / DATA):
            run.data.save(path / DATA, run.task.name)
        for place, policy in (policies | snapshots).items():
            self._write_if_new(place, policy)
        self._write_if_new(path / CONFIG, tomli_w.dumps(({"start": START} if run.start else {}) | run.config.to_dict()))
        if error is None and run.is_finite:
            write_atomically(path / CHECKPOINT, pack_checkpoint(run))
        write_atomically(path / HISTORY, past_run.pack_history(run.history))
        state = "failed" if error else run.outcome or ("running" if active else "stopped")
        reason = f"{type(error).__name__}: {error}" if error else ""
        status = Status(state, run.steps, len(run.episodes), run.solved, reason)
        write_table(path / "episodes.csv", past_run.episodes_csv(run.episodes, run.task.shaped or bool(run.feedback)))
        write_table(path / "evaluations.csv", past_run.evaluations_csv(run.history.evaluations.rows))
        readings = {key: log.rows for key, log in run.history.diagnostics.items()}
        write_table(path / "readings.csv", readings_csv(readings))
        write_atomically(path / STATUS, json.dumps({"format": FORMAT} | asdict(status)))
        self._status = self._status_on_disk()
        with writing(path):
            for stale in [place for place in self._written if place.parent != path and place not in snapshots]:
                stale.unlink(missing_ok=True)
                del self._written[stale]
            if self._tensorboard:
                self._board = self._board or TensorBoardLog(path / _TENSORBOARD, run, from_the_start=True)
                self._board.update()

    def _keep_choices(self) -> None:
        if self.run.feedback:
            self.run.feedback.keep_choices_in(self.path)

    def _status_on_disk(self) -> bytes | None:
        with writing(self.path), contextlib.suppress(FileNotFoundError):
            return (self.path / STATUS).read_bytes()
        return None

    def _check_still_ours(self) -> None:
        """A folder that the user has deleted is made again, unless another run has taken its place."""
        if (found := self._status_on_disk()) == self._status:
            return
        if found is not None:
            raise CannotWrite(f"Cannot write {self.path}: it now holds another run.")
        self.close()
        self._lock = _acquire(self.path)
        self._written = {}
        self._status = None

    def _write_if_new(self, place: Path, content: Policy | str) -> None:
        if self._written.get(place) != content or not exists(place):
            write_atomically(place, content) if isinstance(content, str) else content.save(place)
            self._written[place] = content

    def move_to(self, path: Path) -> None:
        """Save a run that has stopped into another new folder. The old one stays as its last save left it."""
        other = self.create(self.run, path, self._tensorboard, active=False)
        self.close()
        vars(self).update(vars(other))

    def rescue(self) -> bool:
        """After a last save has failed, try the user's data folder and then the system's temporary one."""
        for temporary in (False, True):
            with contextlib.suppress(CannotWrite, OSError), contextlib.ExitStack() as undo:
                path = new_folder(self.run, Path(tempfile.gettempdir()) if temporary else home("runs"))
                undo.callback(path.rmdir)
                self.move_to(path)
                undo.pop_all()
                return True
        return False

    def close(self) -> None:
        if self._board:
            with contextlib.suppress(OSError):
                self._board.close()
            self._board = None
        self._lock.release()

"""Train to the end in the calling thread: for the command line, scripts and notebooks."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..files.run_folder import RunFolder
from ..policy import Policy
from .config import resolve
from .run import Run


@contextlib.contextmanager
def _held_interrupts() -> Iterator[threading.Event]:
    """Ctrl-C sets the event instead of raising, so that it never lands in the middle of a tick or a save."""
    asked = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: asked.set()) for number in signals}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def train_to_end(folder: RunFolder, on_slice: Callable[[Run], None] = lambda _: None) -> None:
    """After Ctrl-C the run is saved, and then KeyboardInterrupt is raised."""
    with contextlib.closing(folder), _held_interrupts() as interrupted:
        try:
            while folder.run.outcome is None and not interrupted.is_set():
                folder.advance(seconds=0.1)
                on_slice(folder.run)
        except Exception:
            with contextlib.suppress(Exception):  # the first error is the one to report
                folder.save_policies()
            raise
        if folder.run.outcome is None:
            folder.save(active=False)
            raise KeyboardInterrupt


def train(
    task: str,
    algorithm: str,
    *,
    preset: str = "tuned",
    out: str | Path | None = None,
    start: Policy | None = None,
    tensorboard: bool = False,
    **settings: Any,
) -> Run:
    """Train, keeping the run in `out` or in the user's data folder. Keywords are any settings that `--set` takes."""
    run = Run(resolve(task, algorithm, settings, preset=preset), start)
    train_to_end(RunFolder.create(run, None if out is None else Path(out), tensorboard))
    return run

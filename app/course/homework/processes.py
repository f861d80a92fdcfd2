"""Running a student's code in a process of its own, under limits on time and memory."""

import contextlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from threading import Event
from time import monotonic
from typing import Any, NamedTuple

import psutil

from upright.agents.support.disk import MB
from upright.app.course.download import opening_of

from . import hand_in

WALL_CLOCK_FACTOR = 3  # a hand-in that waits is stopped after this many times as long
IMPORT_SECONDS = 120  # for loading installed packages, which does not count towards the limit
MEMORY = 1024 * MB


class Limits(NamedTuple):
    """What ends a process early."""

    seconds: float  # of processor time
    stop: Event
    memory: int = MEMORY


class Reply(NamedTuple):
    """What a process left behind."""

    values: dict[str, Any]  # "fault" holds the words and the line of one, if there was any
    printed: str
    folder: Path


class _Stopwatch:
    """Adds up the time that a process spends on one kind of work."""

    def __init__(self, cpu_limit: float, wall_limit: float) -> None:
        self.cpu_left = cpu_limit
        self.wall_left = wall_limit

    def spend(self, cpu: float, wall: float) -> bool:
        """Add some time, and return whether a limit has been passed."""
        self.cpu_left -= max(cpu, 0)  # a child that ends takes its time out of the total
        self.wall_left -= wall
        return min(self.cpu_left, self.wall_left) < 0


def _watch(process: psutil.Popen, status: Path, limits: Limits) -> str:
    """Wait until a process ends or passes a limit, and say which. Nothing that it started is left running."""
    seconds, stop, memory = limits
    user_code = _Stopwatch(seconds, WALL_CLOCK_FACTOR * seconds)
    imports = _Stopwatch(IMPORT_SECONDS, IMPORT_SECONDS)
    family = {process}
    cpu_before = 0.0
    wall_before = monotonic()
    try:
        while process.poll() is None and not stop.wait(0.02):
            with contextlib.suppress(psutil.Error):
                living = [process, *process.children(recursive=True)]
                family.update(living)
                if sum(one.memory_info().rss for one in living) > memory:
                    return f"It used over {memory / MB:,.0f} MB of memory, and was stopped."
                cpu = sum(sum(one.cpu_times()[:2]) for one in living)
                wall = monotonic()
                stopwatch = user_code if status.read_bytes()[hand_in.OWN_CODE_BYTE] else imports
                if stopwatch.spend(cpu - cpu_before, wall - wall_before):
                    return f"It ran past the time limit of {seconds:g} s, and was stopped. Is there an endless loop?"
                cpu_before = cpu
                wall_before = wall
        return "It made Python exit."
    finally:
        for one in family:
            with contextlib.suppress(psutil.Error):
                one.kill()
        process.wait()


@contextlib.contextmanager
def reply_of(program: str, request: Sequence[Any], modules: Mapping[PurePath, Path], limits: Limits) -> Iterator[Reply]:
    """Run the module `program`, which calls `hand_in.serve`. The reply's folder lasts until exit.

    `modules` are the student's files that do not lie beside the hand-in, by the paths at which it expects them.
    """
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        status = folder / "status"
        status.write_bytes(bytes(hand_in.OWN_CODE_BYTE + 1))
        (folder / "request").write_bytes(pickle.dumps([os.getpid(), *request]))
        (folder / "work").mkdir()
        for own_name, path in modules.items():
            copy = folder / "modules" / own_name
            copy.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(PermissionError, FileNotFoundError):  # its import then fails this hand-in alone
                shutil.copyfile(path, copy)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = [sys.executable, "-P", "-m", program, name]  # the ready-made app accepts no other options
        ending = _watch(psutil.Popen(command, cwd=folder / "work", env=env, **pipes), status, limits)
        try:
            values = dict(json.loads((folder / "reply").read_bytes()))
        except (OSError, ValueError):
            values = {"fault": (ending, int.from_bytes(status.read_bytes()[hand_in.LINE_BYTES]))}
        yield Reply(values, opening_of(folder / "printed").decode(errors="replace"), folder)

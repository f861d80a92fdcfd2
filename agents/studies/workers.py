"""Two ways to map `run_job` over jobs: spawned processes here, or a Dask cluster.

Both yield each (job, result) as it finishes and None while they wait, and stop all work when closed.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from multiprocessing.connection import wait
from types import ModuleType
from typing import Any

from upright.agents.support.extras import require
from upright.sim.core.errors import UserError, show_plainly
from upright.sim.external.adapter import close_all

from .job import Job, MachineFailure, Outcome, run_job

Completions = Generator[tuple[Job, Outcome] | None, None, None]
_POLL_SECONDS = 0.1
_MOST_AT_ONCE = 60  # Windows can wait on only 63 handles
_TRIES = 2  # a worker's death may be no fault of its job


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _leave() -> None:
    close_all()
    os._exit(1)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    _leave()


def _serve(line: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=_leave).start())  # a step may be under way
    warnings.showwarning = show_plainly
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            line.send(run_job(line.recv()))


@contextlib.contextmanager
def _main_hidden() -> Iterator[None]:
    """Hide the user's script from multiprocessing, whose new processes would otherwise run it again."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class _Worker:
    def __init__(self) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.line, far_end = spawn.Pipe()
        self.process = spawn.Process(target=_serve, args=(far_end,), daemon=True)
        with _main_hidden():
            self.process.start()
        far_end.close()

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(0.3)  # in which to close its environments
        self.process.kill()
        self.process.join()
        self.line.close()


def on_this_machine(jobs: Sequence[Job], count: int) -> Completions:
    """Run jobs in `count` processes. It is not a standard pool, in which one dead worker fails every job."""
    waiting, deaths = deque(jobs), Counter[tuple[int, int]]()
    idle: list[_Worker] = []
    busy: dict[_Worker, Job] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker = idle.pop() if idle else _Worker()
                busy[worker] = waiting.popleft()
                with contextlib.suppress(OSError):  # a dead worker is noticed below
                    worker.line.send(busy[worker])
            wait([worker.line for worker in busy][:_MOST_AT_ONCE], _POLL_SECONDS)
            for worker in [worker for worker in busy if wait([worker.line], 0)]:
                try:
                    result = worker.line.recv()
                    idle.append(worker)
                except (EOFError, OSError):
                    worker.stop()
                    job = busy[worker]
                    deaths[job.arm, job.run] += 1
                    if deaths[job.arm, job.run] < _TRIES:
                        waiting.appendleft(busy.pop(worker))
                        continue
                    result = MachineFailure(f"Its worker process died (exit code {worker.process.exitcode}).")
                yield busy.pop(worker), result
            yield None
    finally:
        for worker in (*idle, *busy):
            worker.stop()


def on_cluster(jobs: Sequence[Job], address: str) -> Completions:
    """Run jobs on a Dask cluster, which gives a lost worker's jobs to another."""
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        pending = [(job, client.submit(run_job, job, pure=False, priority=-n)) for n, job in enumerate(jobs)]
        while pending:
            time.sleep(_POLL_SECONDS)
            yield None
            for job, future in [pair for pair in pending if pair[1].done()]:
                try:
                    result = future.result()
                except distributed.KilledWorker:
                    result = MachineFailure("It killed every worker that tried it.")
                except Exception as error:  # `run_job` catches a run's own errors, so this is the cluster's
                    raise UserError(f"The cluster failed: {error!r}. The same command carries on.") from error
                pending.remove((job, future))
                yield job, result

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
from collections.abc import Callable, Generator, Iterator, Sequence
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


def _serve(line: Any, work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=_leave).start())  # a step may be under way
    warnings.showwarning = show_plainly
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            line.send(work(line.recv()))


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
    def __init__(self, work: Callable[[Any], Any]) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.line, far_end = spawn.Pipe()
        self.process = spawn.Process(target=_serve, args=(far_end, work), daemon=True)
        with _main_hidden():
            self.process.start()
        far_end.close()

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(0.3)  # in which to close its environments
        self.process.kill()
        self.process.join()
        self.line.close()


class Pool:
    """Processes that each call `work` on one job at a time. In a standard pool, one dead worker fails every job."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Job] = {}
        self._deaths = Counter[tuple[int, int]]()

    @property
    def jobs(self) -> list[Job]:
        """The jobs that are under way."""
        return list(self._busy.values())

    def submit(self, job: Job) -> None:
        """Give a job to an idle worker, or else to a new one."""
        worker = self._idle.pop() if self._idle else _Worker(self._work)
        self._busy[worker] = job
        with contextlib.suppress(OSError):  # `finished` notices a dead worker
            worker.line.send(job)

    def finished(self) -> Iterator[tuple[Any, Any]]:
        """Wait a moment, and yield each job that has finished with its outcome."""
        wait([worker.line for worker in self._busy][:_MOST_AT_ONCE], _POLL_SECONDS)
        for worker in [worker for worker in self._busy if wait([worker.line], 0)]:
            job = self._busy[worker]
            try:
                outcome = worker.line.recv()
                self._idle.append(worker)
            except (EOFError, OSError):
                worker.stop()
                self._deaths[job.arm, job.run] += 1
                outcome = MachineFailure(f"Its worker process died (exit code {worker.process.exitcode}).")
            del self._busy[worker]
            if worker not in self._idle and self._deaths[job.arm, job.run] < _TRIES:
                self.submit(job)
            else:
                yield job, outcome

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.stop()


def on_this_machine(jobs: Sequence[Job], count: int) -> Completions:
    """Run jobs in `count` processes."""
    waiting = deque(jobs)
    with contextlib.closing(Pool(run_job)) as pool:
        while waiting or pool.jobs:
            while waiting and len(pool.jobs) < count:
                pool.submit(waiting.popleft())
            yield from pool.finished()
            yield None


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

"""A search and its folder. Its record is saved every second or so, and a stop loses only the runs in hand."""

import contextlib
import math
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any, Self

from upright.agents.files.run_status import in_use, lock_of
from upright.agents.plugins import LOADED
from upright.agents.studies.definitions import packed_definitions
from upright.agents.studies.job import CodeEdited, MachineFailure
from upright.agents.studies.sources import edited_file, fingerprint, script_fingerprint
from upright.agents.studies.workers import Pool, cores
from upright.agents.support.disk import exists, writing
from upright.agents.training.config import stored_config
from upright.sim.core.errors import UserError
from upright.sim.external.imports import ALLOWED

from .plan import SearchOptions, SearchPlan
from .record import MANIFEST, Record
from .results import SearchResults
from .schedule import CONFIRMATION_SHARE, Order, Schedule, is_confirmation_seed
from .trial_job import TrialJob, run_trial_job
from .trials import RunResult, Trial

_LEAST_RUNS = 40  # a search has time for this many, even if each takes all that it may
_LEAST_ROUNDS = 8  # and for this many one after another
_SAVE_SECONDS = 1.0
_RUNS_PER_SAVE_SECOND = 500  # a long record takes longer to write, so it is saved less often
_OVERHEAD_SHARE = 0.1  # of the budget, at most, for each of starting up and writing the report
_REPORT_SECONDS = 3.0


def _deadline(seconds: float) -> float:
    """The time by which a search's runs must be over, to leave some for its report."""
    return seconds - min(_OVERHEAD_SHARE * seconds, _REPORT_SECONDS)


def _new_record(plan: SearchPlan, options: SearchOptions, workers: int) -> Record:
    suited = options.seconds / max(_LEAST_ROUNDS, _LEAST_RUNS / workers)
    run_seconds = options.run_seconds or float(f"{suited:.2g}")
    return Record(plan, options.seconds, _deadline(options.seconds), run_seconds, [Trial(0, plan.start)])


class Search:
    """A search in its folder."""

    def __init__(self, folder: Path, record: Record) -> None:
        self.folder = folder
        self.record = record
        self._definitions = b""  # what the user's script defines for its runs, as workers take it

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, Record.read(folder))

    @classmethod
    def at(cls, folder: Path, plan: SearchPlan, options: SearchOptions, workers: int | None = None) -> Self:
        """Begin a search in a new or empty folder, or find this same search there and give it its new budget."""
        fresh = cls(folder, _new_record(plan, options, workers or cores()))
        if not exists(folder / MANIFEST):
            with writing(folder):
                if folder.exists() and (not folder.is_dir() or any(p.suffix != ".part" for p in folder.iterdir())):
                    raise UserError(f"{folder} already exists and is not a search. Choose a new folder.")
            fresh.record.write(folder)
            return fresh
        search = cls.open(folder)
        record = search.record
        record.plan.check_same(plan, str(folder))
        search._check_not_in_use()
        if not record.run_count:
            fresh.record.write(folder)
            return fresh
        if options.run_seconds not in (0, record.run_seconds):
            raise UserError(
                f"The runs of the search in {folder} had {record.run_seconds:g} s each, and cannot be compared with "
                "runs of another length. Use a new folder."
            )
        search.set_budget(options.seconds)
        return search

    def _check_not_in_use(self) -> None:
        if in_use(self.folder):
            raise UserError(f"Another copy of Upright is running the search in {self.folder}.")

    def set_budget(self, seconds: float) -> None:
        """Change the time for the whole search. With more, it tries more settings and then confirms afresh."""
        record = self.record
        if seconds == record.seconds or (record.finished and seconds < record.seconds):
            return
        self._check_not_in_use()
        if seconds > record.seconds:
            record.confirmation = None
            record.finished = False
        record.seconds = seconds
        record.deadline = max(_deadline(seconds), record.spent + CONFIRMATION_SHARE * seconds)
        record.write(self.folder)

    def extend(self, seconds: Any) -> None:
        """Give the search a larger budget, as the user typed it."""
        wanted = SearchOptions.parse({"seconds": seconds}).seconds
        if wanted <= self.record.seconds:
            raise UserError(f"The search has had {self.record.seconds:g} seconds already. Give it more than that.")
        self.set_budget(wanted)

    def results(self) -> SearchResults:
        return SearchResults.of(self.record)

    @property
    def progress(self) -> float:
        """The share of its time that is spent."""
        return 1.0 if self.record.finished else min(1.0, self.record.spent / self.record.deadline)

    def check_runnable(self) -> None:
        """Check that the user's code is loaded, and is as it was for the runs so far."""
        record = self.record
        stored_config(record.plan.config)
        code = fingerprint(record.plan.config, LOADED, ALLOWED, record.code) | script_fingerprint(record.plan.config)
        if record.run_count and (file := edited_file(record.code, code)):
            raise self._edited(file)
        record.code = code

    def _edited(self, file: str) -> UserError:
        return UserError(
            f"{file} has changed since the search in {self.folder} began, so its trials cannot be compared with new "
            "ones. Start a new search in a new folder, or undo the change."
        )

    def run(
        self,
        workers: int | None = None,
        on_progress: Callable[[], None] = lambda: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        """Search for the time that is left. `on_progress` is called at least ten times a second."""
        self._check_not_in_use()
        with writing(self.folder):
            lock = lock_of(self.folder).acquire(timeout=0)
        with lock:
            self.record = Record.read(self.folder)  # another copy of Upright may have gone on with it
            if self.record.finished:
                return
            self._prepare()
            try:
                with contextlib.closing(Pool(run_trial_job)) as pool:
                    self._work(pool, workers or cores(), on_progress, cancelled)
            finally:
                self.record.write(self.folder)

    def _prepare(self) -> None:
        """Make one run here, so that a mistake shows at once and the workers find their kernels compiled.

        The first ever compile may take longer than a short search, so only a little of that time is counted.
        """
        from upright.agents.training.run import Run

        began = monotonic()
        self.check_runnable()
        self._definitions = packed_definitions(self.record.plan.config)
        Run(stored_config(self.record.plan.config)).close()
        if not self.record.spent:
            self.record.spent = min(monotonic() - began, _OVERHEAD_SHARE * self.record.seconds)

    def _work(self, pool: Pool, workers: int, on_progress: Callable[[], None], cancelled: Callable[[], bool]) -> None:
        record = self.record
        schedule = Schedule(record, workers)
        clock = saved_at = monotonic()
        while not cancelled():
            while record.spent < record.deadline and len(pool.jobs) < workers:
                if (order := schedule.next_order([(job.arm, job.run) for job in pool.jobs])) is None:
                    break
                pool.submit(self._job(order))
            if record.spent >= record.deadline or not pool.jobs:
                record.finished = True
                return
            for job, outcome in pool.finished():
                schedule.add(job.arm, self._result(job, outcome))
            now = monotonic()
            record.spent += now - clock
            clock = now
            if now - saved_at > max(_SAVE_SECONDS, record.run_count / _RUNS_PER_SAVE_SECOND):
                record.write(self.folder)
                saved_at = now
            on_progress()

    def _job(self, order: Order) -> TrialJob:
        plan = self.record.plan
        config = plan.config_with(self.record.trials[order.trial].settings)
        config |= {"seed": order.seed, "until_solved": plan.goal != "score"}
        users_code = tuple(LOADED), tuple(ALLOWED), self.record.code
        return TrialJob(
            order.trial, order.seed, config, *users_code, definitions=self._definitions, limits=order.limits
        )

    def _result(self, job: TrialJob, outcome: RunResult | MachineFailure | CodeEdited) -> RunResult:
        """A job's result. Settings that cannot run count as a failed trial, unless they are the starting ones."""
        if isinstance(outcome, CodeEdited):
            raise self._edited(outcome.file)
        if isinstance(outcome, MachineFailure):
            if is_confirmation_seed(job.run):
                raise UserError(f"The computer could not do a run: {outcome.reason} The search can be carried on.")
            outcome = RunResult(job.run, "failed", error=outcome.reason)
        has_score = outcome.score is not None and math.isfinite(outcome.score)
        if job.arm == 0 and not has_score and not self.record.trials[0].runs:
            raise UserError(f"The search cannot begin, since its first run failed. {outcome.error}")
        return outcome

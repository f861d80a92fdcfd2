"""A study and its folder. Each finished run is one file, written atomically, so a stop loses only the runs in hand."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import filelock

from upright.agents.files.policy_file import policy_from_state
from upright.agents.files.run_status import in_use, lock_of
from upright.agents.plugins import LOADED
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import MB, check_format, exists, reading, write_atomically, writing
from upright.agents.support.extras import require
from upright.agents.support.tensor_tree import unpack
from upright.sim.catalogue import find_task
from upright.sim.core.errors import UserError
from upright.sim.external.imports import ALLOWED

from . import job
from .plan import FORMAT, Arm, Plan
from .results import LUCKY, ArmResults, RunSummary, StudyResults
from .workers import cores, on_cluster, on_this_machine

MANIFEST = "study.json"


class Incomplete(UserError):
    """Some runs were stopped by the machine, and are still to do."""


class Study:
    def __init__(self, folder: Path, plan: Plan, arms: list[Arm]) -> None:
        self.folder, self.plan, self.arms = folder, plan, arms
        self._summaries: dict[tuple[int, int], RunSummary] = {}
        self._biased: set[tuple[int, int]] = set()  # made by the REINFORCE that averaged over steps
        self.unreadable: list[str] = []  # damaged or foreign run files, which count as not yet run
        self._read_new_runs()

    @classmethod
    def open(cls, folder: Path) -> Self:
        with reading(folder / MANIFEST, "study", 16 * MB):
            found = json.loads((folder / MANIFEST).read_bytes())
            check_format(found["format"], FORMAT)
            return cls(folder, Plan.parse(found["plan"]), [Arm(**arm) for arm in found["arms"]])

    @classmethod
    def at(cls, folder: Path, plan: Plan) -> Self:
        """Begin a study in a new or empty folder, or find this same study there and give it any more runs."""
        arms = plan.arms()
        if exists(folder / MANIFEST):
            # It goes on with the settings that it began with, even if a later release has retuned a preset.
            study = cls.open(folder)
            theirs, mine = study.plan.model_dump(mode="json"), plan.model_dump(mode="json")
            theirs["runs"] = max(plan.runs, study.plan.runs)
            if other := [key for key in mine if mine[key] != theirs[key]]:
                raise UserError(
                    f"{folder} holds a different study (it differs in: {', '.join(other)}). Use a new folder."
                )
            return study.extended(plan.runs)
        with writing(folder):
            if folder.exists() and (not folder.is_dir() or any(p.suffix != ".part" for p in folder.iterdir())):
                raise UserError(f"{folder} already exists and is not a study. Choose a new folder.")
        return cls._written(folder, plan, arms)

    @classmethod
    def _written(cls, folder: Path, plan: Plan, arms: list[Arm]) -> Self:
        manifest = {"format": FORMAT, "plan": plan.model_dump(mode="json"), "arms": [asdict(arm) for arm in arms]}
        write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1))
        return cls.open(folder)

    def extended(self, runs: int) -> Self:
        """The same study with this many runs in all. A run's seed follows from its number, so those done all stand."""
        if runs == self.plan.runs:
            return self
        if runs < self.plan.runs:
            raise UserError(f"The study already has {self.plan.runs} runs of each combination.")
        (plan := self.plan.replace(runs=runs)).check_size()
        if in_use(self.folder):
            raise UserError(f"Another copy of Upright is running the study in {self.folder}.")
        return self._written(self.folder, plan, self.arms)

    def _path(self, arm: int, run: int) -> Path:
        return self.folder / "runs" / f"{arm}-{run}.safetensors"

    def _config(self, arm: int, run: int) -> dict[str, Any]:
        return self.arms[arm].config | {"seed": self.plan.run_seed(run)}

    def read_run(self, arm: int, run: int) -> dict[str, Any]:
        with reading(self._path(arm, run), "study run", 1024 * MB):
            result = unpack(self._path(arm, run), job.CONTENT, job.FORMAT)
            if not job.belongs_to(result, self._config(arm, run)):
                raise UserError("it is another run's, from this study or another.")
            return result

    def _missing(self) -> list[tuple[int, int]]:
        """Run by run rather than arm by arm, so that all the bands tighten together."""
        every = ((arm, run) for run in range(self.plan.runs) for arm in range(len(self.arms)))
        return [key for key in every if key not in self._summaries]

    @property
    def to_do(self) -> list[tuple[int, int]]:
        """The missing runs, and those that should not stand beside new ones.

        These left nothing but an error, whose cause may have been mended; or release 0.1 got them wrong.
        """
        missing, done = self._missing(), self._summaries.copy()
        unfinished = {arm for arm, _ in missing} | {arm for (arm, _), one in done.items() if one.error == LUCKY}
        redo = [
            key
            for key, summary in done.items()
            if not summary.measures or summary.error == LUCKY or (key[0] in unfinished and key in self._biased)
        ]
        return redo + missing  # in this order, so that a stop never leaves a whole arm of old and new runs

    def _read_new_runs(self) -> None:
        self.unreadable = []
        for arm, run in self._missing():
            if exists(self._path(arm, run)):
                try:
                    self._take_in(arm, run)
                except UserError as error:
                    self.unreadable.append(str(error))

    def _take_in(self, arm: int, run: int) -> None:
        result = self.read_run(arm, run)
        self._summaries[arm, run] = RunSummary.of(run, result)
        biased = int(result["format"]) == 1 and self.arms[arm].algorithm == "reinforce"
        (self._biased.add if biased else self._biased.discard)((arm, run))

    def _store(self, arm: int, run: int, result: bytes) -> None:
        """A result that this one replaces is kept beside it."""
        path = self._path(arm, run)
        if (arm, run) in self._summaries and self._summaries[arm, run].measures:
            with writing(path):
                write_atomically(path.parent / "replaced" / path.name, path.read_bytes())
        write_atomically(path, result)
        self._take_in(arm, run)

    def _policy(self, arm: int, run: int) -> Policy:
        return policy_from_state(self.read_run(arm, run)["policy"])

    def results(self) -> StudyResults:
        summaries = sorted(self._summaries.copy().items())
        arms = (
            ArmResults(arm, tuple(d for (n, _), d in summaries if n == index)) for index, arm in enumerate(self.arms)
        )
        return StudyResults(self.plan, tuple(arms), self._policy)

    def check_runnable(self) -> None:
        """Every plugin that the runs to do need must be loaded, and every module allowed, before a worker starts."""
        from upright.agents.training.config import stored_config

        for index in sorted({arm for arm, _ in self.to_do}):
            arm = self.arms[index]
            find_task(arm.task)
            try:
                stored_config(arm.config)
            except UserError as error:
                raise UserError(f"The study cannot go on. {error} If a plugin defines it, load that first.") from error

    def run(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: Callable[[int, int], None] = lambda *_: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        """Do what is left. `on_progress(finished, total)` is called about ten times a second.

        Runs that the machine could not do stay missing, and raise `Incomplete` once the rest are done.
        """
        self.check_runnable()
        if not scheduler and any(self.arms[arm].config["engine"] == "torch" for arm, _ in self.to_do):
            require("torch")
        lock = lock_of(self.folder)
        with writing(self.folder):
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                raise UserError(f"Another copy of Upright is running the study in {self.folder}.") from None
        try:
            self._read_new_runs()
            own_code, faults = (tuple(LOADED), tuple(ALLOWED)), []
            jobs = [job.Job(arm, run, self._config(arm, run), *own_code) for arm, run in self.to_do]
            source = on_cluster(jobs, scheduler) if scheduler and jobs else on_this_machine(jobs, workers or cores())
            with contextlib.closing(source):
                for finished in source:
                    if finished:
                        (index, run), result = (finished[0].arm, finished[0].run), finished[1]
                        if isinstance(result, job.MachineFailure):
                            faults.append(result.reason)
                        else:
                            self._store(index, run, result)
                    on_progress(len(self._summaries), len(self.arms) * self.plan.runs)
                    if cancelled():
                        break
        finally:
            lock.release()
        if faults:
            raise Incomplete(
                f"The computer could not do {len(faults)} of the runs, so they are not counted: {faults[0]}\n"
                "Carrying on with the study tries them again."
            )

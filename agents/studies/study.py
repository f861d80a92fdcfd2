"""A study and its folder. Each finished run is one file, written atomically, so a stop loses only the runs in hand."""

import contextlib
import json
from collections.abc import Callable, Container, Iterable
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import filelock

from upright.agents.files.policy_file import policy_of_study_run
from upright.agents.files.run_status import in_use, lock_of
from upright.agents.plugins import LOADED
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import MB, check_format, exists, reading, write_atomically, writing
from upright.agents.support.extras import require
from upright.agents.support.tensor_tree import unpack
from upright.sim.catalogue import OWN_ENDINGS, find_task, stored_task
from upright.sim.core.errors import UserError
from upright.sim.external.imports import ALLOWED

from . import job
from .definitions import packed_definitions
from .monitor_rows import load_monitors, read_monitors, save_monitors
from .plan import FORMAT, Arm, Plan, built_in_studies
from .results import LUCKY, ArmResults, RunSummary, StudyResults
from .sources import Fingerprint, edited_file, fingerprint, may_use_user_code, script_fingerprint
from .sweeps import Trial, plan_sweeps
from .workers import cores, on_cluster, on_this_machine

MANIFEST = "study.json"
_REPORTING = ("evaluate", "monitors")  # the parts of a plan that may change after it has begun
RunKey = tuple[int, int]  # the numbers of an arm and of a run


class Incomplete(UserError):
    """Some runs were stopped by the machine, or some policies could not be evaluated. They are still to do."""


def _edited(what: str, folder: Path) -> UserError:
    return UserError(
        f"{what} has changed since the study in {folder} began, and runs from before and after a change cannot be "
        "compared. Start a new study in a new folder, or undo the change."
    )


class Study:
    """A plan, its resolved arms, and the runs that are stored in its folder."""

    def __init__(self, folder: Path, plan: Plan, arms: list[Arm]) -> None:
        self.folder = folder
        self.plan = plan
        self.arms = arms
        self._summaries: dict[RunKey, RunSummary] = {}
        self._code: dict[int, Fingerprint] = {}  # by arm: the user's own files, as they were for its runs
        self._unrecorded: set[RunKey] = set()  # stored by a release that did not record those files
        self._biased: set[RunKey] = set()  # made by the REINFORCE that averaged over steps
        self.unreadable: list[str] = []  # damaged or foreign run files, which count as not yet run
        self._monitors = load_monitors(folder)
        self._read_new_runs()

    @classmethod
    def open(cls, folder: Path) -> Self:
        with reading(folder / MANIFEST, "study", 16 * MB):
            found = json.loads((folder / MANIFEST).read_bytes())
            check_format(found["format"], FORMAT)
            return cls(folder, Plan.parse(found["plan"]), [Arm.from_stored(arm) for arm in found["arms"]])

    @classmethod
    def at(cls, folder: Path, plan: Plan) -> Self:
        """Begin a study in a new or empty folder, or find this same study there.

        A study that is found takes the plan's number of runs, its `[evaluate]` tables and its `[monitors]`.
        """
        arms = plan.arms()
        monitors = read_monitors(plan, arms)
        if exists(folder / MANIFEST):
            # It goes on with the settings that it began with, even if a later release has retuned a preset.
            study = cls.open(folder)
            study._check_same_plan(plan)
            study._check_same_files(arms)
            study = study.extended(plan.runs)._with_reporting_of(plan)
            study._keep_monitors(monitors)
            return study
        with writing(folder):
            if folder.exists() and (not folder.is_dir() or any(p.suffix != ".part" for p in folder.iterdir())):
                raise UserError(f"{folder} already exists and is not a study. Choose a new folder.")
        study = cls._written(folder, plan, arms)
        study._keep_monitors(monitors)
        return study

    @classmethod
    def as_asked(cls, folder: Path, plan: Plan, runs: Any = None, episodes: Any = None) -> Self:
        """Like `at`, for a plan that the user named. `runs` and `episodes` override it, unless they are None."""
        if exists(folder / MANIFEST):
            began = cls.open(folder).plan
            if plan in built_in_studies().values() and began.title == plan.title:  # a release may have revised it
                plan = began.replace(runs=plan.runs, episodes=plan.episodes, steps=plan.steps)
            plan = plan.replace(runs=max(plan.runs, began.runs))  # it may have been extended
        if runs is not None:
            plan = plan.replace(runs=runs)
        return cls.at(folder, plan if episodes is None else plan.with_episodes(episodes))

    @classmethod
    def _written(cls, folder: Path, plan: Plan, arms: list[Arm]) -> Self:
        manifest = {"format": FORMAT, "plan": plan.model_dump(mode="json"), "arms": [asdict(arm) for arm in arms]}
        write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1))
        return cls.open(folder)

    def _check_same_plan(self, plan: Plan) -> None:
        stored, given = (one.model_dump(mode="json") | {"tasks": one.short_tasks} for one in (self.plan, plan))
        stored["runs"] = max(plan.runs, self.plan.runs)
        if other := [key for key in given if given[key] != stored[key] and key not in _REPORTING]:
            raise UserError(
                f"{self.folder} holds a different study (it differs in: {', '.join(other)}). Use a new folder."
            )

    def _check_same_files(self, arms: list[Arm]) -> None:
        """Refuse a grid or a rig whose file was edited. The stored arms hold it whole, and would ignore the edit."""
        for stored, given in zip(self.arms, arms, strict=True):
            if not stored.task.endswith(OWN_ENDINGS):
                continue
            before, now = (dict(stored_task(arm.task, arm.config["task_settings"]).params) for arm in (stored, given))
            if any(now.get(name) != before.get(name) for name in stored.config["task_settings"]):
                name, _, kind = stored.task.rpartition(" ")
                raise _edited(f"The {kind.strip('()')} '{name}'", self.folder)

    def extended(self, runs: int) -> Self:
        """The same study with this many runs in all. A run's seed follows from its number, so those done all stand."""
        if runs == self.plan.runs:
            return self
        if runs < self.plan.runs:
            raise UserError(f"The study already has {self.plan.runs} runs of each combination.")
        (plan := self.plan.replace(runs=runs)).check_size()
        self._check_not_running()
        self.check_runnable(range(len(self.arms)))
        return self._written(self.folder, plan, self.arms)

    def _with_reporting_of(self, given: Plan) -> Self:
        """The same study with another plan's `[evaluate]` and `[monitors]`. No run depends on those."""
        plan = self.plan.replace(**{key: getattr(given, key) for key in _REPORTING})
        if plan == self.plan:
            return self
        self._check_not_running()
        arms = [replace(arm, sweeps=plan_sweeps(plan.evaluate, arm.config)) for arm in self.arms]
        return self._written(self.folder, plan, arms)

    def _keep_monitors(self, monitors: tuple[ArmResults, ...]) -> None:
        if monitors or self._monitors:
            save_monitors(self.folder, monitors)
        self._monitors = monitors

    def _check_not_running(self) -> None:
        if in_use(self.folder):
            raise UserError(f"Another copy of Upright is running the study in {self.folder}.")

    def run_path(self, arm: int, run: int) -> Path:
        return self.folder / "runs" / f"{arm}-{run}.safetensors"

    def run_config(self, arm: int, run: int) -> dict[str, Any]:
        return self.arms[arm].config | {"seed": self.plan.run_seed(run)}

    def read_run(self, arm: int, run: int) -> dict[str, Any]:
        with reading(self.run_path(arm, run), "study run", 1024 * MB):
            result = unpack(self.run_path(arm, run), job.CONTENT, job.FORMAT)
            if not job.belongs_to(result, self.run_config(arm, run)):
                raise UserError("it is another run's, from this study or another.")
            return result

    def _counted(self) -> dict[RunKey, RunSummary]:
        """The stored runs, less any whose code is unknown once others have been trained with recorded code."""
        stored, code = self._summaries.copy(), self._code.copy()
        if not any(code.values()):
            return stored
        unknown = {index for index, arm in enumerate(self.arms) if code.get(index) or may_use_user_code(arm.config)}
        return {key: one for key, one in stored.items() if key[0] not in unknown or key not in self._unrecorded}

    def _missing(self) -> list[RunKey]:
        """The runs with no result. They are listed run by run, not arm by arm, so that all bands tighten together."""
        counted = self._counted()
        every = ((arm, run) for run in range(self.plan.runs) for arm in range(len(self.arms)))
        return [key for key in every if key not in counted]

    @property
    def to_train(self) -> list[RunKey]:
        """The missing runs, and those that should not stand beside new ones.

        These left nothing but an error, whose cause may have been mended; or release 0.1 got them wrong.
        """
        missing, done = self._missing(), self._counted()
        unfinished = {arm for arm, _ in missing} | {arm for (arm, _), one in done.items() if one.error == LUCKY}
        redo = [
            key
            for key, summary in done.items()
            if not summary.measures or summary.error == LUCKY or (key[0] in unfinished and key in self._biased)
        ]
        return redo + missing  # in this order, so that a stop never leaves a whole arm of old and new runs

    @property
    def outdated(self) -> list[RunKey]:
        """The runs of an earlier release that carrying on scores on fresh starts.

        Those that used the user's own code are trained again, since it may have been edited. That is costly, so a
        finished study that may have such runs is left as it is.
        """
        to_train = set(self.to_train)
        found = [key for key, summary in self._counted().items() if not summary.tested and key not in to_train]
        if not to_train and any(may_use_user_code(self.arms[arm].config) for arm in {arm for arm, _ in found}):
            return []
        return found

    def _trials(self, arm: int, done: Container[str] = ()) -> tuple[Trial, ...]:
        """The trials of an arm's sweeps, less those whose keys are `done`."""
        return tuple(trial for key, trial in self._trials_by_key[arm].items() if key not in done)

    @cached_property
    def _trials_by_key(self) -> list[dict[str, Trial]]:
        return [{trial.key: trial for sweep in arm.sweeps for trial in sweep.trials} for arm in self.arms]

    @property
    def to_sweep(self) -> list[RunKey]:
        """The stored runs whose policies lack some score that an `[evaluate]` table asks for."""
        found = [key for key, one in self._counted().items() if one.measures and self._trials(key[0], one.swept)]
        return sorted(found, key=lambda key: key[::-1])

    @property
    def to_do(self) -> list[RunKey]:
        return list(dict.fromkeys(self.outdated + self.to_train + self.to_sweep))

    def _read_new_runs(self) -> None:
        self.unreadable = []
        for arm, run in self._missing():
            if exists(self.run_path(arm, run)):
                try:
                    self._take_in(arm, run)
                except UserError as error:
                    self.unreadable.append(str(error))

    def _take_in(self, arm: int, run: int) -> None:
        key, result = (arm, run), self.read_run(arm, run)
        with reading(self.run_path(arm, run), "study run"):
            summary = RunSummary.of(run, result)
            if edited_file(self._code.get(arm, {}), result.get("code", {})):
                raise UserError("it was trained with other code than the rest of its row.")
            self._code[arm] = self._code.get(arm, {}) | result.get("code", {})
        self._summaries[key] = summary
        self._unrecorded.discard(key)
        self._biased.discard(key)
        if summary.measures and "code" not in result:
            self._unrecorded.add(key)
        if int(result["format"]) == 1 and self.arms[arm].algorithm == "reinforce":
            self._biased.add(key)

    def _store(self, arm: int, run: int, outcome: bytes | job.FreshScore) -> None:
        """Write a run's file. If a new run replaces one that had results, the old file is kept in `replaced`."""
        path = self.run_path(arm, run)
        if isinstance(outcome, job.FreshScore):
            outcome = job.with_fresh_score(self.read_run(arm, run), outcome)
        elif (arm, run) in self._summaries and self._summaries[arm, run].measures:
            with writing(path):
                write_atomically(path.parent / "replaced" / path.name, path.read_bytes())
        write_atomically(path, outcome)
        self._take_in(arm, run)

    def policy(self, arm: int, run: int) -> Policy:
        """A stored run's best policy."""
        result = self.read_run(arm, run)
        with reading(self.run_path(arm, run), "policy"):
            return policy_of_study_run(result)

    def results(self) -> StudyResults:
        """The results so far. Once any run has a score from fresh starts, no run's choosing score is reported."""
        counted = sorted(self._counted().items())
        any_tested = any(summary.tested for _, summary in counted)
        rows: list[list[RunSummary]] = [[] for _ in self.arms]
        for (arm, _), summary in counted:
            rows[arm].append(summary.without_untested_score() if any_tested else summary)
        arms = (ArmResults(arm, tuple(runs)) for arm, runs in zip(self.arms, rows, strict=True))
        return StudyResults(self.plan, tuple(arms), self.policy, self._monitors)

    def check_runnable(self, arms: Iterable[int] | None = None) -> None:
        """Check that the user's code is loaded for these arms, or for those with work to do, and is unedited."""
        from upright.agents.training.config import stored_config

        for index in sorted({arm for arm, _ in self.to_do}) if arms is None else arms:
            arm = self.arms[index]
            find_task(arm.task)
            try:
                stored_config(arm.config)
            except UserError as error:
                raise UserError(f"The study cannot go on. {error} If a plugin defines it, load that first.") from error
        self._present_code()

    def _present_code(self) -> list[Fingerprint]:
        """Each arm's own files as they are now. It refuses any that differs from what a stored run used."""
        present = []
        for index, arm in enumerate(self.arms):
            before = self._code.get(index, {})
            present.append(fingerprint(arm.config, LOADED, ALLOWED, before) | script_fingerprint(arm.config))
            if file := edited_file(before, present[-1]):
                raise _edited(file, self.folder)
        return present

    def _jobs(self) -> list[job.Job]:
        code, outdated = self._present_code(), set(self.outdated)
        to_train = set(self.to_train) | {(arm, run) for arm, run in outdated if code[arm]}
        plugins, modules = tuple(LOADED), tuple(ALLOWED)
        to_do = self.to_do
        definitions = {arm: packed_definitions(self.arms[arm].config) for arm in {arm for arm, _ in to_do}}
        jobs = []
        for arm, run in to_do:
            config = self.run_config(arm, run)
            one = job.Job(arm, run, config, plugins, modules, code[arm], definitions=definitions[arm])
            if (arm, run) in to_train:
                jobs.append(replace(one, trials=self._trials(arm)))
            else:
                trials = self._trials(arm, self._summaries[arm, run].swept)
                policy = self.read_run(arm, run)["policy"]
                jobs.append(replace(one, policy=policy, retest=(arm, run) in outdated, trials=trials))
        return jobs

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
            jobs = self._jobs()
            total = len(self.arms) * self.plan.runs
            finished = total - len(jobs)
            faults = []
            source = on_cluster(jobs, scheduler) if scheduler and jobs else on_this_machine(jobs, workers or cores())
            with contextlib.closing(source):
                for completed in source:
                    match completed:
                        case _, job.CodeEdited(file):
                            raise _edited(file, self.folder)
                        case _, job.MachineFailure(reason):
                            faults.append(reason)
                        case done, outcome:
                            self._store(done.arm, done.run, outcome)
                            finished += 1
                    on_progress(finished, total)
                    if cancelled():
                        break
        finally:
            lock.release()
        if faults:
            raise Incomplete(
                f"The computer could not do {len(faults)} of the runs, so they are not counted: {faults[0]}\n"
                "Carrying on with the study tries them again."
            )
        if errors := [error for key in self.to_sweep if (error := self._summaries[key].sweep_error)]:
            raise Incomplete(f"{len(errors)} of the policies could not be evaluated. {errors[0]}")

"""One run of a study: what a worker is given, and what it sends back. Neither needs a shared disk."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from upright.agents.files.policy_file import STUDY_RUN, STUDY_RUN_FORMAT, policy_from_state
from upright.agents.plugins import plugins_fault, run_plugin
from upright.agents.policies.policy import Policy
from upright.agents.support.tensor_tree import pack
from upright.agents.support.version import code_version
from upright.agents.training.history import episode_columns
from upright.sim.core.errors import Unavailable, UserError
from upright.sim.core.task import EXACT
from upright.sim.core.user_code import Source, what_went_wrong
from upright.sim.external.imports import Allowed, allow_all, import_user_module, is_file, split

from .definitions import register_definitions
from .loaded_files import watch_loading
from .sources import Fingerprint, edited_file, fingerprint, loaded_fingerprint, may_use_user_code
from .sweeps import Trial

if TYPE_CHECKING:
    from upright.agents.training.config import RunConfig

FORMAT = STUDY_RUN_FORMAT
CONTENT = STUDY_RUN
DIVERGED = "Diverged to NaN."
T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """One run to train, or one stored policy to score."""

    arm: int
    run: int
    config: dict[str, Any]
    plugins: tuple[Source, ...]
    modules: tuple[Allowed, ...]  # those that the user allowed where the study was started
    code: Fingerprint = field(default_factory=dict)  # the user's own files, as they were when the study was started
    policy: dict[str, Any] | None = None  # the state of a stored policy, if that only needs scoring
    version: str = field(default_factory=code_version)  # of Upright, where the study was started
    definitions: bytes = b""  # what the script or notebook that started the study defines for it
    retest: bool = True  # whether a stored policy needs a score on fresh starts
    trials: tuple[Trial, ...] = ()  # the settings in which to score the run's best policy


class MachineFailure(NamedTuple):
    """The outcome of a run that the machine could not do. It says nothing of the algorithm, so it is no result."""

    reason: str


class CodeEdited(NamedTuple):
    """The outcome of a run during which one of the user's files changed. It may differ from the others' code."""

    file: str


class FreshScore(NamedTuple):
    """A stored policy's new scores: on fresh starts, in some trials, or both."""

    fields: dict[str, Any]  # the entries of the policy's state that it replaces
    falls_short: bool  # of the solved line
    swept: dict[str, float]  # by the trial's key
    sweep_error: str


Outcome = bytes | FreshScore | MachineFailure | CodeEdited  # bytes are the file that will hold a run's result


def reason_for(error: Exception) -> str:
    """Why a run failed, in a sentence."""
    return (str(error) if isinstance(error, UserError) else plugins_fault(error) or what_went_wrong(error))[:500]


def is_the_machines(error: BaseException | None) -> bool:
    """Whether an error is the machine's fault. torch reports a lack of memory as a RuntimeError."""
    if isinstance(error, RuntimeError) and any(sign in str(error) for sign in ("out of memory", "allocate memory")):
        return True
    return error is not None and (
        isinstance(error, MemoryError | OSError | Unavailable) or is_the_machines(error.__cause__)
    )


def run_job(job: Job) -> Outcome:
    """Do a study's job in a worker."""

    def work(config: "RunConfig") -> bytes | FreshScore:
        return _train(job, config) if job.policy is None else _score(job, policy_from_state(job.policy))

    return with_users_code(job, work)


def with_users_code(job: Job, work: Callable[["RunConfig"], T]) -> T | MachineFailure | CodeEdited:
    """Load the user's code, and call `work` with the job's config.

    The user's files are checked before and after it, since a run may import one late.
    """
    from upright.agents.training.config import stored_config

    def edited() -> str | None:
        loaded = loaded_fingerprint(job.config)
        now = fingerprint(job.config, job.plugins, job.modules, job.code | loaded)
        return edited_file(job.code, now) or edited_file(loaded, now)

    if job.plugins or job.modules or may_use_user_code(job.config):
        watch_loading()
    try:  # the study has done all this already, so here it can fail only for want of something on the worker
        if job.version != code_version():
            raise UserError(f"The worker has Upright {code_version()}, and the study {job.version}.")
        for plugin in job.plugins:
            run_plugin(plugin)
        allow_all(job.modules)
        register_definitions(job.definitions)
        if (module := split(job.config["task"])[0]) and not is_file(module):  # the study's own process has it
            import_user_module(module)
        config = stored_config(job.config)
        if file := edited():
            return CodeEdited(file)
        outcome = work(config)
        return CodeEdited(file) if (file := edited()) else outcome
    except Exception as error:
        return MachineFailure(reason_for(error))


def _train(job: Job, config: "RunConfig") -> bytes:
    """Train, and return the result as the file that will hold it. An algorithm's own error is a result too."""
    from upright.agents.training.run import Run

    try:
        run = Run(config)
        threadpool_limits(1)  # for good: a worker may run jobs in several threads at once
        with contextlib.closing(run):
            run.advance()
        swept, sweep_error = _sweep(run.best, job.trials)
        result = {
            "config": job.config,
            "code": job.code | loaded_fingerprint(job.config),
            "error": DIVERGED if run.outcome == "diverged" else "",
            "solved_at": run.solved_at if run.solved else None,
            "solved_score": run.task.solved_score,
            "episodes": episode_columns(run.episodes),
            "evaluations": run.history.evaluations.state(),
            **{key: value for key, value in run.history.state().items() if key in ("readings", "survey", "tuned")},
            "steps": run.steps,
            "seconds": run.train_seconds,
            "policy": run.best.state(),
            "tested": True,  # a run ends by scoring its best policy on fresh starts
            "swept": swept,
            "sweep_error": sweep_error,
        }
        return pack(result, CONTENT, FORMAT)
    except Exception as error:
        if is_the_machines(error):
            raise
        return pack({"config": job.config, "error": reason_for(error)}, CONTENT, FORMAT)


def _sweep(policy: Policy, trials: Sequence[Trial]) -> tuple[dict[str, float], str]:
    """A policy's mean in each trial, by the trial's key, and the reason if some trial failed."""
    from upright.agents.training.evaluation import evaluate

    means, problem = {}, ""
    for trial in trials:
        try:
            means[trial.key] = evaluate(policy, trial.episodes, task=policy.task.judged.configured(trial.settings)).mean
        except Exception as error:  # a user's environment may refuse a value, and that must not cost the run
            problem = problem or f"With {trial.words}: {reason_for(error)}"
    return means, problem


def _score(job: Job, policy: Policy) -> FreshScore:
    from upright.agents.training.evaluation import with_test_score

    threadpool_limits(1)
    if not job.retest:
        return FreshScore({}, False, *_sweep(policy, job.trials))
    policy = with_test_score(policy)
    line = policy.task.solved_score
    played = policy.judge != EXACT  # a score that is worked out owes nothing to luck, so its verdict stands
    falls_short = played and line is not None and policy.score is not None and policy.score < line
    fields = {"score": policy.score, "score_episodes": policy.score_episodes, "judge": policy.judge}
    return FreshScore(fields, falls_short, *_sweep(policy, job.trials))


def with_fresh_score(result: dict[str, Any], score: FreshScore) -> bytes:
    """A stored run's file with new scores. It keeps its format number, which tells how it was trained."""
    updated = {key: value for key, value in result.items() if key not in ("format", "content")}
    updated |= {"swept": result.get("swept", {}) | score.swept, "sweep_error": score.sweep_error}
    if score.fields:
        updated |= {"policy": result["policy"] | score.fields, "tested": True}
    if score.falls_short:
        updated["solved_at"] = None
    return pack(updated, CONTENT, int(result["format"]))


def belongs_to(result: dict[str, Any], config: dict[str, Any]) -> bool:
    """Whether a stored result is that of a run with this config. In format 1 only its policy can tell."""
    if "config" in result:
        return bool(result["config"] == config)
    if "policy" not in result:
        return True
    policy, changed = result["policy"], {change["name"] for change in config.get("changes", [])}
    same = all(
        policy["settings"].get(name) == value for name, value in config["settings"].items() if name not in changed
    )
    return same and all(policy[key] == config[key] for key in ("task", "task_settings", "algorithm", "seed"))

"""One run of a study: what a worker is given, and what it sends back. Neither needs a shared disk."""

import contextlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from upright import __version__
from upright.agents.plugins import plugins_fault, run_plugin
from upright.agents.support.tensor_tree import pack
from upright.agents.training.history import episode_columns
from upright.sim.core.errors import Unavailable, UserError
from upright.sim.core.own_code import Source, what_went_wrong
from upright.sim.external.imports import Allowed, allow_all, import_user_module, is_file, split

FORMAT = 2
CONTENT = "study run"


@dataclass(frozen=True)
class Job:
    arm: int
    run: int
    config: dict[str, Any]
    plugins: tuple[Source, ...]
    modules: tuple[Allowed, ...]  # those that the user allowed where the study was started
    version: str = __version__


class MachineFailure(NamedTuple):
    """The machine could not do a run. That says nothing about the algorithm, so it is no result."""

    reason: str


def _reason(error: Exception) -> str:
    return (str(error) if isinstance(error, UserError) else plugins_fault(error) or what_went_wrong(error))[:500]


def _is_the_machines(error: BaseException | None) -> bool:
    """torch reports a lack of memory as a RuntimeError."""
    if isinstance(error, RuntimeError) and any(sign in str(error) for sign in ("out of memory", "allocate memory")):
        return True
    return error is not None and (
        isinstance(error, MemoryError | OSError | Unavailable) or _is_the_machines(error.__cause__)
    )


def run_job(job: Job) -> bytes | MachineFailure:
    """Train, and return the result as the file that will hold it. An algorithm's own error is a result too."""
    from upright.agents.training.config import stored_config
    from upright.agents.training.run import Run

    try:  # the study has done all this already, so here it can fail only for want of something on the worker
        if job.version != __version__:
            raise UserError(f"The worker has Upright {__version__}, and the study {job.version}.")
        for plugin in job.plugins:
            run_plugin(plugin)
        allow_all(job.modules)
        if (module := split(job.config["task"])[0]) and not is_file(module):  # the study's own process has it
            import_user_module(module)
        config = stored_config(job.config)
    except Exception as error:
        return MachineFailure(_reason(error))
    try:
        run = Run(config)
        threadpool_limits(1)  # for good: a worker may run jobs in several threads at once
        with contextlib.closing(run):
            run.advance()
        result = {"error": "Diverged to NaN." if run.outcome == "diverged" else "", "solved_at": run.solved_at}
        logs = {"episodes": episode_columns(run.episodes), "evaluations": run.history.evaluations.state()}
        totals = {"steps": run.steps, "seconds": run.train_seconds, "policy": run.best.state()}
        return pack({"config": job.config} | result | logs | totals, CONTENT, FORMAT)
    except Exception as error:
        if _is_the_machines(error):
            return MachineFailure(_reason(error))
        return pack({"config": job.config, "error": _reason(error)}, CONTENT, FORMAT)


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

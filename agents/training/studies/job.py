"""One run of a study: what a worker is given, and what it sends back. Neither needs a shared disk."""

from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from .... import __version__
from ....sim.errors import UserError
from ....sim.gym_task import import_user_module
from ...files.policy_file import policy_state
from ...files.tensor_tree import pack
from ...plugins import Plugin, run_plugin

FORMAT = 1
CONTENT = "study run"


@dataclass(frozen=True)
class Job:
    arm: int
    run: int
    config: dict[str, Any]
    plugins: tuple[Plugin, ...]
    version: str = __version__


def failure(reason: str) -> bytes:
    """The result of a run that left nothing but its error."""
    return pack({"error": reason[:500]}, CONTENT, FORMAT)


def run_job(job: Job) -> bytes:
    """Train, and return the result as the file that will hold it. An error is a result too."""
    from ..config import resolve
    from ..run import Run

    try:
        if job.version != __version__:
            raise UserError(f"The worker has Upright {__version__}, and the study {job.version}.")
        for plugin in job.plugins:
            run_plugin(plugin)
        if module := job.config["task"].rpartition(":")[0]:  # the user allowed it where the study was started
            import_user_module(module)
        run = Run(resolve(None, None, job.config))
        threadpool_limits(1)  # for good: a worker may run jobs in several threads at once
        run.advance()
        result = {"error": "Diverged to NaN." if run.outcome == "diverged" else "", "solved_at": run.solved_at}
        episodes = {name: run.episodes[name] for name in run.episodes.dtype.names or ()}
        logs = {"episodes": episodes, "evaluations": run.history.evaluations.state()}
        totals = {"steps": run.steps, "seconds": run.train_seconds}
        return pack(result | logs | totals | {"policy": policy_state(run.best)}, CONTENT, FORMAT)
    except Exception as error:
        return failure(str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}")

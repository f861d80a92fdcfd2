"""The `eval` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from upright.agents.files import library
from upright.agents.files.policy_file import load_policy, policy_path, task_with
from upright.agents.files.run_names import spelt
from upright.agents.policies.planning import with_own_settings
from upright.agents.policies.policy import Policy
from upright.app.report.sweep_files import KINDS, write_sweep
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.settings import Settings, setting
from upright.sim.core.task import Task, judged_by, score_text

from .common import Assignments, Json, PolicyName, assigned, check_new, counted, progress_bar, report

if TYPE_CHECKING:
    from upright.agents.training.sweep import Sweep

_SWEEP_HELP = "Score it at each of these values of a setting. Give it twice for a table over two settings."


class _EvalOptions(Settings):
    """The options of `eval`, checked as settings are."""

    episodes: int = setting(100, "", 1, 1_000_000)
    seed: int = setting(0, "", 0, 2**32 - 1)


def evaluate(
    policy: PolicyName,
    episodes: Annotated[str, typer.Option(metavar="N")] = "100",
    seed: Annotated[str, typer.Option(metavar="N", help="The first episode's seed; the rest count up.")] = "0",
    assignments: Assignments = None,
    swept: Annotated[list[str] | None, typer.Option("--sweep", metavar="KEY=V1,V2", help=_SWEEP_HELP)] = None,
    out: Annotated[Path | None, typer.Option(help="Write the sweep as a .png, .svg, .pdf or .csv file.")] = None,
    as_json: Json = False,
) -> None:
    """Score a policy's greedy actions. --set changes the task, such as wind=10, or physics=compiled for speed.

    It also changes a planner's own settings, such as horizon=10.
    """
    options = _EvalOptions.parse({"episodes": episodes, "seed": seed})
    path = policy_path(library.find_file(policy))
    loaded, of_task = with_own_settings(load_policy(path), assigned(assignments))
    task = task_with(loaded, of_task)
    if swept:
        values = _swept_values(swept, task, loaded, assigned(assignments))
        _sweep(loaded, path, task, values, options, out, as_json)
        return
    if out is not None:
        raise UserError("--out writes the result of a sweep. Add --sweep KEY=V1,V2.")
    from upright.agents.training.evaluation import evaluate as score

    with progress_bar(f"{task.name} {loaded.algorithm}") as show:
        scores = score(loaded, options.episodes, options.seed, task, lambda done: show(done / options.episodes))
    result = {"mean": scores.mean, "std": scores.std, "returns": scores.returns, "policy": str(path.absolute())}
    mean = score_text(scores.mean, 1)
    deviation = score_text(scores.std, 1)
    words = (
        f"It scores {mean} on {task.name}, which has only one start: the one that it trains on"
        if task.deterministic
        else f"Mean {mean}, deviation {deviation}, over {counted(options.episodes)} of {task.name}"
    )
    report(
        as_json,
        result | ({"judge": scores.judge} if scores.judge else {}),
        f"{path}\n{words}{judged_by(scores.judge)}.",
    )


def _swept_values(swept: list[str], task: Task, policy: Policy, held: dict[str, str]) -> dict[str, list[str]]:
    """Each setting of `--sweep`, with its values as they were typed."""
    from upright.agents.training.sweep import declared_names

    values: dict[str, list[str]] = {}
    for entry in swept:
        key, _, listed = entry.partition("=")
        if not (typed := [value for value in listed.split(",") if value.strip()]):
            raise UserError(f"--sweep needs KEY=V1,V2, not '{entry}'.")
        (name,) = declared_names(task, policy, {key.strip(): None})
        if name in values or find_name(name, held):
            raise UserError(f"'{name}' is given twice.")
        values[name] = typed
    return values


def _sweep(
    policy: Policy,
    path: Path,
    task: Task,
    values: dict[str, list[str]],
    options: _EvalOptions,
    out: Path | None,
    as_json: bool,
) -> None:
    from upright.agents.training.sweep import sweep
    from upright.app.report.tables import aligned

    if out is not None:
        check_new(out, *KINDS)
    with progress_bar(f"{task.name} {policy.algorithm}") as show:
        found = sweep(policy, values, options.episodes, options.seed, task, show)
    if out is not None:
        write_sweep(found, out)
    entries: list[dict[str, Any]] = []
    for point, scores in zip(found.grid.points, found.scores, strict=True):
        first, *second = point.settings.values()
        entry = {"value": [first, *second] if second else first, "settings": point.settings}
        entries.append(
            entry | {"mean": scores.mean, "std": scores.std} | ({"judge": scores.judge} if scores.judge else {})
        )
    result = {"sweep": entries, "trained": {axis.name: axis.trained for axis in found.axes}}
    judges = {scores.judge for scores in found.scores}
    played = counted(max(scores.played for scores in found.scores))
    heading = f"Mean return over {played} of {task.name}{judged_by(judges.pop()) if len(judges) == 1 else ''}:"
    trained = " and ".join(f"{axis.name} = {spelt(axis.trained)}" for axis in found.axes)
    lines = [str(path), heading, aligned(_table(found)), f"It was trained with {trained}."]
    report(as_json, result | {"policy": str(path.absolute())}, "\n".join(lines))


def _table(found: "Sweep") -> list[list[str]]:
    """A row for each value of the first setting, and a column for each value of any second one."""
    first, *second = found.axes
    if second:
        headings = [f"{second[0].name} {spelt(value)}" for value in second[0].values]
        figures = found.means
    else:
        headings = ["mean", "deviation"]
        figures = np.column_stack([found.means, found.stds])
    decimals = 1 if np.abs(figures).max() >= 10 else 3
    rows = zip(first.values, figures, strict=True)
    body = [[spelt(value), *(score_text(figure, decimals) for figure in row)] for value, row in rows]
    return [[first.name, *headings], *body]

"""The `collect` command."""

from pathlib import Path
from typing import Annotated

import typer

from upright.agents.files.data_set import SUFFIX, DataSet, replay_data
from upright.agents.files.library import find_replays, load_policy
from upright.agents.files.replay import load_replay
from upright.agents.files.run_status import STATUS
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task, score_text

from .common import Assignments, Json, assigned, check_new, counted, progress_bar, report


def collect(
    sources: Annotated[
        list[str], typer.Argument(metavar="POLICY", help="A policy to play; or else replay files, or a folder of them.")
    ],
    out: Annotated[Path, typer.Option(help="The new .npz file.")],
    steps: Annotated[str | None, typer.Option(metavar="N", help="How many steps; 100,000 unless given.")] = None,
    epsilon: Annotated[str | None, typer.Option(metavar="P", help="Make this share of the actions random.")] = None,
    greedy: Annotated[bool, typer.Option("--greedy", help="Leave out the policy's own exploration.")] = False,
    seed: Annotated[str | None, typer.Option(metavar="N", help="The same seed gives the same data set.")] = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Write a data set for 'train --data'. The policy explores as it did in training."""
    from upright.agents.training.collect import CollectOptions, collect_data, task_to_collect_in

    check_new(out, SUFFIX)
    flags = {"steps": steps, "epsilon": epsilon, "greedy": greedy or None, "seed": seed}
    given = {name: value for name, value in flags.items() if value is not None}
    if paths := _replays_in(sources):
        if given or assignments:
            raise UserError(f"--{next(iter(given), 'set')} is for a policy. Replays are written as they were played.")
        replays = [load_replay(path) for path in paths]
        data, task = replay_data(replays), replays[0].get_task()
    else:
        options = CollectOptions.parse(given)
        policy = load_policy(sources[0])
        task = task_to_collect_in(policy, assigned(assignments))
        with progress_bar(f"collecting on {task.name}") as show:
            data = collect_data(policy, task, options, show)
    data.save(out, task.name)
    _report(data, task, out, as_json)


def _replays_in(sources: list[str]) -> list[Path]:
    """The replays that the sources name, or none if they name one policy. A run's folder holds a JSON file too."""
    paths = find_replays(sources)
    if all(path.suffix.lower() == ".json" and path.name != STATUS for path in paths):
        return paths
    if len(sources) > 1:
        raise UserError("Give one policy, or else only replays.")
    return []


def _report(data: DataSet, task: Task, out: Path, as_json: bool) -> None:
    from upright.agents.training.offline import usual_algorithm

    episodes, mean = len(data.returns), data.mean_return
    steps = "One step" if data.steps == 1 else f"{data.steps:,} steps"
    report(
        as_json,
        {"steps": data.steps, "episodes": episodes, "mean": mean, "data": str(out.absolute())},
        f"{steps} in {counted(episodes)}, with a mean return of {score_text(mean, 1)}. Saved: {out}\n"
        f'Learn from it with: upright train {task.name} {usual_algorithm(task)} --data "{out}"',
    )

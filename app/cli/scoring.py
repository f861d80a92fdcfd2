"""`eval` and `list`."""

from typing import Annotated

import typer

from upright.agents.files import library
from upright.agents.files.policy_file import load_policy, policy_path
from upright.agents.support.disk import home
from upright.sim.catalogue import TASKS
from upright.sim.core.settings import Settings, setting

from .common import Assignments, Json, PolicyName, assigned, counted, progress_bar, report


class _EvalOptions(Settings):
    episodes: int = setting(100, "", 1, 1_000_000)
    seed: int = setting(0, "", 0, 2**32 - 1)


def evaluate(
    policy: PolicyName,
    episodes: Annotated[str, typer.Option(metavar="N")] = "100",
    seed: Annotated[str, typer.Option(metavar="N", help="The first episode's seed; the rest count up.")] = "0",
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Score a policy's greedy actions. --set changes the task, such as physics=pymunk or wind=10."""
    options, path = _EvalOptions.parse({"episodes": episodes, "seed": seed}), policy_path(library.find_file(policy))
    loaded = load_policy(path)
    task = loaded.task.configured(assigned(assignments))
    from upright.agents.training.evaluation import evaluate as score

    with progress_bar(f"{task.name} {loaded.algorithm}") as show:
        scores = score(loaded, options.episodes, options.seed, task, lambda done: show(done / options.episodes))
    report(
        as_json,
        {"mean": scores.mean, "std": scores.std, "returns": scores.returns, "policy": str(path.absolute())},
        f"{path}\n"
        + (
            f"It scores {scores.mean:.1f} on {task.name}, which has only one start: the one that it trains on."
            if task.deterministic
            else f"Mean {scores.mean:.1f}, deviation {scores.std:.1f}, over {counted(options.episodes)} of {task.name}."
        ),
    )


def list_all(
    name: Annotated[str | None, typer.Argument(help="A task or an algorithm, to list its settings.")] = None,
) -> None:
    """List the tasks, algorithms, studies and saved policies."""
    from upright.agents.algorithms.catalogue import ALGORITHMS
    from upright.agents.networks.custom import NETWORKS
    from upright.agents.studies.plan import built_in_studies
    from upright.sim.core.errors import match_name

    if name is not None:
        name = match_name(name, [*TASKS, *ALGORITHMS], "task or algorithm")
        declared = (TASKS[name].params if name in TASKS else ALGORITHMS[name].Settings).declared()
        _section(f"Settings of {name}", [(one.name, one.span, one.help) for one in declared])
        return
    _section("Tasks", [(task.name, task.idea) for task in TASKS.values()])
    _section("Algorithms", [(algorithm.name, algorithm.idea) for algorithm in ALGORITHMS.values()])
    _section("Networks", [(network,) for network in NETWORKS])
    _section("Studies", [(key, plan.title) for key, plan in built_in_studies().items()])
    shelves: dict[library.Shelf, str] = {"shipped": "Shipped policies", "policy": "Your policies", "run": "Your runs"}
    for shelf, title in shelves.items():
        _section(title, [_row(entry) for entry in library.entries(shelf)])
    print(f"Your files are in {home()}")


def _row(entry: library.Entry) -> tuple[str, ...]:
    score = "" if entry.score is None else f"{entry.score:7.1f}"
    return entry.name, entry.task, entry.algorithm, entry.problem or score


def _section(title: str, rows: list[tuple[str, ...]]) -> None:
    if rows:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        print(title, *lines, "", sep="\n")

"""The `list` command."""

from typing import Annotated

import typer

from upright.agents.files import library
from upright.agents.support.disk import home
from upright.sim.catalogue import GYMNASIUM_IDS, TASK_FILE_SUFFIXES, TASKS, find_task, get_task
from upright.sim.core.task import judged_by, score_text
from upright.sim.external.source import EnvSource, is_outside


def list_all(
    name: Annotated[str | None, typer.Argument(help="A task or an algorithm, to list its settings.")] = None,
) -> None:
    """List the tasks, algorithms, studies and saved policies."""
    from upright.agents.algorithms.catalogue import ALGORITHMS
    from upright.agents.networks.custom import NETWORKS
    from upright.agents.studies.plan import built_in_studies
    from upright.sim.core.errors import match_name

    if name is not None:
        if name.strip().lower().endswith(TASK_FILE_SUFFIXES):
            declared = get_task(name).params.declared()
        elif is_outside(name) and isinstance(found := find_task(name, may_import=True), EnvSource):
            declared = tuple(one for one in found.settings.declared() if not one.drawn)
        else:
            name = match_name(GYMNASIUM_IDS.get(name, name), [*TASKS, *ALGORITHMS], "task or algorithm")
            declared = (TASKS[name].params if name in TASKS else ALGORITHMS[name].Settings).declared()
        _section(f"Settings of {name}", [(one.name, one.span, one.help) for one in declared])
        return
    _section("Tasks", [(task.name, task.idea) for task in TASKS.values()])
    _section("Algorithms", [(algorithm.name, algorithm.idea) for algorithm in ALGORITHMS.values()])
    _section("Networks", [(network,) for network in NETWORKS])
    _section("Studies", [(key, plan.title) for key, plan in built_in_studies().items()])
    sections: dict[library.Section, str] = {
        "shipped": "Shipped policies",
        "policy": "Your policies",
        "run": "Your runs",
    }
    for section, title in sections.items():
        _section(title, [_row(entry) for entry in library.entries(section)])
    print(f"Your files are in {home()}")


def _row(entry: library.Entry) -> tuple[str, ...]:
    score = "" if entry.score is None else f"{score_text(entry.score, 1):>7}{judged_by(entry.judge)}"
    return entry.name, entry.task, entry.algorithm, entry.problem or score


def _section(title: str, rows: list[tuple[str, ...]]) -> None:
    if rows:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        print(title, *lines, "", sep="\n")

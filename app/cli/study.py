"""`study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import progress_bar, say

if TYPE_CHECKING:
    from ...agents.training.studies.study import Study


def study(
    name: Annotated[str, typer.Argument(metavar="NAME_OR_FILE", help="A study from 'list', or a TOML file.")],
    out: Annotated[Path, typer.Option(help="The study's folder. The same command carries on in it.")],
    runs: Annotated[str | None, typer.Option(metavar="N", help="Runs of each combination.")] = None,
    episodes: Annotated[str | None, typer.Option(metavar="N", help="Episodes in each run.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="Processes; one a core by default.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.")] = None,
) -> None:
    """Compare tasks, algorithms and settings over many runs, and write a report."""
    from ...agents.training.studies.plan import find_plan
    from ...agents.training.studies.study import Incomplete, Study

    plan = find_plan(name)
    if runs is not None:
        plan = plan.replace(runs=runs)
    if episodes is not None:
        plan = plan.with_episodes(episodes)
    work = Study.at(out, plan)
    for problem in work.unreadable:
        say(f"{problem} It will be run again.")
    try:
        with progress_bar(plan.title) as show:
            work.run(workers, scheduler, lambda done, total: show(done / total, f"{done} of {total} runs"))
    except KeyboardInterrupt:
        say("Stopped. Finished runs are kept, and the same command carries on.")
        raise typer.Exit(130) from None
    except Incomplete:
        if work.results().finished:
            _report(work)
        raise
    _report(work)


def _report(work: "Study") -> None:
    from ..report import words
    from ..report.report import write_report

    results = work.results()
    page = write_report(results, work.folder, work)
    for one in results.arms:
        final = words.band(one.estimate("final", "iqm"))
        print(f"{one.arm.task}, {one.arm.label}: final return {final}; solved {words.solved(one)}")
        for digest in one.runs:
            if digest.error:
                print(f"  run {digest.run} failed: {digest.error}")
    print(f"Report: {page}")

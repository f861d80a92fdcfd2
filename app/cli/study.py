"""The `study` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import progress_bar, say

if TYPE_CHECKING:
    from upright.agents.studies.study import Study


def study(
    name: Annotated[str, typer.Argument(metavar="NAME_OR_FILE", help="A study from 'list', or a TOML file.")],
    out: Annotated[Path, typer.Option(help="The study's folder. The same command carries on in it.")],
    runs: Annotated[
        str | None, typer.Option(metavar="N", help="Runs of each combination. More extend a study.")
    ] = None,
    episodes: Annotated[str | None, typer.Option(metavar="N", help="Episodes in each run.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="Processes; one a core by default.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.")] = None,
) -> None:
    """Compare tasks, algorithms and settings over many runs, and write a report."""
    from upright.agents.studies.plan import find_plan
    from upright.agents.studies.study import Incomplete, Study

    work = Study.as_asked(out, find_plan(name), runs, episodes)
    for problem in work.unreadable:
        say(f"{problem} It will be run again.")
    if outdated := len(work.outdated):
        say(
            f"An earlier release stored {outdated} of the runs. Their best policies will be scored on fresh starts, "
            "and any that used your own code will be trained again, since it may have changed."
        )
    try:
        with progress_bar(work.plan.title) as show:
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
    from upright.app.report import words
    from upright.app.report.report import write_report
    from upright.app.report.rows import rows_of
    from upright.app.report.score_grids import score_grids, sweep_caption, sweep_cells
    from upright.app.report.tables import aligned

    results = work.results()
    page = write_report(results, work.folder, work)
    for one in results.arms:
        if not (played := one.spent("episodes")):
            found = f"greedy return {words.band(one.estimate('greedy', 'iqm'))}"
            found += "" if results.tested else ", not retested"
        elif results.plan.curve == "length":
            found = f"{one.spent('steps') / played:.0f} steps an episode"
        else:
            found = f"final return {words.band(one.estimate('final', 'iqm'))}"
        solved = words.solved(one) if one.lacks_solved_line else f"solved {words.solved(one)}"
        print(f"{one.arm.task}, {one.arm.label}: {found}; {solved}")
        for summary in one.runs:
            if summary.error:
                print(f"  run {summary.run} failed: {summary.error}")
    for task in results.tasks:
        for number in range(len(results.plan.evaluate)):
            grids = score_grids(rows_of(results.on(task)), number, "iqm")
            print(f"\n{sweep_caption(grids[0])}, on {task}")
            print(aligned(list(sweep_cells(grids))))
    print(f"Report: {page}")

"""The `tune` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from upright.sim.core.errors import UserError

from .common import Json, assigned, progress_bar, report, say

if TYPE_CHECKING:
    from upright.agents.search.search import Search

_SEARCH_HELP = "A setting to vary: KEY, KEY=LOW:HIGH or KEY=V1,V2. Without it, the usual ones are varied."


def tune(
    task: Annotated[str, typer.Argument(help="Any task that 'train' takes.")],
    algo: Annotated[str, typer.Argument(help="An algorithm from 'list'.")],
    seconds: Annotated[str, typer.Option(metavar="N", help="The time for the whole search. More extends it.")] = "60",
    out: Annotated[Path | None, typer.Option(help="The search's folder. The same command carries on in it.")] = None,
    searched: Annotated[list[str] | None, typer.Option("--search", metavar="KEY[=VALUES]", help=_SEARCH_HELP)] = None,
    by: Annotated[str, typer.Option(help="Rank by the 'seconds' or 'steps' to solve, or by 'score'.")] = "seconds",
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Hold one setting at a value.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="Start from tuned (the default) or textbook.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings to start from.")] = None,
    steps: Annotated[str | None, typer.Option(metavar="N", help="The most steps of each run.")] = None,
    run_seconds: Annotated[str, typer.Option(metavar="N", help="The most CPU time of each run; 0 chooses it.")] = "0",
    seed: Annotated[str | None, typer.Option(metavar="N", help="The seed that the runs' seeds are drawn from.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="Processes; one a core by default.")] = None,
    as_json: Json = False,
) -> None:
    """Search for good settings, test the winner on fresh seeds, and write best.toml for 'train --config'."""
    from upright.agents.search.plan import SearchOptions, SearchPlan, fixed_names
    from upright.agents.search.search import Search
    from upright.agents.training.config import resolve
    from upright.app.model.tuning import new_folder, read_start

    options = SearchOptions.parse({"seconds": seconds, "by": by, "run_seconds": run_seconds})
    held = assigned(assignments)
    flags = {name: value for name, value in (("steps", steps), ("seed", seed)) if value is not None}
    start = resolve(task, algo, read_start(config, algo) if config else {}, held, flags, preset=preset)
    plan = SearchPlan.of(start, _wanted(searched) if searched else None, options.by, fixed_names(start, held))
    finish_search(Search.at(out or new_folder(plan), plan, options, workers), workers, as_json)


def _wanted(searched: list[str]) -> dict[str, Any]:
    """The settings of `--search`, each with None, a range as text, or a list of values."""
    wanted: dict[str, Any] = {}
    for entry in searched:
        keys, equals, values = entry.partition("=")
        choices = values if ":" in values else values.split(",")
        for key in [keys] if equals else keys.split(","):
            if key.strip() in wanted:
                raise UserError(f"'{key.strip()}' is given twice.")
            wanted[key.strip()] = choices if equals else None
    return wanted


def finish_search(search: "Search", workers: int | None, as_json: bool) -> None:
    """Run a search to its end, and print what it found."""
    from upright.app.model.tuning import progress_note, run_search
    from upright.app.report.search import tables, words

    if search.record.finished:
        say("This search has finished. To search further, give 'tune' more --seconds.")
    try:
        with progress_bar(words.title(search.record.plan)) as show:
            found = run_search(search, workers, lambda: show(search.progress, progress_note(search)))
            show(1.0)
    except KeyboardInterrupt:
        say(f"Stopped. The finished runs are kept, and 'upright resume' carries on in {search.folder}.")
        raise typer.Exit(130) from None
    result = {
        "verdict": found.verdict,
        "settings": found.best,
        "config": str(found.config.absolute()),
        "report": str(found.report.absolute()),
        "confirmation": tables.confirmation(found.results),
        "importance": found.importance,
        "trials": found.rows,
    }
    report(as_json, result, f"{found!r}\nSettings for 'train --config': {found.config}\nReport: {found.report}")

"""Write a search's best settings, its tables, its figures and its page."""

import textwrap
from pathlib import Path

import tomli_w

from upright.agents.search.record import BEST, PAGE
from upright.agents.search.results import SearchResults
from upright.agents.search.space import spell
from upright.agents.support.disk import write_atomically
from upright.app.report.report import rendered, saved_figure
from upright.app.report.tables import as_csv

from . import points, tables, words
from .figures import importance_figure, settings_figure

_TRIALS_ON_THE_PAGE = 25


def best_toml(results: SearchResults) -> str:
    """A whole run's config with the settings to use, under a comment that says which those are."""
    whose = "the winner's" if results.verdict == "better" else f"those of {words.start_name(results.plan)}"
    comment = f"{words.headline(results)}. {words.evidence(results)} The searched settings below are {whose}."
    lines = textwrap.wrap(comment, 110, initial_indent="# ", subsequent_indent="# ")
    return "\n".join([*lines, "", tomli_w.dumps(results.plan.config_with(results.best))])


def _csv(rows: list[tables.Row]) -> str:
    table = tables.with_headings(rows)
    return as_csv([spell(value) if isinstance(value, list) else value for value in row] for row in table)


def write_report(results: SearchResults, folder: Path) -> Path:
    """Write a finished search's files into its folder, and return its page."""
    write_atomically(folder / BEST, best_toml(results))
    write_atomically(folder / "trials.csv", _csv(tables.trials(results)))
    write_atomically(folder / "runs.csv", _csv(tables.runs(results)))
    pictures = {}
    for measure in dict.fromkeys([points.usual_measure(results), "score"]) if results.ranking else ():
        caption = f"{points.MEASURES[measure].capitalize()} against each setting"
        pictures[caption] = saved_figure(settings_figure(results, measure), folder, f"{measure}-by-setting")
    importance = saved_figure(importance_figure(results), folder, "importance") if results.importance else ""
    page = rendered(
        "search_report.html",
        results=results,
        rows=[words.cells(results, rank + 1) for rank in range(min(len(results.ranking), _TRIALS_ON_THE_PAGE))],
        pictures=pictures,
        importance=importance,
        words=words,
        spell=spell,
    )
    write_atomically(folder / PAGE, page)
    return folder / PAGE

"""A search's results as rows, for its CSV files and for scripts."""

import math
from typing import Any

from upright.agents.search.results import SearchResults
from upright.agents.search.trials import Trial

Row = dict[str, Any]


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def with_headings(rows: list[Row]) -> list[list[Any]]:
    """Rows as lists of values, under a row of their names."""
    return [list(rows[0]) if rows else [], *(list(row.values()) for row in rows)]


def figures(trial: Trial) -> Row:
    """A trial's figures. Each is None where there is none, such as the cost of a task that was not solved."""
    return {
        "runs": len(trial.runs),
        "solved": trial.solved,
        "score": _finite(trial.score),
        "steps_to_solve": _finite(trial.cost("steps")),
        "seconds_to_solve": _finite(trial.cost("seconds")),
    }


def trials(results: SearchResults) -> list[Row]:
    """A row for each trial, the best first, with its figures and then its settings."""
    rows = []
    for rank, trial in enumerate(results.ranking, 1):
        row = {"rank": rank, "trial": trial.number} | figures(trial)
        rows.append(row | {f"settings.{name}" if name in row else name: one for name, one in trial.settings.items()})
    return rows


def runs(results: SearchResults) -> list[Row]:
    """A row for each run of the search, and then for each run on a fresh seed."""
    parts = [("search", trial) for trial in results.ranking]
    if (comparison := results.comparison) is not None:
        parts += [("confirmation", comparison.winner), ("confirmation", comparison.start)]
    fields = "seed", "ending", "solved", "score", "steps", "seconds", "error"
    return [
        {"part": part, "trial": trial.number} | {name: getattr(run, name) for name in fields}
        for part, trial in parts
        for run in trial.runs
    ]


def confirmation(results: SearchResults) -> Row | None:
    """The figures of the winner and of the starting settings on the fresh seeds."""
    if (comparison := results.comparison) is None or not comparison.seeds:
        return None
    return {"chance": results.chance, "winner": figures(comparison.winner), "start": figures(comparison.start)}

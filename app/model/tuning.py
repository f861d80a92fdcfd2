"""`upright.tune`, and what the `tune` command and the window share with it: running a search and writing its report."""

import html
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upright.agents.algorithms.by_class import algorithm_name
from upright.agents.algorithms.catalogue import Algorithm, get_algorithm
from upright.agents.search.plan import SearchOptions, SearchPlan, Wanted, fixed_names
from upright.agents.search.record import BEST, PAGE
from upright.agents.search.results import SearchResults, Verdict
from upright.agents.search.search import Search
from upright.agents.support.disk import claim, file_name, home
from upright.agents.support.frames import data_frame
from upright.agents.support.progress import script_progress
from upright.agents.training.config import RunOptions, resolve
from upright.agents.training.past_run import read_settings
from upright.app.report.search import tables, words
from upright.app.report.tables import aligned
from upright.sim.core.errors import UserError

_TRIALS_IN_A_SUMMARY = 5


@dataclass(frozen=True, repr=False)
class Tuning:
    """A finished search, as a script sees it."""

    folder: Path
    results: SearchResults

    @property
    def config(self) -> Path:
        """The file of the settings to use, for `train --config`."""
        return self.folder / BEST

    @property
    def report(self) -> Path:
        return self.folder / PAGE

    @property
    def verdict(self) -> Verdict | None:
        """How the winner did on fresh seeds: "better" or "no better" than the start, or else "unconfirmed"."""
        return self.results.verdict

    @property
    def best(self) -> dict[str, Any]:
        """The searched settings to use, which `train` takes as keywords. They are the winner's only if it is better."""
        return dict(self.results.best)

    @property
    def importance(self) -> dict[str, float]:
        """Each setting's share in telling good trials from poor ones. It is empty if there were too few trials."""
        return dict(self.results.importance)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each trial, the best first, with its figures and its settings."""
        return tables.trials(self.results)

    def to_pandas(self) -> Any:
        """Its `rows` as a data frame."""
        return data_frame(tables.with_headings(self.rows))

    def __repr__(self) -> str:
        """The top of the ranking, what mattered, and the verdict."""
        results = self.results
        shown = [
            words.cells(results, rank)
            for rank, trial in enumerate(results.ranking, 1)
            if rank <= _TRIALS_IN_A_SUMMARY or trial.number == 0
        ]
        lines = [f"{words.title(results.plan)}: {words.effort(results)}", ""]
        if shown:
            lines.append(aligned([words.headings(results.plan.goal), *shown], ends_in_text=True))
            lines += ["", words.what_mattered(results)]
        lines += [f"{words.headline(results)}. {words.evidence(results)}", words.caution(results)]
        return "\n".join(lines).strip()

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'


def searches_folder() -> Path:
    """Where searches are kept unless the user names a folder."""
    return home("searches")


def new_folder(plan: SearchPlan) -> Path:
    """An empty folder for a search, among the user's own."""
    return claim(searches_folder() / file_name(words.title(plan)).replace(".", "-"), folder=True)


def run_search(
    search: Search,
    workers: int | None = None,
    on_progress: Callable[[], None] = lambda: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Tuning:
    """Search for the time that is left, and write the report if the search finishes."""
    search.run(workers, on_progress, cancelled)
    results = search.results()
    if search.record.finished:
        from upright.app.report.search.report import write_report  # Matplotlib takes half a second to load

        write_report(results, search.folder)
    return Tuning(search.folder, results)


def progress_note(search: Search) -> str:
    """What a running search is doing, for a progress bar."""
    if (confirmation := search.record.confirmation) is None:
        return words.counted(len(search.record.trials), "trial")
    return f"testing the winner: {words.counted(len(confirmation.pairs), 'fresh seed')}"


def read_start(path: Path, algorithm: str) -> dict[str, Any]:
    """The values in a settings file from which a search starts."""
    values, policy = read_settings(path, [*RunOptions.model_fields, *get_algorithm(algorithm).Settings.model_fields])
    if policy is not None:
        raise UserError(f"A search trains from scratch, and {path} starts from a policy. Remove its 'start' line.")
    return values


def tune(
    task: Any,
    algorithm: str | Algorithm,
    *,
    seconds: float = 60,
    out: str | Path | None = None,
    search: Wanted = None,
    by: str = "seconds",
    run_seconds: float = 0,
    preset: str | None = None,
    config: str | Path | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Tuning:
    """Search for an algorithm's settings for `seconds`, on every core. The same call carries on in the same `out`.

    `search` lists the settings to vary, or maps each to its values or to a range such as "1e-4:1e-2". `by` is
    "seconds" or "steps" to solve the task, or "score". Other keywords are settings that stay fixed.
    """
    if workers is not None and workers < 1:
        raise UserError(f"A search needs at least one worker, not {workers}.")
    options = SearchOptions.parse({"seconds": seconds, "by": by, "run_seconds": run_seconds})
    name = algorithm_name(algorithm)
    start = resolve(task, name, {} if config is None else read_start(Path(config), name), settings, preset=preset)
    plan = SearchPlan.of(start, search, options.by, fixed_names(start, settings))
    work = Search.at(new_folder(plan) if out is None else Path(out), plan, options, workers)
    with script_progress(words.title(plan), progress) as show:
        found = run_search(work, workers, lambda: show(work.progress, progress_note(work)))
        show(1.0)
    return found

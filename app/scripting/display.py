"""What runs, studies, policies and scores look like in a notebook: a summary, with a plot or a short film."""

import base64
import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from upright.agents.algorithms.catalogue import ALGORITHMS, algorithm_title
from upright.agents.policies.policy import Policy
from upright.agents.studies.study_run import StudyRun
from upright.agents.training.evaluation import Scores
from upright.agents.training.offline import offline_note, step_name
from upright.agents.training.record import RunRecord
from upright.agents.training.sweep import Sweep
from upright.app.palette import LIGHT, algorithm_colour, mix
from upright.app.report import words
from upright.app.report.figures import SCREEN_DPI, as_bytes, series_figure
from upright.app.report.rows import differences, rows_of
from upright.app.report.series import Series
from upright.sim.catalogue import OWN_ENDINGS, TASKS
from upright.sim.core.errors import UserError
from upright.sim.core.task import judged_by, score_text

from .plots import plot, summary_of
from .policies import recorded
from .studies import StudyRecord

_FILM_SECONDS = 8
_FILM_WIDTH = 480


def _paragraph(text: str, title: str = "") -> Markup:
    return Markup("<p><b>{}</b> {}</p>").format(title, text)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    def line(cells: Sequence[str], tag: str) -> Markup:
        return Markup("<tr>{}</tr>").format(Markup().join(Markup(f"<{tag}>{{}}</{tag}>").format(one) for one in cells))

    body = Markup().join(line(row, "td") for row in rows)
    return Markup("<table><thead>{}</thead><tbody>{}</tbody></table>").format(line(headings, "th"), body)


def _picture(figure: Figure, caption: str) -> Markup:
    encoded = base64.b64encode(as_bytes(figure, "png", 2 * SCREEN_DPI)).decode()
    tag = Markup('<img alt="{}" width="{:.0f}" src="data:image/png;base64,{}">')
    return tag.format(caption, figure.get_figwidth() * SCREEN_DPI, encoded)


def _scoring(policy: Policy) -> str:
    over = f" over {policy.score_episodes:,} episodes" if policy.score_episodes > 1 else ""
    return f"scores {score_text(policy.score or 0, 1)}{over}{judged_by(policy.judge)}"


def _run_figure(run: RunRecord) -> Figure:
    curves, colour = summary_of(run).curves, algorithm_colour(run.algorithm)
    lines = []
    if "return" in curves:
        _, steps, _, returns = curves["return"].T
        lines.append(Series("training return", steps, returns, mix(LIGHT.panel, colour, 0.55), 1.5))
    lines.append(Series("greedy evaluation", run.evaluations["step"], run.evaluations["score"], colour, 2, dots=True))
    return series_figure(lines, "steps", "return", [])


def _run_parts(run: RunRecord) -> Iterable[Markup]:
    variant = f": {run.variant}" if isinstance(run, StudyRun) and run.variant else ""
    title = f"{algorithm_title(run.algorithm)}{variant} on {words.task_title(run.task_name)}, seed {run.seed}."
    if isinstance(run, StudyRun) and run.error:
        yield _paragraph(f"It failed. {run.error}", title)
    else:
        verdict = "Solved" if run.solved else "Not solved"
        with contextlib.suppress(UserError):  # its environment is not loaded
            verdict = getattr(run, "verdict", verdict)
        plans = run.algorithm in ALGORITHMS and ALGORITHMS[run.algorithm].plans
        spent = f"In all it took {run.steps:,} {step_name(plans, 'data' in run.config_values)}s."
        if "data" in run.config_values and hasattr(run, "last"):
            spent += f" {offline_note(run.last())}"
        scoring = "" if run.best.score is None else f" The best policy {_scoring(run.best)}."
        yield _paragraph(f"{verdict}.{scoring} {spent}", title)
    for finding in getattr(run, "findings", ()):
        yield _paragraph(str(finding), f"{finding.title}.")
    if run.steps and len(run.evaluations):
        yield _picture(_run_figure(run), "The run's returns over its steps")


def _study_parts(study: StudyRecord) -> Iterable[Markup]:
    results = study.results
    title = results.plan.title if results.plan.title.endswith(("?", ".")) else f"{results.plan.title}."
    yield _paragraph(f"{results.plan.question} {results.finished} of {results.total} runs have finished.", title)
    for task in results.tasks:
        rows = rows_of(results.on(task))
        headings = [words.task_title(task), "Final return", words.greedy_title(results), "Solved", "Steps to solve"]
        cells = []
        for one, name, _ in rows:
            averages = [words.band(one.estimate(measure, "iqm")) for measure in ("final", "greedy")]
            cells.append([name, *averages, words.solved(one), words.to_solve(one)[1]])
        yield _table(headings, cells)
        for row, different in zip(rows, differences(rows), strict=True):
            if different.shared:
                yield _paragraph(", ".join(different.shared), f"{row.title} has")
            if errors := [run.error for run in row.results.runs if run.error]:
                yield _paragraph(errors[0], f"{len(errors)} of the runs of {row.title} failed.")
    yield _paragraph(f"Returns are interquartile means over runs, with {words.LEVEL} intervals.")
    with contextlib.suppress(UserError):  # no run has a curve yet
        yield _picture(plot(study, curve=results.plan.curve), "Each row's learning curve")


def _policy_parts(policy: Policy) -> Iterable[Markup]:
    from upright.app.render.film.files import film_of_policy

    title = f"{algorithm_title(policy.algorithm)} on {words.task_title(policy.task_name)}."
    facts = [f"It trained for {policy.steps:,} steps."] if policy.steps else []
    facts += [] if policy.score is None else [f"It {_scoring(policy)}."]
    if not (policy.task_name in TASKS or policy.task_name.endswith(OWN_ENDINGS)):  # showing it must run no user's code
        yield _paragraph(" ".join([*facts, "To film it, call upright.record."]), title)
        return
    yield _paragraph(" ".join(facts), title)
    film = film_of_policy(policy)
    short = replace(film, clip=replace(film.clip, most_seconds=_FILM_SECONDS))
    yield Markup(recorded(short, None, _FILM_WIDTH, progress=False)._repr_html_())


def _scores_text(scores: Scores) -> str:
    spread = f"deviation {score_text(scores.std, 1)}, over {len(scores.returns):,} episodes"
    return f"Mean {score_text(scores.mean, 1)}, {spread}{judged_by(scores.judge)}."


def bundle(thing: RunRecord | StudyRecord | Policy | Sweep | Scores) -> dict[str, Any]:
    """An object's display, by MIME type."""
    if isinstance(thing, Scores):
        return {"text/plain": _scores_text(thing)}
    if isinstance(thing, RunRecord):
        parts = _run_parts(thing)
    elif isinstance(thing, StudyRecord):
        parts = _study_parts(thing)
    elif isinstance(thing, Policy):
        parts = _policy_parts(thing)
    else:
        parts = [_picture(plot(thing), "The policy's score at each point")]
    # The classes keep MathJax from reading users' dollar signs as formulas.
    page = Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>').format(Markup().join(parts))
    return {"text/plain": repr(thing), "text/html": str(page)}

"""The `diagnose` command, and the findings that `train` ends with."""

import shlex
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from upright.agents.files.library import find_file
from upright.agents.support.disk import exists
from upright.sim.core.errors import UserError

from .common import Json, assigned, progress_bar, report

if TYPE_CHECKING:
    from upright.agents.diagnosis.finding import Finding


def diagnose(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run folder, a study, or one of its runs' files.")],
    try_it: Annotated[bool, typer.Option("--try", help="Train with and without the fix, on a few seeds.")] = False,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="With --try, a fix of your own.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say why a run is not learning, and which settings to try."""
    from upright.agents.diagnosis.diagnose import diagnose as apply_rules
    from upright.agents.diagnosis.diagnose import without_findings
    from upright.agents.studies.diagnosing import evidence_of, first_fix, try_fix
    from upright.agents.studies.study import MANIFEST

    if assignments and not try_it:
        raise UserError("--set names a fix to try, so it needs --try.")
    folder = find_file(run)
    if exists(folder / MANIFEST) and not try_it:
        _diagnose_study(folder, as_json)
        return
    evidence = evidence_of(folder)
    findings = apply_rules(evidence)
    result: dict[str, Any] = {"findings": [finding.to_dict() for finding in findings]}
    lines = finding_lines(findings) or [without_findings(evidence)]
    fixable = first_fix(findings)
    settings = assigned(assignments) or (fixable.settings if fixable else {})
    if not try_it:
        lines += trial_hint(findings, folder)
    elif not settings:
        lines.append("There is no setting to try. Name one of your own with --set.")
    else:
        with progress_bar("trying the fix") as show:
            trial = try_fix(
                folder, settings, on_progress=lambda done, total: show(done / total, f"{done} of {total} runs")
            )
        result["trial"] = trial.to_dict()
        lines.append(trial.message)
    report(as_json, result, "\n".join(lines))


def _diagnose_study(folder: Path, as_json: bool) -> None:
    """For each row of a study, report how many runs had each likeliest cause, with one of them as an example."""
    from upright.agents.studies.study import Study
    from upright.agents.studies.study_run import StudyRun, runs_of

    runs = runs_of(Study.open(folder))
    lines = []
    for key, row in groupby(runs, lambda run: (run.task_name, run.algorithm, run.variant)):
        by_cause: dict[str, list[StudyRun]] = {}
        for run in row:
            by_cause.setdefault(run.findings[0].kind if run.findings else run.error, []).append(run)
        lines.append(", ".join(filter(None, key)))
        total = sum(map(len, by_cause.values()))
        for cause, alike in sorted(by_cause.items(), key=lambda item: -len(item[1])):
            opening = f"  {len(alike)} of {total} runs"
            if not cause:
                lines.append(f"{opening}: no fault was found.")
                continue
            lines.append(f"{opening}, such as {alike[0].path}:")
            lines += [f"    {line}" for line in finding_lines(alike[0].findings[:1]) or [f"It failed. {cause}"]]
    results = [
        {"file": str(run.path), "error": run.error, "findings": [finding.to_dict() for finding in run.findings]}
        for run in runs
    ]
    report(as_json, {"runs": results}, "\n".join(lines) or "No run has finished yet.")


def finding_lines(findings: Sequence["Finding"]) -> list[str]:
    """Each finding's message, and beneath it the options that would try its fix, unless they have been given."""
    lines = []
    for index, finding in enumerate(findings):
        lines.append(finding.message)
        if finding.settings and all(finding.settings != earlier.settings for earlier in findings[:index]):
            lines.append("  Try: " + " ".join(f"--set {shlex.quote(one)}" for one in finding.assignments))
    return lines


def trial_hint(findings: Sequence["Finding"], folder: Path) -> list[str]:
    """The command that tries the fix, if there is one to try."""
    from upright.agents.training.past_run import START

    can_try = any(finding.settings for finding in findings) and not exists(folder / START)
    return [f'To see whether that helps: upright diagnose "{folder}" --try'] if can_try else []

"""The `diagnose` command, and the findings that `train` ends with."""

import shlex
from collections.abc import Sequence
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
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run folder.")],
    try_it: Annotated[bool, typer.Option("--try", help="Train with and without the fix, on a few seeds.")] = False,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="With --try, a fix of your own.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say why a run is not learning, and which settings to try."""
    from upright.agents.diagnosis.diagnose import diagnose as apply_rules
    from upright.agents.diagnosis.diagnose import without_findings
    from upright.agents.studies.diagnosing import first_fix, try_fix
    from upright.agents.training.evidence import read_evidence

    if assignments and not try_it:
        raise UserError("--set names a fix to try, so it needs --try.")
    folder = find_file(run)
    evidence = read_evidence(folder)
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

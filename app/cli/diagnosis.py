"""The `diagnose` command, and the findings that `train` ends with."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from upright.agents.files.library import find_file
from upright.agents.support.disk import exists
from upright.sim.core.errors import UserError

from .common import Json, progress_bar, report

if TYPE_CHECKING:
    from upright.agents.diagnosis.finding import Finding
    from upright.agents.studies.fix_trial import FixTrial


def diagnose(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run folder.")],
    try_it: Annotated[bool, typer.Option("--try", help="Train with and without the fix, on a few seeds.")] = False,
    as_json: Json = False,
) -> None:
    """Say why a run is not learning, and which settings to try."""
    from upright.agents.diagnosis.diagnose import diagnose as find
    from upright.agents.training.evidence import read_evidence

    folder = find_file(run)
    evidence = read_evidence(folder)
    findings = find(evidence)
    entries = [finding.to_dict() for finding in findings]
    lines = finding_lines(findings) or [f"No fault was found{'' if evidence.outcome else ' so far'}."]
    fixable = next((finding for finding in findings if finding.settings), None)
    if try_it and fixable:
        trial = _trial(folder, fixable)
        entries[findings.index(fixable)]["trial"] = trial.to_dict()
        lines.append(trial.message)
    elif try_it:
        lines.append("There is no setting to try.")
    else:
        lines += trial_hint(findings, folder)
    report(as_json, {"findings": entries}, "\n".join(lines))


def finding_lines(findings: Sequence["Finding"]) -> list[str]:
    """Each finding's message, and beneath it the options that would try its fix."""
    lines = []
    for finding in findings:
        lines.append(finding.message)
        if finding.settings:
            lines.append("  Try: " + " ".join(f"--set {shlex.quote(one)}" for one in finding.assignments))
    return lines


def trial_hint(findings: Sequence["Finding"], folder: Path) -> list[str]:
    """The command that tries the fix, if there is one to try."""
    from upright.agents.training.past_run import START

    can_try = any(finding.settings for finding in findings) and not exists(folder / START)
    return [f'To see whether that helps: upright diagnose "{folder}" --try'] if can_try else []


def _trial(folder: Path, finding: "Finding") -> "FixTrial":
    from upright.agents.studies.fix_trial import try_fix
    from upright.agents.training.past_run import START, read_config

    if exists(folder / START):
        raise UserError("This run began from a policy, and a trial trains from scratch. Train it again with the fix.")
    config = read_config(folder)
    with progress_bar("trying the fix") as show:
        trial = try_fix(config, finding.settings, lambda done, total: show(done / total, f"{done} of {total} runs"))
    assert trial is not None
    return trial

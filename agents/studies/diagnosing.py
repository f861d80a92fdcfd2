"""`upright.diagnose` and `upright.try_fix`, which take a run or its path. The command line uses them too."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from upright.agents.diagnosis.diagnose import diagnose as apply_rules
from upright.agents.diagnosis.evidence import Evidence
from upright.agents.diagnosis.finding import Finding
from upright.agents.files.library import find_file
from upright.agents.support.disk import exists
from upright.agents.training.config import RunConfig
from upright.agents.training.evidence import read_evidence
from upright.agents.training.past_run import START, read_config
from upright.agents.training.run import Run
from upright.agents.training.stored_run import StoredRun
from upright.sim.core.errors import UserError

from . import fix_trial
from .study import MANIFEST
from .study_run import StudyRun, study_run_at

AnyRun = Run | StoredRun | StudyRun | str | Path


def _folder(run: object) -> Path:
    if isinstance(run, StoredRun):
        return run.folder
    if not isinstance(run, str | os.PathLike):
        raise UserError(f"Give a run from `train`, `load_run` or a study, or its path. This is a {type(run).__name__}.")
    return find_file(os.fspath(run))


def _opened(run: AnyRun) -> Run | StudyRun | Path:
    """A run as it is if it is in memory or a study's, and otherwise its folder."""
    if isinstance(run, Run | StudyRun):
        return run
    path = _folder(run)
    if exists(path / MANIFEST):
        raise UserError(f"{path} is a study. Give one of its runs, such as {path / 'runs' / '0-0.safetensors'}.")
    return study_run_at(path) or path


def evidence_of(run: AnyRun) -> Evidence:
    opened = _opened(run)
    return read_evidence(opened) if isinstance(opened, Path) else opened.evidence()


def diagnose(run: AnyRun) -> tuple[Finding, ...]:
    """Why a run is not learning, the likeliest cause first. A run that is going well has no findings."""
    return apply_rules(evidence_of(run))


def first_fix(findings: Sequence[Finding]) -> Finding | None:
    """The first finding that has a setting to try."""
    return next((finding for finding in findings if finding.settings), None)


def _config_to_repeat(given: AnyRun) -> RunConfig:
    run = _opened(given)
    if isinstance(run, StudyRun):
        return run.config
    began_from_a_policy = run.start is not None if isinstance(run, Run) else exists(run / START)
    if began_from_a_policy:
        raise UserError("This run began from a policy, and a trial trains from scratch. Train it again with the fix.")
    return run.config if isinstance(run, Run) else read_config(run)


def try_fix(
    run: AnyRun,
    settings: Mapping[str, Any] | None = None,
    *,
    on_progress: Callable[[int, int], None] = lambda *_: None,
) -> fix_trial.FixTrial:
    """Train a run again on new seeds, with and without some settings. By default they are its diagnosis's first fix."""
    if settings is None and (finding := first_fix(diagnose(run))):
        settings = finding.settings
    if not settings:
        raise UserError("There is no setting to try. Give one of your own.")
    trial = fix_trial.try_fix(_config_to_repeat(run), settings, on_progress)
    assert trial is not None  # nothing cancels it
    return trial

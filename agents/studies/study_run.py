"""One run of a study, opened for a script to read."""

from functools import cached_property
from pathlib import Path
from typing import Any

from upright.agents.diagnosis.diagnose import diagnose
from upright.agents.diagnosis.evidence import Evidence
from upright.agents.diagnosis.finding import Finding
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import exists, reading
from upright.agents.training.config import RunConfig, stored_config
from upright.agents.training.evidence import gather, with_survey
from upright.agents.training.history import History
from upright.agents.training.record import RunRecord
from upright.sim.core.errors import UserError

from .job import DIVERGED
from .results import AXES, RunSummary
from .study import MANIFEST, Study


class StudyRun(RunRecord):
    """Its policy and its tables are read from its file when they are first wanted."""

    def __init__(self, study: Study, arm: int, summary: RunSummary) -> None:
        self._study = study
        self._arm = arm
        self._summary = summary
        self.number = summary.run
        self.variant = study.arms[arm].variant
        self.error = summary.error  # why it failed, if it did
        self.path = study.run_path(arm, summary.run)

    @property
    def config_values(self) -> dict[str, Any]:
        return self._study.run_config(self._arm, self.number)

    @property
    def steps(self) -> int:
        return int(self._summary.spent[AXES.index("steps")])

    @property
    def solved(self) -> bool:
        return self._summary.solved

    @cached_property
    def best(self) -> Policy:
        """Its best policy. A run that failed before it had one raises `UserError`."""
        return self._study.policy(self._arm, self.number)

    @cached_property
    def history(self) -> History:  # type: ignore[override]
        history, result = History(), self._study.read_run(self._arm, self.number)
        if "episodes" in result:
            with reading(self.path, "study run"):
                history.restore({"readings": {}} | result)
        return history

    @cached_property
    def config(self) -> RunConfig:
        return stored_config(self.config_values)

    def evidence(self) -> Evidence:
        """All that a diagnosis reads. A run that failed before it recorded anything raises `UserError`."""
        if not self._summary.measures:
            raise UserError(f"That run failed, and left nothing to diagnose. {self.error}")
        values = self.config_values
        ended_early = self.solved and values["until_solved"]
        outcome = "solved" if ended_early else "budget"
        if self.error == DIVERGED:
            outcome = "diverged"
        return with_survey(gather(values, self.history, self.steps, outcome, self.solved), lambda: self.config)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Why it did not learn, and what to try. There are none if it went well, or left only an `error`."""
        return diagnose(self.evidence()) if self._summary.measures else ()

    def _standing(self) -> str:
        standing = super()._standing() if self._summary.measures else f"failed. {self.error}"
        return f"{self.variant}, {standing}" if self.variant else standing


def runs_of(study: Study) -> list[StudyRun]:
    """A study's finished runs, row by row."""
    return [StudyRun(study, arm, run) for arm, row in enumerate(study.results().arms) for run in row.runs]


def study_run_at(path: Path) -> StudyRun | None:
    """The run in a file such as `runs/0-3.safetensors` of a study's folder, or None if the path is no such file."""
    folder = path.absolute().parent.parent
    if not (exists(path) and exists(folder / MANIFEST)):
        return None
    return next((run for run in runs_of(Study.open(folder)) if run.path.samefile(path)), None)

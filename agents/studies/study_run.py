"""One run of a study, opened for a script to read."""

from functools import cached_property
from typing import Any

from upright.agents.policies.policy import Policy
from upright.agents.support.disk import reading
from upright.agents.training.history import History
from upright.agents.training.record import RunRecord

from .results import AXES, RunSummary
from .study import Study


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

    def _standing(self) -> str:
        standing = super()._standing() if self._summary.measures else f"failed. {self.error}"
        return f"{self.variant}, {standing}" if self.variant else standing

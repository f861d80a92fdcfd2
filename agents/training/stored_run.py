"""A run in a folder, opened for a script to read."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.agents.diagnosis.diagnose import diagnose
from upright.agents.diagnosis.finding import Finding
from upright.agents.files.library import find_file
from upright.agents.files.policy_file import load_policy
from upright.agents.files.run_status import STATUS, read_status
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import exists, reading
from upright.sim.core.errors import UserError

from . import past_run
from .config import RunConfig
from .evidence import read_evidence
from .offline import step_name
from .record import RunRecord
from .verdict import verdict


class StoredRun(RunRecord):
    """It builds no learner, so it needs no checkpoint. Only `config` needs the run's plugin to be loaded."""

    folder: Path

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._status = read_status(folder)
        self._values, _ = past_run.read_settings(folder / past_run.CONFIG)
        with reading(folder / past_run.CONFIG, "settings file"):
            for name in ("task", "task_settings", "algorithm", "settings", "seed", "episodes"):
                if name not in self._values:
                    raise UserError(f"it has no '{name}'.")
        self.history = past_run.read_history(folder)
        self.solved_at = past_run.read_solved_at(folder)
        self._best = load_policy(folder / past_run.BEST)
        self.outcome = self._status.state if self._status.state in ("budget", "solved", "diverged") else None

    @property
    def config_values(self) -> dict[str, Any]:
        return self._values

    @cached_property
    def config(self) -> RunConfig:
        return past_run.read_config(self.folder)

    @property
    def steps(self) -> int:
        return self._status.steps

    @property
    def solved(self) -> bool:
        return self._status.solved

    @property
    def best(self) -> Policy:
        return self._best

    def last(self) -> Policy:
        """The policy as it was when the run was last saved."""
        return load_policy(self.folder / past_run.LAST)

    @property
    def verdict(self) -> str:
        """Whether and when the task was solved, in a sentence or two."""
        row = self.evaluations[self.solved_at] if self.solved_at in range(len(self.evaluations)) else None
        plans = self.algorithm in ALGORITHMS and ALGORITHMS[self.algorithm].plans
        steps = step_name(plans, bool(self._values.get("data")))
        return verdict(self.best.task, self.best, self.solved, row, steps, "preferences" in self._values)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Why it is not learning, and what to try. There are none if it went well."""
        return diagnose(read_evidence(self.folder))


def load_run(folder: str | os.PathLike[str]) -> StoredRun:
    """The run in a folder, or one that `upright list` names."""
    path = find_file(os.fspath(folder))
    if not exists(path / STATUS):
        cause = "it is not a run folder" if exists(path) else "there is no such folder"
        raise UserError(f"Cannot load {path}: {cause}.")
    return StoredRun(path)

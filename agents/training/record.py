"""What a script can read of any run: one that it trained, one in a folder, or one of a study."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from upright.agents.policies.policy import Policy
from upright.agents.support.frames import named_frame
from upright.sim.core.arrays import Array
from upright.sim.core.experience import KINDS
from upright.sim.core.task import score_text

from .history import History
from .readings_table import in_display_order


class RunRecord(ABC):
    """A run's settings, results and tables."""

    history: History
    folder: Path | None = None  # where it is kept. A study's run has no folder of its own

    @property
    @abstractmethod
    def config_values(self) -> dict[str, Any]:
        """Every setting, as `RunConfig.to_dict` writes them."""

    @property
    @abstractmethod
    def steps(self) -> int:
        """The steps that it has taken."""

    @property
    @abstractmethod
    def solved(self) -> bool:
        """Whether it has solved its task."""

    @property
    @abstractmethod
    def best(self) -> Policy:
        """Its best policy."""

    @property
    def task_name(self) -> str:
        return str(self.config_values["task"])

    @property
    def algorithm(self) -> str:
        """The algorithm's name."""
        return str(self.config_values["algorithm"])

    @property
    def seed(self) -> int:
        return int(self.config_values["seed"])

    @property
    def episodes(self) -> Array:
        """The log of finished episodes. Worlds that end together may overshoot a budget; the surplus is left out."""
        return self.history.episodes.rows[: self.config_values["episodes"] or None]

    @property
    def evaluations(self) -> Array:
        """The log of greedy evaluations."""
        return self.history.evaluations.rows

    def to_pandas(self, table: str = "episodes") -> Any:
        """Its "episodes", "evaluations" or "readings" as a data frame."""
        tables = {"episodes": self._episode_rows, "evaluations": self._evaluation_rows, "readings": self._reading_rows}
        return named_frame(table, tables)

    def _episode_rows(self) -> Iterator[Sequence[Any]]:
        names = ["step", "return", "length", "seconds", "shaped_return"]
        yield "episode", *names, "kind"
        for number, (*values, kind) in enumerate(self.episodes[[*names, "kind"]].tolist(), 1):
            yield number, *values, KINDS[kind]

    def _evaluation_rows(self) -> Iterator[Sequence[Any]]:
        names = ["step", "episode", "seconds", "score", "episodes"]
        yield names
        yield from self.evaluations[names].tolist()

    def _reading_rows(self) -> Iterator[Sequence[Any]]:
        yield "reading", "step", "episode", "value"
        for key in in_display_order(self.history.diagnostics):
            yield from ((key, *row) for row in self.history.diagnostics[key].rows.tolist())

    def _standing(self) -> str:
        score = self.best.score
        return f"{self.steps:,} steps, {'' if self.solved else 'not '}solved" + (
            "" if score is None else f", best score {score_text(score, 1)}"
        )

    def __repr__(self) -> str:
        return f"<Run of {self.algorithm} on {self.task_name}, seed {self.seed}: {self._standing()}>"

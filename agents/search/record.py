"""All that a search has done, as its folder stores it in `search.json`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from upright.agents.support.disk import MB, check_format, reading, write_atomically
from upright.sim.core.errors import UserError

from .plan import SearchPlan
from .trials import RunResult, Trial

FORMAT = 1
MANIFEST = "search.json"
BEST = "best.toml"  # these two are beside it once the search has finished
PAGE = "report.html"


@dataclass
class Confirmation:
    """The winner and the starting settings, trained on seeds that the search never used."""

    winner: int  # the number of the best trial but the first
    seeds: list[int]
    winner_runs: list[RunResult] = field(default_factory=list)
    start_runs: list[RunResult] = field(default_factory=list)

    @property
    def pairs(self) -> list[tuple[RunResult, RunResult]]:
        """The winner's run and the start's on each seed, up to the first seed that lacks one.

        Later seeds are left out, since counting whichever finished in time would favour short runs.
        """
        winner = {run.seed: run for run in self.winner_runs}
        start = {run.seed: run for run in self.start_runs}
        found = []
        for seed in self.seeds:
            if seed not in winner or seed not in start:
                break
            found.append((winner[seed], start[seed]))
        return found


@dataclass
class Record:
    """A search's plan, its time, its trials and its confirmation."""

    plan: SearchPlan
    seconds: float  # the budget that was asked for
    deadline: float  # the value of `spent` at which its runs must be over
    run_seconds: float
    trials: list[Trial]
    spent: float = 0.0
    confirmation: Confirmation | None = None
    confirmations_begun: int = 0  # a search that is given more time is confirmed again, on other seeds
    finished: bool = False
    code: dict[str, list[str]] = field(default_factory=dict)  # the fingerprint of the user's own files

    @property
    def run_count(self) -> int:
        """The runs of its trials, without those of the confirmation."""
        return sum(len(trial.runs) for trial in self.trials)

    @classmethod
    def read(cls, folder: Path) -> "Record":
        with reading(folder / MANIFEST, "search", 256 * MB):
            found = json.loads((folder / MANIFEST).read_bytes())
            check_format(found["format"], FORMAT)
            record = TypeAdapter(cls).validate_python(found)
            record._check()
            return record

    def _check(self) -> None:
        names = self.plan.start.keys()
        fits = [trial.number == place and trial.settings.keys() == names for place, trial in enumerate(self.trials)]
        if self.confirmation is not None:
            fits.append(self.confirmation.winner in [trial.number for trial in self.trials if trial.runs])
        if not (self.trials and all(fits) and self.deadline > 0):
            raise UserError("its trials do not match its plan.")

    def write(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT} | asdict(self)))

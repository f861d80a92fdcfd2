"""What to expect of each task and algorithm with the `tuned` preset, as benchmarks/learning.py measured it."""

import json
from dataclasses import dataclass
from functools import cache

from ..files.disk import ASSETS


@dataclass(frozen=True)
class Expectation:
    runs: int
    solved: int
    seconds: float | None  # medians over the runs that solved
    steps: int | None

    @property
    def sentence(self) -> str:
        if self.seconds is None or self.solved < 0.3 * self.runs:
            return "Rarely solves this task."
        how_often = "Usually solves" if self.solved >= 0.75 * self.runs else "Solves about half the time,"
        time = "under a second" if self.seconds < 0.95 else f"about {self.seconds:.0f} s"
        return f"{how_often} in {time} at full pace."


@cache
def _measured() -> dict[str, dict[str, Expectation]]:
    table = json.loads((ASSETS / "expectations.json").read_bytes())
    return {task: {name: Expectation(**one) for name, one in row.items()} for task, row in table.items()}


def expectation(task: str, algorithm: str) -> Expectation | None:
    return _measured().get(task, {}).get(algorithm)

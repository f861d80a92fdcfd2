"""What a run has recorded: its episodes, its evaluations, its diagnostics and its snapshots."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from upright.agents.diagnosis.survey import Survey
from upright.agents.files.run_status import snapshot_limit
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.experience import EPISODE

EVALUATION = np.dtype(
    [
        *[("step", "i8"), ("episode", "i8"), ("seconds", "f8"), ("score", "f8"), ("episodes", "i8")],
        *[("estimate", "f8"), ("discounted", "f8")],  # NaN for an agent with no value function
    ]
)
DIAGNOSTIC = np.dtype([("step", "i8"), ("episode", "i8"), ("value", "f8")])
MAX_DIAGNOSTICS = 512


class Log:
    """A growing table. A row never changes once added, so another thread may keep what `rows` gave it."""

    def __init__(self, columns: np.dtype[Any]) -> None:
        self._rows: Array = np.zeros(64, columns)
        self.count = 0

    @property
    def rows(self) -> Array:
        return self._rows[: self.count]

    def _make_room(self, more: int) -> None:
        if self.count + more > len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros(max(64, self.count, more), self._rows.dtype)])

    def add(self, *row: float) -> None:
        self._make_room(1)
        self._rows[self.count] = row
        self.count += 1

    def extend(self, rows: Array) -> None:
        self._make_room(len(rows))
        self._rows[self.count : self.count + len(rows)] = rows
        self.count += len(rows)

    def thin(self) -> None:
        """Drop every other row."""
        self._rows = self.rows[::2].copy()
        self.count = len(self._rows)

    def state(self) -> dict[str, Array]:
        return {name: self.rows[name] for name in self._rows.dtype.names or ()}

    def restore(self, state: dict[str, Array]) -> None:
        self.count = len(state["step"])
        self._rows = np.zeros(self.count, self._rows.dtype)
        for name in self._rows.dtype.names or ():
            self._rows[name] = state[name]


def episode_columns(episodes: Array) -> dict[str, Array]:
    """As they are stored: `shaped_return` is left out where it is the true one."""
    same = np.array_equal(episodes["return"], episodes["shaped_return"])
    return {name: episodes[name] for name in EPISODE.names or () if name != "shaped_return" or not same}


class Snapshot(NamedTuple):
    """The agent of one moment."""

    step: int
    episode: int
    policy: Policy


def thinned(snapshots: tuple[Snapshot, ...]) -> tuple[Snapshot, ...]:
    """One fewer if there are too many, keeping the first and the last, and densest where the score moved most."""
    if len(snapshots) <= snapshot_limit(snapshots[-1].policy.nbytes):
        return snapshots
    scores = np.array([snapshot.policy.score for snapshot in snapshots], float)
    steps = np.array([snapshot.step for snapshot in snapshots], float)
    # Each stretch between neighbours weighs its change in score, plus a little for its length. Merge the lightest two.
    stretch = np.abs(np.diff(scores)) / (np.ptp(scores) or 1) + np.diff(steps) / np.ptp(steps)
    drop = 1 + int(np.argmin(stretch[:-1] + stretch[1:]))
    return snapshots[:drop] + snapshots[drop + 1 :]


class History:
    def __init__(self) -> None:
        self.episodes, self.evaluations = Log(EPISODE), Log(EVALUATION)
        self.diagnostics: dict[str, Log] = {}
        self.snapshots: tuple[Snapshot, ...] = ()
        self.survey: Survey | None = None  # of the task as it is now
        self.tuned: dict[str, Any] = {}  # the tuned preset's settings, so that a diagnosis needs no user's code

    def add_diagnostics(self, step: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            log = self.diagnostics.setdefault(name, Log(DIAGNOSTIC))
            log.add(step, self.episodes.count, value)
            if log.count > MAX_DIAGNOSTICS:
                log.thin()

    def add_snapshot(self, snapshot: Snapshot) -> None:
        """Keep a snapshot, in place of any from the same step or later."""
        earlier = tuple(one for one in self.snapshots if one.step < snapshot.step)
        self.snapshots = thinned((*earlier, snapshot))

    def until(self, moment: Snapshot) -> "History":
        """A copy of what had been recorded by then."""
        earlier = History()
        earlier.snapshots = tuple(one for one in self.snapshots if one.step <= moment.step)
        earlier.diagnostics = {name: Log(DIAGNOSTIC) for name in self.diagnostics}
        logs = [(one.episodes, one.evaluations, *one.diagnostics.values()) for one in (earlier, self)]
        for copy, log in zip(*logs, strict=True):
            kept = slice(moment.episode) if log is self.episodes else log.rows["step"] <= moment.step
            copy.restore({name: column[kept] for name, column in log.state().items()})
        return earlier

    def state(self) -> dict[str, Any]:
        """Snapshots are left out: they are policies, and have files of their own."""
        diagnostics = {name: log.state() for name, log in self.diagnostics.items()}
        return {
            "episodes": episode_columns(self.episodes.rows),
            "evaluations": self.evaluations.state(),
            "readings": diagnostics,
            "survey": self.survey and asdict(self.survey),
            "tuned": self.tuned,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.episodes.restore({"shaped_return": state["episodes"]["return"]} | state["episodes"])
        self.evaluations.restore(state["evaluations"])
        self.survey = Survey(**state["survey"]) if state.get("survey") else None
        self.tuned = dict(state.get("tuned", {}))
        for name, columns in state["readings"].items():
            self.diagnostics.setdefault(name, Log(DIAGNOSTIC)).restore(columns)

"""A study's `[monitors]`: runs of Stable-Baselines3, as rows to draw beside its own.

The study's folder keeps their curves, so its report needs neither the logs nor the study's file.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from upright.agents.support.disk import MB, exists, matching, reading, write_atomically
from upright.agents.support.tensor_tree import pack, unpack

from .monitor import read_monitor
from .plan import FORMAT, Arm, Plan
from .results import ArmResults, RunSummary

_FILE = "monitors.safetensors"
_CONTENT = "monitor curves"


def monitor_runs(patterns: Iterable[str]) -> tuple[RunSummary, ...]:
    """A summary for each monitor file or folder that these paths name."""
    return tuple(RunSummary.of_monitor(run, read_monitor(path)) for run, path in enumerate(matching(patterns)))


def read_monitors(plan: Plan, arms: Sequence[Arm]) -> tuple[ArmResults, ...]:
    """A row for each name in the plan's `[monitors]`. It borrows the task's settings from the first arm on its task."""
    rows = []
    for task, name, patterns in plan.monitors_by_task():
        config = next(arm.config for arm in arms if arm.task == task)
        rows.append(ArmResults(Arm(task, name, "", {"task_settings": config["task_settings"]}), monitor_runs(patterns)))
    return tuple(rows)


def save_monitors(folder: Path, rows: Sequence[ArmResults]) -> None:
    write_atomically(folder / _FILE, pack({"rows": [asdict(row) for row in rows]}, _CONTENT, FORMAT))


def load_monitors(folder: Path) -> tuple[ArmResults, ...]:
    if not exists(folder / _FILE):
        return ()
    with reading(folder / _FILE, _CONTENT, 512 * MB):
        return tuple(map(ArmResults.from_stored, unpack(folder / _FILE, _CONTENT, FORMAT)["rows"]))

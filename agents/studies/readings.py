"""The readings of a study's runs, as curves beside their returns."""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

PREFIX = "reading: "  # of a reading's name among a run's curves, so that a plugin's cannot take the place of another
_LARGEST = float(np.finfo(np.float32).max)  # curves are kept in single precision


def reading_curves(result: dict[str, Any]) -> dict[str, Array]:
    """The finite readings of a stored run, each as a table of episodes, steps, seconds and values.

    A run from before studies kept their readings has none.
    """
    evaluations = result["evaluations"]
    tables = {}
    for key, log in result.get("readings", {}).items():
        seconds = np.interp(log["step"], evaluations["step"], evaluations["seconds"])
        table = np.column_stack([log["episode"], log["step"], seconds, log["value"]])
        if (kept := np.abs(log["value"]) <= _LARGEST).any():
            tables[PREFIX + key] = table[kept]
    return tables

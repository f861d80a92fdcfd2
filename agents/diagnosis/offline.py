"""The diagnosis of a run from data. It has no episodes and no survey of the task, so the other rules do not apply."""

import numpy as np

from upright.sim.core.number_text import significant

from .evidence import Evidence
from .finding import Finding

EXPLODED = 30  # times the largest score, or than one unit of scaled reward
STILL_GROWING = 1.5  # times their size at the run's middle
_GUARDS = {"conservative": 0.2, "cloning": 0.4}  # the weight to try in place of 0


def values_ran_away(e: Evidence) -> tuple[Finding, ...]:
    """Values that are far beyond any score and still growing, or that have overflowed."""
    curve = "largest value"
    if curve not in e.readings or not len(e.evaluations):
        return ()
    steps, sizes = e.readings[curve]["step"], e.readings[curve]["value"]
    limit = EXPLODED * max(float(np.abs(e.evaluations["score"]).max()), 1 / e.settings.get("reward_scale", 1))
    midway = float(np.interp(e.late_span[0], steps, sizes))
    if e.outcome != "diverged" and not sizes[-1] > max(limit, STILL_GROWING * midway):
        return ()
    fix = {name: min(max(5 * e.settings[name], usual), 1000) for name, usual in _GUARDS.items() if name in e.settings}
    message = (
        f"The predicted values reached {significant(sizes[-1])}, far beyond any score. The agent overrates actions "
        "that the data lacks, and never tries them to find out."
    )
    return (Finding("values-exploded", message, curve, e.late_span, fix),)

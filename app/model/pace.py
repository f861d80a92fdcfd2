"""How fast a run may go in the window. A pace decides only when work happens, never what is learnt."""

import math

from ...agents.training.expectations import expectation
from ...agents.training.run import Run

WATCH_SECONDS = 30.0
_TO_SOLVE = 0.75  # of that time; the rest of the budget fills what is left


def watch_rate(run: Run) -> float:
    """Steps a second, so that learning unfolds over about half a minute."""
    options = run.config.options
    if not options.steps:
        lengths = run.episodes["length"][-20:]
        return options.episodes * (float(lengths.mean()) if len(lengths) else 20) / WATCH_SECONDS
    usual = expectation(run.task.name, run.config.algorithm.name) if run.config.preset == "tuned" else None
    if usual is None or usual.steps is None or usual.steps > options.steps:
        return options.steps / WATCH_SECONDS
    if run.solved:
        return options.steps / (WATCH_SECONDS * (1 - _TO_SOLVE))
    late = max(1.0, run.steps / usual.steps)  # an unlucky run speeds up rather than drag on
    return math.pow(late, 3) * usual.steps / (WATCH_SECONDS * _TO_SOLVE)

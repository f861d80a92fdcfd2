"""Names, colours and table cells that the report and the Compare tab share."""

import math
from collections.abc import Sequence

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.studies.results import AXES, ArmResults
from upright.agents.studies.statistics import Estimate, Statistic
from upright.app.palette import SERIES_COLOURS, algorithm_colour
from upright.sim.catalogue import TASKS

STATISTIC_NAMES: dict[Statistic, str] = {"mean": "mean", "iqm": "interquartile mean"}


def task_title(name: str) -> str:
    return TASKS[name].title if name in TASKS else name


def arm_title(one: ArmResults) -> str:
    return algorithm_title(one.arm.algorithm) + (f": {one.arm.variant}" if one.arm.variant else "")


def arm_colours(arms: Sequence[ArmResults]) -> list[str]:
    """An algorithm keeps its own colour, unless it appears more than once."""
    if any(one.arm.variant for one in arms):
        return [SERIES_COLOURS[index % len(SERIES_COLOURS)] for index in range(len(arms))]
    return [algorithm_colour(one.arm.algorithm) for one in arms]


def band(estimate: Estimate, form: str = "") -> str:
    if math.isnan(estimate.value):
        return "–"
    form = form or (".2f" if abs(estimate.value) < 10 else ".1f" if abs(estimate.value) < 20 else ".0f")
    interval = "" if math.isnan(estimate.low) else f" ({estimate.low:{form}} to {estimate.high:{form}})"
    return f"{estimate.value:{form}}{interval}"


def solved(one: ArmResults) -> str:
    judges = " and ".join(sorted(set(one.judges) - {""}))
    return (
        f"{one.solved} of {len(one.runs)}"
        + f" by {judges}" * bool(judges)
        + f", {one.failed} failed" * bool(one.failed)
    )


def to_solve(one: ArmResults) -> list[str]:
    """The median episodes, steps and seconds."""
    if math.isinf(one.to_solve("episodes")):
        return ["–" if not one.runs else "too few" if one.solved else "never"] * len(AXES)
    return [f"{one.to_solve('episodes'):,.0f}", f"{one.to_solve('steps'):,.0f}", f"{one.to_solve('seconds'):.2f}"]

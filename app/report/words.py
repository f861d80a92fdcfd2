"""Names, explanations and table cells that the report and the Compare tab share."""

import math
from typing import NamedTuple

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.studies.results import AXES, ArmResults, StudyResults
from upright.agents.studies.statistics import CONFIDENCE, Estimate, Statistic
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import match_name

STATISTIC_NAMES: dict[Statistic, str] = {"mean": "mean", "iqm": "interquartile mean"}
LEVEL = f"{CONFIDENCE:.0%}"
TOO_FEW = (
    "“Too few solved” means that half or more of the runs never solved the task, so there is no median cost to solve."
)
NO_SOLVED_LINE = "no solved line"
JUDGES = "Box2D scores a lander, unless “by compiled” says that the compiled physics did."


class Column(NamedTuple):
    """One of the averages in a report's table."""

    title: str
    measure: str
    statistic: Statistic


def statistic_named(name: str) -> Statistic:
    """The statistic that a user named."""
    return "iqm" if match_name(name, STATISTIC_NAMES, "statistic") == "iqm" else "mean"


def greedy_title(results: StudyResults) -> str:
    return "Best greedy" if results.tested else "Best greedy, not retested"


def columns(results: StudyResults) -> list[Column]:
    found = [
        Column("Final, mean", "final", "mean"),
        Column("Final, interquartile mean", "final", "iqm"),
        Column("Overall", "overall", "iqm"),
        Column(greedy_title(results), "greedy", "iqm"),
        Column("Fall", "fall", "iqm"),
    ]
    if results.lacks_episodes:
        found = [column for column in found if column.measure == "greedy"]
    if results.plan.curve == "overestimate":
        found.append(Column("Overestimate", "overestimate", "iqm"))
    return found


def band_holds(curve: str, statistic: Statistic) -> bool:
    """Whether a curve's band reached `LEVEL` coverage when measured. One outlying run spoils that of other curves."""
    return curve == "return" or (statistic == "iqm" and curve != "length")


def band_name(curve: str, statistic: Statistic) -> str:
    return f"{LEVEL} band" if band_holds(curve, statistic) else "rough band"


def task_title(name: str) -> str:
    return TASKS[name].title if name in TASKS else name


def arm_title(one: ArmResults) -> str:
    return algorithm_title(one.arm.algorithm) + (f": {one.arm.variant}" if one.arm.variant else "")


def _number_format(value: float) -> str:
    if abs(value) < 10:
        return "z.2f"
    return "z.1f" if abs(value) < 20 else "z.0f"


def band(estimate: Estimate, form: str = "") -> str:
    """A value with its interval in brackets."""
    if math.isnan(estimate.value):
        return "–"
    form = form or _number_format(estimate.value)
    interval = "" if math.isnan(estimate.low) else f" ({estimate.low:{form}} to {estimate.high:{form}})"
    return f"{estimate.value:{form}}{interval}"


def solved(one: ArmResults) -> str:
    """How many of a row's runs solved the task, and how many failed."""
    text = f"{one.solved} of {len(one.runs)}"
    judges = sorted(set(one.judges) - {""})
    if judges and judges != ["box2d"]:  # Box2D alone is the usual case
        text += f" by {' and '.join(judges)}"
    if one.lacks_solved_line:
        text = NO_SOLVED_LINE
    if one.failed:
        text += f", {one.failed} failed"
    return text


def too_few_solved(one: ArmResults) -> bool:
    """Whether some runs solved the task, but not enough to give a median cost."""
    return one.solved > 0 and math.isinf(one.to_solve("episodes"))


def to_solve(one: ArmResults) -> list[str]:
    """The median episodes, steps and seconds."""
    if not one.runs or one.lacks_solved_line:
        return ["–"] * len(AXES)
    if math.isinf(one.to_solve("episodes")):
        return ["too few solved" if too_few_solved(one) else "none solved", "–", "–"]
    return [f"{one.to_solve('episodes'):,.0f}", f"{one.to_solve('steps'):,.0f}", f"{one.to_solve('seconds'):.2f}"]

"""Trying out a mission for its author: its solution is played, to find any star that cannot be earned."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from upright.app.course.mission import Mission, Results, parts_of
from upright.app.course.trial import measured, train_seeds
from upright.app.model.stage.ghost_race import RACE_STARTS
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.rules import Rules, counts
from upright.sim.core.errors import find_name

from .attempt import figure_text

_OTHER_SEEDS = 1000  # how far a second try's seeds are from the mission's own


def results_of(mission: Mission, values: Mapping[str, Any], seed_offset: int = 0) -> Results:
    """What a player who chooses these values is judged by."""
    config = mission.config({find_name(key, ["algorithm"]) or key: value for key, value in values.items()})
    of_the_design = {}
    if mission.kind == "build":
        config = Rules.of(mission).config(Draft.from_task(config.task))
        of_the_design = counts(config)
    options = config.options.replace(seed=(config.options.seed + seed_offset) % 2**32)
    return measured(train_seeds(replace(config, options=options), mission.seeds)) | of_the_design


def _can_both_hold(first: str, second: str) -> bool:
    """Whether two conditions leave room for a result that meets both. It says no only if `first` is a lower bound."""
    name, sign, lowest = parts_of(first)
    other_name, other_sign, highest = parts_of(second)
    if name != other_name or "<" in sign or ">" in other_sign:
        return True
    return lowest < highest or (lowest == highest and "=" in sign and "=" in other_sign)


def _contradiction(mission: Mission) -> str:
    """A sentence about the first star whose needs cannot all hold, together with those of the stars before it."""
    needs: list[str] = []
    for number, star in enumerate(mission.star, 1):
        needs += star.needs
        for first in needs:
            for second in needs:
                if not _can_both_hold(first, second):
                    return f"Star {number} cannot be earned: it needs both '{first}' and '{second}'."
    return ""


def _possible_results(mission: Mission) -> dict[str, tuple[float, float]]:
    """The lowest and highest value of each measure whose range is known without playing."""
    ranges: dict[str, tuple[float, float]] = {"success": (0, 1), "solved": (0, mission.seeds), "wins": (0, RACE_STARTS)}
    if mission.kind == "study":
        ranges["right"] = 0, len(mission.ask)
    if mission.kind in ("play", "race", "teach", "train"):
        task = mission.world()
        if not any(find_name(name, type(task.params).model_fields) for name in mission.controls):
            ranges |= dict.fromkeys(("score", "worst", "final", "overall"), task.return_range(task.params))
    return ranges


def _out_of_range(mission: Mission) -> str:
    """A sentence about the first star that needs more, or less, than any result can be."""
    ranges = _possible_results(mission)
    for number, star in enumerate(mission.star, 1):
        for need in star.needs:
            name, sign, wanted = parts_of(need)
            low, high = ranges.get(name, (-math.inf, math.inf))
            too_high = "<" not in sign and (wanted > high or (wanted == high and sign == ">"))
            too_low = ">" not in sign and (wanted < low or (wanted == low and sign == "<"))
            if too_high or too_low:
                limit = f"at most {high:g}" if too_high else f"at least {low:g}"
                return f"Star {number} cannot be earned: it needs '{need}', and here {name} is {limit}."
    return ""


def _missed_stars(mission: Mission, results: Results, who: str) -> list[str]:
    """A sentence about each star whose own needs these results miss."""
    sentences = []
    for number, star in enumerate(mission.star, 1):
        if not star.earned(results):
            needs = " and ".join(f"'{need}'" for need in star.needs)
            figures = ", ".join(f"{name} = {figure_text(mission, results, name)}" for name in star.measures)
            sentences.append(f"Star {number} is not earned: it needs {needs}, and {who} {figures}.")
    return sentences


def try_out(mission: Mission, tell: Callable[[str], object] = lambda _: None) -> tuple[bool, str]:
    """Whether no star was found out of reach, and what was found in words. `tell` hears when training begins."""
    if contradiction := _contradiction(mission) or _out_of_range(mission):
        return False, contradiction
    if not mission.trains:
        return True, ""
    has_choices = mission.kind == "build" or bool(mission.controls) or len(mission.algorithms) > 1
    if has_choices and not mission.solution:
        return True, "It has no [solution], so its stars were not tried. Add one to learn whether they can be earned."

    tell(f"Training '{mission.title}'…")
    who = "its solution gives" if mission.solution else "its run gives"
    if missed := _missed_stars(mission, results_of(mission, mission.solution), who):
        return False, " ".join(missed)
    most = len(mission.star)
    findings = [f"Its {'solution' if mission.solution else 'run'} earns every star."]
    if (stars := mission.stars(results_of(mission, mission.solution, _OTHER_SEEDS))) < most:
        findings.append(f"With other seeds it earns {stars} of {most}, so luck matters: use more `seeds`.")
    if mission.solution and (stars := mission.stars(results_of(mission, {}))):
        findings.append(f"A player who changes nothing earns {stars} of {most}.")
    return True, " ".join(findings)

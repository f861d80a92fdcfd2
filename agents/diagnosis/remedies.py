"""The settings to try for each cause.

Where a setting has strayed from the tuned preset in the harmful direction, the preset's value is tried. Otherwise the
preset itself is what fails, and the setting is moved by a fixed factor.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .evidence import Evidence
from .finding import as_typed

STRAYED = 2.5  # a setting has strayed once it differs from the preset's by this factor
FAR = 8.0  # and this far, it is a likely cause of a poor score even with no other sign
BENEFIT_OF_THE_DOUBT = 3.0  # while a run is still going, it has to be this many times further again
LONGEST_HORIZON = 1000.0  # stands for a discount of 1
GOOD_SIZE = 5.0  # of a large return, once scaled
SOUND_SIZES = 0.3, 100.0  # outside these, a reward scale that is far from the preset's is to blame
WORKABLE_SIZES = 0.02, 1000.0  # and outside these, any is
HOPELESS_SIZES = 1e-3, 1e4  # and outside these, a critic is of no use however the run is going
_EXPLORATION = (
    *("epsilon_start", "explore_steps", "ucb", "start_value", "action_deviation", "exploration", "start_deviation"),
    "curiosity",
)
_LESSER_EXPLORATION = (
    *("epsilon_end", "entropy_bonus", "final_deviation", "temperature", "added_variance"),
    *("warmup_steps", "hold_steps"),
)
_SAFEGUARDS = ("target_network", "clipping", "twin_critics", "standardise", "scale_inputs")

Fix = dict[str, Any]


def rounded(value: float) -> float:
    """A number to two significant digits."""
    return float(f"{value:.2g}")


def horizon(gamma: float) -> float:
    """About how many steps ahead a discount looks."""
    return 1 / max(1 - gamma, 1 / LONGEST_HORIZON)


def largest_reward(e: Evidence) -> float:
    found = e.survey
    return max(abs(found.lowest_reward), abs(found.highest_reward)) if found and found.steps else 0.0


def large_return(e: Evidence) -> float:
    """About the size of a large discounted return, in the later episodes. It is 0 if nothing was ever paid."""
    episodes = e.recent_episodes[len(e.recent_episodes) // 2 :]
    if not len(episodes):
        return 0.0
    counted = np.minimum(horizon(e.settings.get("gamma", 1)) / episodes["length"], 1)
    sizes = np.abs(episodes["shaped_return"]) * counted
    return rounded(max(float(np.quantile(sizes[sizes > 0], 0.75)) if sizes.any() else 0.0, largest_reward(e)))


def _preset_scale_misleads(e: Evidence) -> bool:
    """Whether the preset's reward scale is unworkable for these rewards, and the run's own is nearer the mark."""
    size = large_return(e)
    mine, tuned = (size * values["reward_scale"] for values in (e.settings, e.tuned))
    if not size or WORKABLE_SIZES[0] <= tuned <= WORKABLE_SIZES[1]:
        return False
    return abs(math.log(mine / GOOD_SIZE)) < abs(math.log(tuned / GOOD_SIZE))


def ratio(e: Evidence, name: str) -> float:
    """A setting over the tuned preset's value of it, or 1 if either is unknown. Discounts compare by their horizons."""
    mine, tuned = e.settings.get(name), e.tuned.get(name)
    if not isinstance(mine, int | float) or not isinstance(tuned, int | float) or mine == tuned:
        return 1.0
    if name == "reward_scale" and _preset_scale_misleads(e):
        return 1.0
    if name == "gamma":
        return horizon(mine) / horizon(tuned)
    return max(mine, 0) / tuned if tuned > 0 else math.inf


def far(e: Evidence, factor: float = FAR) -> float:
    """How far from the preset a setting must be to take the blame for a poor score. A slow start may yet end well."""
    return factor if e.outcome else factor * BENEFIT_OF_THE_DOUBT


def below_preset(e: Evidence, *names: str, by: float = STRAYED) -> Fix:
    """The preset's values of those of these settings that are below them by a factor."""
    return {name: e.tuned[name] for name in names if ratio(e, name) <= 1 / by}


def above_preset(e: Evidence, *names: str, by: float = STRAYED) -> Fix:
    """The preset's values of those of these settings that are above them by a factor."""
    return {name: e.tuned[name] for name in names if ratio(e, name) >= by}


def is_preset(e: Evidence, fix: Mapping[str, Any]) -> bool:
    """Whether a fix only undoes changes to the preset, or to the task's own reward."""
    usual = dict(e.tuned) | (e.survey.true_reward if e.survey else {})
    return bool(fix) and all(usual.get(name) == value for name, value in fix.items())


def departures(e: Evidence, fix: Mapping[str, Any]) -> str:
    """The first two settings that a fix puts back, as in "gamma is 0.5, where the tuned preset has 0.99"."""
    names = list(fix)[:2]
    mine = " and ".join(f"{name} is {as_typed(e.settings[name])}" for name in names)
    return f"{mine}, where the tuned preset has {' and '.join(as_typed(fix[name]) for name in names)}"


def allowed(e: Evidence, **values: float) -> Fix:
    """Those of the values that change a setting of the algorithm, to two digits and within its limits."""
    found: Fix = {}
    for name, value in values.items():
        if isinstance(now := e.settings.get(name), int | float):
            low, high = e.limits.get(name, (-math.inf, math.inf))
            found[name] = type(now)(min(max(rounded(value), low), high))
    return {name: value for name, value in found.items() if value != e.settings[name]}


def scaled(e: Evidence, name: str, factor: float) -> Fix:
    """A setting multiplied by a factor, if the algorithm has it."""
    return allowed(e, **{name: e.settings[name] * factor}) if name in e.settings else {}


def larger_updates(e: Evidence, by: float = STRAYED) -> Fix:
    """The preset's values of the settings that make each update larger than the preset's."""
    return above_preset(e, "learning_rate", "critic_speed", "epochs", "clip", by=by) | below_preset(e, "clipping")


def lost_stability(e: Evidence) -> Fix:
    """The preset's values of the settings that make learning less stable than it is with the preset."""
    steadying = below_preset(e, *_SAFEGUARDS) | below_preset(e, "memory", "batch_size", "target_every", by=FAR)
    return larger_updates(e) | steadying | above_preset(e, "target_blend", by=FAR)


def lost_exploration(e: Evidence, by: float = STRAYED) -> Fix:
    """The preset's values of the settings that make it explore less, if one of the main ones is among them."""
    main = below_preset(e, *_EXPLORATION, by=by)
    return main and main | below_preset(e, *_LESSER_EXPLORATION)


def more_exploration(e: Evidence) -> Fix:
    if lost := lost_exploration(e):
        return lost
    s = e.settings
    if s.get("final_deviation"):  # the spread follows its schedule, whatever the entropy bonus
        return scaled(e, "action_deviation", 2) | scaled(e, "final_deviation", 2)
    return allowed(
        e,
        epsilon_start=1.0,
        epsilon_end=max(s.get("epsilon_end", 0), 0.1),
        explore_steps=max(3 * s.get("explore_steps", 0), e.steps / 2),
        entropy_bonus=max(5 * s.get("entropy_bonus", 0), 0.05),
        exploration=max(2 * s.get("exploration", 0), 0.3),
        target_entropy=max(s.get("target_entropy", 0), 0.0),
        start_deviation=3 * s.get("start_deviation", 0),
    )


def further_exploration(e: Evidence) -> Fix:
    """To reach a distant goal, random actions must also be held for a while, or they cancel out."""
    if lost := lost_exploration(e) | below_preset(e, "hold_steps"):
        return lost
    budget = e.steps / e.progress if e.progress else 0
    return more_exploration(e) | allowed(e, hold_steps=max(e.settings.get("hold_steps", 0), budget / 2))


def far_from_preset(e: Evidence) -> Fix:
    """The preset's values of all the settings that are far from it, or that switch off something that it uses."""
    names = [name for name in e.settings if e.tuned.get(name) and name not in _LESSER_EXPLORATION]
    if "hidden" not in e.settings:  # a table learns the same at any scale
        names = [name for name in names if name != "reward_scale"]
    return below_preset(e, *names, by=far(e)) | above_preset(e, *names, by=far(e)) | below_preset(e, *_SAFEGUARDS)

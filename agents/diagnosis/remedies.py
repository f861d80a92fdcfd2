"""The settings to try for each cause.

Where a setting has strayed from the tuned preset in the harmful direction, the preset's value is tried. Otherwise the
preset itself is what fails, and the setting is moved by a fixed factor.
"""

import math
from typing import Any

from .evidence import Evidence

STRAYED = 2.5  # a setting has strayed once it differs from the preset's by this factor
_EXPLORATION = (
    *("epsilon_start", "epsilon_end", "explore_steps", "ucb", "start_value", "entropy_bonus", "action_deviation"),
    *("exploration", "temperature", "start_deviation", "added_variance", "curiosity"),
)


def ratio(e: Evidence, name: str) -> float:
    """A setting over the tuned preset's value of it, or 1 if either is unknown."""
    mine, tuned = e.settings.get(name), e.tuned.get(name)
    if not isinstance(mine, int | float) or not isinstance(tuned, int | float) or mine == tuned:
        return 1.0
    return max(mine, 0) / tuned if tuned > 0 else math.inf


def below_preset(e: Evidence, *names: str) -> dict[str, Any]:
    """The preset's values of those of these settings that have strayed below them."""
    return {name: e.tuned[name] for name in names if ratio(e, name) <= 1 / STRAYED}


def above_preset(e: Evidence, *names: str) -> dict[str, Any]:
    """The preset's values of those of these settings that have strayed above them."""
    return {name: e.tuned[name] for name in names if ratio(e, name) >= STRAYED}


def allowed(e: Evidence, **values: float) -> dict[str, Any]:
    """Those of the values that change a setting of the algorithm, to two digits and within its limits."""
    found: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(now := e.settings.get(name), int | float):
            low, high = e.limits.get(name, (-math.inf, math.inf))
            found[name] = type(now)(min(max(float(f"{value:.2g}"), low), high))
    return {name: value for name, value in found.items() if value != e.settings[name]}


def scaled(e: Evidence, name: str, factor: float) -> dict[str, Any]:
    """A setting multiplied by a factor, if the algorithm has it."""
    return allowed(e, **{name: e.settings[name] * factor}) if name in e.settings else {}


def lost_exploration(e: Evidence) -> dict[str, Any]:
    """The preset's values of the settings that make it explore less than the preset does."""
    return below_preset(e, *_EXPLORATION)


def more_exploration(e: Evidence) -> dict[str, Any]:
    if lost := lost_exploration(e):
        return lost
    s = e.settings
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

"""The rules about what the agent is asked to predict: the size of its values, its rewards and its discount."""

import math

import numpy as np

from upright.sim.core.number_text import significant

from .evidence import Evidence
from .finding import GREEDY, RETURN, Finding
from .remedies import (
    FAR,
    GOOD_SIZE,
    HOPELESS_SIZES,
    SOUND_SIZES,
    WORKABLE_SIZES,
    Fix,
    above_preset,
    allowed,
    below_preset,
    far,
    horizon,
    is_preset,
    large_return,
    largest_reward,
    lost_stability,
    rounded,
    scaled,
)
from .standing import Standing

EXPLODED = 10  # times the largest return that the task seems able to pay
UNTRAINED_OUTPUT = 10  # a network may give this much, in scaled rewards, without having learnt anything
POOR_FIT = 0.1  # of explained variance
SHORTEST_HORIZON = 6  # steps; few tasks can be learnt with less
USUAL_GAMMA = 0.98
SHORT_HORIZON = 4  # times shorter than the preset's


def _largest_possible_value(e: Evidence) -> float:
    """A generous limit on a true value: the largest return so far, or the richest episode's pay for a whole horizon."""
    episodes = e.recent_episodes
    steps = min(horizon(e.settings["gamma"]), e.survey.max_steps if e.survey else math.inf)
    sizes = np.abs(episodes["shaped_return"])
    paid = float(np.max(np.maximum(sizes, sizes * steps / episodes["length"]))) if len(episodes) else math.inf
    return max(paid, largest_reward(e), abs(e.settings.get("start_value", 0)) / e.settings.get("reward_scale", 1))


def _steadier(e: Evidence) -> Fix:
    """The settings to try against divergence."""
    if undone := lost_stability(e) | above_preset(e, "gamma") | above_preset(e, "reward_scale", by=FAR):
        return undone
    return scaled(e, "learning_rate", 0.1) | allowed(e, gamma=min(e.settings.get("gamma", 0), 0.99))


def diverged(e: Evidence) -> Finding:
    message = (
        f"The numbers in the agent grew until they overflowed, at step {e.steps:,}. "
        "Each update overshoots and makes the next one larger."
    )
    return Finding("values-exploded", message, "loss" if "loss" in e.readings else GREEDY, e.late_span, _steadier(e))


def values_exploded(s: Standing) -> Finding | None:
    e = s.evidence
    if "gamma" not in e.settings:
        return None
    curve = "largest value"
    if curve in e.readings:
        steps, sizes = e.readings[curve]["step"], e.readings[curve]["value"]
    else:  # an earlier release kept only what the agent expected at the start of each evaluation
        curve = GREEDY
        steps, sizes = e.evaluations["step"], np.abs(e.evaluations["estimate"])
    possible = _largest_possible_value(e)
    limit = max(EXPLODED * possible, UNTRAINED_OUTPUT / e.settings.get("reward_scale", 1))
    beyond = (sizes > limit) & (steps > e.changed_at)
    if not beyond.any() or (not beyond[-1] and (s.is_improving or s.is_going_well or e.solved)):
        return None
    first, peak = int(steps[beyond][0]), int(np.argmax(np.where(beyond, sizes, 0)))
    message = (
        f"The predicted values reached {significant(sizes[peak])} at step {steps[peak]:,}, though the rewards so far "
        f"justify at most {significant(rounded(possible))}. The agent is feeding on its own errors."
    )
    return Finding("values-exploded", message, curve, (min(first, e.late_span[0]), e.steps), _steadier(e))


def reward_scale(s: Standing, workable: tuple[float, float] = WORKABLE_SIZES) -> Finding | None:
    """A table learns the same at any scale, so only networks are judged."""
    e = s.evidence
    if not e.settings.get("hidden") or "reward_scale" not in e.settings or not (size := large_return(e)):
        return None
    target = size * e.settings["reward_scale"]
    fix = {}
    if target < SOUND_SIZES[0]:
        fix = below_preset(e, "reward_scale", by=far(e))
    elif target > SOUND_SIZES[1]:
        fix = above_preset(e, "reward_scale", by=far(e))
    is_wild = not workable[0] <= target <= workable[1]
    is_hopeless = not HOPELESS_SIZES[0] <= target <= HOPELESS_SIZES[1] and "explained variance" in e.readings
    fits_poorly = is_wild and s.has_had_time and e.late_reading("explained variance") < POOR_FIT
    if not (fix or is_wild) or not (s.is_behind or is_hopeless or fits_poorly):
        return None
    harm = "too large for a network to reach" if target > GOOD_SIZE else "so small that the network's noise drowns them"
    fix = fix or allowed(e, reward_scale=GOOD_SIZE / size)
    is_enough = SOUND_SIZES[0] <= size * fix.get("reward_scale", e.settings["reward_scale"]) <= SOUND_SIZES[1] / 2
    advice = "about 1 to 10 works best" if is_enough or is_preset(e, fix) else "rescale the rewards in the environment"
    message = (
        f"Discounted returns reach about {significant(size, 2)}, and with reward_scale at "
        f"{significant(e.settings['reward_scale'])} the network has to predict {significant(rounded(target))}. "
        f"Such values are {harm}; {advice}."
    )
    curve = "explained variance" if target > GOOD_SIZE else "start value"  # noise can explain its own variance
    return Finding("reward-scale", message, curve if curve in e.readings else RETURN, e.whole_span, fix)


def awkward_reward_scale(s: Standing) -> Finding | None:
    """For a failing run with no other cause, a scale that is only somewhat off is worth a try."""
    return reward_scale(s, SOUND_SIZES) if s.is_failing and s.is_stuck else None


def discount_too_short(s: Standing) -> Finding | None:
    """Without the preset to compare with, the horizon must be very short, or the task must pay nothing until late."""
    e = s.evidence
    if "gamma" not in e.settings or e.survey is None or not s.is_behind:
        return None
    ahead, episodes = horizon(e.settings["gamma"]), e.recent_episodes
    length = float(np.median(episodes["length"][-100:])) if len(episodes) else e.survey.max_steps
    if below_preset(e, "gamma", by=far(e, SHORT_HORIZON)) and ahead * SHORT_HORIZON <= e.survey.max_steps:
        fix = {"gamma": e.tuned["gamma"]}
        reason = f"the tuned preset's {e.tuned['gamma']:g} suits this task"
    elif s.is_stuck and length > 10 * ahead and _pays_late(e):
        fix = {"gamma": round(1 - float(f"{1 / length:.1g}"), 9)}
        reason = f"the reward comes at the end of about {length:,.0f}"
    elif s.is_stuck and ahead < SHORTEST_HORIZON and length > 2 * ahead:
        fix = {"gamma": USUAL_GAMMA}
        reason = f"an episode lasts about {length:,.0f}"
    else:
        return None
    steps = "1 step" if round(ahead) == 1 else f"{ahead:.0f} steps"
    message = (
        f"With gamma at {e.settings['gamma']:g} the agent looks only about {steps} ahead, while {reason}. "
        f"It cannot see what its actions lead to, and {s.in_words}."
    )
    curve = "predicted value" if "predicted value" in e.readings else GREEDY
    return Finding("discount-too-short", message, curve, e.late_span, fix)


def _pays_late(e: Evidence) -> bool:
    """Whether episodes earn different amounts, though nearly every random step paid nothing."""
    found = e.survey
    if found is None or not len(e.recent_episodes) or not np.ptp(e.recent_episodes["shaped_return"]):
        return False
    return found.paid_steps is not None and found.paid_steps <= len(found.returns)

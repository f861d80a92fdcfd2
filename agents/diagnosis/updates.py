"""The rules about how the agent changes: the size of its updates, its exploration and its memory of success."""

import math

import numpy as np

from upright.sim.core.number_text import significant

from .evidence import Evidence
from .finding import GREEDY, Finding
from .remedies import (
    BENEFIT_OF_THE_DOUBT,
    FAR,
    STRAYED,
    below_preset,
    departures,
    far,
    larger_updates,
    lost_exploration,
    lost_stability,
    more_exploration,
    scaled,
)
from .standing import Standing

IDLE = 0.9  # the share of dead or saturated units at which a layer is of no use
ALL_IDLE = 0.98  # at which the rate is far too high
MANY_IDLE = 0.7  # and at which a learning rate above the preset's is to blame
LARGE_KL = 0.1
TINY_KL = 5e-4  # PPO's steps are usually twenty times this
TINY_KL_OF_ONE_UPDATE = 1e-5  # for methods that use each sample once
SOUND_KL = 100  # times a tiny one is what a higher learning rate aims for
RATE_FACTORS = 10, 100  # the least and the most by which it is raised
NO_ENTROPY = 0.02  # nats, for discrete actions
LOST_ENTROPY = 2.5  # nats for each number of a continuous action, which leaves a twelfth of its deviation
ALL_ALIKE = 0.05  # the spread of actions


def _since(e: Evidence) -> str:
    return f"From step {e.late_span[0]:,} on"


def _sign_of_large_updates(e: Evidence, idle: float) -> tuple[str, str] | None:
    """The reading that shows updates to be too large, and a clause that says so."""
    for key, state in (("dead units", "dead"), ("saturated units", "saturated")):
        if (share := e.late_reading(key)) >= idle:
            return key, f"{share:.0%} of the units in one layer were {state}"
    if (kl := e.late_reading("kl")) > LARGE_KL:
        return "kl", f"each update moved the policy by a KL divergence of {significant(kl, 2)}, which is far too much"
    return None


def _collapse(e: Evidence) -> str | None:
    """A clause that says how a stochastic policy has lost its randomness, if it has."""
    now = e.late_reading("entropy")
    if math.isnan(now) or e.survey is None or "temperature" in e.readings:  # SAC steers its own entropy
        return None
    if e.survey.continuous:
        collapsed = now < e.readings["entropy"]["value"][0] - LOST_ENTROPY * e.survey.action_size
    else:
        collapsed = 0 <= now < NO_ENTROPY
    return f"the policy's entropy was only {significant(now, 2)}" if collapsed else None


def rate_too_high(s: Standing) -> Finding | None:
    e = s.evidence
    fix = larger_updates(e)
    sign = _sign_of_large_updates(e, MANY_IDLE if larger_updates(e, by=far(e, STRAYED)) else IDLE)
    if fix and not sign and (collapse := _collapse(e)):
        sign = "entropy", collapse
    kind = "rate-too-high" if "learning_rate" in fix or not fix else "updates-too-large"
    is_plain = sign and (s.goal is not None or s.is_at_chance or _sign_of_large_updates(e, IDLE))
    if fix and (is_plain or (larger_updates(e, by=far(e)) and s.is_behind and not s.is_improving)):
        fact = f"{_since(e)}, {sign[1]}" if sign else s.sentence
        message = f"{fact}. The updates overshoot: {departures(e, fix)}."
        return Finding(kind, message, sign[0] if sign else GREEDY, e.late_span, lost_stability(e))
    is_far_off = s.goal is not None and s.is_behind and s.late < s.floor + s.way / 2
    if sign and (s.is_failing or (is_far_off and sign[0] != "kl")):
        factor = 1 / 30 if _sign_of_large_updates(e, ALL_IDLE) else 1 / 10
        message = f"{_since(e)}, {sign[1]}, which usually follows too high a learning rate. {s.sentence}."
        return Finding(kind, message, sign[0], e.late_span, scaled(e, "learning_rate", factor))
    return None


def rate_too_low(s: Standing) -> Finding | None:
    e = s.evidence
    kl = e.late_reading("kl")
    tiny = TINY_KL if "clip" in e.settings else TINY_KL_OF_ONE_UPDATE
    barely_moves = kl < tiny and not _collapse(e) and not _sign_of_large_updates(e, IDLE)
    fix = below_preset(e, "learning_rate", by=far(e))
    moved = f"{_since(e)}, each update moved the policy by a KL divergence of only {significant(kl, 2)}"
    is_crawling = s.goal is None and s.has_had_time and (kl < tiny or s.is_improving) and not _collapse(e)
    if (fix and s.is_behind) or (is_crawling and below_preset(e, "learning_rate", by=FAR * BENEFIT_OF_THE_DOUBT)):
        fact, curve = (moved, "kl") if kl < TINY_KL else (s.sentence, GREEDY)
        message = f"{fact}. It learns too slowly: {departures(e, fix)}."
        return Finding("rate-too-low", message, curve, e.late_span, fix)
    if barely_moves and s.is_failing and (s.is_stuck or "clip" in e.settings):
        factor = np.clip(math.sqrt(SOUND_KL * tiny / max(kl, 1e-30)), *RATE_FACTORS)  # KL grows as the rate's square
        fix = scaled(e, "learning_rate", float(factor))
        return Finding("rate-too-low", f"{moved}. {s.sentence}.", "kl", e.late_span, fix)
    return None


def policy_collapsed(s: Standing) -> Finding | None:
    e = s.evidence
    if not (collapse := _collapse(e)) or s.is_improving:
        return None
    if not (s.is_at_chance or (s.goal is not None and s.is_stuck)):
        return None
    fix = lost_stability(e) | lost_exploration(e) or more_exploration(e) | scaled(e, "learning_rate", 1 / 3)
    message = f"{_since(e)}, {collapse}, so it no longer tries anything new. {s.sentence}."
    return Finding("policy-collapsed", message, "entropy", e.late_span, fix)


def too_little_exploration(s: Standing) -> Finding | None:
    e = s.evidence
    alike = e.late_reading("action spread") < ALL_ALIKE
    same_action = f"{_since(e)}, the agent chose the same action almost everywhere"
    if lost_exploration(e, by=far(e)) and (s.is_behind or (alike and s.is_at_chance)) and not s.is_improving:
        fix = lost_exploration(e)
        shown = ("action spread",) if alike else ("epsilon", "entropy", "spread")
        curve = next((key for key in shown if key in e.readings), GREEDY)
        message = f"{same_action if alike else s.sentence}. It seldom tries anything else: {departures(e, fix)}."
        return Finding("too-little-exploration", message, curve, e.late_span, fix)
    never_explores = all(e.settings.get(name) == 0 for name in ("epsilon_start", "epsilon_end"))
    if never_explores and not e.settings.get("ucb") and s.is_failing:
        message = f"{s.sentence}. With ε at 0 throughout, the agent never tries an action that it rates lower."
        return Finding("too-little-exploration", message, GREEDY, e.whole_span, more_exploration(e))
    healthy_network = not _sign_of_large_updates(e, IDLE) and not _collapse(e)
    if alike and healthy_network and s.is_at_chance and s.is_stuck:
        message = f"{same_action}, so it learns little about the others. {s.sentence}."
        return Finding("too-little-exploration", message, "action spread", e.late_span, more_exploration(e))
    return None


def forgetting(s: Standing) -> Finding | None:
    e = s.evidence
    if (peak := s.peak_before_a_fall) is None:
        return None
    fix = lost_stability(e)
    cause = f"Later updates undid what it had learnt: {departures(e, fix)}." if fix else "Later updates undid it."
    message = (
        f"The score reached {significant(s.scores[peak])} at step {s.steps[peak]:,}, and has since fallen to "
        f"{significant(float(np.mean(s.scores[-2:])))}, though the best policy is kept. {cause}"
    )
    span = int(s.steps[peak]), e.steps
    return Finding("forgetting", message, GREEDY, span, fix or scaled(e, "learning_rate", 1 / 3))

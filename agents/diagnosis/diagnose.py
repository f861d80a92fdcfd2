"""The diagnosis: which rules are asked, in which order, and what is said when none of them finds a fault."""

from collections.abc import Callable, Iterable

from upright.sim.core.number_text import significant

from . import environment, gaming, offline, planning, updates, values
from .evidence import Evidence
from .finding import GREEDY, STILL_IMPROVING, TOO_EARLY, WORTH_A_TRY, Finding
from .remedies import (
    BENEFIT_OF_THE_DOUBT,
    FAR,
    above_preset,
    below_preset,
    departures,
    far_from_preset,
    is_preset,
    rounded,
)
from .standing import Standing

MOST_FINDINGS = 3  # about learning
MORE_STEPS = 3  # times as many are suggested
_BROKEN_ENVIRONMENT = (
    environment.action_without_range,
    environment.constant_reward,
    environment.constant_observation,
    environment.action_without_effect,
)
_LEARNING = (  # causes come before what they lead to
    values.values_exploded,
    updates.forgetting,
    gaming.weights_gamed,
    gaming.success_given_up,
    values.reward_scale,
    updates.rate_too_high,
    updates.too_little_exploration,
    values.discount_too_short,
    updates.rate_too_low,
    updates.policy_collapsed,
    environment.success_never_found,
)
_EVEN_IF_SOLVED = values.values_exploded, gaming.success_given_up
_WHATEVER_THE_SETTINGS = "values-exploded", "reward-gamed"  # kinds of finding
_LAST_RESORTS = environment.pays_only_for_time, values.awkward_reward_scale


def diagnose(evidence: Evidence) -> tuple[Finding, ...]:
    """What is wrong with a run, the likeliest cause first. A run that is going well has no findings."""
    if evidence.unit == "update" and (found_offline := offline.values_ran_away(evidence)):
        return found_offline
    if evidence.outcome == "diverged":
        return (values.diverged(evidence),)
    if evidence.from_choices:  # the other rules judge it by the task's score, which it is not trying to raise
        return ()
    if evidence.unit == "update" or "expert_share" in evidence.settings:  # the other rules are about trial and error
        return ()
    faults = () if evidence.solved else tuple(filter(None, (rule(evidence) for rule in _BROKEN_ENVIRONMENT)))
    if faults and not environment.spoils_only_part(evidence, faults):
        return faults
    if not len(evidence.recent_evaluations):
        return faults
    if planning.only_plans(evidence):
        return (*faults, *filter(None, [planning.planner_falls_short(evidence)]))
    standing = Standing(evidence)
    if not standing.can_be_judged:
        return faults
    if found := _faults_in_learning(standing):
        return (*faults, *found[:MOST_FINDINGS])
    return (*faults, *filter(None, [_worth_a_try(standing) or _needs_more_steps(standing)]))


def without_findings(e: Evidence) -> str:
    """What can be said of a run that has no findings. With no solved line, that is less than that all is well."""
    if e.from_choices:
        return "It learns from choices, so the task's score cannot say whether it is going well."
    opening = f"No fault was found{'' if e.outcome else ' so far'}."
    if e.survey is None or e.survey.solved_score is not None or not e.survey.returns or not len(e.recent_evaluations):
        return opening
    s = Standing(e)
    chance = float(s.random_returns.mean())
    return (
        f"{opening} It scores about {significant(s.late)}, and random play about {significant(chance)}. "
        "With no solved line (an environment's reward_threshold), Upright cannot tell how much more is possible."
    )


def _faults_in_learning(s: Standing) -> list[Finding]:
    """If any finding undoes a change to the preset, those that would move other settings are left out.

    So a run whose rate is far too high may be told that its policy collapsed, but not to explore more as well.
    """
    e = s.evidence
    is_still_solved = e.solved and s.peak_before_a_fall is None
    if is_still_solved or (s.is_going_well and (not e.outcome or s.late >= s.floor + s.way)):
        return _ask(_EVEN_IF_SOLVED, s)
    found = [*_ask(_LEARNING, s), *filter(None, [environment.reward_never_found(e)])]
    undoing = [finding for finding in found if is_preset(e, finding.settings)]
    if s.is_going_well:  # it ended just short of the solved line
        return undoing
    undoing = undoing or _far_from_the_preset(s)
    if undoing:
        return undoing + [one for one in found if one.kind in _WHATEVER_THE_SETTINGS and one not in undoing]
    return found or _ask(_LAST_RESORTS, s)[:1] or _no_better_than_chance(s)


def _ask(rules: Iterable[Callable[[Standing], Finding | None]], s: Standing) -> list[Finding]:
    return [finding for rule in rules if (finding := rule(s))]


def _far_from_the_preset(s: Standing) -> list[Finding]:
    """No reading names a cause, so the suspects are the settings that are far from the preset's."""
    e = s.evidence
    if not s.is_behind or s.is_improving or not (fix := far_from_preset(e)):
        return []
    message = f"{s.sentence}, and it is not rising. The likeliest cause is that {departures(e, fix)}."
    return [Finding("not-learning", message, GREEDY, e.late_span, fix)]


def _no_better_than_chance(s: Standing) -> list[Finding]:
    if not (s.is_at_chance and s.is_stuck):
        return []
    message = (
        f"{s.sentence}, and no reading shows why. Check that the observation holds what the agent needs to know, "
        "or search for better settings."
    )
    return [Finding("not-learning", message, GREEDY, s.evidence.whole_span)]


def _worth_a_try(s: Standing) -> Finding | None:
    """With no solved line a middling score raises no alarm, but a trial can test an odd setting."""
    e = s.evidence
    very_far = FAR * BENEFIT_OF_THE_DOUBT
    fix = below_preset(e, "learning_rate", "gamma", by=very_far) | above_preset(e, "learning_rate", by=very_far)
    if s.goal is not None or e.solved or e.outcome != "budget" or not fix:
        return None
    message = f"{s.sentence}, and with no solved line that may be good or poor. However, {departures(e, fix)}."
    return Finding(WORTH_A_TRY, message, GREEDY, e.late_span, fix)


def _needs_more_steps(s: Standing) -> Finding | None:
    """For a run that has spent its budget. A planner whose values settled has not."""
    e = s.evidence
    if e.solved or e.outcome != "budget" or e.progress < 1:
        return None
    if s.has_fallen:  # too lately to be called forgetting, but it would be wrong to say that all is well
        return None
    usual = e.tuned.get("steps", 0)
    fix = {"steps": int(rounded(max(MORE_STEPS * e.steps, min(usual, 10 * e.steps))))}
    if s.score_rose or (s.is_improving and s.goal is not None):
        message = (
            f"Nothing looks wrong: it was still improving after {e.unit} {e.step_at(2 / 3):,}, and ended at a score of "
            f"{significant(s.scores[-1])}. It needs more {e.unit}s."
        )
        return Finding(STILL_IMPROVING, message, GREEDY, (e.step_at(1 / 3), e.steps), fix)
    if e.steps < usual / 2 and (s.goal is not None or s.is_at_chance):
        spent = f"{e.steps:,} of the tuned preset's {usual:,} {e.unit}s"
        message = f"Nothing looks wrong so far, but it has had only {spent}."
        return Finding(TOO_EARLY, message, GREEDY, e.whole_span, {"steps": usual})
    return None

"""The rules that find a gamed reward: one that rises while the task is not being done."""

from itertools import pairwise
from typing import NamedTuple

from upright.sim.core.arrays import Array
from upright.sim.core.number_text import significant

from .evidence import Evidence
from .finding import RETURN, SUCCESS_RATE, Finding
from .standing import WORTHWHILE, Standing, clear_change

RARE = 0.1  # a success rate
LOW = 0.25  # likewise
CLEAR_FALL = 0.1  # in the success rate, which must also have halved
MUCH_SHORTER = 0.7  # as a share of the earlier episodes' length
FIRST_EPISODES = 100  # these show how it began, if it learnt its trick within the first quarter
_QUARTERS = 0, 0.25, 0.5, 0.75, 1


class _Stretch(NamedTuple):
    """The training episodes of a part of a run."""

    first_step: int
    episodes: Array
    success_rate: float

    def change_since(self, earlier: "_Stretch", column: str) -> float:
        return clear_change(earlier.episodes[column], self.episodes[column])


def _from_and_to(first: Array, last: Array, column: str) -> str:
    return f"from {significant(first[column].mean())} to {significant(last[column].mean())}"


def weights_gamed(s: Standing) -> Finding | None:
    """The reward that it learns from has risen, and the task's own score has not followed."""
    e = s.evidence
    true_reward = e.survey.true_reward if e.survey else {}
    episodes = e.recent_episodes
    if not true_reward or s.late > s.floor + s.way / 2:
        return None
    first, last = episodes[episodes["step"] <= e.step_at(0.25)], episodes[episodes["step"] > e.step_at(0.75)]
    if (
        clear_change(first["shaped_return"], last["shaped_return"]) <= 0
        or clear_change(first["return"], last["return"]) > 2 * WORTHWHILE * s.way
    ):
        return None
    shaped, true = (_from_and_to(first, last, column) for column in ("shaped_return", "return"))
    message = (
        f"Over {e.steps - e.task_changed_at:,} steps the return that you designed rose {shaped}, while the task's own "
        f"score went {true}. The agent has found a way to be paid without doing the task."
    )
    return Finding("reward-gamed", message, RETURN, e.whole_span, true_reward)


def _stretches(e: Evidence) -> list[_Stretch]:
    """The run's first episodes and then its quarters, less any that have no success rate."""
    rates, episodes = e.readings[SUCCESS_RATE], e.recent_episodes
    spans = list(pairwise(map(e.step_at, _QUARTERS)))
    if len(episodes) > 4 * FIRST_EPISODES:
        spans.insert(0, (e.task_changed_at, max(episodes["step"][FIRST_EPISODES], rates["step"][0])))
    found = []
    for first, last in spans:
        within = rates["value"][(rates["step"] > first) & (rates["step"] <= last)]
        if len(within):
            played = episodes[(episodes["step"] > first) & (episodes["step"] <= last)]
            found.append(_Stretch(first, played, float(within.mean())))
    return found


def success_given_up(s: Standing) -> Finding | None:
    """In an outside environment, the return has risen because the agent no longer tries to succeed."""
    e = s.evidence
    if SUCCESS_RATE not in e.readings or e.survey is None or len(stretches := _stretches(e)) < 2:
        return None
    *before, now = stretches
    for then in before:
        if now.change_since(then, "return") > 0 and (how := _how_it_rose(s, then, now, e.survey.marks_success)):
            message = f"The return rose {_from_and_to(then.episodes, now.episodes, 'return')}, {how}."
            return Finding("reward-gamed", message, SUCCESS_RATE, (then.first_step, e.steps))
    return None


def _how_it_rose(s: Standing, then: _Stretch, now: _Stretch, marks_success: bool) -> str | None:
    """The rest of the message, if the rise owes nothing to success.

    A success that is only guessed from a large last reward counts if it ends an episode early.
    """
    earlier, lengths = then.episodes["length"], now.episodes["length"]
    lengthening = now.change_since(then, "length")
    ends_early = lengthening < 0 and lengths.mean() < MUCH_SHORTER * earlier.mean()
    if ends_early and marks_success and now.success_rate < RARE and now.episodes["return"].mean() < 0:
        return (
            f"but only because episodes end sooner, and {now.success_rate:.0%} of them succeed. "
            "Failing quickly costs less than trying, so make a failure cost more"
        )
    if not marks_success and (lengthening < 0 or earlier.min() == earlier.max()):
        return None
    has_fallen = now.success_rate <= min(then.success_rate / 2, then.success_rate - CLEAR_FALL)
    is_no_better = then.success_rate >= RARE and now.success_rate <= min(then.success_rate, LOW)
    if has_fallen or (is_no_better and s.has_had_time and not s.is_improving):
        return (
            f"while the share of episodes that succeed went from {then.success_rate:.0%} to {now.success_rate:.0%}. "
            "The agent is being paid without finishing, so check what step() pays for"
        )
    return None

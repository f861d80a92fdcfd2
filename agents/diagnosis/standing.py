"""How a run is doing: its scores against chance and the solved line, and which way they are moving."""

import math
from functools import cached_property

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.number_text import significant

from .evidence import Evidence, late_score

FEWEST_EVALUATIONS = 3  # since the last change of a setting, before a run that is still going is judged
FEWEST_IN_A_GROUP = 4  # episodes, for their mean to be compared with another
NOISE_EPISODES = 20  # the last ones show how much returns vary
STANDARD_ERRORS = 3  # a difference of means counts beyond this many
PATIENCE = 0.25  # the share of its budget that a run is given before a mild sign counts
MOST_OF_THE_BUDGET = 0.6
GOING_WELL = 0.8  # as a share of the way from chance to the solved line
NEAR_CHANCE = 0.05  # likewise
WORTHWHILE = 0.05  # a gain that matters, as a share of the way
KEPT = 0.3  # a run has forgotten if it keeps less than this share of what it had gained


def clear_change(before: Array, after: Array) -> float:
    """The change from one group's mean to another's, or 0 if chance could explain it."""
    if min(len(before), len(after)) < FEWEST_IN_A_GROUP:
        return 0.0
    change = float(after.mean() - before.mean())
    error = math.sqrt(before.var(ddof=1) / len(before) + after.var(ddof=1) / len(after))
    return change if abs(change) > STANDARD_ERRORS * error else 0.0


class Standing:
    """A run's scores since its task last changed. It needs at least one evaluation."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.steps: Array = evidence.recent_evaluations["step"]
        self.scores: Array = evidence.recent_evaluations["score"]
        self.goal = evidence.survey.solved_score if evidence.survey else None
        self.late = late_score(self.steps, self.scores)

    @cached_property
    def random_returns(self) -> Array:
        """The returns of random play, or else of the first training episodes. There may be none."""
        found = self.evidence.survey
        return np.array(found.returns) if found and found.returns else self.evidence.recent_episodes["return"][:10]

    @cached_property
    def floor(self) -> float:
        """The score of an agent that has learnt nothing. Standing still may beat random play, as on the cliff."""
        worst = float(self.scores.min())
        return max(worst, float(self.random_returns.mean())) if len(self.random_returns) else worst

    @property
    def way(self) -> float:
        """The distance from the floor to the solved line, or without one to the best score."""
        top = float(self.scores.max()) if self.goal is None else self.goal
        return max(top - self.floor, 0.0)

    @property
    def can_be_judged(self) -> bool:
        """Whether it has run for long enough with the settings that it has now."""
        count = np.count_nonzero(self.steps > self.evidence.changed_at)
        return bool(count >= (1 if self.evidence.outcome else FEWEST_EVALUATIONS))

    @property
    def has_had_time(self) -> bool:
        """Whether it is over, or well into its budget."""
        return bool(self.evidence.outcome) or self.evidence.share_of_usual_budget >= PATIENCE

    @property
    def is_stuck(self) -> bool:
        """Whether it is not improving, after most of the steps that the tuned preset gives."""
        e = self.evidence
        return e.steps - e.changed_at >= MOST_OF_THE_BUDGET * e.tuned.get("steps", 0) and not self.is_improving

    @property
    def is_failing(self) -> bool:
        """Whether it is doing so badly that a sign in the readings counts, although no setting has strayed."""
        return self.is_behind and not self.is_improving and (self.is_at_chance or self.is_stuck)

    @property
    def is_going_well(self) -> bool:
        return self.goal is not None and max(self.late, self.scores[-1]) >= self.goal - (1 - GOING_WELL) * self.way

    @property
    def is_at_chance(self) -> bool:
        """Whether it ends no better than an agent that has learnt nothing."""
        if not len(self.random_returns):
            return False
        margin = float(self.random_returns.std()) / 2 if self.goal is None else NEAR_CHANCE * self.way
        chance = float(self.random_returns.mean()) if self.goal is None else self.floor
        return bool(max(self.late, self.scores[-1]) <= chance + margin)

    @property
    def is_behind(self) -> bool:
        """Whether the score alone is a sign of trouble. Without a solved line, only chance is known to be poor."""
        if not self.has_had_time:
            return False
        if self.goal is None:
            return self.is_at_chance
        e = self.evidence
        return bool(e.outcome) or self.late < self.floor + self.way * min(e.share_of_usual_budget, 1) / 2

    @cached_property
    def is_improving(self) -> bool:
        """Whether the last third of the run beats the third before it, in training or in its evaluations."""
        e = self.evidence
        first, middle = np.searchsorted(e.episodes["step"], [e.step_at(1 / 3), e.step_at(2 / 3)], "right")
        returns = e.episodes["return"]
        return self.score_rose or clear_change(returns[first:middle], returns[middle:]) > self._least_gain

    @property
    def has_ever_improved(self) -> bool:
        """Whether the training episodes of the last third beat those of the first."""
        e = self.evidence
        steps, returns = e.recent_episodes["step"], e.recent_episodes["return"]
        return clear_change(returns[steps <= e.step_at(1 / 3)], returns[steps > e.step_at(2 / 3)]) > 0

    @property
    def _least_gain(self) -> float:
        """Without a solved line the whole range may be noise, so a gain must also beat an evaluation's error."""
        least = WORTHWHILE * max(self.way, float(np.ptp(self.scores)))
        returns = self.evidence.recent_episodes["return"][-NOISE_EPISODES:]
        if self.goal is not None or len(returns) < 2:
            return least
        played = max(int(self.evidence.recent_evaluations["episodes"].min()), 1)
        return max(least, 2 * float(returns.std()) / math.sqrt(played))

    @property
    def score_rose(self) -> bool:
        """Whether the evaluations of the last third beat every one before them."""
        cut = self.evidence.step_at(2 / 3)
        before, after = self.scores[self.steps <= cut], self.scores[self.steps > cut]
        return bool(len(before) and len(after) and after.mean() > before.max() + self._least_gain)

    @property
    def has_fallen(self) -> bool:
        """Whether it once came half of the way to the solved line, and its last score has lost most of that."""
        gain = float(self.scores.max()) - self.floor
        return self.goal is not None and 0 < self.way <= 2 * gain and self.scores[-1] < self.floor + KEPT * gain

    @cached_property
    def peak_before_a_fall(self) -> int | None:
        """The last evaluation of a success that the run has since lost, for long enough to be more than a dip."""
        best = float(self.scores.max())
        gain = best - self.floor
        if self.goal is None:
            succeeded = len(self.random_returns) > 1 and gain > 2 * self.random_returns.std()
        else:
            succeeded = gain >= GOING_WELL * self.way
        if not succeeded or gain <= 0:
            return None
        kept = np.flatnonzero(self.scores > self.floor + KEPT * gain)
        lasted = len(self.scores) - 1 - kept[-1] >= FEWEST_EVALUATIONS
        ended_in_ruin = self.evidence.outcome and self.scores[-FEWEST_EVALUATIONS:].max() < self.floor
        if len(kept) < 2 or not lasted or self.score_rose:
            return None
        if not ended_in_ruin and (self.steps[kept[-1]] > self.evidence.step_at(0.75) or self.is_improving):
            return None
        peak = int(np.flatnonzero(self.scores == best)[-1])
        return peak if self._training_fell(int(self.steps[kept[0]]), int(self.steps[kept[-1] + 1])) else None

    def _training_fell(self, first: int, last: int) -> bool:
        """Whether training episodes got worse too. The greedy score alone may swing on a near tie of two actions."""
        episodes = self.evidence.episodes
        start, end = np.searchsorted(episodes["step"], [first, last], "right")
        return clear_change(episodes["return"][start:end], episodes["return"][end:]) < 0

    @property
    def in_words(self) -> str:
        """Where it stands, as a clause that begins with "the score"."""
        score = f"the score is {significant(self.late)} after {self.evidence.steps:,} {self.evidence.unit}s"
        if self.is_at_chance and self.late <= (chance := float(self.random_returns.mean())) + NEAR_CHANCE * self.way:
            return f"{score}, no better than random play's {significant(chance)}"
        return score if self.goal is None else f"{score}, where {significant(self.goal)} solves the task"

    @property
    def sentence(self) -> str:
        """`in_words`, to begin a sentence."""
        return "T" + self.in_words[1:]

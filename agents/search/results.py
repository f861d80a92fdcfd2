"""What a search has found: its ranking, which settings mattered, and whether its winner is really better."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from .plan import SearchPlan
from .record import Record
from .sampling import importances
from .trials import Goal, Trial, percentiles, ranked

SIGNIFICANCE = 0.05  # of a one-sided Mann-Whitney test
LEAST_SEEDS = 3  # with fewer, no result could reach that level
Verdict = Literal["better", "no better", "unconfirmed"]


@dataclass(frozen=True)
class Comparison:
    """The winner against the starting settings, each with its runs on the same fresh seeds."""

    winner: Trial
    start: Trial
    goal: Goal

    @property
    def seeds(self) -> int:
        return len(self.winner.runs)

    def test(self) -> tuple[float, float]:
        """The chance that a run of the winner beats a run of the start, and the p-value that it is over a half."""
        from scipy.stats import mannwhitneyu

        places = percentiles([*self.winner.runs, *self.start.runs], self.goal)
        if places.min() == places.max():
            return 0.5, 1.0
        found = mannwhitneyu(places[: self.seeds], places[self.seeds :], alternative="greater")
        return float(found.statistic) / self.seeds**2, float(found.pvalue)


@dataclass(frozen=True)
class SearchResults:
    """A search at one moment. It does not change as the search goes on."""

    plan: SearchPlan
    ranking: list[Trial]
    importance: dict[str, float]
    comparison: Comparison | None  # None until the confirmation begins
    chance: float | None  # that a run of the winner beats one of the start, once the search has finished
    verdict: Verdict | None  # None until then
    seconds: float
    spent: float
    run_seconds: float

    @classmethod
    def of(cls, record: Record) -> Self:
        plan = record.plan
        trials = [replace(trial, runs=list(trial.runs)) for trial in record.trials]
        comparison = None
        if (confirmation := record.confirmation) is not None:
            winner = replace(trials[confirmation.winner], runs=[run for run, _ in confirmation.pairs])
            start = replace(trials[0], runs=[run for _, run in confirmation.pairs])
            comparison = Comparison(winner, start, plan.goal)
        chance = None
        verdict: Verdict | None = "unconfirmed" if record.finished else None
        if record.finished and comparison is not None and comparison.seeds >= LEAST_SEEDS:
            chance, p_value = comparison.test()
            verdict = "better" if round(p_value, 12) <= SIGNIFICANCE else "no better"
        return cls(
            plan=plan,
            ranking=ranked(trials, plan.goal),
            importance=importances(plan.space, trials, plan.goal),
            comparison=comparison,
            chance=chance,
            verdict=verdict,
            seconds=record.seconds,
            spent=record.spent,
            run_seconds=record.run_seconds,
        )

    @property
    def winner(self) -> Trial | None:
        """The best trial but the first. Once the confirmation has begun, it is the one that is being confirmed."""
        if self.comparison is not None:
            return next(trial for trial in self.ranking if trial.number == self.comparison.winner.number)
        return next((trial for trial in self.ranking if trial.number), None)

    @property
    def best(self) -> dict[str, Any]:
        """The searched settings to use: the winner's if it proved better, and otherwise the starting ones."""
        if self.verdict == "better" and self.comparison is not None:
            return self.comparison.winner.settings
        return self.plan.start

    def changes(self, trial: Trial) -> dict[str, Any]:
        """A trial's settings that are not the starting ones, those that mattered most first."""
        start = self.plan.start
        return {name: trial.settings[name] for name in self.names if trial.settings[name] != start[name]}

    @property
    def names(self) -> list[str]:
        """The searched settings, those that mattered most first."""
        return sorted(self.plan.start, key=lambda name: -self.importance.get(name, 0))

"""Which run a search does next: a new trial, another seed for a leading one, or a run of the confirmation."""

import math
import statistics
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .record import Confirmation, Record
from .sampling import propose, variation
from .trial_job import CHECKPOINTS, Limits
from .trials import RunResult, Trial, ranked

MAX_TRIALS = 2000
MAX_RUNS_OF_A_TRIAL = 8
CONFIRMATION_SEEDS = 30  # if there is time for them
CONFIRMATION_SHARE = 0.4  # of the time, at most
_REPEAT_EVERY = 3  # one run in this many gives a leading trial another seed
_FINALS_SHARE = 0.15  # in this last part of the time for trials, every run does so
_LEAST_TO_COMPARE = 5  # trials, before any is repeated or stopped early
_LEADERS = 3
_TOO_LATE = 3  # a run is stopped once it has taken this many times as long as the leaders take to solve the task
_TRIES_FOR_NEW_SETTINGS = 50


class Order(NamedTuple):
    """One run to do."""

    trial: int
    seed: int
    limits: Limits


def is_confirmation_seed(seed: int) -> bool:
    """Trials have even seeds and confirmations odd ones, so the two never share one."""
    return seed % 2 == 1


class Schedule:
    """Chooses each run from the record so far, and adds each result to it."""

    def __init__(self, record: Record, workers: int) -> None:
        self._record = record
        self._workers = workers
        self._rng = np.random.default_rng([record.plan.config["seed"], len(record.trials), record.run_count])
        self._proposals: deque[dict[str, Any]] = deque()
        self._ranking: list[Trial] = []
        self._ranked_at = 0  # the number of runs that `_ranking` is of
        self._orders_given = 0

    def add(self, trial: int, result: RunResult) -> None:
        """Record a run. A trial's run that ends after the winner was chosen comes too late to count."""
        confirmation = self._record.confirmation
        if confirmation is None:
            self._record.trials[trial].runs.append(result)
        elif is_confirmation_seed(result.seed):
            (confirmation.winner_runs if trial else confirmation.start_runs).append(result)

    def next_order(self, under_way: Sequence[tuple[int, int]]) -> Order | None:
        """The run to start now, if there is one. `under_way` has the trial and the seed of each run in progress."""
        record = self._record
        if record.confirmation is None:
            time_for_trials = record.deadline - self._time_to_confirm()
            winner = self._winner()
            if winner is None or record.spent < time_for_trials:
                order = self._trial_order(under_way, record.spent > (1 - _FINALS_SHARE) * time_for_trials)
                if order or under_way or winner is None:
                    return order
            record.confirmation = self._begin_confirmation(winner)
        return self._confirmation_order(record.confirmation, under_way)

    def _ranked(self) -> list[Trial]:
        if self._ranked_at != self._record.run_count:
            self._ranking = ranked(self._record.trials, self._record.plan.goal)
            self._ranked_at = self._record.run_count
        return self._ranking

    def _winner(self) -> Trial | None:
        """The best trial but the first, once both have a run."""
        if not self._record.trials[0].runs:
            return None
        return next((trial for trial in self._ranked() if trial.number), None)

    def _time_to_confirm(self) -> float:
        """The time to keep for the confirmation. Quick runs need less than its full share."""
        most = CONFIRMATION_SHARE * self._record.seconds
        if (winner := self._winner()) is None:
            return most
        trials = self._record.trials[0], winner
        pair = sum(statistics.fmean(run.wall_seconds for run in trial.runs) for trial in trials)
        rounds = math.ceil(CONFIRMATION_SEEDS / self._workers)
        return min(most, 2 * rounds * pair + 1)

    def _seed(self, is_odd: bool, *keys: int) -> int:
        drawn = np.random.SeedSequence([self._record.plan.config["seed"], is_odd, *keys]).generate_state(1)[0]
        return int(drawn) // 2 * 2 + is_odd

    # The trials.

    def _trial_order(self, under_way: Sequence[tuple[int, int]], is_finals: bool) -> Order | None:
        running = Counter(trial for trial, _ in under_way)
        self._orders_given += 1
        wants_repeat = is_finals or self._orders_given % _REPEAT_EVERY == 0
        trial = next((one for one in self._record.trials if not one.runs and not running[one.number]), None)
        if trial is None and wants_repeat and len(self._ranked()) >= _LEAST_TO_COMPARE:
            trial = self._leader_to_repeat(running)
        trial = trial or self._new_trial() or self._leader_to_repeat(running)
        if trial is None:
            return None
        used = {run.seed for run in trial.runs} | {seed for number, seed in under_way if number == trial.number}
        seeds = (self._seed(False, trial.number, place) for place in range(len(used) + 1))
        return Order(trial.number, next(seed for seed in seeds if seed not in used), self._limits(trial))

    def _leader_to_repeat(self, running: Counter[int]) -> Trial | None:
        """The best trial that needs more seeds, among the better half. None has more than two runs under way."""
        ranking = self._ranked()
        for trial in ranking[: max(2, len(ranking) // 2)]:
            if running[trial.number] < 2 and len(trial.runs) + running[trial.number] < MAX_RUNS_OF_A_TRIAL:
                return trial
        return None

    def _new_trial(self) -> Trial | None:
        """Add a trial with untried settings. There may be none left."""
        trials, plan = self._record.trials, self._record.plan
        if len(trials) >= MAX_TRIALS:
            return None
        if not self._proposals:  # proposing gets slower as the trials grow, so it is done for more of them at once
            self._proposals.extend(propose(plan.space, trials, plan.goal, 1 + len(trials) // 15, self._rng))
        tried = [trial.settings for trial in trials]
        settings = self._proposals.popleft()
        for _ in range(_TRIES_FOR_NEW_SETTINGS):
            if settings not in tried:
                trials.append(Trial(len(trials), settings))
                return trials[-1]
            settings = variation(plan.space, settings, self._rng)
        return None

    def _limits(self, trial: Trial) -> Limits:
        """A run's limits. The starting settings are never stopped early, and a low score stops only a first run."""
        record = self._record
        goal = record.plan.goal
        if trial.number == 0:
            return Limits(record.run_seconds, goal)
        leaders = [leader.cost(goal) for leader in self._ranked()[:_LEADERS]]
        may_be_late = goal != "score" and len(self._ranked()) >= _LEAST_TO_COMPARE
        cost = _TOO_LATE * max(leaders) if may_be_late else math.inf
        return Limits(record.run_seconds, goal, cost, () if trial.runs else self._median_scores())

    def _median_scores(self) -> tuple[float, ...]:
        """At each checkpoint, the median score of the first runs that reached it."""
        curves = [trial.runs[0].scores_so_far for trial in self._ranked()]
        medians = []
        for place in range(len(CHECKPOINTS)):
            scores = [curve[place] for curve in curves if len(curve) > place]
            medians.append(statistics.median(scores) if len(scores) >= _LEAST_TO_COMPARE else -math.inf)
        return tuple(medians)

    # The confirmation.

    def _begin_confirmation(self, winner: Trial) -> Confirmation:
        self._record.confirmations_begun += 1
        seeds = [self._seed(True, self._record.confirmations_begun, place) for place in range(CONFIRMATION_SEEDS)]
        return Confirmation(winner.number, seeds)

    def _confirmation_order(self, confirmation: Confirmation, under_way: Sequence[tuple[int, int]]) -> Order | None:
        taken = {(0, run.seed) for run in confirmation.start_runs}
        taken |= {(confirmation.winner, run.seed) for run in confirmation.winner_runs}
        taken |= set(under_way)
        for seed in confirmation.seeds:
            for trial in (0, confirmation.winner):
                if (trial, seed) not in taken:
                    return Order(trial, seed, Limits(self._record.run_seconds, self._record.plan.goal))
        return None

"""The rules for choosing a run's best policy from its evaluations."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.sim.core.task import Task

from .evaluation import Scores, evaluate_against, expected_return, has_full_score, scored

STANDARD_ERRORS = 4  # how far below the best a noisy score must be before it counts as worse


class Rank(NamedTuple):
    """What policies are compared on, in order of importance."""

    learnt: bool  # it is not the initial weights, however lucky those were
    full: bool  # its score is from a full evaluation, and not from a few episodes
    score: float


class BestPolicy:
    """The policy with the highest `Rank` so far."""

    chooses = True  # among policies, by their validation

    def __init__(self, task: Task, initial: Policy, given_initial: bool) -> None:
        """Begin with the initial policy. It counts as learnt if the user chose it, which `given_initial` says."""
        self.task = task
        self.policy = initial
        self.given_initial = given_initial
        self._initial_weights = initial.actor.fingerprint

    def has_learnt(self, policy: Policy) -> bool:
        """Whether a policy is more than the run's random initial weights."""
        return self.given_initial or (policy.steps > 0 and policy.actor.fingerprint != self._initial_weights)

    def rank(self, policy: Policy) -> Rank:
        score = -math.inf if policy.score is None else policy.score
        return Rank(self.has_learnt(policy), has_full_score(policy, self.task), score)

    def solves(self, policy: Policy) -> bool:
        """Whether the policy's own score reaches the task's solved line."""
        rank = self.rank(policy)
        line = self.task.solved_score
        return rank.learnt and rank.full and line is not None and rank.score >= line

    def threshold(self, candidate: Policy) -> float:
        """The mean at which a candidate deserves a full evaluation."""
        if not self.has_learnt(candidate):
            return math.inf
        best = self.rank(self.policy)
        if best.learnt and best.full:
            return math.nextafter(best.score, math.inf)  # a tie is not enough
        return math.inf if self.task.solved_score is None else self.task.solved_score

    def evaluate_in_full(self, seed: int) -> Iterator[None]:
        """Give the best policy a full evaluation, if a few episodes chose it."""
        if not has_full_score(self.policy, self.task):
            scores = Scores()
            yield from evaluate_against(self.policy, self.task, seed, -math.inf, scores)
            self.policy = scored(self.policy, scores)

    def consider(self, candidate: Policy, seed: int, deviation: float = 0.0) -> Iterator[None]:
        """Take the candidate if it is better. `deviation` is that of its returns.

        A best policy with a higher score on a few episodes is evaluated in full before it is replaced.
        """
        new, best = self.rank(candidate), self.rank(self.policy)
        if new > best and new.learnt == best.learnt and new.score < best.score:
            yield from self.evaluate_in_full(seed)
        if new > self.rank(self.policy):
            self.policy = candidate


class BestByModel(BestPolicy):
    """The policy with the highest exact discounted return, for a task with a model.

    The plain score would not do, since every way out of a maze scores 1. Of two equal policies the later wins, because
    its values are more accurate.
    """

    def rank(self, policy: Policy) -> Rank:
        discounted = expected_return(policy, self.task, policy.gamma).discounted
        return super().rank(policy)._replace(score=float(f"{discounted:.12g}"))  # rounding errors must not break a tie

    def solves(self, policy: Policy) -> bool:
        if not self.has_learnt(policy) or self.task.solved_score is None:
            return False
        return expected_return(policy, self.task, self.task.gamma).reaches(self.task.solved_line)

    def consider(self, candidate: Policy, seed: int, deviation: float = 0.0) -> Iterator[None]:
        comparable = candidate.gamma == self.policy.gamma
        if not comparable or self.rank(candidate) >= self.rank(self.policy):
            self.policy = candidate
        yield from ()


class LatestSweep(BestByModel):
    """A planner's latest policy, which is its answer whatever it scores."""

    def has_learnt(self, policy: Policy) -> bool:
        return policy.steps > 0

    def rank(self, policy: Policy) -> Rank:
        return Rank(self.has_learnt(policy), has_full_score(policy, self.task), policy.steps)


class LatestUnlessWorse(BestPolicy):
    """The latest policy that is not clearly worse, for a game of chance such as Blackjack.

    There, the highest mean over a hundred episodes belongs to the luckiest table and not to the best.
    """

    def threshold(self, candidate: Policy) -> float:
        return -math.inf

    def consider(self, candidate: Policy, seed: int, deviation: float = 0.0) -> Iterator[None]:
        new = self.rank(candidate)
        allowance = STANDARD_ERRORS * deviation / math.sqrt(candidate.score_episodes)
        if new._replace(score=new.score + allowance) >= self.rank(self.policy):
            self.policy = candidate
        yield from ()


class LatestPlanner(BestPolicy):
    """The latest policy of an algorithm that learns nothing. With no choice to make, only its test is in full."""

    chooses = False

    def has_learnt(self, policy: Policy) -> bool:
        return policy.steps > 0

    def rank(self, policy: Policy) -> Rank:
        return Rank(self.has_learnt(policy), False, policy.steps)

    def solves(self, policy: Policy) -> bool:
        line = self.task.solved_score
        is_scored = policy.score is not None and has_full_score(policy, self.task)
        return self.has_learnt(policy) and is_scored and line is not None and (policy.score or 0.0) >= line

    def threshold(self, candidate: Policy) -> float:
        return math.inf

    def evaluate_in_full(self, seed: int) -> Iterator[None]:
        yield from ()

    def consider(self, candidate: Policy, seed: int, deviation: float = 0.0) -> Iterator[None]:
        self.policy = candidate
        yield from ()


def best_policy(task: Task, initial: Policy, given_initial: bool, plans: bool) -> BestPolicy:
    """The rule that suits the task and the algorithm."""
    if isinstance(initial, PlanningPolicy) and not initial.actor.nbytes:  # its model has no weights
        return LatestPlanner(task, initial, given_initial)
    if task.scored_exactly:
        return (LatestSweep if plans else BestByModel)(task, initial, given_initial)
    # Discrete states with no model, as in Blackjack, usually mean scores that are mostly luck.
    return (LatestUnlessWorse if task.finite else BestPolicy)(task, initial, given_initial)

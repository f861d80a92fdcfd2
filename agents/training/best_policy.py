"""Which of a run's policies is its best."""

import math
from collections.abc import Iterator

from upright.agents.policies.policy import Policy
from upright.sim.core.task import Task

from .evaluation import Scores, evaluate_against, proven, scored


class BestPolicy:
    """A policy that has learnt something beats the initial weights, however lucky those were. After that a score
    over all hundred episodes beats one over a few, and only then does the higher score win."""

    def __init__(self, task: Task, initial: Policy, chosen_start: bool) -> None:
        """A `chosen_start` is a policy that the user gave the run to go on from: earlier learning, and not luck."""
        self.task, self.policy, self.chosen_start = task, initial, chosen_start
        self._initial = initial.actor.fingerprint

    def rank(self, policy: Policy) -> tuple[bool, bool, float]:
        learnt = self.chosen_start or (policy.steps > 0 and policy.actor.fingerprint != self._initial)
        return learnt, proven(policy, self.task), -math.inf if policy.score is None else policy.score

    def solves(self, policy: Policy) -> bool:
        learnt, sure, score = self.rank(policy)
        return learnt and sure and self.task.solved_score is not None and score >= self.task.solved_score

    def bar_for(self, candidate: Policy) -> float:
        """The mean that makes a candidate worth all hundred episodes: the best's if that is proven, or the goal."""
        learnt, sure, score = self.rank(self.policy)
        if not self.rank(candidate)[0]:
            return math.inf
        if learnt and sure:
            return math.nextafter(score, math.inf)
        return math.inf if self.task.solved_score is None else self.task.solved_score

    def prove(self, seed: int) -> Iterator[None]:
        """Give the best a full score, if a few episodes chose it."""
        if not proven(self.policy, self.task):
            yield from evaluate_against(self.policy, self.task, seed, -math.inf, scores := Scores())
            self.policy = scored(self.policy, scores)

    def consider(self, candidate: Policy, seed: int) -> Iterator[None]:
        """A best that looks better on its few episodes gets its full score before it has to give way."""
        theirs, mine = self.rank(candidate), self.rank(self.policy)
        if theirs > mine and theirs[0] == mine[0] and theirs[2] < mine[2]:
            yield from self.prove(seed)
        if theirs > self.rank(self.policy):
            self.policy = candidate

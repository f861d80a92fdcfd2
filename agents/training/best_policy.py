"""Which of a run's policies is its best."""

import math
from collections.abc import Generator, Iterator
from typing import Any

from upright.agents.files.policy_file import policy_from_state
from upright.agents.policies.policy import Policy
from upright.sim.core.task import Task

from .evaluation import Scores, evaluate_against, proven, scored


class BestPolicy:
    """A policy that has learnt something beats the initial weights, however lucky those were. After that a score
    over all hundred episodes beats one over a few, and only then does the higher score win.

    Where the task's judge is slow, the physics that the agent trains in scouts for it. The policy that does best there
    is the `contender`, and only the judge can make it the best.
    """

    def __init__(self, task: Task, initial: Policy, chosen_start: bool) -> None:
        """A `chosen_start` is a policy that the user gave the run to go on from: earlier learning, and not luck."""
        self.task, self.policy, self.chosen_start = task.judged, initial, chosen_start
        self.stand_in = task if task.batched and not (self.task.batched or task.deterministic) else None
        self.contender: Policy | None = None
        self.last_trial = 0  # the step at which the judge last heard one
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

    def scout(self, candidate: Policy, seed: int) -> Generator[None, None, bool]:
        """Whether a candidate is worth the judge's time."""
        if self.stand_in is None:
            return True
        bar = max(self.bar_for(candidate), self.contender.score or 0 if self.contender else -math.inf)
        if bar < math.inf:
            yield from evaluate_against(candidate, self.stand_in, seed, bar, scores := Scores())
            if proven(scouted := scored(candidate, scores), self.task) and scores.mean >= bar:
                self.contender = scouted
                return True
        return False

    def try_contender(self, seed: int, step: int) -> Iterator[None]:
        if (contender := self.contender) is not None:
            yield from evaluate_against(contender, self.task, seed, self.bar_for(contender), scores := Scores())
            yield from self.consider(scored(contender, scores), seed)
            self.contender, self.last_trial = None, step

    def state(self) -> dict[str, Any]:
        return {
            "best": self.policy.state(),
            "chosen_start": self.chosen_start,
            "contender": self.contender and self.contender.state(),
            "last_trial": self.last_trial,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """A run that was stored before there were scouts trains in its judge, and has no contender."""
        self.policy, self.chosen_start = policy_from_state(state["best"]), state["chosen_start"]
        if self.stand_in is not None:
            self.contender = state["contender"] and policy_from_state(state["contender"])
            self.last_trial = int(state["last_trial"])

"""Which of a run's policies is its best."""

import copy
import math
from collections import deque
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

from upright.agents.files.policy_file import policy_from_state
from upright.agents.policies.policy import Policy
from upright.sim.core.task import Task

from .evaluation import SOLVED_EPISODES, Scores, evaluate_against, play, proven, scored, with_score, worth

SHARP_STEPS = 8000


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

    def consider(self, candidate: Policy, seed: int, deviation: float = 0.0) -> Iterator[None]:
        """A best that looks better on its few episodes gets its full score before it has to give way."""
        theirs, mine = self.rank(candidate), self.rank(self.policy)
        if theirs > mine and theirs[0] == mine[0] and theirs[2] < mine[2]:
            yield from self.prove(seed)
        if theirs > self.rank(self.policy):
            self.policy = candidate

    def scout(self, candidate: Policy, seed: int, in_full: bool = False) -> Generator[None, None, bool]:
        """Whether a candidate is worth the judge's time."""
        if self.stand_in is None:
            return True
        bar = max(self.bar_for(candidate), self.contender.score or 0 if self.contender else -math.inf)
        if bar < math.inf:
            yield from evaluate_against(
                candidate, self.stand_in, seed, -math.inf if in_full else bar, scores := Scores()
            )
            if proven(scouted := scored(candidate, scores), self.task) and scores.mean >= bar:
                self.contender = scouted
                return True
        return False

    def try_contender(self, seed: int, step: int) -> Iterator[None]:
        if (contender := self.contender) is not None:
            yield from evaluate_against(contender, self.task, seed, -math.inf, scores := Scores())
            yield from self.consider(scored(contender, scores), seed)
            self.contender, self.last_trial = None, step

    def sharpen(self, seed: int) -> Iterator[None]:
        """At a run's end, play more episodes where a hundred say little."""
        yield from ()

    def remark(self, policy: Policy) -> str:
        """What its score alone would not tell."""
        return ""

    def at_a_stop(self, latest: Policy, seed: int) -> Policy:
        """The best, once the first policy to have learnt anything, or else a contender, has been heard."""
        trial, scores = copy.copy(self), Scores()
        if not self.rank(self.policy)[0] and self.rank(latest)[0]:
            deque(evaluate_against(latest, self.task, seed, math.inf, scores), 0)
            trial.policy = scored(latest, scores)
        deque(chain(trial.scout(latest, seed, in_full=True), trial.try_contender(seed, latest.steps)), 0)
        return trial.policy

    def as_judged_here(self, policy: Policy) -> Policy:
        """A run may move between a computer that has Box2D and one that lacks it."""
        foreign = policy.score is not None and self.task.judge() and policy.judge != self.task.physics_name
        return with_score(policy) if foreign else policy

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


class BestByModel(BestPolicy):
    """Where the rules are known, what counts is the exact discounted return: in a maze, every way out scores 1.

    Of two equals the later wins, since its values are the truer. A planner's latest is always its best.
    """

    def rank(self, policy: Policy) -> tuple[bool, bool, float]:
        learnt, sure, _ = super().rank(policy)
        planned = policy.visits is None and policy.steps > 0
        return (
            learnt or planned,
            sure,
            policy.steps + 1e15 if planned else float(f"{self._worth(policy, policy.gamma):.12g}"),
        )

    def _worth(self, policy: Policy, gamma: float) -> float:
        return worth(policy, self.task, gamma).discounted

    def solves(self, policy: Policy) -> bool:
        return all(self.rank(policy)[:2]) and self._worth(policy, self.task.gamma) >= self.task.solved_line.discounted

    def remark(self, policy: Policy) -> str:
        assert self.task.model is not None
        gamma = self.task.gamma
        if caveat := self.task.model.caveat(gamma):
            return caveat
        own, line = self._worth(policy, gamma), self.task.solved_line.discounted
        return f"Its discounted return is {own:.3g}, and {line:.3g} solves" * (
            0 < gamma < 1 and not self.solves(policy)
        )

    def consider(self, candidate: Policy, seed: int, deviation: float = 0.0) -> Iterator[None]:
        if self.rank(candidate) >= self.rank(self.policy) or candidate.gamma != self.policy.gamma:
            self.policy = candidate
        yield from ()


class LatestUnlessWorse(BestPolicy):
    """In a game of chance such as Blackjack, a hundred episodes would crown the luckiest table and not the best."""

    def bar_for(self, candidate: Policy) -> float:
        return -math.inf

    def sharpen(self, seed: int) -> Iterator[None]:
        scores = Scores()
        while scores.steps < SHARP_STEPS and not (self.task.deterministic and scores.steps):
            yield from play(self.policy, self.task, seed + len(scores.returns), SOLVED_EPISODES, scores)
        self.policy = scored(self.policy, scores)

    def consider(self, candidate: Policy, seed: int, deviation: float = 0.0) -> Iterator[None]:
        (*standing, score), doubt = self.rank(candidate), 4 * deviation / math.sqrt(candidate.score_episodes)
        if (*standing, score + doubt) >= self.rank(self.policy):
            self.policy = candidate
        yield from ()


def best_policy(task: Task, initial: Policy, chosen_start: bool) -> BestPolicy:
    return (BestByModel if task.model else LatestUnlessWorse if task.finite else BestPolicy)(
        task, initial, chosen_start
    )

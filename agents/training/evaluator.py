"""A run's evaluations: when they are due, which policy is the best, and whether it solves the task.

Validation episodes give the greedy curve and choose the best policy. The highest of many noisy scores is too high, so
the chosen policy is then tested on other starts. Only that test can call a task solved, and its score is the one that
a run reports. A lander is validated in the compiled physics that it trains in, and tested in Box2D.

Each evaluation is a generator, which yields between steps so that the run can pause. It changes nothing until its last
step, so one that a checkpoint cuts short is simply taken again.
"""

import copy
import math
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from upright.agents.files.policy_file import policy_from_state
from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.sim.core.seeds import first_seed
from upright.sim.core.task import EXACT, Task

from .best_policy import BestPolicy, best_policy
from .evaluation import SOLVED_EPISODES, Scores, evaluate_against, full_count, play_test, scored
from .history import History, Snapshot

# Evaluations thin out as a run goes on: the gap between two is at least this share of its steps so far.
LEAST_GAP_SHARE = 1 / 20
LEAST_GAP_SHARE_OF_PLANNER = 1 / 4
SOLVED_GAP_FACTOR = 4  # the gaps are this much longer once the task is solved
# Where the physics is the main cost, training takes this many steps for each step that an evaluation took.
STEPS_PER_EVALUATION_STEP = 2
STEPS_PER_EVALUATION_STEP_ONCE_SOLVED = 5


class Moment(NamedTuple):
    """How far a run had got when it was evaluated."""

    step: int
    episode: int
    seconds: float  # of CPU time spent learning
    may_solve: bool  # false until training has finished an episode


class EvaluationProgress(NamedTuple):
    label: str
    done: int  # episodes
    total: int
    steps: int  # played so far; in a slow environment this moves long before an episode ends


class Evaluator:
    """Evaluates one run's policies, and records the results in its `History`."""

    def __init__(self, task: Task, run_seed: int, initial: Policy, given_initial: bool, plans: bool) -> None:
        """`given_initial` is true if the user gave the `initial` policy, and `plans` if the learner is a planner."""
        self.seed = first_seed(run_seed, evaluation=True)  # of the next validation episode
        self.latest = initial  # the last policy to be evaluated
        self._plans = plans
        self.start_again(task, initial, given_initial, 0)

    def start_again(self, task: Task, initial: Policy, given_initial: bool, step: int) -> None:
        """Forget what was best and solved, as when the task has changed."""
        self.task = task
        # From a single start, a policy may land in one physics and crash in the other. So validate where it is tested.
        validated_in = task.judged if task.deterministic else task
        self.selection = best_policy(validated_in, initial, given_initial, self._plans)
        self.solved_at: int | None = None  # the row of `History.evaluations` at which the task was solved
        self.next_step = step  # the next evaluation is due once the run is past this step
        self._tested: Policy | None = None  # with its test score
        self._tested_at_stop: Policy | None = None  # likewise, but no checkpoint holds it
        self._unscheduled: Policy | None = None  # see `keep_best`
        self._playing: tuple[str, Scores] | None = None

    @property
    def best(self) -> Policy:
        """The best policy so far. It carries its test score once it has one.

        That is the one tested at a stop, if the run has not been evaluated since. Otherwise it is the better of the
        selection's policy and any that `keep_best` was given.
        """
        if self._tested_at_stop is not None:
            return self._tested_at_stop
        best = self._best_of(self.selection)
        return self._as_tested(best) or best

    @property
    def solved(self) -> bool:
        if self._tested_at_stop is not None and self.selection.solves(self._tested_at_stop):
            return True
        return self.solved_at is not None

    @property
    def progress(self) -> EvaluationProgress | None:
        """How far the evaluation under way has got."""
        if self._playing is None:
            return None
        label, scores = self._playing
        total = full_count(self.task)
        return EvaluationProgress(label, min(scores.played, total), total, scores.steps)

    def keep_best(self, policy: Policy) -> None:
        """Note a policy from outside the scheduled evaluations, such as one that the run reached after its checkpoint.

        It is the best until the run does better. It changes no later evaluation, so the run goes on as it would have.
        """
        if self._unscheduled is None or self.selection.rank(policy) >= self.selection.rank(self._unscheduled):
            self._unscheduled = policy

    def routine(self, policy: Policy, moment: Moment, history: History, eval_every: int) -> Iterator[None]:
        """Play a few episodes for the curve, and all of them for a policy that may be the best or solve the task."""
        selection = copy.copy(self.selection)
        threshold = selection.threshold(policy)
        unsolved = self.solved_at is None and moment.may_solve
        if unsolved and self.task.solved_score is not None and selection.has_learnt(policy):
            threshold = min(threshold, self.task.solved_score)
        policy, scores = yield from self._validate(policy, selection, threshold)

        steps_played, tested = scores.steps, self._tested
        if unsolved and not self.task.scored_exactly and selection.solves(policy):
            candidate, test_scores = yield from self._test(policy, give_up=True)
            steps_played += test_scores.steps
            if selection.solves(candidate):
                selection.policy, tested = policy, candidate

        self._record(policy, scores, moment, history)
        self._conclude(selection, tested, moment, history)
        self.next_step = moment.step + self._gap(moment.step, eval_every, steps_played)

    def final(self, policy: Policy, moment: Moment, history: History) -> Iterator[None]:
        """Validate the last policy against the best, and test whichever wins."""
        selection = copy.copy(self.selection)
        threshold = -math.inf  # for the first policy to have learnt anything, which will be the best
        if selection.has_learnt(selection.policy) or not (selection.has_learnt(policy) and selection.chooses):
            yield from selection.evaluate_in_full(self.seed)
            threshold = selection.threshold(policy)
        policy, scores = yield from self._validate(policy, selection, threshold)
        tested = yield from self._test_the_best(selection)
        self._unscheduled = None
        self._record(policy, scores, moment, history)
        self._conclude(selection, tested, moment, history)

    def after_divergence(self, moment: Moment, history: History) -> Iterator[None]:
        """Test the best policy, since there is no last one to compare it with."""
        selection = copy.copy(self.selection)
        yield from selection.evaluate_in_full(self.seed)
        tested = yield from self._test_the_best(selection)
        self._unscheduled = None
        self._conclude(selection, tested, moment, history)

    def at_a_stop(self, latest: Policy) -> None:
        """Validate the latest policy and test the best one, when the user stops a run.

        A stop must be quick, so slow physics (any that is not `batched`) gets few episodes or none. So does a policy
        that plans as it plays.
        """
        selection = copy.copy(self.selection)
        first_to_learn = selection.has_learnt(latest) and not selection.has_learnt(selection.policy)
        is_quick = not isinstance(latest, PlanningPolicy)
        if selection.task.batched and is_quick:
            finish(self._validate(latest, selection, -math.inf if first_to_learn else selection.threshold(latest)))
        elif first_to_learn:
            finish(self._validate(latest, selection, math.inf))  # out of reach, so it plays only one batch
        self.keep_best(selection.policy)
        if is_quick and (self.task.judged.batched or (selection.task.batched and selection.solves(selection.policy))):
            self._tested_at_stop = finish(self._test_the_best(selection))
        self._playing = None

    def continue_from(self, history: History) -> None:
        """For a run that starts from another's snapshot: go on from the evaluations that were recorded by then."""
        first, rows = history.snapshots[0], history.evaluations.rows
        if first.step == 0:  # those initial weights may not be the ones that this run drew
            self.start_again(self.task, first.policy, self.selection.given_initial, 0)
        best = self.selection.policy = max((one.policy for one in history.snapshots), key=self.selection.rank)
        self.next_step = history.snapshots[-1].step
        self.seed += SOLVED_EPISODES * len(rows)  # each evaluation has that many seeds to itself
        if self.selection.solves(best):
            solving = (rows["score"] >= self.task.solved_score) & (rows["episodes"] >= best.score_episodes)
            self.solved_at = int(np.argmax(solving & (rows["step"] > 0)))

    def _validate(
        self, policy: Policy, selection: BestPolicy, threshold: float
    ) -> Generator[None, None, tuple[Policy, Scores]]:
        """Score a policy, stopping early if it is unlikely to reach the threshold, and offer it to the selection."""
        scores = Scores()
        self._playing = "Evaluating", scores
        yield from evaluate_against(policy, selection.task, self.seed, threshold, scores)
        policy = scored(policy, scores)
        yield from selection.consider(policy, self.seed, scores.std)
        return policy, scores

    def _test(self, policy: Policy, give_up: bool) -> Generator[None, None, tuple[Policy, Scores]]:
        """Score a policy on the test starts. With `give_up`, stop early if it is unlikely to solve the task."""
        scores = Scores()
        self._playing = "Final test", scores
        line = self.task.solved_score
        yield from play_test(policy, self.task, line if give_up and line is not None else -math.inf, scores)
        return scored(policy, scores), scores

    def _test_the_best(self, selection: BestPolicy) -> Generator[None, None, Policy]:
        """The policy to keep, with its test score. One that fails does not replace one that has passed."""
        selection.policy = self._best_of(selection)
        tested = self._as_tested(selection.policy)
        if tested is None:
            tested, _ = yield from self._test(selection.policy, give_up=False)
        earlier = self._tested
        if earlier and selection.solves(earlier) and not (selection.solves(tested) or self.task.scored_exactly):
            selection.policy = tested = earlier
        return tested

    def _as_tested(self, policy: Policy) -> Policy | None:
        return self._tested if self._tested is not None and self._tested.steps == policy.steps else None

    def _best_of(self, selection: BestPolicy) -> Policy:
        """The selection's policy, or a better one that `keep_best` was given."""
        if self._unscheduled is None:
            return selection.policy
        return max(selection.policy, self._unscheduled, key=selection.rank)

    def _record(self, policy: Policy, scores: Scores, moment: Moment, history: History) -> None:
        estimate = float(np.mean(scores.estimates)) if scores.estimates else math.nan
        discounted = float(np.mean(scores.discounted)) if scores.discounted else math.nan
        history.evaluations.add(
            moment.step, moment.episode, moment.seconds, scores.mean, scores.played, estimate, discounted
        )
        if scores.received:
            history.add_diagnostics(
                moment.step, {"start value": estimate, "real return": float(np.mean(scores.received))}
            )
        history.add_snapshot(Snapshot(moment.step, moment.episode, policy))
        self.latest = policy
        self.seed += SOLVED_EPISODES

    def _conclude(self, selection: BestPolicy, tested: Policy | None, moment: Moment, history: History) -> None:
        """Store an evaluation's results. The task counts as solved only while the policy to keep solves it."""
        self.selection, self._tested = selection, tested
        self._playing = self._tested_at_stop = None
        judged = selection.policy if self.task.scored_exactly else tested
        if judged is None:
            return
        if not selection.solves(judged):
            self.solved_at = None
        elif self.solved_at is None and moment.may_solve:
            self.solved_at = history.evaluations.count - 1

    def _gap(self, step: int, eval_every: int, steps_played: int) -> int:
        """The steps until the next evaluation."""
        solved = self.solved_at is not None
        gap = max(eval_every, int(step * (LEAST_GAP_SHARE_OF_PLANNER if self._plans else LEAST_GAP_SHARE)))
        if solved:
            gap *= SOLVED_GAP_FACTOR
        if self.task.batched:
            return gap
        return max(gap, steps_played * (STEPS_PER_EVALUATION_STEP_ONCE_SOLVED if solved else STEPS_PER_EVALUATION_STEP))

    def state(self) -> dict[str, Any]:
        return {
            "best": self.selection.policy.state(),
            "tested": self._tested and self._tested.state(),
            "latest": self.latest.state(),
            "chosen_start": self.selection.given_initial,
            "solved_at": self.solved_at,
            "next_step": self.next_step,
            "seed": self.seed,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.selection.policy = policy_from_state(state["best"])
        self.selection.given_initial = state["chosen_start"]
        self._tested = state["tested"] and policy_from_state(state["tested"])
        if self._tested and self._tested.judge not in (EXACT, self.task.judged.physics_name):
            self._tested = None  # the run has moved between a computer that has Box2D and one that lacks it
        self.latest = policy_from_state(state["latest"])
        self.solved_at = state["solved_at"]
        self.next_step = state["next_step"]
        self.seed = state["seed"]


def finish(evaluation: Generator[None, None, Any]) -> Any:
    """Run an evaluation to its end, and return its result."""
    while True:
        try:
            next(evaluation)
        except StopIteration as end:
            return end.value

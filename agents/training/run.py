"""One run: a learner, its budget, evaluations and best policy. The window, the command line and studies share it."""

import copy
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from time import perf_counter
from typing import Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

from upright.agents.files.policy_file import policy_from_state
from upright.agents.networks.network import Diverged
from upright.agents.policies.heads import HEADS
from upright.agents.policies.policy import Policy
from upright.agents.support.systems import work_seconds
from upright.agents.support.tensor_tree import all_finite
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError, notify
from upright.sim.core.task import Task
from upright.sim.core.worlds import Finished, first_seed

from .best_policy import BestPolicy, best_policy
from .config import Change, RunConfig, RunOptions, changed
from .evaluation import SOLVED_EPISODES, Scores, evaluate_against, scored, value_errors, with_score
from .history import KINDS, History, Snapshot, thinned
from .warm_up import warm_up

Outcome = Literal["budget", "solved", "diverged"]
Until = Callable[[], bool]
DIVERGED = "Learning diverged to NaN, so the run stopped and kept its last good policy. Try a lower learning rate."
_COUNTERS = (
    "ticks",
    "train_seconds",
    "eval_seconds",
    "solved_at",
    "next_evaluation",
    "next_diagnostic",
    "evaluation_seed",
)


class Run:
    """Call `advance` until `outcome` is set. How the calls slice the run never changes what it learns."""

    def __init__(self, config: RunConfig, start: Policy | None = None) -> None:
        self.config, self.task, self.start = config, config.task, start
        self.learner = config.algorithm(config.settings, config.task, config.options.seed, config.engine)
        self.learner.worlds.on_episode = self._log_episode
        if start is not None:
            self.learner.adopt_policy(start)
        warm_up(self.task)
        if not self.task.repeats:
            notify(
                f"{self.task.title} does not repeat an episode from its seed and actions. It trains all the same, but "
                "a seed gives another run each time, and there are no replays or pictures. Draw from self.np_random, "
                "let reset undo all that step does, and leave out wrappers such as NormalizeObservation, which "
                "Upright has no need of."
            )
        self.history = History()
        self.outcome: Outcome | None = None
        self.ticks = 0
        self.train_seconds = self.eval_seconds = 0.0  # CPU time of the one thread that does the work
        self.solved_at: int | None = None  # the row of `history.evaluations` that first showed it
        self.next_evaluation = self.next_diagnostic = 0
        self.evaluation_seed = first_seed(config.options.seed, evaluation=True)
        self._diverged = False
        self.last_good = self.policy()
        if self.last_good.head.continuous != (continuous := self.task.action_space.continuous):
            kinds = ", ".join(kind for kind, head in HEADS.items() if head.continuous == continuous)
            raise UserError(
                f"{self.learner.title}'s brain is '{self.last_good.kind}'. {self.task.name} needs one of: {kinds}."
            )
        self._best = best_policy(self.task, self.last_good, chosen_start=start is not None)
        self._best_ahead: Policy | None = None
        self._evaluation: Iterator[None] | None = None
        self._changes_made = 0
        self._clock = 0.0  # thread time at which `train_seconds` was zero, for the slice in hand
        self._threads = ThreadpoolController()

    @property
    def steps(self) -> int:
        return self.learner.work_done()

    @property
    def episodes(self) -> Array:
        """The log of finished episodes. Worlds that end together may overshoot a budget; the surplus is left out."""
        return self.history.episodes.rows[: self.config.options.episodes or None]

    @property
    def best(self) -> Policy:
        own, ahead = self._best.policy, self._best_ahead
        return own if ahead is None else max(own, ahead, key=self._best.rank)

    def keep_best(self, policy: Policy) -> None:
        """Note a best from outside the run's own evaluations, such as one that it reached after its checkpoint.

        It stands until the run does better, and steers nothing, so the run goes on as it would have.
        """
        if self._best.rank(policy := self._best.as_judged_here(policy)) > self._best.rank(self.best):
            self._best_ahead = policy

    def score_at_a_stop(self) -> None:
        """Give what has been learnt its chance to be the best, where waiting for its turn would lose much."""
        if self.sound and self.outcome is None:
            self.keep_best(self._best.at_a_stop(self.policy(), self.evaluation_seed))

    @property
    def sound(self) -> bool:
        """Whether the learner can go on from here."""
        return not self._diverged and all_finite(self.learner.policy().state())

    @property
    def in_kernels(self) -> bool:
        """Whether the work in hand is mostly free of the GIL, and so leaves other threads room."""
        return (
            self.task.judged if self._evaluation else self.task
        ).batched and self.config.options.engine == "compiled"

    @property
    def solved(self) -> bool:
        return self.solved_at is not None or (self._best_ahead is not None and self._best.solves(self._best_ahead))

    @property
    def verdict(self) -> str:
        return ". ".join(filter(None, [self._standing, self._best.remark(self.best)]))

    @property
    def _standing(self) -> str:
        if self.solved_at is None:
            return "Solved" if self.solved else "Not solved" if self.task.solved_score is not None else "Finished"
        step, episode = self.history.evaluations.rows[["step", "episode"]][self.solved_at].tolist()
        spent = f"{step:,} backups" if self.learner.plans else f"{episode:,} episode{'s' * (episode != 1)}"
        return f"Solved after {spent}" if step else "Solved by the policy that it started from"

    @property
    def progress(self) -> float:
        """The share of the budget spent."""
        options = self.config.options
        spent = (self.steps, options.steps), (self.history.episodes.count, options.episodes)
        return (
            1.0
            if self.learner.nothing_left_to_learn()
            else min(1.0, max(used / budget for used, budget in spent if budget))
        )

    def policy(self) -> Policy:
        """The agent as it is now, or as it last was before it diverged."""
        policy = replace(self.learner.policy(), seed=self.config.options.seed)
        return policy if not self._diverged and all_finite(policy.state()) else self.last_good

    def last(self) -> Policy:
        """Like `policy`, but with its score if it has just been given one."""
        return self.last_good if self.outcome else self.policy()

    def change(self, name: str, value: Any) -> None:
        """Change a setting from now on, and record it so that the run can be repeated."""
        self._make_changes()
        settings, task = changed(self.learner.settings, self.task, name, value)
        value = getattr(settings if name in settings.live() else task.params, name)
        past, future = self.config.changes[: self._changes_made], self.config.changes[self._changes_made :]
        self.config = replace(self.config, changes=(*past, Change(self.ticks, self.steps, name, value), *future))
        self._make_changes()

    def go_on_from(self, policy: Policy, history: History) -> None:
        """For a new run: take up another's snapshot, and what it had recorded by then."""
        self.learner.see_as(policy)
        self.learner.go_on_from(policy, history.episodes.count)
        self.learner.worlds.steps = policy.steps  # the schedules read it
        self._make_changes()
        self.history, self.last_good, evaluations = history, self.policy(), history.evaluations.rows
        if (first := history.snapshots[0]).step == 0:  # those initial weights may not be the ones drawn here
            self._best = best_policy(self.task, first.policy, self._best.chosen_start)
        self._best.policy = max((one.policy for one in history.snapshots), key=self._best.rank)
        self.next_evaluation = self.next_diagnostic = self.steps
        if len(evaluations):
            self.train_seconds = float(evaluations["seconds"][-1])
            self.evaluation_seed += SOLVED_EPISODES * len(evaluations)
        if self._best.solves(best := self._best.policy):
            solving = (evaluations["score"] >= self.task.solved_score) & (
                evaluations["episodes"] >= best.score_episodes
            )
            self.solved_at = next(iter(np.flatnonzero(solving & (evaluations["step"] > 0)).tolist()), 0)

    def extend(self, steps: int) -> None:
        """Make the budget end this many steps from now."""
        self.replan(
            self.config.options.replace(steps=self.steps + steps, episodes=0, until_solved=False), self.pending_changes
        )

    @property
    def pending_changes(self) -> tuple[Change, ...]:
        return self.config.changes[self._changes_made :]

    def replan(self, options: RunOptions, changes: tuple[Change, ...]) -> None:
        """Replace the budget and the changes still to come. A finished run goes on if the budget now allows it."""
        changes = self.config.changes[: self._changes_made] + changes
        self.config, self._evaluation = replace(self.config, options=options, changes=changes), None
        if self.progress < 1 and not (options.until_solved and self.solved_at is not None):
            self.outcome = None

    def advance(self, seconds: float = math.inf, steps: float = math.inf, until: Until | None = None) -> None:
        """Work until `seconds` have passed, `steps` more are taken, a tick makes `until` true, or the run is over."""
        deadline, last_step = perf_counter() + seconds, self.steps + steps
        with self._threads.limit(limits=1), np.errstate(all="ignore"):
            while self.outcome is None and (self._evaluation or self.steps < last_step):
                try:
                    if self._evaluation:
                        self._evaluate(self._evaluation, deadline)
                    elif self.progress >= 1:
                        self._evaluation = self._final_evaluation()
                    elif self.steps > self.next_evaluation or not self.history.evaluations.count:
                        self._evaluation = self._routine_evaluation()
                    else:
                        self._learn(deadline, last_step, until)
                except (Diverged, FloatingPointError):
                    self._diverged, self._evaluation = True, self._evaluation_after_divergence()
                if perf_counter() >= deadline or (until and until()):
                    break

    def _learn(self, deadline: float, last_step: float, until: Until | None) -> None:
        options, learner, log = self.config.options, self.learner, self.history.episodes
        last_tick, change_step = self._make_changes()
        last_step = min(
            last_step, change_step, options.steps or math.inf, self.next_evaluation + 1, self.next_diagnostic + 1
        )
        last_episode = options.episodes or math.inf
        self._clock = work_seconds() - self.train_seconds
        while True:
            learner.tick()
            self.ticks += 1
            if learner.work_done() >= last_step or log.count >= last_episode or self.ticks >= last_tick:
                break
            if learner.nothing_left_to_learn() or perf_counter() >= deadline or (until and until()):
                break
        self.train_seconds = work_seconds() - self._clock
        if self.steps > self.next_diagnostic:
            self.history.add_diagnostics(self.steps, self.learner.diagnostics() | self._against_the_truth())
            self.next_diagnostic = self.steps + max(options.eval_every // 4, self.steps // 200)

    def _against_the_truth(self) -> dict[str, float]:
        if self.task.model is None:
            return {}
        found = {"episode length": float(self.episodes["length"][-20:].mean())} if len(self.episodes) else {}
        if (errors := value_errors(self.policy(), self.task)) is not None:
            found["value error"] = float(np.sqrt(np.nanmean(errors**2)))
        return found

    def _make_changes(self) -> tuple[float, float]:
        """Apply the changes that are due, and return the tick or the step of the next."""
        for change in self.pending_changes:
            if change.tick is None:
                if change.step > self.steps:
                    return math.inf, change.step
                past, made = self.config.changes[: self._changes_made], change._replace(tick=self.ticks)
                self.config = replace(self.config, changes=(*past, made, *self.pending_changes[1:]))
            elif change.tick > self.ticks:
                return change.tick, math.inf
            self.learner.settings, task = changed(self.learner.settings, self.task, change.name, change.value)
            if task is not self.task:
                self._change_world(task)
            self._changes_made += 1
        return math.inf, math.inf

    def _change_world(self, task: Task) -> None:
        """What was best, and solved, was so in another world."""
        self.task = self.learner.task = task
        self.learner.worlds.rebuild(task)
        self._best = best_policy(task, with_score(self.policy()), chosen_start=self.steps > 0)
        self._best_ahead = self.solved_at = self._evaluation = None
        self.next_evaluation = self.steps

    def _log_episode(self, episode: Finished) -> None:
        seconds = work_seconds() - self._clock
        score, shaped_score, length, kind, step = episode
        self.history.episodes.add(step, score, length, KINDS.index(kind), seconds, shaped_score)

    def _evaluate(self, evaluation: Iterator[None], deadline: float) -> None:
        started = work_seconds()
        for _ in evaluation:
            if perf_counter() >= deadline:
                break
        else:
            self._evaluation = None
        self.eval_seconds += work_seconds() - started

    # An evaluation changes nothing until its last step, so one that a checkpoint cuts short is simply taken again.

    def _routine_evaluation(self) -> Iterator[None]:
        """A few episodes for the curve; all hundred only for a policy that may solve the task, or beat the best.

        With a scout, the curve gets a point once the run is a third older than at the last. After solving, the judge
        hears the contender once the run is three times as old as at the last trial.
        """
        policy, best, seed, rows = (
            self._checked_policy(),
            copy.copy(self._best),
            self.evaluation_seed,
            self.history.evaluations.rows,
        )
        solved, played = self.solved_at is not None, 0
        promising = (yield from best.scout(policy, seed)) and not (solved and best.stand_in)
        if solved and self.steps >= 3 * best.last_trial:
            yield from best.try_contender(seed, self.steps)
        if promising or not len(rows) or self.steps >= rows["step"][-1] * 4 / 3:
            played = (yield from self._challenge(policy, best, best.bar_for(policy) if promising else math.inf)).steps
        self._best, self.evaluation_seed = best, seed + SOLVED_EPISODES
        # They thin out as a run ages or succeeds. Where physics is the main cost, training earns back their steps.
        solved = self.solved_at is not None
        gap = max(self.config.options.eval_every, self.steps // (4 if self.learner.plans else 20)) * (
            4 if solved else 1
        )
        self.next_evaluation = self.steps + max(gap, 0 if self.task.batched else played * (5 if solved else 2))
        if solved and self.config.options.until_solved:
            self.outcome = "solved"

    def _final_evaluation(self) -> Iterator[None]:
        """Score the best policy in full, if a few lucky episodes chose it, and then the last against it."""
        policy, best, seed = self._checked_policy(), copy.copy(self._best), self.evaluation_seed
        bar = -math.inf  # for the first to have learnt anything, which will be the best
        if best.rank(best.policy)[0] >= best.rank(policy)[0]:
            yield from best.try_contender(seed, self.steps)
            yield from best.prove(seed)
            if best.stand_in is None:
                bar = best.bar_for(policy)
            elif not (yield from best.scout(policy, seed, in_full=True)):
                bar = math.inf
        yield from self._challenge(policy, best, bar, last=True)
        self.outcome, self.evaluation_seed = "budget", seed + SOLVED_EPISODES

    def _evaluation_after_divergence(self) -> Iterator[None]:
        yield from self._best.try_contender(self.evaluation_seed, self.steps)
        yield from self._best.prove(self.evaluation_seed)
        self.outcome = "diverged"

    def _checked_policy(self) -> Policy:
        if (policy := self.policy()) is self.last_good:
            raise Diverged
        return policy

    def _challenge(
        self, policy: Policy, best: BestPolicy, bar: float, last: bool = False
    ) -> Generator[None, None, Scores]:
        """Evaluate a policy against a copy of the best, and then record it all."""
        history, scores = self.history, Scores()
        yield from evaluate_against(policy, best.task, self.evaluation_seed, bar, scores)
        yield from best.consider(policy := scored(policy, scores), self.evaluation_seed, scores.std)
        yield from best.sharpen(self.evaluation_seed) if last else ()
        if best.stand_in and bar < math.inf:  # this was the contender's trial
            best.contender, best.last_trial = None, self.steps
        self._best, self.last_good = best, policy
        beliefs = [float(np.mean(values)) if values else math.nan for values in (scores.estimates, scores.discounted)]
        history.evaluations.add(
            self.steps, len(self.episodes), self.train_seconds, scores.mean, scores.played, *beliefs
        )
        earlier = tuple(snapshot for snapshot in history.snapshots if snapshot.step < self.steps)
        history.snapshots = thinned((*earlier, Snapshot(self.steps, len(self.episodes), policy)))
        played = len(self.episodes) or best.chosen_start or not self.learner.worlds.count
        if self.solved_at is None and played and best.solves(best.policy):
            self.solved_at = history.evaluations.count - 1
        return scores

    def close(self) -> None:
        """It will train no further."""
        self._evaluation = None
        self.learner.worlds.close()

    def state(self) -> dict[str, Any]:
        counters = {name: getattr(self, name) for name in _COUNTERS}
        return self._best.state() | {
            "last_good": self.last_good.state(),
            "counters": counters,
            "outcome": self.outcome,
            "learner": self.learner.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.last_good = policy_from_state(state["last_good"])
        self.learner.see_as(self.last_good)
        self.learner.restore(state["learner"])
        self.ticks = state["counters"]["ticks"]
        self._make_changes()
        self._best.restore(state)
        for name in _COUNTERS:
            setattr(self, name, state["counters"][name])
        self.outcome = state["outcome"]
        if (best := self._best.as_judged_here(self._best.policy)) is not self._best.policy:
            self._best.policy, self.solved_at = best, self.solved_at if self._best.solves(best) else None

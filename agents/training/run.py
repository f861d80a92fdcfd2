"""One run: a learner, its budget, evaluations and best policy. The window, the command line and studies share it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter, thread_time
from typing import Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

from ...sim.arrays import Array
from ...sim.errors import UserError
from ...sim.worlds import Finished, first_seed
from ..files.policy_file import policy_from_state, policy_state
from ..files.tensor_tree import all_finite
from ..networks.functions import Layers
from ..networks.network import Diverged
from ..policy import Policy
from .config import Change, RunConfig, changed
from .evaluation import SOLVED_EPISODES, Scores, examine
from .history import KINDS, History, Snapshot, thinned
from .warm_up import warm_up

Outcome = Literal["budget", "solved", "diverged"]
DIVERGED = "Learning diverged to NaN, so the run stopped and kept its last good policy. Try a lower learning rate."
_COUNTERS = ("ticks", "train_seconds", "eval_seconds", "solved_at", "next_exam", "next_reading", "exam_seed")


class Run:
    """Call `advance` until `outcome` is set. How the calls slice the run never changes what it learns."""

    def __init__(self, config: RunConfig, start: Policy | None = None) -> None:
        self.config, self.task, self.start = config, config.task, start
        self.learner = config.algorithm(config.settings, config.task, config.options.seed, config.engine)
        self.learner.worlds.on_episode = self._log_episode
        if start is not None:
            self._adopt(start)
        warm_up()
        self.history = History()
        self.outcome: Outcome | None = None
        self.ticks = 0
        self.train_seconds = self.eval_seconds = 0.0  # CPU time of the one thread that does the work
        self.solved_at: int | None = None  # the row of `history.evaluations` that first showed it
        self.next_exam = self.next_reading = 0
        self.exam_seed = first_seed(config.options.seed, evaluation=True)
        self.best = self.last_good = self.policy()
        self._exam: Iterator[None] | None = None
        self._changes_made = 0
        self._clock = 0.0  # thread time at which `train_seconds` was zero, for the slice in hand
        self._threads = ThreadpoolController()

    @property
    def steps(self) -> int:
        return self.learner.worlds.steps

    @property
    def episodes(self) -> Array:
        """The log of finished episodes. Worlds that end together may overshoot a budget; the surplus is left out."""
        return self.history.episodes.rows[: self.config.options.episodes or None]

    @property
    def solved(self) -> bool:
        return self.solved_at is not None

    @property
    def verdict(self) -> str:
        if self.solved_at is None:
            return "Not solved" if self.task.solved_score is not None else "Finished"
        return f"Solved after {self.history.evaluations.rows['episode'][self.solved_at]:,} episodes"

    @property
    def progress(self) -> float:
        """The share of the budget spent."""
        options = self.config.options
        spent = (self.steps, options.steps), (self.history.episodes.count, options.episodes)
        return min(1.0, max(used / budget for used, budget in spent if budget))

    def policy(self) -> Policy:
        """The agent as it is now, or as it last was before it diverged."""
        policy = replace(self.learner.policy(), seed=self.config.options.seed)
        return policy if self.outcome != "diverged" and all_finite(policy_state(policy)) else self.last_good

    def last(self) -> Policy:
        """Like `policy`, but with its score if it has just been given one."""
        return self.last_good if self.outcome else self.policy()

    def change(self, name: str, value: Any) -> None:
        """Change a setting from now on, and record it so that the run can be repeated."""
        self._make_changes()
        value = getattr(changed(self.learner.settings, name, value), name)
        past, future = self.config.changes[: self._changes_made], self.config.changes[self._changes_made :]
        self.config = replace(self.config, changes=(*past, Change(self.ticks, self.steps, name, value), *future))
        self._make_changes()

    def extend(self, steps: int) -> None:
        """Give the run this many steps more than it has taken."""
        options = self.config.options.replace(steps=self.steps + steps, episodes=0, until_solved=False)
        self.config, self.outcome, self._exam = replace(self.config, options=options), None, None

    def advance(self, seconds: float = math.inf, steps: float = math.inf) -> None:
        """Work until `seconds` have passed, `steps` more steps are taken, or the run is over."""
        deadline, last_step = perf_counter() + seconds, self.steps + steps
        with self._threads.limit(limits=1), np.errstate(all="ignore"):
            try:
                while self.outcome is None and (self._exam or self.steps < last_step):
                    if self._exam:
                        self._evaluate(self._exam, deadline)
                    elif self.progress >= 1:
                        self._exam = self._final_exam()
                    elif self.steps > self.next_exam or not self.history.evaluations.count:
                        self._exam = self._routine_exam()
                    else:
                        self._learn(deadline, last_step)
                    if perf_counter() >= deadline:
                        break
            except Diverged:
                self.outcome, self._exam = "diverged", None

    def _learn(self, deadline: float, last_step: float) -> None:
        options, worlds, log, tick = self.config.options, self.learner.worlds, self.history.episodes, self.learner.tick
        last_tick = self._make_changes()
        last_step = min(last_step, options.steps or math.inf, self.next_exam + 1, self.next_reading + 1)
        last_episode = options.episodes or math.inf
        self._clock = thread_time() - self.train_seconds
        while True:
            tick()
            self.ticks += 1
            if worlds.steps >= last_step or log.count >= last_episode or self.ticks >= last_tick:
                break
            if perf_counter() >= deadline:
                break
        self.train_seconds = thread_time() - self._clock
        if self.steps > self.next_reading:
            self.history.add_readings(self.steps, self.learner.diagnostics())
            self.next_reading = self.steps + max(options.eval_every // 4, self.steps // 200)

    def _make_changes(self) -> float:
        """Apply the changes that are due, and return the tick of the next."""
        for change in self.config.changes[self._changes_made :]:
            if change.tick > self.ticks:
                return change.tick
            self.learner.settings = changed(self.learner.settings, change.name, change.value)
            self._changes_made += 1
        return math.inf

    def _log_episode(self, episode: Finished) -> None:
        seconds = thread_time() - self._clock
        self.history.episodes.add(episode.step, episode.score, episode.length, KINDS.index(episode.kind), seconds)

    def _evaluate(self, exam: Iterator[None], deadline: float) -> None:
        started = thread_time()
        for _ in exam:
            if perf_counter() >= deadline:
                break
        else:
            self._exam = None
        self.eval_seconds += thread_time() - started

    # An exam changes nothing until its last step, so one that a checkpoint cuts short is simply taken again.

    def _routine_exam(self) -> Iterator[None]:
        """A few episodes for the curve; all hundred only for a policy that may solve the task, or beat the best."""
        policy, scores, goal = self._checked_policy(), Scores(), self.task.solved_score
        bar = math.inf if goal is None else math.nextafter(self.best.score or 0, math.inf) if self.solved else goal
        yield from examine(policy, self.task, self.exam_seed, bar, scores)
        self._record(policy, scores)
        # Exams thin out as a run ages or succeeds. Where physics is the main cost, training earns back their steps.
        gap = max(self.config.options.eval_every, self.steps // 20) * (4 if self.solved else 1)
        self.next_exam = self.steps + max(gap, 0 if self.task.batched else scores.steps * (5 if self.solved else 2))
        if self.solved and self.config.options.until_solved:
            self.outcome = "solved"

    def _final_exam(self) -> Iterator[None]:
        """Score the best policy in full, if a few lucky episodes chose it, and then the last against it."""
        policy, best, scores = self._checked_policy(), self.best, Scores()
        if best.score_episodes < SOLVED_EPISODES:
            full = Scores()
            yield from examine(best, self.task, self.exam_seed, -math.inf, full)
            best = replace(best, score=full.mean, score_episodes=SOLVED_EPISODES)
        yield from examine(policy, self.task, self.exam_seed, best.score or 0, scores)
        self.best = best
        self._record(policy, scores)
        self.outcome = "budget"

    def _checked_policy(self) -> Policy:
        if (policy := self.policy()) is self.last_good:
            raise Diverged
        return policy

    def _record(self, policy: Policy, scores: Scores) -> None:
        history, count, goal = self.history, len(scores.returns), self.task.solved_score
        self.last_good = policy = replace(policy, score=scores.mean, score_episodes=count)
        self.exam_seed += SOLVED_EPISODES
        beliefs = [float(np.mean(values)) if values else math.nan for values in (scores.estimates, scores.discounted)]
        history.evaluations.add(self.steps, len(self.episodes), self.train_seconds, scores.mean, count, *beliefs)
        earlier = tuple(snapshot for snapshot in history.snapshots if snapshot.step < self.steps)
        history.snapshots = thinned((*earlier, Snapshot(self.steps, len(self.episodes), policy)))
        if (
            self.best.score is None
            or scores.mean > self.best.score
            or (scores.mean == self.best.score and count == 100)
        ):
            self.best = policy
        proven = self.best.score_episodes == SOLVED_EPISODES
        if not self.solved and proven and goal is not None and (self.best.score or 0) >= goal:
            self.solved_at = history.evaluations.count - 1

    def _adopt(self, start: Policy) -> None:
        """Begin from another policy's actor instead of from random weights."""
        mine = self.learner.policy()
        if not (
            start.kind == mine.kind == "logits"
            and isinstance(start.actor, Layers)
            and isinstance(mine.actor, Layers)
            and (start.actor.sizes, start.actor.activation) == (mine.actor.sizes, mine.actor.activation)
            and np.array_equal([start.shift, start.scale], [mine.shift, mine.scale])
        ):
            raise UserError("To start from a policy, the run needs a softmax actor with the same layers and scaling.")
        vars(self.learner)["actor"].load(start.actor)

    def state(self) -> dict[str, Any]:
        policies = {"best": policy_state(self.best), "last_good": policy_state(self.last_good)}
        counters = {name: getattr(self, name) for name in _COUNTERS}
        return policies | {"counters": counters, "outcome": self.outcome, "learner": self.learner.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        self.best, self.last_good = policy_from_state(state["best"]), policy_from_state(state["last_good"])
        for name in _COUNTERS:
            setattr(self, name, state["counters"][name])
        self.outcome = state["outcome"]
        self._make_changes()

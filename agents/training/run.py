"""One run: a learner, its budget, evaluations and best policy. The window, the command line and studies share it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

from upright.agents.algorithms.catalogue import ticks_in_batches
from upright.agents.algorithms.learner import Learner
from upright.agents.diagnosis.diagnose import diagnose
from upright.agents.diagnosis.evidence import Evidence
from upright.agents.diagnosis.finding import Finding
from upright.agents.diagnosis.survey import survey
from upright.agents.files.policy_file import policy_from_state
from upright.agents.networks.network import Diverged
from upright.agents.policies.heads import HEADS
from upright.agents.policies.policy import Policy
from upright.agents.preferences.choices import Choices
from upright.agents.preferences.feedback import Feedback
from upright.agents.support.systems import work_seconds
from upright.agents.support.tensor_tree import all_finite
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError, notify
from upright.sim.core.experience import ONE_TICK, UNLIMITED, Allowance
from upright.sim.core.task import Task
from upright.sim.core.worlds import Worlds

from .config import Change, RunConfig, RunOptions, changed
from .evaluation import Scores, play_test, scored, value_errors, with_score
from .evaluator import EvaluationProgress, Evaluator, Moment
from .evidence import gather, tuned_settings
from .experience import experience_for
from .history import History
from .latest_evaluator import LatestEvaluator
from .record import RunRecord
from .successes import Successes
from .verdict import verdict
from .warm_up import warm_up

Outcome = Literal["budget", "solved", "diverged"]
Until = Callable[[], bool]
DIVERGED = "Learning diverged to NaN, so the run stopped and kept its last good policy. Try a lower learning rate."
CALL_SECONDS = 0.002  # a compiled loop is given about this long at a time
_COUNTERS = ("ticks", "train_seconds", "eval_seconds", "next_diagnostic")


@cache
def _thread_pools(engine: str) -> ThreadpoolController:
    """The libraries with threads of their own. Finding them is slow, and only a new engine loads more."""
    return ThreadpoolController()


class Run(RunRecord):
    """Call `advance` until `outcome` is set. How the calls slice the run never changes what it learns."""

    def __init__(
        self, config: RunConfig, start: Policy | None = None, diagnostics: bool = True, choices: Choices | None = None
    ) -> None:
        """Without `diagnostics` it records no loss, entropy and the like. A study has no use for them.

        `choices` are those that a run with `config.preferences` already has.
        """
        self.config, self.start = config, start
        self.task = config.task
        self.learner = config.algorithm(config.settings, config.task, config.options.seed, config.engine)
        self.feedback: Feedback | None = None  # if it learns from choices
        if config.preferences:
            self.feedback = Feedback(self.learner, config.preferences, config.options.seed, choices)
        own_reward = self.feedback.rewards if self.feedback else None
        self.data = config.load_data()
        self.experience = experience_for(self.learner, config.options.seed, self.data, own_reward)
        self.experience.on_episodes = self._log_episodes
        self.learner.begin(self.experience)
        if start is not None:
            self.learner.adopt_policy(start)
        warm_up(config.algorithm, self.task, config.settings)
        for notice in self.task.notices():
            notify(notice)
        self.history = History()
        self.outcome: Outcome | None = None
        self.ticks = 0
        self.train_seconds = self.eval_seconds = 0.0  # CPU time of the one thread that does the work
        self.next_diagnostic = 0 if diagnostics else UNLIMITED
        self._diverged = False
        self._successes = Successes(self.worlds) if self.worlds and self.task.external and diagnostics else None
        initial = self._frozen()
        if initial.head.continuous != self.task.action_space.continuous:
            kinds = [kind for kind, head in HEADS.items() if head.continuous == self.task.action_space.continuous]
            raise UserError(
                f"{self.learner.title}'s brain is '{initial.kind}'. {self.task.name} needs one of: {', '.join(kinds)}."
            )
        evaluator = LatestEvaluator if self.feedback else Evaluator
        self.evaluator = evaluator(self.task, config.options.seed, initial, start is not None, self.learner.plans)
        self._evaluation: Iterator[None] | None = None
        self._changes_made = 0
        self._clock = 0.0  # thread time at which `train_seconds` was zero, for the slice in hand
        self._last_timed = 0, 0.0  # a step, and `train_seconds` at it
        self._ticks_per_call = 1
        self.pauses_after_evaluations = False  # whether `advance` returns as soon as one ends

    @property
    def worlds(self) -> Worlds | None:
        """The worlds that it trains in. A planner has none, nor has a run from data."""
        return self.experience if isinstance(self.experience, Worlds) else None

    @property
    def steps(self) -> int:
        return self.learner.work_done()

    @property
    def config_values(self) -> dict[str, Any]:
        return self.config.to_dict()

    @property
    def episodes(self) -> Array:
        return self.history.episodes.rows[: self.config.options.episodes or None]

    @property
    def best(self) -> Policy:
        """The best policy. Once the run is over, its score is from starts that neither trained it nor chose it."""
        return self.evaluator.best

    @property
    def last_good(self) -> Policy:
        """The last policy to be evaluated."""
        return self.evaluator.latest

    def score_at_a_stop(self) -> None:
        """Evaluate the run out of turn, so that what it has learnt since its last evaluation is not lost."""
        if self.is_finite and self.outcome is None:
            self.evaluator.at_a_stop(self.policy())

    @property
    def is_finite(self) -> bool:
        """Whether the learner is free of NaN and infinity, and so can go on from here."""
        return not self._diverged and all_finite(self.learner.policy().state())

    @property
    def in_kernels(self) -> bool:
        """Whether the work in hand is mostly free of the GIL, and so leaves other threads room."""
        task = self.task.judged if self._evaluation else self.task
        return task.batched and self.config.options.engine == "compiled" and self.feedback is None

    @property
    def is_waiting(self) -> bool:
        """Whether it cannot go on until a person has made a choice."""
        return self.feedback is not None and self.feedback.is_waiting and not self._evaluation

    @property
    def solved(self) -> bool:
        return self.evaluator.solved

    @property
    def solved_at(self) -> int | None:
        """The row of `history.evaluations` at which the task was solved."""
        return self.evaluator.solved_at

    @property
    def verdict(self) -> str:
        """Whether and when the task was solved, in a sentence or two."""
        row = None if self.solved_at is None else self.history.evaluations.rows[self.solved_at]
        return verdict(self.task, self.best, self.solved, row, self.config.step_name, self.feedback is not None)

    def evidence(self) -> Evidence:
        """What a diagnosis reads. Make it on the training thread; any thread may then read it."""
        return gather(self.config.to_dict(), self.history, self.steps, self.outcome, self.solved)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Why it is not learning, and what to try. There are none if it is going well."""
        return diagnose(self.evidence())

    @property
    def is_evaluating(self) -> bool:
        return self._evaluation is not None

    @property
    def evaluation_progress(self) -> EvaluationProgress | None:
        """How far the evaluation under way has got, if there is one."""
        return self.evaluator.progress if self._evaluation else None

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
        policy = self._frozen()
        return policy if not self._diverged and all_finite(policy.state()) else self.last_good

    def _frozen(self) -> Policy:
        return replace(self.learner.policy(), seed=self.config.options.seed)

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

    def load_snapshot(self, policy: Policy, history: History) -> None:
        """For a new run: take up another's snapshot, and what it had recorded by then."""
        self.learner.copy_scaling(policy)
        self.learner.load_snapshot(policy, history.episodes.count)
        self.experience.steps = policy.steps  # the schedules read it
        self._make_changes()
        self.history = history
        self.evaluator.continue_from(history)
        self.evaluator.latest = self.policy()
        self.next_diagnostic = self.steps
        if history.evaluations.count:
            self.train_seconds = float(history.evaluations.rows["seconds"][-1])

    def extend(self, steps: int) -> None:
        """Make the budget end this many steps from now."""
        self.replan(
            self.config.options.replace(steps=self.steps + steps, episodes=0, until_solved=False), self.pending_changes
        )

    def ask_for(self, comparisons: int) -> None:
        """For a run that learns from choices: change how many it asks for in all."""
        assert self.feedback is not None
        self.feedback.settings = self.feedback.settings.replace(comparisons=comparisons)
        self.config = replace(self.config, preferences=self.feedback.settings)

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
        with _thread_pools(self.config.options.engine).limit(limits=1), np.errstate(all="ignore"):
            while self.outcome is None and (self._evaluation or self.steps < last_step):
                try:
                    if self._evaluation:
                        self._evaluate(self._evaluation, deadline)
                        if self.pauses_after_evaluations:
                            break
                    elif self.progress >= 1:
                        self._evaluation = self._final_evaluation()
                    elif self.steps > self.evaluator.next_step or not self.history.evaluations.count:
                        self._evaluation = self._routine_evaluation()
                    elif self.is_waiting:
                        break
                    elif self.feedback and self.feedback.has_work:
                        self._take_feedback(self.feedback)
                    else:
                        self._learn(deadline, last_step, until)
                except (Diverged, FloatingPointError):
                    self._diverged, self._evaluation = True, self._evaluation_after_divergence()
                if perf_counter() >= deadline or (until and until()):
                    break

    def _take_feedback(self, feedback: Feedback) -> None:
        started = work_seconds()
        self.history.add_diagnostics(self.steps, feedback.work())
        self.train_seconds += work_seconds() - started

    def _learn(self, deadline: float, last_step: float, until: Until | None) -> None:
        """Tick until something is due: a change, a diagnostic, an evaluation, or the end of the slice or the run."""
        options, learner = self.config.options, self.learner
        log = self.history.episodes
        change_tick, change_step = self._make_changes()
        due = self.evaluator.next_step + 1, self.next_diagnostic + 1, change_step, options.steps or UNLIMITED
        last_step = math.ceil(min(last_step, *due, self.feedback.next_step if self.feedback else UNLIMITED))
        last_tick, last_episode = int(min(change_tick, UNLIMITED)), options.episodes or UNLIMITED
        in_batches = until is None and ticks_in_batches(type(learner))
        may_finish_early = type(learner).nothing_left_to_learn is not Learner.nothing_left_to_learn

        self._clock = work_seconds() - self.train_seconds
        self._last_timed = self.steps, self.train_seconds
        tick, work_done = learner.tick, learner.work_done
        timed = deadline < math.inf
        while True:
            if in_batches:
                self._tick_many(min(self._ticks_per_call, last_tick - self.ticks), last_step, last_episode - log.count)
            else:
                tick()
                self.ticks += 1
            if work_done() >= last_step or log.count >= last_episode or self.ticks >= last_tick:
                break
            if (timed and perf_counter() >= deadline) or (until and until()):
                break
            if may_finish_early and learner.nothing_left_to_learn():
                break
        self.train_seconds = work_seconds() - self._clock
        if self.steps > self.next_diagnostic:
            self._take_readings()

    def _take_readings(self) -> None:
        due_at = self.next_diagnostic
        self.next_diagnostic = self.steps + max(self.config.options.eval_every // 4, self.steps // 200)
        found = self.learner.diagnostics() | self._against_the_truth()
        if self._successes:
            found |= self._successes.reading()
        if self.feedback and len(self.episodes):
            found["learnt return"] = float(self.episodes["shaped_return"][-20:].mean())
        if self.learner.readings_are_due(due_at, self.next_diagnostic):
            found |= self.learner.readings()
        self.history.add_diagnostics(self.steps, found)

    def _tick_many(self, ticks: int, last_step: int, episodes: int) -> None:
        """One call of a learner whose compiled loop can take many ticks. Their number adapts to how long it took."""
        began = perf_counter()
        self.experience.allowance = Allowance(ticks, last_step, episodes)
        try:
            taken = self.learner.tick() or 1
        finally:
            self.experience.allowance = ONE_TICK
        self.ticks += taken
        seconds = perf_counter() - began
        if taken == self._ticks_per_call or (taken > 1 and seconds > 2 * CALL_SECONDS):
            self._ticks_per_call = max(1, min(4 * taken, int(taken * CALL_SECONDS / (seconds + 1e-9))))

    def _against_the_truth(self) -> dict[str, float]:
        if self.task.model is None:
            return {}
        found = {"episode length": float(self.episodes["length"][-20:].mean())} if len(self.episodes) else {}
        if (errors := value_errors(self.learner.policy(), self.task)) is not None:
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
        self.experience.rebuild(task)
        self.evaluator.start_again(task, with_score(self.policy()), given_initial=self.steps > 0, step=self.steps)
        self._evaluation = self.history.survey = None

    def _log_episodes(self, episodes: Array) -> None:
        """Episodes that ended within one call of a compiled loop are timed by their steps."""
        first_step, first_seconds = self._last_timed
        seconds = work_seconds() - self._clock
        episodes["seconds"] = np.interp(episodes["step"], [first_step, self.steps], [first_seconds, seconds])
        self._last_timed = self.steps, seconds
        self.history.episodes.extend(episodes)

    def _evaluate(self, evaluation: Iterator[None], deadline: float) -> None:
        started = work_seconds()
        for _ in evaluation:
            if perf_counter() >= deadline:
                break
        else:
            self._evaluation = None
        self.eval_seconds += work_seconds() - started

    def _moment(self) -> Moment:
        never_plays = self.worlds is None or not self.worlds.count
        has_played = len(self.episodes) > 0 or self.evaluator.selection.given_initial or never_plays
        return Moment(self.steps, len(self.episodes), self.train_seconds, may_solve=has_played)

    def _routine_evaluation(self) -> Iterator[None]:
        options = self.config.options
        if self.history.survey is None and self.data is None and self.next_diagnostic != UNLIMITED:
            self.history.tuned = tuned_settings(self.task, self.config.algorithm)
            self.history.survey = yield from survey(self.task)
        yield from self.evaluator.routine(self._checked_policy(), self._moment(), self.history, options.eval_every)
        if self.solved_at is not None and options.until_solved:
            yield from self._test_the_last()
            self.outcome = "solved"

    def _final_evaluation(self) -> Iterator[None]:
        yield from self.evaluator.final(self._checked_policy(), self._moment(), self.history)
        yield from self._test_the_last()
        self.outcome = "budget"

    def _test_the_last(self) -> Iterator[None]:
        """In a run from data, score the last policy on the best one's test starts, since no evaluation chose it."""
        if self.data is None:
            return
        last, scores = self.last_good, Scores()
        if last.steps == self.best.steps:
            self.evaluator.latest = self.best
            return
        yield from play_test(last, self.task, -math.inf, scores)
        self.evaluator.latest = scored(last, scores)

    def _evaluation_after_divergence(self) -> Iterator[None]:
        yield from self.evaluator.after_divergence(self._moment(), self.history)
        self.outcome = "diverged"

    def _checked_policy(self) -> Policy:
        if (policy := self.policy()) is self.last_good:
            raise Diverged
        return policy

    def close(self) -> None:
        """It will train no further."""
        self._evaluation = None
        self.experience.close()

    def state(self) -> dict[str, Any]:
        return {
            "counters": {name: getattr(self, name) for name in _COUNTERS},
            "outcome": self.outcome,
            "evaluator": self.evaluator.state(),
            "learner": self.learner.state(),
            "successes": self._successes and self._successes.state(),
        } | ({"feedback": self.feedback.state()} if self.feedback else {})

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.copy_scaling(policy_from_state(state["evaluator"]["latest"]))
        self.learner.restore(state["learner"])
        if self.feedback:
            self.feedback.restore(state["feedback"])
        self.ticks = state["counters"]["ticks"]
        self._make_changes()
        self.evaluator.restore(state["evaluator"])
        for name in _COUNTERS:
            setattr(self, name, state["counters"][name])
        self.outcome = state["outcome"]
        if self._successes and state.get("successes"):
            self._successes.restore(state["successes"])

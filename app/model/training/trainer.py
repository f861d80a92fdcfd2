"""Trains a run on another thread. The window sends it orders, and reads its latest `Progress`."""

import contextlib
import math
import queue
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from time import monotonic
from typing import Any, Literal, NamedTuple

from upright.agents.diagnosis.evidence import Evidence
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import CannotWrite
from upright.agents.training.config import RunConfig
from upright.agents.training.evaluator import EvaluationProgress
from upright.agents.training.fork import fork, fork_notice
from upright.agents.training.run import DIVERGED, Run
from upright.agents.training.run_folder import RunFolder, new_folder
from upright.app.model.frame_gate import FRAME_SECONDS, wait_for_gap
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Action
from upright.sim.core.worlds import WatchedEpisode

from .curves import Curves
from .pace import expected_share, watch_rate
from .stops import Examined, Stepper
from .story import NO_SUCCESS_YET, FirstSuccess, SuccessSoFar

REST_SECONDS = 0.01
EPISODE_PAUSE_SECONDS = 0.8  # at step pace, after the episode on stage has ended
PUBLISH_SECONDS = 0.05
_RARER_AT_FULL_PACE = 4  # publishing takes time from the run, and so does showing what was published
NOTICEABLE_SECONDS = 0.3  # a shorter evaluation is not mentioned, so that the status line does not flicker
State = Literal["running", "paused", "unsaved", "finished"]


@dataclass(frozen=True)
class Progress:
    """The state of a run at one moment, safe to read from the window's thread."""

    state: State
    curves: Curves
    policy: Policy
    best: Policy
    settings: Any  # as they are now
    steps: int
    share: float  # of the budget, or at the Slow pace of the steps that solving usually takes
    solved: bool
    verdict: str
    steps_per_second: float
    seconds_left: float
    evidence: Evidence  # for a diagnosis
    live: tuple[int, list[Action]] | None = None  # at step pace, the training episode to show
    examined: Examined | None = None  # while the microscope is open
    seeking: str = ""  # the microscope's breakpoint that a paused run is on its way to
    solved_step: int | None = None
    success: SuccessSoFar = NO_SUCCESS_YET
    steps_at_start: int = 0  # of a run that was resumed or forked
    evaluation: EvaluationProgress | None = None  # one that has held up the learning long enough to be noticed


class ForkOrder(NamedTuple):
    """The user's request to fork a run at a step, with some settings changed."""

    parent: Path
    step: int
    values: dict[str, Any]
    parent_goes_on: bool  # the parent keeps training beside the fork
    later_changes: bool  # the parent's changes after that step are made in the fork too


class _Phase(Enum):
    """How far a trainer has got. Only the training thread sets it."""

    WORKING = auto()
    CLOSING = auto()  # the run is over and saved, and its folder is being closed
    SAVED = auto()
    ENDED_UNSAVED = auto()  # it failed, or the user discarded it


class _Request(Enum):
    """What the user wants done with the run. Only the window's thread sets it."""

    TRAIN = auto()
    STOP = auto()  # and save it
    DISCARD = auto()


class _GivenUp(Exception):
    """The user stopped a run before it had a folder."""


class Trainer:
    """Trains one run. `work` runs on the training thread, and every other public method on the window's thread."""

    def __init__(self, open_folder: Callable[[], RunFolder], pace: str) -> None:
        self.pace = pace  # "step", "watch" or "full"
        self.progress: Progress | None = None  # None while preparing
        self.path: Path | None = None
        self.paused = False
        self.unattended = False  # nobody can be asked where to save it
        self.save_error = ""  # why its last save failed, while the run waits for the user to decide
        self.solving_speed = 0.0  # steps a real second up to solving, if it went at full pace all the way
        self.notices: deque[tuple[str, str]] = deque()  # a title, and the words
        self.preparing = "Preparing… The very first run compiles for some seconds."
        self.errors: deque[Exception] = deque()
        self.earlier_success: SuccessSoFar | None = None  # of a resumed run; set it before `work` begins
        self._open = open_folder
        self._orders: queue.SimpleQueue[Callable[[RunFolder], None]] = queue.SimpleQueue()
        self._phase = _Phase.WORKING
        self._request = _Request.TRAIN
        self._busy_steps = 0
        self._busy_seconds = 0.0
        self._always_at_full_pace = pace == "full"
        self._allowance = 0.0  # the steps that the pace allows now
        self._paced_at = monotonic()
        self._published_at = -math.inf
        self._learning_at = monotonic()  # when the run was last seen outside an evaluation
        self._recent: deque[tuple[float, int, float]] = deque(maxlen=40)  # time, steps, share
        self._live: tuple[int, list[Action]] | None = None
        self._watched: WatchedEpisode | None = None
        self._saves: list[threading.Event] = []
        self._stepper = Stepper()
        self._examining = False
        self._first_success: FirstSuccess | None = None
        self._steps_at_start = 0

    @classmethod
    def new(cls, config: RunConfig, pace: str, start: Policy | None = None, tensorboard: bool = False) -> "Trainer":
        return cls(lambda: RunFolder.create(Run(config, start), tensorboard=tensorboard), pace)

    @classmethod
    def resumed(cls, path: Path, pace: str) -> "Trainer":
        """A trainer for a stored run. One that had finished is given half as many steps again."""

        def reopen() -> RunFolder:
            folder = RunFolder.resume(path)
            if folder.run.outcome:
                folder.run.extend(max(1, folder.run.steps // 2))
            return folder

        return cls(reopen, pace)

    @classmethod
    def forked(cls, order: ForkOrder, pace: str, saved: threading.Event | None) -> "Trainer":
        """A trainer for a fork. If the parent is still training, its folder is read once `saved` is set."""

        def report(share: float) -> None:
            trainer.preparing = f"Repeating the run as far as the fork: {share:.0%}"
            wait_for_gap()
            if trainer.stopping:
                raise _GivenUp

        def branch() -> RunFolder:
            while saved and not saved.wait(0.02):
                report(0)
            run = fork(order.parent, order.step, order.values, report, order.later_changes)
            if run.config.fork and not run.config.fork.exact:
                trainer.notices.append(("Forked from a snapshot", fork_notice(run.config.fork)))
            return RunFolder.create(run)

        trainer = cls(branch, pace)
        return trainer

    @property
    def done(self) -> bool:
        return self._phase in (_Phase.SAVED, _Phase.ENDED_UNSAVED)

    @property
    def saved(self) -> bool:
        """Whether the run is over, and all of it is in its folder."""
        return self._phase is _Phase.SAVED

    @property
    def stopping(self) -> bool:
        return self._request is not _Request.TRAIN

    def pause(self, paused: bool = True) -> None:
        self.paused = paused
        self._orders.put(lambda folder: self._on_pause(folder, paused))

    def change(self, name: str, value: Any) -> None:
        self._orders.put(lambda folder: folder.run.change(name, value))

    def run_until(self, kind: str) -> None:
        """Pause at the next of one of the `STOPS`."""
        self.paused = True
        self._orders.put(lambda _: self._stepper.add(kind))

    def examine(self, wanted: bool) -> None:
        """Switch the explaining of updates on or off."""
        if wanted != self._examining:
            self._examining = wanted
            self._orders.put(lambda folder: self._publish(folder.run, "paused" if self.paused else "running"))

    def save(self) -> threading.Event:
        """Ask for a save. The event is set once that has been tried, or the run is over."""
        self._saves.append(tried := threading.Event())

        def save(folder: RunFolder) -> None:
            try:
                folder.save()
            finally:
                tried.set()

        self._orders.put(save)
        if self.done:
            tried.set()
        return tried

    def stop(self) -> None:
        if self._request is _Request.TRAIN:
            self._request = _Request.STOP
        self._orders.put(lambda _: None)  # to wake a paused run

    def save_again(self, elsewhere: Path | None = None) -> None:
        """Retry a failed last save, in the run's own folder or in a new one inside `elsewhere`."""
        self.save_error = ""
        self._orders.put(lambda folder: folder.move_to(new_folder(folder.run, elsewhere)) if elsewhere else None)

    def discard(self) -> None:
        """Give up a run whose last save failed."""
        self._request = _Request.DISCARD
        self.save_again()

    def leave(self) -> None:
        """Stop, and save wherever that can be done. It is for when the window closes and nobody can be asked."""
        self.unattended = True
        self.stop()

    def work(self) -> None:
        """Open the run, train it and save it. Errors are left in `errors` for the window."""
        try:
            with contextlib.closing(self._open()) as folder, contextlib.closing(folder.run):
                self.path = folder.path
                self._first_success = FirstSuccess(folder.run, self.earlier_success)
                self._steps_at_start = folder.run.steps
                if folder.run.worlds and not folder.run.task.batched:
                    folder.run.worlds.between_resets = wait_for_gap
                if folder.notice:
                    self.paused = True
                    self.notices.append(
                        ("Back to the checkpoint", f"{folder.notice} It is paused, for you to change its settings.")
                    )
                self._train(folder)
        except _GivenUp:
            pass
        except Exception as error:  # the window reports it
            self.errors.append(error)
        self._phase = _Phase.SAVED if self._phase is _Phase.CLOSING else _Phase.ENDED_UNSAVED
        for tried in self._saves:
            tried.set()

    def _train(self, folder: RunFolder) -> None:
        try:
            while not self.stopping and folder.run.outcome is None:
                try:
                    self._carry_out_orders(folder, 0.0)
                    self._publish(folder.run)
                    if self._stepper.waiting and not self.stopping:
                        self._seek(folder)
                    elif not self.stopping:
                        self._carry_out_orders(folder, None if self.paused else self._advance(folder))
                except CannotWrite as error:  # a full disk: wait, so that the user can make room and go on
                    self.errors.append(error)
                    self.paused = True
                    self._stepper.clear()
                    self._publish(folder.run, "paused")
            self._save_finished_run(folder)
        except Exception as error:
            with contextlib.suppress(Exception):  # the first error is the one to report
                folder.save(error=error)
            raise
        finally:
            self.path = folder.path
            self._publish(folder.run, "finished")
        if folder.run.outcome == "diverged":
            raise UserError(DIVERGED)

    def _save_finished_run(self, folder: RunFolder) -> None:
        """Save the finished run. If that fails, wait until the user retries or discards it."""
        wait: float | None = 0.0
        while self._phase is _Phase.WORKING:
            try:
                self._carry_out_orders(folder, wait)
                if self._request is _Request.DISCARD:
                    return
                folder.save(active=False)
                self._phase = _Phase.CLOSING
            except CannotWrite as error:
                if self.unattended:
                    where = (
                        "The run is lost." if not folder.rescue() else f"The run was saved in {folder.path} instead."
                    )
                    raise UserError(f"{error} {where}") from error
                self._publish(folder.run, "unsaved")
                self.save_error = str(error)
                wait = None

    def _carry_out_orders(self, folder: RunFolder, wait: float | None) -> None:
        """Carry out all orders, waiting up to `wait` seconds for the first."""
        with contextlib.suppress(queue.Empty):
            self._orders.get(timeout=wait)(folder)
            while True:
                self._orders.get_nowait()(folder)

    def _on_pause(self, folder: RunFolder, paused: bool) -> None:
        self._stepper.clear()
        self._recent.clear()
        self._paced_at = monotonic()
        self._publish(folder.run, "paused" if paused else "running")  # answer first, and then save
        if paused:
            folder.save()

    def _seek(self, folder: RunFolder) -> None:
        """Train for one slice towards the microscope's next stop."""
        self._always_at_full_pace = False
        self._live = None
        if self._stepper.advance(folder, wait_for_gap()):
            self._publish(folder.run, "paused")

    def _advance(self, folder: RunFolder) -> float:
        """Train for one slice if the pace allows it, and return the seconds to rest."""
        run = folder.run
        if run.is_waiting:
            return REST_SECONDS
        now = monotonic()
        pace = self.pace
        self._always_at_full_pace &= pace == "full"
        elapsed = min(now - self._paced_at, 0.1)
        self._paced_at = now
        if pace == "step":
            self._allowance = min(self._allowance + elapsed / run.task.step_seconds, 2)
            return self._single_step(folder) if self._allowance > 0 else run.task.step_seconds / 4
        self._live = None
        if pace == "full":
            self._timed_slice(folder, math.inf)
            return 0.0
        rate = watch_rate(run)
        self._allowance = min(self._allowance + elapsed * rate, max(rate / 4, 1))
        if self._allowance <= 0:
            return REST_SECONDS
        self._allowance -= self._timed_slice(folder, self._allowance)
        return 0.0

    def _timed_slice(self, folder: RunFolder, steps: float) -> int:
        """Train for one slice, and return the steps taken. Its time includes evaluations, saves and waiting."""
        run = folder.run
        began = monotonic()
        before = folder.run.steps
        solved = folder.run.solved
        folder.advance(FRAME_SECONDS / 2 if run.in_kernels else wait_for_gap(), steps)
        self._busy_steps += run.steps - before
        self._busy_seconds += monotonic() - began
        if run.solved and not solved and self._always_at_full_pace and self._busy_steps == run.steps:
            self.solving_speed = self._top_speed
        return run.steps - before

    @property
    def _top_speed(self) -> float:
        return self._busy_steps / self._busy_seconds if self._busy_seconds else 0.0

    def _single_step(self, folder: RunFolder) -> float:
        """Step every world once, and record the action of the one on stage. Pause briefly when its episode ends."""
        run = folder.run
        before = folder.run.steps
        watched = self._watched = run.worlds.watch(self._watched) if run.worlds else None
        folder.advance(wait_for_gap(), steps=1)
        if run.steps > before:
            ended = False
            if run.worlds and watched:
                actions, ended = run.worlds.after_one_step(watched)
                self._live = watched.seed, actions
            self._allowance -= 1 + ended * EPISODE_PAUSE_SECONDS / run.task.step_seconds
            self._published_at = -math.inf
        return 0.0

    def _publish(self, run: Run, state: State | None = None) -> None:
        """Replace `progress`. Without a `state`, that happens only a few times a second."""
        now = monotonic()
        interval = PUBLISH_SECONDS * (_RARER_AT_FULL_PACE if self.pace == "full" and not self._examining else 1)
        if state is None and now - self._published_at < interval:
            return
        self._published_at = now
        try:
            policy = run.last()
        except Exception:  # a plugin's own error, which the run has raised already or is about to
            policy = run.last_good
        if self._first_success:
            self._first_success.stop_when_done()
        if self._examining:
            self._stepper.examine(run, at_leisure=state is None)
        if run.evaluation_progress is None or (self._recent and run.steps != self._recent[-1][1]):
            self._learning_at = now
        evaluation = run.evaluation_progress if now - self._learning_at >= NOTICEABLE_SECONDS else None
        if evaluation is not None:
            self._recent.clear()  # the speed is measured afresh once learning goes on
        self._recent.append((now, run.steps, run.progress))
        speed, seconds_left = self._speed_and_time_left(run, now)
        self.progress = Progress(
            state=state or ("paused" if self.paused else "running"),
            curves=Curves.of(run, self.path),
            policy=policy,
            best=run.best,
            settings=run.learner.settings,
            steps=run.steps,
            share=expected_share(run) if self.pace == "watch" else run.progress,
            solved=run.solved,
            verdict="Diverged" if run.outcome == "diverged" else run.verdict,
            steps_per_second=speed,
            seconds_left=seconds_left,
            evidence=run.evidence(),
            live=self._live,
            examined=self._stepper.examined if self._examining else None,
            seeking=next(iter(self._stepper.waiting), ""),
            solved_step=None if run.solved_at is None else int(run.history.evaluations.rows["step"][run.solved_at]),
            success=self._first_success.so_far if self._first_success else NO_SUCCESS_YET,
            steps_at_start=self._steps_at_start,
            evaluation=evaluation,
        )

    def _speed_and_time_left(self, run: Run, now: float) -> tuple[float, float]:
        """The recent steps a second, and the seconds that the run still needs, or infinity if that is not known."""
        then, steps, share = self._recent[0]
        seconds = max(now - then, 1e-3)
        speed = (run.steps - steps) / seconds
        stops_when_solved = self.pace == "watch" and not run.solved and run.task.solved_score is not None
        if run.learner.plans or stops_when_solved:  # it may end long before its budget does
            return speed, math.inf
        gain = (run.progress - share) / seconds
        return speed, (1 - run.progress) / gain if gain > 0 else math.inf

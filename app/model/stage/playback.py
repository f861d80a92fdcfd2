"""Plays episodes on a stage, one after another, and takes the user's commands."""

import secrets
from collections import deque
from typing import Any

from upright.agents.policies.policy import Policy
from upright.app.model.frame_gate import FRAME_SECONDS
from upright.app.model.warm_up import ready
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task

from .clock import Clock
from .crowd_choice import CrowdChoice
from .foresight import thinking_time
from .frame import Frame, Hud, Readout
from .frame_builder import frame_of, hud_of, readout_of
from .keyboard import Keyboard
from .pilot import Pilot
from .rerun import Rerun
from .scorebook import Scorebook
from .timeline import Timeline
from .value_overlay import ValueOverlay

REST_SECONDS = 2.4  # between an agent's episodes
REWIND_SECONDS = 1.5  # of the task's own time


class Playback:
    """Joins a pilot, a clock and a timeline."""

    def __init__(self, task: Task, keys: Keyboard, policy: Policy | None = None) -> None:
        self.task = task
        self.pilot = Pilot(keys, policy)
        self.clock = Clock()
        self.scorebook = Scorebook()
        self.timeline: Timeline | None = None  # None until the physics is ready
        self.idle_words = ""  # the banner while there is nobody to fly
        self.caption = ""
        self.restarts = True  # whether an agent goes on to another episode by itself
        self.crowd = CrowdChoice()
        self.value_overlay = ValueOverlay()
        self.cuts = 0
        self._problem = ""
        self.sounds: deque[str] = deque(maxlen=4)
        self._seed = secrets.randbits(31)
        self._rerun: Rerun | None = None  # a long episode that is still being replayed
        self._planner_changes_seen = 0
        self._mixed: Timeline | None = None  # the last episode during which its planner's settings changed

    # What the user can do.

    def new_start(self, seed: int | None = None) -> None:
        self._seed = secrets.randbits(31) if seed is None else seed
        self._problem = ""
        self.show(None)
        self._begin()

    def fail(self, problem: str) -> None:
        """Clear the stage until the next start."""
        self.timeline = self._rerun = None
        self._problem = problem

    def change_world(self, task: Task) -> None:
        """Start again in a task that has been edited."""
        self.task = task
        self.start_again()

    def start_again(self) -> None:
        """Play the same start again, as for another policy."""
        self.scorebook.agent_scores.clear()
        self.crowd.clear()
        self.new_start(self._seed)

    def show(self, timeline: Timeline | None) -> None:
        """Put another episode on the stage. If the player took part in the last one, it is recorded."""
        self.record()
        self.timeline = timeline
        self.pilot.mirrored = self._rerun = None
        self._set_clock(waiting=self.pilot.you)
        self.cuts += 1

    def show_replay(self, rerun: Rerun) -> None:
        self._seed = rerun.timeline.episode.seed
        self._problem = ""
        self.show(None)
        self._show_when_ready(rerun)

    def toggle_pilot(self) -> None:
        """Take the controls at the moment on screen, or hand them back."""
        pilot = self.pilot
        if self.timeline is None or (pilot.you and pilot.policy is None):
            return
        pilot.you = not pilot.you
        if pilot.you and self.timeline.is_decided:
            self.rewind()
        elif pilot.you:
            self._branch_here(self.timeline)
        self._set_clock(waiting=pilot.you)

    def scrub(self, step: float) -> None:
        """Move to a step of the episode, and stop there."""
        if self.timeline is not None:
            self.timeline.seek(step)
            self._set_clock(waiting=self.pilot.you, paused=not self.pilot.you)
            self.cuts += 1

    def rewind(self) -> None:
        """Go back by `REWIND_SECONDS`, which after a crash is early enough to prevent it."""
        if self.timeline is not None:
            self.scrub(max(0, self.timeline.now - round(REWIND_SECONDS / self.task.step_seconds)))

    def single_step(self) -> None:
        if self.timeline is not None and not self.pilot.you:
            self.clock.paused = True
            self._fly(self.timeline, self.timeline.now + 1 - self.timeline.cursor)

    def show_ending(self, seed: int, actions: list[Action]) -> None:
        """Show the last moment of a training episode. It was not greedy, so its score is not counted."""
        self.show(timeline := Timeline(self.task, seed, actions))
        timeline.seek(timeline.length)
        timeline.recorded = True
        timeline.caption = "a real training episode"
        self.clock.paused = True

    def hold(self, held: bool) -> None:
        """Stop the player's clock, or start it without waiting for a key."""
        self._set_clock(waiting=held)
        if not held and self.timeline is not None and not self.timeline.over:
            self._branch_here(self.timeline)

    def let_go(self) -> None:
        """Release every key, and stop the player's clock. Call it when the stage loses the keyboard."""
        self.pilot.keys.release_all()
        self.clock.waiting = self.pilot.you

    def follow(self, live: tuple[int, list[Action]] | None) -> None:
        """Mirror a real training episode, or with None go back to playing the policy."""
        timeline = self.timeline
        if live is None:
            self.pilot.mirrored = None
        elif timeline and not (self.pilot.you or self.clock.paused or (timeline.assisted and not timeline.over)):
            seed, actions = live
            if timeline.episode.seed != seed or timeline.episode.actions != actions[: timeline.length]:
                self.show(timeline := Timeline(self.task, seed, actions[:-1]))
                timeline.cursor = timeline.length
            self.pilot.mirrored = actions

    def record(self) -> None:
        """Count the episode on stage, as a replay or as an agent's score."""
        if self.timeline is not None:
            is_one_policys = self.pilot.mirrored is None and self.timeline is not self._mixed
            self.scorebook.record(self.timeline, self.clock.level, greedy=is_one_policys)

    # Time.

    def advance(self, seconds: float) -> float:
        """Let real time pass, and return the simulated time that did."""
        if self._planner_changes_seen != self.pilot.planner_changes.count:
            self._planner_changes_seen = self.pilot.planner_changes.count
            self._planner_changed()
        if self._rerun is not None:
            self._rerun.advance(FRAME_SECONDS * 0.75)
            self._show_when_ready(self._rerun)
            return 0.0
        timeline = self.timeline or self._begin()
        pilot = self.pilot
        clock = self.clock
        if timeline is None:
            return 0.0
        if pilot.you and clock.stopped and pilot.keys.touched and not timeline.over:
            clock.waiting = clock.paused = False
            self._branch_here(timeline)
            if (timeline := self.timeline) is None:
                return 0.0
        if clock.paused or (clock.waiting and not timeline.over):
            return 0.0
        if pilot.policy is not None and pilot.plays_policy:
            elapsed = timeline.cursor * self.task.step_seconds
            self.crowd.advance(self.task, timeline.episode.seed, pilot.policy, seconds * clock.speed, elapsed)
        if timeline.over:
            timeline.linger(seconds)
            self._move_ghost(timeline)
            if self.restarts and pilot.plays_policy:
                self._go_on_when_rested(timeline.since_end)
            return seconds
        seconds *= clock.rate(self.task, pilot.you) * pilot.speed_up(timeline)
        self._fly(timeline, seconds / self.task.step_seconds)
        self._move_ghost(timeline)
        return seconds

    def _planner_changed(self) -> None:
        """Begin the average again, since the scores so far are those of other settings."""
        self.scorebook.agent_scores.clear()
        self._mixed = self.timeline if self.timeline is not None and self.timeline.length else None

    def _move_ghost(self, timeline: Timeline) -> None:
        """Let a planner's ghost keep up. One that thinks too slowly leaves, so that it does not hold up the player."""
        if timeline.ghost is not None and not timeline.ghost.play_until(timeline.ghost_cursor):
            timeline.ghost = None

    def _go_on_when_rested(self, rested: float) -> None:
        """Start an agent's next episode. Beside a swarm, it comes sooner."""
        rest = REST_SECONDS / min(self.clock.speed, 2)
        if self.crowd.is_exploring:
            rest /= 2
        if self.crowd.keeps_start and rested > rest:
            self.new_start(self._seed)
        elif rested > rest and not self.crowd.holds_up(rested - rest):
            self.new_start()

    def _set_clock(self, waiting: bool, paused: bool = False) -> None:
        self.clock.waiting = waiting
        self.clock.paused = paused
        self.pilot.keys.forget_taps()

    def _begin(self) -> Timeline | None:
        """Start an episode, unless its kernels are still being compiled or its environment has failed."""
        if ready(self.task.judged, self.pilot.policy) and not self._problem:
            self.timeline = Timeline(self.task.judged, self._seed)
        return self.timeline

    def _branch_here(self, timeline: Timeline) -> None:
        """Let the player fly on from the moment on screen. Any steps after that moment become a ghost."""
        if timeline.cursor > timeline.length - 1 and not timeline.recorded:
            return
        if not (timeline.episode.done or timeline.touched) and self.pilot.policy and self.pilot.mirrored is None:
            timeline.leave_to(self.pilot.planner_changes.applied(self.pilot.policy))
            timeline.recorded = True
        self.record()
        self.pilot.mirrored = None
        self._show_when_ready(Rerun.of_branch(timeline, timeline.now))

    def _show_when_ready(self, rerun: Rerun) -> None:
        """Put a rerun's episode on the stage if it is ready. If not, the stage waits for it."""
        if self._rerun is not None and rerun.done:  # the player has had to wait, and may have let go of the keys
            self._set_clock(waiting=self.pilot.you)
        self.timeline = rerun.timeline if rerun.done else None
        self._rerun = None if rerun.done else rerun

    def _fly(self, timeline: Timeline, steps: float) -> None:
        """Advance the episode by some steps, and queue their sounds."""
        before = timeline.scenes[timeline.now]
        was_over = timeline.over
        in_time = thinking_time(self.pilot.policy)
        timeline.advance(steps, lambda: self._next_move(timeline) if in_time() else None)
        scene = timeline.scenes[timeline.now]
        self.sounds.extend(scene.sounds_since(before))
        if self.pilot.you and scene.in_danger and not before.in_danger:
            self.sounds.append("warning")
        if timeline.over and not was_over:
            self._sound_ending(timeline)
            self._ended(timeline)

    def _sound_ending(self, timeline: Timeline) -> None:
        went_well = timeline.episode.ending()[0]
        if went_well:
            self.sounds.append("success")
        elif timeline.episode.failed:
            self.sounds.append(timeline.scenes[-1].failure_sound)
        elif self.pilot.you and went_well is False:
            self.sounds.append("failure")

    def _next_move(self, timeline: Timeline) -> tuple[Any, bool] | None:
        return self.pilot.next_move(timeline)

    def _ended(self, timeline: Timeline) -> None:
        self.record()

    # What there is to see and hear.

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        timeline = self.timeline
        return () if timeline is None or timeline.over or self.clock.stopped else timeline.scene().steady_sounds

    def frame(self) -> Frame | None:
        if self.timeline is None:
            return None
        frame = frame_of(self.timeline, self.pilot, self.crowd.crowd() if self.pilot.plays_policy else None)
        return frame._replace(
            scene=frame.scene.with_notes(self.value_overlay.notes(self.pilot.policy, self.timeline.episode.task))
        )

    def hud(self) -> Hud:
        if self._rerun is not None:
            return Hud(banner=f"Preparing a long episode… {self._rerun.share:.0%}")
        if self.timeline is None:
            failed = Hud(banner="The environment failed", footnote=self._problem, hints=(("N", "new start"),))
            return failed if self._problem else Hud(banner="Preparing…")
        if not (self.pilot.you or self.pilot.policy or self.timeline.length):
            return Hud(banner=self.idle_words)
        return hud_of(
            self.timeline, self.pilot, self.clock, self.timeline.caption or self.caption or self.scorebook.summary
        )

    def readout(self) -> Readout | None:
        return None if self.timeline is None else readout_of(self.timeline)

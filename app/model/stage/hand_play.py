"""Playing by hand: alone, with a coach, or in a race against an agent's ghost."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from upright.agents.policies.policy import Policy
from upright.app.model.warm_up import ready
from upright.sim.core.coaching import Attempt
from upright.sim.core.controls import Controls, Hints
from upright.sim.core.task import Task, score_text

from .coach import NOTHING, Coach, agents_choice
from .frame import Frame
from .ghost_race import GhostRace
from .hud import Hud, NameTag
from .keyboard import Keyboard
from .playback import Playback
from .timeline import Timeline

COUNT_FROM = 3
COUNT_SECONDS = 0.4  # for each number
_DRAGGING_TIP = "Move the mouse smoothly. Keep the mark under the tip of the pole, and a little ahead as it falls."


class HandPlay(Playback):
    """A playback in which the player always has the controls. Each attempt begins with a countdown."""

    def __init__(self, task: Task, keys: Keyboard) -> None:
        super().__init__(task, keys)
        self.pilot.you = True
        self.rival: Policy | None = None
        self.rival_name = "Agent"
        self.coach: Policy | None = None  # the agent that the coach learns from; None switches the coach off
        self.start: int | None = None  # the seed of every attempt
        self.on_end: Callable[[Timeline], None] = lambda _: None
        self.on_race: Callable[[GhostRace], None] = lambda _: None  # once its last start is over
        self.best: float | None = None
        self.race: GhostRace | None = None
        self._countdown: float | None = None  # the seconds that are left of it
        self._planner: Coach | None = None
        self._advised_at: int | None = None  # the step on which the coach last advised, while the clock stood still
        self._record_breaker: Timeline | None = None
        self._tip = ""
        self._set_clock(waiting=True)  # a key that was tapped on the last stage must not start this one

    def start_race(self) -> None:
        self.race = GhostRace(self.rival_name)
        self.new_start()

    def end_race(self) -> None:
        self.race = None
        self.new_start()

    def new_start(self, seed: int | None = None) -> None:
        if self.race is not None and self.race.over:
            self.race = GhostRace(self.rival_name)
        elif self.race is not None:
            self._score_start(self.race)
            if self.race.over:
                return
        super().new_start(self.start if seed is None else seed)

    def _score_start(self, race: GhostRace) -> None:
        race.score_start()
        if race.over:
            self.on_race(race)
            if race.won:
                self.sounds.append("solved")

    @property
    def finished(self) -> bool:
        """Whether the attempt on the stage, or the whole race, is over."""
        return self.timeline is not None and (self.timeline.over or (self.race is not None and self.race.over))

    def toggle_pilot(self) -> None:
        """Start, pause, or go on to the next attempt. There is no agent to hand the controls to."""
        if self.finished:
            self.new_start()
            if not self.finished:
                self.hold(False)
        else:
            self.hold(not self.clock.waiting)

    # The countdown.

    @property
    def by_turns(self) -> bool:
        """Whether the task waits for each move."""
        return isinstance(self.task.controls, Controls) and self.task.controls.by_turns

    @property
    def _is_before_start(self) -> bool:
        """Whether an attempt is waiting for its countdown, or is in it. A turn-based task has none."""
        return self.timeline is not None and self.timeline.length == 0 and self.clock.stopped and not self.by_turns

    @property
    def count(self) -> int:
        """The number that the countdown shows, or 0 if there is none."""
        return 0 if self._countdown is None else math.ceil(self._countdown / COUNT_SECONDS - 1e-9)

    def hold(self, held: bool) -> None:
        """Stop the clock or start it. Before the start, begin the countdown or call it off."""
        if self._is_before_start and not held and self._countdown is None:
            self._countdown = COUNT_FROM * COUNT_SECONDS
            self.sounds.append("count")
        else:
            super().hold(held or self._countdown is not None)

    def let_go(self) -> None:
        super().let_go()
        self._countdown = None

    def _set_clock(self, waiting: bool, paused: bool = False) -> None:
        super()._set_clock(waiting, paused)
        self._countdown = None

    def advance(self, seconds: float) -> float:
        if self.timeline is None and self._rerun is None:
            self._begin()
        if not self._is_before_start:
            return super().advance(seconds)
        if self._countdown is not None:
            self._count_down(self._countdown - seconds)
        elif self.pilot.keys.touched:
            self.hold(False)
        self.pilot.keys.forget_taps()  # the key that starts the countdown is no push
        return 0.0

    def _count_down(self, seconds_left: float) -> None:
        before = self.count
        self._countdown = seconds_left
        if self.count <= 0:
            self._set_clock(waiting=False)
            self.sounds.append("go")
        elif self.count < before:
            self.sounds.append("count")

    # An attempt.

    def _begin(self) -> Timeline | None:
        if not ready(self.task.judged, self.rival):
            return None
        timeline = super()._begin()
        if timeline is not None and self.race is not None and self.rival is not None:
            timeline.ghost = Timeline(self.task.judged, timeline.episode.seed).finish_with(self.rival)
            self.race.current = timeline
        return timeline

    def _next_move(self, timeline: Timeline) -> tuple[Any, bool] | None:
        timeline.assisted |= self.coach is not None
        move = super()._next_move(timeline)
        if move is not None and (planner := self._planner_for(timeline)) is not None:
            planner.update(move[0], self.pilot.keys.stick)
            self._advised_at = None
        return move

    def _ended(self, timeline: Timeline) -> None:
        episode = timeline.episode
        self._tip = ""
        if self.task.coaching is not None and episode.ending()[0] is False:
            actions = self.task.action_space.batch(timeline.applied)
            self._tip = self.task.coaching.tip(Attempt(self.task.params, np.array(timeline.exact), actions))
        if self._tip and self.pilot.keys.drag is not None:
            self._tip = _DRAGGING_TIP
        if self.best is not None and episode.score > self.best and timeline.replay(self.clock.level).ranks:
            self.best = episode.score
            self._record_breaker = timeline
            self.sounds.append("milestone")
        if self.race is not None and timeline is self.race.current:
            self._score_start(self.race)
        super()._ended(timeline)
        self.on_end(timeline)

    # The coach.

    def _planner_for(self, timeline: Timeline) -> Coach | None:
        """The coach that looks ahead, if it is on and the task has compiled physics for it to look ahead with."""
        coaching = self.task.coaching
        if self.coach is None or coaching is None or not ready(self.task.compiled):
            self._planner = None
        elif self._planner is None or self._planner.timeline is not timeline:
            self._planner = Coach(timeline, coaching, self.coach, self.clock.rate(self.task, by_hand=True))
        return self._planner

    def _advice(self, coach: Policy, timeline: Timeline) -> tuple[str, str] | None:
        if not ready(self.task.compiled if self.task.coaching else self.task.judged, coach):
            return None
        if (planner := self._planner_for(timeline)) is None:
            return agents_choice(coach, timeline)
        if self._is_before_start:
            return NOTHING
        if self.clock.stopped and self._advised_at != timeline.now:
            self._advised_at = timeline.now
            planner.look_again()
        return planner.advice

    # What there is to see.

    def hud(self) -> Hud:
        hud = super().hud()
        timeline = self.timeline
        if timeline is None:
            return hud
        hud = replace(hud, detail=self._detail(timeline), hints=self._hints(timeline))
        if timeline.over:
            hud = replace(hud, tip=self._tip, cheer="New best!" if timeline is self._record_breaker else "")
        else:
            hud = self._during_attempt(hud, timeline)
        if self.race is None:
            return hud
        if self.race.results and self.finished and (self.race.over or not timeline.rewound):
            hud = self.race.with_card(hud)
        return replace(hud, name_tag=self._name_tag(self.race, self.frame()))

    def _during_attempt(self, hud: Hud, timeline: Timeline) -> Hud:
        if self._is_before_start:
            hud = replace(hud, banner="" if self.count else "Press Space to start", countdown=self.count)
        if self.coach is not None:
            hud = replace(hud, coach=self._advice(self.coach, timeline))
            hud = replace(hud, coach_keys=self._planner.caps if self._planner else ())
        if self.task.lasts_to_the_limit:
            hud = replace(hud, progress=timeline.now / self.task.max_steps)
        return hud

    @staticmethod
    def _name_tag(race: GhostRace, frame: Frame | None) -> NameTag | None:
        for scene, role in frame.ghosts if frame else ():
            if role == "agent" and scene.outline:
                return NameTag(race.rival, tuple(map(tuple, scene.outline)))
        return None

    def _detail(self, timeline: Timeline) -> str:
        if self.race is not None:
            return self.race.standing(timeline)
        if timeline.rewound:
            return "Rewound: only practice"
        if timeline.assisted:
            return "Coached: only practice"
        return "" if self.best is None else f"Best {score_text(self.best)}"

    def _hints(self, timeline: Timeline) -> Hints:
        if timeline.over:
            return ("Space", "next start" if self.race is not None else "try again"), ("Backspace", "rewind")
        return self.task.controls.hints if self.clock.stopped or (self.by_turns and not timeline.length) else ()

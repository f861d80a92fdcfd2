"""Plays one recorded episode, with no policy and no controls. Thumbnails and films are made from it."""

from collections.abc import Sequence
from typing import Any

from upright.agents.policies.policy import Policy
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task

from .frame import Frame, Readout, Who
from .hud import Hud
from .imperfections import with_imperfections
from .predictions import with_predictions
from .timeline import Timeline

_REST_SECONDS = 1.8  # before it begins again


class Replayer:
    """A `FrameSource` that takes each recorded action when it is due."""

    def __init__(self, task: Task, seed: int, actions: Sequence[Action], pilot: Who = "agent") -> None:
        self.task = task
        self.cuts = 0
        self.planner: Policy | None = None  # if a policy that plans chose the actions, its futures are drawn
        self.rested = 0.0  # seconds since the last action was shown
        self._seed = seed
        self._actions = actions
        self._pilot = pilot
        self.timeline = Timeline(task, seed)

    @property
    def over(self) -> bool:
        return self.timeline.over or self.timeline.cursor >= len(self._actions)

    def _next_move(self) -> tuple[Any, bool] | None:
        taken = self.timeline.length
        if taken >= len(self._actions):
            return None
        self.timeline.foresee(self.planner)
        return self._actions[taken], False

    def advance(self, seconds: float) -> float:
        if not self.over:
            self.timeline.advance(seconds / self.task.step_seconds, self._next_move)
            return seconds
        self.rested += seconds
        if self.timeline.over:
            self.timeline.linger(seconds)
        return seconds

    def frame(self) -> Frame:
        timeline = self.timeline
        frame = Frame(timeline.scene(), self._pilot, moment=timeline.moment, imagined=timeline.imagined)
        return with_imperfections(with_predictions(frame, timeline, self.planner), timeline)

    def hud(self) -> Hud:
        return Hud()

    def readout(self) -> Readout | None:
        return None


class Still(Replayer):
    """A task at its start, under any `words`. It is for a stage that has nothing to play."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, 0, ())
        self.words = ""

    def advance(self, seconds: float) -> float:
        return 0.0

    def hud(self) -> Hud:
        return Hud(banner=self.words)


class Loop(Replayer):
    """A `Replayer` that begins again after a short rest."""

    def advance(self, seconds: float) -> float:
        if self.rested > _REST_SECONDS:
            self.timeline = Timeline(self.task, self._seed)
            self.rested = 0.0
            self.cuts += 1
        return super().advance(seconds)

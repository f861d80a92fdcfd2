"""What the stages play while a person chooses between clips: the clips, and the agent as it is now."""

from typing import Any

from upright.agents.policies.policy import Policy
from upright.agents.preferences.clips import Clip
from upright.sim.core.task import Task

from .hud import Hud
from .replayer import Replayer
from .timeline import Timeline

_REST_SECONDS = 0.5  # before a clip begins again
_LONGEST_EPISODE_SECONDS = 8.0  # the agent changes quickly, so a stage soon shows it a new start


class ClipPlayer(Replayer):
    """A `FrameSource` that loops a clip. Two that are given the same time stay in step."""

    def __init__(self, task: Task, clip: Clip) -> None:
        assert clip.origin is not None
        super().__init__(task, clip.origin.seed, clip.origin.actions)
        self.clip = clip
        self.position = 0.0  # in steps from the clip's start
        self._first = clip.origin.first_step
        for action in clip.origin.actions:
            if not self.timeline.episode.done:  # an outside environment may go otherwise this time
                self.timeline.step(action, yours=False)
        self.timeline.seek(self._first)

    def advance(self, seconds: float) -> float:
        length = len(self.clip.observations)
        self.position += seconds / self.task.step_seconds
        if self.position > length + _REST_SECONDS / self.task.step_seconds:
            self.position = 0.0
            self.cuts += 1
        if self.position and self.timeline.over:
            self.timeline.linger(seconds)
        else:
            self.timeline.seek(self._first + min(self.position, length))
        return seconds


class AgentPlayer(Replayer):
    """A `FrameSource` in which a policy, which may be replaced at any time, plays one start after another."""

    def __init__(self, task: Task, policy: Policy) -> None:
        super().__init__(task, 0, ())
        self.policy = policy

    @property
    def over(self) -> bool:
        return self.timeline.over or self.timeline.cursor * self.task.step_seconds > _LONGEST_EPISODE_SECONDS

    def hud(self) -> Hud:
        return Hud(badge="The agent now")

    def _next_move(self) -> tuple[Any, bool]:
        return self.timeline.greedy_action(self.policy), False

    def advance(self, seconds: float) -> float:
        if self.rested > _REST_SECONDS:
            self.cuts += 1
            self.timeline = Timeline(self.task, self.cuts)
            self.rested = 0.0
        return super().advance(seconds)

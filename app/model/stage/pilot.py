"""Who takes the next step: the player, a training episode that is being mirrored, or a policy."""

from dataclasses import dataclass, field
from typing import Any

from upright.agents.policies.policy import Policy
from upright.sim.core.spaces import Action

from .foresight import PlannerChanges
from .keyboard import Keyboard
from .timeline import Timeline


@dataclass
class Pilot:
    """The source of a stage's actions."""

    keys: Keyboard
    policy: Policy | None = None
    you: bool = False
    mirrored: list[Action] | None = None  # the actions so far of a real training episode
    planner_changes: PlannerChanges = field(default_factory=PlannerChanges)

    @property
    def plays_policy(self) -> bool:
        return self.policy is not None and not self.you and self.mirrored is None

    def next_move(self, timeline: Timeline) -> tuple[Any, bool] | None:
        """The action and whether it is the player's, or None if there is none yet."""
        if self.you:
            action = self.keys.action(timeline.episode.task, timeline.length, timeline.observations[-1])
            if action is None:
                return None
            timeline.assisted |= self.policy is not None
            return action, True
        if self.mirrored is not None and not timeline.touched:
            if timeline.length >= len(self.mirrored):
                return None
            timeline.foresee(self.policy)
            return self.mirrored[timeline.length], False
        if self.policy is None:
            return None
        return timeline.greedy_action(self.planner_changes.applied(self.policy)), False

    def speed_up(self, timeline: Timeline) -> float:
        """The factor by which to speed up, so as to keep up with the training episode that is mirrored."""
        return 1 if self.mirrored is None or self.you else 1 + max(0, len(self.mirrored) - timeline.cursor - 3) / 10

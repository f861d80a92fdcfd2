"""The control under a stage that chooses who plays beside the agent."""

from collections.abc import Sequence
from typing import Any

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.training.history import Snapshot
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Choice
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.swarm import can_swarm

_KINDS = {"none": "One agent", "swarm": "Swarm", "generations": "All generations"}
_HINT = (
    "Swarm: many more episodes of the same agent, which explore while it learns. "
    "GRPO's swarm is a group from one start, coloured by advantage. "
    "All generations: every snapshot of the run from one start, from red for the first to blue for the last."
)


class CrowdControl(Choice):
    """A choice that is remembered under `key`."""

    def __init__(self, context: AppContext, key: str, default: str) -> None:
        super().__init__(_KINDS, _HINT, fitted=True)
        self.set(default)
        self.set(context.recall(key))
        self.chosen.connect(lambda kind: context.remember(key, kind))
        self._has_generations: bool | None = None

    def apply(self, playback: Playback, snapshots: Sequence[Snapshot], learning: bool = False) -> None:
        """Give a playback the crowd that is chosen. Call it whenever the playback or the snapshots may have changed."""
        if self._has_generations != (len(snapshots) > 1):
            self._has_generations = len(snapshots) > 1
            self.disable({"generations": "" if self._has_generations else "It needs a run that has been evaluated."})
        self.setVisible(can_swarm(playback.task) and not isinstance(playback.pilot.policy, PlanningPolicy))
        kind: Any = self.value
        playback.crowd.kind = kind
        playback.crowd.learning = learning
        playback.crowd.generations = [one.policy for one in snapshots] if self._has_generations else ()

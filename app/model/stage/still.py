"""A state that a learner saw, held still on a stage."""

from dataclasses import dataclass

from upright.agents.algorithms.explanation import Moments
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Scene
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task
from upright.sim.external.scene import PictureScene

from .frame import Frame, Ghost, Hud, Readout


@dataclass(eq=False)
class Still:
    task: Task
    caption: str
    obs: Array
    action: Action | None = None  # the one taken here
    before: Array | None = None  # the state that led here, as a ghost
    cuts: int = 0

    def _scene(self, obs: Array, action: Action | None) -> Scene:
        return PictureScene(None) if self.task.scene_of is None else self.task.scene_of(self.task.params, obs, action)

    def advance(self, seconds: float) -> float:
        return 0.0

    def frame(self) -> Frame:
        ghosts = (
            [Ghost(self._scene(self.before, None), "agent")] if self.before is not None and self.task.scene_of else []
        )
        return Frame(self._scene(self.obs, self.action), "agent", ghosts)

    def hud(self) -> Hud:
        return Hud(detail=self.caption, hints=(("N", "see it fly"),) * (self.action is not None))

    def readout(self) -> Readout:
        marks = self.task.marks(self._scene(self.obs, None), self.obs) if self.task.scene_of else ()
        return Readout(self.obs, marks, self.action)


def stills_of(task: Task, moments: Moments, sample: int) -> list[Still]:
    obs, action = moments.obs[sample], task.action_space.listed(moments.actions[sample : sample + 1])[0]
    if moments.next_obs is None:
        return [Still(task, "The state S, and the action A taken in it", obs, action)]
    return [
        Still(task, "Before: S, and the action A", obs, action),
        Still(task, "After: S′", moments.next_obs[sample], None, obs),
    ]

"""Frozen frames: states that a learner saw, shown on a stage without moving."""

from dataclasses import dataclass

from upright.agents.algorithms.explanation import Explanation
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Notes, Scene
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task
from upright.sim.external.scene import PictureScene

from .frame import Frame, Ghost, Hud, Readout
from .value_overlay import can_show_values, greedy_in, marked, notes_of, policy_notes


@dataclass(eq=False)
class FrozenFrame:
    """One state, which a stage shows in place of an episode."""

    task: Task
    caption: str
    obs: Array
    action: Action | None = None  # the one taken here
    before: Array | None = None  # the state that led here, as a ghost
    notes: Notes | None = None
    cuts: int = 0

    def _scene(self, obs: Array, action: Action | None) -> Scene:
        return PictureScene(None) if self.task.scene_of is None else self.task.scene_of(self.task.params, obs, action)

    def advance(self, seconds: float) -> float:
        return 0.0

    def frame(self) -> Frame:
        ghosts = (
            [Ghost(self._scene(self.before, None), "agent")] if self.before is not None and self.task.scene_of else []
        )
        return Frame(self._scene(self.obs, self.action).with_notes(self.notes), "agent", ghosts)

    def hud(self) -> Hud:
        can_fly = self.action is not None and not self.notes
        return Hud(detail=self.caption, hints=(("N", "see it fly"),) if can_fly else ())

    def readout(self) -> Readout:
        marks = self.task.marks(self._scene(self.obs, None), self.obs) if self.task.scene_of else ()
        hidden = self.task.input_layout.hidden if self.task.input_layout else []
        return Readout(self.obs, [mark for mark in marks if mark.variable not in hidden], self.action, hidden=hidden)


def _on_the_grid(task: Task, found: Explanation, sample: int, policy: Policy, layer: str) -> FrozenFrame:
    """The table, with a frame round the cell that is updated and round those that it reads."""
    assert found.moments is not None
    obs = found.moments.obs[sample]
    after = found.moments.next_obs
    backups = found.backups
    if backups is None:
        notes = policy_notes(policy, task, layer)
        reads = () if after is None else after[sample]
    else:
        v, q = backups.tables(sample)
        reads = backups.reads(sample)
        notes = notes_of(task, layer, v=v, q=q, best=greedy_in(q), gamma=policy.gamma)
    caption = "Bold frame: updated. Thin: read" if len(reads) else "Bold frame: updated"
    if len(notes.best) == 1:  # a bandit has no cells
        caption = ""
    return FrozenFrame(task, caption, obs, int(found.moments.actions[sample]), notes=marked(notes, int(obs[0]), reads))


def _observation(task: Task, inputs: Array) -> Array:
    """The latest observation that a learner's inputs show."""
    return inputs if task.input_layout is None else task.input_layout.whole(inputs, task.observation_space)


def frozen_frames_of(
    task: Task, found: Explanation, sample: int, policy: Policy | None = None, layer: str = "", lookahead: int = 1
) -> list[FrozenFrame]:
    """The pictures of one sample of an update. Its next state is up to `lookahead` steps after its state."""
    if (moments := found.moments) is None:
        return []
    if can_show_values(task) and policy is not None:
        return [_on_the_grid(task, found, sample, policy, layer or "values")]
    obs = _observation(task, moments.obs[sample])
    action = task.action_space.listed(moments.actions[sample : sample + 1])[0]
    if moments.next_obs is None:
        return [FrozenFrame(task, "The state S, and the action A taken in it", obs, action)]
    after = "After: S′" if lookahead == 1 else f"S′, up to {lookahead} steps later"
    return [
        FrozenFrame(task, "Before: S, and the action A", obs, action),
        FrozenFrame(task, after, _observation(task, moments.next_obs[sample]), before=obs),
    ]

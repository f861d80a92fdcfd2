"""Can a design do its job at all? A planner that knows its physics tries, with no training."""

from upright.agents.training.planner import planner
from upright.app.model.stage.foresight import thinking_time
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.timeline import Timeline
from upright.sim.core.task import Task, score_text

_GOOD_RUN = 3  # in lengths of the rig


class Feasibility(Playback):
    """A planner's episodes. Each is worked out ahead of the screen, so that the answer comes before its end is seen."""

    def __init__(self, task: Task, keys: Keyboard) -> None:
        super().__init__(task, keys, planner(task))
        self._best: tuple[bool, float, str] | None = None  # whether it went well, its score, and how it ended
        self.caption = "a planner, with no training"

    def _planner_changed(self) -> None:
        if self.timeline is not None and self.timeline.length:  # its rest was planned without the change
            self.start_again()

    def advance(self, seconds: float) -> float:
        elapsed = super().advance(seconds)
        if self.timeline is not None and self.pilot.plays_policy:
            self._work_ahead(self.timeline)
        return elapsed

    def _work_ahead(self, timeline: Timeline) -> None:
        episode = timeline.episode
        in_time = thinking_time(self.pilot.policy)
        while not episode.done and in_time() and (move := self.pilot.next_move(timeline)):
            timeline.step(*move)
        if episode.done and not timeline.touched:
            went_well, why = episode.ending()
            self._best = max(filter(None, [self._best, (bool(went_well), episode.score, why)]))

    @property
    def verdict(self) -> str:
        """The answer so far, from the best episode."""
        if self._best is None:
            return "Can it do it at all? A planner that knows the physics is trying…"
        went_well, score, why = self._best
        best = f"{why[0].lower()}{why[1:]}"
        if not any(map(str.isdigit, best)):
            best += f", scoring {score_text(score)}"
        if went_well:
            return f"Yes, it can. The planner's best try: {best}. Learning may well do better."
        if self.task.is_race and score > _GOOD_RUN * self.task.params.design.size:
            return f"It moves, but not safely. The planner's best try: {best}. Learning may find a steadier gait."
        return f"Not so far. The planner's best try: {best}. Change the design, or see if learning finds a way."

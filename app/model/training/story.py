"""The milestones of a run: its first success, beating the player's best, and solving the task."""

from typing import Literal, NamedTuple

import numpy as np

from upright.agents.training.run import Run
from upright.sim.core.task import Task, score_text

from .curves import Curves

MOST_EPISODES_WATCHED = 20_000  # each costs a call into Python, which would slow a run that never succeeds


class Milestone(NamedTuple):
    """Something that a run may achieve."""

    kind: Literal["success", "player", "solved"]
    title: str
    step: int | None  # at which it was achieved, if it has been
    detail: str  # when that was, or else what it takes


class SuccessSoFar(NamedTuple):
    """What is known of a run's first success, after so many steps of the run."""

    steps: int = 0
    first: int | None = None  # the step at which a training episode first ended well
    is_known: bool = True  # false if it may have been in episodes that were not watched


NO_SUCCESS_YET = SuccessSoFar()


class FirstSuccess:
    """Watches a run for the first training episode that ends well. Only the training thread uses it.

    A run does not store that step. So it is not known for a resumed run, unless what was seen `earlier` is given.
    """

    def __init__(self, run: Run, earlier: SuccessSoFar | None = None) -> None:
        if earlier is None or earlier.steps != run.steps:
            earlier = SuccessSoFar(is_known=not run.steps)
        self.step = earlier.first
        self._is_known = earlier.is_known
        self._run = run
        if run.worlds and self._is_known and self.step is None:
            run.worlds.watch_endings(self._note)

    @property
    def so_far(self) -> SuccessSoFar:
        return SuccessSoFar(self._run.steps, self.step, self._is_known)

    def _note(self, world: int) -> None:
        if self.step is None and self._run.worlds and self._run.worlds.ended_well(world):
            self.step = self._run.steps

    def stop_when_done(self) -> None:
        """Call it between slices of training."""
        if self._run.worlds and (self.step is not None or self._run.history.episodes.count > MOST_EPISODES_WATCHED):
            self._run.worlds.stop_watching(self._note)
            self._is_known = self.step is not None


def milestones(
    task: Task,
    plans: bool,
    players_best: float | None,
    curves: Curves | None = None,
    success: SuccessSoFar = NO_SUCCESS_YET,
    solved_step: int | None = None,
) -> list[Milestone]:
    """The milestones that a run on this task can reach, with the steps at which it has."""

    def milestone(kind: Literal["success", "player", "solved"], title: str, step: int | None, goal: str) -> Milestone:
        if step is None or curves is None:
            return Milestone(kind, title, None, goal)
        if not curves.config.plays:
            return Milestone(kind, title, step, f"{step:,} {curves.config.step_name}s")
        return Milestone(kind, title, step, f"episode {max(curves.place(step, 'episodes'), 1):,.0f}")

    found = []
    plays = not plans if curves is None else curves.config.plays
    if success.is_known and plays and (task.has_poses or success.first is not None):
        found.append(milestone("success", f"First {task.success}", success.first, ""))
    if players_best is not None:
        step, score = _first_to_reach(curves, players_best)
        verb = "Matched" if score == players_best else "Beat"
        found.append(milestone("player", f"{verb} your best of {score_text(players_best)}", step, ""))
    if task.solved_score is not None:
        goal = f"needs an average of {score_text(task.solved_score)}"
        if task.scored_exactly and 0 < task.gamma < 1:  # its discounted return decides, so a slow route will not do
            goal = "needs nearly the best route"
        found.append(milestone("solved", "Solved", solved_step, goal))
    return found


def _first_to_reach(curves: Curves | None, score: float) -> tuple[int | None, float]:
    """The step and the score of the first evaluation, after some training, that reached a score."""
    if curves is not None:
        for row in curves.evaluations[(curves.evaluations["score"] >= score) & (curves.evaluations["step"] > 0)][:1]:
            return int(row["step"]), float(row["score"])
    return None, np.nan

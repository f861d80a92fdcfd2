"""Tells a run's story on the Train page as it happens."""

from collections.abc import Callable

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.algorithms.views.terms import counted
from upright.agents.policies.policy import Policy
from upright.app.gui.plots.run_plots import ReturnsPlot
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.model.training.story import Milestone, milestones
from upright.app.model.training.trainer import Progress
from upright.sim.catalogue import is_standard
from upright.sim.core.task import Task, score_text

from .story import Banner, SolvedCard, StoryList


class Narrator:
    """Marks each milestone in the list, on the plot and on the stage, and brings up the card when the run solves."""

    def __init__(
        self, context: AppContext, player: PlayerPanel, plot: ReturnsPlot, keep_training: Callable[[], None]
    ) -> None:
        self._context = context
        self._plot = plot
        self.list = StoryList()
        self.banner = Banner(player.stage)
        self.card = SolvedCard(
            player.stage,
            race=lambda: context.race_policy.emit(*self._agent()),
            poke=lambda: context.poke_policy.emit(*self._agent()),
            film=context.film_run.emit,
            keep_training=keep_training,
        )
        player.stage.card = self.card
        self._progress: Progress | None = None
        self._told: set[str] = set()
        self._checked_task: Task | None = None
        self._is_standard = False

    def _agent(self) -> tuple[Policy, str]:
        assert self._progress is not None
        best = self._progress.best
        return best, f"Your {algorithm_title(best.algorithm)}"

    def _players_best(self, task: Task) -> float | None:
        """The player's best score at any level, if the task is the standard one that it was scored on."""
        if task is not self._checked_task:  # the check is slow, and a run's progress comes many times a second
            self._checked_task = task
            self._is_standard = is_standard(task)
        if not self._is_standard:
            return None
        bests = self._context.library.listing.personal_bests
        return max(
            (score for (name, level), score in bests.items() if name == task.name and level in task.clocks),
            default=None,
        )

    def clear(self) -> None:
        """Forget the last run."""
        self._progress = None
        self._told = set()
        self._plot.milestones = []
        self.banner.hide()
        self.card.hide()

    def show_goals(self, task: Task, plans: bool) -> None:
        """List what a run on this task could achieve."""
        self.list.show_milestones(milestones(task, plans, self._players_best(task)))

    def follow(self, progress: Progress) -> bool:
        """Tell whatever is new in a run. Returns whether it has just solved its task."""
        task = progress.policy.task if progress.curves.config.changes else progress.curves.config.task
        plans = progress.curves.config.algorithm.plans
        best = self._players_best(task)
        story = milestones(task, plans, best, progress.curves, progress.success, progress.solved_step)
        reached = [one for one in story if one.step is not None]
        resumed = self._progress is None and progress.steps_at_start > 0
        news = [one for one in reached if one.kind not in self._told and not resumed]
        self._progress = progress
        self._told = {one.kind for one in reached}  # an edit to a grid can undo a milestone
        self.list.show_milestones(story)
        self._plot.milestones = reached
        if progress.solved:
            spent = counted(progress.solved_step or 0, progress.curves.config.step_name)
            self.card.words.setText(f"It scores {score_text(progress.best.score or 0)}, after {spent}.")
        else:
            self.card.hide()
        for milestone in news:
            self._announce(milestone, task, plans)
        return any(one.kind == "solved" for one in news)

    def _announce(self, milestone: Milestone, task: Task, plans: bool) -> None:
        solved = milestone.kind == "solved"
        self._context.sounds.play("solved" if solved else "milestone")
        if solved:
            self.banner.hide()
            self.card.poke.setVisible(task.sandbox is not None)
            self.card.keep_training.setVisible(not plans)
            self.card.appear()
        else:
            self.banner.announce(milestone)

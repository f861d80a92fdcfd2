"""The evaluations of a run that learns from choices. They record the task's score, and let it decide nothing."""

from collections.abc import Iterator

from upright.agents.policies.policy import Policy
from upright.sim.core.task import Task

from .best_policy import BestPolicy, LatestPlanner
from .evaluator import Evaluator, Moment
from .history import History


class LatestPolicy(LatestPlanner):
    """The latest policy, whatever it scores. The learnt reward keeps changing, so it cannot rank policies either."""

    def solves(self, policy: Policy) -> bool:
        return False  # or else a policy that solves the task would be kept in place of a later one


class LatestEvaluator(Evaluator):
    """Keeps the latest policy. Only the test at the run's end says whether that happens to solve the task."""

    def start_again(self, task: Task, initial: Policy, given_initial: bool, step: int) -> None:
        super().start_again(task, initial, given_initial, step)
        self.selection = LatestPolicy(self.selection.task, initial, given_initial)

    def routine(self, policy: Policy, moment: Moment, history: History, eval_every: int) -> Iterator[None]:
        """Play a few episodes for the curve."""
        return super().routine(policy, moment._replace(may_solve=False), history, eval_every)

    def final(self, policy: Policy, moment: Moment, history: History) -> Iterator[None]:
        yield from super().final(policy, moment, history)
        if BestPolicy(self.task, self.best, given_initial=True).solves(self.best):
            self.solved_at = history.evaluations.count - 1

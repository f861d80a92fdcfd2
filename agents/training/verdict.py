"""A run's result in words."""

from typing import Any

from upright.agents.policies.policy import Policy
from upright.sim.core.task import Task

from .evaluation import expected_return


def verdict(task: Task, best: Policy, solved: bool, solving_row: Any, step_name: str, from_choices: bool) -> str:
    """Whether and when the task was solved. `solving_row` is the evaluation that showed it, or None."""
    if from_choices:  # solving the task may not have been the aim
        return "Learnt from choices" + (", and it solves the task" if solved else "")
    sentences = [_standing(task, solved, solving_row, step_name), _remark(task, best, solved)]
    return ". ".join(sentence for sentence in sentences if sentence)


def _standing(task: Task, solved: bool, row: Any, step_name: str) -> str:
    if not solved:
        has_goal = task.solved_score is not None or task.scored_exactly
        return "Not solved" if has_goal else "Finished"
    if row is None:
        return "Solved"
    step, episodes = int(row["step"]), int(row["episode"])
    if step == 0:
        return "Solved by the policy that it started from"
    if step_name != "step":
        return f"Solved after {step:,} {step_name}s"
    return f"Solved at step {step:,}, after {episodes:,} {'episode' if episodes == 1 else 'episodes'}"


def _remark(task: Task, best: Policy, solved: bool) -> str:
    """What the score alone would not tell, for a task with a model."""
    if task.model is None or not task.scored_exactly:
        return ""
    caveat = task.model.caveat(max(best.gamma, task.discount or 0), task.max_steps)
    if caveat or solved or not 0 < task.gamma < 1:
        return caveat
    own, line = expected_return(best, task, task.gamma).discounted, task.solved_line.discounted
    return f"Its discounted return is {own:.3g}, and {line:.3g} solves" if own < line else ""

"""The Train page's status line. What matters most comes first, since a narrow window cuts off the end."""

import math

from upright.agents.algorithms.views.terms import counted
from upright.sim.core.task import score_text

from .stops import STOPS
from .trainer import Progress


def status_line(progress: Progress) -> str:
    config = progress.curves.config
    spent = counted(progress.steps, config.step_name)
    if progress.state == "running" and progress.evaluation is not None:
        label, done, total, played = progress.evaluation
        meanwhile = "" if done else f" ({counted(played, 'step')} played)"  # a slow environment's only progress
        parts = [f"{label}: {done} of {counted(total, 'episode')}{meanwhile}", spent]
    elif progress.state == "finished" and config.options.data and (last := progress.policy.score) is not None:
        best = f"{score_text(progress.best.score or 0)} by the best, which evaluations chose"
        parts = [f"{score_text(last)} by the last policy", best, _standing(progress)]
    elif progress.state == "finished":
        parts = [_standing(progress), f"{spent} in all"]
    elif progress.solved:
        parts = [_standing(progress), f"now at {progress.steps:,}", *_activity(progress)]
    else:
        parts = [spent, *_activity(progress)]
    return " · ".join(parts)


def _standing(progress: Progress) -> str:
    """The verdict, shortened if it is that the task was solved at some step."""
    if progress.solved_step and progress.verdict.startswith("Solved at"):
        return f"Solved at step {progress.solved_step:,}"
    return progress.verdict


def _activity(progress: Progress) -> list[str]:
    """What an unfinished run is doing."""
    if progress.state == "unsaved":
        return ["not saved"]
    if progress.state == "paused":
        far_stop = progress.seeking not in ("", "update")
        return [f"running until the {STOPS[progress.seeking].lower()}" if far_stop else "paused"]
    if progress.steps_per_second < 1:
        return []
    speed = f"{progress.steps_per_second:,.0f} a second"
    return [speed, _time_left(progress.seconds_left)] if math.isfinite(progress.seconds_left) else [speed]


def _time_left(seconds: float) -> str:
    if seconds > 5400:
        return f"{seconds / 3600:,.0f} h left"
    return f"{seconds / 60:.0f} min left" if seconds > 90 else f"{seconds:.0f} s left"

"""Marking a part that asks for a score within some steps.

Another process trains, and leaves a policy's file for each seed. The marker plays those policies itself, in its own
copy of the task. Where a student hands in settings, the training process runs none of their code.
"""

import contextlib
import math
import mmap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.files.policy_file import SUFFIX, check_fit, load_policy
from upright.agents.training.evaluation import Scores, play_test
from upright.agents.training.run import Run
from upright.sim.core.errors import UserError
from upright.sim.core.task import score_text
from upright.sim.core.user_code import Source

from .agents import config_for, task_of
from .exercise import Exercise, Mark, Part
from .exercise_file import exercise_from
from .hand_in import OWN_CODE_BYTE, fault, load, serve


def _train(
    folder: Path, status: mmap.mmap, source: Source, exercise_source: Source, steps: int, settings: Any
) -> dict[str, Any]:
    """Train each of the exercise's seeds, and save its best policy."""
    exercise = exercise_from(exercise_source)
    modules = folder / "modules"
    status[OWN_CODE_BYTE] = True
    try:
        handed_in = settings
        if exercise.kind != "settings":
            handed_in = load(source, exercise.wanted, [modules, Path(source.path).parent])
        config = config_for(exercise, handed_in, steps)
        for seed in exercise.definition.SEEDS:
            with contextlib.closing(Run(replace(config, options=config.options.replace(seed=seed)))) as run:
                run.advance()
                if (taken := run.experience.steps) > steps + run.experience.count and not run.learner.plans:
                    return {"fault": (f"It took {taken:,} steps, where {steps:,} are allowed.", 0)}
                run.best.save(folder / f"{seed}{SUFFIX}")
    except BaseException as error:
        words, line = fault(error, source.path, modules)
        return {"fault": (str(error) if isinstance(error, UserError) else words, line)}
    return {}


def scores_in(folder: Path, exercise: Exercise) -> list[float]:
    """The scores of the policies that the training process left, on starts that neither trained nor chose them.

    It is empty if any policy is missing, or is not for the exercise's task.
    """
    task = task_of(exercise)
    found = []
    for seed in exercise.definition.SEEDS:
        try:
            policy = load_policy(folder / f"{seed}{SUFFIX}")
            check_fit(policy, task)
        except UserError:
            return []
        scores = Scores()
        for _ in play_test(replace(policy, seed=seed), task, -math.inf, scores):
            pass
        found.append(scores.mean)
    return found


def judge_scores(part: Part, scores: Sequence[float]) -> Mark:
    """Mark a part by the mean of its seeds' scores."""
    assert part.score is not None
    if not scores:
        return Mark(False, "Its training left no policy for the task.")
    mean = float(np.mean(scores))
    passed = mean >= part.score or math.isclose(mean, part.score, rel_tol=1e-6)  # a grid's exact score is a long sum
    each = f" (the mean of {', '.join(map(score_text, scores))})" if len(scores) > 1 else ""
    return Mark(passed, f"It scores {mean:.5g}{each} within {part.steps:,} steps, and needs {part.score:g}.", runs=True)


if __name__ == "__main__":
    serve(_train)

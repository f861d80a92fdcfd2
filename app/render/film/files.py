"""The film of a saved run, replay or policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.files.policy_file import check_fit, load_policy
from upright.agents.files.replay import load_replay
from upright.agents.policies.policy import Policy
from upright.agents.training.past_run import PastRun
from upright.app.model.launch import kind_of
from upright.app.model.stage.rerun import Rerun
from upright.app.model.stage.timeline import Timeline
from upright.app.model.training.curves import Curves

from .clips import EpisodeFilm, clip_of
from .learning import LearningFilm


def film_of(path: Path, seed: int | None = None) -> LearningFilm | EpisodeFilm:
    """A run's learning, a replay, or a policy's episode from the start that `seed` gives."""
    if kind_of(path) == "run":
        return LearningFilm(Curves.of(PastRun.read(path)), seed)
    if kind_of(path) == "replay":
        return EpisodeFilm(clip_of(Rerun.of_replay(load_replay(path)).advance(), "Replay"))
    return film_of_policy(load_policy(path), seed or 0)


def film_of_policy(policy: Policy, seed: int = 0, settings: Mapping[str, Any] | None = None) -> EpisodeFilm:
    """A policy's episode in the physics that scores its task, with any of that task's settings changed."""
    task = policy.task.judged.configured(settings) if settings else policy.task.judged
    check_fit(policy, task)
    timeline = Timeline(task, seed).finish_with(policy)
    return EpisodeFilm(clip_of(timeline, algorithm_title(policy.algorithm)))

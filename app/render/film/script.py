"""Chooses the clips that show how a run learnt."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from upright.agents.algorithms.views.terms import counted
from upright.agents.training.evaluation import full_count, has_full_score
from upright.agents.training.history import Snapshot
from upright.app.model.behaviour import behaviour_of
from upright.app.model.stage.recent import FPS
from upright.app.model.stage.timeline import Timeline
from upright.app.model.training.curves import Curves
from upright.app.palette import DARK
from upright.app.render.painter import Painter
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError

from .clips import ENDING_FRAMES, Clip, clip_of
from .lettering import HEIGHT, WIDTH

MOST_FUMBLES = 3  # clips from before the solve
_MOST_TRIED = 12  # snapshots that are played, to see how they end
_CLIP_SECONDS = 1.8  # before the ending
_LAST_CLIP_SECONDS = 2.8
_LEAST_SECONDS = 2.4  # with the ending
_TOP_SPEED = 2.0


class Chapter(NamedTuple):
    """A snapshot of a run, and a clip of it playing."""

    snapshot: Snapshot
    clip: Clip


def solved_at(curves: Curves) -> tuple[int, int] | None:
    """The step and the episode at which a run solved its task, if it is known to have."""
    if curves.solved_at not in range(len(curves.evaluations)):
        return None
    row = curves.evaluations[curves.solved_at]
    return int(row["step"]), int(row["episode"])


def _first_good_step(curves: Curves) -> float:
    """The step of the first full evaluation that reached the solved line. The solve itself may come later."""
    task = curves.snapshots[-1].policy.task
    rows = curves.evaluations
    line = math.inf if task.solved_score is None else task.solved_score
    is_full = task.scored_exactly or rows["episodes"] >= full_count(task)
    steps = rows["step"][(rows["score"] >= line) & is_full & (rows["step"] > 0)]
    return float(steps[0]) if len(steps) else math.inf


def training_so_far(curves: Curves, step: int, episode: int) -> str:
    """Such as "237 episodes". A planner plays none, and a long episode may outlast several snapshots."""
    if not curves.config.plays:
        return counted(step, curves.config.step_name)
    episodes = [one.episode for one in curves.snapshots[:4]]
    return counted(episode, "episode") if len(set(episodes)) == len(episodes) else counted(step, "step")


def _ends_in_a_sight(episode: Episode) -> bool:
    """Whether an episode's end is worth seeing. Running out of time is not, and nor is flying off the top."""
    if not episode.physics.terminated[0]:
        return False
    scene = episode.scene()
    if scene.craft is None:
        return True
    _, y = Painter(DARK).to_pixels(scene, (WIDTH, HEIGHT), scene.craft)
    return 0 <= y <= HEIGHT


def _chapter(curves: Curves, snapshot: Snapshot, seed: int, seconds: float) -> Chapter:
    """Play a snapshot, and fit the episode into `seconds`.

    One that is too long even when sped up loses its end, unless that is a sight such as a landing or a crash.
    """
    policy = snapshot.policy
    timeline = Timeline(policy.task.judged, seed).finish_with(policy)
    spent = training_so_far(curves, snapshot.step, snapshot.episode)
    clip = clip_of(timeline, f"After {spent}" if snapshot.step else "Before training")
    step_seconds = clip.task.step_seconds
    speed = min(max(timeline.length * step_seconds / seconds, 1.0), _TOP_SPEED)
    spare_steps = max(math.ceil(timeline.length - seconds * speed / step_seconds), 0)
    first_step = spare_steps if _ends_in_a_sight(timeline.episode) else 0
    clip = replace(clip, policy=policy, speed=speed, first_step=first_step, most_seconds=seconds)
    ending_frames = max(ENDING_FRAMES, round(_LEAST_SECONDS * FPS) - clip.playing_frames)
    return Chapter(snapshot, replace(clip, ending_frames=ending_frames))


def _most_varied(tried: Sequence[Chapter], count: int) -> list[Chapter]:
    """The first, and then those least like any already chosen.

    An episode that did not go well comes before one that did, a new ending before a repeated one, and then the one
    whose score is furthest from the others'.
    """
    chosen = list(tried[:1])
    others = list(tried[1:])

    def novelty(place: int) -> tuple[bool, bool, float, int]:
        snapshot, clip = others[place]
        is_new = all(clip.ending != one.clip.ending for one in chosen)
        score_gap = min(abs(clip.score - one.clip.score) for one in chosen)
        step_gap = min(abs(snapshot.step - one.snapshot.step) for one in chosen)
        return not clip.ending[0], is_new, score_gap, step_gap

    while others and len(chosen) < count:
        chosen.append(others.pop(max(range(len(others)), key=novelty)))
    return sorted(chosen, key=lambda one: one.snapshot.step)


def _rank(snapshot: Snapshot) -> tuple[bool, float]:
    """As a run ranks its policies: a score from a full test counts before one from a few episodes."""
    policy = snapshot.policy
    return has_full_score(policy, policy.task), -math.inf if policy.score is None else policy.score


def chapters_of(curves: Curves, seed: int | None = None) -> list[Chapter]:
    """A few fumbles from before a run solved its task, and then its best snapshot. All play the same start.

    In a run that never solved its task, the fumbles come from before its best. With no `seed`, the start is one on
    which the best snapshot ends as it usually does.
    """
    if not (snapshots := curves.snapshots):
        raise UserError("This run has no snapshots to film yet.")
    good_from = _first_good_step(curves)
    solved_from, _ = solved_at(curves) or (good_from, 0)
    best = max([one for one in snapshots if one.step >= solved_from] or snapshots[1:] or snapshots, key=_rank)
    before = [one for one in snapshots if one.step < min(good_from, best.step)]
    if seed is None:
        seed = 0 if best.policy.task.external else behaviour_of(best.policy).seed
    places = np.unique(np.linspace(0, len(before) - 1, min(len(before), _MOST_TRIED)).round().astype(int))
    tried = [_chapter(curves, before[place], seed, _CLIP_SECONDS) for place in places.tolist()]
    return [*_most_varied(tried, MOST_FUMBLES), _chapter(curves, best, seed, _LAST_CLIP_SECONDS)]

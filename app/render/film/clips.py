"""Films of episodes, each drawn from its seed and actions."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.app.model.stage.frame import Frame, Who
from upright.app.model.stage.recent import FPS
from upright.app.model.stage.replayer import Replayer
from upright.app.model.stage.swarm import Group, Swarm, can_swarm, group_size_of
from upright.app.model.stage.timeline import Timeline
from upright.app.model.stage.value_overlay import ValueOverlay
from upright.app.palette import DARK, Palette
from upright.app.render.drawing.shapes import Size
from upright.app.render.external_pictures import ExternalPictures
from upright.app.render.painter import Painter, Pixels
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task

from .lettering import EDGE, WIDTH, Lettering, Typeface, dejavu_sans
from .writer import Frames

ENDING_FRAMES = 24
_SWARM_SIZE = 32  # fewer than on a stage, since a GIF's size grows with them
_LONGEST_WAIT = 4.0  # seconds, for the swarm's last episodes to finish


@dataclass(frozen=True)
class Clip:
    """One episode of a film, or the part of it from `first_step` that lasts `most_seconds`."""

    task: Task
    seed: int
    actions: Sequence[Action]
    caption: str = ""
    pilot: Who = "agent"
    score: float = 0.0
    ending: tuple[bool | None, str] = (None, "")  # whether the episode went well, and why it ended
    policy: Policy | None = None  # to be shown by a swarm of its exploring episodes, and on a grid by its values
    planner: Policy | None = None  # the policy that chose the actions, if it plans: its futures are drawn
    speed: float = 1.0
    first_step: int = 0
    most_seconds: float = math.inf
    ending_frames: int = ENDING_FRAMES

    @property
    def playing_frames(self) -> int:
        seconds = (len(self.actions) - self.first_step) * self.task.step_seconds / self.speed
        return math.ceil(min(seconds, self.most_seconds) * FPS - 1e-9)

    @property
    def ending_words(self) -> str:
        """Why the episode ended. If the clip is cut before that, they say that it was later."""
        _, why = self.ending
        seconds = (len(self.actions) - self.first_step) * self.task.step_seconds / self.speed
        return f"Later: {why[0].lower()}{why[1:]}" if why and seconds > self.most_seconds + 1 / FPS else why

    @property
    def length(self) -> int:
        return self.playing_frames + self.ending_frames


def clip_of(timeline: Timeline, caption: str) -> Clip:
    """The whole of an episode, at its natural speed."""
    episode = timeline.episode
    ending = episode.ending() if episode.done else (None, "")
    pilot: Who = "you" if timeline.touched else "agent"
    clip = Clip(episode.task, episode.seed, list(episode.actions), caption, pilot, episode.score, ending)
    return clip if timeline.foresight is None else replace(clip, planner=timeline.foresight.controller.policy)


class Take(NamedTuple):
    """One frame of a clip, before it is drawn."""

    number: int
    frame: Frame
    seconds: float  # of simulated time since the one before
    score: float  # so far


def _last_launch(clip: Clip) -> float:
    """The simulated time after which the swarm starts no more episodes, since they would not finish in the clip."""
    step_seconds = clip.task.step_seconds
    end = clip.first_step * step_seconds + (clip.playing_frames * clip.speed + clip.ending_frames) / FPS
    return max(end - min(1.5 * len(clip.actions) * step_seconds, _LONGEST_WAIT), 0.0)


def _swarm_of(clip: Clip) -> Swarm | Group | None:
    if clip.policy is None or isinstance(clip.policy, PlanningPolicy) or not can_swarm(clip.task):
        return None
    if size := group_size_of(clip.policy):
        return Group(clip.task, clip.seed, size, repeatable=True)
    return Swarm(clip.task, clip.seed, repeatable=True)


def takes_of(clip: Clip) -> Iterator[Take]:
    replayer = Replayer(clip.task, clip.seed, clip.actions, clip.pilot)
    replayer.planner = clip.planner
    swarm = _swarm_of(clip)

    notes = ValueOverlay().notes(clip.policy, clip.task)
    last_launch = _last_launch(clip)
    elapsed = 0.0

    def advance(seconds: float) -> None:
        nonlocal elapsed
        replayer.advance(seconds)
        if isinstance(swarm, Swarm):
            swarm.size = _SWARM_SIZE if elapsed <= last_launch else 0
        if swarm and clip.policy:
            elapsed += seconds
            swarm.advance(seconds, clip.policy)

    for _ in range(clip.first_step):
        advance(clip.task.step_seconds)
    seconds = 0.0
    for number in range(clip.length):
        frame = replayer.frame()
        frame = frame._replace(scene=frame.scene.with_notes(notes), crowd=swarm.crowd() if swarm else None)
        yield Take(number, frame, seconds, replayer.timeline.scores[replayer.timeline.now])
        seconds = (1.0 if replayer.over else clip.speed) / FPS
        advance(seconds)


class ClipPainter:
    """Draws the takes of clips at one size. Close it to end any outside environment's renderer."""

    def __init__(self, size: Size, palette: Palette) -> None:
        self._size = size
        self._painter = Painter(palette, parallax=False)
        self._external = ExternalPictures()

    def close(self) -> None:
        self._external.close()

    def pictures(self, clip: Clip, every: int) -> Iterator[tuple[Take, Pixels]]:
        """A clip's takes, or each so many of them, with their pictures."""
        self._painter.reset()
        for take in itertools.islice(takes_of(clip), 0, None, every):
            frame = self._external.fill(clip.task, take.frame, wait=True)
            if self._external.problem:
                raise UserError(self._external.problem)
            yield take, self._painter.paint_frame(frame, self._size, take.seconds * min(every, 4))


def ending_colour(clip: Clip, palette: Palette) -> str:
    return {True: palette.good, False: palette.bad, None: palette.muted}[clip.ending[0]]


@dataclass(frozen=True)
class EpisodeFilm:
    """A film of one clip, with its caption and its running score."""

    clip: Clip
    palette: Palette = DARK
    typeface: Typeface = dejavu_sans

    def frames(self, size: Size, every: int = 1) -> Frames:
        clip = self.clip
        lettering = Lettering(size, self.palette, self.typeface)
        with closing(ClipPainter(size, self.palette)) as painter:
            for take, pixels in painter.pictures(clip, every):
                note = clip.ending_words if take.number >= clip.playing_frames else ""
                lettering.caption(pixels.surface, clip.caption, note, ending_colour(clip, self.palette), 0.75 * WIDTH)
                score = clip.task.running_score(take.score)
                lettering.panel(pixels.surface, WIDTH - EDGE - 110, EDGE, 110, 30)
                lettering.write(pixels.surface, "Score", (WIDTH - EDGE - 100, EDGE + 16), 11, self.palette.muted)
                lettering.write(pixels.surface, score, (WIDTH - EDGE - 10, EDGE + 15), 15, bold=True, align="right")
                lettering.watermark(pixels.surface)
                yield take.number / clip.length, pixels.rgb()

"""The film of a run: a title, clips from its first fumbles to its best beside its growing curve, and a closing card."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
from pygame import FRect, Surface

from upright.app.model.stage.recent import FPS
from upright.app.model.training.curves import Curves
from upright.app.palette import DARK, Palette
from upright.app.render.drawing.shapes import Size, blank
from upright.app.render.painter import Pixels

from .clips import Clip, ClipPainter, ending_colour
from .curve import LearningCurve
from .lettering import EDGE, HEIGHT, WIDTH, Lettering, Typeface, dejavu_sans
from .script import chapters_of, solved_at, training_so_far
from .writer import Frames

TITLE_FRAMES = round(1.6 * FPS)
CLOSING_FRAMES = 3 * FPS
_DRAWING_FRAMES = FPS  # at the start of a clip, in which the curve grows to that clip's step
_INSET = FRect(WIDTH - EDGE - 170, EDGE, 170, 96)
_CLOSING_CARD = FRect(130, 36, WIDTH - 260, HEIGHT - 72)


class LearningFilm:
    """A `Film` of a run. Making one plays several of its snapshots, to choose the clips."""

    def __init__(
        self, curves: Curves, seed: int | None = None, palette: Palette = DARK, typeface: Typeface = dejavu_sans
    ) -> None:
        self.chapters = chapters_of(curves, seed)
        self._curves = curves
        self._palette = palette
        self._typeface = typeface
        best = self.chapters[-1].snapshot
        self.title = best.policy.task.title
        self.subtitle = f"{'Planning' if curves.config.algorithm.plans else 'Learning'} with {curves.title}"
        solve = solved_at(curves)
        self.solved_step = solve[0] if solve else None
        if solve:
            self.verdict = f"Solved after {training_so_far(curves, *solve)}"
        else:
            self.verdict = f"Its best after {training_so_far(curves, best.step, best.episode)}"

    @property
    def length(self) -> int:
        return TITLE_FRAMES + sum(chapter.clip.length for chapter in self.chapters) + CLOSING_FRAMES

    def frames(self, size: Size, every: int = 1) -> Frames:
        task = self.chapters[0].clip.task
        scene_size = size
        if task.finite or task.external:  # any part of its picture may matter, so the curve goes beside it
            scene_size = round(size[0] * (_INSET.left - EDGE) / WIDTH), size[1]
        with closing(ClipPainter(scene_size, self._palette)) as painter:
            for number, pixels in enumerate(self._pictures(painter, size, every)):
                yield min(number * every / self.length, 1.0), pixels.rgb()

    def _pictures(self, painter: ClipPainter, size: Size, every: int) -> Iterator[Pixels]:
        lettering = Lettering(size, self._palette, self._typeface)
        curve = LearningCurve(self._curves, lettering)
        _, scene = next(painter.pictures(self.chapters[0].clip, 1))
        surface = self._canvas(scene, size)
        self._title_card(surface, lettering)
        yield from [Pixels(surface)] * len(range(0, TITLE_FRAMES, every))

        steps = [chapter.snapshot.step for chapter in self.chapters]
        least_extent = min(1.5 * steps[-2], steps[-1]) if len(steps) > 2 else steps[-1]  # the best may come long after
        for (snapshot, clip), step_before in zip(self.chapters, [0, *steps], strict=False):
            for take, scene in painter.pictures(clip, every):
                surface = self._canvas(scene, size)
                step = float(np.interp(take.number, [0, _DRAWING_FRAMES], [step_before, snapshot.step]))
                self._caption(surface, lettering, clip, ended=take.number >= clip.playing_frames)
                lettering.panel(surface, *_INSET)
                curve.draw(surface, _INSET.inflate(-20, -14), step, max(step, least_extent), 9)
                lettering.watermark(surface)
                yield Pixels(surface)

        surface = self._canvas(scene, size)
        self._closing_card(surface, lettering, curve)
        yield from [Pixels(surface)] * len(range(0, CLOSING_FRAMES, every))

    def _canvas(self, scene: Pixels, size: Size) -> Surface:
        """A new frame with a scene at its left."""
        surface = blank(*size)
        surface.fill(self._palette.window)
        surface.blit(scene.surface, (0, 0))
        return surface

    def _caption(self, surface: Surface, lettering: Lettering, clip: Clip, ended: bool) -> None:
        if ended:
            note, colour = clip.ending_words, ending_colour(clip, self._palette)
        else:
            note, colour = f"{clip.speed:.1f}× speed" if clip.speed >= 1.05 else "", self._palette.muted
        lettering.caption(surface, clip.caption, note, colour, _INSET.left - 2 * EDGE)

    def _title_card(self, surface: Surface, lettering: Lettering) -> None:
        title = lettering.fitted(self.title, WIDTH - 120, 34, True)
        subtitle = lettering.fitted(self.subtitle, WIDTH - 120, 17)
        width = max(lettering.width(title, 34, True), lettering.width(subtitle, 17)) + 72
        lettering.panel(surface, (WIDTH - width) / 2, 96, width, 148, 16)
        lettering.write(surface, title, (WIDTH / 2, 136), 34, bold=True, align="centre")
        lettering.write(surface, subtitle, (WIDTH / 2, 174), 17, self._palette.agent, align="centre")
        lettering.signature(surface, "Upright", (WIDTH / 2, 215), 13)

    def _closing_card(self, surface: Surface, lettering: Lettering, curve: LearningCurve) -> None:
        card = _CLOSING_CARD
        verdict = lettering.fitted(self.verdict, card.width - 24, 20, True)
        about = lettering.fitted(f"{self.title} · {self._curves.title}", card.width - 24, 12)
        lettering.panel(surface, card.left, card.top, card.width, card.height, 16)
        lettering.write(surface, verdict, (WIDTH / 2, card.top + 32), 20, bold=True, align="centre")
        lettering.write(surface, about, (WIDTH / 2, card.top + 58), 12, self._palette.muted, align="centre")
        last_step = self._curves.last_step
        curve.draw(surface, FRect(card.left + 28, card.top + 82, card.width - 56, 156), last_step, last_step, 11)
        lettering.signature(surface, "Made with Upright", (WIDTH / 2, card.bottom - 26), 13)

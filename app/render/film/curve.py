"""A run's learning curve, drawn into a film."""

from itertools import pairwise

import numpy as np
import pygame
from pygame import Surface

from upright.app.model.training.curves import Curves
from upright.app.palette import mix
from upright.app.render.drawing.shapes import bar, glow, put
from upright.sim.core.task import score_text

from .lettering import Lettering

_MOST_POINTS = 200


class LearningCurve:
    """The scores of a run's evaluations, over its steps."""

    def __init__(self, curves: Curves, lettering: Lettering) -> None:
        rows = curves.evaluations[np.isfinite(curves.evaluations["score"])]
        self._steps = rows["step"].astype(float)
        self._scores = rows["score"]
        self._goal = curves.snapshots[-1].policy.task.solved_score
        self._unit = f"{curves.config.step_name}s"
        self._lettering = lettering
        levels = [*self._scores.tolist(), *([] if self._goal is None else [self._goal])] or [0.0]
        self._low, self._high = min(levels), max(levels)

    def draw(self, surface: Surface, box: pygame.FRect, step: float, extent: float, type_size: float) -> None:
        """Draw the curve as far as `step`, on an axis that runs to `extent`. The box is in the lettering's units."""
        lettering = self._lettering
        palette = lettering.palette
        k = lettering.scale
        decimals = 0 if self._high - self._low > 20 else 2
        high, low = (score_text(round(level, decimals)) for level in (self._high, self._low))
        margin = max(lettering.width(figure, type_size) for figure in (high, low)) + 6
        area = pygame.FRect(
            box.left + margin, box.top + 2 * type_size, box.width - margin, box.height - 3.6 * type_size
        )
        lettering.write(surface, "Average score", (box.left, box.top + type_size / 2), type_size, palette.muted)
        for figure, y in ((high, area.top), (low, area.bottom)):
            lettering.write(surface, figure, (area.left - 5, y), type_size, palette.muted, align="right")
        foot = area.right, box.bottom - type_size / 2
        lettering.write(surface, f"{step:,.0f} {self._unit}", foot, type_size, palette.muted, align="right")
        thickness = max(round(k), 1)
        surface.fill(palette.border, (area.left * k, area.bottom * k, area.width * k, thickness))

        def height_of(score: float) -> float:
            return k * (area.bottom - area.height * (score - self._low) / ((self._high - self._low) or 1))

        if self._goal is not None:
            colour = mix(palette.panel, palette.good, 0.7)
            for x in np.arange(area.left, area.right - 3, 7).tolist():
                surface.fill(colour, (x * k, height_of(self._goal), 4 * k, thickness))
            lettering.write(
                surface, "- - solved", (box.right, box.top + type_size / 2), type_size, palette.good, align="right"
            )
        if len(self._steps):
            steps = self._steps[self._steps < step]
            steps = np.r_[steps[:: len(steps) // _MOST_POINTS + 1], step]
            xs = k * (area.left + area.width * steps / max(extent, 1))
            ys = map(height_of, np.interp(steps, self._steps, self._scores).tolist())
            self._line(surface, list(zip(xs.tolist(), ys, strict=True)), k * type_size / 9)

    def _line(self, surface: Surface, points: list[tuple[float, float]], radius: float) -> None:
        colour = self._lettering.palette.agent
        for start, end in pairwise(points):
            bar(surface, colour, start, end, radius)
        put(surface, glow(7 * radius, colour, 0.7, 3 * radius), points[-1])

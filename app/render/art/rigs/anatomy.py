"""What the art works out from a design once: the order of drawing, the face's place and the ground's shape."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from upright.sim.core.arrays import Array
from upright.sim.rigs.design import Design

from .colours import is_far, joints_from_root

_THICK_ENOUGH = 0.035  # the least radius that has room for a face, as a share of the rig's size


def round_step(least: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that is no less than a length."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


class Anatomy:
    """Facts about a design that every frame needs."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.size = design.size
        self.start = design.centre_of_mass
        self.pad = design.pad
        root = design.parts[0]
        # A chain that hangs from a hinge, with no ground to touch, is drawn as a gymnast on a bar.
        self.hangs = root.joint == "hinge" and bool(root.end) and len(design.parts) > 1 and not design.ground
        self.head = self._find_head()
        self.far = [is_far(design, place) for place in range(len(design.parts))]
        self.order = sorted(range(len(design.parts)), key=self._layer)  # from the back to the front
        self.reach = self._longest_reach(0)
        self.rolls = any(part.motor and not part.end for part in design.parts)
        # The size of stones and plants. A flight is seen from further away than its rig's size would suggest.
        self.grain = max(self.size, design.way_to_pad / 3.5) if design.goal == "land" else self.size
        self.ground_x, self.ground_y = np.transpose(design.ground or ((0.0, design.box[1]),))
        self.is_level = not np.ptp(self.ground_y)
        self._level = float(self.ground_y[0])

    def ground(self, x: ArrayLike) -> Array:
        """The ground's height at each x. Without a ground, it is the height of the rig's underside at rest."""
        return np.asarray(np.interp(np.asarray(x), self.ground_x, self.ground_y))

    def ground_at(self, x: float) -> float:
        return self._level if self.is_level else float(self.ground(x))

    def is_wheel(self, place: int) -> bool:
        """Whether a part is drawn with spokes. A round part that is welded on, or has the face, is a ball."""
        part = self.design.parts[place]
        return not part.end and part.joint != "weld" and place != self.head

    def _find_head(self) -> int | None:
        """The part that has the face: one that is named "head", or else the highest thick part of the trunk."""
        design = self.design
        parts = design.parts
        for place, part in enumerate(parts):
            if "head" in part.name.lower().split():
                return place
        trunk = [place for place in range(len(parts)) if not joints_from_root(design, place)]
        thickest = max(parts[place].radius for place in trunk)
        if not (design.is_free or self.hangs or thickest >= _THICK_ENOUGH * self.size):
            return None
        thick = [place for place in trunk if parts[place].radius >= 0.55 * thickest]
        return max(thick, key=lambda place: max(y for _, y in parts[place].ends))

    def _layer(self, place: int) -> int:
        part = self.design.parts[place]
        if self.far[place]:
            return 0
        is_attachment = part.parent is not None and (part.joint in ("weld", "slide") or part.thrust > 0)
        return 1 if is_attachment and place != self.head else 2

    def _longest_reach(self, place: int) -> float:
        """How far from its joint a part and all that it carries can get, with every joint straightened."""
        parts = self.design.parts
        part = parts[place]
        reaches = [part.length + part.radius]
        for later, child in enumerate(parts):
            if child.parent == place:
                travel = max(map(abs, child.range)) if child.joint == "slide" and child.range else 0.0
                reaches.append(math.dist(part.start, child.start) + travel + self._longest_reach(later))
        return max(reaches)


@lru_cache(32)
def anatomy_of(design: Design) -> Anatomy:
    return Anatomy(design)

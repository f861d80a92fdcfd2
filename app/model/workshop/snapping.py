"""Where a point lands when it is drawn near a part, in line with one, or near the grid."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from upright.sim.core.scene import Point
from upright.sim.rigs.design import Design, Part

from .geometry import direction, distance_from_axis, gap, rounded, towards
from .view import View

GRID_PIXELS = 9  # the least distance between the points that a drawing snaps to
_PULL_PIXELS = 8
_JOINT_PULL_PIXELS = 14
_DEGREES = 5


@dataclass
class Snapping:
    """Snaps points for a view. While it is not `on`, a point stays where it is put."""

    view: View
    on: bool = True

    def length(self, metres: float) -> float:
        """A length or a coordinate, on the grid."""
        pitch = self.view.pitch(GRID_PIXELS if self.on else 0.5)
        return round(round(metres / pitch) * pitch, 6) + 0.0

    def degrees(self, angle: float) -> float:
        step = _DEGREES if self.on else 1
        return float(round(angle / step) * step)

    def free_point(self, point: Point, guides: Collection[Point]) -> Point:
        """A point that is level with one of the guides, or straight above or below it, if it nearly is.

        Otherwise it is on the grid.
        """
        ends = guides if self.on else ()

        def snapped(axis: int) -> float:
            distance, nearest = min(((abs(end[axis] - point[axis]), end[axis]) for end in ends), default=(math.inf, 0))
            return nearest if distance < self.view.metres(_PULL_PIXELS) else self.length(point[axis])

        return snapped(0), snapped(1)

    def on_part(self, part: Part, point: Point) -> Point:
        """The point of a part at which another joins it: an end or the middle if one is near, or else its axis."""
        foot = part.nearest_on_axis(point)
        is_beside_axle = part.end is None and math.dist(foot, point) > max(
            part.radius / 2, self.view.metres(_JOINT_PULL_PIXELS)
        )
        if is_beside_axle or not self.on:
            return rounded(towards(foot, direction(foot, point), min(math.dist(foot, point), part.radius)))
        landmark = min((*part.ends, part.centre), key=lambda one: math.dist(one, foot))
        if math.dist(landmark, foot) < self.view.metres(_JOINT_PULL_PIXELS):
            return rounded(landmark)
        return rounded(part.nearest_on_axis((self.length(foot[0]), self.length(foot[1]))))

    def joint(
        self, design: Design, point: Point, preferred: int | None = None, without: Collection[int] = ()
    ) -> tuple[int, Point]:
        """The part to join to near a point, and the place on it.

        Of parts that are about as near, it is the `preferred` one, or else the one that was drawn first.
        """
        slack = self.view.metres(_PULL_PIXELS)
        parts = {place: part for place, part in enumerate(design.parts) if place not in without}
        least_gap = max(min(gap(part, point) for part in parts.values()), 0.0)
        near = {place: part for place, part in parts.items() if gap(part, point) <= least_gap + slack}
        least_distance = min(distance_from_axis(part, point) for part in near.values())
        tied = [place for place, part in near.items() if distance_from_axis(part, point) <= least_distance + slack]
        place = preferred if preferred in tied and preferred is not None else tied[0]
        return place, self.on_part(parts[place], point)

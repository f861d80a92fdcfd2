"""What each kind of drag makes of a draft, from where it began and where the pointer is now."""

import math
from dataclasses import dataclass, field

from upright.sim.core.scene import Point
from upright.sim.rigs.rig_file import PART_NUMBERS

from . import part_edits, world_edits
from .draft import Draft
from .geometry import coincide, direction, distance_from_axis, ends_of, gap, minus, plus
from .handles import RADIUS_HANDLE_PIXELS, Handle, rest_angle
from .snapping import Snapping

_JOINING_PIXELS = 24
_GROUND_TOLERANCE_PIXELS = 3
_MEETING_PIXELS = 14
_LEAST_ARC = 5.0  # degrees


@dataclass
class Drag:
    """A drag that began at `origin`. Each method takes the pointer's place, and returns the draft as it would be."""

    draft: Draft
    origin: Point
    snapping: Snapping
    selected: int | None
    stroke: list[Point] = field(default_factory=list)  # for the ground: where the pointer has been

    def _metres(self, pixels: float) -> float:
        return self.snapping.view.metres(pixels)

    def _radius(self, metres: float) -> float:
        low, high = PART_NUMBERS["radius"]
        return min(max(float(f"{max(metres, self._metres(2)):.3g}"), low), high)

    def new_rod(self, pointer: Point) -> Draft:
        """A rod joins where it starts. One that is drawn from the open towards the rig joins at its other end."""
        design = self.draft.design
        if not design.parts:
            start, end = (self.snapping.free_point(point, ()) for point in (self.origin, pointer))
            return part_edits.add_rod(self.draft, None, start, end)
        near, far = self.origin, pointer
        near_gap, far_gap = (min(gap(part, point) for part in design.parts) for point in (near, far))
        if near_gap > max(far_gap, self._metres(_JOINING_PIXELS)):
            near, far = far, near
        parent, start = self.snapping.joint(design, near, self._parent_for_a_new_part(near))
        return part_edits.add_rod(self.draft, parent, start, self.snapping.free_point(far, [start, *ends_of(design)]))

    def _parent_for_a_new_part(self, point: Point) -> int | None:
        """The chosen part, unless the point is at its joint: a second leg at the same hip belongs to the body."""
        if self.selected is None:
            return None
        part = self.draft.parts[self.selected]
        at_its_joint = math.dist(point, part.start) < self._metres(_JOINING_PIXELS)
        return part.parent if at_its_joint else self.selected

    def new_wheel(self, pointer: Point) -> Draft:
        design = self.draft.design
        parent = None
        centre = self.snapping.free_point(self.origin, ())
        if design.parts:
            parent, centre = self.snapping.joint(design, self.origin, self._parent_for_a_new_part(self.origin))
        radius = self._radius(self.snapping.length(math.dist(self.origin, pointer)))
        return part_edits.add_wheel(self.draft, parent, centre, radius)

    def whole_part(self, place: int, pointer: Point) -> Draft:
        """The first part takes the rig with it. Any other slides along its parent, or joins another part."""
        design = self.draft.design
        part = design.parts[place]
        x, y = minus(pointer, self.origin)
        if part.parent is None:
            shift = self.snapping.length(x), self.snapping.length(y)
            return part_edits.move_part(self.draft, place, plus(part.start, shift), None)
        parent, start = self.snapping.joint(design, plus(part.start, (x, y)), part.parent, design.carried_by(place))
        return part_edits.move_part(self.draft, place, start, parent)

    def handle(self, place: int, handle: Handle, pointer: Point) -> Draft:
        part = self.draft.parts[place]
        if handle == "radius":
            reach = distance_from_axis(part, pointer)
            radius = reach - self._metres(RADIUS_HANDLE_PIXELS) if part.end else self.snapping.length(reach)
            return part_edits.set_value(self.draft, place, "radius", self._radius(radius))
        if handle in ("low", "high"):
            return self._limit(place, handle == "high", pointer)
        if handle == "end":
            return self._end(place, 1, pointer)
        if part.parent is None:
            return self._end(place, 0, pointer) if part.end else self.whole_part(place, pointer)
        parent = self.draft.parts[part.parent]
        if parent.end and coincide(part.start, parent.end):  # a knee
            return self._end(part.parent, 1, pointer)
        if part.parent == 0 and parent.end and coincide(part.start, parent.start):
            return self._end(0, 0, pointer)
        return part_edits.move_end(self.draft, place, 0, self.snapping.on_part(parent, pointer))

    def _end(self, place: int, end: int, pointer: Point) -> Draft:
        others = [one for one in ends_of(self.draft.design) if not coincide(one, self.draft.parts[place].ends[end])]
        return part_edits.move_end(self.draft, place, end, self.snapping.free_point(pointer, others))

    def _limit(self, place: int, is_high: bool, pointer: Point) -> Draft:
        part = self.draft.parts[place]
        assert part.range is not None
        side = 1 if is_high else -1
        if part.joint == "slide":
            reach = self.snapping.length(side * (pointer[0] - part.start[0]))
            least = self.snapping.view.pitch(2)
        else:  # up to three quarters of a turn, with the last quarter standing for none
            turn = side * math.degrees(direction(part.start, pointer) - rest_angle(part))
            reach = self.snapping.degrees((turn + 90) % 360 - 90)
            least = _LEAST_ARC
        low, high = part.range
        other = low if is_high else high
        limit = side * max(reach, 0.0 if other else least) + 0.0
        return part_edits.set_value(self.draft, place, "range", (low, limit) if is_high else (limit, high))

    def ground(self, pointer: Point) -> Draft:
        """A stroke that begins or ends near the ground that is there already meets that ground."""
        self.stroke.append(pointer)
        stroke = [self._on_near_ground(self.origin), *self.stroke[:-1], self._on_near_ground(pointer)]
        return world_edits.draw_ground(self.draft, stroke, self._metres(_GROUND_TOLERANCE_PIXELS))

    def _on_near_ground(self, point: Point) -> Point:
        height = self.draft.design.ground_height(point[0])
        is_near = self.snapping.on and abs(point[1] - height) < self._metres(_MEETING_PIXELS)
        return (point[0], height) if is_near else point

    def corner(self, corner: int, pointer: Point) -> Draft:
        point = self.snapping.length(pointer[0]), self.snapping.length(pointer[1])
        return world_edits.move_corner(self.draft, corner, point)

    def target(self, pointer: Point) -> Draft:
        return world_edits.set_target(self.draft, *map(self.snapping.length, (self.origin[0], pointer[0])))

"""Points, and where a design stands."""

import math
from collections.abc import Sequence
from dataclasses import replace

from upright.sim.core.scene import Point
from upright.sim.rigs.design import Design, Part

DIGITS = 4  # a design is drawn to a tenth of a millimetre
_SAME_POINT = 0.0002


def rounded(point: Point) -> Point:
    return round(point[0], DIGITS) + 0.0, round(point[1], DIGITS) + 0.0


def plus(point: Point, shift: Point) -> Point:
    return rounded((point[0] + shift[0], point[1] + shift[1]))


def minus(point: Point, other: Point) -> Point:
    return point[0] - other[0], point[1] - other[1]


def towards(point: Point, angle: float, distance: float) -> Point:
    """The point at a distance from another, in a direction that is given in radians."""
    return point[0] + distance * math.cos(angle), point[1] + distance * math.sin(angle)


def direction(start: Point, end: Point) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


def coincide(point: Point, other: Point) -> bool:
    return math.dist(point, other) < _SAME_POINT


def ends_of(design: Design) -> list[Point]:
    return [end for part in design.parts for end in part.ends]


def distance_from_axis(part: Part, point: Point) -> float:
    return math.dist(point, part.nearest_on_axis(point))


def gap(part: Part, point: Point) -> float:
    """How far a point is outside a part. It is negative inside."""
    return distance_from_axis(part, point) - part.radius


def shifted(part: Part, shift: Point) -> Part:
    return replace(part, start=plus(part.start, shift), end=part.end and plus(part.end, shift))


def all_shifted(design: Design, shift: Point) -> Design:
    return replace(design, parts=tuple(shifted(part, shift) for part in design.parts))


def clearance(design: Design) -> float:
    """How far a design could be lowered before it touched the ground. It is negative if it is in the ground."""
    drop = design.box[3] - min(y for _, y in design.ground)
    buried = replace(design, parts=tuple(shifted(part, (0, -drop)) for part in design.parts))
    return design.parts[0].start[1] - buried.lifted.parts[0].start[1]


def on_the_ground(design: Design, height: float = 0.0) -> Design:
    """The design, moved up or down until it is at a height above the ground."""
    if not (design.parts and design.ground):
        return design
    steps = math.ceil((height - clearance(design)) * 10**DIGITS - 1e-3)
    return all_shifted(design, (0, steps / 10**DIGITS)) if steps else design


def out_of_the_ground(design: Design) -> Design:
    return on_the_ground(design) if design.parts and design.lifted is not design else design


def simplified(line: Sequence[Point], tolerance: float) -> list[Point]:
    """A line with only the points that it needs to stay within a tolerance, by the method of Douglas and Peucker."""
    if len(line) < 3:
        return list(line)
    chord = Part("", line[0], line[-1])
    error, worst = max((distance_from_axis(chord, point), place) for place, point in enumerate(line[1:-1], 1))
    if error <= tolerance:
        return [line[0], line[-1]]
    return [*simplified(line[: worst + 1], tolerance)[:-1], *simplified(line[worst:], tolerance)]

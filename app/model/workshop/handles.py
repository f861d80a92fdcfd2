"""The points by which a chosen part is dragged into shape."""

from math import pi, radians
from typing import Literal

from upright.sim.core.scene import Point
from upright.sim.rigs.design import Part

from .geometry import direction, towards
from .view import View

Handle = Literal["start", "end", "radius", "low", "high"]
RADIUS_HANDLE_PIXELS = 10  # outside a rod, so that the rod itself can still be grasped
_RAIL_PIXELS = 14  # between a part and the line that shows its slide


def rest_angle(part: Part) -> float:
    """The direction from which a hinge's limits are measured."""
    return direction(part.start, part.end) if part.end else -pi / 2


def arc_radius(part: Part, view: View) -> float:
    if part.end is None:
        return part.radius + view.metres(16)
    return min(max(0.6 * part.length, view.metres(36)), view.metres(80))


def rail_height(part: Part, view: View) -> float:
    return part.start[1] + part.radius + view.metres(_RAIL_PIXELS)


def limit_points(part: Part, view: View) -> list[Point]:
    """Where a joint's low and high limits are shown, if it has any."""
    if part.joint == "slide":
        return [(part.start[0] + limit, rail_height(part, view)) for limit in part.range or ()]
    return [towards(part.start, rest_angle(part) + radians(one), arc_radius(part, view)) for one in part.range or ()]


def handles_of(part: Part, view: View) -> dict[Handle, Point]:
    handles: dict[Handle, Point] = {"start": part.start}
    if part.end is None:
        handles["radius"] = towards(part.start, pi / 4, part.radius)
    else:
        beside = towards(part.start, rest_angle(part), 0.8 * part.length)
        handles["end"] = part.end
        handles["radius"] = towards(beside, rest_angle(part) + pi / 2, part.radius + view.metres(RADIUS_HANDLE_PIXELS))
    if part.range:
        handles["low"], handles["high"] = limit_points(part, view)
    return handles

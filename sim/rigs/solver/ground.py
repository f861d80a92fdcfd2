"""The ground: a line of corners from left to right, whose first and last are far away."""

from math import inf, sqrt
from typing import Any

from upright.sim.core.arrays import kernel
from upright.sim.core.lane_records import lane_of
from upright.sim.core.lanes import Mask

from .kinematics import end_of


@kernel(inner=True, inline=True)
def piece_under(model: Any, x: float) -> int:
    """The last corner to the left of x, by bisection."""
    low, high = 0, model.corner_count - 1
    while high - low > 1:
        middle = (low + high) // 2
        if model.corners[middle].x <= x:
            low = middle
        else:
            high = middle
    return low


@kernel(inner=True, inline=True)
def height_above(corner: Any, x: float, y: float) -> float:
    """The distance of a point above the line of the piece that begins at this corner."""
    right, up = x - corner.x, y - corner.y
    return float(up * corner.along_x - right * corner.along_y)


@kernel(inner=True)
def ground_height(model: Any, x: float) -> float:
    """The height of the ground at x, or 0 if there is no ground."""
    if not model.corner_count:
        return 0.0
    corner = model.corners[piece_under(model, x)]
    return float(corner.y + (x - corner.x) * corner.along_y / corner.along_x)


@kernel(inner=True)
def clearance(model: Any, world: Any) -> float:
    """How far the rig could be lowered before it touched the ground. It is negative if the rig is in the ground."""
    least = inf
    for place in range(model.part_count if model.corner_count else 0):
        part = model.parts[place]
        if not part.link:
            continue
        x0, y0 = end_of(part, world.bodies[part.link], 0)
        x1, y1 = end_of(part, world.bodies[part.link], 1)
        if x1 < x0:
            x0, x1 = x1, x0
            y0, y1 = y1, y0
        x0 = x0 + world.origin_x
        y0 = y0 + world.origin_y
        x1 = x1 + world.origin_x
        y1 = y1 + world.origin_y
        for k in range(piece_under(model, x0 - part.radius), piece_under(model, x1 + part.radius) + 1):
            corner = model.corners[k]
            for x, y in ((x0, y0), (x1, y1)):
                if corner.x <= x + part.radius * corner.along_y <= model.corners[k + 1].x:
                    least = min(least, (height_above(corner, x, y) - part.radius) / corner.along_x)
                if abs(corner.x - x) < part.radius:
                    least = min(least, y - sqrt(part.radius**2 - (corner.x - x) ** 2) - corner.y)
            if x0 < x1 and x0 < corner.x - part.radius * (y1 - y0) / part.length < x1:  # it is under the part's side
                axis_height = y0 + (corner.x - x0) * (y1 - y0) / (x1 - x0)
                least = min(least, axis_height - part.radius * part.length / (x1 - x0) - corner.y)
    return least


@kernel(inner=True)
def is_above_ground(model: Any, work: Any, margin: float, asked: Mask) -> Mask:
    """Which of the `asked` worlds have at least this clearance. Those above the ground's highest point surely do."""
    work.clearance = inf
    for place in range(model.part_count):
        part = model.parts[place]
        for end in range(2 if part.link else 0):
            _, y = end_of(part, work.bodies[part.link], end)
            work.clearance = min(work.clearance, y + work.origin_y - part.radius - model.highest_ground)
    if model.corner_count > 2:  # on flat ground that was exact
        for lane in asked & (work.clearance < margin):
            world = lane_of(work, lane)
            world.clearance = clearance(model, world)
    return asked & (work.clearance >= margin)

"""Turns a design into the solver's record of it."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from upright.sim.core.scene import Point

from ..design import Design, Part
from ..settings import STEP, RigSettings
from .records import MODEL

_FAR = 1e5  # the ground is level out to here on both sides, which is further than a rig can get


def _add_link(model: Any, parent: int, offset: Point, is_hinge: bool, axis: Point = (1, 0)) -> int:
    index = int(model["link_count"])
    model["link_count"] += 1
    link = model["links"][index]
    link["parent"] = parent
    link["is_hinge"] = is_hinge
    link["action"] = -1
    link["joint_x"], link["joint_y"] = offset
    link["axis_x"], link["axis_y"] = axis
    link["low"], link["high"] = -math.inf, math.inf
    return index


def _add_joint(model: Any, part: Part, parent: int, offset: Point) -> int:
    """Add the links of a part's joint, and return the one that the part belongs to."""
    if part.joint == "weld":
        return parent
    if part.joint == "free":
        along_x = _add_link(model, parent, offset, False)
        along_y = _add_link(model, along_x, (0, 0), False, (0, 1))
        return _add_link(model, along_y, (0, 0), True)
    index = _add_link(model, parent, offset, part.joint == "hinge")
    link = model["links"][index]
    link["damping"] = part.damping
    link["spring"] = part.spring
    link["motor"] = part.motor
    if part.range:
        link["low"], link["high"] = np.radians(part.range) if part.joint == "hinge" else part.range
    return index


def _weigh(link: Any, origin: Point, parts: list[Part]) -> None:
    """Give a link the mass, the centre and the inertia of its parts."""
    masses = np.array([part.mass for part in parts])
    centres = np.array([part.centre for part in parts]) - origin
    centre = np.average(centres, 0, masses)  # a matrix product would round by the processor
    link["mass"] = masses.sum()
    link["centre_x"], link["centre_y"] = centre
    link["inertia"] = sum(part.inertia for part in parts) + (masses * ((centres - centre) ** 2).sum(1)).sum()


def _is_covered(design: Design, part: Part) -> bool:
    """Whether a part's start always lies inside its parent, and so needs no contact of its own."""
    if part.parent is None or part.joint == "slide" or not part.end:
        return False
    parent = design.parts[part.parent]
    return math.dist(part.start, parent.nearest_on_axis(part.start)) + part.radius <= parent.radius + 1e-9


def _add_parts(model: Any, design: Design) -> None:
    model["link_count"], model["part_count"] = 1, len(design.parts)
    origins: dict[int, Point] = {0: (0, 0)}  # of each link, at rest
    members: dict[int, list[Part]] = {}
    for place, part in enumerate(design.parts):
        record = model["parts"][place]
        parent = 0 if part.parent is None else int(model["parts"][part.parent]["link"])
        offset = part.start[0] - origins[parent][0], part.start[1] - origins[parent][1]
        record["link"] = link = _add_joint(model, part, parent, offset)
        if link not in origins:
            origins[link] = part.start
            model["links"][link]["is_round"] = design.is_round(place)
        members.setdefault(link, []).append(part)
        record["x"], record["y"] = (np.array(part.ends) - origins[link]).T
        record["radius"] = part.radius
        record["length"] = part.length
        record["thrust"] = part.thrust
        record["one_way"] = part.one_way
        record["fragile"] = part.fragile
        record["action"] = -1
        record["swings"] = place in design.swinging
        if link:
            record["first_end"], record["last_end"] = _is_covered(design, part), 2 if part.end else 1
    for link, parts in members.items():
        if link:
            _weigh(model["links"][link], origins[link], parts)
    for action, (place, kind) in enumerate(design.actuators):
        record = model["parts"][place]
        (model["links"][record["link"]] if kind == "motor" else record)["action"] = action


def _add_ground(model: Any, ground: tuple[Point, ...]) -> None:
    model["highest_ground"] = max((y for _, y in ground), default=-math.inf)
    if not ground:
        return
    drawn = ground if len({y for _, y in ground}) > 1 else ()
    points = np.array([(-_FAR, ground[0][1]), *drawn, (_FAR, ground[-1][1])])
    corners = model["corners"][: len(points)]
    model["corner_count"] = len(points)
    corners["x"], corners["y"] = points.T
    pieces = np.diff(points, axis=0)
    corners["length"][:-1] = lengths = np.sqrt((pieces**2).sum(1))
    corners["along_x"][:-1], corners["along_y"][:-1] = pieces.T / lengths
    corners["is_convex"][1:-1] = [ax * by < ay * bx for (ax, ay), (bx, by) in pairwise(pieces)]


def _is_stiff(link: Any) -> bool:
    """Whether a joint's damping or spring acts so much faster than a step that Runge-Kutta would crawl."""
    inertia = link["inertia" if link["is_hinge"] else "mass"]
    return bool(link["damping"] * STEP > 30 * inertia or link["spring"] * STEP**2 > 100 * inertia)


def mechanics_of(settings: RigSettings) -> Any:
    """An array of one `MODEL` record, filled in with all that the integrators need."""
    design = settings.design
    records = np.zeros(1, MODEL)
    model = records[0]
    _add_parts(model, design)
    _add_ground(model, design.ground)
    model["is_free"], model["action_count"] = design.is_free, len(design.actuators)
    model["is_stiff"] = any(map(_is_stiff, model["links"]))
    model["gravity"], model["friction"] = settings.gravity, settings.friction
    model["size"], model["time_scale"] = design.size, design.time_scale
    model["mass"] = model["links"]["mass"].sum()
    model["least_pivot"] = min(min(part.mass, part.inertia) for part in design.parts) / 2
    model["rest_x"], model["rest_y"] = design.parts[0].start
    return records

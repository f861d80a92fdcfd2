"""The numbers of a design that follow from its shape: radii, masses, limits, strengths, springs and damping.

Each strength is a share of the rig's weight, and each speed a multiple of its natural one. So a design behaves the
same at any size.
"""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from upright.sim.rigs.design import Design, Part
from upright.sim.rigs.rig_file import MAX_REACH, PART_NUMBERS

from .geometry import ends_of

Kept = Collection[tuple[str, str]]  # the name of a part, and the key of a number that the user has set

OPTIONAL = ("motor", "spring", "thrust")  # a part has one of these only if it is not 0
_GRAVITY = 9.81
_ROD_DENSITY = 28.0  # kilograms for each square metre of its outline
_WHEEL_DENSITY = 9.0
_MOST_DENSITY_RATIO = 5.0  # between the first part and any other
_FOOT_HEIGHT = 0.15  # as a share of a rig's size: an end that is this near its bottom counts as a foot


def _span(design: Design) -> float:
    """The width or the height of a design's bare lines, whichever is greater."""
    xs, ys = zip(*ends_of(design), strict=True)
    return float(max(max(xs) - min(xs), max(ys) - min(ys)))


def _radius(design: Design, place: int) -> float:
    part = design.parts[place]
    if part.end is None:
        return part.radius
    if part.parent is None and part.joint != "hinge":
        return min(0.1 * _span(design), 0.35 * part.length)
    return min(0.04 * _span(design), 0.25 * part.length)


def _usual_mass(part: Part) -> float:
    area = 2 * part.radius * part.length + math.pi * part.radius**2
    return area * (_ROD_DENSITY if part.end else _WHEEL_DENSITY)


def _mass(design: Design, place: int) -> float:
    """A part's usual mass, unless the first part has been made so heavy or so light that the rest must follow it."""
    usual = _usual_mass(design.parts[place])
    if place == 0:
        return usual
    ratio = design.parts[0].mass / _usual_mass(design.parts[0])
    return usual * min(max(1.0, ratio / _MOST_DENSITY_RATIO), ratio * _MOST_DENSITY_RATIO)


def _travel(design: Design, place: int) -> float:
    """How far a slide should go each way."""
    return min((1.5 if place == 0 else 0.25) * design.size, MAX_REACH)


def usual_limits(design: Design, place: int) -> tuple[float, float]:
    """The limits for a joint that is to have some."""
    part = design.parts[place]
    if part.joint == "slide":
        travel = _rounded(_travel(design, place))
        return -travel, travel
    return (-20.0, 20.0) if part.thrust else (-60.0, 60.0)


def _range(design: Design, place: int) -> tuple[float, float] | None:
    part = design.parts[place]
    if part.joint == "slide":
        is_limited = place > 0 or design.goal != "run"
    else:
        is_limited = part.joint == "hinge" and part.end is not None and design.is_free and design.goal != "swing-up"
    return usual_limits(design, place) if is_limited else None


def _thrust(design: Design, place: int) -> float:
    """Together the thrusters lift twice the rig's weight. To run, they need much less."""
    steepness = sum(abs(one.ends[1][1] - one.start[1]) / one.length for one in design.parts if one.thrust)
    lift = 2.0 if design.goal in ("land", "jump") else 0.6
    return lift * design.mass * _GRAVITY / max(steepness, 1.0)


def _moment_arm(design: Design, place: int) -> float:
    """The length over which a hinge bears the rig's weight: that of its shorter side."""
    joint = design.parts[place].start
    carried = design.carried_by(place)
    others = [part for other, part in enumerate(design.parts) if other not in carried]
    other_side = max(math.dist(joint, end) + part.radius for part in others for end in part.ends)
    return min(design.reach(place), max(other_side, design.reach(place) / 2))


def _limb_count(design: Design) -> int:
    """The number of jointed parts that carry no other jointed part."""
    jointed = {place for place, part in enumerate(design.parts) if part.joint in ("hinge", "slide")}
    return max(sum(not jointed & set(design.carried_by(place)[1:]) for place in jointed), 1)


def _load(design: Design, place: int) -> float:
    """The torque or the force that a joint has to bear."""
    part = design.parts[place]
    carried = [design.parts[one] for one in design.carried_by(place)]
    if not design.is_free:
        if part.joint == "slide":
            return 3 * _GRAVITY * sum(one.mass for one in carried)
        holding = _GRAVITY * sum(one.mass * max(math.dist(part.start, one.centre), one.radius) for one in carried)
        return holding * (0.8 if place == 0 and design.goal == "swing-up" else 1.3)
    weight = design.mass * _GRAVITY / math.sqrt(_limb_count(design))
    if part.joint == "slide":
        return 2 * weight
    if part.thrust:
        return 0.04 * weight * design.size
    if design.is_round(place):
        return 0.6 * weight * design.reach(place)
    return weight * _moment_arm(design, place)


def _motor(design: Design, place: int) -> float:
    return _load(design, place) * (1.5 if design.goal == "jump" else 1.0)


def _spring(design: Design, place: int) -> float:
    """Stiff enough to hold the pose at rest, and soft enough for a motor to reach the limits."""
    part = design.parts[place]
    if part.joint == "slide":
        return _load(design, place) / _travel(design, place)
    return _load(design, place) * (2.0 if part.thrust or not part.motor else 1.0)


def _damping(design: Design, place: int) -> float:
    """A motor's damping sets its top speed. A spring's stops it from ringing, and a bare joint has hardly any."""
    part = design.parts[place]
    if part.joint in ("free", "weld"):
        return 0.0
    if part.joint == "slide":
        usual_speed = design.usual_speed
    elif design.is_round(place):
        usual_speed = design.usual_speed / design.reach(place) / 3
    else:
        usual_speed = 1 / design.time_scale
    if part.motor and design.is_free:
        return part.motor / (11 * usual_speed)
    if part.spring:
        return 0.12 * part.spring * design.time_scale
    return 0.005 * _load(design, place) / usual_speed


def _fragile(design: Design, place: int) -> bool:
    """A body that stands firmly on legs must not touch the ground, or it learns to scrabble along on its back."""
    if place > 0:
        return design.parts[place].fragile
    has_wheels = any(part.end is None and part.joint == "hinge" for part in design.parts)
    if has_wheels or not design.is_free or design.goal not in ("run", "jump"):
        return False
    ankle = design.box[1] + _FOOT_HEIGHT * design.size
    feet = [(x, one) for one, part in enumerate(design.parts) for x, y in part.ends if y - part.radius < ankle]
    if any(one == 0 for _, one in feet):
        return False
    margin = _FOOT_HEIGHT * design.size / 4
    return min(feet)[0] + margin < design.centre_of_mass[0] < max(feet)[0] - margin


# Each is derived from those before it.
_DERIVATIONS: dict[str, Callable[[Design, int], Any]] = {
    "radius": _radius,
    "mass": _mass,
    "range": _range,
    "thrust": _thrust,
    "motor": _motor,
    "spring": _spring,
    "damping": _damping,
    "fragile": _fragile,
}
DERIVED_KEYS = tuple(_DERIVATIONS)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _derived(design: Design, place: int, key: str) -> Any:
    part = design.parts[place]
    if (key in OPTIONAL and not getattr(part, key)) or (key == "radius" and part.end is None):
        return getattr(part, key)
    value = _DERIVATIONS[key](design, place)
    if key not in PART_NUMBERS:
        return value
    low, high = PART_NUMBERS[key]
    return min(max(_rounded(value), low), high)


def _with_derived(design: Design, key: str, places: Iterable[int]) -> Design:
    parts = list(design.parts)
    for place in places:
        parts[place] = replace(parts[place], **{key: _derived(design, place, key)})
    return replace(design, parts=tuple(parts))


def sized(design: Design, kept: Kept = ()) -> Design:
    """The design with all its numbers derived, apart from those that are `kept` and the radii of its wheels.

    To ask for a motor, a spring or a thruster, give the part any value of it but 0. Whether the first part is
    `fragile` is derived too.
    """
    for key in DERIVED_KEYS:
        places = [place for place, part in enumerate(design.parts) if (part.name, key) not in kept]
        design = _with_derived(design, key, places[:1])  # the other parts' masses depend on the first one's
        design = _with_derived(design, key, places[1:])
    return design


def set_by_hand(design: Design) -> frozenset[tuple[str, str]]:
    """The numbers of a design that are not the derived ones, and so must have been chosen."""
    return frozenset(
        (part.name, key)
        for place, part in enumerate(design.parts)
        for key in DERIVED_KEYS
        if getattr(part, key) != _derived(design, place, key)
    )

"""A rig's observation and its actions. The usual range of each number is derived from the design."""

import enum
import math
from itertools import accumulate
from typing import NamedTuple

from upright.sim.core.spaces import ActionDimension, Angle, Continuous, Variable, Vector

from .design import Design, Part

_LOOK_AHEAD = (-0.5, 0.5, 1.0, 2.0)  # as shares of the rig's size


class Sense(enum.IntEnum):
    """What a sensor measures."""

    DISPLACEMENT = enum.auto()  # of a link's joint
    SPEED = enum.auto()
    COSINE = enum.auto()  # of how far a link has turned from rest, in the world
    SINE = enum.auto()
    CONTACT = enum.auto()  # of a part with the ground
    SPEED_RIGHT = enum.auto()  # this and the rest are of the centre of mass
    SPEED_UP = enum.auto()
    HEIGHT = enum.auto()
    GROUND_AHEAD = enum.auto()
    FROM_PAD = enum.auto()
    ABOVE_PAD = enum.auto()
    LEAN = enum.auto()  # of a part from upright, magnified, and fading as the whole rig leaves upright
    LEAN_SPEED = enum.auto()


class Sensor(NamedTuple):
    """One number of the observation."""

    variable: Variable
    kind: Sense
    number: int = 0  # of a link, or for a contact or a lean of a part
    offset: float = 0.0  # how far ahead it looks


def joint_links(design: Design) -> list[int]:
    """For each part that is not welded, the solver's number for its link."""
    return list(accumulate({"free": 3, "weld": 0}.get(part.joint, 1) for part in design.parts))


def _turn_sensors(part: Part, link: int) -> list[Sensor]:
    return [
        Sensor(Variable(f"{part.name} cosine", "", 1.0), Sense.COSINE, link),
        Sensor(Variable(f"{part.name} sine", "", 1.0), Sense.SINE, link),
    ]


def _travel_sensors(design: Design, place: int, link: int) -> list[Sensor]:
    """The sensors for how far a joint has moved."""
    part = design.parts[place]
    if part.joint == "slide":
        if part.parent is None and design.goal == "run" and not part.range:  # it grows without end
            return []
        low, high = part.range or (-design.size, design.size)
        variable = Variable(f"{part.name} position", "m", (high - low) / 2, (high + low) / 2)
    elif part.range or part.spring:
        low, high = map(math.radians, part.range or (-60, 60))
        variable = Variable(f"{part.name} angle", "rad", (high - low) / 2, (high + low) / 2)
    else:
        return [] if design.is_round(place) else _turn_sensors(part, link)
    return [Sensor(variable, Sense.DISPLACEMENT, link)]


def _speed_sensor(design: Design, place: int, link: int) -> Sensor:
    part = design.parts[place]
    speed = design.usual_speed
    if part.joint == "slide":
        return Sensor(Variable(f"{part.name} speed", "m/s", speed), Sense.SPEED, link)
    spin = 3 * speed / design.reach(place) if design.is_round(place) else 2.5 * speed / design.reach(place)
    if part.motor and part.damping:
        spin = min(spin, max(part.motor / part.damping, spin / 4))
    return Sensor(Variable(f"{part.name} spin", "rad/s", spin), Sense.SPEED, link)


def _body_sensors(design: Design) -> list[Sensor]:
    """The sensors of a free rig as a whole."""
    size, speed = design.size, design.usual_speed
    _, y = design.centre_of_mass
    if design.goal == "land":
        far = design.way_to_pad / 2
        speed = math.sqrt(9.81 * far)
        found = [
            Sensor(Variable("distance from the pad", "m", far), Sense.FROM_PAD),
            Sensor(Variable("height above the pad", "m", far), Sense.ABOVE_PAD),
        ]
    elif design.ground:
        found = [Sensor(Variable("height", "m", size / 2, y - design.box[1]), Sense.HEIGHT)]
    else:
        found = []
    rolls = design.goal == "run" and any(part.motor and not part.end for part in design.parts)
    found.append(Sensor(Variable("speed right", "m/s", speed * (3 if rolls else 1)), Sense.SPEED_RIGHT))
    found.append(Sensor(Variable("speed up", "m/s", speed), Sense.SPEED_UP))
    if len({y for _, y in design.ground}) > 1:
        for share in _LOOK_AHEAD:
            ahead = share * size * (2 if rolls else 1)
            name = f"ground {abs(ahead):.2g} m {'ahead' if ahead > 0 else 'behind'}"
            found.append(Sensor(Variable(name, "m", abs(ahead) / 2), Sense.GROUND_AHEAD, offset=ahead))
    return found


def _balance_sensors(design: Design, place: int) -> list[Sensor]:
    """A close view of a rod near the top of its swing. Balancing depends on differences of a few degrees."""
    name = design.parts[place].name
    return [
        Sensor(Variable(f"{name} lean", "", 1.0), Sense.LEAN, place),
        Sensor(Variable(f"{name} lean speed", "", 1.0), Sense.LEAN_SPEED, place),
    ]


def _contact_sensor(design: Design, place: int) -> Sensor:
    return Sensor(Variable(f"{design.parts[place].name} touching", "", 1.0, contact=True), Sense.CONTACT, place)


def _feels_the_ground(design: Design, place: int) -> bool:
    """Whether a part has a contact sensor: the tips of a rig that can reach the ground do."""
    is_tip = all(part.parent != place for part in design.parts)
    return bool(design.ground) and design.is_free and is_tip and not design.parts[place].fragile


def sensors_of(design: Design) -> list[Sensor]:
    joints = [(place, link) for place, link in enumerate(joint_links(design)) if design.parts[place].joint != "weld"]
    feelers = [place for place in range(len(design.parts)) if _feels_the_ground(design, place)]
    balanced = design.swinging if design.goal == "swing-up" else []
    return [
        *(_body_sensors(design) if design.is_free else ()),
        *(sensor for joint in joints for sensor in _travel_sensors(design, *joint)),
        *(_speed_sensor(design, *joint) for joint in joints),
        *(_contact_sensor(design, one) for one in feelers),
        *(sensor for place in balanced for sensor in _balance_sensors(design, place)),
    ]


def observation_space(design: Design) -> Vector:
    sensors = sensors_of(design)
    angles = [
        Angle(f"{sensor.variable.name.removesuffix(' cosine')} angle", place, place + 1)
        for place, sensor in enumerate(sensors)
        if sensor.kind == Sense.COSINE
    ]
    return Vector(tuple(sensor.variable for sensor in sensors), tuple(angles))


def action_space(design: Design) -> Continuous:
    names = [f"{design.parts[place].name} {kind}" for place, kind in design.actuators]
    return Continuous(tuple(ActionDimension(name, "", -1, 1) for name in names), idle=(0.0,) * len(names))

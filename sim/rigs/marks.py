"""A rig's observation as a picture: marks on its body, and the scene that an observation stands for."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

from upright.sim.core.arrays import Array
from upright.sim.core.scene import Mark, Pose

from .design import Design
from .observation import Sense, Sensor, joint_links, sensors_of
from .scene import RigScene
from .settings import RigSettings

_ARROW_SECONDS = 0.2  # an arrow is as long as the distance or the turn made in this time
_OF_A_JOINT = Sense.DISPLACEMENT, Sense.SPEED, Sense.COSINE, Sense.SINE


@lru_cache(32)
def _placed_sensors(design: Design) -> list[tuple[Sensor, int]]:
    """Each sensor, with the place of the part that it is on."""
    links = joint_links(design)
    sensors = sensors_of(design)
    return [(one, links.index(one.number) if one.kind in _OF_A_JOINT else one.number) for one in sensors]


def _joint_mark(scene: RigScene, number: int, kind: Sense, place: int, value: float) -> Mark | None:
    design = scene.design
    part = design.parts[place]
    pose = scene.poses[place]
    joint = pose.x, pose.y
    if part.joint == "slide":
        if kind == Sense.SPEED:
            return Mark(number, "speed", joint, pose.place(_ARROW_SECONDS * value, 0))
        return Mark(number, "distance", pose.place(-value, 0), joint)
    (x0, y0), (x1, y1) = part.ends
    direction = math.atan2(y1 - y0, x1 - x0) + pose.angle
    reach = part.length or 1.6 * part.radius
    if kind == Sense.SPEED:
        return Mark(number, "spin", joint, Pose(*joint, direction).place(0.8 * reach, 0), _ARROW_SECONDS * value / 2)
    if kind == Sense.SINE:  # the cosine has the mark
        return None
    turn = value if kind == Sense.DISPLACEMENT else math.remainder(pose.angle, math.tau)
    return Mark(number, "angle", joint, Pose(*joint, direction - turn).place(0.55 * reach, 0), turn)


def _body_mark(scene: RigScene, number: int, sensor: Sensor, value: float) -> Mark:
    x, y = centre = scene.centre
    if sensor.kind == Sense.SPEED_RIGHT:
        return Mark(number, "speed", centre, (x + _ARROW_SECONDS * value, y))
    if sensor.kind == Sense.SPEED_UP:
        return Mark(number, "speed", centre, (x, y + _ARROW_SECONDS * value))
    if sensor.kind == Sense.FROM_PAD:
        return Mark(number, "distance", (x - value, y), centre)
    if sensor.kind == Sense.GROUND_AHEAD:
        level = scene.design.ground_height(x)
        return Mark(number, "distance", (x + sensor.offset, level), (x + sensor.offset, level + value))
    return Mark(number, "distance", (x, y - value), centre)


def marks_of(scene: RigScene, obs: Array) -> list[Mark]:
    """A mark for each observed number that can be drawn."""
    marks: list[Mark | None] = []
    for number, ((sensor, place), value) in enumerate(zip(_placed_sensors(scene.design), obs.tolist(), strict=True)):
        if sensor.kind in _OF_A_JOINT:
            marks.append(_joint_mark(scene, number, sensor.kind, place, value))
        elif sensor.kind != Sense.CONTACT:
            marks.append(_body_mark(scene, number, sensor, value))
        elif value:
            x, y = min(scene.ends(place), key=lambda end: end[1])
            point = x, y - scene.design.parts[place].radius
            marks.append(Mark(number, "contact", point, point))
    return [mark for mark in marks if mark is not None]


def scene_of(settings: RigSettings, obs: Array, action: Any) -> RigScene:
    """The rig as an observation describes it. What is not observed, such as how far it has run, is as at the start."""
    design = settings.design
    sensors = _placed_sensors(design)
    seen = {(sensor.kind, place): value for (sensor, place), value in zip(sensors, obs.tolist(), strict=True)}
    travels: dict[int, float] = {}
    angles: list[float] = []  # of each part, in the world
    for place, part in enumerate(design.parts):
        parent_angle = 0.0 if part.parent is None else angles[part.parent]
        travels[place] = seen.get((Sense.DISPLACEMENT, place), 0.0)
        if (Sense.COSINE, place) in seen:
            travels[place] = math.atan2(seen[Sense.SINE, place], seen[Sense.COSINE, place]) - parent_angle
        angles.append(parent_angle + (0.0 if part.joint == "slide" else travels[place]))
    scene = RigScene.posed(design, travels)
    x, y = scene.centre
    if (Sense.FROM_PAD, 0) in seen:
        middle = sum(design.pad) / 2
        right = middle + seen[Sense.FROM_PAD, 0] - x
        scene = scene.moved(right, design.ground_height(middle) + seen[Sense.ABOVE_PAD, 0] - y)
    elif (Sense.HEIGHT, 0) in seen:
        scene = scene.moved(0.0, design.ground_height(x) + seen[Sense.HEIGHT, 0] - y)
    return replace(
        scene,
        velocity=(seen.get((Sense.SPEED_RIGHT, 0), 0.0), seen.get((Sense.SPEED_UP, 0), 0.0)),
        action=() if action is None else tuple(map(float, action)),
    )

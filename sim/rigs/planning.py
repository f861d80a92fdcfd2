"""Planning on a rig."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.planning import Planning

from .design import Design
from .observation import Sense, sensors_of
from .settings import STEP


@lru_cache(32)
def _places(design: Design) -> dict[tuple[Sense, int], int]:
    """Where each sensor is in the observation, by its kind and its link."""
    return {(sensor.kind, sensor.number): place for place, sensor in enumerate(sensors_of(design))}


def _place(physics: Any, state: Array, obs: Array) -> None:
    """Place every joint. How far the rig has travelled is not observed, so that is kept by dead reckoning."""
    from .solver import records  # numba loads with the first rig

    design = physics.design
    values = obs.tolist()
    seen = {sensor: values[place] for sensor, place in _places(design).items()}
    model = physics.dynamics.constants.view(records.MODEL)[0]
    joints = int(model["link_count"]) - 1
    predicted_velocity = physics.poses_of(state[None])[0, -2:] if design.is_free else None

    angles = [0.0]  # of each link, in the world
    for link, (parent, is_hinge) in enumerate(model["links"][["parent", "is_hinge"]][1 : joints + 1].tolist(), 1):
        travel, speed = state.item(link - 1), state.item(joints + link - 1)
        seen_speed = state[joints + link - 1] = seen.get((Sense.SPEED, link), speed)
        if (Sense.COSINE, link) in seen:
            turned = math.atan2(seen[Sense.SINE, link], seen[Sense.COSINE, link]) - angles[parent]
            travel += math.remainder(turned - travel, math.tau)
        else:
            travel = seen.get((Sense.DISPLACEMENT, link), travel + STEP / 2 * (seen_speed - speed))
        state[link - 1] = travel
        angles.append(angles[parent] + travel * is_hinge)
    if predicted_velocity is not None:
        centre = physics.poses_of(state[None])[0, -4:]
        wanted = _centre_of_mass(design, seen, *centre[:2].tolist(), *predicted_velocity.tolist())
        state[[0, 1, joints, joints + 1]] += wanted - centre
    state[2 * joints + records.OUTCOME] = 0.0


def _centre_of_mass(
    design: Design, seen: dict[tuple[Sense, int], float], x: float, y: float, vx: float, vy: float
) -> Array:
    """A free rig's position and velocity, given the predicted ones."""
    seen_vx, seen_vy = seen[Sense.SPEED_RIGHT, 0], seen[Sense.SPEED_UP, 0]
    x += STEP / 2 * (seen_vx - vx)
    y += STEP / 2 * (seen_vy - vy)
    if (Sense.FROM_PAD, 0) in seen:
        middle = sum(design.pad) / 2
        x = middle + seen[Sense.FROM_PAD, 0]
        y = design.ground_height(middle) + seen[Sense.ABOVE_PAD, 0]
    elif (Sense.HEIGHT, 0) in seen:
        y = design.ground_height(x) + seen[Sense.HEIGHT, 0]
    return np.array([x, y, seen_vx, seen_vy])


def _trace(physics: Any, states: Array, ahead: Array) -> Array:
    """The tip of the last rod that has to be swung up, or else the centre of mass."""
    design = physics.design
    poses = physics.poses_of(states)
    if design.goal != "swing-up":
        return np.asarray(poses[:, -4:-2])
    place = design.swinging[-1]
    x, y, angles = poses[:, 3 * place : 3 * place + 3].T
    (x0, y0), (x1, y1) = design.parts[place].ends
    tips = x + 1j * y + complex(x1 - x0, y1 - y0) * np.exp(1j * angles)
    return np.column_stack([tips.real, tips.imag])


PLANNING = Planning(_place, _trace, whole_state=False)

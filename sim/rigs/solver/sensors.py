"""What an agent observes of a rig. The list of sensors is made in `observation.py`."""

from math import tanh
from typing import Any

from upright.sim.core.arrays import Array, kernel

from ..observation import Sense
from .goals import SWING_UP, uprightness
from .ground import ground_height
from .kinematics import end_of, first_extra, load
from .records import EXTRAS, model_in, new_work


@kernel(inner=True)
def _lean(model: Any, world: Any, sensor: Any, nearness: float) -> float:
    """A rod's lean or its speed, magnified near 0. `nearness` is how near the whole rig is to upright."""
    part = model.parts[sensor.index]
    body = world.bodies[part.link]
    if sensor.kind == Sense.LEAN_SPEED.value:
        return nearness * tanh(1.5 * body.spin * model.time_scale)
    sine = (end_of(part, body, 0)[0] - end_of(part, body, 1)[0]) / part.length
    return nearness * tanh(3 * sine)


@kernel(inner=True)
def _read(model: Any, world: Any, extras: Array, sensor: Any) -> Any:
    x, y = world.centre_x, world.centre_y
    kind, index = sensor.kind, sensor.index
    if kind == Sense.DISPLACEMENT.value:
        return world.q[index]
    if kind == Sense.SPEED.value:
        return world.v[index]
    if kind == Sense.COSINE.value:
        return world.bodies[index].cos
    if kind == Sense.SINE.value:
        return world.bodies[index].sin
    if kind == Sense.CONTACT.value:
        return extras[EXTRAS + index]
    if kind == Sense.SPEED_RIGHT.value:
        return world.centre_vx
    if kind == Sense.SPEED_UP.value:
        return world.centre_vy
    if kind == Sense.HEIGHT.value:
        return y - ground_height(model, x)
    if kind == Sense.GROUND_AHEAD.value:
        return ground_height(model, x + sensor.offset) - ground_height(model, x)
    if kind == Sense.FROM_PAD.value:
        return x - (model.pad_left + model.pad_right) / 2
    return y - ground_height(model, (model.pad_left + model.pad_right) / 2)


@kernel(inner=True)
def sense(model: Any, world: Any, extras: Array, obs: Array) -> None:
    """Fill in the observation of a world that has been set up."""
    nearness = 2 * uprightness(model, world)[0] ** 4 if model.goal == SWING_UP else 0.0
    for k in range(model.sensor_count):
        sensor = model.sensors[k]
        is_lean = sensor.kind >= Sense.LEAN.value
        obs[k] = _lean(model, world, sensor, nearness) if is_lean else _read(model, world, extras, sensor)


@kernel(inner=True)
def observe(constants: Array, state: Array, obs: Array) -> None:
    model = model_in(constants)
    sense(model, load(model, new_work(), state), state[first_extra(model) :], obs)

"""What an agent observes of a rig. The list of sensors is made in `observation.py`."""

from typing import Any

from upright.sim.core.arrays import Array, kernel

from ..observation import Sense
from .ground import ground_height
from .kinematics import centre_of_mass, first_extra, load
from .records import EXTRAS, model_in, new_work


@kernel(inner=True)
def _read(model: Any, work: Any, extras: Array, sensor: Any, centre: tuple[float, float, float, float]) -> Any:
    x, y, vx, vy = centre
    kind, index = sensor.kind, sensor.index
    if kind == Sense.DISPLACEMENT.value:
        return work.q[index]
    if kind == Sense.SPEED.value:
        return work.v[index]
    if kind == Sense.COSINE.value:
        return work.bodies[index].cos
    if kind == Sense.SINE.value:
        return work.bodies[index].sin
    if kind == Sense.CONTACT.value:
        return extras[EXTRAS + index]
    if kind == Sense.SPEED_RIGHT.value:
        return vx
    if kind == Sense.SPEED_UP.value:
        return vy
    if kind == Sense.HEIGHT.value:
        return y - ground_height(model, x)
    if kind == Sense.GROUND_AHEAD.value:
        return ground_height(model, x + sensor.offset) - ground_height(model, x)
    if kind == Sense.FROM_PAD.value:
        return x - (model.pad_left + model.pad_right) / 2
    return y - ground_height(model, (model.pad_left + model.pad_right) / 2)


@kernel(inner=True)
def observe(constants: Array, state: Array, obs: Array) -> None:
    model, work = model_in(constants), new_work()
    load(model, work, state)
    centre = centre_of_mass(model, work)
    extras = state[first_extra(model) :]
    for k in range(model.sensor_count):
        obs[k] = _read(model, work, extras, model.sensors[k], centre)

"""One step of a batch of states, eight at a time.

While no limit or contact is near, the motion is smooth, and Runge-Kutta follows it closely. Otherwise it is stepped by
the midpoint rule.
"""

from typing import Any

import numpy as np

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.lane_records import lane_of
from upright.sim.core.lanes import LANES, Mask, any_of, first_lanes
from upright.sim.core.native import call, one_row, stack_array

from ..settings import STEP
from .goals import remember_start, score_step
from .ground import is_above_ground
from .kinematics import first_extra, force_slots, move_bodies, place_bodies, read, set_up, store
from .midpoint import impulse_step
from .records import EXTRAS, HAND_PART, MAX_SENSORS, SMOOTH_SUBSTEP, model_in, new_work
from .runge_kutta import smooth_step
from .sensors import sense

_SORTED_AT_ONCE = 64

_one_for_each_sorted = stack_array(_SORTED_AT_ONCE, dtype=np.int64)
_one_float = stack_array(1)
_one_flag = stack_array(1, dtype=np.bool_)
_one_observation = stack_array(1, MAX_SENSORS, dtype=np.float32)


@kernel(inner=True)
def _begin(model: Any, world: Any, extras: Array, action: Array) -> None:
    """Take a world's action and extras into the work space, and clear its marks of contact."""
    for i in range(1, model.link_count):
        link = model.links[i]
        if link.action >= 0:
            world.torques[i] = link.motor * action[link.action]
    for place in range(model.part_count):
        part = model.parts[place]
        if part.action >= 0:
            share = action[part.action]
            world.thrusts[place] = part.thrust * (max(share, 0.0) if part.one_way else share)
        world.is_touching += extras[EXTRAS + place]
        extras[EXTRAS + place] = 0.0
    world.is_held = extras[HAND_PART]
    world.smooth_substep = extras[SMOOTH_SUBSTEP]


@kernel(inner=True)
def _looks_clear(model: Any, work: Any, stepping: Mask) -> Mask:
    """The worlds whose next step seems likely to meet no constraint."""
    clear = stepping & (work.is_touching + work.is_held + model.is_stiff <= 0)
    for i in range(1, model.link_count):
        link = model.links[i]
        margin = 0.01 * (1.0 if link.is_hinge else model.size)
        ahead = work.q[i] + STEP * work.v[i]
        clear &= (link.low + margin < ahead) & (ahead < link.high - margin)
    return is_above_ground(model, work, 1e-3 * model.size, clear)


@kernel(inner=True, inline=True)
def _advance(model: Any, work: Any, states: Array, actions: Array, stepping: Mask) -> None:
    """Take one step from the states that have been read, and leave the work space set up as at its end."""
    work.is_touching = work.is_held = work.smooth_substep = 0.0
    for i in range(1, model.link_count):
        work.torques[i] = 0.0
    for place in range(model.part_count):
        work.thrusts[place] = 0.0
    set_up(model, work)
    for lane in stepping:
        world = lane_of(work, lane)
        _begin(model, world, states[world.number, first_extra(model) :], actions[world.number])
        remember_start(model, world)

    smooth = _looks_clear(model, work, stepping)
    if any_of(smooth):
        smooth = smooth_step(model, work, smooth)
        if any_of(stepping & ~smooth):
            place_bodies(model, work, work.q)
            move_bodies(model, work, work.v)
    if any_of(stepping & ~smooth):
        impulse_step(model, work, states, stepping & ~smooth)
    set_up(model, work)


@kernel(inner=True)
def _order_by_forces(model: Any, states: Array, active: Array, first: int, order: Array) -> int:
    """List the active states of a stretch by how many constraint forces last acted in them, and return their count.

    Worlds that step together wait for the slowest, so it pays to step like with like.
    """
    forces = _one_for_each_sorted()
    count = 0
    for number in range(first, min(first + _SORTED_AT_ONCE, len(states))):
        if active[number]:
            acting = 0
            for slot in range(force_slots(model)):
                acting += states[number, first_extra(model) + EXTRAS + model.part_count + slot] != 0
            place = count
            while place and forces[place - 1] > acting:
                forces[place] = forces[place - 1]
                order[place] = order[place - 1]
                place -= 1
            forces[place] = acting
            order[place] = number
            count += 1
    return count


@kernel(inner=True)
def step_many(
    constants: Array, states: Array, actions: Array, active: Array, obs: Array, scores: Array, terminated: Array
) -> None:
    """Advance each active state by one step, and score and observe it."""
    model, work = model_in(constants), new_work()
    order = _one_for_each_sorted()
    for first in range(0, len(states), _SORTED_AT_ONCE):
        listed = _order_by_forces(model, states, active, first, order)
        for place in range(0, listed, LANES):
            count = min(listed - place, LANES)
            read(model, work, states[order[place]])  # so that lanes with no world hold sound numbers
            for lane in range(count):
                world = lane_of(work, lane)
                world.number = order[place + lane]
                read(model, world, states[world.number])
            _advance(model, work, states, actions, first_lanes(count))
            for lane in range(count):
                world = lane_of(work, lane)
                i = world.number
                extras = states[i, first_extra(model) :]
                store(model, world, states[i])
                extras[SMOOTH_SUBSTEP] = world.smooth_substep
                scores[i], terminated[i] = score_step(model, world, extras, actions[i])
                sense(model, world, extras, obs[i])


@kernel(inner=True)
def step(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Take a step of a single state, and return its score and whether the episode has ended."""
    active = _one_flag()
    active[0] = True
    score, terminated = _one_float(), _one_flag()
    arguments = constants, one_row(state), one_row(action), active, _one_observation(), score, terminated
    call(model_in(constants).step_many, arguments)
    return score[0], terminated[0]

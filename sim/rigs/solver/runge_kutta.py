"""A step of smooth motion, by Runge-Kutta with substeps of adaptive length."""

from math import ceil, sqrt
from typing import Any

from upright.sim.core.arrays import kernel
from upright.sim.core.lanes import Lanes, Mask, any_of, in_every_lane, where

from ..settings import STEP
from .constraints import TOP_SPEED
from .equations import factorise, joint_forces, solve, solve_transposed
from .ground import is_above_ground
from .kinematics import copy_where, move_bodies, place_bodies

_SHORTEST_SUBSTEP = STEP / 512
_ERROR_ALLOWED = 4e-5  # in one substep: in radians, or as a share of the rig's size


@kernel(inner=True)
def _accelerate(model: Any, work: Any, stage: Any) -> None:
    """Work out a stage's accelerations, with no constraint. The links must have been placed and moved."""
    joint_forces(model, work, stage.q, stage.a)
    for i in range(1, model.link_count):
        stage.a[i] -= model.links[i].damping * stage.v[i]
    factorise(model, work, in_every_lane(0.0))
    solve_transposed(model, work, stage.a, model.link_count - 1)
    solve(model, work, stage.a, stage.a)


@kernel(inner=True)
def _runge_kutta(model: Any, work: Any, h: Lanes) -> Lanes:
    """Take a classical fourth-order substep from the first stage to the last, and return an estimate of its error.

    The estimate is the difference from the third-order rule that uses the last stage in place of the fourth.
    """
    first = work.stages[0]
    second = work.stages[1]
    third = work.stages[2]
    fourth = work.stages[3]
    last = work.stages[4]
    for number in range(1, 5):
        before, stage = work.stages[number - 1], work.stages[number]
        for i in range(1, model.link_count):
            if number < 4:
                ahead = h if number == 3 else h / 2
                stage.q[i] = first.q[i] + ahead * before.v[i]
                stage.v[i] = first.v[i] + ahead * before.a[i]
            else:
                stage.q[i] = first.q[i] + h / 6 * (first.v[i] + 2 * second.v[i] + 2 * third.v[i] + fourth.v[i])
                stage.v[i] = first.v[i] + h / 6 * (first.a[i] + 2 * second.a[i] + 2 * third.a[i] + fourth.a[i])
        place_bodies(model, work, stage.q)
        move_bodies(model, work, stage.v)
        _accelerate(model, work, stage)
    squared = 0.0
    for i in range(1, model.link_count):
        unit = 1.0 if model.links[i].is_hinge else model.size
        squared += ((last.v[i] - fourth.v[i]) ** 2 + (STEP * (last.a[i] - fourth.a[i])) ** 2) / unit**2
    return h / 6 * sqrt(squared)


@kernel(inner=True)
def _is_allowed(model: Any, work: Any, stage: Any, asked: Mask) -> Mask:
    """In which of the `asked` worlds the links, as placed, are above the ground and within their limits."""
    for i in range(1, model.link_count):
        link = model.links[i]
        asked &= (link.low <= stage.q[i]) & (stage.q[i] <= link.high) & (abs(stage.v[i]) <= TOP_SPEED)
    return is_above_ground(model, work, 0.0, asked)


@kernel(inner=True)
def smooth_step(model: Any, work: Any, trying: Mask) -> Mask:
    """Try to take the step in some worlds, and return those in which it succeeded.

    It fails where it meets a constraint, or needs too short a substep. The links are left wherever it last put them.
    """
    first, last = work.stages[0], work.stages[4]
    for i in range(1, model.link_count):
        first.q[i] = work.q[i]
        first.v[i] = work.v[i]
    _accelerate(model, work, first)
    wanted = where(work.smooth_substep > 0, work.smooth_substep, STEP)
    left = where(trying, STEP, 0.0)
    moving = trying
    while any_of(moving):
        h = where(moving, left / ceil(left / max(wanted, _SHORTEST_SUBSTEP) - 1e-9), 0.0)
        error = _runge_kutta(model, work, h) / _ERROR_ALLOWED
        accurate = moving & (error <= 1)  # not if it is NaN
        wanted = h * where(error < 500, min(0.9 / sqrt(sqrt(error)), 3.0), 0.2)
        work.smooth_substep = where(moving, wanted, work.smooth_substep)
        taken = _is_allowed(model, work, last, accurate)
        tries_again = ~accurate & (wanted >= _SHORTEST_SUBSTEP)
        trying &= ~moving | taken | tries_again
        copy_where(model, taken, last.q, first.q)
        copy_where(model, taken, last.v, first.v)
        copy_where(model, taken, last.a, first.a)
        left = where(taken, left - h, left)
        moving = trying & (left > 0)
    copy_where(model, trying, first.q, work.q)
    copy_where(model, trying, first.v, work.v)
    return trying

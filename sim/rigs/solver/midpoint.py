"""A step by Moreau's midpoint rule, in which limits and contacts act as impulses.

Each world chooses its own substeps. One that has none left, or is not `moving` at all, gets a substep of length 0.
"""

from math import ceil, sqrt
from typing import Any

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.lane_records import lane_of
from upright.sim.core.lanes import Lanes, Mask, any_of, in_every_lane, where

from ..settings import STEP
from .constraints import TOP_SPEED, add_hand, find_rows, tolerate_overlaps
from .equations import factorise, joint_forces, solve, solve_transposed, thrust_of
from .ground import is_above_ground
from .impulses import allow_for_curving, keep_impulses, prepare_rows, recall_impulses, solve_rows
from .kinematics import centre_of_mass, copy_where, energies, move_bodies, place_bodies, shift

_LONGEST_SUBSTEP = STEP / 2
_SHORTEST_SUBSTEP = STEP / 32
_OVERLAP_ALLOWED = 3e-4  # as a share of the rig's size
_MOST_TURN = 0.2  # of a link in one substep, in radians


@kernel(inner=True)
def _update_speeds(model: Any, work: Any) -> None:
    """Turn `work.change` into `work.next_v`, and move the links at those speeds."""
    solve(model, work, work.change, work.next_v)
    fastest = in_every_lane(0.0)
    for i in range(1, model.link_count):
        work.next_v[i] += work.v[i]
        fastest = max(fastest, abs(work.next_v[i]))
    if any_of(fastest > 2 * TOP_SPEED):  # only absurd forces come to this
        for i in range(1, model.link_count):
            work.next_v[i] *= min(2 * TOP_SPEED / fastest, 1.0)
    move_bodies(model, work, work.next_v)


@kernel(inner=True, inline=True)
def _drift(model: Any, work: Any, seconds: Lanes) -> None:
    for i in range(1, model.link_count):
        work.q[i] += seconds * work.v[i]
    work.centre_x += seconds * work.centre_vx
    work.centre_y += seconds * work.centre_vy


@kernel(inner=True)
def _accelerate_centre(model: Any, work: Any, h: Lanes) -> None:
    """Change the velocity of the centre of mass by the outside impulses of a substep."""
    impulse_x, impulse_y = 0.0, -h * model.mass * model.gravity
    for r in range(work.row_count):
        row = work.rows[r]
        impulse_x += row.impulse * row.dx
        impulse_y += row.impulse * row.dy
    for place in range(model.part_count):
        if model.parts[place].thrust:
            force_x, force_y, _ = thrust_of(model, work, place)
            impulse_x += h * force_x
            impulse_y += h * force_y
    work.centre_vx += impulse_x / model.mass
    work.centre_vy += impulse_y / model.mass


@kernel(inner=True)
def _place_about_centre(model: Any, work: Any, moving: Mask) -> None:
    """Place and move the links. A free rig is shifted to where its centre of mass should be, and to its velocity.

    Without that, the rule's small errors would let an agent swim through the air.
    """
    place_bodies(model, work, work.q)
    move_bodies(model, work, work.v)
    if model.is_free:
        x, y, vx, vy = centre_of_mass(model, work)
        shift(work, where(moving, work.centre_x - x, 0.0), where(moving, work.centre_y - y, 0.0))
        work.v[1] += where(moving, work.centre_vx - vx, 0.0)
        work.v[2] += where(moving, work.centre_vy - vy, 0.0)
        move_bodies(model, work, work.v)


@kernel(inner=True)
def _midpoint_substep(model: Any, work: Any, states: Array, h: Lanes, moving: Mask) -> None:
    """Move for half of h, change the speeds by all the impulses of the substep, and move for the other half.

    The forces depend on the speeds. So the constraints are solved twice, the second time with the mean of the forces
    at the old speeds and at the new ones. That makes the rule second-order.
    """
    last_link = model.link_count - 1
    _drift(model, work, h / 2)
    _place_about_centre(model, work, moving)
    factorise(model, work, h)
    joint_forces(model, work, work.q, work.earlier_forces)
    for i in range(1, model.link_count):
        work.change[i] = h * (work.earlier_forces[i] - model.links[i].damping * work.v[i])
    solve_transposed(model, work, work.change, last_link)
    _update_speeds(model, work)

    find_rows(model, work, h, moving)
    tolerate_overlaps(work)
    for lane in moving & (work.is_held > 0):
        add_hand(model, work, lane_of(work, lane), states, h[lane])
    if work.row_count:
        prepare_rows(model, work)
        recall_impulses(model, work, states, h, moving)
        solve_rows(model, work, h, moving)
        _update_speeds(model, work)

    joint_forces(model, work, work.q, work.forces)
    for i in range(1, model.link_count):
        work.forces[i] = h / 2 * (work.forces[i] - work.earlier_forces[i])
    solve_transposed(model, work, work.forces, last_link)
    for i in range(1, model.link_count):
        work.change[i] += work.forces[i]
    allow_for_curving(work, h, moving)
    solve_rows(model, work, h, moving)
    keep_impulses(model, work, states, h, moving)
    _update_speeds(model, work)
    copy_where(model, moving, work.next_v, work.v)
    _accelerate_centre(model, work, h)
    _drift(model, work, h / 2)


@kernel(inner=True)
def _thrusters_power(model: Any, work: Any) -> Lanes:
    """The rate at which the thrusters do work, as the links are placed and moving."""
    power = 0.0
    for place in range(model.part_count):
        if model.parts[place].thrust:
            body = work.bodies[model.parts[place].link]
            force_x, force_y, torque = thrust_of(model, work, place)
            power += force_x * body.vx + force_y * body.vy + torque * body.spin
    return power


@kernel(inner=True)
def _overlapping(model: Any, work: Any, moving: Mask) -> Mask:
    """The worlds whose links, as placed, are noticeably in the ground or past a limit."""
    within = moving
    for i in range(1, model.link_count):
        link = model.links[i]
        slack = _OVERLAP_ALLOWED * (5.0 if link.is_hinge else model.size)
        within &= (link.low - slack <= work.q[i]) & (work.q[i] <= link.high + slack)
    return moving & ~is_above_ground(model, work, -_OVERLAP_ALLOWED * model.size, within)


@kernel(inner=True)
def _remove_overlaps(model: Any, work: Any, moving: Mask) -> None:
    """Move the links as little as it takes to meet every constraint, and leave their speeds as they are.

    It solves for the speeds that would do that from rest in one step, and applies them to the displacements alone.
    """
    speeds = work.stages[0].v
    h = where(moving, STEP, 0.0)
    for i in range(1, model.link_count):
        speeds[i] = work.v[i]
        work.v[i] = work.next_v[i] = work.change[i] = 0.0
    move_bodies(model, work, work.v)
    factorise(model, work, in_every_lane(0.0))
    find_rows(model, work, h, moving)
    prepare_rows(model, work)
    solve_rows(model, work, h, moving)
    _update_speeds(model, work)
    for i in range(1, model.link_count):
        most = _MOST_TURN if model.links[i].is_hinge else model.size
        work.q[i] += min(max(h * work.next_v[i], -most), most)
        work.v[i] = speeds[i]
    place_bodies(model, work, work.q)
    work.centre_x, work.centre_y, _, _ = centre_of_mass(model, work)
    _place_about_centre(model, work, moving)


@kernel(inner=True)
def _limit_energy(model: Any, work: Any, most: Lanes, moving: Mask) -> None:
    """Slow the rig until it has no more than this energy. A free rig keeps its momentum if it can."""
    kinetic, potential = energies(model, work)
    allowed = max(most - potential, 0.0)
    travelling = model.mass * (work.centre_vx**2 + work.centre_vy**2) / 2
    keeps_momentum = travelling < allowed
    kept = where(keeps_momentum, travelling * model.is_free, 0.0)
    share = where(moving & (kinetic > allowed), sqrt((allowed - kept) / (kinetic - kept)), 1.0)
    for i in range(1, model.link_count):
        work.v[i] *= share
    if model.is_free:
        work.v[1] += where(keeps_momentum, (1 - share) * work.centre_vx, 0.0)
        work.v[2] += where(keeps_momentum, (1 - share) * work.centre_vy, 0.0)


@kernel(inner=True)
def impulse_step(model: Any, work: Any, states: Array, stepping: Mask) -> None:
    """Take the step in some worlds. Their energy may rise by no more than the work that their actuators do."""
    kinetic, potential = energies(model, work)
    most_energy = kinetic + potential
    for i in range(1, model.link_count):
        work.start_q[i] = work.q[i]
    power = _thrusters_power(model, work)
    left = where(stepping, STEP, 0.0)
    moving = stepping
    while any_of(moving):
        fastest = in_every_lane(1e-9)
        for i in range(1, model.link_count):
            if not model.links[i].is_round:
                fastest = max(fastest, abs(work.bodies[i].spin))
        wanted = min(max(_MOST_TURN / fastest, _SHORTEST_SUBSTEP), _LONGEST_SUBSTEP)
        h = where(moving, left / ceil(left / wanted - 1e-9), 0.0)
        _midpoint_substep(model, work, states, h, moving)
        power_before, power = power, _thrusters_power(model, work)
        most_energy += h * (power_before + power) / 2
        left -= h
        moving = left > 0
    for i in range(1, model.link_count):
        most_energy += work.torques[i] * (work.q[i] - work.start_q[i])
    _place_about_centre(model, work, stepping)
    overlapping = _overlapping(model, work, stepping)
    if any_of(overlapping):
        _remove_overlaps(model, work, overlapping)
    # Placing the links again changes their rounding, so it must not depend on whether another world overlapped.
    place_bodies(model, work, work.q)
    move_bodies(model, work, work.v)
    _limit_energy(model, work, most_energy, stepping & ~(work.is_held > 0))

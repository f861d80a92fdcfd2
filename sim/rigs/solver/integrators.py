"""One step of a rig's motion.

While no limit or contact is near, the motion is smooth, and Runge-Kutta follows it closely. Otherwise it is stepped by
Moreau's midpoint rule, in which limits and contacts act as impulses.
"""

from math import ceil, sqrt
from typing import Any

from upright.sim.core.arrays import Array, kernel

from ..settings import STEP
from .constraints import (
    TOP_SPEED,
    add_hand,
    allow_for_curving,
    find_rows,
    keep_impulses,
    recall_impulses,
    solve_rows,
    tolerate_overlaps,
)
from .equations import factorise, joint_forces, solve, solve_transposed, thrust_of
from .ground import clearance
from .kinematics import centre_of_mass, energies, move_bodies, place_bodies, shift
from .records import EXTRAS, HAND_PART, SMOOTH_SUBSTEP

_LONGEST_SUBSTEP = STEP / 2  # of the midpoint rule
_SHORTEST_SUBSTEP = STEP / 32
_SHORTEST_SMOOTH_SUBSTEP = STEP / 512
_OVERLAP_ALLOWED = 3e-4  # as a share of the rig's size
_MOST_TURN = 0.2  # of a link in one substep of the midpoint rule, in radians
_ERROR_ALLOWED = 4e-5  # in one substep of Runge-Kutta: in radians, or as a share of the rig's size


@kernel(inner=True, inline=True)
def _copy(model: Any, source: Array, target: Array) -> None:
    for i in range(1, model.link_count):
        target[i] = source[i]


@kernel(inner=True, fast=True)
def _accelerate(model: Any, work: Any, stage: Any) -> None:
    """Work out a stage's accelerations, with no constraint. The links must have been placed and moved."""
    joint_forces(model, work, stage.q, stage.a)
    for i in range(1, model.link_count):
        stage.a[i] -= model.links[i].damping * stage.v[i]
    factorise(model, work, 0.0)
    solve_transposed(model, work, stage.a)
    solve(model, work, stage.a, stage.a)


@kernel(inner=True, fast=True)
def _runge_kutta(model: Any, work: Any, h: float) -> float:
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
def _is_allowed(model: Any, work: Any, q: Array, v: Array) -> bool:
    """Whether the links, as placed, are above the ground and within their limits."""
    for i in range(1, model.link_count):
        if not (model.links[i].low <= q[i] <= model.links[i].high and abs(v[i]) <= TOP_SPEED):
            return False
    return clearance(model, work) >= 0


@kernel(inner=True)
def _smooth_step(model: Any, work: Any, extras: Array) -> bool:
    """Try to take the step by Runge-Kutta. It fails if it meets a constraint, or needs too short a substep."""
    first, last = work.stages[0], work.stages[4]
    _copy(model, work.q, first.q)
    _copy(model, work.v, first.v)
    _accelerate(model, work, first)
    wanted = max(extras[SMOOTH_SUBSTEP], _SHORTEST_SMOOTH_SUBSTEP) if extras[SMOOTH_SUBSTEP] else STEP
    left = STEP
    while left > 0:
        h = left / ceil(left / wanted - 1e-9)
        error = _runge_kutta(model, work, h) / _ERROR_ALLOWED
        accurate = error <= 1  # not if it is NaN
        extras[SMOOTH_SUBSTEP] = wanted = h * (min(0.9 / sqrt(sqrt(error)), 3.0) if error < 500 else 0.2)
        if not accurate:
            if wanted < _SHORTEST_SMOOTH_SUBSTEP:
                return False
            continue
        if not _is_allowed(model, work, last.q, last.v):
            return False
        wanted = max(wanted, _SHORTEST_SMOOTH_SUBSTEP)
        _copy(model, last.q, first.q)
        _copy(model, last.v, first.v)
        _copy(model, last.a, first.a)
        left -= h
    _copy(model, first.q, work.q)
    _copy(model, first.v, work.v)
    return True


@kernel(inner=True, fast=True)
def _update_speeds(model: Any, work: Any) -> None:
    """Turn `work.change` into `work.next_v`, and move the links at those speeds."""
    solve(model, work, work.change, work.next_v)
    fastest = 0.0
    for i in range(1, model.link_count):
        work.next_v[i] += work.v[i]
        fastest = max(fastest, abs(work.next_v[i]))
    if fastest > 2 * TOP_SPEED:  # only absurd forces come to this
        for i in range(1, model.link_count):
            work.next_v[i] *= 2 * TOP_SPEED / fastest
    move_bodies(model, work, work.next_v)


@kernel(inner=True, inline=True, fast=True)
def _drift(model: Any, work: Any, seconds: float) -> None:
    for i in range(1, model.link_count):
        work.q[i] += seconds * work.v[i]
    work.centre_x += seconds * work.centre_vx
    work.centre_y += seconds * work.centre_vy


@kernel(inner=True, fast=True)
def _accelerate_centre(model: Any, work: Any, h: float) -> None:
    """Change the velocity of the centre of mass by the outside impulses of a substep."""
    impulse_x, impulse_y = 0.0, -h * model.mass * model.gravity
    for r in range(work.row_count):
        row = work.rows[r]
        impulse_x += row.impulse * row.dx
        impulse_y += row.impulse * row.dy
    for place in range(model.part_count):
        if work.thrusts[place]:
            force_x, force_y, _ = thrust_of(model, work, place)
            impulse_x += h * force_x
            impulse_y += h * force_y
    work.centre_vx += impulse_x / model.mass
    work.centre_vy += impulse_y / model.mass


@kernel(inner=True, fast=True)
def _place_about_centre(model: Any, work: Any) -> None:
    """Place and move the links. A free rig is shifted to where its centre of mass should be, and to its velocity.

    Without that, the rule's small errors would let an agent swim through the air.
    """
    place_bodies(model, work, work.q)
    move_bodies(model, work, work.v)
    if model.is_free:
        x, y, vx, vy = centre_of_mass(model, work)
        shift(work, work.centre_x - x, work.centre_y - y)
        work.v[1] += work.centre_vx - vx
        work.v[2] += work.centre_vy - vy
        move_bodies(model, work, work.v)


@kernel(inner=True, fast=True)
def _midpoint_substep(model: Any, work: Any, extras: Array, h: float) -> None:
    """Move for half of h, change the speeds by all the impulses of the substep, and move for the other half.

    The forces depend on the speeds. So the constraints are solved twice, the second time with the mean of the forces
    at the old speeds and at the new ones. That makes the rule second-order.
    """
    _drift(model, work, h / 2)
    _place_about_centre(model, work)
    factorise(model, work, h)
    joint_forces(model, work, work.q, work.earlier_forces)
    for i in range(1, model.link_count):
        work.change[i] = h * (work.earlier_forces[i] - model.links[i].damping * work.v[i])
    solve_transposed(model, work, work.change)
    _update_speeds(model, work)

    find_rows(model, work, h)
    tolerate_overlaps(work)
    if extras[HAND_PART]:
        add_hand(model, work, extras, h)
    if work.row_count:
        recall_impulses(work, extras, h)
        solve_rows(model, work, h)
        _update_speeds(model, work)

    joint_forces(model, work, work.q, work.forces)
    for i in range(1, model.link_count):
        work.forces[i] = h / 2 * (work.forces[i] - work.earlier_forces[i])
    solve_transposed(model, work, work.forces)
    for i in range(1, model.link_count):
        work.change[i] += work.forces[i]
    allow_for_curving(work, h)
    solve_rows(model, work, h)
    keep_impulses(model, work, extras, h)
    _update_speeds(model, work)
    _copy(model, work.next_v, work.v)
    _accelerate_centre(model, work, h)
    _drift(model, work, h / 2)


@kernel(inner=True, fast=True)
def _thrusters_power(model: Any, work: Any) -> float:
    """The rate at which the thrusters do work, as the links are placed and moving."""
    power = 0.0
    for place in range(model.part_count):
        if work.thrusts[place]:
            body = work.bodies[model.parts[place].link]
            force_x, force_y, torque = thrust_of(model, work, place)
            power += force_x * body.vx + force_y * body.vy + torque * body.spin
    return power


@kernel(inner=True)
def _overlaps(model: Any, work: Any) -> bool:
    """Whether the links, as placed, are noticeably in the ground or past a limit."""
    for i in range(1, model.link_count):
        link = model.links[i]
        slack = _OVERLAP_ALLOWED * (5.0 if link.is_hinge else model.size)
        if not link.low - slack <= work.q[i] <= link.high + slack:
            return True
    return bool(clearance(model, work) < -_OVERLAP_ALLOWED * model.size)


@kernel(inner=True)
def _remove_overlaps(model: Any, work: Any) -> None:
    """Move the links as little as it takes to meet every constraint, and leave their speeds as they are.

    It solves for the speeds that would do that from rest in one step, and applies them to the displacements alone.
    """
    speeds = work.stages[0].v
    _copy(model, work.v, speeds)
    for i in range(1, model.link_count):
        work.v[i] = work.next_v[i] = work.change[i] = 0.0
    move_bodies(model, work, work.v)
    factorise(model, work, 0.0)
    find_rows(model, work, STEP)
    solve_rows(model, work, STEP)
    _update_speeds(model, work)
    for i in range(1, model.link_count):
        most = _MOST_TURN if model.links[i].is_hinge else model.size
        work.q[i] += min(max(STEP * work.next_v[i], -most), most)
    _copy(model, speeds, work.v)
    place_bodies(model, work, work.q)
    work.centre_x, work.centre_y, _, _ = centre_of_mass(model, work)
    _place_about_centre(model, work)


@kernel(inner=True)
def _limit_energy(model: Any, work: Any, most: float) -> None:
    """Slow the rig until it has no more than this energy. A free rig keeps its momentum if it can."""
    kinetic, potential = energies(model, work)
    allowed = max(most - potential, 0.0)
    if kinetic <= allowed:
        return
    travelling = model.mass * (work.centre_vx**2 + work.centre_vy**2) / 2
    keeps_momentum = model.is_free and travelling < allowed
    kept = travelling if keeps_momentum else 0.0
    share = sqrt((allowed - kept) / (kinetic - kept))
    for i in range(1, model.link_count):
        work.v[i] *= share
    if keeps_momentum:
        work.v[1] += (1 - share) * work.centre_vx
        work.v[2] += (1 - share) * work.centre_vy
    move_bodies(model, work, work.v)


@kernel(inner=True)
def _impulse_step(model: Any, work: Any, extras: Array) -> None:
    """Take the step by the midpoint rule. Its energy may rise by no more than the work that its actuators do."""
    kinetic, potential = energies(model, work)
    most_energy = kinetic + potential
    work.centre_x, work.centre_y, work.centre_vx, work.centre_vy = centre_of_mass(model, work)
    power = _thrusters_power(model, work)
    left = STEP
    while left > 0:
        fastest = 1e-9
        for i in range(1, model.link_count):
            if not model.links[i].is_round:
                fastest = max(fastest, abs(work.bodies[i].spin))
        h = left / ceil(left / min(max(_MOST_TURN / fastest, _SHORTEST_SUBSTEP), _LONGEST_SUBSTEP) - 1e-9)
        _midpoint_substep(model, work, extras, h)
        power_before, power = power, _thrusters_power(model, work)
        most_energy += h * (power_before + power) / 2
        left -= h
    for i in range(1, model.link_count):
        most_energy += work.torques[i] * (work.q[i] - work.start_q[i])
    _place_about_centre(model, work)
    if _overlaps(model, work):
        _remove_overlaps(model, work)
    if not extras[HAND_PART]:
        _limit_energy(model, work, most_energy)


@kernel(inner=True)
def _looks_clear(model: Any, work: Any, extras: Array) -> bool:
    """Whether the next step seems likely to meet no constraint."""
    for place in range(model.part_count):
        if extras[EXTRAS + place]:
            return False
    for i in range(1, model.link_count):
        link = model.links[i]
        margin = 0.01 * (1.0 if link.is_hinge else model.size)
        if not link.low + margin < work.q[i] + STEP * work.v[i] < link.high - margin:
            return False
    return not (model.is_stiff or extras[HAND_PART]) and clearance(model, work) > 1e-3 * model.size


@kernel(inner=True)
def advance(model: Any, work: Any, extras: Array, action: Array) -> None:
    """Take one step from the state that has been loaded, and leave the links placed and moving as at its end."""
    for i in range(1, model.link_count):
        link = model.links[i]
        work.torques[i] = link.motor * action[link.action] if link.action >= 0 else 0.0
    for place in range(model.part_count):
        part = model.parts[place]
        share = action[part.action] if part.action >= 0 else 0.0
        work.thrusts[place] = part.thrust * (max(share, 0.0) if part.one_way else share)
    _copy(model, work.q, work.start_q)
    clear = _looks_clear(model, work, extras)
    for place in range(model.part_count):
        extras[EXTRAS + place] = 0.0
    if clear:
        if _smooth_step(model, work, extras):
            return
        place_bodies(model, work, work.q)
        move_bodies(model, work, work.v)
    _impulse_step(model, work, extras)

"""The equations of motion, M(q) v̇ = f(q, v), by Featherstone's algorithms for a tree.

M is kept as its factor L, with M = Lᵀ L. Row i of L is zero except at link i and its ancestors.
"""

from math import sqrt
from typing import Any

from upright.sim.core.arrays import kernel
from upright.sim.core.lanes import Lanes

from .kinematics import bias_at, end_of


@kernel(inner=True)
def thrust_of(model: Any, work: Any, place: int) -> tuple[Lanes, Lanes, Lanes]:
    """The force of a part's thruster, and its torque about the origin."""
    part = model.parts[place]
    x0, y0 = end_of(part, work.bodies[part.link], 0)
    x1, y1 = end_of(part, work.bodies[part.link], 1)
    strength = work.thrusts[place] / part.length
    return strength * (x1 - x0), strength * (y1 - y0), strength * (x0 * y1 - y0 * x1)


@kernel(inner=True)
def joint_forces(model: Any, work: Any, q: Any, forces: Any) -> None:
    """f without damping: motors, springs, thrusters, gravity, and the centrifugal and Coriolis forces.

    This is the recursive Newton-Euler algorithm. The links must have been placed and moved.
    """
    base = work.bodies[0]
    base.torque = base.force_x = base.force_y = 0.0
    for i in range(1, model.link_count):
        body, mass = work.bodies[i], model.links[i].mass
        bias_x, bias_y = bias_at(body, body.centre_x, body.centre_y)
        body.force_x = -mass * bias_x
        body.force_y = -mass * (bias_y + model.gravity)
        body.torque = body.centre_x * body.force_y - body.centre_y * body.force_x
    for place in range(model.part_count):
        if model.parts[place].thrust:
            body = work.bodies[model.parts[place].link]
            force_x, force_y, torque = thrust_of(model, work, place)
            body.force_x += force_x
            body.force_y += force_y
            body.torque += torque
    for i in range(model.link_count - 1, 0, -1):
        link, body = model.links[i], work.bodies[i]
        parent = work.bodies[link.parent]
        passed_on = body.axis_spin * body.torque + body.axis_x * body.force_x + body.axis_y * body.force_y
        forces[i] = passed_on + work.torques[i] - link.spring * q[i]
        parent.torque += body.torque
        parent.force_x += body.force_x
        parent.force_y += body.force_y


@kernel(inner=True, inline=True)
def _fill_mass_matrix(model: Any, work: Any) -> None:
    """The composite rigid body algorithm."""
    for i in range(model.link_count):
        link, body = model.links[i], work.bodies[i]
        x, y = body.centre_x, body.centre_y
        body.total_mass = link.mass
        body.moment_x, body.moment_y = link.mass * x, link.mass * y
        body.total_inertia = link.inertia + link.mass * (x**2 + y**2)
    for i in range(model.link_count - 1, 0, -1):
        body, parent = work.bodies[i], work.bodies[model.links[i].parent]
        parent.total_mass += body.total_mass
        parent.moment_x += body.moment_x
        parent.moment_y += body.moment_y
        parent.total_inertia += body.total_inertia
        # The momentum of all that joint i carries, at a unit speed.
        angular = body.total_inertia * body.axis_spin + body.moment_x * body.axis_y - body.moment_y * body.axis_x
        along_x = body.total_mass * body.axis_x - body.moment_y * body.axis_spin
        along_y = body.total_mass * body.axis_y + body.moment_x * body.axis_spin
        j = i
        while j:
            above = work.bodies[j]
            work.factor[i].of[j] = above.axis_spin * angular + above.axis_x * along_x + above.axis_y * along_y
            j = model.links[j].parent


@kernel(inner=True)
def factorise(model: Any, work: Any, h: Lanes) -> None:
    """Factorise M + h damping + h² spring / 4. The diagonal of the factor is stored as its reciprocal.

    With h above 0, the extra terms make damping and springs implicit, so that they are stable however stiff they are.
    """
    _fill_mass_matrix(model, work)
    for k in range(model.link_count - 1, 0, -1):
        link, row = model.links[k], work.factor[k].of
        pivot = max(row[k], model.least_pivot) + h * link.damping + h * h * link.spring / 4
        row[k] = reciprocal = 1 / sqrt(pivot)
        i = link.parent
        while i:
            row[i] *= reciprocal
            i = model.links[i].parent
        i = link.parent
        while i:
            j = i
            while j:
                work.factor[i].of[j] -= row[i] * row[j]
                j = model.links[j].parent
            i = model.links[i].parent


@kernel(inner=True)
def solve_transposed(model: Any, work: Any, x: Any, last_link: int) -> None:
    """Replace x with L⁻ᵀ x. Past the `last_link`, x counts as zero."""
    for i in range(last_link, 0, -1):
        row = work.factor[i].of
        x[i] = value = x[i] * row[i]
        j = model.links[i].parent
        while j:
            x[j] -= row[j] * value
            j = model.links[j].parent


@kernel(inner=True)
def solve(model: Any, work: Any, x: Any, out: Any) -> None:
    """Write L⁻¹ x into `out`, which may be x itself."""
    for i in range(1, model.link_count):
        row = work.factor[i].of
        value = x[i]
        j = model.links[i].parent
        while j:
            value -= row[j] * out[j]
            j = model.links[j].parent
        out[i] = value * row[i]

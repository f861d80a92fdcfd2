"""From the joints' displacements and speeds to where the parts are and how they move."""

from typing import Any

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.lane_records import lane_of
from upright.sim.core.lanes import Lanes, Mask, cos_and_sin, where

from .records import SLOTS_FOR_A_PART


@kernel(inner=True)
def place_bodies(model: Any, work: Any, q: Any) -> None:
    """Work out each link's pose, and the axis of its joint."""
    for i in range(1, model.link_count):
        link, body = model.links[i], work.bodies[i]
        parent = work.bodies[link.parent]
        body.x = parent.x + parent.cos * link.joint_x - parent.sin * link.joint_y
        body.y = parent.y + parent.sin * link.joint_x + parent.cos * link.joint_y
        if link.is_hinge:
            body.angle = parent.angle + q[i]
            body.cos, body.sin = cos_and_sin(body.angle)
            body.axis_spin = 1.0
            body.axis_x = body.y
            body.axis_y = -body.x
        else:
            body.angle = parent.angle
            body.cos = parent.cos
            body.sin = parent.sin
            body.axis_spin = 0.0
            body.axis_x = parent.cos * link.axis_x - parent.sin * link.axis_y
            body.axis_y = parent.sin * link.axis_x + parent.cos * link.axis_y
            body.x += q[i] * body.axis_x
            body.y += q[i] * body.axis_y
        body.centre_x = body.x + body.cos * link.centre_x - body.sin * link.centre_y
        body.centre_y = body.y + body.sin * link.centre_x + body.cos * link.centre_y


@kernel(inner=True)
def move_bodies(model: Any, work: Any, v: Any) -> None:
    """Work out the motion and the bias acceleration of each link, once it has been placed."""
    for i in range(1, model.link_count):
        body, parent = work.bodies[i], work.bodies[model.links[i].parent]
        body.spin = parent.spin + body.axis_spin * v[i]
        body.vx = parent.vx + body.axis_x * v[i]
        body.vy = parent.vy + body.axis_y * v[i]
        body.bias_x = parent.bias_x + (body.axis_spin * parent.vy - parent.spin * body.axis_y) * v[i]
        body.bias_y = parent.bias_y + (parent.spin * body.axis_x - body.axis_spin * parent.vx) * v[i]


@kernel(inner=True)
def read(model: Any, work: Any, state: Array) -> None:
    """Take a state's displacements and speeds into every lane of the work space, or into one world."""
    joints = model.link_count - 1
    for i in range(joints):
        work.q[i + 1] = state[i]
        work.v[i + 1] = state[joints + i]


@kernel(inner=True)
def set_up(model: Any, work: Any) -> None:
    """Put the origin at the rig, place and move the links, and find the centre of mass."""
    work.origin_x = model.rest_x
    work.origin_y = model.rest_y
    if model.is_free:
        work.origin_x += work.q[1]
        work.origin_y += work.q[2]
    base = work.bodies[0]
    base.x, base.y = -work.origin_x, -work.origin_y
    base.cos = 1.0
    base.angle = base.sin = base.centre_x = base.centre_y = 0.0
    base.spin = base.vx = base.vy = base.bias_x = base.bias_y = 0.0
    place_bodies(model, work, work.q)
    move_bodies(model, work, work.v)
    work.centre_x, work.centre_y, work.centre_vx, work.centre_vy = centre_of_mass(model, work)


@kernel(inner=True)
def load(model: Any, work: Any, state: Array) -> Any:
    """Set up the work space for a single state, and return its world."""
    read(model, work, state)
    set_up(model, work)
    return lane_of(work, 0)


@kernel(inner=True, inline=True)
def shift(work: Any, right: Lanes, up: Lanes) -> None:
    """Move a free rig that has been placed. The origin moves with it, so its links need not be placed again."""
    work.q[1] += right
    work.q[2] += up
    work.origin_x += right
    work.origin_y += up
    work.bodies[0].x, work.bodies[0].y = -work.origin_x, -work.origin_y


@kernel(inner=True)
def store(model: Any, world: Any, state: Array) -> None:
    joints = model.link_count - 1
    for i in range(joints):
        state[i] = world.q[i + 1]
        state[joints + i] = world.v[i + 1]


@kernel(inner=True, inline=True)
def copy_where(model: Any, worlds: Mask, source: Any, target: Any) -> None:
    """Copy a number for each link, in some of the worlds."""
    for i in range(1, model.link_count):
        target[i] = where(worlds, source[i], target[i])


@kernel(inner=True, inline=True)
def first_extra(model: Any) -> int:
    """The place in a state that follows its joints' speeds."""
    return int(2 * (model.link_count - 1))


@kernel(inner=True, inline=True)
def force_slots(model: Any) -> int:
    """How many constraint forces a state keeps: those of each part's contacts, and of both ends of each range."""
    return int(SLOTS_FOR_A_PART * model.part_count + 2 * (model.link_count - 1))


@kernel(inner=True, inline=True)
def end_of(part: Any, body: Any, end: int) -> tuple[Lanes, Lanes]:
    """Where a part's start (0) or its end (1) is."""
    x = body.x + body.cos * part.x[end] - body.sin * part.y[end]
    y = body.y + body.sin * part.x[end] + body.cos * part.y[end]
    return x, y


@kernel(inner=True, inline=True)
def velocity_at(body: Any, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    return body.vx - body.spin * y, body.vy + body.spin * x


@kernel(inner=True, inline=True)
def bias_at(body: Any, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """The acceleration that a point of a link would have if no joint's speed were to change."""
    vx, vy = velocity_at(body, x, y)
    return body.bias_x - body.spin * vy, body.bias_y + body.spin * vx


@kernel(inner=True)
def centre_of_mass(model: Any, work: Any) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The position in the world, and the velocity, of the centre of all that can move."""
    x = y = vx = vy = 0.0
    for i in range(1, model.link_count):
        body, mass = work.bodies[i], model.links[i].mass
        centre_vx, centre_vy = velocity_at(body, body.centre_x, body.centre_y)
        x += mass * body.centre_x
        y += mass * body.centre_y
        vx += mass * centre_vx
        vy += mass * centre_vy
    return work.origin_x + x / model.mass, work.origin_y + y / model.mass, vx / model.mass, vy / model.mass


@kernel(inner=True)
def energies(model: Any, work: Any) -> tuple[Lanes, Lanes]:
    """The kinetic energy, and the potential energy of gravity and the springs."""
    kinetic = potential = 0.0
    for i in range(1, model.link_count):
        link, body = model.links[i], work.bodies[i]
        vx, vy = velocity_at(body, body.centre_x, body.centre_y)
        kinetic += (link.mass * (vx**2 + vy**2) + link.inertia * body.spin**2) / 2
        height = work.origin_y + body.centre_y
        potential += link.mass * model.gravity * height + link.spring * work.q[i] ** 2 / 2
    return kinetic, potential

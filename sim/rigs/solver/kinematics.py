"""From the joints' displacements and speeds to where the parts are and how they move."""

from math import cos, sin
from typing import Any

from upright.sim.core.arrays import Array, kernel


@kernel(inner=True, fast=True)
def place_bodies(model: Any, work: Any, q: Array) -> None:
    """Work out each link's pose, and the axis of its joint."""
    for i in range(1, model.link_count):
        link, body = model.links[i], work.bodies[i]
        parent = work.bodies[link.parent]
        body.x = parent.x + parent.cos * link.joint_x - parent.sin * link.joint_y
        body.y = parent.y + parent.sin * link.joint_x + parent.cos * link.joint_y
        if link.is_hinge:
            body.angle = parent.angle + q[i]
            body.cos, body.sin = cos(body.angle), sin(body.angle)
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


@kernel(inner=True, fast=True)
def move_bodies(model: Any, work: Any, v: Array) -> None:
    """Work out the motion and the bias acceleration of each link, once it has been placed."""
    for i in range(1, model.link_count):
        body, parent = work.bodies[i], work.bodies[model.links[i].parent]
        body.spin = parent.spin + body.axis_spin * v[i]
        body.vx = parent.vx + body.axis_x * v[i]
        body.vy = parent.vy + body.axis_y * v[i]
        body.bias_x = parent.bias_x + (body.axis_spin * parent.vy - parent.spin * body.axis_y) * v[i]
        body.bias_y = parent.bias_y + (parent.spin * body.axis_x - body.axis_spin * parent.vx) * v[i]


@kernel(inner=True)
def load(model: Any, work: Any, state: Array) -> None:
    """Take a state's displacements and speeds into the work space, and place and move the links."""
    joints = model.link_count - 1
    for i in range(joints):
        work.q[i + 1] = state[i]
        work.v[i + 1] = state[joints + i]
    work.origin_x = model.rest_x + (state[0] if model.is_free else 0.0)
    work.origin_y = model.rest_y + (state[1] if model.is_free else 0.0)
    world = work.bodies[0]
    world.x, world.y = -work.origin_x, -work.origin_y
    world.angle = 0.0
    world.cos = 1.0
    world.sin = 0.0
    world.spin = world.vx = world.vy = world.bias_x = world.bias_y = 0.0
    place_bodies(model, work, work.q)
    move_bodies(model, work, work.v)


@kernel(inner=True, inline=True)
def shift(work: Any, right: float, up: float) -> None:
    """Move a free rig that has been placed. The origin moves with it, so its links need not be placed again."""
    work.q[1] += right
    work.q[2] += up
    work.origin_x += right
    work.origin_y += up
    work.bodies[0].x, work.bodies[0].y = -work.origin_x, -work.origin_y


@kernel(inner=True)
def store(model: Any, work: Any, state: Array) -> None:
    joints = model.link_count - 1
    for i in range(joints):
        state[i] = work.q[i + 1]
        state[joints + i] = work.v[i + 1]


@kernel(inner=True, inline=True)
def first_extra(model: Any) -> int:
    """The place in a state that follows its joints' speeds."""
    return int(2 * (model.link_count - 1))


@kernel(inner=True, inline=True, fast=True)
def end_of(part: Any, body: Any, end: int) -> tuple[float, float]:
    """Where a part's start (0) or its end (1) is."""
    x = body.x + body.cos * part.x[end] - body.sin * part.y[end]
    y = body.y + body.sin * part.x[end] + body.cos * part.y[end]
    return x, y


@kernel(inner=True, inline=True, fast=True)
def velocity_at(body: Any, x: float, y: float) -> tuple[float, float]:
    return body.vx - body.spin * y, body.vy + body.spin * x


@kernel(inner=True, inline=True, fast=True)
def bias_at(body: Any, x: float, y: float) -> tuple[float, float]:
    """The acceleration that a point of a link would have if no joint's speed were to change."""
    vx, vy = velocity_at(body, x, y)
    return body.bias_x - body.spin * vy, body.bias_y + body.spin * vx


@kernel(inner=True, fast=True)
def centre_of_mass(model: Any, work: Any) -> tuple[float, float, float, float]:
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


@kernel(inner=True, fast=True)
def energies(model: Any, work: Any) -> tuple[float, float]:
    """The kinetic energy, and the potential energy of gravity and the springs."""
    kinetic = potential = 0.0
    for i in range(1, model.link_count):
        link, body = model.links[i], work.bodies[i]
        vx, vy = velocity_at(body, body.centre_x, body.centre_y)
        kinetic += (link.mass * (vx**2 + vy**2) + link.inertia * body.spin**2) / 2
        height = work.origin_y + body.centre_y
        potential += link.mass * model.gravity * height + link.spring * work.q[i] ** 2 / 2
    return kinetic, potential

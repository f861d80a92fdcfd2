"""The impulses that meet the rows of the constraint problem."""

from typing import Any

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.lane_records import lane_of
from upright.sim.core.lanes import Lanes, Mask, any_of, first_lanes, in_every_lane, where

from .equations import solve_transposed
from .kinematics import bias_at, first_extra, force_slots
from .records import EXTRAS

_MOST_ITERATIONS = 60
_TOLERANCE = 1e-3  # as a share of the speed that gravity adds in a substep


@kernel(inner=True, inline=True)
def _dot(row: Any, vector: Any) -> Lanes:
    """A row's Jacobian times a vector."""
    total = in_every_lane(0.0)
    for i in range(1, row.last_link + 1):
        total += row.jacobian[i] * vector[i]
    return total


@kernel(inner=True, inline=True)
def _push(work: Any, row: Any, impulse: Lanes) -> None:
    for i in range(1, row.last_link + 1):
        work.change[i] += row.jacobian[i] * impulse


@kernel(inner=True)
def prepare_rows(model: Any, work: Any) -> None:
    """Given each row's Jacobian J, work out its speed, replace J with L⁻ᵀ J, and find the mass that the row moves."""
    for r in range(work.row_count):
        row = work.rows[r]
        row.speed = _dot(row, work.v)
        solve_transposed(model, work, row.jacobian, row.last_link)
        inverse_mass = _dot(row, row.jacobian)
        can_move = inverse_mass * model.mass > 1e-9
        row.mass = where(can_move, 1 / inverse_mass, 0.0)
        row.coupling = _dot(row, work.rows[max(r - 1, 0)].jacobian)


@kernel(inner=True)
def allow_for_curving(work: Any, h: Lanes, moving: Mask) -> None:
    """Work out how much each row's speed changes in half a substep because its point moves on a curve."""
    for lane in moving:
        world = lane_of(work, lane)
        for r in range(world.own_rows):
            row = world.rows[r]
            bias_x, bias_y = bias_at(world.bodies[row.link], row.x, row.y)
            row.curving = h[lane] / 2 * (bias_x * row.dx + bias_y * row.dy)


@kernel(inner=True)
def recall_impulses(model: Any, work: Any, states: Array, h: Lanes, moving: Mask) -> None:
    """Begin from the forces of the last substep, which are nearly right wherever a contact lasts."""
    for lane in moving:
        world = lane_of(work, lane)
        extras = states[world.number, first_extra(model) :]
        for r in range(world.own_rows):
            row = world.rows[r]
            if row.slot >= 0 and row.mass:
                row.impulse = extras[row.slot] * h[lane]
    for r in range(work.row_count):
        _push(work, work.rows[r], work.rows[r].impulse)


@kernel(inner=True)
def keep_impulses(model: Any, work: Any, states: Array, h: Lanes, moving: Mask) -> None:
    """Store the forces for the next substep, and mark the parts that touched the ground."""
    first = EXTRAS + model.part_count
    for lane in moving:
        world = lane_of(work, lane)
        extras = states[world.number, first_extra(model) :]
        forces = extras[first : first + force_slots(model)]
        for slot in range(len(forces)):
            forces[slot] = 0.0
        for r in range(world.own_rows):
            row = world.rows[r]
            if row.slot >= 0:
                extras[row.slot] = row.impulse / h[lane]
            if row.part >= 0 and row.impulse > 0:
                extras[EXTRAS + row.part] = 1.0


@kernel(inner=True)
def solve_rows(model: Any, work: Any, h: Lanes, moving: Mask) -> None:
    """Find the impulses by projected Gauss-Seidel, and add their effect to `work.change`.

    A row's impulse reaches `work.change` one row late, and the next row allows for it by their `coupling`. The result
    is the same, but the processor can work on both rows at once.
    """
    settled = model.mass * (_TOLERANCE * h * model.size / model.time_scale**2) ** 2  # twice an energy
    unsettled = moving
    for _ in range(_MOST_ITERATIONS if work.row_count else 0):
        changed = first_lanes(0)
        impulse = added = in_every_lane(0.0)
        earlier = work.rows[0]
        for r in range(work.row_count):
            row = work.rows[r]
            speed = row.speed + row.curving + _dot(row, work.change) + row.coupling * added
            _push(work, earlier, added)
            grip = row.friction * impulse
            impulse = min(max(row.impulse + (row.target - speed) * row.mass, row.low - grip), row.high + grip)
            impulse = where(unsettled, impulse, row.impulse)
            added = impulse - row.impulse
            row.impulse = impulse
            changed |= added**2 > settled * row.mass
            earlier = row
        _push(work, earlier, added)
        unsettled = changed
        if not any_of(unsettled):
            return

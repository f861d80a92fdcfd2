"""The rows of the constraint problem: joint limits, contacts with the ground, and the sandbox's hand.

A row is added before its limit or contact is reached, and allows just the speed that closes the gap in one substep.
So nothing sinks in, and no impact bounces. Coulomb friction bounds a second row by the first one's impulse.
"""

from math import inf, sqrt
from typing import Any

from upright.sim.core.arrays import Array, kernel

from .equations import eliminate
from .ground import height_above, piece_under
from .kinematics import bias_at, end_of, velocity_at
from .records import EXTRAS, HAND_ALONG, HAND_FORCE, HAND_PART, HAND_SPEED, MAX_ROWS, SLOTS_FOR_A_PART

TOP_SPEED = 200.0  # of any joint, in rad/s or m/s
_NEAR_GROUND = 0.03  # as a share of the rig's size
_NEAR_LIMIT = 0.1  # in radians, or for a slide as a share of the rig's size
_SIDE = 2  # in place of an end of a part
_MOST_ITERATIONS = 60
_TOLERANCE = 1e-3  # as a share of the speed that gravity adds in a substep


@kernel(inner=True, inline=True)
def _new_row(work: Any, link: int, slot: int, target: float) -> Any:
    row = work.rows[work.row_count]
    work.row_count += 1
    row.link = link
    row.slot = slot
    row.normal = -1
    row.part = -1
    row.target = target
    row.low = 0.0
    row.high = inf
    row.x = row.y = row.dx = row.dy = row.curving = row.impulse = 0.0
    for i in range(link + 1):
        row.jacobian[i] = 0.0
    return row


@kernel(inner=True, fast=True)
def _finish_row(model: Any, work: Any, row: Any) -> None:
    """Given a row's Jacobian J, work out its speed, replace J with L⁻ᵀ J, and find the mass that the row moves."""
    speed = 0.0
    i = row.link
    while i:
        speed += row.jacobian[i] * work.v[i]
        i = model.links[i].parent
    row.speed = speed
    inverse_mass = 0.0
    i = row.link
    while i:
        eliminate(model, work, row.jacobian, i)
        inverse_mass += row.jacobian[i] ** 2
        i = model.links[i].parent
    row.mass = 1 / inverse_mass if inverse_mass * model.mass > 1e-9 else 0.0  # 0 if the joints cannot move it that way


@kernel(inner=True, fast=True)
def _point_row(model: Any, work: Any, link: int, slot: int, x: float, y: float, dx: float, dy: float) -> Any:
    """A row for the speed of a link's point (x, y) in the direction (dx, dy)."""
    row = _new_row(work, link, slot, 0.0)
    row.x = x
    row.y = y
    row.dx = dx
    row.dy = dy
    moment = x * dy - y * dx
    i = link
    while i:
        body = work.bodies[i]
        row.jacobian[i] = body.axis_spin * moment + body.axis_x * dx + body.axis_y * dy
        i = model.links[i].parent
    _finish_row(model, work, row)
    return row


@kernel(inner=True, fast=True)
def _add_limits(model: Any, work: Any, h: float) -> None:
    """Add a row for each joint that nears an end of its range, or its top speed."""
    for i in range(1, model.link_count):
        link = model.links[i]
        near = _NEAR_LIMIT * (1.0 if link.is_hinge else model.size)
        for side in range(2):
            sign = 1.0 - 2 * side
            gap = link.high - work.q[i] if side else work.q[i] - link.low
            closing = max(-sign * work.v[i], -sign * work.next_v[i], 0.0)
            if gap < near + 2 * h * closing or closing > TOP_SPEED / 2:
                slot = EXTRAS + model.part_count * (1 + SLOTS_FOR_A_PART) + 2 * (i - 1) + side
                row = _new_row(work, i, slot, max(-gap / h, -TOP_SPEED))
                row.jacobian[i] = sign
                _finish_row(model, work, row)


@kernel(inner=True, fast=True)
def _add_contact(
    model: Any, work: Any, place: int, key: int, x: float, y: float, nx: float, ny: float, gap: float, h: float
) -> None:
    """Add the two rows of a contact. (x, y) is on the part's axis, and (nx, ny) is the ground's normal."""
    if work.row_count + 4 > MAX_ROWS:
        return
    part = model.parts[place]
    slot = EXTRAS + model.part_count + SLOTS_FOR_A_PART * place + 2 * key
    normal = _point_row(model, work, part.link, slot, x, y, nx, ny)
    normal.target = -gap / h
    normal.part = place
    friction = _point_row(model, work, part.link, slot + 1, x - part.radius * nx, y - part.radius * ny, ny, -nx)
    friction.x, friction.y = x, y
    friction.normal = work.row_count - 2


@kernel(inner=True, inline=True, fast=True)
def _reach(model: Any, body: Any, x: float, y: float, nx: float, ny: float, h: float) -> float:
    """The widest gap that a point might close in a substep."""
    vx, vy = velocity_at(body, x, y)
    return float(_NEAR_GROUND * model.size + 2 * h * max(-vx * nx - vy * ny, 0.0))


@kernel(inner=True, fast=True)
def _touch_pieces(model: Any, work: Any, place: int, end: int, h: float) -> None:
    """Add the contacts of one round end of a part with the straight pieces of the ground."""
    part = model.parts[place]
    body = work.bodies[part.link]
    x, y = end_of(part, body, end)
    world_x, world_y = x + work.origin_x, y + work.origin_y
    vx, vy = velocity_at(body, x, y)
    around = part.radius + _NEAR_GROUND * model.size + 2 * h * (abs(vx) + abs(vy))
    for k in range(piece_under(model, world_x - around), piece_under(model, world_x + around) + 1):
        corner, following = model.corners[k], model.corners[k + 1]
        height = height_above(corner, world_x, world_y)
        nx, ny = -corner.along_y, corner.along_x
        if height - part.radius > _reach(model, body, x, y, nx, ny, h):
            continue
        along = (world_x - corner.x) * corner.along_x + (world_y - corner.y) * corner.along_y
        past_a_peak = (along < 0 and corner.is_convex) or (along > corner.length and following.is_convex)
        buried = height < 0 and corner.x <= world_x < following.x
        if buried or (height >= 0 and not past_a_peak):
            _add_contact(model, work, place, 2 * end + k % 2, x, y, nx, ny, height - part.radius, h)


@kernel(inner=True, fast=True)
def _touch_corners(model: Any, work: Any, place: int, h: float) -> None:
    """Add the contacts of a part with the ground's convex corners."""
    part = model.parts[place]
    body = work.bodies[part.link]
    x0, y0 = end_of(part, body, 0)
    x1, y1 = end_of(part, body, 1)
    vx, vy = velocity_at(body, x0, y0)
    around = part.radius + _NEAR_GROUND * model.size + 2 * h * (abs(vx) + abs(vy) + abs(body.spin) * part.length)
    left, right = work.origin_x + min(x0, x1) - around, work.origin_x + max(x0, x1) + around
    for k in range(piece_under(model, left) + 1, piece_under(model, right) + 1):
        corner, earlier = model.corners[k], model.corners[k - 1]
        if not corner.is_convex:
            continue
        corner_x, corner_y = corner.x - work.origin_x, corner.y - work.origin_y
        along = (corner_x - x0) * (x1 - x0) + (corner_y - y0) * (y1 - y0)
        share = min(max(along / part.length**2, 0.0), 1.0) if part.length else 0.0
        x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
        distance = max(sqrt((x - corner_x) ** 2 + (y - corner_y) ** 2), 1e-12)
        nx, ny = (x - corner_x) / distance, (y - corner_y) / distance
        over_a_piece = nx * earlier.along_x + ny * earlier.along_y < 0 or nx * corner.along_x + ny * corner.along_y > 0
        from_below = ny * (earlier.along_x + corner.along_x) < nx * (earlier.along_y + corner.along_y)
        if (from_below and over_a_piece) or (over_a_piece and not 0 < share < 1):  # that piece's own contact holds it
            continue
        if distance - part.radius < _reach(model, body, x, y, nx, ny, h):
            _add_contact(model, work, place, 2 * _SIDE + k % 2, x, y, nx, ny, distance - part.radius, h)


@kernel(inner=True)
def add_hand(model: Any, work: Any, extras: Array, h: float) -> None:
    """Add the two rows with which the sandbox drags or shoves a point."""
    part = model.parts[int(extras[HAND_PART]) - 1]
    x0, y0 = end_of(part, work.bodies[part.link], 0)
    x1, y1 = end_of(part, work.bodies[part.link], 1)
    x, y = x0 + extras[HAND_ALONG] * (x1 - x0), y0 + extras[HAND_ALONG] * (y1 - y0)
    for axis in range(2):
        row = _point_row(model, work, part.link, -1, x, y, 1.0 - axis, float(axis))
        row.target = extras[HAND_SPEED + axis]
        row.high = extras[HAND_FORCE + axis] * h
        row.low = -row.high


@kernel(inner=True)
def find_rows(model: Any, work: Any, h: float) -> None:
    """List the rows that may act in a substep. The links must be moving as they would with no constraint."""
    work.row_count = 0
    _add_limits(model, work, h)
    for place in range(model.part_count if model.corner_count else 0):
        part = model.parts[place]
        for end in range(part.first_end, part.last_end):
            _touch_pieces(model, work, place, end, h)
        if model.corner_count > 2 and part.link:
            _touch_corners(model, work, place, h)


@kernel(inner=True, inline=True)
def tolerate_overlaps(work: Any) -> None:
    """Let any overlap stay as it is. To push it out at speed would add energy."""
    for r in range(work.row_count):
        work.rows[r].target = min(work.rows[r].target, 0.0)


@kernel(inner=True, fast=True)
def allow_for_curving(work: Any, h: float) -> None:
    """Work out how much each row's speed changes in half a substep because its point moves on a curve."""
    for r in range(work.row_count):
        row = work.rows[r]
        bias_x, bias_y = bias_at(work.bodies[row.link], row.x, row.y)
        row.curving = h / 2 * (bias_x * row.dx + bias_y * row.dy)


@kernel(inner=True, inline=True, fast=True)
def _push(work: Any, row: Any, impulse: float) -> None:
    for i in range(1, row.link + 1):
        work.change[i] += row.jacobian[i] * impulse


@kernel(inner=True, fast=True)
def recall_impulses(work: Any, extras: Array, h: float) -> None:
    """Begin from the forces of the last substep, which are nearly right wherever a contact lasts."""
    for r in range(work.row_count):
        row = work.rows[r]
        if row.slot >= 0 and row.mass and extras[row.slot]:
            row.impulse = extras[row.slot] * h
            _push(work, row, row.impulse)


@kernel(inner=True)
def keep_impulses(model: Any, work: Any, extras: Array, h: float) -> None:
    """Store the forces for the next substep, and mark the parts that touched the ground."""
    first = EXTRAS + model.part_count
    for slot in range(first, first + SLOTS_FOR_A_PART * model.part_count + 2 * (model.link_count - 1)):
        extras[slot] = 0.0
    for r in range(work.row_count):
        row = work.rows[r]
        if row.slot >= 0:
            extras[row.slot] = row.impulse / h
        if row.part >= 0 and row.impulse > 0:
            extras[EXTRAS + row.part] = 1.0


@kernel(inner=True, fast=True)
def solve_rows(model: Any, work: Any, h: float) -> None:
    """Find the impulses by projected Gauss-Seidel, and add their effect to `work.change`."""
    settled = model.mass * (_TOLERANCE * h * model.size / model.time_scale**2) ** 2  # twice an energy
    for _ in range(_MOST_ITERATIONS):
        done = True
        for r in range(work.row_count):
            row = work.rows[r]
            if row.normal >= 0:
                row.high = model.friction * work.rows[row.normal].impulse
                row.low = -row.high
                if not (row.high or row.impulse):
                    continue
            speed = row.speed + row.curving
            for i in range(1, row.link + 1):
                speed += row.jacobian[i] * work.change[i]
            impulse = min(max(row.impulse + (row.target - speed) * row.mass, row.low), row.high)
            added = impulse - row.impulse
            if added:
                row.impulse = impulse
                _push(work, row, added)
                done &= added**2 <= settled * row.mass
        if done:
            return

"""The rows of the constraint problem: joint limits, contacts with the ground, and the sandbox's hand.

A row is added before its limit or contact is reached, and allows just the speed that closes the gap in one substep.
So nothing sinks in, and no impact bounces. Coulomb friction bounds a second row by the first one's impulse.
Each world lists its own rows, so one row of the work space may hold a different constraint in every lane.
"""

from math import inf, sqrt
from typing import Any

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.lane_records import lane_of
from upright.sim.core.lanes import LANES, Lanes, Mask

from .ground import height_above, piece_under
from .kinematics import end_of, first_extra, velocity_at
from .records import EXTRAS, HAND_ALONG, HAND_FORCE, HAND_PART, HAND_SPEED, MAX_ROWS, SLOTS_FOR_A_PART

TOP_SPEED = 200.0  # of any joint, in rad/s or m/s
_NEAR_GROUND = 0.03  # as a share of the rig's size
_NEAR_LIMIT = 0.1  # in radians, or for a slide as a share of the rig's size
_SIDE = 2  # in place of an end of a part


@kernel(inner=True)
def _add_blank_row(model: Any, work: Any) -> None:
    """Add a row that has no effect in any world."""
    row = work.rows[work.row_count]
    work.row_count += 1
    row.last_link = 0
    row.target = row.low = row.high = row.friction = 0.0
    row.x = row.y = row.dx = row.dy = row.curving = row.impulse = 0.0
    for i in range(1, model.link_count):
        row.jacobian[i] = 0.0


@kernel(inner=True, inline=True)
def _new_row(model: Any, work: Any, world: Any, link: int, slot: int) -> Any:
    """A world's next row, which can push without limit and cannot pull."""
    if world.own_rows == work.row_count:
        _add_blank_row(model, work)
    shared, row = work.rows[world.own_rows], world.rows[world.own_rows]
    world.own_rows += 1
    shared.last_link = max(shared.last_link, link)
    row.link = link
    row.slot = slot
    row.part = -1
    row.high = inf
    return row


@kernel(inner=True)
def _point_row(
    model: Any, work: Any, world: Any, link: int, slot: int, x: float, y: float, dx: float, dy: float
) -> Any:
    """A row for the speed of a link's point (x, y) in the direction (dx, dy)."""
    row = _new_row(model, work, world, link, slot)
    row.x = x
    row.y = y
    row.dx = dx
    row.dy = dy
    moment = x * dy - y * dx
    i = link
    while i:
        body = world.bodies[i]
        row.jacobian[i] = body.axis_spin * moment + body.axis_x * dx + body.axis_y * dy
        i = model.links[i].parent
    return row


@kernel(inner=True)
def _add_limits(model: Any, work: Any, h: Lanes, moving: Mask) -> None:
    """Add a row for each joint that nears an end of its range, or its top speed."""
    for i in range(1, model.link_count):
        link = model.links[i]
        near = _NEAR_LIMIT * (1.0 if link.is_hinge else model.size)
        for side in range(2):
            sign = 1.0 - 2 * side
            gap = link.high - work.q[i] if side else work.q[i] - link.low
            closing = max(max(-sign * work.v[i], -sign * work.next_v[i]), 0.0)
            slot = EXTRAS + model.part_count * (1 + SLOTS_FOR_A_PART) + 2 * (i - 1) + side
            for lane in moving & ((gap < near + 2 * h * closing) | (closing > TOP_SPEED / 2)):
                row = _new_row(model, work, lane_of(work, lane), i, slot)
                row.target = max(-gap[lane] / h[lane], -TOP_SPEED)
                row.jacobian[i] = sign


@kernel(inner=True)
def _add_contact(
    model: Any,
    work: Any,
    world: Any,
    place: int,
    key: int,
    x: float,
    y: float,
    nx: float,
    ny: float,
    gap: float,
    h: float,
) -> None:
    """Add the two rows of a contact. (x, y) is on the part's axis, and (nx, ny) is the ground's normal."""
    if world.own_rows + 4 > MAX_ROWS:
        return
    part = model.parts[place]
    slot = EXTRAS + model.part_count + SLOTS_FOR_A_PART * place + 2 * key
    normal = _point_row(model, work, world, part.link, slot, x, y, nx, ny)
    normal.target = -gap / h
    normal.part = place
    friction = _point_row(model, work, world, part.link, slot + 1, x - part.radius * nx, y - part.radius * ny, ny, -nx)
    friction.x, friction.y = x, y
    friction.high = 0.0
    friction.friction = model.friction


@kernel(inner=True, inline=True)
def _reach(model: Any, body: Any, x: float, y: float, nx: float, ny: float, h: float) -> float:
    """The widest gap that a point might close in a substep."""
    vx, vy = velocity_at(body, x, y)
    return float(_NEAR_GROUND * model.size + 2 * h * max(-vx * nx - vy * ny, 0.0))


@kernel(inner=True, inline=True)
def _range_of(model: Any, part: Any, body: Any, x: Lanes, y: Lanes, h: Lanes) -> Lanes:
    """How far from a point on a part's axis the ground might be touched in a substep."""
    vx, vy = velocity_at(body, x, y)
    return part.radius + _NEAR_GROUND * model.size + 2 * h * (abs(vx) + abs(vy))


@kernel(inner=True)
def _touch_pieces(model: Any, work: Any, world: Any, place: int, end: int, h: float) -> None:
    """Add the contacts of one round end of a part with the straight pieces of the ground."""
    part = model.parts[place]
    body = world.bodies[part.link]
    x, y = end_of(part, body, end)
    world_x, world_y = x + world.origin_x, y + world.origin_y
    around = _range_of(model, part, body, x, y, h)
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
            _add_contact(model, work, world, place, 2 * end + k % 2, x, y, nx, ny, height - part.radius, h)


@kernel(inner=True)
def _touch_corners(model: Any, work: Any, world: Any, place: int, h: float) -> None:
    """Add the contacts of a part with the ground's convex corners."""
    part = model.parts[place]
    body = world.bodies[part.link]
    x0, y0 = end_of(part, body, 0)
    x1, y1 = end_of(part, body, 1)
    around = _range_of(model, part, body, x0, y0, h) + 2 * h * abs(body.spin) * part.length
    left, right = world.origin_x + min(x0, x1) - around, world.origin_x + max(x0, x1) + around
    for k in range(piece_under(model, left) + 1, piece_under(model, right) + 1):
        corner, earlier = model.corners[k], model.corners[k - 1]
        if not corner.is_convex:
            continue
        corner_x, corner_y = corner.x - world.origin_x, corner.y - world.origin_y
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
            _add_contact(model, work, world, place, 2 * _SIDE + k % 2, x, y, nx, ny, distance - part.radius, h)


@kernel(inner=True)
def _touch_ground(model: Any, work: Any, place: int, h: Lanes, moving: Mask) -> None:
    """Add a part's contacts, in the worlds where it is low enough to have any."""
    part = model.parts[place]
    body = work.bodies[part.link]
    top = model.highest_ground - work.origin_y
    for end in range(part.first_end, part.last_end):
        x, y = end_of(part, body, end)
        for lane in moving & (y - _range_of(model, part, body, x, y, h) <= top):
            _touch_pieces(model, work, lane_of(work, lane), place, end, h[lane])
    if model.corner_count > 2 and part.link:
        x, y = end_of(part, body, 0)
        around = _range_of(model, part, body, x, y, h) + (1 + 2 * h * abs(body.spin)) * part.length
        for lane in moving & (y - around <= top):
            _touch_corners(model, work, lane_of(work, lane), place, h[lane])


@kernel(inner=True)
def add_hand(model: Any, work: Any, world: Any, states: Array, h: float) -> None:
    """Add the two rows with which the sandbox drags or shoves a point."""
    extras = states[world.number, first_extra(model) :]
    part = model.parts[int(extras[HAND_PART]) - 1]
    x0, y0 = end_of(part, world.bodies[part.link], 0)
    x1, y1 = end_of(part, world.bodies[part.link], 1)
    x, y = x0 + extras[HAND_ALONG] * (x1 - x0), y0 + extras[HAND_ALONG] * (y1 - y0)
    for axis in range(2):
        row = _point_row(model, work, world, part.link, -1, x, y, 1.0 - axis, float(axis))
        row.target = extras[HAND_SPEED + axis]
        row.high = extras[HAND_FORCE + axis] * h
        row.low = -row.high


@kernel(inner=True)
def find_rows(model: Any, work: Any, h: Lanes, moving: Mask) -> None:
    """List the rows that may act in a substep. The links must be moving as they would with no constraint."""
    work.row_count = 0
    for lane in range(LANES):
        lane_of(work, lane).own_rows = 0
    _add_limits(model, work, h, moving)
    for place in range(model.part_count):
        _touch_ground(model, work, place, h, moving)


@kernel(inner=True, inline=True)
def tolerate_overlaps(work: Any) -> None:
    """Let any overlap stay as it is. To push it out at speed would add energy."""
    for r in range(work.row_count):
        work.rows[r].target = min(work.rows[r].target, 0.0)

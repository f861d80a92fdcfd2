"""The solver's two records: the `MODEL` of a rig, which never changes, and the `WORK` space of eight worlds' step.

A link is a rigid body on one hinge or slide. Link 0 is the world, and every link comes after its parent. Welded parts
share a link, and a free joint is three links: two slides with no mass, and a hinge. A link's frame has its origin at
its joint, and is parallel to the world's at rest.
"""

import numpy as np

from upright.sim.core.lane_records import stack_record
from upright.sim.core.native import record_in

from ..design import MAX_GROUND_POINTS, MAX_PARTS

MAX_LINKS = MAX_PARTS + 3
MAX_ROWS = 200
MAX_SENSORS = 6 * MAX_PARTS + 20
SLOTS_FOR_A_PART = 12  # in a state, for the forces of its contacts

# What a state holds after its joints' displacements and speeds. Each part's contact comes next, and then the forces
# with which the constraint solver begins.
LEARNING_REWARD = 0
OUTCOME = 1
HAS_TOUCHED = 2  # the ground, at any time in the episode
BEST_CLEARANCE = 3
HARDEST_LANDING = 4  # in m/s
STEPS_AT_REST = 5
SMOOTH_SUBSTEP = 6  # in seconds: the length that the error control last chose
HAND_PART = 7  # one more than the place of the part that the sandbox holds, or 0
HAND_ALONG = 8  # where it holds that part, from 0 at its start to 1 at its end
HAND_SPEED = 9  # two numbers: the velocity that it tries to give that point
HAND_FORCE = 11  # two numbers: the most force that it uses, along x and along y
EXTRAS = 13


def _record(ints: str = "", floats: str = "", **arrays: tuple[object, int]) -> np.dtype[np.void]:
    fields: list[tuple[object, ...]] = [(name, "i8") for name in ints.split()]
    fields += [(name, "f8") for name in floats.split()]
    fields += [(name, kind, (count,)) for name, (kind, count) in arrays.items()]
    return np.dtype(fields, align=True)


LINK = _record(
    # `action` is -1 without a motor. The spin of a round link does not limit the length of a substep.
    ints="parent is_hinge is_round action",
    # The joint and a slide's axis are in the parent's frame. The inertia is about the centre of mass.
    floats="joint_x joint_y axis_x axis_y mass centre_x centre_y inertia low high damping spring motor "
    "noise speed_noise",
)
PART = _record(
    # The ends from `first_end` up to `last_end` can touch the ground. `action` is -1 without a thruster.
    ints="link first_end last_end action one_way fragile swings",
    floats="radius length thrust",
    x=("f8", 2),  # of its two ends, in its link's frame
    y=("f8", 2),
)
# A corner of the ground, and the straight piece that runs from it to the right.
CORNER = _record(ints="is_convex", floats="x y length along_x along_y")
SENSOR = _record(ints="kind index", floats="offset")
MODEL = _record(
    # `step_many` is the address of that kernel, so that the step of a single state need not compile a copy of it.
    ints="link_count part_count corner_count sensor_count action_count is_free is_stiff goal has_fragile "
    "top_part top_end step_many",
    floats="gravity friction size mass time_scale least_pivot start_noise guidance effort_cost "
    "usual_speed crash_speed pad_left pad_right far rest_x rest_y rest_height rest_bottom rest_top fallen_share "
    "highest_ground",
    links=(LINK, MAX_LINKS),
    parts=(PART, MAX_PARTS),
    corners=(CORNER, MAX_GROUND_POINTS + 2),
    sensors=(SENSOR, MAX_SENSORS),
)

# Where a link is and how it moves. Points are measured from the work space's origin, which is near the rig. A motion
# is a spatial vector: a spin, and the velocity of the link's point that lies at that origin.
BODY = _record(
    floats="angle cos sin x y centre_x centre_y "
    "axis_spin axis_x axis_y "  # its motion for a unit speed of its joint
    "spin vx vy "
    "bias_x bias_y "  # its spatial acceleration if no joint's speed were to change
    "torque force_x force_y "  # on it and all that it carries, about the origin
    "total_mass moment_x moment_y total_inertia"  # of it and all that it carries, about the origin
)
# One constraint: a speed that must reach `target`, by an impulse between `low` and `high`.
ROW = _record(
    # `part` is -1 unless it touches the ground. `last_link` is the greatest `link` that any world has in this row.
    ints="link slot part last_link",
    # `friction` widens the bounds by that share of the impulse in the row before, which is the contact's normal one.
    # `speed` is its present one. For a point, (x, y) is the centre of curvature and (dx, dy) the direction.
    # `coupling` is the speed that it gains from a unit impulse in the row before.
    floats="speed target curving impulse low high friction mass coupling x y dx dy",
    jacobian=("f8", MAX_LINKS),  # times the inverse of the mass matrix's factor
)
_VECTOR = "f8", MAX_LINKS  # with a number for each link
WORK = _record(
    # A world's `number` is its place in the batch. Each world has `own_rows`, and blank ones up to `row_count`.
    ints="number own_rows row_count",
    floats="origin_x origin_y centre_x centre_y centre_vx centre_vy "  # the centre of mass is in the world's frame
    "earlier_x earlier_vx earlier_vy earlier_nearness "  # before the step
    "clearance smooth_substep is_held is_touching",
    q=_VECTOR,  # displacements
    v=_VECTOR,  # speeds
    start_q=_VECTOR,
    next_v=_VECTOR,
    torques=_VECTOR,  # of the motors
    thrusts=("f8", MAX_PARTS),
    forces=_VECTOR,
    earlier_forces=_VECTOR,
    change=_VECTOR,  # of the speeds, times the mass matrix's factor
    bodies=(BODY, MAX_LINKS),
    factor=(_record(of=_VECTOR), MAX_LINKS),
    stages=(_record(q=_VECTOR, v=_VECTOR, a=_VECTOR), 5),
    rows=(ROW, MAX_ROWS),
)

model_in = record_in(MODEL)
new_work = stack_record(WORK)

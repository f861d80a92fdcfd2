"""The lander's mechanics, compiled. docs/tasks.md has the model in print.

Hull and legs fly as one rigid body. Each leg is hinged at the hull's origin, and a motor holds it against its stop.
Contacts with the ground are solved by sequential impulses, as in Box2D. A leg passes on no more torque than its motor
can hold, and splays under the rest.
"""

from math import copysign, cos, hypot, pi, sin, tanh

import numpy as np

from upright.sim.core import pcg
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.native import stack_array

from .engines import MAIN_FUEL, SIDE_FUEL
from .observation import HOME, UNITS
from .scene import HULL_OUTLINE, LEG_CENTRE, LEG_OUTLINE, PAD, SPLAY

STEP = 0.02

# The places in a state. Position and velocity are those of the centre of mass.
X, Y, TILT, VX, VY, SPIN = range(6)
STEPS_AT_REST, CRASHED, POTENTIAL, WIND, WIND_PHASE, TURBULENCE_PHASE = range(6, 12)
# Each of these has two places: the right leg's, and then the left's.
SPLAYS = 12  # the leg's angle, outwards from the hull
SPLAY_RATES = 14
MOTOR_IMPULSES = 16  # in the last step
FLAGS = 18  # the observed "leg down"
TOUCHING = 20  # one bit for each segment of ground that the leg touches
GROUND = 22  # eleven heights, 2 m apart, which make ten segments
STATE_SIZE = 33

# The places in the constants. A gust is the sandbox's force on the hull. `FIXED_SEED` is -1 unless every episode has
# that start. The engines' strengths are shares of the usual.
GRAVITY, WIND_POWER, TURBULENCE, GUST_X, GUST_Y, FIXED_SEED, MAIN_STRENGTH, SIDE_STRENGTH = range(8)

# The columns of a contact between a leg and a segment of ground. The point is measured from the hinge.
LEG, SEGMENT, GAP, POINT_X, POINT_Y, NORMAL_X, NORMAL_Y, NORMAL_IMPULSE, FRICTION_IMPULSE = range(9)

# The hull is its outline at 5 kg/m², and a leg its outline at 1 kg/m². Centre and inertias are about the hinge.
HULL_MASS = 4.816667
HULL_CENTRE = 0.101307
HULL_INERTIA = 0.833315
LEG_MASS = 0.071111
LEG_INERTIA = 0.058996
MASS = HULL_MASS + 2 * LEG_MASS

SCATTER = 1 / 30  # the most that an engine's nozzle jitters
LEG_TORQUE = 40.0  # the most that a leg's motor can hold
LEG_SPEED = 0.3  # rad/s at which the motor closes a leg
MAX_SPLAY = 0.85
# A closing leg passes its stop by up to this angle, as a joint may in Box2D. So its foot lifts off a step later.
OVERSHOOT = pi / 90
# Each step, a motor's impulse grows by this for every rad/s that its leg lags. It is fitted to Box2D's bounce.
MOTOR_GAIN = 0.32
FRICTION = 0.02**0.5

# Shapes have a skin, as in Box2D, so they meet while there is still a gap between their outlines.
TOUCH_GAP = 0.02  # below this there is a contact
RESTING_GAP = 0.015  # a foot that sinks below this is moved back out
IMPACT_GAP = 0.00625  # below this a contact counts in the very step that makes it

# The lander has come to rest once it has been this slow for this long.
REST_SPEED = 0.01
REST_SPIN = pi / 90
REST_STEPS = 26

_HULL = np.array(HULL_OUTLINE)
_LEGS = np.array([np.add(LEG_OUTLINE, (side * LEG_CENTRE[0], LEG_CENTRE[1])) for side in (1, -1)])
_HULL_PART = 2  # parts 0 and 1 are the right leg and the left
_REACH = 1.2  # no part is further than this from the hinge

_new_contacts = stack_array(4, 9)  # each leg can touch two segments
_new_loads = stack_array(2)
_new_heights = stack_array(12)
_new_obs = stack_array(8)


def _centre_and_inertia(splay: float) -> tuple[float, float]:
    """The whole craft's centre of mass, above the hinge, and its inertia about that."""
    centre = (HULL_MASS * HULL_CENTRE + 2 * LEG_MASS * (LEG_CENTRE[0] * sin(splay) + LEG_CENTRE[1] * cos(splay))) / MASS
    return centre, HULL_INERTIA + 2 * LEG_INERTIA - MASS * centre**2


CENTRE, INERTIA = _centre_and_inertia(SPLAY)
_FOLDED_CENTRE, _FOLDED_INERTIA = _centre_and_inertia(-0.05)  # as the legs are when the first push comes


@kernel(inner=True)
def _side(leg: int) -> int:
    """The direction in which a leg splays: 1, anticlockwise, for the right leg, and -1 for the left."""
    return 1 - 2 * leg


@kernel(inner=True)
def _apply_impulse(state: Array, x: float, y: float, impulse_x: float, impulse_y: float) -> None:
    """Apply an impulse at the point (x, y), measured from the centre of mass."""
    state[VX] += impulse_x / MASS
    state[VY] += impulse_y / MASS
    state[SPIN] += (x * impulse_y - y * impulse_x) / INERTIA


@kernel(inner=True)
def _hinge_offset(state: Array) -> tuple[float, float]:
    """Where the hinge is, measured from the centre of mass."""
    return CENTRE * sin(state[TILT]), -CENTRE * cos(state[TILT])


@kernel(inner=True)
def _fire_engines(state: Array, main: float, side: float, along: float, across: float) -> None:
    """Apply the engines' impulses, with Gymnasium's numbers.

    An engine pushes against its nozzle's offset (dx, dy) from the hinge. `along` and `across` jitter that offset.
    """
    sine, cosine = sin(state[TILT]), cos(state[TILT])
    x, y = _hinge_offset(state)

    reach = 4 / 30 + 2 * along
    dx = sine * reach - cosine * across
    dy = -cosine * reach - sine * across
    _apply_impulse(state, x + dx, y + dy, -13 * main * dx, -13 * main * dy)

    reach = 3 * across + copysign(0.4, side)
    power = 0.6 * abs(side)
    dx = sine * along - cosine * reach
    dy = -cosine * along - sine * reach
    _apply_impulse(state, x + dx - sine * 17 / 30, y + dy + cosine * 14 / 30, -power * dx, -power * dy)


@kernel(inner=True)
def _wind_wave(phase: float) -> float:
    """Gymnasium's pattern for wind and turbulence, from -1 to 1."""
    return tanh(sin(0.02 * phase) + sin(pi * 0.01 * phase))


@kernel(inner=True)
def _apply_wind(state: Array, constants: Array) -> None:
    """Apply wind, turbulence and any gust. No wind blows while a leg is down."""
    state[WIND] = 0.0
    is_windy = constants[WIND_POWER] > 0 or constants[TURBULENCE] > 0
    if is_windy and not (state[FLAGS] or state[FLAGS + 1]):
        state[WIND] = constants[WIND_POWER] * _wind_wave(state[WIND_PHASE])
        state[SPIN] += constants[TURBULENCE] * _wind_wave(state[TURBULENCE_PHASE]) * STEP / INERTIA
        state[WIND_PHASE] += 1
        state[TURBULENCE_PHASE] += 1
    height = HULL_CENTRE - CENTRE  # the forces act on the hull's own centre
    impulse_x = (state[WIND] + constants[GUST_X]) * STEP
    impulse_y = constants[GUST_Y] * STEP
    _apply_impulse(state, -height * sin(state[TILT]), height * cos(state[TILT]), impulse_x, impulse_y)


@kernel(inner=True)
def _hinge(state: Array) -> tuple[float, float]:
    """Where the hinge is in the world."""
    x, y = _hinge_offset(state)
    return state[X] + x, state[Y] + y


@kernel(inner=True)
def _separation(
    outline: Array, angle: float, x: float, left_y: float, right_y: float
) -> tuple[float, float, float, float, float]:
    """The gap between a convex outline and a segment of ground, by the separating axis test.

    The outline is turned by `angle` about the origin. The segment runs from (x, left_y) to (x + 2, right_y). Returns
    the gap, the contact's point, and its normal, along which the ground pushes.
    """
    sine, cosine = sin(angle), cos(angle)
    rise = right_y - left_y
    length = (4 + rise**2) ** 0.5
    normal_x = (left_y - right_y) / length
    normal_y = 2 / length

    # One axis is the ground's normal, which the lowest corner faces. The others are the normals of the outline's
    # edges. An edge runs from corner a to corner b, along the unit tangent t.
    lowest_corner = (np.inf, 0.0, 0.0, normal_x, normal_y)
    edge_gap = -np.inf
    best_edge = (0.0, 0.0, 0.0, 0.0, 0.0)
    ax = cosine * outline[-1, 0] - sine * outline[-1, 1]
    ay = sine * outline[-1, 0] + cosine * outline[-1, 1]
    for k in range(len(outline)):
        bx = cosine * outline[k, 0] - sine * outline[k, 1]
        by = sine * outline[k, 0] + cosine * outline[k, 1]
        gap = (bx - x) * normal_x + (by - left_y) * normal_y
        if gap < lowest_corner[0]:
            lowest_corner = gap, bx, by, normal_x, normal_y
        edge_length = ((bx - ax) ** 2 + (by - ay) ** 2) ** 0.5
        tx = (bx - ax) / edge_length
        ty = (by - ay) / edge_length
        gap = (x - ax) * ty - (left_y - ay) * tx + min(2 * ty - rise * tx, 0.0)
        if gap > edge_gap:
            edge_gap = gap
            best_edge = ax, ay, tx, ty, edge_length
        ax, ay = bx, by
    if edge_gap <= lowest_corner[0] + 0.001:
        return lowest_corner

    # Clip the segment to the part that lies across from that edge, and take the nearer end of that part.
    ax, ay, tx, ty, edge_length = best_edge
    start = (x - ax) * tx + (left_y - ay) * ty
    run = 2 * tx + rise * ty
    share_at_a = -start / run
    share_at_b = (edge_length - start) / run
    first = max(min(share_at_a, share_at_b), 0.0)
    last = min(max(share_at_a, share_at_b), 1.0)
    share = first if 2 * ty > rise * tx else last
    point_x = x + 2 * share
    point_y = left_y + share * rise
    gap = (point_x - ax) * ty - (point_y - ay) * tx if first <= last else np.inf
    return gap, point_x, point_y, -ty, tx


@kernel(inner=True)
def _find_contacts(state: Array, crash_gap: float, contacts: Array) -> int:
    """Fill a row of `contacts` for each leg and segment that touch, and return how many there are.

    If the hull is within `crash_gap` of the ground, the lander is marked as crashed.
    """
    x, y = _hinge(state)
    first = max(0, int((x - _REACH) / 2))
    last = min(9, int((x + _REACH) / 2))
    if first > last:
        return 0
    first_top = max(state[GROUND + first], state[GROUND + first + 1])
    last_top = max(state[GROUND + last], state[GROUND + last + 1])
    if y - _REACH > max(first_top, last_top):
        return 0

    count = 0
    for part in range(3):
        if part == _HULL_PART:
            outline = _HULL
            angle = state[TILT]
        else:
            outline = _LEGS[part]
            angle = state[TILT] + _side(part) * state[SPLAYS + part]
        for segment in range(first, last + 1):
            left_y = state[GROUND + segment] - y
            right_y = state[GROUND + segment + 1] - y
            if max(left_y, right_y) < -_REACH:
                continue
            gap, point_x, point_y, normal_x, normal_y = _separation(outline, angle, 2.0 * segment - x, left_y, right_y)
            if part == _HULL_PART:
                state[CRASHED] = state[CRASHED] or gap <= crash_gap
            elif gap <= TOUCH_GAP:
                contacts[count, LEG] = part
                contacts[count, SEGMENT] = segment
                contacts[count, GAP] = gap
                contacts[count, POINT_X] = point_x
                contacts[count, POINT_Y] = point_y
                contacts[count, NORMAL_X] = normal_x
                contacts[count, NORMAL_Y] = normal_y
                contacts[count, NORMAL_IMPULSE] = 0
                contacts[count, FRICTION_IMPULSE] = 0
                count += 1
    return count


@kernel(inner=True)
def _update_leg_flags(state: Array, contacts: Array, count: int, within: float) -> None:
    """Set each leg's flag from the contacts whose gap is `within` a distance.

    As in Gymnasium, a flag drops when its leg leaves one segment of ground, even if the leg is on the next.
    """
    for leg in range(2):
        before = int(state[TOUCHING + leg])
        now = before if within < TOUCH_GAP else 0  # a look for impacts only adds contacts
        for k in range(count):
            touches = contacts[k, LEG] == leg and contacts[k, GAP] <= within
            now |= int(touches) << int(contacts[k, SEGMENT])
        if now != before:
            state[TOUCHING + leg] = now
            state[FLAGS + leg] = (now & ~before) != 0


@kernel(inner=True)
def _leg_moment(state: Array, leg: int) -> tuple[float, float]:
    """A leg's first moment of mass about the hinge."""
    side = _side(leg)
    angle = state[TILT] + side * state[SPLAYS + leg]
    sine, cosine = sin(angle), cos(angle)
    x = LEG_MASS * side * LEG_CENTRE[0]
    y = LEG_MASS * LEG_CENTRE[1]
    return cosine * x - sine * y, sine * x + cosine * y


@kernel(inner=True)
def _leg_momentum(state: Array, leg: int) -> float:
    """A leg's angular momentum about the hinge, in the direction in which it splays."""
    moment_x, moment_y = _leg_moment(state, leg)
    hinge_vx = state[VX] + state[SPIN] * CENTRE * cos(state[TILT])
    hinge_vy = state[VY] + state[SPIN] * CENTRE * sin(state[TILT])
    with_hull = LEG_INERTIA * state[SPIN] + moment_x * hinge_vy - moment_y * hinge_vx
    return float(_side(leg) * with_hull + LEG_INERTIA * state[SPLAY_RATES + leg])


@kernel(inner=True)
def _solve_leg(state: Array, leg: int, load: float) -> float:
    """Set a leg's splay rate from its load, its motor and its stops, and apply the reaction to the craft.

    `load` is the ground's angular impulse on the leg, plus the momentum that it would have in free fall. Returns the
    leg's effective inverse inertia, d rate / d load.
    """
    load -= _leg_momentum(state, leg) - LEG_INERTIA * state[SPLAY_RATES + leg]
    inverse_inertia = 1 / (LEG_INERTIA + MOTOR_GAIN)
    rate = (load - state[MOTOR_IMPULSES + leg] - MOTOR_GAIN * LEG_SPEED) * inverse_inertia
    motor_impulse = load - LEG_INERTIA * rate
    if abs(motor_impulse) > LEG_TORQUE * STEP:  # more than the motor can hold
        inverse_inertia = 1 / LEG_INERTIA
        rate = (load - copysign(LEG_TORQUE * STEP, motor_impulse)) * inverse_inertia
    is_at_stop = state[SPLAYS + leg] <= SPLAY if rate < 0 else state[SPLAYS + leg] >= MAX_SPLAY
    if is_at_stop:
        rate = inverse_inertia = 0.0

    side = _side(leg)
    change = rate - state[SPLAY_RATES + leg]
    moment_x, moment_y = _leg_moment(state, leg)
    hinge_x, hinge_y = _hinge_offset(state)
    _apply_impulse(state, hinge_x, hinge_y, side * change * moment_y, -side * change * moment_x)
    state[SPIN] -= side * change * LEG_INERTIA / INERTIA
    state[SPLAY_RATES + leg] = rate
    return inverse_inertia


@kernel(inner=True)
def _solve_contacts(state: Array, contacts: Array, count: int, loads: Array) -> None:
    """Find and apply the ground's impulses. Each in turn takes a step of Newton's method, until none changes."""
    hinge_x, hinge_y = _hinge_offset(state)
    for _ in range(30):
        largest_change = 0.0
        for k in range(count):
            leg = int(contacts[k, LEG])
            point_x, point_y = contacts[k, POINT_X], contacts[k, POINT_Y]
            x, y = hinge_x + point_x, hinge_y + point_y  # from the centre of mass
            for column in range(NORMAL_IMPULSE, FRICTION_IMPULSE + 1):
                # The impulse acts along (dx, dy): the normal, or for friction the tangent.
                if column == NORMAL_IMPULSE:
                    dx, dy = contacts[k, NORMAL_X], contacts[k, NORMAL_Y]
                    least, most = 0.0, np.inf  # the ground never pulls
                else:
                    dx, dy = contacts[k, NORMAL_Y], -contacts[k, NORMAL_X]
                    most = FRICTION * contacts[k, NORMAL_IMPULSE]
                    least = -most
                craft_arm = x * dy - y * dx  # its moment arm about the centre of mass
                leg_arm = _side(leg) * (point_x * dy - point_y * dx)  # and about the hinge
                leg_inverse_inertia = _solve_leg(state, leg, loads[leg])
                inverse_mass = _inverse_mass(craft_arm, leg_arm, leg_inverse_inertia)
                speed = state[VX] * dx + state[VY] * dy + state[SPIN] * craft_arm + leg_arm * state[SPLAY_RATES + leg]
                impulse = contacts[k, column] - speed / inverse_mass
                change = min(max(impulse, least), most) - contacts[k, column]
                contacts[k, column] += change
                loads[leg] += change * leg_arm
                _apply_impulse(state, x, y, change * dx, change * dy)
                largest_change = max(largest_change, abs(change))
        if largest_change < 2e-4:
            break
    for leg in range(2):
        _solve_leg(state, leg, loads[leg])
        wanted = state[MOTOR_IMPULSES + leg] + MOTOR_GAIN * (state[SPLAY_RATES + leg] + LEG_SPEED)
        state[MOTOR_IMPULSES + leg] = min(max(wanted, -LEG_TORQUE * STEP), LEG_TORQUE * STEP)


@kernel(inner=True)
def _inverse_mass(craft_arm: float, leg_arm: float, leg_inverse_inertia: float) -> float:
    """A contact's effective inverse mass: the change in its speed for each unit of impulse."""
    return 1 / MASS + craft_arm * craft_arm / INERTIA + leg_arm * leg_arm * leg_inverse_inertia


@kernel(inner=True)
def _correct_positions(state: Array, contacts: Array, count: int) -> float:
    """Move sunken feet out of the ground, and return the largest move.

    It is done mostly by turning the light legs, and no velocity changes.
    """
    hinge_x, hinge_y = _hinge_offset(state)
    correction = 0.0
    largest_correction = 0.0
    for k in range(count):
        leg = int(contacts[k, LEG])
        point_x, point_y = contacts[k, POINT_X], contacts[k, POINT_Y]
        normal_x, normal_y = contacts[k, NORMAL_X], contacts[k, NORMAL_Y]
        gap = contacts[k, GAP]
        if k > 0 and contacts[k - 1, LEG] == leg:  # this foot is on two segments, and has just been moved
            gap += correction
        correction = max(0.2 * (RESTING_GAP - gap) if gap > IMPACT_GAP else RESTING_GAP - 0.001 - gap, 0.0)
        craft_arm = (hinge_x + point_x) * normal_y - (hinge_y + point_y) * normal_x
        leg_arm = _side(leg) * (point_x * normal_y - point_y * normal_x)
        can_turn = state[SPLAYS + leg] < MAX_SPLAY if leg_arm > 0 else state[SPLAYS + leg] > SPLAY
        leg_inverse_inertia = can_turn / LEG_INERTIA
        pseudo_impulse = correction / _inverse_mass(craft_arm, leg_arm, leg_inverse_inertia)
        state[X] += pseudo_impulse * normal_x / MASS
        state[Y] += pseudo_impulse * normal_y / MASS
        state[TILT] += pseudo_impulse * craft_arm / INERTIA
        state[SPLAYS + leg] += pseudo_impulse * leg_arm * leg_inverse_inertia
        largest_correction = max(largest_correction, correction)
    return largest_correction


@kernel(inner=True)
def _integrate(state: Array, contacts: Array) -> None:
    """Move the lander by its new velocities, as in semi-implicit Euler, and keep its feet above the ground."""
    for k in range(3):
        state[X + k] += state[VX + k] * STEP
    for leg in range(2):
        splay = state[SPLAYS + leg] + state[SPLAY_RATES + leg] * STEP
        state[SPLAYS + leg] = min(max(splay, SPLAY - OVERSHOOT), MAX_SPLAY)

    # An impact sets a leg's flag at once. A gentle touch, or its end, does so on the next step.
    count = _find_contacts(state, IMPACT_GAP, contacts)
    _update_leg_flags(state, contacts, count, IMPACT_GAP)
    for _ in range(8):
        if not count or _correct_positions(state, contacts, count) < RESTING_GAP:
            break
        count = _find_contacts(state, -np.inf, contacts)

    hull_rests = hypot(state[VX], state[VY]) <= REST_SPEED and abs(state[SPIN]) <= REST_SPIN
    legs_rest = max(abs(state[SPLAY_RATES]), abs(state[SPLAY_RATES + 1])) <= REST_SPIN
    state[STEPS_AT_REST] = state[STEPS_AT_REST] + 1 if hull_rests and legs_rest else 0


@kernel(inner=True)
def observe(constants: Array, state: Array, obs: Array) -> None:
    """Fill in Gymnasium's observation. Its position is the hinge's, and its velocity that of the hull's centre."""
    x, y = _hinge(state)
    sway = state[SPIN] * (HULL_CENTRE - CENTRE)
    obs[0] = (x - HOME[0]) / UNITS[0]
    obs[1] = (y - HOME[1]) / UNITS[1]
    obs[2] = (state[VX] - sway * cos(state[TILT])) / UNITS[2]
    obs[3] = (state[VY] - sway * sin(state[TILT])) / UNITS[3]
    obs[4] = state[TILT]
    obs[5] = state[SPIN] / UNITS[5]
    obs[6] = state[FLAGS]
    obs[7] = state[FLAGS + 1]


@kernel(inner=True)
def _powers(action: Array) -> tuple[float, float]:
    """The power of the main engine and of the side ones, as `engines.powers` gives them."""
    if len(action) == 1:
        return (1.0, 0.0) if action[0] == 2 else (0.0, action[0] - 2.0 if action[0] else 0.0)
    main = 0.5 * action[0] + 0.5 if action[0] > 0 else 0.0
    return main, action[1] + 0.0 if abs(action[1]) > 0.5 else 0.0


@kernel(inner=True)
def fly(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Take one step. Returns the reward, and whether the flight is over."""
    contacts, loads = _new_contacts(), _new_loads()
    main, side = _powers(action)
    touching = _find_contacts(state, TOUCH_GAP, contacts)
    state[VY] -= constants[GRAVITY] * STEP
    legs_closed = max(state[SPLAYS], state[SPLAYS + 1]) <= SPLAY and state[SPLAY_RATES] == state[SPLAY_RATES + 1] == 0
    rigid = not touching and legs_closed
    if not rigid:
        loads[0] = _leg_momentum(state, 0)
        loads[1] = _leg_momentum(state, 1)
    _apply_wind(state, constants)
    scatter = SCATTER if constants[FIXED_SEED] < 0 else 0.0
    along = pcg.uniform(state, -scatter, scatter)
    across = pcg.uniform(state, -scatter, scatter)
    _fire_engines(state, main * constants[MAIN_STRENGTH], side * constants[SIDE_STRENGTH], along, across)
    _update_leg_flags(state, contacts, touching, TOUCH_GAP)
    if rigid:
        state[MOTOR_IMPULSES] = state[MOTOR_IMPULSES + 1] = LEG_TORQUE * STEP
    else:
        _solve_contacts(state, contacts, touching, loads)
    _integrate(state, contacts)

    obs = _new_obs()
    observe(constants, state, obs)
    distance = (obs[0] * obs[0] + obs[1] * obs[1]) ** 0.5
    speed = (obs[2] * obs[2] + obs[3] * obs[3]) ** 0.5
    potential = -100 * (distance + speed + abs(state[TILT])) + 10 * (obs[6] + obs[7])
    gain = potential - state[POTENTIAL]
    state[POTENTIAL] = potential
    if state[STEPS_AT_REST] >= REST_STEPS:
        return 100.0, True
    if state[CRASHED] or abs(np.float32(obs[0])) >= 1:
        return -100.0, True
    return gain - main * MAIN_FUEL - abs(side) * SIDE_FUEL, False


@kernel(inner=True)
def launch(constants: Array, state: Array) -> None:
    """Draw the hills, and put the lander at the top of the sky after a random force has acted on it for one step."""
    if constants[FIXED_SEED] >= 0:
        pcg.seed(state, 0, int(constants[FIXED_SEED]))
    heights = _new_heights()
    for k in range(12):
        share = pcg.uniform(state, 0.0, 1.0)
        heights[k] = PAD[2] if 3 <= k <= 7 else 2 * PAD[2] * share
    for k in range(11):
        state[GROUND + k] = 0.33 * (heights[k - 1] + heights[k] + heights[k + 1])

    push_x = pcg.uniform(state, -1000.0, 1000.0)
    push_y = pcg.uniform(state, -1000.0, 1000.0)
    state[X], state[Y] = 10.0, 40 / 3 + HULL_MASS * HULL_CENTRE / MASS
    state[VX], state[VY] = push_x * STEP / MASS, push_y * STEP / MASS
    state[SPIN] = -push_x * STEP * (HULL_CENTRE - _FOLDED_CENTRE) / _FOLDED_INERTIA
    state[SPLAYS] = state[SPLAYS + 1] = 0.498  # the legs start a little splayed
    if constants[WIND_POWER] > 0 or constants[TURBULENCE] > 0:
        state[WIND_PHASE], state[TURBULENCE_PHASE] = pcg.two_integers(state, -9999, 9999)


@kernel(inner=True)
def shove(constants: Array, state: Array, speed: float) -> bool:
    """Add to the lander's sideways speed. Like the wind, a shove spares it while a leg is down."""
    is_flying = not (state[FLAGS] or state[FLAGS + 1])
    if is_flying:
        state[VX] += speed
    return is_flying

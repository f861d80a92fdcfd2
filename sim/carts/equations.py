"""The carts' equations of motion, compiled. docs/tasks.md has them in print.

A state is [x, v, a1, w1] or [x, v, a1, w1, a2, w2]: the cart's position and velocity, and each rod's angle and spin. In
the formulas, g is gravity, and h and m are a rod's half length and its mass.
"""

from math import cos, exp, log, pi, sin
from typing import Any

from upright.sim.core import pcg
from upright.sim.core.arrays import Array, kernel

from .rig import PUSHES

STEP = 0.02
SWING_STEP = 0.01
MAX_SPIN = 100.0  # a radian a step, past which RK4 cannot follow a pole
# The places in the constants, which `Rig.constants` fills. The inertia is the first rod's, about its centre.
CART_MASS, GRAVITY, HALF_LENGTH_1, MASS_1, HALF_LENGTH_2, MASS_2 = range(6)
FORCE, TRACK, JOINTED, FAIL_ANGLE, INERTIA = range(6, 11)
# Past the track's end, a soft stop aims at a critically damped return. The impedance is its strength, up to 1.
_STOP_SECONDS = 0.08
_STOP_IMPEDANCE = 0.95

Triple = tuple[float, float, float]


@kernel(inner=True)
def _side_by_side(constants: Array, force: float, a1: float, w1: float, a2: float, w2: float) -> Triple:
    """The accelerations of the cart and of two rods hinged on it. One rod is the case m2 = 0."""
    g = constants[GRAVITY]
    h1, m1 = constants[HALF_LENGTH_1], constants[MASS_1]
    h2, m2 = constants[HALF_LENGTH_2], constants[MASS_2]
    sin1, cos1 = sin(a1), cos(a1)
    sin2, cos2 = sin(a2), cos(a2)
    rods_force = m1 * sin1 * (h1 * w1 * w1 - 0.75 * g * cos1) + m2 * sin2 * (h2 * w2 * w2 - 0.75 * g * cos2)
    effective_mass = constants[CART_MASS] + m1 * (1 - 0.75 * cos1 * cos1) + m2 * (1 - 0.75 * cos2 * cos2)
    acceleration = (force + rods_force) / effective_mass
    return acceleration, 0.75 * (g * sin1 - acceleration * cos1) / h1, 0.75 * (g * sin2 - acceleration * cos2) / h2


@kernel(inner=True)
def _jointed(constants: Array, force: float, a1: float, w1: float, a2: float, w2: float) -> Triple:
    """The accelerations of the cart and of a rod with another hinged on its tip."""
    g = constants[GRAVITY]
    h1, m1 = constants[HALF_LENGTH_1], constants[MASS_1]
    h2, m2 = constants[HALF_LENGTH_2], constants[MASS_2]
    sin1, cos1 = sin(a1), cos(a1)
    sin2, cos2 = sin(a2), cos(a2)
    sin_between = sin1 * cos2 - cos1 * sin2  # sin(a1 - a2)
    cos_between = cos1 * cos2 + sin1 * sin2
    moment1 = (m1 + 2 * m2) * h1  # the first moment of mass that turns with each angle
    moment2 = m2 * h2
    coupling = 2 * m2 * h1 * h2

    # The symmetric mass matrix M and the generalised forces f. Index 0 is the cart, and 1 and 2 are the rods.
    m00 = constants[CART_MASS] + m1 + m2
    m01 = moment1 * cos1
    m02 = moment2 * cos2
    m11 = (4 * m1 / 3 + 4 * m2) * h1 * h1
    m12 = coupling * cos_between
    m22 = 4 * m2 * h2 * h2 / 3
    f0 = force + moment1 * w1 * w1 * sin1 + moment2 * w2 * w2 * sin2
    f1 = moment1 * g * sin1 - coupling * w2 * w2 * sin_between
    f2 = moment2 * g * sin2 + coupling * w1 * w1 * sin_between

    # The accelerations are M⁻¹ f, by M's cofactors.
    c00 = m11 * m22 - m12 * m12
    c01 = m02 * m12 - m01 * m22
    c02 = m01 * m12 - m02 * m11
    c11 = m00 * m22 - m02 * m02
    c12 = m01 * m02 - m00 * m12
    c22 = m00 * m11 - m01 * m01
    inverse_determinant = 1 / (m00 * c00 + m01 * c01 + m02 * c02)
    return (
        (c00 * f0 + c01 * f1 + c02 * f2) * inverse_determinant,
        (c01 * f0 + c11 * f1 + c12 * f2) * inverse_determinant,
        (c02 * f0 + c12 * f1 + c22 * f2) * inverse_determinant,
    )


@kernel()
def accelerations(constants: Array, jointed: bool, force: float, a1: float, w1: float, a2: float, w2: float) -> Triple:
    """The accelerations of the cart and of its two rods."""
    if jointed:
        return _jointed(constants, force, a1, w1, a2, w2)
    return _side_by_side(constants, force, a1, w1, a2, w2)


@kernel(inline=True, inner=True)
def _combine_stages(state: Array, k1: Any, k2: Any, k3: Any, k4: Any, dt: float) -> None:
    """Finish a step of RK4 for a second-order system, given each body's acceleration at the four stages."""
    for body in range(len(k1)):
        state[2 * body] += dt * state[2 * body + 1] + dt * dt / 6 * (k1[body] + k2[body] + k3[body])
        state[2 * body + 1] += dt / 6 * (k1[body] + 2 * k2[body] + 2 * k3[body] + k4[body])


@kernel(inner=True)
def _runge_kutta_two_rods(state: Array, constants: Array, jointed: bool, force: float, dt: float) -> None:
    """Take one step of classical RK4. With two rods, the accelerations do not depend on x or v."""
    a1, w1 = state[2], state[3]
    a2, w2 = state[4], state[5]
    half = dt / 2
    k1 = accelerations(constants, jointed, force, a1, w1, a2, w2)
    w1_k2, w2_k2 = w1 + half * k1[1], w2 + half * k1[2]
    k2 = accelerations(constants, jointed, force, a1 + half * w1, w1_k2, a2 + half * w2, w2_k2)
    w1_k3, w2_k3 = w1 + half * k2[1], w2 + half * k2[2]
    k3 = accelerations(constants, jointed, force, a1 + half * w1_k2, w1_k3, a2 + half * w2_k2, w2_k3)
    w1_k4, w2_k4 = w1 + dt * k3[1], w2 + dt * k3[2]
    k4 = accelerations(constants, jointed, force, a1 + dt * w1_k3, w1_k4, a2 + dt * w2_k3, w2_k4)
    _combine_stages(state, k1, k2, k3, k4, dt)


@kernel(inner=True)
def _rod_count(state: Array) -> int:
    return (len(state) - pcg.SIZE) // 2 - 1


@kernel(inner=True)
def start_upright(constants: Array, state: Array) -> None:
    """Draw a start near upright. It is CartPole-v1's draw, so a seed means the same start there and here."""
    for k in range(2 + 2 * _rod_count(state)):
        state[k] = pcg.uniform(state, -0.05, 0.05)


@kernel(inner=True)
def observe_state(constants: Array, state: Array, obs: Array) -> None:
    for k in range(len(obs)):
        obs[k] = state[k]


@kernel()
def has_failed(constants: Array, state: Array) -> bool:
    """Whether the cart has left the track or dropped a pole."""
    failed = not abs(state[0]) <= constants[TRACK]
    for rod in range(_rod_count(state)):
        failed |= not abs(state[2 + 2 * rod]) <= constants[FAIL_ANGLE]
    return failed


@kernel(inner=True)
def balance_one(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Step a cart with one pole by Euler's method, as in Gymnasium."""
    acceleration, angular_acceleration, _ = _side_by_side(
        constants, constants[FORCE] * PUSHES[int(action[0])], state[2], state[3], 0.0, 0.0
    )
    state[0] += STEP * state[1]
    state[1] += STEP * acceleration
    state[2] += STEP * state[3]
    state[3] += STEP * angular_acceleration
    return 1.0, has_failed(constants, state)


@kernel(inner=True)
def balance_two(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Step a cart with two poles, by two half steps of RK4."""
    for _ in range(2):
        _runge_kutta_two_rods(
            state, constants, constants[JOINTED] > 0, constants[FORCE] * PUSHES[int(action[0])], STEP / 2
        )
    return 1.0, has_failed(constants, state)


@kernel(inner=True)
def _one_rod_with_stops(constants: Array, force: float, x: float, v: float, a: float, w: float) -> tuple[float, float]:
    """The accelerations of the cart and of one rod of any inertia. Past the track's end a soft stop pushes back."""
    g = constants[GRAVITY]
    h, m = constants[HALF_LENGTH_1], constants[MASS_1]
    sine = sin(a)
    coupling = m * h * cos(a)  # the mass matrix's entry off its diagonal
    hinge_inertia = constants[INERTIA] + m * h * h
    effective_mass = constants[CART_MASS] + m - coupling * coupling / hinge_inertia
    acceleration = (force + m * h * sine * (w * w - g * coupling / hinge_inertia)) / effective_mass
    if abs(x) > constants[TRACK]:
        side = 1.0 if x > 0 else -1.0
        overshoot = x - side * constants[TRACK]
        wanted = -(2 * v / _STOP_SECONDS + overshoot / _STOP_SECONDS**2) / _STOP_IMPEDANCE
        acceleration += _STOP_IMPEDANCE * side * min(side * (wanted - acceleration), 0.0)  # it never pulls
    return acceleration, (m * g * h * sine - coupling * acceleration) / hinge_inertia


@kernel(inner=True)
def _runge_kutta_one_rod(state: Array, constants: Array, force: float) -> None:
    """Take one step of classical RK4."""
    x, v = state[0], state[1]
    a, w = state[2], state[3]
    dt = SWING_STEP
    half = dt / 2
    k1 = _one_rod_with_stops(constants, force, x, v, a, w)
    v_k2, w_k2 = v + half * k1[0], w + half * k1[1]
    k2 = _one_rod_with_stops(constants, force, x + half * v, v_k2, a + half * w, w_k2)
    v_k3, w_k3 = v + half * k2[0], w + half * k2[1]
    k3 = _one_rod_with_stops(constants, force, x + half * v_k2, v_k3, a + half * w_k2, w_k3)
    v_k4, w_k4 = v + dt * k3[0], w + dt * k3[1]
    k4 = _one_rod_with_stops(constants, force, x + dt * v_k3, v_k4, a + dt * w_k3, w_k4)
    _combine_stages(state, k1, k2, k3, k4, dt)


@kernel(inner=True)
def start_hanging(constants: Array, state: Array) -> None:
    """Draw a start with every rod hanging down."""
    for k in range(2 + 2 * _rod_count(state)):
        state[k] = 0.01 * pcg.normal(state)
    for rod in range(_rod_count(state)):
        state[2 + 2 * rod] += pi


@kernel(inner=True)
def observe_swing(constants: Array, state: Array, obs: Array) -> None:
    """Fill in a swing-up's observation: x, each angle's cosine and sine, and then the velocities."""
    rods = _rod_count(state)
    obs[0], obs[1 + 2 * rods] = state[0], state[1]
    for rod in range(rods):
        obs[1 + 2 * rod] = cos(state[2 + 2 * rod])
        obs[2 + 2 * rod] = sin(state[2 + 2 * rod])
        obs[2 + 2 * rods + rod] = state[3 + 2 * rod]


@kernel(inner=True)
def _swing_reward(state: Array, push: float) -> float:
    """DeepMind Control's smooth reward. It first holds each spin within its limit."""
    rods = _rod_count(state)
    upright, spin = 1.0, 0.0
    for rod in range(rods):
        state[3 + 2 * rod] = min(max(state[3 + 2 * rod], -MAX_SPIN), MAX_SPIN)
        upright = upright * (1 + cos(state[2 + 2 * rod])) / 2
        spin += (state[3 + 2 * rod] / 5) ** 2 / rods
    centred = (1 + exp(log(0.1) * (state[0] / 2) ** 2)) / 2
    calm = (1 + exp(log(0.1) * spin)) / 2
    return float(upright * centred * (5 - push * push) / 5 * calm)


@kernel(inner=True)
def swing_one(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Step the single swing-up, whose track has stops."""
    push = action[0]
    _runge_kutta_one_rod(state, constants, constants[FORCE] * push)
    return _swing_reward(state, push), False


@kernel(inner=True)
def swing_two(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Step the double swing-up, which can leave its track."""
    push = action[0]
    for _ in range(2):
        _runge_kutta_two_rods(state, constants, True, constants[FORCE] * push, SWING_STEP)
    return _swing_reward(state, push), not abs(state[0]) <= constants[TRACK]


@kernel()
def shove(constants: Array, state: Array, speed: float) -> bool:
    """Strike the tip of the first pole, or of a jointed pole's upper rod, from the side."""
    rod = 1 if constants[JOINTED] else 0
    state[3 + 2 * rod] += 3 * speed * cos(state[2 + 2 * rod])  # as for a thin rod on a fixed hinge
    return True

"""The carts' equations of motion, compiled.

A state is [x, v, a1, w1] or [x, v, a1, w1, a2, w2]. A rig is [M, g, h1, m1, h2, m2]: the cart's mass, gravity, and each
uniform rod's half length and mass. docs/tasks.md has the equations in print.
"""

from math import cos, exp, log, sin

from upright.sim.core.arrays import Array, kernel

STEP = 0.02
SWING_STEP = 0.01
MAX_SPIN = 100.0  # a radian a step, past which RK4 cannot follow a pole

Triple = tuple[float, float, float]


@kernel()
def _side_by_side(rig: Array, force: float, a1: float, w1: float, a2: float, w2: float) -> Triple:
    """The accelerations of the cart and of two rods hinged on it. One rod is the case m2 = 0."""
    cart, g, h1, m1, h2, m2 = rig[0], rig[1], rig[2], rig[3], rig[4], rig[5]
    s1, c1, s2, c2 = sin(a1), cos(a1), sin(a2), cos(a2)
    pull = m1 * s1 * (h1 * w1 * w1 - 0.75 * g * c1) + m2 * s2 * (h2 * w2 * w2 - 0.75 * g * c2)
    ax = (force + pull) / (cart + m1 * (1 - 0.75 * c1 * c1) + m2 * (1 - 0.75 * c2 * c2))
    return ax, 0.75 * (g * s1 - ax * c1) / h1, 0.75 * (g * s2 - ax * c2) / h2


@kernel()
def _jointed(rig: Array, force: float, a1: float, w1: float, a2: float, w2: float) -> Triple:
    """The accelerations of the cart and of a rod with another hinged on its tip."""
    cart, g, h1, m1, h2, m2 = rig[0], rig[1], rig[2], rig[3], rig[4], rig[5]
    k1, k2, k3 = (m1 + 2 * m2) * h1, m2 * h2, 2 * m2 * h1 * h2
    s1, c1, s2, c2 = sin(a1), cos(a1), sin(a2), cos(a2)
    sd, cd = s1 * c2 - c1 * s2, c1 * c2 + s1 * s2
    # The symmetric mass matrix [[a, b, c], [b, d, e], [c, e, f]] and the forces (p, q, r), solved by cofactors.
    a, b, c = cart + m1 + m2, k1 * c1, k2 * c2
    d, e, f = (4 * m1 / 3 + 4 * m2) * h1 * h1, k3 * cd, 4 * m2 * h2 * h2 / 3
    p = force + k1 * w1 * w1 * s1 + k2 * w2 * w2 * s2
    q = k1 * g * s1 - k3 * w2 * w2 * sd
    r = k2 * g * s2 + k3 * w1 * w1 * sd
    aa, ab, ac = d * f - e * e, c * e - b * f, b * e - c * d
    bb, bc, cc = a * f - c * c, b * c - a * e, a * d - b * b
    scale = 1 / (a * aa + b * ab + c * ac)
    return (aa * p + ab * q + ac * r) * scale, (ab * p + bb * q + bc * r) * scale, (ac * p + bc * q + cc * r) * scale


@kernel()
def accelerations(rig: Array, jointed: bool, force: float, a1: float, w1: float, a2: float, w2: float) -> Triple:
    if jointed:
        return _jointed(rig, force, a1, w1, a2, w2)
    return _side_by_side(rig, force, a1, w1, a2, w2)


@kernel()
def _euler(s: Array, rig: Array, force: float) -> None:
    ax, aa, _ = _side_by_side(rig, force, s[2], s[3], 0.0, 0.0)
    s[0], s[1], s[2], s[3] = s[0] + STEP * s[1], s[1] + STEP * ax, s[2] + STEP * s[3], s[3] + STEP * aa


@kernel()
def _runge_kutta(s: Array, rig: Array, jointed: bool, force: float, dt: float) -> None:
    """Classical RK4, written out for a second-order system whose accelerations ignore x and v."""
    a1, w1, a2, w2, h = s[2], s[3], s[4], s[5], dt / 2
    p = accelerations(rig, jointed, force, a1, w1, a2, w2)
    q = accelerations(rig, jointed, force, a1 + h * w1, w1 + h * p[1], a2 + h * w2, w2 + h * p[2])
    r = accelerations(
        rig, jointed, force, a1 + h * (w1 + h * p[1]), w1 + h * q[1], a2 + h * (w2 + h * p[2]), w2 + h * q[2]
    )
    t = accelerations(
        rig, jointed, force, a1 + dt * (w1 + h * q[1]), w1 + dt * r[1], a2 + dt * (w2 + h * q[2]), w2 + dt * r[2]
    )
    for k in range(3):
        s[2 * k] += dt * s[2 * k + 1] + dt * dt / 6 * (p[k] + q[k] + r[k])
        s[2 * k + 1] += dt / 6 * (p[k] + 2 * q[k] + 2 * r[k] + t[k])


@kernel()
def observe(states: Array, track: float, fail_angle: float, obs: Array, failed: Array) -> None:
    """Copy the states into `obs`, and mark the carts that left the track or dropped a pole."""
    for i in range(len(states)):
        failed[i] = not abs(states[i, 0]) <= track
        for k in range(states.shape[1]):
            obs[i, k] = states[i, k]
        for k in range(2, states.shape[1], 2):
            failed[i] |= not abs(states[i, k]) <= fail_angle


@kernel()
def advance(
    states: Array, actions: Array, active: Array, forces: Array, rig: Array, jointed: bool,
    track: float, fail_angle: float, obs: Array, failed: Array,
) -> None:  # fmt: skip
    """Step every active cart, and observe: Euler for one pole, as in Gymnasium, and two RK4 half steps for two."""
    for i in range(len(states)):
        if not active[i]:
            continue
        if states.shape[1] == 4:
            _euler(states[i], rig, forces[actions[i]])
        else:
            for _ in range(2):
                _runge_kutta(states[i], rig, jointed, forces[actions[i]], STEP / 2)
    observe(states, track, fail_angle, obs, failed)


@kernel()
def _against_stops(
    rig: Array, inertia: float, track: float, force: float, x: float, v: float, a: float, w: float
) -> tuple[float, float]:
    """The accelerations of the cart and of one rod of any inertia. Past the track's end a soft stop pushes back."""
    cart, g, h, m = rig[0], rig[1], rig[2], rig[3]
    s, lever, turning = sin(a), m * h * cos(a), inertia + m * h * h
    ax = (force + m * h * s * (w * w - g * lever / turning)) / (cart + m - lever * lever / turning)
    if abs(x) > track:  # it aims at a critically damped return with a time constant of 0.08 s, and never pulls
        side = 1.0 if x > 0 else -1.0
        wanted = -(2 * v / 0.08 + (x - side * track) / 0.08**2) / 0.95
        ax += 0.95 * side * min(side * (wanted - ax), 0.0)
    return ax, (m * g * h * s - lever * ax) / turning


@kernel()
def _swing_one(s: Array, rig: Array, inertia: float, track: float, force: float) -> None:
    """One step of classical RK4."""
    x, v, a, w, dt, h = s[0], s[1], s[2], s[3], SWING_STEP, SWING_STEP / 2
    p = _against_stops(rig, inertia, track, force, x, v, a, w)
    v2, w2 = v + h * p[0], w + h * p[1]
    q = _against_stops(rig, inertia, track, force, x + h * v, v2, a + h * w, w2)
    v3, w3 = v + h * q[0], w + h * q[1]
    r = _against_stops(rig, inertia, track, force, x + h * v2, v3, a + h * w2, w3)
    t = _against_stops(rig, inertia, track, force, x + dt * v3, v + dt * r[0], a + dt * w3, w + dt * r[1])
    for k in range(2):
        s[2 * k] += dt * s[2 * k + 1] + dt * dt / 6 * (p[k] + q[k] + r[k])
        s[2 * k + 1] += dt / 6 * (p[k] + 2 * q[k] + 2 * r[k] + t[k])


@kernel()
def swing(
    states: Array, actions: Array, active: Array, force: float, rig: Array, inertia: float, track: float,
    obs: Array, rewards: Array, failed: Array,
) -> None:  # fmt: skip
    """One step of every active swing-up, and what it observes and earns. Only a jointed pole can leave its track."""
    rods = states.shape[1] // 2 - 1
    for i in range(len(states)):
        if not active[i]:
            continue
        s, u = states[i], float(actions[i, 0])
        if rods == 1:
            _swing_one(s, rig, inertia, track, force * u)
        else:
            for _ in range(2):
                _runge_kutta(s, rig, True, force * u, SWING_STEP)
            failed[i] = not abs(s[0]) <= track
        obs[i, 0], obs[i, 1 + 2 * rods], upright, spin = s[0], s[1], 1.0, 0.0
        for k in range(rods):
            c, w = cos(s[2 + 2 * k]), min(max(s[3 + 2 * k], -MAX_SPIN), MAX_SPIN)
            obs[i, 1 + 2 * k], obs[i, 2 + 2 * k], obs[i, 2 + 2 * rods + k], s[3 + 2 * k] = c, sin(s[2 + 2 * k]), w, w
            upright, spin = upright * (1 + c) / 2, spin + (w / 5) ** 2 / rods
        centred, calm = (1 + exp(log(0.1) * (s[0] / 2) ** 2)) / 2, (1 + exp(log(0.1) * spin)) / 2
        rewards[i] = upright * centred * (5 - u * u) / 5 * calm

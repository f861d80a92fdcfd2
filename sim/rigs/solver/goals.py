"""An episode of a rig: its start, its score for each goal, and the reward that agents learn from.

The score is in the goal's own units. The learning reward is about 1 a step when things go well, whatever the rig's
size and mass. It adds hints, weighted by `guidance`, and a cost for effort.
"""

from math import exp, sqrt
from typing import Any, get_args

from upright.sim.core import pcg
from upright.sim.core.arrays import Array, kernel

from ..design import Goal
from ..settings import STEP
from .ground import clearance, ground_height
from .kinematics import end_of, energies, load
from .records import (
    BEST_CLEARANCE,
    EXTRAS,
    HARDEST_LANDING,
    HAS_TOUCHED,
    LEARNING_REWARD,
    OUTCOME,
    STEPS_AT_REST,
    model_in,
    new_work,
)

RUN, JUMP, BALANCE, SWING_UP, LAND = range(len(get_args(Goal)))
GOING, FELL, CRASHED, LOST, LANDED, MISSED = range(6)  # the outcomes

STEPS_TO_SETTLE = 10
_EFFORT_COST = 0.03  # of a step with every actuator at its most


@kernel(inner=True)
def start(constants: Array, state: Array) -> None:
    """Draw each joint's displacement and speed. A free rig is then lifted out of the ground."""
    model = model_in(constants)
    joints = model.link_count - 1
    for i in range(joints):
        link = model.links[i + 1]
        state[i] = min(max(link.noise * pcg.uniform(state, -1.0, 1.0), link.low), link.high) + 0.0
        state[joints + i] = link.speed_noise * pcg.uniform(state, -1.0, 1.0) + 0.0
    world = load(model, new_work(), state)
    if model.is_free and model.start_noise:
        state[1] -= min(clearance(model, world), 0.0)


@kernel(inner=True)
def top_of(model: Any, world: Any) -> float:
    """The height of the end of a part that was highest at rest, above the ground under the rig or its mount."""
    part = model.parts[model.top_part]
    x, y = end_of(part, world.bodies[part.link], model.top_end)
    base = ground_height(model, world.origin_x + x) if model.is_free else model.rest_bottom
    return float(world.origin_y + y - base)


@kernel(inner=True)
def uprightness(model: Any, world: Any) -> tuple[float, float, float]:
    """The product and the mean of the rods' uprightness, each from 0 to 1, and the mean square of their spins.

    A spin is in radians for each `time_scale`.
    """
    product = 1.0
    total = 0.0
    spins = 0.0
    rods = 0
    for place in range(model.part_count):
        part = model.parts[place]
        if part.swings:
            body = world.bodies[part.link]
            rise = end_of(part, body, 1)[1] - end_of(part, body, 0)[1]
            upright = min(max((1 + rise / part.length) / 2, 0.0), 1.0)
            product *= upright
            total += upright
            spins += (body.spin * model.time_scale) ** 2
            rods += 1
    return product, total / rods, spins / rods


@kernel(inner=True)
def _run(model: Any, world: Any, fell: bool) -> tuple[float, float, float]:
    """A step's score, its worth to the learner, and the hints."""
    metres = world.centre_x - world.earlier_x
    return metres, metres / (STEP * model.usual_speed), 0.0 if fell or not model.has_fragile else 0.3


@kernel(inner=True)
def _jump(model: Any, world: Any, extras: Array, fell: bool) -> tuple[float, float, float]:
    """The score is each gain on the best clearance so far. The learner is paid for every jump, and for rising fast."""
    gap = max(clearance(model, world), 0.0) if extras[HAS_TOUCHED] else 0.0
    gain = max(gap - extras[BEST_CLEARANCE], 0.0)
    extras[BEST_CLEARANCE] += gain
    rising = max(world.centre_vy, 0.0) / model.usual_speed
    return gain, 3 * gap / model.size, 2 * rising**2 + (0.0 if fell or not model.has_fragile else 0.1)


@kernel(inner=True)
def _balance(model: Any, world: Any, extras: Array) -> tuple[float, float, float]:
    share = top_of(model, world) / model.rest_top
    if share < model.fallen_share:
        extras[OUTCOME] = FELL
    if extras[OUTCOME]:
        return 1.0, 0.0, 0.0
    sag = min((1 - share) / (1 - model.fallen_share), 1.0)
    return 1.0, 1.0, -0.5 * max(sag, 0.0) - 0.2 * min(abs(world.centre_vx) / model.usual_speed, 1.0)


@kernel(inner=True)
def _swing_up(model: Any, world: Any) -> tuple[float, float, float]:
    """The hints are to be very nearly upright, to be high, and to have the energy that would just stand a rod up."""
    product, mean, spins = uprightness(model, world)
    stillness = (1 + exp(-spins / 2)) / 2
    score = product * stillness
    energy = mean + spins / 6
    return score, score, score**8 + 0.15 * mean * stillness + 0.15 * max(1 - abs(energy - 1), -1.0)


@kernel(inner=True)
def _nearness(model: Any, world: Any) -> float:
    """A potential for landing. It is greater when the rig is nearer the pad, slower and more level."""
    middle = (model.pad_left + model.pad_right) / 2
    above = world.centre_y - ground_height(model, middle) - model.rest_height
    distance = sqrt((world.centre_x - middle) ** 2 + above**2) / model.far
    speed = sqrt(world.centre_vx**2 + world.centre_vy**2) / sqrt(9.81 * model.far)
    return float(-distance - speed - abs(world.bodies[model.parts[0].link].angle))


@kernel(inner=True)
def _land(model: Any, world: Any, extras: Array, touching: bool) -> float:
    """Decide how the flight ends, and return what that pays."""
    middle = (model.pad_left + model.pad_right) / 2
    if touching:
        extras[HARDEST_LANDING] = max(extras[HARDEST_LANDING], sqrt(world.earlier_vx**2 + world.earlier_vy**2))
    kinetic, _ = energies(model, world)
    at_rest = touching and 2 * kinetic / model.mass < (0.03 * model.usual_speed) ** 2
    extras[STEPS_AT_REST] = extras[STEPS_AT_REST] + 1 if at_rest else 0
    toppled = touching and world.bodies[model.parts[0].link].cos < 0.5
    if extras[OUTCOME] or toppled or extras[HARDEST_LANDING] > model.crash_speed:
        extras[OUTCOME] = CRASHED
    elif max(abs(world.centre_x - middle), world.centre_y - ground_height(model, middle)) > 2 * model.far + model.size:
        extras[OUTCOME] = LOST
    elif extras[STEPS_AT_REST] >= STEPS_TO_SETTLE:
        extras[OUTCOME] = LANDED if model.pad_left <= world.centre_x <= model.pad_right else MISSED
        return float((100 if extras[OUTCOME] == LANDED else 0) - 20 * extras[HARDEST_LANDING] / model.crash_speed)
    return -100.0 if extras[OUTCOME] else 0.0


@kernel(inner=True)
def _effort(model: Any, world: Any, action: Array) -> tuple[float, float]:
    """The mean square of the actions, and the thrusters' force as a share of the rig's weight on Earth."""
    squares = thrust = 0.0
    for k in range(model.action_count):
        squares += action[k] ** 2
    for place in range(model.part_count):
        thrust += abs(world.thrusts[place])
    return squares / model.action_count, thrust / (9.81 * model.mass)


@kernel(inner=True)
def remember_start(model: Any, world: Any) -> None:
    """Keep what `score_step` needs to know of the state before the step."""
    world.earlier_x = world.centre_x
    world.earlier_vx = world.centre_vx
    world.earlier_vy = world.centre_vy
    if model.goal == LAND:
        world.earlier_nearness = _nearness(model, world)


@kernel(inner=True)
def score_step(model: Any, world: Any, extras: Array, action: Array) -> tuple[float, bool]:
    """The score of the step just taken, and whether the episode has ended. `extras` gets the learning reward."""
    effort, thrust = _effort(model, world, action)

    touching = False
    for place in range(model.part_count):
        if extras[EXTRAS + place]:
            touching = True
            extras[HAS_TOUCHED] = 1.0
            if model.parts[place].fragile and not extras[OUTCOME]:
                extras[OUTCOME] = FELL

    if model.goal == RUN:
        score, worth, hints = _run(model, world, extras[OUTCOME] != GOING)
    elif model.goal == JUMP:
        score, worth, hints = _jump(model, world, extras, extras[OUTCOME] != GOING)
    elif model.goal == BALANCE:
        score, worth, hints = _balance(model, world, extras)
    elif model.goal == SWING_UP:
        score, worth, hints = _swing_up(model, world)
        effort *= score  # or else hanging still would pay better than a first try
    else:
        fuel = 2 * STEP * thrust
        score = _land(model, world, extras, touching) - fuel
        worth = 0.5 * score
        hints = 50 * (_nearness(model, world) - world.earlier_nearness)
        effort = 0.0
        if extras[OUTCOME] == CRASHED:  # being stopped by the ground is no gain
            hints = 0.0
    extras[LEARNING_REWARD] = worth + model.guidance * hints - model.effort_cost * _EFFORT_COST * effort
    return score, extras[OUTCOME] != GOING

"""The kernels of an imperfect world, which wrap any task's `Dynamics`.

A state is the plain task's state, followed by the imperfections' own numbers:

    the last push | a mark of the seed | the last action to take effect, and those that are waiting
    | this step's sensor noise | the episode's factors | the constants that they change | a generator

Physics that Python steps keeps only that second part, and draws by the same kernels. So a seed gives the same factors,
pushes and noise in every physics of a task.
"""

from typing import Any

import numpy as np

from . import pcg
from .arrays import Array, kernel
from .native import call, call_for_bool, call_for_step, record_in, stack_array

PUSH, SEED_MARK, ACTIONS = range(3)  # places among the imperfections' own numbers
MAX_CONSTANTS = 8192
MAX_ACTION_SIZE = 128

# The constants begin with one of these records.
_WHOLE_NUMBERS = (
    *("start", "step", "observe", "shove", "step_many"),  # the plain task's kernels
    *("plain_size", "action_size"),
    *("noise", "factors", "varied", "generator"),  # where each begins among the imperfections' own numbers
    *("deviations", "idle", "first_action", "places", "powers", "plain"),  # and where each does in the constants
)
PLAN = np.dtype([*((name, "i8") for name in _WHOLE_NUMBERS), ("vary", "f8"), ("push_chance", "f8"), ("push", "f8")])

_plan_in = record_in(PLAN)
_new_constants = stack_array(MAX_CONSTANTS)
_new_action = stack_array(MAX_ACTION_SIZE // 2)  # to be viewed as float32


@kernel(inner=True)
def _reseed(source: Array, target: Array) -> None:
    """Seed one state's generator by draws from another's, or from its own."""
    high, low = pcg.two_integers(source, 0, 2**31 - 1)
    pcg.seed(target, high, low)


@kernel(inner=True)
def _draw_noise(constants: Array, own: Array) -> None:
    plan = _plan_in(constants)
    for k in range(plan.factors - plan.noise):
        own[plan.noise + k] = constants[plan.deviations + k] * pcg.normal(own)


@kernel(inner=True)
def _begin(constants: Array, own: Array) -> None:
    """Draw an episode's factors and first noise, and fill its queue with idle actions. The generator must be seeded."""
    plan = _plan_in(constants)
    _reseed(own, own)  # or it would repeat the draws of the plain task, which has the same seed
    own[SEED_MARK] = own[-1]
    own[PUSH] = 0.0
    for k in range(plan.noise - ACTIONS):
        own[ACTIONS + k] = constants[plan.idle + k % plan.action_size]
    for k in range(plan.factors, plan.varied):
        own[k] = pcg.uniform(own, 1 - plan.vary, 1 + plan.vary)
    _draw_noise(constants, own)


@kernel()
def begin(constants: Array, own: Array, seed_high: int, seed_low: int) -> None:
    """Begin an episode from a seed, for physics that Python steps."""
    pcg.seed(own, seed_high, seed_low)
    _begin(constants, own)


@kernel()
def advance(constants: Array, own: Array, action: Array) -> None:
    """Queue an action, bring forward the one that is now due, and draw this step's push and the next noise."""
    plan = _plan_in(constants)
    newest = plan.noise - plan.action_size
    for k in range(ACTIONS, newest):
        own[k] = own[k + plan.action_size]
    for k in range(plan.action_size):
        own[newest + k] = action[k]
    own[PUSH] = 0.0
    if plan.push and pcg.uniform(own, 0.0, 1.0) < plan.push_chance:
        own[PUSH] = pcg.uniform(own, -plan.push, plan.push)
    _draw_noise(constants, own)


@kernel(inner=True)
def _vary_constants(plan: Any, constants: Array, own: Array) -> None:
    """Work out each constant that the factors change. It is its plain value times a power of each."""
    factors = plan.varied - plan.factors
    for k in range(plan.generator - plan.varied):
        value = constants[plan.plain + int(constants[plan.places + k])]
        for factor in range(factors):
            power = constants[plan.powers + k * factors + factor]
            if power != 0:
                value *= own[plan.factors + factor] ** power
        own[plan.varied + k] = value


@kernel(inner=True)
def _write_varied(plan: Any, constants: Array, own: Array, room: Array) -> bool:
    """Write the plain task's constants for this episode into `room`. Returns False, and does nothing, if none vary."""
    if plan.generator == plan.varied:
        return False
    for k in range(len(room)):
        room[k] = constants[plan.plain + k]
    for k in range(plan.generator - plan.varied):
        room[int(constants[plan.places + k])] = own[plan.varied + k]
    return True


@kernel(inner=True)
def _step_plain(plan: Any, constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    """Step the plain task with an action that is held as float64."""
    singles = _new_action().view(np.float32)[: len(action)]
    for k in range(len(action)):
        singles[k] = action[k]
    return call_for_step(plan.step, (constants, state, singles))  # type: ignore[no-any-return]


@kernel(inner=True)
def start(constants: Array, state: Array) -> None:
    plan = _plan_in(constants)
    plain, own = state[: plan.plain_size], state[plan.plain_size :]
    for k in range(1, pcg.SIZE + 1):  # so that a seed gives the same start as in a perfect world
        plain[-k] = own[-k]
    _begin(constants, own)
    _vary_constants(plan, constants, own)
    room = _new_constants()[: len(constants) - plan.plain]
    varied = room if _write_varied(plan, constants, own, room) else constants[plan.plain :]
    call(plan.start, (varied, plain))
    if plan.places > plan.first_action:
        _step_plain(plan, varied, plain, constants[plan.first_action : plan.places])


@kernel(inner=True)
def _disturb(plan: Any, constants: Array, varied: Array, state: Array, action: Array) -> None:
    """Do what comes before the plain task's step: queue the action, draw the noise, and give any shove."""
    plain, own = state[: plan.plain_size], state[plan.plain_size :]
    if own[SEED_MARK] != own[-1]:  # a planner has given the state a new generator, which must decide every draw
        own[SEED_MARK] = own[-1]
        _reseed(own, plain)
    advance(constants, own, action)
    if own[PUSH] and not call_for_bool(plan.shove, (varied, plain, own[PUSH])):
        own[PUSH] = 0.0


@kernel(inner=True)
def _add_noise(plan: Any, own: Array, obs: Array) -> None:
    for k in range(plan.factors - plan.noise):
        obs[k] += np.float32(own[plan.noise + k])


@kernel(inner=True)
def step(constants: Array, state: Array, action: Array) -> tuple[float, bool]:
    plan = _plan_in(constants)
    plain, own = state[: plan.plain_size], state[plan.plain_size :]
    room = _new_constants()[: len(constants) - plan.plain]
    varied = room if _write_varied(plan, constants, own, room) else constants[plan.plain :]
    _disturb(plan, constants, varied, state, action)
    return _step_plain(plan, varied, plain, own[ACTIONS : ACTIONS + plan.action_size])


@kernel(inner=True)
def observe(constants: Array, state: Array, obs: Array) -> None:
    plan = _plan_in(constants)
    plain, own = state[: plan.plain_size], state[plan.plain_size :]
    room = _new_constants()[: len(constants) - plan.plain]
    varied = room if _write_varied(plan, constants, own, room) else constants[plan.plain :]
    call(plan.observe, (varied, plain, obs))
    _add_noise(plan, own, obs)


@kernel(inner=True)
def step_many(
    constants: Array, states: Array, actions: Array, active: Array, obs: Array, rewards: Array, terminated: Array
) -> None:
    """Step a batch by the plain task's `step_many`, which needs all states to share their constants.

    `actions` holds the ones that are due during that call, and is then put back.
    """
    plan = _plan_in(constants)
    due, newest = plan.plain_size + ACTIONS, plan.plain_size + plan.noise - plan.action_size
    for i in range(len(states)):
        if active[i]:
            _disturb(plan, constants, constants[plan.plain :], states[i], actions[i])
            for k in range(plan.action_size):
                actions[i, k] = states[i, due + k]
    call(plan.step_many, (constants[plan.plain :], states, actions, active, obs, rewards, terminated))
    for i in range(len(states)):
        if active[i]:
            _add_noise(plan, states[i, plan.plain_size :], obs[i])
            for k in range(plan.action_size):
                actions[i, k] = states[i, newest + k]

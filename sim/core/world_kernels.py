"""The compiled part of `Worlds`: stepping, scaling, counting episodes and starting new ones.

Physics that is not compiled, such as Box2D or an outside environment, is reached through a callback. So one loop, and
any loop built on it, serves every task.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, kernel
from .dynamics import Dynamics, start_state, step_states
from .native import call_python
from .structs import Struct

# The places in `counters`.
STEPS = 0
RUNNING = 1  # worlds whose episodes are not over
NEXT_SEED_HIGH = 2
NEXT_SEED_LOW = 3
LOGGED = 4  # rows of `log` that Python has yet to read
TICKS_LEFT = 5  # this and the next two are what a loop may still use
LAST_STEP = 6
EPISODES_LEFT = 7
FAULT = 8
COUNTERS = 9

FAILED, STEPPED, SOME_ENDED = range(3)  # what a step came to

# What `FAULT` may hold.
BAD_ACTION = 1
CALLBACK_FAILED = 2

STEP_PHYSICS = -1  # for the callback, which otherwise gets the number of a world to reset
LOG_COLUMNS = ("step", "return", "shaped_return", "length", "world")


@dataclass(frozen=True, eq=False)
class WorldArrays(Struct):
    """All that the kernels read and write. Most arrays have a row for each world."""

    dynamics: Dynamics
    callback: int  # 0 where the dynamics are compiled
    on_end: int  # a callback that gets each world whose episode has just ended, or 0
    in_rounds: bool
    max_steps: int
    action_count: int  # 0 for continuous actions
    reward_scale: float
    shift: Array
    scale: Array
    bounds: Array  # of a continuous action
    state_sizes: Array  # where states can be counted

    # The physics' own arrays.
    states: Array
    raw_obs: Array
    true_rewards: Array
    shaped_rewards: Array  # the same array, unless the user has designed the reward
    physics_terminated: Array
    physics_truncated: Array
    masks: Array  # with no columns unless the learner reads masks

    # A step's actions: the number of each discrete one, or shares of each range; and as the physics takes them.
    choices: Array
    shares: Array
    raw_actions: Array

    # A learner's inputs before scaling, as `inputs.py` lays them out. With no places `visible`, they are `raw_obs`.
    inputs: Array
    visible: Array

    # What the last step did, scaled for learning, and what to act on next.
    next_obs: Array
    rewards: Array
    terminated: Array
    truncated: Array
    obs: Array

    # The episodes under way.
    active: Array
    seeds: Array
    lengths: Array
    scores: Array
    true_scores: Array
    past_choices: Array
    past_actions: Array

    visits: Array
    log: Array
    counters: Array


@kernel(inner=True)
def _scale(raw: Array, shift: Array, scale: Array, mask: Array, obs: Array) -> None:
    """A learner's observation: the scaled numbers, and then any action mask."""
    for k in range(len(raw)):
        obs[k] = (raw[k] - shift[k]) * scale[k]
    for k in range(len(mask)):
        obs[len(raw) + k] = mask[k]


@kernel()
def begin_inputs(w: WorldArrays, i: int) -> None:
    """Fill in a world's inputs at its episode's start, as `InputLayout.first` does."""
    for k in range(w.inputs.shape[1]):
        w.inputs[i, k] = w.raw_obs[i, w.visible[k]] if k < len(w.visible) else 0.0


@kernel()
def advance_inputs(w: WorldArrays, i: int) -> None:
    """Add a step's action and observation to a world's inputs, as `InputLayout.following` does."""
    inputs, seen = w.inputs[i], len(w.visible)
    block = seen + (w.action_count or w.shares.shape[1])
    for k in range(len(inputs) - 1, seen + block - 1, -1):
        inputs[k] = inputs[k - block]
    if len(inputs) > seen:
        for k in range(seen):
            inputs[seen + k] = w.raw_obs[i, w.visible[k]] - inputs[k]
        for k in range(w.action_count):
            inputs[2 * seen + k] = w.raw_actions[i, 0] == k
        for k in range(w.shares.shape[1]):
            low, high = w.bounds[0, k], w.bounds[1, k]
            inputs[2 * seen + k] = (2 * w.raw_actions[i, k] - high - low) / (high - low) if high > low else 0.0
    for k in range(seen):
        inputs[k] = w.raw_obs[i, w.visible[k]]


@kernel(inner=True)
def _restart(w: WorldArrays, i: int, offset: int) -> bool:
    """Begin a new episode in one world, from the next seed plus an offset."""
    low = w.counters[NEXT_SEED_LOW] + offset
    carry = np.uint64(low) < np.uint64(offset)
    w.seeds[i, 0], w.seeds[i, 1] = w.counters[NEXT_SEED_HIGH] + carry, low
    if not w.callback:
        start_state(w.dynamics, w.states[i], w.seeds[i, 0], low, w.raw_obs[i])
    elif not call_python(w.callback, i):
        w.counters[FAULT] = CALLBACK_FAILED
        return False
    w.active[i] = True
    w.lengths[i] = 0
    w.scores[i] = w.true_scores[i] = 0.0
    if len(w.visible):
        begin_inputs(w, i)
    _scale(w.inputs[i], w.shift, w.scale, w.masks[i], w.obs[i])
    return True


@kernel(inner=True)
def _use_seeds(counters: Array, count: int) -> None:
    """Advance the next seed, which has 128 bits."""
    counters[NEXT_SEED_LOW] += count
    counters[NEXT_SEED_HIGH] += np.uint64(counters[NEXT_SEED_LOW]) < np.uint64(count)


@kernel()
def start_round(w: WorldArrays, offsets: Array) -> None:
    """Begin a new episode in every world. Worlds with the same offset get the same seed."""
    used = 0
    for i in range(len(offsets)):
        if not _restart(w, i, offsets[i]):
            return
        used = max(used, offsets[i] + 1)
    _use_seeds(w.counters, used)
    w.counters[RUNNING] = len(offsets)


@kernel(inline=True, inner=True)
def _take_actions(w: WorldArrays) -> bool:
    """Put the actions into the task's own units. Returns False for one that the task lacks."""
    for i in range(len(w.active)):
        if w.action_count:
            if not 0 <= w.choices[i] < w.action_count:
                return False
            w.raw_actions[i, 0] = w.choices[i]
        for k in range(w.shares.shape[1]):
            share = w.shares[i, k]
            low, high = w.bounds[0, k], w.bounds[1, k]
            if share != share:  # NaN
                return False
            action = (high + low) / 2 + (high - low) / 2 * share
            w.raw_actions[i, k] = low if action < low else min(action, high)
    return True


@kernel(inline=True, inner=True)
def _record_action(w: WorldArrays, i: int) -> None:
    """Add a world's action to its episode, and count the visit if states can be counted."""
    if w.action_count:
        w.past_choices[i, w.lengths[i]] = w.choices[i]
    for k in range(w.shares.shape[1]):
        w.past_actions[i, w.lengths[i], k] = w.raw_actions[i, k]
    if len(w.state_sizes) and w.action_count:
        state = 0
        for k in range(len(w.state_sizes)):
            state = state * w.state_sizes[k] + min(max(int(w.obs[i, k]), 0), w.state_sizes[k] - 1)
        w.visits[state, w.choices[i]] += 1


@kernel(inner=True)
def _log_episode(w: WorldArrays, i: int, step: int) -> None:
    row = w.log[w.counters[LOGGED]]
    row[0] = step
    row[1] = w.true_scores[i]
    row[2] = w.scores[i]
    row[3] = w.lengths[i]
    row[4] = i
    w.counters[LOGGED] += 1
    w.counters[EPISODES_LEFT] -= 1


@kernel(inline=True, inner=True)
def _end_episodes(w: WorldArrays) -> bool:
    """Log the episodes that have ended, and start new ones. In rounds, all are logged together after the last."""
    for i in range(len(w.active)):
        if not (w.terminated[i] or w.truncated[i]):
            continue
        if w.on_end and not call_python(w.on_end, i):
            w.counters[FAULT] = CALLBACK_FAILED
            return False
        if w.in_rounds:
            w.active[i] = False
            w.counters[RUNNING] -= 1
        else:
            _log_episode(w, i, w.counters[STEPS])
            if not _restart(w, i, 0):
                return False
            _use_seeds(w.counters, 1)
    if w.in_rounds and w.counters[RUNNING] == 0:
        step = w.counters[STEPS]
        for i in range(len(w.active)):
            step -= w.lengths[i]
        for i in range(len(w.active)):  # as if they had been played one after another
            step += w.lengths[i]
            _log_episode(w, i, step)
    return True


@kernel()
def step_worlds(w: WorldArrays) -> int:
    """Take the actions in `choices` or `shares` in every active world. Returns `FAILED`, `STEPPED` or `SOME_ENDED`."""
    if w.counters[FAULT]:
        return FAILED
    if not _take_actions(w):
        w.counters[FAULT] = BAD_ACTION
        return FAILED
    if not w.callback:
        step_states(w.dynamics, w.states, w.raw_actions, w.active, w.raw_obs, w.true_rewards, w.physics_terminated)
    elif not call_python(w.callback, STEP_PHYSICS):
        w.counters[FAULT] = CALLBACK_FAILED
        return FAILED

    any_ended = False
    for i in range(len(w.active)):
        w.rewards[i] = 0.0
        w.terminated[i] = w.truncated[i] = False
        if w.active[i]:
            _record_action(w, i)
            w.counters[STEPS] += 1
            w.lengths[i] += 1
            w.true_scores[i] += w.true_rewards[i]
            place = w.dynamics.learning_reward
            reward = w.shaped_rewards[i] if place < 0 else w.states[i, place]
            w.scores[i] += reward
            w.rewards[i] = reward * w.reward_scale
            w.terminated[i] = w.physics_terminated[i]
            w.truncated[i] = not w.terminated[i] and (w.physics_truncated[i] or w.lengths[i] == w.max_steps)
            any_ended |= w.terminated[i] or w.truncated[i]
            if len(w.visible):
                advance_inputs(w, i)
            _scale(w.inputs[i], w.shift, w.scale, w.masks[i], w.obs[i])
        for k in range(w.obs.shape[1]):
            w.next_obs[i, k] = w.obs[i, k]
    w.counters[TICKS_LEFT] -= 1
    if not any_ended:
        return STEPPED
    return SOME_ENDED if _end_episodes(w) else FAILED


@kernel(inline=True, inner=True)
def within_allowance(w: WorldArrays) -> bool:
    """Whether a compiled loop may step the worlds again."""
    counters = w.counters
    if counters[TICKS_LEFT] <= 0 or counters[STEPS] >= counters[LAST_STEP] or counters[EPISODES_LEFT] <= 0:
        return False
    return bool(counters[RUNNING] > 0 and counters[LOGGED] + len(w.active) <= len(w.log) and not counters[FAULT])

"""The steps that the tabular methods' compiled loops are made of: looking up, choosing and stepping."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from upright.agents.networks.tiles import TableArrays, find_rows
from upright.agents.policies.head_kernels import drawn_from
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.masks import MASKED
from upright.sim.core.native import Draws, call_python, draw
from upright.sim.core.structs import Struct
from upright.sim.core.world_kernels import CALLBACK_FAILED, FAULT, STEPS, WorldArrays

f32 = np.float32
EPSILON, RATE, UPDATE = range(-1, -4, -1)  # a kernel's requests to a plugin. One from 0 up numbers some `States`


@dataclass(frozen=True, eq=False)
class Schedule(Struct):
    """A number that goes from `start` to `end` over some steps, and then stays there."""

    start: float
    end: float
    steps: float


@dataclass(frozen=True, eq=False)
class States(Struct):
    """One state in each world, what the table says of it, and the action chosen there."""

    number: int  # tells a plugin's `choose` which these are
    obs: Array
    rows: Array  # of the table
    q: Array
    chances: Array  # π(·|s)
    actions: Array


@dataclass(frozen=True, eq=False)
class AgentArrays(Struct):
    """A tabular learner's table and settings as kernels read them, and what its last step did."""

    table: TableArrays
    gamma: float
    learning_rate: float
    decay: Schedule
    epsilon: Schedule
    ucb: float
    draws: Draws
    callback: int  # into a plugin that has any of the next four, or 0
    own_choice: bool
    own_epsilon: bool
    own_rate: bool
    own_update: bool
    answer: Array  # the callback's, to a request for a number. With `UPDATE`, it holds the world to learn from
    current: States  # S and A
    next: States  # S' and A'
    restarted: States  # the first states of new episodes
    targets: Array
    errors: Array
    uniform: Array


@kernel(inner=True)
def scheduled(schedule: Schedule, steps: int) -> float:
    """A schedule's value after so many steps."""
    return schedule.start + (schedule.end - schedule.start) * min(steps / schedule.steps, 1.0)


@kernel(inner=True)
def ask_plugin(agent: AgentArrays, worlds: WorldArrays, request: int) -> Any:
    """Call a plugin's `choose`, `epsilon` or `rate`. Returns the number that either of the last two gives."""
    if not call_python(agent.callback, request):
        worlds.counters[FAULT] = CALLBACK_FAILED
    return agent.answer[0]


@kernel(inner=True)
def update_by_plugin(agent: AgentArrays, worlds: WorldArrays, world: int) -> None:
    """Call a plugin's `update_hook` for one world."""
    agent.answer[0] = world
    ask_plugin(agent, worlds, UPDATE)


@kernel(inline=True, inner=True)
def step_size(agent: AgentArrays, worlds: WorldArrays) -> float:
    """The step size α, as its schedule has it now."""
    if agent.own_rate:
        return float(ask_plugin(agent, worlds, RATE))
    return agent.learning_rate * scheduled(agent.decay, worlds.counters[STEPS])


@kernel(inner=True)
def max_value(q: Array) -> Any:
    """The maximum over a of Q(s, a)."""
    top = q[0]
    for a in range(1, len(q)):
        top = max(top, q[a])
    return top


@kernel(inline=True, inner=True)
def look_up(table: TableArrays, obs: Array, states: States) -> None:
    """Fill `states` with each observation's rows of the table, and its Q(s, ·).

    An observation may end with an action mask. An illegal action's value is then `MASKED`.
    """
    actions = states.q.shape[1]
    first_mask = table.inputs
    for i in range(len(obs)):
        for k in range(obs.shape[1]):
            states.obs[i, k] = obs[i, k]
        find_rows(table, obs[i], states.rows[i])
        for a in range(actions):
            total = f32(0)
            for row in states.rows[i]:
                total += table.values[row, a]
            legal = obs.shape[1] == first_mask or obs[i, first_mask + a] > 0
            states.q[i, a] = total if legal else MASKED


@kernel()
def epsilon_greedy_chances(q: Array, epsilon: float, share_ties: bool, chances: Array) -> None:
    """Fill in the ε-greedy π(·|s) for one state. `chances` may be the same array as `q`.

    ε is shared among the legal actions. The rest goes to the first best action, or with `share_ties` to all of them.
    """
    top = max_value(q)
    legal = ties = 0
    for a in range(len(q)):
        legal += q[a] != MASKED
        ties += q[a] == top
    winners = ties if share_ties else 1
    winners_left = winners
    for a in range(len(q)):
        greedy = q[a] == top and winners_left > 0
        winners_left -= greedy
        chances[a] = 0.0 if q[a] == MASKED else epsilon / legal + (1 - epsilon) * greedy / winners


@kernel()
def add_ucb(q: Array, taken: Array, c: float, optimistic: Array) -> None:
    """Fill in the upper confidence bounds Q(s, a) + c √(ln t / N(s, a)) for one state.

    An action that has never been taken there gets infinity.
    """
    total = 0
    for count in taken:
        total += count
    for a in range(len(q)):
        bonus = c * math.sqrt(math.log(total + 1) / taken[a]) if taken[a] else math.inf
        optimistic[a] = MASKED if q[a] == MASKED else q[a] + bonus


@kernel(inline=True, inner=True)
def choose(agent: AgentArrays, worlds: WorldArrays, states: States, only_restarted: bool) -> None:
    """Work out π(·|s) and draw an action from it, in every world or in those whose episodes have just ended."""
    epsilon = scheduled(agent.epsilon, worlds.counters[STEPS])
    if agent.own_epsilon:
        epsilon = ask_plugin(agent, worlds, EPSILON)
    for i in range(len(states.q)):
        if only_restarted and not (worlds.terminated[i] or worlds.truncated[i]):
            continue
        values = states.q[i]
        if agent.ucb:
            add_ucb(values, worlds.visits[states.rows[i, 0]], agent.ucb, states.chances[i])
            values = states.chances[i]
        epsilon_greedy_chances(values, epsilon, len(worlds.state_sizes) > 0, states.chances[i])
        if not agent.own_choice:
            draw(agent.draws.uniforms, agent.draws.state, agent.uniform)
            states.actions[i] = drawn_from(states.chances[i], agent.uniform[0])
    if agent.own_choice:
        ask_plugin(agent, worlds, states.number)


@kernel(inline=True, inner=True)
def set_actions(worlds: WorldArrays, actions: Array) -> None:
    """Give the worlds the actions for their next step."""
    for i in range(len(actions)):
        worlds.choices[i] = actions[i]

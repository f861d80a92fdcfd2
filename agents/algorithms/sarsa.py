"""SARSA (Sutton & Barto, sections 6.4, 6.6 and 12.7): Q-learning's twin, which values what it will really do next.

    δ = R + γ Q(S', A') - Q(S, A)
    Q(S, A) ← Q(S, A) + α δ

So its values include the cost of exploring, and it keeps away from a cliff that Q-learning walks beside.
Expected SARSA puts Σ π(a|S') Q(S', a) in place of Q(S', A').
With λ above 0, the pair of k steps ago moves too, by α δ (γλ)ᵏ.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import create_model

from upright.agents.algorithms.views.tables import explain_table
from upright.agents.networks.tiles import error_of, update_value
from upright.sim.core.arrays import Array, kernel
from upright.sim.core.errors import UserError
from upright.sim.core.native import call_for_int
from upright.sim.core.settings import setting
from upright.sim.core.structs import Struct
from upright.sim.core.world_kernels import WorldArrays, within_allowance

from .bases.table_learner import TableLearner, TableSettings, Transition
from .learner import keys
from .parts.rules import td_target
from .parts.table_kernels import AgentArrays, choose, look_up, set_actions, step_size, update_by_plugin

TRACE_STEPS = 200  # older steps are forgotten
MIN_TRACE = 1e-3  # and so are those whose eligibility trace has decayed below this


class SarsaSettings(TableSettings):
    expected: bool = setting(False, "Average the next value over what it may do, for less noise.", live=True)


_LAMBDA = setting(0.0, "Higher passes each error further back along the episode.", 0, 1, live=True)


@dataclass(frozen=True, eq=False)
class Traces(Struct):
    """Accumulating eligibility traces: each world's recent steps, in arrays of (age, world). The latest has age 0."""

    rows: Array  # of the table: the state's own, or under tile coding one for each tiling
    actions: Array
    traces: Array  # (γλ) to the power of the age, or 0


@kernel(inline=True, inner=True)
def add_step(past: Traces, rows: Array, actions: Array, decay: float) -> int:
    """Put a step at the head of the traces, and let the earlier ones decay. Returns how many steps they hold."""
    kept = 0
    while kept < TRACE_STEPS - 1:
        strongest = 0.0
        for trace in past.traces[kept]:
            strongest = max(strongest, trace)
        if strongest * decay <= MIN_TRACE:
            break
        kept += 1
    for age in range(min(kept + 1, TRACE_STEPS - 1), -1, -1):
        for i in range(len(actions)):
            past.traces[age, i] = 1.0 if age == 0 else past.traces[age - 1, i] * decay * (age <= kept)
            past.actions[age, i] = actions[i] if age == 0 else past.actions[age - 1, i]
            for k in range(rows.shape[1]):
                past.rows[age, i, k] = rows[i, k] if age == 0 else past.rows[age - 1, i, k]
    return kept + 1


@kernel()
def sarsa(
    worlds: WorldArrays,
    step_worlds: int,
    agent: AgentArrays,
    actions: Array,
    next_values: Array,
    past: Traces,
    lam: float,
    expected: bool,
) -> None:
    """Act and learn for as long as the worlds' allowance lasts.

    `actions` holds each world's A, which the step before chose. `next_values` is filled with the value given to S'.
    """
    while within_allowance(worlds):
        alpha = step_size(agent, worlds)
        look_up(agent.table, worlds.obs, agent.current)
        set_actions(worlds, actions)
        if not call_for_int(step_worlds, (worlds,)):
            return
        look_up(agent.table, worlds.next_obs, agent.next)
        choose(agent, worlds, agent.next, only_restarted=False)
        ages = add_step(past, agent.current.rows, actions, agent.gamma * lam)

        any_ended = False
        for i in range(len(actions)):
            if expected:
                next_values[i] = 0.0
                for a in range(agent.next.q.shape[1]):
                    next_values[i] += agent.next.chances[i, a] * agent.next.q[i, a]
            else:
                next_values[i] = agent.next.q[i, agent.next.actions[i]]
            agent.targets[i] = td_target(worlds.rewards[i], next_values[i], worlds.terminated[i], agent.gamma)
            if agent.own_update:
                agent.errors[i] = agent.targets[i] - agent.current.q[i, actions[i]]
                update_by_plugin(agent, worlds, i)
            else:
                agent.errors[i] = error_of(agent.table, agent.current.rows[i], actions[i], agent.targets[i])
                for age in range(ages):
                    rows, action = past.rows[age, i], past.actions[age, i]
                    update_value(agent.table, rows, action, agent.errors[i], alpha, past.traces[age, i])
            agent.current.actions[i] = actions[i]
            actions[i] = agent.next.actions[i]
            any_ended |= worlds.terminated[i] or worlds.truncated[i]

        if any_ended:  # a new episode has no past, and a first action of its own
            look_up(agent.table, worlds.obs, agent.restarted)
            choose(agent, worlds, agent.restarted, only_restarted=True)
            for i in range(len(actions)):
                if worlds.terminated[i] or worlds.truncated[i]:
                    actions[i] = agent.restarted.actions[i]
                    for age in range(ages):
                        past.traces[age, i] = 0.0


class Sarsa(TableLearner[SarsaSettings]):
    """SARSA(λ) and Expected SARSA, with a plain or a tile-coded table."""

    name = "sarsa"
    title = "SARSA"
    idea = "Learn the worth of what you really do next, exploring included."
    Settings = create_model("SarsaSettings", __base__=SarsaSettings, **{"lambda": (float, _LAMBDA)})  # type: ignore[call-overload]
    explain = explain_table
    learns_in = staticmethod(sarsa)  # the source that the window shows beside the rule
    update_hook = "td_update"
    checkpoint_keys = keys("actions", "rows", "taken", "traces")

    def setup(self) -> None:
        super().setup()
        obs, count = self.worlds.obs, self.worlds.count
        self.actions = np.array(self.choose(obs, self.q(obs)), np.int64)
        self.rows = np.zeros((TRACE_STEPS, count, self.q.rows_per_state), np.int64)
        self.taken = np.zeros((TRACE_STEPS, count), np.int64)
        self.traces = np.zeros((TRACE_STEPS, count))

    def tick(self) -> int:
        s = self.settings
        next_values = np.zeros(self.worlds.count, np.float32)
        past = self.derived(lambda: Traces(self.rows, self.taken, self.traces))
        ticks = self.run_compiled(sarsa, self.actions, next_values, past, float(getattr(s, "lambda")), s.expected)
        next_actions = self.agent_arrays.next.actions.copy()
        self.update_record = self.last_update()._replace(future=next_values, next_actions=next_actions)
        return ticks

    def td_update(self, step: Transition, next_action: int) -> None:
        """Learn from one step, with no traces. The kernel does the same itself, unless a plugin changes this."""
        self._move_towards(step, self.q(step.next_obs[None])[0, next_action])

    def _call_update_hook(self, world: int) -> None:
        if self.settings.expected or getattr(self.settings, "lambda"):
            raise UserError(f"{self.title} has its own `td_update`, so it cannot use `expected` or `lambda`.")
        self.td_update(self._transition(world), int(self.agent_arrays.next.actions[world]))

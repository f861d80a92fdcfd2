"""Q-learning (Watkins 1989; Sutton & Barto, section 6.5): a table, and no network.

    Q(S, A) ← Q(S, A) + α (R + γ max Q(S', ·) - Q(S, A))

It learns the values of the greedy policy, whatever it does to explore. Where a state is a vector, the table is
tile-coded. It then learns only about the tiles it has visited, whose number grows exponentially with the observation.
Four numbers are easy and eight are hard, which is why DQN exists.
"""

from upright.agents.algorithms.views.tables import explain_table
from upright.agents.networks.tiles import error_of, update_value
from upright.sim.core.arrays import kernel
from upright.sim.core.native import call_for_int
from upright.sim.core.world_kernels import WorldArrays, within_allowance

from .bases.table_learner import TableLearner, TableSettings, Transition
from .parts.rules import td_target
from .parts.table_kernels import AgentArrays, choose, look_up, max_value, set_actions, step_size, update_by_plugin


@kernel(inline=True, inner=True)
def q_learning_step(worlds: WorldArrays, step_worlds: int, agent: AgentArrays) -> bool:
    """Take one step in every world, and learn from each in turn. Returns False if the step failed."""
    look_up(agent.table, worlds.obs, agent.current)
    choose(agent, worlds, agent.current, only_restarted=False)
    set_actions(worlds, agent.current.actions)
    if not call_for_int(step_worlds, (worlds,)):
        return False
    look_up(agent.table, worlds.next_obs, agent.next)
    alpha = step_size(agent, worlds)
    for i in range(len(worlds.obs)):
        state, action = agent.current.rows[i], agent.current.actions[i]
        best_next_value = max_value(agent.next.q[i])
        agent.targets[i] = td_target(worlds.rewards[i], best_next_value, worlds.terminated[i], agent.gamma)
        if agent.own_update:
            agent.errors[i] = agent.targets[i] - agent.current.q[i, action]
            update_by_plugin(agent, worlds, i)
            continue
        agent.errors[i] = error_of(agent.table, state, action, agent.targets[i])
        update_value(agent.table, state, action, agent.errors[i], alpha, 1.0)
    return True


@kernel()
def q_learning(worlds: WorldArrays, step_worlds: int, agent: AgentArrays) -> None:
    """Act and learn for as long as the worlds' allowance lasts."""
    while within_allowance(worlds):
        q_learning_step(worlds, step_worlds, agent)


class QLearning(TableLearner[TableSettings]):
    """Q-learning with a plain or a tile-coded table."""

    name = "q-learning"
    title = "Q-learning"
    idea = "Keep a table of how good each action is in each place, and pick the best."
    Settings = TableSettings
    explain = explain_table
    learns_in = staticmethod(q_learning_step)
    update_hook = "td_update"

    def tick(self) -> int:
        ticks = self.run_compiled(q_learning)
        self.update_record = self.last_update()
        return ticks

    def td_update(self, step: Transition) -> None:
        """Learn from one real step. The kernel does the same itself, unless a plugin changes this."""
        self._move_towards(step, self.q(step.next_obs[None]).max())

    def _call_update_hook(self, world: int) -> None:
        self.td_update(self._transition(world))

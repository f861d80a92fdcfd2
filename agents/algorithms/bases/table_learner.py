"""What the methods that learn a table of action values have in common: the table, and how they explore."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from upright.agents.algorithms.learner import Brain, Learner, keys, overrides
from upright.agents.algorithms.parts.rules import linear
from upright.agents.algorithms.parts.table_kernels import (
    EPSILON,
    RATE,
    UPDATE,
    AgentArrays,
    Schedule,
    States,
    add_ucb,
    epsilon_greedy_chances,
)
from upright.agents.algorithms.settings import ExplorationSettings, RewardSettings
from upright.agents.algorithms.views.tables import TableUpdate
from upright.agents.networks.network import MAX_WEIGHTS
from upright.agents.networks.tiles import Table, Tabular, Tiles
from upright.agents.policies.head_kernels import drawn_from
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.native import Draws, specialised
from upright.sim.core.settings import setting


class TableSettings(ExplorationSettings, RewardSettings):
    learning_rate: float = setting(
        0.2, "Higher moves each value further towards its target.", 1e-4, 1, log=True, live=True, main=True
    )
    start_value: float = setting(0.0, "An optimistic start draws the agent to what it has not tried.", -1e4, 1e4)
    averaging: bool = setting(False, "Move a value 1/N of the way at its Nth update, until that is under the rate.")
    ucb: float = setting(
        0.0, "Higher favours actions that it has seldom taken in a state.", 0, 1000, live=True, states=True
    )
    input_gain: float = setting(
        2.0, "Higher makes tiles smaller: finer, but slower to fill.", 0.01, 100, log=True, main=True, states=False
    )
    tilings: int = setting(16, "More offset grids give smoother values, and cost more time.", 1, 256, states=False)
    table_size: int = setting(2**16, "A larger table makes fewer tiles share a row.", 16, 2**22, log=True, states=False)


class Transition(NamedTuple):
    """One step in one world."""

    obs: Array
    action: int
    reward: float
    next_obs: Array
    terminated: bool


S = TypeVar("S", bound=TableSettings)


class TableLearner(Learner[S]):
    """A learner of action values. `q` has a row for each state where they can be counted, and is tile-coded otherwise.

    The built-in ones write their whole step as a kernel, out of `table_kernels`, and run it with `run_compiled`.
    The kernel calls back into Python for a subclass's own `choose`, `epsilon`, `rate` or `update_hook`.
    """

    checkpoint_keys = keys("q")
    reads_masks = True
    update_hook: ClassVar[str] = ""  # the name of the method that a subclass overrides to change the update
    q: Tabular

    def setup(self) -> None:
        s = self.settings
        start = s.start_value * s.reward_scale
        if self.state_sizes:
            self.q = Table(np.full((np.prod(self.state_sizes), self.n_actions), start), self.state_sizes)
        elif s.table_size * self.n_actions > MAX_WEIGHTS:
            raise UserError(f"table_size × actions is past the limit of {MAX_WEIGHTS:,} values.")
        elif s.ucb:
            raise UserError(f"ucb counts the visits to each state, and those of {self.task.name} cannot be counted.")
        else:
            self.q = Tiles.blank(self.n_inputs, self.n_actions, s.tilings, s.table_size, start, self.rng)
        if s.averaging:
            self.q.counts = np.zeros(self.q.table.shape, np.int64)

    @property
    def epsilon(self) -> float:
        """The chance of a random action, as its schedule has it now."""
        s = self.settings
        return linear(s.epsilon_start, s.epsilon_end, self.worlds.steps / s.explore_steps)

    @property
    def _ucb(self) -> float:
        return self.settings.ucb * self.settings.reward_scale if self.state_sizes else 0.0

    def choose(self, obs: Array, q: Array) -> Array:
        """Choose an action in each state, ε-greedily.

        In a plain table, equal values share the choice, and UCB first adds c √(ln t / N(s, a)) to each.
        """
        self.latest["epsilon"] = epsilon = self.epsilon
        chances = np.array(q, np.float32, order="C")
        for values, rows in zip(chances, self.q.rows(obs), strict=True):
            if self._ucb and self.worlds.visits is not None:
                add_ucb(values, self.worlds.visits[rows[0]], self._ucb, values)
            epsilon_greedy_chances(values, epsilon, bool(self.state_sizes), values)
        return np.array([drawn_from(row, self.rng.random()) for row in chances], np.int64)

    @property
    def agent_arrays(self) -> AgentArrays:
        """The table and the present settings, for a kernel. It also holds what the kernel's last step did."""
        return self.derived(self._new_agent_arrays, self.settings, self.q)

    def _new_agent_arrays(self) -> AgentArrays:
        s, count = self.settings, self.worlds.count
        current, following, restarted = states = [
            States(
                number,
                obs=np.zeros_like(self.worlds.obs),
                rows=np.zeros((count, self.q.rows_per_state), np.int64),
                q=np.zeros((count, self.n_actions), np.float32),
                chances=np.zeros((count, self.n_actions), np.float32),
                actions=np.zeros(count, np.int64),
            )
            for number in range(3)
        ]

        answer = np.zeros(1)

        def serve(request: int) -> None:
            if request == EPSILON:
                answer[0] = min(max(self.epsilon, 0.0), 1.0)
            elif request == RATE:
                answer[0] = self.rate
            elif request == UPDATE:
                self._call_update_hook(int(answer[0]))
            else:
                self._fill_in_actions(states[request])

        own_choice = overrides(type(self), TableLearner, "choose")
        own_epsilon = overrides(type(self), TableLearner, "epsilon")
        own_rate = overrides(type(self), TableLearner, "rate", "decay", "work_done")  # each is worked out from the next
        own_update = self.has_own(self.update_hook)
        return AgentArrays(
            table=self.q.arrays,
            gamma=float(s.gamma),
            learning_rate=float(s.learning_rate),
            decay=Schedule(1.0, float(s.final_rate) if s.decay_steps else 1.0, float(s.decay_steps or 1)),
            epsilon=Schedule(float(s.epsilon_start), float(s.epsilon_end), float(s.explore_steps)),
            ucb=float(self._ucb),
            draws=Draws.of(self.rng),
            callback=self.worlds.callback_for(serve) if own_choice or own_epsilon or own_rate or own_update else 0,
            own_choice=own_choice,
            own_epsilon=own_epsilon,
            own_rate=own_rate,
            own_update=own_update,
            answer=answer,
            current=current,
            next=following,
            restarted=restarted,
            targets=np.zeros(count, np.float32),
            errors=np.zeros(count, np.float32),
            uniform=np.zeros(1),
        )

    def _call_update_hook(self, world: int) -> None:
        """Call the method that `update_hook` names, with what one world has just done."""
        raise NotImplementedError

    def _transition(self, world: int) -> Transition:
        """The step that the kernel has just taken in one world."""
        agent = self.agent_arrays
        worlds = self.worlds.arrays
        return Transition(
            obs=agent.current.obs[world].copy(),
            action=int(worlds.choices[world]),
            reward=float(worlds.rewards[world]),
            next_obs=agent.next.obs[world].copy(),
            terminated=bool(worlds.terminated[world]),
        )

    def _move_towards(self, step: Transition, next_value: float) -> None:
        """Move a step's Q(S, A) towards its reward plus the discounted `next_value`."""
        target = step.reward if step.terminated else step.reward + self.settings.gamma * next_value
        self.q.update(step.obs[None], np.array([step.action]), np.array([target], np.float32), self.rate)

    def _fill_in_actions(self, states: States) -> None:
        """Give the kernel the actions that a plugin's `choose` takes in some states."""
        actions = self.choose(states.obs.copy(), states.q.copy())
        count = self.worlds.count
        if np.shape(actions) != (count,) or np.min(actions) < 0 or np.max(actions) >= self.n_actions:
            raise ValueError(f"choose must give {count} actions from 0 to {self.n_actions - 1}")
        states.actions[:] = actions

    def run_compiled(self, loop: Callable[..., None], *more: Any) -> int:
        """Run the kernel `loop(worlds, step_worlds, agent_arrays, *more)`. Returns how many ticks it took."""
        agent = self.agent_arrays
        arguments = agent, *more
        compiled = self.derived(lambda: specialised(loop, self.worlds.arrays, 0, *arguments), loop)
        # A plugin may read `worlds.obs` or `update_record`, which are brought up to date only between calls.
        ticks = self.worlds.run(compiled, *arguments, most_ticks=1 if agent.callback else None)
        self.latest["epsilon"] = self.epsilon
        return ticks

    def last_update(self) -> TableUpdate:
        """A record of the kernel's last step, for the microscope."""
        agent = self.agent_arrays
        return TableUpdate(
            settings=self.settings,
            rate=self.rate,
            obs=agent.current.obs.copy(),
            actions=agent.current.actions.copy(),
            step=self.worlds.last_step(),
            q=agent.current.q.copy(),
            next_q=agent.next.q.copy(),
            targets=agent.targets.copy(),
            errors=agent.errors.copy(),
        )

    def brain(self) -> Brain:
        return Brain("q", self.q.freeze())

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        assert isinstance(snapshot.actor, Tabular)
        counts = self.q.counts
        self.q = snapshot.actor.freeze()
        self.q.counts = snapshot.visits.copy() if len(counts) and snapshot.visits is not None else counts

"""A compiled task's dynamics: three kernels over a state that is one row of floats, and a `Physics` made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from . import pcg
from .arrays import Array, kernel
from .native import address_of, call, call_for_step, specialised
from .structs import Struct
from .task import Physics, Task


@dataclass(frozen=True, eq=False)
class Dynamics(Struct):
    """A task's kernels by address, with the constants that its settings give them.

    start(constants, state) fills in a first state, drawing from the generator at its end (see `pcg`).
    step(constants, state, action) changes the state, and returns the reward and whether the episode terminated.
    observe(constants, state, obs) fills in the observation.

    A task that is quicker with many states at once also has `step_many`. It takes the constants and then the arrays of
    `step_states`, and gives each state just what `step` and `observe` would. It draws no random numbers, and
    ignores any further columns of the states, which an imperfect world adds.

    An action is a row of float32 in the task's own units. A discrete one is a row with just its number.
    """

    start: int
    step: int
    observe: int
    constants: Array
    state_size: int  # with the generator
    first_action: Array  # one that is taken, unscored, before an episode begins; empty for most tasks
    learning_reward: int = -1  # where `step` leaves the reward to learn from in the state, if that is not the score
    step_many: int = 0

    @classmethod
    def of(
        cls,
        start: Callable[[Array, Array], None],
        step: Callable[[Array, Array, Array], tuple[float, bool]],
        observe: Callable[[Array, Array, Array], None],
        constants: Array,
        state_size: int,
        first_action: Sequence[float] = (),
        learning_reward: int = -1,
    ) -> "Dynamics":
        """The dynamics made of three kernels. `state_size` leaves out the generator."""
        doubles, singles = np.zeros(1), np.zeros(1, np.float32)
        return cls(
            start=address_of(start, doubles, doubles),
            step=address_of(step, doubles, doubles, singles),
            observe=address_of(observe, doubles, doubles, singles),
            constants=np.ascontiguousarray(constants, np.float64),
            state_size=state_size + pcg.SIZE,
            first_action=np.array(first_action, np.float32),
            learning_reward=learning_reward,
        )


NO_DYNAMICS = Dynamics(0, 0, 0, np.zeros(0), 0, np.zeros(0, np.float32))


def address_of_step_many(step_many: Callable[..., None]) -> int:
    """The address of a kernel for `Dynamics.step_many`."""
    doubles, flags = np.zeros(1), np.zeros(1, np.bool_)
    rows = np.zeros((1, 1), np.float32)
    return address_of(step_many, doubles, np.zeros((1, 1)), rows, flags, rows, doubles, flags)


@kernel()
def start_state(dynamics: Dynamics, state: Array, seed_high: int, seed_low: int, obs: Array) -> None:
    """Begin an episode from a seed."""
    for k in range(len(state)):
        state[k] = 0.0
    pcg.seed(state, seed_high, seed_low)
    call(dynamics.start, (dynamics.constants, state))
    if len(dynamics.first_action):
        call_for_step(dynamics.step, (dynamics.constants, state, dynamics.first_action))
    call(dynamics.observe, (dynamics.constants, state, obs))


@kernel()
def start_states(dynamics: Dynamics, states: Array, seeds: Array, obs: Array) -> None:
    """Begin an episode in each state. A row of `seeds` has a seed's high and low halves."""
    for i in range(len(states)):
        start_state(dynamics, states[i], seeds[i, 0], seeds[i, 1], obs)


@kernel()
def step_states(
    dynamics: Dynamics, states: Array, actions: Array, active: Array, obs: Array, rewards: Array, terminated: Array
) -> None:
    """Advance each active state by one step, and observe it."""
    if dynamics.step_many:
        call(dynamics.step_many, (dynamics.constants, states, actions, active, obs, rewards, terminated))
        return
    for i in range(len(states)):
        if active[i]:
            rewards[i], terminated[i] = call_for_step(dynamics.step, (dynamics.constants, states[i], actions[i]))
            call(dynamics.observe, (dynamics.constants, states[i], obs[i]))


@kernel()
def observe_states(dynamics: Dynamics, states: Array, obs: Array) -> None:
    for i in range(len(states)):
        call(dynamics.observe, (dynamics.constants, states[i], obs[i]))


class CompiledPhysics(Physics):
    """Copies of a task whose whole state is a row of `states`. A kind of task adds how they look and end."""

    def __init__(self, task: Task, count: int, dynamics: Dynamics) -> None:
        super().__init__(task, count)
        self.dynamics = dynamics
        self.states = np.zeros((count, dynamics.state_size))
        self._action_shape = count, task.action_space.size if task.action_space.continuous else 1
        self._step: Callable[..., None] | None = None

    def reset(self, index: int, seed: int) -> None:
        start_state(self.dynamics, self.states[index], *pcg.halves(seed), self.obs[index])
        self.terminated[index] = False

    def place(self, index: int, state: Array) -> None:
        """Put one copy into a chosen state, of which only the first numbers need be given."""
        self.states[index, : len(state)] = state
        self.terminated[index] = False
        observe_states(self.dynamics, self.states, self.obs)

    def observation_of(self, state: Sequence[float]) -> Array:
        """What an agent would observe in a state, given as for `place`. No copy changes."""
        states = np.zeros((1, self.dynamics.state_size))
        states[0, : len(state)] = state
        return np.asarray(self.exact_obs_in(states)[0])

    def exact_obs_in(self, states: Array) -> Array:
        """The observation of each of any states, without sensor noise."""
        obs = np.empty((len(states), self.obs.shape[1]), np.float32)
        observe_states(self.dynamics, states, obs)
        return obs

    def applied_in(self, states: Array, actions: Array) -> Array:
        """As `applied`, for any states that a step with these chosen actions has led to."""
        return actions

    def step(self, actions: Array, active: Array) -> None:
        rows = np.ascontiguousarray(actions, np.float32).reshape(self._action_shape)
        active = np.ascontiguousarray(active, np.bool_).reshape(len(rows))
        arguments = self.dynamics, self.states, rows, active, self.obs, self.rewards, self.terminated
        self._step = self._step or specialised(step_states, *arguments)
        self._step(*arguments)

    def shove_kernel(self) -> Callable[[Array, Array, float], bool]:
        """For `pushes`: a kernel of (constants, state, speed), which does what `Physics.push` says."""
        raise NotImplementedError

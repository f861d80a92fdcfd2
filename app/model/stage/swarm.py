"""Many episodes that play beside the one on stage. They have physics of their own, so no run is changed by them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from upright.agents.networks.functions import Layers, population_outputs
from upright.agents.networks.one_hot import OneHot, bare, one_hot
from upright.agents.policies.exploring import exploring_actions
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.inputs import InputMemory
from upright.sim.core.spaces import denormalised
from upright.sim.core.task import Task

from .crowd import FAILED, PLAYING, SUCCEEDED, TIMED_OUT, Crowd

SWARM_SIZE = 60  # episodes that play at once
LINGER_SECONDS = 1.8  # an episode is shown for this long after its end
_PAST_STEPS = 36
_MOST_STEPS_A_FRAME = 16


def can_swarm(task: Task) -> bool:
    """Whether many episodes of a task are quick to play, and can be drawn in one scene."""
    return task.has_poses and task.quick.batched


class Episodes(ABC):
    """A number of slots, each with an episode that is playing, has lately ended, or is no longer shown."""

    def __init__(self, task: Task, slots: int, seed: int, repeatable: bool = False) -> None:
        """All play in the scenery of the episode that has this `seed`, which if `repeatable` decides them all."""
        self.task = task.quick
        self.seed = seed
        self._rng = np.random.default_rng(seed if repeatable else None)
        self._physics = self.task.physics(slots)
        for slot in range(slots):
            self._physics.reset(slot, seed)
        self._scenery = self._physics.scene(0, None)
        self._actions = self.task.action_space.zeros(slots)
        self._playing = np.zeros(slots, np.bool_)
        self._past = np.tile(self._poses(), (_PAST_STEPS, 1, 1))
        self._final_rates = np.zeros_like(self._past[0])
        self._endings = np.full(slots, TIMED_OUT)
        self._began = np.zeros(slots)  # in steps, as is `_ended`
        self._ended = np.full(slots, -np.inf)
        self._scores = np.zeros(slots)
        self._memory = InputMemory(None, None)
        self._steps = 0
        self._cursor = 0.0  # the time on screen, in steps

    @property
    def playing(self) -> int:
        return int(self._playing.sum())

    @property
    def seconds(self) -> float:
        """The simulated time since they began."""
        return self._cursor * self.task.step_seconds

    @abstractmethod
    def _choose(self, slots: Array, inputs: Array, policy: Policy) -> Array:
        """An action for each of these slots, in the task's own units, given a row of `inputs` for each."""

    def _refill(self, policy: Policy) -> None:  # noqa: B027
        """Start any new episodes, before a step."""

    def _poses(self) -> Array:
        return self._physics.poses(self._actions).astype(np.float32)

    def _start(self, slots: Sequence[int], seeds: Sequence[int]) -> None:
        for slot, seed in zip(slots, seeds, strict=True):
            self._physics.reset(slot, seed)
            self._physics.take_scenery(slot, self._scenery)
        self._past[:, slots] = self._poses()[slots]
        self._playing[slots] = True
        self._endings[slots] = PLAYING
        self._scores[slots] = 0
        self._began[slots] = self._steps
        self._ended[slots] = np.inf

    def advance(self, seconds: float, policy: Policy) -> None:
        """Let simulated time pass."""
        self._cursor += min(seconds / self.task.step_seconds, _MOST_STEPS_A_FRAME)
        while self._steps < self._cursor:
            self._refill(policy)
            self._step(policy)

    def _step(self, policy: Policy) -> None:
        slots = np.flatnonzero(self._playing)
        if len(slots):
            if self._memory.layout != policy.layout:
                self._memory = policy.new_memory()
            inputs = self._memory.see(self._physics.obs, starting=self._began == self._steps)
            self._actions[slots] = self._choose(slots, inputs[slots], policy.on_inputs)
            self._memory.acted(self._actions)
            self._physics.step(self._actions, self._playing)
            self._scores[slots] += self._physics.rewards[slots]
        self._steps += 1
        self._past[:-1] = self._past[1:]
        self._past[-1, slots] = self._poses()[slots]
        over = self._physics.terminated[slots] | (self._steps - self._began[slots] >= self.task.max_steps)
        for slot in slots[over].tolist():
            self._end(slot)

    def _end(self, slot: int) -> None:
        went_well, _ = self._physics.ending(slot)
        failure = FAILED if self._physics.terminated[slot] else TIMED_OUT
        self._endings[slot] = SUCCEEDED if went_well else failure
        self._playing[slot] = False
        self._ended[slot] = self._steps
        self._final_rates[slot] = (self._past[-1, slot] - self._past[-2, slot]) / self.task.step_seconds

    def _fading(self, since_end: Array) -> Array:
        return since_end / LINGER_SECONDS

    def _looks(self, shown: Array) -> dict[str, Array]:
        """Any further fields of its `Crowd`."""
        return {}

    def crowd(self) -> Crowd:
        """The episodes that are shown, at the time on screen."""
        step_seconds = self.task.step_seconds
        since_end = np.maximum(self._cursor - self._ended, 0) * step_seconds
        fading = self._fading(since_end)
        shown = np.flatnonzero(fading < 1)
        return Crowd(
            past=self._past[:, shown],
            share=self._cursor - self._steps + 1,
            step_seconds=step_seconds,
            labels=shown,
            ages=(self._cursor - self._began[shown]) * step_seconds,
            endings=np.where(since_end[shown] > 0, self._endings[shown], PLAYING),
            since_end=since_end[shown],
            final_rates=self._final_rates[shown],
            fading=fading[shown],
            **self._looks(shown),
        )


class Swarm(Episodes):
    """Episodes of the present policy, exploring as it does in training.

    Each is replaced once it has finished, except in a race: there all set off together, and none is replaced.
    """

    def __init__(self, task: Task, seed: int, repeatable: bool = False) -> None:
        slots = 3 * SWARM_SIZE  # the rest hold episodes that have just ended
        super().__init__(task, slots, seed, repeatable)
        self.size = SWARM_SIZE  # a film lowers it
        self.finishing = False  # no more are started, and those that are playing act greedily
        self._weights: Array | None = None  # for a population: the candidate that plays in each slot
        self._elite = np.zeros(slots, np.bool_)

    def _refill(self, policy: Policy) -> None:
        wanted = max(self.size - self.playing, 0)
        if self.finishing or not wanted or (self.task.is_race and self._steps):
            return
        slots = np.argsort(self._ended)[:wanted].tolist()
        self._start(slots, self._rng.integers(2**31, size=wanted).tolist())
        if (population := policy.population) is not None:
            if self._weights is None:
                self._weights = np.zeros((len(self._elite), population.weights.shape[1]), np.float32)
            ranks = self._rng.integers(len(population.weights), size=wanted)
            self._weights[slots] = population.weights[ranks]
            self._elite[slots] = ranks < population.elite

    def _choose(self, slots: Array, inputs: Array, policy: Policy) -> Array:
        if self.finishing:
            return np.asarray(policy.greedy(inputs))
        if self._weights is None:
            actions = exploring_actions(policy, inputs, self._rng)
        else:
            actions = policy.head(_candidates_outputs(policy, self._weights[slots], inputs)).greedy()
        return actions if policy.bounds is None else denormalised(actions, policy.bounds)

    def _looks(self, shown: Array) -> dict[str, Array]:
        return {} if self._weights is None else {"elite": self._elite[shown]}


def _candidates_outputs(policy: Policy, weights: Array, obs: Array) -> Array:
    network = bare(policy.actor)
    assert isinstance(network, Layers)
    inputs = policy.scaled(obs)
    if isinstance(policy.actor, OneHot):
        inputs = one_hot(inputs, policy.actor.sizes)
    return population_outputs(weights, network.sizes, inputs)


def group_size_of(policy: Policy) -> int:
    """How many episodes from one start its algorithm compares, as GRPO does. It is 0 for any other."""
    size = policy.settings.get("group_size")
    return min(size, SWARM_SIZE) if isinstance(size, int) and size > 1 else 0


class Group(Episodes):
    """GRPO's group: exploring episodes that fan out from one start. Each stays where it ends, to be compared.

    If it `loops`, they set off again once all have ended.
    """

    def __init__(self, task: Task, seed: int, size: int, repeatable: bool = False, loops: bool = False) -> None:
        super().__init__(task, size, seed, repeatable)
        self._loops = loops
        self._set_off()

    def _set_off(self) -> None:
        size = len(self._playing)
        self._start(list(range(size)), [self.seed] * size)

    def _refill(self, policy: Policy) -> None:
        rested = (self._steps - self._ended.max()) * self.task.step_seconds
        if self._loops and rested > LINGER_SECONDS:
            self._set_off()

    def _choose(self, slots: Array, inputs: Array, policy: Policy) -> Array:
        actions = exploring_actions(policy, inputs, self._rng)
        return actions if policy.bounds is None else denormalised(actions, policy.bounds)

    def _fading(self, since_end: Array) -> Array:
        return np.minimum(super()._fading(since_end), 0.5)

    def _looks(self, shown: Array) -> dict[str, Array]:
        advantages = (self._scores - self._scores.mean()) / (self._scores.std() + 1e-8)
        return {"advantages": advantages[shown]}


class Formation(Episodes):
    """Greedy episodes of one policy, which set off together from different starts."""

    def __init__(self, task: Task, seed: int) -> None:
        super().__init__(task, SWARM_SIZE, seed)
        self._start(list(range(SWARM_SIZE)), self._rng.integers(2**31, size=SWARM_SIZE).tolist())

    def _choose(self, slots: Array, inputs: Array, policy: Policy) -> Array:
        return np.asarray(policy.greedy(inputs))


class Generations(Episodes):
    """A greedy episode of each of a run's snapshots, all from the same start. Each stays where it ends."""

    def __init__(self, task: Task, seed: int, policies: Sequence[Policy]) -> None:
        super().__init__(task, len(policies), seed)
        self._policies = policies
        self._start(list(range(len(policies))), [seed] * len(policies))

    def _choose(self, slots: Array, inputs: Array, policy: Policy) -> Array:
        pairs = zip(slots.tolist(), inputs, strict=True)
        return np.array([self._policies[slot].on_inputs.greedy(row) for slot, row in pairs])

    def _fading(self, since_end: Array) -> Array:
        return np.minimum(super()._fading(since_end), 0.5)

    def _looks(self, shown: Array) -> dict[str, Array]:
        return {"generations": np.linspace(0, 1, len(self._policies))[shown]}

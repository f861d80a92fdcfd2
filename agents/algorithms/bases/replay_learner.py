"""What the off-policy methods have in common: a replay memory, and so many updates for each step."""

from typing import Any, TypeVar

from upright.agents.algorithms.learner import Learner, keys
from upright.agents.algorithms.memory import Batch, ReplayMemory
from upright.agents.algorithms.parts.held_noise import HeldNoise
from upright.agents.algorithms.recorded import Recorded
from upright.agents.algorithms.settings import NetworkSettings
from upright.sim.core.arrays import Array

S = TypeVar("S", bound=NetworkSettings)


class ReplayLearner(Learner[S]):
    """A learner that updates from a replay memory.

    Its settings must have `memory`, `batch_size`, `train_every`, `warmup_steps` and `lookahead`. They may have
    `hold_steps`. In a run from data, the memory is the data set, an update is always due, and budgets count updates.
    """

    checkpoint_keys = keys("memory", "updates", "held_noise")
    held_noise: HeldNoise | None = None
    readings_gap = 2**11

    def setup(self) -> None:
        self.memory = self.new_memory()
        self.updates = 0
        if isinstance(data := self.worlds, Recorded):
            self.memory.load(data.obs, data.actions, data.results)
        elif getattr(self.settings, "hold_steps", 0):
            self.held_noise = HeldNoise(self.worlds, self.rng)

    def new_memory(self) -> ReplayMemory:
        return ReplayMemory(self.capacity, self.worlds)

    @property
    def offline(self) -> bool:
        """Whether it learns from a data set alone."""
        return isinstance(self.worlds, Recorded)

    @property
    def capacity(self) -> int:
        """How many steps its memory is to hold."""
        s: Any = self.settings
        return len(self.worlds.obs) if self.offline else int(s.memory)

    def work_done(self) -> int:
        return self.updates if self.offline else self.worlds.steps

    @property
    def noise_to_hold(self) -> HeldNoise | None:
        """The held noise to explore with, during the first `hold_steps`."""
        s: Any = self.settings
        return self.held_noise if self.held_noise and self.worlds.steps < s.hold_steps else None

    def update_is_due(self) -> bool:
        """Whether the steps since the warm-up have earned another update."""
        s: Any = self.settings
        return self.offline or bool(self.updates * s.train_every < self.worlds.steps - s.warmup_steps)

    def step_and_remember(self, actions: Array) -> None:
        """Take the actions, and add the transitions to the replay memory."""
        obs = self.worlds.obs
        self.memory.add(obs, actions, self.worlds.step(actions))

    def minibatch(self) -> Batch:
        """Transitions drawn from the memory at random."""
        s: Any = self.settings
        return self.memory.draw(self.rng.random(s.batch_size), s.lookahead, s.gamma)

    def skip_updates(self, steps: int) -> None:
        """After loading a snapshot of that many steps, give the empty memory another warm-up."""
        s: Any = self.settings
        self.updates = steps if self.offline else int(steps / s.train_every)

"""What TD3 and SAC have in common: critics of a continuous action, their lagging copies, and a replay memory."""

from abc import abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np

from upright.agents.networks.functions import Average
from upright.agents.networks.network import random_layers
from upright.agents.policies.heads import HEADS, Kind
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Continuous

from .learner import Brain, Learner
from .memory import Batch, ReplayMemory
from .settings import CriticSettings

S = TypeVar("S", bound=CriticSettings)


def lower(values: Array) -> Any:
    """Of the critics' values, the lower for each sample."""
    return np.minimum(values[0], values[-1])


class CriticLearner(Learner[S]):
    """It acts in all worlds, and then makes the updates that those steps have earned."""

    action_spaces = (Continuous,)
    kind: ClassVar[Kind]  # what its actor's outputs mean

    @abstractmethod
    def explore(self, obs: Array) -> Array:
        """The actions to take while learning."""

    @abstractmethod
    def update(self, batch: Batch) -> None: ...

    def setup(self) -> None:
        self.actor = self.network(self.n_actions * HEADS[self.kind].width, output_gain=0)
        s, sizes = self.settings, (self.n_inputs + self.n_actions, *self.settings.hidden, 1)
        starts = [random_layers(sizes, s.activation, 1.0, self.rng) for _ in range(2 if s.twin_critics else 1)]
        self.critics = self.engine.build_critics(starts, s.optimiser, s.max_grad_norm)
        self.target_critics = self.engine.build_critics(starts, s.optimiser, s.max_grad_norm)
        self.memory = ReplayMemory(self.settings.memory, self.worlds)
        self.updates = 0

    def tick(self) -> None:
        s, worlds = self.settings, self.worlds
        if self.updates * s.train_every < worlds.steps - s.warmup_steps:
            self.update(self.memory.draw(self.rng.random(s.batch_size), s.lookahead, s.gamma))
            self.updates += 1
        else:
            obs, warm = worlds.obs, worlds.steps >= s.warmup_steps
            actions = self.explore(obs) if warm else self.rng.uniform(-1, 1, (worlds.count, self.n_actions))
            self.memory.add(obs, actions, worlds.step(actions))

    def brain(self) -> Brain:
        return Brain(self.kind, self.actor.freeze(), self.critics.freeze())

    def go_on_from(self, snapshot: Policy, episodes: int) -> None:
        assert isinstance(snapshot.critic, Average)
        self.actor.load(snapshot.actor)
        self.critics.load(snapshot.critic)
        self.target_critics.follow(self.critics)
        self.updates = int(snapshot.steps / self.settings.train_every)  # so the empty memory gets another warm-up

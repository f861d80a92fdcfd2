"""What TD3 and SAC have in common: an actor, critics of a continuous action, and their target networks."""

from typing import ClassVar, TypeVar

from upright.agents.algorithms.learner import Brain, keys
from upright.agents.algorithms.memory import Batch
from upright.agents.algorithms.parts import torch_losses
from upright.agents.algorithms.parts.torch_losses import Tensor, Tensors
from upright.agents.algorithms.settings import CriticSettings
from upright.agents.networks.critics import Critics
from upright.agents.networks.functions import Average
from upright.agents.policies.heads import HEADS, Kind
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Continuous

from .replay_learner import ReplayLearner

S = TypeVar("S", bound=CriticSettings)


class OffPolicyActorCritic(ReplayLearner[S]):
    """An off-policy actor-critic, whose actor climbs the critics' gradient with respect to the action."""

    action_spaces = (Continuous,)
    checkpoint_keys = keys("actor", "critics", "target_critics")
    kind: ClassVar[Kind]  # what its actor's outputs mean

    def setup(self) -> None:
        super().setup()
        self.actor = self.network(self.n_actions * HEADS[self.kind].width, output_gain=0)
        self.critics = self.new_critics()
        self.target_critics = self.new_critics()
        self.target_critics.soft_update(self.critics)

    def new_critics(self) -> Critics:
        count = 2 if self.settings.twin_critics else 1
        return self.engine.critics([self.network(1, inputs=self.n_inputs + self.n_actions) for _ in range(count)])

    def fit_critics(self, batch: Batch, targets: Array, rate: float) -> Array:
        """Take a step down  mean((target - Q(S, A))² / 2)  in each critic. Returns the errors from before it."""
        if "critic_loss" in self.own_losses:
            return torch_losses.fit_critics(self, self.critics, batch, targets, rate)
        return self.critics.fit(batch.obs, batch.actions, targets, rate)

    def critic_loss(self, values: Tensor, batch: Tensors) -> Tensor:
        """Each critic's loss, in torch. It runs only if a plugin changes it, since this one's gradient is compiled.

        `values` is Q(S, A). The batch has `obs`, `actions`, `returns`, `next_obs`, `discounts` and `targets`.
        """
        return ((batch.targets - values) ** 2 / 2).mean()

    @property
    def warming_up(self) -> bool:
        """Whether it is still gathering random experience, before its first update."""
        return self.worlds.steps < self.settings.warmup_steps

    def random_actions(self) -> Array:
        if noise := self.noise_to_hold:
            actions: Array = 2 * noise.uniforms() - 1
            return actions
        return self.rng.uniform(-1, 1, (self.worlds.count, self.n_actions))

    def brain(self) -> Brain:
        return Brain(self.kind, self.actor.freeze(), self.critics.freeze())

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        assert isinstance(snapshot.critic, Average)
        self.actor.load(snapshot.actor)
        self.critics.load(snapshot.critic)
        self.target_critics.soft_update(self.critics)
        self.skip_updates(snapshot.steps)

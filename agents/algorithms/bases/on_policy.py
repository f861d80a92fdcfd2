"""What the policy-gradient methods have in common."""

from typing import Any, TypeVar

import numpy as np

from upright.agents.algorithms.learner import Brain, Learner, keys, overrides
from upright.agents.algorithms.memory import Rollout
from upright.agents.algorithms.parts import torch_losses
from upright.agents.algorithms.parts.torch_losses import Tensor, Tensors
from upright.agents.algorithms.settings import PolicySettings
from upright.agents.networks.compiled import CompiledNetwork
from upright.agents.networks.network import Network
from upright.agents.networks.one_hot import OneHotNetwork
from upright.agents.networks.wrappers import unwrapped, without_masks
from upright.agents.policies.heads import DISTRIBUTIONS, Distribution
from upright.agents.policies.rollout import Player
from upright.sim.core.arrays import Array

S = TypeVar("S", bound=PolicySettings)


class OnPolicyLearner(Learner[S]):
    """A learner of a stochastic policy. Its `setup` makes an `actor`, and a `critic` or None."""

    checkpoint_keys = keys("actor", "critic")
    reads_masks = True
    actor: Network

    def new_actor(self) -> Network:
        """An actor that starts with no preference: even odds, or a Gaussian around the middle of each range."""
        if not self.task.action_space.continuous:
            return self.network(self.n_actions, output_gain=0)
        start = np.repeat([0, np.log(self.settings.action_deviation)], self.n_actions)
        return self.network(2 * self.n_actions, output_gain=0, bias=start)

    def head(self, outputs: Array) -> Distribution:
        """π(·|s), given the actor's outputs. The task's action space decides which distribution that is."""
        return DISTRIBUTIONS[type(self.task.action_space)](outputs)

    def actor_gradient(self, pi: Distribution, obs: Array, actions: Array, advantages: Array) -> Array:
        """The gradient, at the actor's outputs, of  -mean(advantage · log π(a|s) + bonus · entropy)."""
        if "actor_loss" in self.own_losses:
            return torch_losses.policy_gradient(self, pi, obs=obs, actions=actions, advantages=advantages)
        return pi.loss_gradient(actions, advantages, self.settings.entropy_bonus)

    def fit_critic(self, critic: Network, obs: Array, targets: Array, rate: float) -> Array:
        """Take a step down  mean((target - V(s))² / 2).  Returns the errors from before it."""
        if "critic_loss" not in self.own_losses:
            return critic.fit(obs, targets, rate)
        outputs = critic.forward(obs)
        critic.descend(torch_losses.critic_gradient(self, outputs, obs=obs, targets=targets), rate)
        return targets - outputs[:, 0]

    def actor_loss(self, pi: Any, batch: Tensors) -> Tensor:
        """The actor's loss, in torch. It runs only if a plugin changes it, since this one's gradient is compiled.

        `pi` is a torch distribution, π(·|S). The batch has `obs`, `actions` and `advantages`.
        """
        return -(batch.advantages * pi.log_prob(batch.actions) + self.settings.entropy_bonus * pi.entropy()).mean()

    def critic_loss(self, values: Tensor, batch: Tensors) -> Tensor:
        """The critic's loss, in torch, which likewise runs only if it is changed. The batch has `obs` and `targets`."""
        return ((batch.targets - values) ** 2 / 2).mean()

    def act(self, rollout: Rollout) -> int:
        """Draw an action from π in every world, step, and record it in the rollout. Returns the ticks taken.

        The compiled rollout goes on for as long as the worlds' allowance, the round and the rollout's room all last.
        """
        player = self.derived(self._new_player, self.actor)
        if player is None:
            obs = self.worlds.obs
            actions = self.head(self.actor(obs)).sample(self.rng)
            rollout.add(obs, actions, self.worlds.step(actions))
            return 1
        network: Any = unwrapped(self.actor)
        record = self.derived(lambda: rollout.record, rollout)
        ticks = player.play(network.weights, record, rollout.added % rollout.length)
        rollout.added += ticks
        return ticks

    def _new_player(self) -> Player | None:
        """The actor in the compiled rollout, unless it is a torch module or a plugin has its own network or head."""
        network = without_masks(self.actor)
        if self.state_sizes:  # the rollout gives the network one-hot inputs
            if type(network) is not OneHotNetwork:
                return None
            network = network.inner
        if type(network) is not CompiledNetwork or overrides(type(self), OnPolicyLearner, "head"):
            return None
        head = DISTRIBUTIONS[type(self.task.action_space)]
        return Player(self.worlds, network.sizes, network.activation, head, self.rng)

    def brain(self) -> Brain:
        critic: Network | None = getattr(self, "critic", None)
        kind = DISTRIBUTIONS[type(self.task.action_space)].kind
        return Brain(kind, self.actor.freeze(), None if critic is None else critic.freeze())

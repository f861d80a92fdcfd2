"""What the policy-gradient methods have in common."""

from typing import TypeVar

import numpy as np

from upright.agents.networks.network import Network
from upright.agents.policies.heads import DISTRIBUTIONS, Distribution
from upright.sim.core.arrays import Array

from .learner import Brain, Learner
from .settings import ActorCriticSettings

S = TypeVar("S", bound=ActorCriticSettings)


class ActorLearner(Learner[S]):
    """Its `setup` makes an `actor`, whose outputs define a stochastic policy, and a `critic` or None."""

    actor: Network

    def new_actor(self) -> Network:
        """One that starts with no preference: even odds, or a Gaussian around the middle of each range."""
        if not self.task.action_space.continuous:
            return self.network(self.n_actions, output_gain=0)
        start = np.repeat([0, np.log(self.settings.action_deviation)], self.n_actions)
        return self.network(2 * self.n_actions, output_gain=0, bias=start)

    def head(self, outputs: Array) -> Distribution:
        """π(·|s), given the actor's outputs. The task's action space decides which distribution that is."""
        return DISTRIBUTIONS[type(self.task.action_space)](outputs)

    def brain(self) -> Brain:
        critic: Network | None = getattr(self, "critic", None)
        kind = DISTRIBUTIONS[type(self.task.action_space)].kind
        return Brain(kind, self.actor.freeze(), None if critic is None else critic.freeze())

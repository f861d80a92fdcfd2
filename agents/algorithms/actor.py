"""What the policy-gradient methods have in common."""

from typing import TypeVar

import numpy as np

from upright.agents.networks.functions import Layers
from upright.agents.networks.network import Network
from upright.agents.policies.heads import DISTRIBUTIONS, Distribution
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError

from .learner import Brain, Learner
from .settings import ActorCriticSettings

S = TypeVar("S", bound=ActorCriticSettings)


class ActorLearner(Learner[S]):
    """Its `setup` makes an `actor`, whose outputs define a stochastic policy, and a `critic` or None."""

    actor: Network

    def head(self, outputs: Array) -> Distribution:
        """π(·|s), given the actor's outputs. The task's action space decides which distribution that is."""
        return DISTRIBUTIONS[type(self.task.action_space)](outputs)

    def brain(self) -> Brain:
        critic: Network | None = getattr(self, "critic", None)
        kind = DISTRIBUTIONS[type(self.task.action_space)].kind
        return Brain(kind, self.actor.freeze(), None if critic is None else critic.freeze())

    def adopt_policy(self, policy: Policy) -> None:
        mine = self.policy()
        if not (
            policy.kind == mine.kind
            and isinstance(policy.actor, Layers)
            and isinstance(mine.actor, Layers)
            and (policy.actor.sizes, policy.actor.activation) == (mine.actor.sizes, mine.actor.activation)
            and np.array_equal([policy.shift, policy.scale], [mine.shift, mine.scale])
        ):
            raise UserError("To start from a policy, the run needs a softmax actor with the same layers and scaling.")
        self.actor.load(policy.actor)

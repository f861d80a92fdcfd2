"""Double DQN with a loss of your own: a penalty on large values. Upright works out its gradient."""

import upright
from upright.agents.algorithms.double_dqn import DoubleDqn


@upright.register_algorithm
class CautiousDqn(DoubleDqn):
    name = "cautious-dqn"

    def loss(self, q, batch):
        taken = q.gather(1, batch.actions[:, None])[:, 0]
        return (batch.weights * (batch.targets - taken) ** 2 / 2 + 0.001 * taken**2).mean()

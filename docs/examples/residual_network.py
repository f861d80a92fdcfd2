"""A network of your own: upright --plugin residual_network.py train cartpole ppo --network residual"""

from torch import nn

import upright


@upright.register_network("residual")
class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, 32), nn.Linear(32, outputs)
        self.block = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 32), nn.SiLU())

    def forward(self, obs):
        hidden = self.first(obs).tanh()
        return 0.1 * self.last(hidden + self.block(hidden))

"""Double DQN (van Hasselt et al. 2016).

The largest of several noisy values is too large on average, so DQN's max overestimates. Let one network choose the
action and another value it:

    target = R + γ Q⁻(S', argmax Q(S', ·))

`two_estimators` gives the original double Q-learning (Bhat & Sridhar, algorithm 1): two equal networks, a coin picks
which one learns while the other values its choice, and the agent acts on their mean.
"""

from upright.agents.networks.functions import Average
from upright.agents.networks.network import Network
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .dqn import Dqn, DqnSettings
from .learner import Brain


class DoubleDqnSettings(DqnSettings):
    two_estimators: bool = setting(False, "Train two networks that judge each other, with no target network.")


class DoubleDqn(Dqn):
    """Double DQN."""

    name = "double-dqn"
    title = "Double DQN"
    idea = "DQN with a second opinion, so that it stops overrating its luck."
    Settings = DoubleDqnSettings
    settings: DoubleDqnSettings

    def setup(self) -> None:
        super().setup()
        if self.settings.two_estimators:
            self.target = self.new_q_network()  # a start of its own

    def selection_values(self, next_obs: Array, next_q: Array, online: Network) -> Array:
        """The values that select the next action: the online network's. The other network only evaluates it."""
        return online(next_obs)

    def update(self) -> None:
        if not self.settings.two_estimators:
            super().update()
        elif self.rng.random() < 0.5:
            self.fit(self.online, self.target)
        else:
            self.fit(self.target, self.online)

    def action_values(self, obs: Array) -> Array:
        return (self.online(obs) + self.target(obs)) / 2 if self.settings.two_estimators else self.online(obs)

    def brain(self) -> Brain:
        if self.settings.two_estimators:
            return Brain("q", Average([self.online.freeze(), self.target.freeze()]))
        return super().brain()

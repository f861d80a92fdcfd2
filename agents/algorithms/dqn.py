"""Deep Q-learning (Mnih et al. 2015; Xu, section 3.4).

Q-learning with a network in place of the table. Act ε-greedily, remember every step, and on random minibatches descend

    loss = mean((R + γ max Q⁻(S', ·) - Q(S, A))² / 2)

Replay breaks up the likeness of consecutive steps. The target network Q⁻, a lagging copy of Q, keeps the target from
moving with every update. Xu's formula leaves out the max.
"""

from upright.agents.networks.network import Network
from upright.agents.policies.heads import Greedy
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .learner import Brain, Learner
from .memory import ReplayMemory
from .rules import action_value_gradient, best, linear, pick
from .settings import ExplorationSettings, NetworkSettings
from .update_records import ValueUpdate


class DqnSettings(ExplorationSettings, NetworkSettings):
    target_network: bool = setting(True, "Take targets from a lagging copy, not from the network itself.", main=True)
    target_every: int = setting(1, "More updates between copies make targets steadier and staler.", 1, 10**6, live=True)
    target_blend: float = setting(
        0.02, "Higher moves the target network further at each copy; 1 copies it whole.", 1e-4, 1, log=True, live=True
    )
    memory: int = setting(100_000, "A larger memory replays older experience.", 1, 10**8, log=True)
    batch_size: int = setting(64, "Larger minibatches are steadier and slower.", 1, 16_384, log=True, live=True)
    train_every: float = setting(4.0, "More steps for each update run faster, and learn less from each.", 0.05, 1000)
    warmup_steps: int = setting(1000, "More steps are gathered before the first update.", 0, 10**8)
    lookahead: int = setting(3, "More real rewards in a target spread news faster, with some bias.", 1, 100, live=True)
    huber: float = setting(0.0, "Higher lets large errors pull harder; 0 never limits them.", 0, 1000, live=True)


class Dqn(Learner[DqnSettings]):
    name = "dqn"
    title = "DQN"
    idea = "A network learns each action's worth by replaying its memories."
    Settings = DqnSettings

    def setup(self) -> None:
        self.online = self.network(self.n_actions, output_gain=0)
        self.target = self.network(self.n_actions, output_gain=0)
        self.target.follow(self.online)
        self.memory = ReplayMemory(self.settings.memory, self.worlds)
        self.updates = 0

    def tick(self) -> None:
        s = self.settings
        if self.updates * s.train_every < self.worlds.steps - s.warmup_steps:
            self.update()
            self.updates += 1
        else:
            self.act()

    def act(self) -> None:
        s, obs = self.settings, self.worlds.obs
        epsilon = linear(s.epsilon_start, s.epsilon_end, self.worlds.steps / s.explore_steps)
        actions = Greedy(self.action_values(obs)).sample(self.rng, epsilon)
        self.memory.add(obs, actions, self.worlds.step(actions))
        self.latest["epsilon"] = epsilon

    def update(self) -> None:
        s = self.settings
        self.fit(self.online, self.target if s.target_network else self.online)
        if (self.updates + 1) % s.target_every == 0:
            self.target.follow(self.online, s.target_blend)

    def fit(self, online: Network, evaluator: Network) -> None:
        """One minibatch: move `online`'s Q(S, A) towards the reward plus the evaluator's value of what came next."""
        s = self.settings
        batch = self.memory.draw(self.rng.random(s.batch_size), s.lookahead, s.gamma)
        targets = batch.returns + batch.discounts * self.next_values(batch.next_obs, online, evaluator)
        errors = targets - pick(online.forward(batch.obs), batch.actions)
        online.descend(action_value_gradient(errors, batch.actions, self.n_actions, s.huber), self.rate)
        self.update_record = ValueUpdate(batch.obs, batch.actions, targets, errors)

    def action_values(self, obs: Array) -> Array:
        return self.online(obs)

    def next_values(self, next_obs: Array, online: Network, evaluator: Network) -> Array:
        return best(evaluator(next_obs))

    def brain(self) -> Brain:
        return Brain("q", self.online.freeze())

"""Deep Q-learning (Mnih et al. 2015; Xu, section 3.4).

Q-learning with a network in place of the table. Act ε-greedily, remember every step, and on random minibatches descend

    loss = mean((R + γ max Q⁻(S', ·) - Q(S, A))² / 2)

Replay breaks up the likeness of consecutive steps. The target network Q⁻, a delayed copy of Q, keeps the target from
moving with every update. Xu's formula leaves out the max.

`prioritised` replays a step more often the larger its last error was, and weighs it less to make up for that (Schaul et
al. 2016). `dueling` builds Q from a state's value and each action's advantage (Wang et al. 2016).

From a data set alone, nothing corrects a value that is too high for an action which the data lacks, and the max feeds
on it. `conservative` adds CQL's penalty, α mean(log Σₐ exp Q(S, a) - Q(S, A)), to the loss (Kumar et al. 2020).

Two settings help it to find a rare reward. `hold_steps` repeats each random action for several steps, and `curiosity`
adds a bonus for reaching new states.
"""

from upright.agents.algorithms.views.q_values import ReplayUpdate, explain_replay
from upright.agents.networks.functions import Average, Function
from upright.agents.networks.network import Network
from upright.agents.policies.heads import Greedy
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting

from .bases.replay_learner import ReplayLearner
from .learner import Brain, keys
from .memory import Batch, ReplayMemory
from .parts import torch_losses
from .parts.curiosity import Curiosity
from .parts.rules import action_value_gradient, conservative_gradient, linear, pick, value_of_best
from .parts.torch_losses import Tensor, Tensors
from .prioritised_memory import PrioritisedMemory, importance_weights
from .settings import LOOKAHEAD, MAX_STEPS, ExplorationSettings, NetworkSettings, curiosity_setting, hold_steps_setting


class DqnSettings(ExplorationSettings, NetworkSettings):
    target_network: bool = setting(True, "Take targets from a delayed copy, not from the network itself.", main=True)
    target_every: int = setting(1, "More updates between copies make targets steadier and staler.", 1, 10**6, live=True)
    target_blend: float = setting(
        0.02, "Higher moves the target network further at each copy; 1 copies it whole.", 1e-4, 1, log=True, live=True
    )
    memory: int = setting(100_000, "A larger memory replays older experience.", 1, 10**8, log=True)
    batch_size: int = setting(64, "Larger minibatches are steadier and slower.", 1, 16_384, log=True, live=True)
    train_every: float = setting(4.0, "More steps for each update run faster, and learn less from each.", 0.05, 1000)
    warmup_steps: int = setting(1000, "More steps are gathered before the first update.", 0, 10**8)
    lookahead: int = setting(3, LOOKAHEAD, 1, 100, live=True, main=True)
    huber: float = setting(0.0, "Higher lets large errors pull harder; 0 never limits them.", 0, 1000, live=True)
    dueling: bool = setting(False, "Learn each state's value and each action's advantage apart, and add them.")
    prioritised: bool = setting(False, "Replay a step more often the larger its last error was.")
    priority_exponent: float = setting(
        0.6, "With prioritised replay, higher favours large errors more; 0 favours none.", 0, 1, live=True
    )
    priority_correction: float = setting(
        0.4, "With prioritised replay, the first β. Higher gives less weight to steps that are often replayed.", 0, 1
    )
    correction_steps: int = setting(
        200_000, "With prioritised replay, the steps over which β rises to 1; 0 keeps it constant.", 0, MAX_STEPS
    )
    conservative: float = setting(
        0.0, "For learning from data: higher holds down the values of actions that the data lacks.", 0, 1000, live=True
    )
    hold_steps: int = hold_steps_setting()
    curiosity: float = curiosity_setting()


class Dqn(ReplayLearner[DqnSettings]):
    """Deep Q-learning."""

    name = "dqn"
    title = "DQN"
    idea = "A network learns each action's worth by replaying its memories."
    Settings = DqnSettings
    explain = explain_replay
    reads_masks = True
    checkpoint_keys = keys("online", "target", "distillation")
    distillation: Curiosity | None = None

    def setup(self) -> None:
        super().setup()
        self.online = self.new_q_network()
        self.target = self.new_q_network()
        self.target.soft_update(self.online)
        if self.settings.curiosity:
            self.distillation = Curiosity(self.task, self.rng)

    def new_q_network(self) -> Network:
        if self.settings.dueling:
            return self.network(self.n_actions, output_gain=0, dueling=True)
        return self.network(self.n_actions, output_gain=0)

    def new_memory(self) -> ReplayMemory:
        kind = PrioritisedMemory if self.settings.prioritised else ReplayMemory
        return kind(self.capacity, self.worlds)

    def tick(self) -> None:
        """Take a step in every world, or make one of the updates that the steps so far have earned."""
        if self.update_is_due():
            self.update()
            self.updates += 1
        else:
            self.act()

    def act(self) -> None:
        s = self.settings
        epsilon = linear(s.epsilon_start, s.epsilon_end, self.worlds.steps / s.explore_steps)
        q = self.action_values(self.worlds.obs)
        noise = self.noise_to_hold
        self.step_and_remember(noise.epsilon_greedy(q, epsilon) if noise else Greedy(q).sample(self.rng, epsilon))
        self.latest["epsilon"] = epsilon

    def update(self) -> None:
        s = self.settings
        self.fit(self.online, self.target if s.target_network else self.online)
        if (self.updates + 1) % s.target_every == 0:
            self.target.soft_update(self.online, s.target_blend)

    def fit(self, online: Network, target: Network) -> None:
        """Learn from one minibatch: move `online`'s Q(S, A) towards the reward plus `target`'s value of S'."""
        s, rate = self.settings, self.rate
        batch = self.with_curiosity_bonus(self.minibatch())
        next_q = target(batch.next_obs)
        selection_values = self.selection_values(batch.next_obs, next_q, online)
        targets = self.td_targets(batch, next_q, selection_values)

        q = online.forward(batch.obs)
        errors = targets - pick(q, batch.actions)
        correction = self.correction if s.prioritised else 1.0
        weights = None if batch.chances is None else importance_weights(batch.chances, correction)
        if "loss" in self.own_losses:
            gradient = torch_losses.q_gradient(self, q, batch, targets, weights)
        else:
            gradient = action_value_gradient(errors, batch.actions, self.n_actions, s.huber)
            if weights is not None:
                gradient *= weights[:, None]
            if s.conservative:
                gradient += s.conservative * conservative_gradient(q, batch.actions)
        online.descend(gradient, rate)
        if isinstance(self.memory, PrioritisedMemory):
            self.memory.update_priorities(batch, errors, s.priority_exponent)
        self.update_record = ReplayUpdate(
            settings=s,
            rate=rate,
            batch=batch,
            online=online,
            target=target,
            q=q,
            next_q=next_q,
            selection_values=selection_values,
            targets=targets,
            errors=errors,
            weights=weights,
            correction=correction,
        )

    def with_curiosity_bonus(self, batch: Batch) -> Batch:
        """The minibatch with a bonus for each S', by how new it seems now. A stored bonus would never fade.

        With n-step returns, the state at the end stands for each of the n.
        """
        if self.distillation is None:
            return batch
        s = self.settings
        novelty = self.distillation.learn(batch.next_obs)
        self.latest["novelty"] = float(novelty.mean())
        discounted_steps = sum(s.gamma**k for k in range(s.lookahead))
        bonus = s.curiosity * self.worlds.reward_scale * discounted_steps * novelty
        return batch._replace(returns=batch.returns + bonus)

    def loss(self, q: Tensor, batch: Tensors) -> Tensor:
        """The loss, in torch. It runs only if a plugin changes it, since `fit` has this one's gradient compiled.

        `q` is Q(S, ·). The batch has `obs`, `actions`, `returns`, `next_obs`, `discounts`, `targets` and `weights`.
        """
        taken = q.gather(1, batch.actions[:, None])[:, 0]
        errors = batch.targets - taken
        limit = self.settings.huber or float("inf")
        limited = errors.clamp(-limit, limit)
        td_loss = (batch.weights * limited * (errors - limited / 2)).mean()  # error² / 2, and linear past the limit
        return td_loss + self.settings.conservative * (q.logsumexp(1) - taken).mean()

    @property
    def correction(self) -> float:
        """The exponent β of prioritised replay's importance weights, as its schedule has it now."""
        s = self.settings
        return linear(s.priority_correction, 1.0, self.work_done() / s.correction_steps if s.correction_steps else 0)

    def td_targets(self, batch: Batch, next_q: Array, selection_values: Array) -> Array:
        """R + γ Q⁻(S', a), where a is the action with the highest selection value.

        `returns` is R, summed over `lookahead` steps. `discounts` is γ to that power, or 0 after a termination.
        """
        targets: Array = batch.returns + batch.discounts * value_of_best(next_q, selection_values)
        return targets

    def action_values(self, obs: Array) -> Array:
        return self.online(obs)

    def selection_values(self, next_obs: Array, next_q: Array, online: Network) -> Array:
        """The values that select the next action. In DQN they are the target network's, which gives max Q⁻(S', ·)."""
        return next_q

    def brain(self) -> Brain:
        return Brain("q", self.online.freeze())

    def frozen_novelty(self) -> Function | None:
        return None if self.distillation is None else self.distillation.freeze()

    def load_snapshot(self, snapshot: Policy, episodes: int) -> None:
        parts = snapshot.actor.parts if isinstance(snapshot.actor, Average) else [snapshot.actor] * 2
        self.online.load(parts[0])
        self.target.load(parts[1])
        self.skip_updates(snapshot.steps)

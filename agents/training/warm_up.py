"""Load, or on the first ever start compile, the kernels: a first call must not count as learning or block a pause."""

from functools import cache

import numpy as np

from upright.agents.algorithms import rules
from upright.agents.algorithms.memory import ReplayMemory
from upright.agents.algorithms.ppo import clipped_weights
from upright.agents.algorithms.reinforce import returns_of
from upright.agents.networks.compiled import CompiledNetwork
from upright.agents.networks.network import random_layers
from upright.agents.networks.tiles import Tiles
from upright.agents.policies.heads import Greedy, Softmax
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.worlds import Worlds


@cache
def warm_up_playing() -> None:
    """Just what it takes to play a policy."""
    episode = Episode(TASKS["cartpole"], 0, [0])
    Tiles.blank(4, 2, 1, 16, 0.0, np.random.default_rng(0))(episode.obs[None])


@cache
def warm_up() -> None:
    rng, ones = np.random.default_rng(0), np.ones(4, np.float32)
    worlds = Worlds(TASKS["cartpole"], 2, 0, ones, ones, 1.0)
    obs, uniforms = worlds.obs, rng.random(2)
    network = CompiledNetwork(random_layers((4, 2, 2), "tanh", 1.0, rng))
    policy = Softmax(network.forward(obs))
    actions = policy.sample(rng)
    step = worlds.step(actions)
    values = rules.one_step_target(step.rewards, rules.best(policy.batch_probs), step.terminated, 0.9)
    weights = clipped_weights(policy.log_prob(actions), rules.standardised(values), 0.2)
    network.descend(policy.loss_gradient(actions, weights, 0.0), 0.1)
    network.follow(network)
    rules.value_of_best(policy.outputs, policy.outputs)
    rules.value_gradient(returns_of(rules.pick(policy.batch_probs, actions), 0.9, 0.0))
    rules.action_value_gradient(values, Greedy(policy.batch_probs).sample(rng, 0.1), 2, 0.0)
    memory = ReplayMemory(2, worlds)
    memory.add(obs, actions, step)
    memory.draw(uniforms, 1, 0.9)
    rules.discounted_sums(memory.rewards, memory.ended, 0.9)
    tiles = Tiles.blank(4, 2, 1, 16, 0.0, rng)
    tiles.nudge(obs, actions, rules.best(tiles(obs)), 0.1)

"""Load, or on the first ever start compile, the kernels: a first call must not count as learning or block a pause."""

from functools import cache

import numpy as np

from ...sim.catalogue import TASKS
from ...sim.episode import Episode
from ...sim.worlds import Worlds
from ..algorithms import rules
from ..algorithms.memory import ReplayMemory
from ..networks.compiled import CompiledNetwork
from ..networks.network import random_layers
from ..networks.tiles import Tiles


@cache
def warm_up_playing() -> None:
    """Just what it takes to play a policy."""
    episode = Episode(TASKS["cartpole"], 0, [0])
    Tiles.blank(4, 2, 1, 16, 0.0, np.random.default_rng(0))(episode.obs[None])


@cache
def warm_up() -> None:
    rng, ones = np.random.default_rng(0), np.ones(4, np.float32)
    worlds = Worlds(TASKS["cartpole"], 2, 0, ones, ones, 1.0)
    obs, dice = worlds.obs, rng.random(2)
    network = CompiledNetwork(random_layers((4, 2, 2), "tanh", 1.0, rng))
    probs = rules.softmax(network.forward(obs))
    actions = rules.sample(probs, dice)
    step = worlds.step(actions)
    values = rules.one_step_target(step.rewards, rules.best(probs), step.terminated, 0.9)
    weights = rules.clipped_weights(rules.pick(probs, actions), rules.standardised(values), 0.2)
    network.descend(rules.policy_gradient(probs, actions, weights, 0.0), 0.1)
    network.follow(network)
    rules.value_gradient(values)
    rules.action_value_gradient(values, rules.epsilon_greedy(probs, 0.1, dice), 2, 0.0)
    memory = ReplayMemory(2, worlds)
    memory.add(obs, actions, step)
    memory.draw(dice, 1, 0.9)
    rules.discounted_sums(memory.rewards, memory.ended, 0.9)
    tiles = Tiles.blank(4, 2, 1, 16, 0.0, rng)
    tiles.nudge(obs, actions, rules.best(tiles(obs)), 0.1)

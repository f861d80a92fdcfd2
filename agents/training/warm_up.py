"""Load, or on the first ever start compile, the kernels: a first call must not count as learning or block a pause."""

from functools import cache

import numpy as np

from upright.agents.algorithms import rules
from upright.agents.algorithms.memory import ReplayMemory
from upright.agents.algorithms.ppo import clipped_weights
from upright.agents.algorithms.reinforce import returns_of
from upright.agents.networks.compiled import CompiledCritics, CompiledNetwork
from upright.agents.networks.network import random_layers
from upright.agents.networks.tiles import Tiles
from upright.agents.policies.heads import Gaussian, Greedy, Softmax, Squashed
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.task import Task
from upright.sim.core.worlds import Worlds


@cache
def warm_up_playing() -> None:
    """Just what it takes to play a policy."""
    for task in reversed(TASKS.values()):  # the window opens on a lander
        _physics(task)
    Tiles.blank(4, 2, 1, 16, 0.0, np.random.default_rng(0))(np.zeros((1, 4)))


def warm_up(task: Task | None = None) -> None:
    """What it takes to learn this task, or any."""
    _discrete()
    if task is None or task.action_space.continuous:
        _continuous()
    if task is not None:
        _physics(task)


def _physics(task: Task) -> None:
    if task.batched:
        Episode(task, 0, [task.action_space.idle])


@cache
def _discrete() -> None:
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


@cache
def _continuous() -> None:
    rng, ones = np.random.default_rng(0), np.ones(3, np.float32)
    worlds = Worlds(TASKS["pendulum"], 2, 0, ones, ones, 1.0)
    obs, memory = worlds.obs, ReplayMemory(2, worlds)
    network = CompiledNetwork(random_layers((3, 2, 2), "relu", 1.0, rng))
    policy, squashed = Gaussian(network.forward(obs)), Squashed(network(obs))
    actions = policy.sample(rng)
    policy.loss_gradient(actions, logs := policy.log_prob(actions), 0.0)
    critics = CompiledCritics([random_layers((4, 2, 1), "relu", 1.0, rng)])
    critics.fit(obs, actions, logs + critics(obs, actions)[0], 0.1)
    squashed.loss_gradient(squashed.draw(rng), critics.slopes(obs, actions), 0.1)
    memory.add(obs, actions, worlds.step(actions))
    memory.draw(rng.random(2), 1, 0.9)

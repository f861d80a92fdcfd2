"""Dataset aggregation, DAgger (Ross et al. 2011). It learns from an expert, and never sees a reward.

The learner drives. At each step the expert labels the state with what it would have done, and the label joins all the
earlier ones. On minibatches of them, descend

    loss = mean(-log π(A*|S)),  or for a continuous action  mean((μ(S) - A*)² / 2)

With an `expert_share` of 1 the expert always drives, which is behaviour cloning. The labels then cover only the states
that the expert visits, so the clone's first mistake takes it where it knows nothing. The paper refits after each batch
of episodes; this takes a gradient step after each label.
"""

from typing import Any

import numpy as np

from upright.agents.algorithms.views.dagger import LabelsUpdate, explain_labels
from upright.agents.policies.expert import Expert
from upright.agents.policies.heads import DISTRIBUTIONS, Distribution
from upright.sim.catalogue import TASKS
from upright.sim.core.arrays import Array
from upright.sim.core.settings import setting
from upright.sim.core.spaces import Continuous, Discrete, normalised
from upright.sim.core.task import Task

from .labelled import Labelled
from .learner import Brain, Learner, keys
from .memory import ReplayMemory
from .parts.imitation import imitation_errors, imitation_targets
from .settings import NetworkSettings


def _unused(default: float) -> Any:
    return setting(default, "It has no effect: DAgger plays one world, and uses no reward.", drawn=True)


class DaggerSettings(NetworkSettings):
    expert: str = setting("", "A policy's name or file, or mpc. Left empty, it is the task's shipped PPO.", main=True)
    expert_share: float = setting(
        0.0, "The share of steps that the expert drives; 1 is behaviour cloning.", 0, 1, live=True, main=True
    )
    memory: int = setting(1_000_000, "A larger memory keeps older labels.", 1, 10**8, log=True)
    batch_size: int = setting(128, "Larger minibatches are steadier and slower.", 1, 16_384, log=True, live=True)
    train_every: float = setting(1.0, "More labels for each update run faster, and learn less from each.", 0.05, 1000)
    gamma: float = _unused(1.0)
    worlds: int = _unused(1)
    reward_scale: float = _unused(1.0)


class Dagger(Learner[DaggerSettings]):
    """Dataset aggregation."""

    name = "dagger"
    title = "DAgger"
    idea = "Drive by yourself, and ask an expert what you should have done."
    Settings = DaggerSettings
    explain = explain_labels
    action_spaces = (Discrete, Continuous)
    reads_masks = True
    readings_gap = 2**9
    checkpoint_keys = keys("actor", "memory", "updates", "seen", "taken")
    worlds: Labelled

    @classmethod
    def requirement_unmet(cls, task: Task) -> tuple[str, str]:
        if task.name in TASKS:
            return "", ""
        return "an expert", f"No expert ships for {task.name}. To give DAgger one, use 'upright teach --expert'."

    def world_count(self) -> int:
        return 1

    def setup(self) -> None:
        head = DISTRIBUTIONS[type(self.task.action_space)]
        self.actor = self.network(self.n_actions * head.width, output_gain=0)
        self.memory = ReplayMemory(self.settings.memory, self.worlds)  # its actions are the expert's
        self.updates = 0
        self.begin_episode()

    def head(self, outputs: Array) -> Distribution:
        """π(·|s), given the actor's outputs."""
        return DISTRIBUTIONS[type(self.task.action_space)](outputs)

    def begin_episode(self) -> None:
        """Make room for the episode's observations and actions, from which a resumed expert recovers its memory."""
        self.seen = np.zeros((self.task.max_steps, 1, self.task.observation_space.size), np.float32)
        self.taken = self.task.action_space.zeros(self.task.max_steps, 1)

    def tick(self) -> None:
        """Take a step and have it labelled, or make one of the updates that the labels so far have earned."""
        if self.updates * self.settings.train_every < self.worlds.steps:
            self.update()
            self.updates += 1
        else:
            self.act()

    def act(self) -> None:
        worlds, space = self.worlds, self.task.action_space
        expert = self.derived(self.expert_so_far, self.seen)
        obs, t = worlds.obs, int(worlds.lengths[0])
        self.seen[t] = worlds.arrays.raw_obs
        label = expert.choose(self.seen[t], obs[:, self.n_inputs :] > 0 if self.task.masked else None)
        if space.bounds is not None:
            label = normalised(label, space.bounds)
        expert_drives = self.rng.random() < self.settings.expert_share
        action = label if expert_drives else self.head(self.actor(obs)).greedy()
        self.taken[t] = worlds.raw_actions(action)
        expert.acted(self.taken[t])
        step = worlds.step(action)
        self.memory.add(obs, label, step)
        if step.ended[0]:
            self.begin_episode()

    def expert_so_far(self) -> Expert:
        """The expert, having followed the episode up to now."""
        expert = Expert(self.worlds.expert)
        for t in range(self.worlds.lengths[0]):
            expert.choose(self.seen[t])
            expert.acted(self.taken[t])
        return expert

    def update(self) -> None:
        """Learn from one minibatch of all the labels so far."""
        s, space = self.settings, self.task.action_space
        rate = self.rate
        obs, labels, *_ = self.memory.draw(self.rng.random(s.batch_size), 1, 1.0)
        outputs = self.actor.forward(obs)
        errors = imitation_errors(space, outputs, imitation_targets(space, labels))
        self.actor.descend(errors / len(obs), rate)
        self.update_record = LabelsUpdate(s, rate, obs, labels, self.head(outputs))

    def brain(self) -> Brain:
        return Brain(DISTRIBUTIONS[type(self.task.action_space)].kind, self.actor.freeze())

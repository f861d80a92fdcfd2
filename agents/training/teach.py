"""Learning from a player: behaviour cloning, by the cross-entropy between the policy and what the player did.

A player's cart can coast, and an agent's cannot. Pushing left and right equally often comes to the same thing, so a
coast is taught as even odds, and teaches the policy where its left turns into its right. A continuous action is taught
as the mean of a Gaussian, whose deviation is left small enough for a run to go on from.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from upright.agents.algorithms.bases.on_policy import OnPolicyLearner
from upright.agents.algorithms.catalogue import algorithm_title, get_algorithm
from upright.agents.algorithms.parts.imitation import imitation_errors, imitation_targets
from upright.agents.algorithms.ppo import Ppo
from upright.agents.files.replay import Replay
from upright.agents.networks.engine import Engine
from upright.agents.networks.functions import Layers
from upright.agents.networks.one_hot import bare
from upright.agents.networks.wrappers import without_masks
from upright.agents.policies.heads import Distribution
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.core.inputs import InputMemory
from upright.sim.core.seeds import first_seed
from upright.sim.core.spaces import ActionSpace, normalised
from upright.sim.core.task import Task, judged_by, score_text

from .config import preset_values, resolve
from .evaluation import SOLVED_EPISODES, Scores, evaluate, scored
from .experience import new_learner

UPDATES = 5000
BATCH = 256
RATE = 5e-3
OWN_EPISODES = 20  # of the base policy's, to keep what the corrections do not touch
CORRECTIONS_SHARE = 0.25  # of each minibatch, however few they are


@dataclass(frozen=True)
class Taught:
    """A policy that was taught by example, and what the teaching gained."""

    policy: Policy
    before: float  # the base policy's score, or an untrained network's, on the same starts as `after`
    after: float
    examples: int
    source: str = "your steps"

    @property
    def summary(self) -> str:
        count = self.policy.score_episodes
        starts = f"{count} starts" if count > 1 else "start"
        return (
            f"Learnt from {self.examples:,} of {self.source}. On the same {starts} it scored "
            f"{score_text(self.before)} before and {score_text(self.after)} after{judged_by(self.policy.judge)}."
        )


def _targets(space: ActionSpace, actions: Any) -> Array:
    """The actor's targets for actions in the task's own units."""
    batch = space.batch(actions)
    return imitation_targets(space, batch if space.bounds is None else normalised(batch, space.bounds))


def examples(replays: Sequence[Replay]) -> tuple[Array, Array]:
    """The inputs at which the player acted, and the actor's target at each. An agent's steps are left out."""
    seen, taken = [], []
    for replay in replays:
        played = replay.episode()  # also checks that the actions fit
        task = played.task
        episode = Episode(task, replay.seed)
        memory = InputMemory(task.input_layout, task.action_space.bounds)
        for step, action in enumerate(played.actions):
            inputs = memory.see(episode.obs)
            if replay.flown_by_player(step):
                seen.append(inputs)
                taken.append(action)
            memory.acted(action)
            episode.step(action)
    if not seen:
        raise UserError("These replays hold no steps of yours to learn from.")
    return np.array(seen, np.float32), _targets(task.action_space, taken)


def _own_examples(base: Policy, task: Task, seed: int) -> tuple[Array, Array]:
    """Inputs and targets from episodes that the base policy plays."""
    seen, taken = [], []
    for number in range(OWN_EPISODES):
        episode = Episode(task, first_seed(seed) + number)
        memory = InputMemory(task.input_layout, task.action_space.bounds)
        base.reset()
        while not episode.done:
            seen.append(memory.see(episode.obs))
            taken.append(base.greedy(episode.obs))
            memory.acted(taken[-1])
            episode.step(taken[-1])
    return np.array(seen), _targets(task.action_space, taken)


def teach(
    replays: Sequence[Replay],
    base: Policy | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda _: None,
) -> Taught:
    """Clone the player. Given a `base` policy of any algorithm, clone it too; the player's steps overrule it."""
    task = replays[0].get_task().quick
    names = {replay.task for replay in replays} | ({base.task_name} if base else set())
    if len(names) > 1:
        raise UserError(f"Teach one task at a time: these are of {' and '.join(sorted(names))}.")
    if any(replay.get_task().quick.params != task.params for replay in replays):
        raise UserError("These replays were played with different task settings. Choose some that share them.")

    # The network and scaling of a PPO run, so that one can go on from here.
    untrained = new_learner(Ppo, resolve(task, "ppo").settings, task, seed, Engine())
    assert isinstance(untrained, Ppo)
    blank = untrained.policy()
    network, rng = without_masks(untrained.actor), untrained.rng
    obs, targets = examples(replays)
    count = len(obs)
    pools = [(0, count, BATCH)]  # ranges of rows, and how many each gives to a minibatch
    if base is not None:
        own_obs, own_targets = _own_examples(base, task, seed)
        obs, targets = np.vstack([obs, own_obs]), np.vstack([targets, own_targets])
        yours = round(BATCH * max(CORRECTIONS_SHARE, count / len(obs)))
        pools = [(0, count, yours), (count, len(obs), BATCH - yours)]

    inputs = blank.on_inputs.scaled(obs)
    with threadpool_limits(1):
        for update in range(UPDATES):
            rows = np.concatenate([rng.integers(*pool) for pool in pools])
            errors = imitation_errors(task.action_space, network.forward(inputs[rows]), targets[rows])
            network.descend(errors / BATCH, RATE * (1 - update / UPDATES))
            if update % 100 == 0:
                progress(0.5 * update / UPDATES)
        policy = replace(blank, algorithm="taught", actor=network.freeze(), critic=None, seed=seed)
        return compared(base or blank, policy, task, count, progress)


def compared(before: Policy, after: Policy, task: Task, examples: int, progress: Callable[[float], None]) -> Taught:
    """Score the policies from before and after some teaching on the same starts. That is half of the `progress`."""

    def score(who: Policy, done: float) -> Scores:
        starts = first_seed(after.seed, evaluation=True)
        return evaluate(who, SOLVED_EPISODES, starts, task.judged, lambda n: progress(done + n / SOLVED_EPISODES / 4))

    earlier, later = score(before, 0.5), score(after, 0.75)
    return Taught(scored(after, later), earlier.mean, later.mean, examples)


def settings_to_continue(policy: Policy, algorithm: str) -> dict[str, Any]:
    """The settings under which a run can go on from a policy without first forgetting it."""
    learner = get_algorithm(algorithm)
    if not issubclass(learner, OnPolicyLearner):
        raise UserError(
            f"{learner.title} cannot start from a policy. PPO, GRPO, A2C, REINFORCE and the actor-critics can."
        )
    if not (issubclass(policy.head, Distribution) and isinstance(actor := bare(policy.actor), Layers)):
        raise UserError(
            f"Only a softmax or Gaussian policy, such as a taught one or PPO's, can be trained further. This one is "
            f"from {algorithm_title(policy.algorithm)}; to go on with its own run, resume that."
        )
    shape = {"hidden": actor.sizes[1:-1], "activation": actor.activation}
    scaling = {key: policy.settings[key] for key in ("scale_inputs", "input_gain") if key in policy.settings}
    return {
        "task": policy.task_name,
        "task_settings": policy.task.quick.params.model_dump(mode="json"),
        **shape,
        **scaling,
        **preset_values(policy.task, learner, "continue"),
    }

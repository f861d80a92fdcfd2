"""A reward that is learnt from choices between clips (Christiano et al. 2017).

A chooser may like what happens during a clip, or how things improve over it. So a network has two outputs, r and Φ,
and a clip's worth is

    R = mean(r over its steps) + Φ(its last step) - Φ(its first step)

The Bradley-Terry model says that the left clip is chosen with the chance

    p = σ(R(left) - R(right))

and the network descends the cross-entropy between p and the choice y. That is 1 for left, 0 for right, and ½ for
"cannot tell".

    loss = -y log p - (1 - y) log(1 - p)

One wrong choice between very different clips would flatten r. So each choice's gradient is weighted by its trust: the
chance that it was meant, if a tenth of all choices are random. Trust never falls to 0, or else a network that was sure
and wrong would dismiss every choice that could correct it.

The agent is paid r + Φ at each step. To an agent that looks about one clip ahead, being paid Φ for as long as it holds
is worth the same as being paid once for each gain in it.

Several networks learn from their own random minibatches. The agent is paid their average, and new pairs are asked
about where they disagree. An episode that has ended stays in its last state for ever, and that has a learnt reward
too. So adding a constant to the reward changes nothing, and the ending of an episode says nothing by itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from upright.agents.networks.compiled import CompiledNetwork
from upright.agents.networks.network import random_layers
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Continuous, normalised
from upright.sim.core.task import Task

from .clips import Clip, Pair
from .settings import PreferenceSettings

MEMBERS = 3
HIDDEN = (32, 32)
ACTIVATION = "relu"
RANDOM_SHARE = 0.1  # of the choices, which are taken to be slips of the finger
LEAST_TRUST = 0.1
BATCH_PAIRS = 16
MOST_SPREADS = 5.0  # an input is held to this many of its usual ranges
ENDED_GAIN = 3.0  # an ending often decides a choice, and the agent is paid for it many times over
PROGRESS_GAIN = 0.2  # Φ is this share of the second output, so that a network tries r first

LossGradient = Callable[[Array, Array, Array], Array]


def _weights_of_outputs(steps: int) -> Array:
    """What each output at each step adds to a clip's worth, as an array of (step, output)."""
    weights = np.zeros((steps, 2), np.float32)
    weights[:, 0] = 1 / steps
    weights[0, 1] -= PROGRESS_GAIN
    weights[-1, 1] += PROGRESS_GAIN
    return weights


def clip_worths(outputs: Array, pairs: int) -> Array:
    """R of each clip, as an array of (pair, side), from a network's outputs at the clips' steps."""
    by_clip = outputs.reshape(pairs, 2, -1)
    return np.asarray(by_clip @ _weights_of_outputs(by_clip.shape[2] // 2).ravel())


def chance_of_left(left_worth: Array, right_worth: Array) -> Array:
    """The Bradley-Terry chance p that the left clip is chosen."""
    return np.asarray((1 + np.tanh((left_worth - right_worth) / 2)) / 2)  # σ, in a form that cannot overflow


def preference_loss(left_worth: Array, right_worth: Array, targets: Array) -> Array:
    """Each pair's cross-entropy between p and its target y."""
    lead = left_worth - right_worth
    return np.asarray(targets * np.logaddexp(0, -lead) + (1 - targets) * np.logaddexp(0, lead))


def preference_gradient(left_worth: Array, right_worth: Array, targets: Array) -> Array:
    """The derivative of each pair's loss in its left clip's worth."""
    return np.asarray(chance_of_left(left_worth, right_worth) - targets)


def trust(left_worth: Array, right_worth: Array, targets: Array) -> Array:
    """The weight of each choice. It rises from LEAST_TRUST with the chance, by Bayes' rule, that it was meant."""
    if_meant = (1 - RANDOM_SHARE) * np.exp(-preference_loss(left_worth, right_worth, targets))
    if_random = RANDOM_SHARE / 2
    return np.asarray(LEAST_TRUST + (1 - LEAST_TRUST) * if_meant / (if_meant + if_random))


class Features:
    """Turns steps into a reward network's inputs: the scaled observation, the action, and whether it has all ended."""

    def __init__(self, task: Task) -> None:
        variables = task.measured_space.variables
        self._centres = np.array([one.centre for one in variables], np.float32)
        self._scales = np.array([1 / one.spread for one in variables], np.float32)
        self.actions = task.action_space
        self._one_hot = np.eye(self.actions.size, dtype=np.float32)
        self.observed = len(variables)
        self.size = self.observed + self.actions.size + 1
        self.endings_are_alike = task.lasts_to_the_limit  # each is a fall, and the pose that it fell in does not count

    def __call__(self, observations: Array, actions: Array, ended: Array | bool = False) -> Array:
        observed = self.observed
        space = self.actions
        rows = np.empty((len(observations), self.size), np.float32)
        scaled = (observations - self._centres) * self._scales
        rows[:, :observed] = np.minimum(np.maximum(scaled, -MOST_SPREADS), MOST_SPREADS)
        if isinstance(space, Continuous):
            rows[:, observed:-1] = normalised(actions.reshape(len(rows), -1), space.bounds.reshape(2, -1))
        else:
            rows[:, observed:-1] = self._one_hot[actions]
        rows[:, -1] = ENDED_GAIN * ended
        if ended is not False:
            first_blank = 0 if self.endings_are_alike else observed
            rows[np.broadcast_to(ended, len(rows)), first_blank:-1] = 0
        return rows

    def of_clip(self, clip: Clip) -> Array:
        return self(clip.observations, clip.actions, clip.ended)

    def of_pairs(self, pairs: Sequence[Pair]) -> Array:
        """An array of (pair, side, step, input)."""
        return np.array([[self.of_clip(pair.left), self.of_clip(pair.right)] for pair in pairs])


@dataclass(frozen=True)
class LearntReward:
    """The ensemble's average, shifted, and scaled to deviation 1 over the steps of the clips that it was fitted to."""

    features: Features
    members: Sequence[Callable[[Array], Array]]
    mean: float = 0.0
    deviation: float = 1.0

    def __call__(self, observations: Array, actions: Array, ended: Array | bool = False) -> Array:
        """The reward of each step, given its action and the observation that followed."""
        return self.of_inputs(self.features(observations, actions, ended))

    def of_inputs(self, inputs: Array) -> Array:
        outputs = np.add.reduce([member(inputs) for member in self.members])
        total = outputs[:, 0] + PROGRESS_GAIN * outputs[:, 1]
        return np.asarray((total / len(self.members) - self.mean) / self.deviation)

    def of_states(self, observations: Array) -> Array:
        """The reward for reaching each observation, with the action left out."""
        inputs = self.features(observations, self.features.actions.zeros(len(observations)))
        inputs[:, observations.shape[1] :] = 0
        return self.of_inputs(inputs)

    def along(self, clip: Clip) -> Array:
        """The reward of each step of a clip."""
        return self.of_inputs(self.features.of_clip(clip))


class PreferenceUpdate(NamedTuple):
    """The record of one network's update from one minibatch of choices."""

    targets: Array
    worths: Array  # of (pair, side), before the update
    worths_after: Array
    rate: float


class RewardModel:
    """The ensemble, as it learns."""

    def __init__(
        self,
        task: Task,
        settings: PreferenceSettings,
        rng: np.random.Generator,
        loss_gradient: LossGradient = preference_gradient,
    ) -> None:
        self._settings = settings
        self._loss_gradient = loss_gradient
        self.features = Features(task)
        sizes = (self.features.size, *HIDDEN, 2)
        self.members = [CompiledNetwork(random_layers(sizes, ACTIVATION, 0.1, rng)) for _ in range(MEMBERS)]
        self.reward = LearntReward(self.features, self.members)  # for the training thread only
        self.update_record: PreferenceUpdate | None = None

    def fit(self, inputs: Array, targets: Array, updates: int, rng: np.random.Generator) -> None:
        """Update each network so many times. `inputs` are from `Features.of_pairs`, and `targets` are each pair's y."""
        length = inputs.shape[2]
        sampled = min(self._settings.fit_steps, length)
        for member in self.members:
            batches = rng.integers(len(inputs), size=(updates, BATCH_PAIRS))
            places = ((np.arange(sampled) + rng.random((updates, 1))) * length / sampled).astype(int)
            places[:, 0] = 0
            places[:, -1] = length - 1
            rates = np.linspace(self._settings.fit_rate, 0, updates, endpoint=False).tolist()  # falling, so it settles
            for choices, steps, rate in zip(batches, places, rates, strict=True):
                batch = inputs.take(choices, 0).take(steps, 2)
                worths = self.update(member, batch, targets[choices], rate)
                if member is self.members[-1] and rate == rates[0]:  # the largest step, and so the clearest to show
                    after = clip_worths(member(batch.reshape(-1, self.features.size)), len(batch))
                    self.update_record = PreferenceUpdate(targets[choices], worths, after, rate)
        some_steps = inputs[:, :, :: max(1, length // sampled)].reshape(-1, self.features.size)
        self.reward = self._scaled_reward(some_steps)

    def _scaled_reward(self, steps: Array) -> LearntReward:
        """The reward, scaled to deviation 1 over these inputs, and shifted so that their mean is 0.

        Where every ending is a fall, a fall's reward is 0 instead, so that no fit changes its value.
        """
        unscaled = LearntReward(self.features, self.members)
        rewards = unscaled.of_inputs(steps)
        zero = rewards.mean()
        if self.features.endings_are_alike:
            any_observation = np.zeros((1, self.features.observed), np.float32)
            [zero] = unscaled(any_observation, self.features.actions.zeros(1), ended=True)
        return replace(unscaled, mean=float(zero), deviation=float(rewards.std()) or 1.0)

    def update(self, member: CompiledNetwork, inputs: Array, targets: Array, rate: float) -> Array:
        """Take one step down the weighted loss of a minibatch of pairs. Returns the clips' worths from before it."""
        pairs, _, steps, width = inputs.shape
        worths = clip_worths(member.forward(inputs.reshape(-1, width)), pairs)
        left, right = worths.T
        errors = trust(left, right, targets) * self._loss_gradient(left, right, targets)
        gradient = np.multiply.outer(np.stack([errors, -errors], 1) / pairs, _weights_of_outputs(steps))
        member.descend(gradient.reshape(-1, 2), rate)
        member.weights *= 1 - rate * self._settings.fit_decay
        return worths

    def worths(self, inputs: Array) -> Array:
        """Each network's R of each clip, as an array of (network, pair, side)."""
        flat = inputs.reshape(-1, self.features.size)
        return np.array([clip_worths(member(flat), len(inputs)) for member in self.members])

    def disagreement(self, pairs: Sequence[Pair]) -> Array:
        """For each pair, the variance of p among the networks."""
        left, right = np.moveaxis(self.worths(self.features.of_pairs(pairs)), 2, 0)
        return np.asarray(chance_of_left(left, right).var(0))

    def freeze(self) -> LearntReward:
        """The reward as it is now, for any thread."""
        return replace(self.reward, members=[member.freeze() for member in self.members])

    def state(self) -> dict[str, Any]:
        scaling = {"mean": self.reward.mean, "deviation": self.reward.deviation}
        return scaling | {"members": [member.state() for member in self.members]}

    def restore(self, state: dict[str, Any]) -> None:
        for member, stored in zip(self.members, state["members"], strict=True):
            member.restore(stored)
        self.reward = replace(self.reward, mean=float(state["mean"]), deviation=float(state["deviation"]))

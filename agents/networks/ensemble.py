"""A learnt model of a task: several networks that each predict how an action changes the observation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Vector

from .compiled import padded
from .ensemble_kernels import Packed, roll_out
from .functions import Layers
from .products import LANES

NO_SINE = -1


def output_places(space: Vector) -> Array:
    """For each predicted quantity, its place in the observation and `NO_SINE`, or the places of its cosine and sine.

    An angle is predicted as one quantity, so that its cosine and sine stay on the circle.
    """
    angles = {angle.cos: angle.sin for angle in space.angles}
    return np.array([(k, angles.get(k, NO_SINE)) for k in range(space.size) if k not in angles.values()], np.int64)


def changes_between(obs: Array, next_obs: Array, places: Array) -> Array:
    """How much each quantity of `output_places` differs between observations. An angle goes the shorter way round."""
    first, second = places.T
    turn_sines = obs[..., first] * next_obs[..., second] - obs[..., second] * next_obs[..., first]
    turn_cosines = obs[..., first] * next_obs[..., first] + obs[..., second] * next_obs[..., second]
    return np.where(second == NO_SINE, next_obs[..., first] - obs[..., first], np.arctan2(turn_sines, turn_cosines))


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A frozen ensemble.

    A member's inputs are the scaled observation, the action, and the action's trend within the step. Its outputs are
    the mean of each quantity's change, in `units`, and then the logarithm of each change's deviation.
    """

    members: list[Layers]
    shift: Array
    scale: Array
    places: Array  # see `output_places`
    units: Array  # of each quantity's change

    def __post_init__(self) -> None:
        if len({(member.sizes, member.activation) for member in self.members}) != 1:
            raise ValueError("the ensemble's networks differ in shape")
        first = self.members[0]
        variables, quantities = len(self.shift), len(self.places)
        shapes = self.shift.shape, self.scale.shape, self.places.shape, self.units.shape
        if shapes != ((variables,), (variables,), (quantities, 2), (quantities,)) or first.outputs != 2 * quantities:
            raise ValueError("the ensemble's scaling does not match its networks")
        if self.action_size < 1 or first.inputs != variables + 2 * self.action_size:
            raise ValueError("the ensemble's networks do not take an observation and an action")
        named = [*self.places[:, 0], *(place for place in self.places[:, 1] if place != NO_SINE)]
        if sorted(named) != list(range(variables)):
            raise ValueError("the ensemble does not predict each observed number once")

    def __reduce__(self) -> tuple[Any, ...]:
        return Ensemble, (self.members, self.shift, self.scale, self.places, self.units)  # `_packed` holds addresses

    @property
    def action_size(self) -> int:
        """The numbers in an action: one for each dimension, or one for each discrete choice."""
        return (self.members[0].inputs - len(self.shift)) // 2

    @cached_property
    def _packed(self) -> Packed:
        matrices, biases = [], []
        for member in self.members:
            layers = list(member.layers)
            matrix, bias = layers[0]
            layers[0] = matrix[: -self.action_size], bias  # a planned action is held, so it has no trend
            matrix, bias = layers[-1]
            layers[-1] = matrix[:, : len(self.units)] * self.units, bias[: len(self.units)] * self.units
            matrices.append(np.concatenate([matrix.ravel() for matrix, _ in layers]))
            biases.append(np.concatenate([bias.repeat(LANES) for _, bias in layers]))
        aligned_biases = padded(np.size(biases)).reshape(len(biases), -1)
        aligned_biases[:] = biases
        return Packed(
            sizes=np.array([len(layers[0][0]), *(len(bias) for _, bias in layers)], np.int64),
            matrices=np.array(matrices, np.float32),
            biases=aligned_biases,
            relu=self.members[0].activation == "relu",
            shift=np.array(self.shift, np.float32),
            scale=np.array(self.scale, np.float32),
            places=np.array(self.places, np.int64),
        )

    def futures(self, starts: Array, actions: Array) -> Array:
        """What each member predicts from `starts` of (future, variable), under `actions` of (future, time, number).

        The result is of (variable, time, member, future), and begins with the starts. Each variable's numbers lie
        together, so that a reward is quick to work out from them.
        """
        count, times, _ = actions.shape
        whole = count + -count % LANES
        first = np.zeros((len(self.shift), whole), np.float32)
        first[:, :count] = starts.T
        held = np.zeros((self.action_size, times, whole), np.float32)
        held[..., :count] = actions.T
        futures = np.empty((len(first), times + 1, len(self.members), whole), np.float32)
        room = padded(3 * LANES * max(self.members[0].sizes)).reshape(3, -1)
        roll_out(self._packed, first, held, futures, room)
        return futures[..., :count]

    def state(self) -> dict[str, Any]:
        arrays = {"shift": self.shift, "scale": self.scale, "places": self.places, "units": self.units}
        return {"members": [member.state() for member in self.members]} | arrays

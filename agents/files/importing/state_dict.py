"""A plain torch `state_dict` of an MLP. It holds the layers' sizes, but not what lay between them or came after."""

import re
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from upright.agents.networks.functions import ACTIVATIONS, Layers
from upright.agents.policies.heads import Kind
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Continuous, States
from upright.sim.core.task import Task

from .weights import gaussian, input_width, seeing, unscaled

OUTPUTS = ("tanh", "linear")  # of a continuous action: squashed to its range, or in its own units
_Layers = dict[str, tuple[Array, Array]]
# What a checkpoint may hold beside its actor, in the order in which each is set aside.
_BESIDES = (r"target|old", r"critic|value|baseline|std|sigma|(?<![a-z])(v|vf|val|qf?\d)(?![a-z])")


class Reading(NamedTuple):
    """One way to take the weights."""

    activation: str
    output: str = ""

    def __str__(self) -> str:
        return self.activation + f", with a {self.output} output" * bool(self.output)


def _linear_layers(weights: dict[str, Array]) -> _Layers:
    layers = {}
    for name, array in weights.items():
        stem, _, part = name.rpartition(".")
        if array.ndim > 2 or part.startswith(("running_", "weight_")) or (part == "weight" and array.ndim == 1):
            kind = "convolutional" if array.ndim > 2 else "recurrent" if "_l" in part else "normalising"
            raise UserError(f"its '{name}' belongs to a {kind} layer. Only an MLP of Linear layers can be imported.")
        if part == "weight" and array.ndim == 2:
            layers[stem] = array.T, weights.get(f"{stem}.bias".lstrip("."), np.zeros(len(array), np.float32))
    if not layers:
        raise UserError("it is a torch file, but holds no Linear layer's weight. Save the model's state_dict().")
    return layers


def _actor(layers: _Layers, task: Task) -> list[tuple[Array, Array]]:
    """The layers that lead, in the order saved, from the task's observation to its actions."""
    space, chains, kept = task.action_space, [], layers
    for beside in ("$^", *_BESIDES):
        kept = {name: one for name, one in kept.items() if not re.search(beside, name, re.IGNORECASE)} or kept
        if all(one.shape[1] == len(after) for (one, _), (after, _) in pairwise(kept.values())):
            chains.append(list(kept.values()))
    for *body, (matrix, bias) in reversed(chains):
        if len(bias) == 1 and space.size == 2 and not space.continuous:  # one logit, for the second action
            matrix, bias = np.hstack([0 * matrix, matrix]), np.r_[0, bias]
        found = [*body, (matrix, bias)]
        if len(found[0][0]) in (input_width(task), task.observation_space.size) and len(bias) == space.size:
            return found
    if chains:
        raise UserError(
            f"its network takes {len(chains[0][0][0])} numbers and gives {len(chains[0][-1][1])}, but {task.name} has "
            f"{input_width(task)} and {space.size}. Is it for another task?"
        )
    shapes = ", ".join(f"{name} {matrix.shape[0]}→{matrix.shape[1]}" for name, (matrix, _) in layers.items())
    raise UserError(f"its layers do not form one chain: {shapes[:400]}. Save the state_dict of the actor alone.")


class StateDict:
    def __init__(self, weights: dict[str, Array], task: Task) -> None:
        self.task, self.layers = task, _actor(_linear_layers(weights), task)
        if isinstance(states := task.observation_space, States) and len(self.layers[0][0]) != input_width(task):
            # It took the numbers as they are, which is a linear map of their one-hot vectors.
            (matrix, bias), parts = self.layers[0], zip(states.variables, states.sizes, strict=True)
            values = np.concatenate([one.centre + np.arange(size) for one, size in parts])
            self.layers[0] = values[:, None] * np.repeat(matrix, states.sizes, axis=0), bias
        deviations = (one for name, one in weights.items() if re.search("log_?std$", name, re.IGNORECASE))
        self._log_deviations = next((one.ravel() for one in deviations if one.size == task.action_space.size), None)

    def readings(self, activation: str | None = None, output: str | None = None) -> list[Reading]:
        """Those that agree with what is given."""
        activations = [activation] if activation else ACTIVATIONS[: 1 + (len(self.layers) > 1)]
        outputs = ([output] if output else OUTPUTS) if self.task.action_space.continuous else [""]
        return [Reading(*pair) for pair in product(activations, outputs)]

    def policy(self, reading: Reading) -> Policy:
        actor, space = Layers(self.layers, reading.activation), self.task.action_space
        kind: Kind = "direct" if space.continuous else "scores"
        if isinstance(space, Continuous) and reading.output == "linear":
            kind, actor = "gaussian", gaussian(actor, self._log_deviations, space)
        settings = {"imported_from": "a torch state_dict", "scale_inputs": False, "input_gain": 1.0}
        return Policy.for_task(
            self.task, "imported", kind, seeing(self.task, actor), *unscaled(self.task), settings=settings
        )

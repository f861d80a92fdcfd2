"""The gradient of a loss that a plugin writes in torch.

A network's outputs become a tensor, the loss is differentiated with respect to that tensor, and the network's own
engine does the rest. torch is imported only when a plugin has such a loss.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.memory import Batch
from upright.agents.networks.critics import Critics
from upright.agents.policies.deviations import LOG_DEVIATIONS
from upright.agents.policies.heads import Distribution, Gaussian, Softmax
from upright.agents.support.extras import require
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.masks import MASKED
from upright.sim.core.user_code import what_went_wrong

Tensor = Any  # torch's, which is not imported until it is needed
LOSSES = ("loss", "actor_loss", "critic_loss")  # the names of the methods


class Tensors:
    """A batch as a loss sees it: each attribute is a tensor with a row for each sample."""

    def __init__(self, arrays: dict[str, Any]) -> None:
        torch = require("torch")
        vars(self).update({name: torch.tensor(array) for name, array in arrays.items()})

    def __getattr__(self, name: str) -> Tensor:
        raise AttributeError(f"this batch has no '{name}'. It has {', '.join(vars(self))}")


class Chosen(NamedTuple):
    """The actions that SAC's or TD3's actor chooses for a batch. A loss can be differentiated through each tensor."""

    actions: Tensor
    q: Tensor  # the critics' value of each: in SAC the lower one's, and in TD3 the first one's
    log_probs: Tensor = None  # TD3 has neither this nor the next two
    mean: Tensor = None  # of the Gaussian, before tanh
    deviation: Tensor = None


def _refusing_mixed_shapes(count: int, place: str) -> AbstractContextManager[Any]:
    """A context that refuses arithmetic between the shapes (count,) and (count, 1).

    torch would pair every sample with every other, and the agent would learn nonsense without any error.
    """
    torch = require("torch")

    class Watcher(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            shapes = {tuple(one.shape) for one in args if isinstance(one, torch.Tensor)}
            result = function(*args, **kwargs or {})
            paired = getattr(result, "shape", None) == (count, count) or function.__name__.endswith("_loss")
            if count > 1 and {(count,), (count, 1)} <= shapes and paired:
                raise UserError(
                    f"{place} combines the shapes ({count},) and ({count}, 1), which pairs every sample with every "
                    "other. Add [:, 0] to the column. If you do mean every pair, add [None] to the other."
                )
            return result

    return Watcher()


def _gradient(learner: Any, name: str, outputs: Array, view: Callable[[Tensor], Any], **arrays: Any) -> Array:
    """d loss / d outputs, for the learner's method of this name. `view` makes its first argument from the outputs."""
    torch = require("torch")
    method, leaf = getattr(learner, name), torch.tensor(outputs, requires_grad=True)
    place = f"{method.__code__.co_filename}, line {method.__code__.co_firstlineno}: {name}()"
    reading = f"own {name.replace('_', ' ')}"
    arguments = view(leaf.clone()), Tensors(arrays)
    with nullcontext() if reading in learner.latest else _refusing_mixed_shapes(len(outputs), place):  # it is slow
        loss = method(*arguments)
    if not isinstance(loss, torch.Tensor):
        raise UserError(f"{place} must return a torch tensor, and it returned {type(loss).__name__}.")
    if loss.numel() != 1:
        raise UserError(f"{place} must return one number, not the shape {tuple(loss.shape)}. End it with .mean().")
    try:
        (gradient,) = torch.autograd.grad(loss, leaf, allow_unused=True) if loss.requires_grad else (None,)
    except RuntimeError as error:
        raise UserError(f"{place} cannot be differentiated. {what_went_wrong(error)}.") from error
    if gradient is None:
        raise UserError(f"{place} has no gradient. Work it out from its first argument, without .detach() or NumPy.")
    learner.latest[reading] = loss.item()
    return np.where(outputs == MASKED, np.float32(0), gradient.numpy())  # an illegal action's output is not learnt


def _replayed(batch: Batch) -> dict[str, Array]:
    return {name: getattr(batch, name) for name in ("obs", "actions", "returns", "next_obs", "discounts")}


def q_gradient(learner: Any, q: Array, batch: Batch, targets: Array, weights: Array | None) -> Array:
    """The gradient of DQN's `loss`, at Q(S, ·)."""
    weights = np.ones_like(targets) if weights is None else weights
    return _gradient(learner, "loss", q, lambda outputs: outputs, **_replayed(batch), targets=targets, weights=weights)


def _mean_and_deviation(outputs: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_deviation = outputs.chunk(2, dim=1)
    return mean, log_deviation.clamp(*LOG_DEVIATIONS).exp()


def policy_gradient(learner: Any, pi: Distribution, **arrays: Array) -> Array:
    """The gradient of a policy-gradient method's `actor_loss`, at the actor's outputs."""
    distributions = require("torch").distributions
    if type(pi) not in (Softmax, Gaussian):
        raise UserError(f"{learner.title} has a head of its own, so override `actor_gradient`, not `actor_loss`.")

    def in_torch(outputs: Tensor) -> Any:
        if not pi.continuous:
            return distributions.Categorical(logits=outputs, validate_args=False)
        normal = distributions.Normal(*_mean_and_deviation(outputs), validate_args=False)
        return distributions.Independent(normal, 1, validate_args=False)

    return _gradient(learner, "actor_loss", pi.outputs, in_torch, **arrays)


def critic_gradient(learner: Any, outputs: Array, columns: Array | int = 0, **arrays: Array) -> Array:
    """The gradient of `critic_loss`, at a critic's outputs. `columns` picks the output that values each sample."""
    rows = np.arange(len(outputs))
    return _gradient(learner, "critic_loss", outputs, lambda tensor: tensor[rows, columns], **arrays)


def fit_critics(learner: Any, critics: Critics, batch: Batch, targets: Array, rate: float) -> Array:
    """As `Critics.fit`, down the learner's `critic_loss`."""
    inputs = np.hstack([batch.obs, batch.actions])
    errors = []
    for network in critics.networks:
        outputs = network.forward(inputs)
        network.descend(critic_gradient(learner, outputs, **_replayed(batch), targets=targets), rate)
        errors.append(targets - outputs[:, 0])
    return np.array(errors)


def chosen_gradient(
    learner: Any, outputs: Array, noise: Array | None, q: Array, dq_da: Array, batch: Batch, **arrays: Any
) -> Array:
    """The gradient of SAC's or TD3's `actor_loss`, at the actor's outputs. `noise` is SAC's ε.

    The critics stay on their own engine. Their value `q` and its slope `dq_da` are all that the chain rule needs.
    """
    torch = require("torch")

    def valued(actions: Tensor) -> Tensor:
        return torch.tensor(q) + ((actions - actions.detach()) * torch.tensor(dq_da)).sum(1)

    def in_torch(tensor: Tensor) -> Chosen:
        if noise is None:
            return Chosen(tensor.tanh(), valued(tensor.tanh()))
        mean, deviation = _mean_and_deviation(tensor)
        epsilon = torch.tensor(noise)
        before_tanh = mean + deviation * epsilon
        log_density = -(epsilon**2 + math.log(math.tau)) / 2 - deviation.log()
        log_slope = 2 * (math.log(2) - before_tanh - torch.nn.functional.softplus(-2 * before_tanh))  # log(1 - a²)
        actions = before_tanh.tanh()
        return Chosen(actions, valued(actions), (log_density - log_slope).sum(1), mean, deviation)

    return _gradient(learner, "actor_loss", outputs, in_torch, **_replayed(batch), **arrays)

"""Tensors out of a torch file, and what it takes to make an actor of them."""

import io
import pickle
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from upright.agents.networks.functions import Function, Layers
from upright.agents.networks.one_hot import OneHot
from upright.agents.policies.heads import LOG_DEVIATIONS
from upright.agents.support.disk import MB
from upright.agents.support.extras import require
from upright.agents.support.file_kinds import STATE_DICT
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Continuous, States
from upright.sim.core.task import Task

MAX_BYTES = 512 * MB  # a file, and its weights once unpacked
_MAX_DEPTH = 3  # of dictionaries within a checkpoint


def check_unpacked(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise UserError(f"it unpacks to {size / MB:,.0f} MB, and the limit is {limit / MB:,.0f} MB.")


def _tensors(found: Any, kind: type, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(found, kind):
        yield ".".join(path), found
    elif isinstance(found, Mapping | list | tuple) and len(path) < _MAX_DEPTH and len(found) <= 200:
        for key, inner in found.items() if isinstance(found, Mapping) else enumerate(found):
            if not re.match("optim|scheduler|rng", str(key), re.IGNORECASE):
                yield from _tensors(inner, kind, (*path, str(key)))


def load_weights(packed: bytes, exact: bool = False) -> dict[str, Array]:
    """By their dotted names. Unless they have to be `exact`, other kinds of float become float32."""
    if packed.startswith(b"PK"):  # all but the oldest torch files are archives
        with zipfile.ZipFile(io.BytesIO(packed)) as inner:
            check_unpacked(sum(info.file_size for info in inner.infolist()))
    torch = require("torch")
    try:
        with torch.serialization.safe_globals(_NUMPY_NUMBERS):
            found = torch.load(io.BytesIO(packed), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        named = re.search(r"GLOBAL ([\w.]+)", str(error))
        raise UserError(
            f"it holds a pickled module or other object{f' ({named[1][:80]})' if named else ''}. That is pickled code, "
            f"which Upright never runs. {STATE_DICT}"
        ) from None
    tensors = dict(_tensors(found, torch.Tensor))
    check_unpacked(sum(4 * tensor.numel() for tensor in tensors.values()))  # a view can be vast
    if exact and (odd := {tensor.dtype for tensor in tensors.values()} - {torch.float32}):
        raise UserError(f"it has {odd.pop()} weights, and only float32 ones can be carried over.")
    return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}


# A checkpoint often keeps its mean score beside the weights.
_NUMPY_NUMBERS = [
    *((np.float64(0).__reduce__()[0], f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")),
    *(np.dtype, np.dtypes.Float64DType, np.dtypes.Float32DType, np.dtypes.Int64DType, np.dtypes.Int32DType),
]


def input_width(task: Task) -> int:
    """Of a network that sees each countable part as a one-hot vector, as Gymnasium and Stable-Baselines3 have it."""
    return sum(space.sizes) if isinstance(space := task.observation_space, States) else space.size


def seeing(task: Task, network: Function) -> Function:
    return OneHot(network, space.sizes) if isinstance(space := task.observation_space, States) else network


def unscaled(task: Task) -> tuple[Array, Array]:
    """A policy's shift and scale."""
    shift = np.array([one.centre * task.finite for one in task.observation_space.variables], np.float32)
    return shift, np.ones_like(shift)


def with_deviations(means: Layers, matrix: Array, bias: Array) -> Layers:
    """The same network with an output for each log σ too."""
    last = means.layers[-1]
    return Layers([*means.layers[:-1], (np.hstack([last[0], matrix]), np.r_[last[1], bias])], means.activation)


def gaussian(means: Layers, log_deviations: Array | None, space: Continuous) -> Layers:
    """Of a network that acts in the task's units, where an actor here acts in shares of their ranges."""
    low, high = space.bounds.reshape(2, -1)
    half, (matrix, bias) = np.where(high > low, (high - low) / 2, 1), means.layers[-1]
    shares = Layers([*means.layers[:-1], (matrix / half, (bias - (high + low) / 2) / half)], means.activation)
    logs = np.full(len(half), LOG_DEVIATIONS[0]) if log_deviations is None else log_deviations - np.log(half)
    return with_deviations(shares, np.zeros_like(matrix), logs)

"""VecNormalize's statistics, out of its pickle or a JSON file.

The pickle is only parsed: every class and function that it names is replaced by a stand-in that keeps its arguments.
"""

import io
import json
import pickle
import pickletools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from upright.agents.support.disk import MB, exists, reading
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.reader import width
from upright.sim.core.task import Task

EXPORT = (
    'Where it was trained, export them: json.dump({"mean": env.obs_rms.mean.tolist(), "var": env.obs_rms.var.tolist(), '
    '"clip_obs": env.clip_obs}, open("statistics.json", "w"))'
)
_NO_LIMIT = 1e30


class Statistics(NamedTuple):
    """The network saw `((obs - shift) * scale).clip(-limits, limits)`; all three are None if it saw `obs`."""

    shift: Array | None = None
    scale: Array | None = None
    limits: Array | None = None
    reward_scale: float | None = None  # None if that is not known


class _StandIn(dict[Any, Any]):
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> "_StandIn":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def extend(self, _: Any) -> None:
        pass


class _Parser(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("StandIn", (_StandIn,), {})


def _parsed(data: bytes) -> Any:
    for operation, argument, _ in pickletools.genops(data):  # this refuses a length that the file does not have
        if operation.name.endswith("PUT") and int(argument or 0) > len(data):
            raise ValueError("a pickle's memo is too large")
    return _Parser(io.BytesIO(data)).load()


def _array(found: Any) -> Array:
    """NumPy pickles an array as a state, or under protocol 5 as a buffer; and a number as its type and its bytes."""
    if not isinstance(found, _StandIn):
        return np.asarray(found, float).ravel()
    parts = [*(found.state or ()), *found.arguments]
    kind = next(part for part in parts if isinstance(part, _StandIn))
    dtype = np.dtype({"f4": "f4", "f8": "f8"}[kind.arguments[0]]).newbyteorder(kind.state[1])
    return np.frombuffer(next(part for part in parts if isinstance(part, bytes | bytearray)), dtype).astype(float)


def _from_pickle(data: bytes) -> dict[str, Any]:
    def moments(running: Any) -> dict[str, Any]:
        return {name: _array(running.state[name]) for name in ("mean", "var")}

    state = _parsed(data).state
    found = {name: _array(state[name]).item() for name in ("clip_obs", "epsilon")}
    found["reward_var"] = moments(state["ret_rms"])["var"].item() if state["norm_reward"] else 1 - found["epsilon"]
    if not state["norm_obs"]:
        return found | {"mean": None}
    if type(seen := state["obs_rms"]) is dict:
        return found | {"parts": {key: moments(one) for key, one in seen.items()}}
    return found | moments(seen)


def read_statistics(path: Path, task: Task) -> Statistics:
    with reading(path, "statistics", 16 * MB):
        if (data := path.read_bytes())[:1] != b"\x80":
            found = json.loads(data)
        else:
            try:
                found = _from_pickle(data)
            except Exception:
                raise UserError(f"it cannot be taken for VecNormalize's without running it. {EXPORT}") from None
        epsilon, clip = float(found.get("epsilon", 1e-8)), float(found.get("clip_obs", 10))
        rewards = float((found["reward_var"] + epsilon) ** -0.5) if "reward_var" in found else None
        if "parts" not in found and found["mean"] is None:
            return Statistics(reward_scale=rewards)
        parts, tree = [(found, task.observation_space.size)], task.reader.tree if task.reader else {}
        if "parts" in found:
            parts = [
                (found["parts"].get(key), width(node)) for key, node in zip(tree["keys"], tree["parts"], strict=True)
            ]
        columns = []
        for part, size in parts:
            mean, var = (_array(part[name]) for name in ("mean", "var")) if part else (np.zeros(size), np.ones(size))
            if task.finite or not len(mean) == len(var) == size:
                raise UserError(f"it is for {len(mean)} observed numbers, unlike {task.name}.")
            if not (np.isfinite([mean, var]).all() and var.min() + epsilon > 0 < clip):
                raise UserError("its means and variances have to be finite, and the variances positive.")
            columns.append([mean, (var + epsilon) ** -0.5, np.full(size, min(clip, _NO_LIMIT) if part else _NO_LIMIT)])
        shift, scale, limits = np.hstack(columns).astype(np.float32)
        return Statistics(shift, scale, limits, rewards)


def statistics_beside(model: Path) -> Path | None:
    """Where RL Zoo keeps those of this very model."""
    return place if exists(place := model.with_suffix("") / "vecnormalize.pkl") else None

"""Read a Stable-Baselines3 PPO, A2C or DQN model, without that library and without running any of the file.

The archive's `data` member is JSON. Beside each pickled value, which is never decoded, it keeps a readable summary,
and those summaries are all that is used here. The weights load with `weights_only=True`.
"""

import io
import json
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.networks.functions import Layers
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import MB, reading
from upright.agents.support.tensor_tree import all_finite
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

MAX_BYTES = 512 * MB  # the archive, and its weights once unpacked
MAX_DATA_BYTES = 32 * MB
_POLICY_MODULES = {"stable_baselines3.common.policies": "actor-critic", "stable_baselines3.dqn.policies": "dqn"}
_ACTIVATIONS = {f"<class 'torch.nn.modules.activation.{name}'>": name.lower() for name in ("Tanh", "ReLU")}
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
# Policy options that leave the forward pass of a vector observation as it is.
_HARMLESS = {
    *(":type:", ":serialized:", "net_arch", "activation_fn", "ortho_init", "log_std_init", "normalize_images"),
    *("optimizer_class", "optimizer_kwargs", "share_features_extractor"),
}


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise UserError(f"it has no '{name}' member, so it is not a Stable-Baselines3 model.")
    _check_unpacked(archive.getinfo(name).file_size, limit)
    with archive.open(name) as member:
        return member.read(limit)


def _check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"it unpacks to {size / MB:,.0f} MB, and the limit is {limit / MB:,.0f} MB.")


def _weights(packed: bytes) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(packed)) as inner:  # a torch file is an archive too
        _check_unpacked(sum(info.file_size for info in inner.infolist()), MAX_BYTES)
    import torch

    try:
        tensors = torch.load(io.BytesIO(packed), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError("its weights hold pickled code, which Upright never runs.") from None
    _check_unpacked(sum(4 * tensor.numel() for tensor in tensors.values()), MAX_BYTES)  # a view can be vast
    if odd := {tensor.dtype for tensor in tensors.values()} - {torch.float32}:
        raise UserError(f"it has {odd.pop()} weights, and only float32 ones can be carried over.")
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}


def _take_layers(weights: dict[str, Array], body: str, head: str | None, activation: str) -> Layers:
    """Remove the layers `body.0`, `body.2`, ... and then `head` from the weights."""
    names: list[str] = []
    while f"{body}.{2 * len(names)}.weight" in weights:
        names.append(f"{body}.{2 * len(names)}")
    names += [head] if head else []
    return Layers([(weights.pop(f"{name}.weight").T, weights.pop(f"{name}.bias")) for name in names], activation)


def _describe(data: dict[str, Any]) -> tuple[str, str]:
    """The algorithm and the activation, refusing whatever would not act the same here."""
    module = data["policy_class"].get("__module__", "unknown")
    if module not in _POLICY_MODULES:
        raise UserError(f"its policy comes from '{module}'. Only the MlpPolicy of PPO, A2C and DQN can be imported.")
    for space, kind in (("observation_space", "Box"), ("action_space", "Discrete")):
        if not (found := data[space][":type:"]).endswith(f".{kind}'>"):
            raise UserError(f"its {space.replace('_', ' ')} is {found}, and only {kind} can be imported.")
    if int(re.findall(r"-?\d+", str(data["action_space"].get("start", 0)))[-1]) != 0:
        raise UserError("its actions do not start at 0.")
    # PPO and A2C keep an "original" observation only under VecNormalize. DQN always does, so there it cannot be told.
    if data.get("_last_original_obs") is not None and _POLICY_MODULES[module] != "dqn":
        raise UserError("it was trained with VecNormalize, whose statistics are in a separate pickle.")
    options = {key: value for key, value in data.get("policy_kwargs", {}).items() if value not in (None, {}, _FLATTEN)}
    if unknown := sorted(set(options) - _HARMLESS):
        raise UserError(f"its policy option {unknown[0]} = {str(options[unknown[0]])[:80]} cannot be carried over.")
    algorithm = "dqn" if _POLICY_MODULES[module] == "dqn" else "ppo" if "clip_range" in data else "a2c"
    if "activation_fn" not in options:
        return algorithm, "relu" if algorithm == "dqn" else "tanh"
    if options["activation_fn"] not in _ACTIVATIONS:
        raise UserError(f"its activation is {options['activation_fn']}. Only Tanh and ReLU can be carried over.")
    return algorithm, _ACTIVATIONS[options["activation_fn"]]


def import_sb3(path: Path, task: Task) -> Policy:
    with reading(path, "model", MAX_BYTES):
        try:
            with zipfile.ZipFile(path) as archive:
                data = json.loads(_member(archive, "data", MAX_DATA_BYTES))
                algorithm, activation = _describe(data)
                found = tuple(data["observation_space"]["_shape"]), int(data["action_space"]["n"])
                if found != ((task.observation_space.size,), task.action_space.size):
                    raise UserError(
                        f"it observes the shape {found[0]} and has {found[1]} actions, but {task.name} has "
                        f"({task.observation_space.size},) and {task.action_space.size}. Is it for another task?"
                    )
                weights = _weights(_member(archive, "policy.pth", MAX_BYTES))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
            raise UserError(f"it is not a whole zip archive ({str(error)[:100]}).") from None
        if not all_finite(weights):
            raise UserError("its weights hold NaN or infinity.")
        if algorithm == "dqn":
            actor, critic = _take_layers(weights, "q_net.q_net", None, activation), None
            _take_layers(weights, "q_net_target.q_net", None, activation)
        else:
            actor = _take_layers(weights, "mlp_extractor.policy_net", "action_net", activation)
            critic = _take_layers(weights, "mlp_extractor.value_net", "value_net", activation)
        if weights:
            raise UserError(f"its layer '{min(weights)}' is not part of a plain MlpPolicy.")
        if (actor.inputs, actor.outputs) != (task.observation_space.size, task.action_space.size):
            raise UserError("its weights have the wrong shape for its spaces.")
        shift, scale = np.zeros(actor.inputs, np.float32), np.ones(actor.inputs, np.float32)
        settings = {"imported_from": "Stable-Baselines3", "scale_inputs": False, "input_gain": 1.0}
        return Policy(
            task.name, task.params.model_dump(mode="json"), algorithm, "q" if algorithm == "dqn" else "logits", actor,
            shift, scale, critic, gamma=float(data["gamma"]), settings=settings,
            seed=int(data.get("seed") or 0), steps=int(data.get("num_timesteps", 0)),
        )  # fmt: skip

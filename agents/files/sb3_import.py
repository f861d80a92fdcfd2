"""Read a Stable-Baselines3 model of six algorithms, without that library and without running any of the file.

The archive's `data` member is JSON. Beside each pickled value, which is never decoded, it keeps a readable summary,
and those summaries are all that is used here. The weights load with `weights_only=True`.
"""

import io
import json
import math
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.networks.functions import Average, Layers
from upright.agents.policies.heads import HEADS, LOG_DEVIATIONS, Kind
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import MB, reading
from upright.agents.support.extras import require
from upright.agents.support.tensor_tree import all_finite
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Continuous
from upright.sim.core.task import Task

MAX_BYTES = 512 * MB  # the archive, and its weights once unpacked
MAX_DATA_BYTES = 32 * MB
_POLICY_MODULES = {f"stable_baselines3.{name}.policies": name for name in ("common", "dqn", "sac", "td3")}
_ACTIVATIONS = {f"<class 'torch.nn.modules.activation.{name}'>": name.lower() for name in ("Tanh", "ReLU")}
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
# Policy options that leave the forward pass of a vector observation as it is.
_HARMLESS = {
    *(":type:", ":serialized:", "net_arch", "activation_fn", "ortho_init", "log_std_init", "normalize_images"),
    *(
        "optimizer_class",
        "optimizer_kwargs",
        "share_features_extractor",
        "n_critics",
        "use_sde",
        "full_std",
        "use_expln",
    ),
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
    torch = require("torch")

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
    if (family := _POLICY_MODULES.get(module)) is None:
        raise UserError(
            f"its policy comes from '{module}'. Only the MlpPolicy of PPO, A2C, DQN, SAC, TD3 and DDPG can be imported."
        )
    for space, kinds in (("observation_space", ["Box"]), ("action_space", ["Discrete", "Box"])):
        if not (found := data[space][":type:"]).endswith(tuple(f".{kind}'>" for kind in kinds)):
            raise UserError(f"its {space.replace('_', ' ')} is {found}, and only {' or '.join(kinds)} can be imported.")
    if int(re.findall(r"-?\d+", str(data["action_space"].get("start", 0)))[-1]) != 0:
        raise UserError("its actions do not start at 0.")
    # PPO and A2C keep an "original" observation only under VecNormalize. The others always do, so it cannot be told.
    if data.get("_last_original_obs") is not None and family == "common":
        raise UserError("it was trained with VecNormalize, whose statistics are in a separate pickle.")
    if data.get("use_sde") and family == "sac":
        raise UserError("it is SAC with use_sde, whose actor clips its mean. That cannot be carried over.")
    options = {key: value for key, value in data.get("policy_kwargs", {}).items() if value not in (None, {}, _FLATTEN)}
    if unknown := sorted(set(options) - _HARMLESS):
        raise UserError(f"its policy option {unknown[0]} = {str(options[unknown[0]])[:80]} cannot be carried over.")
    algorithm = {"common": "ppo" if "clip_range" in data else "a2c"}.get(family, family)
    if algorithm == "td3" and (data["policy_delay"], data["target_noise_clip"]) == (1, 0):
        algorithm = "ddpg"
    if "activation_fn" not in options:
        return algorithm, "tanh" if family == "common" else "relu"
    if options["activation_fn"] not in _ACTIVATIONS:
        raise UserError(f"its activation is {options['activation_fn']}. Only Tanh and ReLU can be carried over.")
    return algorithm, _ACTIVATIONS[options["activation_fn"]]


def _check_spaces(data: dict[str, Any], task: Task) -> None:
    seen, acts, space = tuple(data["observation_space"]["_shape"]), data["action_space"], task.action_space
    if ("n" not in acts) != space.continuous:
        raise UserError(f"its actions are {'not ' * space.continuous}continuous, unlike those of {task.name}.")
    count = math.prod(acts["_shape"]) if space.continuous else int(acts["n"])
    if (seen, count) != ((task.observation_space.size,), space.size):
        raise UserError(
            f"it observes the shape {seen} and has {count} actions, but {task.name} has "
            f"({task.observation_space.size},) and {space.size}. Is it for another task?"
        )
    if isinstance(space, Continuous):  # the summary is the array as NumPy prints it
        bounds = [[float(word) for word in re.findall(r"[^\s\[\]]+", str(acts[end]))] for end in ("low", "high")]
        if not np.allclose(bounds, space.bounds.reshape(2, -1), rtol=1e-4):
            raise UserError(f"its actions run from {acts['low']} to {acts['high']}, unlike those of {task.name}.")


def _with_deviations(means: Layers, matrix: Array, bias: Array) -> Layers:
    """The same network with an output for each log σ too."""
    last = means.layers[-1]
    return Layers([*means.layers[:-1], (np.hstack([last[0], matrix]), np.r_[last[1], bias])], means.activation)


def _gaussian(means: Layers, log_deviations: Array, space: Continuous) -> Layers:
    """PPO and A2C act in the task's units, and an actor here in shares of their ranges."""
    low, high = space.bounds.reshape(2, -1)
    half, (matrix, bias) = np.where(high > low, (high - low) / 2, 1), means.layers[-1]
    shares = Layers([*means.layers[:-1], (matrix / half, (bias - (high + low) / 2) / half)], means.activation)
    # With use_sde the noise has no deviation of its own, and only the mean is kept.
    logs = log_deviations - np.log(half) if log_deviations.ndim == 1 else np.full(len(half), LOG_DEVIATIONS[0])
    return _with_deviations(shares, np.zeros_like(matrix), logs)


def _networks(
    weights: dict[str, Array], algorithm: str, activation: str, task: Task
) -> tuple[Kind, Layers, Layers | Average | None]:
    """Remove the actor and the critic from the weights, and their lagging copies too."""
    for name in [name for name in weights if name.partition(".")[0].endswith("_target")]:
        del weights[name]
    if algorithm == "dqn":
        return "q", _take_layers(weights, "q_net.q_net", None, activation), None
    if algorithm in ("ppo", "a2c"):
        actor = _take_layers(weights, "mlp_extractor.policy_net", "action_net", activation)
        critic = _take_layers(weights, "mlp_extractor.value_net", "value_net", activation)
        if isinstance(task.action_space, Continuous):
            return "gaussian", _gaussian(actor, weights.pop("log_std"), task.action_space), critic
        return "logits", actor, critic
    count = sum(f"critic.qf{n}.0.weight" in weights for n in range(len(weights)))
    critics = Average([_take_layers(weights, f"critic.qf{n}", None, activation) for n in range(count)])
    if algorithm != "sac":
        return "direct", _take_layers(weights, "actor.mu", None, activation), critics
    actor = _take_layers(weights, "actor.latent_pi", "actor.mu", activation)
    deviations = weights.pop("actor.log_std.weight").T, weights.pop("actor.log_std.bias")
    return "squashed", _with_deviations(actor, *deviations), critics


def import_sb3(path: Path, task: Task) -> Policy:
    with reading(path, "model", MAX_BYTES):
        try:
            with zipfile.ZipFile(path) as archive:
                data = json.loads(_member(archive, "data", MAX_DATA_BYTES))
                algorithm, activation = _describe(data)
                _check_spaces(data, task)
                weights = _weights(_member(archive, "policy.pth", MAX_BYTES))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
            raise UserError(f"it is not a whole zip archive ({str(error)[:100]}).") from None
        if not all_finite(weights):
            raise UserError("its weights hold NaN or infinity.")
        kind, actor, critic = _networks(weights, algorithm, activation, task)
        if weights:
            raise UserError(f"its layer '{min(weights)}' is not part of a plain MlpPolicy.")
        if (actor.inputs, actor.outputs) != (task.observation_space.size, task.action_space.size * HEADS[kind].width):
            raise UserError("its weights have the wrong shape for its spaces.")
        shift, scale = np.zeros(actor.inputs, np.float32), np.ones(actor.inputs, np.float32)
        settings = {"imported_from": "Stable-Baselines3", "scale_inputs": False, "input_gain": 1.0}
        return Policy(
            task.name, task.params.model_dump(mode="json"), algorithm, kind, actor, shift, scale, critic,
            gamma=float(data["gamma"]), settings=settings, seed=int(data.get("seed") or 0),
            steps=int(data.get("num_timesteps", 0)), bounds=task.action_space.bounds,
        )  # fmt: skip

"""A policy for use elsewhere: ONNX, or a torch.export program. Raw observations go in.

Out comes one score for each discrete action, or a continuous action in the task's own units. A policy that was
trained with action masks takes the mask from the observation, or else as a second input. A policy with a `history`
also takes its `memory`, and returns the next one.
"""

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from upright.agents.networks.functions import Average, Clipped, Function, Layers
from upright.agents.networks.one_hot import OneHot
from upright.agents.networks.tiles import PRIME, Table, Tiles
from upright.agents.networks.torch_engine import ModuleFunction, sequential
from upright.agents.policies.heads import Gaussian
from upright.agents.policies.planning import NOT_EXPORTED, PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import write_atomically
from upright.agents.support.extras import require
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError, notify
from upright.sim.core.inputs import InputLayout
from upright.sim.core.masks import MASKED, mask_places, masked, read_mask
from upright.sim.core.spaces import States


class _Tiles(nn.Module):
    """A tile-coded table as a torch module."""

    def __init__(self, tiles: Tiles) -> None:
        super().__init__()
        self.table, self.offsets = nn.Buffer(torch.tensor(tiles.table)), nn.Buffer(torch.tensor(tiles.offsets))
        self.multipliers = nn.Buffer(torch.tensor(tiles.multipliers[:-1]))
        self.grids = nn.Buffer(torch.tensor(np.arange(len(tiles.offsets)) * tiles.multipliers[-1]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        cells = torch.floor(x[:, None, :] + self.offsets).long()
        rows = ((cells * self.multipliers).sum(-1) + self.grids) % PRIME % len(self.table)
        return self.table[rows].sum(1)


class _Table(nn.Module):
    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = nn.Buffer(torch.tensor(table.table))
        self.strides = nn.Buffer(torch.tensor(np.cumprod((1, *table.sizes[:0:-1]))[::-1].copy()))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.table[(x.long() * self.strides).sum(-1)]


class _OneHot(nn.Module):
    def __init__(self, sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.variables = nn.Buffer(torch.tensor(np.repeat(range(len(sizes)), sizes)))
        self.values = nn.Buffer(torch.cat([torch.arange(size) for size in sizes]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x.long()[:, self.variables] == self.values).float()


class _Clip(nn.Module):
    def __init__(self, limits: Array) -> None:
        super().__init__()
        self.limits = nn.Buffer(torch.tensor(limits))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.minimum(torch.maximum(x, -self.limits), self.limits)


class _Letters(nn.Module):
    """Turns `flatten`'s number for each letter of a text into the policy's."""

    def __init__(self, numbers: dict[int, list[int]], inputs: int) -> None:
        super().__init__()
        changes = np.zeros((inputs, max(map(len, numbers.values()))), np.float32)
        for place, ours in numbers.items():
            changes[place, : len(ours)] = np.subtract(ours, range(len(ours)))
        self.changes = nn.Buffer(torch.tensor(changes))
        self.theirs = nn.Buffer(torch.arange(changes.shape[1], dtype=torch.float32))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + ((x[:, :, None] == self.theirs) * self.changes).sum(-1)


def _letters(policy: Policy) -> nn.Module:
    reader = policy.observes
    return _Letters(reader.letter_numbers, reader.size) if reader and reader.letter_numbers else nn.Identity()


class _Average(nn.ModuleList):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.stack([part(x) for part in self]).mean(0)


def _module(function: Function) -> nn.Module:
    match function:
        case Layers():
            return sequential(function)
        case Tiles():
            return _Tiles(function)
        case Table():
            return _Table(function)
        case OneHot():
            return nn.Sequential(_OneHot(function.sizes), _module(function.inner))
        case Clipped():
            return nn.Sequential(_Clip(function.limits), _module(function.inner))
        case Average():
            return _Average(map(_module, function.parts))
        case ModuleFunction():
            return copy.deepcopy(function.module)
    raise UserError(f"A policy made of {type(function).__name__} cannot be exported.")


class _Exported(nn.Module):
    """A policy as a torch module, from raw observations to its actor's outputs."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.shift, self.scale = nn.Buffer(torch.tensor(policy.shift)), nn.Buffer(torch.tensor(policy.scale))
        self.actor = _module(policy.actor)
        self.letters = _letters(policy)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        obs = self.letters(obs)
        scores: torch.Tensor = self.actor((obs - self.shift) * self.scale)
        return scores


class _Continuous(_Exported):
    """A policy as a torch module, from raw observations to continuous actions."""

    def __init__(self, policy: Policy, bounds: Array) -> None:
        super().__init__(policy)
        self.low, self.high = (nn.Buffer(torch.tensor(bound)) for bound in bounds)
        self.squashes = policy.head is not Gaussian

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        means = super().forward(obs)[:, : self.low.numel()].reshape(-1, *self.low.shape)
        actions = (self.high + self.low) / 2 + (self.high - self.low) / 2 * (means.tanh() if self.squashes else means)
        return torch.minimum(torch.maximum(actions, self.low), self.high)


class _Masked(nn.Module):
    """A policy as a torch module, in whose outputs an illegal action's score is `MASKED`."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.unmasked = _Exported(policy.on_inputs)
        places = mask_places(policy.mask_size, policy.actor.outputs, policy.combinations)
        self.places = nn.Buffer(torch.tensor(np.take(policy.mask_columns, places) if policy.mask_columns else places))

    def forward(self, obs: torch.Tensor, action_mask: torch.Tensor | None = None) -> torch.Tensor:
        values = obs if action_mask is None else action_mask
        legal = (values[:, self.places] != 0).all(-1)
        legal = legal | ~legal.any(-1, keepdim=True)
        return torch.where(legal, self.unmasked(obs), float(MASKED))


class _Hiding(nn.Module):
    """A policy that drops some numbers of each observation, as a torch module."""

    def __init__(self, policy: Policy, layout: InputLayout) -> None:
        super().__init__()
        self.on_inputs = _Masked(policy) if policy.mask_size else _on_inputs(policy.on_inputs)
        self.letters = _letters(policy)
        self.visible = nn.Buffer(torch.tensor(layout.visible))
        self.is_masked = bool(policy.mask_size)

    def see(self, obs: torch.Tensor) -> torch.Tensor:
        visible: torch.Tensor = self.letters(obs)[:, self.visible]
        return visible

    def decide(self, inputs: torch.Tensor, obs: torch.Tensor, action_mask: torch.Tensor | None) -> torch.Tensor:
        mask = [obs if action_mask is None else action_mask] if self.is_masked else []
        outputs: torch.Tensor = self.on_inputs(inputs, *mask)
        return outputs

    def forward(self, obs: torch.Tensor, action_mask: torch.Tensor | None = None) -> torch.Tensor:
        return self.decide(self.see(obs), obs, action_mask)


class _Remembering(nn.Module):
    """A policy with a history, as a torch module that is handed its memory and returns the next one.

    The memory is a 1, the last inputs, and the action that was chosen for them. It is all zeros at an episode's start.
    """

    def __init__(self, policy: Policy, layout: InputLayout) -> None:
        super().__init__()
        self.hiding = _Hiding(policy, layout)
        self.seen, self.size = len(layout.visible), layout.size
        self.numbers = nn.Buffer(torch.arange(layout.action_width))
        self.is_continuous = policy.bounds is not None
        low, high = np.zeros((2, 1), np.float32) if policy.bounds is None else policy.bounds.reshape(2, -1)
        self.middle = nn.Buffer(torch.tensor((high + low) / 2))
        self.half_range = nn.Buffer(torch.tensor(np.where(high > low, high - low, 1) / 2))

    def forward(
        self, obs: torch.Tensor, memory: torch.Tensor, action_mask: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        has_begun = memory[:, :1]
        last_inputs = memory[:, 1 : 1 + self.size]
        last_action = memory[:, 1 + self.size :]
        latest = self.hiding.see(obs)
        change = has_begun * (latest - last_inputs[:, : self.seen])
        inputs = torch.cat([latest, change, last_action, last_inputs[:, self.seen :]], 1)[:, : self.size]
        outputs = self.hiding.decide(inputs, obs, action_mask)
        if self.is_continuous:
            action = (outputs.flatten(1) - self.middle) / self.half_range
        else:
            action = (outputs.argmax(1, keepdim=True) == self.numbers).float()
        return outputs, torch.cat([torch.ones_like(has_begun), inputs, action], 1)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Silence torch's exporter, which warns about packages that it does not need here."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def export_policy(policy: Policy, path: Path) -> None:
    """Write a policy for use elsewhere. The suffix chooses the format: `.onnx`, or `.pt` or `.pt2`."""
    if isinstance(policy, PlanningPolicy):
        raise UserError(NOT_EXPORTED)
    as_onnx = path.suffix.lower() == ".onnx"
    module = _whole_policy(policy).eval().requires_grad_(False)
    widths = _input_widths(policy)
    examples = tuple(torch.zeros(2, width) for width in widths.values())
    batch = torch.export.Dim("batch")
    with _quiet():
        try:
            program = torch.export.export(module, examples, dynamic_shapes=[{0: batch} for _ in examples])
            data = _to_onnx(program, policy) if as_onnx else _to_archive(program)
        except RuntimeError as error:  # only a user's own module can be beyond the exporter
            raise UserError(f"torch cannot export this network: {str(error).splitlines()[0]}") from error
    write_atomically(path, data)
    if "memory" in widths:
        notify(
            f"The policy keeps a history, so {path.name} also takes memory, a row of {widths['memory']} values, "
            "and also returns next_memory. Give zeros at an episode's start, and then the last next_memory."
        )
    if "action_mask" in widths:
        notify(
            f"The policy was trained with action masks, so {path.name} takes a second input, action_mask: a float32 "
            f"row of the mask's {policy.mask_size} values for each observation."
        )


def _whole_policy(policy: Policy) -> nn.Module:
    if (layout := policy.layout) is None:
        return _on_inputs(policy)
    return _Remembering(policy, layout) if layout.history > 1 else _Hiding(policy, layout)


def _on_inputs(policy: Policy) -> nn.Module:
    if policy.bounds is not None:
        return _Continuous(policy, policy.bounds)
    return _Masked(policy) if policy.mask_size else _Exported(policy)


def _input_widths(policy: Policy) -> dict[str, int]:
    """The name of each input, and the length of its rows."""
    layout = policy.layout
    widths = {"obs": policy.actor.inputs if layout is None else layout.observed}
    if layout is not None and layout.history > 1:
        widths["memory"] = 1 + layout.size + layout.action_width
    if policy.mask_size and not policy.mask_columns:
        widths["action_mask"] = policy.mask_size
    return widths


def _to_archive(program: torch.export.ExportedProgram) -> bytes:
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # these name files on this computer
    buffer = io.BytesIO()
    torch.export.save(program, buffer)
    return buffer.getvalue()


def _to_onnx(program: torch.export.ExportedProgram, policy: Policy) -> bytes:
    """The program as ONNX, after checking that onnxruntime gives what the policy does."""
    policy = replace(policy)  # a copy with no memory
    name, own = ("scores", policy.outputs) if policy.bounds is None else ("actions", policy.act)
    input_names = list(_input_widths(policy))
    names = [name, "next_memory"] if "memory" in input_names else [name]
    converted = torch.onnx.export(program, input_names=input_names, output_names=names, dynamo=True, verbose=False)
    assert converted is not None
    model = converted.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # these name files on this computer
    data: bytes = model.SerializeToString()
    inputs = _trial_inputs(policy)
    found = require("onnxruntime", "onnx").InferenceSession(data).run(None, inputs)[0]
    wanted = own(inputs["obs"])
    tolerance = 1e-4 * (1 + np.abs(wanted).max())
    if policy.mask_size:
        masks = inputs["obs"][:, policy.mask_columns] if policy.mask_columns else inputs["action_mask"]
        wanted = masked(wanted, np.stack([read_mask(row, policy.actor.outputs, policy.combinations) for row in masks]))
    if not np.allclose(found, wanted, rtol=1e-3, atol=tolerance):
        raise UserError(f"onnxruntime gives other {name} than the policy does, so nothing was written.")
    return data


def _trial_inputs(policy: Policy) -> dict[str, Array]:
    """Inputs on which to check an export: every state, or else random observations; and random masks."""
    rng = np.random.default_rng(0)
    space = policy.task.observation_space
    if isinstance(space, States):
        obs = space.every
    else:
        obs = rng.normal(policy.shift, 0.5 / np.abs(policy.scale), (64, len(policy.shift))).astype(np.float32)
        if policy.layout is not None:
            obs = np.array([policy.layout.whole(inputs, space) for inputs in obs])
        obs[:, policy.mask_columns] = rng.integers(2, size=(len(obs), len(policy.mask_columns)))
    inputs = {name: np.zeros((len(obs), width), np.float32) for name, width in _input_widths(policy).items()}
    if "action_mask" in inputs:
        inputs["action_mask"][:] = rng.integers(2, size=(len(obs), policy.mask_size))
    return inputs | {"obs": obs}

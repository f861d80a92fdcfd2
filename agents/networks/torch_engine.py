"""The torch engine: the same interface over an `nn.Module`, for wide networks, GPUs and users' own modules."""

import threading
import zlib
from typing import Any

import numpy as np
import torch
from torch import nn

from upright.sim.core.arrays import Array
from upright.sim.core.errors import Unavailable, UserError

from .custom import network_factory
from .functions import Function, Layers
from .network import ADAM, Diverged, Network

_SEEDING = threading.Lock()  # torch has one generator for all threads


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()


def _tensors(module: nn.Module) -> dict[str, Array]:
    return {name: _array(tensor) for name, tensor in module.state_dict().items()}


def _load_tensors(module: nn.Module, tensors: dict[str, Array]) -> None:
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})
    except RuntimeError as error:
        raise UserError(f"The saved weights do not fit the network as it is now defined. {error}") from None


def _device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise Unavailable(f"The device '{name}' is not available: {str(error).splitlines()[0][:200]}") from None
    return torch.device(name)


def sequential(function: Layers) -> nn.Sequential:
    """A frozen network as a torch module."""
    module = nn.Sequential()
    for matrix, bias in function.layers:
        linear = nn.Linear(len(matrix), len(bias), device="meta")  # no random start: torch's generator is left alone
        linear.weight, linear.bias = nn.Parameter(torch.tensor(matrix.T.copy())), nn.Parameter(torch.tensor(bias))
        module.extend([linear, nn.Tanh() if function.activation == "tanh" else nn.ReLU()])
    del module[-1]
    return module


def _custom(name: str, inputs: int, outputs: int, seed: int) -> nn.Module:
    """Build a user's module. It stays in evaluation mode: dropout and batch statistics would spoil repeating a run."""
    factory = network_factory(name)
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        module: nn.Module = factory(inputs, outputs).eval()
    shape = tuple(module(torch.zeros(3, inputs)).shape)
    if shape != (3, outputs):
        raise UserError(f"The network '{name}' turned a batch of 3 into the shape {shape}, not (3, {outputs}).")
    return module


class ModuleFunction(Function):
    """A frozen copy of a user's module, on the CPU."""

    def __init__(self, network: str, inputs: int, outputs: int, tensors: dict[str, Array]) -> None:
        self.network = network
        self.inputs, self.outputs = inputs, outputs
        self._tensors = tensors
        self.module = _custom(network, inputs, outputs, seed=0)
        _load_tensors(self.module, tensors)

    def __call__(self, x: Array) -> Array:
        with torch.no_grad():
            return _array(self.module(torch.tensor(x, dtype=torch.float32)))

    def state(self) -> dict[str, Any]:
        shape = {"inputs": self.inputs, "outputs": self.outputs}
        return {"type": "module", "network": self.network, **shape, "tensors": self._tensors}


class TorchNetwork(Network):
    """A `Network` on the torch engine."""

    def __init__(self, start: Layers, optimiser: str, max_norm: float, device: str, network: str) -> None:
        self._start = start
        self._network = network
        self._max_norm = max_norm
        self._device = _device(device)
        self.outputs = start.outputs
        seed = zlib.crc32(start.weights.tobytes())  # `start` was drawn from the run's generator
        module = sequential(start) if network == "mlp" else _custom(network, start.inputs, start.outputs, seed)
        self.module = module.to(self._device)
        self._parameters = [parameter for parameter in self.module.parameters() if parameter.requires_grad]
        self._optimiser: torch.optim.Optimizer = (
            torch.optim.Adam(self._parameters, betas=ADAM[:2], eps=ADAM[2], fused=True)
            if optimiser == "adam"
            else torch.optim.SGD(self._parameters)
        )
        self._inputs = torch.zeros(0)  # of the last `forward`
        self._outputs = torch.zeros(0)
        self._clip = 1.0  # the factor by which the last gradient was clipped
        self._norm: float | None = None  # of the last step's gradient

    def _tensor(self, x: Array) -> torch.Tensor:
        return torch.tensor(x, dtype=torch.float32, device=self._device)

    def __call__(self, x: Array) -> Array:
        with torch.no_grad():
            return _array(self.module(self._tensor(x)))

    def forward(self, x: Array) -> Array:
        self._inputs = self._tensor(x).requires_grad_()
        # A user's module may change its input in place.
        self._outputs = self.module(self._inputs if self._network == "mlp" else self._inputs.clone())
        return _array(self._outputs)

    def _back_to(self, tensors: list[Any], gradient: Array) -> None:
        for tensor in (*self._parameters, self._inputs):
            tensor.grad = None
        self._clip = 1.0
        self._outputs.backward(self._tensor(gradient), inputs=tensors)

    def backward(self, gradient: Array) -> Array:
        self._back_to([*self._parameters, self._inputs], gradient)
        return _array(torch.zeros_like(self._inputs) if self._inputs.grad is None else self._inputs.grad)

    def descend(self, gradient: Array, rate: float) -> None:
        self._back_to(self._parameters, gradient)
        self.step(rate)

    def step(self, rate: float) -> None:
        total = nn.utils.get_total_norm([one.grad for one in self._parameters if one.grad is not None])
        self._norm = norm = float(total)
        if not np.isfinite(norm):
            raise Diverged
        if self._max_norm:
            nn.utils.clip_grads_with_norm_(self._parameters, self._max_norm, total)
            self._clip = min(1.0, self._max_norm / (norm + 1e-6))
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()

    def gradient(self) -> Array:
        grads = [parameter.grad for parameter in self._parameters if parameter.grad is not None]
        return np.asarray(np.concatenate([_array(grad).T.ravel() for grad in grads]) / self._clip)

    def gradient_norm(self) -> float | None:
        return self._norm

    def hidden_outputs(self, x: Array) -> list[Array]:
        frozen = self.freeze() if self._network == "mlp" else None
        return frozen.activations(x)[1:-1] if isinstance(frozen, Layers) else []

    def soft_update(self, other: "TorchNetwork", share: float = 1.0) -> None:
        for mine, theirs in zip(self.module.state_dict().values(), other.module.state_dict().values(), strict=True):
            mine.copy_(torch.lerp(mine, theirs, share) if mine.is_floating_point() else theirs)

    def load(self, function: Layers | ModuleFunction) -> None:
        _load_tensors(self.module, _tensors(sequential(function) if isinstance(function, Layers) else function.module))

    def freeze(self) -> Function:
        if self._network != "mlp":
            return ModuleFunction(self._network, self._start.inputs, self._start.outputs, _tensors(self.module))
        linears = [layer for layer in self.module.children() if isinstance(layer, nn.Linear)]
        return Layers([(_array(layer.weight).T, _array(layer.bias)) for layer in linears], self._start.activation)

    def state(self) -> dict[str, Any]:
        moments = {
            str(index): {name: _array(tensor) for name, tensor in values.items()}
            for index, values in self._optimiser.state_dict()["state"].items()
        }
        return {"module": _tensors(self.module), "optimiser": moments}

    def restore(self, state: dict[str, Any]) -> None:
        _load_tensors(self.module, state["module"])
        moments = {
            int(index): {name: torch.tensor(array) for name, array in values.items()}
            for index, values in state["optimiser"].items()
        }
        for index, values in moments.items():
            if index >= len(self._parameters) or {"step", "exp_avg", "exp_avg_sq"} != set(values):
                raise ValueError("its optimiser is not this network's")
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})

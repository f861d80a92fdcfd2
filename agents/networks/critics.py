"""One or two critics Q(s, a) of a continuous action, which learn side by side."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

from .functions import Average
from .network import Network


class Critics(ABC):
    @abstractmethod
    def __call__(self, obs: Array, actions: Array) -> Array:
        """A row of values for each critic."""

    @abstractmethod
    def fit(self, obs: Array, actions: Array, targets: Array, rate: float) -> Array:
        """Each takes a step down  mean((target - Q(s, a))² / 2).  Returns their values before it."""

    @abstractmethod
    def slopes(self, obs: Array, actions: Array, first_only: bool = False) -> Array:
        """dQ / da for each sample, of the critic that values it lowest."""

    @abstractmethod
    def follow(self, other: Any, share: float = 1.0) -> None:
        """Move the weights `share` of the way to those of critics of the same build."""

    @abstractmethod
    def load(self, frozen: Average) -> None: ...

    @abstractmethod
    def freeze(self) -> Average: ...

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...


class NetworkCritics(Critics):
    """Out of any networks. The compiled engine has a faster way to the same numbers."""

    def __init__(self, networks: Sequence[Network]) -> None:
        self.networks = networks

    def __call__(self, obs: Array, actions: Array) -> Array:
        return np.array([network(np.hstack([obs, actions]))[:, 0] for network in self.networks])

    def fit(self, obs: Array, actions: Array, targets: Array, rate: float) -> Array:
        values = np.array([network.forward(np.hstack([obs, actions]))[:, 0] for network in self.networks])
        for network, q in zip(self.networks, values, strict=True):
            network.descend((q - targets)[:, None] / len(q), rate)
        return values

    def slopes(self, obs: Array, actions: Array, first_only: bool = False) -> Array:
        networks = self.networks[: 1 if first_only else None]
        lowest = np.argmin([network.forward(np.hstack([obs, actions])) for network in networks], axis=0)
        at_inputs = [network.backward((lowest == n).astype(np.float32)) for n, network in enumerate(networks)]
        return np.ascontiguousarray(np.sum(at_inputs, axis=0)[:, obs.shape[1] :])

    def follow(self, other: "NetworkCritics", share: float = 1.0) -> None:
        for mine, theirs in zip(self.networks, other.networks, strict=True):
            mine.follow(theirs, share)

    def load(self, frozen: Average) -> None:
        for network, part in zip(self.networks, frozen.parts, strict=True):
            network.load(part)

    def freeze(self) -> Average:
        return Average([network.freeze() for network in self.networks])

    def state(self) -> dict[str, Any]:
        return {"networks": [network.state() for network in self.networks]}

    def restore(self, state: dict[str, Any]) -> None:
        for network, own in zip(self.networks, state["networks"], strict=True):
            network.restore(own)

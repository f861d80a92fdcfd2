"""The choice between the compiled engine and torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from upright.agents.support.extras import require

from .critics import Critics, NetworkCritics
from .functions import Layers
from .network import Network


@dataclass(frozen=True)
class Engine:
    """Where networks run. `network` is "mlp" or the name of a user's torch module."""

    name: str = "compiled"
    device: str = "cpu"
    network: str = "mlp"

    def build(self, start: Layers, optimiser: str, max_norm: float) -> Network:
        if self.name == "compiled":
            from .compiled import CompiledNetwork

            return CompiledNetwork(start, optimiser, max_norm)
        require("torch")
        from .torch_engine import TorchNetwork

        return TorchNetwork(start, optimiser, max_norm, self.device, self.network)

    def build_critics(self, starts: Sequence[Layers], optimiser: str, max_norm: float) -> Critics:
        if self.name == "compiled":
            from .compiled import CompiledCritics

            return CompiledCritics(starts, optimiser, max_norm)
        return NetworkCritics([self.build(start, optimiser, max_norm) for start in starts])

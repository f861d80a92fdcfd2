"""A stored function, of whichever type, made again."""

from typing import Any

from upright.agents.support.extras import require

from .functions import Average, Function, Layers


def function_from_state(state: dict[str, Any]) -> Function:
    match state["type"]:
        case "layers":
            return Layers([(layer["weight"], layer["bias"]) for layer in state["layers"]], state["activation"])
        case "average":
            return Average([function_from_state(part) for part in state["parts"]])
        case "tiles":
            from .tiles import Tiles

            return Tiles(state["table"], state["offsets"], state["multipliers"])
        case "module":
            require("torch")
            from .torch_engine import ModuleFunction

            return ModuleFunction(state["network"], state["inputs"], state["outputs"], state["tensors"])
    raise ValueError(f"it holds a function of the unknown type '{state['type']}'")

"""A stored function, of whichever type, made again."""

from typing import Any

import numpy as np

from upright.agents.support.extras import require
from upright.sim.core.arrays import fill

from .functions import Average, Clipped, Function, Layers, PredictionError
from .one_hot import OneHot


def function_from_state(state: dict[str, Any]) -> Function:
    """The function that a `Function.state` describes."""
    match state["type"]:
        case "layers":
            return Layers([(layer["weight"], layer["bias"]) for layer in state["layers"]], state["activation"])
        case "average":
            return Average([function_from_state(part) for part in state["parts"]])
        case "clipped":
            return Clipped(function_from_state(state["inner"]), state["limits"].astype(np.float32))
        case "one-hot":
            return OneHot(function_from_state(state["inner"]), tuple(map(int, state["sizes"])))
        case "prediction-error":
            return PredictionError(function_from_state(state["target"]), function_from_state(state["predictor"]))
        case "table" | "tiles" as kind:
            from .tiles import Table, Tiles

            made = (
                Table(state["table"], tuple(map(int, state["sizes"])))
                if kind == "table"
                else Tiles(state["table"], state["offsets"], state["multipliers"])
            )
            if "counts" in state:
                made.counts = np.zeros(made.table.shape, np.int64)
                fill(made.counts, state["counts"])
            return made
        case "module":
            require("torch")
            from .torch_engine import ModuleFunction

            return ModuleFunction(state["network"], state["inputs"], state["outputs"], state["tensors"])
    raise ValueError(f"it holds a function of the unknown type '{state['type']}'")

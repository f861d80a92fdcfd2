"""Heavy packages that only some commands need."""

import importlib
import sys
from typing import Any

from upright.sim.core.errors import Unavailable


def require(module: str, extra: str) -> Any:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Unavailable(
            f"This needs the optional package '{module.partition('.')[0]}'. "
            f'Install it with: "{sys.executable}" -m pip install "upright[{extra}]"'
        ) from error

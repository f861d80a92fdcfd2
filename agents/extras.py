"""Heavy packages that only some commands need."""

import importlib
from typing import Any

from ..sim.errors import UserError


def require(module: str, extra: str) -> Any:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f"This needs the optional package '{module.partition('.')[0]}'. "
            f'In the Upright folder, with its environment active, run: pip install -c constraints.txt ".[{extra}]"'
        ) from error

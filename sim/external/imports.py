"""The modules that hold users' environments. One is imported only when the user has asked for it."""

import importlib
import sys
from pathlib import Path

from upright.sim.core.errors import UserError

IMPORTED: list[str] = []  # the modules that the user has asked for


class NeedsImport(UserError):
    """A file's task lives in a module that the user has not asked to import."""

    def __init__(self, name: str) -> None:
        self.task_name, self.module = name, name.partition(":")[0]
        super().__init__(
            f"The task '{name}' needs the Python module '{self.module}', and importing it would run its code. "
            f"If you trust it, ask for it: upright --import {self.module} ..."
        )


def import_user_module(module: str) -> None:
    """Import a module that the user named, from the current folder or from the installed packages."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        importlib.import_module(module)
    except Exception as error:
        raise UserError(f"Cannot import '{module}': {type(error).__name__}: {error}") from error
    if module not in IMPORTED:
        IMPORTED.append(module)

"""The rule for names that plugins register."""

import sys
from collections.abc import Mapping
from typing import Any

from upright.sim.core.errors import UserError, find_name


def file_of(definition: Any) -> str:
    """The file that defines a class, or failing that its module's name."""
    module = getattr(definition, "__module__", "")
    return str(getattr(sys.modules.get(module), "__file__", None) or module)


def claim_name(name: str, definition: Any, taken: Mapping[str, Any], what: str) -> None:
    """Refuse a name that another definition has taken.

    Only a new version of the same definition may replace one: an edited file, or a notebook's cell run again.
    """
    if (found := find_name(name, taken)) is None:
        return
    owner = taken[found]
    if owner.__module__ == definition.__module__:
        same = getattr(owner, "__qualname__", "") == getattr(definition, "__qualname__", "")
    else:
        same = file_of(owner) == file_of(definition)
    if found != name or not same:
        raise UserError(f"The {what} name '{name}' is taken by one in {file_of(owner)}. Rename one of them.")

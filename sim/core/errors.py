"""The exceptions that stand for a user's mistake, and the look-up that suggests what they meant."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache


class UserError(ValueError):
    """A bad setting, name or file. Its message names the cause and is shown as it is, with no traceback."""


class Unavailable(UserError):
    """This computer lacks something, such as a package or a GPU. The same request may work on another."""


def plain_words(error: UserError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


@lru_cache(maxsize=1024)
def _letters(name: str) -> str:
    """Dots and slashes stay, so that a path is never taken for a name."""
    return re.sub(r"[\s_\-\u2010-\u2015]", "", name.casefold())


def find_name(typed: str, names: Iterable[str]) -> str | None:
    """The name that `typed` spells, whatever its letter case, dashes, underscores or spaces."""
    return next((name for name in names if _letters(name) == _letters(typed)), None)


def match_name(typed: str, names: Iterable[str], what: str) -> str:
    """Like `find_name`, but a miss raises a `UserError` that suggests the nearest name."""
    names = list(names)
    if (found := find_name(typed, names)) is not None:
        return found
    near = difflib.get_close_matches(typed.casefold()[:100], names, n=1)
    hint = f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(names)}."
    raise UserError(f"Unknown {what} '{typed[:100]}'. {hint}")

"""The exceptions that stand for a user's mistake, and the look-up that suggests what they meant."""

import contextlib
import difflib
import re
import sys
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any


class UserError(ValueError):
    """A bad setting, name or file. Its message names the cause and is shown as it is, with no traceback."""


class Unavailable(UserError):
    """An error for something that this computer lacks, such as a package or a GPU. Another may have it."""


class Notice(UserWarning):
    """A warning for the user. The work goes on all the same."""


class ProgressNotice(Notice):
    """A notice of how far some slow work has got. The window shows it in passing, and not in a dialog."""


def notify(words: str, kind: type[Notice] = Notice) -> None:
    warnings.warn(words, kind, stacklevel=2)


def show_plainly(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """A replacement for `warnings.showwarning` that prints a notice without its file and line."""
    text = (
        f"{message}\n" if issubclass(category, Notice) else warnings.formatwarning(message, category, filename, lineno)
    )
    with contextlib.suppress(OSError, AttributeError):  # there may be no terminal
        sys.stderr.write(text)


def plain_words(error: UserError | OSError) -> str:
    """An error's message, as it is shown to the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


@lru_cache(maxsize=1024)
def _normalised(name: str) -> str:
    """A name without letter case, spaces, dashes or underscores.

    Dots and slashes stay, so that a path is never taken for a name.
    """
    return re.sub(r"[\s_\-\u2010-\u2015]", "", name.casefold())


def _matches(typed: str, names: Iterable[str]) -> list[str]:
    found = [name for name in names if _normalised(name) == _normalised(typed)]
    return [typed] if typed in found else found


def find_name(typed: str, names: Iterable[str]) -> str | None:
    """The name that `typed` is, or else spells, whatever its letter case, dashes, underscores or spaces."""
    return next(iter(_matches(typed, names)), None)


def match_name(typed: str, names: Iterable[str], what: str) -> str:
    """Like `find_name`, but raises a `UserError` if several names match, or none. It suggests the nearest."""
    names = list(dict.fromkeys(names))
    if len(found := _matches(typed, names)) > 1:
        raise UserError(f"The {what} '{typed}' could be any of {', '.join(found)}. Spell it exactly.")
    if found:
        return found[0]
    near = difflib.get_close_matches(typed.casefold()[:100], names, n=1)
    hint = f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(names)}."
    raise UserError(f"Unknown {what} '{typed[:100]}'. {hint}")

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
    """This computer lacks something, such as a package or a GPU. The same request may work on another."""


class Notice(UserWarning):
    """Something that the user should know of work that goes on all the same."""


def notify(words: str) -> None:
    warnings.warn(words, Notice, stacklevel=2)


def show_plainly(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """For `warnings.showwarning`: a notice needs no file and line."""
    text = f"{message}\n" if category is Notice else warnings.formatwarning(message, category, filename, lineno)
    with contextlib.suppress(OSError, AttributeError):  # there may be no terminal
        sys.stderr.write(text)


def plain_words(error: UserError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


@lru_cache(maxsize=1024)
def _letters(name: str) -> str:
    """Dots and slashes stay, so that a path is never taken for a name."""
    return re.sub(r"[\s_\-\u2010-\u2015]", "", name.casefold())


def _spelt(typed: str, names: Iterable[str]) -> list[str]:
    found = [name for name in names if _letters(name) == _letters(typed)]
    return [typed] if typed in found else found


def find_name(typed: str, names: Iterable[str]) -> str | None:
    """The name that `typed` is, or else spells, whatever its letter case, dashes, underscores or spaces."""
    return next(iter(_spelt(typed, names)), None)


def match_name(typed: str, names: Iterable[str], what: str) -> str:
    """Like `find_name`, but a miss raises a `UserError` that suggests the nearest name, and so does a doubt."""
    names = list(dict.fromkeys(names))
    if len(found := _spelt(typed, names)) > 1:
        raise UserError(f"The {what} '{typed}' could be any of {', '.join(found)}. Spell it exactly.")
    if found:
        return found[0]
    near = difflib.get_close_matches(typed.casefold()[:100], names, n=1)
    hint = f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(names)}."
    raise UserError(f"Unknown {what} '{typed[:100]}'. {hint}")

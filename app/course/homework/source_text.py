"""A student's Python as text: reading it, finding its EXERCISE lines, and leaving out a notebook's commands."""

import ast
import re
from importlib.util import decode_source
from pathlib import Path

from upright.agents.support.disk import MB
from upright.sim.core.errors import UserError
from upright.sim.core.user_code import Source

NOT_UTF_8 = "It is not UTF-8 text. Save it again as UTF-8."
MOST_COMMANDS = 200  # of a notebook's, in one cell or file

_LINE_START = rb"(?m)(?:^|\r|^\xef\xbb\xbf|^\xff\xfe|^\xfe\xff)"  # perhaps after a byte-order mark
_NAMING = re.compile(_LINE_START + rb"""EXERCISE\s*(?::\s*\w+\s*)?=\s*\(?["']+([\w .-]*)["']""")
_EXPORTED_MAGIC = re.compile(r"(?m)^([ \t]*)get_ipython\(\)\.(?:run_line_magic|magic|system)\(.*\)[ \t]*$")
_TIMED = re.compile(r"([ \t]*)%time[ \t]+(.*)")
_COMMAND = re.compile(
    r"([ \t]*)(?:(?:[\w, ]+=[ \t]*)?(?:!|%%?[A-Za-z]).*|\?.*|[\w.]+\?\??|(?:pip|conda|cd|ls|cat|mkdir)[ \t]+[^=]\S*.*)"
)


def exercises_named(text: bytes) -> list[str]:
    """The names on a file's EXERCISE lines, even if it is not sound Python or was saved as UTF-16."""
    return [name.decode() for name in _NAMING.findall(text.replace(b"\0", b""))]


def _first_unsound_line(lines: list[str]) -> int:
    """The number of the line at which Python refuses the code, or 0."""
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 0, len(lines))
    except (RecursionError, MemoryError):
        pass
    return 0


def without_notebook_commands(text: str) -> str:
    """The code without commands such as `!pip install` and `%matplotlib inline`. Its lines keep their numbers.

    Only a line that Python refuses is taken for a command. In sound code, a line that begins with % is a remainder.
    """
    lines = _EXPORTED_MAGIC.sub(r"\1pass", text).split("\n")
    for _ in range(MOST_COMMANDS):
        index = _first_unsound_line(lines) - 1
        if index < 0 or not (command := _COMMAND.fullmatch(lines[index].rstrip())):
            break
        last = index
        while lines[last].endswith("\\") and last + 1 < len(lines):
            last += 1
        timed = _TIMED.fullmatch(lines[index])
        if timed:
            lines[index] = timed[1] + timed[2]
        else:
            lines[index : last + 1] = [f"{command[1]}pass", *[""] * (last - index)]
    return "\n".join(lines)


def read_source(path: Path) -> Source:
    """A `.py` file's code."""
    if path.stat().st_size > MB:
        raise UserError("It is over the limit of 1 MB.")
    text = decode_source(path.read_bytes())
    if "\0" in text:
        raise UserError(NOT_UTF_8)
    return Source(str(path.absolute()), without_notebook_commands(text))

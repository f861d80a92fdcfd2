"""The code of a hand-in, which is a `.py` file or a notebook."""

import contextlib
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from upright.app.course.download import is_notebook, opening_of
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.user_code import Source

from .exercise import Exercise
from .notebook import Line, lines_for, read_cells
from .source_text import exercises_named, read_source


class Code(NamedTuple):
    """What a student has written for one exercise."""

    source: Source
    lines: tuple[Line, ...] = ()  # where in a notebook each line of the source is
    cell: str = ""  # the label of the notebook's cell that defines what is handed in

    def place(self, line: int) -> tuple[str, int]:
        """Where the student finds a line of the source, in words and as a number. Line 0 stands for the whole."""
        if 0 < line <= len(self.lines):
            found = self.lines[line - 1]
            return f"{found.cell}, line {found.number}", found.number
        return (f"Line {line}", line) if line else (self.cell, 0)


def read_code(path: Path, exercise: Exercise) -> Code:
    if not is_notebook(path):
        return Code(read_source(path))
    lines, cell = lines_for(read_cells(path), exercise.name, exercise.wanted)
    return Code(Source(str(path.absolute()), "\n".join(line.text for line in lines)), tuple(lines), cell)


def code_in(path: Path) -> bytes:
    """All of a file's code, or nothing if it cannot be read."""
    if not is_notebook(path):
        return opening_of(path)
    with contextlib.suppress(UserError, OSError):
        return "\n".join(cell.text for cell in read_cells(path)).encode(errors="replace")
    return b""


def names_in(path: Path, known: Collection[str] = ()) -> list[str]:
    """The exercises on a file's EXERCISE lines. A name that is not `known` is given as it was typed."""
    return list(dict.fromkeys(find_name(name, known) or name for name in exercises_named(code_in(path))))


def exercises_in(path: Path, known: Collection[str]) -> list[str]:
    """The exercises that a file is marked for: each that a notebook names, or the first that another file does."""
    names = names_in(path, known)
    return names if is_notebook(path) else names[:1]

"""A grid's map, as text and as cells. docs/grids.md describes the symbols."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from upright.sim.core.errors import UserError

MAX_SIDE, MAX_PAY = 50, 1e6
Kind = Literal["ground", "wall", "start", "goal", "pit", "cliff", "reward"]


class Cell(NamedTuple):
    kind: Kind
    pay: float = 0.0

    @property
    def text(self) -> str:
        letter = next((letter for letter, usual in SYMBOLS.items() if usual.kind == self.kind), "")
        return letter if SYMBOLS.get(letter) == self else letter + f"{self.pay:+.10g}"


SYMBOLS = {
    **{".": Cell("ground"), "#": Cell("wall"), "S": Cell("start")},
    **{"G": Cell("goal", 1), "X": Cell("pit", -1), "C": Cell("cliff", -100)},
    **{"F": Cell("ground"), "H": Cell("pit", 0)},  # as in FrozenLake's maps
}
Layout = tuple[tuple[Cell, ...], ...]
_PAYING = re.compile(r"([GXC]?)([+-]?(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?)")


def _cells(word: str, line: int) -> list[Cell]:
    """One cell with its pay, or a run of plain ones."""
    upper = word.upper().replace("−", "-")
    if set(upper) <= SYMBOLS.keys():
        return [SYMBOLS[letter] for letter in upper]
    if not (paying := _PAYING.fullmatch(upper)):
        raise UserError(
            f"line {line} has the unknown symbol '{word[:20]}'. Use . # S G X C, or between spaces a number such as +5 "
            "or G10. A comment begins with a semicolon."
        )
    if abs(pay := float(paying[2])) > MAX_PAY:
        raise UserError(f"line {line} pays {pay:g}; the limit is ±{MAX_PAY:,.0f}.")
    return [Cell(SYMBOLS[paying[1]].kind if paying[1] else "reward", pay)]


def read_rows(lines: Iterable[tuple[int, str]]) -> Layout:
    """From lines of text with their numbers."""
    rows: list[tuple[Cell, ...]] = []
    first = last = 0
    for number, line in lines:
        if not (row := tuple(cell for word in line.split() for cell in _cells(word, number))):
            continue
        if len(row) > MAX_SIDE or len(rows) == MAX_SIDE:
            raise UserError(f"line {number} takes the map past its limit of {MAX_SIDE} by {MAX_SIDE} cells.")
        if rows and len(row) != len(rows[0]):
            raise UserError(
                f"line {number} has {len(row)} cells, but the first row, on line {first}, has {len(rows[0])}."
            )
        rows.append(row)
        first, last = first or number, number
    if not rows:
        raise UserError("it has no map. Draw one in rows, such as: S . # G")
    if not any(cell.kind == "start" for row in rows for cell in row):
        raise UserError(f"the map, from line {first} to line {last}, has no start. Mark one with S.")
    return tuple(rows)


@lru_cache(32)
def layout_of(text: str) -> Layout:
    """Rows end at a line's end or a slash."""
    return read_rows(enumerate(text.replace("/", "\n").splitlines(), 1))


def text_of(layout: Layout) -> str:
    """In straight columns."""
    words = [[cell.text for cell in row] for row in layout]
    widths = [max(map(len, column)) for column in zip(*words, strict=True)]
    return "\n".join(" ".join(map(str.ljust, row, widths)).rstrip() for row in words)

"""Stable-Baselines3's `monitor.csv`, which has the return `r`, the length `l` and the time `t` of each episode."""

import csv
import io
import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from upright.agents.support.disk import MB, exists, listed, reading
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError

MAX_BYTES = 128 * MB
_ENDING = "monitor.csv"
_COLUMNS = ("r", "l", "t")
_START_TIME = re.compile(r't_start"*:\s*([-+.\de]+)')  # a spreadsheet doubles the quotes of the first line
_COMMA_GROUPS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_POINT_GROUPS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Episodes(NamedTuple):
    """A run's episodes, in the order in which they ended."""

    returns: Array
    lengths: Array


class _Row(NamedTuple):
    line: int
    cells: list[str]  # r, l and t


def _heading(lines: list[str]) -> tuple[int, str, list[int]]:
    """The index of the line of headings, the mark between cells, and the places of r, l and t."""
    for index, line in enumerate(lines):
        for delimiter in ",;\t":
            names = [name.strip(' "\r\n').lower() for name in line.split(delimiter)]
            if set(_COLUMNS) <= set(names):
                return index, delimiter, [names.index(name) for name in _COLUMNS]
    raise UserError("it has no line with the headings r, l and t, which Stable-Baselines3's Monitor writes.")


def _rows(lines: list[str]) -> list[_Row]:
    """The episodes' cells. Rows that are blank, or that repeat the first two lines, hold no episode."""
    first, delimiter, places = _heading(lines)
    rows = []
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        text = "".join(cells).strip()
        wanted = [cells[place].strip().replace("−", "-") if place < len(cells) else "" for place in places]
        if text and not text.startswith("#{") and tuple(map(str.lower, wanted)) != _COLUMNS:
            rows.append(_Row(first + reader.line_num, wanted))
    return rows


def _has_decimal_commas(rows: list[_Row]) -> bool:
    """Whether some return or time has a comma that cannot be grouping thousands."""
    cells = (cell for row in rows for cell in row.cells[::2])
    return any("," in cell and "." not in cell and not _COMMA_GROUPS.fullmatch(cell) for cell in cells)


def _number(row: _Row, column: int, decimal_commas: bool) -> float:
    cell = row.cells[column]
    is_length = _COLUMNS[column] == "l"
    is_ambiguous = (decimal_commas or is_length) and _POINT_GROUPS.fullmatch(cell)
    is_ambiguous = is_ambiguous or (is_length and _COMMA_GROUPS.fullmatch(cell))
    try:
        number = float(cell.replace(",", ".") if decimal_commas else cell)
    except ValueError:
        number = math.nan
    if is_ambiguous or not math.isfinite(number) or (is_length and (number < 1 or number % 1)):
        wanted = "a whole number of steps" if is_length else "a number"
        raise UserError(
            f"line {row.line} has '{cell[:20]}' under {_COLUMNS[column]}, where {wanted} belongs, "
            "with no mark between thousands."
        )
    return number


def _read_file(path: Path) -> Array:
    """A row for each episode: its return, its length, and the time at which it ended."""
    with reading(path, "monitor file", MAX_BYTES):
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        try:
            rows = _rows(lines)
        except csv.Error as error:
            raise UserError(f"{error}.") from error
        decimal_commas = _has_decimal_commas(rows)
        table = np.array([[_number(row, column, decimal_commas) for column in range(3)] for row in rows]).reshape(-1, 3)
        if began := _START_TIME.search("".join(lines[: _heading(lines)[0]])):
            table[:, 2] += float(began[1])
        return table


def read_monitor(path: Path) -> Episodes:
    """One run's episodes, from a file or from a folder that has a file for each of the run's environments."""
    files = [path]
    if exists(path) and path.is_dir():
        files = sorted(file for file in listed(path) if file.name.lower().endswith(_ENDING))
    if not files:
        raise UserError(f"The folder {path} has no file whose name ends in {_ENDING}.")
    table = np.concatenate([_read_file(file) for file in files])
    if not len(table):
        raise UserError(f"No episode is recorded in {path}.")
    if len(files) > 1:  # one file is in order already, and its times start again where a run was added to it
        table = table[np.argsort(table[:, 2], kind="stable")]
    return Episodes(table[:, 0], table[:, 1])

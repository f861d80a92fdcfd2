"""The text of a `.rig` file, read and written. docs/rigs.md describes the format."""

import math
import re
import tomllib
from dataclasses import fields, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn, get_args

import tomli_w

from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.scene import Point

from .design import FLAT, MAX_GROUND_POINTS, MAX_PARTS, Design, Goal, Joint, Part

FORMAT = 1
MAX_REACH = 100.0  # of a part from the origin, in metres
MAX_GROUND_REACH = 10_000.0
LEAST_LENGTH = 0.001
PART_NUMBERS = {  # the least and the most of each
    "radius": (0.001, 10.0),
    "mass": (0.001, 100_000.0),
    "damping": (0.0, 1e6),
    "spring": (0.0, 1e7),
    "motor": (0.0, 1e7),
    "thrust": (0.0, 1e7),
}
SETTING_KEYS = ("gravity", "friction", "start_noise", "max_steps", "guidance", "effort_cost")
_TOP_KEYS = ("format", "title", "idea", "goal", "ground", "target", "solved", "part", *SETTING_KEYS)
_PART_KEYS = ("name", "parent", "from", "to", "joint", "range", *PART_NUMBERS, "one_way", "fragile", "colour")
_OTHER_SPELLINGS = {"color": "colour", "parts": "part"}
_FILE_KEYS = {"start": "from", "end": "to"}  # by the fields of a `Part`
_MAX_LETTERS = 200


class RigText(NamedTuple):
    """What a `.rig` file holds."""

    design: Design
    settings: dict[str, tuple[Any, int]]  # each one's value, unchecked, and its line


def _sentence(message: str) -> str:
    """A message, ready to follow a comma."""
    return message[0].lower() + message[1:]


class _Table:
    """The top of a file, or one of its parts. It refuses a wrong value with the line that has it."""

    def __init__(self, values: dict[str, Any], keys: tuple[str, ...], lines: list[tuple[int, str]]) -> None:
        self._lines = lines
        self._typed: dict[str, str] = {}
        self.values: dict[str, Any] = {}
        for typed, value in values.items():
            try:
                key = match_name(_OTHER_SPELLINGS.get(typed.casefold(), typed), keys, "key")
            except UserError as error:
                misplaced = keys is _PART_KEYS and find_name(typed, _TOP_KEYS)
                self.refuse(typed, f"'{typed}' belongs above the first [[part]]." if misplaced else str(error))
            if key in self.values:
                self.refuse(typed, f"'{key}' is given twice.")
            self._typed[key] = typed
            self.values[key] = value

    def line_of(self, key: str) -> int:
        """The line that has a key, or else the table's first."""
        pattern = re.compile(rf"""(^|[{{,\[])\s*["']?{re.escape(self._typed.get(key, key))}["']?\s*[=\].]""")
        return next((number for number, line in self._lines if pattern.search(line)), self._lines[0][0])

    def refuse(self, key: str, message: str) -> NoReturn:
        raise UserError(f"on line {self.line_of(key)}, {_sentence(message)}")

    def _in_range(self, key: str, value: Any, low: float, high: float) -> float:
        if type(value) not in (int, float):
            self.refuse(key, f"'{key}' needs a number where it has {repr(value)[:40]}.")
        if not low <= value <= high:
            self.refuse(key, f"'{key}' must be from {low:,.12g} to {high:,.12g}, not {str(value)[:20]}.")
        return float(value)

    def number(self, key: str, low: float, high: float) -> float:
        return self._in_range(key, self.values[key], low, high)

    def pair(self, key: str, value: Any, reach: float, example: str) -> Point:
        if not isinstance(value, list) or len(value) != 2:
            self.refuse(key, f"'{key}' needs two numbers in brackets, such as {example}.")
        return self._in_range(key, value[0], -reach, reach), self._in_range(key, value[1], -reach, reach)

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key, default)
        if type(value) not in (str, int) or len(str(value)) > _MAX_LETTERS:
            self.refuse(key, f"'{key}' needs some words in quotes, of at most {_MAX_LETTERS} letters.")
        return " ".join(str(value).split())

    def choice(self, key: str, names: tuple[str, ...], default: str) -> Any:
        typed = self.text(key, default)
        try:
            return match_name(typed, names, key)
        except UserError as error:
            self.refuse(key, str(error))

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.values.get(key, False), bool):
            self.refuse(key, f"'{key}' is true or false, without quotes.")
        return value


def _parent_of(table: _Table, earlier: list[Part]) -> int | None:
    if not earlier:
        if "parent" in table.values:
            table.refuse("parent", "The first part has no parent. Put a parent before the parts that hang from it.")
        return None
    if "parent" not in table.values:
        table.refuse("parent", "This part needs a 'parent'. Only the first part has none.")
    names = [part.name for part in earlier]
    typed = table.text("parent")
    if (name := find_name(typed, names)) is None:
        table.refuse("parent", f"The parent '{typed}' is not an earlier part. Those are: {', '.join(names)}.")
    return names.index(name)


def _range_of(table: _Table, joint: Joint) -> Point | None:
    if "range" not in table.values:
        return None
    low, high = table.pair("range", table.values["range"], 3600 if joint == "hinge" else MAX_REACH, "[-60, 60]")
    if not (low <= 0 <= high and low < high):
        table.refuse("range", "A 'range' runs from its low end to its high end, and includes 0, which is at rest.")
    return low, high


def _read_part(table: _Table, earlier: list[Part]) -> Part:
    given = table.values
    name = table.text("name") or f"part {len(earlier) + 1}"
    if find_name(name, [part.name for part in earlier]) is not None:
        table.refuse("name", f"Two parts are called '{name}'.")
    for key in ("from", "mass"):
        if key not in given:
            table.refuse(key, f"The part '{name}' needs '{key}'.")
    start = table.pair("from", given["from"], MAX_REACH, "[0, 0.6]")
    end = table.pair("to", given["to"], MAX_REACH, "[0.6, 0.6]") if "to" in given else None
    if end is not None and math.dist(start, end) < LEAST_LENGTH:
        table.refuse("to", f"The part '{name}' has no length. For a wheel, leave out 'to'.")
    if end is None and given.get("thrust"):
        table.refuse("thrust", "Thrust acts along a part, and a wheel has no direction. Give it a 'to'.")
    joint = table.choice("joint", get_args(Joint), "hinge" if earlier else "free")
    if joint == "free" and earlier:
        table.refuse("joint", "Only the first part can be free.")
    for key in ("motor", "range", "damping", "spring") if joint in ("free", "weld") else ():
        if given.get(key):
            table.refuse(key, f"'{key}' needs a hinge or a slide, and the joint of '{name}' is '{joint}'.")
    colour = table.text("colour").lower()
    if colour and not re.fullmatch("#[0-9a-f]{6}", colour):
        table.refuse("colour", 'A colour is written like "#ff8800".')
    numbers = {key: table.number(key, *span) for key, span in PART_NUMBERS.items() if key in given}
    part = Part(name, start, end, parent=_parent_of(table, earlier), joint=joint, range=_range_of(table, joint))
    numbers_and_flags: dict[str, Any] = numbers | {key: table.flag(key) for key in ("one_way", "fragile")}
    return replace(part, colour=colour, **numbers_and_flags)


def _ground_of(top: _Table) -> tuple[Point, ...]:
    given = top.values.get("ground", True)
    if isinstance(given, bool):
        return FLAT if given else ()
    if not isinstance(given, list) or not 1 <= len(given) <= MAX_GROUND_POINTS:
        top.refuse("ground", f"'ground' is false, or up to {MAX_GROUND_POINTS} points such as [[0, 0], [5, 1]].")
    points = tuple(top.pair("ground", point, MAX_GROUND_REACH, "[[0, 0], [5, 1]]") for point in given)
    for (left, _), (right, _) in pairwise(points):
        if right - left < LEAST_LENGTH / 2:
            top.refuse("ground", f"The ground's points go from left to right, but x = {right:g} follows x = {left:g}.")
    return points


def _target_of(top: _Table) -> Point | None:
    if "target" not in top.values:
        return None
    left, right = top.pair("target", top.values["target"], MAX_GROUND_REACH, "[4, 6]")
    if left >= right:
        top.refuse("target", "'target' gives the x of the pad's left edge, and then of its right edge.")
    return left, right


def _tables(text: str) -> tuple[_Table, list[_Table]]:
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).rpartition(" (at ")
        number = found[0] if (found := re.search(r"\d+", place)) else len(text.splitlines())
        hint = "Words go in straight quotes, decimals have a point, and each part begins with [[part]]."
        raise UserError(f"on line {number}, it is not valid TOML: {_sentence(reason)}. {hint}") from None
    except (RecursionError, ValueError):
        raise UserError("it is not a rig.") from None
    lines = list(enumerate(text.split("\n"), 1))
    if len({key for key in values if find_name(key, ["part", "parts"])}) > 1:  # their order would be lost
        header = re.compile(r"^(\s*\[\[\s*)parts?(\s*\]\])", re.IGNORECASE | re.MULTILINE)
        if (tidied := header.sub(r"\1part\2", text)) != text:
            return _tables(tidied)
    top = _Table(values, _TOP_KEYS, lines)
    if type(version := top.values.get("format", FORMAT)) is not int or version > FORMAT:
        top.refuse("format", "It needs a newer Upright.")
    parts = top.values.get("part", [])
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        top.refuse("part", "Each part begins with [[part]], in double brackets.")
    starts = [number - 1 for number, line in lines if line.lstrip().lower().replace(" ", "").startswith("[[part")]
    if len(starts) != len(parts):  # they are written as one list
        starts = [top.line_of("part") - 1] * len(parts)
    spans = [lines[first : last if last > first else None] for first, last in pairwise([*starts, len(lines)])]
    return top, [_Table(part, _PART_KEYS, span) for part, span in zip(parts, spans, strict=True)]


@lru_cache(64)
def read_rig_text(text: str) -> RigText:
    """Read a rig, which need not be able to learn yet. A mistake is a `UserError` that begins in lower case."""
    top, tables = _tables(text)
    if len(tables) > MAX_PARTS:
        tables[MAX_PARTS].refuse("", f"A rig has at most {MAX_PARTS} parts, and this one has {len(tables)}.")
    parts: list[Part] = []
    for table in tables:
        parts.append(_read_part(table, parts))
    design = Design(
        parts=tuple(parts),
        title=top.text("title"),
        idea=top.text("idea"),
        goal=top.choice("goal", get_args(Goal), "run"),
        ground=_ground_of(top),
        target=_target_of(top),
        solved=top.number("solved", -1e9, 1e9) if "solved" in top.values else None,
    )
    return RigText(design, {key: (top.values[key], top.line_of(key)) for key in SETTING_KEYS if key in top.values})


def _plain(value: Any) -> Any:
    """A value as a person would type it: with lists for tuples, and no point in a whole number."""
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _lines(values: dict[str, Any]) -> str:
    return "".join(
        f"{key} = {_plain(value)}\n" if isinstance(value, tuple) else tomli_w.dumps({key: _plain(value)})
        for key, value in values.items()
    )


def rig_text(design: Design, settings: dict[str, Any] | None = None) -> str:
    """The text of a `.rig` file. It leaves out whatever has its default value."""
    top = {"format": FORMAT, "title": design.title, "idea": design.idea, "goal": design.goal}
    top |= {"target": design.target, "solved": design.solved, **(settings or {})}
    if design.ground != FLAT:
        top["ground"] = design.ground or False
    blocks = [_lines({key: value for key, value in top.items() if value is not None and value != ""})]
    for part in design.parts:
        usual = Part("", (math.nan, 0), mass=0, joint="free" if part.parent is None else "hinge")
        names = [field.name for field in fields(Part) if getattr(part, field.name) != getattr(usual, field.name)]
        values = {_FILE_KEYS.get(name, name): getattr(part, name) for name in names}
        if part.parent is not None:
            values["parent"] = design.parts[part.parent].name
        blocks.append("[[part]]\n" + _lines({key: values[key] for key in _PART_KEYS if key in values}))
    return "\n".join(blocks)

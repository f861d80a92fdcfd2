"""Taking one exercise's code out of a Jupyter notebook.

Only the definition that is handed in is kept, with the statements that it needs. So cells that plot, train or install
are never run, and neither are those of other exercises.
"""

import ast
import builtins
import json
import re
import symtable
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from upright.agents.support.disk import MB
from upright.app.course.download import MOST_NOTEBOOK_BYTES
from upright.sim.core.errors import UserError, find_name

from .hand_in import Wanted
from .source_text import exercises_named, without_notebook_commands

_CELL_MAGIC = re.compile(r"\A(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)")
_MAGICS_AROUND_PYTHON = ("time", "timeit", "capture", "prun", "writefile", "file")
_DEFINITION = re.compile(r"(?m)^[ \t]*(?:def|class)[ \t]+(\w+)")
_ASSIGNMENT = re.compile(r"(?m)^(\w+)[ \t]*=")
_STAR = "*"  # stands for whatever names a star import gives


class Cell(NamedTuple):
    """A cell of Python code."""

    label: str  # such as "Cell 4 (In [7])". Cells of every type are counted
    text: str


class Line(NamedTuple):
    """A line of a cell's code."""

    cell: str  # the cell's label
    number: int
    text: str


@dataclass(frozen=True, eq=False)
class _Statement:
    """A top-level statement, or a whole cell that is not sound Python."""

    lines: list[Line]
    sets: set[str]  # the global names that it binds, or changes in place
    defines: set[str]  # those of them that it binds by def, class or import
    uses: set[str]
    node: ast.stmt | None = None

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


def read_cells(path: Path) -> list[Cell]:
    """A notebook's cells of Python code, without their magics and shell commands."""
    if path.stat().st_size > MOST_NOTEBOOK_BYTES:
        raise UserError(f"It is over the limit of {MOST_NOTEBOOK_BYTES // MB} MB. Save it without its outputs.")
    try:
        stored = enumerate(json.loads(path.read_bytes())["cells"], 1)
        code = [
            (number, cell.get("execution_count"), "".join(cell["source"]))
            for number, cell in stored
            if cell["cell_type"] == "code"
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError("It is not a notebook that can be read. Save it again from Jupyter or Colab.") from None
    if sum(len(text) for *_, text in code) > MB:
        raise UserError("Its code is over the limit of 1 MB.")
    cells = []
    for number, count, text in code:
        magic = _CELL_MAGIC.match(text := re.sub("\r\n?", "\n", text))
        if magic is None or magic[1] in _MAGICS_AROUND_PYTHON:
            label = f"Cell {number} (In [{count}])" if isinstance(count, int) else f"Cell {number}"
            cells.append(Cell(label, without_notebook_commands(_without_first_indent(text))))
    return cells


def _without_first_indent(text: str) -> str:
    """A cell's code, moved left by the indent of its first line, as IPython does."""
    indent = re.match(r"(?:[ \t]*\n)*([ \t]*)", text)
    return re.sub(f"(?m)^{indent[1]}", "", text) if indent and indent[1] else text


def _globals_used(table: symtable.SymbolTable) -> set[str]:
    is_top = table.get_type() == "module"
    own = {one.get_name() for one in table.get_symbols() if one.is_referenced() and (is_top or one.is_global())}
    return own.union(*map(_globals_used, table.get_children()))


def _changed_in_place(node: ast.stmt) -> set[str]:
    """The name that a statement changes, as `settings["gamma"] = 1` and `settings.update(gamma=1)` do."""
    match node:
        case ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name)) | ast.Attribute(value=ast.Name(id=name))]):
            return {name}
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name), "update" | "append" | "extend" | "pop"))):
            return {name}
    return set()


def _statement(node: ast.stmt, lines: list[Line]) -> _Statement:
    table = symtable.symtable(ast.unparse(node), "cell", "exec")
    bound = [one for one in table.get_symbols() if one.is_assigned() or one.is_imported()]
    defines = {one.get_name() for one in bound if one.is_imported() or one.is_namespace()}
    if isinstance(node, ast.ImportFrom) and node.names[0].name == _STAR:
        defines.add(_STAR)
    sets = {one.get_name() for one in bound} | defines | _changed_in_place(node)
    return _Statement(lines, sets, defines, _globals_used(table), node)


def _sound_statements(cell: Cell, lines: list[Line]) -> Iterator[_Statement]:
    for node in ast.parse(cell.text).body:
        first = min(one.lineno for one in [node, *getattr(node, "decorator_list", [])])
        own = lines[first - 1 : node.end_lineno]
        if isinstance(node, ast.Import):  # a package that only another cell needs may not be installed
            for one in (ast.Import([alias]) for alias in node.names):
                yield _statement(one, [own[0]._replace(text=ast.unparse(one))])
        elif hasattr(node, "body"):
            yield _statement(node, own)
        else:  # it may share a line with another
            texts = (ast.get_source_segment(cell.text, node) or "").split("\n")
            yield _statement(node, [line._replace(text=text) for line, text in zip(own, texts, strict=True)])


def _statements(cell: Cell) -> list[_Statement]:
    lines = [Line(cell.label, number, text) for number, text in enumerate(cell.text.split("\n"), 1)]
    try:
        return list(_sound_statements(cell, lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        defines = set(_DEFINITION.findall(cell.text))
        return [_Statement(lines, defines | set(_ASSIGNMENT.findall(cell.text)), defines, set())]


def _sections(statements: Sequence[_Statement]) -> list[str]:
    """For each statement, the name on the last EXERCISE line so far."""
    found = []
    name = ""
    for statement in statements:
        name = [name, *exercises_named(statement.text.encode(errors="replace"))][-1]
        found.append(name)
    return found


def _handed_in(statements: Sequence[_Statement], in_section: Sequence[_Statement], wanted: Wanted) -> _Statement | None:
    """The last statement that gives what is wanted. Two exercises may give their functions one name."""

    def preference(one: _Statement) -> tuple[bool, bool, bool]:
        fits = not isinstance(one.node, ast.FunctionDef) or len(one.node.args.args) == len(wanted.arguments)
        is_definition = wanted.name in one.defines
        return is_definition, one in in_section and fits, fits or one in in_section

    return max((one for one in reversed(statements) if wanted.name in one.sets), key=preference, default=None)


def _givers(name: str, earlier: Sequence[_Statement], later: Sequence[_Statement]) -> list[_Statement]:
    """The statements that give a name its value. A trial that reuses a function's or a module's name is left out."""
    found = [one for one in earlier if name in one.sets] or [one for one in later if name in one.sets]
    definitions = [one for one in found if name in one.defines]
    if definitions and name != _STAR:
        is_import = isinstance(definitions[-1].node, ast.Import)  # `import a.b` and `import a.c` both bind a
        return [one for one in definitions if one.node] if is_import else definitions[-1:]
    if found or name == _STAR or hasattr(builtins, name):
        return found
    return _givers(_STAR, earlier, later)


def lines_for(cells: Sequence[Cell], exercise: str, wanted: Wanted) -> tuple[list[Line], str]:
    """The code that an exercise needs, and the label of the cell that defines what is handed in."""
    statements = [statement for cell in cells for statement in _statements(cell)]
    sections = zip(statements, _sections(statements), strict=True)
    in_section = [one for one, name in sections if find_name(name, [exercise])]
    if (main := _handed_in(statements, in_section, wanted)) is None:
        return [], ""
    end = 1 + max(statements.index(one) for one in (main, *in_section[-1:]))
    earlier, later = statements[:end], statements[end:]
    if wanted.name in main.defines:
        waiting = [main]
    else:
        waiting = _givers(wanted.name, in_section if main in in_section else earlier, [])
    kept = set(waiting)
    while waiting:
        for name in waiting.pop().uses - {wanted.name}:
            needed = set(_givers(name, earlier, later)) - kept
            kept |= needed
            waiting += needed
    return [line for one in statements if one in kept for line in one.lines], main.lines[0].cell

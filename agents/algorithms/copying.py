"""The source of a built-in algorithm, rewritten as a plugin that a user can edit.

The copy holds the algorithm's whole file. If the algorithm derives from another, as Double DQN does from DQN, that
one's file comes first. Only the imports, the classes' names and the algorithm's name and title are changed.
"""

import ast
import builtins
import inspect
import keyword
import re
import sys
import textwrap
from collections import defaultdict
from importlib.util import resolve_name
from itertools import count
from typing import NamedTuple

from upright.agents.support.plugin_names import file_of
from upright.sim.core.errors import UserError, find_name

from .catalogue import ALGORITHMS, BUILT_IN, Algorithm, check_name

_WIDTH = 120
_LONGEST_NAME = 40
_ABOUT = (
    "Until you edit it, it learns exactly what `{name}` does, from the same presets. If you change a setting's default "
    "here, that wins over the preset. The window loads this file again whenever you save it."
)


class _File(NamedTuple):
    """An algorithm's file, in its three parts."""

    docstring: str
    imports: list[ast.Import | ast.ImportFrom]
    body: str


def _parts_of(algorithm: Algorithm) -> _File:
    text = inspect.getsource(sys.modules[algorithm.__module__])
    tree = ast.parse(text)
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    body = "\n".join(text.splitlines()[imports[-1].end_lineno :])
    return _File(ast.get_docstring(tree) or "", imports, re.sub(r"  # type: ignore\S*", "", body).strip())


def _import_lines(nodes: list[ast.Import | ast.ImportFrom], originals: list[Algorithm]) -> str:
    """The files' imports, made absolute and merged. From the copied files, only the original classes are imported."""
    plain = {"upright": "import upright"}
    names: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        if isinstance(node, ast.Import):
            plain[node.names[0].name] = ast.unparse(node)
        else:
            module = resolve_name("." * node.level + (node.module or ""), __package__)
            names[module].update(map(ast.unparse, node.names))
    names |= {one.__module__: {one.__name__} for one in originals}

    lines = sorted(plain.items())
    for module, imported in sorted(names.items()):
        line = f"from {module} import {', '.join(sorted(imported))}"
        if len(line) > _WIDTH:
            line = f"from {module} import (\n" + "".join(f"    {one},\n" for one in sorted(imported)) + ")"
        lines.append((module, line))
    groups: dict[str, list[str]] = {"python": [], "others": [], "upright": []}
    for module, line in lines:
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names:
            groups["python"].append(line)
        else:
            groups["upright" if package == "upright" else "others"].append(line)
    return "\n\n".join("\n".join(group) for group in groups.values() if group)


def _class_name(name: str, source: str) -> str:
    """A name such as "my-dqn" as a class's name that the source does not use."""
    words = "".join(word.capitalize() for word in re.split("[-_]", name))
    taken = {*re.findall(r"\w+", source), *vars(builtins), *keyword.kwlist}
    while words in taken or not words.isidentifier():
        words = f"My{words}"
    return words


def _renamed(body: str, class_names: dict[str, str]) -> str:
    """The source with other names for some classes. Comments and strings stay as they are."""
    lines = body.encode().splitlines()  # the tree counts columns in bytes
    places = []
    for node in ast.walk(ast.parse(body)):
        if isinstance(node, ast.Name) and node.id in class_names:
            places.append((node.lineno - 1, node.col_offset, node.id))
        elif isinstance(node, ast.ClassDef) and node.name in class_names:
            places.append((node.lineno - 1, node.col_offset + len("class "), node.name))
    for row, column, old in sorted(places, reverse=True):
        lines[row] = lines[row][:column] + class_names[old].encode() + lines[row][column + len(old) :]
    return b"\n".join(lines).decode()


def suggested_name(algorithm: Algorithm) -> str:
    """A free name for a copy, such as "my-dqn" or "my-dqn-2"."""
    names = (f"my-{algorithm.name}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if not find_name(name, ALGORITHMS))


def _check(algorithm: Algorithm, name: str) -> None:
    if algorithm not in BUILT_IN:
        raise UserError(f"{algorithm.title} is a plugin already. Edit or copy its file, {file_of(algorithm)}.")
    if len(name) > _LONGEST_NAME:
        raise UserError(f"The copy's name may have up to {_LONGEST_NAME} characters.")
    check_name(name, "The copy")
    if taken := find_name(name, ALGORITHMS):
        raise UserError(f"The algorithm name '{name}' is taken by one in {file_of(ALGORITHMS[taken])}.")


def plugin_source(algorithm: Algorithm, name: str) -> str:
    """The text of a plugin that registers a copy of a built-in algorithm under another name."""
    _check(algorithm, name)
    originals = [one for one in reversed(algorithm.__mro__) if one in BUILT_IN]
    files = [_parts_of(one) for one in originals]
    body = "\n\n\n".join(file.body for file in files)
    imports = _import_lines([node for file in files for node in file.imports], originals)
    class_names = {one.__name__: f"{one.__name__}Copy" for one in originals[:-1]}
    own_class = _class_name(name, " ".join([imports, body, *class_names.values()]))
    body = _renamed(body, class_names | {algorithm.__name__: own_class})

    title = f"My {algorithm.title}" if name == f"my-{algorithm.name}" else name
    for one in originals:
        identity = f'    name = "{name}"\n    title = "{title}"\n' if one is algorithm else ""
        identity += f"    copy_of = {one.__name__}  # whose presets it starts from\n"
        body = body.replace(f'    name = "{one.name}"\n    title = "{one.title}"\n', identity)
    body = body.replace(f"class {own_class}(", f"@upright.register_algorithm\nclass {own_class}(")

    about = textwrap.fill(_ABOUT.format(name=algorithm.name), _WIDTH)
    paragraphs = [f"{title}: a copy of Upright's {algorithm.title}, for you to change.", about]
    docstring = "\n\n".join([*paragraphs, *(file.docstring for file in files)])
    return f'"""{docstring}\n"""\n\n{imports}\n\n\n{body}\n'

"""A fingerprint of the user's own code behind a run, so that a study never pools runs of different code.

It covers the files that define the environment, the algorithm and the network, and those of the user's files that they
load, directly or not. Installed packages and Upright are left out. Import statements are found by reading, so no code
is run. A definition in a notebook or in the running script has a digest of its own, in place of a file's. Files that
are loaded in any other way are noted by the worker that does the run.
"""

import ast
import contextlib
import hashlib
import io
import os
import sys
import tokenize
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path
from typing import Any

import upright
from upright.agents.files.data_set import built_in_data, data_digest
from upright.agents.networks.custom import NETWORKS
from upright.agents.support.disk import exists
from upright.sim.catalogue import TASKS, find_task
from upright.sim.core.errors import UserError
from upright.sim.core.user_code import Source
from upright.sim.external.imports import Allowed, allowed_module, split
from upright.sim.external.source import EnvSource, is_outside

from .definitions import Summary, is_unimportable
from .loaded_files import is_users, loaded_by

# Each file's name and digest, under a key that says how the run reaches it. So a file may be moved or renamed.
Fingerprint = dict[str, list[str]]
_LOADS = " loads "  # in a key, it stands between a defining file's role and a loaded file's path from there


def may_use_user_code(config: Mapping[str, Any]) -> bool:
    """Whether a run's config names a plugin or a module. It needs neither to be loaded."""
    from upright.agents.algorithms.catalogue import BUILT_IN

    built_in = config["algorithm"] in (algorithm.name for algorithm in BUILT_IN)
    return not built_in or config["network"] != "mlp" or bool(split(config["task"])[0])


def edited_file(before: Fingerprint, now: Fingerprint) -> str | None:
    """The name of a file that differs between two fingerprints. A file is only added or dropped by editing another."""
    return next((name for key, (name, digest) in now.items() if key in before and before[key][1] != digest), None)


def fingerprint(
    config: Mapping[str, Any], plugins: Iterable[Source], modules: Iterable[Allowed], earlier: Fingerprint
) -> Fingerprint:
    """The fingerprint of a run's code as it is now, including the files that an `earlier` one saw being loaded.

    Workers are handed `plugins` and `modules`, so their text counts.
    """
    handed = {Path(plugin.path): plugin.text for plugin in plugins}
    handed |= {Path(asked.module): asked.text for asked in modules if asked.text is not None}
    defining = _defining_files(config)
    found: Fingerprint = {}
    if (data := config.get("data")) and data not in built_in_data():
        found["data"] = [Path(data).name, data_digest(data)]
    for role, first in defining.items():
        for key, path, text in _with_imports(first, handed[first] if first in handed else _read(first)):
            found[role + key] = _entry(path, text)
    for key in earlier:
        role, _, place = key.partition(_LOADS)
        if place.lower().endswith(".py") and role in defining:
            path = Path(os.path.normpath(defining[role].parent / place))
            if os.path.isfile(path):  # noqa: PTH113 - it never raises
                found[key] = _entry(path, _read(path))
    return found


def script_fingerprint(config: Mapping[str, Any]) -> Fingerprint:
    """The fingerprint of what the running script or notebook defines for a run, and of the files that those use."""
    found: Fingerprint = {}
    for role, definition in _definitions(config).items():
        if not is_unimportable(definition):
            continue
        summary = Summary(definition)
        found[f"{role} in the script"] = [definition.__name__, summary.digest]
        for module, first in summary.files.items():
            if first.suffix.lower() == ".py" and is_users(first) and not _is_uprights(sys.modules[module]):
                for key, path, text in _with_imports(first, _read(first)):
                    found[f"{role} uses {module}{key}"] = _entry(path, text)
    return found


def loaded_fingerprint(config: Mapping[str, Any]) -> Fingerprint:
    """The fingerprint of the files that a run's code has loaded in this process, as they were when it did."""
    found: Fingerprint = {}
    for role, first in _defining_files(config).items():
        waiting = [path for _, path, _ in _with_imports(first, _read(first))] if exists(first) else [first]
        seen = set(waiting)
        while waiting:
            for loaded, loaded_text in loaded_by(waiting.pop()).items():
                if loaded in seen:
                    continue
                for _, path, text in _with_imports(loaded, loaded_text):
                    if path not in seen:
                        seen.add(path)
                        waiting.append(path)
                        found[f"{role}{_LOADS}{_place(path, first.parent)}"] = _entry(path, text)
    return found


def _entry(path: Path, text: str) -> list[str]:
    return [path.name, _digest_and_imports(text)[0]]


def _place(path: Path, folder: Path) -> str:
    """The way from a folder to a file."""
    with contextlib.suppress(ValueError):  # on Windows, there is none to another drive
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


def _with_imports(first: Path, first_text: str) -> Iterator[tuple[str, Path, str]]:
    """A file and the user's files that it imports, directly or not. Each comes with its chain of imports and text."""
    waiting = [("", first)]
    seen = {first}
    while waiting:
        key, path = waiting.pop()
        text = first_text if path == first else _read(path)
        yield key, path, text
        for name, neighbour in _imported_files(path, _digest_and_imports(text)[1], first):
            if neighbour not in seen:
                seen.add(neighbour)
                waiting.append((f"{key}/{name}", neighbour))


def _definitions(config: Mapping[str, Any]) -> dict[str, Any]:
    """The classes or functions of a run's algorithm, network and outside environment, as far as they are loaded."""
    from upright.agents.algorithms.catalogue import ALGORITHMS

    definitions = {"algorithm": ALGORITHMS.get(config["algorithm"]), "network": NETWORKS.get(config["network"])}
    if config["task"] not in TASKS and is_outside(config["task"]):
        with contextlib.suppress(UserError):  # its module has not been allowed
            if isinstance(source := find_task(config["task"]), EnvSource):
                definitions["environment"] = source.maker
    return definitions


def _defining_files(config: Mapping[str, Any]) -> dict[str, Path]:
    """The user's files that define a run's algorithm, network and environment, apart from the running script."""
    definitions = _definitions(config)
    modules = {"module": allowed_module(split(config["task"])[0])} if "environment" in definitions else {}
    for role, definition in definitions.items():
        for depth, part in enumerate(getattr(definition, "__mro__", [definition])):  # a parent may be another plugin's
            modules[f"{role} {depth}"] = sys.modules.get(getattr(part, "__module__", ""))
    modules = {role: module for role, module in modules.items() if module is not sys.modules["__main__"]}
    files = {role: getattr(module, "__file__", None) for role, module in modules.items()}
    return {
        role: Path(file)
        for role, file in files.items()
        if file and file.lower().endswith(".py") and is_users(Path(file)) and not _is_uprights(modules[role])
    }


def _is_uprights(module: Any) -> bool:
    return bool(module.__name__.partition(".")[0] == upright.__name__)


def _read(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


@lru_cache(maxsize=256)
def _digest_and_imports(text: str) -> tuple[str, tuple[str, ...]]:
    """A file's digest, which ignores comments and blank lines, and the modules that it may import anywhere."""
    try:
        imported = tuple(_imports(ast.parse(text)))
        text = _without_comments(text)
    except (SyntaxError, ValueError, tokenize.TokenError):  # the run itself reports this, if it imports the file
        imported = ()
    return hashlib.sha256(text.encode()).hexdigest(), imported


def _without_comments(text: str) -> str:
    lines = dict(enumerate(text.split("\n"), 1))
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        row, column = token.start
        if token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE) and row in lines:
            lines[row] = lines[row][:column].rstrip()
            if not lines[row]:
                del lines[row]
    return "\n".join(lines.values()).rstrip()


def _imports(tree: ast.AST) -> Iterator[str]:
    """Module names, a relative one with its dots. `from a import b` gives `a.b`, since b may be a module."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                prefix = "." * level + (f"{module}." if module else "")
                yield from (prefix + alias.name for alias in names)
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield name


def _imported_files(path: Path, names: Iterable[str], first: Path) -> Iterator[tuple[str, Path]]:
    """The user's files that the imports of `path` would run, by module name. `first` is where the search began."""
    root = first.parent
    while exists(root / "__init__.py") and root != root.parent:
        root = root.parent
    folders = [first.parent, root, *(Path(entry).absolute() for entry in sys.path)]
    folders = [folder for folder in dict.fromkeys(folders) if is_users(folder)]
    for name in names:
        parts = name.lstrip(".").split(".")
        level = len(name) - len(name.lstrip("."))
        if level:
            starts = list(path.parents[level - 1 : level])
        elif parts[0] == upright.__name__:
            continue
        else:
            starts = folders
        for count in range(0 if level else 1, len(parts) + 1):  # importing a.b runs a's __init__.py too
            candidates = (file for start in starts for file in _files_for(start, parts[:count]))
            if file := next(filter(exists, candidates), None):
                yield "." * level + ".".join(parts[:count]), file


def _files_for(folder: Path, parts: list[str]) -> Iterator[Path]:
    """The files that may hold the module with this dotted name."""
    yield folder.joinpath(*parts, "__init__.py")
    if parts:
        yield folder.joinpath(*parts[:-1], f"{parts[-1]}.py")

"""Users' own algorithms and networks, each in one Python file outside the package.

A file runs only because the user put it in their plugins folder or named it. No policy, run or study file can ask
for one. A plugin is kept as source so that a study can hand it to workers that share no disk.
"""

import hashlib
import linecache
import sys
import traceback
import types
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from upright.agents.support.disk import MB, home, listed, reading
from upright.sim.core.errors import UserError


class Plugin(NamedTuple):
    path: str
    source: str


LOADED: list[Plugin] = []


def run_plugin(plugin: Plugin) -> None:
    if plugin in LOADED:
        return
    module = types.ModuleType(f"upright_plugin_{hashlib.sha256(plugin.source.encode()).hexdigest()[:12]}")
    module.__file__ = plugin.path
    sys.modules[module.__name__] = module
    linecache.cache[plugin.path] = (
        0,
        None,
        plugin.source.splitlines(True),
        plugin.path,
    )  # what ran, even if the file is edited
    try:
        exec(compile(plugin.source, plugin.path, "exec"), vars(module))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == plugin.path]
        where = f"{plugin.path}, line {lines[-1]}" if lines else plugin.path
        raise UserError(f"The plugin {where} failed: {type(error).__name__}: {error}") from error
    LOADED[:] = [*(one for one in LOADED if one.path != plugin.path), plugin]


def load_plugin(path: str | Path) -> None:
    path = Path(path).absolute()
    with reading(path, "plugin", MB):
        try:
            source = decode_source(path.read_bytes())
        except SyntaxError as error:
            raise UserError(f"{error}.") from error
    run_plugin(Plugin(str(path), source))


def load_installed_plugins() -> list[str]:
    """Load the user's plugins folder. Returns what went wrong: one broken file does not stop the others."""
    problems = []
    for path in sorted(listed(home("plugins"))):
        if path.suffix != ".py":
            continue
        try:
            load_plugin(path)
        except UserError as error:
            problems.append(str(error))
    return problems

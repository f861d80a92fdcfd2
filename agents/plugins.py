"""Users' own algorithms and networks, each in one Python file outside the package.

A file runs only because the user put it in their plugins folder or named it. No policy, run or study file can ask
for one. A plugin is kept as source so that a study can hand it to workers that share no disk.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from importlib.util import decode_source
from pathlib import Path
from threading import Lock
from traceback import walk_tb
from typing import Any

from upright.agents.support.disk import MB, exists, file_name, home, listed, reading, write_atomically
from upright.sim.core.errors import UserError, notify
from upright.sim.core.user_code import Source, place_of, run_source, what_went_wrong

MODULES = "upright_plugin_"  # how their names begin
LOADED: list[Source] = []
PROBLEMS: dict[str, str] = {}  # by path, why each file that failed to load the last time did so
_REFRESHING = Lock()


def run_plugin(plugin: Source) -> None:
    """Run a plugin's source, unless that very text has been run already."""
    if plugin in LOADED:
        return
    try:
        run_source(plugin, f"{MODULES}{hashlib.sha256(plugin.text.encode()).hexdigest()[:12]}")
    except (Exception, SystemExit) as error:
        place = place_of(error)
        where = f"{place[0]}, line {place[1]}" if place else plugin.path
        raise UserError(f"The plugin {where} failed: {what_went_wrong(error)}.") from error
    LOADED[:] = [*(one for one in LOADED if one.path != plugin.path), plugin]


def plugins_fault(error: BaseException) -> str | None:
    """A message with an error's file and line, if it was raised while a plugin's code was running."""
    frames = [
        (frame, line)
        for frame, line in walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).startswith(MODULES)
    ]
    if not frames:
        return None
    frame, line = frames[-1]
    return f"The plugin {frame.f_code.co_filename}, line {line} failed: {what_went_wrong(error)}."


def _read(path: Path) -> Source:
    with reading(path, "plugin", MB):
        try:
            return Source(str(path), decode_source(path.read_bytes()))
        except SyntaxError as error:
            raise UserError(f"{error}.") from error


def load_plugin(path: str | Path) -> None:
    """Run a plugin's file, which registers its algorithms and networks."""
    path = Path(path).absolute()
    try:
        run_plugin(_read(path))
    except UserError as error:
        PROBLEMS[str(path)] = str(error)
        raise
    PROBLEMS.pop(str(path), None)


def _installed() -> list[Path]:
    return [path.absolute() for path in sorted(listed(home("plugins"))) if path.suffix == ".py"]


def load_installed_plugins() -> list[str]:
    """Load the user's plugins folder. Returns what went wrong: one broken file does not stop the others."""
    problems = []
    for path in _installed():
        try:
            load_plugin(path)
        except UserError as error:
            problems.append(str(error))
    return problems


def with_current_plugins(function: Callable[..., Any]) -> Callable[..., Any]:
    """A script's function that first loads the user's plugins folder, and any loaded plugin that has been edited.

    A file that fails gives a warning, and its last working version stays in use.
    """

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if _REFRESHING.acquire(blocking=False):  # a plugin may itself call such a function as it loads
            try:
                _refresh()
            finally:
                _REFRESHING.release()
        return function(*arguments, **keywords)

    return call


def _refresh() -> None:
    for path in dict.fromkeys([*_installed(), *(Path(one.path) for one in LOADED)]):
        try:
            if exists(path):
                load_plugin(path)
        except UserError as error:
            was_loaded = any(one.path == str(path) for one in LOADED)
            notify(f"{error} Its last working version stays in use." if was_loaded else str(error))


def copy_algorithm(algorithm: str, name: str | None = None, out: str | Path | None = None) -> Path:
    """Write a built-in algorithm's source as a plugin, load it, and return its path.

    The copy is called `name`, or else "my-" and the original's name. The file is `out`, or else one in the user's
    plugins folder. No file is ever replaced.
    """
    from upright.agents.algorithms.catalogue import get_algorithm
    from upright.agents.algorithms.copying import plugin_source, suggested_name

    original = get_algorithm(algorithm)
    name = suggested_name(original) if name is None else name
    text = plugin_source(original, name)
    path = home("plugins", file_name(f"{name.replace('-', '_')}.py")) if out is None else Path(out)
    if path.suffix != ".py":
        raise UserError(f"The file to write must end in .py, not '{path.name}'.")
    if exists(path):
        raise UserError(f"{path} already exists. Choose another name, or remove it first.")
    write_atomically(path, text)
    load_plugin(path)
    return path


class PluginWatcher:
    """Notices when the user saves a plugin that is loaded, that failed to load, or that is in their plugins folder."""

    def __init__(self) -> None:
        self._last_look: dict[Path, tuple[int, int]] = {}  # each file's time and size
        self._reported: dict[Path, tuple[int, int]] = {}

    def saved(self) -> list[Path]:
        """The files that are new or have changed. An editor may write in parts, so each must first rest for a look."""
        look = {}
        for path in [*_installed(), *map(Path, PROBLEMS), *(Path(one.path) for one in LOADED)]:
            with contextlib.suppress(OSError):  # it may be gone, or in the middle of being replaced
                status = path.stat()
                look[path] = status.st_mtime_ns, status.st_size
        at_rest = {path: stamp for path, stamp in look.items() if self._last_look.get(path) == stamp}
        found = [path for path, stamp in at_rest.items() if self._reported.get(path) != stamp]
        self._last_look = look
        self._reported |= at_rest
        return found

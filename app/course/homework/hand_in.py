"""Loading a student's file and calling its function. Run as a program, it is the process in which one is marked.

That process never gets the exercise's answer. It is given a folder with these files:

    request    a pickle of the marker's process id, the hand-in's source, what it should define and the calls
    modules/   modules of the student's that a learning platform has renamed or moved, under their own names
    status     five bytes that outlast a kill: the line being run, and whether the student's own code is running
    printed    the start of what the student's code prints
    reply      what the function gave in each case, or the settings, written at the end
"""

import builtins
import contextlib
import copy
import importlib
import inspect
import io
import json
import mmap
import os
import pickle
import random
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np
import psutil

from upright.agents.support.disk import ASSETS
from upright.sim.core import arrays
from upright.sim.core.arrays import Array
from upright.sim.core.user_code import Source, place_of, run_source, what_went_wrong

from .results import HandInError, action_of, numbers

MODULE = "hand_in"  # the name under which a hand-in is run
LINE_BYTES = slice(0, 4)  # of the status file
OWN_CODE_BYTE = 4
MOST_PRINTED = 4000  # characters
_ANSWERS = "upright.assets.exercises."  # how the modules of the built-in exercises are named

Kind = Literal["function", "algorithm", "settings"]
Gives = Literal["result", "first argument", "draws"]


class Wanted(NamedTuple):
    """What a hand-in has to define."""

    kind: Kind
    name: str
    arguments: tuple[str, ...] = ()
    gives: Gives = "result"


class Call(NamedTuple):
    """One case of a function. One that chooses among `actions` by chance is called `draws` times."""

    arguments: tuple[Any, ...]
    draws: int = 0
    actions: int = 0


class Prints(io.TextIOBase):
    """A replacement for `sys.stdout` that passes on the first `MOST_PRINTED` characters, and drops the rest."""

    def __init__(self, keep: Callable[[str], object]) -> None:
        self._keep = keep
        self._room = MOST_PRINTED

    def write(self, text: str) -> int:
        if self._room >= 0:
            self._keep(text if len(text) <= self._room else f"{text[: self._room]}\n(The rest is not shown.)")
            self._room -= len(text)
        return len(text)


@contextlib.contextmanager
def traced(
    path: str, on_line: Callable[[int], None], on_other_call: Callable[[FrameType], None] | None = None
) -> Iterator[None]:
    """Report each line that is run in one file, and each call into any other."""

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_code.co_filename != path:
            if on_other_call is not None:
                on_other_call(frame)
            return None
        if event == "line":
            on_line(frame.f_lineno)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


def fault(error: BaseException, path: str, modules: Path | None = None) -> tuple[str, int]:
    """An error in words, and the last line of the hand-in that was running, or 0."""
    line = 0
    step = error.__traceback__
    while step is not None:
        if step.tb_frame.f_code.co_filename == path:
            line = step.tb_lineno
        step = step.tb_next
    if isinstance(error, NotImplementedError):
        return "The function is not written yet, or still has the starter's 'raise NotImplementedError'.", line
    words = str(error) if isinstance(error, HandInError) else f"{what_went_wrong(error)}."
    if (place := place_of(error)) and place[0] != path:
        file = Path(place[0])
        if Path(path).parent in file.parents or modules in file.parents:
            words = f"{words[:-1]} (in {file.name}, line {place[1]})."
    return words[0].upper() + words[1:], line


class _StudentFolder(str):
    """An entry of `sys.path` that belongs to the latest hand-in."""


def _lies_in(folders: Sequence[Path], module: str) -> bool:
    top = module.partition(".")[0]
    return any((folder / f"{top}.py").exists() or (folder / top / "__init__.py").exists() for folder in folders)


def _run_afresh(source: Source, folders: Sequence[Path]) -> ModuleType:
    """Run a hand-in. The modules that it imports from `folders` are then forgotten, so that no edit is missed."""
    before = set(sys.modules)
    sys.path[:] = [entry for entry in sys.path if not isinstance(entry, _StudentFolder)]
    sys.path.extend(map(_StudentFolder, folders))
    importlib.invalidate_caches()
    try:
        return run_source(source, MODULE)
    finally:
        for name in sys.modules.keys() - before:
            if _lies_in(folders, name):
                del sys.modules[name]


def _checked_function(function: Any, wanted: Wanted) -> Any:
    name = wanted.name
    line = f"def {name}({', '.join(wanted.arguments)})"
    if function is None:
        raise HandInError(f"It has no function '{name}'. Keep the line: {line}")
    if not callable(function):
        raise HandInError(f"A variable called '{name}' takes the function's place. Give it another name.")
    try:
        inspect.signature(function).bind(*wanted.arguments)
    except TypeError:
        raise HandInError(f"The function takes other arguments than it is given. Keep the line: {line}") from None
    return function


def load(source: Source, wanted: Wanted, folders: Sequence[Path] = ()) -> Any:
    """What the student hands in. `folders` hold their own modules, which by default lie beside the hand-in."""
    module = _run_afresh(source, folders or [Path(source.path).parent])
    found = getattr(module, wanted.name, None)
    if wanted.kind == "function":
        return _checked_function(found, wanted)
    if wanted.kind == "algorithm" and not isinstance(found, type):
        raise HandInError(f"It has no class '{wanted.name}'. Keep the starter's name for it.")
    if wanted.kind == "settings" and not isinstance(found, Mapping):
        raise HandInError(f"It has no dict called {wanted.name}. Keep the starter's name for it.")
    return found


def outcome_of(function: Callable[..., Any], gives: Gives, call: Call) -> Array:
    """What the function gives in one case: its result, the table that it changed, or each action's share."""
    if gives == "draws":
        rng = np.random.default_rng(0)
        results = (function(*map(copy.copy, call.arguments), rng) for _ in range(call.draws))
        actions = [action_of(result, call.actions) for result in results]
        return np.asarray(np.bincount(actions, minlength=call.actions) / call.draws)
    arguments = copy.deepcopy(call.arguments)
    result = function(*arguments)
    return numbers(arguments[0] if gives == "first argument" else result)


@cache
def _upright_module(file: str) -> str:
    """The name of Upright's module in that file, however it was imported. Empty for any other file."""
    path = Path(file).resolve()
    root = ASSETS.parent
    if not any(path.is_relative_to(root / package) for package in ("agents", "sim", "app", "assets")):
        return ""
    return ".".join(["upright", *path.relative_to(root).with_suffix("").parts])


class _UprightCalls:
    """Notices when a hand-in has Upright do its work.

    Importing Upright is allowed. Calling any of it from the function is not, nor is calling the answers as it loads.
    """

    def __init__(self) -> None:
        self.loaded = False
        self.first = ""  # the first module that it called
        self._markers = {_upright_module(__file__), numbers.__module__}  # these serve the hand-in

    def note(self, frame: FrameType, *_: Any) -> None:
        module = _upright_module(frame.f_code.co_filename)
        if self.first or not module or module in self._markers:
            return
        if (self.loaded or module.startswith(_ANSWERS)) and not self._is_part_of_an_import(frame):
            self.first = module

    def _is_part_of_an_import(self, frame: FrameType) -> bool:
        callers = (caller.f_code for caller, _ in traceback.walk_stack(frame))
        modules = {_upright_module(code.co_filename) for code in callers if code.co_name == "<module>"}
        return bool(modules - self._markers - {""})

    @property
    def refusal(self) -> str:
        return f"It uses Upright's own code, in {self.first}. Work the result out yourself."


def _leave_kernels_uncompiled() -> None:
    """Leave Upright's kernels as Python functions in this process, since a call to a compiled one cannot be traced."""
    arrays.kernel = lambda *_, **__: lambda function: function


def _exempt_imports_from_time_limit(status: mmap.mmap, folders: Sequence[Path]) -> None:
    """Stop the time limit's clock while an installed package is imported. Loading torch can outlast the limit."""
    real = builtins.__import__

    def importing(name: str, *arguments: Any, **named: Any) -> ModuleType:
        if not status[OWN_CODE_BYTE] or name in sys.modules or not name or _lies_in(folders, name):
            return real(name, *arguments, **named)
        status[OWN_CODE_BYTE] = sys.dont_write_bytecode = False
        try:
            return real(name, *arguments, **named)
        finally:
            status[OWN_CODE_BYTE] = sys.dont_write_bytecode = True

    builtins.__import__ = importing
    status[OWN_CODE_BYTE] = sys.dont_write_bytecode = True


def _exit_with(marker: int) -> None:
    """Exit when the marking process does. Nothing else would stop an endless loop if that were killed."""
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(marker).wait()
    os._exit(1)


def _as_plain_values(settings: Mapping[str, Any]) -> Any:
    try:
        return json.loads(json.dumps(dict(settings), default=lambda value: value.tolist()))
    except (TypeError, ValueError, AttributeError):
        raise HandInError("Each setting should be a number, a word, True or False, or a list of numbers.") from None


def _reply(folder: Path, status: mmap.mmap, source: Source, wanted: Wanted, calls: Sequence[Call]) -> dict[str, Any]:
    """The function's outcomes or the settings, and any fault that cut them short."""

    def note_line(number: int) -> None:
        status[LINE_BYTES] = number.to_bytes(LINE_BYTES.stop)

    modules = folder / "modules"
    folders = [modules, Path(source.path).parent]
    borrowed = _UprightCalls()
    outcomes = []
    _leave_kernels_uncompiled()
    threading.settrace(borrowed.note)
    _exempt_imports_from_time_limit(status, folders)
    try:
        with traced(source.path, note_line, borrowed.note):
            handed_in = load(source, wanted, folders)
            borrowed.loaded = True
            if wanted.kind == "settings":
                return {"settings": _as_plain_values(handed_in)}
            for call in calls:
                outcomes.append(outcome_of(handed_in, wanted.gives, call).tolist())
                if borrowed.first:
                    raise HandInError(borrowed.refusal)
    except BaseException as error:
        if borrowed.first:  # it may be Upright's code that raised
            return {"fault": (borrowed.refusal, 0)}
        words, line = fault(error, source.path, modules)
        if not borrowed.loaded and isinstance(error, SystemExit | EOFError | OSError | AssertionError):
            words += ' That ran as the file was loaded: put your own trials under if __name__ == "__main__".'
        return {"fault": (words, line), "outcomes": outcomes}
    return {"outcomes": outcomes}


def serve(reply_to: Callable[..., dict[str, Any]]) -> None:
    """Answer the request in the folder that the command line names, and exit.

    `reply_to` is given the folder, the status bytes, the hand-in's source and the rest of the request.
    """
    folder = Path(sys.argv[1])
    marker, source, *request = pickle.loads((folder / "request").read_bytes())
    threading.Thread(target=_exit_with, args=[marker], daemon=True).start()
    random.seed(0)
    np.random.seed(0)
    sys.argv = [source.path]
    with (folder / "status").open("r+b") as file:
        status = mmap.mmap(file.fileno(), 0)
    with (folder / "printed").open("wb", buffering=0) as printed:
        sys.stdout = sys.stderr = Prints(lambda text: printed.write(text.encode(errors="replace")))
        (folder / "reply").write_text(json.dumps(reply_to(folder, status, source, *request)))
    os._exit(0)  # a thread of the student's may still be running


if __name__ == "__main__":
    serve(_reply)

"""The disk cache of compiled kernels, which takes the place of numba's own.

numba's cache looks only at the file that a kernel is in, and in a frozen app only at the executable. Its key for a
closure over another kernel differs in every process. Here each compiled kernel is one file, named by a hash of:

- its code and the source of its file, and the same for every function that it calls, however indirectly;
- the value of every constant that those functions use, whichever file sets it;
- its arguments' types, the compiler's options and version, and the processor.

The hash is worked out at a kernel's first call, so importing costs nothing more.
"""

import contextlib
import enum
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import config, serialize, sigutils, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

MAX_BYTES = 64 * 2**20  # of a cache folder; past this, the kernels that have gone unused for longest are deleted
PACKAGE = Path(__file__).resolve().parents[2]
# These files shape kernels that do not call them.
_EXTENDS_THE_COMPILER = ("arrays.py", "structs.py", "lanes.py", "lane_records.py")
_LIBRARIES = {"llvmlite", "numba", "numpy", "scipy", *sys.stdlib_module_names}  # whose code is not looked into


def cache_folders() -> list[Path]:
    """Where kernels are looked for, in order. A new one goes into the first folder that can be written."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "upright-kernels")]
    users = platformdirs.user_cache_path("Upright", appauthor=False) / "kernels"
    if getattr(sys, "frozen", False):  # the app's own folder may be shared or signed
        return [users]
    return [PACKAGE / "__pycache__" / "kernels", users]


class KernelCache(NullCache):
    """The cache of one kernel. numba calls `load_overload` before it compiles, and `save_overload` afterwards."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        _name_apart(self._dispatcher)
        name = self._file_name(sig, target_context)
        for folder in cache_folders():
            try:
                parts = pickle.loads((folder / name).read_bytes())
            except Exception:  # a missing or damaged file is compiled again
                continue
            with contextlib.suppress(OSError):
                os.utime(folder / name)  # marks it as used
            return CompileResult._rebuild(target_context, *parts)
        return None

    def save_overload(self, sig: Any, compiled: Any) -> None:
        takes_a_kernel = any(isinstance(kind, types.Dispatcher) for kind in compiled.signature.args)
        if takes_a_kernel or compiled.library.has_dynamic_globals:  # either ties the code to this process
            return
        name = self._file_name(sig, compiled.target_context)
        data = serialize.dumps(compiled._reduce())
        for folder in cache_folders():
            with contextlib.suppress(OSError):  # with no folder to write in, every start compiles
                _write(folder / name, data)
                _trim(folder)
                return

    def _file_name(self, sig: Any, target_context: Any) -> str:
        program = Path(sys.executable).name if getattr(sys, "frozen", False) else ""
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        compiler = (versions, getattr(config, "BOUNDSCHECK", None), target_context.codegen().magic_tuple())
        extensions = [_source_hash(str(Path(__file__).with_name(name))) for name in _EXTENDS_THE_COMPILER]
        key = fingerprint((self._dispatcher, sigutils.normalize_signature(sig), compiler, extensions, program))
        return f"{self._dispatcher.__name__.strip('<>')[:24]}-{key}.kernel"


def _name_apart(dispatcher: Any) -> None:
    """Give each kernel that a factory makes a name of its own in the machine code.

    numba tells them apart by a counter, which starts again in each process. Two that were compiled in different
    processes could share a name, and a caller would then be linked to the wrong one.
    """
    function = dispatcher.py_func
    if "<locals>" in function.__code__.co_qualname:
        function.__qualname__ = f"{function.__code__.co_qualname}_{fingerprint(dispatcher)}"


def _write(path: Path, data: bytes) -> None:
    """Write a file so that another process sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"draft-{uuid.uuid4().hex}.kernel")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _trim(folder: Path) -> None:
    """Delete the least recently used kernels until the folder holds at most `MAX_BYTES`."""
    files = []
    for path in folder.glob("*.kernel"):
        with contextlib.suppress(OSError):  # another process may be trimming too
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MAX_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()


def fingerprint(value: Any) -> str:
    """A hash of a value and of all the code and constants that it refers to. It is the same in every process."""
    return hashlib.sha256(repr(_describe(value, {})).encode()).hexdigest()[:32]


def _describe(value: Any, seen: dict[FunctionType, int]) -> Any:
    """A value as nested tuples of text and numbers. `seen` numbers the functions that are described already."""
    if isinstance(value, int | float | str | None):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        return str(value.dtype), value.shape, value.flags.f_contiguous, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple | list):
        return _describe(type(value), seen), [_describe(item, seen) for item in value]
    if isinstance(value, dict):
        return _describe(list(value.items()), seen)
    if isinstance(value, set | frozenset):
        return _describe(sorted(value, key=repr), seen)
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, enum.EnumMeta):
        return value.__module__, value.__qualname__, repr(dict(value.__members__))
    if isinstance(value, type):  # a kernel sees only the fields of a named tuple
        fields = (getattr(value, "_fields", None), getattr(value, "_field_defaults", None))
        return value.__module__, value.__qualname__, repr(fields)
    if isinstance(value, types.Type):  # the name of a named tuple's type leaves out its fields
        members = getattr(value, "types", None)
        return value.name, _describe(getattr(value, "instance_class", None), seen), _describe(members, seen)
    if isinstance(value, CodeType):
        return value.co_qualname, value.co_code, value.co_names, _describe(value.co_consts, seen)
    if isinstance(value, FunctionType):
        return _describe_function(value, seen)
    if hasattr(value, "__wrapped__"):  # a kernel or an intrinsic
        return _describe((value.__wrapped__, getattr(value, "targetoptions", None)), seen)
    return repr(value)


def _describe_function(function: FunctionType, seen: dict[FunctionType, int]) -> Any:
    code = function.__code__
    if _is_library(function.__module__):
        return function.__module__, code.co_qualname
    if function in seen:
        return seen[function]
    seen[function] = len(seen)
    names = sorted(set(_names_in(code)))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        used[name] = cell.cell_contents
    attributes = _module_attributes(list(used.values()), names)
    parts = (code, function.__defaults__, function.__kwdefaults__, used, attributes)
    return function.__module__, _source_hash(code.co_filename), _describe(parts, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    """The names of the globals and attributes that a function uses, with those of its inner functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _module_attributes(values: list[Any], names: list[str]) -> dict[str, Any]:
    """What a function can reach as `module.name`, or as `package.module.name`, from the values that it uses."""
    found: dict[str, Any] = {}
    waiting = list(values)
    while waiting:
        module = waiting.pop()
        if not isinstance(module, ModuleType) or _is_library(module.__name__):
            continue
        for name in names:
            path = f"{module.__name__}.{name}"
            if name in vars(module) and path not in found:
                found[path] = vars(module)[name]
                waiting.append(found[path])
    return found


def _is_library(module: str | None) -> bool:
    return module is not None and module.partition(".")[0] in _LIBRARIES


@cache
def _source_hash(file: str) -> str:
    """A hash of a source file. It is empty for code that has no file, such as code typed at a prompt."""
    try:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    except OSError:
        return ""

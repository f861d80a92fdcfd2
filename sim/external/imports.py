"""The modules and files that hold users' environments. One runs only when the user has asked for it."""

import contextlib
import importlib
import sys
import warnings
import zlib
from collections.abc import Iterable
from importlib.util import decode_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from upright.sim.core.errors import UserError
from upright.sim.core.own_code import Source, blame, run_source

MAX_BYTES = 2**20


class Allowed(NamedTuple):
    """What the user asked for, in a form that another process can be handed."""

    module: str  # its name, or a file's whole path
    text: str | None = None  # the file's, at the time
    name: str = ""  # of the environment in it, if they gave one


ALLOWED: dict[Allowed, ModuleType] = {}  # the latest last


class NeedsImport(UserError):
    """A file's task lives in code that the user has not asked to run."""

    def __init__(self, name: str, function: bool = False) -> None:
        self.task_name, self.module = name, split(name)[0]
        self.asked = name if function else self.module
        self.cause = (
            f"The task '{name}' is made by a function, and only one that you name is called."
            if function
            else f"The task '{name}' needs the Python {'file' if is_file(self.module) else 'module'} '{self.module}', "
            "and importing it would run its code."
        )
        super().__init__(f"{self.cause} If you trust it, ask for it: upright --import {self.asked} ...")


def is_file(module: str) -> bool:
    return module.lower().endswith(".py")


def split(typed: str) -> tuple[str, str]:
    """The module or the file, and the name in it. Either may be empty."""
    return (typed, "") if is_file(typed) else (typed.rpartition(":")[0].strip(), typed.rpartition(":")[2].strip())


def import_user_module(typed: str) -> ModuleType:
    """A `.py` file, or a module from the current folder or the installed packages. `:NAME` may follow."""
    module, name = split(typed) if ":" in typed else (typed, "")
    if not is_file(module):
        return allow(Allowed(module, None, name))
    path = Path(module).expanduser().absolute()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"Cannot import {path}: it is over the limit of 1 MB.")
        return allow(Allowed(str(path), decode_source(path.read_bytes()), name))
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UserError(f"Cannot import {path}: {getattr(error, 'strerror', None) or error}.") from error


def allow(asked: Allowed) -> ModuleType:
    module = next((module for one, module in ALLOWED.items() if one[:2] == asked[:2] and one.text is not None), None)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")  # an edited file registers its ids again
            if asked.text is None:
                _search(Path.cwd())
                module = importlib.import_module(asked.module)
            module = module or _run_file(Source(asked.module, asked.text or ""))
    except (Exception, SystemExit) as error:
        raise UserError(f"Cannot import '{asked.module}': {blame(error)}") from error
    ALLOWED.pop(asked, None)
    ALLOWED[asked] = module
    return module


def allow_all(handed: Iterable[Allowed]) -> None:
    """In another process. Only the work that needs a module should fail for want of it."""
    for asked in handed:
        with contextlib.suppress(UserError):
            allow(asked)


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _run_file(source: Source) -> ModuleType:
    """Under its own name, unless that is another module's. It can import its neighbours, and its package's."""
    path = root = Path(source.path)
    while (root := root.parent) != root.parent and (root / "__init__.py").exists():
        pass
    _search(path.parent)
    _search(root)
    name = path.stem.replace(".", "_")
    rival = sys.modules.get(name) or find_spec(name)
    if rival and getattr(rival, "__file__", getattr(rival, "origin", None)) != source.path:
        name += f"_{zlib.crc32(source.path.encode()):x}"
    return run_source(source, name, ".".join(path.parent.relative_to(root).parts))


def allowed_module(module: str) -> ModuleType | None:
    """The one of that name, or from a file of that name, that the user has asked for."""
    for found in reversed(ALLOWED.values()):
        if module == found.__name__ or Path(module).name == Path(getattr(found, "__file__", None) or "").name != "":
            return found
    return None


def was_named(module: ModuleType, name: str) -> bool:
    return any(found is module and asked.name == name for asked, found in ALLOWED.items())

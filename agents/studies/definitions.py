"""Algorithms, networks and environments that a script or a notebook defines, and that a worker cannot import.

They travel to workers by cloudpickle. They are never written to a file.
"""

import dis
import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from pydantic import BaseModel

from upright.agents.networks.custom import NETWORKS
from upright.agents.plugins import MODULES
from upright.sim.catalogue import TASKS, find_task
from upright.sim.core.errors import UserError
from upright.sim.core.user_code import what_went_wrong
from upright.sim.external.source import EnvSource, adopt_source, is_from_a_script, is_outside

_PLAIN = bool | int | float | complex | str | bytes | range | np.generic | None


def is_unimportable(definition: Any) -> bool:
    """Whether a class or a function is defined in the script or notebook that is running, or inside a function."""
    in_a_function = "<locals>" in getattr(definition, "__qualname__", "")
    return in_a_function or getattr(definition, "__module__", "") == "__main__"


def _definitions(config: Mapping[str, Any]) -> dict[str, Any]:
    """What a run needs that is neither built in nor from a plugin's file, by its role."""
    from upright.agents.algorithms.catalogue import ALGORITHMS, BUILT_IN

    registered = {"algorithm": ALGORITHMS.get(config["algorithm"]), "network": NETWORKS.get(config["network"])}
    found = {
        role: definition
        for role, definition in registered.items()
        if definition not in (None, *BUILT_IN) and not definition.__module__.startswith(MODULES)
    }
    if config["task"] not in TASKS and is_outside(config["task"]):
        source = find_task(config["task"])
        if isinstance(source, EnvSource) and is_from_a_script(source):
            found["task"] = source.target
    return found


def packed_definitions(config: Mapping[str, Any]) -> bytes:
    """What a worker must be sent before it can do a run with this config. It is empty if that is nothing."""
    definitions = _definitions(config)
    if not definitions:
        return b""
    try:
        return bytes(cloudpickle.dumps({role: (config[role], one) for role, one in definitions.items()}))
    except (pickle.PicklingError, TypeError, RecursionError) as error:
        raise UserError(
            f"The code of {config['algorithm']} on {config['task']} uses an object that cannot be sent to the study's "
            f"worker processes: {what_went_wrong(error)}."
        ) from error


@cache
def _unpacked(packed: bytes) -> dict[str, tuple[str, Any]]:
    return dict(pickle.loads(packed))


def register_definitions(packed: bytes) -> None:
    """In a worker, register what `packed_definitions` made."""
    from upright.agents.algorithms.catalogue import ALGORITHMS

    for role, (name, definition) in _unpacked(packed).items() if packed else ():
        if role == "task":
            adopt_source(name, definition)
        else:
            registry: dict[str, Any] = ALGORITHMS if role == "algorithm" else NETWORKS
            registry[name] = definition


class Summary:
    """A digest of a definition that has no file of its own, and the files of the modules that it uses.

    It covers the definition's code and the values that it refers to. So the rest of its script may change freely.
    """

    def __init__(self, definition: Any) -> None:
        self.files: dict[str, Path] = {}
        self._seen: set[int] = set()
        self.digest = hashlib.sha256("\n".join(self._describe(definition)).encode()).hexdigest()

    def _describe(self, value: Any) -> Iterator[str]:
        if isinstance(value, _PLAIN):
            yield repr(value)
        elif isinstance(value, np.ndarray):
            yield repr(value.tolist())
        elif isinstance(value, set | frozenset):
            yield from sorted("".join(self._describe(item)) for item in value)
        elif isinstance(value, tuple):
            for item in value:
                yield from self._describe(item)
        elif id(value) not in self._seen:
            self._seen.add(id(value))
            for part in self._parts(value):
                yield from self._describe(part)

    def _parts(self, value: Any) -> Iterator[Any]:
        """The values that decide what an object does."""
        if isinstance(value, list):
            yield from value
        elif isinstance(value, dict):
            yield from value.items()
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_consts)
        elif isinstance(value, property):
            yield value.fget, value.fset
        elif isinstance(value, cached_property):
            yield value.func
        elif isinstance(value, FunctionType) and is_unimportable(value):
            yield from _parts_of_function(value)
        elif isinstance(value, type) and is_unimportable(value):
            yield from _parts_of_class(value)
        elif isinstance(value, ModuleType | FunctionType | type):
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            if module and (file := getattr(module, "__file__", None)):
                self.files[module.__name__] = Path(file)
            yield value.__name__
        else:  # such as a static method or a kernel, which wrap a function
            yield type(value).__name__, getattr(value, "__wrapped__", None)


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _parts_of_function(function: FunctionType) -> Iterator[Any]:
    yield function.__code__, function.__defaults__, function.__kwdefaults__
    yield from (function.__globals__.get(name) for name in _global_names(function.__code__))
    yield from (cell.cell_contents for cell in function.__closure__ or ())


def _parts_of_class(kind: type) -> Iterator[Any]:
    yield kind.__bases__
    for name, member in sorted(vars(kind).items()):
        is_pythons_own = name.startswith("__") and not inspect.isfunction(member)
        if not is_pythons_own and (inspect.isfunction(member) or not issubclass(kind, BaseModel)):
            yield name, member
    if issubclass(kind, BaseModel):
        yield from ((name, field.default) for name, field in kind.model_fields.items())

"""Where an outside environment comes from: an id, a class or a function in the user's code, or an object."""

import copy
import inspect
import re
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.user_code import blame

from .arguments import Arguments, settings_for
from .imports import (
    ALLOWED,
    Allowed,
    NeedsImport,
    allowed_module,
    file_label,
    import_user_module,
    is_file,
    split,
    was_named,
)

_OBJECT_NAME = re.compile(r".*@[0-9a-f]{6}")


class AmbiguousEnvironment(UserError):
    """The error for a file that holds several environments, when the user has named none."""

    def __init__(self, where: str, names: list[str]) -> None:
        self.names = names
        super().__init__(f"Say which environment, as in {where}:{names[0]}. It has: {', '.join(names)}.")


@dataclass(frozen=True, eq=False)
class EnvSource:
    """An outside environment that has not been made yet."""

    name: str
    target: Any  # an `EnvSpec`, a class, a function, or an environment to copy

    @property
    def spec(self) -> EnvSpec | None:
        found = self.target if isinstance(self.target, EnvSpec) else getattr(self.target, "spec", None)
        return found if isinstance(found, EnvSpec) else None

    @property
    def title(self) -> str:
        return split(self.name)[1].partition("@")[0]

    @cached_property
    def maker(self) -> Callable[..., Any] | None:
        """The class or function that makes it. There is none for an instance."""
        if not isinstance(self.target, EnvSpec):
            return None if _is_instance(self.target) else self.target
        try:
            entry = self.target.entry_point
            return load_env_creator(entry) if isinstance(entry, str) else entry
        except Exception as error:
            raise UserError(f"Cannot make the environment '{self.name}': {blame(error)}") from error

    @cached_property
    def is_stock(self) -> bool:
        """Whether it is one of Gymnasium's own or Upright's, which draw only from their own generator."""
        module = str(getattr(self.maker, "__module__", ""))
        return isinstance(self.target, EnvSpec) and module.startswith(("gymnasium.", "upright."))

    @cached_property
    def settings(self) -> type[Arguments]:
        given = self.target.kwargs if isinstance(self.target, EnvSpec) else {}
        return settings_for(self.maker, given, self.spec.max_episode_steps if self.spec else None)

    def make(self, arguments: dict[str, Any], render_mode: str | None) -> Any:
        """Make one copy. It has no registered time limit, as the task keeps its own, and it opens no window."""
        if self.settings.takes_render_mode:
            arguments = arguments | {"render_mode": render_mode}
        if isinstance(self.target, EnvSpec):
            spec = replace(self.target, max_episode_steps=None, order_enforce=False, disable_env_checker=True)
            return gymnasium.make(spec, **arguments)
        env = self.maker(**arguments) if self.maker else copy.deepcopy(self.target)
        if isinstance(core := getattr(env, "unwrapped", None), gymnasium.Env):
            vars(core)["render_mode"] = render_mode
        return env


_KNOWN: dict[str, EnvSource] = {}
_GIVEN: set[str] = set()  # the names of those that a script has handed over


def _cached_source(name: str, target: Any) -> EnvSource:
    if name not in _KNOWN or _KNOWN[name].target is not target:
        _KNOWN[name] = EnvSource(name, target)
    return _KNOWN[name]


def _has_reset_and_step(thing: Any) -> bool:
    return all(callable(getattr(thing, method, None)) for method in ("reset", "step"))


def _is_instance(thing: Any) -> bool:
    return _has_reset_and_step(thing) and not inspect.isclass(thing)


def is_outside(name: str) -> bool:
    """Whether a name has the form of an outside environment's."""
    shaped = ":" in name or is_file(name) or re.search(r"-v\d+$", name, re.IGNORECASE) or _OBJECT_NAME.fullmatch(name)
    return bool(shaped or find_name(name, gymnasium.registry))


def source_of(thing: Any) -> EnvSource:
    """The source for a class, a function or an instance that a script hands over.

    Another process can find it again only if it is a class or a function with a name of its own.
    """
    if not (callable(thing) or _has_reset_and_step(thing)):
        raise UserError(f"A task is a name, or an environment's class, factory or instance; not {repr(thing)[:60]}.")
    if isinstance(thing, gymnasium.vector.VectorEnv) or hasattr(thing, "num_envs"):
        raise UserError("That is a vector of environments. Give a single one, and set 'worlds' to have several.")
    module = sys.modules.get(getattr(thing, "__module__", ""))
    own_name = getattr(thing, "__qualname__", "")
    if module is not None and vars(module).get(own_name) is thing:
        script = module.__name__ == "__main__" and getattr(module, "__file__", None)
        name = f"{Path(script).name if script else module.__name__}:{own_name}"
        ALLOWED.setdefault(Allowed(module.__name__, None, own_name), module)
    else:
        kind = type(getattr(thing, "unwrapped", thing)) if _is_instance(thing) else getattr(thing, "func", thing)
        name = f"{getattr(kind, '__name__', 'environment').strip('<>')}@{uuid.uuid4().hex[:6]}"
    return adopt_source(name, thing)


def adopt_source(name: str, target: Any) -> EnvSource:
    """Let a name stand for what a script has handed over, in the script's process or in a worker's."""
    _GIVEN.add(name)
    return _cached_source(name, target)


def is_from_a_script(source: EnvSource) -> bool:
    """Whether a script handed it over or registered it, so that its name may mean nothing to another process."""
    is_bare_id = isinstance(source.target, EnvSpec) and not split(source.name)[0]
    return source.name in _GIVEN or (is_bare_id and not source.is_stock)


def has_lasting_name(source: EnvSource) -> bool:
    """Whether it will have the same name when its script runs again. An instance or a lambda will not."""
    return not _OBJECT_NAME.fullmatch(source.name)


def find_source(name: str, may_import: bool) -> EnvSource:
    """The source that a name stands for. The user's code is imported only if `may_import`."""
    if name in _GIVEN:
        return _KNOWN[name]
    if _OBJECT_NAME.fullmatch(name):
        raise UserError(
            f"The task '{name}' was an object that a script gave to upright.train, and went with that script. Its "
            "policies still act, and upright.evaluate(policy, task=ENVIRONMENT) scores them."
        )
    where, wanted = split(name)
    if not where:
        env_id = match_name(wanted, gymnasium.registry, "Gymnasium environment")
        return _cached_source(env_id, gymnasium.registry[env_id])
    module = allowed_module(where)
    if may_import and not (module and is_file(where) and not Path(where).expanduser().exists()):
        module = import_user_module(name)
    elif module is None and not (where in sys.modules and wanted in gymnasium.registry):
        raise NeedsImport(name)
    if module and is_file(where):
        where = file_label(module)
    candidates = _candidates(module) if module else {}
    if not wanted:
        wanted = _only_class(where, candidates)
    elif wanted not in gymnasium.registry and wanted not in candidates:
        wanted = match_name(wanted, [*candidates, *gymnasium.registry], f"environment in {where},")
    if wanted in gymnasium.registry:
        return _cached_source(f"{where}:{wanted}", gymnasium.registry[wanted])
    assert module is not None
    if may_import:
        latest = next(asked for asked, found in reversed(ALLOWED.items()) if found is module)
        ALLOWED[latest._replace(name=wanted)] = module
    if not (
        _has_reset_and_step(candidates[wanted]) or was_named(module, wanted)
    ):  # a stored file must not choose what is called
        raise NeedsImport(name, function=True)
    return _cached_source(f"{where}:{wanted}", candidates[wanted])


def _candidates(module: ModuleType) -> dict[str, Any]:
    """Whatever in a module may be an environment or make one, by name."""
    return {
        name: thing
        for name, thing in vars(module).items()
        if (inspect.isclass(thing) and _has_reset_and_step(thing))
        or isinstance(thing, gymnasium.Env)
        or inspect.isfunction(thing)
    }


def _only_class(where: str, candidates: dict[str, Any]) -> str:
    """The name of a module's one environment class. It is an error if there is none, or several."""
    libraries = ("gymnasium.", "gym.")
    classes = [
        name for name, one in candidates.items() if inspect.isclass(one) and not one.__module__.startswith(libraries)
    ]
    if not classes:
        raise UserError(f"{where} has no class with reset and step. If a function makes one, write {where}:function.")
    if len(classes) > 1:
        raise AmbiguousEnvironment(where, classes)
    return classes[0]

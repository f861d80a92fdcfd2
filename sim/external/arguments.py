"""An outside environment's settings: its constructor's arguments, and a time limit."""

import ast
import contextlib
import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import ValidationInfo, create_model, field_validator

from upright.sim.core.imperfections import OptionalImperfections, sensing_fields
from upright.sim.core.settings import setting

MAX_STEPS = 100_000
AS_IT_IS = "(its default)"  # for a default that cannot be written down
_WORDS = {"true": True, "false": False, "none": None}
_NO_DEFAULT = inspect.Parameter.empty
_KINDS: dict[str, Any] = {"bool": bool, "int": int | float, "float": float, "str": str, "Path": Path}


def _literal(text: str) -> Any:
    """The Python value that a text spells, or else the text itself."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    return text


def _storable(value: Any) -> Any:
    """A value as TOML and JSON can both hold it: a number, a switch, or else the text of a Python literal."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    text = repr(value)
    if type(value) not in (list, tuple, dict, type(None)) or repr(_literal(text)) != text:
        raise ValueError("a run can store numbers, text, and lists of those. For anything else, give a factory")
    return text


class Arguments(OptionalImperfections):
    """The base of each outside environment's settings. `settings_for` adds its constructor's arguments."""

    passed: ClassVar[dict[str, str]] = {}  # each setting that goes to the constructor, and its name there
    required: ClassVar[tuple[str, ...]] = ()
    limit: ClassVar[str] = "max_steps"  # the name of the time limit
    takes_render_mode: ClassVar[bool] = False

    use_masks: bool = setting(True, "Take only the actions that its action mask allows, if it has one.", before=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_python(cls, value: Any, info: ValidationInfo) -> Any:
        """Read a typed value as a Python literal, where the argument's type allows that."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if kind is Any:
            found = _literal(value.strip()) if isinstance(value, str) else value
            return value if isinstance(value, str) and isinstance(found, str) else _storable(found)
        if kind == int | float:  # a default of 1 need not mean that it has to be whole
            number = _literal(value.strip()) if isinstance(value, str) else _storable(value)
            if type(number) not in (int, float):
                raise ValueError("it should be a number")
            return int(number) if number % 1 == 0 else number
        return value

    @classmethod
    def as_stored(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """A stored file's values, under today's names.

        Format 1 always called the time limit max_steps, and format 2 had a setting called adapter.
        """
        renamed = {"max_steps": cls.limit} if cls.limit not in values else {}
        values = {renamed.get(name, name): value for name, value in values.items() if name != "adapter"}
        return super().as_stored(values)

    def changed(self) -> tuple[tuple[str, Any], ...]:
        """The arguments that differ from the constructor's defaults."""
        fields = type(self).model_fields
        values = ((name, getattr(self, name)) for name in self.passed)
        return tuple((name, value) for name, value in values if value != fields[name].default)

    def keywords(self) -> dict[str, Any]:
        """The changed arguments, as keywords for the constructor."""
        fields = type(self).model_fields
        return {
            self.passed[name]: _literal(value) if fields[name].annotation is Any and isinstance(value, str) else value
            for name, value in self.changed()
        }


def _parameters(maker: Callable[..., Any] | None) -> dict[str, inspect.Parameter]:
    """A constructor's named parameters. A class that takes **keywords is taken to hand them to its parent."""
    found: dict[str, inspect.Parameter] = {}
    makers: Any = maker.__mro__ if inspect.isclass(maker) else filter(None, [maker])
    for depth, one in enumerate(makers):
        try:
            parameters = inspect.signature(one).parameters.values()
        except (TypeError, ValueError):
            break
        named = (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        found = {p.name: p for p in named if not (depth and p.default is _NO_DEFAULT)} | found
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            break
    return found


def _field(name: str, default: Any, annotation: Any) -> tuple[Any, Any]:
    """The type and the declaration of the setting for one argument."""
    words = f"The environment's own argument '{name}'."
    if default is _NO_DEFAULT:
        return _KINDS.get(getattr(annotation, "__name__", str(annotation)), Any), setting(..., words)
    if isinstance(default, Path):
        return Path, setting(default, words)
    try:
        written = _storable(default)
    except ValueError:
        return Any, setting(AS_IT_IS, words)
    return _KINDS.get(type(default).__name__, Any), setting(written, words)


def settings_for(maker: Callable[..., Any] | None, given: Mapping[str, Any], limit: int | None) -> type[Arguments]:
    """The settings class for an environment. `given` are the arguments that it was registered with."""
    parameters = _parameters(maker)
    defaults = {name: one.default for name, one in parameters.items()} | dict(given)
    defaults |= maker.keywords if isinstance(maker, partial) else {}
    fields: dict[str, Any] = {}
    passed = {}
    for name, default in defaults.items():
        if name != "render_mode":
            ours = name.lstrip("_")
            if hasattr(Arguments, ours) or ours in ("adapter", *Arguments.model_fields):
                ours += "_"
            passed[ours] = name
            fields[ours] = _field(name, default, parameters[name].annotation if name in parameters else None)
    limit_name = next(name for name in ("max_steps", "time_limit", "cut_after") if name not in fields)
    fields[limit_name] = (
        int,
        setting(min(limit or 1000, MAX_STEPS), "A higher limit allows a longer episode.", 1, MAX_STEPS),
    )
    for name, field in sensing_fields().items():
        fields[f"{name}_" if name in fields else name] = field  # the environment's own argument keeps the name
    settings = create_model("Arguments", __base__=Arguments, **fields)
    settings.passed = passed
    settings.limit = limit_name
    settings.takes_render_mode = "render_mode" in defaults
    settings.required = tuple(ours for ours, name in passed.items() if defaults[name] is _NO_DEFAULT)
    return settings

"""Declared settings. Forms, `--set`, TOML files and the reference page all derive from one declaration."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from .errors import UserError, find_name
from .sb3_names import match_setting

_SPANS = {bool: "true, false", tuple: "such as 64,64", int: "a number", float: "a number"}


def setting(
    default: Any,
    help: str,
    low: float | None = None,
    high: float | None = None,
    *,
    log: bool = False,
    live: bool = False,
    main: bool = False,
    unit: str = "",
    before: Any = None,
    reward: bool = False,
    continuous: bool = False,
    drawn: bool = False,
    states: bool | None = None,
    imperfect: bool = False,
) -> Any:
    """Declare one setting.

    `help` says what raising it does. `log` asks for a logarithmic slider, `live` allows a change during a run,
    and `main` keeps it in view while the rest of the form is folded away. For a setting that is added later, `before`
    is the value that keeps an earlier run or policy as it was, if that is not the default. A task's `reward`
    settings change what an agent learns from, and never a score. A `continuous` one matters only for such actions.
    A `drawn` one is made in an editor, and has no place in a form. `states` is True for one that matters only where
    states can be counted, and False for one that matters only where they cannot. An `imperfect` one is among
    those of `imperfections.py`.
    """
    extra: dict[str, Any] = {"low": low, "high": high, "log": log, "live": live, "main": main, "unit": unit}
    extra |= {"before": before, "reward": reward, "continuous": continuous, "drawn": drawn, "states": states}
    extra |= {"imperfect": imperfect}
    return Field(default, description=help, ge=low, le=high, json_schema_extra=extra)


@dataclass(frozen=True)
class Declared:
    """One setting as a form or a reference page needs it. A `tuple` kind is a list of layer sizes."""

    name: str
    kind: type
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    log: bool = False
    live: bool = False
    main: bool = False
    unit: str = ""
    before: Any = None
    reward: bool = False
    continuous: bool = False
    drawn: bool = False
    states: bool | None = None
    imperfect: bool = False

    @property
    def label(self) -> str:
        if self.name == "hidden":
            return "Hidden layers"
        return re.sub(r"\b(Ucb|Gae)\b", lambda word: word[0].upper(), self.name.replace("_", " ").capitalize())

    @property
    def span(self) -> str:
        """The values it takes, in words."""
        if self.low is not None and self.high is not None:
            return f"{self.low:,.12g} to {self.high:,.12g} {self.unit}".strip()
        return ", ".join(self.choices) or _SPANS.get(self.kind, "text")


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint as one sentence that names the field and the value."""
    first = error.errors()[0]
    field = ".".join(str(part) for part in first["loc"])
    reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] == "missing":
        return f"'{field}' is missing."
    return f"{field} = {repr(first['input'])[:60]}: {reason}." if field else f"{reason}."


class Settings(BaseModel):
    """A frozen group of settings that reads values as people type them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Convert a value from the way that people type it, before pydantic checks it."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        kind = get_origin(annotation) or annotation
        parts = value if isinstance(value, list | tuple) else [value]
        if kind in (int, float, tuple) and any(isinstance(part, bool) for part in parts):
            raise ValueError("it should be a number")
        if kind is tuple and isinstance(value, int):
            return (value,)
        if kind is str and type(value) is int:
            return str(value)
        if not isinstance(value, str):
            return value
        value = value.strip()
        if kind is Literal:
            return find_name(value, get_args(annotation)) or value
        if kind is tuple:  # 64,64 or 64x64 or [64, 64]
            return [part for part in re.split(r"[\s,;x×]+|(?<=\d)-", value.strip("[]()").lower()) if part]
        if kind is int and not value.isdigit():
            with contextlib.suppress(ValueError):
                return float(value)  # 1e5; pydantic refuses a fraction
        return value

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Build from a user's values, or raise a `UserError` naming the one at fault."""
        try:
            return cls(**cls.named(values))
        except ValidationError as error:
            raise UserError(explain(error)) from None

    @classmethod
    def named(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """The same values under the names as they are declared."""
        named: dict[str, Any] = {}
        for key, value in values.items():
            name = match_setting(key, cls.model_fields, values)
            if name in named:
                raise UserError(f"'{name}' is given twice.")
            named[name] = value
        return named

    @classmethod
    def as_stored(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """A stored file's values, with those of the settings that it predates."""
        earlier = {one.name: one.before for one in cls.declared() if one.before is not None}
        return {name: value for name, value in earlier.items() if not find_name(name, values)} | dict(values)

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some values changed."""
        return self.parse(self.model_dump() | changes)

    @classmethod
    def live(cls) -> list[str]:
        """The names of the settings that may change during a run."""
        return [one.name for one in cls.declared() if one.live]

    @classmethod
    @cache
    def declared(cls) -> tuple[Declared, ...]:
        """Every setting, in groups: the main ones, the rest, the imperfections, and those of the reward."""
        found = []
        for name, field in cls.model_fields.items():
            kind: Any = get_origin(field.annotation) or field.annotation
            kind = {UnionType: int, Any: str}.get(kind, kind)  # an outside environment's arguments
            choices = get_args(field.annotation) if kind is Literal else ()
            extra: dict[str, Any] = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
            kind = str if choices else kind
            found.append(Declared(name, kind, field.default, field.description or "", choices, **extra))
        return tuple(sorted(found, key=lambda one: (one.reward, one.imperfect, not one.main)))

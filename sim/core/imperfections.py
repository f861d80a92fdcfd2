"""The settings of an imperfect world. They are declared here once, for every task that they fit."""

import re
from collections.abc import Collection, Iterable
from typing import Any, ClassVar, NamedTuple

from pydantic import SerializerFunctionWrapHandler, ValidationInfo, field_validator, model_serializer

from .errors import UserError, find_name
from .settings import Settings, setting

SECONDS_BETWEEN_PUSHES = 1.0  # on average
MAX_HISTORY = 32


class Imperfections(NamedTuple):
    """The values of the six settings. Each default means "off"."""

    sensor_noise: float = 0.0
    delay: int = 0
    hide: str = ""
    history: int = 1
    vary: float = 0.0
    pushes: float = 0.0

    @classmethod
    def of(cls, params: Settings) -> "Imperfections":
        return cls(**{name.rstrip("_"): getattr(params, name) for name in imperfect_names(params)})

    @property
    def switched_on(self) -> dict[str, Any]:
        """Those that are not off, by name."""
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}

    @property
    def is_random(self) -> bool:
        """Whether they make each seed's episode different."""
        return bool(self.sensor_noise or self.vary or self.pushes)

    @property
    def change_the_world(self) -> bool:
        """Whether any is on besides `hide` and `history`, which change only an agent's inputs."""
        return self.is_random or self.delay > 0


OFF = Imperfections()
OF_THE_AGENT = ("hide", "history")
FIXED_BY_TRAINING = "'hide' and 'history' shape a policy's inputs, so they must be as they were in its training."


def imperfect_names(params: Settings) -> list[str]:
    """The names of these settings in a task's. One ends in _ if an outside environment has an argument of its name."""
    return [one.name for one in params.declared() if one.imperfect]


def sensing_fields() -> dict[str, tuple[type, Any]]:
    """The type and the declaration of each setting that needs no access to the physics."""
    fields = SensingSettings.model_fields
    return {name: (type(field.default), field) for name, field in fields.items()}


def refuse_unfitting(given: Iterable[str], names: Collection[str]) -> None:
    """Raise a `UserError` if one of these settings is given to a task whose settings, `names`, lack it."""
    for typed in given:
        name = find_name(typed, Imperfections._fields)
        if name is None or find_name(typed, names):
            continue
        if "sensor_noise" in names:
            raise UserError(f"'{name}' needs access to the physics, which an outside environment does not give.")
        raise UserError(f"'{name}' is for tasks that observe measured numbers, such as cartpole. This one does not.")


class OptionalImperfections(Settings):
    """Task settings whose stored form leaves out each imperfection that is off."""

    @field_validator("*", mode="before")
    @classmethod
    def _tidy_hide(cls, value: Any, info: ValidationInfo) -> Any:
        """Read `hide` from a list of names, or from text with commas between them."""
        if not any(one.name == info.field_name and one.imperfect and one.kind is str for one in cls.declared()):
            return value
        if isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
            value = ",".join(value)
        if not isinstance(value, str):
            return value
        names = (name.strip(" '\"") for name in re.split(r"[,;+]", value))
        return ", ".join(name for name in names if name and name.casefold() != "none")

    @model_serializer(mode="wrap", when_used="json")
    def _without_those_that_are_off(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        off = {one.name for one in self.declared() if one.imperfect and getattr(self, one.name) == one.default}
        return {name: value for name, value in serialise(self).items() if name not in off}


class SensingSettings(OptionalImperfections):
    """The imperfections that need no access to the physics."""

    sensor_noise: float = setting(
        0.0, "More noise blurs each observed number, by this share of its usual spread.", 0, 2, imperfect=True
    )
    delay: int = setting(0, "An action takes effect this many steps late.", 0, 50, unit="steps", imperfect=True)
    hide: str = setting(
        "", "The variables that the agent does not see, by name. 'speeds' names all of those.", imperfect=True
    )
    history: int = setting(
        1,
        "The agent sees this many of its latest observations, and the actions between them.",
        1,
        MAX_HISTORY,
        imperfect=True,
    )


class ImperfectSettings(SensingSettings):
    """The base of the settings of a task that takes every imperfection."""

    # What `vary` draws. Each is one of the task's settings, or a name that its physics looks up in `Task.factor`.
    varied: ClassVar[tuple[str, ...]] = ()

    vary: float = setting(
        0.0,
        "Each episode draws masses, lengths, gravity and motor strength within this share of their values.",
        0,
        0.9,
        imperfect=True,
    )
    pushes: float = setting(
        0.0,
        "The strength of random shoves, about one a second. At 1 the hardest is like the hardest in Topple it.",
        0,
        10,
        imperfect=True,
    )

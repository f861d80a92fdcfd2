"""A design that is being worked on, with all else that its file holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from upright.sim.core.errors import UserError
from upright.sim.core.task import Task
from upright.sim.rigs.design import MAX_PARTS, Design, Part
from upright.sim.rigs.rig_file import SETTING_KEYS, read_rig_text, rig_text
from upright.sim.rigs.settings import RigSettings
from upright.sim.rigs.tasks import RIGS

from .sizing import Kept, set_by_hand, sized


def _changed_settings(settings: RigSettings) -> dict[str, Any]:
    return settings.model_dump(include=set(SETTING_KEYS), exclude_defaults=True)


@dataclass(frozen=True)
class Draft:
    """A legal design, which need not be able to learn yet. Two drafts are equal if their files would be."""

    design: Design
    settings: Mapping[str, Any] = field(default_factory=dict)  # such as gravity
    kept: frozenset[tuple[str, str]] = field(default=frozenset(), compare=False)  # all other numbers are derived

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The draft in a `.rig` file. A mistake is a `UserError` that begins in lower case."""
        design, given = read_rig_text(text)
        settings = {}
        for key, (value, line) in given.items():
            try:
                settings[key] = getattr(RigSettings().replace(**{key: value}), key)
            except UserError as error:
                raise UserError(f"on line {line}, {error}") from None
        return cls(design, settings, set_by_hand(design))

    @classmethod
    def from_task(cls, task: Task) -> Self:
        if not isinstance(task.params, RigSettings):
            raise UserError(f"{task.title} is not a rig, so the workshop cannot change it.")
        design = read_rig_text(task.params.rig).design
        return cls(
            replace(design, title=design.title or task.title), _changed_settings(task.params), set_by_hand(design)
        )

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.design.parts

    @cached_property
    def text(self) -> str:
        """Its `.rig` file."""
        return rig_text(self.design, dict(self.settings))

    def place_of(self, name: str) -> int | None:
        return next((place for place, part in enumerate(self.parts) if part.name == name), None)

    def changed(self, kept: Kept | None = None, **changes: Any) -> Self:
        """A draft with some fields of the design changed, and its numbers derived again.

        Raises `UserError` if no file could hold the result.
        """
        design = replace(self.design, **changes)
        if len(design.parts) > MAX_PARTS:
            raise UserError(f"A rig can have at most {MAX_PARTS} parts.")
        names = {part.name for part in design.parts}
        still_kept = frozenset(pair for pair in (self.kept if kept is None else kept) if pair[0] in names)
        _check(design)
        return replace(self, design=sized(design, still_kept), kept=still_kept)

    def with_settings(self, settings: RigSettings) -> Self:
        """A draft with other settings. One that its file named stays there, even at its default."""
        named = {key: getattr(settings, key) for key in self.settings}
        return replace(self, settings=named | _changed_settings(settings))

    @property
    def built_in(self) -> Task | None:
        """The built-in rig that this is, whatever it has been called."""
        for task in RIGS:
            design = replace(self.design, title=task.params.design.title)
            if design == read_rig_text(task.params.rig).design and self.settings == _changed_settings(task.params):
                return task
        return None


def _check(design: Design) -> None:
    try:
        read_rig_text(rig_text(design))
    except UserError as error:
        reason = re.sub(r"^on line \d+, ", "", str(error))
        raise UserError(reason[0].upper() + reason[1:]) from None

"""What a player may build in a mission."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from upright.agents.training.config import RunConfig
from upright.app.course.mission import Mission
from upright.sim.core.errors import UserError
from upright.sim.rigs.design import Design, Part
from upright.sim.rigs.rig_file import rig_text

from .draft import Draft
from .geometry import all_shifted, on_the_ground
from .rig_tasks import obstacle
from .sizing import DERIVED_KEYS, sized

_ROUNDING = 0.001  # metres


@dataclass(frozen=True)
class Rules:
    """The player chooses the shape, the joints and their limits. The mission fixes the world, and derives the rest."""

    mission: Mission
    given: Draft  # the mission's own design

    @classmethod
    def of(cls, mission: Mission) -> Self:
        return cls(mission, Draft.from_task(mission.world()))

    @property
    def in_words(self) -> str:
        return f"At most {self.mission.max_parts} parts, and {self.mission.max_size:g} m long or high."

    def check(self, design: Design, before: Design | None = None) -> None:
        """Refuse a design with too many parts, or one that is too large, unless it is no worse than `before`."""
        mission = self.mission
        if len(design.parts) > max(mission.max_parts, len(before.parts) if before else 0):
            raise UserError(f"This mission allows at most {mission.max_parts} parts.")
        largest = max(mission.max_size, before.size if before and before.parts else 0)
        if design.parts and design.size > largest + _ROUNDING:
            raise UserError(f"In this mission a rig can be at most {mission.max_size:g} m long or high.")

    @staticmethod
    def lets_set(part: Part, key: str) -> bool:
        """Whether the player may set one of a part's derived values. A long slide would get round the size limit."""
        return key == "fragile" or (key == "range" and part.joint == "hinge")

    def within(self, draft: Draft) -> Draft:
        """A draft's shape in the mission's world, with derived numbers and with no more thrusters than it was given."""
        given = self.given.design
        thrusters = {part.name for part in given.parts if part.thrust}
        parts = [part if part.name in thrusters else replace(part, thrust=0.0, one_way=False) for part in draft.parts]
        if parts and parts[0].joint != given.parts[0].joint:
            first = given.parts[0]
            parts[0] = replace(parts[0], joint=first.joint, motor=first.motor, spring=first.spring, range=first.range)
        settable = {(part.name, key) for part in parts for key in DERIVED_KEYS if self.lets_set(part, key)}
        kept = draft.kept & settable
        return replace(self.given, design=sized(replace(given, parts=tuple(parts)), kept), kept=kept)

    def at_the_start(self, draft: Draft) -> Draft:
        """A draft as it is trained: `within` the rules, and with its front where that of the mission's design is."""
        draft = self.within(draft)
        if not draft.parts:
            return draft
        _, bottom, right, _ = self.given.design.box
        design = all_shifted(draft.design, (right - draft.design.box[2], bottom - draft.design.box[1]))
        return replace(draft, design=on_the_ground(design) if design.is_free and design.goal != "land" else design)

    def config(self, draft: Draft, values: Mapping[str, Any] | None = None) -> RunConfig:
        """The run that trains a draft, or a `UserError` if it breaks the rules or cannot learn."""
        design = self.at_the_start(draft).design
        if reason := obstacle(design):
            raise UserError(reason)
        self.check(design)
        return self.mission.config({**(values or {}), "rig": rig_text(design)})


def counts(config: RunConfig) -> dict[str, float]:
    """The measures of a mission that come from the design alone."""
    design: Design = config.task.params.design
    wheels = sum(part.end is None for part in design.parts)
    return {"parts": len(design.parts), "motors": len(design.actuators), "wheels": wheels}

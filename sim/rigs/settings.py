"""A rig's settings. The design is one of them, so that it travels inside every run, policy and replay."""

from typing import ClassVar

from pydantic import field_validator

from upright.sim.core.errors import UserError
from upright.sim.core.imperfections import ImperfectSettings
from upright.sim.core.settings import setting

from .design import Design
from .rig_file import read_rig_text, rig_text

STEP = 0.02
_WHEEL = "[[part]]\nfrom = [0, 0]\nmass = 1\njoint = 'hinge'\nmotor = 1\n"


def why_it_cannot_learn(design: Design) -> str:
    """What keeps a design from being a task, as a sentence. It is empty if nothing does."""
    if not design.parts:
        return "It has no parts."
    if not design.actuators:
        return "It has no motor and no thruster, so an agent could do nothing. Give a part a 'motor' or some 'thrust'."
    if all(part.joint == "weld" for part in design.parts):
        return "Every part is welded to the world, so nothing can move."
    if design.goal in ("jump", "land") and not design.ground:
        return f"The goal '{design.goal}' needs a ground."
    if design.goal == "swing-up" and not design.swinging:
        return "The goal 'swing-up' needs a rod on a hinge."
    return ""


class RigSettings(ImperfectSettings):
    """A rig's settings. Each built-in rig is these with other values."""

    varied: ClassVar[tuple[str, ...]] = ("mass", "gravity", "motors")

    rig: str = setting(rig_text(read_rig_text(_WHEEL).design), "The design, as in a .rig file.", drawn=True)
    gravity: float = setting(9.81, "Stronger gravity makes it heavier.", 0, 100, main=True, unit="m/s²")
    friction: float = setting(1.0, "Higher gives more grip on the ground.", 0, 10, main=True)
    start_noise: float = setting(0.1, "Higher varies the start more. With 0 it starts exactly at rest.", 0, 1)
    max_steps: int = setting(500, "A higher limit gives it longer.", 1, 10_000)
    guidance: float = setting(1.0, "Higher pays more for the hints that lead towards the goal.", 0, 10, reward=True)
    effort_cost: float = setting(1.0, "Higher makes the agent use its motors more sparingly.", 0, 100, reward=True)

    @field_validator("rig")
    @classmethod
    def _tidy_rig(cls, text: str) -> str:
        try:
            design = read_rig_text(text).design
            reason = why_it_cannot_learn(design)
        except UserError as error:
            reason = str(error)
        if reason:
            raise UserError(reason.rstrip("."))
        return rig_text(design)

    @property
    def design(self) -> Design:
        """The design as it starts."""
        return read_rig_text(self.rig).design.lifted

"""The head-up display, as a frozen value that can be painted on a stage or into a film."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from upright.sim.core.controls import Hints
from upright.sim.core.scene import Point

Mood = Literal["good", "bad", "plain"]


class NameTag(NamedTuple):
    """A rival's name and its outline, which is drawn in front of the player so that it is never hidden."""

    name: str
    outline: tuple[tuple[Point, ...], ...]


class Arrow(NamedTuple):
    """A shove that is being aimed."""

    start: Point
    end: Point
    label: str


class KeyLabel(NamedTuple):
    """The keys that work a motor, to be written beside it."""

    at: Point
    caps: tuple[str, ...]  # the key for one way and the key for the other, or one label for both
    side: int  # -1 for the left of the point, and 1 for its right
    push: int  # -1, 0 or 1: the way in which the motor is pushing


class Conditions(NamedTuple):
    """How a world is imperfect."""

    rows: tuple[tuple[str, str], ...]  # each a name and a value
    has_ghost: bool  # the stage has a ghost of what the agent acts on


class ModelCard(NamedTuple):
    """A learnt model's record. Its error and its members' disagreement were measured after each of the `steps`."""

    key: str  # what its ghosts are
    steps: tuple[float, ...]
    errors: tuple[float, ...]
    disagreements: tuple[float, ...]


@dataclass(frozen=True)
class Hud:
    """The head-up display: the text over the stage. Its points are in the scene's world."""

    score: str = ""
    detail: str = ""
    badge: str = ""
    banner: str = ""
    mood: Mood = "plain"
    card: tuple[tuple[str, ...], ...] = ()  # a table under the banner; its first row is the heading
    sources: tuple[tuple[str, ...], ...] = ()  # where the score came from: a row of names and rows of numbers
    hints: Hints = ()
    footnote: str = ""
    coach: tuple[str, str] | None = None  # a key, and the action's name
    coach_keys: tuple[str, ...] = ()  # all the keys among which the coach chooses
    stick: tuple[float, float | None] | None = None  # the player's joystick: x, and y if it has that axis
    progress: float | None = None  # a bar under the score, from 0 to 1
    countdown: int = 0
    cheer: str = ""  # on the end card, such as "New best!"
    tip: str = ""  # on the end card
    name_tag: NameTag | None = None
    arrow: Arrow | None = None
    marker: Point | None = None  # where the mouse is leading the cart
    key_labels: tuple[KeyLabel, ...] = ()
    conditions: Conditions | None = None
    model: ModelCard | None = None

    @property
    def in_words(self) -> str:
        """The result, the score and the keys as sentences, for a screen reader."""
        parts = [self.banner, self.cheer, f"Score {self.score}" if self.score else "", self.detail, self.tip]
        if self.card:
            heading, *_, totals = self.card
            parts.append(", ".join(f"{name} {total}" for name, total in zip(heading[1:], totals[1:], strict=True)))
        parts += [f"{name} {value}" for name, value in (self.conditions.rows if self.conditions else ())]
        parts += [f"{keys}: {words}" for keys, words in self.hints if words]
        return ". ".join(part.rstrip(".!") for part in parts if part)

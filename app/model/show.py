"""What a stage asks of whatever is on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from ...sim.scene import Scene
from ...sim.task import Task

Pilot = Literal["agent", "you"]
Mood = Literal["good", "bad", "plain"]
Hints = tuple[tuple[str, str], ...]  # a key, and what it does


@dataclass(frozen=True)
class Hud:
    """The words over the stage."""

    score: str = ""
    detail: str = ""
    badge: str = ""
    banner: str = ""
    mood: Mood = "plain"
    card: tuple[tuple[str, ...], ...] = ()  # a table under the banner; its first row is the heading
    hints: Hints = ()
    coach: tuple[str, str] | None = None  # a key, and the action's name


class Extra(NamedTuple):
    """A ghost, and the part that it plays."""

    scene: Scene
    role: Literal["agent", "you", "candidate", "elite"]


class Picture(NamedTuple):
    scene: Scene
    pilot: Pilot
    extras: Sequence[Extra] = ()
    moment: tuple[int, list[int]] | None = None  # the seed and actions, for an environment that draws itself


class Show(Protocol):
    task: Task
    cuts: int  # counts the jumps after which old smoke must not linger

    def advance(self, seconds: float) -> float:
        """Let real time pass, and return the simulated time that did."""

    def picture(self) -> Picture | None: ...

    def hud(self) -> Hud: ...

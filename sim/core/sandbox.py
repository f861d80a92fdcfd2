"""An endless toy world, in which the user pushes an agent about. Nothing in one counts towards the agent's score."""

from abc import ABC, abstractmethod
from typing import Any

from .arrays import Array
from .controls import Hints
from .errors import match_name
from .scene import Point, Scene


class Sandbox(ABC):
    """A task's toy world.

    `fallen` turns true when the agent has lost or the flight is over. Physics goes on, and actions are ignored.
    """

    sliders: tuple[str, ...]  # the settings that can change while it moves
    hints: Hints  # what the mouse does
    obs: Array
    fallen: bool

    def __init__(self, params: Any, seed: int) -> None:
        self.params = params
        self.seed = seed
        self.mouse: Point = (0.0, 0.0)
        self._start()

    @property
    def failed(self) -> bool:
        """Whether the agent has lost. A flight that ends in a landing is `fallen`, but has not failed."""
        return self.fallen

    def restart(self) -> None:
        """Begin again from the next seed, with the sliders where they are."""
        self.seed += 1
        self._start()

    def set(self, name: str, value: float) -> None:
        """Change one of `sliders` without disturbing the motion."""
        self.params = self.params.replace(**{match_name(name, self.sliders, "slider"): value})
        self._retune()

    def drag(self, x: float, y: float) -> None:
        self.mouse = x, y

    def drop(self, x: float, y: float) -> None:  # noqa: B027
        """Handle a right click, which may put something into the world."""

    @abstractmethod
    def step(self, action: Any) -> None:
        """Advance by one of the task's steps."""

    @abstractmethod
    def scene(self) -> Scene: ...

    @abstractmethod
    def grab(self, x: float, y: float) -> bool:
        """Press the mouse at a point of the world. False if there is nothing there to hold."""

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def tether(self) -> tuple[Point, Point] | None:
        """The point held and the mouse, while there is a hold."""

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _retune(self) -> None:
        """Take up the changed settings."""


class ShoveSandbox(Sandbox):
    """A sandbox that takes sudden shoves, so that Topple it can be played in it."""

    has_crates = False  # whether `drop` drops one
    full_drag = 1.0  # the length of the drag that gives the hardest shove, in metres
    topple_tip = "Shove the very top, and then shove again while the agent is still recovering."

    @property
    def steady(self) -> bool:
        """Whether the agent has reached the position from which it is to be toppled."""
        return True

    @property
    def toppled(self) -> bool:
        """Whether an agent that was `steady` has been brought down."""
        return self.failed

    @property
    @abstractmethod
    def top(self) -> Point:
        """The top of the thing to be toppled. A shove from the keyboard is aimed there."""

    @abstractmethod
    def aim(self, x: float, y: float) -> None:
        """Choose the point of the body nearest to (x, y) as the place for the next shove."""

    def stop_aiming(self) -> None:
        """Note that the shove that was being aimed has been given, or called off."""

    @property
    @abstractmethod
    def aimed_at(self) -> Point:
        """Where that place is now."""

    @abstractmethod
    def shove(self, vx: float, vy: float) -> None:
        """Strike that place with the impulse that would add this velocity to a free body, in m/s."""

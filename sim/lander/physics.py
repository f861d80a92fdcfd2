"""What the two kinds of physics share: how a lander looks, and how its episode ends."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

from upright.sim.core.task import Physics, Task

from .observation import UNITS
from .settings import LanderSettings

if TYPE_CHECKING:
    from .wreck import LanderWreck

FIXED_SEED = 11  # hills on both sides, and a first push that has to be corrected


class Outcome(NamedTuple):
    """What has become of a lander so far."""

    crashed: bool  # the hull has hit the ground
    at_rest: bool


class Strengths(NamedTuple):
    """How hard each force moves the lander, as a share of the usual. Only `vary` changes them."""

    main: float
    side: float
    air: float  # wind and turbulence

    @classmethod
    def of(cls, task: Task) -> "Strengths":
        """A heavier lander, whose legs are stronger to match, moves as if every force but gravity were weaker."""
        mass = task.factor("mass")
        return cls(task.factor("main_engine") / mass, task.factor("side_engines") / mass, 1 / mass)


class Landers(Physics):
    """Copies of the lander, in either physics."""

    settings: LanderSettings

    @abstractmethod
    def outcome(self, index: int) -> Outcome: ...

    def wreck(self, index: int, seed: int) -> "LanderWreck":
        from .wreck import LanderWreck  # pymunk loads with the first crash

        _, _, vx, vy, _, spin = (self.obs[index, :6] * UNITS).tolist()
        scene: Any = self.scene(index, None)
        return LanderWreck(scene, -self.settings.gravity, (vx, vy), spin, self.outcome(index).crashed, seed)

    def ending(self, index: int) -> tuple[bool, str]:
        crashed, at_rest = self.outcome(index)
        on_pad = abs(self.obs[index, 0]) * UNITS[0] <= 2
        if not self.terminated[index]:
            return False, "Out of time"
        if at_rest:
            return True, "Landed on the pad" if on_pad else "Landed beside the pad"
        if not crashed:
            return False, "Flew out of range"
        if abs(self.obs[index, 4]) > 0.6:
            return False, "Crashed: tipped over"
        return False, "Crashed: came down too fast" if on_pad else "Crashed: missed the pad"

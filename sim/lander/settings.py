"""The lander's settings."""

from typing import ClassVar, Literal

from upright.sim.core.imperfections import ImperfectSettings
from upright.sim.core.rewards import weight
from upright.sim.core.settings import setting


class LanderSettings(ImperfectSettings):
    """The options of Gymnasium's LunarLander-v3, and the weights of its reward. Gymnasium's gravity stops at 12."""

    varied: ClassVar[tuple[str, ...]] = ("mass", "gravity", "main_engine", "side_engines")

    gravity: float = setting(10.0, "Stronger gravity needs more engine.", 0.1, 30, main=True, unit="m/s²")
    wind: float = setting(0.0, "Stronger wind pushes the lander sideways.", 0, 20, main=True, unit="N")
    turbulence: float = setting(0.0, "More turbulence twists the lander in flight.", 0, 2, main=True, unit="N·m")
    max_steps: int = setting(1000, "A higher limit allows a longer flight.", 1, 10_000)
    physics: Literal["compiled", "box2d"] = setting(
        "compiled",
        "What an agent trains in. Compiled is far faster; Box2D judges and is flown by hand.",
        before="box2d",
    )
    weight_distance: float = weight("nearing the pad")
    weight_speed: float = weight("slowing down")
    weight_tilt: float = weight("staying level")
    weight_legs: float = weight("putting its legs on the ground")
    weight_fuel: float = weight("saving fuel")
    weight_ending: float = weight("the +100 for coming to rest, and the -100 for a crash")

    @property
    def windy(self) -> bool:
        return self.wind > 0 or self.turbulence > 0

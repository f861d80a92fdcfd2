"""The lander's settings."""

from upright.sim.core.settings import Settings, setting


class LanderSettings(Settings):
    """The options of Gymnasium's LunarLander-v3, within the ranges it allows."""

    gravity: float = setting(10.0, "Stronger gravity needs more engine.", 0.1, 11.99, main=True, unit="m/s²")
    wind: float = setting(0.0, "Stronger wind pushes the lander sideways.", 0, 20, main=True, unit="N")
    turbulence: float = setting(0.0, "More turbulence twists the lander in flight.", 0, 2, main=True, unit="N·m")
    max_steps: int = setting(1000, "A higher limit allows a longer flight.", 1, 10_000)

"""The two lander tasks."""

from functools import partial

from .settings import Settings, setting
from .task import Physics, Task, Variable


class Moon(Settings):
    """The options of Gymnasium's LunarLander-v3, within the ranges it allows."""

    gravity: float = setting(10.0, "Stronger gravity needs more engine.", 0.1, 11.99, main=True, unit="m/s²")
    wind: float = setting(0.0, "Stronger wind pushes the lander sideways.", 0, 20, main=True, unit="N")
    turbulence: float = setting(0.0, "More turbulence twists the lander in flight.", 0, 2, main=True, unit="N·m")
    max_steps: int = setting(1000, "A higher limit allows a longer flight.", 1, 10_000)


def _build(task: Task, count: int) -> Physics:
    from .lander_physics import Landers  # Box2D loads with the first lander, not with the catalogue

    return Landers(task, count)


def _goal(_: Moon) -> float:
    return 200.0


_lander_task = partial(
    Task,
    family="lander",
    params=Moon(),
    variables=(
        Variable("sideways position", "", 0.6),
        Variable("height", "", 0.9, centre=0.5),
        Variable("sideways speed", "", 0.8),
        Variable("vertical speed", "", 0.8),
        Variable("tilt", "rad", 0.5),
        Variable("spin", "", 0.5),
        Variable("right leg down", "", 1.0),
        Variable("left leg down", "", 1.0),
    ),
    actions=("coast", "turn left", "main engine", "turn right"),
    build=_build,
    goal=_goal,
    idle_action=0,
    clocks={"easy": 0.4, "normal": 0.65, "real": 1.0},
)

LANDER = _lander_task(name="lander", title="Lunar lander", idea="Set down gently on the pad, wasting little fuel.")
LANDER_FIXED = _lander_task(
    name="lander-fixed",
    title="Fixed lander",
    idea="One terrain, one start, steady engines: the same keys always give the same flight.",
    deterministic=True,
)

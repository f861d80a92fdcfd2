"""The three lander tasks."""

from functools import cache, partial
from importlib.util import find_spec

from upright.sim.core.controls import Axis, Controls, Stick
from upright.sim.core.errors import Unavailable
from upright.sim.core.imperfect import with_imperfections
from upright.sim.core.sandbox import Sandbox
from upright.sim.core.spaces import ActionDimension, Continuous, Discrete
from upright.sim.core.task import Physics, Task

from .coaching import COACHING
from .observation import OBSERVATION, marks, scene_of
from .planning import PLANNING
from .rewards import reward_parts
from .scene import LanderScene
from .settings import LanderSettings


@with_imperfections
def _build(task: Task, count: int) -> Physics:
    """Make the physics. numba or Box2D loads with the first lander, not with the catalogue."""
    if task.batched:
        from .compiled import CompiledLanders

        return CompiledLanders(task, count)
    if _evaluation_physics() != "box2d":
        raise Unavailable(
            "This needs the lander's Box2D physics, and Box2D is not installed: it has wheels only for Python 3.11 to "
            "3.13. New runs work without it, with physics=compiled."
        )
    from .box2d import Box2dLanders

    return Box2dLanders(task, count)


@cache
def _evaluation_physics() -> str:
    """The physics that scores a lander: Box2D, if it is installed."""
    return "box2d" if find_spec("Box2D") else "compiled"


def _is_batched(settings: LanderSettings) -> bool:
    return settings.physics == "compiled"


def _sandbox(task: Task, seed: int) -> Sandbox:
    from .sandbox import LanderSandbox

    return LanderSandbox(task, seed)


def _goal(_: LanderSettings) -> float:
    return 200.0


_lander_task = partial(
    Task,
    params=LanderSettings(),
    observation_space=OBSERVATION,
    action_space=Discrete(("coast", "turn left", "main engine", "turn right"), idle=0),
    build=_build,
    goal=_goal,
    scene_type=LanderScene,
    has_poses=True,
    success="landing",
    controls=Controls({"left": 1, "up": 2, "right": 3}, (("↑", "engine"), ("← →", "turn"))),
    coaching=COACHING,
    planning=PLANNING,
    episode_name="flight",
    map_axes=(3, 1),
    reward_parts=reward_parts,
    marks=marks,
    scene_of=scene_of,
    sandbox=_sandbox,
    hardest_shove=1.5,
    preset_table="landers",
    is_batched=_is_batched,
    judge=_evaluation_physics,
    clocks={"easy": 0.4, "normal": 0.65, "hard": 0.8, "real": 1.0},
)

LANDER = _lander_task(name="lander", title="Lunar lander", idea="Set down gently on the pad, wasting little fuel.")
LANDER_FIXED = _lander_task(
    name="lander-fixed",
    title="Fixed lander",
    idea="One terrain, one start, steady engines: the same keys always give the same flight.",
    one_start=True,
)
_THROTTLES = Continuous(
    (ActionDimension("main engine", "", -1, 1), ActionDimension("side engines", "", -1, 1)), idle=(-1.0, 0.0)
)
LANDER_THROTTLE = _lander_task(
    name="lander-throttle",
    title="Throttled lander",
    idea="The same landing, with engines that run at anything from half power to full.",
    action_space=_THROTTLES,
    controls=Stick(
        _THROTTLES,
        Axis(1, start=0.5),
        Axis(0, one_way=True),
        (("Drag", "throttle and turn"), ("↑", "engine"), ("← →", "turn")),
        ramp=10,
    ),
)

"""What the lander observes, and where each number is to be seen in its world."""

import math
from typing import Any

from upright.sim.core.arrays import Array
from upright.sim.core.scene import Mark, Pose
from upright.sim.core.spaces import Variable, Vector

from .engines import engines_of
from .scene import SPLAY, LanderScene
from .settings import LanderSettings

# Gymnasium scales its numbers. One of each of the first six is this many metres, radians, or either a second.
_UNITS = (10.0, 20 / 3, 5.0, 7.5, 1.0, 2.5)
_PAD = (8.0, 12.0, 10 / 3)
_LEG_DROP = 0.6  # from the hull's origin to the ground, as the height counts it

OBSERVATION = Vector(
    (
        Variable("sideways position", "×10 m", 0.6),
        Variable("height", "×6.7 m", 0.9, centre=0.5),
        Variable("sideways speed", "×5 m/s", 0.8),
        Variable("vertical speed", "×7.5 m/s", 0.8),
        Variable("tilt", "rad", 0.5),
        Variable("spin", "×2.5 rad/s", 0.5),
        Variable("right leg down", "", 1.0),
        Variable("left leg down", "", 1.0),
    )
)


def resting_legs(hull: Pose) -> tuple[Pose, ...]:
    """The right and left legs of a hull in flight."""
    turned = [(side, hull._replace(angle=hull.angle + side * SPLAY)) for side in (1, -1)]
    return tuple(Pose(*pose.place(side * 2 / 3, -0.6), pose.angle) for side, pose in turned)


def scene_of(params: LanderSettings, obs: Array, action: Any) -> LanderScene:
    """The lander never observes the hills, so the ground is flat."""
    hull = Pose(10 + obs.item(0) * _UNITS[0], _PAD[2] + _LEG_DROP + obs.item(1) * _UNITS[1], obs.item(4))
    ground = tuple((2.0 * index, _PAD[2] * 0.99) for index in range(11))
    return LanderScene(
        ground, (*_PAD[:2], ground[0][1]), hull, resting_legs(hull), tuple((obs[6:] > 0.5).tolist()), engines_of(action)
    )


def marks(scene: LanderScene, obs: Array) -> list[Mark]:
    """An arrow shows how far the lander would go in 0.4 s."""
    if scene.pieces:
        return []
    (x, y, tilt), level = scene.hull, _PAD[2] + _LEG_DROP
    _, _, vx, vy, _, spin = (0.4 * unit * value for unit, value in zip(_UNITS, obs.tolist(), strict=False))
    feet = [leg.place(0, -0.27) for leg in scene.legs]
    return [
        Mark(0, "distance", (10, _PAD[2] - 0.9), (x, _PAD[2] - 0.9)),
        Mark(1, "distance", (x - 1.9, level), (x - 1.9, y)),
        Mark(2, "speed", (x, y), (x + vx, y)),
        Mark(3, "speed", (x, y), (x, y + vy)),
        Mark(4, "angle", (x, y), (x, y + 1.7), tilt),
        Mark(5, "spin", (x, y), (x + 1.25 * math.cos(tilt), y + 1.25 * math.sin(tilt)), spin),
        *(Mark(6 + index, "contact", foot, foot) for index, foot in enumerate(feet) if obs[6 + index] > 0.5),
    ]

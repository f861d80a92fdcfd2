"""What the lander observes, and where each number is to be seen in its world."""

import math
from typing import Any

from upright.sim.core.arrays import Array
from upright.sim.core.scene import Mark, Pose
from upright.sim.core.spaces import Variable, Vector

from .engines import engines_of
from .scene import PAD, LanderScene, ground_of, legs_of
from .settings import LanderSettings

# Gymnasium scales its numbers. One of each of the first six is this many metres, radians, or either a second.
UNITS = (10.0, 20 / 3, 5.0, 7.5, 1.0, 2.5)
HOME = (10.0, PAD[2] + 0.6)  # where the hull's origin is at position 0 and height 0

OBSERVATION = Vector(
    (
        Variable("sideways position", "×10 m", 0.6),
        Variable("height", "×6.7 m", 0.9, centre=0.5),
        Variable("sideways speed", "×5 m/s", 0.8),
        Variable("vertical speed", "×7.5 m/s", 0.8),
        Variable("tilt", "rad", 0.5),
        Variable("spin", "×2.5 rad/s", 0.5),
        Variable("right leg down", "", 1.0, contact=True),
        Variable("left leg down", "", 1.0, contact=True),
    )
)


def scene_of(params: LanderSettings, obs: Array, action: Any) -> LanderScene:
    """The scene that an observation shows. The lander never observes the hills, so the ground is flat."""
    hull = Pose(HOME[0] + obs.item(0) * UNITS[0], HOME[1] + obs.item(1) * UNITS[1], obs.item(4))
    contacts = tuple((obs[6:] > 0.5).tolist())
    return LanderScene(*ground_of([PAD[2] * 0.99] * 11), hull, legs_of(hull), contacts, engines_of(action))


def marks(scene: LanderScene, obs: Array) -> list[Mark]:
    """The observed numbers, as drawn on the lander. An arrow shows how far it would go in 0.4 s."""
    if scene.pieces:
        return []
    x, y, tilt = scene.hull
    level = HOME[1]
    _, _, vx, vy, _, spin = (0.4 * unit * value for unit, value in zip(UNITS, obs.tolist(), strict=False))
    feet = [leg.place(0, -0.27) for leg in scene.legs]
    return [
        Mark(0, "distance", (10, PAD[2] - 0.9), (x, PAD[2] - 0.9)),
        Mark(1, "distance", (x - 1.9, level), (x - 1.9, y)),
        Mark(2, "speed", (x, y), (x + vx, y)),
        Mark(3, "speed", (x, y), (x, y + vy)),
        Mark(4, "angle", (x, y), (x, y + 1.7), tilt),
        Mark(5, "spin", (x, y), (x + 1.25 * math.cos(tilt), y + 1.25 * math.sin(tilt)), spin),
        *(Mark(6 + index, "contact", foot, foot) for index, foot in enumerate(feet) if obs[6 + index] > 0.5),
    ]

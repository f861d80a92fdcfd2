"""A lively pose for a rig's still picture, made without its physics."""

import math
from dataclasses import replace

from upright.sim.rigs.design import Design
from upright.sim.rigs.scene import RigScene

from .anatomy import anatomy_of
from .colours import joints_from_root

_SWING_STEPS = 14
_STRIDE = 0.55  # the most that a limb is turned, in radians


def _within_range(design: Design, place: int, angle: float) -> float:
    low, high = design.parts[place].range or (-math.inf, math.inf)
    return min(max(angle, math.radians(low)), math.radians(high))


def _swinging(design: Design, share: float) -> RigScene:
    """The rig a share of the way through a swing, with each rod lagging behind the one before."""
    travels = {
        place: _within_range(design, place, share * (-0.5 if order else 2.35) + (0.0 if order else 0.1))
        for order, place in enumerate(design.swinging)
    }
    return RigScene.posed(design, travels)


def _striding(design: Design) -> RigScene:
    """The rig a little above the ground, with its near and far limbs swung opposite ways."""
    anatomy = anatomy_of(design)
    travels = {}
    for place, part in enumerate(design.parts):
        if part.joint == "hinge" and part.motor:
            is_upper = joints_from_root(design, place) == 1
            angle = _STRIDE * (-1 if anatomy.far[place] or not is_upper else 1) * (1.0 if is_upper else 0.7)
            travels[place] = _within_range(design, place, 0.3 * angle if part.thrust else angle)
    if not design.is_free:
        return RigScene.posed(design, travels)
    travels[0] = 0.14 if anatomy.rolls or design.goal == "land" else -0.12
    scene = RigScene.posed(design, travels)
    x = sum(design.pad) / 2 if design.goal == "land" else scene.centre[0]
    lowest = min(y - part.radius for place, part in enumerate(design.parts) for _, y in scene.ends(place))
    gap = {"land": 0.22, "jump": 0.25}.get(design.goal, 0.03) * design.size
    scene = scene.moved(x - scene.centre[0], anatomy.ground_at(x) + gap - lowest)
    return replace(scene, velocity=(design.usual_speed if design.goal == "run" else 0.0, 0.0))


def portrait_scenes(design: Design) -> list[RigScene]:
    """The moments that lead up to the picture, which leave a trail. The last is the one to draw."""
    if design.goal == "swing-up" and not design.is_free:
        scenes = [_swinging(design, 0.55 + 0.45 * step / _SWING_STEPS) for step in range(_SWING_STEPS + 1)]
    else:
        scenes = [_striding(design)]
    return [replace(scene, action=(0.8,) * len(design.actuators)) for scene in scenes]

"""What the camera shows of a rig, for each goal, and how it moves there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from upright.app.render.drawing.shapes import Camera, Size
from upright.sim.core.scene import Point, between
from upright.sim.rigs.design import Design
from upright.sim.rigs.scene import RigScene

from .anatomy import Anatomy, anatomy_of

_LAG_SECONDS = 0.3
_TOP_SPEED = 8.0  # at which the camera is carried along, in the rig's usual speeds
_SOIL = 0.52  # the depth of ground in view, as a share of the rig's size
_WIDEST_PACK = 8.0  # the most of a race that is in view, in sizes of the rig
_HIGHEST_JUMP = 3.0  # that is in view together with the ground, in heights of the usual view
_HIGHEST_VIEW = 14.0  # of a flight, in sizes of the rig


class Box(NamedTuple):
    """The part of the world that has to be in view."""

    left: float
    bottom: float
    right: float
    top: float


def _fixed_box(anatomy: Anatomy) -> Box:
    """All that a rig which is fixed to the world can reach. Of a long rail, only the middle."""
    design = anatomy.design
    root = design.parts[0]
    x, y = root.centre if root.joint == "slide" else root.start
    reach = 1.04 * anatomy.reach - (root.length / 2 if root.joint == "slide" else 0)
    bottom = y - (0.55 if design.goal == "balance" and design.box[1] > y - reach / 2 else 1.05) * reach
    if design.ground:
        bottom = max(bottom, anatomy.ground_at(x) - _SOIL * anatomy.size)
    low, high = root.range if root.joint == "slide" and root.range else (0.0, 0.0)
    margin = 0.3 * reach
    left = max(min(low - margin, -reach), -1.8 * reach)
    right = min(max(high + margin, reach), 1.8 * reach)
    return Box(x + left, bottom, x + right, y + reach)


def _flight_box(anatomy: Anatomy, places: Sequence[Point]) -> Box:
    """The pad and every rig, unless they are so far apart that a rig would be a speck."""
    size = anatomy.size
    pad_left, pad_right = anatomy.pad
    level = anatomy.ground_at((pad_left + pad_right) / 2)
    xs, ys = zip(*places, strict=True)
    left = min(pad_left, min(xs) - size) - 0.4 * size
    right = max(pad_right, max(xs) + size) + 0.4 * size
    top = max(max(ys) + 0.8 * size, level + 2.4 * size)
    floor = min(level, min(ys) - size / 2)
    bottom = floor - max(_SOIL * size, 0.17 * (top - floor))
    x, y = places[0]
    most = _HIGHEST_VIEW * size
    bottom = max(bottom, y + 0.8 * size - most)
    return Box(max(left, x - most), bottom, min(right, x + most), min(top, bottom + most))


def _subject(scene: RigScene, rivals: Sequence[Point]) -> Point:
    """The centre of the rig that the camera keeps up with: in a run, the leader's."""
    return max([scene.centre, *rivals]) if scene.design.goal == "run" else scene.centre


def _ground_box(anatomy: Anatomy, scene: RigScene, rivals: Sequence[Point]) -> Box:
    """A free rig and the ground under it. In a race, the leader and as many of the others as will fit."""
    design = anatomy.design
    size = anatomy.size * (1.15 if anatomy.rolls else 1.0)
    x, y = _subject(scene, rivals)
    left, right = x - 1.3 * size, x + 1.3 * size
    height = 1.1 * size + 0.5 * (design.box[3] - design.box[1])
    if design.goal == "run" and rivals:
        last, _ = min([scene.centre, *rivals])
        left = max(min(last - size, right - 4 * size), right - _WIDEST_PACK * size)
        height *= 1.1
    elif design.goal == "run":
        right += 0.6 * size
    top = y + 0.7 * size
    if not design.ground:
        return Box(left, top - 2 * size, right, top + 0.5 * size)
    under_leader, under_rig, *around = anatomy.ground([x, max(scene.centre[0], left), x + size, x - size]).tolist()
    floor = min(under_leader, under_rig, sum(around) / 2)
    if design.goal == "jump":
        top = max(top, floor + min(scene.best_clearance + 1.3 * size, _HIGHEST_JUMP * height))
    top = max(top, floor + height)
    bottom = floor - _SOIL * size * (top - floor) / height
    return Box(left, max(bottom, top - 1.4 * _HIGHEST_JUMP * height), right, top)


def wanted_box(scene: RigScene, rivals: Sequence[Point] = ()) -> Box:
    """What to show of a scene. `rivals` has the centres of any other copies that should be in view."""
    anatomy = anatomy_of(scene.design)
    if not scene.design.is_free:
        return _fixed_box(anatomy)
    if scene.design.goal != "land":
        return _ground_box(anatomy, scene, rivals)
    return _flight_box(anatomy, [scene.centre, *rivals])


def fitted(box: Box, size: Size, on_ground: bool) -> Camera:
    """The closest camera that shows a box below the score. On the ground, any spare height goes mostly to the sky."""
    width, height = size
    room = height * (0.93 if height >= 200 else 1.0)
    scale = min(width / (box.right - box.left), room / (box.top - box.bottom))
    spare = room - (box.top - box.bottom) * scale
    below = spare * (0.25 if on_ground else 0.5)
    return Camera(width / 2 - (box.left + box.right) / 2 * scale, height - below + box.bottom * scale, scale)


class Follower:
    """A camera that eases towards the box that is wanted."""

    def __init__(self) -> None:
        self._box: Box | None = None
        self._anatomy: Anatomy | None = None
        self._follows_pack = False
        self._subject_x = 0.0

    def advance(self, scene: RigScene, rivals: Sequence[Point], dt: float, margin: float = 0.0) -> None:
        """Move for `dt` seconds. It keeps still while the mouse holds the rig. `margin` is more room on each side."""
        anatomy = anatomy_of(scene.design)
        wanted = wanted_box(scene, rivals)
        wanted = wanted._replace(left=wanted.left - margin, right=wanted.right + margin)
        x, _ = _subject(scene, rivals)
        if self._box is None or anatomy is not self._anatomy:
            self._box = wanted
        elif not scene.held:
            share = 1 - math.exp(-dt / _LAG_SECONDS)
            box = self._carried_along(self._box, scene.design, x - self._subject_x, dt)
            self._box = Box(*(between(old, new, share) for old, new in zip(box, wanted, strict=True)))
        self._subject_x = x
        self._anatomy = anatomy
        self._follows_pack = bool(rivals) and scene.design.goal == "run"

    @staticmethod
    def _carried_along(box: Box, design: Design, right: float, dt: float) -> Box:
        """The box moved with its subject, so that it does not lag behind a fast one. A leap is left to be eased."""
        if not design.is_free or design.goal == "land" or abs(right) > _TOP_SPEED * design.usual_speed * dt:
            return box
        return box._replace(left=box.left + right, right=box.right + right)

    def camera(self, scene: RigScene, size: Size) -> Camera:
        """The camera on its present box, moved if need be so that the rig is not lost from view."""
        design = scene.design
        box = self._box if self._box and self._anatomy is anatomy_of(design) else wanted_box(scene)
        camera = fitted(box, size, bool(design.ground))
        if self._follows_pack and design.is_free:
            return camera
        x, y = camera.pixels(*scene.centre)
        edge = 0.08 if design.is_free else 0.2
        right = min(max(x, edge * size[0]), (1 - edge) * size[0]) - x
        down = min(max(y, 0.08 * size[1]), 0.92 * size[1]) - y
        return Camera(camera.x + right, camera.y + down, camera.scale)

"""A rig to drag and shove. It moves in the same solver as in training, which has a constraint for the hand."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from upright.sim.core.sandbox import ShoveSandbox
from upright.sim.core.scene import Point, between
from upright.sim.core.task import Task

from .physics import Rigs
from .scene import RigScene
from .settings import STEP
from .solver import goals
from .solver.records import HAND_ALONG, HAND_FORCE, HAND_PART, HAND_SPEED, OUTCOME

_GRAB_DISTANCE = 0.2  # from a part's surface, as a share of the rig's size
_CATCH_UP_RATE = 14.0  # per second: the hand closes the gap to the mouse at this many times the gap
_TOP_HAND_SPEED = 4.0  # in the rig's usual speeds
_HAND_STRENGTH = 4.0  # in the rig's weights
_MOST_SHOVE_GAIN = 4.0  # a light part is sped up by at most this many times the shove's velocity
_FAILURES = goals.FELL, goals.CRASHED, goals.LOST, goals.MISSED


class _Spot(NamedTuple):
    """A point on a part's axis, from 0 at its start to 1 at its end."""

    place: int
    along: float


class RigSandbox(ShoveSandbox):
    """Any rig's sandbox. The mouse can hold any part that is able to move."""

    sliders = ("gravity", "friction")
    hints = (("Drag", "any part"),)
    topple_tip = "Shove it where it is furthest from the ground, and shove again while it is still recovering."

    def __init__(self, task: Task, seed: int) -> None:
        self._task = task
        self._physics = Rigs(task, 1)
        self.design = self._physics.design
        self.full_drag = self.design.size
        super().__init__(task.params, seed)

    def _start(self) -> None:
        self._physics.reset(0, self.seed)
        self._held: _Spot | None = None
        self._aim = _Spot(0, 0.5)
        self._is_aiming = False
        self._shove: tuple[_Spot, Point] | None = None  # for the next step
        self._outcome = goals.GOING
        self.fallen = False
        self._scene = self._before = self._physics.scene(0, None)
        self.obs = self._physics.obs[0].copy()

    def _retune(self) -> None:
        state = self._physics.states[0]
        self._physics = Rigs(replace(self._task, params=self.params), 1)
        self._physics.place(0, state)

    def step(self, action: Any) -> None:
        physics = self._physics
        space = self._task.action_space
        actions = space.zeros(1) if self.fallen else space.batch([space.checked(action)])
        self._set_hand()
        physics.step(actions, np.ones(1, np.bool_))
        self._outcome = self._outcome or int(physics.extras[0, OUTCOME])
        physics.extras[0, OUTCOME] = self._outcome  # the first ending stands
        self.fallen = self._outcome != goals.GOING
        self._before, self._scene = self._scene, physics.scene(0, None if self.fallen else actions[0])
        self.obs = physics.obs[0].copy()

    def scene(self) -> RigScene:
        return replace(self._scene, held=self._held is not None or self._is_aiming)

    @property
    def failed(self) -> bool:
        return self._outcome in _FAILURES

    # The hand.

    def _set_hand(self) -> None:
        """Tell the solver what the hand does in the next step."""
        extras = self._physics.extras[0]
        extras[HAND_PART] = 0
        if self._shove is not None:
            spot, velocity = self._shove
            speed, force = self._shoving(spot, velocity)
            self._shove = None
        elif self._held is not None:
            spot = self._held
            speed, force = self._dragging(spot)
        else:
            return
        extras[HAND_PART] = spot.place + 1
        extras[HAND_ALONG] = spot.along
        extras[HAND_SPEED : HAND_SPEED + 2] = speed
        extras[HAND_FORCE : HAND_FORCE + 2] = force

    def _dragging(self, spot: _Spot) -> tuple[Point, Point]:
        """The velocity that takes a spot towards the mouse, and the most force along x and y."""
        x, y = _position(self._scene, spot)
        right, up = self.mouse[0] - x, self.mouse[1] - y
        top_speed = _TOP_HAND_SPEED * self.design.usual_speed
        rate = min(_CATCH_UP_RATE, top_speed / max(math.hypot(right, up), 1e-12))
        force = _HAND_STRENGTH * self.design.mass * max(self.params.gravity, 9.81)
        return (rate * right, rate * up), (force, force)

    def _shoving(self, spot: _Spot, velocity: Point) -> tuple[Point, Point]:
        """A velocity that is mostly out of reach, and the force that gives the shove's impulse in one step."""
        mass = self.design.mass if self.design.is_free else self.design.parts[spot.place].mass
        (x0, y0), (x1, y1) = _position(self._before, spot), _position(self._scene, spot)
        speed = (x1 - x0) / STEP + _MOST_SHOVE_GAIN * velocity[0], (y1 - y0) / STEP + _MOST_SHOVE_GAIN * velocity[1]
        return speed, (mass * abs(velocity[0]) / STEP, mass * abs(velocity[1]) / STEP)

    def _can_move(self, place: int | None) -> bool:
        if place is None:
            return False
        part = self.design.parts[place]
        return part.joint != "weld" or self._can_move(part.parent)

    def _nearest(self, x: float, y: float) -> tuple[float, _Spot]:
        """The distance from a point to the surface of the nearest part that can move, and the spot on its axis."""
        found = []
        for place in reversed(range(len(self.design.parts))):  # of two limbs that overlap, the later is in front
            if self._can_move(place):
                (x0, y0), (x1, y1) = self._scene.ends(place)
                part = self.design.parts[place]
                along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / (part.length**2 or 1)
                spot = _Spot(place, min(max(along, 0.0), 1.0))
                found.append((math.dist((x, y), _position(self._scene, spot)) - part.radius, spot))
        return min(found, key=lambda one: one[0])

    def grab(self, x: float, y: float) -> bool:
        self.drag(x, y)
        distance, spot = self._nearest(x, y)
        self._held = spot if distance < _GRAB_DISTANCE * self.design.size else None
        return self._held is not None

    def release(self) -> None:
        self._held = None

    def tether(self) -> tuple[Point, Point] | None:
        return None if self._held is None else (_position(self._scene, self._held), self.mouse)

    # Topple it.

    @property
    def steady(self) -> bool:
        if self.design.goal != "swing-up":
            return True
        rods = self.design.swinging
        turn = max(abs(self._scene.poses[rod].angle - self._before.poses[rod].angle) for rod in rods)
        return self._scene.least_uprightness > 0.97 and turn / STEP < 0.2 / self.design.time_scale

    @property
    def toppled(self) -> bool:
        return self.failed or (self.design.goal == "swing-up" and self._scene.least_uprightness < 0)

    @property
    def top(self) -> Point:
        places = filter(self._can_move, range(len(self.design.parts)))
        return max((end for place in places for end in self._scene.ends(place)), key=lambda end: end[1])

    def aim(self, x: float, y: float) -> None:
        _, self._aim = self._nearest(x, y)
        self._is_aiming = True

    def stop_aiming(self) -> None:
        self._is_aiming = False

    @property
    def aimed_at(self) -> Point:
        return _position(self._scene, self._aim)

    def shove(self, vx: float, vy: float) -> None:
        """Shoves that come before the same step add up."""
        earlier_x, earlier_y = self._shove[1] if self._shove else (0.0, 0.0)
        self._shove = self._aim, (earlier_x + vx, earlier_y + vy)


def _position(scene: RigScene, spot: _Spot) -> Point:
    (x0, y0), (x1, y1) = scene.ends(spot.place)
    return between(x0, x1, spot.along), between(y0, y1, spot.along)

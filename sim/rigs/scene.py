"""A rig at one instant."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from upright.sim.core.scene import Point, Pose, Scene, between, motor_sounds, swings_past_bottom

from .design import Design


@dataclass(frozen=True)
class RigScene(Scene):
    """A design, with where each of its parts is."""

    design: Design
    poses: tuple[Pose, ...]  # of each part: where its start is, and how far it has turned from rest
    centre: Point  # of mass
    velocity: Point = (0.0, 0.0)  # of that centre
    action: tuple[float, ...] = ()  # in the order of the design's `actuators`; empty for none
    touching: tuple[bool, ...] = ()  # for each part, whether it is on the ground
    best_clearance: float = 0.0  # for "jump"
    failed: bool = False  # it has fallen or crashed
    held: bool = False  # by the mouse, in the sandbox

    @classmethod
    def at_rest(cls, design: Design) -> Self:
        return cls.posed(design, {})

    @classmethod
    def posed(cls, design: Design, travels: Mapping[int, float]) -> Self:
        """The rig with some parts' joints moved from rest: a slide by so many metres, and any other by radians."""
        poses: list[Pose] = []
        centre_x = centre_y = 0.0
        for place, part in enumerate(design.parts):
            frame = Pose(0.0, 0.0, 0.0) if part.parent is None else poses[part.parent]
            origin = (0.0, 0.0) if part.parent is None else design.parts[part.parent].start
            travel = travels.get(place, 0.0)
            slide, turn = (travel, 0.0) if part.joint == "slide" else (0.0, travel)
            pose = Pose(*frame.place(part.start[0] - origin[0] + slide, part.start[1] - origin[1]), frame.angle + turn)
            poses.append(pose)
            x, y = pose.place(part.centre[0] - part.start[0], part.centre[1] - part.start[1])
            centre_x += part.mass * x
            centre_y += part.mass * y
        return cls(design, tuple(poses), (centre_x / design.mass, centre_y / design.mass))

    def moved(self, right: float, up: float) -> Self:
        poses = tuple(Pose(x + right, y + up, angle) for x, y, angle in self.poses)
        return replace(self, poses=poses, centre=(self.centre[0] + right, self.centre[1] + up))

    def displaced(self, exact: Self, sensed: Self) -> Self:
        return replace(self, poses=tuple(map(Pose.displaced, self.poses, exact.poses, sensed.poses)))

    @property
    def shoved_at(self) -> Point:
        return self.centre

    def ends(self, place: int) -> tuple[Point, Point]:
        """Where a part's start and its end are."""
        (x0, y0), (x1, y1) = self.design.parts[place].ends
        pose = self.poses[place]
        return (pose.x, pose.y), pose.place(x1 - x0, y1 - y0)

    def shares(self, kind: str) -> dict[int, float]:
        """How hard each part's "motor" or "thrust" is working, from -1 to 1."""
        pairs = zip(self.design.actuators, self.action, strict=False)
        shares = {place: share for (place, its_kind), share in pairs if its_kind == kind}
        one_way = {place for place in shares if kind == "thrust" and self.design.parts[place].one_way}
        return {place: max(share, 0.0) if place in one_way else share for place, share in shares.items()}

    @property
    def least_uprightness(self) -> float:
        """For "swing-up": the cosine of the lean of the rod that leans most."""
        parts = self.design.parts
        return min((self.ends(rod)[1][1] - self.poses[rod].y) / parts[rod].length for rod in self.design.swinging)

    @property
    def craft(self) -> Point:
        return self.centre

    @property
    def outline(self) -> list[list[Point]]:
        return [list(self.ends(place)) for place in range(len(self.poses))]

    def blended(self, before: Self, share: float) -> Self:
        poses = tuple(old.towards(new, share) for old, new in zip(before.poses, self.poses, strict=True))
        x, y = (between(old, new, share) for old, new in zip(before.centre, self.centre, strict=True))
        return replace(self, poses=poses, centre=(x, y))

    @property
    def action_points(self) -> list[Point]:
        parts = self.design.parts
        return [
            self.ends(place)[0] if kind == "motor" and parts[place].joint == "hinge" else self._middle(place)
            for place, kind in self.design.actuators
        ]

    def _middle(self, place: int) -> Point:
        (x0, y0), (x1, y1) = self.ends(place)
        return (x0 + x1) / 2, (y0 + y1) / 2

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        """Thrusters rumble or hiss. Wheels and carts whine, and limbs only hum."""
        parts = self.design.parts
        thrust = max(map(abs, self.shares("thrust").values()), default=0.0)
        if thrust > 0.05:
            return ("rumble",) if thrust > 0.3 else ("hiss",)
        powers = (
            abs(share) * (0.5 if parts[place].end and parts[place].joint == "hinge" else 1.0)
            for place, share in self.shares("motor").items()
        )
        return motor_sounds(max(powers, default=0.0))

    def sounds_since(self, before: Self) -> list[str]:
        """A footfall or a harder landing, and the swish of the last rod as it sweeps past the bottom."""
        design = self.design
        sounds = []
        if any(now and not earlier for earlier, now in zip(before.touching, self.touching, strict=False)):
            drop = -before.velocity[1] / design.usual_speed
            if design.goal == "land" and not any(before.touching):
                sounds.append("touchdown")
            elif drop > 0.03:
                sounds.append("bump" if drop > 0.5 else "step")
        if design.goal == "swing-up" and design.swinging:
            rod = design.swinging[-1]
            (x0, y0), (x1, y1) = design.parts[rod].ends
            at_rest = math.atan2(x0 - x1, y1 - y0)  # anticlockwise from upright
            if swings_past_bottom(at_rest + before.poses[rod].angle, at_rest + self.poses[rod].angle):
                sounds.append("swish")
        return sounds

    @property
    def failure_sound(self) -> str:
        if not self.failed:  # it has missed the pad, or flown away
            return "failure"
        return "crash" if self.design.goal == "land" else "tumble"

"""A rig at one instant."""

from dataclasses import dataclass, replace
from typing import Self

from upright.sim.core.scene import Point, Pose, Scene, between, motor_sounds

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

    @classmethod
    def at_rest(cls, design: Design) -> Self:
        return cls(design, tuple(Pose(*part.start, 0.0) for part in design.parts), design.centre_of_mass)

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
    def steady_sounds(self) -> tuple[str, ...]:
        if any(abs(share) > 0.1 for share in self.shares("thrust").values()):
            return ("engine",)
        return motor_sounds(max(map(abs, self.shares("motor").values()), default=0.0) / 2)

    def sounds_since(self, before: Self) -> list[str]:
        landed = any(now and not earlier for earlier, now in zip(before.touching, self.touching, strict=False))
        return ["knock"] if landed and before.velocity[1] < -0.2 * self.design.usual_speed else []

"""A rig's design: its parts, its ground and its goal. Units are metres, kilograms, seconds and degrees."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from upright.sim.core.scene import Point

Goal = Literal["run", "jump", "balance", "swing-up", "land"]
Joint = Literal["hinge", "weld", "slide", "free"]

MAX_PARTS = 24
MAX_GROUND_POINTS = 200
FLAT: tuple[Point, ...] = ((0.0, 0.0),)


@dataclass(frozen=True)
class Part:
    """A capsule from `start` to `end`, as it lies at rest. A wheel has no `end`. Its joint is at `start`."""

    name: str
    start: Point
    end: Point | None = None
    radius: float = 0.05
    mass: float = 1.0
    parent: int | None = None  # the place of an earlier part
    joint: Joint = "hinge"
    range: tuple[float, float] | None = None  # about the rest pose: degrees for a hinge, metres for a slide
    damping: float = 0.0
    spring: float = 0.0
    motor: float = 0.0
    thrust: float = 0.0
    one_way: bool = False  # its thruster only pushes, and an action below 0 leaves it off
    fragile: bool = False  # the episode ends if it touches the ground
    colour: str = ""  # as #rrggbb, or empty to leave it to the art

    @property
    def ends(self) -> tuple[Point, Point]:
        return self.start, self.end or self.start

    @property
    def length(self) -> float:
        return math.dist(*self.ends)

    @property
    def centre(self) -> Point:
        (x0, y0), (x1, y1) = self.ends
        return (x0 + x1) / 2, (y0 + y1) / 2

    @property
    def inertia(self) -> float:
        """About its centre."""
        return self.mass * (self.length**2 / 12 + self.radius**2 / 2)

    def nearest_on_axis(self, point: Point) -> Point:
        """The point between its two ends that is nearest to another."""
        (x0, y0), (x1, y1) = self.ends
        along = ((point[0] - x0) * (x1 - x0) + (point[1] - y0) * (y1 - y0)) / (self.length**2 or 1)
        share = min(max(along, 0.0), 1.0)
        return x0 + share * (x1 - x0), y0 + share * (y1 - y0)


@dataclass(frozen=True)
class Design:
    """A tree of parts, in which each part comes after its parent."""

    parts: tuple[Part, ...]
    title: str = ""
    idea: str = ""
    goal: Goal = "run"
    ground: tuple[Point, ...] = FLAT  # from left to right, and level beyond both ends. Empty for no ground
    target: tuple[float, float] | None = None  # for "land": the left and right edges of the pad
    solved: float | None = None  # the score that solves it

    @property
    def is_free(self) -> bool:
        """Whether it can move about, as opposed to being fixed to the world."""
        return self.parts[0].joint == "free"

    @property
    def mass(self) -> float:
        return sum(part.mass for part in self.parts)

    @property
    def centre_of_mass(self) -> Point:
        x, y = np.average([part.centre for part in self.parts], 0, [part.mass for part in self.parts])
        return float(x), float(y)

    @cached_property
    def box(self) -> tuple[float, float, float, float]:
        """Its left, bottom, right and top at rest."""
        ends = [(x, y, part.radius) for part in self.parts for x, y in part.ends]
        return (
            min(x - radius for x, _, radius in ends),
            min(y - radius for _, y, radius in ends),
            max(x + radius for x, _, radius in ends),
            max(y + radius for _, y, radius in ends),
        )

    @property
    def size(self) -> float:
        """Its width or its height, whichever is greater. Scales and tolerances are derived from this."""
        left, bottom, right, top = self.box
        return max(right - left, top - bottom)

    @property
    def time_scale(self) -> float:
        """The seconds in which a pendulum of its size swings through a radian, on Earth."""
        return math.sqrt(self.size / 9.81)

    @property
    def usual_speed(self) -> float:
        """A brisk speed for something of its size."""
        return self.size / self.time_scale

    @property
    def crash_speed(self) -> float:
        """For "land": the speed above which touching the ground is a crash."""
        return 0.7 * self.usual_speed

    @property
    def way_to_pad(self) -> float:
        """For "land": how far it is from the pad at the start, and at least twice its size."""
        middle = sum(self.pad) / 2
        height = self.ground_height(middle) if self.ground else 0.0
        return max(math.dist(self.centre_of_mass, (middle, height)), 2 * self.size)

    @property
    def pad(self) -> tuple[float, float]:
        """The left and right edges of the place to land. Without a `target`, it lies under the rig."""
        x, _ = self.centre_of_mass
        return self.target or (x - self.size, x + self.size)

    @property
    def actuators(self) -> list[tuple[int, Literal["motor", "thrust"]]]:
        """The part and the kind of each action, in order."""
        kinds: tuple[Literal["motor", "thrust"], ...] = "motor", "thrust"
        return [(place, kind) for place, part in enumerate(self.parts) for kind in kinds if getattr(part, kind)]

    @property
    def swinging(self) -> list[int]:
        """The places of the parts that "swing-up" wants upright: the rods on hinges."""
        return [place for place, part in enumerate(self.parts) if part.end and part.joint == "hinge"]

    def carried_by(self, place: int) -> list[int]:
        """The places of a part and of all that hangs from it."""
        found = [place]
        for later in range(place + 1, len(self.parts)):
            if self.parts[later].parent in found:
                found.append(later)
        return found

    def reach(self, place: int) -> float:
        """How far from its joint a part and all that it carries extend."""
        joint = self.parts[place].start
        carried = [self.parts[one] for one in self.carried_by(place)]
        return max(math.dist(joint, end) + part.radius for part in carried for end in part.ends)

    def is_round(self, place: int) -> bool:
        """Whether a part and all that it carries look the same at any angle, as a bare wheel does."""
        axle = self.parts[place].start
        return all(self.parts[one].ends == (axle, axle) for one in self.carried_by(place))

    @cached_property
    def lifted(self) -> "Design":
        """The same design, raised if need be until no part of it is in the ground."""
        depth = max((self._depth_of(part) for part in self.parts if self.ground), default=0.0)
        if depth < 1e-9:
            return self

        def raised(point: Point) -> Point:
            return point[0], round(point[1] + depth, 9)

        parts = (replace(one, start=raised(one.start), end=one.end and raised(one.end)) for one in self.parts)
        return replace(self, parts=tuple(parts))

    def _depth_of(self, part: Part) -> float:
        """How far a part reaches into the ground, judged at points all along its underside."""
        (x0, y0), (x1, y1) = part.ends
        corners = [x for x, _ in self.ground if min(x0, x1) < x < max(x0, x1)]
        shares = np.array([0, 1, *((x - x0) / (x1 - x0) for x in corners)])[:, None]
        around = np.linspace(math.pi, math.tau, 181)
        x = x0 + shares * (x1 - x0) + part.radius * np.cos(around)
        y = y0 + shares * (y1 - y0) + part.radius * np.sin(around)
        return float(np.max(np.interp(x, *np.transpose(self.ground)) - y))

    def ground_height(self, x: float) -> float:
        return float(np.interp(x, *np.transpose(self.ground))) if self.ground else -math.inf

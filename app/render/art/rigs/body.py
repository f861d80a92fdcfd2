"""A rig itself: its rods and wheels, its joints, motors and springs, and its thrusters' flames."""

import math
from collections.abc import Sequence

import numpy as np
from pygame import Surface

from upright.app.palette import Palette, mix
from upright.app.render.drawing.shapes import WHITE, Cache, Camera, Patch, Sketch, glow, put
from upright.sim.core.scene import Point, Pose
from upright.sim.rigs.scene import RigScene

from .anatomy import Anatomy, anatomy_of
from .colours import DARK_METAL, INK, METAL, TYRE, body_colour, part_colour, shaded_if_far
from .face import Expression, face_place, paint_face
from .shading import shaded_capsule

_FLAME = (("#ff5a2a", 1.0, 1.0), ("#ffa23c", 0.78, 0.8), ("#ffe08a", 0.52, 0.58), (WHITE, 0.27, 0.34))
_LEAST_THRUST = 0.04  # that shows a flame
_OVAL_ALONG = np.cos(np.arange(16) * math.tau / 16)
_OVAL_ACROSS = np.sin(np.arange(16) * math.tau / 16)


def _frame(start: Point, end: Point) -> Pose:
    """The pose at one point whose x axis points to another."""
    return Pose(*start, math.atan2(end[1] - start[1], end[0] - start[0]))


def all_ends(scene: RigScene) -> list[Point]:
    return [end for place in range(len(scene.poses)) for end in scene.ends(place)]


def top_of(scene: RigScene) -> Point:
    """The top of the part that is highest."""
    parts = enumerate(scene.design.parts)
    tops = [(x, y + part.radius) for place, part in parts for x, y in scene.ends(place)]
    return max(tops, key=lambda top: top[1])


def nozzle_of(scene: RigScene, place: int, share: float) -> Pose:
    """Where a thruster's exhaust leaves its part. The pose's x axis is the way that the exhaust goes."""
    start, end = scene.ends(place)
    behind, ahead = (start, end) if share >= 0 else (end, start)
    angle = _frame(ahead, behind).angle
    return Pose(*Pose(*behind, angle).place(scene.design.parts[place].radius, 0), angle)


def flame_size(scene: RigScene, place: int) -> tuple[float, float]:
    """The length of a thruster's flame at full power, and half its width."""
    design = scene.design
    part = design.parts[place]
    strength = min(part.thrust / (9.81 * design.mass), 2.0) / 2
    length = design.size * (0.25 + 0.45 * math.sqrt(strength))
    return length, min(max(part.radius, length / 14), length / 7)


def paint_ghost(surface: Surface, camera: Camera, scene: RigScene, colour: str, opacity: float) -> None:
    """Draw a rig as one translucent shape."""
    parts = scene.design.parts
    patch = Patch(surface, camera, all_ends(scene), max(part.radius for part in parts))
    for place, part in enumerate(parts):
        patch.line(colour, *scene.ends(place), part.radius)
    patch.paint(opacity)


def paint_shadow(surface: Surface, camera: Camera, scene: RigScene) -> None:
    """Draw each part's shadow on the ground under it. It is fainter the higher the part is."""
    anatomy = anatomy_of(scene.design)
    size = anatomy.size
    shadows = []
    for place, part in enumerate(scene.design.parts):
        (x0, y0), (x1, y1) = scene.ends(place)
        height = (y0 + y1) / 2 - part.radius - anatomy.ground_at((x0 + x1) / 2)
        if (nearness := 1 - max(height, 0) / (2.5 * size)) > 0:
            spread = part.radius + 0.05 * size
            xs = (x0 + x1) / 2 + (abs(x1 - x0) / 2 + spread) * _OVAL_ALONG
            outline = np.column_stack([xs, anatomy.ground(xs) + 0.028 * size * _OVAL_ACROSS])
            shadows.append((nearness**2, outline.tolist()))
    if shadows:
        patch = Patch(surface, camera, [point for _, outline in shadows for point in outline], 0.0)
        for nearness, outline in sorted(shadows):
            patch.polygon(f"#000000{round(80 * nearness):02x}", *outline)
        patch.paint()


class BodyPainter:
    """Draws one rig. `trim` is the colour of its motors, and a `livery` replaces the colours of all its parts."""

    def __init__(self, scene: RigScene, camera: Camera, palette: Palette, trim: str, livery: str = "") -> None:
        self._scene = scene
        self._design = design = scene.design
        self._anatomy: Anatomy = anatomy_of(design)
        self._camera = camera
        self._palette = palette
        self._trim = trim
        self._efforts = scene.shares("motor")
        self._pixel = 1 / camera.scale
        self._outline = max(0.006 * self._anatomy.size, 0.6 * self._pixel)
        self._colours = [
            shaded_if_far(livery, design, place) if livery else part_colour(design, place, palette)
            for place in range(len(design.parts))
        ]

    def paint(self, surface: Surface, sprites: Cache, expression: Expression) -> None:
        scene, anatomy = self._scene, self._anatomy
        self._paint_flames(surface, sprites, expression.seconds)
        margin = max(1.6 * part.radius for part in self._design.parts) + 0.06 * anatomy.size
        points = all_ends(scene)
        if anatomy.head is not None:
            offset, radius = face_place(self._design.parts[anatomy.head], anatomy)
            x, y = scene.poses[anatomy.head].place(*offset)
            points += [(x, y + 1.6 * radius), (x - radius, y), (x + radius, y)]
        patch = Patch(surface, self._camera, points, margin)
        if not patch.in_view:
            return
        for place in anatomy.order:
            self._link(patch, place)
        for is_far in (True, False):
            side = [place for place in anatomy.order if anatomy.far[place] == is_far]
            for place in side:
                self._part(patch, place)
            for place in side:
                self._suspension(patch, place)
            for place in side:
                self._joint(patch, place)
        if anatomy.head is not None:
            paint_face(patch, scene, anatomy, expression, self._colours[anatomy.head])
        patch.paint()
        self._paint_glows(surface, sprites)

    # Parts.

    def _radius(self, place: int) -> float:
        return max(self._design.parts[place].radius, 0.9 * self._pixel)

    def _part(self, sketch: Sketch, place: int) -> None:
        part = self._design.parts[place]
        if self._anatomy.is_wheel(place):
            self._wheel(sketch, place)
            return
        if part.thrust:
            self._nozzle(sketch, place, 1)
        if part.thrust and not part.one_way:
            self._nozzle(sketch, place, -1)
        start, end = self._scene.ends(place)
        shaded_capsule(sketch, self._colours[place], start, end, self._radius(place), self._outline)
        if part.parent is None and part.length > 3 * part.radius > 0.15 * self._anatomy.size:
            self._bands(sketch, place)
            if self._design.goal == "land":
                self._nose(sketch, place)

    def _bands(self, sketch: Sketch, place: int) -> None:
        """Draw two bands round a long trunk, in the colour of whoever has the controls."""
        part = self._design.parts[place]
        frame = _frame(*self._scene.ends(place))
        radius = part.radius
        for share, half in ((0.25, 0.22), (0.25 + 0.6 * radius / part.length, 0.08)):
            near, far = (share * part.length + side * half * radius for side in (-1, 1))
            corners = (near, -radius), (far, -radius), (far, radius), (near, radius)
            sketch.polygon(self._trim, *(frame.place(*corner) for corner in corners))

    def _nose(self, sketch: Sketch, place: int) -> None:
        """Paint the round top of an upright hull."""
        part = self._design.parts[place]
        (x0, y0), (x1, y1) = part.ends
        if abs(y1 - y0) <= abs(x1 - x0):
            return
        low, high = self._scene.ends(place)[:: 1 if y1 > y0 else -1]
        tip = Pose(*high, _frame(low, high).angle)
        colour = body_colour(self._design)
        for shade, radius in ((mix(colour, INK, 0.25), part.radius), (colour, 0.78 * part.radius)):
            turns = [(step / 12 - 0.5) * math.pi for step in range(13)]
            sketch.polygon(shade, *(tip.place(radius * math.cos(turn), radius * math.sin(turn)) for turn in turns))

    def _wheel(self, sketch: Sketch, place: int) -> None:
        """Draw a tyre with a tread, and spokes of which one is marked, so that it is seen to turn."""
        pose = self._scene.poses[place]
        radius = self._radius(place)
        colour = self._colours[place]
        tyre = mix(TYRE, INK, 0.5) if self._anatomy.far[place] else TYRE

        def around(angle: float, share: float) -> Point:
            return pose.place(share * radius * math.cos(angle), share * radius * math.sin(angle))

        sketch.disc(INK, pose.x, pose.y, radius + self._outline / 2)
        sketch.disc(tyre, pose.x, pose.y, 0.96 * radius)
        for block in range(12):
            angle = block * math.tau / 12
            corners = (-0.13, 0.82), (-0.09, 0.98), (0.09, 0.98), (0.13, 0.82)
            sketch.polygon(mix(tyre, METAL, 0.25), *(around(angle + turn, out) for turn, out in corners))
        sketch.disc(mix(colour, INK, 0.3), pose.x, pose.y, 0.68 * radius)
        sketch.disc(colour, pose.x - 0.025 * radius, pose.y + 0.03 * radius, 0.63 * radius)
        sketch.disc(INK, pose.x, pose.y, 0.53 * radius)
        for spoke in range(5):
            shade = colour if spoke else WHITE
            sketch.line(shade, (pose.x, pose.y), around(spoke * math.tau / 5, 0.53), 0.065 * radius)

    def _nozzle(self, sketch: Sketch, place: int, direction: int) -> None:
        mouth = nozzle_of(self._scene, place, direction)
        half = 1.15 * flame_size(self._scene, place)[1]
        for colour, low, high in ((INK, -1.12, 1.12), (DARK_METAL, -1, 1), (mix(DARK_METAL, METAL, 0.5), -0.7, -0.2)):
            corners = (-1.5, 0.55 * low), (0.25, low), (0.25, high), (-1.5, 0.55 * high)
            sketch.polygon(colour, *(mouth.place(half * x, half * y) for x, y in corners))

    # Joints.

    def _on_parent(self, place: int, point: Point) -> Point:
        """Where a point that was given at rest is now, if it moves with a part's parent."""
        parent = self._design.parts[place].parent
        assert parent is not None
        x, y = self._design.parts[parent].start
        return self._scene.poses[parent].place(point[0] - x, point[1] - y)

    def _link(self, sketch: Sketch, place: int) -> None:
        """Draw what lies behind the parts: a bracket that reaches to a joint, and a slide's rod and spring."""
        part = self._design.parts[place]
        if part.parent is None:
            return
        parent = self._design.parts[part.parent]
        nearest = parent.nearest_on_axis(part.start)
        anchor = self._on_parent(place, nearest)
        seat = self._on_parent(place, part.start)
        start, _ = self._scene.ends(place)
        thin = max(min(0.5 * part.radius, 0.5 * parent.radius, 0.02 * self._anatomy.size), 0.6 * self._pixel)
        if math.dist(nearest, part.start) > parent.radius:
            shaded_capsule(sketch, DARK_METAL, anchor, seat, thin, self._outline)
        if part.joint == "slide":
            shaded_capsule(sketch, METAL, seat, start, thin, self._outline)
            if part.spring:
                back = min((part.range or (0.0,))[0], 0.0) - 0.15 * self._anatomy.size
                self._coil(sketch, self._on_parent(place, (part.start[0] + back, part.start[1])), start)

    def _suspension(self, sketch: Sketch, place: int) -> None:
        """For a sprung rod with no motor, draw a coil from its end to its parent, as a car has."""
        part = self._design.parts[place]
        if part.parent is None or part.joint != "hinge" or part.motor or not (part.spring and part.end):
            return
        right, up = part.centre[0] - part.start[0], part.centre[1] - part.start[1]
        mount = self._design.parts[part.parent].nearest_on_axis((part.start[0] + right, part.start[1] - up))
        self._coil(sketch, self._on_parent(place, mount), self._scene.ends(place)[1])

    def _coil(self, sketch: Sketch, start: Point, end: Point) -> None:
        frame = _frame(start, end)
        length = math.dist(start, end)
        half = 0.024 * self._anatomy.size
        turns = [frame.place(length * (0.1 + 0.08 * turn), half if turn % 2 else -half) for turn in range(11)]
        sketch.line(DARK_METAL, start, end, 0.3 * half)
        sketch.path("#ff7580", [start, *turns, end], max(0.27 * half, 0.5 * self._pixel))

    def _hub_radius(self, place: int) -> float:
        part = self._design.parts[place]
        size = self._anatomy.size
        if not part.end:
            return 0.3 * part.radius
        return max(min(max(0.85 * part.radius, 0.016 * size), 0.042 * size), 1.5 * self._pixel)

    def _joint(self, sketch: Sketch, place: int) -> None:
        """Draw a pin. A motor's has a ring that lights up, and an arc that shows which way and how hard it turns."""
        part = self._design.parts[place]
        if part.joint in ("weld", "free") or (not part.end and place == self._anatomy.head):
            return
        x, y, _ = self._scene.poses[place]
        radius = self._hub_radius(place)
        dim = 0.4 if self._anatomy.far[place] else 0.0
        if part.spring and part.joint == "hinge" and (part.motor or not part.end or part.parent is None):
            self._spiral(sketch, place, radius)
        sketch.disc(INK, x, y, radius)
        if not part.motor:
            sketch.disc(mix(METAL, INK, dim), x, y, 0.62 * radius)
            sketch.disc(DARK_METAL, x, y, 0.26 * radius)
            return
        effort = self._efforts.get(place, 0.0)
        lit = mix(self._trim, INK, dim)
        sketch.disc(mix(lit, INK, 0.55), x, y, 0.78 * radius)
        if abs(effort) > 0.03:
            sweep = 0.8 * math.tau * (effort if part.joint == "hinge" else -effort)
            turns = [math.pi / 2 + sweep * step / 12 for step in range(13)]
            rim = [(x + 0.78 * radius * math.cos(turn), y + 0.78 * radius * math.sin(turn)) for turn in turns]
            sketch.polygon(lit, (x, y), *rim)
        sketch.disc(mix(lit, WHITE, abs(effort) * (1 - dim)), x, y, 0.36 * radius)

    def _spiral(self, sketch: Sketch, place: int, radius: float) -> None:
        """Draw a clock spring round a hinge."""
        pose = self._scene.poses[place]
        turns = [(radius * (0.95 + 0.025 * step), step * math.tau / 14) for step in range(20)]
        points = [pose.place(out * math.cos(angle), out * math.sin(angle)) for out, angle in turns]
        sketch.path(shaded_if_far(METAL, self._design, place), points, max(0.1 * radius, 0.4 * self._pixel))

    # Light.

    def _paint_glows(self, surface: Surface, sprites: Cache) -> None:
        for place, effort in self._efforts.items():
            strength = round(6 * abs(effort) * (0.5 if self._anatomy.far[place] else 1)) / 6
            radius = round(3.2 * self._hub_radius(place) * self._camera.scale)
            if strength and radius < surface.height:
                hub = self._camera.pixels(*self._scene.poses[place][:2])
                put(surface, sprites(glow, radius, self._trim, 0.6 * strength), hub)

    def _paint_flames(self, surface: Surface, sprites: Cache, seconds: float) -> None:
        for place, share in self._scene.shares("thrust").items():
            if abs(share) < _LEAST_THRUST:
                continue
            mouth = nozzle_of(self._scene, place, share)
            length, half = flame_size(self._scene, place)
            length *= (0.25 + 0.75 * abs(share)) * (0.92 + 0.08 * math.sin(83 * seconds + place))
            radius = 4 * round(min(length * self._camera.scale, surface.height) / 4)
            put(surface, sprites(glow, radius, "#ff9a3c", 0.5), self._camera.pixels(*mouth.place(length / 4, 0)))
            patch = Patch(surface, self._camera, [mouth[:2], mouth.place(length, 0)], 2 * half)
            for colour, longer, wider in _FLAME:
                patch.polygon(colour, *self._above_ground(_teardrop(mouth, longer * length, wider * half)))
            patch.paint(0.92)

    def _above_ground(self, points: Sequence[Point]) -> Sequence[Point]:
        if not self._design.ground:
            return points
        levels = self._anatomy.ground([x for x, _ in points]).tolist()
        return [(x, max(y, level)) for (x, y), level in zip(points, levels, strict=True)]


def _teardrop(mouth: Pose, length: float, half: float) -> list[Point]:
    """The outline of a flame."""
    side = [(step / 8 * length, half * (0.85 + 2.2 * step / 8) * (1 - step / 8) ** 1.3) for step in range(9)]
    return [mouth.place(x, y) for x, y in side] + [mouth.place(x, -y) for x, y in reversed(side)]

"""Any rig, in a meadow."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pygame import Surface

from upright.app.model.stage.crowd import Crowd
from upright.app.palette import Palette
from upright.app.render.drawing.art import Art, Lane
from upright.app.render.drawing.shapes import Camera, Size, Tinted
from upright.sim.core.scene import Point
from upright.sim.core.task import Task
from upright.sim.rigs.design import Design
from upright.sim.rigs.scene import RigScene

from .anatomy import anatomy_of
from .body import BodyPainter, all_ends, paint_ghost, paint_shadow, top_of
from .camera import Box, Follower, fitted, wanted_box
from .colours import bright
from .crowd import paint_crowd, rivals_in, runners_in, top_of_leader
from .effects import Effects
from .face import Expression
from .fixtures import paint_fixture
from .ground import TRACK_BACK, GroundPainter
from .markers import MarkerPainter
from .portrait import portrait_scenes
from .sky import backdrop


def _lane_gap(design: Design) -> float:
    """How far apart the racers are drawn from left to right. It is 0 where their own x matters."""
    anatomy = anatomy_of(design)
    if design.goal in ("run", "land") or design.parts[0].joint == "slide" or not anatomy.is_level:
        return 0.0
    return 1.1 * (anatomy.size if design.is_free else anatomy.reach)


class RigArt(Art[RigScene]):
    """Draws the rigs."""

    scene_type = RigScene

    def reset(self) -> None:
        self._follower = Follower()
        self._effects = Effects(self._sprites)
        self._expression = Expression()

    def follow(self, scenes: Sequence[RigScene], crowd: Crowd | None, dt: float) -> None:
        scene, *others = scenes
        rivals = [other.centre for other in others]
        if crowd is not None:
            rivals += rivals_in(crowd, scene.design)
        self._follower.advance(scene, rivals, dt, margin=_lane_gap(scene.design) * len(others) / 2)

    def camera(self, scene: RigScene, size: Size) -> Camera:
        return self._follower.camera(scene, size)

    def advance(self, scene: RigScene, palette: Palette, dt: float) -> None:
        self._effects.advance(scene, palette, dt)
        self._expression = self._expression.after(scene, dt)

    def paint(
        self,
        scene: RigScene,
        size: Size,
        camera: Camera,
        palette: Palette,
        trim: str,
        ghosts: Sequence[Tinted] = (),
        crowd: Crowd | None = None,
    ) -> Surface:
        design = scene.design
        trim = bright(trim, palette)
        surface, markers = self._scenery(scene, size, camera, palette)
        markers.paint(scene, trim, self._expression.seconds)
        paint_fixture(surface, camera, anatomy_of(design), palette)
        if crowd:
            paint_crowd(surface, crowd, scene, camera, palette)
        if design.goal == "jump":
            markers.height_marks(scene, trim)
        for other, colour, opacity in ghosts:
            if isinstance(other, RigScene):
                paint_ghost(surface, camera, other, colour, opacity)
        self._paint_rig(surface, scene, camera, palette, trim)
        if crowd and design.goal == "run":
            markers.crown(top_of_leader(crowd, scene))
            markers.point_to(camera.pixels(*scene.centre), trim)
            markers.race_map(runners_in(crowd, design, palette), (scene.centre[0], trim))
        return surface

    def paint_race(
        self, lanes: Sequence[Lane["RigArt", RigScene]], size: Size, palette: Palette
    ) -> tuple[Surface, list[Point]]:
        """All are in one scene, each in its lane's colour. The first lane is at the front."""
        first = lanes[0].scene
        design = first.design
        anatomy = anatomy_of(design)
        camera = self.camera(first, size)
        best = max(lane.scene.best_clearance for lane in lanes)
        shared = replace(first, touching=(), failed=False, best_clearance=best)
        surface, markers = self._scenery(first, size, camera, palette)
        markers.paint(shared, bright(palette.agent, palette), self._expression.seconds)
        if design.goal == "jump":
            markers.height_marks(shared, bright(palette.agent, palette))
        depth = TRACK_BACK * anatomy.grain / len(lanes) if design.is_free else 0.0
        if design.parts[0].joint == "slide":
            depth = 2.6 * design.parts[0].radius
        tops = []
        for place, lane in reversed(list(enumerate(lanes))):
            right = _lane_gap(design) * (place - (len(lanes) - 1) / 2)
            up = depth * (place if design.is_free else place - (len(lanes) - 1) / 2)
            shifted = Camera(camera.x + right * camera.scale, camera.y - up * camera.scale, camera.scale)
            paint_fixture(surface, shifted, anatomy, palette)
            lane.art._paint_rig(surface, lane.scene, shifted, palette, lane.colour, livery=lane.colour)
            tops.append(shifted.pixels(lane.scene.centre[0], top_of(lane.scene)[1]))
        if design.goal == "run":
            markers.race_map([(lane.scene.centre[0], lane.colour) for lane in lanes], None)
        return surface, tops[::-1]

    def thumbnail(self, task: Task, size: Size, palette: Palette) -> Surface:
        """A close view of the rig in action."""
        for scene in portrait_scenes(task.params.design):
            self.advance(scene, palette, 0.02)
        design = scene.design
        xs, ys = zip(*all_ends(scene), strict=True)
        margin = max(part.radius for part in design.parts) + 0.1 * design.size
        bottom = min(ys) - margin
        if design.ground and design.is_free:
            bottom = min(bottom, design.ground_height(scene.centre[0]) - 0.2 * design.size)
        camera = fitted(Box(min(xs) - margin, bottom, max(xs) + margin, max(ys) + margin), size, bool(design.ground))
        trim = bright(palette.agent, palette)
        surface, markers = self._scenery(scene, size, camera, palette)
        if design.goal == "land":
            markers.paint(scene, trim, 0.0)
        paint_fixture(surface, camera, anatomy_of(design), palette)
        self._paint_rig(surface, scene, camera, palette, trim)
        return surface

    def _scenery(self, scene: RigScene, size: Size, camera: Camera, palette: Palette) -> tuple[Surface, MarkerPainter]:
        """A new picture of the sky and the ground, and a painter of markers on it."""
        anatomy = anatomy_of(scene.design)
        travel = self._travel(scene, size, camera) if self._parallax else (0.0, 0.0)
        drift = self._expression.seconds if self._parallax else 0.0
        surface = backdrop(size, travel, drift, palette, self._layers, bool(scene.design.ground))
        if scene.design.ground:
            GroundPainter(surface, camera, anatomy, palette, self._sprites).paint()
        return surface, MarkerPainter(surface, camera, anatomy, palette, self._sprites)

    @staticmethod
    def _travel(scene: RigScene, size: Size, camera: Camera) -> Point:
        """How far the camera is from where it starts, in heights of its usual view. Upwards it is limited."""
        usual = wanted_box(RigScene.at_rest(scene.design))
        height = usual.top - usual.bottom
        x, bottom = camera.world(size[0] / 2, size[1])
        return x / height, 0.3 * math.tanh(max(bottom - usual.bottom, 0) / height)

    def _paint_rig(
        self, surface: Surface, scene: RigScene, camera: Camera, palette: Palette, trim: str, livery: str = ""
    ) -> None:
        if scene.design.ground:
            paint_shadow(surface, camera, scene)
        self._effects.paint_trail(surface, camera, scene, palette, livery)
        self._effects.paint_particles(surface, camera)
        BodyPainter(scene, camera, palette, trim, livery).paint(surface, self._sprites, self._expression)

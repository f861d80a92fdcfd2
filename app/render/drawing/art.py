"""The base class of the art that draws one kind of scene."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from pygame import Surface

from upright.app.model.stage.crowd import Crowd
from upright.app.palette import Palette
from upright.sim.core.episode import Episode
from upright.sim.core.scene import Point, Scene
from upright.sim.core.task import Task

from .shapes import Cache, Camera, Size, Tinted, blank

S = TypeVar("S", bound=Scene)
ART: dict[type[Scene], type["Art[Any]"]] = {}
A = TypeVar("A")


@dataclass(frozen=True)
class Lane(Generic[A, S]):
    """One racer to draw: the art that has its smoke and trails, its scene and its colour."""

    art: A
    scene: S
    colour: str


class Art(ABC, Generic[S]):
    """Draws one kind of scene for one stage. A subclass is registered for its `scene_type` by being defined."""

    scene_type: ClassVar[type[Scene]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        ART[cls.scene_type] = cls

    def __init__(self, sprites: Cache, layers: Cache, parallax: bool = True) -> None:
        """Without `parallax` the far scenery stands still, which keeps a film small."""
        self._sprites = sprites
        self._layers = layers
        self._parallax = parallax
        self.reset()

    def reset(self) -> None:
        """Forget the effects of the last episode."""

    def advance(self, scene: S, palette: Palette, dt: float) -> None:
        """Let the effects run on for `dt` simulated seconds."""

    def follow(self, scenes: Sequence[S], crowd: Crowd | None, dt: float) -> None:
        """Let a camera that lags behind its subject move for `dt` seconds. In a race there are several scenes."""

    @abstractmethod
    def camera(self, scene: S, size: Size) -> Camera: ...

    @abstractmethod
    def paint(
        self,
        scene: S,
        size: Size,
        camera: Camera,
        palette: Palette,
        trim: str,
        ghosts: Sequence[Tinted] = (),
        crowd: Crowd | None = None,
    ) -> Surface:
        """Draw a scene. `trim` is the colour of whoever has the controls."""

    def paint_race(self, lanes: Sequence[Lane[Any, S]], size: Size, palette: Palette) -> tuple[Surface, list[Point]]:
        """Draw a race, and return with it the pixel just above each racer.

        Art that can draw several crafts in one scene overrides this. Any other has its scenes side by side.
        """
        surface = blank(*size)
        surface.fill(palette.window)
        rows = (len(lanes) + 1) // 2
        cell = max(size[0] // 2 - 2, 1), max(size[1] // rows - 2 * (rows - 1), 1)
        crafts = []
        for place, lane in enumerate(lanes):
            row, column = divmod(place, 2)
            left, top = column * (size[0] - cell[0]), row * (size[1] - cell[1])
            picture = lane.art.paint(lane.scene, cell, lane.art.camera(lane.scene, cell), palette, lane.colour)
            surface.blit(picture, (left, top))
            crafts.append((left + 0.7 * cell[0], top + 0.14 * cell[1]))
        return surface, crafts

    def thumbnail(self, task: Task, size: Size, palette: Palette) -> Surface:
        """The picture on the task's tile. An override that builds its own scene saves loading the physics."""
        scene: Any = Episode(task, 0).scene()
        return self.paint(scene, size, self.camera(scene, size), palette, palette.agent)

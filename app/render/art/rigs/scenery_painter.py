"""The base class of the painters of a rig's surroundings."""

from pygame import Surface

from upright.app.palette import Palette
from upright.app.render.drawing.shapes import Cache, Camera

from .anatomy import Anatomy


class SceneryPainter:
    """Draws on one frame. `_left` and `_right` are the x of its edges in the world."""

    def __init__(self, surface: Surface, camera: Camera, anatomy: Anatomy, palette: Palette, sprites: Cache) -> None:
        self._surface = surface
        self._camera = camera
        self._anatomy = anatomy
        self._palette = palette
        self._sprites = sprites
        self._grain = anatomy.grain
        self._left, _ = camera.world(0, 0)
        self._right, _ = camera.world(surface.width, 0)

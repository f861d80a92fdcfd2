"""Another environment's own picture, fitted to the stage."""

from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Surface

from upright.app.palette import Palette, mix
from upright.app.render.drawing.art import Art
from upright.app.render.drawing.landscape import calm
from upright.app.render.drawing.shapes import Camera, Size, Sketch, Tinted, put
from upright.sim.core.task import Task
from upright.sim.external.scene import PictureScene


class PictureArt(Art[PictureScene]):
    scene_type = PictureScene

    def camera(self, scene: PictureScene, size: Size) -> Camera:
        return Camera(0, size[1], 1)

    def paint(
        self,
        scene: PictureScene,
        size: Size,
        camera: Camera,
        palette: Palette,
        trim: str,
        ghosts: Sequence[Tinted] = (),
    ) -> Surface:
        surface = self._layers(calm, size, palette).copy()
        if scene.pixels is not None:
            height, width = scene.pixels.shape[:2]
            picture = pygame.image.frombuffer(scene.pixels.tobytes(), (width, height), "RGB")
            area = picture.get_rect().fit(surface.get_rect())
            surface.blit(pygame.transform.smoothscale(picture, area.size), area)
        return surface

    def thumbnail(self, task: Task, size: Size, palette: Palette) -> Surface:
        return network_tile(size, palette)


def network_tile(size: Size, palette: Palette) -> Surface:
    """A small network, which stands for any environment."""
    sketch = Sketch(30, 22, size[1] / 56)
    layers = [[(x, y) for y in np.linspace(-h, h, n).tolist()] for x, h, n in [(-24, 12, 3), (0, 17, 4), (24, 7, 2)]]
    for before, after in (layers[:2], layers[1:]):
        for start in before:
            for end in after:
                sketch.line(mix(palette.raised, palette.muted, 0.5), start, end, 0.5)
    for layer, colour in zip(layers, (palette.agent, palette.accent, palette.you), strict=True):
        for node in layer:
            sketch.disc(colour, *node, 3.6)
    surface = calm(size, palette)
    put(surface, sketch.sprite(), (size[0] / 2, size[1] / 2))
    return surface

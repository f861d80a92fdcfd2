"""Close-up tiles of the tasks, posed by hand so that no physics has to load."""

import numpy as np

from ...sim.scene import CartScene, LanderScene, Pose
from ...sim.task import Task
from ..palette import Palette, mix
from .cart_art import CartArt
from .craft import resting_legs
from .lander_art import LanderArt
from .painter import Frame
from .scenery import calm
from .shapes import Cache, Size, Sketch, View, put

_HILLS = (4.6, 5.2, 4.9, 4.3, 3.3, 3.3, 3.3, 4.4, 5.0, 4.2, 3.8)


def thumbnail(task: Task | None, size: Size, palette: Palette) -> Frame:
    """A task's tile. Anything but a cart or a lander gets a picture of a small network."""
    if task is not None and task.family == "cart":
        return _cart(task, size, palette)
    if task is not None and task.family == "lander":
        return _lander(task, size, palette)
    return _network(size, palette)


def _cart(task: Task, size: Size, palette: Palette) -> Frame:
    rig = task.params
    if len(rig.rods) == 1:
        angles, lengths = [0.16], [0.72]
    else:
        angles, lengths = ([-0.3, 0.45], [0.4, 0.4]) if rig.jointed else ([-0.25, 0.55], [0.74, 0.32])
    scene = CartScene(0.0, tuple(angles), tuple(lengths), rig.jointed, 2.4, 0.6 if len(angles) > 1 else 0.3)
    view = View(size[0] // 2, round(0.65 * size[1]), size[1] / 1.3)
    return Frame(CartArt(Cache(8), Cache(8)).paint(scene, size, view, palette, palette.agent, overview=False))


def _lander(task: Task, size: Size, palette: Palette) -> Frame:
    """The lander in flight; the fixed one, whose flight is always the same, on its pad."""
    hull = Pose(10, 3.87, 0) if task.deterministic else Pose(9.9, 5.2, -0.25)
    ground = tuple((2.0 * index, height) for index, height in enumerate(_HILLS))
    down = task.deterministic
    scene = LanderScene(ground, (8, 12, 3.3), hull, resting_legs(hull), (down, down), 0 if down else 2)
    scale = size[1] / (3.0 if down else 3.6)
    view = View(size[0] / 2 - 10 * scale, size[1] + (2.5 if down else 2.75) * scale, scale)
    art = LanderArt(Cache(8), Cache(8))
    art.sky_view = art.view(size)
    art.advance(scene, palette, 0.0)
    return Frame(art.paint(scene, size, view, palette, palette.agent))


def _network(size: Size, palette: Palette) -> Frame:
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
    return Frame(surface)

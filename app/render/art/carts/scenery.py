"""The valley behind the carts."""

import numpy as np
from pygame import Surface

from upright.app.palette import Palette, mix
from upright.app.render.drawing.landscape import land, relief, stars
from upright.app.render.drawing.shapes import Size, glow, gradient, put


def valley(size: Size, horizon: int, unit: float, palette: Palette) -> Surface:
    """The misty hills behind the carts. `unit` is the height that the composition is made for."""
    width, height = size
    surface = gradient(
        size, [(max(0, horizon - 0.8 * unit) / height, palette.sky), (horizon / height, palette.horizon)]
    )
    if palette.dark:
        stars(surface, palette.star, horizon - 0.12 * unit, unit / 560, 45)
    sun = width / 2 + min(0.52 * unit, 0.3 * width), horizon - 0.1 * unit
    put(surface, glow(0.55 * unit, palette.sun, 0.42 if palette.dark else 0.9), sun)
    put(surface, glow(0.13 * unit, palette.sun, 0.9, core=0.062 * unit), sun)
    x = (np.arange(width) - width / 2) / unit
    far = mix(palette.horizon, palette.mist if palette.dark else palette.hills, 0.5)
    for layer, (drop, rise, peaks) in enumerate([(-0.03, 0.06, 1.5), (0.06, 0.055, 1.2), (0.19, 0.05, 0.9)]):
        crest = mix(far, palette.hills, 0.36 * layer)
        foot = mix(crest, mix(palette.horizon, palette.mist, 0.4 + 0.3 * layer), 0.7)
        skyline = horizon + unit * (drop + rise * relief(x * peaks, 21 + layer))
        land(surface, skyline, [(0, crest), (0.17 * unit, foot)])
    skyline = horizon + unit * (0.35 + 0.03 * np.sin(x * 3.1 + 1.2) + 0.015 * np.sin(x * 7.3))
    pines = np.zeros(width)
    rng = np.random.default_rng(3)
    for at, tall in rng.random((min(400, 26 * width // max(1, round(unit))), 2)).tolist():
        pines = np.maximum(pines, unit * (0.02 + 0.045 * tall) - 3.2 * abs(np.arange(width) - at * width))
    land(surface, skyline - pines, [(0, palette.hills), (2, palette.hills)])
    return surface

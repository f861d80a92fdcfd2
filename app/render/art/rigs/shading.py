"""The shading of a rod or a ball."""

from functools import lru_cache

from upright.app.palette import mix
from upright.app.render.drawing.shapes import WHITE, Sketch
from upright.sim.core.scene import Point

from .colours import INK

_LIGHT = -0.6, 0.8  # the direction of the light


@lru_cache(256)
def _layers(colour: str) -> tuple[tuple[str, float, float], ...]:
    """From dark to light: each shade, and its shift towards the light and its radius as shares of the rod's radius."""
    return (
        (mix(colour, INK, 0.28), 0.0, 1.0),
        (colour, 0.2, 0.76),
        (mix(colour, WHITE, 0.22), 0.42, 0.38),
        (mix(colour, WHITE, 0.5), 0.54, 0.13),
    )


def shaded_capsule(sketch: Sketch, colour: str, start: Point, end: Point, radius: float, outline: float) -> None:
    """Draw a rod that is lit from the upper left, whichever way it lies."""
    sketch.line(mix(colour, INK, 0.72), start, end, radius + outline)
    for shade, lift, thickness in _layers(colour):
        dx, dy = (lift * radius * along for along in _LIGHT)
        sketch.line(shade, (start[0] + dx, start[1] + dy), (end[0] + dx, end[1] + dy), thickness * radius)

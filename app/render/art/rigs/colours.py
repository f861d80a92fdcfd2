"""The colours of a rig's parts, and of the meadow that it moves through."""

import math
import zlib
from functools import lru_cache
from typing import NamedTuple

from upright.app.palette import Palette, mix, vivid
from upright.app.render.drawing.shapes import WHITE
from upright.sim.rigs.design import Design

INK = "#141a30"
METAL = "#c3cbe3"
DARK_METAL = "#566089"
TYRE = "#2b3150"
_HULL = "#f1f4fc"
_BODIES = ("#ff6b62", "#8f8bff", "#6aa5ff", "#ff7fc0", "#c687ff", "#52d6b0", "#9bd94c", "#ffcf3f")
_RODS = {True: ("#ffe3b0", "#ff5f9e", "#a993ff"), False: ("#ffcd5c", "#f0448c", "#9460f0")}  # dark, and light
_FAR_SHADE = 0.36


class Meadow(NamedTuple):
    """The landscape's colours in one theme."""

    sky: str
    horizon: str
    sun: str
    cloud: str
    mountains: str
    hills: str
    woods: str
    near_woods: str
    grass: str
    track: str
    soil: str
    bedrock: str
    chalk: str  # of lines and numbers on the ground


_NIGHT = Meadow(
    sky="#0b1230",
    horizon="#3f6488",
    sun="#f4f1dc",
    cloud="#8ea6d6",
    mountains="#2c4674",
    hills="#1f3a5e",
    woods="#152c47",
    near_woods="#0d1d33",
    grass="#24605f",
    track="#3a7f73",
    soil="#403a5c",
    bedrock="#1a1a33",
    chalk="#e2f1ec",
)
_DAY = Meadow(
    sky="#92c8f7",
    horizon="#fdf1df",
    sun="#fffbea",
    cloud=WHITE,
    mountains="#b9cdea",
    hills="#a9d3c6",
    woods="#7fbfa0",
    near_woods="#5aa585",
    grass="#56ab74",
    track="#9ad68f",
    soil="#b98c68",
    bedrock="#7d5a4c",
    chalk=WHITE,
)


def meadow_of(palette: Palette) -> Meadow:
    return _NIGHT if palette.dark else _DAY


def bright(colour: str, palette: Palette) -> str:
    """One of the palette's colours, bright enough for a lamp. The light theme's are meant for text."""
    return colour if palette.dark else vivid(colour)


def is_far(design: Design, place: int) -> bool:
    """Whether a part is on the far side of the rig. Of two limbs that share a joint, the earlier one is."""
    part = design.parts[place]
    if part.parent is None:
        return False
    twins = [
        later
        for later in design.parts[place + 1 :]
        if (later.parent, later.joint) == (part.parent, part.joint)
        and math.dist(later.start, part.start) < max(later.radius, part.radius)
    ]
    return (part.joint != "weld" and len(twins) % 2 == 1) or is_far(design, part.parent)


def joints_from_root(design: Design, place: int) -> int:
    """How many joints that can move lie between a part and the first part."""
    part = design.parts[place]
    return 0 if part.parent is None else joints_from_root(design, part.parent) + (part.joint != "weld")


def body_colour(design: Design) -> str:
    """The colour that the others are derived from: the first part's own, or else one that goes with the title."""
    return design.parts[0].colour or _BODIES[zlib.crc32(design.title.encode()) % len(_BODIES)]


def _derived_colour(design: Design, place: int, palette: Palette) -> str:
    part = design.parts[place]
    body = body_colour(design)
    if design.goal == "swing-up" and place in design.swinging:
        rods = _RODS[palette.dark]
        return rods[design.swinging.index(place) % len(rods)]
    if part.parent is None:
        return _HULL if design.goal == "land" and part.end else body
    if part.thrust and part.end:
        return DARK_METAL
    if part.end and part.spring and not part.motor:
        return METAL
    return mix(body, WHITE, 0.38) if part.end and joints_from_root(design, place) % 2 else body


def shaded_if_far(colour: str, design: Design, place: int) -> str:
    return mix(colour, INK, _FAR_SHADE) if is_far(design, place) else colour


@lru_cache(1024)
def part_colour(design: Design, place: int, palette: Palette) -> str:
    """The colour in which a part is drawn, as "#rrggbb". A far limb's is darker than its twin's."""
    return shaded_if_far(design.parts[place].colour or _derived_colour(design, place, palette), design, place)

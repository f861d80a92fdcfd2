"""The colours of the window, the stage and the plots, in a dark and a light theme."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

RGB = tuple[int, int, int]


@dataclass(frozen=True)
class Palette:
    """The colours of one theme. Every field but `name` is "#rrggbb", or a pair of them."""

    name: str

    window: str
    panel: str
    raised: str
    border: str
    grid: str
    text: str
    muted: str
    accent: str
    on_accent: str
    you: str
    agent: str
    good: str
    bad: str
    warn: str

    # The carts' valley.
    sky: str
    horizon: str
    sun: str
    hills: str
    mist: str
    steel: str
    chassis: str
    poles: tuple[str, str]

    # The lander's moon.
    space: str
    haze: str
    star: str
    planet: str
    ridge: str
    soil: str
    bedrock: str
    dust: str

    @property
    def dark(self) -> bool:
        return sum(rgb(self.window)) < 384


DARK = Palette(
    name="dark",
    window="#0e1220",
    panel="#161b2d",
    raised="#212841",
    border="#303a58",
    grid="#272f4a",
    text="#e9edf8",
    muted="#9ca7c4",
    accent="#7c9cff",
    on_accent="#0b1024",
    you="#ffb040",
    agent="#3fd0e6",
    good="#4fd6a0",
    bad="#ff7580",
    warn="#f5cd5a",
    sky="#0d1330",
    horizon="#684a7e",
    sun="#f0a58f",
    hills="#111733",
    mist="#2f3263",
    steel="#8390b5",
    chassis="#e6ebf7",
    poles=("#ffe3b0", "#ff5f9e"),
    space="#070a18",
    haze="#27295a",
    star="#e4ebff",
    planet="#5f8fe8",
    ridge="#2c2f5c",
    soil="#9498b8",
    bedrock="#252846",
    dust="#c4c6de",
)

LIGHT = Palette(
    name="light",
    window="#eef1f7",
    panel="#ffffff",
    raised="#e6eaf4",
    border="#c9d0e2",
    grid="#e0e5f0",
    text="#19203a",
    muted="#545f7e",
    accent="#3558d4",
    on_accent="#ffffff",
    you="#a34f00",
    agent="#00728f",
    good="#0a7550",
    bad="#c22c43",
    warn="#876200",
    sky="#b9d9f7",
    horizon="#fdeee0",
    sun="#fffaf0",
    hills="#8fb0cf",
    mist="#e4edf7",
    steel="#5d6c90",
    chassis="#2c3554",
    poles=("#5a67b8", "#e8307c"),
    space="#b4c4ee",
    haze="#f8e9ec",
    star="#ffffff",
    planet="#6d9bf0",
    ridge="#d0c6e0",
    soil="#bcb9d6",
    bedrock="#6f6f9c",
    dust="#a19dbf",
)

PALETTES = {"dark": DARK, "light": LIGHT}

# Mid-tones that stand out from both themes' panels. A figure uses them only where no two `look_alike`.
_ALGORITHM_COLOURS = {
    "cem": "#cd8400",
    "reinforce": "#af4803",
    "actor-critic": "#c776cb",
    "q-actor-critic": "#8b48bc",
    "a2c": "#0aa874",
    "q-learning": "#5d6e3d",
    "dqn": "#3789fb",
    "double-dqn": "#6446ff",
    "ppo": "#ff245c",
    "grpo": "#b0308f",
    "td3": "#5f703f",  # these two are like Q-learning and DQN, with which they never share a task
    "sac": "#3085f7",
    "mpc": "#0e9aa7",
    "pets": "#b8651b",
    "value-iteration": "#ad8724",
    "policy-iteration": "#2e8f96",
    "monte-carlo": "#d9622b",
    "sarsa": "#1d9bd1",
    "dyna-q": "#cc4f93",
    "dagger": "#8a6f4e",
    "lqr": "#9e8fa1",
    "taught": "#3e6d87",
}
SERIES_COLOURS = ("#365aea", "#ea7212", "#12a872", "#c66cd2", "#d80036", "#72667e")  # no two `look_alike`
VARIABLE_COLOURS = ("#4f9dff", "#e8842b", "#1fb583", "#d667c9", "#c9a400", "#f0596c", "#8f7bff", "#22aebd")
ACTION_COLOURS = ("#5d87ff", "#e77401", "#a938a1", "#00a961", "#a48d9e", "#763cff")

# Machado, Oliveira and Fernandes (2009), on linear RGB: no red cones, no green cones, and no blue cones.
_COLOUR_BLINDNESS = (
    ((0.152286, 1.052583, -0.204868), (0.114503, 0.786281, 0.099216), (-0.003882, -0.048116, 1.051998)),
    ((0.367322, 0.860646, -0.227968), (0.280085, 0.672501, 0.047413), (-0.011820, 0.042940, 0.968881)),
    ((1.255528, -0.076749, -0.178779), (-0.078411, 0.930809, 0.147602), (0.004733, 0.691367, 0.303900)),
)
# Ottosson's Oklab: from linear RGB to the cones' responses, and from their cube roots to lightness and two hues.
_RGB_TO_CONES = ((0.41222, 0.53633, 0.05145), (0.21190, 0.68070, 0.10740), (0.08830, 0.28172, 0.62998))
_CONES_TO_OKLAB = ((0.21045, 0.79362, -0.00407), (1.97800, -2.42859, 0.45059), (0.02590, 0.78277, -0.80868))
# The least distances in Oklab at which thin lines are told apart.
_APART = 0.15
_APART_COLOUR_BLIND = 0.08


def algorithm_colour(name: str) -> str:
    """An algorithm's own colour. An unknown name gets the same colour in every process."""
    return _ALGORITHM_COLOURS.get(name) or SERIES_COLOURS[zlib.crc32(name.encode()) % len(SERIES_COLOURS)]


def rgb(colour: str) -> RGB:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


def _transformed(matrix: Sequence[Sequence[float]], colour: Sequence[float]) -> list[float]:
    """The product of a matrix and a colour, in which any negative part counts as none."""
    return [sum(weight * max(0.0, part) for weight, part in zip(row, colour, strict=True)) for row in matrix]


def _oklab(linear_rgb: Sequence[float]) -> list[float]:
    return _transformed(_CONES_TO_OKLAB, [math.cbrt(cone) for cone in _transformed(_RGB_TO_CONES, linear_rgb)])


@cache
def _as_seen(colour: str) -> list[list[float]]:
    """A colour in Oklab, with full colour vision and then with each kind of colour blindness."""
    shares = (channel / 255 for channel in rgb(colour))
    linear = [share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares]
    return [_oklab(linear), *(_oklab(_transformed(matrix, linear)) for matrix in _COLOUR_BLINDNESS)]


def look_alike(first: str, second: str) -> bool:
    """Whether two lines in these colours could be confused, by a colour-blind viewer or any other."""
    usual, *colour_blind = map(math.dist, _as_seen(first), _as_seen(second))
    return usual < _APART or min(colour_blind) < _APART_COLOUR_BLIND


def vivid(colour: str) -> str:
    """The same hue at nearly full brightness. The light theme's colours suit text, and are too dark for sprites."""
    channels = rgb(colour)
    return "#" + bytes(channel * 235 // max(*channels, 1) for channel in channels).hex()


@lru_cache(4096)
def mix(first: str, second: str, share: float) -> str:
    """The colour `share` of the way from `first` to `second`."""
    return "#" + bytes(round(a + (b - a) * share) for a, b in zip(rgb(first), rgb(second), strict=True)).hex()

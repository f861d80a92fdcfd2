"""How the lines in one figure are told apart: by colour, then by line style, and at last by number."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from upright.app.palette import SERIES_COLOURS, look_alike

Style = Literal["solid", "dashed", "dash-dot", "dotted", "spaced dots", "paired dots"]

# The lengths of dashes and gaps, in line widths.
DASHES: dict[Style, tuple[float, ...]] = {
    "solid": (),
    "dashed": (4, 2),
    "dash-dot": (6, 1.5, 1, 1.5),
    "dotted": (1, 1.5),
    "spaced dots": (1, 4),
    "paired dots": (1, 1, 1, 4),
}
# The styles of rows, in the order of use, each with the style of that row's shaped return.
_ROW_STYLES: dict[Style, Style] = {"solid": "dotted", "dashed": "spaced dots", "dash-dot": "paired dots"}


class Look(NamedTuple):
    """How one row or run is drawn."""

    colour: str
    style: Style = "solid"
    number: str = ""  # written on its line, where there are more rows than colours and styles

    @property
    def shaped_style(self) -> Style:
        return _ROW_STYLES[self.style]

    def numbered(self, title: str) -> str:
        """A title as a legend has it."""
        return f"{self.number}. {title}" if self.number else title


_EVERY_LOOK = [Look(colour, style) for style in _ROW_STYLES for colour in SERIES_COLOURS]


def free_look(wanted_colour: str, taken: Iterable[Look]) -> Look | None:
    """The first look that is unlike all those taken. It has the wanted colour if it can."""
    taken = list(taken)
    for style, colour in itertools.product(_ROW_STYLES, (wanted_colour, *SERIES_COLOURS)):
        if not any(other.style == style and look_alike(other.colour, colour) for other in taken):
            return Look(colour, style)
    return None


def distinct_looks(wanted_colours: Sequence[str]) -> list[Look]:
    """A look for each row. Rows have their wanted colours only if all of those can be told apart."""
    if not any(itertools.starmap(look_alike, itertools.combinations(wanted_colours, 2))):
        return [Look(colour) for colour in wanted_colours]
    if len(wanted_colours) <= len(_EVERY_LOOK):
        return _EVERY_LOOK[: len(wanted_colours)]
    numbers = range(1, len(wanted_colours) + 1)
    return [look._replace(number=str(number)) for number, look in zip(numbers, itertools.cycle(_EVERY_LOOK))]
